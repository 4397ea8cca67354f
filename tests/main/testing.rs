//! The `test` and `check` commands.

use std::fs;

use bpelmorph::xml::Element;
use serde_json::{Value, json};

use crate::support::{Project, shared};

const WSDL: &str = r#"<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:s="urn:shop" targetNamespace="urn:links">
<import namespace="urn:shop" location="shop.wsdl"/>
<partnerLinkType xmlns="http://docs.oasis-open.org/wsbpel/2.0/plnktype" name="link"><role name="shop" portType="s:Shop"/></partnerLinkType>
</definitions>"#;

/// A process that replies with `$m` after these activities, and a suite that sends it `amount`.
fn project(activities: &str, expected: &str) -> Project {
    let process = format!(
        r#"<process xmlns="http://docs.oasis-open.org/wsbpel/2.0/process/executable" name="shop" targetNamespace="urn:p" xmlns:s="urn:shop" xmlns:l="urn:links">
<import namespace="urn:links" location="links.wsdl" importType="http://schemas.xmlsoap.org/wsdl/"/><import namespace="urn:shop" location="shop.wsdl" importType="http://schemas.xmlsoap.org/wsdl/"/>
<partnerLinks><partnerLink name="client" partnerLinkType="l:link" myRole="shop"/></partnerLinks>
<variables><variable name="m" messageType="s:number"/></variables><sequence>
<receive partnerLink="client" operation="ask" variable="m" createInstance="yes"/>
{activities}
<reply partnerLink="client" operation="ask" variable="m"/></sequence></process>"#
    );
    let suite = format!(
        r#"<testSuite xmlns="http://www.bpelunit.org/schema/testSuite" xmlns:s="urn:shop"><name>Shop &amp; co</name>
<deployment><put name="shop" type="fixed"><wsdl>shop.wsdl</wsdl></put></deployment>
<setUp><dataSource type="csv" src="shop.csv"/></setUp><testCases><testCase name="a&lt;b">
<clientTrack><sendReceive service="s:shop" port="P" operation="ask"><send><template><s:m>$amount</s:m></template></send>
<receive><condition><expression>s:m</expression><value>{expected}</value></condition></receive>
</sendReceive></clientTrack></testCase></testCases></testSuite>"#
    );
    let project = Project::empty();
    project.write("shop.wsdl", include_str!("suite/shop.wsdl")).write("links.wsdl", WSDL);
    project
        .write("shop.bpel", process)
        .write("shop.bpts", suite)
        .write("shop.csv", "amount,total\n1,1\n20,20\n");
    project.write("bpelmorph.toml", "process = 'shop.bpel'\nsuite = 'shop.bpts'\n");
    project
}

fn copy(from: &str, to: &str) -> String {
    format!("<assign><copy><from>{from}</from><to>{to}</to></copy></assign>")
}

fn doubling_large_amounts() -> Project {
    project(
        &format!("<if><condition>$m.body > 9</condition>{}</if>", copy("2 * $m.body", "$m.body")),
        "$total",
    )
}

#[test]
fn a_failure_shows_expected_against_actual_and_the_path() {
    let project = doubling_large_amounts();
    let texts = [
        "failed: a<b (Row 2)",
        "shop.bpts:5",
        "expected: '20'",
        "actual:   '40'",
        "line 6    true: $m.body > 9",
        "1 passed, 1 failed",
    ];
    project.run("test .").exits(1).says(&texts);
    let json = project.run("test . --format json").exits(1).json();
    assert_eq!(json["tests"][0], json!({ "name": "a<b (Row 1)", "status": "passed" }));
    assert_eq!(
        (&json["tests"][1]["status"], &json["groups"]["violated"]),
        (&json!("failed"), &json!(0))
    );
}

#[test]
fn results_are_written_as_junit_and_as_bpelunit_xml() {
    let project = doubling_large_amounts();
    project.run("test . --out out").exits(1);
    let [junit, result] = ["junit", "bpelunit"]
        .map(|name| Element::parse(&project.read(&format!("out/{name}.xml"))).unwrap());
    let attribute = |element: &Element, name| {
        element.attribute("", name).map(ToString::to_string).unwrap_or_default()
    };
    assert_eq!([attribute(&junit, "tests"), attribute(&junit, "failures")], ["2", "1"]);
    let results = result
        .elements()
        .filter(|it| it.name().local() == "testCase")
        .map(|it| attribute(it, "result"));
    assert_eq!(results.collect::<Vec<_>>(), ["PASSED", "FAILED"]);
    assert_eq!(attribute(&result, "name"), "Test Suite Shop & co");
    assert!(project.read("out/bpelunit.xml").contains("<actualValue>'40'</actualValue>"));
}

