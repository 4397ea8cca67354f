//! What each relation is worth, and in which order to use them.

use std::cmp::Reverse;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use crate::baseline::Baseline;
use crate::mutation::matrix::{Findings, Row};
use crate::relation::Relation;
use crate::results::{
    Analysis, FORMAT, MutantResult, RelationOrder, RelationRanking, RelationWorth,
};

/// For each relation, the mutants that it reveals.
pub(super) fn detections(relations: &[Relation], mutants: &[MutantResult]) -> Vec<FixedBitSet> {
    let of = |Relation { name, .. }: &Relation| {
        let mut revealed = FixedBitSet::with_capacity(mutants.len());
        let reveals = |it: &MutantResult| it.violates.contains(name) || it.breaks.contains(name);
        revealed.extend(mutants.iter().positions(reveals));
        revealed
    };
    relations.iter().map(of).collect()
}

pub fn rank(relations: &[Relation], baseline: &Baseline, analysis: &Analysis) -> RelationRanking {
    let (plan, reveals) = (&baseline.plan, detections(relations, &analysis.mutants));
    let (effective, idle): (Vec<_>, Vec<_>) = (0..relations.len()).partition(|&it| plan.scored[it]);
    let names = |indices: &[usize]| indices.iter().map(|&it| relations[it].name.clone()).collect();
    let revealers = |mutant| {
        let mut row = FixedBitSet::with_capacity(relations.len());
        row.extend(reveals.iter().positions(|it| it.contains(mutant)));
        row
    };
    let rows =
        (0..analysis.mutants.len()).map(revealers).filter(|row| !row.is_clear()).collect_vec();
    let worth = |&index: &usize| {
        let score = &analysis.relations[index];
        let runs = plan.origins.iter().zip(&baseline.runs);
        let own = runs.filter(|(origin, _)| origin.as_ref().is_some_and(|it| it.relation == index));
        let is_subsumed = |other: &usize| {
            *other != index
                && !reveals[*other].is_clear()
                && reveals[*other].is_subset(&reveals[index])
        };
        RelationWorth {
            name: score.name.clone(),
            is_effective: score.is_effective,
            weight: relations[index].weight,
            groups: score.groups,
            violated: score.violated,
            broken: score.broken,
            unique: rows.iter().filter(|row| row.ones().eq([index])).count(),
            follow_ups: own.clone().count(),
            steps: own.map(|(_, run)| run.steps).sum(),
            subsumes: names(&effective.iter().copied().filter(is_subsumed).collect_vec()),
        }
    };
    let by_faults = by_gain(&effective, &reveals);
    let by_coverage = by_gain(&effective, &footprints(relations.len(), baseline));
    let heavier = |a: &usize, b: &usize| relations[*b].weight.total_cmp(&relations[*a].weight);
    let by_weights = effective.iter().copied().sorted_by(heavier).collect_vec();
    let order = |by: &str, order: &[usize], detected: Vec<f64>| RelationOrder {
        by: by.into(),
        relations: names(order),
        apfd: apfd(&detected),
        detected,
    };
    let chosen = [("faults", &by_faults), ("coverage", &by_coverage), ("weights", &by_weights)];
    let mut orders = Vec::from(chosen.map(|(by, it)| order(by, it, curve(it, &reveals))));
    orders.push(order("random", &[], mean_curve(effective.len(), &rows)));
    let cover = Findings::of(&rows.iter().cloned().map(Row::Run).collect_vec(), relations.len());
    RelationRanking {
        format: FORMAT,
        mutants: analysis.summary.killed + analysis.summary.alive,
        detected: rows.len(),
        relations: by_faults.iter().chain(&idle).map(worth).collect(),
        smallest_set: names(&cover.smallest_suite),
        is_proved_smallest: cover.is_proved_smallest,
        orders,
    }
}

