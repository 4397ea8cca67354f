//! Each construct of WS-BPEL on the embedded engine. `tests/constructs/README.md` explains the cases.

use std::time::Duration;

use bpelmorph::bpel::{Dialect, Process, rules};
use bpelmorph::diagnostic::SourceFile;
use bpelmorph::engine::{Answer, Clock, Engine, Fault, Machine, Outgoing, Program, Request};
use bpelmorph::soap;
use bpelmorph::wsdl::Operation;
use bpelmorph::xml::{Document, Element, Name, Tag};
use clap::ValueEnum;
use regex::Regex;

use crate::support::checkout;

const SHORTHAND: [(&str, &str); 6] = [
    ("<say>(.*?)</say>", "<show>'$1'</show>"),
    ("<show>(.*?)</show>", r#"<set to="$$log">concat($$log, $1)</set>"#),
    (r#"<set to="(.*?)">(.*?)</set>"#, "<assign><copy><from>$2</from><to>$1</to></copy></assign>"),
    ("<sleep>(.*?)</sleep>", "<wait><for>'PT${1}S'</for></wait>"),
    (
        "<start/>",
        r#"<receive partnerLink="client" operation="start" variable="in" createInstance="yes">
            <correlations><correlation set="key" initiate="yes"/></correlations></receive>"#,
    ),
    (
        "<answer to=(.*?)/>",
        r#"<reply partnerLink="client" operation=$1><toParts><toPart part="v" fromVariable="log"/></toParts></reply>"#,
    ),
];

/// The process that holds these activities, written with shorthand.
pub fn process_text(activities: &str) -> String {
    let expand = |text: String, (short, long): &(&str, &str)| {
        Regex::new(short).unwrap().replace_all(&text, *long).into()
    };
    let frame = std::fs::read_to_string(checkout("tests/constructs/process.bpel")).unwrap();
    frame.replace("<!-- case -->", &SHORTHAND.iter().fold(activities.into(), expand))
}

fn program(case: Tag) -> Result<Program, String> {
    let activities = &case.document().file().text[case.content_span()];
    let text = match case.attribute("bare") {
        Some(_) => process_text(activities),
        None => process_text(&format!(r#"<start/>{activities}<answer to="start"/>"#)),
    };
    let document =
        Document::parse(SourceFile::new(checkout("tests/constructs/process.bpel"), text));
    let dialect = Dialect::from_str(case.attribute("dialect").unwrap_or("standard"), false);
    let process = Process::new(document.unwrap(), dialect.ok()).unwrap();
    match rules::check(&process).first().filter(|_| case.attribute("invalid").is_none()) {
        Some(problem) => Err(problem.to_string()),
        None => Program::compile(&process).map_err(|problem| problem.to_string()),
    }
}

struct Run<'a> {
    engine: Engine<'a>,
    program: &'a Program,
    seen: Vec<String>,
}

impl Run<'_> {
    fn send(&mut self, name: &str, value: &str) {
        let interface = &self.program.interface;
        let operation = interface.operation(Name::new("urn:t", "Service"), name).unwrap();
        let part = interface.operations[operation].input.parts[0].element_name();
        let message = soap::literal([Element::leaf(part, value)]);
        self.engine.deliver(Request { operation, link: None, message, ticket: 0 });
    }

    fn advance(&mut self, seconds: u64) {
        let end = self.engine.clock.now + Duration::from_secs(seconds);
        loop {
            while self.engine.step() {}
            if let Some(outgoing) = self.engine.take_outgoing() {
                self.observe(outgoing);
            } else {
                self.engine.clock.now = self.engine.next_alarm().map_or(end, |due| due.min(end));
                if !self.engine.ring() {
                    return;
                }
            }
        }
    }

    fn observe(&mut self, outgoing: Outgoing) {
        let text = match outgoing {
            Outgoing::Call { ticket, route, message, address } => {
                let operation = &self.program.interface.operations[route.operation()];
                let answer = self.partner(operation, &message);
                self.engine.answer(ticket, answer);
                let address = address.map_or_else(String::new, |address| format!("{address}/"));
                format!("{address}{}({})", operation.name, message.text())
            }
            Outgoing::Reply { result: Ok(message), .. } => message.text().to_string(),
            Outgoing::Reply { result: Err(fault), .. } => match &fault.data {
                Some((data, _)) => format!("!{}({})", fault.name.local(), data.text()),
                None => format!("!{}", fault.name.local()),
            },
            Outgoing::Overgrown => "overgrown".into(),
        };
        self.seen.push(match self.engine.clock.now.as_secs() {
            0 => text,
            seconds => format!("{text}@{seconds}"),
        });
    }

    fn partner(&self, operation: &Operation, request: &Element) -> Answer {
        let detail = match &*request.text().as_str() {
            "refuse" => "error",
            "crash" => "crash",
            _ => return Ok(operation.output.as_ref().map(|_| request.clone())),
        };
        let detail = soap::literal([Element::leaf(Name::new("urn:t", detail), "no")]);
        let fault = soap::Fault { detail, ..soap::Fault::server("") };
        Err(Fault::of_partner(&fault, operation, &self.program.process.contracts))
    }
}

fn play(case: Tag) -> Result<String, String> {
    let program = program(case)?;
    let (mut machine, mut coverage) =
        (Machine::new(Clock::seeded(0)), program.variant().no_coverage());
    let engine = Engine::new(&mut machine, program.variant(), &mut coverage, None);
    let mut run = Run { engine, program: &program, seen: Vec::new() };
    for step in case.attribute("sends").unwrap_or("start:1").split(' ') {
        if let Some((operation, value)) = step.split_once(':') {
            run.send(operation, value);
        }
        run.advance(step.parse().unwrap_or(0));
    }
    run.advance(1_000_000);
    match run.engine.instances() {
        0 => Ok(run.seen.join(" ")),
        alive => Err(format!("{alive} instances never end, after {:?}", run.seen)),
    }
}

fn check(file: &str) {
    let cases = Document::read(&checkout("tests/constructs").join(file)).unwrap();
    let failure = |case: Tag| {
        let (expected, actual) =
            (case.required("gives").unwrap(), play(case).unwrap_or_else(|problem| problem));
        (actual != expected).then(|| {
            format!("{}: expected {expected}, got {actual}", case.required("fact").unwrap())
        })
    };
    let failures: Vec<_> = cases.root().tags().filter_map(failure).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn structured_activities_follow_the_standard() {
    check("control.xml");
}

#[test]
fn links_and_isolation_follow_the_standard() {
    check("links.xml");
}

#[test]
fn variables_and_copies_follow_the_standard() {
    check("data.xml");
}

#[test]
fn dialects_have_their_engines_habits() {
    check("dialects.xml");
}

#[test]
fn messages_and_correlation_follow_the_standard() {
    check("messages.xml");
}

#[test]
fn faults_termination_and_compensation_follow_the_standard() {
    check("handlers.xml");
}

#[test]
fn event_handlers_follow_the_standard() {
    check("events.xml");
}
