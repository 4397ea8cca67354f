//! How well `locate` ranks seeded faults, beside plain Tarantula.

use std::path::Path;

use bpelmorph::baseline::Baseline;
use bpelmorph::diagnostic::Result;
use bpelmorph::locate::Locator;
use bpelmorph::mutation::{Mutant, Selection, read_faults};
use bpelmorph::results::Outline;
use bpelmorph::runner::Embedded;
use bpelmorph::spectrum::{Formula, Method};
use bpelmorph::subject::Subject;
use bpelmorph::values;
use itertools::Itertools;
use rand::seq::IndexedRandom;

use crate::command::{generated_with, seed};
use crate::seeding::{self, KINDS};

const METHODS: [Method; 4] = [Method::Spectrum, Method::Evidence, Method::Metallaxis, Method::Muse];
const GENERATED_SUBJECTS: u64 = 8;
/// For each generated subject.
const FAULTS_OF_EACH_KIND: usize = 7;
const OWN_MUTANTS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Corpora,
    Seeded,
    OwnMutant,
}

struct Ranked {
    id: String,
    origin: Origin,
    /// By each method, then if its tie under Tarantula were broken in its favour.
    ranks: Vec<f64>,
    /// Whether one of our mutants repairs it.
    is_undone: bool,
    /// Whether anything that the ranking counts passes. If not, all that a failure runs ties.
    has_passes: bool,
}

pub fn ranks() {
    let mut all = Vec::new();
    let mut add = |folder: &Path, faults: &[Mutant], origin| {
        all.extend(faults.iter().filter_map(|fault| match rank(folder, fault, origin) {
            // Some of our mutants are erroneous.
            Err(_) if origin == Origin::OwnMutant => None,
            ranked => ranked.unwrap(),
        }));
    };
    let corpora = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpora");
    for folder in corpora.read_dir().unwrap().map(|entry| entry.unwrap().path()).sorted() {
        let file = folder.join("faults.toml");
        if file.exists() {
            let faults = read_faults(&file, &Subject::open(&folder).unwrap().process).unwrap();
            add(&folder, &faults, Origin::Corpora);
        }
    }
    for seed in (0..GENERATED_SUBJECTS).map(|offset| seed() + offset) {
        let activities = if seed % 2 == 0 { 100 } else { 50 };
        let Some(folder) = generated_with(activities, 60, seed) else { break };
        let (folder, file) = (folder.path(), folder.path().join("faults.toml"));
        let Subject { settings, process, .. } = Subject::open(folder).unwrap();
        std::fs::write(&file, seeding::faults(process.root(), FAULTS_OF_EACH_KIND, seed)).unwrap();
        add(folder, &read_faults(&file, &process).unwrap(), Origin::Seeded);
        let mutants = Selection::default().mutants(&settings, &process, seed).unwrap();
        let own = mutants.sample(&mut values::rng(seed), OWN_MUTANTS).cloned().collect_vec();
        add(folder, &own, Origin::OwnMutant);
    }
    print_table(&all);
}

fn print_table(all: &[Ranked]) {
    let columns = METHODS.iter().map(|method| format!("{method:?}")).chain(["Best ties".into()]);
    println!("  {:<32}{:>14}", "mean rank (times first)", columns.format(""));
    let (undone, lasting): (Vec<_>, Vec<_>) =
        all.iter().partition(|fault| fault.is_undone || fault.origin == Origin::OwnMutant);
    let row = |what: &str, among: &[&Ranked], is_in: &dyn Fn(&Ranked) -> bool| {
        let faults = among.iter().filter(|fault| is_in(fault)).collect_vec();
        let cell = |column: usize| {
            let ranks = faults.iter().map(|fault| fault.ranks[column]);
            let first = ranks.clone().filter(|rank| *rank == 1.0).count();
            format!("{:.1} ({first})", ranks.sum::<f64>() / faults.len() as f64)
        };
        println!(
            "  {:>3} {what:<28}{:>14}",
            faults.len(),
            (0..=METHODS.len()).map(cell).format("")
        );
    };
    row("that no operator undoes", &lasting, &|_| true);
    row("  under which some pass", &lasting, &|fault| fault.has_passes);
    row("  in the corpora", &lasting, &|fault| fault.origin == Origin::Corpora);
    for kind in KINDS {
        let is_of_kind = |it: &Ranked| it.origin == Origin::Seeded && it.id.starts_with(kind);
        row(&format!("  generated: {kind}"), &lasting, &is_of_kind);
    }
    row("that a mutant repairs", &undone, &|fault| fault.origin != Origin::OwnMutant);
    row("that are our own mutants", &undone, &|fault| fault.origin == Origin::OwnMutant);
}

/// `None` if no test or group notices the fault, or it lies in no statement.
fn rank(folder: &Path, fault: &Mutant, origin: Origin) -> Result<Option<Ranked>> {
    let mut subject = Subject::open(folder)?;
    let faulty = fault.reparse(&subject.process.document)?;
    let (outline, places) =
        (Outline::of(&faulty), fault.faults_in(&subject.process.document, &faulty));
    let places =
        places.into_iter().filter_map(|place| outline.index_of(faulty.tag(place))).collect_vec();
    subject.process = subject.process.with_document(faulty);
    let runner = Embedded::new(&subject.process, &subject.suite, 0)?;
    let baseline = Baseline::of(&subject, &runner, 0)?;
    if baseline.passes() || places.is_empty() {
        return Ok(None);
    }
    let mutants = Selection::default().mutants(&subject.settings, &subject.process, 0)?;
    let locator = Locator::new(&subject, &runner.program, &runner, &baseline, &mutants, None);
    let mut ranks = Vec::new();
    for method in METHODS {
        let ranking = locator.rank(Formula::Tarantula, method)?;
        ranks.push(ranking.iter().find(|it| places.contains(&it.statement)).unwrap().rank);
    }
    let plain = locator.locate(Formula::Tarantula, Method::Spectrum)?;
    let own = plain.ranking.iter().find(|it| places.contains(&it.statement)).unwrap();
    ranks.push(1.0 + plain.ranking.iter().filter(|it| it.score > own.score).count() as f64);
    let (is_undone, has_passes) = (!locator.repairs()?.is_empty(), plain.passed > 0);
    Ok(Some(Ranked { id: fault.id(), origin, ranks, is_undone, has_passes }))
}
