//! Adds cases to a suite's text. The rest stays as its author wrote it, but for its paths.

use std::ops::Range;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::input::content;
use super::trial::Expected;
use crate::files::relative;
use crate::soap::Payload;
use crate::suite::{self, Act, CLIENT, Suite};
use crate::xml::{Element, Name, Tag, Text, escape_attribute, escape_text, ns};
use crate::xpath::syntax::quote;

const REVIEW: &str = "The conditions say what the process did when this case was generated. \
    Check that it is what the process should do, then remove this property.";
/// The most values of one message that are checked.
const MAX_CONDITIONS: usize = 200;

/// A service, a port and an operation.
pub type Address = (Name, String, &'static str);

#[derive(Clone)]
pub struct Writer<'a> {
    suite: &'a Suite,
    section: Tag<'a>,
    /// The prefixes that the new cases need and the suite lacks.
    prefixes: Vec<(String, &'static str)>,
    partners: Vec<(String, PathBuf)>,
    cases: Vec<String>,
    /// Indentation reads better, but a process can see it.
    pub indents_messages: bool,
}

impl<'a> Writer<'a> {
    pub fn new(suite: &'a Suite) -> Self {
        let section = suite.document.root().child("testCases").expect("a suite has cases");
        let (prefixes, partners, cases) = Default::default();
        Self { suite, section, prefixes, partners, cases, indents_messages: true }
    }

    pub fn declare(&mut self, partner: &str, wsdl: &Path) {
        self.partners.push((partner.into(), wsdl.into()));
    }

    /// Adds a case that only names these operations.
    pub fn listing(&mut self, tracks: &[(String, Vec<Address>)]) {
        let mut tracks = tracks.to_vec();
        tracks.push((self.suite.partners[CLIENT].name.to_string(), Vec::new()));
        let tracks = tracks.iter().unique_by(|track| &track.0).map(|(partner, addresses)| {
            let activities = addresses.iter().map(|address| {
                let attributes = self.address(address);
                self.tag("receiveOnly", &attributes, &[])
            });
            let activities = activities.collect_vec();
            self.track(partner, &activities)
        });
        let tracks = tracks.collect_vec();
        self.add("Every operation", Vec::new(), tracks);
    }

    /// Adds a case, and gives its name. `wide` is the suite whose ports the acts use.
    pub fn case(
        &mut self,
        wide: &Suite,
        kills: &[String],
        tracks: &[Vec<(Act, Expected)>],
    ) -> String {
        let mut written = Vec::new();
        for (index, (acts, partner)) in tracks.iter().zip(&wide.partners).enumerate() {
            if acts.is_empty() && index != CLIENT {
                continue;
            }
            let is_declared = self.partners.iter().any(|it| it.0 == partner.name.as_str());
            if index >= self.suite.partners.len() && !is_declared {
                self.declare(&partner.name, &partner.contracts.documents[0].file().path);
            }
            let activities = acts.iter().flat_map(|(act, it)| self.activities(wide, act, it));
            let activities = activities.collect_vec();
            written.push(self.track(&partner.name, &activities));
        }
        let name = match kills {
            [first, second, _, _, ..] => format!("{first}, {second} and {} more", kills.len() - 2),
            _ => kills.join(", "),
        };
        let properties = [("review", REVIEW), ("kills", &kills.join(" "))]
            .map(|(name, text)| self.leaf("property", &attribute("name", name), text));
        self.add(&format!("Kills {name}"), properties.into(), written)
    }

    fn add(&mut self, name: &str, mut parts: Vec<String>, tracks: Vec<String>) -> String {
        let is_taken =
            |name: &str| self.section.children().any(|it| it.attribute("name") == Some(name));
        let mut names =
            [name.into()].into_iter().chain((2..).map(|number| format!("{name} ({number})")));
        let name: String = names.find(|it: &String| !is_taken(it)).expect("numbers never run out");
        // A case with no data of its own would run once for each of the suite's rows.
        if self
            .suite
            .document
            .root()
            .child("setUp")
            .is_some_and(|it| it.child("dataSource").is_some())
        {
            let rows = self.leaf("property", &attribute("name", "iteratedVars"), "once");
            let contents = self.leaf("contents", "", "#set($once = [1])");
            let source = self.tag("dataSource", &attribute("type", "velocity"), &[rows, contents]);
            parts.push(self.tag("setUp", "", &[source]));
        }
        parts.extend(tracks);
        let mut attributes = attribute("name", &name) + &attribute("vary", "false");
        if self.section.namespaces().uri("").is_some_and(|default| !default.is_empty()) {
            attributes += &attribute("xmlns", "");
        }
        let case = self.tag("testCase", &attributes, &parts);
        self.cases.push(case);
        name
    }

    fn track(&mut self, partner: &str, activities: &[String]) -> String {
        match self.suite.partner(partner) {
            Some(CLIENT) => self.tag("clientTrack", "", activities),
            _ => self.tag("partnerTrack", &attribute("name", partner), activities),
        }
    }

    fn activities(&mut self, wide: &Suite, act: &Act, expected: &Expected) -> Vec<String> {
        let port = &wide.ports[act.port];
        let address = self.address(&(port.service, port.port.clone(), port.bound.operation.name));
        let (mut sending, receiving) =
            (self.fault(act.payload.as_ref()), self.fault(expected.first()));
        if !act.delay.is_zero() {
            sending += &attribute("delay", &act.delay.as_secs_f64().to_string());
        }
        let parts = content(act).into_iter().flat_map(Element::elements);
        let parts = parts.map(|part| self.message(part)).collect_vec();
        let (data, conditions) = ([self.tag("data", "", &parts)], self.conditions(expected));
        let activity = match (act.is_request, &port.bound.operation.output) {
            (true, None) => self.tag("sendOnly", &(address + &sending), &data),
            (false, None) => self.tag("receiveOnly", &address, &conditions),
            (is_request, Some(_)) => {
                let send = self.tag("send", &sending, &data);
                let receive = self.tag("receive", &receiving, &conditions);
                match is_request {
                    true => self.tag("sendReceive", &address, &[send, receive]),
                    false => self.tag("receiveSend", &address, &[receive, send]),
                }
            }
        };
        let wait = self.leaf("waitForMilliseconds", "", &act.wait.as_millis().to_string());
        let wait = (!act.wait.is_zero()).then(|| self.tag("wait", "", &[wait]));
        wait.into_iter().chain([activity]).collect()
    }

    fn message(&self, part: &Element) -> String {
        let text = if self.indents_messages { format!("{part:#}") } else { part.to_string() };
        // A line break within a value must not be indented with the rest.
        if has_line_break(part) { part.to_string().replace('\n', "&#10;") } else { text }
    }

    fn fault(&mut self, payload: Option<&Payload>) -> String {
        let Some(Payload::Fault(fault)) = payload else { return String::new() };
        attribute("fault", "true") + &attribute("faultcode", &self.qname(fault.code))
    }

    /// The conditions that hold for the message, whichever of its forms it takes.
    fn conditions(&mut self, expected: &Expected) -> Vec<String> {
        let forms = expected.iter().map(|payload| {
            let (root, start) = match payload {
                Payload::Data(literal) => (literal, ""),
                Payload::Fault(fault) => (&fault.detail, "*/detail/"),
            };
            let mut values = Vec::new();
            let count = self.collect(root, start, &mut values);
            values.truncate(MAX_CONDITIONS);
            values.push((format!("count({start}descendant::*)"), Text::from(count as f64)));
            values
        });
        let common = forms.reduce(|a, b| a.into_iter().filter(|it| b.contains(it)).collect());
        let condition = |(path, text): (String, Text)| {
            let value =
                text.as_number().map_or_else(|| quote(&text.as_str()), |_| text.to_string());
            let sides = [self.leaf("expression", "", &path), self.leaf("value", "", &value)];
            self.tag("condition", "", &sides)
        };
        common.into_iter().flatten().map(condition).collect()
    }

    /// Lists the values below an element with their paths, and counts the elements there.
    fn collect(
        &mut self,
        parent: &Element,
        start: &str,
        values: &mut Vec<(String, Text)>,
    ) -> usize {
        let (totals, mut count) = (parent.elements().map(Element::name).counts(), 0);
        let mut positions = foldhash::HashMap::<Name, usize>::default();
        for child in parent.elements() {
            let mut path = format!("{start}{}", self.qname(child.name()));
            if totals[&child.name()] > 1 {
                path += &format!(
                    "[{}]",
                    positions.entry(child.name()).and_modify(|it| *it += 1).or_insert(1)
                );
            }
            for own in child.attributes().iter().filter(|it| it.name.namespace() != ns::XSI) {
                values.push((format!("{path}/@{}", self.qname(own.name)), own.value.clone()));
            }
            count += 1 + self.collect(child, &format!("{path}/"), values);
            values.extend((child.depth() == 1).then(|| (path, child.text())));
        }
        count
    }

    fn address(&mut self, (service, port, operation): &Address) -> String {
        let service = attribute("service", &self.qname(*service));
        service + &attribute("port", port) + &attribute("operation", operation)
    }

    fn qname(&mut self, name: Name) -> String {
        let (namespace, known) = (name.namespace(), self.section.namespaces());
        if namespace.is_empty() {
            return name.local().into();
        }
        let added = self.prefixes.iter().map(|(prefix, uri)| (prefix.as_str(), *uri));
        let bound = known
            .iter()
            .map(|(prefix, uri)| (prefix as &str, uri))
            .chain(added)
            .chain([("xml", ns::XML)])
            .collect_vec();
        if let Some((prefix, _)) = bound.iter().find(|it| !it.0.is_empty() && it.1 == namespace) {
            return format!("{prefix}:{}", name.local());
        }
        let fresh = (namespace == ns::BPTS).then(|| "tes".to_owned()).into_iter();
        let mut fresh = fresh.chain((1..).map(|number| format!("g{number}")));
        let prefix = fresh.find(|it| bound.iter().all(|(prefix, _)| prefix != it));
        self.prefixes.push((prefix.expect("numbers never run out"), namespace));
        self.qname(name)
    }

    fn leaf(&mut self, local: &str, attributes: &str, text: &str) -> String {
        let name = self.qname(Name::new(ns::BPTS, local));
        format!("<{name}{attributes}>{}</{name}>", escape_text(text).replace('\n', "&#10;"))
    }

    fn tag(&mut self, local: &str, attributes: &str, children: &[String]) -> String {
        let name = self.qname(Name::new(ns::BPTS, local));
        match children {
            [] => format!("<{name}{attributes}/>"),
            _ => format!("<{name}{attributes}>{}\n</{name}>", indented(children, "\n  ")),
        }
    }

    /// The text of the suite, for a file in this folder.
    pub fn finish(self, folder: &Path) -> String {
        let (root, text) = (self.suite.document.root(), &self.suite.document.file().text);
        let after = |parent: Tag, local| {
            let end = parent.children().rfind(|it| it.local() == local || it.local() == "put");
            end.map_or(0..0, |tag| tag.span().end..tag.span().end)
        };
        let partner = |(name, wsdl): &(String, PathBuf)| {
            let attributes = attribute("name", name) + &attribute("wsdl", &relative(wsdl, folder));
            format!("<partner{}{attributes}/>", attribute("xmlns", ns::BPTS))
        };
        let partners = indented(&self.partners.iter().map(partner).collect_vec(), "\n    ");
        let prefixes = self.prefixes.iter().map(|it| attribute(&format!("xmlns:{}", it.0), it.1));
        let prolog =
            text.strip_prefix("<?xml ").and_then(|_| text.find("?>")).map(|end| 0..end + 2);
        let mut splices = self.moved_paths(folder);
        splices.extend(prolog.map(|it| (it, r#"<?xml version="1.0" encoding="UTF-8"?>"#.into())));
        splices.extend([
            (root.start_span().end - 1..root.start_span().end - 1, prefixes.collect()),
            (after(root.child("deployment").unwrap_or(root), "partner"), partners),
            (after(self.section, "testCase"), indented(&self.cases, "\n    ")),
        ]);
        splices.sort_by_key(|(range, _)| range.start);
        let (mut written, mut done) = (String::new(), 0);
        for (range, new) in &splices {
            written.extend([&text[done..range.start], new]);
            done = range.end;
        }
        written + &text[done..]
    }

    fn moved_paths(&self, folder: &Path) -> Vec<(Range<usize>, String)> {
        let (writer, mut splices) = (suite::Writer::new(self.suite, folder), Vec::new());
        let is_in_message =
            |tag: Tag| tag.parent().is_some_and(|it| ["data", "template"].contains(&it.local()));
        for tag in self.suite.document.root().subtree_where(|tag| !is_in_message(tag)) {
            for (place, path) in writer.moved_paths(tag) {
                let own = tag
                    .attributes()
                    .iter()
                    .find(|it| place.is_some_and(|local| it.name.is("", local)));
                splices.push(match own {
                    Some(own) => {
                        (own.span.clone(), attribute(own.name.local(), &path).trim_start().into())
                    }
                    None => (tag.content_span(), escape_text(&path).into()),
                });
            }
        }
        splices
    }
}

fn has_line_break(element: &Element) -> bool {
    match element.depth() {
        1 => element.text().as_str().contains('\n'),
        _ => element.elements().any(has_line_break),
    }
}

fn attribute(name: &str, value: &str) -> String {
    format!(" {name}=\"{}\"", escape_attribute(value))
}

/// Each line of the texts, after a line break and its indentation.
fn indented(texts: &[String], line_break: &str) -> String {
    texts.iter().flat_map(|text| text.split('\n')).flat_map(|line| [line_break, line]).collect()
}
