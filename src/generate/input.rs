//! All that the world does to a process in one run, and the two tests that act it out.

use std::time::Duration;

use crate::soap::Payload;
use crate::suite::{Act, Exchange, PortId, Suite};
use crate::xml::Element;

/// Requests that are due at once are this far apart, so that their order is kept.
const INSTANT: Duration = Duration::from_nanos(1);
/// The longest `wait` that a suite can hold.
const MAX_WAIT: Duration = Duration::from_millis(i32::MAX as u64);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Input {
    /// A request's delay counts from the request before it. A call gets the next answer of its
    /// port, or else the last.
    pub acts: Vec<Act>,
    /// The ports at which every call is refused.
    pub outages: Vec<PortId>,
}

impl Input {
    /// The input under which a run goes like this.
    pub fn of(timeline: &[Exchange], outages: Vec<PortId>) -> Self {
        let mut last = Duration::ZERO;
        let act = |Exchange { act, began, .. }: &Exchange| match act.is_request {
            true => {
                Act { delay: whole(*began - std::mem::replace(&mut last, *began)), ..act.clone() }
            }
            false => act.clone(),
        };
        Self { acts: timeline.iter().map(act).collect(), outages }
    }

    /// Roughly how many bytes it sends.
    pub fn weight(&self) -> usize {
        self.acts.iter().filter_map(content).map(Element::weight).sum()
    }

    /// The index of each request, and when it is sent.
    pub fn requests(&self) -> impl Iterator<Item = (usize, Duration)> {
        let requests = self.acts.iter().enumerate().filter(|(_, act)| act.is_request);
        requests.scan(Duration::ZERO, |time, (index, act)| {
            *time += act.delay + INSTANT;
            Some((index, *time))
        })
    }

    /// Tracks that suit any path: `callees` that stand by, with the spare answers where the input
    /// has none, and then one for each request, so that nothing waits for anything else.
    pub fn loose_tracks(&self, suite: &Suite, callees: usize, spares: &[Act]) -> Vec<Vec<Act>> {
        let mut tracks = vec![Vec::new(); callees];
        let answers = self.acts.iter().filter(|act| !act.is_request);
        let spares = spares.iter().filter(|it| !answers.clone().any(|own| own.port == it.port));
        for answer in answers.clone().chain(spares) {
            if !self.outages.contains(&answer.port) {
                tracks[suite.ports[answer.port].partner].push(answer.clone());
            }
        }
        let request = |(index, delay): (usize, _)| vec![Act { delay, ..self.acts[index].clone() }];
        tracks.extend(self.requests().map(request));
        tracks
    }
}

/// Tracks as BPELUnit wants them, one for each partner, that expect just these exchanges.
pub fn strict_tracks(timeline: &[Exchange], suite: &Suite) -> Vec<Vec<Act>> {
    let mut tracks = vec![Vec::new(); suite.partners.len()];
    let mut free = vec![Duration::ZERO; tracks.len()];
    for Exchange { act, began, ended } in timeline {
        let (partner, mut act) = (suite.ports[act.port].partner, act.clone());
        let idle = whole(began.saturating_sub(free[partner]));
        if act.is_request {
            act.delay = idle;
        } else if idle >= suite.timeout() {
            act.wait = whole(idle - suite.timeout() / 2).min(MAX_WAIT);
        }
        free[partner] = free[partner].max(*ended);
        tracks[partner].push(act);
    }
    tracks
}

/// To the nearest millisecond.
pub fn whole(time: Duration) -> Duration {
    Duration::from_millis((time + Duration::from_micros(500)).as_millis() as u64)
}

/// The literal that an act sends, or the detail of its fault.
pub fn content(act: &Act) -> Option<&Element> {
    Some(match act.payload.as_ref()? {
        Payload::Data(literal) => literal,
        Payload::Fault(fault) => &fault.detail,
    })
}

pub fn content_mut(act: &mut Act) -> Option<&mut Element> {
    Some(match act.payload.as_mut()? {
        Payload::Data(literal) => literal,
        Payload::Fault(fault) => &mut std::sync::Arc::make_mut(fault).detail,
    })
}
