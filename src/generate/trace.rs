//! What a run shows from inside.

use std::hash::{BuildHasher, Hash};
use std::time::Duration;

use foldhash::fast::FixedState;

use crate::engine::model::Condition;
use crate::engine::{Event, FrameId, Id, Machine, Observer};
use crate::xpath::Sides;

/// How many decisions of a run are kept.
const MAX_DECISIONS: usize = 2_000;
const MAX_ALARMS: usize = 16;

/// One evaluation of a condition, or of a copy's expression that holds comparisons.
#[derive(Clone, PartialEq)]
pub struct Decision {
    pub source: Source,
    /// A condition's value.
    pub outcome: bool,
    pub comparisons: Vec<Sides>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    Condition(Id),
    Copy(usize),
}

#[derive(Clone, Default)]
pub struct Trace {
    pub decisions: Vec<Decision>,
    /// How far ahead the alarms were set.
    pub alarms: Vec<Duration>,
    /// A hash of the values written and the faults raised. It is for comparing only.
    pub history: u64,
    /// The values that the coming conditions are forced to have, the next one last.
    forced: Vec<bool>,
    copy: Option<usize>,
    compared: Vec<Sides>,
    last_alarm: Option<Duration>,
}

/// Something that a run did, and that makes it worth keeping if no run did it before.
#[derive(PartialEq, Eq, Hash)]
pub enum Feature {
    /// A statement, and whether the run was complete.
    Covered(Id, bool),
    /// A mutant's change, whether the run was complete, and whether the state came to differ.
    Reached(bool, bool),
    /// A decision's outcome and which of its comparisons held, with one that was at its border.
    Decided(Source, bool, u64, Option<(usize, i8)>),
}

impl Trace {
    /// For a run that takes the path of another, whatever its conditions say.
    pub fn following(other: &Self) -> Self {
        let conditions =
            other.decisions.iter().filter(|it| matches!(it.source, Source::Condition(_)));
        Self { forced: conditions.rev().map(|it| it.outcome).collect(), ..Self::default() }
    }

    pub fn note_alarm(&mut self, machine: &Machine) {
        let next = machine.next_alarm();
        if std::mem::replace(&mut self.last_alarm, next) != next && self.alarms.len() < MAX_ALARMS {
            self.alarms.extend(next.map(|due| due.saturating_sub(machine.clock.now)));
        }
    }

    pub fn features(&self) -> impl Iterator<Item = Feature> {
        self.decisions.iter().flat_map(|Decision { source, outcome, comparisons }| {
            let truths = comparisons.iter().fold(0, |bits, it| bits << 1 | u64::from(it.holds));
            // Among many comparisons, every combination would be new.
            let truths = if comparisons.len() <= 4 { truths } else { 0 };
            let borders = comparisons.iter().enumerate().filter_map(|(index, sides)| {
                sides.gap().filter(|gap| gap.abs() <= 1.0).map(|gap| (index, (gap * 2.0) as i8))
            });
            let borders = borders.map(Some).chain([None]);
            borders.map(move |border| Feature::Decided(*source, *outcome, truths, border))
        })
    }

    fn add(&mut self, source: Source, outcome: bool) {
        let comparisons = std::mem::take(&mut self.compared);
        self.decisions.push(Decision { source, outcome, comparisons });
    }

    fn remember(&mut self, what: impl Hash) {
        self.history = FixedState::default().hash_one((self.history, what));
    }
}

impl Observer for Trace {
    fn observe(&mut self, event: Event, _: &Machine, _: FrameId) {
        match event {
            Event::Wrote(slot, value) => self.remember((slot.index, value)),
            Event::Faulted(_, fault) => self.remember(fault),
            Event::Copying(copy) => self.copy = Some(copy.tag.index()),
            Event::Decided(condition, value) if self.wants_sides() => {
                self.add(Source::Condition(condition.id), value)
            }
            _ => {}
        }
    }

    fn overrule(&mut self, _: &Condition, value: bool) -> bool {
        self.copy = None;
        self.forced.pop().unwrap_or(value)
    }

    fn wants_sides(&self) -> bool {
        self.decisions.len() < MAX_DECISIONS
    }

    fn compared(&mut self, sides: Vec<Sides>) {
        self.compared = sides;
        if let Some(copy) = self.copy.take().filter(|_| !self.compared.is_empty()) {
            self.add(Source::Copy(copy), true);
        }
    }
}
