//! The phrases and figures that every kind of report shares.

use itertools::Itertools;

use crate::diagnostic::brief;
use crate::results::{
    Analysis, Basis, Location, MutantResult, Oracle, SearchInfo, Status, Suspect,
};

/// A score, never rounded to all or to nothing.
pub fn percent(score: Option<f64>) -> String {
    match score {
        None => "none".into(),
        Some(score @ (0.0 | 1.0)) => format!("{:.1}%", 100.0 * score),
        Some(score) => format!("{:.1}%", (100.0 * score).clamp(0.1, 99.9)),
    }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The original and its replacement, each cut to the width around where they first differ.
pub fn change(mutant: &MutantResult, width: usize) -> [String; 2] {
    sides([&mutant.original, &mutant.replacement], width)
}

pub fn sides(sides: [&str; 2], width: usize) -> [String; 2] {
    let sides = sides.map(|side| brief(side, usize::MAX));
    let same = sides[0].chars().zip(sides[1].chars()).take_while(|(a, b)| a == b).count();
    let longest = sides[0].chars().count().max(sides[1].chars().count());
    let skipped = if longest > width { same.saturating_sub(width / 3) } else { 0 };
    sides.map(|side| match skipped {
        _ if side.is_empty() => "(nothing)".into(),
        0 | 1 => brief(&side, width),
        _ => brief(&format!("…{}", side.chars().skip(skipped).collect::<String>()), width),
    })
}

pub fn survivors(analysis: &Analysis) -> impl Iterator<Item = &MutantResult> {
    let alive = analysis.mutants.iter().filter(|mutant| mutant.status == Status::Alive);
    alive.sorted_by_key(|mutant| mutant.line)
}

/// What the mutants were run on.
pub fn scope(analysis: &Analysis) -> String {
    let sources = analysis.tests.iter().filter(|test| test.source.is_none()).count();
    let groups = analysis.groups.iter().filter(|group| group.is_formed).count();
    let shard = analysis.setup.shard.map(|shard| format!(" (shard {shard} only)"));
    let search = analysis.setup.search.map(|SearchInfo { strategy, candidates, .. }| {
        format!(" ({strategy:?} search, from {candidates} of the first order)").to_lowercase()
    });
    format!(
        "{}{} on {}, {} and {}",
        counted(analysis.summary.mutants, "mutant"),
        shard.or(search).unwrap_or_default(),
        counted(sources, "test"),
        counted(analysis.tests.len() - sources, "follow-up"),
        counted(groups, "group"),
    )
}

/// A figure with its name, and a remark that may be empty.
pub struct Figure {
    pub name: String,
    pub value: String,
    pub remark: String,
}

pub fn counts(analysis: &Analysis) -> [Figure; 4] {
    let summary = &analysis.summary;
    let part = |count, what| if count > 0 { format!("{count} {what}") } else { String::new() };
    [
        (Status::Killed, summary.killed, part(summary.endless, "only by running without end")),
        (Status::Alive, summary.alive, String::new()),
        (Status::Equivalent, summary.equivalent, part(summary.declared, "by declaration")),
        (Status::Erroneous, summary.erroneous, String::new()),
    ]
    .map(|(status, count, remark)| Figure {
        name: status.to_string(),
        value: count.to_string(),
        remark,
    })
}

pub fn scores(analysis: &Analysis) -> [Figure; 3] {
    let scores = &analysis.scores;
    let beside = |score: Option<f64>, what| score.map(|_| format!("{} {what}", percent(score)));
    let has_relations = analysis.relations.iter().any(|relation| relation.is_effective);
    [
        (Oracle::Output, beside(scores.source_output, "by the source tests alone")),
        (Oracle::Assertions, None),
        (Oracle::Relations, beside(scores.relations_violated, "without broken groups")),
    ]
    .map(|(oracle, beside)| {
        let remark = match scores.of(oracle) {
            Some(_) => beside.unwrap_or_default(),
            None if oracle == Oracle::Relations && !has_relations => "no relation to score".into(),
            None if analysis.summary.killed + analysis.summary.alive == 0 => {
                "no mutant to score".into()
            }
            None => "skipped by --first-kill".into(),
        };
        Figure { name: oracle.to_string(), value: percent(scores.of(oracle)), remark }
    })
}

/// What the kill matrix tells of the mutants, and of the tests.
pub fn matrix(analysis: &Analysis) -> Option<[String; 2]> {
    let matrix = analysis.matrix.as_ref().filter(|matrix| !matrix.minimal.is_empty())?;
    let mutants = format!(
        "{} minimal, {} duplicate, {} subsumed, {} strong; score over the minimal set {}",
        matrix.minimal.len(),
        matrix.duplicates.len(),
        matrix.subsumed.len(),
        matrix.strong.len(),
        percent(matrix.minimal_score),
    );
    let tests = format!(
        "{} of {} make the same kills{}; {} kill nothing that others miss",
        matrix.smallest_suite.len(),
        counted(analysis.tests.len(), "test"),
        if matrix.is_proved_smallest { "" } else { " (fewer may do)" },
        matrix.redundant_tests.len(),
    );
    Some([mutants, tests])
}

pub const RELATION_COLUMNS: [&str; 5] = ["relation", "groups", "violated", "broken", "score"];

/// A row for each relation: its groups, and the mutants that violate it or only break it.
pub fn relation_rows(analysis: &Analysis) -> impl ExactSizeIterator<Item = [String; 5]> {
    analysis.relations.iter().map(|relation| {
        [
            relation.name.clone(),
            relation.groups.to_string(),
            relation.violated.to_string(),
            relation.broken.to_string(),
            percent(relation.score),
        ]
    })
}

/// How well Tarantula finds the mutants' faults, if any mutant has a failing group.
pub fn fault_ranks(analysis: &Analysis) -> Option<String> {
    let ranks = analysis.mutants.iter().filter_map(|mutant| mutant.fault_rank).collect_vec();
    (!ranks.is_empty()).then(|| {
        format!(
            "Tarantula ranks the fault {:.1} on average over {}, and alone at the top for {}.",
            ranks.iter().sum::<f64>() / ranks.len() as f64,
            counted(ranks.len(), "mutant"),
            ranks.iter().filter(|rank| **rank == 1.0).count(),
        )
    })
}

/// What failed, and so what the ranking rests on.
pub fn finding(location: &Location) -> String {
    let Location { groups, failed, passed, formula, .. } = location;
    match location.basis {
        None => "Nothing fails, so there is no fault to locate.".into(),
        Some(Basis::Groups) if *failed == 0 => {
            "No group fails, but a test does: leave out --over.".into()
        }
        Some(Basis::Tests) if *failed == 0 => {
            "No test fails, but a group does: leave out --over.".into()
        }
        Some(Basis::Groups) => format!(
            "Ranked by {formula} over groups: {} violated, {} broken, {} satisfied.",
            groups.violated, groups.broken, groups.satisfied
        ),
        Some(Basis::Tests) => {
            format!("Ranked by {formula} over the suite's tests: {failed} failed, {passed} passed.")
        }
    }
}

pub fn example_title(location: &Location) -> &'static str {
    let counts_tests = location.basis == Some(Basis::Tests);
    if counts_tests == (location.failed > 0) {
        "The smallest failing test"
    } else {
        "The smallest failing group"
    }
}

/// The most suspicious statements that a failure covers.
pub fn suspects(location: &Location, most: usize) -> impl Iterator<Item = &Suspect> {
    location.ranking.iter().filter(|suspect| suspect.failed > 0).take(most)
}

pub fn statement(suspect: &Suspect) -> String {
    brief(&format!("{} {}", suspect.kind, suspect.name), 60)
}

pub fn coverage(suspect: &Suspect, location: &Location) -> String {
    let Location { failed, passed, .. } = location;
    format!("in {} of {failed} failing and {} of {passed} passing", suspect.failed, suspect.passed)
}
