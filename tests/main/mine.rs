//! `mine`.

use std::process::Command;

use bpelmorph::mine::decision::{self, Behaviour, Factor};
use bpelmorph::relation::Datum;
use bpelmorph::schema::Schema;
use bpelmorph::values::{Values, rng};
use bpelmorph::xml::{Name, ns};
use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::{Project, checkout};

const QUICKLY: &str = "mine . --runs 200 --operators ERR";

fn items<'a>(json: &'a Value, field: &str) -> &'a [Value] {
    json[field].as_array().unwrap()
}

fn texts<'a>(items: &'a [Value], field: &str) -> Vec<&'a str> {
    items.iter().map(|item| item[field].as_str().unwrap()).collect()
}

fn insurance() -> Project {
    Project::copy_of(&checkout("tests/insurance"))
}

/// The conditions of each table, for a black box over the integers `a`, `b` and `c`.
fn tables(behave: fn([f64; 3]) -> Vec<bool>) -> Vec<Vec<String>> {
    let schema = Schema::default();
    let values = Values::new(&schema, []);
    let space = values.space(schema.named_type(Name::new(ns::XSD, "int")).unwrap());
    let factors = ["a", "b", "c"].map(|name| Factor { name: name.into(), space: Some(space) });
    let rng = &mut rng(1);
    let mut draw = || Datum::Number(space.random(rng, 10).to_number());
    let starts = (0..300).map(|_| vec![draw(), draw(), draw()]).collect();
    let model = decision::learn(&factors, starts, 5000, 1, &mut |inputs| {
        let flags = behave([0, 1, 2].map(|at| inputs[at].number().unwrap())).into_iter();
        Some(
            flags
                .enumerate()
                .map(|(at, flag)| (at.to_string(), flag.into()))
                .collect::<Behaviour>(),
        )
    });
    model.tables.into_iter().map(|all| all.into_iter().map(|it| it.condition).collect()).collect()
}

#[test]
fn borders_of_a_black_box_are_exact_with_no_hint() {
    assert_eq!(tables(|[a, ..]| vec![a < 730.0]), [["$a < 730", "$a >= 730"]]);
    assert_eq!(tables(|[a, _, c]| vec![c < a]), [["$c < $a", "$c >= $a"]]);
}

#[test]
fn independent_outputs_get_a_table_each() {
    let found = tables(|[a, b, _]| vec![a > 100.0, b < 40.0]);
    assert_eq!(found, [["$a <= 100", "$a > 100"], ["$b < 40", "$b >= 40"]]);
}

#[test]
fn loan_approval_has_its_border_at_10000_and_ignores_the_names() {
    let mining = Project::corpus("loan-approval").json(QUICKLY);
    let paths = items(&mining, "paths");
    let conditions = [
        "$amount < 10000 and $risk = 'low'",
        "$amount < 10000 and $risk = 'high'",
        "$amount >= 10000",
    ];
    assert_eq!(
        texts(paths, "condition").into_iter().sorted().collect_vec(),
        conditions.into_iter().sorted().collect_vec()
    );
    assert_eq!(paths[2]["outcomes"]["$reply/l:approval/l:accept"], json!({ "input": "decision" }));
    assert_eq!(mining["irrelevant"], json!(["firstName", "name"]));
    let has = |at: &str, text: &str| {
        items(&mining, "invariants").iter().any(|it| it["at"] == at && it["text"] == text)
    };
    assert!(has("after ReviewLargeLoan", "$approval.body/l:accept = string($decision)"));
    assert!(has("before AssessRisk", "$request.body/l:amount < 10000"));
}

#[test]
fn the_quick_suite_of_the_insurance_is_small_and_the_borders_catch_a_moved_age() {
    let project = insurance();
    assert_eq!(project.json(QUICKLY)["irrelevant"], json!(["name"]));
    let test = |suite: &str| {
        project
            .run(&format!("test . --suite bpelmorph-out/{suite}.bpts --out tested --format json"))
    };
    assert!((5..=8).contains(&items(&test("quick").exits(0).json(), "tests").len()));
    test("borders").exits(0);
    project.edit("insurance.bpel", "&lt; 25", "&lt;= 25");
    test("borders").exits(1);
}

