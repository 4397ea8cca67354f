//! Role compliance: two departments, and two providers of placements.

use std::process::Command;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::routing::post;
use bpelmorph::diagnostic::SourceFile;
use bpelmorph::probe::access::xacml::Policy;
use bpelmorph::settings::probe::{Access, Effect};
use bpelmorph::soap::{self, Fault, Version};
use bpelmorph::values::rng;
use bpelmorph::xml::Document;
use rand::RngExt;

use super::{failures, reply};
use crate::serve::mock;
use crate::support::{Outcome, Project, checkout};

const PRINTED: &str = "token-command = ['echo', '<Assertion>secret of {role}</Assertion>']";

/// A provider that gives the reason for a fault, or else serves the request.
fn provider(refuse: impl FnMut(&str) -> Option<&'static str> + Send + 'static) -> String {
    let refuse = Arc::new(Mutex::new(refuse));
    let respond = async move |body: String| match refuse.lock().unwrap()(&body) {
        Some(reason) => {
            soap::write(&Fault::client(format!("{reason}: {body}")).into(), Version::Soap11, None)
        }
        None => reply("count", "3"),
    };
    mock(Router::new().route("/", post(respond)))
}

fn university() -> Project {
    Project::copy_of(&checkout("tests/probe"))
}

fn probe(project: &Project, url: &str, access: &str, options: &str) -> Outcome {
    project.write("roles.toml", format!("[probe.access]\n{access}"));
    project.run(&format!(
        "probe placements.wsdl --endpoint {url} --settings roles.toml --format json {options}"
    ))
}

fn by_policy(resource: &str) -> String {
    format!("{PRINTED}\npolicy = 'placements.xacml'\nresource = '{resource}'")
}

#[test]
fn the_plan_of_a_policy_passes_on_the_providers_that_enforce_it() {
    let north = provider(|_| None);
    let south = provider(|body| body.contains("physics").then_some("Access denied"));
    let project = university();
    probe(&project, &north, &by_policy("north"), "").exits(0);
    probe(&project, &south, &by_policy("south"), "").exits(0);
    probe(&project, &north, &by_policy("south"), "").exits(1).says(&["physics must be denied"]);
    probe(&project, &south, &by_policy("north"), "").exits(1).says(&["physics must be permitted"]);
}

#[test]
fn a_provider_that_decides_at_random_is_caught() {
    let mut chance = rng(1);
    let url = provider(move |_| chance.random_bool(0.5).then_some("Access denied"));
    let found = failures(&probe(&university(), &url, &by_policy("south"), "").exits(1).json());
    assert_eq!(found.iter().filter(|it| it.1.contains("the decision varies")).count(), 2);
}

#[test]
fn another_error_is_no_denial_and_no_token_is_kept() {
    let (url, project) = (provider(|_| Some("The database is down")), university());
    let call = "[[probe.access.call]]\nrole = 'physics'\noperation = 'search'\nexpect = 'deny'
        payload = '<name>Ada</name>'";
    let outcome = probe(&project, &url, &format!("{PRINTED}\n{call}"), "").exits(1);
    assert_eq!(outcome.json()["plan"][0]["inconclusive"], 10);
    let files = ["results.json", "report.html", "history.jsonl"];
    let files = files.map(|name| project.read(&format!("bpelmorph-out/{name}")));
    assert!(
        files.iter().chain([&outcome.stdout, &outcome.stderr]).all(|it| !it.contains("secret"))
    );
    let denied = "denied = \"starts-with($reason, 'The database')\"";
    probe(&project, &url, &format!("{PRINTED}\n{denied}\n{call}"), "").exits(0);
}

#[test]
fn each_round_joins_a_history_that_report_charts() {
    let (url, project) = (provider(|_| None), university());
    probe(&project, &url, &by_policy("north"), "--every 1 --rounds 2").exits(0);
    probe(&project, &url, &by_policy("south"), "").exits(1);
    assert_eq!(project.read("bpelmorph-out/history.jsonl").lines().count(), 3);
    assert_eq!(
        project.json("report bpelmorph-out --out again")["history"][2]["plan"][1]["permitted"],
        10
    );
    assert_eq!(project.read("again/history.svg").matches("Z\n</text>").count(), 3);
}

