//! Scopes: their start and end, and their fault, termination and compensation handlers.

use super::fault::{MISSING_REPLY, SCOPE_INITIALIZATION_FAILURE};
use super::frame::{Action, CompletedScope, Phase, State, Task};
use super::machine::NO_FRAME;
use super::model::{Catch, DEFAULT_COMPENSATE, Kind, Scope, Shape};
use super::{Engine, Event, Fault, FrameId, Id, Outgoing, Touched};
use crate::schema::{Declared, Schema};
use crate::xml::Node;

impl<'a> Engine<'a> {
    fn scope_of(&self, frame: FrameId) -> &'a Scope {
        let Kind::Scope(scope) = &self.activity_of(frame).kind else {
            unreachable!("the frame is a scope's")
        };
        scope
    }

    fn phase(&self, frame: FrameId) -> Option<Phase> {
        if let State::Scope(phase) = self[frame].state { Some(phase) } else { None }
    }

    fn set_phase(&mut self, frame: FrameId, phase: Phase) {
        self[frame].state = State::Scope(phase);
        self[frame].is_stopping = false;
    }

    /// Makes a scope's frame, so that a counter or an event's message can go into it.
    pub(super) fn open_scope(&mut self, id: Id, parent: FrameId) -> FrameId {
        let frame = self.push(id, parent, State::Scope(Phase::Starting));
        self.cover(id, frame);
        frame
    }

    pub(super) fn begin_scope(&mut self, frame: FrameId) {
        let scope = self.scope_of(frame);
        if scope.is_isolated && !self.takes_isolation(frame) {
            return;
        }
        self[frame].slots.resize(scope.slots, None);
        match self.assign(frame, &scope.initialisers, &[]) {
            Ok(true) => {}
            Ok(false) => return,
            Err(cause) => {
                return self.abort(
                    frame,
                    Fault::standard(SCOPE_INITIALIZATION_FAILURE, cause.to_string()),
                );
            }
        }
        self.set_phase(frame, Phase::Running);
        self.spawn(scope.body, frame, Action::Start);
        if !self.is_starting(self[frame].instance) {
            self.enable_events(frame);
        }
    }

    /// Enables a scope's event handlers. Those around a start activity wait for its message.
    pub(super) fn enable_events(&mut self, frame: FrameId) {
        if self.phase(frame) == Some(Phase::Running) {
            self.listen(frame).unwrap_or_else(|fault| self.abort(frame, fault));
        }
    }

    /// The isolated scopes of an instance run one at a time. None begins before the links into
    /// it are known, or it could shut out the scope that they come from.
    fn takes_isolation(&mut self, frame: FrameId) -> bool {
        if !self.isolated.contains(&frame) {
            if self.awaits_links(frame, self.links_entering(frame)) {
                return false;
            }
            self.isolated.push(frame);
        }
        let running = self.isolation_holder(self[frame].instance);
        self.lineage(frame).any(|outer| Some(outer) == running)
    }

    fn isolation_holder(&self, instance: FrameId) -> Option<FrameId> {
        self.isolated.iter().copied().find(|&scope| self[scope].instance == instance)
    }

    fn end_isolation(&mut self, frame: FrameId) {
        let Some(at) = self.isolated.iter().position(|&scope| scope == frame) else { return };
        let (instance, outside) = (self[frame].instance, self[frame].parent);
        let was_running = self.isolation_holder(instance) == Some(frame);
        self.isolated.remove(at);
        for (link, status) in std::mem::take(&mut self[frame].extra().withheld) {
            self.set_link(outside, link, status);
        }
        if let Some(next) = self.isolation_holder(instance).filter(|_| was_running) {
            self.wake(next);
        }
    }

    /// A scope hears that a child is gone; if it is stopping, that the last one is.
    pub(super) fn continue_scope(&mut self, frame: FrameId, phase: Phase, child: Id) {
        match phase {
            Phase::Running if child != self.scope_of(frame).body => {}
            Phase::Running | Phase::Draining => {
                self.set_phase(frame, Phase::Draining);
                self.waits.retain(|wait| wait.frame != frame);
                if self[frame].pending == 0 {
                    match self.missing_reply(frame) {
                        Some(fault) => self.abort(frame, fault),
                        None => self.close_scope(frame, None),
                    }
                }
            }
            Phase::Faulting => self.handle_fault(frame),
            Phase::Terminating => {
                self.falsify(frame, self.scope_of(frame).body);
                self.set_phase(frame, Phase::InTerminationHandler);
                self.run_handler(frame, self.scope_of(frame).termination);
            }
            Phase::Handling { rethrows: false } => {
                self.close_scope(frame, self.missing_reply(frame))
            }
            Phase::Handling { rethrows: true } | Phase::Failing => {
                let fault = self[frame].take_fault();
                self.close_scope(frame, fault);
            }
            Phase::Starting | Phase::InTerminationHandler | Phase::InCompensationHandler => {
                self.close_scope(frame, None)
            }
        }
    }

    fn missing_reply(&self, frame: FrameId) -> Option<Fault> {
        let open = self.open.iter().find(|open| open.holder == frame)?;
        let operation = self.variant.interface().operations[open.route.operation()].name;
        Some(Fault::standard(MISSING_REPLY, format!("the request to `{operation}` got no reply")))
    }

    /// Runs a handler, or the default one, which compensates.
    fn run_handler(&mut self, frame: FrameId, handler: Option<Id>) {
        self.spawn(handler.unwrap_or(DEFAULT_COMPENSATE), frame, Action::Start);
    }

    fn close_scope(&mut self, frame: FrameId, fault: Option<Fault>) {
        let (id, parent) = (self[frame].activity, self[frame].parent);
        if !self[frame].slots.is_empty() {
            self.touch(Touched::EVERYTHING);
        }
        let is_success = self.phase(frame) == Some(Phase::Draining);
        if is_success {
            self.notify(Event::Completed(id), frame);
        }
        if parent == NO_FRAME {
            return self.end_instance(frame, fault.unwrap_or_else(Fault::terminated));
        }
        if self.variant.has_links() {
            self.activity(id).children().into_iter().for_each(|child| self.falsify(frame, child));
        }
        self.end_isolation(frame);
        for open in self.open.iter_mut().filter(|open| open.holder == frame) {
            (open.holder, open.exchange.0) = (NO_FRAME, NO_FRAME);
        }
        if is_success {
            self.install_compensation(frame);
        }
        self.release(frame);
        if let Some(fault) = fault {
            return self.propagate(parent, id, fault);
        }
        self.count_branch(parent, is_success);
        self.finished(parent, id);
    }

    /// Keeps a completed scope's variables for its compensation, if that would do anything.
    fn install_compensation(&mut self, frame: FrameId) {
        let completed = self[frame].extra.take().map(|extra| extra.completed).unwrap_or_default();
        if self.scope_of(frame).compensation.is_none() && completed.is_empty() {
            return;
        }
        let outer = self.lineage(frame).skip(1).find(|&outer| self.phase(outer).is_some());
        if let Some(outer) = outer
            .filter(|&outer| matches!(self.phase(outer), Some(Phase::Running | Phase::Draining)))
        {
            let (scope, slots) = (self[frame].activity, std::mem::take(&mut self[frame].slots));
            self[outer].extra().completed.push(CompletedScope { scope, slots, completed });
        }
    }

    /// An activity with a frame faults.
    pub(super) fn abort(&mut self, frame: FrameId, fault: Fault) {
        self[frame].pending += 1;
        self.fail(frame, self[frame].activity, fault);
    }

    /// A child of this frame ends with a fault.
    pub(super) fn fail(&mut self, parent: FrameId, child: Id, fault: Fault) {
        self.charge(1);
        self.notify(Event::Faulted(child, &fault), parent);
        self.propagate(parent, child, fault);
    }

    fn propagate(&mut self, parent: FrameId, child: Id, fault: Fault) {
        let scope = self
            .lineage(parent)
            .find(|&outer| self.phase(outer).is_some())
            .expect("the process is a scope");
        if !self[scope].is_stopping {
            let (phase, fault) = match self.phase(scope) {
                Some(Phase::Running | Phase::Draining)
                    if self.scope_of(scope).exits_on_standard_fault && fault.causes_exit() =>
                {
                    return self.exit(parent);
                }
                Some(Phase::Running | Phase::Draining) => (Phase::Faulting, Some(fault)),
                Some(Phase::InTerminationHandler) => (Phase::Failing, None),
                _ => (Phase::Failing, Some(fault)),
            };
            self.note_interruption(parent, scope);
            self.set_phase(scope, phase);
            self[scope].extra().fault = fault;
            self.stop(scope);
        }
        self.finished(parent, child);
    }

    /// Terminates everything inside a frame. It hears through `finished` when all is gone.
    pub(super) fn stop(&mut self, frame: FrameId) {
        let machine = &mut *self.machine;
        let queued = machine
            .ready
            .iter()
            .filter(|task| task.frame == frame && task.action != Action::Resume)
            .count();
        machine.ready.retain(|task| task.frame != frame);
        machine.answered.retain(|task| task.frame != frame);
        machine.waits.retain(|wait| wait.frame != frame);
        // One count is held back, so that the frame outlasts this loop.
        self[frame].pending = self[frame].pending + 1 - queued as u32;
        self[frame].is_stopping = true;
        if self[frame].pending > 1 {
            let children: Vec<_> = (0..self.frames.len() as FrameId)
                .filter(|&child| self[child].parent == frame)
                .collect();
            children.into_iter().for_each(|child| self.terminate(child));
        }
        self.finished(frame, DEFAULT_COMPENSATE);
    }

    /// A scope that is already handling a fault, or being terminated, is left to finish (12.6).
    fn terminate(&mut self, frame: FrameId) {
        match self.phase(frame) {
            _ if self[frame].is_stopping => return,
            Some(Phase::Running | Phase::Draining) => self.set_phase(frame, Phase::Terminating),
            Some(Phase::Handling { .. } | Phase::InTerminationHandler) => return,
            _ => {}
        }
        self.stop(frame);
    }

    fn handle_fault(&mut self, frame: FrameId) {
        let scope = self.scope_of(frame);
        let fault = self[frame].extra().fault.clone().expect("a faulting scope has its fault");
        let caught = choose_catch(&scope.catches, &fault, self.variant.schema());
        let handler = caught.as_ref().map(|(catch, _)| catch.body).or(scope.catch_all);
        self.falsify(frame, scope.body);
        self.set_phase(frame, Phase::Handling { rethrows: handler.is_none() });
        if let Some((Catch { variable: Some(variable), .. }, Some(data))) = caught {
            self.write(frame, variable.slot, data);
        }
        self.run_handler(frame, handler);
    }

    /// The fault that the handler around a frame is handling.
    pub(super) fn fault_in_hand(&self, frame: FrameId) -> Fault {
        let mut handling = self
            .lineage(frame)
            .filter(|&outer| matches!(self.phase(outer), Some(Phase::Handling { .. })));
        handling
            .find_map(|scope| self[scope].extra.as_ref()?.fault.clone())
            .expect("a rethrow compiles only in a handler")
    }

    pub(super) fn compensate(&mut self, id: Id, parent: FrameId, target: Option<Id>) {
        use Phase::{Handling, InCompensationHandler, InTerminationHandler};
        let is_in_handler = |&outer: &FrameId| {
            matches!(
                self.phase(outer),
                Some(Handling { .. } | InTerminationHandler | InCompensationHandler)
            )
        };
        let owner = self.lineage(parent).find(is_in_handler);
        let frame = self.push(id, parent, State::Compensating);
        if let Some(extra) = owner.and_then(|owner| self[owner].extra.as_mut()) {
            let is_target = |completed: &mut CompletedScope| {
                target.is_none_or(|target| target == completed.scope)
            };
            let chosen = extra.completed.extract_if(.., is_target).collect();
            self[frame].extra().completed = chosen;
        }
        self.compensate_next(frame);
    }

    /// Compensates the scope that completed last, on the variables that it had then.
    pub(super) fn compensate_next(&mut self, frame: FrameId) {
        let Some(CompletedScope { scope, slots, completed }) = self[frame].extra().completed.pop()
        else {
            return self.complete(frame);
        };
        self[frame].pending += 1;
        let handler = self.push(scope, frame, State::Scope(Phase::InCompensationHandler));
        self[handler].slots = slots;
        self[handler].extra().completed = completed;
        self.run_handler(handler, self.scope_of(handler).compensation);
    }

    /// Ends a frame's instance at once, with no handler run.
    pub(super) fn exit(&mut self, frame: FrameId) {
        self.note_interruption(frame, self[frame].instance);
        self.end_instance(self[frame].instance, Fault::terminated());
    }

    /// Notes whether stopping `outer` from within `inner` could cut another branch short.
    pub(super) fn note_interruption(&mut self, inner: FrameId, outer: FrameId) {
        let beyond = self[outer].parent;
        let has_branches = |frame: FrameId| match &self.activity_of(frame).kind {
            Kind::Flow(branches) => branches.len() > 1,
            Kind::ForEach(each) => each.is_parallel,
            _ => self[frame].pending > 1,
        };
        let interrupts = self.lineage(inner).take_while(|&frame| frame != beyond).any(has_branches);
        self.has_interrupted |= interrupts;
    }

    /// Ends every instance that is taking steps: a driver's remedy for endless loops.
    pub fn exit_busy_instances(&mut self) {
        while let Some(&Task { frame, .. }) = self.ready.front() {
            self.exit(frame);
        }
    }

    /// Removes an instance. Its open requests get the fault.
    fn end_instance(&mut self, instance: FrameId, fault: Fault) {
        self.touch(Touched::EVERYTHING);
        let machine = &mut *self.machine;
        let frames = &machine.frames;
        let survives = |frame: FrameId| frames[frame as usize].instance != instance;
        machine.ready.retain(|task| survives(task.frame));
        machine.answered.retain(|task| survives(task.frame));
        machine.waits.retain(|wait| survives(wait.frame));
        machine.isolated.retain(|scope| survives(*scope));
        for open in machine.open.extract_if(.., |open| open.instance == instance) {
            machine.outbox.push_back(Outgoing::Reply {
                ticket: open.ticket,
                route: open.route,
                result: Err(fault.clone()),
            });
        }
        self.refuse_starting_request(instance, &fault);
        if self[instance].pending > 0 {
            let inside = (0..self.frames.len() as FrameId)
                .filter(|&frame| frame != instance && self[frame].instance == instance);
            inside.collect::<Vec<_>>().into_iter().rev().for_each(|frame| self.release(frame));
        }
        self.release(instance);
        self.instances -= 1;
        self.dispatch();
    }
}

