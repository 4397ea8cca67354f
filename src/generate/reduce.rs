//! From all the tests that were found to a few small ones that kill the same mutants.

use std::cmp::Reverse;
use std::time::Duration;

use itertools::Itertools;
use rayon::prelude::*;

use super::bench::Bench;
use super::input::{Input, content, content_mut};
use super::search::Find;
use super::steer::with_twins;
use super::trial::Trial;
use crate::runner::Candidate;
use crate::values::sublist;

/// The runs that the shrinking of one test may take: its part of the budget, but no fewer than this.
const MIN_SHRINKING_RUNS: u64 = 1_000;

/// Each mutant is listed under one test, the test with the most first.
pub fn reduce<'b>(
    bench: &'b Bench<'b>,
    mutants: &[Candidate],
    mut finds: Vec<Find<'b>>,
    budget: u64,
) -> Vec<Find<'b>> {
    let mut is_killed = vec![false; mutants.len()];
    finds.iter().flat_map(|find| &find.kills).for_each(|&mutant| is_killed[mutant] = true);
    let widen = |find: &mut Find| {
        // A test with a signed number is a last resort, and takes over from no other.
        let fields = bench.space.fields(&find.trial.input);
        if fields.iter().any(|field| field.leaf.text.as_str().starts_with('+')) {
            return;
        }
        let swept = find.trial.sweep(mutants, &is_killed);
        find.kills = find.kills.iter().copied().chain(swept).sorted().dedup().collect();
    };
    finds.par_iter_mut().for_each(widen);
    let finds = cover(finds, mutants.len());
    let runs = MIN_SHRINKING_RUNS.max(budget / finds.len().max(1) as u64);
    let shrunk = finds.into_par_iter().map(|find| {
        let mut find = shrink(bench, mutants, find, runs);
        widen(&mut find);
        find
    });
    cover(shrunk.collect(), mutants.len())
}

/// Takes the test that kills the most of what is left, until nothing is; then drops any that the
/// later ones have made needless.
fn cover(mut finds: Vec<Find>, mutants: usize) -> Vec<Find> {
    let (mut killers, mut chosen) = (vec![0; mutants], Vec::new());
    loop {
        let gain = |find: &Find| find.kills.iter().filter(|&&it| killers[it] == 0).count();
        let best = finds
            .iter()
            .position_min_by_key(|find| (Reverse(gain(find)), find.trial.input.acts.len()));
        let Some(best) = best.filter(|&best| gain(&finds[best]) > 0) else { break };
        finds[best].kills.iter().for_each(|&mutant| killers[mutant] += 1);
        chosen.push(finds.remove(best));
    }
    chosen.retain(|find| {
        let is_needed = find.kills.iter().any(|&mutant| killers[mutant] == 1);
        find.kills.iter().for_each(|&mutant| killers[mutant] -= usize::from(!is_needed));
        is_needed
    });
    for find in &mut chosen {
        find.kills.retain(|&mutant| std::mem::take(&mut killers[mutant]) > 0);
    }
    chosen
}

/// The simplest test that can be found to kill the same mutants.
fn shrink<'b>(
    bench: &'b Bench<'b>,
    mutants: &[Candidate],
    find: Find<'b>,
    budget: u64,
) -> Find<'b> {
    let (space, mut runs, mut kills) = (&bench.space, 0, find.kills.clone());
    let mut keeps = |input: &Input| {
        let Some(probe) = (runs < budget).then(|| bench.probe(input)) else { return false };
        runs += probe.cost();
        let Some(trial) = Trial::of(bench, &probe) else { return false };
        // The mutant that got away is the likeliest to get away again.
        let escaped = kills.iter().position(|&mutant| !trial.kills(&mutants[mutant]));
        runs += trial.runs();
        escaped.inspect(|&at| kills.swap(0, at)).is_none() && trial.keeps_relations()
    };
    let mut best = find.trial.input.clone();
    best.outages = sublist(best.outages.clone(), |rest| {
        keeps(&Input { outages: rest.into(), ..best.clone() })
    });
    best.acts =
        sublist(best.acts.clone(), |rest| keeps(&Input { acts: rest.into(), ..best.clone() }));
    let mut try_change = |best: &mut Input, change: &dyn Fn(&mut Input) -> bool| {
        let mut simpler = best.clone();
        let is_kept = change(&mut simpler) && (simpler == *best || keeps(&simpler));
        if is_kept {
            *best = simpler;
        }
        is_kept
    };
    for index in 0..best.acts.len() {
        let delay = best.acts[index].delay;
        let rounder = [0, delay.as_secs(), delay.as_secs() + 1].map(Duration::from_secs);
        _ = rounder.iter().any(|&delay| {
            try_change(&mut best, &|it| {
                it.acts[index].delay = delay;
                true
            })
        });
        let act = best.acts[index].clone();
        let Some((tree, ty)) = content(&act).zip(space.type_of(&act)) else { continue };
        space.values(&act).pruned(tree, ty, |smaller| {
            try_change(&mut best, &|it| {
                content_mut(&mut it.acts[index])
                    .into_iter()
                    .for_each(|tree| *tree = smaller.clone());
                let fields = space.fields_of(&it.acts[index], index);
                fields.iter().all(|field| field.space.allows(&field.leaf.text.as_str()))
            })
        });
    }
    for index in 0..space.fields(&best).len() {
        let (fields, before) = (space.fields(&best), best.clone());
        let field = &fields[index];
        let with = |text: &crate::xml::Text, input: &mut Input| {
            with_twins(field, &fields, true).all(|it| it.set(input, text.clone()))
        };
        let plain = field.space.plain(field.leaf.name.local());
        if !try_change(&mut best, &|it| with(&plain, it)) {
            let text = field.space.shrink(&field.leaf.text, |text| {
                try_change(&mut before.clone(), &|it| with(text, it))
            });
            try_change(&mut best, &|it| with(&text, it));
        }
    }
    let is_as_good = |trial: &Trial| {
        trial.keeps_relations()
            && find
                .kills
                .iter()
                .all(|&it| trial.kills(&mutants[it]) && !trial.outlasts(&mutants[it]))
    };
    match Trial::of(bench, &bench.probe(&best)).filter(is_as_good) {
        Some(trial) => Find { trial, ..find },
        None => find,
    }
}
