//! Checks a process against what was learnt from an earlier version of it.

use rayon::prelude::*;

use super::check::{Checker, Claim};
use super::flow;
use super::inputs::{Inputs, Trial};
use crate::diagnostic::{Result, SourceFile};
use crate::relation::Datum;
use crate::results::{Conformance, Deviation, FORMAT, Mining};
use crate::runner::Embedded;
use crate::subject::Subject;
use crate::xml::{Document, Text};
use crate::xpath::syntax::literal;

/// Runs the model's examples, the suite, and this many random inputs of this seed.
pub fn conform(subject: &Subject, mining: &Mining, runs: usize, seed: u64) -> Result<Conformance> {
    // The clock and the ids are those under which the outputs were recorded.
    let runner = Embedded::new(&subject.process, &subject.suite, mining.seed)?;
    let inputs = Inputs::new(subject, &runner, seed)?;
    let checker = Checker::new(&runner.program, &inputs, mining)?;
    let recorded = recorded_process(subject, mining);
    let earlier = recorded
        .as_ref()
        .and_then(|runner| Some((runner, Checker::new(&runner.program, &inputs, mining).ok()?)));
    let survey = checker.survey(runs, earlier.as_ref());
    let deviation = |(claim, &(runs, first)): (&Claim, &(usize, usize))| {
        let trial = checker.trial(first).expect("it was run before");
        let fails = |trial: &Trial| {
            let verdict = checker.judge(trial, earlier.as_ref());
            !verdict.seen.run.is_cut_short && verdict.failed.contains(claim)
        };
        let (trial, example) = if trial.values.contains(&Datum::Missing) {
            let example = [("test".into(), trial.test.name().into())].into();
            (trial, example)
        } else {
            let trial = inputs.shrink(trial, fails);
            let example = inputs.example(&trial.values);
            (trial, example)
        };
        let (kind, text) = explain(&checker, claim, &trial);
        Deviation { kind, text, runs, example }
    };
    let unusable = checker.unusable.iter().map(|&index| &mining.invariants[index]);
    let warning = |it: &crate::results::Invariant| {
        format!(
            "warning: `{}` {} is not checked: the process lacks its activity or a variable",
            it.text, it.at
        )
    };
    Ok(Conformance {
        format: FORMAT,
        runs: survey.runs,
        deviations: survey.failures.par_iter().map(deviation).collect(),
        warnings: unusable.map(warning).collect(),
    })
}

/// The process in the model, if it still fits the subject's contracts.
fn recorded_process(subject: &Subject, mining: &Mining) -> Option<Embedded> {
    let file = SourceFile::new(&subject.process.document.file().path, &mining.process.text);
    let process = subject.process.with_document(Document::parse(file).ok()?);
    Embedded::new(&process, &subject.suite, mining.seed).ok()
}

fn explain(checker: &Checker, claim: &Claim, trial: &Trial) -> (&'static str, String) {
    let (mining, watch) = (checker.mining, &checker.watch);
    let outputs = watch.outputs(&checker.check(&watch.stage(trial), &trial.values).seen);
    let show = |value: Option<&Text>| value.map_or_else(|| "nothing".into(), literal);
    match claim {
        Claim::Outcome(path, outcome) => {
            let path = &mining.paths[*path];
            let (name, outcome) = path.outcomes.get_index(*outcome).expect("it was checked");
            let (said, found) = (outcome.said_of(name), show(outputs.get(name)));
            ("class", format!("where {}, the model has {said}, but it is {found}", path.condition))
        }
        Claim::Recorded(name) => {
            let was = checker.recorded(&trial.values).and_then(|it| it.get(name));
            let was = show(was.map(|text| text.as_str().into()).as_ref());
            ("value", format!("{name} was {was}, and is {}", show(outputs.get(name))))
        }
        Claim::Invariant(index) => {
            let invariant = &mining.invariants[*index];
            ("invariant", format!("{} does not hold {}", invariant.text, invariant.at))
        }
        Claim::Step(ends) => ("flow", flow::unforeseen(watch.step(*ends))),
    }
}
