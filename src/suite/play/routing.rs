//! Which step takes a call. This is where a partner that stands by differs from a strict one.

use std::time::Duration;

use super::{Action, Answer, Call, Cursor, Judgement, Mode, Phase, Play};
use crate::suite::Test;
use crate::suite::output::Seen;

/// A partner that stands by waits this fraction of the time-out for its script to reach a call,
/// when only the process can move the script on: the process may be waiting for that very answer.
const PATIENCE: u32 = 1000;

enum Route {
    /// To the cursor with this index, which is listening.
    Take(usize),
    /// To this step, out of turn.
    StandBy(usize),
    Hold,
    Refuse,
}

impl Play {
    #[inline]
    pub(super) fn dispatch(
        &mut self,
        test: &Test,
        now: Duration,
        mut call: Call,
    ) -> Option<Answer> {
        let is_queued = self.held().iter().any(|held| held.partner == call.partner);
        let route = if is_queued { Route::Hold } else { self.route(test, &call, true) };
        if matches!(route, Route::Hold) && self.mode == Mode::StandBy {
            call.due = now + patience(test);
        }
        self.follow(test, now, route, call)
    }

    /// Serves the calls that were held, up to the first that gets its answer at once.
    pub(super) fn serve_held(&mut self, test: &Test, now: Duration) -> Option<Action> {
        let mut position = 0;
        while let Some(call) = self.held().get(position) {
            let is_patient = now < call.due;
            match self.route(test, call, is_patient) {
                Route::Hold if is_patient => position += 1,
                Route::Hold => {
                    let next = self.cursors.iter().map(|cursor| cursor.due).min().unwrap_or(now);
                    self.notes_mut().held[position].due =
                        next.max(now).saturating_add(patience(test));
                    position += 1;
                }
                route => {
                    let call = self.notes_mut().held.remove(position);
                    let id = call.id;
                    if let Some(answer) = self.follow(test, now, route, call) {
                        return Some(Action::Answer { call: id, answer });
                    }
                    position = 0;
                }
            }
        }
        None
    }

    #[inline]
    fn follow(&mut self, test: &Test, now: Duration, route: Route, call: Call) -> Option<Answer> {
        match route {
            Route::Take(index) => self.take(test, now, index, call),
            Route::StandBy(step) => {
                self.depart();
                let index = self.add_cursor(
                    call.partner,
                    step,
                    test.script(call.partner).exchange_end(step),
                );
                self.take(test, now, index, call)
            }
            Route::Hold => {
                self.notes_mut().held.push(call);
                None
            }
            Route::Refuse => {
                if self.cursors_of(call.partner).next().is_some() && !self.is_aborted() {
                    self.depart();
                }
                let refusing = &mut self.notes_mut().refusing;
                if let Err(position) = refusing.binary_search(&call.partner) {
                    refusing.insert(position, call.partner);
                }
                Some(Answer::Refused)
            }
        }
    }

    /// Notes that a strict play would have done otherwise.
    fn depart(&mut self) {
        if self.judgement == Judgement::Open {
            self.judgement = if self.is_over() { Judgement::Passed } else { Judgement::Departed };
        }
    }

    #[inline]
    fn route(&self, test: &Test, call: &Call, is_patient: bool) -> Route {
        let is_listening = |cursor: &Cursor| {
            cursor.partner as usize == call.partner && matches!(cursor.phase, Phase::Listening)
        };
        let listener = self.cursors.iter().position(is_listening);
        let strictly = || match listener {
            Some(index) => Route::Take(index),
            None if self.cursors_of(call.partner).next().is_some() => Route::Hold,
            None => Route::Refuse,
        };
        let expects = |index: usize| fits(test, call, self.cursors[index].step as usize);
        if self.mode == Mode::Strict || (!call.is_out && listener.is_some_and(expects)) {
            return strictly();
        }
        match self.exchange_for(test, call) {
            Some(step) if self.is_coming(test, call.partner, step, is_patient) => Route::Hold,
            Some(step) => Route::StandBy(step),
            // BPELUnit never looks at the operation, so a passing test may name the wrong one.
            None if listener.is_some() && (call.is_out || !test.0.is_source) => Route::Refuse,
            None => strictly(),
        }
    }

    /// The first unused exchange for the call's operation, or else the last.
    fn exchange_for(&self, test: &Test, call: &Call) -> Option<usize> {
        let steps = &test.0.tracks.get(call.partner).filter(|_| !call.is_out)?.script.steps;
        let scene = self.scene(test, call.partner);
        let is_assumed = |step: usize| scene.assumes(steps[step].assume).unwrap_or(false);
        let mut fitting = (0..steps.len()).filter(|&step| fits(test, call, step));
        let is_unused =
            |&step: &usize| !self.has_taken(test, call.partner, step) && is_assumed(step);
        fitting.clone().find(is_unused).or_else(|| fitting.rfind(|&step| is_assumed(step)))
    }

    /// Whether a busy track is worth waiting for, on its way to this step.
    fn is_coming(&self, test: &Test, partner: usize, step: usize, is_patient: bool) -> bool {
        let is_on_its_way = |cursor: &Cursor| {
            cursor.phase != Phase::Listening && (cursor.step..cursor.end).contains(&(step as u32))
        };
        let is_timed = |cursor: &Cursor| {
            matches!(cursor.phase, Phase::Sleeping | Phase::Sending(_) | Phase::Answering(..))
        };
        !self.has_taken(test, partner, step)
            && self.cursors_of(partner).any(is_on_its_way)
            && (is_patient || self.cursors.iter().any(is_timed))
    }

    /// Whether the call that a partner has just had falls in its outage.
    #[inline]
    pub(super) fn is_out(&self, test: &Test, partner: usize) -> bool {
        test.0.outages.0.iter().any(|&(failing, served)| {
            let mut calls =
                self.output.received(partner).iter().filter(|it| matches!(it.seen, Seen::Call(_)));
            failing == partner && calls.nth(served).is_some()
        })
    }

    fn cursors_of(&self, partner: usize) -> impl Iterator<Item = &Cursor> {
        self.cursors
            .iter()
            .filter(move |cursor| cursor.partner as usize == partner && cursor.is_alive())
    }

    #[inline]
    pub(super) fn has_taken(&self, test: &Test, partner: usize, step: usize) -> bool {
        let (word, mask) = bit(test, partner, step);
        self.taken.get(word).is_some_and(|word| word & mask != 0)
    }

    #[inline]
    pub(super) fn mark_taken(&mut self, test: &Test, partner: usize, step: usize) {
        let (word, mask) = bit(test, partner, step);
        while self.taken.len() <= word {
            self.taken.push(0);
        }
        self.taken[word] |= mask;
    }
}

#[inline]
fn bit(test: &Test, partner: usize, step: usize) -> (usize, u64) {
    let position = step * test.0.tracks.len() + partner;
    (position / 64, 1 << (position % 64))
}

/// Whether a step listens for the call's operation. The port type is left out of it, since a
/// suite may describe a partner with a WSDL of its own.
#[inline]
fn fits(test: &Test, call: &Call, step: usize) -> bool {
    test.script(call.partner).steps[step]
        .listens()
        .is_some_and(|receive| receive.operation == call.operation.name)
}

fn patience(test: &Test) -> Duration {
    (test.suite().timeout() / PATIENCE).max(Duration::from_nanos(1))
}

impl Test {
    /// Whether the test models an outage of this partner.
    pub fn has_outage(&self, partner: usize) -> bool {
        self.0.outages.0.iter().any(|outage| outage.0 == partner)
    }
}
