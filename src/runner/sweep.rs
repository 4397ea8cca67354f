//! The fast path: many mutants on one test, for little more than the steps that really differ.
//!
//! The original runs once, and leaves a [`Trail`]. A mutant whose change it never comes to needs
//! no run; any other is forked just before that change. As soon as a fork is again where the
//! original was, it follows the trail, taking only the steps that touch the variables in which it
//! differs. Mutants of one activity that rejoin in the same state share the rest of their run.

use super::trail::{Follower, Trail};
use super::{Candidate, Deployment, Embedded, Run, Stage, Sweep, Terms};
use crate::diagnostic::Result;
use crate::engine::{Id, Patch};
use crate::suite::Test;

pub(super) struct Batch<'a> {
    embedded: &'a Embedded,
    candidates: &'a [Candidate],
    /// The activities at whose steps some mutant may part from the original, in order.
    hooks: Vec<Id>,
}

/// The runs that others may share: the hooks of the mutant that made each, the state in which it
/// left them for good, and its index in the sweep.
type Shared<'a> = Vec<(&'a [Id], Follower, Option<u32>)>;

impl<'a> Batch<'a> {
    pub fn new(embedded: &'a Embedded, candidates: &'a [Candidate]) -> Self {
        let patches = candidates.iter().filter_map(Candidate::patch);
        let mut hooks: Vec<Id> = patches.flat_map(|patch| &patch.hooks).copied().collect();
        hooks.sort_unstable();
        Self { embedded, candidates, hooks }
    }
}

/// Runs one mutant, and enters its run in the sweep unless that is the original's.
fn fork<'a>(
    (mutant, patch): (usize, &'a Patch),
    stage: &Stage,
    trail: &mut Trail,
    shared: &mut Shared<'a>,
    sweep: &mut Sweep,
) {
    let hooks = &patch.hooks[..];
    let Some((mut world, mut point)) = trail.branch(hooks, 0) else { return };
    let mut parting = None;
    loop {
        world.step(stage, None);
        let Some(activity) = world.next_step(stage) else { break };
        let is_patched =
            hooks.contains(&activity) || (!patch.is_stepwise && world.machine.may_return_to(hooks));
        parting.take_if(|_| is_patched);
        let follower = (patch.is_stepwise || !is_patched)
            .then(|| trail.join(&world, activity, point, stage.terms.budget))
            .flatten();
        if let Some(follower) = follower.as_ref().filter(|follower| trail.is_original(follower)) {
            let Some(next) = trail.branch(hooks, follower.point) else { return };
            (world, point) = next;
            continue;
        }
        sweep.has_parted[mutant] = true;
        let Some(follower) = follower else { continue };
        let next_hook = trail.next_of(hooks, follower.point);
        if next_hook.is_none() && parting.is_none() {
            let twin =
                shared.iter().find(|(others, state, _)| *others == hooks && *state == follower);
            if let Some((.., run)) = twin {
                sweep.run_of[mutant] = *run;
                return;
            }
            parting = Some(follower.clone());
        }
        (world, point) = trail.follow(follower, next_hook, stage);
    }
    let run = stage.conclude(world);
    let parting = parting.filter(|_| run.strict.is_none());
    sweep.add(mutant, run);
    // Mutants come in the order of the process, so other activities' runs are of no more use.
    shared.retain(|(others, ..)| *others == hooks);
    shared.extend(parting.map(|state| (hooks, state, sweep.run_of[mutant])));
}

impl Deployment for Batch<'_> {
    fn run(&self, mutant: usize, test: &Test, terms: Terms) -> Result<Run> {
        Ok(self.embedded.stage(Some(&self.candidates[mutant]), test, terms).run(None))
    }

    fn sweep(&self, wanted: &[bool], test: &Test, original: &Run, terms: Terms) -> Result<Sweep> {
        let (mut sweep, mut trail, mut shared) = (Sweep::new(wanted.len()), None, Shared::new());
        // If the original's strict run went another way, a fork would not see that.
        let can_fork = !terms.is_judged || original.strict.is_none();
        let lay_trail = || {
            Trail::new(&self.embedded.stage(None, test, terms), |activity| {
                self.hooks.binary_search(&activity).is_ok()
            })
        };
        for (mutant, candidate) in
            self.candidates.iter().enumerate().filter(|(mutant, _)| wanted[*mutant])
        {
            let stage = self.embedded.stage(Some(candidate), test, terms);
            match candidate.patch().filter(|_| can_fork) {
                Some(patch) => fork(
                    (mutant, patch),
                    &stage,
                    trail.get_or_insert_with(lay_trail),
                    &mut shared,
                    &mut sweep,
                ),
                None => sweep.add(mutant, stage.run(None)),
            }
        }
        Ok(sweep)
    }
}
