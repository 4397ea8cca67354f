//! The one way to watch a run from outside.

use super::model::{Condition, Copy, Slot};
use super::{Fault, FrameId, Id, Machine};
use crate::xml::Node;
use crate::xpath::Sides;

/// Something that happened in a run. Slots resolve from the frame that comes with it.
pub enum Event<'a> {
    /// An activity begins.
    Entered(Id),
    /// An activity has completed normally.
    Completed(Id),
    Decided(&'a Condition, bool),
    /// A copy is about to be made.
    Copying(&'a Copy),
    /// A slot has this new value.
    Wrote(Slot, &'a Node),
    /// This activity raised a fault.
    Faulted(Id, &'a Fault),
}

pub trait Observer {
    fn observe(&mut self, event: Event, machine: &Machine, frame: FrameId);

    /// The value that a condition is to have, given the one that it has.
    fn overrule(&mut self, _condition: &Condition, value: bool) -> bool {
        value
    }

    /// Whether to be shown the comparisons in expressions, which are evaluated again for that.
    fn wants_sides(&self) -> bool {
        false
    }

    /// The comparisons of the copy just announced, or of the condition about to be.
    fn compared(&mut self, _sides: Vec<Sides>) {}
}
