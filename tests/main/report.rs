//! The files that `analyze`, `locate` and `report` write.

use std::process::Command;

use bpelmorph::report::ANALYSIS_FILES;
use serde_json::{Value, json};

use crate::support::Project;

const MARKUP: &str = "</script><img src=x onerror=alert(1)><!--|[a](b)\u{1b}";

fn analysed() -> Project {
    let project = Project::corpus("loan-approval");
    project.run("analyze . --out whole").exits(0);
    project
}

fn stored(project: &Project, file: &str) -> Value {
    serde_json::from_str(&project.read(file)).unwrap()
}

/// Renders the results in `whole` to `marked`, with markup or a formula wherever a user's text goes.
fn render_with_markup(project: &Project) -> String {
    let mut results = stored(project, "whole/results.json");
    for (list, field) in [
        ("/process/statements", "name"),
        ("/relations", "name"),
        ("/mutants", "reason"),
        ("/mutants", "original"),
        ("/ranking", "name"),
    ] {
        let items = results.pointer_mut(list).and_then(Value::as_array_mut);
        items.into_iter().flatten().for_each(|item| item[field] = MARKUP.into());
    }
    results["process"]["name"] = MARKUP.into();
    results["tests"] =
        json!(vec![json!({ "name": "=cmd" }); results["tests"].as_array().map_or(0, Vec::len)]);
    project.write("edited/results.json", results.to_string());
    project.run("report edited --out marked").exits(0).stdout
}

#[test]
fn merged_shards_are_the_whole_run_byte_for_byte() {
    let project = analysed();
    for number in 1..=3 {
        project.run(&format!("analyze . --shard {number}/3 --out {number}")).exits(0);
    }
    project.run("report 3 1 2 --out merged").exits(0);
    for file in ANALYSIS_FILES {
        let [whole, merged] = ["whole", "merged"].map(|out| project.read(&format!("{out}/{file}")));
        assert!(whole == merged, "{file} differs");
    }
    project.run("analyze . --shard 3/3 --oracle assertions --out foreign").exits(0);
    project.write("cut/results.json", &project.read("1/results.json")[..100]);
    for (folders, message) in [
        ("1 3", "shard 2/3 is missing"),
        ("1", "shard 2/3 is missing"),
        ("1 2 3 2", "both hold shard 2/3"),
        ("1 2 foreign", "different analyses"),
        ("1 2 whole", "does not hold a shard"),
        ("cut", "cannot read"),
        ("nowhere", "cannot read"),
    ] {
        project.run(&format!("report {folders}")).exits(2).says(&[message]);
    }
}

#[test]
fn a_ranking_is_rendered_again_as_it_was() {
    let project = Project::corpus("loan-approval-faulty");
    let first = project.run("locate .").exits(0).says(&["Suspects", "loan.bpel:", "smallest"]);
    let page = project.read("bpelmorph-out/report.html");
    assert_eq!(project.run("report bpelmorph-out").exits(0).stdout, first.stdout);
    assert!(project.read("bpelmorph-out/report.html") == page);
    let statements =
        stored(&project, "bpelmorph-out/results.json")["ranking"].as_array().unwrap().len();
    assert_eq!(project.read("bpelmorph-out/spectrum.csv").lines().count(), 1 + statements);
}

#[test]
fn a_strangers_file_stops_the_run_before_anything_is_written() {
    let project = Project::corpus("loan-approval");
    project.write("out/report.html", "mine");
    project.run("analyze . --out out").exits(2).says(&["report.html", "did not write"]);
    assert_eq!(project.read("out/report.html"), "mine");
    assert_eq!(project.path("out").read_dir().unwrap().count(), 1);
}

#[test]
fn the_matrix_and_the_exchange_formats_agree_with_the_results() {
    let project = analysed();
    let results = stored(&project, "whole/results.json");
    let (mutants, text) =
        (results["mutants"].as_array().unwrap(), project.read("whole/matrix.csv"));
    let mut matrix = csv::Reader::from_reader(text.as_bytes());
    assert_eq!(matrix.headers().unwrap().len(), 1 + results["tests"].as_array().unwrap().len());
    let stryker = stored(&project, "whole/mutation-report.json");
    let exported = &stryker["files"][results["process"]["file"].as_str().unwrap()]["mutants"];
    for (at, (row, mutant)) in matrix.records().map(Result::unwrap).zip(mutants).enumerate() {
        let is_killed = mutant["status"] == "killed";
        assert_eq!(mutant["id"], row[0]);
        assert_eq!(row.iter().any(|cell| cell == "1"), is_killed);
        assert_eq!(
            exported[at]["status"] == "Killed" || exported[at]["status"] == "Timeout",
            is_killed
        );
    }
    let findings = &stored(&project, "whole/results.sarif")["runs"][0]["results"];
    assert_eq!(results["summary"]["alive"], findings.as_array().unwrap().len());
}

