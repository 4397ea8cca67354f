//! The thread that drives the engine on real time.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, SyncSender};
use std::time::{Duration, Instant, SystemTime};

use foldhash::{HashMap, HashSet};
use reqwest::Url;
use tokio::sync::{Semaphore, oneshot};

use super::Limits;
use super::watch::{Bindings, Recorder, bindings};
use crate::engine::{
    Answer, Clock, Coverage, Engine, Fault, Link, MAX_VALUE_SIZE, Machine, Outgoing, Program,
    Request, Route, Ticket,
};
use crate::metamorphic::Exchange;
use crate::soap::client::{Client, parse_url};
use crate::soap::{self, Envelope, Payload};
use crate::wsdl::{BoundOperation, Contracts};
use crate::xml::{Element, Name, Text};

/// How many requests may wait for an activity to receive them.
const MAX_KEPT: usize = 1000;
/// How many calls of partners are under way at once. Others wait their turn.
const MAX_CALLS: usize = 256;
/// How many steps are taken between looks at the outside.
const SLICE: u64 = 10_000;
/// How many different problems are printed.
const MAX_REPORTS: usize = 100;

/// The reply to a request; none to a one-way request that is accepted.
pub type Reply = Result<Option<Element>, soap::Fault>;

pub enum Event {
    Request(Request, oneshot::Sender<Reply>),
    Answer(Ticket, Answer),
    Stop,
}

/// Where a partner is called: at the address that the process assigned, or else the link's own.
pub fn address(link: &Link, assigned: Option<&Text>) -> Option<Url> {
    parse_url(&assigned.map(Text::to_string).or_else(|| link.partner_address.clone())?).ok()
}

pub struct Host {
    program: Program,
    machine: Machine,
    coverage: Coverage,
    limits: Limits,
    started: Instant,
    /// The steps taken since every instance last waited.
    busy: u64,
    last_ticket: Ticket,
    clients: HashMap<Ticket, oneshot::Sender<Reply>>,
    /// When requests expire, unless they have been received by then. Oldest first.
    expiries: VecDeque<(Duration, Ticket)>,
    bindings: Bindings,
    recorder: Option<Recorder>,
    client: Client,
    turns: Arc<Semaphore>,
    events: Sender<Event>,
    reported: HashSet<String>,
}

impl Host {
    pub fn new(
        program: Program,
        client: Client,
        events: Sender<Event>,
        limits: Limits,
        monitor: Option<SyncSender<Exchange>>,
    ) -> Self {
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let clock = Clock {
            now: Duration::ZERO,
            epoch: since_1970.as_secs(),
            seed: since_1970.as_nanos() as u64,
        };
        let now = Instant::now();
        Self {
            machine: Machine::new(clock),
            coverage: program.variant().no_coverage(),
            limits,
            // The clock's epoch is a whole second.
            started: now
                .checked_sub(Duration::from_nanos(since_1970.subsec_nanos().into()))
                .unwrap_or(now),
            busy: 0,
            last_ticket: 0,
            clients: HashMap::default(),
            expiries: VecDeque::new(),
            bindings: bindings(&program),
            recorder: monitor.map(|monitor| Recorder::new(bindings(&program), monitor)),
            client,
            turns: Arc::new(Semaphore::new(MAX_CALLS)),
            events,
            reported: HashSet::default(),
            program,
        }
    }

    /// Runs until [`Event::Stop`]. It must be within a tokio runtime.
    pub fn run(mut self, inbox: &Receiver<Event>) {
        loop {
            let event = inbox.recv_timeout(self.time_to_spare());
            self.machine.clock.now = self.started.elapsed();
            match event {
                Ok(Event::Request(request, client)) => self.admit(request, client),
                Ok(Event::Answer(ticket, answer)) => self.answer(ticket, answer),
                Ok(Event::Stop) => return,
                Err(_) => {}
            }
            self.work();
            self.send();
            self.expire();
        }
    }

