//! What all the tracks of a play did, in the order of time.

use std::time::Duration;

use super::Play;
use super::journal::{Entry, Event};
use crate::suite::{Act, Test};

/// An activity as it took place. A request begins when it is sent, and an answer with its call.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub act: Act,
    pub began: Duration,
    pub ended: Duration,
}

impl Play {
    /// The exchanges of a play that kept a journal, in the order in which they began.
    pub fn timeline(&self, test: &Test) -> Vec<Exchange> {
        let (mut exchanges, mut open) = (Vec::<Exchange>::new(), Vec::<(_, usize)>::new());
        let journal = self.notes.iter().flat_map(|notes| notes.journal.iter().flatten());
        for &Entry { partner, step, at, ref event } in journal {
            let own = &test.script(partner).steps[step];
            let oldest = open.iter().position(|(place, _)| *place == (partner, step));
            let act = match (event, own.listens(), own.send(), oldest) {
                (Event::Received(..), Some(receive), ..) => Act::new(receive.port, false, None),
                (Event::Sent(envelope), None, Some(send), _) => {
                    Act::new(send.port, true, Some(envelope.payload.clone()))
                }
                (Event::Sent(envelope), Some(_), _, Some(oldest)) => {
                    let Exchange { act, began, .. } = &mut exchanges[open[oldest].1];
                    (act.payload, act.delay) = (Some(envelope.payload.clone()), at - *began);
                    continue;
                }
                (Event::Ended, _, _, Some(oldest)) => {
                    exchanges[open.remove(oldest).1].ended = at;
                    continue;
                }
                _ => continue,
            };
            open.push(((partner, step), exchanges.len()));
            exchanges.push(Exchange { act, began: at, ended: at });
        }
        exchanges
    }
}
