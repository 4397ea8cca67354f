//! Writes suites for another folder, with the deployment of one that was read.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::play::Turn;
use super::{CLIENT, Play, Suite, Test};
use crate::files::{self, Files};
use crate::soap::Payload;
use crate::xml::{Element, Name, Namespaces, Node, Tag, trim};

pub struct Writer<'a> {
    suite: &'a Suite,
    folder: PathBuf,
    files: Files,
}

impl<'a> Writer<'a> {
    pub fn new(suite: &'a Suite, folder: &Path) -> Self {
        let home = suite.document.file().path.parent().unwrap_or(Path::new("."));
        Self { suite, folder: folder.into(), files: Files::new(home) }
    }

    /// The text of a suite with these cases.
    pub fn suite(&self, cases: impl IntoIterator<Item = Element>) -> String {
        let root = self.suite.document.root();
        let kept =
            root.children().filter(|tag| ["name", "baseURL", "deployment"].contains(&tag.local()));
        let script = root.named("setUp").flat_map(|it| it.named("script")).map(Tag::to_element);
        let set_up = Some(self.element("setUp", &[], script)).filter(|it| it.depth() > 1);
        let parts = kept.map(|tag| self.copy(tag)).chain(set_up).chain([self.element(
            "testCases",
            &[],
            cases,
        )]);
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{:#}\n",
            self.element("testSuite", &[], parts)
        )
    }

    /// A test's case without its checks, and with its rows from a comma-separated file.
    pub fn template(&self, name: &str, test: &Test, file: &str) -> Element {
        let (document, case) = (&self.suite.document, &test.0.bindings.case);
        let separator = self.leaf("property", &[("name", "separator")], ",");
        let source = self.element("dataSource", &[("type", "csv"), ("src", file)], [separator]);
        let script = document.tag(case.tag).named("setUp").flat_map(|it| it.named("script"));
        let set_up = self.element("setUp", &[], script.map(Tag::to_element).chain([source]));
        let tracks = case.scripts.iter().filter_map(|script| {
            let starts = script.steps.iter().filter(|step| !step.continues);
            let activities = starts.map(|step| self.copy(document.tag(step.tag)));
            Some(with_children(document.tag(script.tag?).to_element(), activities))
        });
        self.case(name, [set_up].into_iter().chain(tracks))
    }

    /// A case that plays as a recorded play did, with literal messages and no checks.
    pub fn transcript(
        &self,
        name: &str,
        properties: &[(&str, &str)],
        test: &Test,
        play: &Play,
    ) -> Element {
        let turns =
            (0..self.suite.partners.len()).map(|partner| play.turns(test, partner)).collect_vec();
        // An id is unique in a file, and only an activity that took place can be waited for.
        let ids = turns
            .iter()
            .flatten()
            .filter_map(|turn| turn.tag.attribute("id"))
            .map(trim)
            .collect_vec();
        let own_id =
            |id: &str| format!("{id}-{}", name.replace(|it: char| !it.is_alphanumeric(), "-"));
        let tracks = turns.iter().enumerate().map(|(partner, turns)| {
            let activities = turns.iter().enumerate().map(|(index, turn)| {
                let is_first =
                    turns[..index].iter().all(|earlier| earlier.tag.id() != turn.tag.id());
                let id = turn.tag.attribute("id").filter(|_| is_first).map(|id| own_id(trim(id)));
                let awaited = turn.tag.attribute("dependsOn").unwrap_or("").split_whitespace();
                let awaited = awaited.filter(|id| ids.contains(id)).map(own_id).join(" ");
                let mut activity = self.literal(turn.tag, turn);
                set(
                    &mut activity,
                    &[("assume", ""), ("id", &id.unwrap_or_default()), ("dependsOn", &awaited)],
                );
                activity
            });
            match partner {
                CLIENT => self.element("clientTrack", &[], activities),
                _ => self.element(
                    "partnerTrack",
                    &[("name", &self.suite.partners[partner].name)],
                    activities,
                ),
            }
        });
        let properties =
            properties.iter().map(|(name, value)| self.leaf("property", &[("name", name)], value));
        self.case(name, properties.chain(tracks))
    }

