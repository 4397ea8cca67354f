//! How far each statement's mutants go towards mending some failures.

use foldhash::HashMap;

use super::cases::Case;
use super::retry::Outcome;
use super::{Locator, is_block};

use crate::diagnostic::Result;
use crate::engine::Id;
use crate::mutation::Mutant;
use crate::runner::Run;
use crate::suite::{Failure, Test};
use crate::xml::{TagId, parse_number};

/// A mutant that does less than this may do so by chance.
pub const CONVINCING: f64 = 0.5;

/// The most that one of a statement's mutants achieves, from 0 to 1.
#[derive(Default)]
pub struct Best {
    pub share: f64,
    pub mutant: String,
    site: Option<TagId>,
}

impl Best {
    fn offer(&mut self, share: f64, mutant: &Mutant) {
        if share > self.share {
            *self = Self { share, mutant: mutant.id(), site: Some(mutant.site) };
        }
    }
}

#[derive(Default)]
pub struct Mending {
    /// The share of the failures that it mends.
    pub mended: Best,
    /// Where tests expect numbers, the share of the distance from them that it removes.
    pub nearer: Best,
}

impl Mending {
    /// The tag that a convincing mutant changes.
    pub fn site(&self) -> Option<TagId> {
        [&self.mended, &self.nearer].into_iter().find(|best| best.share >= CONVINCING)?.site
    }
}

#[derive(Default)]
struct Record {
    mended: usize,
    distance_removed: f64,
}

/// A condition of the suite that got one number and expected another.
struct Miss {
    message: String,
    distance: f64,
}

impl Miss {
    fn of(run: &Run, test: &Test) -> Option<Self> {
        let Failure { message, comparison, .. } = run.judged().problem()?.describe(test);
        let number = |text: String| parse_number(text.trim_matches(['\'', '"']));
        let distance = comparison.map(|(expected, actual)| number(expected) - number(actual))?;
        distance.is_finite().then_some(Self { message, distance: distance.abs() })
    }
}

impl Locator<'_> {
    pub(super) fn mendings(&self, failures: &[&Case]) -> Result<HashMap<Id, Mending>> {
        let (tests, runs) = (&self.baseline.plan.tests, &self.baseline.runs);
        let of_suite = failures.iter().filter(|case| case.group.is_none()).map(|it| it.tests[0]);
        let misses: Vec<_> = of_suite
            .filter_map(|test| Some((test, Miss::of(&runs[test], &tests[test])?)))
            .collect();
        let distance_removed = |case: &Case, outcome: &Outcome| {
            let rerun = outcome.reruns.first().filter(|_| case.group.is_none())?;
            let (test, before) = misses.iter().find(|(test, _)| *test == rerun.test)?;
            if outcome.has_failed == Some(false) {
                return Some(before.distance);
            }
            let after = Miss::of(&rerun.run, &tests[*test])?;
            (after.message == before.message).then_some(before.distance - after.distance)
        };
        let note = |record: &mut Record, case: &Case, outcome: Outcome| {
            let is_mended = outcome.has_failed == Some(false);
            record.mended += usize::from(is_mended);
            record.distance_removed += distance_removed(case, &outcome).unwrap_or(0.0);
            // A change to a whole block hides any fault inside it, so it must mend every failure.
            let is_out = outcome.reruns.iter().any(|rerun| rerun.run.output().endless)
                || !is_mended && is_block(self.subject.process.document.tag(outcome.mutant.site));
            if is_out {
                *record = Record::default();
            }
            !is_out
        };
        let distance: f64 = misses.iter().map(|(_, miss)| miss.distance).sum();
        let mut mendings = HashMap::<Id, Mending>::default();
        for (mutant, record) in self.try_mutants(failures, note)? {
            let Some(statement) = self.statement_of(mutant) else { continue };
            let Mending { mended, nearer } = mendings.entry(statement).or_default();
            mended.offer(record.mended as f64 / failures.len() as f64, mutant);
            nearer.offer(record.distance_removed / distance, mutant);
        }
        Ok(mendings)
    }
}
