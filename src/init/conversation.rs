//! One run of the process against a world that makes up its messages as it goes.

use std::sync::Arc;
use std::time::Duration;

use fixedbitset::FixedBitSet;

use super::drafts::{Draft, Drafts};
use crate::engine::{
    Answer, Awaited, Clock, Engine, Event, Fault, FrameId, Id, Machine, Observer, Outgoing,
    Program, Request, Route, Ticket,
};
use crate::schema::TypeId;
use crate::soap;
use crate::wsdl::{Message, Operation};
use crate::xml::{Element, Text, ns};

/// How long the world lets the process settle before each later request.
const PAUSE: Duration = Duration::from_millis(250);
/// A conversation that needs more than these is of no use as a test.
const MAX_STEPS: usize = 50_000;
const MAX_EXCHANGES: usize = 200;
const MAX_TIME: Duration = Duration::from_secs(360 * 86_400);
/// How many times the world sends a later request or waits for an alarm.
const MAX_TURNS: usize = 24;

/// How a conversation departs from the plainest one. Of two changes to one thing, the later counts.
#[derive(Clone, Debug)]
pub enum Change {
    /// Which of the possible events happens at a turn. Turn 0 chooses the start activity.
    Event {
        turn: usize,
        choice: usize,
    },
    /// The partner answers with the declared fault at this index or, past them, an undeclared one.
    Fault(Place, usize),
    /// The index of the message's draft.
    Shape(Place, usize),
    Text {
        place: Place,
        location: String,
        ty: TypeId,
        text: Text,
    },
}

/// The world's message in the exchanges of an operation: in one of them, or in all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub route: Route,
    pub is_request: bool,
    pub nth: Option<usize>,
}

/// A request and its answer, whichever side began.
pub struct Exchange<'a> {
    pub place: Place,
    pub began: Duration,
    pub ended: Duration,
    /// The index of the first exchange that began after this one ended.
    pub answered_before: usize,
    /// What the world sent, unless it was called one way or sent an undeclared fault.
    pub sent: Option<Sent<'a>>,
    /// The fault that the world sent, as in [`Change::Fault`].
    pub sent_fault: Option<usize>,
    /// What the process sent.
    pub received: Option<Result<Element, Fault>>,
}

pub struct Sent<'a> {
    pub draft: &'a Draft,
    /// One for each of the draft's leaves.
    pub texts: Vec<Text>,
    /// The leaves whose texts a correlation set dictated.
    pub correlated: Vec<usize>,
}

/// What a run did, a few bits for each statement.
#[derive(Clone, Default)]
pub struct Reach(pub FixedBitSet);

impl Reach {
    const BITS: usize = 4;

    pub fn entered(id: Id) -> usize {
        Self::BITS * id as usize
    }

    pub fn completed(id: Id) -> usize {
        Self::entered(id) + 1
    }

    pub fn decided(id: Id, value: bool) -> usize {
        Self::entered(id) + 2 + usize::from(value)
    }
}

/// What is seen from inside the process.
#[derive(Default)]
pub struct Trace {
    pub reach: Reach,
    /// The first fault of the engine's own, which hints at a mistake, and the activity that raised it.
    pub mishap: Option<(Id, Fault)>,
    pub last_condition: Option<Id>,
}

impl Observer for Trace {
    fn observe(&mut self, event: Event, _: &Machine, _: FrameId) {
        let bit = match event {
            Event::Entered(id) => Reach::entered(id),
            Event::Completed(id) => Reach::completed(id),
            Event::Decided(condition, value) => {
                self.last_condition = Some(condition.id);
                Reach::decided(condition.id, value)
            }
            Event::Faulted(id, fault)
                if fault.name.namespace() == ns::BPEL && !fault.cause.is_empty() =>
            {
                self.mishap.get_or_insert_with(|| (id, fault.clone()));
                return;
            }
            _ => return,
        };
        self.reach.0.grow_and_insert(bit);
    }
}

