//! The course of an activity: it starts, is resumed, hears that a child has finished, completes.
//!
//! An activity that needs no second step has no frame. An expression is evaluated only in a step
//! of its own activity, which lets the fast path test a mutant one step at a time.

use super::fault::{COMPLETION_CONDITION_FAILURE, INVALID_BRANCH_CONDITION};
use super::frame::{Action, MAX_LAPS, State, Task};
use super::model::{Condition, ForEach, Kind};
use super::{Engine, Event, Fault, FrameId, Id};
use crate::xml::Node;

pub(super) type Outcome<T = ()> = Result<T, Fault>;

impl<'a> Engine<'a> {
    pub(super) fn perform(&mut self, Task { activity, frame, action }: Task) {
        let outcome = match action {
            Action::Resume => {
                return self.resume(frame).unwrap_or_else(|fault| self.abort(frame, fault));
            }
            Action::Start if self.activity(activity).links.is_some() => {
                let around = self.push(activity, frame, State::Joining);
                return self.join(around).unwrap_or_else(|fault| self.abort(around, fault));
            }
            Action::Start | Action::Enter => self.enter(activity, frame),
            Action::Iterate(counter) => {
                let scope = self.open_scope(activity, frame);
                let slot = self.for_each(frame).counter;
                self.write(scope, slot, Node::Text(f64::from(counter).into()));
                return self.begin_scope(scope);
            }
        };
        if let Err(fault) = outcome {
            self.fail(frame, activity, fault);
        }
    }

    #[inline]
    pub(super) fn cover(&mut self, activity: Id, parent: FrameId) {
        self.coverage.insert(activity);
        self.notify(Event::Entered(activity), parent);
    }

    /// Begins an activity. If it faults here, it has left no frame.
    fn enter(&mut self, id: Id, parent: FrameId) -> Outcome {
        let kind = &self.activity(id).kind;
        if let Kind::Scope(_) = kind {
            let scope = self.open_scope(id, parent);
            self.begin_scope(scope);
            return Ok(());
        }
        self.cover(id, parent);
        match kind {
            Kind::Empty | Kind::Scope(_) => self.pass(id, parent),
            Kind::Assign { copies, validated } => {
                if self.assign(parent, copies, validated)? {
                    self.pass(id, parent);
                }
            }
            Kind::Reply(reply) => {
                self.reply(parent, reply)?;
                self.pass(id, parent);
            }
            Kind::Exit => self.exit(parent),
            Kind::Throw { name, data } => {
                let data = data.as_ref().map(|variable| {
                    Ok::<_, Fault>((self.read_whole(parent, variable)?, variable.shape.clone()))
                });
                return Err(Fault::new(*name, data.transpose()?));
            }
            Kind::Rethrow => return Err(self.fault_in_hand(parent)),
            Kind::Invoke(invoke) => self.invoke(id, parent, invoke)?,
            Kind::Pick(_) => {
                let frame = self.push(id, parent, State::Waiting);
                self.listen(frame).unwrap_or_else(|fault| self.abort(frame, fault));
            }
            Kind::Sequence(children) => {
                let frame = self.push(id, parent, State::Sequence { next: 1 });
                self.run(frame, children.get(..1).unwrap_or_default());
            }
            Kind::Flow(branches) => {
                let frame = self.push(id, parent, State::Waiting);
                self.run(frame, branches);
            }
            Kind::If(branches) => self.branch(id, parent, branches)?,
            Kind::Loop { body, is_until, .. } => {
                let frame = self.push(id, parent, State::Loop { laps: 0 });
                if *is_until { self.spawn(*body, frame, Action::Start) } else { self.wake(frame) }
            }
            Kind::ForEach(each) => self.begin_iterations(id, parent, each)?,
            Kind::Compensate(target) => self.compensate(id, parent, *target),
        }
        Ok(())
    }

    /// Starts these children. With none, the frame completes.
    #[inline]
    pub(super) fn run(&mut self, frame: FrameId, children: &[Id]) {
        for &child in children {
            self.spawn(child, frame, Action::Start);
        }
        if children.is_empty() {
            self.complete(frame);
        }
    }

    fn resume(&mut self, frame: FrameId) -> Outcome {
        match (self[frame].state, &self.activity_of(frame).kind) {
            (State::Loop { laps }, Kind::Loop { condition, body, is_until }) => {
                self[frame].state = State::Loop { laps: MAX_LAPS.min(laps + 1) };
                if self.decide(frame, condition)? == *is_until {
                    self.complete(frame);
                } else {
                    self.spawn(*body, frame, Action::Start);
                }
            }
            (State::Invoking, Kind::Invoke(invoke)) => self.take_answer(frame, invoke)?,
            (State::ForEach { .. }, _) => self.iterate(frame),
            (State::Scope(_), _) => self.begin_scope(frame),
            (State::Joining, _) => self.join(frame)?,
            (State::Leaving, _) => self.leave(frame)?,
            (State::Dead { .. }, _) => self.pass_dead(frame),
            _ => unreachable!("no other frame is woken"),
        }
        Ok(())
    }

    /// An activity with no frame has completed.
    #[inline]
    fn pass(&mut self, id: Id, parent: FrameId) {
        self.notify(Event::Completed(id), parent);
        self.finished(parent, id);
    }

