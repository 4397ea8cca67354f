//! The engine's state, and what a driver can do with it.

use std::cell::Cell;
use std::collections::{BTreeSet, VecDeque};
use std::ops::{Deref, DerefMut, Index, IndexMut};

use smallvec::SmallVec;

use super::frame::{Action, Cause, Frame, OpenRequest, State, Task, Wait};
use super::model::{Activity, PROCESS, Slot};
use super::{Clock, Coverage, Event, Fault, Id, Observer, Route, Touched, Variant};
use crate::xml::{Element, Name, Node, Text};

/// Pairs an answer with its request or call.
pub type Ticket = u32;

/// The number of a running activity.
pub type FrameId = u32;

pub(super) const NO_FRAME: FrameId = FrameId::MAX;

/// For how many steps busy branches can keep a partner's answer waiting.
const PATIENCE: u32 = 500;

/// A message for the process.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Request {
    /// Its index in the [`Interface`](super::Interface).
    pub operation: usize,
    /// The partner link that it came by, if the driver can tell.
    pub link: Option<Name>,
    pub message: Element,
    pub ticket: Ticket,
}

/// What a partner answered: a message, nothing to a one-way call, or a fault.
pub type Answer = Result<Option<Element>, Fault>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Outgoing {
    /// A call of a partner, which waits for [`Engine::answer`]. It has an address if the process
    /// assigned one to the partner link.
    Call { ticket: Ticket, route: Route, message: Element, address: Option<Text> },
    /// The answer to a two-way request.
    Reply { ticket: Ticket, route: Route, result: Result<Element, Fault> },
    /// An instance was ended because a value outgrew [`MAX_VALUE_SIZE`](super::MAX_VALUE_SIZE).
    Overgrown,
}

/// The state of every instance of a process.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Machine {
    pub(super) ready: VecDeque<Task>,
    /// The running activities, as a forest with an instance at each root.
    pub(super) frames: Vec<Frame>,
    free: BTreeSet<FrameId>,
    /// Invokes that have their answer. They go on when no other branch can.
    pub(super) answered: VecDeque<Task>,
    kept_waiting: u32,
    pub(super) waits: Vec<Wait>,
    /// Requests that no activity has taken, each with the instance that it started, if it did.
    pub(super) inbox: Vec<(Request, Option<FrameId>)>,
    pub(super) open: Vec<OpenRequest>,
    /// The isolated scopes that have begun. In each instance the first one runs. They are held
    /// inline, since `memcmp` is slow on an empty `Vec`.
    pub(super) isolated: SmallVec<[FrameId; 4]>,
    pub(super) outbox: VecDeque<Outgoing>,
    pub(super) calls: Ticket,
    generated_ids: u32,
    pub(super) instances: u32,
    /// Whether a fault, an exit or a completion condition has stopped another branch.
    pub(super) has_interrupted: bool,
    pub clock: Clock,
}

impl Machine {
    pub fn new(clock: Clock) -> Self {
        Self { clock, frames: Vec::with_capacity(8), ..Self::default() }
    }

    /// The activity that the next step belongs to. With none, the process waits for the outside.
    #[inline]
    pub fn next_step(&self) -> Option<Id> {
        self.ready.front().or(self.answered.front()).map(|task| task.activity)
    }

    /// If the next step tests a loop's condition, how often that has been tested so far, up to
    /// [`MAX_LAPS`](super::MAX_LAPS).
    #[inline]
    pub fn lap(&self) -> Option<u8> {
        let task = self.ready.front().filter(|task| task.action == Action::Resume)?;
        if let State::Loop { laps } = self[task.frame].state { Some(laps) } else { None }
    }

    #[inline]
    pub fn take_outgoing(&mut self) -> Option<Outgoing> {
        self.outbox.pop_front()
    }

    /// How many instances are alive.
    pub fn instances(&self) -> usize {
        self.instances as usize
    }

    /// The latest request that the instance which makes a call has yet to answer.
    pub fn request_behind(&self, call: Ticket) -> Option<Ticket> {
        let wait = self.waits.iter().rfind(|wait| wait.cause == Cause::Answer(call))?;
        let instance = self.lineage(wait.frame).last()?;
        self.open.iter().rfind(|open| open.instance == instance).map(|open| open.ticket)
    }

