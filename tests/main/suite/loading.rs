//! Cases, rows and rounds, and the mistakes that are caught before a run.

use std::fs;

use bpelmorph::suite::{CLIENT, Suite, Test, Verdict};
use bpelmorph::velocity::{Value, Variables};

use super::{alone, answers, asks, case, load, outcome, tests};
use crate::support::shared;

fn names(tests: &[Test]) -> Vec<&str> {
    tests.iter().map(Test::name).collect()
}

/// The text of the first message that the client sends.
fn request(test: &Test) -> String {
    test.sends(CLIENT).next().unwrap().literal.unwrap().text().to_string()
}

/// A case with a row of CSV data and a script.
fn with_row(row: &str, script: &str, client: &str) -> String {
    format!(
        r#"<testCases><testCase name="t"><setUp><script>{script}</script><dataSource type="csv">
<contents>amount,expected,spare
{row}</contents></dataSource></setUp><clientTrack>{client}</clientTrack></testCase></testCases>"#
    )
}

#[test]
fn rows_and_rounds_multiply_the_cases() {
    let source = |values| {
        format!(
            r#"<setUp><dataSource type="velocity"><property name="iteratedVars">n</property>
<contents>#set($n = {values})</contents></dataSource></setUp>"#
        )
    };
    let tells = |delays| {
        format!(
            r#"<clientTrack><sendOnly delaySequence="{delays}" @P.tell>{{$n}}</sendOnly></clientTrack>"#
        )
    };
    let tests = tests(&format!(
        r#"{}<testCases><testCase name="a" vary="true">{}</testCase><testCase name="b">{}{}</testCase>
<testCase name="c" abstract="true">{}</testCase></testCases>"#,
        source("[1, 2]"),
        tells("5,6,7"),
        source("[3]"),
        tells("8"),
        tells("0,0"),
    ));
    assert_eq!(
        names(&tests),
        [
            "a (Row 1) (Round 1)",
            "a (Row 1) (Round 2)",
            "a (Row 2) (Round 1)",
            "a (Row 2) (Round 2)",
            "b (Row 1)"
        ]
    );
    assert_eq!(tests.iter().map(request).collect::<Vec<_>>(), ["1", "1", "2", "2", "3"]);
    let delays = tests.iter().map(|test| test.sends(CLIENT).next().unwrap().delay.as_secs());
    assert_eq!(delays.collect::<Vec<_>>(), [5, 6, 5, 6, 8]);
}

