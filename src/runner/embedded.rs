//! The embedded engine as a runner.

use super::candidate::Code;
use super::sweep::Batch;
use super::{Candidate, Deployment, Run, Runner, Stage, Terms, Wiring};
use crate::bpel::Process;
use crate::diagnostic::Result;
use crate::engine::{Clock, Program, Variant};
use crate::suite::{Suite, Test};

/// A process, compiled and joined to a suite's tracks.
pub struct Embedded {
    pub program: Program,
    pub wiring: Wiring,
    clock: Clock,
    takes_shortcuts: bool,
}

impl Embedded {
    pub fn new(process: &Process, suite: &Suite, seed: u64) -> Result<Self> {
        let mut program = Program::compile(process)?;
        Ok(Self {
            wiring: Wiring::new(&mut program, suite),
            program,
            clock: Clock::seeded(seed),
            takes_shortcuts: true,
        })
    }

    /// Makes it expect mutants that are compiled whole, which take far more memory than patches.
    pub fn with_shortcuts(self, takes_shortcuts: bool) -> Self {
        Self { takes_shortcuts, ..self }
    }

    /// Sets the stage for a mutant, or with none for the original.
    pub fn stage<'a>(
        &'a self,
        mutant: Option<&'a Candidate>,
        test: &'a Test,
        terms: Terms,
    ) -> Stage<'a> {
        let (variant, wiring) = self.wired(mutant);
        Stage { variant, wiring, test, terms, clock: self.clock }
    }

    /// A mutant or the original, and how it is joined to the tracks.
    pub(super) fn wired<'a>(&'a self, mutant: Option<&'a Candidate>) -> (Variant<'a>, &'a Wiring) {
        let variant = mutant.map_or(self.program.variant(), |mutant| mutant.variant(&self.program));
        match mutant.map(|mutant| &mutant.code) {
            Some(Code::Whole(whole)) => (variant, &whole.1),
            _ => (variant, &self.wiring),
        }
    }

    /// Runs the process as it is.
    pub fn run(&self, test: &Test) -> Run {
        self.stage(None, test, Terms::ORIGINAL).run_original()
    }
}

impl Runner for Embedded {
    fn name(&self) -> String {
        "embedded".into()
    }

    fn original(&self, test: &Test, terms: Terms) -> Result<Run> {
        Ok(self.stage(None, test, terms).run_original())
    }

    fn batch_size(&self) -> usize {
        if self.takes_shortcuts { 1280 } else { 16 }
    }

    fn deploy<'a>(&'a self, candidates: &'a [Candidate]) -> Result<Box<dyn Deployment + 'a>> {
        Ok(Box::new(Batch::new(self, candidates)))
    }

    fn embedded(&self) -> Option<&Embedded> {
        Some(self)
    }
}
