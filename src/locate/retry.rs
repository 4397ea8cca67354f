//! Tries cases again: with other runs in place of the process's own, or under each of its mutants.

use std::collections::hash_map::Entry;
use std::rc::Rc;

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::Locator;
use super::cases::{Case, STEPS_TO_END};
use crate::diagnostic::Result;
use crate::mutation::Mutant;
use crate::relation::{self, Observed, Runs};
use crate::runner::{Candidate, Compiler, Deployment, Run, Terms};
use crate::suite::{Test, Verdict};

/// A run that stands in for the process's own.
pub struct Rerun {
    pub test: usize,
    pub run: Run,
    observed: Observed,
}

/// A group's runs: the process's own, but for these.
struct Replaced<'a> {
    locator: &'a Locator<'a>,
    reruns: &'a [&'a Rerun],
    fresh: &'a dyn Fn(&Test) -> Result<Run>,
}

impl Runs for Replaced<'_> {
    fn planned(&self, test: usize) -> Result<&Observed> {
        let rerun = self.reruns.iter().find(|rerun| rerun.test == test);
        Ok(rerun.map_or(&self.locator.baseline.plan.observed[test], |rerun| &rerun.observed))
    }

    fn fresh(&self, test: &Test) -> Result<Observed> {
        Ok(self.locator.subject.relations.observe((self.fresh)(test)?.output()))
    }
}

/// How a mutant fared on a case.
pub struct Outcome<'a> {
    pub mutant: &'a Mutant,
    /// None if it does not form the group.
    pub has_failed: Option<bool>,
    /// Those of its runs that may differ from the process's own.
    pub reruns: &'a [&'a Rerun],
}

impl Locator<'_> {
    pub(super) fn terms(&self, test: usize) -> Terms {
        let original = &self.baseline.runs[test];
        let terms = Terms::like(original, test < self.baseline.plan.sources);
        if original.is_cut_short { Terms { budget: STEPS_TO_END, ..terms } } else { terms }
    }

    pub(super) fn rerun(&self, test: usize, run: Run) -> Rerun {
        Rerun { test, observed: self.subject.relations.observe(run.output()), run }
    }

    /// Whether a case fails with these runs; none if they form no group. `fresh` runs a follow-up
    /// that only their outputs lead to.
    pub(super) fn fails_with(
        &self,
        case: &Case,
        reruns: &[&Rerun],
        fresh: &dyn Fn(&Test) -> Result<Run>,
    ) -> Result<Option<bool>> {
        let Some(first) = reruns.first() else { return Ok(case.has_failed) };
        let Some(group) = case.group else {
            return Ok(Some(first.run.verdict() != Verdict::Passed));
        };
        let runs = Replaced { locator: self, reruns, fresh };
        let verdict = self.subject.relations.retry(&self.baseline.plan, group, &runs)?.verdict();
        Ok(verdict.map(|verdict| verdict != relation::Verdict::Satisfied))
    }

    /// The mutants that can run. Those of one place are adjacent, since they share work.
    fn candidates(&self) -> &[Candidate] {
        crate::cached(&self.candidates, || {
            let compiler = Compiler::new(self.program, &self.subject.suite, true);
            let mutants = self.mutants.iter().sorted_by_key(|mutant| mutant.site).collect_vec();
            mutants.par_iter().filter_map(|mutant| compiler.compile(mutant).ok()).collect()
        })
        .as_slice()
    }

    /// Takes each mutant through the cases. `note` adds an outcome to the mutant's record, and
    /// says whether it is to go on.
    pub(super) fn try_mutants<T: Default + Send>(
        &self,
        cases: &[&Case],
        note: impl Fn(&mut T, &Case, Outcome) -> bool + Sync,
    ) -> Result<Vec<(&Mutant, T)>> {
        let candidates = self.candidates();
        let size = candidates.len().div_ceil(4 * rayon::current_num_threads());
        let batches = candidates.par_chunks(size.clamp(1, self.runner.batch_size()));
        let batches = batches.with_max_len(1).map(|batch| self.try_batch(batch, cases, &note));
        Ok(batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    fn try_batch<'a, T: Default>(
        &self,
        batch: &'a [Candidate],
        cases: &[&Case],
        note: impl Fn(&mut T, &Case, Outcome) -> bool,
    ) -> Result<Vec<(&'a Mutant, T)>> {
        let deployment = self.runner.deploy(batch)?;
        let is_deployed = |mutant: &usize| deployment.refusal(*mutant).is_none();
        let mut wanted = (0..batch.len()).map(|mutant| is_deployed(&mutant)).collect_vec();
        let mut records = batch.iter().map(|it| (&it.mutant, T::default())).collect_vec();
        for of_one_source in cases.chunk_by(|a, b| a.tests[0] == b.tests[0]) {
            let mut columns = HashMap::default();
            for case in of_one_source {
                let going = wanted.iter().positions(|&is_wanted| is_wanted).collect_vec();
                for &test in case.tests.iter().filter(|_| !going.is_empty()) {
                    if let Entry::Vacant(entry) = columns.entry(test) {
                        entry.insert(self.sweep(&*deployment, &wanted, test)?);
                    }
                }
                let terms = Terms { is_judged: false, ..self.terms(case.tests[0]) };
                for mutant in going {
                    let reruns = case.tests.iter().map(|test| columns[test][mutant].as_deref());
                    let reruns = &reruns.flatten().collect_vec();
                    let fresh = |test: &Test| deployment.run(mutant, test, terms);
                    let has_failed = self.fails_with(case, reruns, &fresh)?;
                    let outcome = Outcome { mutant: &batch[mutant].mutant, has_failed, reruns };
                    wanted[mutant] = note(&mut records[mutant].1, case, outcome);
                }
            }
        }
        let records = records.into_iter().enumerate().filter(|(mutant, _)| is_deployed(mutant));
        Ok(records.map(|(_, record)| record).collect())
    }

    /// Each mutant's run on a test; none where that is the process's own.
    fn sweep(
        &self,
        deployment: &dyn Deployment,
        wanted: &[bool],
        test: usize,
    ) -> Result<Vec<Option<Rc<Rerun>>>> {
        let (plan, original) = (&self.baseline.plan, &self.baseline.runs[test]);
        let sweep = deployment.sweep(wanted, &plan.tests[test], original, self.terms(test))?;
        let reruns = sweep.runs.into_iter().map(|run| Rc::new(self.rerun(test, run))).collect_vec();
        Ok(sweep.run_of.iter().map(|run| Some(reruns[(*run)? as usize].clone())).collect())
    }
}
