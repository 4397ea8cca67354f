//! The graph of which activity directly follows which, from runs or from a log.

use foldhash::HashSet;
use itertools::Itertools;

use crate::results::{Conformance, Deviation, Example, FORMAT, Flow, Step};

/// One run.
pub struct Trace {
    pub name: Option<String>,
    pub inputs: Example,
    pub events: Vec<Event>,
}

pub struct Event {
    pub activity: String,
    pub time: Option<String>,
}

/// The ends of a [`Step`].
pub type Link<'a> = (Option<&'a str>, Option<&'a str>);

/// The steps of a run with these activities, its start and its end included.
pub fn steps<T: Clone>(
    activities: impl Iterator<Item = T>,
) -> impl Iterator<Item = (Option<T>, Option<T>)> {
    [None].into_iter().chain(activities.map(Some)).chain([None]).tuple_windows()
}

impl Trace {
    fn links(&self) -> impl Iterator<Item = Link<'_>> {
        steps(self.events.iter().map(|event| event.activity.as_str()))
    }
}

pub fn discover(log: &[Trace]) -> Flow {
    of_steps(log.iter().flat_map(Trace::links).counts())
}

/// The commonest steps come first.
pub(super) fn of_steps<'a>(counts: impl IntoIterator<Item = (Link<'a>, usize)>) -> Flow {
    let sorted =
        counts.into_iter().sorted_by_key(|&(link, count)| (std::cmp::Reverse(count), link));
    let step = |((from, to), count): (Link, usize)| Step {
        from: from.map(Into::into),
        to: to.map(Into::into),
        count,
    };
    Flow { steps: sorted.map(step).collect() }
}

pub(super) fn links(flow: &Flow) -> HashSet<Link<'_>> {
    flow.steps.iter().map(|step| (step.from.as_deref(), step.to.as_deref())).collect()
}

/// What is said of a step that the model does not have.
pub(super) fn unforeseen(link: Link) -> String {
    match link {
        (Some(from), Some(to)) => format!("`{to}` follows `{from}`"),
        (None, Some(to)) => format!("a run starts with `{to}`"),
        (Some(from), None) => format!("a run ends with `{from}`"),
        (None, None) => "a run has no activity".into(),
    }
}

/// The steps of a log that a model does not have, each with the shortest trace that takes it.
pub fn conform(log: &[Trace], flow: &Flow) -> Conformance {
    let known = links(flow);
    let strays = log.iter().zip(1..).flat_map(|(trace, number)| {
        trace
            .links()
            .filter(|link| !known.contains(link))
            .unique()
            .map(move |link| (link, (trace, number)))
    });
    let deviation = |(link, traces): (Link, Vec<(&Trace, usize)>)| {
        let (trace, number) =
            traces.iter().min_by_key(|it| it.0.events.len()).expect("it has a trace");
        let name = trace.name.clone().unwrap_or_else(|| number.to_string());
        let activities = trace.events.iter().map(|event| event.activity.as_str()).collect();
        let example = [("trace".into(), name.into()), ("activities".into(), activities)].into();
        Deviation { kind: "flow", text: unforeseen(link), runs: traces.len(), example }
    };
    let grouped = strays.into_group_map().into_iter().sorted_by_key(|(link, _)| *link);
    Conformance {
        format: FORMAT,
        runs: log.len(),
        deviations: grouped.map(deviation).collect(),
        warnings: Vec::new(),
    }
}
