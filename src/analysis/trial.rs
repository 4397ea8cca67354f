//! One pass of a batch of mutants through the tests and the groups, on the default schedule.

use std::cell::RefCell;
use std::sync::Arc;

use foldhash::HashMap;

use super::Analyst;
use crate::diagnostic::Result;
use crate::engine::Coverage;
use crate::relation::{self, Group, Observed, Runs};
use crate::results::{Detections, Oracle};
use crate::runner::{Candidate, Deployment, Run, Terms};
use crate::spectrum::Spectrum;
use crate::suite::{Test, Verdict};

/// A mutant's run that was not simply the original's.
pub struct Seen {
    pub test: usize,
    pub run: Run,
    differs: bool,
    /// Its named outputs, unless they are the original's.
    observed: Option<Observed>,
}

/// All that the trial found about one mutant.
#[derive(Default)]
pub struct Record {
    /// As in [`MutantResult`](crate::results::MutantResult).
    pub cells: Vec<u8>,
    pub group_verdicts: Vec<u8>,
    pub detected: Detections,
    pub spectrum: Spectrum,
    /// The first run whose output differs; one that ends, if there is any such.
    pub difference: Option<Arc<Seen>>,
    /// Likewise, the first that fails its test.
    pub failure: Option<Arc<Seen>>,
    /// Likewise, the first group that is not satisfied.
    pub failed_group: Option<FailedGroup>,
    /// Whether a fault or an exit stopped a concurrent branch in any run.
    pub has_interrupted: bool,
    /// The tests on which its state may have differed, for as long as nothing has detected it.
    pub parted_on: Vec<usize>,
    /// Whether one of its runs has outlasted even the generous budget.
    is_endless: bool,
    is_done: bool,
}

pub struct FailedGroup {
    pub index: usize,
    pub explanation: String,
    pub is_endless: bool,
}

/// For each mutant, its run on one test; none where that is the original's.
type Column = Vec<Option<Arc<Seen>>>;

struct Trial<'a> {
    analyst: &'a Analyst<'a>,
    deployment: &'a dyn Deployment,
    records: Vec<Record>,
}

pub fn hold(
    analyst: &Analyst,
    deployment: &dyn Deployment,
    candidates: &[Candidate],
) -> Result<Vec<Record>> {
    let plan = &analyst.baseline.plan;
    let record = |mutant| Record {
        cells: vec![b'-'; plan.tests.len()],
        group_verdicts: vec![b'-'; plan.groups.len()],
        is_done: deployment.refusal(mutant).is_some(),
        ..Record::default()
    };
    let mut trial =
        Trial { analyst, deployment, records: (0..candidates.len()).map(record).collect() };
    // A column is kept only from the first group that needs it to the last.
    let mut uses = vec![0u32; plan.tests.len()];
    plan.groups.iter().flat_map(|group| &group.tests).for_each(|&test| uses[test] += 1);
    for test in (0..plan.tests.len()).filter(|&test| uses[test] == 0) {
        trial.sweep(test)?;
    }
    let mut columns = HashMap::<usize, Column>::default();
    for (index, group) in plan.groups.iter().enumerate() {
        for &test in &group.tests {
            if let std::collections::hash_map::Entry::Vacant(entry) = columns.entry(test) {
                entry.insert(trial.sweep(test)?);
            }
        }
        if plan.scored[group.relation] {
            trial.judge(
                index,
                group,
                &group.tests.iter().map(|test| &columns[test]).collect::<Vec<_>>(),
            )?;
        }
        for test in &group.tests {
            uses[*test] -= 1;
            if uses[*test] == 0 {
                columns.remove(test);
            }
        }
    }
    Ok(trial.records)
}

