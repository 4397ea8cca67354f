use itertools::Itertools;
use serde_json::Value;

use crate::support::Project;

fn field(results: &Value, name: &str) -> Vec<Value> {
    results["mutants"].as_array().unwrap().iter().map(|mutant| mutant[name].clone()).collect()
}

#[test]
fn written_mutants_get_the_verdicts_of_those_made_in_memory() {
    let project = Project::corpus("loan-approval");
    project.json("mutants . --write files");
    let verdicts = |arguments| {
        let results = project.json(arguments);
        let mutants = results["mutants"].as_array().unwrap().iter();
        let verdict = |mutant: &Value| {
            format!("{} {} {}", mutant["id"], mutant["cells"], mutant["fault_rank"])
        };
        mutants.map(verdict).sorted().collect_vec()
    };
    assert_eq!(verdicts("analyze . --mutant-files files"), verdicts("analyze ."));
}

#[test]
fn writing_again_is_harmless_and_never_replaces_another_file() {
    let (project, command) =
        (Project::corpus("loan-approval"), "mutants . --operators ERR --write out --mubpel-names");
    for _ in 0..2 {
        project.run(command).exits(0).says(&["ERR-2-5", "written to out"]);
    }
    project.write("out/m04-02-05.bpel", "mine");
    std::fs::remove_file(project.path("out/m04-01-01.bpel")).unwrap();
    project.run(command).exits(2).says(&["m04-02-05.bpel", "different file"]);
    assert_eq!(project.read("out/m04-02-05.bpel"), "mine");
    assert!(!project.path("out/m04-01-01.bpel").exists());
}

#[test]
fn the_settings_name_a_catalogue_from_their_own_folder() {
    let project = Project::corpus("loan-approval");
    project.edit("bpelmorph.toml", "process =", "catalogue = 'own.toml'\nprocess =");
    project.run("mutants .").exits(2).says(&["bpelmorph.toml:", "own.toml"]);
    project.write(
        "own.toml",
        "[[operator]]\ncode = 'STOP'\nselect = '(//invoke)[1]'\nreplace = '<exit/>'",
    );
    let listed = Project::empty().json(&format!("mutants {}", project.path("").display()));
    assert_eq!(field(&listed, "id"), ["STOP-1-1"]);
}

#[test]
fn a_mistaken_choice_is_refused_with_a_hint() {
    let project = Project::corpus("loan-approval");
    for (options, hint) in [
        ("--operators ERR,ERX", "did you mean `ERR`"),
        ("--catalogue gamara", "did you mean `gamera`"),
        ("--activities IfLowRsk", "did you mean `IfLowRisk`"),
        ("--lines 9-3", "rising range"),
        ("--sample 0", "from 1"),
        ("--order 0", "from 1 to 16"),
        ("--in-diff bpelmorph.toml", "not a unified diff"),
    ] {
        project.run(&format!("mutants . {options}")).exits(2).says(&[hint]);
    }
}

#[test]
fn a_search_runs_only_its_budget_and_changes_no_verdict() {
    let project = Project::corpus("loan-approval");
    let [all, searched] = ["analyze .", "analyze . --search genetic --budget 12"].map(|command| {
        let results = project.json(command);
        field(&results, "id").into_iter().zip(field(&results, "cells")).collect_vec()
    });
    assert_eq!(searched.len(), 12);
    assert!(searched.iter().all(|row| all.contains(row)));
}

#[test]
fn higher_order_mutants_get_the_same_verdicts_with_and_without_shortcuts() {
    let project = Project::corpus("loan-approval");
    let [fast, plain] = ["", "--no-shortcuts"]
        .map(|option| project.json(&format!("analyze . --order 2 --sample 100 {option}")));
    for name in ["id", "status", "cells", "fault_rank"] {
        assert_eq!(field(&fast, name), field(&plain, name), "{name}");
    }
}

#[test]
fn the_smallest_suite_kills_every_mutant_that_the_matrix_shows_killed() {
    let results = Project::corpus("loan-approval").json("analyze .");
    let suite = results["matrix"]["smallest_suite"].as_array().unwrap();
    let tests = results["tests"].as_array().unwrap();
    let kept = tests.iter().positions(|test| suite.contains(&test["name"])).collect_vec();
    assert!(kept.len() < tests.len());
    for cells in field(&results, "cells").iter().map(|cells| cells.as_str().unwrap().as_bytes()) {
        assert_eq!(kept.iter().any(|&test| cells[test] == b'1'), cells.contains(&b'1'));
    }
}
