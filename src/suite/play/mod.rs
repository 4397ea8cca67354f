//! The tracks of one test as a state machine. It is handed messages and the time, and hands back
//! messages and its next deadline.

mod addressing;
mod alone;
mod journal;
mod messages;
mod routing;
mod steps;
mod timeline;

use std::sync::Arc;
use std::time::Duration;

use ecow::EcoString;
use smallvec::SmallVec;

use super::context::{Carried, Memory};
use super::output::{self, Output, Seen};
use super::problem::{Cause, Problem, Verdict};
use super::script::{Kind, Reach};
use super::{Operation, PortId, Test};
use crate::soap::{Envelope, Payload};
use crate::xml::Name;
use journal::Entry;
pub(super) use journal::Turn;
pub use journal::{
    ActivityRecord, ConditionRecord, CopyRecord, Ending, MessageRecord, TrackRecord,
};
pub use timeline::Exchange;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// As BPELUnit plays: an unexpected call is refused, and the first problem stops every track.
    Strict,
    /// Strict, and keeping what [`Play::tracks`] tells.
    Recorded,
    /// The tracks go on after a problem, and partners answer calls that their scripts do not expect.
    StandBy,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Answer {
    /// A reply or a fault.
    Reply(Envelope),
    /// HTTP's 202.
    Accepted,
    /// HTTP's 404.
    Refused,
}

#[derive(Clone, Debug)]
pub enum Action {
    /// A request, to be answered with [`Play::respond`]. It goes to `to`, or else to its port.
    Send { ticket: Ticket, envelope: Envelope, to: Option<EcoString> },
    /// The answer to a call that had to wait.
    Answer { call: u32, answer: Answer },
}

/// Identifies a track's request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ticket {
    pub port: PortId,
    partner: u32,
    step: u32,
}

impl Ticket {
    /// Whose request it is.
    pub fn partner(self) -> usize {
        self.partner as usize
    }

    pub(super) fn step(self) -> usize {
        self.step as usize
    }
}

/// The partners that are out of service, each with the number of calls that it takes before that.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Outages(Vec<(usize, usize)>);

/// A play of one test, which every method must be given again.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Play {
    mode: Mode,
    judgement: Judgement,
    cursors: SmallVec<[Cursor; 3]>,
    /// A bit for each step of each track: whether it has taken a call.
    taken: SmallVec<[u64; 2]>,
    output: Output,
    memory: Option<Arc<Memory>>,
    notes: Option<Box<Notes>>,
}

/// What few plays need.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Notes {
    /// The calls that no track has taken yet, oldest first.
    held: Vec<Call>,
    /// The ids of the activities that have ended.
    ended: Vec<Name>,
    /// The partners that have refused a call.
    refusing: Vec<usize>,
    journal: Option<Vec<Entry>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Judgement {
    Open,
    /// The tracks ended well, and what happens after that does not count.
    Passed,
    Problem(Arc<Problem>),
    /// A partner stood by, so this is no longer the run that BPELUnit would judge.
    Departed,
}

