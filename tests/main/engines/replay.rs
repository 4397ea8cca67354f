//! The ActiveBPEL adapter against the recorded answers of ActiveBPEL 4.1.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use regex::Regex;

use super::host::{Answer, capture, host, unpack};
use crate::support::{Outcome, Project, shared};
use crate::tiny::each;

fn recorded(name: &str) -> Answer {
    let text = std::fs::read_to_string(shared(&format!("engines/activebpel/{name}.http"))).unwrap();
    let (_, response) = text.rsplit_once("\nHTTP/1.1 ").unwrap();
    (response[..3].parse().unwrap(), response[response.find("<?xml").unwrap()..].into())
}

/// The recordings that answer a deployment and a request. With no request's, its instance runs on.
#[derive(Clone, Copy, Debug)]
struct Script(&'static str, Option<&'static str>);

#[derive(Default)]
struct State {
    /// The number, the service and the `state` of the latest instance.
    latest: (usize, String, u8),
    /// Whether the latest process to be deployed was the variant.
    has_variant: bool,
    terminated: usize,
}

/// Runs a command against an engine with one script for the original and one for a variant.
fn replay(project: &Project, command: &str, scripts: [Script; 2]) -> (Outcome, usize) {
    let state = Arc::<Mutex<State>>::default();
    let shared = state.clone();
    let origin = host("/active-bpel/services", move |service, body| {
        let mut state = shared.lock().unwrap();
        let script = |state: &State| scripts[usize::from(state.has_variant)];
        match &*capture(r"Body><(?:\w+:)?(\w+)", body) {
            "deployBprInput" => {
                let Some(process) = unpack(body).remove("process.bpel") else {
                    return recorded("deploy-not-a-zip");
                };
                state.has_variant = process.contains("Variant");
                recorded(script(&state).0)
            }
            "getProcessListInput" => {
                let (process, (id, service, ending)) = (capture(r">p:(\w+)<", body), &state.latest);
                let (status, list) = recorded(if service.starts_with(&process) {
                    "list-running"
                } else {
                    "list-empty"
                });
                let list = list
                    .replace(":Endings<", &format!(":{process}<"))
                    .replace(">15<", &format!(">{id}<"));
                (status, list.replace("<state>1<", &format!("<state>{ending}<")))
            }
            "terminateProcessInput" => {
                (state.terminated, state.latest.2) = (state.terminated + 1, 4);
                recorded("terminate")
            }
            "getProcessLogInput" => recorded("process-log"),
            _ => {
                let call = script(&state).1;
                state.latest =
                    (state.latest.0 + 1, service.into(), if call.is_some() { 3 } else { 1 });
                drop(state);
                while shared.lock().unwrap().latest.2 == 1 {
                    std::thread::sleep(Duration::from_millis(10));
                }
                recorded(call.unwrap_or("call-terminated-loop"))
            }
        }
    });
    let outcome = project
        .run(&format!("{command} --jobs 1 --engine activebpel --engine-url {origin}/active-bpel"));
    (outcome, state.lock().unwrap().terminated)
}

/// The recorded loan process, a variant, and a suite of one request that expects this `receive`.
fn loan(receive: &str) -> Project {
    let project = Project::copy_of(&shared("engines/activebpel/processes"));
    let variant = r#"<empty name="Variant"/><reply"#;
    project.write("variants/0.bpel", project.read("Loan.bpel").replace("<reply", variant));
    project.write("bpelmorph.toml", "process = 'Loan.bpel'\nsuite = 'loan.bpts'");
    project.write(
        "loan.bpts",
        format!(
            r#"<testSuite xmlns="http://www.bpelunit.org/schema/testSuite" xmlns:t="urn:loan">
          <name>Loan</name>
          <deployment><put name="Loan" type="fixed"><wsdl>loan.wsdl</wsdl></put></deployment>
          <testCases><testCase name="Small" basedOn="" abstract="false" vary="false"><clientTrack>
            <sendReceive service="t:LoanService" port="LoanPort" operation="request">
              <send><data><t:request><t:amount>100</t:amount></t:request></data></send>{receive}
            </sendReceive>
          </clientTrack></testCase></testCases>
        </testSuite>"#
        ),
    );
    project
}

const SOUND: Script = Script("deploy-ok", Some("call-ok"));
const ANALYZE: &str = "analyze . --mutant-files variants --format json";