    /// The requests that no activity has received yet.
    pub fn kept(&self) -> impl Iterator<Item = Ticket> {
        self.inbox.iter().map(|(request, _)| request.ticket)
    }

    pub fn running_activities(&self) -> usize {
        self.frames.len()
    }

    /// All of its state but the frames and the ready steps, for comparing.
    #[inline]
    pub(super) fn besides_frames(&self) -> impl PartialEq {
        let Self {
            ready: _,
            frames: _,
            free,
            answered,
            kept_waiting,
            waits,
            inbox,
            open,
            isolated,
            outbox,
            calls,
            generated_ids,
            instances,
            has_interrupted,
            clock,
        } = self;
        (
            (calls, kept_waiting, generated_ids, instances, has_interrupted, clock),
            (answered, waits, inbox, open, isolated, outbox, free),
        )
    }

    /// Takes back a request, if no activity has received it yet.
    pub fn withdraw(&mut self, ticket: Ticket) -> bool {
        let at = self
            .inbox
            .iter()
            .position(|(request, started)| request.ticket == ticket && started.is_none());
        at.map(|at| self.inbox.remove(at)).is_some()
    }

    /// The activities of all the steps that could come next, in an order that does not depend on
    /// the schedule so far. From here on the driver must [`choose`](Self::choose) each step.
    pub fn choices(&mut self) -> impl ExactSizeIterator<Item = Id> {
        self.ready.append(&mut self.answered);
        self.ready.make_contiguous().sort_unstable();
        self.waits.sort_by_key(|wait| wait.frame);
        self.kept_waiting = 0;
        self.ready.iter().map(|task| task.activity)
    }

    /// Makes one of the [`choices`](Self::choices) the next step.
    pub fn choose(&mut self, choice: usize) {
        self.ready.swap(0, choice);
    }

    /// Whether one branch has stopped another, so that their order may have mattered.
    pub fn has_interrupted(&self) -> bool {
        self.has_interrupted
    }

    /// A frame, then those around it.
    #[inline]
    pub(super) fn lineage(&self, frame: FrameId) -> impl Iterator<Item = FrameId> {
        let exists = |frame: FrameId| (frame != NO_FRAME).then_some(frame);
        std::iter::successors(exists(frame), move |&frame| exists(self[frame].parent))
    }

    /// The running scope or flow that a slot's owner means, seen from a frame.
    #[inline]
    pub fn holder(&self, frame: FrameId, owner: Id) -> Option<FrameId> {
        match owner {
            PROCESS => Some(self[frame].instance),
            _ => self.lineage(frame).find(|&outer| self[outer].activity == owner),
        }
    }

    /// What a slot holds, seen from a frame. A step must read through [`Engine::value`] instead,
    /// which the fast path relies on.
    #[inline]
    pub fn peek(&self, frame: FrameId, slot: Slot) -> Option<&Node> {
        self[self.holder(frame, slot.owner)?].slots.get(slot.index as usize)?.as_ref()
    }

    /// Adds the frame of an activity that its parent already counts as pending.
    #[inline]
    pub(super) fn push(&mut self, activity: Id, parent: FrameId, state: State) -> FrameId {
        let id = if self.free.is_empty() { self.frames.len() as FrameId } else { self.reuse() };
        let instance = if parent == NO_FRAME { id } else { self[parent].instance };
        if id as usize == self.frames.len() {
            self.frames.push(Frame::FREE);
        }
        let frame = &mut self[id];
        (frame.activity, frame.parent, frame.instance, frame.state) =
            (activity, parent, instance, state);
        id
    }

    #[cold]
    fn reuse(&mut self) -> FrameId {
        self.free.pop_first().expect("a frame is free")
    }

    /// Removes a frame. The table stays as short as it can, so that equal states look equal.
    #[inline]
    pub(super) fn release(&mut self, frame: FrameId) {
        if frame as usize + 1 == self.frames.len() {
            self.frames.truncate(frame as usize);
            while self.frames.last().is_some_and(|last| last.state == State::Free) {
                self.frames.pop();
                self.free.pop_last();
            }
        } else {
            self[frame] = Frame::FREE;
            self.free.insert(frame);
        }
    }