/// A position in a track. A partner that stands by has one more for each exchange out of turn.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Cursor {
    partner: u32,
    step: u32,
    /// The step at which it stops.
    end: u32,
    /// When its phase runs out.
    due: Duration,
    phase: Phase,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Phase {
    /// Waiting for other activities to end.
    Depending,
    Sleeping,
    Listening,
    Sending(Envelope),
    /// Waiting for a response. The request is kept if it has headers.
    Awaiting(Option<Envelope>),
    Answering(u32, Answer),
    Ended,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Call {
    id: u32,
    partner: usize,
    operation: Operation,
    envelope: Envelope,
    /// Whether it came during the partner's outage.
    is_out: bool,
    /// When a partner that stands by stops waiting for its script to reach the call.
    due: Duration,
}

const NEVER: Duration = Duration::MAX;

impl Cursor {
    fn at(&self) -> (usize, usize) {
        (self.partner as usize, self.step as usize)
    }

    fn is_alive(&self) -> bool {
        !matches!(self.phase, Phase::Ended)
    }

    fn awaits(&self, ticket: Ticket) -> bool {
        matches!(self.phase, Phase::Awaiting(_))
            && (self.partner, self.step) == (ticket.partner, ticket.step)
    }
}

impl Play {
    /// A play at time zero.
    #[inline]
    pub fn new(test: &Test, mode: Mode) -> Self {
        let carried = &test.0.carried.0;
        let mut play = Self {
            mode,
            judgement: Judgement::Open,
            cursors: SmallVec::new(),
            taken: SmallVec::new(),
            output: Output::default(),
            memory: None,
            notes: None,
        };
        if mode == Mode::Recorded {
            (play.mode, play.notes_mut().journal) = (Mode::Strict, Some(Vec::new()));
        }
        if !carried.is_empty() {
            play.memory_mut().extracted.clone_from(carried);
        }
        if let Some(flaw) = &test.0.flaw {
            play.report(super::CLIENT, None, flaw.clone().into());
        }
        for (partner, track) in
            test.0.tracks.iter().enumerate().filter(|(_, track)| track.lender().is_none())
        {
            match play.scene(test, partner).assumes(track.script.assume) {
                Ok(true) if !track.script.steps.is_empty() => {
                    let index = play.add_cursor(partner, 0, track.script.steps.len());
                    play.enter(test, Duration::ZERO, index, 0);
                }
                Ok(_) => {}
                Err(error) => play.report(partner, None, error.into()),
            }
        }
        play
    }

    /// The next thing that the tracks do by this time. Poll until there is none, after every call,
    /// response or step in time.
    #[inline]
    pub fn poll(&mut self, test: &Test, now: Duration) -> Option<Action> {
        loop {
            if !self.held().is_empty()
                && let Some(action) = self.serve_held(test, now)
            {
                return Some(action);
            }
            let due = self.cursors.iter().enumerate().filter(|(_, cursor)| cursor.due <= now);
            let (index, _) = due.min_by_key(|(_, cursor)| cursor.due)?;
            if let Some(action) = self.expire(test, now, index) {
                return Some(action);
            }
        }
    }

    /// Calls a partner, or the client. If the answer must wait, a poll gives it with the number
    /// `call`. An index past the partners stands for one that the suite does not declare.
    pub fn call(
        &mut self,
        test: &Test,
        now: Duration,
        partner: usize,
        operation: Operation,
        envelope: Envelope,
        call: u32,
    ) -> Option<Answer> {
        self.output.record(partner, operation, Seen::Call(output::visible(&envelope)));
        let is_out = self.is_out(test, partner);
        self.dispatch(
            test,
            now,
            Call { id: call, partner, operation, envelope, is_out, due: NEVER },
        )
    }

    /// Answers a track's request.
    pub fn respond(&mut self, test: &Test, now: Duration, ticket: Ticket, answer: Answer) {
        let (partner, step) = (ticket.partner(), ticket.step());
        let operation = test.suite().ports[ticket.port].operation;
        let Some(index) = self.cursors.iter().position(|cursor| cursor.awaits(ticket)) else {
            return self.output.record(partner, operation, Seen::LateResponse);
        };
        let (seen, outcome) = match (&test.script(partner).steps[step].kind, answer) {
            (_, Answer::Refused) => (Some(Seen::Refusal), Err(Cause::Refused)),
            (Kind::SendReceive(..), Answer::Accepted) => (Some(Seen::Silence), Err(Cause::NoReply)),
            (_, Answer::Accepted) => (None, Ok(())),
            (kind, Answer::Reply(envelope)) => {
                let outcome = match (kind, &envelope.payload) {
                    (Kind::SendReceive(_, receive), _) => {
                        self.receive(test, now, partner, step, receive, &envelope)
                    }
                    (_, Payload::Fault(fault)) => Err(Cause::NotAccepted(Some(fault.clone()))),
                    (_, Payload::Data(_)) => Err(Cause::NotAccepted(None)),
                };
                let is_plain = envelope.headers.is_empty();
                (
                    Some(Seen::Response(if is_plain {
                        envelope
                    } else {
                        output::visible(&envelope)
                    })),
                    outcome,
                )
            }
        };
        if let Some(seen) = seen {
            self.output.record(partner, operation, seen);
        }
        self.finish(test, now, index, outcome);
    }

    /// A request that is still awaited, if it has headers.
    pub fn request(&self, ticket: Ticket) -> Option<&Envelope> {
        match &self.cursors.iter().find(|cursor| cursor.awaits(ticket))?.phase {
            Phase::Awaiting(request) => request.as_ref(),
            _ => None,
        }
    }

    /// When the next wait, delay or time-out ends.
    #[inline]
    pub fn deadline(&self) -> Option<Duration> {
        let cursors = self.cursors.iter().map(|cursor| cursor.due);
        cursors.chain(self.held().iter().map(|call| call.due)).min().filter(|&due| due != NEVER)
    }

    /// Whether the tracks have nothing left to do, unless they are called.
    #[inline]
    pub fn is_over(&self) -> bool {
        !self.cursors.iter().any(Cursor::is_alive)
    }

    /// Plays to the end against a process that does nothing more.
    pub fn run_out(&mut self, test: &Test) {
        while let Some(due) = self.deadline() {
            while self.poll(test, due).is_some() {}
        }
    }

    /// BPELUnit's verdict. A play that is not over, or needs a strict run, never passes.
    pub fn verdict(&self) -> Verdict {
        match &self.judgement {
            Judgement::Problem(problem) => problem.verdict(),
            Judgement::Passed => Verdict::Passed,
            Judgement::Open if self.is_over() => Verdict::Passed,
            Judgement::Open | Judgement::Departed => Verdict::Error,
        }
    }

    /// Whether a partner stood by before the verdict was known, which only a strict play can give.
    pub fn needs_strict_run(&self) -> bool {
        self.judgement == Judgement::Departed
    }

    pub fn problem(&self) -> Option<&Problem> {
        if let Judgement::Problem(problem) = &self.judgement { Some(problem) } else { None }
    }

    /// The partners that left a call unanswered. In the original's strict run, those are the
    /// outages that the test models.
    pub fn refused(&self, test: &Test) -> Outages {
        let outage = |&partner: &usize| {
            let steps = 0..test.0.tracks.get(partner)?.script.steps.len();
            Some((partner, steps.filter(|&step| self.has_taken(test, partner, step)).count()))
        };
        Outages(self.notes.iter().flat_map(|notes| &notes.refusing).filter_map(outage).collect())
    }

    /// What the next test of the suite starts with.
    pub fn carried(&self) -> Carried {
        let extracted = self.memory.iter().flat_map(|memory| &memory.extracted);
        Carried(extracted.filter(|it| it.reach == Reach::Suite).cloned().collect())
    }

    /// Records in the output that the process ran on without end.
    pub fn mark_endless(&mut self) {
        self.output.endless = true;
    }

    pub fn output(&self) -> &Output {
        &self.output
    }

    pub fn into_output(self) -> Output {
        self.output
    }

    #[inline]
    fn held(&self) -> &[Call] {
        self.notes.as_ref().map_or(&[], |notes| &notes.held)
    }

    fn notes_mut(&mut self) -> &mut Notes {
        self.notes.get_or_insert_default()
    }

    fn memory_mut(&mut self) -> &mut Memory {
        Arc::make_mut(self.memory.get_or_insert_default())
    }
}
