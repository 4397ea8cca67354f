//! `probe`, against servers that the tests start on loopback.

mod foreign;
mod roles;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Router;
use axum::http::StatusCode;
use axum::response::Redirect;
use axum::routing::{get, post};
use bpelmorph::probe::Limits;
use bpelmorph::soap::client::parse_url;
use bpelmorph::soap::{self, Envelope, Version};
use bpelmorph::xml::{Element, Name};
use serde_json::Value;

use crate::serve::{Server, mock};
use crate::support::{Outcome, Project};
use crate::tiny::tiny;

/// The text of each failure's request, and its reason.
fn failures(result: &Value) -> Vec<(String, String)> {
    let failure = |it: &Value| {
        let request = Element::parse(it["request"].as_str().unwrap()).unwrap();
        (request.text().to_string(), it["reason"].as_str().unwrap().to_owned())
    };
    result["failures"].as_array().unwrap().iter().map(failure).collect()
}

#[track_caller]
fn assert_failures(outcome: Outcome, expected: &[(&str, &str)]) -> Value {
    let result = outcome.exits(i32::from(!expected.is_empty())).json();
    let mut found = failures(&result);
    found.sort();
    assert_eq!(found.len(), expected.len(), "{found:?}");
    for ((request, reason), expected) in found.iter().zip(expected) {
        assert!(request == expected.0 && reason.contains(expected.1), "{found:?}");
    }
    result
}

fn reply(part: &str, value: &str) -> String {
    let parts = Envelope::from(soap::literal([Element::leaf(Name::unqualified(part), value)]));
    soap::write(&parts, Version::Soap11, Some(Name::new("urn:mock", "response")))
}

/// A mock of the tiny service, whose response is a function of the number.
fn tiny_mock(respond: fn(i64) -> String) -> String {
    let number = |body: String| Element::parse(&body).unwrap().text().to_number() as i64;
    mock(Router::new().route("/", post(move |body| async move { respond(number(body)) })))
}

fn probe(url: &str, settings: &str, options: &str) -> Outcome {
    let project = tiny("", &[]);
    project.write("probe.toml", settings);
    project.run(&format!(
        "probe tiny.wsdl --endpoint {url} --settings probe.toml --format json {options}"
    ))
}

#[test]
fn a_fault_of_a_served_process_is_shrunk_to_its_border_and_replays() {
    let body = r#"{if $in.n > 1337}<throw faultName="t:tooMany"/></if>{$out.r := 1}"#;
    let server = Server::start(tiny(body, &["1,any,-"]), "tiny.bpel");
    let run = |options: &str| {
        let url = &server.url;
        Project::empty().run(&format!("probe {url}?wsdl --endpoint {url} --format json {options}"))
    };
    let expected = [("1338", "undeclared fault tooMany")];
    let result = assert_failures(run("--cases 60 --seed 5"), &expected);
    assert_failures(run(result["failures"][0]["replay"].as_str().unwrap()), &expected);
}

#[test]
fn replies_must_be_well_formed_and_valid() {
    let url = tiny_mock(|n| match n {
        ..-9 => "<broken".into(),
        21.. => reply("r", "many"),
        _ => reply("r", "1"),
    });
    assert_failures(probe(&url, "", "--cases 60"), &[("-10", "malformed"), ("21", "schema at /r")]);
}

