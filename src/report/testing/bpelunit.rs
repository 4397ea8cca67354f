//! BPELUnit's result XML.

use std::io::{self, Write};
use std::sync::LazyLock;

use super::headline;
use crate::results::{TestResult, Testing};
use crate::soap;
use crate::suite::{
    ActivityRecord, ConditionRecord, CopyRecord, Ending, MessageRecord, Suite, TrackRecord, Verdict,
};
use crate::xml::{Element, Name, Namespaces, Node, ns};

const NAMESPACE: &str = "http://www.bpelunit.org/schema/testResult";

/// A status code, and its message.
#[derive(Clone)]
struct Status(&'static str, String);

impl Status {
    fn new(verdict: Verdict, problem: impl FnOnce() -> String) -> Self {
        match verdict {
            Verdict::Passed => Self("PASSED", "Passed".into()),
            Verdict::Failed => Self("FAILED", problem()),
            Verdict::Error => Self("ERROR", problem()),
        }
    }

    fn passed() -> Self {
        Self::new(Verdict::Passed, String::new)
    }

    fn of(ending: &Ending) -> Self {
        match ending {
            Ending::Passed => Self::passed(),
            Ending::Skipped => Self("PASSED", "Skipped".into()),
            Ending::Problem(verdict, failure) => Self::new(*verdict, || failure.to_string()),
            Ending::Aborted => Self("ABORTED", "Stopped by a problem elsewhere".into()),
        }
    }
}

/// Writes the cases one at a time, since there may be very many.
pub fn write(testing: &Testing, out: &mut dyn Write) -> io::Result<()> {
    let problem =
        || format!("{} of {} tests do not pass", testing.failures().count(), testing.tests.len());
    let name = format!("Test Suite {}", testing.suite);
    let root = format!(
        "{:#}",
        artefact("testResult", &name, &Status::new(testing.verdict(), problem), [])
    );
    let (opening, closing) = root.split_at(root.rfind("</").unwrap_or(root.len()));
    write!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{opening}")?;
    testing.tests.iter().try_for_each(|test| writeln!(out, "{:#}", case(test)))?;
    writeln!(out, "{closing}")
}

fn case(result: &TestResult) -> Element {
    let status =
        Status::new(result.status, || result.failure.as_deref().map(headline).unwrap_or_default());
    let properties = result.test.properties().map(|(name, value)| state(name, &value));
    let tracks = result.tracks.iter().map(|record| track(record, result.test.suite()));
    let unrecorded = result
        .tracks
        .is_empty()
        .then(|| artefact("partnerTrack", "Partner Track client", &status, []));
    artefact(
        "testCase",
        &format!("Test Case {}", result.name),
        &status,
        properties.chain(tracks).chain(unrecorded),
    )
}

fn track(record: &TrackRecord, suite: &Suite) -> Element {
    let activities = record.activities.iter().map(|record| activity(record, suite));
    artefact(
        "partnerTrack",
        &format!("Partner Track {}", record.name),
        &Status::of(&record.ending),
        activities,
    )
}

fn activity(record: &ActivityRecord, suite: &Suite) -> Element {
    fn typed(kind: &str, status: &Status, children: impl IntoIterator<Item = Element>) -> Element {
        with(artefact("activity", kind, status, children), "type", kind)
    }
    let status = Status::of(&record.ending);
    let kind = match record.kind {
        "sendOnly" => "SendAsync",
        "receiveOnly" => "ReceiveAsync",
        "sendReceive" => "SendReceiveSync",
        "receiveSend" => "ReceiveSendSync",
        "sendReceiveAsynchronous" => "SendReceiveAsync",
        "receiveSendAsynchronous" => "ReceiveSendAsync",
        _ => "Wait",
    };
    let message = |message: &MessageRecord| {
        let status = message_status(message);
        let package = package(message, &status, suite);
        match record.kind.ends_with("Asynchronous") {
            true => typed(
                if message.is_sent { "SendAsync" } else { "ReceiveAsync" },
                &status,
                [package],
            ),
            false => package,
        }
    };
    typed(kind, &status, record.messages.iter().map(message).chain(record.copies.iter().map(copy)))
}

fn condition_status(record: &ConditionRecord) -> Status {
    let ConditionRecord { expression, expected, actual, verdict } = record;
    Status::new(*verdict, || format!("`{expression}`: expected {expected}, got {actual}"))
}

fn message_status(message: &MessageRecord) -> Status {
    let worst = message.conditions.iter().rev().max_by_key(|condition| condition.verdict);
    worst.map_or_else(Status::passed, condition_status)
}

fn package(message: &MessageRecord, status: &Status, suite: &Suite) -> Element {
    let port = &suite.ports[message.port];
    let layout = if message.is_reply { &port.bound.output } else { &port.bound.input };
    let wire = soap::write(&message.envelope, port.version, layout.wrapper);
    let (name, plain) = match message.is_sent {
        true => ("Send Data Package", "Plain outgoing message"),
        false => ("Receive Data Package", "Plain incoming message"),
    };
    let data = [
        ("Literal XML data", Some(message.envelope.payload.view())),
        ("SOAP Message data", Element::parse(&wire).ok()),
        (plain, Some(Element::leaf(Name::unqualified("text"), wire))),
    ];
    let data = data
        .into_iter()
        .filter_map(|(name, content)| Some(with(element("xmlData", [content?]), "name", name)));
    artefact("dataPackage", name, status, data.chain(message.conditions.iter().map(condition)))
}

fn condition(record: &ConditionRecord) -> Element {
    let mut actual =
        leaf("actualValue", if record.verdict == Verdict::Passed { "" } else { &record.actual });
    if record.verdict == Verdict::Passed {
        actual.set_attribute(Name::new(ns::XSI, "nil"), true.into());
    }
    let sides =
        [leaf("expression", &record.expression), leaf("expectedValue", &record.expected), actual];
    artefact(
        "receiveCondition",
        "Receive Condition",
        &condition_status(record),
        [element("condition", sides)],
    )
}

fn copy(CopyRecord { from, to, value }: &CopyRecord) -> Element {
    // The format misspells the last name.
    let fields = [leaf("from", from), leaf("to", to), leaf("copyiedValue", value)];
    artefact("copyOperation", "Copy Operation", &Status::passed(), fields)
}

/// An element with a name and a status, as nearly all of the format's are.
fn artefact(
    local: &str,
    name: &str,
    Status(code, message): &Status,
    children: impl IntoIterator<Item = Element>,
) -> Element {
    let states = [state("Status Code", code), state("Status Message", message)];
    let attributes = [("name", name), ("result", code), ("message", message)];
    let bare = element(local, states.into_iter().chain(children));
    attributes.into_iter().fold(bare, |element, (name, value)| with(element, name, value))
}

fn state(name: &str, value: &str) -> Element {
    with(leaf("state", value), "name", name)
}

fn with(mut element: Element, attribute: &str, value: &str) -> Element {
    element.set_attribute(Name::unqualified(attribute), value.into());
    element
}

fn leaf(local: &str, text: &str) -> Element {
    element(local, [Node::Text(text.into())])
}

fn element(local: &str, children: impl IntoIterator<Item = impl Into<Node>>) -> Element {
    static PREFIXES: LazyLock<Namespaces> =
        LazyLock::new(|| Namespaces::new([("", NAMESPACE), ("xsi", ns::XSI)]));
    Element::new(Name::new(NAMESPACE, local), children.into_iter().map(Into::into))
        .with_namespaces(*PREFIXES)
}
