//! `locate`: scores, the evidence that breaks ties, and repairs.

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::Project;
use crate::tiny::tiny;

fn set(name: &str, to: &str, value: &str) -> String {
    format!("<assign name='{name}'><copy><from>{value}</from><to>{to}</to></copy></assign>")
}

fn suspect<'a>(location: &'a Value, name: &str, kind: &str) -> &'a Value {
    let ranking = location["ranking"].as_array().unwrap();
    ranking.iter().find(|suspect| suspect["name"] == name && suspect["kind"] == kind).unwrap()
}

#[test]
fn with_nothing_failing_every_statement_ties_at_zero() {
    let location = tiny("{$out.r := 1}", &["1,1,-"]).json("locate .");
    let ranking = location["ranking"].as_array().unwrap();
    assert!(
        ranking.len() == 4
            && ranking.iter().all(|suspect| suspect["score"] == 0.0 && suspect["rank"] == 2.5)
    );
}

#[test]
fn the_slice_of_the_wrong_output_breaks_a_tie_and_position_does_not() {
    let body = [
        set("Aside", "$y", "7"),
        set("Cube", "$x", "$in.n * $in.n * $in.n"),
        set("Other", "$y", "$y + $x"),
        set("Answer", "$out.r", "$x"),
    ];
    let project = tiny(&body.concat(), &["5,31,-", "7,57,-"]);
    let rank = |location: &Value, name| suspect(location, name, "assign")["rank"].as_f64().unwrap();
    let plain = project.json("locate . --method spectrum");
    assert_eq!((&plain["basis"], rank(&plain, "Cube")), (&"tests".into(), 4.0));
    let refined = project.json("locate .");
    assert_eq!(suspect(&refined, "Cube", "assign")["score"], 1.0);
    assert!(rank(&refined, "Cube") == 1.0 && rank(&refined, "Aside") > 4.0);
    assert_eq!(rank(&refined, "Aside"), rank(&refined, "Other"));
}

#[test]
fn a_condition_whose_switch_mends_the_failure_comes_before_its_activity() {
    let body = format!(
        "{}<if name='Odd'><condition>contains('135', $in.n)</condition>{}</if>",
        set("Zero", "$out.r", "0"),
        set("One", "$out.r", "1")
    );
    let location =
        tiny(&body, &["1,1,-", "2,0,-", "7,1,-", "9,1,-"]).json("locate . --operators AEL");
    let condition = suspect(&location, "Odd", "condition");
    assert!(condition["evidence"].to_string().contains("switching it mends 100%"));
    assert!(condition["rank"].as_f64() < suspect(&location, "Odd", "if")["rank"].as_f64());
}

#[test]
fn the_copy_within_an_assign_is_named() {
    let copies = "<assign name='Both'>\n<copy><from>1</from><to>$y</to></copy>\n<copy><from>$in.n</from><to>$out.r</to></copy></assign>";
    let location = tiny(copies, &["5,77,-"]).json("locate .");
    let both = suspect(&location, "Both", "assign");
    assert_eq!(both["copy_line"], both["line"].as_u64().unwrap() + 2);
}

#[test]
fn a_mutant_that_mends_everything_is_a_repair_and_leads_each_mutation_based_ranking() {
    let body = [
        set("Copy", "$y", "$in.n"),
        "{if $in.n > 0}".into(),
        set("Sum", "$y", "$in.n - 10"),
        "</if>".into(),
        set("Answer", "$out.r", "$y"),
    ];
    let project = tiny(&body.concat(), &["3,13,-", "4,14,-", "-1,-1,-", "-2,-2,-"]);
    let repairs = project.json("locate . --operators EAA")["repairs"].clone();
    assert_eq!(
        repairs.as_array().unwrap().iter().map(|repair| &repair["changes"][0][1]).collect_vec(),
        ["+"]
    );
    for method in ["muse", "metallaxis"] {
        assert_eq!(
            project.json(&format!("locate . --operators EAA,ISV --method {method}"))["ranking"][0]
                ["name"],
            "Sum"
        );
    }
}

#[test]
fn the_faulty_loan_approval_is_located_by_its_groups() {
    let outcome = Project::corpus("loan-approval-faulty").run("locate .").exits(0);
    outcome.says(&["groups", "loan.bpel:"]);
}

#[test]
fn of_two_terms_of_a_sum_the_one_whose_mutant_comes_nearer_is_first() {
    // The last term should be 3 * n.
    let body = [
        set("Start", "$x", "1"),
        set("Small", "$x", "$x + 1"),
        set("Square", "$x", "$x + $in.n * $in.n"),
        set("Answer", "$out.r", "$x"),
    ];
    let project = tiny(&body.concat(), &["20,62,-", "30,92,-"]);
    let suite = project.read("tiny.bpts").replace("$expected = 'any' or r = $expected", "r");
    let location = project
        .write("tiny.bpts", suite.replace("true()", "$expected"))
        .json("locate . --operators EAA");
    // With n + n the errors of 340 and 810 shrink to 20 and 30.
    assert!(location["ranking"][0]["evidence"][0].as_str().unwrap().contains("removes 96%"));
    assert_eq!(
        (&location["ranking"][0]["name"], &location["repairs"]),
        (&json!("Square"), &json!([]))
    );
}

#[test]
fn a_missing_call_is_sought_in_the_sequences_that_every_failure_runs() {
    let body = "{$out.r := 1}<if><condition>$in.n = 1</condition><sequence name='Rare'>{$x := 1}</sequence></if>";
    let location = tiny(body, &["1,1,l", "2,1,l"]).json("locate .");
    let first = &location["ranking"][0];
    assert_eq!(
        (&first["kind"], &first["failed"], &first["rank"]),
        (&json!("sequence"), &json!(2), &json!(1.0))
    );
    assert!(suspect(&location, "Rare", "sequence")["rank"].as_f64() > Some(5.0));
}

#[test]
fn a_loop_that_never_ends_is_repaired() {
    let body = "{$x := 0}{while $x != $in.n}{$x := $x - 1}</while>{$out.r := $x}";
    let location = tiny(body, &["0,0,-", "3,3,-"]).json("locate . --operators EAA");
    assert_eq!(location["repairs"][0]["changes"][0][1], "+");
}

#[test]
fn a_mutant_that_forms_a_new_group_and_violates_it_is_no_repair() {
    let relation = "[[relation]]
        name = 'large-stays'
        when = '$source.result > 10'
        follow-ups.next = { n = '$source.n + 1' }
        expect = '$next.result = $source.result or $source.n > 50'";
    let project = tiny("{$out.r := $in.n - 10}", &["3,13,-", "90,any,-"]);
    let repairs = |project: &Project| project.json("locate . --operators EAA")["repairs"].clone();
    assert_eq!(repairs(&project)[0]["changes"][0][1], "+");
    assert_eq!(repairs(&project.with_settings(relation)), json!([]));
}

#[test]
fn counting_what_does_not_fail_says_what_does() {
    let project = tiny("{$out.r := 1}", &["1,2,-"]);
    project.run("locate . --over groups").exits(0).says(&["No group fails, but a test does"]);
    tiny("{$out.r := 1}", &["1,1,-"]).run("locate .").exits(0).says(&["Nothing fails"]);
}