/// The tiny service, with a header part in one direction: `input` or `output`.
fn with_header(direction: &str, message: &str) -> Project {
    let project = tiny("", &[]);
    let (opening, start) = (format!(r#"<message name="{message}">"#), format!("<{direction}>"));
    let header = format!(r#"{start}<soap:header message="t:{message}" part="h" use="literal"/>"#);
    project.edit("tiny.wsdl", &opening, &format!(r#"{opening}<part name="h" type="xsd:int"/>"#));
    project.edit("tiny.wsdl", &start, &header);
    project
}

#[test]
fn a_reply_with_a_header_part_may_hold_nothing_but_its_parts() {
    let url = tiny_mock(|n| {
        reply("r", "1")
            .replace("<soapenv:Body>", "<soapenv:Header><h>1</h></soapenv:Header><soapenv:Body>")
            .replace("</r>", if n > 20 { "</r><bonus/>" } else { "</r>" })
    });
    let command = format!("probe tiny.wsdl --endpoint {url} --format json --cases 60");
    let outcome = with_header("output", "answer").run(&command);
    assert_failures(outcome, &[("21", "`bonus` is not expected")]);
}

#[test]
fn a_failed_request_shows_its_header_part_in_the_header() {
    let url = tiny_mock(|_| reply("r", "many"));
    let command = format!("probe tiny.wsdl --endpoint {url} --format json --cases 1");
    let result = with_header("input", "question").run(&command).exits(1).json();
    let request = result["failures"][0]["request"].as_str().unwrap();
    assert!(request.contains("<soapenv:Header><h>0</h></soapenv:Header>"), "{request}");
}

#[test]
fn a_failure_that_looks_like_an_outage_replays() {
    let respond = async |body: String| {
        if Element::parse(&body).unwrap().text().to_number() > 20.0 {
            (StatusCode::SERVICE_UNAVAILABLE, String::new())
        } else {
            (StatusCode::OK, reply("r", "1"))
        }
    };
    let url = mock(Router::new().route("/", post(respond)));
    let expected = [("21", "HTTP 503")];
    let result = assert_failures(probe(&url, "", "--cases 60"), &expected);
    assert_failures(probe(&url, "", result["failures"][0]["replay"].as_str().unwrap()), &expected);
}

#[test]
fn properties_and_relations_are_judged_within_the_domains() {
    let url = tiny_mock(|n| reply("r", &n.abs().min(100 - n).to_string()));
    let settings = |max: u32| {
        format!(
            "inputs.n = {{ from = 'client', path = 'n' }}\ndomains.n = {{ min = 0, max = {max} }}
            outputs.r = '$reply/r'
            [[relation]]\nname = 'grows'\nfollow-ups.next.n = '$source.n + 1'\nexpect = '$next.r >= $source.r'
            [[probe.property]]\nname = 'echo'\noperation = 'ask'\nexpect = '$reply/r = $request/n'"
        )
    };
    assert_failures(probe(&url, &settings(40), "--cases 40"), &[]);
    let expected = [("50", "relation grows is violated"), ("51", "property echo")];
    assert_failures(probe(&url, &settings(90), "--cases 60"), &expected);
}

/// Probes a store that knows no record and refuses every write with a declared fault.
fn probe_closed_store(options: &str) -> Outcome {
    let operation = |name: &str| {
        format!(
            r#"<operation name="{name}"><input message="t:record"/><output message="t:record"/>
            <fault name="closed" message="t:none"/></operation>"#
        )
    };
    let wsdl = format!(
        r#"<definitions targetNamespace="urn:t" xmlns:t="urn:t" xmlns="http://schemas.xmlsoap.org/wsdl/"
        xmlns:x="http://www.w3.org/2001/XMLSchema"><message name="none"/>
        <message name="record"><part name="id" type="x:int"/><part name="n" type="x:int"/></message>
        <portType name="Store">{}</portType></definitions>"#,
        ["add", "get", "ping"].map(operation).concat(),
    );
    let closed = Envelope::from(soap::Fault::of_process(Name::new("urn:t", "closed"), None));
    let closed = soap::write(&closed, Version::Soap11, None);
    let url = mock(Router::new().route("/", post(async move || closed)));
    let project = Project::empty();
    project.write("store.wsdl", wsdl);
    project.write("store.toml", "[[probe.archetype]]\ncreate = 'add'\nread = 'get'\nkey = 'id'");
    project.run(&format!("probe store.wsdl --endpoint {url} --settings store.toml {options}"))
}

#[test]
fn a_write_that_is_always_refused_gets_a_warning() {
    probe_closed_store("--cases 4").exits(0).says(&["no request to `add` was accepted"]);
}

#[test]
fn an_operation_whose_archetype_cannot_run_gets_a_warning() {
    probe_closed_store("--cases 1 --operation add,ping").exits(0).says(&["`add` is not called"]);
}

#[test]
fn the_decisions_of_a_service_are_learned() {
    let url = tiny_mock(|n| reply("r", if n > 75 { "2" } else { "1" }));
    let result = assert_failures(probe(&url, "", "--cases 1 --model"), &[]);
    let paths = result["paths"].as_array().unwrap();
    assert_eq!(paths.len(), 2, "{result}");
    for path in paths {
        let condition = path["condition"].as_str().unwrap();
        assert!(condition.contains("75") || condition.contains("76"), "{condition}");
    }
}

#[test]
fn away_from_loopback_operations_must_be_named_and_calls_are_slow() {
    let limits = |url: &str, operations: &[&str], rate| {
        let operations = operations.iter().map(ToString::to_string).collect();
        Limits::new(&parse_url(url).unwrap(), operations, rate).map(|limits| limits.rate).ok()
    };
    for url in ["http://localhost/", "http://127.8.0.1:1/", "https://[::1]/"] {
        assert_eq!(limits(url, &[], None), Some(None), "{url}");
    }
    for url in ["http://localhost.invalid/", "http://127.0.0.1@a.invalid/", "http://192.0.2.1/"] {
        assert_eq!(limits(url, &[], None), None, "{url}");
        assert_eq!(limits(url, &["ask"], None), Some(Some(2.0)), "{url}");
        assert_eq!(limits(url, &["ask"], Some(21.0)), None, "{url}");
        assert_eq!(limits(url, &["ask"], Some(0.0)), None, "{url}");
    }
}

#[test]
fn nothing_but_the_endpoint_is_called() {
    let visits = Arc::new(AtomicUsize::new(0));
    let counter = visits.clone();
    let other =
        mock(Router::new().fallback(async move || _ = counter.fetch_add(1, Ordering::SeqCst)));
    let project = tiny("", &[]);
    let import = format!(r#"<import namespace="urn:x" location="{other}/x.wsdl"/><message"#);
    project.edit("tiny.wsdl", "http://127.0.0.1:8080", &other).edit(
        "tiny.wsdl",
        "<message",
        &import,
    );
    let wsdl = project.read("tiny.wsdl");
    let routes = get(async move || wsdl).post(async move || Redirect::temporary(&other));
    let url = mock(Router::new().route("/", routes));
    project.run("probe tiny.wsdl").exits(2).says(&["--endpoint"]);
    project
        .run(&format!("probe {url} --endpoint {url}"))
        .exits(3)
        .says(&["another host", "HTTP 307"]);
    assert_eq!(visits.load(Ordering::SeqCst), 0);
}

#[test]
fn a_service_that_never_answers_is_not_waited_for() {
    let url = mock(Router::new().fallback(std::future::pending::<()>));
    probe(&url, "timeout = 0.2", "").exits(3).says(&["cannot call"]);
}

#[test]
fn mistakes_are_refused_by_name() {
    let url = tiny_mock(|_| reply("r", "1"));
    let property = "[[probe.property]]\nname = 'p'\noperation = 'ask'\nexpect =";
    for (settings, options, said) in [
        ("", "--operation aks", "`ask`"),
        ("", "--port Prot", "`Port`"),
        ("", "--every 5", "[probe.access]"),
        (&format!("{property} '$replay'"), "", "no `$replay`"),
        ("[[probe.archetype]]\ncreate = 'ask'\nread = 'ask'\nkey = 'id'", "", "no such field"),
        ("[probe.access]", "", "the plan is empty"),
    ] {
        probe(&url, settings, options).exits(2).says(&[said]);
    }
}

#[test]
fn a_soap_12_binding_gets_soap_12_requests() {
    const ENVELOPE: &str = "http://www.w3.org/2003/05/soap-envelope";
    let respond = async |headers: axum::http::HeaderMap, body: String| {
        let (request, kind) =
            (Element::parse(&body).unwrap(), headers["content-type"].to_str().unwrap());
        let is_right = request.name().is(ENVELOPE, "Envelope")
            && kind.starts_with("application/soap+xml")
            && kind.contains(r#"action="ask""#);
        let content = match is_right && request.text().to_number() < 7.0 {
            true => "<t:askResponse xmlns:t='urn:tiny'><r>1</r></t:askResponse>",
            false => {
                "<e:Fault><e:Code><e:Value>e:Receiver</e:Value></e:Code>\
                <e:Reason><e:Text xml:lang='en'>too many</e:Text></e:Reason></e:Fault>"
            }
        };
        format!("<e:Envelope xmlns:e='{ENVELOPE}'><e:Body>{content}</e:Body></e:Envelope>")
    };
    let (url, project) = (mock(Router::new().route("/", post(respond))), tiny("", &[]));
    project.edit("tiny.wsdl", "wsdl/soap/", "wsdl/soap12/");
    let outcome =
        project.run(&format!("probe tiny.wsdl --endpoint {url} --format json --cases 40"));
    assert_failures(outcome, &[("7", "too many")]);
}
