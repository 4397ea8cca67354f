//! Playing a test that has no process: its tracks call each other.

use std::time::Duration;

use super::{Action, Answer, Play, Ticket};
use crate::suite::Test;

impl Play {
    /// Plays to the end in memory, on virtual time. A request goes to the track that its address
    /// names, and is refused if there is none.
    pub fn run_alone(&mut self, test: &Test) {
        let (suite, mut now) = (test.suite(), Duration::ZERO);
        let mut tickets: Vec<Ticket> = Vec::new();
        loop {
            match self.poll(test, now) {
                Some(Action::Send { ticket, envelope, to }) => {
                    let (port, call) = (&suite.ports[ticket.port], tickets.len() as u32);
                    tickets.push(ticket);
                    let answer = match suite.partner_at(to.as_deref().unwrap_or(&port.address)) {
                        Some(partner) => {
                            self.call(test, now, partner, port.operation, envelope, call)
                        }
                        None => Some(Answer::Refused),
                    };
                    answer.into_iter().for_each(|answer| self.respond(test, now, ticket, answer));
                }
                Some(Action::Answer { call, answer }) => {
                    self.respond(test, now, tickets[call as usize], answer)
                }
                None => match self.deadline() {
                    Some(due) => now = due,
                    None => return,
                },
            }
        }
    }
}
