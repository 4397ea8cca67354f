//! What a group's verdict is. The loan suite has nine rows, six of them accepted and five of them
//! under 10000, and one test with no columns in which the assessor faults.

use serde_json::{Value, json};

use super::{counts, loan, relation, subject};
use crate::support::Project;

const RENAME: &str = "name = \"'Zed'\"";
const AMOUNT: &str = "[inputs]\namount = { from = 'client', path = '//l:amount' }\n";

#[test]
fn values_have_the_types_of_their_schema() {
    let outputs = "[outputs]\nrefused = 'not($reply//l:accept)'\nsaid = 'string($reply//l:accept)'\n\
                   yes = '$reply//l:accept = true()'\nkept = 'count($reply/*[l:accept])'\n";
    for (when, groups) in [
        ("$source.accepted", 6),
        ("$source.decision", 4),
        ("$source.accepted = 'false'", 3),
        ("$source.refused", 3),
        ("$source.said", 6),
        ("$source.yes", 6),
        ("$source.kept = 1", 6),
        ("$source.amount = '1500.0'", 2),
    ] {
        let project = loan(&format!(
            "{outputs}{}",
            relation(when, RENAME, "$next.accepted = $source.accepted")
        ));
        assert_eq!(counts(&project, "."), [groups, 0, 0], "{when}");
    }
}

#[test]
fn a_number_is_the_same_however_it_is_spelled() {
    let asked = "[outputs]\nasked = \"sent('assessor')//l:amount\"\n";
    let project = loan(&format!(
        "{asked}{}",
        relation("$source.amount = 300", RENAME, "same($next.asked, list(300))")
    ));
    project.edit("loan.csv", ",300,", ",0300,");
    assert_eq!(counts(&project, "."), [1, 0, 0]);
}

#[test]
fn a_group_is_broken_only_by_reading_a_missing_output() {
    let outputs = "[outputs]\nreplies = 'count($reply/*)'\nfailed = 'boolean($fault)'\n\
                   code = '$fault//l:code'\nasked = \"sent('approver')//l:amount\"\n";
    for (when, expect, verdicts) in [
        ("$source.failed", "$next.accepted", [0, 0, 1]),
        ("$source.failed", "$next.replies = 0", [0, 0, 1]),
        ("$source.accepted and $source.amount = 300", "$next.accepted", [1, 0, 1]),
        ("$source.amount = 300 and $source.accepted", "$next.accepted", [1, 0, 0]),
        ("$source.failed", "$next.failed or $next.accepted", [1, 0, 0]),
        ("$source.failed", "count($next.asked) = 1", [0, 1, 0]),
        ("$source.amount < 2000", "$next.code = $source.code", [4, 0, 0]),
        ("$source.amount < 2000", "$next.code != 503", [3, 1, 0]),
    ] {
        let relation = relation(when, "amount = '$source.amount + 1'", expect);
        assert_eq!(
            counts(&loan(&format!("{AMOUNT}{outputs}{relation}")), "."),
            verdicts,
            "{when}: {expect}"
        );
    }
}

#[test]
fn a_follow_up_ignores_the_suites_conditions_and_assumptions() {
    let relation =
        relation("$source.amount < 10000", "amount = 20000", "$next.accepted = $source.decision");
    assert_eq!(counts(&loan(&relation), "."), [5, 0, 0]);
}

#[test]
fn a_default_answers_where_a_test_scripts_nothing() {
    for (default, verdicts) in [(true, [1, 0, 0]), (false, [0, 1, 0])] {
        let project = loan(&format!(
            "{AMOUNT}verdict = {{ from = 'approver', path = '//l:accept', default = {default} }}\n\
             [outputs]\nfailed = 'boolean($fault)'\n{}",
            relation("$source.failed", "amount = 20000", "$next.accepted and $source.verdict"),
        ));
        assert_eq!(counts(&project, "."), verdicts);
    }
}

