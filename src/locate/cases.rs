//! What passes or fails: the metamorphic groups, or the suite's tests.

use itertools::Itertools;

use crate::baseline::Baseline;
use crate::diagnostic::Result;
use crate::relation::{self, Group};
use crate::results::Basis;
use crate::spectrum::Spectrum;
use crate::subject::Subject;
use crate::suite::Verdict;

#[derive(Clone)]
pub struct Case<'a> {
    /// The indices of its tests, the source first.
    pub tests: Vec<usize>,
    pub group: Option<&'a Group>,
    pub has_failed: bool,
}

pub struct Cases<'a> {
    baseline: &'a Baseline,
    pub basis: Basis,
    all: Vec<Case<'a>>,
    pub spectrum: Spectrum,
}

impl<'a> Cases<'a> {
    pub fn of(baseline: &'a Baseline, basis: Option<Basis>) -> Self {
        let basis = basis.unwrap_or(if baseline.failed_groups().next().is_some() {
            Basis::Groups
        } else {
            Basis::Tests
        });
        let group = |(group, verdict): (&'a Group, _)| Case {
            tests: group.tests.to_vec(),
            group: Some(group),
            has_failed: verdict != relation::Verdict::Satisfied,
        };
        let test = |index: usize| Case {
            tests: vec![index],
            group: None,
            has_failed: baseline.runs[index].verdict() != Verdict::Passed,
        };
        let all: Vec<Case> = match basis {
            Basis::Groups => baseline.groups().map(group).collect(),
            Basis::Tests => (0..baseline.plan.sources).map(test).collect(),
        };
        let mut spectrum = Spectrum::default();
        for case in &all {
            let coverage = case.group.map_or_else(
                || baseline.runs[case.tests[0]].coverage.clone(),
                |group| baseline.coverage(group),
            );
            spectrum.add(&coverage, case.has_failed);
        }
        Self { baseline, basis, all, spectrum }
    }

    /// At most `count` of those that failed, or of those that passed, spread evenly over them.
    pub fn sample(&self, has_failed: bool, count: usize) -> Vec<&Case<'a>> {
        let alike = self.all.iter().filter(|case| case.has_failed == has_failed).collect_vec();
        let count = count.min(alike.len());
        (0..count).map(|index| alike[index * alike.len() / count]).collect()
    }

    /// The failure whose runs took the fewest steps, laid out. A violated group says more than a
    /// broken one.
    pub fn smallest_failure(&self, subject: &Subject) -> Result<Option<String>> {
        let Baseline { plan, runs, .. } = self.baseline;
        let size = |case: &&Case| {
            let is_broken =
                case.group.is_some_and(|group| group.original == Some(relation::Verdict::Broken));
            (is_broken, case.tests.iter().map(|&test| runs[test].steps).sum::<u64>())
        };
        let Some(case) = self.all.iter().filter(|case| case.has_failed).min_by_key(size) else {
            return Ok(None);
        };
        let test = &plan.tests[case.tests[0]];
        Ok(match case.group {
            Some(group) => self
                .baseline
                .explain(&subject.relations, group)?
                .map(|explanation| explanation.to_string()),
            None => runs[case.tests[0]]
                .judged()
                .problem()
                .map(|problem| format!("`{}` fails: {}", test.name(), problem.describe(test))),
        })
    }
}