#[test]
fn the_mined_suites_run_without_the_subjects_relations() {
    let project = Project::corpus("loan-approval");
    project.json("mine . --runs 100 --operators ERR --out model");
    assert!(items(&project.json("test model/borders.toml"), "tests").len() >= 3);
}

#[test]
fn a_changed_process_deviates_with_a_smallest_example() {
    let project = insurance();
    project.json(QUICKLY);
    let check = "mine . --runs 200 --against bpelmorph-out --format json";
    project.run(check).exits(0);
    project.edit("insurance.bpel", "&lt; 25", "&lt; 30");
    let found = project.run(check).exits(1).json();
    let deviation = &items(&found, "deviations")[0];
    assert_eq!(deviation["kind"], "class");
    assert_eq!(deviation["example"], json!({ "name": "", "sex": "male", "age": 25, "hat": "cap" }));
    project.run("mine . --against nowhere").exits(2).says(&["nowhere", "--out folder"]);
}

#[test]
fn a_log_is_read_and_checked_against_a_model() {
    let trace = |name: &str, activities: &str| {
        let event = |it| format!(r#"<event><string key="concept:name" value="{it}"/></event>"#);
        let events = activities.split(' ').map(event).join("");
        format!(r#"<trace><string key="concept:name" value="{name}"/>{events}</trace>"#)
    };
    let project = Project::empty();
    project
        .write("old.xes", format!("<log>{}{}</log>", trace("1", "A B C"), trace("2", "A B B C")));
    project.write(
        "new.xes",
        format!("<log>{}{}</log>", trace("long", "A B B B"), trace("short", "A B")),
    );
    let steps = &project.json("mine old.xes")["flow"]["steps"];
    assert!(steps.as_array().unwrap().contains(&json!({ "from": "B", "to": "B", "count": 1 })));
    project.run("mine old.xes --against bpelmorph-out").exits(0);
    project.run("mine new.xes --against bpelmorph-out").exits(1).says(&[
        "ends with `B`",
        "2 runs",
        "short",
    ]);
    project.write("bad.xes", "<log><trace><event/></trace></log>");
    project.run("mine bad.xes").exits(2).says(&["concept:name"]);
}

#[test]
#[ignore = "needs PM4Py"]
fn pm4py_finds_the_same_steps_in_our_log() {
    const SCRIPT: &str = "import json, sys, pm4py
steps, _, _ = pm4py.discover_dfg(pm4py.read_xes(sys.argv[1]))
print(json.dumps([{'from': a, 'to': b, 'count': int(n)} for (a, b), n in steps.items()]))";
    let project = Project::corpus("loan-approval");
    project.json(QUICKLY);
    let ours = project.json("mine bpelmorph-out/log.xes --out read");
    let ours = items(&ours["flow"], "steps")
        .iter()
        .filter(|it| !it["from"].is_null() && !it["to"].is_null());
    let mut python = Command::new(checkout("target/tools/pm4py/bin/python"));
    let output =
        python.args(["-c", SCRIPT]).arg(project.path("bpelmorph-out/log.xes")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let printed = String::from_utf8(output.stdout).unwrap();
    let theirs: Vec<Value> = serde_json::from_str(printed.lines().last().unwrap()).unwrap();
    assert_eq!(theirs.len(), 7);
    assert_eq!(
        ours.map(Value::to_string).sorted().collect_vec(),
        theirs.iter().map(Value::to_string).sorted().collect_vec()
    );
}

#[test]
#[ignore = "slow in a debug build"]
fn an_unchanged_process_does_not_deviate_on_fresh_inputs() {
    for name in ["loan-approval", "marketplace", "shipping", "purchase-order"] {
        let project = Project::corpus(name);
        assert!(items(&project.json("mine ."), "invariants").len() >= 5, "{name}");
        project.run("mine . --against bpelmorph-out --runs 10000 --seed 1").exits(0);
    }
}
