//! Ranks invariants by the mutants that break them, and counts the mutants that deviate at all.

use std::collections::BTreeSet;

use itertools::Itertools;
use rayon::prelude::*;

use super::check::{Checker, Claim};
use super::inputs::{Inputs, Trial};
use crate::diagnostic::Result;
use crate::mutation::Mutant;
use crate::results::{Caught, Mining};
use crate::runner::{Candidate, Compiler, Embedded, Run, Runner, Terms};

/// How many random trials the mutants get, besides the recorded examples and the suite's tests.
const RANDOM_TRIALS: usize = 40;
const MAX_OWN_TESTS: usize = 20;
/// A mutant that is caught is watched on only this many of the trials on which it runs differently.
const MAX_WATCHED: usize = 6;

pub fn by_mutants(
    mining: &mut Mining,
    runner: &Embedded,
    inputs: &Inputs,
    mutants: &[Mutant],
    random: &[Trial],
) -> Result<()> {
    let checker = Checker::new(&runner.program, inputs, mining)?;
    let fixed = 0..checker.known.len() + inputs.own_count().min(MAX_OWN_TESTS);
    let trials = fixed
        .filter_map(|number| checker.trial(number))
        .chain(random.iter().take(RANDOM_TRIALS).cloned());
    let trials = trials.map(|trial| (checker.watch.stage(&trial).run(None), trial));
    let trials = trials.filter(|(run, _)| !run.is_cut_short).collect_vec();
    let compiler = Compiler::new(&runner.program, &inputs.subject.suite, true);
    let judge_batch = |batch: &[Mutant]| {
        let candidates =
            batch.iter().filter_map(|mutant| compiler.compile(mutant).ok()).collect_vec();
        judge(&checker, &candidates, &trials)
    };
    let batches = mutants.par_chunks(runner.batch_size() / 5).map(judge_batch);
    let failures = batches.collect::<Result<Vec<_>>>()?.concat();
    let caught = failures.iter().filter(|failed| !failed.is_empty()).count();
    mining.mutants = Caught { tried: failures.len(), caught };
    for claim in failures.into_iter().flatten() {
        if let Claim::Invariant(index) = claim {
            mining.invariants[index].broken_by += 1;
        }
    }
    mining.invariants.sort_by_key(|invariant| std::cmp::Reverse(invariant.broken_by));
    Ok(())
}

/// The claims that each candidate contradicts.
fn judge(
    checker: &Checker,
    candidates: &[Candidate],
    trials: &[(Run, Trial)],
) -> Result<Vec<BTreeSet<Claim>>> {
    let (inputs, program) = (checker.inputs, checker.watch.program);
    // A mutant that is compiled whole numbers its statements and variables in its own way.
    let own_checkers = candidates.iter().map(|candidate| {
        let own = candidate.variant(program).program;
        (!std::ptr::eq(own, program)).then(|| Checker::new(own, inputs, checker.mining)).transpose()
    });
    let own_checkers: Vec<_> = own_checkers.try_collect()?;
    let deployment = inputs.runner.deploy(candidates)?;
    let mut failures = vec![BTreeSet::new(); candidates.len()];
    let mut watched = vec![0; candidates.len()];
    for (original, trial) in trials {
        let wanted = failures
            .iter()
            .zip(&watched)
            .map(|(failed, &times)| failed.is_empty() || times < MAX_WATCHED);
        let terms = Terms::like(original, false);
        let sweep = deployment.sweep(&wanted.collect_vec(), &trial.test, original, terms)?;
        for (mutant, run) in sweep.run_of.iter().enumerate() {
            let Some(run) = run.map(|run| &sweep.runs[run as usize]) else { continue };
            let looks_alike =
                run.output() == original.output() && run.coverage == original.coverage;
            if watched[mutant] < MAX_WATCHED || !looks_alike {
                let stage = inputs.runner.stage(Some(&candidates[mutant]), &trial.test, terms);
                let checker = own_checkers[mutant].as_ref().unwrap_or(checker);
                failures[mutant].extend(checker.check(&stage, &trial.values).failed);
                watched[mutant] += 1;
            }
        }
    }
    Ok(failures)
}
