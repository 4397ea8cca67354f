//! Tests that kill the survivors of an analysis.
//!
//! An [`Input`] is all that the world does in one run, within an [`InputSpace`]. A [`Bench`] runs
//! inputs and watches them, and an [`Explorer`] varies and steers them. The search keeps those that
//! kill; they are reduced, shrunk and written into the user's suite. Nothing is reported that the
//! written suite does not bear out when it is read and analysed again.

mod bench;
mod input;
mod lattice;
mod ports;
mod reduce;
mod search;
mod space;
mod steer;
mod trace;
mod trial;
mod vary;
mod way;
mod write;

use std::path::Path;

use itertools::Itertools;
use rayon::prelude::*;

pub use bench::{Bench, Probe};
pub use input::Input;
pub use ports::widened;
pub use space::{Field, InputSpace};
pub use steer::Aim;
pub use trace::{Decision, Source, Trace};
pub use trial::Trial;
pub use vary::Explorer;
pub use write::Writer;

use crate::analysis::{self, Analyst};
use crate::baseline::Baseline;
use crate::diagnostic::{Diagnostic, Result};
use crate::mutation::Mutant;
use crate::results::Status;
use crate::runner::{Compiler, Embedded};
use crate::soap::Payload;
use crate::subject::Subject;

pub const DEFAULT_BUDGET: u64 = 200_000;

pub struct Options<'a> {
    /// How many runs the search may take.
    pub budget: u64,
    pub seed: u64,
    /// Where the suite is to be.
    pub folder: &'a Path,
}

pub struct Generated {
    /// The user's suite with the new tests.
    pub suite: String,
    pub tests: Vec<NewTest>,
    pub runs: u64,
    pub warnings: Vec<Diagnostic>,
}

#[derive(serde::Serialize)]
pub struct NewTest {
    pub name: String,
    /// The ids of the mutants that it is there for.
    pub kills: Vec<String>,
    /// What it sends, a line for each message.
    pub input: String,
}

/// Searches for tests that kill these mutants, which must not be erroneous. `on_runs` is told how
/// many runs have been made.
pub fn generate(
    subject: &Subject,
    mutants: &[Mutant],
    options: &Options,
    on_runs: &dyn Fn(u64),
) -> Result<Generated> {
    let wide = widened(subject)?;
    let mut bench = Bench::new(&wide, options.seed)?;
    // However long the user's tests are, one run must not use up a mutant's share of the budget.
    bench.terms.budget = bench.terms.budget.min(options.budget.max(bench::MIN_STEPS));
    let compiler = Compiler::new(&bench.engine.program, &wide.suite, true);
    let candidates =
        mutants.par_iter().map(|it| compiler.compile(it)).collect::<Result<Vec<_>>>()?;
    let findings = search::search(&bench, &candidates, options.budget, on_runs);
    let mut warnings = bench.space.warnings.clone();
    if !findings.unusable.is_empty() {
        let ids = findings.unusable.iter().sorted().dedup().map(|&it| mutants[it].id()).join(", ");
        let message = format!(
            "the inputs that kill {ids} make the unmutated process fail a relation, and are left out"
        );
        warnings.push(
            Diagnostic::new(message)
                .help("`bpelmorph test --generated 1000` looks for such an input"),
        );
    }
    let reseeded = Embedded::new(&wide.process, &wide.suite, !options.seed)?;
    let finds = reduce::reduce(&bench, &candidates, findings.finds, options.budget);
    let case = |find: &search::Find| Case {
        victims: find.kills.iter().map(|&it| mutants[it].clone()).collect(),
        tracks: find.trial.expectations(&reseeded),
        input: describe(&find.trial, &wide),
    };
    let mut cases: Vec<_> = finds.par_iter().map(case).collect();
    let mut indents_messages = true;
    loop {
        let mut writer = Writer::new(&subject.suite);
        writer.indents_messages = indents_messages;
        let tests = cases.iter().map(|case| {
            let kills = case.victims.iter().map(Mutant::id).collect_vec();
            NewTest {
                name: writer.case(&wide.suite, &kills, &case.tracks),
                kills,
                input: case.input.clone(),
            }
        });
        let tests = tests.collect_vec();
        let kept = confirm(subject, writer.clone(), &cases, options.seed)?;
        if cases.iter().zip(&kept).all(|(case, kept)| case.victims.len() == kept.len()) {
            let suite = writer.finish(options.folder);
            return Ok(Generated { suite, tests, runs: findings.runs, warnings });
        }
        if !std::mem::take(&mut indents_messages) {
            cases.iter_mut().zip(kept).for_each(|(case, kept)| case.victims = kept);
            cases.retain(|case| !case.victims.is_empty());
        }
    }
}

struct Case {
    victims: Vec<Mutant>,
    tracks: Vec<Vec<(crate::suite::Act, trial::Expected)>>,
    input: String,
}

/// For each case, those of its victims that `analyze` calls killed by it as it is written. A case
/// that the original fails has none.
fn confirm(
    subject: &Subject,
    writer: Writer,
    cases: &[Case],
    seed: u64,
) -> Result<Vec<Vec<Mutant>>> {
    let written = ports::reopened(subject, writer)?;
    let (runner, tests) =
        (Embedded::new(&written.process, &written.suite, seed)?, written.suite.tests()?);
    let options = analysis::Options { first_kill: true, seed, ..Default::default() };
    let killed = |(case, test): (&Case, &crate::suite::Test)| {
        let baseline = Baseline::on(vec![test.clone()], &written, &runner, seed)
            .ok()
            .filter(Baseline::passes)?;
        let analyst = Analyst::new(&written, &runner.program, &runner, &baseline, &options).ok()?;
        let results = analyst.judge(&case.victims, &|_| ()).ok()?;
        let victims =
            case.victims.iter().zip(results).filter(|(_, it)| it.status == Status::Killed);
        Some(victims.map(|(mutant, _)| mutant.clone()).collect())
    };
    let first = tests.len() - cases.len();
    let killed = cases.par_iter().zip(&tests[first..]).map(|it| killed(it).unwrap_or_default());
    let mut killed: Vec<Vec<_>> = killed.collect();
    // A relation over two sources may fail on a pair of tests that each pass alone.
    if written.relations.all().iter().any(|relation| relation.sources > 1) {
        let whole = Baseline::of(&written, &runner, seed)?;
        let members = whole.failed_groups().flat_map(|group| &group.tests);
        members
            .filter(|&test| (first..tests.len()).contains(test))
            .for_each(|test| killed[test - first].clear());
    }
    Ok(killed)
}

/// What a test sends.
fn describe(trial: &Trial, subject: &Subject) -> String {
    let suite = &subject.suite;
    let sends = trial.tracks.iter().flatten().filter_map(|act| {
        let port = &suite.ports[act.port];
        let verb = match act.payload.as_ref()? {
            Payload::Fault(fault) => format!("gives the fault `{}` to", fault.code.local()),
            Payload::Data(_) => if act.is_request { "calls" } else { "answers" }.into(),
        };
        let delay =
            if act.delay.is_zero() { String::new() } else { format!(" after {:?}", act.delay) };
        let (partner, message) =
            (&suite.partners[port.partner].name, input::content(act)?.elements().join(""));
        Some(format!("{partner} {verb} `{}`{delay}: {message}", port.operation.name))
    });
    let outages = trial.input.outages.iter().map(|&port| {
        let port = &suite.ports[port];
        format!("{} refuses `{}`", suite.partners[port.partner].name, port.operation.name)
    });
    sends.chain(outages).join("\n")
}