    /// An activity, or its send or receive, as it took place.
    fn literal(&self, tag: Tag, turn: &Turn) -> Element {
        if tag.local() == "testCase" {
            // A stand-by answer that no track has.
            return self.answer(turn);
        }
        let parts = tag.children().filter_map(|part| match part.local() {
            "data" | "template" => turn.sent.map(|(payload, _)| self.data(payload)),
            "mapping" | "dataExtraction" | "condition" | "conditionGroup" => None,
            "send" | "receive" => Some(self.literal(part, turn)),
            _ => Some(part.to_element()),
        });
        let mut element = with_children(tag.to_element(), parts);
        if let (Some((_, delay)), "send" | "sendOnly") = (turn.sent, tag.local()) {
            let delay =
                if delay.is_zero() { String::new() } else { delay.as_secs_f64().to_string() };
            set(&mut element, &[("delaySequence", ""), ("delay", &delay)]);
        } else if tag.local() == "receive" {
            let fault = if matches!(turn.received, Some(Payload::Fault(_))) { "true" } else { "" };
            set(&mut element, &[("fault", fault), ("faultcode", ""), ("faultstring", "")]);
        }
        element
    }

    fn answer(&self, turn: &Turn) -> Element {
        let port = &self.suite.ports[turn.port.expect("a stand-by answer has its port")];
        let send = self.element("send", &[], turn.sent.map(|(payload, _)| self.data(payload)));
        let service = format!("service:{}", port.service.local());
        let address = [
            ("service", &*service),
            ("port", &port.port),
            ("operation", port.bound.operation.name),
        ];
        let activity =
            self.element("receiveSend", &address, [self.element("receive", &[], []), send]);
        let bindings = activity.namespaces().iter().filter(|it| it.0 != "service");
        let namespaces = Namespaces::new(bindings.chain([("service", port.service.namespace())]));
        activity.with_namespaces(namespaces)
    }

    fn data(&self, payload: &Payload) -> Element {
        let literal = match payload {
            Payload::Data(literal) => literal,
            Payload::Fault(fault) => &fault.detail,
        };
        self.element("data", &[], literal.elements().cloned())
    }

    fn case(&self, name: &str, parts: impl Iterator<Item = Element>) -> Element {
        self.element("testCase", &[("name", name), ("abstract", "false"), ("vary", "false")], parts)
    }

    /// The paths that a tag gives, as they are from the new folder: each in an attribute of this
    /// name, or else as the tag's text.
    pub fn moved_paths(&self, tag: Tag) -> Vec<(Option<&'static str>, String)> {
        let from = &self.suite.document.file().path;
        let is_archive = tag.parent().is_some_and(|it| it.local() == "put")
            && matches!(tag.attribute("name"), Some("BPRFile" | "DeploymentArchive"));
        let text =
            (is_archive || ["wsdl", "partnerWSDL"].contains(&tag.local())).then(|| tag.text());
        let attributes = ["src", "wsdl", "partnerWsdl"].map(|it| (Some(it), tag.attribute(it)));
        let moved = |(place, location): (_, Option<&str>)| {
            let location = location.map(trim).filter(|location| !location.is_empty())?;
            let found = self.files.find(location, from);
            let path = found.unwrap_or_else(|| from.with_file_name(location));
            Some((place, files::relative(&path, &self.folder)))
        };
        attributes.into_iter().chain([(None, text.as_deref())]).filter_map(moved).collect()
    }

    /// A tag without checks, whose paths start from the new folder.
    fn copy(&self, tag: Tag) -> Element {
        let mut element = tag.to_element();
        for (attribute, path) in self.moved_paths(tag) {
            match attribute {
                Some(name) => set(&mut element, &[(name, &path)]),
                None => element.set_text(path.into()),
            }
        }
        let parts =
            tag.children().filter(|part| !["condition", "conditionGroup"].contains(&part.local()));
        if element.depth() == 1 || ["data", "template"].contains(&tag.local()) {
            return element;
        }
        with_children(element, parts.map(|it| self.copy(it)))
    }

    fn leaf(&self, local: &str, attributes: &[(&str, &str)], text: &str) -> Element {
        let mut leaf = self.element(local, attributes, []);
        leaf.set_text(text.into());
        leaf
    }

    fn element(
        &self,
        local: &str,
        attributes: &[(&str, &str)],
        children: impl IntoIterator<Item = Element>,
    ) -> Element {
        let root = self.suite.document.root();
        let name = Name::new(root.name().namespace(), local);
        let mut element = Element::new(name, children.into_iter().map(Node::from));
        set(&mut element, attributes);
        element.with_namespaces(root.namespaces())
    }
}

fn with_children(mut element: Element, children: impl Iterator<Item = Element>) -> Element {
    element.edit_children(|old| *old = children.map(Node::from).collect());
    element
}

/// Sets attributes, and removes those whose value is empty.
fn set(element: &mut Element, attributes: &[(&str, &str)]) {
    for (local, value) in attributes {
        let name = Name::unqualified(local);
        match value.is_empty() {
            true => element.edit_attributes(|all| all.retain(|attribute| attribute.name != name)),
            false => element.set_attribute(name, (*value).into()),
        }
    }
}
