//! `study`, on copies of the smallest subject.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::support::Project;

const DESIGN: &str = r#"subjects = ["=a_1 & 5%"]
repeats = 2
[treatments]
catalogue = ["gamera"]
sources = ["suite", "aimed"]
size = [4]
"#;

/// A study of one subject, whose name means something to LaTeX and to a spreadsheet.
fn project(design: &str) -> Project {
    let project = Project::empty();
    project.run("example loan-approval").exits(0);
    fs::rename(project.path("loan-approval"), project.path("=a_1 & 5%")).unwrap();
    project.write("study.toml", design);
    project
}

/// The files that may not differ between runs.
fn files(project: &Project, out: &str) -> BTreeMap<String, Vec<u8>> {
    let entries = walkdir::WalkDir::new(project.path(out)).into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file());
    let files =
        files.map(|it| (it.file_name().display().to_string(), fs::read(it.path()).unwrap()));
    files.filter(|(name, _)| !name.contains("timing") && !name.starts_with('.')).collect()
}

#[track_caller]
fn assert_same(project: &Project, one: &str, other: &str) {
    let (one, other) = (files(project, one), files(project, other));
    assert!(one.len() > 30 && one.keys().eq(other.keys()));
    assert_eq!(one.iter().find(|(name, bytes)| other[*name] != **bytes).map(|it| it.0), None);
}

#[test]
#[ignore = "slow in a debug build"]
fn jobs_shards_resuming_and_replaying_give_the_same_bytes() {
    let project = project(DESIGN);
    project.run("study study.toml --out whole --jobs 1").exits(0);
    project.run("study whole/manifest.json --out replay --jobs 3 --seed 9").exits(0);
    assert_same(&project, "whole", "replay");

    for number in 1..=3 {
        project.run(&format!("study study.toml --shard {number}/3 --out {number}")).exits(0);
    }
    project.run("report 1 3").exits(2).says(&["shard 2/3 is missing"]);
    project.run("report 3 1 2 --out merged").exits(0);
    assert_same(&project, "whole", "merged");

    let journal = project.read("whole/timing-journal.jsonl");
    project.write("cut/timing-journal.jsonl", &journal[..journal.len() - 100]);
    project.run("study study.toml --out cut").exits(0).says(&["3 trials of 4"]);
    assert_same(&project, "whole", "cut");

    project.edit("=a_1 & 5%/loan.csv", "Ada", "Eve");
    project.run("study whole/manifest.json --out again").exits(2).says(&["changed", "suite"]);
    assert!(!project.run("study study.toml --out whole").exits(0).stderr.contains("resuming"));
}

#[test]
fn a_trial_has_the_scores_of_analyze_and_its_curves_end_at_them() {
    let project = Project::corpus("loan-approval");
    project.write("study.toml", "subjects = ['.']\nrepeats = 1\ntreatments.catalogue = ['gamera']");
    project.run("study study.toml --out study").exits(0);
    let analysis = project.json("analyze . --catalogue gamera");
    let results: Value = serde_json::from_str(&project.read("study/results.json")).unwrap();
    let records = |name: &str| results["trials"][0][name].as_array().unwrap().iter();
    for oracle in ["output", "assertions", "relations"] {
        let score = records("scores").find(|score| score["oracle"] == oracle).unwrap();
        assert_eq!(score["score"], analysis["scores"][oracle]);
    }
    for (name, curve, oracle) in [
        ("by_tests", "output", "output"),
        ("by_tests", "relations", "relations"),
        ("by_relations", "faults", "relations"),
    ] {
        let end = records(name).rfind(|point| point["curve"] == curve).unwrap();
        assert_eq!(end["score"], analysis["scores"][oracle], "{name}");
    }
}

#[test]
#[ignore = "needs pdflatex"]
fn names_stay_text_in_latex_html_and_spreadsheets() {
    let project = project(DESIGN);
    project.edit("=a_1 & 5%/bpelmorph.toml", "name-is-irrelevant", r"[<b>$x^2 #{~\\end");
    project.run("study study.toml --out out").exits(0);
    assert!(project.read("out/data/scores.csv").contains("'=a_1 & 5%"));
    assert!(!project.read("out/report.html").contains("<b>$x"));
    let mut latex = Command::new("pdflatex");
    let run = latex.args(["-halt-on-error", "study.tex"]).current_dir(project.path("out")).output();
    let run = run.unwrap();
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stdout));
}

#[test]
fn a_mistake_in_the_design_is_shown_on_its_line() {
    for (old, new, said) in [
        ("catalogue", "catalog", ["study.toml:4", "did you mean `catalogue`?"]),
        ("gamera", "gamma", ["study.toml:4", "gamma"]),
        ("aimed", "suite", ["study.toml:5", "each only once"]),
        ("[4]", "[0]", ["study.toml:6", "nonzero"]),
        ("=a_1", "lost", ["study.toml:1", "lost"]),
        ("repeats = 2", "repeats = 60000", ["at most 100000 trials", "fewer repeats"]),
    ] {
        project(&DESIGN.replace(old, new)).run("study study.toml").exits(2).says(&said);
    }
}

#[test]
fn a_subject_that_fails_its_own_checks_stops_the_study() {
    let project = Project::corpus("loan-approval-faulty");
    project.write("study.toml", "subjects = ['.']\nrepeats = 1");
    project.run("study study.toml").exits(1).says(&["unmutated process", "MR1"]);
}