#[test]
fn what_a_policy_needs_and_we_cannot_evaluate_is_refused_by_name() {
    let url = provider(|_| None);
    for (old, new, said) in [
        ("</Rule>", "<Condition/></Rule>", "`Condition` cannot"),
        ("string-equal", "string-regexp-match", "string-regexp-match` cannot"),
        ("deny-unless-permit", "majority", "majority` cannot"),
        ("subject:role", "subject:age", "subject:age` is not known"),
    ] {
        let project = university();
        project.edit("placements.xacml", old, new);
        probe(&project, &url, &by_policy("north"), "").exits(2).says(&[said, "placements.xacml"]);
    }
}

#[test]
fn rules_of_xacml_2_combine_as_the_standard_says() {
    const URN: &str = "urn:oasis:names:tc:xacml";
    let rule = |effect: &str, roles: &str| {
        let subject = |role| {
            format!(
                r#"<Subject><SubjectMatch MatchId="{URN}:1.0:function:string-equal"><AttributeValue>{role}</AttributeValue>
                <SubjectAttributeDesignator AttributeId="{URN}:2.0:subject:role"/></SubjectMatch></Subject>"#
            )
        };
        let subjects: String = roles.chars().map(subject).collect();
        format!(
            r#"<Rule Effect="{effect}"><Target><Subjects>{subjects}</Subjects></Target></Rule>"#
        )
    };
    // Role a is permitted and then denied, b the reverse, c only permitted, and d has no rule.
    let rules = [rule("Permit", "ac"), rule("Deny", "ab"), rule("Permit", "b")].concat();
    for (algorithm, permitted) in [
        ("deny-overrides", "c"),
        ("ordered-deny-overrides", "c"),
        ("permit-overrides", "abc"),
        ("first-applicable", "ac"),
        ("deny-unless-permit", "abc"),
        ("permit-unless-deny", "cd"),
    ] {
        let text = format!(
            r#"<PolicySet xmlns="{URN}:2.0:policy:schema:os" PolicyCombiningAlgId="{URN}:1.0:policy-combining-algorithm:only-one-applicable">
            <Policy RuleCombiningAlgId="{URN}:1.0:rule-combining-algorithm:{algorithm}">{rules}</Policy></PolicySet>"#
        );
        let document = Document::parse(SourceFile::new("policy", text)).unwrap();
        let policy = Policy::read(&document, &Access::default()).unwrap();
        let is_permitted =
            |role: &char| policy.decide(&role.to_string(), "any").unwrap() == Effect::Permit;
        assert_eq!(
            "abcd".chars().filter(is_permitted).collect::<String>(),
            permitted,
            "{algorithm}"
        );
    }
}

#[test]
#[ignore = "needs openssl and xmlsec1"]
fn xmlsec1_verifies_an_assertion_as_it_was_sent_and_rejects_an_altered_one() {
    let project = university();
    let succeeds = |line: &str| {
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(project.path("")).output().unwrap().status.success()
    };
    assert!(succeeds(
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key -out crt"
    ));
    let sent = project.path("sent.xml");
    let url = provider(move |body| std::fs::write(&sent, body).err().map(|_| "not saved"));
    let access = r#"key = 'key'
        certificate = 'crt'
        audience = 'urn:north'
        role-attribute = "a'<\">"
        call = [{ role = "R&D <\"é\">\r", operation = 'search', expect = 'permit' }]"#;
    probe(&project, &url, access, "").exits(0);
    let verify = "xmlsec1 --verify --trusted-pem crt --id-attr:ID urn:oasis:names:tc:SAML:2.0:assertion:Assertion sent.xml";
    assert!(succeeds(verify));
    project.edit("sent.xml", "R&amp;D", "admin");
    assert!(!succeeds(verify));
}