#[test]
fn only_a_track_that_is_present_and_empty_is_inherited() {
    let p = |reply| format!(r#"<partnerTrack name="p">{}</partnerTrack>"#, answers(">", reply));
    let tests = tests(&format!(
        r#"<testCases><testCase name="base" abstract="true"><clientTrack>{}</clientTrack>{}</testCase>
<testCase name="omits" basedOn="base"><clientTrack/></testCase>
<testCase name="inherits" basedOn="omits"><clientTrack/><partnerTrack name="p"/></testCase>
<testCase name="replaces" basedOn="base"><clientTrack/>{}</testCase>
<testCase name="orphan" basedOn="nobody"><clientTrack/></testCase></testCases>"#,
        asks(">{1}", ">{is 5}"),
        p(">{5}"),
        p(">{6}"),
    ));
    let verdicts: Vec<_> = tests.iter().map(|test| alone(test).verdict()).collect();
    assert_eq!(verdicts, [Verdict::Error, Verdict::Passed, Verdict::Failed, Verdict::Passed]);
    assert_eq!(tests[0].suite().check()[0].message, "there is no test case `nobody`");
}

#[test]
fn a_condition_group_brings_its_ancestors() {
    let case =
        case(&asks(">{1}", "><conditionGroup>young</conditionGroup>"), &answers(">", ">{5}"), "");
    let groups = "<conditionGroups><conditionGroup><name>young</name><inheritFrom>old</inheritFrom>{is 3}</conditionGroup>
        <conditionGroup><name>old</name>{is 4}</conditionGroup></conditionGroups>";
    assert_eq!(
        outcome(&tests(&(case + groups))[0]),
        "failed: client checks `s:m`: expected 4, got '5'"
    );
}

#[test]
fn a_script_that_defines_a_built_in_name_is_an_error() {
    let tests = tests(&with_row("1,2,3", "#set($request = 1)", ""));
    assert!(outcome(&tests[0]).starts_with("error: `$request` is built in"));
}

#[test]
fn a_cell_is_text_unless_it_is_well_formed_markup() {
    for (cell, text) in [("R&amp;D", "R&D"), ("&lt;b>x&lt;/b>", "x"), ("1 &lt; 2", "1 < 2")] {
        assert_eq!(
            request(&tests(&with_row(&format!("{cell},2,3"), "", &asks(">{$amount}", ">")))[0]),
            text
        );
    }
}

#[test]
fn messages_come_from_files_too() {
    let files = [("m.xml", "<m xmlns='urn:shop'>$n</m>")];
    for (kind, text) in [("data", "$n"), ("template", "7")] {
        let suite =
            load(&case(&asks(&format!(r#"><{kind} src="m.xml"/>"#), ">"), "", ""), &files).unwrap();
        assert_eq!(request(&suite.tests().unwrap()[0]), text);
    }
}

#[test]
fn inputs_are_the_columns_that_shape_what_is_sent() {
    for (script, message) in [
        ("", ">{$amount}"),
        ("#set($twice = $amount + $amount)", ">{$twice}"),
        ("#set($x = $spare)", ">{$amount}"),
    ] {
        let suite =
            load(&with_row("1,2,3", script, &asks(message, ">{is $expected}")), &[]).unwrap();
        assert_eq!(suite.inputs(), ["amount"]);
    }
}

#[test]
fn a_derived_test_runs_the_script_again_and_keeps_computed_values_as_text() {
    let source =
        &tests(&with_row("1,2,3", "#set($both = $amount + $amount)", &asks(">{$both}", ">")))[0];
    let derive = |name: &str, value: &str| {
        source.derive("d", Variables::from([(name.into(), Value::Text(value.into()))])).unwrap()
    };
    assert_eq!(request(&derive("amount", "<b/>")), "<b/><b/>");
    assert!(derive("amount", "5").stimulus() != source.stimulus());
    assert!(derive("amount", "1").stimulus() == source.stimulus());
    assert!(derive("expected", "5").stimulus() == source.stimulus());
}

#[test]
fn an_unusable_suite_is_refused_with_its_place_and_a_remedy() {
    let client = |activities: &str| case(activities, "", "");
    let groups = |inside| {
        client("")
            + &format!(
                "<conditionGroups><conditionGroup><name>g</name>{inside}</conditionGroup></conditionGroups>"
            )
    };
    for (body, expected) in [
        ("<testCases/>".into(), "no test case"),
        (client("<sendOnli/>"), "did you mean `sendOnly`?"),
        (client(r#"<receiveOnly asume="1" @P.tell/>"#), "did you mean `assume`?"),
        (client(r#"<receiveOnly @P.tell><condition xmlns=""/></receiveOnly>"#), "wrong namespace"),
        (client("<receiveOnly @P.tel/>"), "did you mean `tell`?"),
        (client("<receiveOnly @Clint.tell/>"), "did you mean `Client`?"),
        (
            client(r#"<receiveOnly service="s:shops" port="P" operation="tell"/>"#),
            "no service {urn:shop}shops",
        ),
        (client("<sendReceive @P.ask><receive/></sendReceive>"), "needs a `send`"),
        (client("<sendOnly @P.tell/>"), "either `data` or `template`"),
        (
            client(r#"<sendOnly delay="1" delaySequence="1" @P.tell>{1}</sendOnly>"#),
            "both `delay` and",
        ),
        (client(r#"<sendOnly @P.tell><data src="gone.xml"/></sendOnly>"#), "cannot find gone.xml"),
        (client(r#"<sendOnly @P.tell>{1}<headerProcessor name="x"/></sendOnly>"#), "cannot be `x`"),
        (client(r#"<receiveOnly dependsOn="x" @P.tell/>"#), "no activity has the id `x`"),
        (
            client("<receiveOnly @P.tell><conditionGroup>g</conditionGroup></receiveOnly>"),
            "no condition group `g`",
        ),
        (groups("<inheritFrom>g</inheritFrom>"), "inherits from itself"),
        (client("").replace(r#"name="q""#, r#"name="r""#), "declares no partner `r`"),
        (
            client("").replace("</testCase>", "<humanPartnerTrack/></testCase>"),
            "human tasks are not supported",
        ),
        (
            client("").replace(
                "</testCases>",
                r#"<testCase name="t"><clientTrack/></testCase></testCases>"#,
            ),
            "also named `t`",
        ),
        (with_row("1,2,3", "", &asks(">{$amonut}", ">")), "did you mean `amount`?"),
    ] {
        let error = load(&body, &[]).and_then(|suite| suite.tests()).expect_err(&body).to_string();
        assert!(error.contains(expected) && error.contains("shop.bpts:"), "{error}");
    }
}

#[test]
fn check_finds_undefined_variables_and_messages_that_the_wsdl_forbids() {
    for (client, expected) in [
        (asks(">{$amount}", ">{is $expected}"), None),
        (asks(">{$!maybe$amount}", ">"), None),
        (asks(">{$spare}", ">"), Some("t (Row 2): the WSDL does not allow this message: /m")),
        (asks("><data><s:x/></data>", ">"), Some("it holds {urn:shop}x")),
        (asks("><data/>", ">"), Some("the part `body` is missing")),
        (asks(">{1}", ">{is $expect}"), Some("no column or variable `expect`")),
        (asks(">{1}", ">{is 1 +}"), Some("not valid XPath")),
    ] {
        let found = load(&with_row("1,2,3\n4,5,six", "", &client), &[]).unwrap().check();
        assert_eq!(found.len(), usize::from(expected.is_some()), "{client}: {found:?}");
        assert!(expected.is_none_or(|text| found[0].message.contains(text)), "{found:?}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn bpelunits_own_suites_end_as_they_do_there() {
    let index = fs::read_to_string(shared("suites/mock-only.json")).unwrap();
    for entry in serde_json::from_str::<Vec<serde_json::Value>>(&index).unwrap() {
        let path = shared("suites").join(entry["suite"].as_str().unwrap());
        let tests = Suite::load(&path).and_then(|suite| suite.tests());
        let outcomes: Vec<_> = tests.iter().flatten().map(outcome).collect();
        let ending = match &tests {
            Err(_) => "invalid",
            Ok(_) if outcomes.iter().all(|outcome| outcome == "passed") => "pass",
            Ok(_) => "fail",
        };
        assert!(
            entry["expect"] == ending && entry["tests"] == outcomes.len(),
            "{entry}: {outcomes:?} {tests:?}"
        );
    }
}
