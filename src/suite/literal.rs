//! Tests that are made in memory, of literal messages and with no checks.

use std::sync::Arc;
use std::time::Duration;

use super::recipe::{Content, Message, Source};
use super::script::{Delay, Kind, Receive, Script, Send, Step};
use super::test::{Bindings, Parts, Track};
use super::{Case, PortId, Suite, Test};
use crate::diagnostic::Place;
use crate::soap::Payload;
use crate::xml::TagId;

/// An activity of a track: a request, or the taking of a call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Act {
    pub port: PortId,
    pub is_request: bool,
    /// What it sends, unless it takes a one-way call.
    pub payload: Option<Payload>,
    /// How long the track waits before the activity, and how long before it sends.
    pub wait: Duration,
    pub delay: Duration,
}

impl Act {
    pub fn new(port: PortId, is_request: bool, payload: Option<Payload>) -> Self {
        Self { port, is_request, payload, wait: Duration::ZERO, delay: Duration::ZERO }
    }
}

impl Script {
    pub(super) fn literal(suite: &Suite, tag: TagId, place: &Place, acts: &[Act]) -> Self {
        let mut script = Self::default();
        for &Act { port, is_request, ref payload, wait, delay } in acts {
            let operation = suite.ports[port].operation.name;
            let receive =
                Receive { port, operation, fault: None, conditions: 0..0, extractions: Vec::new() };
            let send = payload.as_ref().map(|payload| {
                let (literal, fault) = match payload {
                    Payload::Data(literal) => (literal, None),
                    Payload::Fault(it) => (&it.detail, Some((it.code, it.reason.clone()))),
                };
                let content = Content::Data(literal.clone());
                let (recipe, place) = (Ok(Message { content, port, wrapper: None }), place.clone());
                script.messages.push(Source { recipe, place, reads: Vec::new(), is_late: false });
                let (message, delay) = (script.messages.len() - 1, Delay::Sequence(vec![delay]));
                Send { port, message, fault, delay, transport_options: Vec::new() }
            });
            let kind = match (send, is_request, &suite.ports[port].bound.operation.output) {
                (None, ..) => Kind::Receive(receive),
                (Some(send), false, _) => Kind::ReceiveSend(receive, send),
                (Some(send), true, None) => Kind::Send(send),
                (Some(send), true, Some(_)) => Kind::SendReceive(send, receive),
            };
            let kinds = (!wait.is_zero()).then_some(Kind::Wait(wait)).into_iter().chain([kind]);
            script.steps.extend(kinds.map(|kind| Step::new(tag, kind)));
        }
        script
    }
}

impl Test {
    /// A test with a track for each partner, and perhaps more that only make requests. The first
    /// `standing_by` tracks do nothing but answer when they are called.
    pub fn literal(suite: &Suite, tracks: &[Vec<Act>], standing_by: usize) -> Self {
        let (name, tag) = (ecow::EcoString::inline("generated"), suite.document.root().id());
        let case =
            Case { name: name.clone(), tag, scripts: vec![], data: None, set_up: None, rounds: 1 };
        let (case, replaced, scripted) = (Arc::new(case), None, None);
        let bindings =
            Bindings { suite: suite.clone(), case, row: 0, round: 0, replaced, scripted };
        let place = suite.place(tag);
        let track = |(partner, acts): (usize, &Vec<Act>)| {
            let script = Arc::new(Script::literal(suite, tag, &place, acts).completed(partner));
            let mut track = Track::new(&script, bindings.context(partner, None));
            if partner < standing_by && !acts.is_empty() {
                track.changes_mut().lender = Some(bindings.clone());
            }
            track
        };
        let tracks = tracks.iter().enumerate().map(track).collect();
        let (flaw, outages, carried) = Default::default();
        Self(Arc::new(Parts { name, bindings, tracks, flaw, is_source: false, outages, carried }))
    }
}