    pub(super) fn complete(&mut self, frame: FrameId) {
        let (activity, parent) = (self[frame].activity, self[frame].parent);
        let is_stand_in =
            matches!(self[frame].state, State::Joining | State::Leaving | State::Dead { .. });
        if !self[frame].is_stopping && !is_stand_in {
            self.notify(Event::Completed(activity), frame);
        }
        self.release(frame);
        self.finished(parent, activity);
    }

    /// A frame hears that this child is gone.
    pub(super) fn finished(&mut self, frame: FrameId, child: Id) {
        let this = &mut self[frame];
        this.pending -= 1;
        match this.state {
            _ if this.is_stopping && this.pending > 0 => {}
            State::Scope(phase) => self.continue_scope(frame, phase, child),
            _ if this.is_stopping => self.complete(frame),
            State::Sequence { next } => {
                this.state = State::Sequence { next: next + 1 };
                let Kind::Sequence(children) = &self.activity_of(frame).kind else {
                    unreachable!("the state is a sequence's")
                };
                match children.get(next as usize) {
                    Some(&child) => self.spawn(child, frame, Action::Start),
                    None => self.complete(frame),
                }
            }
            State::ForEach { left, needed, .. } => self.continue_iterations(frame, left, needed),
            State::Compensating => self.compensate_next(frame),
            _ if this.pending > 0 => {}
            State::Loop { .. } | State::Leaving | State::Dead { .. } => self.wake(frame),
            _ => self.complete(frame),
        }
    }

    pub(super) fn decide(&mut self, frame: FrameId, condition: &Condition) -> Outcome<bool> {
        self.coverage.insert(condition.id);
        let mut value = self.boolean(frame, &condition.expression)?;
        if let Some(observer) = &mut self.observer {
            value = observer.overrule(condition, value);
            self.show_sides(frame, &condition.expression);
            self.notify(Event::Decided(condition, value), frame);
        }
        Ok(value)
    }

    fn branch(&mut self, id: Id, parent: FrameId, branches: &[(Option<Condition>, Id)]) -> Outcome {
        let mut taken = None;
        for (condition, body) in branches {
            if condition.as_ref().map_or(Ok(true), |condition| self.decide(parent, condition))? {
                taken = Some(*body);
                break;
            }
        }
        let frame = self.push(id, parent, State::Waiting);
        self.take_only(frame, taken);
        Ok(())
    }

    /// Goes on with one of a frame's children, or with none. The others are dead paths.
    pub(super) fn take_only(&mut self, frame: FrameId, taken: Option<Id>) {
        if self.variant.has_links() {
            for child in
                self.activity_of(frame).children().into_iter().filter(|child| Some(*child) != taken)
            {
                self.skip(frame, child);
            }
        }
        self.run(frame, taken.as_slice());
    }

    pub(super) fn for_each(&self, frame: FrameId) -> &'a ForEach {
        let Kind::ForEach(each) = &self.activity_of(frame).kind else {
            unreachable!("the frame is a forEach's")
        };
        each
    }

    fn begin_iterations(&mut self, id: Id, parent: FrameId, each: &ForEach) -> Outcome {
        let (first, last) =
            (self.unsigned(parent, &each.first)?, self.unsigned(parent, &each.last)?);
        let needed =
            each.branches.as_ref().map(|branches| self.unsigned(parent, branches)).transpose()?;
        let Some(left) = last.checked_sub(first).map(|span| span.saturating_add(1)) else {
            self.pass(id, parent);
            return Ok(());
        };
        if needed.is_some_and(|needed| needed > left) {
            return Err(Fault::standard(
                INVALID_BRANCH_CONDITION,
                format!("there are only {left} branches"),
            ));
        }
        let frame = self.push(id, parent, State::ForEach { next: first, left, needed });
        self.iterate(frame);
        Ok(())
    }

    /// Starts the next iteration. Parallel ones start a step apart, so that the step budget also
    /// bounds their number.
    fn iterate(&mut self, frame: FrameId) {
        let each = self.for_each(frame);
        let State::ForEach { next, left, needed } = self[frame].state else {
            unreachable!("the frame is a forEach's")
        };
        self[frame].state = State::ForEach { next: next.wrapping_add(1), left: left - 1, needed };
        self.spawn(each.body, frame, Action::Iterate(next));
        if each.is_parallel && left > 1 {
            self.wake(frame);
        }
    }

    /// Counts a scope that ended towards its parent's completion condition, if that has one.
    pub(super) fn count_branch(&mut self, parent: FrameId, is_success: bool) {
        if let State::ForEach { next, left, needed: Some(needed) } = self[parent].state
            && (is_success || !self.for_each(parent).counts_only_successes)
        {
            self[parent].state =
                State::ForEach { next, left, needed: Some(needed.saturating_sub(1)) };
        }
    }

    fn continue_iterations(&mut self, frame: FrameId, left: u32, needed: Option<u32>) {
        let possible = left.saturating_add(self[frame].pending);
        match needed {
            Some(0) => {
                self.note_interruption(frame, frame);
                self.stop(frame);
            }
            Some(needed) if needed > possible => {
                self.abort(
                    frame,
                    Fault::standard(COMPLETION_CONDITION_FAILURE, "too few branches can succeed"),
                );
            }
            _ if possible == 0 => self.complete(frame),
            _ if !self.for_each(frame).is_parallel => self.iterate(frame),
            _ => {}
        }
    }
}
