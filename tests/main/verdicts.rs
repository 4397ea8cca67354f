//! The rules of `docs/verdicts.md`, each on a process small enough to work out by hand.

use serde_json::json;

use crate::tiny::{each, tiny};

const DOUBLE: &str = "{$out.r := $in.n * 2}";
const GROWS: &str = r#"
[[relation]]
name = "grows"
follow-ups.next = { n = "$source.n + 1" }
expect = "$next.result > $source.result"
"#;

#[test]
fn each_oracle_detects_what_it_can_see() {
    let project = tiny(DOUBLE, &["2,4,-"]).with_settings(GROWS);
    let variants = [
        "{$out.r := $in.n * 3}", // a wrong value that still grows
        "{$out.r := 4}",         // right on the source, wrong on the follow-up
        "<empty/>",              // no normal reply
    ];
    let analysis = project.analyse_variants(&variants, "");
    assert_eq!(each(&analysis, "cells"), ["11", "01", "11"]);
    assert_eq!(each(&analysis, "violates"), ["[]", r#"["grows"]"#, "[]"]);
    assert_eq!(each(&analysis, "breaks"), ["[]", "[]", r#"["grows"]"#]);
    let third = 1.0 / 3.0;
    let scores = json!({ "output": 1.0, "assertions": 2.0 * third, "relations": 2.0 * third, "source_output": 2.0 * third, "relations_violated": third });
    assert_eq!(analysis["scores"], scores);
    let statuses = |oracle| {
        each(&project.analyse_variants(&variants, &format!("--oracle {oracle}")), "status")
    };
    assert_eq!(statuses("assertions"), ["killed", "alive", "killed"]);
    assert_eq!(statuses("relations"), ["alive", "killed", "killed"]);
}

#[test]
fn with_nothing_to_divide_by_or_no_relations_there_is_no_score() {
    let project = tiny(DOUBLE, &["2,4,-"]);
    let analysis =
        project.analyse_variants(&["{$out.r := ($in.n * (1 + 1))}", "{$out.r := $nothing}"], "");
    assert_eq!(each(&analysis, "status"), ["equivalent", "erroneous"]);
    assert_eq!(each(&analysis, "cells"), ["0", "2"]);
    assert!(analysis["scores"].as_object().unwrap().values().all(|score| score.is_null()));
    let scores = &project.analyse_variants(&["{$out.r := 0}"], "")["scores"];
    assert_eq!((&scores["output"], &scores["relations"]), (&json!(1.0), &json!(null)));
}

#[test]
fn a_survivor_is_told_how_far_its_change_got() {
    let body = |unreached, scratch, result| {
        format!(
            "{{if $in.n > 9}}{{$y := {unreached}}}</if>{{$x := {scratch}}}{{$out.r := {result} + $y + floor($x div 50)}}"
        )
    };
    let project = tiny(&body("1", "$in.n", "4"), &["2,any,-"]);
    let variants = [
        body("2", "$in.n", "4"),
        body("1", "2", "4"),
        body("1", "$in.n + 1", "4"),
        body("1", "$in.n", "5"),
    ];
    let analysis =
        project.analyse_variants(&variants.each_ref().map(String::as_str), "--oracle assertions");
    assert_eq!(
        each(&analysis, "survival"),
        ["not-reached", "state-never-differed", "never-showed", "oracle-missed"]
    );
    assert_eq!(analysis["summary"]["alive"], 4);
}

#[test]
fn spelling_and_the_order_across_partners_are_not_output() {
    let project = tiny("{ask left}{ask right}{$out.r := 10}", &["1,10,lr"]);
    let variants = [
        "{ask right}{ask left}{$out.r := '10.0'}",
        "{ask left}{ask left}{ask right}{$out.r := 10}",
    ];
    assert_eq!(each(&project.analyse_variants(&variants, ""), "cells"), ["0", "1"]);
}

#[test]
fn a_partner_stands_by_for_outputs_but_not_for_the_suite() {
    let body = "{$out.r := 100}{if $in.n > 5}{ask left}</if>";
    let relation = "[[relation]]\nname = 'same'\nfollow-ups.big = { n = '9' }\nexpect = '$big.result = 100 and $big.lefts >= 1'";
    let project = tiny(body, &["1,100,-"]).with_settings(relation);
    let analysis = project.analyse_variants(&["{ask left}", "{ask left}{ask left}"], "");
    assert_eq!(each(&analysis, "group_verdicts"), ["s", "s"]);
    assert_eq!(each(&analysis, "cells"), ["10", "11"]);
    assert_eq!(analysis["scores"]["assertions"], 1.0);
}

#[test]
fn a_partner_that_left_the_original_unanswered_stays_out_of_service() {
    let guarded = |handler| {
        format!(
            "<scope><faultHandlers><catchAll>{{$out.r := {handler}}}</catchAll></faultHandlers>{{ask left}}</scope>"
        )
    };
    let analysis = tiny(&guarded(1), &["1,1,-"]).analyse_variants(&[&guarded(2)], "");
    assert_eq!(each(&analysis, "status"), ["killed"]);
}

#[test]
fn follow_ups_are_worked_out_again_from_a_mutants_outputs() {
    let relation = "[[relation]]\nname = 'again'\nwhen = '$source.result > 4'\nfollow-ups.again = { n = '$source.result' }\nexpect = '$again.result = 2 * $again.n'";
    let project = tiny(DOUBLE, &["2,any,-", "3,any,-"]).with_settings(relation);
    // The first is wrong only on the sources, and doubles what its own outputs lead to.
    let variants = [
        "{if $in.n > 5}{$out.r := $in.n * 2}<else>{$out.r := 50}</else></if>",
        "{$out.r := 0}",
        "{$out.r := $in.n * 3}",
    ];
    assert_eq!(
        each(&project.analyse_variants(&variants, ""), "group_verdicts"),
        ["ss", "--", "vv"]
    );
}

#[test]
fn a_failing_original_stops_the_analysis() {
    tiny(DOUBLE, &["2,5,-"])
        .run("analyze .")
        .exits(1)
        .says(&["fails 1 of 1 tests", "bpelmorph locate"]);
    tiny("{$out.r := 4}", &["2,4,-"])
        .with_settings(GROWS)
        .run("analyze .")
        .exits(1)
        .says(&["1 of 1 groups"]);
}

#[test]
fn a_long_loop_is_not_taken_for_an_endless_one() {
    let count_to = |bound: &str, step: &str| {
        format!(
            "{{while $x &lt; {bound}}}<sequence>{{$x := {step}}}{{$y := $y + $x}}</sequence></while>{{$out.r := 1}}"
        )
    };
    let variants = [
        count_to("50000", "$x + 1"),
        count_to("3", "$x"),
        count_to("3", "$x - 1"),
        count_to("3", "1 - $x"),
    ];
    let analysis = tiny(&count_to("3", "$x + 1"), &["1,1,-"])
        .analyse_variants(&variants.each_ref().map(String::as_str), "");
    assert_eq!(each(&analysis, "cells"), ["0", "1", "1", "1"]);
    assert_eq!(analysis["summary"]["endless"], 3);
}

#[test]
fn a_loop_that_ends_late_through_a_follower_is_run_to_its_end() {
    let body = |limit| {
        format!(
            "{{while $x &lt; 1}}<sequence>{{$y := $y + 1}}{{$x := floor($y div {limit})}}</sequence></while>{{$out.r := 1}}"
        )
    };
    assert_eq!(
        each(&tiny(&body(2), &["1,1,-"]).analyse_variants(&[&body(9000)], ""), "cells"),
        ["0"]
    );
}

#[test]
fn time_is_virtual_and_a_late_reply_is_output() {
    let project = tiny("{wait P7D}{$out.r := 1}", &["1,1,-"]);
    project.run("test .").exits(1);
    project.edit("bpelmorph.toml", "\n[outputs]", "timeout = 700000\n[outputs]");
    let analysis =
        project.analyse_variants(&["{wait P8D}{$out.r := 1}", "{wait P9D}{$out.r := 1}"], "");
    assert_eq!(each(&analysis, "cells"), ["0", "1"]);
}

#[test]
fn a_detection_overrides_a_declaration_and_a_stale_one_is_reported() {
    let declare = |id: &str, more: &str| {
        format!("[[equivalent]]\nmutant = '{id}'\nreason = 'checked'\n{more}\n")
    };
    let settings =
        declare("0", "") + &declare("1", "") + &declare("2", "replacement = 'something else'");
    let project = tiny(DOUBLE, &["2,4,-"]).with_settings(&settings);
    let analysis =
        project.analyse_variants(&["{$out.r := $in.n + 2}", "{$out.r := 5}", "{$out.r := 4}"], "");
    assert_eq!(each(&analysis, "status"), ["equivalent", "killed", "alive"]);
    assert_eq!(analysis["summary"]["declared"], 1);
    assert!(each(&analysis, "reason")[1].contains("declared equivalent"));
    assert!(analysis["warnings"][0].as_str().unwrap().contains("`2` no longer matches"));
}

#[test]
fn a_fault_is_ranked_over_its_own_groups_and_a_deletion_at_its_parent() {
    let body = "{$out.r := $in.n}{if $in.n > 5}<sequence name='Big'>{$out.r := $in.n * 2}<empty/></sequence></if>";
    let relation = "[[relation]]\nname = 'step'\nfollow-ups.next = { n = '$source.n + 1' }\nexpect = '$next.result = $source.result + 1 + ($source.n > 5)'";
    let analysis = tiny(body, &["1,1,-", "7,14,-"])
        .with_settings(relation)
        .analyse_both_ways("--operators EAA,AEL");
    let rank = |wanted: &dyn Fn(&serde_json::Value) -> bool| {
        analysis["mutants"].as_array().unwrap().iter().find(|mutant| wanted(mutant)).unwrap()["fault_rank"].clone()
    };
    // Only the failing group covers the inner sequence and what is in it: three statements, or two.
    assert_eq!(rank(&|mutant| mutant["replacement"] == "$in.n + 2"), 2.0);
    assert_eq!(
        rank(&|mutant| mutant["operator"] == "AEL"
            && mutant["group_verdicts"] == "sv"
            && mutant["original"].as_str().unwrap().starts_with("<assign")),
        1.5
    );
}

#[test]
fn first_kill_leaves_what_it_skips_empty() {
    let project = tiny(DOUBLE, &["2,4,-", "3,6,-"]);
    let analysis = project.analyse_variants(&["{$out.r := 0}"], "--first-kill");
    assert_eq!(
        (&analysis["scores"]["output"], &analysis["scores"]["assertions"]),
        (&json!(1.0), &json!(null))
    );
    assert_eq!(project.read("bpelmorph-out/matrix.csv").lines().nth(1), Some("0,1,"));
}

#[test]
fn only_a_score_under_the_minimum_is_a_finding() {
    let project = tiny(DOUBLE, &["2,4,-"]);
    project.analyse_variants(&["{$out.r := 0}", "{$out.r := 4}"], "--min-score 50");
    project
        .run("analyze . --mutant-files variants --min-score 51")
        .exits(1)
        .says(&["at least 51%"]);
}

#[test]
fn a_mutant_that_only_another_schedule_shows_is_killed() {
    let steps = "{$x := $x + 1}{$x := $x * 2}";
    let update = |isolated| {
        format!(
            "<scope isolated='{isolated}'><sequence>{{$y := $x}}{{$x := $y + 1}}</sequence></scope>"
        )
    };
    let late = "<sequence><empty/><empty/><empty/><empty/>";
    let racers = |isolated| {
        format!("<flow>{0}{late}{0}</sequence></flow>{{$out.r := $x}}", update(isolated))
    };
    for (original, mutant) in [
        (
            format!("<sequence>{steps}</sequence>{{$out.r := $x}}"),
            format!("<flow>{steps}</flow>{{$out.r := $x}}"),
        ),
        (racers("yes"), racers("no")),
    ] {
        let analysis = tiny(&original, &["1,2,-"]).analyse_variants(&[&mutant], "");
        assert_eq!(
            (each(&analysis, "kill"), &analysis["warnings"]),
            (vec!["schedule".into()], &json!([]))
        );
        assert_eq!(analysis["scores"]["assertions"], 0.0);
    }
}

#[test]
fn a_race_is_reported_and_its_outputs_kill_nothing() {
    let set = |name: &str, value| {
        format!("<assign name='{name}'><copy><from>{value}</from><to>$x</to></copy></assign>")
    };
    let body =
        |first: String, second: String| format!("<flow>{first}{second}</flow>{{$out.r := $x}}");
    let project = tiny(&body(set("One", 1), set("Two", 2)), &["1,any,-"]);
    let analysis = project.analyse_variants(
        &[&body(set("Two", 2), set("One", 1)), &body(set("One", 3), set("Two", 2))],
        "",
    );
    assert_eq!(each(&analysis, "cells"), ["0", "1"]);
    let warning = analysis["warnings"][0].as_str().unwrap();
    assert!(["race", "One", "Two", "`x`"].iter().all(|part| warning.contains(part)), "{warning}");
}

#[test]
fn a_test_that_expects_another_schedule_is_told_so() {
    let run = |body: &str| tiny(&format!("{body}{{$out.r := $x}}"), &["1,1,-"]).run("test .");
    let note = "depends on the order of concurrent branches";
    run("<flow>{$x := 1}{$x := 2}</flow>").exits(1).says(&[note]);
    assert!(!run("<flow>{$y := 1}{$x := 2}</flow>").exits(1).stdout.contains(note));
}
