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
use bpelmorph::xml::Tag;
use bpelmorph::{bpel, values};
use itertools::Itertools;
use rand::seq::IndexedRandom;

use crate::command::{generated_with, seed};

const METHODS: [Method; 4] = [Method::Spectrum, Method::Evidence, Method::Metallaxis, Method::Muse];
const GENERATED_SUBJECTS: u64 = 8;
const FAULTS_IN_EACH: usize = 28;
const MUTANTS_IN_EACH: usize = 4;

/// A fault's rank by each method, and whether one of our mutants repairs it.
struct Ranked {
    ranks: [f64; 4],
    is_undone: bool,
}

pub fn ranks() {
    let mut all = Vec::new();
    let corpora = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpora");
    for folder in corpora.read_dir().unwrap().map(|entry| entry.unwrap().path()).sorted() {
        if folder.join("faults.toml").exists() {
            let subject = Subject::open(&folder).unwrap();
            all.extend(
                read_faults(&folder.join("faults.toml"), &subject.process)
                    .unwrap()
                    .iter()
                    .filter_map(|fault| rank(&folder, fault).unwrap()),
            );
        }
    }
    let in_corpora = all.iter().filter(|fault| !fault.is_undone).count();
    for seed in (0..GENERATED_SUBJECTS).map(|offset| seed() + offset) {
        let Some(folder) = generated_with(if seed % 2 == 0 { 100 } else { 50 }, 60, seed) else {
            break;
        };
        let subject = Subject::open(folder.path()).unwrap();
        std::fs::write(folder.path().join("faults.toml"), seeded(subject.process.root(), seed))
            .unwrap();
        let faults = read_faults(&folder.path().join("faults.toml"), &subject.process).unwrap();
        let mutants =
            Selection::default().mutants(&subject.settings, &subject.process, seed).unwrap();
        let own = mutants.sample(&mut values::rng(seed), MUTANTS_IN_EACH);
        all.extend(faults.iter().filter_map(|fault| rank(folder.path(), fault).unwrap()));
        all.extend(
            own.filter_map(|mutant| rank(folder.path(), mutant).ok()?)
                .map(|ranked| Ranked { is_undone: true, ..ranked }),
        );
    }
    let (undone, lasting): (Vec<_>, Vec<_>) = all.into_iter().partition(|fault| fault.is_undone);
    print_table("that no operator undoes", &lasting);
    print_table("of those, in the corpora", &lasting[..in_corpora]);
    print_table("that are our mutants, or that one repairs", &undone);
}

fn print_table(what: &str, faults: &[Ranked]) {
    println!("  {} faults {what}", faults.len());
    for (index, method) in METHODS.iter().enumerate() {
        let ranks = || faults.iter().map(|fault| fault.ranks[index]);
        let (mean, first) = (
            ranks().sum::<f64>() / faults.len() as f64,
            ranks().filter(|rank| *rank == 1.0).count(),
        );
        println!("    {:<12} mean rank {mean:5.1}, first {first}", format!("{method:?}"));
    }
}

/// Wrong formulas, extra terms, wrong fields and missing steps in a generated subject, as TOML.
fn seeded(root: Tag, seed: u64) -> String {
    let field = |name| format!("$order.body/o:{name}");
    let mut faults = Vec::new();
    for tag in bpel::walk(root).filter(|tag| {
        tag.attribute("name").is_some_and(|name| name.starts_with("Add") || name.starts_with("If"))
    }) {
        let place = format!("//{}[@name='{}']", tag.local(), tag.attribute("name").unwrap());
        let (inner, text) = match tag.child("condition") {
            Some(condition) => ("condition", condition.text()),
            None => {
                ("copy/from", tag.child("copy").and_then(|copy| copy.child("from")).unwrap().text())
            }
        };
        let mut edits = vec![if text.contains("region") {
            text.replace("region", "weight")
        } else {
            text.replace("weight", "region")
        }];
        if tag.local() == "assign" {
            edits.push(format!("{text} + floor({} div 7)", field("base")));
            edits.push(format!(
                "{} * {}",
                text.rsplit_once(" * ").unwrap().0,
                field("item[1]/o:quantity")
            ));
            faults.extend(
                (tag.parent().unwrap().local() == "sequence")
                    .then(|| format!("select = \"{place}\"\ndelete = true")),
            );
        }
        faults.extend(
            edits.iter().map(|text| format!("select = \"{place}/{inner}\"\ntext = \"{text}\"")),
        );
    }
    let chosen = faults.sample(&mut values::rng(seed), FAULTS_IN_EACH).enumerate();
    chosen
        .map(|(index, fault)| {
            format!("[[fault]]\nname = \"f{index}\"\nabout = \"seeded\"\n{fault}\n")
        })
        .collect()
}

/// `None` if no test or group notices the fault, or it lies in no statement.
fn rank(folder: &Path, fault: &Mutant) -> Result<Option<Ranked>> {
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
    let locator = Locator::new(&subject, &runner.program, &runner, &baseline, &mutants, None, 0);
    let mut ranks = [0.0; 4];
    for (rank, method) in ranks.iter_mut().zip(METHODS) {
        let ranking = locator.rank(Formula::Tarantula, method)?;
        *rank = ranking
            .iter()
            .find(|suspect| places.contains(&suspect.statement))
            .expect("every statement is ranked")
            .rank;
    }
    Ok(Some(Ranked { ranks, is_undone: !locator.repairs()?.is_empty() }))
}
