//! What a trial keeps of an analysis and of a ranking.

use indexmap::IndexMap;
use itertools::{Itertools, iproduct};
use rand::seq::SliceRandom;

use super::statistics::mean;
use crate::baseline::Baseline;
use crate::results::study::{
    Condition, Counts, OperatorScore, OrderScore, Point, RelationScore, Score, Trial,
};
use crate::results::{Analysis, MutantResult, Oracle, RelationRanking, Status};
use crate::values::rng;

/// All of a trial but its seeded faults.
pub fn trial(
    condition: &Condition,
    oracles: &[Oracle],
    baseline: &Baseline,
    analysis: &Analysis,
    ranking: &RelationRanking,
) -> Trial {
    // Generated sources have no assertions, so that oracle has no score on them.
    let applies = |oracle: &&Oracle| **oracle != Oracle::Assertions || baseline.plan.sources > 0;
    let score = |&oracle| Some(Score { oracle, score: analysis.scores.of(oracle)? });
    let scores = oracles.iter().filter(applies).filter_map(score).collect_vec();
    let oracles = scores.iter().map(|score| score.oracle).collect_vec();
    let is_scored = |it: &&MutantResult| matches!(it.status, Status::Killed | Status::Alive);
    let mutants = analysis.mutants.iter().filter(is_scored).collect_vec();
    let orders = ranking.orders.iter().filter(|_| !mutants.is_empty());
    let relations = analysis.relations.iter().map(|it| RelationScore {
        relation: it.name.clone(),
        groups: it.groups,
        violated: it.violated,
        broken: it.broken,
        score: it.score,
    });
    let undecided = mutants.iter().filter(|it| it.status == Status::Alive && it.witness.is_none());
    Trial {
        condition: condition.clone(),
        counts: counts(baseline, analysis),
        operators: by_operator(&mutants, &oracles),
        relations: relations.collect(),
        by_relations: (orders.clone())
            .flat_map(|order| points(&order.by, order.detected.iter().copied(), mutants.len()))
            .collect(),
        orders: orders
            .filter_map(|order| Some(OrderScore { order: order.by.clone(), apfd: order.apfd? }))
            .collect(),
        by_tests: by_tests(analysis, &mutants, &oracles, condition.seed),
        faults: Vec::new(),
        undecided: undecided.map(|mutant| mutant.id.clone()).collect(),
        scores,
    }
}

fn counts(baseline: &Baseline, analysis: &Analysis) -> Counts {
    let Analysis { summary, tests, mutants, process, .. } = analysis;
    let follow_ups = tests.iter().filter(|test| test.source.is_some()).count();
    let ranks = mutants.iter().filter_map(|mutant| mutant.fault_rank).collect_vec();
    Counts {
        statements: process.statements.len(),
        mutants: summary.mutants,
        killed: summary.killed,
        alive: summary.alive,
        equivalent: summary.equivalent,
        erroneous: summary.erroneous,
        source_tests: tests.len() - follow_ups,
        follow_ups,
        groups: baseline.groups().count(),
        steps: baseline.runs.iter().map(|run| run.steps).sum(),
        mutant_rank: (!ranks.is_empty()).then(|| mean(&ranks)),
    }
}

fn by_operator(mutants: &[&MutantResult], oracles: &[Oracle]) -> Vec<OperatorScore> {
    let mut operators: IndexMap<_, Vec<_>> = IndexMap::new();
    mutants.iter().for_each(|it| operators.entry(&it.operator).or_default().push(it.detected));
    let scores = iproduct!(&operators, oracles).map(|((&operator, own), &oracle)| OperatorScore {
        operator: operator.clone(),
        oracle,
        mutants: own.len(),
        detected: own.iter().filter(|detected| detected.by(oracle)).count(),
    });
    scores.collect()
}

/// The scores as the sources are added in a random order, each with its groups. Which of the
/// suite's tests fail on a mutant is not stored, so `assertions` has no such curve.
fn by_tests(
    analysis: &Analysis,
    mutants: &[&MutantResult],
    oracles: &[Oracle],
    seed: u64,
) -> Vec<Point> {
    let sources = analysis.tests.iter().take_while(|test| test.source.is_none()).count();
    let mut turns = (0..sources).collect_vec();
    turns.shuffle(&mut rng(seed));
    for test in &analysis.tests[sources..] {
        turns.extend(test.source.map(|source| turns[source]));
    }
    let mut group_turns = Vec::new();
    for group in &analysis.groups {
        let needed = group.tests.iter().filter(|&&test| test < sources).chain(&group.tests[..1]);
        let turn = needed.map(|&test| turns[test]).max().unwrap_or(0);
        // Groups share a follow-up that sends the same, which then comes with the first of them.
        group.tests.iter().for_each(|&test| turns[test] = turns[test].min(turn));
        group_turns.push(turn);
    }
    let curve = |oracle: &Oracle| {
        let first = |mutant: &&MutantResult| match oracle {
            Oracle::Relations => first_turn(&mutant.group_verdicts, "vb", &group_turns),
            _ => first_turn(&mutant.cells, "1", &turns),
        };
        let firsts = mutants.iter().filter_map(first).sorted().collect_vec();
        let detected = (0..sources).map(|turn| firsts.partition_point(|&it| it <= turn) as f64);
        points(&oracle.to_string(), detected, mutants.len())
    };
    oracles.iter().filter(|oracle| **oracle != Oracle::Assertions).flat_map(curve).collect()
}

fn first_turn(verdicts: &str, detecting: &str, turns: &[usize]) -> Option<usize> {
    let detections =
        verdicts.chars().zip(turns).filter(|(verdict, _)| detecting.contains(*verdict));
    detections.map(|(_, &turn)| turn).min()
}

fn points(curve: &str, detected: impl Iterator<Item = f64>, mutants: usize) -> Vec<Point> {
    let point =
        |(detected, count)| Point { curve: curve.into(), count, score: detected / mutants as f64 };
    detected.zip(1..).map(point).collect()
}

/// The best, expected and worst place of the first faulty statement, over the orders of its ties.
/// Each statement is its rank, and whether it is faulty.
pub fn places(statements: &[(f64, bool)]) -> Option<[f64; 3]> {
    let rank = statements.iter().find(|statement| statement.1)?.0;
    let count = |is: &dyn Fn(&&(f64, bool)) -> bool| statements.iter().filter(is).count() as f64;
    let (above, tied) = (count(&|it| it.0 < rank), count(&|it| it.0 == rank));
    let faulty = count(&|it| it.0 == rank && it.1);
    Some([1.0, (tied + 1.0) / (faulty + 1.0), tied - faulty + 1.0].map(|within| above + within))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tie_spreads_a_fault_between_its_best_and_worst_place() {
        for (faulty, expected) in [
            (&[0][..], Some([1.0, 1.0, 1.0])),
            (&[2], Some([2.0, 4.0, 6.0])),
            (&[2, 4, 6], Some([2.0, 3.0, 5.0])),
            (&[], None),
        ] {
            let ranks = [1.0, 4.0, 4.0, 4.0, 4.0, 4.0, 7.0].into_iter().enumerate();
            let statements = ranks.map(|(index, rank)| (rank, faulty.contains(&index)));
            assert_eq!(places(&statements.collect_vec()), expected);
        }
    }
}
