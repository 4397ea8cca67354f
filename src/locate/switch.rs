//! Predicate switching: does a failure go away when one condition is made to say the opposite?

use itertools::Itertools;

use super::Locator;
use super::cases::Case;
use crate::diagnostic::Result;
use crate::engine::model::Condition;
use crate::engine::{Event, FrameId, Id, Machine, Observer};
use crate::relation::{self, Observed, Runs};
use crate::runner::{Embedded, Run, Terms};
use crate::suite::{Test, Verdict};

/// Turns round one condition: at one of its evaluations, counted from 0, or at all.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Switch {
    condition: Id,
    at: Option<usize>,
    seen: usize,
}

impl Observer for Switch {
    fn observe(&mut self, _: Event, _: &Machine, _: FrameId) {}

    fn overrule(&mut self, condition: &Condition, value: bool) -> bool {
        self.seen += usize::from(condition.id == self.condition);
        value != (condition.id == self.condition && self.at.is_none_or(|at| at + 1 == self.seen))
    }
}

/// A group's runs, some of them switched.
struct Switched<'a> {
    locator: &'a Locator<'a>,
    embedded: &'a Embedded,
    runs: Vec<(usize, Observed)>,
}

impl Runs for Switched<'_> {
    fn planned(&self, test: usize) -> Result<&Observed> {
        Ok(self
            .runs
            .iter()
            .find(|run| run.0 == test)
            .map_or(&self.locator.baseline.plan.observed[test], |run| &run.1))
    }

    fn fresh(&self, test: &Test) -> Result<Observed> {
        Ok(self.locator.subject.relations.observe(self.embedded.run(test).output()))
    }
}

impl Locator<'_> {
    /// The conditions that mend a case when switched, in one of its runs or in all. Each is tried
    /// at its first evaluation, at its last, and at every one. `decisions` are those of each run.
    pub(super) fn mending_switches(
        &self,
        embedded: &Embedded,
        case: &Case,
        decisions: &[Vec<(Id, bool)>],
    ) -> Result<Vec<Id>> {
        let mut mending = Vec::new();
        for condition in decisions.iter().flatten().map(|decision| decision.0).unique() {
            let counts = decisions
                .iter()
                .map(|run| run.iter().filter(|decision| decision.0 == condition).count());
            let ats = counts.flat_map(|count| {
                if count > 1 { vec![Some(0), Some(count - 1), None] } else { vec![Some(0)] }
            });
            for at in ats.unique() {
                if self.mends(embedded, case, Switch { condition, at, seen: 0 })? {
                    mending.push(condition);
                    break;
                }
            }
        }
        Ok(mending)
    }

    fn mends(&self, embedded: &Embedded, case: &Case, switch: Switch) -> Result<bool> {
        let (plan, relations) = (&self.baseline.plan, &self.subject.relations);
        let run = |test: usize| -> Run {
            let terms = Terms::like(&self.baseline.runs[test], false);
            embedded.stage(None, &plan.tests[test], terms).run(Some(&mut switch.clone()))
        };
        let Some(group) = case.group else {
            return Ok(run(case.tests[0]).verdict() == Verdict::Passed);
        };
        let all = case
            .tests
            .iter()
            .map(|&test| (test, relations.observe(run(test).output())))
            .collect_vec();
        for runs in all.iter().map(|one| vec![one.clone()]).chain([all.clone()]) {
            if relations.judge(plan, group, &Switched { locator: self, embedded, runs })?
                == Some(relation::Verdict::Satisfied)
            {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
