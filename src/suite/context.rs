//! The variables that a track sees, and what a play remembers for them.

use ecow::EcoString;

use super::script::{Processor, Reach};
use super::test::Bindings;
use crate::velocity::{Scope, Value};
use crate::xml::{Element, Text};

/// The variables that BPELUnit defines. The first [`LATE`] of them change during a run.
pub const RESERVED: [&str; 10] = [
    "request",
    "partnerTrackReceived",
    "partnerTrackSent",
    "partnerTrackName",
    "partnerTrackURL",
    "testCaseName",
    "testCaseCount",
    "testSuiteName",
    "putName",
    "baseURL",
];
const LATE: usize = 3;

/// Whether only a run gives this variable its value.
pub fn is_late(name: &str, extracted: &[EcoString]) -> bool {
    RESERVED[..LATE].contains(&name) || extracted.iter().any(|known| known == name)
}

/// What a play keeps beyond the tracks' positions. Most plays need none of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Memory {
    /// By partner, as far as any is needed.
    tracks: Vec<TrackMemory>,
    pub extracted: Vec<Extracted>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TrackMemory {
    pub received: Vec<Element>,
    /// Only the messages that were built from templates.
    pub sent: Vec<Element>,
    /// The step whose mapping is active, and what its copies have read.
    pub mapping: Option<(usize, Vec<Text>)>,
    pub processor: Processor,
    pub has_sent_first: bool,
    /// If it received first: where to answer, and the request's id.
    pub reply_to: Option<(EcoString, Option<Text>)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Extracted {
    pub name: EcoString,
    pub reach: Reach,
    /// The partner whose track alone sees it.
    pub owner: Option<usize>,
    pub value: Value,
}

/// The values that tests have extracted for the rest of the suite.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Carried(pub(super) Vec<Extracted>);

impl Memory {
    pub fn track(&self, partner: usize) -> Option<&TrackMemory> {
        self.tracks.get(partner)
    }

    pub fn track_mut(&mut self, partner: usize) -> &mut TrackMemory {
        if self.tracks.len() <= partner {
            self.tracks.resize_with(partner + 1, TrackMemory::default);
        }
        &mut self.tracks[partner]
    }

    pub fn keep(&mut self, new: Extracted) {
        self.extracted
            .retain(|old| (&old.name, old.reach, old.owner) != (&new.name, new.reach, new.owner));
        self.extracted.push(new);
    }

    fn get(&self, partner: usize, name: &str) -> Option<Value> {
        let is_seen =
            |it: &&Extracted| it.name == name && it.owner.is_none_or(|owner| owner == partner);
        Some(self.extracted.iter().filter(is_seen).min_by_key(|it| it.reach)?.value.clone())
    }
}

/// The scope of a track's templates and expressions.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub bindings: &'a Bindings,
    pub partner: usize,
    pub memory: Option<&'a Memory>,
}

impl Scope for Context<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        let track = self.memory.and_then(|memory| memory.track(self.partner));
        let node = |literal: &Element| Value::Node(literal.clone().into());
        let partner = &self.bindings.suite.partners[self.partner];
        match name {
            "request" => track?.received.last().map(node),
            "partnerTrackReceived" => {
                Some(Value::list(track.iter().flat_map(|it| &it.received).map(node)))
            }
            "partnerTrackSent" => Some(Value::list(track.iter().flat_map(|it| &it.sent).map(node))),
            "partnerTrackName" => Some(Value::Text(partner.name.clone())),
            "partnerTrackURL" => Some(Value::Text(partner.url.clone())),
            _ => {
                let extracted = self.memory.and_then(|memory| memory.get(self.partner, name));
                extracted.or_else(|| self.bindings.get(name))
            }
        }
    }
}
