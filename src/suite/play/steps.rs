//! How a cursor goes from step to step.

use std::sync::Arc;
use std::time::Duration;

use super::journal::Event;
use super::{Action, Answer, Call, Cursor, Judgement, Mode, NEVER, Phase, Play, Ticket, messages};
use crate::suite::Test;
use crate::suite::output::Seen;
use crate::suite::problem::{Cause, Problem};
use crate::suite::script::{Kind, Reach, Step};
use crate::suite::test::Scene;

impl Play {
    #[inline]
    pub(super) fn scene<'a>(&'a self, test: &'a Test, partner: usize) -> Scene<'a> {
        test.scene(partner, self.memory.as_deref())
    }

    /// Adds a cursor that has no phase yet, in the place of one that has ended if there is any.
    #[inline]
    pub(super) fn add_cursor(&mut self, partner: usize, step: usize, end: usize) -> usize {
        let (partner, step, end) = (partner as u32, step as u32, end as u32);
        let cursor = Cursor { partner, step, end, due: NEVER, phase: Phase::Ended };
        match self.cursors.iter().position(|cursor| !cursor.is_alive()) {
            Some(index) => {
                self.cursors[index] = cursor;
                index
            }
            None => {
                self.cursors.push(cursor);
                self.cursors.len() - 1
            }
        }
    }

    #[inline]
    fn set(&mut self, index: usize, phase: Phase, due: Duration) {
        let cursor = &mut self.cursors[index];
        (cursor.phase, cursor.due) = (phase, due);
    }

    #[inline]
    pub(super) fn is_aborted(&self) -> bool {
        self.mode == Mode::Strict && matches!(self.judgement, Judgement::Problem(_))
    }

    /// Records the first problem. In a strict play it stops every track.
    #[cold]
    pub(super) fn report(&mut self, partner: usize, step: Option<usize>, cause: Cause) {
        if self.judgement != Judgement::Open {
            return;
        }
        let problem = Problem { partner, step, cause, memory: self.memory.clone() };
        self.judgement = Judgement::Problem(Arc::new(problem));
        for cursor in self.cursors.iter_mut().filter(|_| self.mode == Mode::Strict) {
            (cursor.phase, cursor.due) = match cursor.phase {
                Phase::Answering(call, _) => {
                    (Phase::Answering(call, Answer::Refused), Duration::ZERO)
                }
                _ => (Phase::Ended, NEVER),
            };
        }
    }

    /// Moves a cursor to the first step from this one on that has something to wait for.
    pub(super) fn enter(&mut self, test: &Test, now: Duration, index: usize, mut at: usize) {
        let (partner, end) =
            (self.cursors[index].partner as usize, self.cursors[index].end as usize);
        let script = test.script(partner);
        while at < end && !self.is_aborted() {
            let step = &script.steps[at];
            self.cursors[index].step = at as u32;
            let assumed =
                self.scene(test, partner).assumes(step.assume.filter(|_| !step.continues));
            at = match assumed {
                Ok(true) if !self.may_start(step) => {
                    return self.set(index, Phase::Depending, timeout(test, now));
                }
                Ok(true) => match self.begin(test, now, index) {
                    Some(next) => next,
                    None => return,
                },
                Ok(false) => {
                    self.log(now, partner, at, || Event::Skipped);
                    script.activity_end(at)
                }
                Err(error) => {
                    self.report(partner, Some(at), error.into());
                    script.activity_end(at)
                }
            };
        }
        self.set(index, Phase::Ended, NEVER);
    }

    #[inline]
    fn may_start(&self, step: &Step) -> bool {
        step.depends_on
            .iter()
            .all(|id| self.notes.as_ref().is_some_and(|notes| notes.ended.contains(id)))
    }

    /// Starts a cursor's step or, if there is nothing to wait for, gives the step to go on with.
    #[inline]
    fn begin(&mut self, test: &Test, now: Duration, index: usize) -> Option<usize> {
        let (partner, at) = self.cursors[index].at();
        let script = test.script(partner);
        match &script.steps[at].kind {
            Kind::Wait(duration) => self.set(index, Phase::Sleeping, now + *duration),
            Kind::Receive(_) | Kind::ReceiveSend(..) if self.has_taken(test, partner, at) => {
                return Some(script.exchange_end(at));
            }
            Kind::Receive(_) | Kind::ReceiveSend(..) => {
                self.set(index, Phase::Listening, timeout(test, now))
            }
            Kind::Send(send) | Kind::SendReceive(send, _) => {
                match self.compose(test, partner, at, send) {
                    Ok((envelope, delay)) => self.set(index, Phase::Sending(envelope), now + delay),
                    Err(cause) => {
                        self.close(test, now, index, Err(cause));
                        return Some(at + 1);
                    }
                }
            }
        }
        None
    }

