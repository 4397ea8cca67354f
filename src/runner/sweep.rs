//! The fast path: many mutants on one test, for little more than the runs that really differ.
//!
//! The original runs once. A mutant whose change it never comes to needs no run. At a step of a
//! changed activity the world is forked; where the change acts only within that step, a fork that
//! is left in the original's state is dropped, and forks that are left in one state share a run.

use super::candidate::Code;
use super::{Candidate, Deployment, Embedded, Run, Sweep, Terms, World};
use crate::diagnostic::Result;
use crate::engine::Patch;
use crate::suite::Test;

pub(super) struct Batch<'a> {
    embedded: &'a Embedded,
    candidates: &'a [Candidate],
    /// For each activity, the mutants that may part from the original at one of its steps.
    hooked: Vec<Vec<(usize, &'a Patch)>>,
}

impl<'a> Batch<'a> {
    pub fn new(embedded: &'a Embedded, candidates: &'a [Candidate]) -> Self {
        let mut hooked = Vec::new();
        for (mutant, candidate) in candidates.iter().enumerate() {
            let Code::Patch(patch) = &candidate.code else { continue };
            for hook in patch.hooks.iter().map(|&hook| hook as usize) {
                hooked.resize_with(hooked.len().max(hook + 1), Vec::new);
                hooked[hook].push((mutant, patch));
            }
        }
        Self { embedded, candidates, hooked }
    }

    /// Replays the original, and forks the waiting mutants from it.
    fn fork(&self, waiting: &mut [bool], test: &Test, terms: Terms, sweep: &mut Sweep) {
        let stage = self.embedded.stage(None, test, terms);
        let mut world = World::new(&stage);
        let mut shared: Vec<(World, Option<u32>)> = Vec::new();
        while let Some(activity) = world.next_step(&stage) {
            let hooked = self.hooked.get(activity as usize).map_or(&[][..], Vec::as_slice);
            if !hooked.iter().any(|(mutant, _)| waiting[*mutant]) {
                world.step(&stage, None);
                continue;
            }
            let before = world.clone();
            world.step(&stage, None);
            for &(mutant, patch) in hooked {
                if !waiting[mutant] {
                    continue;
                }
                let stage = self.embedded.stage(Some(&self.candidates[mutant]), test, terms);
                let mut fork = before.clone();
                fork.step(&stage, None);
                if patch.is_stepwise && fork == world {
                    continue;
                }
                waiting[mutant] = false;
                if let Some((_, run)) = shared
                    .iter()
                    .find(|(state, _)| patch.is_stepwise && *state == fork)
                    .filter(|_| patch.hooks.len() == 1)
                {
                    sweep.run_of[mutant] = *run;
                    continue;
                }
                let mut state = (patch.is_stepwise && patch.hooks.len() == 1).then(|| fork.clone());
                while let Some(next) = fork.next_step(&stage) {
                    // From a second step of the changed activity on, the run is this mutant's alone.
                    state.take_if(|_| next == activity);
                    fork.step(&stage, None);
                }
                let run = stage.conclude(fork);
                let state = state.filter(|_| run.strict.is_none());
                sweep.add(mutant, run);
                shared.extend(state.map(|state| (state, sweep.run_of[mutant])));
            }
            shared.clear();
        }
    }
}

impl Deployment for Batch<'_> {
    fn run(&self, mutant: usize, test: &Test, terms: Terms) -> Result<Run> {
        Ok(self.embedded.stage(Some(&self.candidates[mutant]), test, terms).run(None))
    }

    fn sweep(&self, wanted: &[bool], test: &Test, original: &Run, terms: Terms) -> Result<Sweep> {
        let mut sweep = Sweep::new(wanted.len());
        let mut waiting = vec![false; wanted.len()];
        // The original's strict run went another way, which a fork would not see.
        let can_fork = !terms.is_judged || original.strict.is_none();
        for (mutant, candidate) in
            self.candidates.iter().enumerate().filter(|(mutant, _)| wanted[*mutant])
        {
            match candidate.code {
                Code::Patch(_) if can_fork => waiting[mutant] = true,
                _ => sweep.add(mutant, self.run(mutant, test, terms)?),
            }
        }
        if waiting.contains(&true) {
            self.fork(&mut waiting, test, terms, &mut sweep);
        }
        Ok(sweep)
    }
}
