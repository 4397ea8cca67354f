//! The subjects in `corpora`, and the `example` command that writes them out.

use std::collections::BTreeSet;
use std::fs;

use bpelmorph::baseline::Baseline;
use bpelmorph::bpel::rules;
use bpelmorph::mutation::{Catalogue, read_faults};
use bpelmorph::runner::Embedded;
use bpelmorph::spectrum::Spectrum;
use bpelmorph::subject::Subject;
use itertools::Itertools;
use serde_json::Value;

use crate::support::{Project, checkout};

fn subjects() -> Vec<String> {
    let entries = fs::read_dir(checkout("corpora")).unwrap().map(Result::unwrap);
    let subjects = entries.filter(|entry| entry.path().join("faults.toml").exists());
    let names = subjects.map(|entry| entry.file_name().into_string().unwrap()).sorted();
    assert!(names.len() >= 12);
    names.collect()
}

fn mutants(analysis: &Value) -> impl Iterator<Item = &Value> {
    analysis["mutants"].as_array().unwrap().iter()
}

#[test]
fn every_subject_is_valid_and_passes_a_suite_that_reaches_every_statement() {
    for name in subjects() {
        let subject = Subject::open(&checkout("corpora").join(&name)).unwrap();
        assert!(rules::check(&subject.process).is_empty(), "{name}");
        let runner = Embedded::new(&subject.process, &subject.suite, 0).unwrap();
        let baseline = Baseline::of(&subject, &runner, 0).unwrap();
        assert!(baseline.passes(), "{name}");
        assert!(baseline.plan.warnings.is_empty(), "{name}: {:?}", baseline.plan.warnings);
        assert!(subject.relations.all().len() >= 4, "{name}");
        let mut spectrum = Spectrum::default();
        baseline.sources().for_each(|(_, run)| spectrum.add(&run.coverage, false));
        let missed = runner.program.variant().statements().find(|&id| spectrum.counts(id).ep == 0);
        assert_eq!(missed.map(|id| runner.program.tag(id).place().line()), None, "{name}");
    }
}

#[test]
#[ignore = "slow in a debug build"]
fn the_relations_hold_on_generated_sources() {
    for name in subjects() {
        let project = Project::corpus(&name);
        project.edit("bpelmorph.toml", "suite =", "generated = 200\nsuite =");
        project.run("test .").exits(0);
    }
}

#[test]
#[ignore = "slow in a debug build"]
fn every_seeded_fault_is_valid_has_a_location_and_fails_the_suite() {
    for name in subjects() {
        let project = Project::corpus(&name);
        let process = Subject::open(&project.path("")).unwrap().process;
        let faults = read_faults(&project.path("faults.toml"), &process).unwrap();
        assert!(faults.len() >= 5, "{name}");
        for fault in faults {
            assert!(!fault.faults(&process.document).is_empty(), "{name}: {}", fault.id());
            project.write(format!("faults/{}.bpel", fault.id()), fault.text(&process.document));
        }
        for fault in mutants(&project.json("analyze . --mutant-files faults --oracle assertions")) {
            assert_eq!(fault["status"], "killed", "{name}: {}", fault["id"]);
        }
    }
}

#[test]
#[ignore = "slow in a debug build"]
fn every_operator_yields_a_killed_mutant_and_no_subject_has_a_race() {
    let operators = Catalogue::built_in().unwrap().operators;
    let mut left: BTreeSet<_> = operators.iter().map(|it| it.code.to_string()).collect();
    for name in subjects() {
        let command = format!("analyze . --first-kill --operators {}", left.iter().join(","));
        let analysis = Project::corpus(&name).json(&command);
        assert_eq!(analysis["warnings"], Value::Array(Vec::new()), "{name}");
        for mutant in mutants(&analysis).filter(|mutant| mutant["status"] == "killed") {
            left.remove(mutant["operator"].as_str().unwrap());
        }
    }
    // A start activity that no longer starts anything breaks SA00056, so ACI's mutants never run.
    assert_eq!(Vec::from_iter(left), ["ACI"]);
}

#[test]
#[ignore = "slow in a debug build"]
fn shortcuts_change_no_verdict_and_no_rank_on_any_subject() {
    for name in subjects() {
        let project = Project::corpus(&name);
        let [fast, plain] = ["analyze .", "analyze . --no-shortcuts"].map(|it| project.json(it));
        for (fast, plain) in mutants(&fast).zip_eq(mutants(&plain)) {
            assert_eq!(fast, plain, "{name}");
        }
    }
}

#[test]
fn the_faulty_loan_approval_differs_only_in_its_process() {
    let [sound, faulty] = ["loan-approval", "loan-approval-faulty"].map(Project::corpus);
    for name in ["bpelmorph.toml", "loan.wsdl", "loan.bpts", "loan.csv"] {
        assert_eq!(sound.read(name), faulty.read(name), "{name}");
    }
    let ranking = &faulty.json("locate .")["ranking"];
    assert_eq!(ranking[0]["name"], "AcceptAtOnce");
}

#[test]
fn an_example_runs_where_it_is_written_and_overwrites_nothing() {
    let project = Project::empty();
    project.run("example").exits(0).says(&["order-saga", "tac"]);
    project.run("example tac").exits(0);
    project.run("test tac").exits(0);
    project.write("mine/tac.wsdl", "mine");
    project.run("example tac mine").exits(2).says(&["tac.wsdl", "exists already"]);
    assert_eq!(fs::read_dir(project.path("mine")).unwrap().count(), 1);
    project.run("example order-sage").exits(2).says(&["did you mean `order-saga`?"]);
}

#[test]
fn all_the_examples_are_written_with_their_study() {
    let project = Project::empty();
    project.run("example corpora").exits(0);
    assert!(project.read("corpora/study.toml").contains("order-saga"));
    project.run("check corpora/loan-approval").exits(0);
    project.run("example corpora").exits(2).says(&["exists already"]);
}
