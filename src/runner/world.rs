//! The engine and the tracks together, on virtual time: one run, as a value that can be forked.
//!
//! The process moves whenever it can. Only when it waits do alarms ring and tracks send, one
//! message at a time; and only when they wait too does time pass.

use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use smallvec::SmallVec;

use super::{Run, Terms, Wiring};
use crate::engine::{
    self, Clock, Coverage, Differences, Engine, Id, MAX_LAPS, Machine, Observer, Outgoing, Request,
    Route, Touched, Variant,
};
use crate::soap::{self, Envelope, Payload};
use crate::suite::{Action, Answer, Mode, Play, Test, Ticket};
use crate::xml::{Element, Name, Text, ns};

/// How often alarms may ring after the tracks have ended, before the original is taken to go on
/// for ever and is watched for one time-out only.
const MAX_LATE_ALARMS: u32 = 1000;

/// The laps on which a loop is noted, to see on the next two whether it can ever end.
const NOTED_LAPS: [u8; 2] = [8, MAX_LAPS - 3];

/// What stays the same throughout a run.
#[derive(Clone, Copy)]
pub struct Stage<'a> {
    pub variant: Variant<'a>,
    pub wiring: &'a Wiring,
    pub test: &'a Test,
    pub terms: Terms,
    pub clock: Clock,
}

#[derive(Clone)]
pub struct World {
    pub machine: Machine,
    pub play: Play,
    pub coverage: Coverage,
    pub steps: u64,
    /// The slots that have been read or written.
    pub(super) touched: Touched,
    /// The tracks' requests, by the engine's tickets.
    requests: SmallVec<[Ticket; 2]>,
    /// The calls that wait for a track's answer.
    calls: Vec<(engine::Ticket, Route)>,
    /// The WS-Addressing id of each partner's last request.
    message_ids: Vec<(usize, Text)>,
    /// When the tracks were first found to have ended, and the alarms that have rung since.
    afterwards: Option<(Duration, u32)>,
    /// The machine on an earlier lap of a loop, and how many laps long loops have made.
    noted: Option<Arc<Machine>>,
    long_laps: u32,
    course: Course,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Course {
    Going,
    /// It is in a loop that only the outside can end.
    Spinning,
    Ended,
    Endless,
    CutShort,
}

impl Stage<'_> {
    pub fn run(&self, observer: Option<&mut dyn Observer>) -> Run {
        self.run_from(World::new(self), observer)
    }

    /// A run whose play has a journal.
    pub fn recorded(&self) -> Run {
        let mut world = World::new(self);
        world.play.keep_journal();
        self.run_from(world, None)
    }

    #[inline]
    fn run_from(&self, mut world: World, mut observer: Option<&mut dyn Observer>) -> Run {
        while world.next_step(self).is_some() {
            world
                .step(self, observer.as_mut().map(|observer| &mut **observer as &mut dyn Observer));
        }
        self.conclude(world)
    }

    /// Runs the original. One whose alarms never stop is watched for a time-out after the tracks.
    pub(super) fn run_original(mut self) -> Run {
        let mut world = World::new(&self);
        while world.next_step(&self).is_some() {
            if self.terms.horizon.is_none()
                && world.afterwards.is_some_and(|(_, alarms)| alarms > MAX_LATE_ALARMS)
            {
                self.terms.horizon = Some(self.test.suite().timeout());
                world = World::new(&self);
            } else {
                world.step(&self, None);
            }
        }
        self.conclude(world)
    }

    /// The run of a world that has no step left, with a strict run if its verdict needs one.
    #[inline]
    pub fn conclude(&self, world: World) -> Run {
        let mut run = world.into_run(self);
        if self.terms.is_judged && run.play.needs_strict_run() {
            let strict =
                Self { terms: Terms { mode: Mode::Strict, ..self.terms }, ..*self }.run(None);
            run.is_cut_short |=
                strict.is_cut_short && strict.verdict() != crate::suite::Verdict::Passed;
            run.strict = Some(Box::new(strict.play));
        }
        run
    }
}

impl World {
    #[inline]
    pub fn new(stage: &Stage) -> Self {
        Self {
            machine: Machine::new(stage.clock),
            play: Play::new(stage.test, stage.terms.mode),
            coverage: stage.variant.no_coverage(),
            steps: 0,
            touched: Touched::default(),
            requests: SmallVec::new(),
            calls: Vec::new(),
            message_ids: Vec::new(),
            afterwards: None,
            noted: None,
            long_laps: 0,
            course: Course::Going,
        }
    }

    /// Lets the outside act until the process has a step to take, and gives that step's activity.
    /// `None` at the end of the run.
    #[inline]
    pub fn next_step(&mut self, stage: &Stage) -> Option<Id> {
        loop {
            match (self.course, self.machine.next_step()) {
                (Course::Going, Some(activity)) => return Some(activity),
                (Course::Going | Course::Spinning, _) => self.let_outside_act(stage),
                _ => return None,
            }
        }
    }

