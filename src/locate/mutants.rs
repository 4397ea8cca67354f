//! What the mutants of the faulty process do to its failures and its passes.

use itertools::Itertools;

use super::{Locator, cached};
use crate::analysis::{Analyst, Options, Outcomes};
use crate::baseline::Baseline;
use crate::bpel;
use crate::diagnostic::Result;
use crate::engine::Id;
use crate::mutation::Mutant;
use crate::relation;
use crate::results::Basis;
use crate::spectrum::{Counts, Formula};
use crate::suite::Verdict;

/// On how many failing cases, and how many passing ones, every mutant is tried.
const SAMPLE: usize = 8;

/// Of some groups or tests, how many that failed and how many that passed.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub failed: usize,
    pub passed: usize,
}

impl Tally {
    fn add(&mut self, had_failed: bool, counts: bool) {
        *if had_failed { &mut self.failed } else { &mut self.passed } += usize::from(counts);
    }
}

pub struct Effect {
    /// Its index among the mutants.
    pub mutant: usize,
    pub statement: Option<Id>,
    /// The cases whose verdict it turns round, and those in which it changes any output.
    flipped: Tally,
    changed: Tally,
    /// Likewise `flipped`, over the groups and the tests together.
    pub flipped_in_all: Tally,
}

#[derive(Default)]
pub struct Experiment {
    /// Ordered by statement.
    effects: Vec<Effect>,
    cases: Tally,
    pub all: Tally,
    /// What all the mutants flip together.
    flipped: Tally,
}

impl Locator<'_> {
    pub(super) fn on_sample(&self) -> Result<&Experiment> {
        cached(&self.on_sample, || {
            let cases = [true, false]
                .into_iter()
                .flat_map(|has_failed| self.cases.sample(has_failed, SAMPLE));
            let sources = cases
                .flat_map(|case| &case.tests)
                .filter(|&&test| test < self.baseline.plan.sources)
                .sorted()
                .dedup();
            let sample = Baseline::on(
                sources.map(|&test| self.baseline.plan.tests[test].clone()).collect(),
                self.subject,
                self.runner,
                self.seed,
            )?;
            self.experiment(if sample.passes() { self.baseline } else { &sample }, self.mutants)
        })
    }

    /// Runs mutants on these tests and groups. A process that never ends gives no budget to run
    /// them by, so nothing is learnt of it.
    pub(super) fn experiment(&self, baseline: &Baseline, mutants: &[Mutant]) -> Result<Experiment> {
        let mut experiment = Experiment::default();
        if baseline.require_endings().is_err() || mutants.is_empty() {
            return Ok(experiment);
        }
        let groups = baseline
            .plan
            .groups
            .iter()
            .enumerate()
            .filter(|(_, group)| baseline.plan.scored[group.relation]);
        let groups = groups.filter_map(|(index, group)| {
            Some((
                Basis::Groups,
                index,
                &group.tests[..],
                group.original? != relation::Verdict::Satisfied,
            ))
        });
        let indices = (0..baseline.plan.sources).collect_vec();
        let tests = indices.iter().map(|test| {
            (
                Basis::Tests,
                *test,
                std::slice::from_ref(test),
                baseline.runs[*test].verdict() != Verdict::Passed,
            )
        });
        let items = groups.chain(tests).collect_vec();
        for &(basis, _, _, had_failed) in &items {
            experiment.all.add(had_failed, true);
            experiment.cases.add(had_failed, basis == self.cases.basis);
        }
        let effect = |index: usize, outcomes: Outcomes| {
            let site = bpel::statement_of(self.subject.process.document.tag(mutants[index].site));
            let statement = site.and_then(|site| self.program.variant().id_of(site.id()));
            let flipped_tests: foldhash::HashSet<_> = outcomes.flipped_tests.into_iter().collect();
            let (flipped, changed, flipped_in_all) = Default::default();
            let mut effect = Effect { mutant: index, statement, flipped, changed, flipped_in_all };
            for &(basis, at, tests, had_failed) in &items {
                // A group that is no longer formed is neither mended nor broken.
                let is_flipped = match basis {
                    Basis::Groups => if had_failed { b"s".as_slice() } else { b"vb" }
                        .contains(&outcomes.group_verdicts[at]),
                    Basis::Tests => flipped_tests.contains(&at),
                };
                effect.flipped_in_all.add(had_failed, is_flipped);
                effect.flipped.add(had_failed, is_flipped && basis == self.cases.basis);
                effect.changed.add(
                    had_failed,
                    basis == self.cases.basis
                        && tests.iter().any(|&test| outcomes.cells[test] == b'1'),
                );
            }
            effect
        };
        let options = Options { seed: self.seed, ..Options::default() };
        experiment.effects =
            Analyst::new(self.subject, self.program, self.runner, baseline, &options)?
                .try_out(mutants, effect)?;
        experiment.effects.sort_by_key(|effect| (effect.statement, effect.mutant));
        let total = |part: fn(&Tally) -> usize| {
            experiment.effects.iter().map(|effect| part(&effect.flipped)).sum()
        };
        experiment.flipped =
            Tally { failed: total(|tally| tally.failed), passed: total(|tally| tally.passed) };
        Ok(experiment)
    }
}

impl Experiment {
    pub fn effects(&self, statement: Id) -> &[Effect] {
        let from = self.effects.partition_point(|effect| effect.statement < Some(statement));
        &self.effects
            [from..self.effects.partition_point(|effect| effect.statement <= Some(statement))]
    }

    /// The mutants under which everything passes, in their order.
    pub fn menders(&self) -> impl Iterator<Item = usize> {
        let mends = |effect: &&Effect| {
            (effect.flipped_in_all.failed, effect.flipped_in_all.passed) == (self.all.failed, 0)
        };
        self.effects.iter().filter(mends).map(|effect| effect.mutant).sorted()
    }

    pub fn metallaxis(&self, statement: Id) -> f64 {
        let counts = |effect: &Effect| Counts {
            ef: effect.changed.failed,
            ep: effect.changed.passed,
            failed: self.cases.failed,
            passed: self.cases.passed,
        };
        self.effects(statement)
            .iter()
            .map(|effect| Formula::Ochiai.score(counts(effect)))
            .fold(0.0, f64::max)
    }

    pub fn muse(&self, statement: Id) -> f64 {
        let effects = self.effects(statement);
        let total = |part: fn(&Tally) -> usize| {
            effects.iter().map(|effect| part(&effect.flipped)).sum::<usize>() as f64
        };
        let balance = self.flipped.failed as f64 / self.flipped.passed.max(1) as f64;
        (total(|tally| tally.failed) - balance * total(|tally| tally.passed))
            / effects.len().max(1) as f64
    }
}
