//! Other schedules than the default: a depth-first search of the interleavings that can matter.
//!
//! A step that conflicts with nothing concurrent is taken at once. Where only conflicting steps
//! are ready, each is tried first in turn. States that meet again are followed once.

use std::rc::Rc;

use foldhash::HashSet;

use super::{Run, Stage, World};
use crate::engine::{Conflicts, Id};
use crate::suite::Output;

/// How many steps a search may take, besides a few times those of the runs that it varies.
pub const MAX_EXPLORED_STEPS: u64 = 100_000;

/// What copying a state is charged, in steps, besides one for each branch that is ready.
const FORK_STEPS: u64 = 4;

/// Two steps whose order changed the output.
#[derive(Clone, Copy, Debug)]
pub struct Race(pub Id, pub Id);

#[derive(Clone, Default)]
pub struct Exploration {
    /// The outputs that differ from the default schedule's, each with the race that led to it.
    pub others: Vec<(Output, Option<Race>)>,
    /// Whether the bound stopped the search.
    pub is_cut_short: bool,
}

impl Stage<'_> {
    /// Explores the schedules of a run. It costs nothing if no branches conflict.
    pub fn explore(
        &self,
        default: &Run,
        conflicts: &Conflicts,
        is_same: impl Fn(&Output, &Output) -> bool,
    ) -> Exploration {
        self.explore_within(
            default,
            conflicts,
            &mut (MAX_EXPLORED_STEPS + 4 * default.steps),
            is_same,
        )
    }

    /// Likewise, drawing on a bound that several searches share.
    pub fn explore_within(
        &self,
        default: &Run,
        conflicts: &Conflicts,
        steps_left: &mut u64,
        is_same: impl Fn(&Output, &Output) -> bool,
    ) -> Exploration {
        let mut search = Search {
            stage: self,
            conflicts: (!default.has_interrupted).then_some(conflicts),
            found: Exploration::default(),
            steps_left: *steps_left,
        };
        let is_new = |found: &Exploration, output: &Output| {
            !is_same(default.output(), output)
                && !found.others.iter().any(|(other, _)| is_same(other, output))
        };
        // A fault that stops other branches conflicts with all their steps.
        if (default.has_interrupted || !conflicts.is_empty()) && !search.run(&is_new) {
            search.conflicts = None;
            search.run(&is_new);
        }
        *steps_left = search.steps_left;
        search.found
    }
}

struct Search<'a> {
    stage: &'a Stage<'a>,
    /// With none, every step counts as conflicting.
    conflicts: Option<&'a Conflicts>,
    found: Exploration,
    steps_left: u64,
}

/// A state at which there was a choice.
struct Fork {
    world: Rc<World>,
    choices: Vec<Id>,
    taken: usize,
}

impl Search<'_> {
    /// `false` if it has to start again, because one branch stopped another.
    fn run(&mut self, is_new: &dyn Fn(&Exploration, &Output) -> bool) -> bool {
        let (mut visited, mut forks) = (HashSet::default(), Vec::new());
        let mut world = World::new(self.stage);
        loop {
            let has_ended = self.descend(&mut world, &mut visited, &mut forks);
            if self.conflicts.is_some() && world.machine.has_interrupted() {
                return false;
            }
            if has_ended {
                let run = world.into_run(self.stage);
                // A schedule that starves a branch for ever is no engine's.
                self.found.is_cut_short |= run.is_cut_short;
                if !run.output().endless && is_new(&self.found, run.output()) {
                    let turn = forks.iter().rfind(|fork| fork.taken > 0).or(forks.first());
                    let race =
                        turn.map(|fork| Race(fork.choices[0], fork.choices[fork.taken.max(1)]));
                    self.found.others.push((run.output().clone(), race));
                }
            }
            while forks.pop_if(|fork| fork.taken + 1 == fork.choices.len()).is_some() {}
            self.found.is_cut_short |= self.steps_left == 0;
            let Some(fork) = forks.last_mut().filter(|_| self.steps_left > 0) else { return true };
            fork.taken += 1;
            world = World::clone(&fork.world);
            self.take(&mut world, fork.taken, FORK_STEPS + fork.choices.len() as u64);
        }
    }

    /// Follows first choices, and says whether that led to the end of a run not seen before.
    fn descend(
        &mut self,
        world: &mut World,
        visited: &mut HashSet<Rc<World>>,
        forks: &mut Vec<Fork>,
    ) -> bool {
        let mut had_company = true;
        while world.next_step(self.stage).is_some() {
            let choices: Vec<Id> = world.machine.choices().collect();
            let is_free = |activity: &Id| {
                choices.len() == 1
                    || self.conflicts.is_some_and(|conflicts| !conflicts.involves(*activity))
            };
            let free = choices.iter().position(is_free);
            let is_meeting_place = free.is_none() || (had_company && choices.len() == 1);
            let kept = is_meeting_place.then(|| Rc::new(world.clone()));
            if self.steps_left == 0 || kept.as_ref().is_some_and(|it| !visited.insert(it.clone())) {
                return false;
            }
            had_company = choices.len() > 1;
            let charge = if is_meeting_place { FORK_STEPS + choices.len() as u64 } else { 0 };
            if let (Some(world), None) = (kept, free) {
                forks.push(Fork { world, choices, taken: 0 });
            }
            self.take(world, free.unwrap_or(0), charge);
        }
        true
    }

    fn take(&mut self, world: &mut World, choice: usize, charge: u64) {
        let before = world.steps;
        world.machine.choose(choice);
        world.step(self.stage, None);
        self.steps_left = self.steps_left.saturating_sub(charge + world.steps - before);
    }
}