    /// Takes the step that [`next_step`](Self::next_step) announced.
    #[inline]
    pub fn step(&mut self, stage: &Stage, observer: Option<&mut dyn Observer>) {
        let observer = observer.map(|observer| &mut *observer as &mut dyn Observer);
        let mut engine =
            Engine::new(&mut self.machine, stage.variant, &mut self.coverage, observer);
        engine.step();
        self.steps += engine.work();
        self.touched = self.touched | engine.touched();
        self.send_outgoing(stage);
        if let Some(lap) = self.machine.lap().filter(|lap| *lap >= NOTED_LAPS[0]) {
            self.watch_loop(lap, stage);
        }
        if self.steps > stage.terms.budget {
            self.course = Course::CutShort;
        }
    }

    /// Looks for a loop that is stuck; in a long one, by Brent's method, for a repeated state.
    fn watch_loop(&mut self, lap: u8, stage: &Stage) {
        self.touched = Touched::EVERYTHING;
        self.long_laps += u32::from(lap == MAX_LAPS);
        let follows_note = NOTED_LAPS.iter().any(|noted| (noted + 1..=noted + 2).contains(&lap));
        let is_stuck = |noted: &Machine| match follows_note {
            true => {
                noted.lap().is_some_and(|then| (lap - 2..lap).contains(&then))
                    && self.machine.is_stuck_since(noted, stage.variant)
            }
            false => *noted == self.machine,
        };
        if self.course == Course::Going && self.noted.as_deref().is_some_and(is_stuck) {
            self.course = Course::Spinning;
        } else if NOTED_LAPS.contains(&lap) || (lap == MAX_LAPS && self.long_laps.is_power_of_two())
        {
            self.noted = Some(Arc::new(self.machine.clone()));
        }
    }

    /// Does the next thing that happens while the process waits or spins.
    fn let_outside_act(&mut self, stage: &Stage) {
        let now = self.machine.clock.now;
        let alarm = self.machine.next_alarm();
        if alarm.is_some_and(|due| due <= now) {
            self.afterwards = self.afterwards.map(|(since, alarms)| (since, alarms + 1));
            self.disturb(stage, |engine| _ = engine.ring());
        } else if let Some(action) = self.play.poll(stage.test, now) {
            self.perform(action, stage);
        } else {
            let deadline = self.play.deadline();
            if deadline.is_none() && alarm.is_some() {
                self.afterwards.get_or_insert((now, 0));
            }
            let horizon = stage
                .terms
                .horizon
                .zip(self.afterwards)
                .map(|(horizon, (since, _))| since.saturating_add(horizon));
            match alarm
                .filter(|due| horizon.is_none_or(|horizon| *due <= horizon))
                .into_iter()
                .chain(deadline)
                .min()
            {
                Some(next) => self.machine.clock.now = next,
                None if self.course == Course::Spinning => self.course = Course::Endless,
                None => self.course = Course::Ended,
            }
        }
    }

    /// Acts on the process from outside, which may get it out of a loop.
    #[inline]
    fn disturb(&mut self, stage: &Stage, act: impl FnOnce(&mut Engine)) {
        let mut engine = Engine::new(&mut self.machine, stage.variant, &mut self.coverage, None);
        act(&mut engine);
        self.touched = self.touched | engine.touched();
        self.steps += 1;
        self.noted = None;
        self.course =
            if self.steps > stage.terms.budget { Course::CutShort } else { Course::Going };
        self.send_outgoing(stage);
    }

    fn perform(&mut self, action: Action, stage: &Stage) {
        let (test, now) = (stage.test, self.machine.clock.now);
        match action {
            Action::Answer { call, answer } => {
                if let Some(at) = self.calls.iter().position(|(ticket, _)| *ticket == call) {
                    let answer = to_engine(answer, self.calls.remove(at).1, stage);
                    self.disturb(stage, |engine| engine.answer(call, answer));
                }
            }
            Action::Send { ticket, envelope, .. } => {
                let (Some(inlet), Payload::Data(literal)) =
                    (stage.wiring.inlets[ticket.port], envelope.payload)
                else {
                    return self.play.respond(test, now, ticket, Answer::Refused);
                };
                if let Some(id) = envelope
                    .headers
                    .iter()
                    .find(|header| header.name().is(ns::ADDRESSING_2003, "MessageID"))
                {
                    self.message_ids.retain(|(partner, _)| *partner != ticket.partner());
                    self.message_ids.push((ticket.partner(), id.text()));
                }
                let bound = &stage.wiring.operations[inlet.operation].1;
                let message = soap::to_message(
                    literal,
                    &envelope.headers,
                    &bound.operation.input,
                    bound.input.style(),
                );
                let request = Request {
                    operation: inlet.operation,
                    link: inlet.link,
                    message,
                    ticket: self.requests.len() as u32,
                };
                self.requests.push(ticket);
                if bound.operation.output.is_none() {
                    self.play.respond(test, now, ticket, Answer::Accepted);
                }
                self.disturb(stage, |engine| engine.deliver(request));
            }
        }
    }

