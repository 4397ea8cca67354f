//! Machines that differ only in the values of some variables.
//!
//! Such machines take the same step, to the same effect, unless that step touches one of those
//! variables. So one run can stand in for many, which keep only their [`Differences`].

use smallvec::SmallVec;

use super::frame::{Action, Frame, State};
use super::model::{Copy, Kind, Slot, Variable};
use super::{Engine, FrameId, Id, Machine, Total};
use crate::xml::Node;

/// A set of the slots of running frames, in one word. It may seem to hold more than it does.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Touched(u64);

impl Touched {
    pub const EVERYTHING: Self = Self(u64::MAX);

    #[inline]
    fn of(frame: FrameId, index: u32) -> Self {
        Self(1 << (frame.wrapping_mul(23).wrapping_add(index) % 64))
    }

    #[inline]
    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl std::ops::BitOr for Touched {
    type Output = Self;

    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The slots in which one machine differs from another, each by its frame and index, with the
/// values that it has there.
#[derive(Clone, Default, PartialEq)]
pub struct Differences(SmallVec<[(FrameId, u32, Option<Node>); 2]>);

impl Differences {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn slots(&self) -> Touched {
        self.0
            .iter()
            .fold(Touched::default(), |all, &(frame, index, _)| all | Touched::of(frame, index))
    }

    /// Takes them through a step that touches none of them but these running totals. `false`, with
    /// nothing changed, if it may touch others.
    #[inline]
    pub fn carry(&mut self, touched: Touched, totals: &[Total]) -> bool {
        let total_at = |frame, index| totals.iter().find(|total| total.place == (frame, index));
        let is_carried = self.0.iter().all(|(frame, index, value)| {
            !touched.meets(Touched::of(*frame, *index))
                || (value.is_some() && total_at(*frame, *index).is_some())
        });
        if is_carried {
            self.0.retain(|(frame, index, value)| match (total_at(*frame, *index), value) {
                (Some(total), Some(value)) => {
                    *value = total.carry(value);
                    *value != total.own
                }
                _ => true,
            });
        }
        is_carried
    }

    /// Exchanges its values with those of a machine. Doing so again restores both.
    #[inline]
    pub fn exchange(&mut self, machine: &mut Machine) {
        for (frame, index, value) in &mut self.0 {
            std::mem::swap(&mut machine[*frame].slots[*index as usize], value);
        }
    }
}

impl Machine {
    /// How it differs from another machine, if only in variables.
    pub fn differences(&self, base: &Self) -> Option<Differences> {
        let control = |frame: &'_ Frame| {
            (
                frame.activity,
                frame.parent,
                frame.instance,
                frame.pending,
                frame.is_stopping,
                frame.state,
                frame.slots.len(),
            )
        };
        if self.ready != base.ready
            || self.frames.len() != base.frames.len()
            || self.besides_frames() != base.besides_frames()
        {
            return None;
        }
        let mut differences = Differences::default();
        for ((own, other), frame) in self.frames.iter().zip(&base.frames).zip(0..) {
            if control(own) != control(other) || own.extra != other.extra {
                return None;
            }
            for ((value, _), index) in
                own.slots.iter().zip(&other.slots).zip(0..).filter(|((own, other), _)| own != other)
            {
                matches!(own.state, State::Scope(_))
                    .then(|| differences.0.push((frame, index, value.clone())))?;
            }
        }
        Some(differences)
    }

    /// Whether one of these activities is running, or any scope awaits its compensation.
    pub fn may_return_to(&self, activities: &[Id]) -> bool {
        let keeps_scopes =
            |frame: &Frame| frame.extra.as_ref().is_some_and(|extra| !extra.completed.is_empty());
        self.frames.iter().any(|frame| {
            (frame.state != State::Free && activities.contains(&frame.activity))
                || keeps_scopes(frame)
        })
    }
}

impl<'a> Engine<'a> {
    /// The slots that its steps have read or written.
    #[inline]
    pub fn touched(&self) -> Touched {
        self.touched.get()
    }

    #[inline]
    pub(super) fn touch(&self, slots: Touched) {
        self.touched.update(|touched| touched | slots);
    }

    /// The frame that holds a slot, which counts as touched from here on.
    #[inline]
    pub(super) fn reach(&self, frame: FrameId, slot: Slot) -> Option<FrameId> {
        self.holder(frame, slot.owner)
            .inspect(|&holder| self.touch(Touched::of(holder, slot.index)))
    }

    /// If the next step is an `assign` with no links: its frame, its copies and what it validates.
    #[inline]
    pub(super) fn next_assign(&self) -> Option<(FrameId, &'a [Copy], &'a [Variable])> {
        let task = self.ready.front().filter(|task| task.action != Action::Resume)?;
        let activity = self.activity(task.activity);
        match (&activity.kind, &activity.links) {
            (Kind::Assign { copies, validated }, None) => Some((task.frame, copies, validated)),
            _ => None,
        }
    }

    /// If the next step is an `assign` that leads the machine to `after`, works out what the
    /// differences become in that step, and leaves the machine as it is. `false`, with nothing
    /// changed, for any other step, or if the differences would make this one go another way.
    pub fn rehearse(&mut self, differences: &mut Differences, after: &Machine) -> bool {
        let Some((frame, copies, validated)) = self.next_assign() else { return false };
        differences.exchange(self.machine);
        let mut written = Differences::default();
        for slot in copies.iter().map(|copy| copy.to.slot()) {
            let place = (
                self.holder(frame, slot.owner).expect("a name resolves to an enclosing scope"),
                slot.index,
            );
            if written.0.iter().all(|kept| (kept.0, kept.1) != place) {
                written.0.push((place.0, place.1, self.slot_mut(frame, slot).clone()));
            }
        }
        let is_alike = matches!(self.copy_all(frame, copies, validated), Ok(true))
            && self.work() == 0
            && !self.has_drawn_ids();
        written.exchange(self.machine);
        differences.exchange(self.machine);
        for (frame, index, value) in written.0.into_iter().filter(|_| is_alike) {
            differences.0.retain(|old| (old.0, old.1) != (frame, index));
            if after[frame].slots[index as usize] != value {
                differences.0.push((frame, index, value));
            }
        }
        is_alike
    }
}
