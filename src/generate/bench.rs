//! Runs inputs on the original and on mutants.

use std::time::Duration;

use itertools::Itertools;
use rayon::prelude::*;

use super::input::Input;
use super::space::InputSpace;
use super::trace::{Feature, Trace};
use crate::baseline::with_history;
use crate::bpel;
use crate::diagnostic::Result;
use crate::engine::{Conflicts, Machine};
use crate::runner::{Candidate, Embedded, Run, Stage, Terms, World};
use crate::subject::Subject;
use crate::suite::{Act, Comparer, Exchange, Seen, Test};
use crate::xml::Name;

/// How many of the user's tests the search starts from.
const MAX_SEEDS: usize = 256;
/// How many steps any run may take.
pub const MIN_STEPS: u64 = 20_000;
/// A run is charged once more for each so many steps, and a new input for each so many bytes.
const STEPS_PER_RUN: u64 = 250;
const BYTES_PER_RUN: usize = 2_000;

pub struct Bench<'a> {
    pub subject: &'a Subject,
    pub space: InputSpace<'a>,
    pub engine: Embedded,
    pub seed: u64,
    /// The user's tests, and a plain request for each way to start.
    pub seeds: Vec<Input>,
    pub comparer: Comparer,
    pub conflicts: Conflicts,
    /// The faults that the process catches by name.
    pub caught: Vec<Name>,
    /// An answer for each port that the process can call.
    spares: Vec<Act>,
    /// An input that takes far longer than any of the user's tests is of no use.
    pub terms: Terms,
}

/// A run of the original, watched from inside.
#[derive(Clone)]
pub struct Probe {
    /// With an answer for each call that was made, and no other.
    pub input: Input,
    pub test: Test,
    pub timeline: Vec<Exchange>,
    pub run: Run,
    pub trace: Trace,
}

impl<'a> Bench<'a> {
    /// `subject` must be [`widened`](super::widened).
    pub fn new(subject: &'a Subject, seed: u64) -> Result<Self> {
        let (suite, mut tests) = (&subject.suite, subject.suite.tests()?);
        let engine = Embedded::new(&subject.process, suite, seed)?;
        // The last only names the ports.
        tests.pop();
        let spread = tests.iter().step_by(tests.len() / MAX_SEEDS + 1);
        let tests =
            tests.iter().unique_by(|it| it.case_name()).chain(spread).unique_by(|it| it.name());
        let tests = with_history(tests.cloned().collect(), subject, &engine)?;
        let (space, terms) =
            (InputSpace::new(subject, &tests), Terms { is_judged: false, ..Terms::ORIGINAL });
        let runs: Vec<_> =
            tests.par_iter().map(|it| engine.stage(None, it, terms).recorded()).collect();
        let seeds = tests.iter().zip(&runs).map(|(test, run)| {
            let outages = suite.ports.iter().positions(|port| test.has_outage(port.partner));
            let mut input = Input::of(&run.play.timeline(test), outages.collect());
            input.acts.iter_mut().for_each(|act| space.conform(act));
            input
        });
        let catches = bpel::walk(subject.process.root()).filter(|tag| tag.local() == "catch");
        let mut bench = Self {
            subject,
            caught: catches.filter_map(|it| it.required_qname("faultName").ok()).unique().collect(),
            seeds: seeds.collect(),
            comparer: Comparer::new(suite, &subject.settings.unordered()?),
            conflicts: Conflicts::of(engine.program.variant()),
            spares: Vec::new(),
            terms: Terms {
                budget: 2 * runs.iter().map(|run| run.steps).max().unwrap_or(0) + MIN_STEPS,
                horizon: runs.iter().find_map(|run| run.horizon),
                ..terms
            },
            space,
            engine,
            seed,
        };
        bench.spares = (0..suite.ports.len()).filter_map(|port| bench.spare(port)).collect();
        let starts = bench.engine.program.variant().starts().iter();
        let starts = starts.filter_map(|(_, route)| bench.inlets(route.operation()).next());
        let plain = |port| Input { acts: vec![bench.space.plain(port, true)], outages: Vec::new() };
        let plain = starts.map(plain).collect_vec();
        bench.seeds = bench.seeds.into_iter().chain(plain).unique().collect();
        Ok(bench)
    }

