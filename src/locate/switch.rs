//! Predicate switching: does a failure go away when one condition is made to say the opposite?

use itertools::Itertools;
use rayon::prelude::*;

use super::Locator;
use super::cases::Case;
use crate::diagnostic::Result;
use crate::engine::model::Condition;
use crate::engine::{Event, FrameId, Id, Machine, Observer};
use crate::runner::{Embedded, Run, Terms};
use crate::suite::Test;

/// Lists the conditions that a run evaluates, and may turn one of them round.
#[derive(Default)]
struct Switcher {
    switch: Option<Switch>,
    evaluated: Vec<Id>,
    /// How often the switch's condition has been evaluated.
    seen: usize,
}

/// A condition, and which of its evaluations is turned round, from 1. With none, all are.
type Switch = (Id, Option<usize>);

impl Observer for Switcher {
    fn observe(&mut self, _: Event, _: &Machine, _: FrameId) {}

    fn overrule(&mut self, condition: &Condition, value: bool) -> bool {
        self.evaluated.push(condition.id);
        let Some((_, at)) = self.switch.filter(|(id, _)| *id == condition.id) else { return value };
        self.seen += 1;
        value != at.is_none_or(|at| at == self.seen)
    }
}

impl Locator<'_> {
    /// For each failure, the conditions that mend it when switched, in one of its runs or in all.
    /// Each is tried at its first evaluation, at its last, and at every one.
    pub(super) fn mending_switches(
        &self,
        embedded: &Embedded,
        failures: &[&Case],
    ) -> Result<Vec<Vec<Id>>> {
        let mending = |case: &&Case| {
            let switches = case.tests.iter().flat_map(|&test| {
                let mut switcher = Switcher::default();
                self.switched(embedded, case, test, &mut switcher);
                let counts = switcher.evaluated.into_iter().sorted().dedup_with_count();
                counts.flat_map(|(count, id)| {
                    let ats = [Some(1), Some(count), None].map(|at| (id, at));
                    ats.into_iter().take(if count > 1 { 3 } else { 1 })
                })
            });
            let mut mending = Vec::new();
            for switch in switches.unique() {
                if !mending.contains(&switch.0) && self.mends(embedded, case, switch)? {
                    mending.push(switch.0);
                }
            }
            Ok(mending)
        };
        failures.par_iter().map(mending).collect()
    }

    fn switched(&self, embedded: &Embedded, case: &Case, test: usize, by: &mut Switcher) -> Run {
        let terms = Terms { is_judged: case.group.is_none(), ..self.terms(test) };
        embedded.stage(None, &self.baseline.plan.tests[test], terms).run(Some(by))
    }

    fn mends(&self, embedded: &Embedded, case: &Case, switch: Switch) -> Result<bool> {
        let rerun = |&test: &usize| {
            let mut switcher = Switcher { switch: Some(switch), ..Switcher::default() };
            self.rerun(test, self.switched(embedded, case, test, &mut switcher))
        };
        let reruns = case.tests.iter().map(rerun).collect_vec();
        let reruns = reruns.iter().collect_vec();
        let terms = Terms { is_judged: false, ..self.terms(case.tests[0]) };
        let fresh = |test: &Test| Ok(embedded.stage(None, test, terms).run(None));
        for switched in reruns.chunks(1).chain([&reruns[..]]) {
            if self.fails_with(case, switched, &fresh)? == Some(false) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
