//! What the embedded engine expects of a run. A real engine is silent both while it waits for an
//! alarm and when it is stuck, and this tells which of the two is likely.

use std::time::Duration;

use crate::engine::{Event, FrameId, Machine, Observer};
use crate::runner::{Candidate, Embedded, Run, Terms};
use crate::suite::{Output, Seen, Test};

/// A run is endless after this many more messages than four times those forecast.
const SPARE_MESSAGES: usize = 1000;

pub struct Forecast {
    pub run: Run,
    /// When the process last does anything, if doing takes no time.
    pub busy_until: Duration,
    partners: usize,
}

struct LastEvent(Duration);

impl Observer for LastEvent {
    fn observe(&mut self, _: Event, machine: &Machine, _: FrameId) {
        self.0 = machine.clock.now;
    }
}

impl Forecast {
    pub fn of(embedded: &Embedded, mutant: Option<&Candidate>, test: &Test, terms: Terms) -> Self {
        let terms = Terms { horizon: Some(test.suite().timeout()), is_judged: false, ..terms };
        let stage = embedded.stage(mutant, test, mutant.map_or(terms, |_| terms.generous()));
        let partners = test.suite().partners.len() + stage.wiring.partners.len();
        let mut last = LastEvent(Duration::ZERO);
        Self { run: stage.run(Some(&mut last)), busy_until: last.0, partners }
    }

    pub fn is_endless(&self) -> bool {
        self.run.output().endless
    }

    /// Whether a run with this output so far still has messages to send.
    pub fn promises_more_than(&self, output: &Output) -> bool {
        !self.is_endless() && self.messages(output) < self.messages(self.run.output())
    }

    /// The number of calls at which a run is taken to be endless after all.
    pub fn most_calls(&self) -> usize {
        4 * self.messages(self.run.output()) + SPARE_MESSAGES
    }

    fn messages(&self, output: &Output) -> usize {
        let received = (0..self.partners).flat_map(|partner| output.received(partner));
        received.filter(|it| matches!(it.seen, Seen::Call(_) | Seen::Response(_))).count()
    }
}
