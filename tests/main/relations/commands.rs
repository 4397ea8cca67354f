//! `relations follow-ups`, `suggest` and `rank`.

use serde_json::json;

use super::{counts, loan, relation};
use crate::support::Project;

#[test]
fn the_follow_ups_of_a_table_are_exported_as_a_table() {
    let project = loan(&relation("$source.amount = 300", "amount = 20000", "$next.accepted"));
    project.run("relations follow-ups . --out deep/out").exits(0);
    assert_eq!(
        project.read("deep/out/follow-ups.csv"),
        "firstName,name,amount,risk,decision,source,relation,followUp\n\
         Edsger,Dijkstra,20000,low,true,Decision (Row 4),r,next\n"
    );
    assert!(project.read("deep/out/follow-ups.bpts").contains("src=\"follow-ups.csv\""));
    assert_eq!(project.json("test deep/out/follow-ups.toml")["tests"][0]["status"], "passed");
}

#[test]
fn every_follow_up_of_a_subject_passes_once_exported() {
    for name in ["loan-approval", "tac", "marketplace", "purchase-order"] {
        let project = Project::corpus(name);
        let exported = project.run("relations follow-ups . --format json").exits(0);
        assert_eq!(exported.stderr, "");
        let tests = project.json("test bpelmorph-out/follow-ups.toml")["tests"].clone();
        assert_eq!(
            tests.as_array().unwrap().len(),
            exported.json()["follow_ups"].as_array().unwrap().len()
        );
    }
}

#[test]
fn a_relation_that_says_less_is_subsumed_and_not_in_the_smallest_set() {
    let named = |name, expect| {
        relation("true()", "decision = 'not($source.decision)'", expect).replace("'r'", name)
    };
    let project = loan(&format!(
        "{}weight = 2\n{}",
        named("'weak'", "$next.assessments < 2 and count($next.accepted) = 1"),
        named(
            "'strong'",
            "$next.accepted = ($next.decision or ($next.amount < 10000 and $next.risk = 'low'))"
        ),
    ));
    let ranking = project.json("relations rank . --operators AEL,ERR");
    assert_eq!(ranking["smallest_set"], json!(["strong"]));
    assert_eq!(ranking["relations"][0]["subsumes"], json!(["weak"]));
    assert_eq!(ranking["relations"][1]["unique"], 0);
    assert_eq!(ranking["orders"][0]["apfd"], 0.75);
    assert_eq!(ranking["orders"][2]["relations"], json!(["weak", "strong"]));
    assert!(project.read("bpelmorph-out/relation-ranking.svg").contains("mutants revealed"));
}

/// Suggested relations reveal as many mutants as the project's own, and fresh inputs keep them.
pub fn suggestions_are_as_good(project: &Project) {
    project.run("relations suggest . --out suggested").exits(0).says(&["A person must confirm"]);
    let revealed = |target| {
        project.json(&format!("analyze {target} --oracle relations"))["summary"]["killed"].as_u64()
    };
    assert!(revealed("suggested") >= revealed("."));
    let [satisfied, failed @ ..] = counts(project, "suggested --generated 10000 --seed 99");
    assert!(satisfied >= 10_000 && failed == [0, 0], "{failed:?}");
}

#[test]
#[ignore = "slow in a debug build"]
fn suggestions_for_loan_approval_are_as_good_as_its_relations() {
    suggestions_are_as_good(&Project::corpus("loan-approval"));
}

#[test]
fn suggest_names_the_outputs_that_it_needs() {
    let project = Project::corpus("loan-approval");
    project.write("bpelmorph.toml", "process = 'loan.bpel'\nsuite = 'loan.bpts'");
    project.run("relations suggest . --attempts 50 --operators ERR").exits(0);
    assert!(
        project.read("bpelmorph-out/bpelmorph.toml").contains("\"$reply/l:approval/l:accept\"")
    );
    assert!(matches!(counts(&project, "bpelmorph-out"), [1..=u64::MAX, 0, 0]));
}