/// Checks the status and the reason of a variant that the engine treats by each script.
fn assert_verdicts(cases: &[(Script, &str)]) {
    let check = |&(script, pattern): &(Script, &str)| {
        let analysis = replay(&loan("<receive/>"), ANALYZE, [SOUND, script]).0.exits(0).json();
        let verdict = format!("{}: {}", each(&analysis, "status")[0], each(&analysis, "reason")[0]);
        assert!(Regex::new(pattern).unwrap().is_match(&verdict), "{script:?}: {verdict}");
    };
    // Each spends its time waiting for a partner's call that the recordings lack.
    std::thread::scope(|scope| cases.iter().for_each(|case| _ = scope.spawn(|| check(case))));
}

#[test]
#[ignore = "needs ../shared"]
fn only_a_summary_that_says_deployed_is_a_deployment() {
    let cases = [
        ("deploy-warning", "^killed"),
        ("deploy-static-error", "^erroneous: Variable missing can not be found"),
        ("deploy-no-start", "^erroneous: Error deploying PDD"),
        ("deploy-schema-error", "^erroneous"),
        ("deploy-xpath-error", "^erroneous"),
        // These two count zero errors.
        ("deploy-duplicate", "^erroneous: Duplicate service name"),
        ("deploy-not-a-zip", "^erroneous"),
    ];
    assert_verdicts(&cases.map(|(name, verdict)| (Script(name, Some("call-exit")), verdict)));
}

#[test]
#[ignore = "needs ../shared"]
fn a_fault_is_a_fault_with_http_200() {
    let cases = [
        ("call-ok", "^(alive|equivalent)"),
        ("call-declared-fault", "^killed.*fault `refused`"),
        ("call-uncaught-declared-fault", "^killed.*fault `refused`"),
        ("call-uncaught-fault", "^killed.*fault `custom`"),
        ("call-selection-failure", "^killed.*fault `selectionFailure`"),
        ("call-uninitialised-reply", "^killed.*fault `uninitializedVariable`"),
        ("call-invalid-reply", "^killed.*fault `invalidVariables`"),
        ("call-missing-reply", "^killed.*fault `missingReply`"),
        ("call-exit", "^killed.*fault `processTerminated`"),
        ("call-partner-down", "^killed.*fault `stackTrace`"),
        ("call-unknown-operation", "^killed.*fault `Server.userException`"),
        ("call-timeout", "^killed.*no reply"),
    ];
    assert_verdicts(&cases.map(|(name, verdict)| (Script("deploy-ok", Some(name)), verdict)));
}

#[test]
#[ignore = "needs ../shared"]
fn a_lost_deployment_ends_with_status_3() {
    let scripts = [SOUND, Script("deploy-ok", Some("call-undeployed"))];
    replay(&loan("<receive/>"), ANALYZE, scripts).0.exits(3).says(&["lost a deployed process"]);
}

#[test]
#[ignore = "needs ../shared"]
fn a_refused_original_ends_with_status_3_and_the_engines_message() {
    let scripts = [Script("deploy-duplicate", None); 2];
    replay(&loan("<receive/>"), "test .", scripts).0.exits(3).says(&["Duplicate service name"]);
}

#[test]
#[ignore = "needs ../shared"]
fn an_endless_mutant_is_cut_off_and_its_instance_terminated() {
    let project = loan("<receive/>");
    let endless = "<while><condition>true()</condition><empty/></while><if name";
    project.edit("variants/0.bpel", "<if name", endless);
    let (outcome, terminated) = replay(&project, ANALYZE, [SOUND, Script("deploy-ok", None)]);
    assert_eq!(each(&outcome.exits(0).json(), "kill"), ["endless"]);
    assert!(terminated > 0);
}

#[test]
#[ignore = "needs ../shared"]
fn the_log_gives_the_coverage() {
    let project = loan(r#"<receive fault="true"/>"#);
    let command = "locate . --no-repairs --operators ECN --format json";
    let outcome = replay(&project, command, [SOUND; 2]).0.exits(0);
    assert!(!outcome.stderr.contains("did not tell"));
    let location = outcome.json();
    let spared = location["ranking"].as_array().unwrap().iter().filter(|it| it["score"] == 0.0);
    let mut spared: Vec<_> = spared.map(|it| it["name"].as_str().unwrap()).collect();
    spared.sort();
    assert_eq!(spared, ["ApproveLarge", "ApproveRisky"]);
}