/// For each relation, what its groups cover, and apart from that what only some runs of a group
/// cover. Relations that share little of these test different things.
fn footprints(relations: usize, baseline: &Baseline) -> Vec<FixedBitSet> {
    let mut words = vec![Vec::<[u64; 2]>::new(); relations];
    for (group, _) in baseline.groups() {
        let runs = group.tests.iter().map(|&test| baseline.runs[test].coverage.words());
        let (own, source) =
            (&mut words[group.relation], baseline.runs[group.tests[0]].coverage.words());
        own.resize(source.len(), [0; 2]);
        for run in runs {
            for (([covered, parted], word), first) in own.iter_mut().zip(run).zip(source) {
                (*covered, *parted) = (*covered | word, *parted | word ^ first);
            }
        }
    }
    let bits = |words: &Vec<[u64; 2]>| {
        let bits = words.iter().flatten().flat_map(|word| (0..64).map(move |bit| word >> bit & 1));
        bits.positions(|bit| bit == 1).collect()
    };
    words.iter().map(bits).collect()
}

/// Each time, the one that adds most to those before it. Once none adds anything, it starts anew.
fn by_gain(relations: &[usize], sets: &[FixedBitSet]) -> Vec<usize> {
    let (mut left, mut order, mut had) = (relations.to_vec(), Vec::new(), FixedBitSet::new());
    while !left.is_empty() {
        if left.iter().all(|&it| sets[it].is_subset(&had)) {
            had.clear();
        }
        let best = left.iter().position_min_by_key(|&&it| Reverse(sets[it].difference_count(&had)));
        let best = left.remove(best.unwrap_or(0));
        had.union_with(&sets[best]);
        order.push(best);
    }
    order
}

fn curve(order: &[usize], reveals: &[FixedBitSet]) -> Vec<f64> {
    let add = |had: &mut FixedBitSet, &next: &usize| {
        had.union_with(&reveals[next]);
        Some(had.count_ones(..) as f64)
    };
    order.iter().scan(FixedBitSet::new(), add).collect()
}

/// The mean of [`curve`] over all orders, from the relations that reveal each mutant.
fn mean_curve(relations: usize, revealers: &[FixedBitSet]) -> Vec<f64> {
    let mut curve = vec![0.0; relations];
    for blind in revealers.iter().map(|row| relations - row.count_ones(..)) {
        let mut missed = 1.0;
        for (drawn, detected) in curve.iter_mut().enumerate() {
            missed *= blind.saturating_sub(drawn) as f64 / (relations - drawn) as f64;
            *detected += 1.0 - missed;
        }
    }
    curve
}

/// The area under a curve that starts at the origin, as a share of the most that it could be.
fn apfd(curve: &[f64]) -> Option<f64> {
    let all = *curve.last().filter(|&&all| all > 0.0)?;
    Some((curve.iter().sum::<f64>() - all / 2.0) / (all * curve.len() as f64))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sets<const N: usize>(members: [&[usize]; N]) -> [FixedBitSet; N] {
        members.map(|members| members.iter().copied().collect())
    }

    #[test]
    fn apfd_follows_its_formula() {
        // First detections at 1, 1, 2 and 3: 1 - 7 / (3 * 4) + 1 / (2 * 3).
        let reveals = sets([&[0, 1], &[1, 2], &[3]]);
        let apfd = apfd(&curve(&[0, 1, 2], &reveals)).unwrap();
        assert!((apfd - 7.0 / 12.0).abs() < 1e-12, "{apfd}");
    }

    #[test]
    fn the_random_curve_is_the_mean_over_all_orders() {
        let (reveals, revealers) =
            (sets([&[0, 1], &[1, 2], &[3]]), sets([&[0], &[0, 1], &[1], &[2]]));
        let curves = (0..3).permutations(3).map(|order| curve(&order, &reveals)).collect_vec();
        for (count, exact) in mean_curve(3, &revealers).into_iter().enumerate() {
            let mean = curves.iter().map(|curve| curve[count]).sum::<f64>() / 6.0;
            assert!((exact - mean).abs() < 1e-12, "{exact} {mean}");
        }
    }

    #[test]
    fn the_next_relation_is_the_one_that_adds_most() {
        assert_eq!(by_gain(&[0, 1, 2], &sets([&[0, 1], &[0, 1, 2], &[3]])), [1, 2, 0]);
    }
}