    /// Ends a cursor's step, well or badly.
    #[inline]
    fn close(&mut self, test: &Test, now: Duration, index: usize, outcome: Result<(), Cause>) {
        let (partner, at) = self.cursors[index].at();
        let script = test.script(partner);
        match outcome {
            Ok(()) if self.is_aborted() => {}
            Ok(()) => self.log(now, partner, at, || Event::Ended),
            Err(cause) => self.report(partner, Some(at), cause),
        }
        if script.remembers && script.activity_end(at) == at + 1 {
            let extracted = &mut self.memory_mut().extracted;
            extracted.retain(|it| (it.reach, it.owner) != (Reach::Activity, Some(partner)));
        }
        if let Some(id) = script.steps[at].id.filter(|id| !self.notes_mut().ended.contains(id)) {
            self.notes_mut().ended.push(id);
            for index in 0..self.cursors.len() {
                let (partner, at) = self.cursors[index].at();
                if self.cursors[index].phase == Phase::Depending
                    && self.may_start(&test.script(partner).steps[at])
                {
                    self.cursors[index].due = now;
                }
            }
        }
    }

    /// Ends a cursor's step and goes on to the next.
    #[inline]
    pub(super) fn finish(
        &mut self,
        test: &Test,
        now: Duration,
        index: usize,
        outcome: Result<(), Cause>,
    ) {
        self.close(test, now, index, outcome);
        self.enter(test, now, index, self.cursors[index].step as usize + 1);
    }

    /// Gives a call to a cursor's step, which answers at once unless it has a delay.
    pub(super) fn take(
        &mut self,
        test: &Test,
        now: Duration,
        index: usize,
        call: Call,
    ) -> Option<Answer> {
        let (partner, at) = self.cursors[index].at();
        let step = &test.script(partner).steps[at];
        self.mark_taken(test, partner, at);
        let received = self.receive(test, now, partner, at, step.listens()?, &call.envelope);
        let Some(send) = step.send() else {
            self.finish(test, now, index, received);
            return Some(Answer::Accepted);
        };
        if let Err(cause) = received {
            self.report(partner, Some(at), cause);
        }
        if self.is_aborted() {
            return Some(messages::failure());
        }
        let (answer, outcome) = match self.compose(test, partner, at, send) {
            Ok((envelope, Duration::ZERO)) => {
                self.log(now, partner, at, || Event::Sent(envelope.clone()));
                (Answer::Reply(envelope), Ok(()))
            }
            Ok((envelope, delay)) => {
                self.set(index, Phase::Answering(call.id, Answer::Reply(envelope)), now + delay);
                return None;
            }
            Err(cause) => (messages::failure(), Err(cause)),
        };
        self.finish(test, now, index, outcome);
        Some(answer)
    }

    /// Acts on a cursor whose phase has run out.
    pub(super) fn expire(&mut self, test: &Test, now: Duration, index: usize) -> Option<Action> {
        let (partner, at) = self.cursors[index].at();
        let script = test.script(partner);
        let step = &script.steps[at];
        match std::mem::replace(&mut self.cursors[index].phase, Phase::Ended) {
            Phase::Sending(envelope) => {
                self.log(now, partner, at, || Event::Sent(envelope.clone()));
                let kept = (!envelope.headers.is_empty()).then(|| envelope.clone());
                self.set(index, Phase::Awaiting(kept), timeout(test, now));
                let ticket =
                    Ticket { port: step.send()?.port, partner: partner as u32, step: at as u32 };
                return Some(Action::Send { ticket, envelope, to: self.reply_address(partner) });
            }
            Phase::Answering(call, answer) => {
                if let Answer::Reply(envelope) = &answer {
                    self.log(now, partner, at, || Event::Sent(envelope.clone()));
                }
                self.finish(test, now, index, Ok(()));
                return Some(Action::Answer { call, answer });
            }
            Phase::Awaiting(_) => {
                let operation = test.suite().ports[step.send()?.port].operation;
                self.output.record(partner, operation, Seen::Silence);
                self.finish(test, now, index, Err(Cause::NoResponse));
            }
            // A track that only reacts stops here: if it stands by, later calls still find it.
            Phase::Listening => {
                self.close(test, now, index, Err(Cause::NoCall));
                let next = if script.drives { script.exchange_end(at) } else { script.steps.len() };
                self.enter(test, now, index, next);
            }
            Phase::Depending => self.stop_depending(test, now, index),
            Phase::Sleeping | Phase::Ended => self.finish(test, now, index, Ok(())),
        }
        None
    }

    /// BPELUnit waits for a dependency for ever. Here the wait ends when nothing can end it.
    fn stop_depending(&mut self, test: &Test, now: Duration, index: usize) {
        let (partner, at) = self.cursors[index].at();
        let step_of = |cursor: &Cursor| &test.script(cursor.at().0).steps[cursor.at().1];
        if !self.may_start(step_of(&self.cursors[index])) {
            let can_move = |cursor: &Cursor| match cursor.phase {
                Phase::Depending => self.may_start(step_of(cursor)),
                _ => cursor.is_alive(),
            };
            let next = self
                .cursors
                .iter()
                .filter(|cursor| can_move(cursor))
                .map(|cursor| cursor.due)
                .min();
            if let Some(next) = next {
                return self.set(index, Phase::Depending, next.max(now) + Duration::from_nanos(1));
            }
            self.report(partner, Some(at), Cause::Stuck);
        }
        let next = if self.is_aborted() { Some(at) } else { self.begin(test, now, index) };
        if let Some(next) = next {
            self.enter(test, now, index, next);
        }
    }
}

/// When a wait that starts now is given up.
#[inline]
fn timeout(test: &Test, now: Duration) -> Duration {
    now + test.suite().timeout()
}
