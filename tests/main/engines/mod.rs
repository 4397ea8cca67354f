//! Real engines' adapters, against servers on loopback. No test here runs a real engine.

mod host;
mod ode;
mod replay;
mod stand_in;

use std::process::{Child, Command, Stdio};
use std::time::Duration;

use self::stand_in::StandIn;
use crate::support::{BINARY, Project};
use crate::tiny::{each, tiny};

const MATRIX: &str = "bpelmorph-out/matrix.csv";

/// A process that asks one of two partners, by the size of its number.
fn choosing() -> Project {
    tiny("{if $in.n > 5}{ask left}<else>{ask right}</else></if>", &["9,100,l", "5,200,r"])
}

/// Starts a command, and returns when it has made this many deployments.
fn start_until(project: &Project, arguments: &str, engine: &StandIn, deployments: usize) -> Child {
    let mut command = Command::new(BINARY);
    command.args(arguments.split_whitespace()).current_dir(project.path("")).stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    while engine.state().deployments < deployments && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    child
}

/// Cross-checks a project on a stand-in for each engine, which must be left empty.
#[track_caller]
fn agrees(project: &Project) {
    project.run("analyze .").exits(0);
    let embedded = project.read(MATRIX);
    for engine in ["ode", "activebpel"].map(StandIn::start) {
        let analysis = project.json(&format!("analyze . --cross-check {}", engine.options));
        assert_eq!(project.read(MATRIX), embedded, "{analysis:#}");
        for mutant in analysis["mutants"].as_array().unwrap() {
            assert_eq!(mutant["status"], mutant["embedded"]["status"], "{mutant:#}");
        }
        assert!(engine.state().deployed.is_empty());
    }
}

#[test]
#[ignore = "slow in a debug build"]
fn mutants_deployed_over_http_get_the_embedded_engines_verdicts() {
    agrees(&choosing());
    agrees(&Project::corpus("loan-approval"));
}

#[test]
#[ignore = "slow in a debug build"]
fn subjects_with_callbacks_stylesheets_and_several_contracts_pass_once_packaged() {
    for name in ["purchase-order", "shipping", "tac"] {
        for engine in ["ode", "activebpel"].map(StandIn::start) {
            Project::corpus(name).run(&format!("test . --jobs 4 {}", engine.options)).exits(0);
        }
    }
}

#[test]
#[cfg(unix)]
#[ignore = "slow in a debug build"]
fn an_interrupted_analysis_removes_its_deployments() {
    let (project, engine) = (Project::corpus("loan-approval"), StandIn::start("ode"));
    let mut analysis = start_until(&project, &format!("analyze . {}", engine.options), &engine, 1);
    let interrupt = format!("kill -INT {}", analysis.id());
    assert!(Command::new("sh").args(["-c", &interrupt]).status().unwrap().success());
    assert_eq!(analysis.wait().unwrap().code(), Some(3));
    assert!(engine.state().deployed.is_empty());
}

#[test]
fn a_suite_passes_over_http_and_missing_coverage_is_told() {
    for engine in ["ode", "activebpel"].map(StandIn::start) {
        let outcome = choosing().run(&format!("test . {}", engine.options));
        outcome.exits(0).says(&["did not tell what some runs covered"]);
        assert!(engine.state().deployed.is_empty());
    }
}

#[test]
fn an_engine_and_its_url_go_together() {
    for options in ["--engine ode", "--engine-url http://127.0.0.1:9/ode"] {
        choosing().run(&format!("test . {options}")).exits(2).says(&["go together"]);
    }
    choosing().run("analyze . --cross-check").exits(2).says(&["--engine-url"]);
}

#[test]
#[ignore = "slow in a debug build"]
fn several_engines_and_merged_shards_give_the_results_of_one_run() {
    let (project, engines) = (choosing(), ["ode"; 2].map(StandIn::start));
    project.run(&format!("analyze . --out whole {}", engines[0].options)).exits(0);
    let both = engines[0].options.clone() + &engines[1].options.replace("--engine ode", "");
    for shard in 1..=3 {
        project.run(&format!("analyze . --shard {shard}/3 --out {shard} {both}")).exits(0);
    }
    project.run("report 1 2 3 --out merged").exits(0);
    assert_eq!(project.read("merged/results.json"), project.read("whole/results.json"));
    assert!(engines[1].state().deployments > 0);
}

#[test]
#[ignore = "waits for an engine that is down"]
fn a_crashed_engine_ends_with_status_3_and_the_same_command_resumes() {
    let (project, engine) = (choosing(), StandIn::start("ode"));
    let command = format!("analyze . --jobs 1 {}", engine.options);
    let undisturbed = project.json(&command);
    let whole = std::mem::take(&mut engine.state().deployments);
    engine.state().lifetime = Some(whole / 2);
    project.run(&command).exits(3).says(&["HTTP 503", "run the same command again"]);
    *engine.state() = Default::default();
    let resumed = project.run(&format!("{command} --format json")).exits(0).says(&["resuming"]);
    assert_eq!(resumed.json(), undisturbed);
    assert!(engine.state().deployments < whole);
}

#[test]
#[ignore = "slow in a debug build"]
fn a_killed_analysis_resumes_unless_its_inputs_have_changed() {
    let (project, engine) = (choosing(), StandIn::start("activebpel"));
    let command = format!("analyze . --jobs 1 {}", engine.options);
    let kill_midway = || {
        *engine.state() = Default::default();
        engine.state().lifetime = Some(4);
        let mut analysis = start_until(&project, &command, &engine, 5);
        analysis.kill().unwrap();
        analysis.wait().unwrap();
        *engine.state() = Default::default();
    };
    let undisturbed = project.json(&command);
    kill_midway();
    let resumed = project.run(&format!("{command} --format json")).exits(0).says(&["resuming"]);
    assert_eq!(resumed.json(), undisturbed);
    kill_midway();
    project.edit("tiny.csv", "5,200,r", "7,100,l");
    let changed = project.run(&format!("{command} --format json")).exits(0);
    assert!(!changed.stderr.contains("resuming"));
    assert_eq!(each(&changed.json(), "cells"), each(&project.json("analyze ."), "cells"));
}