#[test]
fn a_default_answers_for_a_partner_that_no_test_scripts() {
    let project = loan(&format!(
        "[inputs]\nverdict = {{ from = 'approver', path = '//l:accept', default = true }}\n{}",
        relation("true()", "amount = 20000, verdict = false", "not($next.accepted)"),
    ));
    let (suite, rows) = (project.read("loan.bpts"), project.read("loan.csv"));
    let track = &suite[suite.find("<partnerTrack name=\"approver\"").unwrap()..];
    project.edit("loan.bpts", &track[..track.find("</testCase>").unwrap()], "");
    project.write("loan.csv", &rows[..rows.find("Alan").unwrap()]);
    assert_eq!(counts(&project, "."), [1, 0, 0]);
}

#[test]
fn an_input_may_be_in_an_answer_that_reads_the_request() {
    let project = loan(&format!(
        "[inputs]\nlevel = {{ from = 'assessor', path = '//l:level' }}\n{}",
        relation(
            "$source.amount < 10000 and $source.level = 'high'",
            "level = \"'low'\"",
            "$next.reviews = 0"
        ),
    ));
    project.edit(
        "loan.bpts",
        "<l:risk>",
        "<l:risk by=\"$xpath.evaluateAsString('//l:name', $request)\">",
    );
    assert_eq!(counts(&project, "."), [2, 0, 0]);
}

#[test]
fn a_delay_is_an_input() {
    let project = loan(&format!(
        "timeout = 5\n[inputs]\nwait = {{ from = 'assessor', delay = true }}\n{}",
        relation(
            "$source.amount < 10000",
            "wait = '$source.amount div 100'",
            "$next.accepted = $source.accepted"
        ),
    ));
    assert_eq!(counts(&project, "."), [1, 0, 4]);
}

#[test]
fn the_list_functions_do_what_their_names_say() {
    let facts = [
        "same(reverse(list(1, 2, 3)), list(3, 2, 1)) and not(same(list(1, 2), list(2, 1)))",
        "same-bag(list(1, 2, 1), list(1, 1, 2)) and not(same-bag(list(1, 2, 2), list(1, 1, 2)))",
        "same-set(list(1, 2, 2), list(2, 1)) and not(same-set(list(1), list(1, 2)))",
        "prefix(list(), list(1)) and prefix(list(1), list(1, 2)) and not(prefix(list(2), list(1, 2)))",
        "same(append(list(1), 2, list(3, 4)), list(1, 2, 3, 4))",
        "same(remove(list(5, 6, 7), 2), list(5, 7)) and same(remove(list('a', 'b', 'a'), 'a'), list('b', 'a'))",
        "same(shuffle(list(1, 2)), list(2, 1)) and same-bag(shuffle(list(1, 2, 3, 4)), list(1, 2, 3, 4))",
        "near(1, 1.5, 0.5) and not(near(1, 1.6, 0.5))",
        "record('a', 1, '@b', 2) = record('@b', 2, 'a', 1) and record('a', 1) != record('c', 1)",
    ];
    let project = loan(&relation("$source.amount = 300", RENAME, &facts.join(" and ")));
    project.run("test .").exits(0).says(&["1 satisfied"]);
}

#[test]
fn pairs_compositions_and_iterations_form_the_groups_that_they_should() {
    let step = relation("$source.amount < 302", "amount = '$source.amount + 1'", "$next.accepted");
    let pairs = "[[relation]]\nname = 'p'\nsources = ['a', 'b']\nwhen = '$a.amount = $b.amount'\nexpect = '$a.accepted'";
    let composed = |parts| format!("{step}[[relation]]\nname = 'c'\ncompose = {parts}");
    for (settings, verdicts) in [
        (pairs.into(), [1, 1, 0]),
        (format!("depth = 5\n{step}"), [2, 0, 0]),
        (composed("['r', 'r']"), [2, 0, 0]),
        (composed("['r', 'r', 'r']"), [1, 0, 0]),
        (composed("['r', 'r']\nexpect = '$result.amount != 302'"), [1, 1, 0]),
    ] {
        assert_eq!(counts(&loan(&settings), "."), verdicts, "{settings}");
    }
}

/// The result of one variant of a process, which has this edit.
fn variant(project: &Project, process: &str, old: &str, new: &str) -> Value {
    project.write("variants/v.bpel", project.read(process)).edit("variants/v.bpel", old, new);
    project.json("analyze . --mutant-files variants --oracle relations")["mutants"][0].clone()
}