    /// The user's first normal answer at a port, or else a plain one.
    fn spare(&self, port: usize) -> Option<Act> {
        let acts = self.seeds.iter().flat_map(|seed| &seed.acts);
        let is_normal = |act: &&Act| !matches!(act.payload, Some(crate::soap::Payload::Fault(_)));
        let own = acts.filter(is_normal).find(|act| act.port == port && !act.is_request);
        let port_type = self.subject.suite.ports[port].operation.port_type;
        let mut roles = self.engine.program.interface.links.iter().flat_map(|it| &it.partner_role);
        let is_called = roles.any(|role| role.name == port_type);
        own.cloned().or_else(|| is_called.then(|| self.space.plain(port, false)))
    }

    /// The ports through which tracks can send to an operation of the process.
    pub fn inlets(&self, operation: usize) -> impl Iterator<Item = usize> {
        self.engine
            .wiring
            .inlets
            .iter()
            .positions(move |it| it.is_some_and(|it| it.operation == operation))
    }

    /// A test that suits whatever path the process takes.
    pub fn loose(&self, input: &Input) -> Test {
        let suite = &self.subject.suite;
        let callees = suite.partners.len() + self.engine.program.interface.links.len();
        Test::literal(suite, &input.loose_tracks(suite, callees, &self.spares), callees)
    }

    pub fn probe(&self, input: &Input) -> Probe {
        let test = self.loose(input);
        let stage = self.engine.stage(None, &test, self.terms);
        let mut world = World::new(&stage);
        world.play.keep_journal();
        let (run, trace) = watch(&stage, world, Trace::default());
        let timeline = run.play.timeline(&test);
        Probe { input: Input::of(&timeline, input.outages.clone()), test, timeline, run, trace }
    }

    pub fn trace(
        &self,
        mutant: Option<&Candidate>,
        test: &Test,
        terms: Terms,
        trace: Trace,
    ) -> (Run, Trace) {
        let stage = self.engine.stage(mutant, test, terms);
        watch(&stage, World::new(&stage), trace)
    }

    /// The state in which the original waits at this time.
    pub fn state_at(&self, input: &Input, time: Duration) -> Machine {
        let test = self.loose(input);
        let stage = self.engine.stage(None, &test, self.terms);
        let mut world = World::new(&stage);
        let mut state = world.machine.clone();
        while world.next_step(&stage).is_some() && world.machine.clock.now <= time {
            world.step(&stage, None);
            if world.machine.next_step().is_none() {
                state = world.machine.clone();
            }
        }
        state
    }
}

fn watch(stage: &Stage, mut world: World, mut trace: Trace) -> (Run, Trace) {
    while world.next_step(stage).is_some() {
        world.step(stage, Some(&mut trace));
        trace.note_alarm(&world.machine);
    }
    (stage.conclude(world), trace)
}

/// What a run counts as in the budget.
pub fn cost(run: &Run) -> u64 {
    1 + run.steps / STEPS_PER_RUN
}

impl Probe {
    /// What it counts as in the budget, with the making of its input.
    pub fn cost(&self) -> u64 {
        cost(&self.run) + (self.input.weight() / BYTES_PER_RUN) as u64
    }

    /// Whether the process ended, and took and answered every request.
    pub fn is_complete(&self) -> bool {
        let is_missed =
            |it: &crate::suite::Received| matches!(it.seen, Seen::Silence | Seen::Refusal);
        !self.run.output().endless && !self.run.output().all_received().any(is_missed)
    }

    pub fn features(&self) -> impl Iterator<Item = Feature> {
        let (coverage, is_complete) = (&self.run.coverage, self.is_complete());
        let ids = (0..64 * coverage.words().len() as u32).filter(|&id| coverage.contains(id));
        ids.map(move |id| Feature::Covered(id, is_complete)).chain(self.trace.features())
    }
}