/// The catch that takes a fault, by the order of section 12.5, and its variable's value.
fn choose_catch<'a>(
    catches: &'a [Catch],
    fault: &Fault,
    schema: &Schema,
) -> Option<(&'a Catch, Option<Node>)> {
    let candidate = |catch: &'a Catch| {
        let named = catch.name.map_or(Some(false), |name| (name == fault.name).then_some(true))?;
        let Some(variable) = &catch.variable else { return named.then_some(((0, 4), catch, None)) };
        let (data, shape) = fault.data.as_ref()?;
        let (closeness, value) = match (&variable.shape, shape) {
            (Shape::Message(wanted), Shape::Message(given)) => {
                (wanted.name == given.name).then(|| (0, data.clone()))?
            }
            (Shape::Element(name, declared), _) => {
                let (level, element) = match shape {
                    Shape::Message(given) if matches!(&given.parts[..], [part] if !part.is_typed()) => {
                        (2, data.as_element()?.elements().next()?)
                    }
                    Shape::Element(..) => (0, data.as_element()?),
                    _ => return None,
                };
                let is_substitute = || matches!(declared, Declared::Element(head) if schema.stand_ins(*head).any(|id| schema[id].name == element.name()));
                let distance =
                    if element.name() == *name { 0 } else { is_substitute().then_some(1)? };
                (level + distance, element.clone().into())
            }
            _ => return None,
        };
        Some(((u8::from(!named), closeness), catch, Some(value)))
    };
    catches
        .iter()
        .filter_map(candidate)
        .min_by_key(|candidate| candidate.0)
        .map(|(_, catch, value)| (catch, value))
}