    fn engine(&mut self) -> Engine<'_> {
        Engine::new(&mut self.machine, self.program.variant(), &mut self.coverage, None)
    }

    fn time_to_spare(&self) -> Duration {
        let at_once = self.machine.next_step().map(|_| Duration::ZERO);
        let deadlines =
            [at_once, self.machine.next_alarm(), self.expiries.front().map(|expiry| expiry.0)];
        deadlines
            .into_iter()
            .flatten()
            .min()
            .map_or(Duration::MAX, |due| due.saturating_sub(self.started.elapsed()))
    }

    fn admit(&mut self, request: Request, client: oneshot::Sender<Reply>) {
        if self.expiries.len() >= MAX_KEPT {
            let kept: HashSet<_> = self.machine.kept().collect();
            self.expiries.retain(|(_, ticket)| kept.contains(ticket));
        }
        if let Some(limit) = self.limit_against(&request) {
            _ = client.send(Err(soap::Fault::server(format!("the limit of {limit} is reached"))));
            return;
        }
        let ticket = self.last_ticket.wrapping_add(1);
        self.last_ticket = ticket;
        match self.program.interface.operations[request.operation].output {
            Some(_) => _ = self.clients.insert(ticket, client),
            None => _ = client.send(Ok(None)),
        }
        self.expiries
            .push_back((self.machine.clock.now.saturating_add(self.limits.timeout), ticket));
        let request = Request { ticket, ..request };
        self.recorder.iter_mut().for_each(|recorder| recorder.request(&request));
        self.engine().deliver(request);
    }

    fn answer(&mut self, ticket: Ticket, answer: Answer) {
        self.recorder.iter_mut().for_each(|recorder| recorder.answer(ticket, &answer));
        self.machine.answer(ticket, answer);
    }

    /// The limit that a request would exceed. One that an instance waits for exceeds none.
    fn limit_against(&mut self, request: &Request) -> Option<String> {
        let (most, kept, engine) = (self.limits.instances, self.expiries.len(), self.engine());
        let limit = match engine.could_start(request) {
            true => (engine.instances() >= most).then(|| format!("{most} live instances")),
            false => (kept >= MAX_KEPT).then(|| format!("{MAX_KEPT} unreceived requests")),
        };
        limit.filter(|_| !engine.is_awaited(request))
    }

    /// Takes a slice of steps. Past the limit no more work is let in, so that those instances which
    /// are busy after as many steps again are endless, and not just numerous.
    fn work(&mut self) {
        let limit = self.limits.steps;
        let is_last_chance = self.busy >= limit;
        let (mut engine, allowed) = (self.engine(), if is_last_chance { limit } else { SLICE });
        if (0..allowed).any(|_| !engine.step() && !engine.ring()) {
            self.busy = 0;
        } else if is_last_chance {
            engine.ring();
            engine.exit_busy_instances();
            self.busy = 0;
            self.report(format!("an instance was ended after {limit} steps without waiting"));
        } else {
            engine.ring();
            self.busy += SLICE;
        }
    }

    fn send(&mut self) {
        while let Some(outgoing) = self.machine.take_outgoing() {
            match outgoing {
                Outgoing::Call { ticket, route, message, address } => {
                    self.call(ticket, route, message, address)
                }
                Outgoing::Reply { ticket, result, .. } => {
                    if let Some(fault) =
                        result.as_ref().err().filter(|fault| !fault.cause.is_empty())
                    {
                        self.report(format!("a request ended in {fault}"));
                    }
                    if let Some(client) = self.clients.remove(&ticket) {
                        let reply = result.map(Some).map_err(|fault| fault.to_soap());
                        self.recorder
                            .iter_mut()
                            .for_each(|recorder| recorder.reply(ticket, &reply));
                        _ = client.send(reply);
                    }
                }
                Outgoing::Overgrown => {
                    self.report(format!(
                        "an instance was ended for a value over {} MiB",
                        MAX_VALUE_SIZE >> 20
                    ));
                }
            }
        }
    }

    fn call(&mut self, ticket: Ticket, route: Route, message: Element, assigned: Option<Text>) {
        self.recorder.iter_mut().for_each(|it| it.call(ticket, route, &self.machine));
        let link = &self.program.interface.links[route.link()];
        let Some(url) = address(link, assigned.as_ref()) else {
            return self.answer(ticket, Err(Fault::no_address(link.name)));
        };
        let (binding, contracts) =
            (self.bindings[route.operation()].clone(), self.program.process.contracts.clone());
        let (client, turns, events) =
            (self.client.clone(), self.turns.clone(), self.events.clone());
        tokio::spawn(async move {
            let (_turn, (bound, version)) = (turns.acquire().await, &*binding);
            let request = soap::to_envelope(message, &bound.operation.input, &bound.input);
            let response =
                client.call(url, bound, *version, &request).await.unwrap_or_else(|error| {
                    let code = Name::new("urn:bpelmorph", "partnerFailure");
                    Some(soap::Fault { code, ..soap::Fault::server(error.message.as_str()) }.into())
                });
            _ = events.send(Event::Answer(ticket, answer(response, bound, &contracts)));
        });
    }

    fn expire(&mut self) {
        let now = self.machine.clock.now;
        while let Some((_, ticket)) = self.expiries.pop_front_if(|expiry| expiry.0 <= now) {
            if self.machine.withdraw(ticket) {
                self.recorder.iter_mut().for_each(|recorder| recorder.forget(ticket));
                let reason =
                    format!("no instance received the request within {:?}", self.limits.timeout);
                match self.clients.remove(&ticket) {
                    Some(client) => _ = client.send(Err(soap::Fault::client(reason))),
                    None => self.report(reason),
                }
            }
        }
    }

    /// Prints a problem the first time that it occurs, so that a flood of them fills no log.
    fn report(&mut self, problem: String) {
        if self.reported.len() < MAX_REPORTS && !self.reported.contains(&problem) {
            eprintln!("warning: {problem}");
            self.reported.insert(problem);
        }
    }
}

fn answer(response: Option<Envelope>, bound: &BoundOperation, contracts: &Contracts) -> Answer {
    match (response, &bound.operation.output) {
        (Some(Envelope { payload: Payload::Fault(fault), .. }), _) => {
            Err(Fault::of_partner(&fault, &bound.operation, contracts))
        }
        (Some(Envelope { payload: Payload::Data(literal), headers }), Some(message)) => {
            Ok(Some(soap::to_message(literal, &headers, message, bound.output.style())))
        }
        _ => Ok(None),
    }
}
