//! Ranks the statements of a process whose groups or tests fail.

use itertools::Itertools;

use crate::baseline::Baseline;
use crate::diagnostic::Result;
use crate::engine::Program;
use crate::relation;
use crate::results::{Basis, FORMAT, Location, Outline, Suspect};
use crate::spectrum::{Formula, Spectrum, mean_ranks};
use crate::subject::Subject;
use crate::suite::Verdict;

pub fn locate(
    subject: &Subject,
    program: &Program,
    baseline: &Baseline,
    formula: Formula,
) -> Result<Location> {
    let mut spectrum = Spectrum::default();
    let (basis, example) = if let Some(group) = baseline.failed_groups().next() {
        for (group, verdict) in baseline.groups() {
            spectrum.add(&baseline.coverage(group), verdict != relation::Verdict::Satisfied);
        }
        let explanation = subject.relations.explain(&baseline.plan, group, &baseline.plan)?;
        (Some(Basis::Groups), explanation.map(|explanation| explanation.to_string()))
    } else {
        for (_, run) in baseline.sources() {
            spectrum.add(&run.coverage, run.verdict() != Verdict::Passed);
        }
        let first =
            baseline.failed_tests().next().map(|(test, _)| format!("`{}` fails", test.name()));
        (first.as_ref().map(|_| Basis::Tests), first)
    };
    let process = Outline::of(&subject.process.document);
    let suspect = |id| {
        let (statement, counts) = (process.index_of(program.tag(id))?, spectrum.counts(id));
        let shown = process.statements[statement].clone();
        let score = formula.score(counts);
        Some(Suspect {
            name: shown.name,
            kind: shown.kind,
            line: shown.line,
            score,
            rank: 0.0,
            statement,
            failed: counts.ef,
            passed: counts.ep,
            ..Suspect::default()
        })
    };
    let mut ranking = program.variant().statements().sorted().filter_map(suspect).collect_vec();
    ranking.sort_by(|a, b| b.score.total_cmp(&a.score));
    let ranks = mean_ranks(&ranking.iter().map(|suspect| suspect.score).collect_vec());
    ranking.iter_mut().zip(ranks).for_each(|(suspect, rank)| suspect.rank = rank);
    Ok(Location {
        format: FORMAT,
        dialect: subject.dialect(),
        groups: baseline.group_counts(),
        basis,
        formula: formula.to_string(),
        failed: spectrum.failed(),
        passed: spectrum.passed(),
        ranking,
        example,
        warnings: baseline
            .plan
            .warnings
            .iter()
            .map(|warning| warning.render(annotate_snippets::Level::WARNING))
            .collect(),
        process,
        ..Location::default()
    })
}
