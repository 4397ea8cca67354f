//! Event logs in XES (IEEE 1849).

use std::io::{self, Write};
use std::iter::once;
use std::path::Path;

use serde_json::Value;
use xmltree::{Element, EmitterConfig, XMLNode};

use super::flow::{Event, Trace};
use crate::diagnostic::Result;
use crate::xml::{Document, Tag};

const NAME: &str = "concept:name";
const TIME: &str = "time:timestamp";
const TRANSITION: &str = "lifecycle:transition";

const XES: &str = "http://www.xes-standard.org/";

fn element<const N: usize>(
    name: &str,
    attributes: [(&str, &str); N],
    children: impl IntoIterator<Item = Element>,
) -> Element {
    Element {
        attributes: attributes
            .into_iter()
            .map(|(name, value)| (name.into(), value.into()))
            .collect(),
        children: children.into_iter().map(XMLNode::Element).collect(),
        ..Element::new(name)
    }
}

fn attribute(kind: &str, key: &str, value: &str) -> Element {
    element(kind, [("key", key), ("value", value)], [])
}

pub fn write(file: &mut dyn Write, log: &[Trace]) -> io::Result<()> {
    let extension = |name, prefix| {
        element(
            "extension",
            [("name", name), ("prefix", prefix), ("uri", &format!("{XES}{prefix}.xesext"))],
            [],
        )
    };
    let input = |(name, value): (&String, &Value)| match value {
        Value::String(text) => Some(attribute("string", name, text)),
        Value::Bool(_) => Some(attribute("boolean", name, &value.to_string())),
        Value::Number(_) => Some(attribute("float", name, &value.to_string())),
        _ => None,
    };
    let event = |Event { activity, time }: &Event| {
        let time = time.as_ref().map(|time| attribute("date", TIME, time));
        element("event", [], once(attribute("string", NAME, activity)).chain(time))
    };
    let trace = |(trace, number): (&Trace, usize)| {
        let name = once(attribute("string", NAME, &format!("run {number}")));
        element(
            "trace",
            [],
            name.chain(trace.inputs.iter().filter_map(input)).chain(trace.events.iter().map(event)),
        )
    };
    let head = [
        extension("Concept", "concept"),
        extension("Time", "time"),
        element("classifier", [("name", "Activity"), ("keys", NAME)], []),
    ];
    let children = head.into_iter().chain(log.iter().zip(1..).map(trace));
    let root = element(
        "log",
        [("xes.version", "1849-2016"), ("xes.features", ""), ("xmlns", XES)],
        children,
    );
    root.write_with_config(file, EmitterConfig::new().perform_indent(true))
        .map_err(io::Error::other)
}

/// The names of the traces and of their events. An event with a life cycle counts when it completes.
pub fn read(path: &Path) -> Result<Vec<Trace>> {
    let document = Document::read(path)?;
    let root = document.root();
    if root.local() != "log" || root.child("trace").is_none() {
        return Err(root.error("this is not a `log` with a `trace`").help("export the log as XES"));
    }
    let completes = |event: &Tag| {
        value(*event, TRANSITION).is_none_or(|it| it.eq_ignore_ascii_case("complete"))
    };
    let event = |event: Tag| {
        let nameless = || {
            event
                .error(format!("this event has no `{NAME}`"))
                .help("give each event its activity's name")
        };
        Ok(Event { activity: value(event, NAME).ok_or_else(nameless)?.into(), time: None })
    };
    let trace = |trace: Tag| {
        let events = trace.named("event").filter(completes).map(event).collect::<Result<_>>()?;
        Ok(Trace { name: value(trace, NAME).map(Into::into), inputs: Default::default(), events })
    };
    root.named("trace").map(trace).collect()
}

fn value<'a>(owner: Tag<'a>, key: &str) -> Option<&'a str> {
    owner.children().find(|child| child.attribute("key") == Some(key))?.attribute("value")
}