    #[inline]
    pub(super) fn spawn(&mut self, activity: Id, parent: FrameId, action: Action) {
        self[parent].pending += 1;
        self.ready.push_back(Task { activity, frame: parent, action });
    }

    #[inline]
    pub(super) fn wake(&mut self, frame: FrameId) {
        self.ready.push_back(Task {
            activity: self[frame].activity,
            frame,
            action: Action::Resume,
        });
    }

    #[inline]
    fn next_task(&mut self) -> Option<Task> {
        if self.answered.is_empty() {
            return self.ready.pop_front();
        }
        if self.ready.is_empty() {
            self.kept_waiting = 0;
            return self.answered.pop_front();
        }
        self.kept_waiting += 1;
        if self.kept_waiting == PATIENCE {
            self.kept_waiting = 0;
            self.ready.append(&mut self.answered);
        }
        self.ready.pop_front()
    }
}

impl Index<FrameId> for Machine {
    type Output = Frame;

    #[inline]
    fn index(&self, frame: FrameId) -> &Frame {
        &self.frames[frame as usize]
    }
}

impl IndexMut<FrameId> for Machine {
    #[inline]
    fn index_mut(&mut self, frame: FrameId) -> &mut Frame {
        &mut self.frames[frame as usize]
    }
}

/// A machine together with the program that it runs.
pub struct Engine<'a> {
    pub(super) machine: &'a mut Machine,
    pub(super) variant: Variant<'a>,
    pub(super) coverage: &'a mut Coverage,
    pub(super) observer: Option<&'a mut dyn Observer>,
    /// Expressions draw ids without changing the machine, which learns the count after the step.
    pub(super) generated_ids: Cell<u32>,
    work: Cell<u64>,
    pub(super) touched: Cell<Touched>,
}

impl<'a> Engine<'a> {
    /// `coverage` must come from [`Variant::no_coverage`].
    #[inline]
    pub fn new(
        machine: &'a mut Machine,
        variant: Variant<'a>,
        coverage: &'a mut Coverage,
        observer: Option<&'a mut dyn Observer>,
    ) -> Self {
        Self {
            generated_ids: Cell::new(machine.generated_ids),
            work: Cell::new(0),
            touched: Cell::default(),
            machine,
            variant,
            coverage,
            observer,
        }
    }

    /// Takes one step of one branch, if any can move. Branches take turns.
    #[inline]
    pub fn step(&mut self) -> bool {
        let Some(task) = self.next_task() else { return false };
        self.charge(1);
        self.perform(task);
        self.machine.generated_ids = self.generated_ids.get();
        true
    }

    /// The steps taken so far. One that transforms or builds a large value counts as many.
    #[inline]
    pub fn work(&self) -> u64 {
        self.work.get()
    }

    pub(super) fn has_drawn_ids(&self) -> bool {
        self.generated_ids.get() != self.machine.generated_ids
    }

    /// What a slot holds, seen from a frame. The slot counts as [`touched`](Self::touched).
    #[inline]
    pub(super) fn value(&self, frame: FrameId, slot: Slot) -> Option<&Node> {
        self[self.reach(frame, slot)?].slots.get(slot.index as usize)?.as_ref()
    }

    #[inline]
    pub(super) fn charge(&self, steps: usize) {
        self.work.update(|work| work + steps as u64);
    }

    #[inline]
    pub(super) fn activity(&self, id: Id) -> &'a Activity {
        self.variant.activity(id)
    }

    #[inline]
    pub(super) fn activity_of(&self, frame: FrameId) -> &'a Activity {
        self.activity(self[frame].activity)
    }

    #[inline]
    pub(super) fn notify(&mut self, event: Event, frame: FrameId) {
        if let Some(observer) = &mut self.observer {
            observer.observe(event, self.machine, frame);
        }
    }
}

impl Deref for Engine<'_> {
    type Target = Machine;

    #[inline]
    fn deref(&self) -> &Machine {
        self.machine
    }
}

impl DerefMut for Engine<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Machine {
        self.machine
    }
}