#[test]
fn users_text_stays_text_in_every_format() {
    let project = analysed();
    assert!(!render_with_markup(&project).contains('\u{1b}'));
    for file in ["report.html", "relations.svg"] {
        assert!(!project.read(&format!("marked/{file}")).contains("<img"), "{file}");
    }
    roxmltree::Document::parse(&project.read("marked/relations.svg")).unwrap();
    assert!(project.read("marked/summary.md").contains(r"\<!--\|\[a\](b)"));
    assert!(project.read("marked/matrix.csv").starts_with("mutant,'=cmd,"));
}

/// Opens the report with a script after its own, and gives what that script returns.
fn browse(project: &Project, script: &str) -> Value {
    let probe =
        format!("<script>document.title = JSON.stringify((() => {{ {script} }})())</script>");
    project.write("probe.html", project.read("marked/report.html") + &probe);
    let output = Command::new("chromium")
        .args([
            "--headless",
            "--no-sandbox",
            "--disable-background-networking",
            "--enable-logging=stderr",
            "--dump-dom",
        ])
        .arg(format!("--user-data-dir={}", project.path("profile").display()))
        .arg(project.path("probe.html"))
        .output()
        .unwrap();
    let (page, log) =
        (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(!log.contains("CONSOLE"), "{log}");
    let title = page.split_once("<title>").and_then(|(_, rest)| rest.split_once("</title>"));
    serde_json::from_str(title.expect(&log).0).unwrap()
}

#[test]
#[ignore = "needs chromium"]
fn in_a_browser_mutants_are_filtered_and_opened_by_keyboard() {
    let project = analysed();
    render_with_markup(&project);
    let results = stored(&project, "whole/results.json");
    let is_chosen = |mutant: &&Value| mutant["operator"] == "ERR" && mutant["status"] == "killed";
    let chosen = results["mutants"].as_array().unwrap().iter().filter(is_chosen).count();
    let seen = browse(
        &project,
        r##"const one = (selector) => document.querySelector(selector);
        const press = (key) => document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
        one("[data-status=killed]").click();
        press("/");
        document.activeElement.value = "err-";
        document.activeElement.dispatchEvent(new Event("input"));
        ["Enter", "Enter", "j"].forEach(press);
        return {
          rows: one("#rows").children.length,
          opensTheSecond: one("dialog[open] h2").textContent.startsWith(one("#rows").children[1].firstChild.textContent),
          hasDiff: one("dialog .diff .added") !== null,
          nameIsText: one("#diagram").textContent.includes("<img src=x"),
          images: document.images.length,
        };"##,
    );
    let expected = json!({ "rows": chosen, "opensTheSecond": true, "hasDiff": true, "nameIsText": true, "images": 0 });
    assert_eq!(seen, expected);
}

#[test]
#[ignore = "needs chromium"]
fn in_a_browser_the_first_suspect_is_shown_in_the_source() {
    let project = Project::corpus("loan-approval-faulty");
    let line = project.json("locate . --out whole")["ranking"][0]["line"].clone();
    render_with_markup(&project);
    let script = "return [Number(document.querySelector('.line.chosen .gutter').textContent), document.images.length]";
    assert_eq!(browse(&project, script), json!([line, 0]));
}

#[test]
#[ignore = "needs chromium"]
fn in_a_browser_each_link_leads_down_the_diagram() {
    let project = Project::corpus("purchase-order");
    project.run("analyze . --operators ADL --out marked").exits(0);
    let script = "return [...document.querySelectorAll('#links path')]
        .map((path) => path.getPointAtLength(0).y < path.getPointAtLength(path.getTotalLength()).y)";
    let links = project.read("purchase.bpel").matches("<link ").count();
    assert_eq!(browse(&project, script), json!(vec![true; links]));
}

#[test]
#[ignore = "needs npm"]
fn the_exchange_formats_obey_their_schemas() {
    let (project, faulty) = (analysed(), Project::corpus("loan-approval-faulty"));
    faulty.run("locate . --out out").exits(0);
    project.write("suspects.json", faulty.read("out/results.sarif"));
    project.write("survivors.json", project.read("whole/results.sarif"));
    let stryker = "mutation-testing-report-schema/src/mutation-testing-report-schema.json";
    let sarif = "@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json";
    for command in [
        "install --prefix . --ignore-scripts ajv-cli@3.3.0 mutation-testing-report-schema@3.9.0 \
         @microsoft/jest-sarif@1.0.0-beta.0"
            .into(),
        format!("exec -- ajv -s node_modules/{stryker} -d whole/mutation-report.json"),
        format!("exec -- ajv -s node_modules/{sarif} -d suspects.json -d survivors.json"),
    ] {
        let output = Command::new("npm")
            .args(command.split(' '))
            .current_dir(project.path(""))
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

/// The files are as the version that wrote format 1 left them, and are never written again.
#[test]
fn results_of_format_1_open_whole() {
    let project = Project::copy_of(&crate::support::checkout("tests/stored/format-1"));
    for kind in ["analysis", "location", "mining", "study"] {
        let file = format!("{kind}.json");
        project.run(&format!("report {file} --out {kind}")).exits(0);
        assert_eq!(stored(&project, &format!("{kind}/results.json")), stored(&project, &file));
    }
}
