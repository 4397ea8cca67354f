//! The ODE adapter against answers that are written from ODE's source, not recorded.

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::host::{Answer, capture, host, unpack};
use super::stand_in::envelope;
use crate::support::Project;
use crate::tiny::{each, tiny};

const BODY: &str = r#"<if name="Large"><condition>$in.n > 5</condition><empty name="Skipped"/>
    <elseif><condition>$in.n > 3</condition><scope><empty name="Inner"/></scope></elseif>
    <elseif><condition>$in.n > 1</condition><empty name="Late"/></elseif></if>{$out.r := 1}"#;

fn fault(reason: &str) -> Answer {
    let fields = format!("<faultcode>s:Server</faultcode><faultstring>{reason}</faultstring>");
    (500, envelope(&format!("<s:Fault>{fields}</s:Fault>")))
}

fn number(value: usize) -> Answer {
    (200, envelope(&format!(r#"<t:askResponse xmlns:t="urn:tiny"><r>{value}</r></t:askResponse>"#)))
}

/// The options for an ODE whose nth instance answers `reply(n)`, and that refuses a `Bad` activity.
fn ode(reply: fn(usize) -> Answer) -> String {
    let instances = AtomicUsize::new(0);
    let latest = Mutex::new(String::new());
    let origin = host("/ode/processes", move |service, body| {
        if service.starts_with("bpelmorph") {
            *latest.lock().unwrap() = service.into();
            return reply(instances.fetch_add(1, SeqCst));
        }
        let activity = |name, status| {
            format!("<activity-info><name>{name}</name><status>{status}</status></activity-info>")
        };
        let answer = match &*capture(r"<s:Body><p:(\w+)", body) {
            "deploy" if unpack(body)["process.bpel"].contains("Bad") => {
                return fault(
                    "Invocation of operation deploy failed: CompilationException: \
                    file:/srv/ode/WEB-INF/processes/any-7/process.bpel:18: error: [Code] not so",
                );
            }
            "deploy" => format!("<name>{}-7</name>", capture("<name>(.*?)<", body)),
            "listInstancesSummary" => format!(
                "<instance-info><iid>{}</iid><pid>{}</pid><status>COMPLETED</status></instance-info>",
                instances.load(SeqCst),
                latest.lock().unwrap()
            ),
            "getInstanceInfo" => r#"<root-scope siid="1"/>"#.into(),
            "getScopeInfoWithActivity" if body.contains("<sid>1<") => {
                activity("Receive", "COMPLETED")
                    + &activity("Skipped", "ENABLED")
                    + r#"<child-ref siid="2"/>"#
            }
            "getScopeInfoWithActivity" => activity("Inner", "STARTED"),
            _ => String::new(),
        };
        (200, envelope(&format!("<response>{answer}</response>")))
    });
    format!("--jobs 1 --engine ode --engine-url {origin}/ode/processes/DeploymentService")
}

fn with_variant(name: &str) -> Project {
    let project = tiny(BODY, &["4,any,-"]);
    project.write("variants/0.bpel", project.read("tiny.bpel").replace("Late", name));
    project
}

#[test]
fn coverage_is_the_engines_and_conditions_follow_from_it() {
    let location = tiny(BODY, &["4,1,-"])
        .json(&format!("locate . --no-repairs --operators ECN {}", ode(|_| number(2))));
    let suspects = location["ranking"].as_array().unwrap().iter().filter(|it| it["score"] != 0.0);
    let mut covered: Vec<_> =
        suspects.map(|it| format!("{} {}", it["line"], it["kind"].as_str().unwrap())).collect();
    covered.sort();
    assert_eq!(
        covered,
        [
            "16 sequence",
            "17 receive",
            "18 condition",
            "18 if",
            "19 condition",
            "19 empty",
            "19 scope"
        ]
    );
}

#[test]
fn a_refused_mutant_is_erroneous_with_the_engines_message_and_a_disagreement() {
    let command = format!("analyze . --mutant-files variants --cross-check {}", ode(|_| number(1)));
    let project = with_variant("Bad");
    let analysis = project.json(&command);
    assert_eq!(each(&analysis, "status"), ["erroneous"]);
    assert_eq!(
        each(&analysis, "reason"),
        ["CompilationException: process.bpel:18: error: [Code] not so"]
    );
    project
        .run("report bpelmorph-out")
        .exits(0)
        .says(&["ode: erroneous: Compilation", "embedded: "]);
}

#[test]
fn an_original_whose_output_varies_stops_the_analysis() {
    let command = format!("analyze . --mutant-files variants {}", ode(number));
    with_variant("Other").run(&command).exits(1).says(&["another output when", "is run again"]);
}

#[test]
#[ignore = "waits for an engine that is down"]
fn a_failure_of_the_engines_own_is_never_a_kill() {
    // The original runs strictly, with stand-by mocks, and once more to see that it is steady.
    let engine =
        ode(|instance| if instance < 3 { number(1) } else { fault("the database is full") });
    let outcome = with_variant("Other").run(&format!("analyze . --mutant-files variants {engine}"));
    outcome.exits(3).says(&["the database is full"]);
}
