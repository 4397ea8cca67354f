//! The search for inputs that kill mutants.
//!
//! An attempt is a short walk on behalf of one mutant: to its change, to a state that differs, and
//! on to an output that does. Attempts run in rounds of a fixed size, each from what was known
//! before the round, so the number of threads makes no difference. Whatever they find that is new
//! is tried on all the mutants that are left.

use std::collections::VecDeque;

use foldhash::HashSet;
use itertools::Itertools;
use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};
use rayon::prelude::*;

use super::bench::{Bench, Probe, cost};
use super::input::Input;
use super::steer::Aim;
use super::trace::{Feature, Source, Trace};
use super::trial::Trial;
use super::vary::Explorer;
use super::way::{Map, Way};
use crate::engine::{Conflicts, Coverage};
use crate::runner::{Candidate, Terms};
use crate::sources::stream;

const ATTEMPTS_PER_ROUND: usize = 16;
const MOVES_PER_ATTEMPT: usize = 8;
/// One mutant gets at most this part of the budget.
const SHARES: u64 = 40;

/// A test, and the indices of the mutants that it is known to kill.
pub struct Find<'b> {
    pub trial: Trial<'b>,
    pub kills: Vec<usize>,
}

pub struct Findings<'b> {
    pub finds: Vec<Find<'b>>,
    pub runs: u64,
    /// The mutants that were killed only by inputs on which the original breaks a relation.
    pub unusable: Vec<usize>,
}

/// An input that did something that none before it had.
struct Entry {
    input: Input,
    coverage: Coverage,
    steps: u64,
}

/// What is known about the search for one mutant.
struct Quarry {
    way: Way,
    /// Whether the mutant has concurrent branches that conflict.
    can_race: bool,
    runs: u64,
    /// The inputs that did something new on the mutant or came nearer, the latest last.
    leads: Vec<Input>,
    seen: HashSet<Feature>,
}

/// An input, on the original and on a mutant.
struct Pair {
    probe: Probe,
    mutant: Trace,
    differs: bool,
    /// Whether the change is reached, whether the run is complete, and whether the state differs.
    /// Greater is nearer to a kill.
    nearness: (isize, bool, bool),
}

#[derive(Default)]
struct Attempt {
    runs: u64,
    /// The probes that seemed new. If it killed its mutant, that was with the last.
    probes: Vec<Probe>,
    has_killed: bool,
    leads: Vec<Input>,
    seen: HashSet<Feature>,
}

struct Search<'b> {
    bench: &'b Bench<'b>,
    mutants: &'b [Candidate],
    quarries: Vec<Quarry>,
    is_alive: Vec<bool>,
    corpus: Vec<Entry>,
    seen: HashSet<Feature>,
    findings: Findings<'b>,
}

/// Searches until every mutant is killed or has had its share of the runs.
pub fn search<'b>(
    bench: &'b Bench<'b>,
    mutants: &'b [Candidate],
    budget: u64,
    on_runs: &dyn Fn(u64),
) -> Findings<'b> {
    let map = Map::new(&bench.engine.program);
    let quarry = |it: &Candidate| Quarry {
        way: map.to(&it.mutant),
        can_race: !Conflicts::of(it.variant(&bench.engine.program)).is_empty(),
        runs: 0,
        leads: Vec::new(),
        seen: HashSet::default(),
    };
    let mut search = Search {
        bench,
        mutants,
        quarries: mutants.iter().map(quarry).collect(),
        is_alive: vec![true; mutants.len()],
        corpus: Vec::new(),
        seen: HashSet::default(),
        findings: Findings { finds: Vec::new(), runs: 0, unusable: Vec::new() },
    };
    let seeds: Vec<_> = bench.seeds.par_iter().map(|seed| (bench.probe(seed), None)).collect();
    search.learn(seeds);
    let (mut queue, mut attempts) = ((0..mutants.len()).collect::<VecDeque<_>>(), 0);
    while search.findings.runs < budget && !search.corpus.is_empty() {
        queue.retain(|&it| search.is_alive[it] && search.quarries[it].runs <= budget / SHARES);
        if queue.is_empty() {
            break;
        }
        let round = queue.iter().copied().cycle().take(ATTEMPTS_PER_ROUND).collect_vec();
        queue.rotate_left(ATTEMPTS_PER_ROUND % queue.len());
        let attempt = |(index, &mutant): (usize, &usize)| {
            let mut explorer = Explorer::new(bench, stream(bench.seed, attempts + index));
            // Not every engine reads a signed number as XPath says, so those come last.
            let spent = search.findings.runs.max(SHARES * search.quarries[mutant].runs);
            explorer.adds_signs = spent > budget / 2;
            search.attempt(mutant, explorer)
        };
        let done: Vec<_> = round.par_iter().enumerate().map(attempt).collect();
        attempts += ATTEMPTS_PER_ROUND;
        search.merge(round.into_iter().zip(done));
        on_runs(search.findings.runs);
    }
    search.findings.unusable.retain(|&mutant| search.is_alive[mutant]);
    search.findings
}