impl Trial<'_> {
    fn sweep(&mut self, index: usize) -> Result<Column> {
        let Analyst { baseline, options, .. } = self.analyst;
        let (test, original, is_source) =
            (&baseline.plan.tests[index], &baseline.runs[index], index < baseline.plan.sources);
        let terms = Terms::like(original, is_source);
        let wanted: Vec<bool> = self.records.iter().map(|record| !record.is_done).collect();
        let sweep = self.deployment.sweep(&wanted, test, original, terms)?;
        let runs: Vec<_> = sweep.runs.into_iter().map(|run| self.analyst.see(index, run)).collect();
        (self.analyst.on_verdicts)(wanted.len());
        let mut column = vec![None; wanted.len()];
        for (mutant, record) in
            self.records.iter_mut().enumerate().filter(|(mutant, _)| wanted[*mutant])
        {
            if sweep.has_parted[mutant] && !record.detected.any() {
                record.parted_on.push(index);
            }
            let Some(mut seen) = sweep.run_of[mutant].map(|run| runs[run as usize].clone()) else {
                record.cells[index] = b'0';
                continue;
            };
            if seen.run.is_cut_short && !record.is_endless {
                let longer = self.deployment.run(mutant, test, terms.generous())?;
                record.is_endless = longer.is_cut_short;
                // An endless run's further messages tell nothing, and take megabytes.
                if !record.is_endless {
                    seen = self.analyst.see(index, longer);
                }
            }
            record.note(&seen, is_source);
            record.is_done = options.first_kill && record.detected.by(options.oracle);
            column[mutant] = Some(seen);
        }
        Ok(column)
    }

    fn judge(&mut self, index: usize, group: &Group, columns: &[&Column]) -> Result<()> {
        let Analyst { subject, baseline, options, original, .. } = self.analyst;
        for (mutant, record) in
            self.records.iter_mut().enumerate().filter(|(_, record)| !record.is_done)
        {
            let seen = || columns.iter().filter_map(|column| column[mutant].as_deref());
            if seen().next().is_none() {
                if let Some(verdict) = group.original {
                    record.count(index, verdict, &original.group_coverage[index]);
                }
                continue;
            }
            let runs = MutantRuns {
                trial: (self.analyst, self.deployment),
                mutant,
                group,
                columns,
                is_endless: record.is_endless,
                ran: RefCell::default(),
            };
            let verdict = if seen().all(|seen| seen.observed.is_none()) {
                group.tests.iter().try_for_each(|&test| runs.planned(test).map(drop))?;
                group.original
            } else {
                subject.relations.judge(&baseline.plan, group, &runs)?
            };
            let Some(verdict) = verdict else { continue };
            let Ran { coverage, is_endless } = runs.ran.take();
            record.count(index, verdict, &coverage);
            if verdict != relation::Verdict::Satisfied {
                record.detected.relations = true;
                record.is_done = options.first_kill && options.oracle == Oracle::Relations;
                if record.failed_group.as_ref().is_none_or(|first| first.is_endless && !is_endless)
                {
                    let explanation = subject
                        .relations
                        .explain(&baseline.plan, group, &runs)?
                        .map(|explanation| explanation.to_string());
                    record.failed_group = Some(FailedGroup {
                        index,
                        explanation: explanation.unwrap_or_default(),
                        is_endless,
                    });
                }
            }
        }
        Ok(())
    }
}

impl Analyst<'_> {
    pub(super) fn see(&self, test: usize, run: Run) -> Arc<Seen> {
        let is_default = run.output() == self.baseline.runs[test].output();
        let observed = (!is_default).then(|| self.subject.relations.observe(run.output()));
        let observed = observed.filter(|observed| *observed != self.baseline.plan.observed[test]);
        Arc::new(Seen {
            test,
            differs: !is_default && !self.original.gave(test, run.output()),
            run,
            observed,
        })
    }
}

impl Record {
    pub fn note(&mut self, seen: &Arc<Seen>, is_source: bool) {
        let keep_first = |first: &mut Option<Arc<Seen>>| {
            let key = |seen: &Seen| (seen.run.output().endless, seen.test);
            if first.as_ref().is_none_or(|first| key(seen) < key(first)) {
                *first = Some(seen.clone());
            }
        };
        self.cells[seen.test] = if seen.differs { b'1' } else { b'0' };
        self.has_interrupted |= seen.run.has_interrupted;
        if seen.differs {
            self.detected.output = true;
            self.detected.source_output |= is_source;
            keep_first(&mut self.difference);
        }
        if is_source && seen.run.verdict() != Verdict::Passed {
            self.detected.assertions = true;
            keep_first(&mut self.failure);
        }
    }

    #[inline]
    fn count(&mut self, group: usize, verdict: relation::Verdict, coverage: &Coverage) {
        self.group_verdicts[group] = match verdict {
            relation::Verdict::Satisfied => b's',
            relation::Verdict::Violated => b'v',
            relation::Verdict::Broken => b'b',
        };
        self.spectrum.add(coverage, verdict != relation::Verdict::Satisfied);
    }
}

/// What the runs that a group asked for have in all.
#[derive(Default)]
struct Ran {
    coverage: Coverage,
    is_endless: bool,
}

/// One mutant's runs, as a group's relation asks for them.
struct MutantRuns<'a> {
    trial: (&'a Analyst<'a>, &'a dyn Deployment),
    mutant: usize,
    group: &'a Group,
    columns: &'a [&'a Column],
    is_endless: bool,
    ran: RefCell<Ran>,
}

impl MutantRuns<'_> {
    #[inline]
    fn count(&self, run: &Run) {
        let mut ran = self.ran.borrow_mut();
        ran.coverage.unite(&run.coverage);
        ran.is_endless |= run.output().endless;
    }
}

impl Runs for MutantRuns<'_> {
    #[inline]
    fn planned(&self, test: usize) -> Result<&Observed> {
        let baseline = self.trial.0.baseline;
        let column = self
            .group
            .tests
            .iter()
            .position(|member| *member == test)
            .expect("a group asks only for its own tests");
        let seen = self.columns[column][self.mutant].as_deref();
        self.count(seen.map_or(&baseline.runs[test], |seen| &seen.run));
        Ok(seen.and_then(|seen| seen.observed.as_ref()).unwrap_or(&baseline.plan.observed[test]))
    }

    fn fresh(&self, test: &Test) -> Result<Observed> {
        let (analyst, deployment) = self.trial;
        let terms = Terms::like(&analyst.baseline.runs[self.group.tests[0]], false);
        let mut run = deployment.run(self.mutant, test, terms)?;
        if run.is_cut_short && !self.is_endless {
            run = deployment.run(self.mutant, test, terms.generous())?;
        }
        self.count(&run);
        Ok(analyst.subject.relations.observe(run.output()))
    }
}
