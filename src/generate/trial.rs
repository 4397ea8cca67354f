//! An input as a test that BPELUnit passes, and the mutants that it kills.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use itertools::Itertools;

use super::bench::{Bench, Probe, cost};
use super::input::{Input, strict_tracks};
use crate::baseline::Baseline;
use crate::engine::Conflicts;
use crate::runner::{
    Candidate, Embedded, Exploration, MAX_EXPLORED_STEPS, Run, Runner, Stage, Terms,
};
use crate::soap::Payload;
use crate::suite::{Act, Output, Seen, Test, Verdict};

/// A step of a search of schedules copies states, so this few count as a run.
const EXPLORED_STEPS_PER_RUN: u64 = 50;
/// How many steps the search of a mutant's schedules may take.
const MUTANTS_EXPLORED_STEPS: u64 = 20_000;

/// The message that an activity receives, and any other forms that it may take.
pub type Expected = Vec<Payload>;

pub struct Trial<'b> {
    bench: &'b Bench<'b>,
    pub input: Input,
    pub tracks: Vec<Vec<Act>>,
    test: Test,
    run: Run,
    schedules: OnceLock<Exploration>,
    runs: AtomicU64,
}

impl<'b> Trial<'b> {
    /// None if a suite's tracks cannot act out the probe's run.
    pub fn of(bench: &'b Bench<'b>, probe: &Probe) -> Option<Self> {
        let suite = &bench.subject.suite;
        let tracks = probe.is_complete().then(|| strict_tracks(&probe.timeline, suite))?;
        let sends = tracks.iter().flatten().filter(|act| act.payload.is_some());
        sends.clone().all(|act| bench.space.allows_delay(act.port, act.delay)).then_some(())?;
        let test = Test::literal(suite, &tracks, 0);
        bench.subject.relations.admits(&test).then_some(())?;
        let run = bench.engine.original(&test, Terms { is_judged: true, ..bench.terms }).ok()?;
        let passes =
            run.verdict() == Verdict::Passed && run.strict.is_none() && !run.output().endless;
        let (input, schedules) = (probe.input.clone(), OnceLock::new());
        let runs = cost(&run).into();
        passes.then_some(Self { bench, input, tracks, test, run, schedules, runs })
    }

    /// What all its work so far counts as in the budget.
    pub fn runs(&self) -> u64 {
        self.runs.load(Relaxed)
    }

    fn run_of(&self, mutant: &Candidate, terms: Terms) -> Run {
        let run = self.bench.engine.stage(Some(mutant), &self.test, terms).run(None);
        self.runs.fetch_add(cost(&run), Relaxed);
        run
    }

    fn explore(&self, stage: &Stage, run: &Run, conflicts: &Conflicts, steps: u64) -> Exploration {
        let bound = steps + 4 * run.steps;
        let mut left = bound;
        let found = stage.explore_within(run, conflicts, &mut left, self.is_same());
        self.runs.fetch_add((bound - left) / EXPLORED_STEPS_PER_RUN, Relaxed);
        found
    }

    /// Whether the user's relations hold on it, as they must for `analyze` to accept it.
    pub fn keeps_relations(&self) -> bool {
        let Bench { subject, engine, seed, .. } = self.bench;
        subject.relations.all().is_empty()
            || Baseline::on(vec![self.test.clone()], subject, engine, *seed)
                .is_ok_and(|baseline| baseline.passes() && baseline.require_endings().is_ok())
    }

    fn terms(&self) -> Terms {
        Terms::like(&self.run, false)
    }

    fn is_same(&self) -> impl Fn(&Output, &Output) -> bool {
        |a, b| a.same(b, &self.bench.comparer)
    }

    fn schedules(&self) -> &Exploration {
        let stage = self.bench.engine.stage(None, &self.test, self.terms());
        self.schedules.get_or_init(|| {
            self.explore(&stage, &self.run, &self.bench.conflicts, MAX_EXPLORED_STEPS)
        })
    }

    /// Whether the original gives this output on no schedule.
    fn is_foreign(&self, output: &Output) -> bool {
        !self.is_same()(self.run.output(), output)
            && !self.schedules().others.iter().any(|(own, _)| self.is_same()(own, output))
    }

    /// Whether it kills the mutant, on the default schedule or on another. A run that outlasts the
    /// ordinary budget counts.
    pub fn kills(&self, mutant: &Candidate) -> bool {
        let run = self.run_of(mutant, self.terms());
        self.is_foreign(run.output()) || {
            let stage = self.bench.engine.stage(Some(mutant), &self.test, self.terms());
            let conflicts = Conflicts::of(stage.variant);
            let others = self.explore(&stage, &run, &conflicts, MUTANTS_EXPLORED_STEPS).others;
            others.iter().any(|it| self.is_foreign(&it.0) && !self.schedules().is_cut_short)
        }
    }

    /// Whether the mutant only seems to be killed, because it is slow.
    pub fn outlasts(&self, mutant: &Candidate) -> bool {
        let run = |terms| self.run_of(mutant, terms);
        run(self.terms()).is_cut_short && !self.is_foreign(run(self.terms().generous()).output())
    }

    /// Those of the wanted mutants that it kills on the default schedule.
    pub fn sweep(&self, mutants: &[Candidate], wanted: &[bool]) -> Vec<usize> {
        let swept = self.bench.engine.deploy(mutants).and_then(|deployment| {
            let sweep = deployment.sweep(wanted, &self.test, &self.run, self.terms())?;
            let is_killed = |(mutant, run): (usize, &Option<u32>)| {
                run.map(|run| &sweep.runs[run as usize]).is_some_and(|run| {
                    self.is_foreign(run.output())
                        && !(run.is_cut_short && self.outlasts(&mutants[mutant]))
                })
            };
            self.runs.fetch_add(sweep.runs.iter().map(cost).sum(), Relaxed);
            Ok(sweep.run_of.iter().enumerate().positions(is_killed).collect())
        });
        swept.unwrap_or_default()
    }

    /// Each act with what it receives, on any schedule and with another clock and other ids.
    pub fn expectations(&self, reseeded: &Embedded) -> Vec<Vec<(Act, Expected)>> {
        let stage = self.bench.engine.stage(None, &self.test, self.terms());
        let others = stage.explore(&self.run, &self.bench.conflicts, |a, b| a == b).others;
        let again = reseeded.stage(None, &self.test, self.terms()).run(None);
        let outputs = [self.run.output(), again.output()].into_iter();
        let outputs = outputs.chain(others.iter().map(|it| &it.0)).collect_vec();
        let receives = |act: &Act| {
            !act.is_request
                || self.bench.subject.suite.ports[act.port].bound.operation.output.is_some()
        };
        let track = |(partner, acts): (usize, &Vec<Act>)| {
            let expect = |(at, act): (usize, &Act)| {
                let nth = acts[..at]
                    .iter()
                    .filter(|it| it.is_request == act.is_request && receives(it))
                    .count();
                let payload = |output: &&Output| {
                    let mut alike =
                        output.received(partner).iter().filter_map(|it| match &it.seen {
                            Seen::Call(envelope) if !act.is_request => Some(envelope),
                            Seen::Response(envelope) if act.is_request => Some(envelope),
                            _ => None,
                        });
                    Some(alike.nth(nth).filter(|_| receives(act))?.payload.clone())
                };
                (act.clone(), outputs.iter().filter_map(payload).unique().collect())
            };
            acts.iter().enumerate().map(expect).collect()
        };
        self.tracks.iter().enumerate().map(track).collect()
    }
}
