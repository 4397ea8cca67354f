use std::process::Command;

use bpelmorph::bpel::Process;
use bpelmorph::diagnostic::SourceFile;
use bpelmorph::mutation::matrix::Row;
use bpelmorph::mutation::{Amount, Mutant, Search, Selection, Strategy};
use bpelmorph::settings::{Settings, from_toml};
use itertools::Itertools;

use super::{assert_text_is_overlay, ids, process_with};
use crate::support::Project;

const BODY: &str = "<wait name='A'><for>1</for></wait>
<flow name='B'>
<wait name='C'><for>2</for></wait>
<wait name='D'><for>3</for></wait></flow>";

fn choose(toml: &str, process: &Process, seed: u64) -> Vec<Mutant> {
    let selection: Selection = from_toml(&SourceFile::new("study.toml", toml)).unwrap();
    selection.mutants(&Settings::default(), process, seed).unwrap()
}

#[test]
fn mutants_are_chosen_by_operator_activity_line_and_id() {
    for (toml, expected) in [
        ("activities = ['B']", &["EIU-2-1", "EIU-3-1"][..]),
        ("lines = [3, '6-9']", &["EIU-1-1", "EIU-3-1"]),
        ("activities = ['B']\nlines = ['1-5']", &["EIU-2-1"]),
        ("ids = ['EIU-3-1']", &["EIU-3-1"]),
    ] {
        assert_eq!(
            ids(&choose(&format!("operators = ['EIU']\n{toml}"), &process_with(BODY), 1)),
            expected
        );
    }
}

#[test]
fn a_sample_depends_on_its_seed_alone() {
    let process = process_with(BODY);
    let sample = |seed| ids(&choose("operators = ['ECN']\nsample = '50%'", &process, seed));
    assert_eq!((sample(1).len(), sample(1)), (6, sample(1)));
    assert_ne!(sample(1), sample(2));
    assert!(sample(1).is_sorted());
}

#[test]
fn higher_order_mutants_are_all_the_combinations_that_do_not_overlap() {
    let process = process_with(BODY);
    let pairs =
        choose("operators = ['EIU', 'AEL']\nlines = ['4-6']\norder = 2\nsample = 100", &process, 1);
    // The deletion of B overlaps all the others.
    let expected = ["AEL-3-1+AEL-4-1", "AEL-3-1+EIU-3-1", "EIU-2-1+AEL-4-1", "EIU-2-1+EIU-3-1"];
    assert_eq!(ids(&pairs).iter().sorted().collect_vec(), expected);
    pairs.iter().for_each(|pair| assert_text_is_overlay(pair, &process.document));
}

#[test]
fn a_diff_or_a_revision_chooses_the_changed_lines_of_this_process() {
    let project = Project::empty();
    let git = |arguments: &str| {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=t", "-c", "user.email=t@example.org"])
            .args(arguments.split(' '));
        let output = git.current_dir(project.path("")).output().unwrap();
        assert!(output.status.success());
        output.stdout
    };
    for name in ["año/p.bpel", "other/p.bpel"] {
        project.write(name, &process_with(BODY).document.file().text);
    }
    git("init -q");
    git("add .");
    git("commit -qm first");
    project.edit("año/p.bpel", ">2<", ">20<").edit("other/p.bpel", ">3<", ">30<");
    project.write("change.diff", git("diff"));
    let load = || Process::load(&project.path("año/p.bpel"), None).unwrap();
    let all = Selection { operators: vec!["EIU".into()], ..Selection::default() };
    let in_diff = Selection { in_diff: Some(project.path("change.diff")), ..all.clone() };
    for selection in [&in_diff, &Selection { since: Some("HEAD".into()), ..all.clone() }] {
        assert_eq!(ids(&selection.mutants(&Settings::default(), &load(), 1).unwrap()), ["EIU-2-1"]);
    }
    let unknown = Selection { since: Some("--nowhere".into()), ..all };
    assert!(
        unknown
            .mutants(&Settings::default(), &load(), 1)
            .unwrap_err()
            .message
            .contains("cannot find `--nowhere`")
    );
    project.edit("año/p.bpel", ">20<", ">200<");
    assert!(
        in_diff
            .mutants(&Settings::default(), &load(), 1)
            .unwrap_err()
            .message
            .contains("this is not line 5")
    );
}

/// The ids that a search runs when the mutants of one operator survive and all others die.
fn search(search: &Search, seed: u64) -> Vec<String> {
    let process = process_with(&BODY.repeat(10));
    let mutants =
        choose("catalogue = 'mubpel'\noperators = ['ECN', 'AEL', 'EIU', 'ASI']", &process, 0);
    let row =
        |mutant: &Mutant| Row::from_digits(if mutant.operator == "EIU" { "00" } else { "11" });
    let mut run = Vec::new();
    let judge = |batch: &[Mutant]| {
        run.extend(ids(batch));
        Ok(batch.iter().map(row).collect())
    };
    search.run(&mutants, &process.document, seed, judge).unwrap();
    run
}

#[test]
fn a_search_spends_its_budget_on_distinct_mutants() {
    for (strategy, order) in
        [Strategy::Genetic, Strategy::Random].into_iter().cartesian_product([1, 3])
    {
        let options = Search {
            strategy: Some(strategy),
            budget: Some(Amount::Count(90)),
            max_order: Some(order),
        };
        let run = search(&options, 1);
        assert_eq!((run.iter().unique().count(), &run), (90, &search(&options, 1)));
        assert_eq!(run.iter().map(|id| id.split('+').count()).max(), Some(order));
    }
}

#[test]
fn the_genetic_search_finds_more_survivors_than_chance_where_they_share_an_operator() {
    let found = |strategy| {
        let options = Search {
            strategy: Some(strategy),
            budget: Some(Amount::Percent(25.0)),
            max_order: None,
        };
        (1..=5).flat_map(|seed| search(&options, seed)).filter(|id| id.starts_with("EIU")).count()
    };
    assert!(found(Strategy::Genetic) > 2 * found(Strategy::Random));
}
