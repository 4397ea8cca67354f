//! Making a failed group as small as it can be.

use itertools::Itertools;

use super::Generator;
use crate::diagnostic::Result;
use crate::relation::{Datum, Explanation, Group, Member, Plan};

/// Simplifying one input may let another be simplified further, this many times over.
const MAX_PASSES: usize = 4;

impl Generator<'_> {
    /// A group that fails as this one does, with the simplest inputs that can be found.
    pub fn shrink(&self, plan: &Plan, group: &Group) -> Result<Option<Explanation>> {
        let own = &group.tests[..self.relations.all()[group.relation].sources];
        let mut sources = own.iter().map(|&it| plan.member(it, &plan.observed[it])).collect_vec();
        let seed = plan.seed_of(own[0]);
        let fails = |sources: &[Member]| {
            let trial = self.attempt(group.relation, sources.to_vec(), seed).ok().flatten();
            trial.is_some_and(|it| {
                it.verdict() == group.original && it.invalid_follow_up().is_none()
            })
        };
        let places = (0..sources.len()).cartesian_product(0..self.ranges.len());
        for _ in 0..MAX_PASSES {
            let mut has_shrunk = false;
            for (source, input) in places.clone() {
                let Some(range) = &self.ranges[input] else { continue };
                let with = |value: &Datum| {
                    let (test, mut changed) = (&sources[source].test, sources.clone());
                    changed[source] =
                        self.run_with(test, test.name(), &[(input, value.clone())]).ok()??;
                    Some(changed).filter(|changed| fails(changed))
                };
                let value = &sources[source].inputs[input];
                let simpler = range.shrink(value, |value| with(value).is_some());
                if let Some(changed) = (simpler != *value).then(|| with(&simpler)).flatten() {
                    (sources, has_shrunk) = (changed, true);
                }
            }
            if !has_shrunk {
                break;
            }
        }
        Ok(self.attempt(group.relation, sources, seed)?.and_then(|trial| trial.explain()))
    }
}
