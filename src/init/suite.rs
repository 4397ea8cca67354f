//! The BPELUnit suite and its table.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::columns::{Columns, SCENARIO};
use super::conversation::Conversation;
use super::markup::{Markup, document, with_qname};
use super::ports::Ports;
use super::tracks::{Step, Track, lay_out};
use crate::engine::Program;
use crate::files::relative;
use crate::soap::{self, Style};
use crate::table::to_csv;
use crate::wsdl::BoundOperation;
use crate::xml::{Element, Namespaces, Node, ns};

const PREFIX: &str = "tes";
const ABOUT_SUITE: &str =
    "Each row of the table is a test. Its `scenario` says which activities take part.
       The receives check nothing yet: give them conditions to state what the process should send.";
const ABOUT_WSDL: &str =
    "What the suite needs of the process's contracts, with a SOAP port for each
       port type that lacks one. The addresses are placeholders.";

/// The files of a suite.
pub struct Paths {
    pub suite: PathBuf,
    pub table: PathBuf,
    pub wsdl: PathBuf,
}

pub struct Writer<'a> {
    program: &'a Program,
    tracks: Vec<Track<'a>>,
    pub columns: Columns<'a>,
    ports: Ports,
    /// For each row, from 1. Rows that take the same steps share one.
    scenarios: Vec<usize>,
    bpts: Markup,
    /// The process's own prefixes, for the messages.
    prefixes: Namespaces,
}

impl<'a> Writer<'a> {
    pub fn new(program: &'a Program, rows: &'a [Conversation<'a>]) -> Self {
        let tracks = lay_out(program, rows);
        let steps = || tracks.iter().flat_map(|track| &track.steps);
        let taken =
            (0..rows.len()).map(|row| steps().map(|it| it.rows.contains(&row)).collect_vec());
        let distinct = taken.clone().unique().collect_vec();
        let scenarios = taken.map(|own| 1 + distinct.iter().take_while(|it| **it != own).count());
        let prefixes = program.process.root().namespaces().iter();
        Self {
            program,
            columns: Columns::new(program, rows),
            ports: Ports::new(program, &tracks),
            scenarios: scenarios.collect(),
            bpts: Markup::new(PREFIX, ns::BPTS),
            prefixes: Namespaces::new(
                prefixes.filter(|(prefix, _)| !["", PREFIX].contains(prefix)),
            ),
            tracks,
        }
    }

    /// The text of each file that is needed.
    pub fn files(&self, paths: &Paths, folder: &Path) -> Vec<(PathBuf, String)> {
        let suite = document(self.suite(paths, folder), ABOUT_SUITE);
        let mut files = vec![(paths.suite.clone(), suite), (paths.table.clone(), self.table())];
        if self.ports.files.is_none() {
            let wsdl = self.ports.added_wsdl(&self.program.process.contracts, folder);
            files.push((paths.wsdl.clone(), document(wsdl, ABOUT_WSDL)));
        }
        files
    }

    /// The scenario comes last, because BPELUnit loses a last cell that is empty.
    fn table(&self) -> String {
        let scenarios = (SCENARIO, self.scenarios.iter().map(usize::to_string).collect());
        let (names, columns): (Vec<_>, Vec<_>) = self.columns.table().chain([scenarios]).unzip();
        let row = |row: usize| columns.iter().map(|cells| cells[row].as_str()).collect_vec();
        to_csv(std::iter::once(names).chain((0..self.scenarios.len()).map(row)))
    }

    fn suite(&self, paths: &Paths, folder: &Path) -> Element {
        let (bpts, name) = (self.bpts, self.program.process.root().attribute("name"));
        let name = name.unwrap_or("process");
        let wsdls = |track: usize| {
            let own = self.ports.files.as_ref().map(|files| &files[track][..]);
            let paths = own.unwrap_or(std::slice::from_ref(&paths.wsdl));
            paths.iter().map(|path| relative(path, folder)).collect_vec()
        };
        let partners =
            || self.tracks.iter().enumerate().skip(1).filter(|it| !it.1.steps.is_empty());
        let own = ["wsdl", "partnerWSDL"].into_iter().zip(wsdls(0));
        let own = own.map(|(local, path)| bpts.text(local, &[], &path));
        let put = bpts.tag("put", &[("name", Some(name)), ("type", Some("fixed"))], own);
        let declared = partners().map(|(index, track)| {
            let wsdls = wsdls(index);
            let [first, second] = [0, 1].map(|at| wsdls.get(at).map(String::as_str));
            let attributes =
                [("name", Some(&*track.name)), ("wsdl", first), ("partnerWsdl", second)];
            bpts.tag("partner", &attributes, [])
        });
        let table = relative(&paths.table, folder);
        let separator = bpts.text("property", &[("name", Some("separator"))], ",");
        let source =
            bpts.tag("dataSource", &[("type", Some("csv")), ("src", Some(&table))], [separator]);
        let client = bpts.tag("clientTrack", &[], self.activities(&self.tracks[0], false));
        let tracks = partners().map(|(_, track)| {
            let assume = self.assumption(|row| track.is_used_by(row));
            let attributes = [("name", Some(&*track.name)), ("assume", assume.as_deref())];
            bpts.tag("partnerTrack", &attributes, self.activities(track, true))
        });
        let case = [bpts.tag("setUp", &[], [source]), client].into_iter().chain(tracks);
        let case = bpts.tag("testCase", &[("name", Some(name)), ("vary", Some("false"))], case);
        let children = [
            bpts.text("name", &[], name),
            bpts.text("baseURL", &[], "http://localhost:7777/ws"),
            bpts.tag("deployment", &[], [put].into_iter().chain(declared)),
            bpts.tag("testCases", &[], [case]),
        ];
        bpts.tag("testSuite", &[], children)
    }

    /// The XPath that holds for just these rows; none if they are all.
    fn assumption(&self, holds: impl Fn(usize) -> bool) -> Option<String> {
        let firsts = (0..self.scenarios.len()).unique_by(|&row| self.scenarios[row]);
        let (these, others): (Vec<_>, Vec<_>) = firsts.partition(|&row| holds(row));
        let list = |rows: &[usize], test, joint| {
            rows.iter()
                .map(|&row| format!("${SCENARIO} {test} {}", self.scenarios[row]))
                .join(joint)
        };
        match others.len() {
            0 => None,
            count if count < these.len() => Some(list(&others, "!=", " and ")),
            _ => Some(list(&these, "=", " or ")),
        }
    }

    /// Where a row skips a whole track, the plainest answer to each operation stays assumed, so that
    /// it stands by for mutants and follow-ups that take another path.
    fn activities(&self, track: &Track<'a>, can_be_skipped: bool) -> Vec<Element> {
        let activity = |step: &Step<'a>| {
            let place = step.exchange.place;
            let alike = track.steps.iter().filter(|it| it.exchange.place.route == place.route);
            let plainest = alike.min_by_key(|it| (it.exchange.sent_fault, it.rows[0]));
            let stands_by = can_be_skipped && plainest.is_some_and(|it| std::ptr::eq(it, step));
            let holds = |row| step.rows.contains(&row) || stands_by && !track.is_used_by(row);
            let assume = self.assumption(holds);
            // A `delay` would do, but that a template is expanded before it passes.
            let wait = (!step.delay.is_zero()).then(|| {
                let time =
                    self.bpts.text("waitForMilliseconds", &[], &step.delay.as_millis().to_string());
                self.bpts.tag("wait", &[("assume", assume.as_deref())], [time])
            });
            wait.into_iter().chain([self.activity(step, assume.as_deref())])
        };
        track.steps.iter().flat_map(activity).collect()
    }

