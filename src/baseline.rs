//! The process as it is, on the suite's tests and their follow-ups: what every question starts from.

use itertools::Itertools;
use rayon::prelude::*;

use crate::diagnostic::{Diagnostic, Result};
use crate::engine::Coverage;
use crate::relation::{self, Explanation, Group, Plan, Relations};
use crate::results::GroupCounts;
use crate::runner::{MAX_STEPS, Run, Runner, Terms};
use crate::sources::Generator;
use crate::subject::Subject;
use crate::suite::{Carried, Comparer, Mode, Test, Verdict};

pub struct Baseline {
    pub plan: Plan,
    /// For each of the plan's tests.
    pub runs: Vec<Run>,
    /// For each relation that fails only on generated sources, its first failed group, shrunk.
    shrunk: Vec<Explanation>,
}

impl Baseline {
    /// Runs the subject's own suite, and the generated sources that its settings ask for.
    pub fn of(subject: &Subject, runner: &dyn Runner, seed: u64) -> Result<Self> {
        let Some(count) = subject.settings.generated.filter(|&count| count > 0) else {
            return Self::on(subject.suite.tests()?, subject, runner, seed);
        };
        let sources = with_history(subject.suite.tests()?, subject, runner)?;
        let generator = Generator::new(subject, &sources, runner)?;
        let generated = generator.sources(count, seed)?;
        let mut baseline = Self::planned(sources, generated, subject, runner, seed)?;
        let firsts = baseline.failed_groups().unique_by(|group| group.relation);
        let firsts = firsts.filter(|group| group.tests[0] >= baseline.plan.sources);
        let shrunk = firsts.map(|group| generator.shrink(&baseline.plan, group));
        baseline.shrunk = shrunk.flatten_ok().try_collect()?;
        Ok(baseline)
    }

    /// Runs these source tests, which are the suite's or derive from them.
    pub fn on(
        sources: Vec<Test>,
        subject: &Subject,
        runner: &dyn Runner,
        seed: u64,
    ) -> Result<Self> {
        Self::planned(with_history(sources, subject, runner)?, Vec::new(), subject, runner, seed)
    }

    /// Runs source tests that already have their history, and generated ones.
    pub fn planned(
        sources: Vec<Test>,
        generated: Vec<Test>,
        subject: &Subject,
        runner: &dyn Runner,
        seed: u64,
    ) -> Result<Self> {
        let (plan, runs) =
            subject.relations.plan(sources, generated, seed, |test, is_judged| {
                runner.original(test, Terms { is_judged, ..Terms::ORIGINAL })
            })?;
        Ok(Self { plan, runs, shrunk: Vec::new() })
    }

    /// The suite's tests, with their runs.
    pub fn sources(&self) -> impl Iterator<Item = (&Test, &Run)> {
        self.plan.tests.iter().zip(&self.runs).take(self.plan.sources)
    }

    pub fn failed_tests(&self) -> impl Iterator<Item = (&Test, &Run)> {
        self.sources().filter(|(_, run)| run.verdict() != Verdict::Passed)
    }

    /// The groups that the process forms, with their verdicts.
    pub fn groups(&self) -> impl Iterator<Item = (&Group, relation::Verdict)> {
        self.plan.groups.iter().filter_map(|group| Some((group, group.original?)))
    }

    pub fn failed_groups(&self) -> impl Iterator<Item = &Group> {
        self.groups()
            .filter(|(_, verdict)| *verdict != relation::Verdict::Satisfied)
            .map(|(group, _)| group)
    }

    /// A failed group side by side, or what it shrinks to if the suite's tests keep its relation.
    pub fn explain(&self, relations: &Relations, group: &Group) -> Result<Option<Explanation>> {
        let name = &relations.all()[group.relation].name;
        match self.shrunk.iter().find(|shrunk| shrunk.relation == *name) {
            Some(shrunk) => Ok(Some(shrunk.clone())),
            None => relations.explain(&self.plan, group, &self.plan),
        }
    }

    pub fn group_counts(&self) -> GroupCounts {
        self.groups().map(|(_, verdict)| verdict).collect()
    }

    pub fn passes(&self) -> bool {
        self.failed_tests().next().is_none() && self.failed_groups().next().is_none()
    }

    /// What any of a group's runs covered.
    pub fn coverage(&self, group: &Group) -> Coverage {
        let mut coverage = Coverage::default();
        group.tests.iter().for_each(|&test| coverage.unite(&self.runs[test].coverage));
        coverage
    }

    /// Runs the tests again on a real engine, and tells the first whose output has changed.
    pub fn unsteadiness(
        &self,
        subject: &Subject,
        runner: &dyn Runner,
    ) -> Result<Option<Diagnostic>> {
        if runner.embedded().is_some() {
            return Ok(None);
        }
        let comparer = Comparer::new(&subject.suite, &subject.settings.unordered()?);
        let changes = self.plan.tests.par_iter().zip(&self.runs).map(|(test, first)| {
            let again = runner.original(test, Terms { is_judged: false, ..Terms::ORIGINAL })?;
            let difference = first.output().first_difference(again.output(), &comparer);
            Ok(difference.map(|difference| {
                Diagnostic::new(format!(
                    "the unmutated process gives another output when `{}` is run again: {difference}",
                    test.name()
                ))
                .help("look for a clock, a generated id or a race; the embedded engine repeats these")
            }))
        });
        changes.find_map_first(Result::transpose).transpose()
    }

    /// Refuses a process that never ends on some test: no mutant could be compared with it there.
    pub fn require_endings(&self) -> Result<()> {
        match self.plan.tests.iter().zip(&self.runs).find(|(_, run)| run.is_cut_short) {
            None => Ok(()),
            Some((test, _)) => Err(Diagnostic::new(format!(
                "on the test `{}` the process is still running after {MAX_STEPS} steps",
                test.name()
            ))
            .help("mend the loop, or give the test smaller inputs")),
        }
    }
}

/// Gives each test what its strict run on the original shows: the partners that it leaves
/// unanswered, and the values that earlier tests carry over to it.
pub fn with_history(tests: Vec<Test>, subject: &Subject, runner: &dyn Runner) -> Result<Vec<Test>> {
    let strictly =
        |test: &Test| runner.original(test, Terms { mode: Mode::Strict, ..Terms::ORIGINAL });
    if !subject.suite.carries {
        return tests
            .into_par_iter()
            .map(|test| Ok(test.with_outages(strictly(&test)?.play.refused(&test))))
            .collect();
    }
    let mut carried = Carried::default();
    let next = |test: Test| {
        let test = test.with_carried(&carried);
        let play = strictly(&test)?.play;
        carried = play.carried();
        Ok(test.with_outages(play.refused(&test)))
    };
    tests.into_iter().map(next).collect()
}
