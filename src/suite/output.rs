//! What the outside sees of a run, and whether two runs look the same.

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::{EitherOrBoth, Itertools};
use smallvec::SmallVec;

use super::{CLIENT, Operation, Suite};
use crate::schema::{Declared, Difference, Schema};
use crate::soap::{Envelope, Fault, Payload};
use crate::wsdl::BoundOperation;
use crate::xml::{Element, Name, ns};

/// What each partner saw, in order. The order across partners, and all times, are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Output {
    /// By partner, up to the last that saw anything.
    tracks: SmallVec<[Track; 3]>,
    /// Whether the process ran on without end.
    pub endless: bool,
}

/// What one partner saw. Most see one thing; a longer list is shared by the forks of a run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Track {
    Empty,
    One(Received),
    Many(Arc<Vec<Received>>),
}

impl Track {
    #[inline]
    fn push(&mut self, received: Received) {
        match self {
            Self::Empty => *self = Self::One(received),
            Self::One(first) => *self = Self::Many(vec![first.clone(), received].into()),
            Self::Many(all) => Arc::make_mut(all).push(received),
        }
    }

    #[inline]
    fn all(&self) -> &[Received] {
        match self {
            Self::Empty => &[],
            Self::One(only) => std::slice::from_ref(only),
            Self::Many(all) => all,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Received {
    pub operation: Operation,
    pub seen: Seen,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Seen {
    Call(Envelope),
    /// The reply or fault that answered the track's request.
    Response(Envelope),
    /// The track's request was turned away.
    Refusal,
    /// The track's request got no reply in time.
    Silence,
    /// The answer came after all, when the track had stopped waiting.
    LateResponse,
}

impl Seen {
    fn envelope(&self) -> Option<&Envelope> {
        if let Self::Call(envelope) | Self::Response(envelope) = self {
            Some(envelope)
        } else {
            None
        }
    }

    fn literal(&self) -> Option<&Element> {
        if let Payload::Data(literal) = &self.envelope()?.payload { Some(literal) } else { None }
    }
}

impl fmt::Display for Received {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let operation = self.operation.name;
        match &self.seen {
            Seen::Call(_) => write!(f, "a call of `{operation}`"),
            Seen::Response(Envelope { payload: Payload::Fault(fault), .. }) => {
                write!(f, "the fault `{}` from `{operation}`", fault.code.local())
            }
            Seen::Response(_) => write!(f, "a reply from `{operation}`"),
            Seen::Refusal => write!(f, "a refusal of `{operation}`"),
            Seen::Silence => write!(f, "no reply from `{operation}`"),
            Seen::LateResponse => write!(f, "a late reply from `{operation}`"),
        }
    }
}

/// An envelope without its WS-Addressing headers, which hold generated ids and addresses.
#[inline]
pub(super) fn visible(envelope: &Envelope) -> Envelope {
    if envelope.headers.is_empty() {
        return envelope.payload.clone().into();
    }
    let is_own = |header: &&Element| {
        ![ns::ADDRESSING, ns::ADDRESSING_2003].contains(&header.name().namespace())
    };
    let headers = envelope.headers.iter().filter(is_own).cloned().collect();
    Envelope { headers, payload: envelope.payload.clone() }
}

impl Output {
    /// The output of a run in which the client made one request, and nothing else was seen.
    pub fn answered(operation: Operation, answer: Payload) -> Self {
        let mut output = Self::default();
        output.record(CLIENT, operation, Seen::Response(answer.into()));
        output
    }

    #[inline]
    pub(super) fn record(&mut self, partner: usize, operation: Operation, seen: Seen) {
        while self.tracks.len() <= partner {
            self.tracks.push(Track::Empty);
        }
        self.tracks[partner].push(Received { operation, seen });
    }

    /// All that a partner saw.
    pub fn received(&self, partner: usize) -> &[Received] {
        self.tracks.get(partner).map_or(&[], Track::all)
    }

    /// All that anyone saw.
    pub fn all_received(&self) -> impl Iterator<Item = &Received> {
        self.tracks.iter().flat_map(Track::all)
    }

    /// The literals that a partner received.
    pub fn sent(&self, partner: usize) -> impl Iterator<Item = &Element> + Clone {
        self.received(partner).iter().filter_map(|received| received.seen.literal())
    }

    /// How the client's last request ended or, if its requests are all one-way, its last callback.
    pub fn answer(&self) -> Option<&Received> {
        let received = self.received(CLIENT);
        received.iter().rfind(|it| !matches!(it.seen, Seen::Call(_))).or(received.last())
    }

    /// The literal of the [`answer`](Self::answer), if that is a normal reply.
    pub fn reply(&self) -> Option<&Element> {
        self.answer()?.seen.literal()
    }

    /// The [`answer`](Self::answer), if that is a fault.
    pub fn fault(&self) -> Option<&Fault> {
        if let Payload::Fault(fault) = &self.answer()?.seen.envelope()?.payload {
            Some(fault)
        } else {
            None
        }
    }

    /// Whether the two say the same, however their messages are spelt.
    #[inline]
    pub fn same(&self, other: &Self, comparer: &Comparer) -> bool {
        let same_track = |(a, b): (&Track, &Track)| {
            let (a, b) = (a.all(), b.all());
            std::ptr::eq(a, b)
                || (a.len() == b.len() && a.iter().zip(b).all(|(a, b)| comparer.same(a, b)))
        };
        self.endless == other.endless
            && self.tracks.len() == other.tracks.len()
            && self.tracks.iter().zip(&other.tracks).all(same_track)
    }

    /// Says what `other` shows where it first departs from this output.
    pub fn first_difference(&self, other: &Self, comparer: &Comparer) -> Option<String> {
        match (self.endless, other.endless) {
            (false, true) => return Some("the process runs on without end".into()),
            (true, false) => return Some("the process ends instead of running on".into()),
            _ => {}
        }
        let (partner, pair) = self.first_mismatch(other, comparer)?;
        let difference = match pair {
            EitherOrBoth::Both(old, new) => comparer.difference(old, new),
            EitherOrBoth::Left(old) => format!("nothing instead of {old}"),
            EitherOrBoth::Right(new) => format!("{new} as well"),
        };
        let name =
            comparer.suite.partners.get(partner).map_or("an undeclared partner", |it| &it.name);
        Some(format!("{name} gets {difference}"))
    }

    /// What each output has where they first differ, as indented XML or in words.
    pub fn first_differing_messages(
        &self,
        other: &Self,
        comparer: &Comparer,
    ) -> Option<[String; 2]> {
        let (old, new) = self.first_mismatch(other, comparer)?.1.left_and_right();
        let show = |received: &Received| match received.seen.envelope() {
            Some(envelope) => format!("{:#}", envelope.payload.view().elements().format("\n")),
            None => format!("({received})"),
        };
        Some([old, new].map(|received| received.map_or("(nothing)".into(), show)))
    }

    fn first_mismatch<'a>(
        &'a self,
        other: &'a Self,
        comparer: &Comparer,
    ) -> Option<(usize, EitherOrBoth<&'a Received>)> {
        (0..self.tracks.len().max(other.tracks.len())).find_map(|partner| {
            let mut pairs = self.received(partner).iter().zip_longest(other.received(partner));
            let mismatch =
                pairs.find(|pair| !pair.clone().both().is_some_and(|(a, b)| comparer.same(a, b)));
            Some((partner, mismatch?))
        })
    }
}

/// Compares messages by the types that a suite's WSDLs give them.
pub struct Comparer {
    suite: Suite,
    /// Each operation, and the partner whose contracts define it.
    operations: HashMap<Operation, (usize, BoundOperation)>,
    unordered: Vec<Name>,
}

/// Two trees to compare, and their declaration.
type Pair<'a> = (&'a Element, &'a Element, Declared);

impl Comparer {
    /// The order of the children of the `unordered` elements makes no difference.
    pub fn new(suite: &Suite, unordered: &[Name]) -> Self {
        let mut operations = HashMap::default();
        for port in &suite.ports {
            operations.entry(port.operation).or_insert_with(|| (port.partner, port.bound.clone()));
        }
        for (index, partner) in suite.partners.iter().enumerate() {
            for defined in partner.contracts.port_types.values().flat_map(|it| &it.operations) {
                let operation = Operation::new(defined.port_type, defined.name);
                operations
                    .entry(operation)
                    .or_insert_with(|| (index, partner.contracts.bound(defined)));
            }
        }
        Self { suite: suite.clone(), operations, unordered: unordered.to_vec() }
    }

    #[inline]
    fn same(&self, a: &Received, b: &Received) -> bool {
        a == b
            || self.contents(a, b).is_some_and(|(schema, mut pairs)| {
                pairs.all(|(a, b, declared)| schema.same(a, b, declared, &self.unordered))
            })
    }

    /// Words the difference between two things that are not the same.
    fn difference(&self, old: &Received, new: &Received) -> String {
        let found = self.contents(old, new).and_then(|(schema, mut pairs)| {
            pairs.find_map(|(a, b, declared)| schema.difference(a, b, declared, &self.unordered))
        });
        match found {
            Some(Difference { path, left, right }) => {
                let path = path.strip_prefix("/literalData/").unwrap_or(&path);
                format!("{new} with {right} instead of {left} at {path}")
            }
            None if old.to_string() == new.to_string() => format!("{new}, but another one"),
            None => format!("{new} instead of {old}"),
        }
    }

    /// The trees of two messages that are alike in all else, and the schema that declares them.
    fn contents<'a>(
        &'a self,
        a: &'a Received,
        b: &'a Received,
    ) -> Option<(&'a Schema, impl Iterator<Item = Pair<'a>>)> {
        let (x, y, is_call) = match (&a.seen, &b.seen) {
            _ if a.operation != b.operation => return None,
            (Seen::Call(x), Seen::Call(y)) => (x, y, true),
            (Seen::Response(x), Seen::Response(y)) => (x, y, false),
            _ => return None,
        };
        let known = self.operations.get(&a.operation);
        let bound = known.map(|(_, bound)| bound);
        let (left, right, ty) = match (&x.payload, &y.payload) {
            _ if x.headers.iter().count() != y.headers.iter().count() => return None,
            (Payload::Data(left), Payload::Data(right)) => {
                let ty =
                    bound.and_then(
                        |BoundOperation { operation, input, output, .. }| match is_call {
                            true => Some(operation.input.literal_type(input.style())),
                            false => Some(operation.output.as_ref()?.literal_type(output.style())),
                        },
                    );
                (left, right, ty)
            }
            (Payload::Fault(left), Payload::Fault(right))
                if (left.code, &left.reason) == (right.code, &right.reason) =>
            {
                let declared =
                    bound.and_then(|it| it.operation.fault(left.in_process(&it.operation).0));
                (&left.detail, &right.detail, declared.map(|fault| fault.message.ty))
            }
            _ => return None,
        };
        let headers = x.headers.iter().zip(y.headers.iter()).map(|(x, y)| (x, y, Declared::ANY));
        let schema = &self.suite.partners[known.map_or(CLIENT, |it| it.0)].contracts.schema;
        Some((
            schema,
            [(left, right, ty.map_or(Declared::ANY, Declared::Type))].into_iter().chain(headers),
        ))
    }
}
