//! Runs a suite and its groups on the process as it is, and explains what fails.

mod path;

use clap::ValueEnum;
use itertools::Itertools;
use rayon::prelude::*;

use crate::baseline::Baseline;
use crate::bpel::{Dialect, Evidence, Process};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::Conflicts;
use crate::relation;
use crate::results::{FORMAT, GroupCounts, RelationResult, TestFailure, TestResult, Testing};
use crate::runner::{Embedded, Run, Runner, Terms};
use crate::subject::Subject;
use crate::suite::{Carried, Mode, Output, Play, Suite, Test, Verdict};

/// How many of the first tests have their messages recorded.
pub const MAX_RECORDED: usize = 1000;
/// How many of the first failures are run again, for their messages and the process's path.
pub const MAX_EXPLAINED: usize = 100;

/// Tests a subject. The warnings are about relations that test nothing, and outputs that vary.
pub fn run(
    subject: &Subject,
    runner: &dyn Runner,
    seed: u64,
) -> Result<(Testing, Vec<Diagnostic>)> {
    let baseline = Baseline::of(subject, runner, seed)?;
    let sources = baseline.sources().collect_vec();
    let failed = sources.iter().positions(|(_, run)| run.verdict() != Verdict::Passed);
    let last_explained = failed.take(MAX_EXPLAINED).last();
    let others = match (last_explained, runner.embedded()) {
        (Some(_), Some(_)) => other_dialects(subject, seed),
        _ => Vec::new(),
    };
    let examine = |(index, &(test, run)): (usize, &(&Test, &Run))| {
        let mut result = result_of(test, run.judged());
        let is_explained = result.failure.is_some() && Some(index) <= last_explained;
        let terms = Terms { mode: Mode::Recorded, ..Terms::like(run, true) };
        if is_explained || index < MAX_RECORDED {
            result.tracks = runner.original(test, terms)?.play.tracks(test);
        }
        if let Some(failure) = result.failure.as_mut().filter(|_| is_explained) {
            failure.path =
                runner.embedded().map_or_else(Vec::new, |engine| path::of(engine, test, terms));
            failure
                .notes
                .extend(run.output().endless.then(|| "the process runs on without end".into()));
            failure.notes.extend(test.invalid_messages().map(|mistake| mistake.message.clone()));
            failure.notes.extend(dialect_note(&others, test, run));
            failure.notes.extend(runner.embedded().and_then(|it| schedule_note(it, test, run)));
        }
        Ok(result)
    };
    let relation = |index| relation_result(index, subject, &baseline);
    let testing = Testing {
        dialect: Some(subject.dialect()),
        groups: baseline.group_counts(),
        relations: (0..subject.relations.all().len()).map(relation).collect::<Result<_>>()?,
        ..testing(
            &subject.suite,
            sources.par_iter().enumerate().map(examine).collect::<Result<_>>()?,
        )
    };
    let unsteadiness = baseline.unsteadiness(subject, runner)?;
    Ok((testing, baseline.plan.warnings.into_iter().chain(unsteadiness).collect()))
}

/// Tests a suite that has no process.
pub fn run_alone(suite: &Suite) -> Result<Testing> {
    let mut carried = Carried::default();
    let play = |(index, test): (usize, Test)| {
        let test = test.with_carried(&carried);
        let mut play = Play::new(&test, Mode::Recorded);
        play.run_alone(&test);
        carried = play.carried();
        let tracks = if index < MAX_RECORDED { play.tracks(&test) } else { Vec::new() };
        TestResult { tracks, ..result_of(&test, &play) }
    };
    Ok(testing(suite, suite.tests()?.into_iter().enumerate().map(play).collect()))
}

fn testing(suite: &Suite, tests: Vec<TestResult>) -> Testing {
    let (groups, relations) = (GroupCounts::default(), Vec::new());
    Testing {
        format: FORMAT,
        suite: suite.name.to_string(),
        dialect: None,
        tests,
        groups,
        relations,
    }
}

fn result_of(test: &Test, play: &Play) -> TestResult {
    let failure = play.problem().map(|problem| {
        let failure = problem.describe(test);
        let (expected, actual) = failure.comparison.unzip();
        let (file, line) = (failure.place.file.path.display().to_string(), failure.place.line());
        let (message, path, notes) = (failure.message, Vec::new(), Vec::new());
        Box::new(TestFailure { message, expected, actual, file, line, path, notes })
    });
    TestResult {
        name: test.name().into(),
        status: play.verdict(),
        failure,
        test: test.clone(),
        tracks: Vec::new(),
    }
}

fn relation_result(index: usize, subject: &Subject, baseline: &Baseline) -> Result<RelationResult> {
    let groups = || baseline.groups().filter(|(group, _)| group.relation == index);
    let failed = groups().find(|(_, verdict)| *verdict != relation::Verdict::Satisfied);
    let explain = |(group, _)| baseline.explain(&subject.relations, group);
    Ok(RelationResult {
        name: subject.relations.all()[index].name.clone(),
        groups: groups().map(|(_, verdict)| verdict).collect(),
        example: failed.map(explain).transpose()?.flatten(),
    })
}

/// The process in each other dialect, unless the user chose this one.
fn other_dialects(subject: &Subject, seed: u64) -> Vec<Embedded> {
    let Subject { process, suite, .. } = subject;
    let is_open =
        |dialect: &&Dialect| **dialect != process.dialect && process.evidence != Evidence::Chosen;
    let compile = |&dialect: &Dialect| {
        Embedded::new(&Process { dialect, ..process.clone() }, suite, seed).ok()
    };
    Dialect::value_variants().iter().filter(is_open).filter_map(compile).collect()
}

fn dialect_note(others: &[Embedded], test: &Test, failed: &Run) -> Option<String> {
    // A run that a fault cut short says little about how long the whole one takes.
    let terms = Terms { mode: Mode::Strict, ..Terms::like(failed, true).generous() };
    let passes =
        |engine: &&Embedded| engine.stage(None, test, terms).run(None).verdict() == Verdict::Passed;
    let passing = others.iter().filter(|_| !failed.is_cut_short).filter(passes);
    let names = passing.map(|engine| engine.program.process.dialect).join(" or ");
    (!names.is_empty()).then(|| format!("it passes in the dialect {names}: choose one with --dialect, or `dialect` in the settings"))
}

fn schedule_note(engine: &Embedded, test: &Test, failed: &Run) -> Option<String> {
    let (stage, conflicts) = (
        engine.stage(None, test, Terms::like(failed, false)),
        Conflicts::of(engine.program.variant()),
    );
    let varies =
        !failed.is_cut_short && !stage.explore(failed, &conflicts, Output::eq).others.is_empty();
    varies.then(|| {
        "the output depends on the order of concurrent branches, which differs between engines"
            .into()
    })
}