    fn activity(&self, step: &Step<'a>, assume: Option<&str>) -> Element {
        let (bpts, exchange) = (self.bpts, step.exchange);
        let operation = &self.program.interface.operations[exchange.place.route.operation()];
        let port = &self.ports.ports[&operation.port_type];
        let named =
            [("port", Some(&*port.name)), ("operation", Some(operation.name)), ("assume", assume)];
        let extractions = self.columns.extractions(exchange.place).map(|(variable, name)| {
            let path = format!("(.//* | .//@*)[local-name() = '{}']", name.local());
            bpts.tag(
                "dataExtraction",
                &[("expression", Some(&path)), ("variable", Some(variable))],
                [],
            )
        });
        let content = self.message(step, &port.bound(operation));
        let activity = match (exchange.place.is_request, &operation.output) {
            (true, None) => bpts.tag("sendOnly", &named, [content]),
            (false, None) => bpts.tag("receiveOnly", &named, extractions),
            (true, Some(_)) => {
                let fault = ("fault", step.expects_fault().then_some("true"));
                let receive = bpts.tag("receive", &[fault], extractions);
                bpts.tag("sendReceive", &named, [bpts.tag("send", &[], [content]), receive])
            }
            (false, Some(_)) => {
                let mut send =
                    bpts.tag("send", &[("fault", exchange.sent_fault.map(|_| "true"))], [content]);
                if let Some(fault) =
                    exchange.sent_fault.and_then(|index| operation.faults.get(index))
                {
                    send = with_qname(send, "faultcode", fault.name);
                }
                bpts.tag("receiveSend", &named, [bpts.tag("receive", &[], extractions), send])
            }
        };
        with_qname(activity, "service", port.service)
    }

    /// The `template` of what a step sends, or its `data` if no part of it varies.
    fn message(&self, step: &Step<'a>, bound: &BoundOperation) -> Element {
        let exchange = step.exchange;
        let Some(sent) = &exchange.sent else { return self.bpts.tag("data", &[], []) };
        let leaves = sent.draft.leaves.iter().zip(&sent.texts);
        let texts =
            leaves.map(|(leaf, text)| self.columns.content(exchange, leaf, text)).collect_vec();
        let style = match (exchange.place.is_request, exchange.sent_fault) {
            (true, _) => bound.input.style(),
            (false, None) => bound.output.style(),
            (false, Some(_)) => Style::Document,
        };
        let literal = soap::to_literal(sent.draft.filled(&texts), &sent.draft.message, style);
        let kind = if texts == sent.texts { "data" } else { "template" };
        self.bpts.tag(kind, &[], literal.elements().map(|part| self.prefixed(part.clone())))
    }

    fn prefixed(&self, mut element: Element) -> Element {
        element.edit_children(|children| {
            for child in children {
                if let Node::Element(inner) = child {
                    *inner = self.prefixed(inner.clone());
                }
            }
        });
        let has_own = element.namespaces() != Namespaces::default();
        if has_own { element } else { element.with_namespaces(self.prefixes) }
    }
}
