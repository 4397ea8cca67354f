//! Learns what a process does from its runs, and checks a process or a log against that.
//!
//! Classes and invariants are guessed from a few runs and written down as XPath. The [`Checker`]
//! that later judges a changed process first tries those very texts on many more runs of this one,
//! and what fails is withdrawn. Then it judges the mutants.

mod check;
mod conform;
pub mod decision;
pub mod flow;
mod inputs;
mod invariants;
mod rank;
mod suites;
mod terms;
mod watch;
pub mod xes;

use std::path::Path as FilePath;

use foldhash::HashMap;
use indexmap::IndexMap;
use itertools::Itertools;
use rayon::prelude::*;

pub use conform::conform;

use self::check::{Checker, Claim};
use self::decision::{Factor, Model};
use self::inputs::{Inputs, Trial};
use self::watch::Watch;
use crate::diagnostic::{Diagnostic, Result};
use crate::metamorphic::draft::Draft;
use crate::mutation::Mutant;
use crate::relation::Datum;
use crate::results::{FORMAT, Mining, Outcome, Outline, Path, Recorded};
use crate::runner::Embedded;
use crate::subject::Subject;
use crate::xml::Namespaces;

/// How many random runs the classes and invariants are guessed from, and the log holds.
const FIRST_RUNS: usize = 1000;
/// For each of those, how many more runs the search for borders may take.
const PROBES: usize = 4;

/// What was learnt, and the files that go with it.
pub struct Mined {
    pub mining: Mining,
    pub log: Vec<flow::Trace>,
    /// The texts of the quick suite, and of the one with the borders.
    pub suites: [String; 2],
}

/// The subject with a name for each value in its literal messages, and a type for each column.
pub fn with_all_inputs(subject: &Subject) -> Result<Subject> {
    let mut draft = Draft::new(subject)?;
    draft.name_inputs(&subject.suite.tests()?.into_iter().take(FIRST_RUNS).collect_vec());
    draft.name_outputs(&[]);
    draft.load("")
}

/// `runs` are the random ones that try to refute it all. The suites are for a file in `folder`.
pub fn mine(
    subject: &Subject,
    mutants: &[Mutant],
    runs: usize,
    seed: u64,
    folder: &FilePath,
) -> Result<Mined> {
    let runner = Embedded::new(&subject.process, &subject.suite, seed)?;
    let inputs = Inputs::new(subject, &runner, seed)?;
    let namespaces = prefixes(subject);
    let watch = Watch::new(&runner.program, &inputs, bindings(&namespaces));
    let first_runs = FIRST_RUNS.min(runs);
    let (model, factors) = (decide(&inputs, &watch, first_runs, seed)?, inputs.factors());
    let classes = model.tables.iter().flatten().map(|class| &class.example);
    let known = classes
        .chain(&model.borders)
        .unique_by(|values| format!("{values:?}"))
        .cloned()
        .collect_vec();
    let first = (0..first_runs).into_par_iter().filter_map(|index| inputs.draw(index, &known));
    let first: Vec<Trial> = first.collect();
    let record = |values: &Vec<Datum>| {
        let outputs = watch.behaviour(&inputs.trial(values.clone())?)?;
        let outputs = outputs.into_iter().map(|(name, text)| (name, text.to_string())).collect();
        Some(Recorded { inputs: inputs.example(values), outputs })
    };
    let mut mining = Mining {
        format: FORMAT,
        seed,
        paths: paths(&factors, &model),
        irrelevant: model.irrelevant.iter().map(|&it| factors[it].name.clone()).collect(),
        invariants: invariants::guess(&watch, &first),
        recorded: known.iter().filter_map(record).collect(),
        namespaces,
        process: Outline::of(&subject.process.document),
        ..Mining::default()
    };
    refute(&mut mining, &runner, &inputs, first_runs + runs)?;
    invariants::drop_inherited(&mut mining.invariants, &watch);
    rank::by_mutants(&mut mining, &runner, &inputs, mutants, &first)?;
    let checker = Checker::new(&runner.program, &inputs, &mining)?;
    let (suites, warnings) = suites::write(&checker, &model.borders, &first, folder, seed)?;
    mining.warnings.extend(warnings);
    Ok(Mined { mining, log: first.par_iter().filter_map(|it| watch.trace(it)).collect(), suites })
}

