//! Event logs in XES (IEEE 1849).

use std::io::{self, Write};
use std::path::Path;

use serde_json::Value;

use super::flow::{Event, Trace};
use crate::diagnostic::Result;
use crate::xml::{Document, Tag, escape_attribute};

const NAME: &str = "concept:name";
const TIME: &str = "time:timestamp";
const TRANSITION: &str = "lifecycle:transition";

const HEAD: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<log xes.version="1849-2016" xes.features="" xmlns="http://www.xes-standard.org/">
  <extension name="Concept" prefix="concept" uri="http://www.xes-standard.org/concept.xesext"/>
  <extension name="Time" prefix="time" uri="http://www.xes-standard.org/time.xesext"/>
  <classifier name="Activity" keys="concept:name"/>"#;

pub fn write(file: &mut dyn Write, log: &[Trace]) -> io::Result<()> {
    let attribute = |kind: &str, key: &str, value: &str| {
        format!(r#"<{kind} key="{}" value="{}"/>"#, escape_attribute(key), escape_attribute(value))
    };
    writeln!(file, "{HEAD}")?;
    for (trace, number) in log.iter().zip(1..) {
        writeln!(file, "  <trace>\n    {}", attribute("string", NAME, &format!("run {number}")))?;
        for (name, value) in &trace.inputs {
            let written = match value {
                Value::String(text) => attribute("string", name, text),
                Value::Bool(_) => attribute("boolean", name, &value.to_string()),
                Value::Number(_) => attribute("float", name, &value.to_string()),
                _ => continue,
            };
            writeln!(file, "    {written}")?;
        }
        for Event { activity, time } in &trace.events {
            let time = time.as_ref().map(|time| attribute("date", TIME, time)).unwrap_or_default();
            writeln!(file, "    <event>{}{time}</event>", attribute("string", NAME, activity))?;
        }
        writeln!(file, "  </trace>")?;
    }
    writeln!(file, "</log>")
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
