//! `init`: settings and a suite for a process that has neither.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::constructs::process_text;
use crate::support::{Project, checkout, shared, wild_processes};

/// A subject without its settings, suite and data, and the name of its process.
fn bare(corpus: &str) -> (Project, String) {
    let project = Project::corpus(corpus);
    let names = listing(&project);
    for name in
        names.iter().filter(|it| [".toml", ".bpts", ".csv"].iter().any(|end| it.ends_with(end)))
    {
        fs::remove_file(project.path(name)).unwrap();
    }
    (project, names.into_iter().find(|name| name.ends_with(".bpel")).unwrap())
}

fn listing(project: &Project) -> Vec<String> {
    let entries = fs::read_dir(project.path("")).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).sorted().collect()
}

/// A process whose WSDL has no binding, written in the shorthand of `tests/constructs`.
fn with_activities(activities: &str) -> Project {
    let project = Project::empty();
    project.write("contract.wsdl", fs::read(checkout("tests/constructs/contract.wsdl")).unwrap());
    project.write("p.bpel", process_text(activities));
    project
}

/// Runs `init`, and checks that the suite is sound and passes, whatever the seed.
#[track_caller]
fn initialise(project: &Project, process: &str) -> Value {
    let done = project.json(&format!("init {process}"));
    project.run("check .").exits(0);
    let tests = project.json("test . --seed 7");
    assert_eq!(tests["tests"].as_array().unwrap().len(), done["suite"]["tests"], "{process}");
    done["suite"].clone()
}

#[test]
fn the_rows_reach_every_activity_of_the_subjects() {
    for corpus in ["loan-approval", "marketplace", "order-saga", "shipping", "tac"] {
        let (project, process) = bare(corpus);
        assert_eq!(initialise(&project, &process)["unreached"], json!([]), "{corpus}");
    }
}

#[test]
fn two_commands_give_a_mutation_score() {
    let (project, process) = bare("loan-approval");
    project.run(&format!("init {process}")).exits(0).says(&["loan.bpts", "loan.csv", "11 of 11"]);
    assert!(project.read("loan.csv").starts_with("firstName,name,amount,"));
    assert!(project.json("analyze . --operators ERR")["scores"]["output"].as_f64().unwrap() > 0.5);
}

#[test]
fn the_examples_in_the_settings_load_once_they_are_uncommented() {
    let (project, process) = bare("loan-approval");
    project.run(&format!("init {process}")).exits(0);
    let setting = regex::Regex::new(r"(?m)^# (\[|\S+ = )").unwrap();
    project.write("bpelmorph.toml", &*setting.replace_all(&project.read("bpelmorph.toml"), "$1"));
    assert!(
        project.run("test . --format json").json()["groups"]["satisfied"].as_u64().unwrap() > 0
    );
}