    #[inline]
    fn send_outgoing(&mut self, stage: &Stage) {
        while let Some(outgoing) = self.machine.take_outgoing() {
            self.send(outgoing, stage);
        }
    }

    fn send(&mut self, outgoing: Outgoing, stage: &Stage) {
        let (test, now) = (stage.test, self.machine.clock.now);
        match outgoing {
            Outgoing::Call { ticket, route, message, address } => {
                let (operation, bound) = &stage.wiring.operations[route.operation()];
                let assigned =
                    address.and_then(|address| test.suite().partner_at(&address.as_str()));
                let partner = assigned.unwrap_or(stage.wiring.partners[route.link()]);
                let envelope = self.addressed(
                    soap::to_envelope(message, &bound.operation.input, &bound.input),
                    partner,
                    stage,
                );
                match self.play.call(test, now, partner, *operation, envelope, ticket) {
                    Some(answer) => self.machine.answer(ticket, to_engine(answer, route, stage)),
                    None => self.calls.push((ticket, route)),
                }
            }
            Outgoing::Reply { ticket, route, result } => {
                let (bound, ticket) =
                    (&stage.wiring.operations[route.operation()].1, self.requests[ticket as usize]);
                let envelope = match (result, &bound.operation.output) {
                    (Ok(message), Some(output)) => {
                        soap::to_envelope(message, output, &bound.output)
                    }
                    (Ok(message), None) => message.into(),
                    (Err(fault), _) => fault.to_soap().into(),
                };
                let envelope = self.addressed(envelope, ticket.partner(), stage);
                self.play.respond(test, now, ticket, Answer::Reply(envelope));
            }
            Outgoing::Overgrown => self.course = Course::CutShort,
        }
    }

    /// Adds the WS-Addressing headers that an engine would, if the suite expects any.
    #[inline]
    fn addressed(&self, mut envelope: Envelope, partner: usize, stage: &Stage) -> Envelope {
        if stage.test.suite().uses_addressing {
            let name = |local| Name::new(ns::ADDRESSING_2003, local);
            let address = Element::leaf(name("Address"), "urn:bpelmorph:process");
            envelope.headers.push(Element::new(name("ReplyTo"), [address.into()]));
            envelope.headers.push(Element::leaf(name("MessageID"), "urn:bpelmorph:message"));
            if let Some((_, id)) = self.message_ids.iter().find(|(sender, _)| *sender == partner) {
                envelope.headers.push(Element::leaf(name("RelatesTo"), id.clone()));
            }
        }
        envelope
    }

    #[inline]
    pub(super) fn into_run(mut self, stage: &Stage) -> Run {
        if self.course != Course::Ended {
            self.play.run_out(stage.test);
            self.play.mark_endless();
        }
        Run {
            play: self.play,
            strict: None,
            coverage: self.coverage,
            steps: self.steps,
            is_cut_short: self.course == Course::CutShort,
            has_interrupted: self.machine.has_interrupted(),
            horizon: stage.terms.horizon,
        }
    }

    /// How it differs from another world, if only in variables and in how it came there.
    #[inline]
    pub(super) fn differences(&self, base: &Self) -> Option<Differences> {
        let differences = self.machine.differences(&base.machine)?;
        (self.around_machine() == base.around_machine()
            && (self.long_laps, &self.noted) == (base.long_laps, &base.noted))
            .then_some(differences)
    }

    fn around_machine(&self) -> impl PartialEq {
        (self.course, self.afterwards, &self.requests, &self.calls, &self.message_ids, &self.play)
    }
}

#[inline]
fn to_engine(answer: Answer, route: Route, stage: &Stage) -> engine::Answer {
    let bound = &stage.wiring.operations[route.operation()].1;
    let fault = |fault: &soap::Fault| {
        engine::Fault::of_partner(fault, &bound.operation, &stage.variant.program.process.contracts)
    };
    match (answer, &bound.operation.output) {
        (Answer::Reply(Envelope { payload: Payload::Fault(sent), .. }), _) => Err(fault(&sent)),
        (Answer::Reply(Envelope { payload: Payload::Data(literal), headers }), Some(output)) => {
            Ok(Some(soap::to_message(literal, &headers, output, bound.output.style())))
        }
        (Answer::Reply(_) | Answer::Accepted, None) => Ok(None),
        (Answer::Accepted, Some(_)) => {
            Err(fault(&soap::Fault::server("the partner gave no reply")))
        }
        (Answer::Refused, _) => Err(fault(&soap::Fault::server("no track expects this call"))),
    }
}

/// Equal worlds go on alike, whatever they have covered and however long they took.
impl PartialEq for World {
    fn eq(&self, other: &Self) -> bool {
        self.machine == other.machine && self.around_machine() == other.around_machine()
    }
}

impl Eq for World {}

impl Hash for World {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.machine, &self.play).hash(state);
    }
}
