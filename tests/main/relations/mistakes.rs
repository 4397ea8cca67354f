//! Mistakes in relations, each shown where it is written.

use super::{loan, relation, subject};

#[track_caller]
fn refused(settings: &str, said: &[&str]) {
    loan(settings).run("test .").exits(2).says(said).says(&["bpelmorph.toml:", "^"]);
}

#[test]
fn a_mistake_in_an_expression_is_refused_with_advice() {
    for (expect, said) in [
        ("$nxt.accepted", "did you mean `next`?"),
        ("$next.acepted", "did you mean `accepted`?"),
        ("$accepted", "`$source.accepted`"),
        ("$next.expected", "does not shape what a test sends"),
        ("$next.amount-1 > 0", "needs a space"),
        ("$next.risk = low", "a text needs quotes"),
        ("$next.accepted = true", "write `true()`"),
        ("sam(1, 2)", "did you mean `same`?"),
        ("near(1, 2)", "does not take 2 arguments"),
        ("$next.accepted and", "expect"),
        ("list(1) = list(1)", "`same(a, b)`"),
    ] {
        refused(&relation("true()", "amount = 5", expect), &[said]);
    }
    refused(&relation("$next.accepted", "amount = 5", "true()"), &["does not exist yet"]);
}

#[test]
fn a_follow_up_replaces_only_inputs_and_keeps_the_schema() {
    for (changes, said) in [
        ("accepted = true", &["is an output"][..]),
        ("expected = true", &["does not shape"]),
        ("amout = 1", &["did you mean `amount`?"]),
        ("amount = 'list(1, 2)'", &["is one value"]),
        (
            "amount = '$source.amount div 7'",
            &["relation `r`", "Decision (Row 1)", "/request/amount"],
        ),
        ("amount = 5, risk = \"'none'\"", &["with risk = none", "/risk/level"]),
    ] {
        refused(&relation("true()", changes, "true()"), said);
    }
}

#[test]
fn a_name_that_cannot_be_meant_is_refused() {
    for (settings, said) in [
        ("[outputs]\namount = '1'", "both an input and an output"),
        ("[outputs]\nx = '$reply//l:acept'", "did you mean `l:accept`?"),
        ("[outputs]\nx = '$reply//accept'", "did you mean `l:accept`?"),
        ("[outputs]\nx = '$reply/l:accept'", "can never match"),
        ("[outputs]\nx = '$reply//l:amount'", "can never match"),
        ("[outputs]\nx = '$reply//q:accept'", "[namespaces]"),
        ("[outputs]\nx = '//l:accept'", "`$reply//l:accept`"),
        ("[outputs]\nx = \"sent('asessor')\"", "did you mean `assessor`?"),
        ("[inputs]\nx = { from = 'client', path = '//l:level' }", "can never match"),
        ("[inputs]\nx = { from = 'client' }", "does not name one place"),
        ("[inputs]\nx = { from = 'client', path = 'l:request/*' }", "several places"),
        (
            "[inputs]\nx = { from = 'assessor', path = '//l:level', default = 'x' }",
            "breaks the schema",
        ),
        ("[domains]\namout = { min = 1 }", "did you mean `amount`?"),
        ("[domains]\namount = { max = -1 }", "allows no value"),
        ("[[relation]]\nname = 'c'\ncompose = ['c', 'c']", "composed of itself"),
        ("[[relation]]\nname = 'c'\nexpect = 'true()'", "has no follow-up"),
        ("depth = 0", "from 1 to"),
    ] {
        refused(settings, &[said]);
    }
}

#[test]
fn equality_between_lists_of_the_schema_points_to_same() {
    let relation =
        relation("true()", "lines = 'reverse($source.lines)'", "$next.result = $source.lines");
    subject("tac", &relation).run("check .").exits(2).says(&["between lists", "`same(a, b)`"]);
}