fn verdicts(mutant: &Value) -> Value {
    json!([mutant["violates"], mutant["breaks"]])
}

#[test]
fn a_when_that_reads_outputs_is_worked_out_for_each_mutant() {
    // Only a variant that accepts the risky loan of 1500 forms a group of it.
    let when = "$source.amount = 1500 and $source.accepted";
    let project = loan(&relation(when, RENAME, "$next.risk = 'low' and $next.accepted"));
    let mutant = variant(&project, "loan.bpel", "l:level = 'low'", "l:level != ''");
    assert_eq!(verdicts(&mutant), json!([["r"], []]));
    // And one that accepts neither forms none.
    let mutant = variant(&project, "loan.bpel", "l:level = 'low'", "l:level = ''");
    assert_eq!((verdicts(&mutant), &mutant["status"]), (json!([[], []]), &json!("alive")));
}

#[test]
fn a_follow_up_that_reads_outputs_is_made_again_for_each_mutant() {
    // The variant has the loan of 300 reviewed, which the original does not.
    for (amount, expect, found) in [
        ("20000 + $source.reviews", "$next.amount = 20000 and $next.accepted", json!([["r"], []])),
        ("20000 + $source.reviews", "$next.amount = 20000 + $source.reviews", json!([[], []])),
        ("1 - $source.reviews", "$next.accepted", json!([[], ["r"]])),
    ] {
        let project =
            loan(&relation("$source.amount = 300", &format!("amount = '{amount}'"), expect));
        assert_eq!(
            verdicts(&variant(&project, "loan.bpel", "l:level = 'low'", "l:level = ''")),
            found
        );
    }
}

#[test]
fn a_reply_without_what_the_schema_promises_breaks_the_group() {
    let project = loan(&relation("$source.amount = 300", RENAME, "$next.accepted"));
    let process = project.read("loan.bpel");
    let accept =
        &process[process.find("<l:accept>").unwrap()..process.find("</l:approval>").unwrap()];
    assert_eq!(verdicts(&variant(&project, "loan.bpel", accept, "")), json!([[], ["r"]]));
}

#[test]
fn a_relation_that_tests_nothing_has_a_warning_and_no_score() {
    for (when, changes, cause) in [
        ("$source.amount < 0", RENAME, "`when` is false"),
        ("true()", "amount = '$source.amount * 1'", "change nothing that is sent"),
    ] {
        let project = loan(&relation(when, changes, "$next.accepted = $source.accepted"));
        let outcome = project.run("analyze . --operators AEL --format json").exits(0);
        assert_eq!(
            outcome.says(&["`r` tests nothing", cause]).json()["scores"]["relations"],
            Value::Null
        );
    }
}

#[test]
fn generated_sources_aim_at_when_and_a_violation_is_shrunk_to_its_border() {
    let narrow =
        relation("$source.amount = 777777 and $source.risk = 'high'", RENAME, "$next.reviews = 1");
    assert_eq!(counts(&loan(&narrow), ". --generated 20"), [20, 0, 0]);
    let project = loan(&relation(
        "$source.amount < 1000000",
        RENAME,
        "$source.amount <= 200000 or $next.reviews = 0",
    ));
    project.run("test .").exits(0);
    project.run("test . --generated 100").exits(1).says(&[
        "Generated",
        "200001  200001",
        "is false",
    ]);
}

#[test]
fn generated_sources_keep_to_their_domains_and_to_the_seed() {
    let relation =
        relation("true()", RENAME, "$source.amount < 10000 or $source.amount mod 1000 = 0");
    let project = loan(&format!("[domains]\namount = {{ min = 5, max = 9 }}\n{relation}"));
    assert_eq!(counts(&project, ". --generated 50"), [59, 0, 0]);
    let project = subject(
        "tac",
        "generated = 30\n[[relation]]\nname = 'r'\nfollow-ups.f = { lines = 'shuffle($source.lines)' }\nexpect = '$f.longest < 30'",
    );
    let run = |options: &str| project.run(&format!("test . {options}")).stdout;
    assert_eq!(run("--jobs 1"), run("--jobs 3"));
}
