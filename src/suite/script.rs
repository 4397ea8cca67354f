//! What a track does, before any variable has a value.

use std::ops::Range;
use std::time::Duration;

use ecow::EcoString;

use super::recipe::{Formula, Message, Read, Source};
use super::{CLIENT, PortId};
use crate::xml::{Name, TagId, Text};

/// An index of [`Script::formulas`].
pub type FormulaId = usize;

#[derive(Default)]
pub struct Script {
    /// The track in the file, if it is there.
    pub tag: Option<TagId>,
    pub assume: Option<FormulaId>,
    pub steps: Vec<Step>,
    /// Each distinct message once.
    pub messages: Vec<Source<Message>>,
    pub formulas: Vec<Source<Formula>>,
    /// Which of the formulas are conditions. They alone have no part in what is sent.
    pub is_condition: Vec<bool>,
    /// Whether a play must keep what this track sends and receives.
    pub remembers: bool,
    /// Whether it takes the initiative, as the client does, and does not only react to calls.
    pub drives: bool,
}

/// An activity, or one half of an asynchronous one.
pub struct Step {
    pub tag: TagId,
    pub kind: Kind,
    /// Whether it is the second half, which runs if and when the first has.
    pub continues: bool,
    pub assume: Option<FormulaId>,
    pub depends_on: Vec<Name>,
    /// The id of the activity that ends with this step.
    pub id: Option<Name>,
    /// The header processor from here on, if this step decides it.
    pub processor: Option<Processor>,
    /// The mapping from here on, if this step decides it.
    pub mapping: Option<Vec<Copy>>,
}

pub enum Kind {
    Wait(Duration),
    Send(Send),
    Receive(Receive),
    SendReceive(Send, Receive),
    ReceiveSend(Receive, Send),
}

pub struct Send {
    pub port: PortId,
    /// An index of [`Script::messages`].
    pub message: usize,
    /// The code and the reason, if it sends a fault.
    pub fault: Option<(Name, Text)>,
    pub delay: Delay,
    /// Further HTTP headers.
    pub transport_options: Vec<(String, String)>,
}

pub enum Delay {
    /// One for each round, and none past the end.
    Sequence(Vec<Duration>),
    Seconds(FormulaId),
}

pub struct Receive {
    pub port: PortId,
    /// The name of the port's operation.
    pub operation: Name,
    pub fault: Option<ExpectedFault>,
    pub conditions: Range<FormulaId>,
    pub extractions: Vec<Extraction>,
}

pub struct ExpectedFault {
    pub code: Option<Name>,
    pub reason: Option<Text>,
}

pub struct Extraction {
    pub formula: FormulaId,
    pub variable: EcoString,
    pub shape: Shape,
    pub reach: Reach,
}

#[derive(Clone, Copy)]
pub enum Shape {
    String,
    Node,
    NodeSet,
}

/// Where an extracted value is seen, the narrowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Reach {
    Activity,
    Track,
    Case,
    Suite,
}

pub struct Copy {
    pub from: FormulaId,
    pub to: FormulaId,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Processor {
    #[default]
    None,
    Addressing {
        message_id: Option<EcoString>,
    },
}

impl Step {
    pub fn new(tag: TagId, kind: Kind) -> Self {
        let depends_on = Vec::new();
        Self {
            tag,
            kind,
            continues: false,
            assume: None,
            depends_on,
            id: None,
            processor: None,
            mapping: None,
        }
    }

    pub fn send(&self) -> Option<&Send> {
        match &self.kind {
            Kind::Send(send) | Kind::SendReceive(send, _) | Kind::ReceiveSend(_, send) => {
                Some(send)
            }
            Kind::Wait(_) | Kind::Receive(_) => None,
        }
    }

    /// Its receive, if it starts by waiting for a call.
    #[inline]
    pub fn listens(&self) -> Option<&Receive> {
        match &self.kind {
            Kind::Receive(receive) | Kind::ReceiveSend(receive, _) => Some(receive),
            _ => None,
        }
    }

    pub fn receive(&self) -> Option<&Receive> {
        if let Kind::SendReceive(_, receive) = &self.kind { Some(receive) } else { self.listens() }
    }
}

impl Script {
    /// Works out what follows from its steps.
    pub fn completed(mut self, partner: usize) -> Self {
        let first = self.steps.iter().find(|step| !matches!(step.kind, Kind::Wait(_)));
        self.drives = partner == CLIENT || first.is_some_and(|step| step.listens().is_none());
        let has_state = |step: &Step| {
            step.processor.as_ref().is_some_and(|processor| *processor != Processor::None)
                || step.mapping.as_ref().is_some_and(|copies| !copies.is_empty())
                || step.receive().is_some_and(|receive| !receive.extractions.is_empty())
        };
        self.remembers = self.steps.iter().any(has_state)
            || self.messages.iter().any(|source| source.is_late)
            || self.formulas.iter().any(|source| source.is_late);
        self
    }

    /// The step after the activity that a step belongs to.
    #[inline]
    pub fn activity_end(&self, step: usize) -> usize {
        step + 1 + usize::from(self.steps.get(step + 1).is_some_and(|next| next.continues))
    }

    /// The step after the exchange that a receive opens. All that a reacting track does before it
    /// listens again belongs to that exchange.
    pub fn exchange_end(&self, step: usize) -> usize {
        let later = self.steps[step + 1..].iter();
        let sequel =
            later.take_while(|next| next.listens().is_none() && (next.continues || !self.drives));
        step + 1 + sequel.count()
    }

    /// The uses of variables that can change what the track sends, or when.
    pub fn shaping_reads(&self) -> impl Iterator<Item = &Read> {
        let formulas = self.formulas.iter().zip(&self.is_condition).filter(|(_, is)| !**is);
        self.message_reads().chain(formulas.flat_map(|(source, _)| &source.reads))
    }

    /// Those of them that matter to a track which stands by, and so ignores its own `assume`.
    pub fn sending_reads(&self) -> impl Iterator<Item = &Read> {
        let ids = (0..self.formulas.len())
            .filter(|&id| !self.is_condition[id] && Some(id) != self.assume);
        self.message_reads().chain(ids.flat_map(|id| &self.formulas[id].reads))
    }

    pub fn message_reads(&self) -> impl Iterator<Item = &Read> {
        self.messages.iter().flat_map(|source| &source.reads)
    }

    pub fn reads(&self) -> impl Iterator<Item = &Read> {
        self.message_reads().chain(self.formulas.iter().flat_map(|source| &source.reads))
    }
}

/// The longest delay, about 30 years. Longer ones are cut to it, so that sums of times stay small.
const MAX_DELAY: Duration = Duration::from_secs(1_000_000_000);

/// A delay in seconds. Anything but a positive number is none.
pub fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds.max(0.0).min(MAX_DELAY.as_secs_f64()))
}

/// The reason of a fault whose send gives none.
pub const FAULT_REASON: &str = "BPELUnit Framework Generated Fault";
