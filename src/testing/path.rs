//! The path that a process takes through a test, up to the test's first problem.

use indexmap::IndexMap;
use itertools::Itertools;

use crate::engine::{Event, Fault, FrameId, Id, Machine, Observer};
use crate::results::Waypoint;
use crate::runner::{Embedded, Terms, World};
use crate::suite::Test;
use crate::xml::Tag;

/// What only holds other activities, and so adds nothing to a path.
const CONTAINERS: [&str; 12] = [
    "process",
    "sequence",
    "scope",
    "flow",
    "if",
    "while",
    "repeatUntil",
    "forEach",
    "catch",
    "catchAll",
    "compensationHandler",
    "terminationHandler",
];

#[derive(PartialEq, Eq, Hash)]
enum Step {
    Entered,
    Decided(bool),
    Faulted(Fault),
}

/// How often each thing happened, in the order in which they first did.
#[derive(Default)]
struct Trace(IndexMap<(Id, Step), usize, foldhash::fast::RandomState>);

impl Observer for Trace {
    fn observe(&mut self, event: Event, _: &Machine, _: FrameId) {
        let key = match event {
            Event::Entered(id) => (id, Step::Entered),
            Event::Decided(condition, value) => (condition.id, Step::Decided(value)),
            Event::Faulted(id, fault) => (id, Step::Faulted(Fault::clone(fault))),
            _ => return,
        };
        *self.0.entry(key).or_default() += 1;
    }
}

pub fn of(engine: &Embedded, test: &Test, terms: Terms) -> Vec<Waypoint> {
    let stage = engine.stage(None, test, terms);
    let (mut world, mut trace) = (World::new(&stage), Trace::default());
    while world.next_step(&stage).is_some() && world.play.problem().is_none() {
        world.step(&stage, Some(&mut trace));
    }
    let waypoint = |((id, step), times): ((Id, Step), usize)| {
        let tag = engine.program.tag(id);
        let what = match step {
            Step::Entered if CONTAINERS.contains(&tag.local()) => return None,
            Step::Entered => label(tag),
            Step::Decided(value) => format!("{value}: {}", tag.text().split_whitespace().join(" ")),
            Step::Faulted(fault) => format!("{} raises {fault}", label(tag)),
        };
        Some(Waypoint { line: tag.line(), what, times })
    };
    trace.0.into_iter().filter_map(waypoint).collect()
}

fn label(activity: Tag) -> String {
    let name = activity.attribute("name").or(activity.attribute("operation"));
    [activity.local()].into_iter().chain(name).join(" ")
}