#[test]
fn conversations_of_every_kind_become_rows() {
    let ask = r#"partnerLink="client" operation="ask" variable="out""#;
    let by = |set| format!(r#"<correlations><correlation set="{set}"/></correlations>"#);
    let (by_key, by_spare) = (by("key"), by("spare"));
    let cases = [
        // One text in very many, with characters that XML, CSV and templates give a meaning.
        r#"<start/><if><condition>$in.v = 'R&amp;D, "$1" #if'</condition><say>a</say></if>
           <answer to="start"/>"#
            .to_owned(),
        // A later request while the first is still open, or else an alarm after a week.
        format!(
            r#"<start/><pick><onMessage {ask}>{by_key}<answer to="ask"/></onMessage>
               <onAlarm><for>'P7D'</for><say>late</say></onAlarm></pick><answer to="start"/>"#
        ),
        // A request that is correlated by an id which the process makes up.
        format!(
            r#"<start/><answer to="start"/>
               <assign><copy><from xmlns:o="http://schemas.oracle.com/xpath/extension">o:generate-guid()</from>
               <to>$out.v</to></copy></assign>
               <invoke partnerLink="partner" operation="tell" inputVariable="out">
               <correlations><correlation set="spare" initiate="yes"/></correlations></invoke>
               <receive {ask}>{by_spare}</receive><answer to="ask"/>"#
        ),
        // Several start operations, and a declared and an undeclared fault.
        r#"<pick createInstance="yes">
           <onMessage partnerLink="client" operation="complain" variable="error"><empty/></onMessage>
           <onMessage partnerLink="client" operation="tell" variable="in">
           <invoke partnerLink="partner" operation="ask" inputVariable="in" outputVariable="out">
           <catch faultName="t:refused"><say>a</say></catch><catchAll><say>b</say></catchAll>
           </invoke></onMessage></pick>"#
            .to_owned(),
    ];
    for activities in cases {
        let project = with_activities(&activities);
        assert_eq!(initialise(&project, "p.bpel")["unreached"], json!([]), "{activities}");
    }
}

#[test]
fn the_rows_have_the_sizes_and_pieces_that_conditions_ask_for() {
    for condition in [
        "count($pair.order/item) = 12",
        "string-length($pair.v) > 255",
        "starts-with($pair.v, 'AB') and contains($pair.v, '@example')",
    ] {
        let project = with_activities(&format!(
            r#"<receive partnerLink="client" operation="pair" variable="pair" createInstance="yes"/>
               <if><condition>{condition}</condition><empty/></if>
               <reply partnerLink="client" operation="pair" variable="pair"/>"#
        ));
        assert_eq!(initialise(&project, "p.bpel")["unreached"], json!([]), "{condition}");
    }
}

#[test]
fn an_activity_that_no_input_reaches_is_listed() {
    let project = with_activities(
        r#"<start/><if><condition>false()</condition><empty/></if><answer to="start"/>"#,
    );
    project.run("init p.bpel").exits(0).says(&["4 of 5 activities; not reached", "p-ports.wsdl"]);
}

#[test]
fn a_fault_in_every_test_is_pointed_out() {
    let project = with_activities(r#"<start/><show>$unset</show><answer to="start"/>"#);
    project.run("init p.bpel").exits(0).says(&["warning", "uninitializedVariable", "p.bpel:"]);
}

#[test]
fn a_process_that_cannot_be_tested_is_refused_and_no_file_is_left() {
    let project = with_activities(
        r#"<start/><receive partnerLink="client" operation="tell" variable="in"/>"#,
    );
    project.edit("p.bpel", r#" createInstance="yes""#, "");
    project.run("init p.bpel").exits(2).says(&["createInstance", "--suite"]);
    assert_eq!(listing(&project), ["contract.wsdl", "p.bpel"]);
}

#[test]
fn nothing_is_overwritten() {
    let (project, process) = bare("loan-approval");
    project.write("loan.csv", "mine");
    project.run(&format!("init {process}")).exits(0).says(&["loan-2.bpts", "loan-2.csv"]);
    let (files, settings) = (listing(&project), project.read("bpelmorph.toml"));
    project.run(&format!("init {process}")).exits(2).says(&["bpelmorph.toml exists"]);
    assert_eq!((listing(&project), project.read("bpelmorph.toml")), (files, settings));
    assert_eq!(project.read("loan.csv"), "mine");
}

#[test]
fn with_a_suite_only_the_settings_are_written() {
    let project = Project::corpus("loan-approval");
    fs::remove_file(project.path("bpelmorph.toml")).unwrap();
    let done = project.json("init loan.bpel --suite loan.bpts --dialect ode");
    assert_eq!(done["files"], json!(["bpelmorph.toml"]));
    assert!(project.read("bpelmorph.toml").contains("\ndialect = \"ode\""));
    project.run("test .").exits(0);
}

#[test]
#[ignore = "needs ../shared"]
fn most_real_projects_get_a_score_with_no_editing() {
    let mut shares = Vec::new();
    for path in wild_processes() {
        let mut steps = path.strip_prefix(shared("wild")).unwrap().iter();
        let project = Project::copy_of(&shared("wild").join(steps.next().unwrap()));
        let process = steps.as_path().display();
        let outcome = project.run(&format!("init {process} --format json"));
        if outcome.status == Some(0) {
            project.run(&format!("analyze {process} --operators ERR,ECN")).exits(0);
            let suite = &outcome.json()["suite"];
            let unreached = suite["unreached"].as_array().unwrap().len() as f64;
            shares.push(1.0 - unreached / suite["activities"].as_f64().unwrap());
        } else {
            outcome.exits(2).says(&[&format!("{process}:")]);
        }
    }
    shares.sort_by(f64::total_cmp);
    let median = shares[shares.len() / 2];
    println!("{} processes; the median share of activities reached is {median}", shares.len());
    assert!(shares.len() >= 54 && median >= 0.9);
}