impl<'b> Search<'b> {
    fn merge(&mut self, attempts: impl Iterator<Item = (usize, Attempt)>) {
        let mut probes = Vec::new();
        for (mutant, attempt) in attempts {
            let (quarry, last) = (&mut self.quarries[mutant], attempt.probes.len());
            quarry.runs += attempt.runs;
            quarry.leads.extend(attempt.leads);
            quarry.seen.extend(attempt.seen);
            self.findings.runs += attempt.runs;
            let victim = |number| Some(mutant).filter(|_| attempt.has_killed && number == last);
            probes.extend(attempt.probes.into_iter().zip((1..).map(victim)));
        }
        self.learn(probes);
    }

    /// Keeps the probes that are new or have a victim, and tries them on all the living mutants.
    fn learn(&mut self, mut probes: Vec<(Probe, Option<usize>)>) {
        probes.retain(|(probe, victim)| {
            let known = self.seen.len();
            self.seen.extend(probe.features());
            let is_kept = (self.seen.len() > known && !probe.run.is_cut_short) || victim.is_some();
            if is_kept {
                let (coverage, steps) = (probe.run.coverage.clone(), probe.run.steps);
                self.corpus.push(Entry { input: probe.input.clone(), coverage, steps });
            }
            is_kept
        });
        let try_on_all = |(probe, victim): &(Probe, Option<usize>)| {
            let trial = Trial::of(self.bench, probe)?;
            let mut kills = trial.sweep(self.mutants, &self.is_alive);
            kills.extend(
                victim.filter(|it| !kills.contains(it) && !trial.outlasts(&self.mutants[*it])),
            );
            let is_usable = kills.is_empty() || trial.keeps_relations();
            Some((Find { trial, kills }, is_usable))
        };
        let tried: Vec<_> = probes.par_iter().filter_map(try_on_all).collect();
        for (find, is_usable) in tried {
            self.findings.runs += find.trial.runs();
            if !is_usable {
                self.findings.unusable.extend(find.kills);
            } else if !find.kills.is_empty() {
                find.kills.iter().for_each(|&mutant| self.is_alive[mutant] = false);
                self.findings.finds.push(find);
            }
        }
    }

    fn attempt(&self, mutant: usize, mut explorer: Explorer<'b>) -> Attempt {
        let (quarry, candidate) = (&self.quarries[mutant], &self.mutants[mutant]);
        let (mut attempt, mut news) = (Attempt::default(), HashSet::default());
        let mut current: Option<Pair> = None;
        let mut input = self.start(quarry, &mut explorer);
        for moves in (0..MOVES_PER_ATTEMPT).rev() {
            let pair = self.compare(&input, candidate, &quarry.way, &mut explorer);
            let Pair { probe, nearness, .. } = &pair;
            let looks_at_schedules = moves == 0
                && nearness.0 == 0
                && (quarry.can_race || probe.run.has_interrupted)
                && explorer.rng.random_ratio(1, 4);
            if (pair.differs || looks_at_schedules)
                && let Some(trial) = Trial::of(self.bench, probe)
            {
                let kills = trial.kills(candidate);
                explorer.runs += trial.runs();
                if kills {
                    attempt.has_killed = true;
                    attempt.probes.push(pair.probe);
                    break;
                }
            }
            let (known, own) = (news.len(), attempt.seen.len());
            news.extend(probe.features().filter(|it| !self.seen.contains(it)));
            attempt.probes.extend((news.len() > known).then(|| probe.clone()));
            if nearness.0 == 0 && !probe.run.is_cut_short {
                let features =
                    pair.mutant.features().filter(|it| !self.seen.contains(it) || nearness.2);
                attempt.seen.extend(
                    features
                        .chain([Feature::Reached(nearness.1, nearness.2)])
                        .filter(|it| !quarry.seen.contains(it)),
                );
                attempt.leads.extend((attempt.seen.len() > own).then(|| probe.input.clone()));
            }
            let is_no_worse = |old: &Pair| !probe.run.is_cut_short && *nearness >= old.nearness;
            let from = match current.take() {
                Some(old)
                    if !is_no_worse(&old)
                        && (probe.run.is_cut_short || explorer.rng.random_ratio(3, 4)) =>
                {
                    old
                }
                _ => pair,
            };
            if moves > 0 {
                input = self.next(&from, candidate, &quarry.way, &mut explorer);
            }
            current = Some(from);
        }
        Attempt { runs: explorer.runs, ..attempt }
    }

