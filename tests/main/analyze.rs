//! The main job on whole projects.

use std::fs;

use itertools::Itertools;

use crate::support::{Project, shared};
use crate::tiny::{each, tiny};

#[test]
fn the_loan_approval_is_analysed_alike_on_both_paths_and_any_number_of_threads() {
    let project = Project::corpus("loan-approval");
    let analysis = project.analyse_both_ways("--jobs 3");
    assert_eq!(analysis, project.json("analyze . --jobs 1"));
    let matrix = project.read("bpelmorph-out/matrix.csv");
    assert_eq!(matrix.lines().count(), 1 + each(&analysis, "id").len());
    let header = csv::Reader::from_reader(matrix.as_bytes()).headers().unwrap().clone();
    assert_eq!(
        header.iter().take(3).collect_vec(),
        ["mutant", "Decision (Row 1)", "Decision (Row 2)"]
    );
    assert!(project.read("bpelmorph-out/report.html").contains("<svg"));
}

#[test]
fn unusable_input_is_shown_with_its_file_line_and_snippet() {
    for (file, old, new, said) in [
        ("loan.bpel", "</variables>", "</variable>", "malformed XML"),
        ("loan.bpel", "location=\"loan.wsdl\"", "location=\"lone.wsdl\"", "lone.wsdl"),
        ("loan.bpel", "$risk.body/l:level", "$risk.body/x:level", "prefix `x`"),
        ("loan.bpts", "<l:name>$name", "<l:name>$nome", "nome"),
        ("bpelmorph.toml", "follow-ups.half", "followups.half", "did you mean `follow-ups`?"),
        (
            "bpelmorph.toml",
            "floor($source.amount",
            "floor($source.amuont",
            "did you mean `amount`?",
        ),
    ] {
        let project = Project::corpus("loan-approval");
        let text = project.edit(file, old, new).read(file);
        let line = text.lines().position(|line| line.contains(new)).unwrap() + 1;
        project.run("analyze .").exits(2).says(&[&format!("{file}:{line}:"), new, said]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn mubpels_mutants_get_the_verdicts_that_it_recorded() {
    let project = Project::copy_of(&shared("mubpel/LoanApprovalRPC"));
    let record = project.read("loanApprovalProcess.simrecord.order1.raw");
    let mut expected = Vec::new();
    for fields in
        record.lines().map(|line| line.split('\t').collect_vec()).filter(|fields| fields[0] == "N")
    {
        let name = format!("m{:0>2}-{:0>2}-{:0>2}", fields[2], fields[3], fields[4]);
        project.write(
            format!("mutants/{name}.bpel"),
            fs::read(project.path(format!("{name}.bpel"))).unwrap(),
        );
        expected.push(format!("{name},{}", fields[6..11].join(",")));
    }
    let analysis = project.json(
        "analyze loanApprovalProcess.bpel --suite loanApprovalProcess.bpts --mutant-files mutants",
    );
    assert_eq!(expected.len(), 55);
    assert_eq!(project.read("bpelmorph-out/matrix.csv").lines().skip(1).collect_vec(), expected);
    assert_eq!(
        ["killed", "equivalent", "alive"]
            .map(|status| analysis["summary"][status].as_u64().unwrap()),
        [47, 1, 7]
    );
}

#[test]
#[ignore = "needs ../shared"]
fn generated_subjects_pass_and_are_analysed_alike_on_both_paths() {
    for (activities, rows, seed) in [(20, 40, 11), (20, 40, 12), (100, 10, 13), (400, 2, 14)] {
        let project = Project::generated(activities, rows, seed);
        project.run("test .").exits(0);
        assert_eq!(project.analyse_both_ways("--jobs 2"), project.json("analyze . --jobs 1"));
    }
}

#[test]
fn a_changed_value_is_followed_through_sums_conditions_calls_and_scopes() {
    let body = "{$x := $in.n + 2}{$y := $in.n - 1}{ask left}\
        <scope><variables><variable name='z' type='xsd:int'/></variables>\
        <sequence>{$z := $y * 2}{$x := $x + $out.r}{$y := $z + 1}</sequence></scope>\
        {while $y &lt; 12}{$y := $y + 5}</while>{if $x > 105}{$x := $x * $y}</if>{$out.r := $x}";
    let analysis = tiny(body, &["1,103,l", "4,1272,l"]).analyse_both_ways("");
    // The first sum reaches the reply on both rows, whatever operator it is given.
    let (originals, cells) = (each(&analysis, "original"), each(&analysis, "cells"));
    let first_sum = originals.iter().zip(&cells).zip(each(&analysis, "operator"));
    let first_sum =
        first_sum.filter(|((original, _), operator)| *original == "$in.n + 2" && operator == "EAA");
    assert_eq!(first_sum.map(|((_, cells), _)| cells).collect_vec(), ["11"; 4]);
}

#[test]
fn running_totals_come_out_as_they_do_step_by_step() {
    let copies = |pairs: &[(&str, &str)]| {
        let copy = |(to, from): &(_, _)| format!("<copy><from>{from}</from><to>{to}</to></copy>");
        format!("<assign>{}</assign>", pairs.iter().map(copy).join(""))
    };
    for sums in [
        copies(&[("$x", "($x + 1) * $y - 2")]),
        copies(&[("$x", "$x + $x * 2")]),
        copies(&[("$x", "$x mod 2"), ("$y", "$y div 0")]),
        copies(&[("$x", "$x + $y"), ("$y", "$y + 1")]),
        copies(&[("$y", "7"), ("$x", "$x + $y")]),
        copies(&[("$x", "$x + 1"), ("$y", "$x")]),
        copies(&[("$x", "$x + 1"), ("$x", "$x * 3")]),
    ] {
        let start = "{$x := $in.n + 2}{$y := $in.n * 3}<empty/>";
        let body = format!("{start}{sums}<empty/>{{$out.r := concat($x, ' ', $y)}}");
        let analysis =
            tiny(&body, &["1,any,-", "4,any,-"]).analyse_both_ways("--operators EAA,ECN");
        assert!(each(&analysis, "status").contains(&"killed".into()), "{sums}");
    }
}
