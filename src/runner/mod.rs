//! Turns variants and tests into runs. The analyses see only runs, so they work on any engine.

mod candidate;
mod embedded;
pub mod remote;
mod schedule;
mod sweep;
mod trail;
mod wiring;
mod world;

use std::time::Duration;

pub use candidate::{Candidate, Compiler};
pub use embedded::Embedded;
pub use schedule::{Exploration, MAX_EXPLORED_STEPS, Race};
pub use wiring::Wiring;
pub use world::{Stage, World};

use crate::diagnostic::Result;
use crate::engine::Coverage;
use crate::suite::{Mode, Output, Play, Test, Verdict};

/// The most steps that the original may take on one test.
pub const MAX_STEPS: u64 = 20_000_000;

/// One variant on one test.
#[derive(Clone)]
pub struct Run {
    /// The tracks as they ended, with stand-by mocks.
    pub play: Play,
    /// The tracks as they ended under BPELUnit's rules, where that took a run of its own.
    pub strict: Option<Box<Play>>,
    pub coverage: Coverage,
    pub steps: u64,
    /// Whether it was stopped by its budget, and so might have ended later.
    pub is_cut_short: bool,
    /// Whether a fault or an exit stopped a concurrent branch.
    pub has_interrupted: bool,
    /// How long it was watched after the tracks had ended, if not for as long as it went on.
    pub horizon: Option<Duration>,
}

impl Run {
    pub fn output(&self) -> &Output {
        self.play.output()
    }

    /// The play that BPELUnit's verdict comes from.
    pub fn judged(&self) -> &Play {
        self.strict.as_deref().unwrap_or(&self.play)
    }

    pub fn verdict(&self) -> Verdict {
        self.judged().verdict()
    }
}

impl AsRef<Output> for Run {
    fn as_ref(&self) -> &Output {
        self.output()
    }
}

/// The terms of a run.
#[derive(Clone, Copy, Debug)]
pub struct Terms {
    pub mode: Mode,
    /// The most steps that it may take.
    pub budget: u64,
    pub horizon: Option<Duration>,
    /// Whether BPELUnit's verdict is wanted. A follow-up has none.
    pub is_judged: bool,
}

impl Terms {
    pub const ORIGINAL: Self =
        Self { mode: Mode::StandBy, budget: MAX_STEPS, horizon: None, is_judged: true };

    /// For a mutant, on a test on which the original made this run.
    pub fn like(original: &Run, is_judged: bool) -> Self {
        Self {
            budget: 4 * original.steps + 1000,
            horizon: original.horizon,
            is_judged,
            ..Self::ORIGINAL
        }
    }

    /// The far larger budget that a run gets before it is called endless.
    pub fn generous(self) -> Self {
        Self { budget: 10 * self.budget + 2_000_000, ..self }
    }
}

/// An engine, embedded or real.
pub trait Runner: Sync {
    fn name(&self) -> String;

    /// Runs the process as it is.
    fn original(&self, test: &Test, terms: Terms) -> Result<Run>;

    /// The most mutants that are deployed together.
    fn batch_size(&self) -> usize;

    fn deploy<'a>(&'a self, candidates: &'a [Candidate]) -> Result<Box<dyn Deployment + 'a>>;

    /// Schedules and observers need the embedded engine.
    fn embedded(&self) -> Option<&Embedded> {
        None
    }
}

/// Some mutants, ready to run. They go by their index among the candidates.
pub trait Deployment {
    /// The engine's message, if it refused a mutant.
    fn refusal(&self, _mutant: usize) -> Option<&str> {
        None
    }

    fn run(&self, mutant: usize, test: &Test, terms: Terms) -> Result<Run>;

    /// Runs the wanted mutants on a test on which the original made this run.
    fn sweep(&self, wanted: &[bool], test: &Test, _original: &Run, terms: Terms) -> Result<Sweep> {
        let mut sweep = Sweep::new(wanted.len());
        for mutant in (0..wanted.len()).filter(|&mutant| wanted[mutant]) {
            sweep.add(mutant, self.run(mutant, test, terms)?);
        }
        Ok(sweep)
    }
}

/// The runs of some mutants on one test. Mutants that run alike may share one.
pub struct Sweep {
    pub runs: Vec<Run>,
    /// For each mutant, the index of its run; none if it runs exactly as the original does.
    pub run_of: Vec<Option<u32>>,
    /// For each mutant, whether its state may ever have differed from the original's.
    pub has_parted: Vec<bool>,
}

impl Sweep {
    fn new(mutants: usize) -> Self {
        Self { runs: Vec::new(), run_of: vec![None; mutants], has_parted: vec![false; mutants] }
    }

    fn add(&mut self, mutant: usize, run: Run) {
        self.run_of[mutant] = Some(self.runs.len() as u32);
        self.has_parted[mutant] = true;
        self.runs.push(run);
    }
}