pub struct Conversation<'a> {
    /// In the order in which they began.
    pub exchanges: Vec<Exchange<'a>>,
    /// How many events the world could choose from at each turn.
    pub choices: Vec<usize>,
    pub trace: Trace,
    /// Whether it ended within the limits, with every request taken and answered.
    pub is_complete: bool,
    /// Whether it was stopped at a limit.
    pub runs_on: bool,
    pub steps: usize,
}

impl<'a> Conversation<'a> {
    pub fn hold(program: &'a Program, drafts: &'a Drafts<'a>, changes: &[Change]) -> Self {
        let (mut machine, mut trace) = (Machine::new(Clock::seeded(0)), Trace::default());
        let mut coverage = program.variant().no_coverage();
        let engine = Engine::new(&mut machine, program.variant(), &mut coverage, Some(&mut trace));
        let (exchanges, choices, served) = Default::default();
        let mut world =
            World { program, engine, drafts, changes, exchanges, choices, served, steps: 0 };
        let runs_on = world.converse().is_none();
        let is_complete = !runs_on && world.is_settled();
        let World { exchanges, choices, steps, .. } = world;
        Self { exchanges, choices, trace, is_complete, runs_on, steps }
    }
}

struct World<'a, 'r> {
    program: &'a Program,
    engine: Engine<'r>,
    drafts: &'a Drafts<'a>,
    changes: &'r [Change],
    exchanges: Vec<Exchange<'a>>,
    choices: Vec<usize>,
    /// The activities that have been sent a request.
    served: Vec<(Id, Route)>,
    steps: usize,
}

impl<'a, 'r> World<'a, 'r> {
    fn converse(&mut self) -> Option<()> {
        let starts = self.program.variant().starts();
        let start = *starts.get(self.choose(starts.len(), 0)?)?;
        self.request(start, None)?;
        while self.choices.len() <= MAX_TURNS && self.engine.instances() > 0 {
            self.pass_time(self.engine.clock.now + PAUSE)?;
            let awaited: Vec<_> = self.engine.awaited_requests().collect();
            let is_new = |it: &Awaited| !self.served.contains(&(it.activity, it.route));
            let usual = awaited.iter().rposition(is_new).unwrap_or(awaited.len());
            match (awaited.get(self.choose(awaited.len() + 1, usual)?), self.engine.next_alarm()) {
                (Some(next), _) => self.request((next.activity, next.route), Some(*next))?,
                (None, Some(due)) if due <= MAX_TIME => self.pass_time(due)?,
                (None, _) => break,
            }
        }
        Some(())
    }

    fn is_settled(&self) -> bool {
        let is_open = |it: &Exchange| {
            it.received.is_none() && self.operation(it.place.route).output.is_some()
        };
        self.engine.kept().next().is_none() && !self.exchanges.iter().any(is_open)
    }

    fn choose(&mut self, options: usize, usual: usize) -> Option<usize> {
        let chosen = self.changes.iter().rev().find_map(|change| match change {
            Change::Event { turn, choice } if *turn == self.choices.len() => Some(*choice),
            _ => None,
        });
        self.choices.push(options);
        chosen.unwrap_or(usual).checked_rem(options)
    }

    fn pass_time(&mut self, until: Duration) -> Option<()> {
        while let Some(due) = self.engine.next_alarm().filter(|due| *due <= until) {
            self.engine.clock.now = due;
            self.engine.ring();
            self.settle()?;
        }
        self.engine.clock.now = until;
        Some(())
    }

    /// Runs the process until it waits for a request or an alarm.
    fn settle(&mut self) -> Option<()> {
        loop {
            self.steps += 1;
            if self.steps > MAX_STEPS || self.exchanges.len() > MAX_EXCHANGES {
                return None;
            }
            match self.engine.take_outgoing() {
                Some(Outgoing::Call { ticket, route, message, .. }) => {
                    let answer = self.answer(ticket, route, message);
                    self.engine.answer(ticket, answer);
                }
                Some(Outgoing::Reply { ticket, result, .. }) => {
                    let next = self.exchanges.len();
                    let exchange = &mut self.exchanges[ticket as usize];
                    exchange.answered_before = next;
                    (exchange.received, exchange.ended) = (Some(result), self.engine.clock.now);
                }
                Some(Outgoing::Overgrown) => return None,
                None if self.engine.step() => {}
                None => return Some(()),
            }
        }
    }

