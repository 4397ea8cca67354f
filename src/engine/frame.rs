//! The parts of a machine: running activities, their next steps and what they wait for.

use std::time::Duration;

use super::machine::NO_FRAME;
use super::model::{PROCESS, Slot};
use super::{Fault, FrameId, Id, Route, Ticket};
use crate::xml::Node;

pub const MAX_LAPS: u8 = 32;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Frame {
    pub activity: Id,
    pub parent: FrameId,
    pub instance: FrameId,
    /// How many of its children are running or ready to start.
    pub pending: u32,
    /// Whether it only waits for its children to be gone.
    pub is_stopping: bool,
    pub state: State,
    pub slots: Vec<Option<Node>>,
    pub extra: Option<Box<Extra>>,
}

/// What few frames need.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Extra {
    pub fault: Option<Fault>,
    /// The scopes that can be compensated, in the order in which they completed.
    pub completed: Vec<CompletedScope>,
    /// Links that leave an isolated scope, and show when it ends.
    pub withheld: Vec<(Slot, bool)>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct CompletedScope {
    pub scope: Id,
    pub slots: Vec<Option<Node>>,
    pub completed: Vec<CompletedScope>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum State {
    Free,
    /// It completes when its children have.
    Waiting,
    Sequence {
        next: u32,
    },
    /// The count stops at [`MAX_LAPS`], so that a state can repeat.
    Loop {
        laps: u8,
    },
    ForEach {
        next: u32,
        left: u32,
        needed: Option<u32>,
    },
    Invoking,
    Compensating,
    Scope(Phase),
    /// The frame around an activity with links, before and after that activity.
    Joining,
    Leaving,
    /// An activity on a dead path, of whose children this many have been passed.
    Dead {
        next: u32,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Phase {
    Starting,
    Running,
    /// Its body is done; instances of its event handlers are not.
    Draining,
    /// It has a fault, and is stopping its body.
    Faulting,
    Handling {
        rethrows: bool,
    },
    /// It is being terminated, and is stopping its body.
    Terminating,
    InTerminationHandler,
    InCompensationHandler,
    /// It ends when its children are gone, throwing its fault if it has one.
    Failing,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Task {
    pub activity: Id,
    /// The parent of an activity that is to start, or the frame that is to resume.
    pub frame: FrameId,
    pub action: Action,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Action {
    Start,
    /// Start, the links being settled.
    Enter,
    /// Start a `forEach`'s scope with this counter.
    Iterate(u32),
    Resume,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Wait {
    pub frame: FrameId,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cause {
    /// The message of this index among the activity's events.
    Message(u32),
    Alarm {
        index: u32,
        due: Duration,
    },
    Answer(Ticket),
    /// The link at this index of this flow.
    Link(FrameId, u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct OpenRequest {
    pub ticket: Ticket,
    pub route: Route,
    pub instance: FrameId,
    /// The scope that declares its message exchange, and the index of that exchange.
    pub exchange: (FrameId, u32),
    pub holder: FrameId,
}

impl Frame {
    pub const FREE: Self = Self {
        activity: PROCESS,
        parent: NO_FRAME,
        instance: NO_FRAME,
        pending: 0,
        is_stopping: false,
        state: State::Free,
        slots: Vec::new(),
        extra: None,
    };

    pub fn extra(&mut self) -> &mut Extra {
        self.extra.get_or_insert_default()
    }

    pub fn take_fault(&mut self) -> Option<Fault> {
        self.extra.as_mut()?.fault.take()
    }
}