#[test]
fn a_violated_relation_is_a_finding_and_is_laid_out() {
    let project = project(&copy("$m.body mod 21", "$m.body"), "$total");
    let relation = "[outputs]\nsum = '$reply/*'\n[[relation]]\nname = 'grows'\nfollow-ups.more = { amount = '$source.amount + 1' }\nexpect = '$more.sum > $source.sum'";
    project.write("bpelmorph.toml", project.read("bpelmorph.toml") + relation);
    project.run("test .").exits(1).says(&[
        "relation grows: 1 satisfied, 1 violated, 0 broken",
        "is false",
        "2 passed",
    ]);
    assert!(
        project
            .read("bpelmorph-out/junit.xml")
            .contains(r#"<failure message="1 satisfied, 1 violated"#)
    );
}

#[test]
fn a_fault_that_a_dialect_would_avoid_says_so() {
    let project = project(&copy("''", "$m.body/s:missing"), "$total");
    project
        .run("test .")
        .exits(1)
        .says(&["raises selectionFailure", "passes in the dialect openesb or oracle"]);
    project.run("test . --dialect oracle").exits(0);
}

#[test]
fn a_process_that_nothing_can_start_is_unusable() {
    let project = project("", "$total");
    project.edit("shop.bpel", r#" createInstance="yes""#, "");
    project.run("test .").exits(2).says(&["SA00015"]);
    assert_eq!(
        project.run("check . --format json").exits(1).json()["diagnostics"][0]["rule"],
        "SA00015"
    );
}

#[test]
fn an_unknown_column_is_a_finding_of_check_and_stops_the_other_commands() {
    let project = project("", "$total");
    project.run("check .").exits(0).says(&["dialect: standard", "0 problems"]);
    project.edit("shop.bpts", "$amount", "$amuont");
    for (command, status) in
        [("check .", 1), ("check shop.bpts", 1), ("test .", 2), ("analyze .", 2)]
    {
        project.run(command).exits(status).says(&[
            "shop.bpts:4:",
            "$amuont",
            "did you mean `amount`?",
        ]);
    }
}

#[test]
fn bad_data_is_named_as_the_cause() {
    let project = project("", "$total");
    project
        .write("shop.csv", "amount,total\nN/A,1\n")
        .run("test .")
        .exits(1)
        .says(&["does not allow this message", "N/A"]);
    project
        .write("shop.csv", "amount,total\n")
        .run("test .")
        .exits(0)
        .says(&["its data has no rows"]);
}

#[test]
fn a_suite_alone_needs_no_process() {
    project("", "$total")
        .run("test shop.bpts")
        .exits(1)
        .says(&["nothing takes client's request to `ask`", "2 errors"]);
}

#[test]
#[ignore = "needs ../shared"]
fn the_suites_of_bpelunit_and_ode_end_as_expected() {
    let project = Project::copy_of(&shared("suites"));
    let entries = |name| {
        serde_json::from_str::<Vec<Value>>(&fs::read_to_string(project.path(name)).unwrap())
            .unwrap()
    };
    for entry in ["index.json", "ode-only.json"].map(entries).concat() {
        let [process, suite, expected] =
            ["process", "suite", "expect"].map(|key| entry[key].as_str().unwrap());
        let outcome = project.run(&format!("test {process} --suite {suite} --format json"));
        if expected == "invalid" || entry["needs"][0] == "xquery" {
            outcome.exits(2);
        } else {
            let json = outcome.exits(i32::from(expected == "fail")).json();
            assert_eq!(entry["tests"], json["tests"].as_array().unwrap().len(), "{suite}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_sum_of_squares_fails_only_where_its_suite_records_another_engines_schedule() {
    let project = Project::copy_of(&shared("mubpel/squaresSum_3"));
    project.run("test squaresSum_3.bpel --suite squaresSumPlantilla.bpts").exits(0);
    let json =
        project.run("test squaresSum_3.bpel --suite squaresSum.bpts --format json").exits(1).json();
    let failed = json["tests"].as_array().unwrap().iter().filter(|test| test["status"] != "passed");
    assert_eq!(
        failed.clone().map(|test| &test["name"]).collect::<Vec<_>>(),
        ["SeveralIterations", "FiveIterations"]
    );
    for failure in failed.map(|test| &test["failure"]) {
        let number =
            |side: &str| failure[side].as_str().unwrap().trim_matches('\'').parse::<f64>().unwrap();
        assert!(failure["message"].as_str().unwrap().contains("tns:variance`"));
        assert!((number("actual") / number("expected") - 1.0).abs() < 1e-14);
    }
}
