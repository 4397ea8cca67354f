//! Relations on other people's processes and suites.

use super::commands::suggestions_are_as_good;
use super::{counts, relation};
use crate::support::{Project, shared};

fn with_settings(folder: &str, process: &str, suite: &str, rest: &str) -> Project {
    let project = Project::copy_of(&shared(folder));
    project.write("bpelmorph.toml", format!("process = '{process}'\nsuite = '{suite}'\n{rest}"));
    project
}

/// Checks how many groups hold, and that as many follow-ups pass once they are exported.
fn holds(project: &Project, groups: usize) {
    assert_eq!(counts(project, "."), [groups as u64, 0, 0]);
    project.run("relations follow-ups .").exits(0);
    let exported = project.json("test bpelmorph-out/follow-ups.toml");
    assert_eq!(exported["tests"].as_array().unwrap().len(), groups);
}

#[test]
#[ignore = "needs ../shared"]
fn the_published_relations_hold_on_the_published_loan_approval() {
    let names = "[inputs]\namount = { from = 'client', path = 'amount' }\n\
        risk = { from = 'assessor', path = '//level', default = 'low' }\n\
        decision = { from = 'approver', path = '//accept', default = false }\n\
        [outputs]\naccepted = '$reply/accept'\n";
    let changes = "amount = '$source.amount * 10', decision = 'not($source.decision)'";
    for (when, op, groups) in [
        ("$source.risk = 'low' and not($source.decision)", "=", 1),
        ("$source.risk = 'high'", "!=", 2),
    ] {
        let expect =
            format!("$next.accepted = $next.decision and $next.accepted {op} $source.accepted");
        let settings = names.to_owned()
            + &relation(&format!("$source.amount = 1500 and {when}"), changes, &expect);
        holds(
            &with_settings(
                "mubpel/LoanApprovalRPC",
                "loanApprovalProcess.bpel",
                "loanApprovalProcess.bpts",
                &settings,
            ),
            groups,
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn reversing_shuffling_and_appending_hold_on_tac() {
    let names = "[namespaces]\nt = 'http://xml.netbeans.org/schema/tacService'\n\
        [inputs]\nlines = { from = 'client', within = '//t:lines', each = 't:line' }\n\
        [outputs]\nresult = '$reply//t:line'\n";
    for (lines, expect) in [
        ("reverse($source.lines)", "same($next.result, reverse($source.result))"),
        ("shuffle($source.lines)", "same-bag($next.result, $source.result)"),
        ("append($source.lines, 7)", "same($next.result, list(7, $source.result))"),
    ] {
        let settings =
            names.to_owned() + &relation("true()", &format!("lines = '{lines}'"), expect);
        let project = with_settings(
            "suites/bpelunit/engines",
            "tacService.bpel",
            "tacService-activebpel.bpts",
            &settings,
        );
        holds(&project, project.read("tacService-activebpel.bpts").matches("<testCase ").count());
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_step_to_the_next_number_holds_on_squares_sum() {
    let settings = format!(
        "[namespaces]\ns = 'http://xml.netbeans.org/schema/squaresSum'\n\
         [inputs]\nn = {{ from = 'client', path = '//s:n' }}\n\
         [outputs]\nsum = '$reply//s:sum'\nsquares = '$reply//s:elements/s:element'\n{}",
        relation(
            "true()",
            "n = '$source.n + 1'",
            "$next.sum = $source.sum + $next.n * $next.n and count($next.squares) = count($source.squares) + 1"
        ),
    );
    holds(
        &with_settings("mubpel/squaresSum_3", "squaresSum_3.bpel", "squaresSum.bpts", &settings),
        6,
    );
}

#[test]
#[ignore = "needs ../shared"]
fn suggestions_for_a_generated_subject_are_as_good_as_its_relations() {
    suggestions_are_as_good(&Project::generated(20, 50, 1));
}
