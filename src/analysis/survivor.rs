//! A second look at mutants that the default schedule left undetected: other schedules, and
//! how far the change got.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::HashMap;
use foldhash::fast::{FixedState, FoldHasher};
use itertools::Itertools;

use super::Analyst;
use super::trial::Record;
use crate::bpel;
use crate::engine::{Conflicts, Event, FrameId, Machine, Observer};
use crate::mutation::Mutant;
use crate::results::{Oracle, Survival};
use crate::runner::{Candidate, Embedded, MAX_EXPLORED_STEPS, Terms};
use crate::suite::Output;
use crate::xml::Node;

#[derive(Default)]
pub struct Schedules {
    /// The first test on which some schedule gave an output that the original cannot.
    pub other_output: Option<(usize, Output)>,
    pub is_cut_short: bool,
}

impl Analyst<'_> {
    pub(super) fn try_schedules(&self, candidate: &Candidate, record: &mut Record) -> Schedules {
        let mut schedules = Schedules::default();
        let is_open = !record.detected.output
            && (!self.options.first_kill || self.options.oracle == Oracle::Output);
        let Some(embedded) = self.runner.embedded().filter(|_| is_open) else { return schedules };
        let conflicts = Conflicts::of(candidate.variant(self.program));
        let can_race = |test: &usize| {
            !conflicts.is_empty()
                || record.has_interrupted
                || self.baseline.runs[*test].has_interrupted
        };
        // The bound is on all the tests together, so those that take new paths come first.
        let (runs, mut paths) = (&self.baseline.runs, foldhash::HashSet::default());
        let (new, repeated): (Vec<_>, Vec<_>) = self
            .tests_reaching(&candidate.mutant)
            .filter(can_race)
            .partition(|&test| paths.insert(&runs[test].coverage));
        let tests = [new, repeated].concat();
        let mut steps_left =
            MAX_EXPLORED_STEPS + 2 * tests.iter().map(|&test| runs[test].steps).sum::<u64>();
        for test in tests {
            if self.original.is_cut_short(test) || steps_left == 0 {
                schedules.is_cut_short = true;
                continue;
            }
            let stage = embedded.stage(
                Some(candidate),
                &self.baseline.plan.tests[test],
                Terms::like(&self.baseline.runs[test], false),
            );
            // Its default run gave an output of the original's, which can stand for it.
            let own = record.has_interrupted.then(|| stage.run(None));
            let exploration = stage.explore_within(
                own.as_ref().unwrap_or(&runs[test]),
                &conflicts,
                &mut steps_left,
                |a, b| a.same(b, &self.original.comparer),
            );
            schedules.is_cut_short |= exploration.is_cut_short;
            if let Some((output, _)) =
                exploration.others.into_iter().find(|(output, _)| !self.original.gave(test, output))
            {
                record.cells[test] = b'1';
                record.detected.output = true;
                record.detected.source_output |= test < self.baseline.plan.sources;
                schedules.other_output.get_or_insert((test, output));
                if self.options.first_kill {
                    break;
                }
            }
        }
        schedules
    }

    /// The tests on which the original comes to the changed place.
    pub(super) fn tests_reaching(&self, mutant: &Mutant) -> impl Iterator<Item = usize> {
        let site = self.subject.process.document.tag(mutant.site);
        let is_whole = site.parent().is_none() || mutant.edits().len() > 1;
        // A branch or a handler is reached when its activity is.
        let statement = bpel::walk(site)
            .find(|tag| bpel::is_statement(*tag))
            .or_else(|| bpel::statement_of(site));
        let id = statement
            .filter(|_| !is_whole)
            .and_then(|statement| self.program.variant().id_of(statement.id()));
        let runs = self.baseline.runs.iter().enumerate();
        runs.filter(move |(_, run)| id.is_none_or(|id| run.coverage.contains(id)))
            .map(|(test, _)| test)
    }

    pub(super) fn explain_survival(
        &self,
        candidate: &Candidate,
        record: &Record,
    ) -> (Survival, String) {
        let name = |test: usize| self.baseline.plan.tests[test].name();
        if record.detected.any() {
            let test = record.difference.as_ref().or(record.failure.as_ref()).map(|seen| seen.test);
            let test = test.or_else(|| record.cells.iter().position(|cell| *cell == b'1'));
            let place = test.map_or("in a group".into(), |test| format!("on `{}`", name(test)));
            return (
                Survival::OracleMissed,
                format!("showed {place}, but the `{}` oracle missed it", self.options.oracle),
            );
        }
        let reaching: Vec<usize> = self.tests_reaching(&candidate.mutant).collect();
        let reach = format!("reached by {} of {} tests", reaching.len(), self.baseline.runs.len());
        let Some(embedded) = self.runner.embedded().filter(|_| !reaching.is_empty()) else {
            return match reaching.len() {
                0 => (Survival::NotReached, "not reached by any test".into()),
                _ => (Survival::NeverShowed, format!("{reach}, but never showed in the output")),
            };
        };
        let is_infected = |&test: &usize| {
            *self.histories[test].get_or_init(|| self.history(embedded, None, test))
                != self.history(embedded, Some(candidate), test)
        };
        match record
            .parted_on
            .iter()
            .copied()
            .sorted()
            .filter(|test| reaching.binary_search(test).is_ok())
            .find(is_infected)
        {
            Some(test) => (
                Survival::NeverShowed,
                format!("the state differed on `{}`, but never showed in the output", name(test)),
            ),
            None => {
                (Survival::StateNeverDiffered, format!("{reach}, but the state never differed"))
            }
        }
    }

    /// A hash of the changes that a run makes to its variables, and of the faults that it raises.
    fn history(&self, embedded: &Embedded, mutant: Option<&Candidate>, test: usize) -> u64 {
        let mut history = History {
            hash: FixedState::default().build_hasher(),
            values: HashMap::default(),
            written: BTreeMap::new(),
        };
        let terms = Terms::like(&self.baseline.runs[test], false);
        embedded.stage(mutant, &self.baseline.plan.tests[test], terms).run(Some(&mut history));
        history.hash.finish()
    }
}

/// Slots go by their frame: a mutant compiled from its text numbers its statements anew.
struct History {
    hash: FoldHasher<'static>,
    values: HashMap<(Option<FrameId>, u32), Node>,
    /// What the activity under way has written. Only its last values count, and only if it completes.
    written: BTreeMap<(Option<FrameId>, u32), Node>,
}

impl Observer for History {
    fn observe(&mut self, event: Event, machine: &Machine, frame: FrameId) {
        match event {
            Event::Wrote(slot, value) => {
                _ = self
                    .written
                    .insert((machine.holder(frame, slot.owner), slot.index), value.clone())
            }
            Event::Faulted(_, fault) => {
                self.written.clear();
                fault.hash(&mut self.hash);
            }
            Event::Entered(_) | Event::Completed(_) => {
                while let Some((slot, value)) = self.written.pop_first() {
                    if self.values.insert(slot, value.clone()).as_ref() != Some(&value) {
                        (slot.1, value).hash(&mut self.hash);
                    }
                }
            }
            Event::Copying(_) | Event::Decided(..) => {}
        }
    }
}