/// The classes of a model, as they are stored.
pub fn paths(factors: &[Factor], model: &Model) -> Vec<Path> {
    let names = factors.iter().map(|factor| factor.name.clone()).collect_vec();
    let classes =
        (1..).zip(&model.tables).flat_map(|(table, all)| all.iter().map(move |it| (table, it)));
    let path = |(table, class): (usize, &decision::Class)| Path {
        table,
        condition: class.condition.clone(),
        example: inputs::example(&names, &class.example),
        outcomes: class.outcomes.iter().cloned().collect(),
    };
    classes.map(path).collect()
}

/// Learns from the outputs alone if they are all explained. Otherwise the process's conditions
/// count as outputs too, since a computed value does not show which way it was computed.
fn decide(inputs: &Inputs, watch: &Watch, runs: usize, seed: u64) -> Result<Model> {
    let learn = |shows_conditions: bool| {
        let behave = &mut |values: &[Datum]| {
            let mut behaviour = watch.behaviour(&inputs.trial(values.to_vec())?)?;
            behaviour.retain(|name, _| shows_conditions || !watch::is_condition(name));
            Some(behaviour)
        };
        decision::learn(&inputs.factors(), inputs.starts(runs), runs * (1 + PROBES), seed, behave)
    };
    let model = learn(false);
    if model.tables.is_empty() {
        return Err(Diagnostic::new("no generated input gives a run with an output").help(
            "see what `bpelmorph test` says of the suite, or narrow the inputs under [domains]",
        ));
    }
    let mut outcomes = model.tables.iter().flatten().flat_map(|class| &class.outcomes);
    let is_open = outcomes.any(|it| matches!(it.1, Outcome::Computed | Outcome::Unexplained));
    Ok(if is_open { learn(true) } else { model })
}

/// Withdraws what fails on any of these runs, and counts the steps that they take.
fn refute(mining: &mut Mining, runner: &Embedded, inputs: &Inputs, runs: usize) -> Result<()> {
    let checker = Checker::new(&runner.program, inputs, mining)?;
    let survey = checker.survey(runs, None);
    let steps: HashMap<_, _> =
        survey.steps.iter().map(|(step, count)| (checker.watch.step(*step), *count)).collect();
    let flow = flow::of_steps(steps);
    (mining.runs, mining.flow) = (survey.runs, flow);
    for claim in survey.failures.keys() {
        if let Claim::Outcome(path, output) = *claim {
            mining.paths[path].outcomes[output] = Outcome::Unexplained;
        }
    }
    let invariants =
        std::mem::take(&mut mining.invariants).into_iter().zip(survey.support).enumerate();
    let standing =
        invariants.filter(|(index, _)| !survey.failures.contains_key(&Claim::Invariant(*index)));
    mining.invariants = standing
        .map(|(_, (invariant, support))| crate::results::Invariant { support, ..invariant })
        .collect();
    Ok(())
}

/// A prefix for each namespace of the schemas: the process's or the user's, if there is one.
fn prefixes(subject: &Subject) -> IndexMap<String, String> {
    let schema = &subject.process.contracts.schema;
    let globals = schema.global_elements().into_iter().map(|element| schema[element].name);
    let children = schema.types().flat_map(|ty| schema.children(ty)).map(|child| child.name);
    let attributes = schema.types().flat_map(|ty| &schema[ty].attributes).map(|it| it.name);
    let used = globals.chain(children).chain(attributes).map(|name| name.namespace());
    let known =
        subject.process.root().namespaces().iter().chain(subject.settings.prefixes().iter());
    let mut prefixes = IndexMap::new();
    for uri in used.filter(|uri| !uri.is_empty()).sorted().dedup() {
        let own =
            known.clone().filter(|it| !it.0.is_empty() && it.1 == uri).map(|it| it.0.to_owned());
        let fresh = (1..)
            .map(|number| format!("n{number}"))
            .filter(|new| known.clone().all(|it| it.0 != new));
        let prefix = own.chain(fresh).find(|prefix| !prefixes.contains_key(prefix));
        prefixes.insert(prefix.expect("numbers do not run out"), uri.to_owned());
    }
    prefixes
}

fn bindings(prefixes: &IndexMap<String, String>) -> Namespaces {
    Namespaces::new(prefixes.iter().map(|(prefix, uri)| (&**prefix, &**uri)))
}
