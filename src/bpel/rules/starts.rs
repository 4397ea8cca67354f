//! Rules about the activities that create an instance.

use itertools::Itertools;

use super::Checker;
use crate::bpel::{activities, correlation_set, declarations, is_start, walk};
use crate::xml::Tag;

const TOO_EARLY: &str = "only `scope`, `flow` and `sequence` may come before or beside an activity that creates the instance";

impl Checker<'_> {
    pub(super) fn start_activities(&mut self) {
        let root = self.process.root();
        let (starts, others): (Vec<_>, Vec<_>) =
            first_activities(root).partition(|tag| is_start(*tag));
        if starts.is_empty() && !walk(root).any(is_start) {
            let message = "the process needs a `receive` or a `pick` with createInstance=\"yes\"";
            return self.report("SA00015", root, message);
        }
        for early in others.into_iter().filter(|tag| tag.local() != "extensionActivity") {
            self.report("SA00056", early, TOO_EARLY);
        }
        if starts.len() > 1 {
            self.shared_correlations(&starts);
        }
    }

    pub(super) fn late_start(&mut self, tag: Tag) {
        if !is_start(tag) {
            return;
        }
        let is_first = |(inner, outer): (Tag, Tag)| {
            inner.child("targets").is_none() && opening(outer).contains(&inner)
        };
        if !tag.lineage().tuple_windows().all(is_first) {
            self.report("SA00056", tag, TOO_EARLY);
        }
        if let Some(alarm) = tag.child("onAlarm") {
            self.report(
                "SA00062",
                alarm,
                "a `pick` that creates the instance cannot have an `onAlarm`",
            );
        }
    }

    fn shared_correlations(&mut self, starts: &[Tag]) {
        let receivers = starts.iter().flat_map(|start| {
            start.named("onMessage").chain((start.local() == "receive").then_some(*start))
        });
        let uses =
            receivers.map(|tag| declarations(tag, "correlation").collect_vec()).collect_vec();
        let set_of = |correlation: &Tag| {
            Some(correlation_set(*correlation, correlation.attribute("set")?)?.id())
        };
        let is_shared = |correlation: &&Tag| {
            uses.iter().all(|others| others.iter().map(set_of).contains(&set_of(correlation)))
        };
        let shared = uses.iter().flatten().filter(is_shared).collect_vec();
        if shared.is_empty() && uses.iter().any(|correlations| !correlations.is_empty()) {
            self.report("SA00057", starts[1], "all start activities must share a correlation set");
        }
        for correlation in
            shared.into_iter().filter(|tag| tag.attribute("initiate") != Some("join"))
        {
            let message =
                "a correlation set that the start activities share needs initiate=\"join\"";
            self.report("SA00057", *correlation, message);
        }
    }
}

/// The activities that begin as soon as this one does, if it only holds others.
fn opening(tag: Tag) -> impl Iterator<Item = Tag> {
    let count = match tag.local() {
        "flow" => usize::MAX,
        "process" | "scope" | "sequence" => 1,
        _ => 0,
    };
    activities(tag).take(count)
}

/// The activities that do something and wait for no other.
fn first_activities(root: Tag) -> impl Iterator<Item = Tag> {
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        loop {
            let tag = pending.pop()?;
            if !matches!(tag.local(), "process" | "scope" | "sequence" | "flow") {
                return Some(tag);
            }
            let inner = opening(tag).filter(|inner| inner.child("targets").is_none()).collect_vec();
            pending.extend(inner.into_iter().rev());
        }
    })
}