    fn operation(&self, route: Route) -> &'a Operation {
        &self.program.interface.operations[route.operation()]
    }

    fn begin(&self, route: Route, is_request: bool) -> Exchange<'a> {
        let is_alike =
            |it: &&Exchange| it.place.route == route && it.place.is_request == is_request;
        let nth = Some(self.exchanges.iter().filter(is_alike).count());
        let (place, now) = (Place { route, is_request, nth }, self.engine.clock.now);
        Exchange {
            place,
            began: now,
            ended: now,
            answered_before: self.exchanges.len() + 1,
            sent: None,
            sent_fault: None,
            received: None,
        }
    }

    fn request(&mut self, (activity, route): (Id, Route), awaited: Option<Awaited>) -> Option<()> {
        let exchange = self.begin(route, true);
        let sent = self.compose(exchange.place, &self.operation(route).input, awaited);
        self.engine.deliver(Request {
            operation: route.operation(),
            link: Some(self.program.interface.links[route.link()].name),
            message: sent.draft.filled(&sent.texts),
            ticket: self.exchanges.len() as Ticket,
        });
        self.served.push((activity, route));
        self.exchanges.push(Exchange { sent: Some(sent), ..exchange });
        self.settle()
    }

    fn answer(&mut self, call: Ticket, route: Route, message: Element) -> Answer {
        let (operation, exchange) = (self.operation(route), self.begin(route, false));
        let place = exchange.place;
        let sent_fault = self.changes.iter().rev().find_map(|change| match change {
            Change::Fault(at, index) if at.covers(place) && operation.output.is_some() => {
                Some(*index)
            }
            _ => None,
        });
        let declared = sent_fault.and_then(|index| operation.faults.get(index));
        let sent = match sent_fault {
            Some(_) => declared.map(|fault| self.compose(place, &fault.message, None)),
            None => (operation.output.as_ref())
                .map(|output| self.compose(place, output, self.engine.awaited_answer(call))),
        };
        let data = sent.as_ref().map(|sent| sent.draft.filled(&sent.texts));
        self.exchanges.push(Exchange { sent, sent_fault, received: Some(Ok(message)), ..exchange });
        if sent_fault.is_none() {
            return Ok(data);
        }
        let fault = match declared {
            Some(declared) => soap::Fault::of_process(declared.name, data.as_ref()),
            None => soap::Fault::client(""),
        };
        Err(Fault::of_partner(&fault, operation, &self.program.process.contracts))
    }

    fn compose(&self, place: Place, message: &Arc<Message>, awaited: Option<Awaited>) -> Sent<'a> {
        let shapes = self.drafts.of(message);
        let shape = self.changes.iter().rev().find_map(|change| match change {
            Change::Shape(at, index) if at.covers(place) => shapes.get(*index),
            _ => None,
        });
        let draft = shape.unwrap_or(&shapes[0]);
        let mut texts: Vec<_> = draft.leaves.iter().map(|leaf| leaf.text.clone()).collect();
        for change in self.changes {
            if let Change::Text { place: at, location, text, .. } = change
                && at.covers(place)
                && let Some(index) = draft.leaves.iter().position(|leaf| leaf.location == *location)
                && self.drafts.values.space(draft.leaves[index].ty).allows(&text.as_str())
            {
                texts[index] = text.clone();
            }
        }
        let mut correlated = Vec::new();
        for wanted in awaited.into_iter().flat_map(|it| self.engine.correlated(it, &draft.data)) {
            let index = draft.leaves.iter().position(|leaf| {
                leaf.path == wanted.path
                    && leaf.is_attribute.then_some(leaf.name) == wanted.attribute
            });
            if let Some(index) = index {
                texts[index] = wanted.text;
                correlated.push(index);
            }
        }
        Sent { draft, texts, correlated }
    }
}

impl Place {
    fn covers(self, other: Self) -> bool {
        self == other || self == Self { nth: None, ..other }
    }
}