    /// A lead of the mutant's own, or a short run among those that come nearest to its change.
    fn start(&self, quarry: &Quarry, explorer: &mut Explorer) -> Input {
        let rng = &mut explorer.rng;
        if !quarry.leads.is_empty() && rng.random() {
            let oldest = rng.random_range(0..quarry.leads.len());
            return quarry.leads[rng.random_range(oldest..quarry.leads.len())].clone();
        }
        let is_aimed = rng.random_ratio(7, 8);
        let nearest = self
            .corpus
            .iter()
            .min_set_by_key(|it| is_aimed.then(|| quarry.way.remaining(&it.coverage)));
        let two = [0, 1].map(|_| nearest[rng.random_range(0..nearest.len())]);
        two[usize::from(two[1].steps * 2 < two[0].steps)].input.clone()
    }

    fn compare(
        &self,
        input: &Input,
        mutant: &Candidate,
        way: &Way,
        explorer: &mut Explorer,
    ) -> Pair {
        let probe = self.bench.probe(input);
        let remaining = way.remaining(&probe.run.coverage) as isize;
        let terms = Terms::like(&probe.run, false);
        let (mut differs, mut trace) = (false, Trace::default());
        if !probe.run.is_cut_short {
            let run;
            (run, trace) = self.bench.trace(Some(mutant), &probe.test, terms, trace);
            differs = !probe.run.output().same(run.output(), &self.bench.comparer);
            explorer.runs += cost(&run);
        }
        explorer.runs += probe.cost();
        explorer.alarms = probe
            .trace
            .alarms
            .iter()
            .chain(&trace.alarms)
            .chain(&explorer.alarms)
            .copied()
            .unique()
            .collect();
        let nearness = (-remaining, probe.is_complete(), trace.history != probe.trace.history);
        Pair { probe, mutant: trace, differs, nearness }
    }

    /// The next input of a walk.
    fn next(&self, from: &Pair, mutant: &Candidate, way: &Way, explorer: &mut Explorer) -> Input {
        let (own, theirs) = (&from.probe.trace, &from.mutant);
        // A mutant that sets other alarms is told apart by when messages come.
        if own.alarms != theirs.alarms && explorer.rng.random() {
            let mut input = from.probe.input.clone();
            if explorer.change_delay(&mut input).is_some() {
                return input;
            }
        }
        let rng = &mut explorer.rng;
        let is_reached = from.nearness.0 == 0;
        let aim = |mutant, trace, decision, flips| Aim {
            mutant,
            trace,
            decision,
            flips,
            guards: &way.guards,
        };
        let is_changed = |one: &Trace, other: &Trace, at: usize| {
            let is_site = way
                .statements
                .first()
                .is_some_and(|id| one.decisions[at].source == Source::Condition(*id));
            let sides = other.decisions.get(at).map(|it| &it.comparisons);
            is_site || sides != Some(&one.decisions[at].comparisons)
        };
        let aim = match rng.random_range(0..8) {
            0..=4 if !is_reached => {
                way.wrong_turns(own).choose(rng).map(|at| aim(None, own, at, true))
            }
            0 => (0..own.decisions.len())
                .filter(|&at| is_changed(own, theirs, at))
                .choose(rng)
                .map(|at| aim(None, own, at, false)),
            1 | 2 => (0..theirs.decisions.len())
                .filter(|&at| is_changed(theirs, own, at))
                .choose(rng)
                .map(|at| aim(Some(mutant), theirs, at, rng.random())),
            5 => (0..own.decisions.len()).choose(rng).map(|at| aim(None, own, at, rng.random())),
            _ => None,
        };
        let other = self.corpus.choose(rng).map_or(&from.probe.input, |entry| &entry.input);
        let steered = aim.map(|aim| explorer.steer(&from.probe.input, &aim));
        steered
            .filter(|it| *it != from.probe.input)
            .unwrap_or_else(|| explorer.vary(&from.probe.input, other))
    }
}
