//! Lays the conversations over one another, as the tracks of one test case with a row for each.

use std::time::Duration;

use itertools::Itertools;

use super::conversation::{Conversation, Exchange};
use crate::engine::Program;

const CLIENT_NAME: &str = "client";

pub struct Track<'a> {
    pub name: String,
    pub steps: Vec<Step<'a>>,
}

/// An activity of a track.
pub struct Step<'a> {
    /// Its exchange in the first row that has it. The others differ only in their texts.
    pub exchange: &'a Exchange<'a>,
    pub delay: Duration,
    pub rows: Vec<usize>,
}

impl Track<'_> {
    pub fn is_used_by(&self, row: usize) -> bool {
        self.steps.iter().any(|step| step.rows.contains(&row))
    }
}

impl Step<'_> {
    pub fn expects_fault(&self) -> bool {
        matches!(self.exchange.received, Some(Err(_)))
    }

    fn is_like(&self, other: &Self) -> bool {
        let outline = |step: &Self| {
            let Exchange { place, sent, sent_fault, .. } = step.exchange;
            let draft = sent.as_ref().map(|sent| std::ptr::from_ref(sent.draft));
            (*place, draft, *sent_fault, step.expects_fault(), step.delay)
        };
        outline(self) == outline(other)
    }
}

/// The client's track, then one for each partner link that the process can use.
pub fn lay_out<'a>(program: &Program, rows: &'a [Conversation<'a>]) -> Vec<Track<'a>> {
    let mut tracks = vec![Track { name: CLIENT_NAME.into(), steps: Vec::new() }];
    let links = 0..program.interface.links.len();
    let homes = links.map(|link| index_of(&mut tracks, track_name(program, link))).collect_vec();
    for (row, conversation) in rows.iter().enumerate() {
        // For each track: where its next step may be, and the exchange of its last one.
        let mut progress: Vec<(usize, Option<&Exchange>)> = Vec::new();
        for (at, exchange) in conversation.exchanges.iter().enumerate() {
            let mut track = homes[exchange.place.route.link()];
            let is_called_meanwhile = conversation.exchanges[at + 1..exchange.answered_before]
                .iter()
                .any(|call| !call.place.is_request && homes[call.place.route.link()] == track);
            // A track does one thing at a time, so a request that would block it goes to a spare.
            for spare in 2.. {
                let is_busy = progress
                    .get(track)
                    .and_then(|it| it.1)
                    .is_some_and(|last| last.answered_before > at);
                if !exchange.place.is_request || !is_busy && (spare > 2 || !is_called_meanwhile) {
                    break;
                }
                track = index_of(&mut tracks, &format!("{CLIENT_NAME}{spare}"));
            }
            progress.resize(tracks.len(), Default::default());
            let (next, last) = progress[track];
            let waited =
                exchange.began.saturating_sub(last.map_or(Duration::ZERO, |last| last.ended));
            let delay = if exchange.place.is_request { waited } else { Duration::ZERO };
            let at =
                merge(&mut tracks[track].steps, next, Step { exchange, delay, rows: vec![row] });
            progress[track] = (at + 1, Some(exchange));
        }
    }
    tracks
}

/// The client plays the links that start the process or only call it, as far as their port types
/// tell them apart. Any other is played by a partner of its name.
fn track_name(program: &Program, index: usize) -> &'static str {
    let links = &program.interface.links;
    let offered = |index: usize| links[index].my_role.as_ref().map(|role| role.name);
    let starts = program.variant().starts().iter().any(|(_, route)| route.link() == index);
    let is_shared =
        (0..links.len()).any(|other| other != index && offered(other) == offered(index));
    let is_first = program.variant().starts().first().is_some_and(|it| it.1.link() == index);
    match (starts || links[index].partner_role.is_none()) && (is_first || !is_shared) {
        true => CLIENT_NAME,
        false => links[index].name.local(),
    }
}

fn index_of(tracks: &mut Vec<Track>, name: &str) -> usize {
    tracks.iter().position(|track| track.name.eq_ignore_ascii_case(name)).unwrap_or_else(|| {
        tracks.push(Track { name: name.into(), steps: Vec::new() });
        tracks.len() - 1
    })
}

/// Joins a step with its like at or after `from`, or else puts it there, after its alternatives.
fn merge<'a>(steps: &mut Vec<Step<'a>>, from: usize, step: Step<'a>) -> usize {
    if let Some(at) = (from..steps.len()).find(|&at| steps[at].is_like(&step)) {
        steps[at].rows.extend(step.rows);
        return at;
    }
    let is_alternative = |other: &&Step| other.exchange.place == step.exchange.place;
    let at = from + steps[from..].iter().take_while(is_alternative).count();
    steps.insert(at, step);
    at
}
