//! What passes or fails: the metamorphic groups, and the suite's tests.

use itertools::Itertools;

use crate::baseline::Baseline;
use crate::diagnostic::Result;
use crate::relation::{self, Group};
use crate::results::Basis;
use crate::runner::Run;
use crate::spectrum::Spectrum;
use crate::subject::Subject;
use crate::suite::Verdict;

/// The budget of a second try where the process itself never ended, and so gives no measure.
pub const STEPS_TO_END: u64 = 5_000;

/// How many failures the evidence is taken from.
const SAMPLED: [(Basis, usize); 2] = [(Basis::Tests, 16), (Basis::Groups, 4)];

/// A group, or a test of the suite.
pub struct Case<'a> {
    /// The indices of its tests, the source first.
    pub tests: Vec<usize>,
    pub group: Option<&'a Group>,
    /// None for a group that only a mutant's outputs could form.
    pub has_failed: Option<bool>,
    /// What its runs take when they are tried again.
    steps: u64,
}

impl Case<'_> {
    pub fn basis(&self) -> Basis {
        if self.group.is_some() { Basis::Groups } else { Basis::Tests }
    }

    pub fn fails(&self) -> bool {
        self.has_failed == Some(true)
    }
}

pub struct Cases<'a> {
    baseline: &'a Baseline,
    /// Those of one source are adjacent.
    pub all: Vec<Case<'a>>,
    /// Which of them the spectrum counts.
    pub basis: Basis,
    pub spectrum: Spectrum,
}

impl<'a> Cases<'a> {
    pub fn of(baseline: &'a Baseline, basis: Option<Basis>) -> Self {
        let Baseline { plan, runs, .. } = baseline;
        let case = |tests: &[usize], group, has_failed| {
            let steps = |run: &Run| if run.is_cut_short { STEPS_TO_END } else { run.steps };
            let steps = tests.iter().map(|&test| steps(&runs[test])).sum();
            Case { tests: tests.into(), group, has_failed, steps }
        };
        let tests = (0..plan.sources)
            .map(|test| case(&[test], None, Some(runs[test].verdict() != Verdict::Passed)));
        let groups = plan.groups.iter().map(|group| {
            let has_failed = group.original.map(|it| it != relation::Verdict::Satisfied);
            case(&group.tests, Some(group), has_failed)
        });
        let all = tests.chain(groups).sorted_by_key(|case| case.tests[0]).collect_vec();
        let has_failed_group = baseline.failed_groups().next().is_some();
        let basis = basis.unwrap_or(if has_failed_group { Basis::Groups } else { Basis::Tests });
        let mut cases = Self { baseline, all, basis, spectrum: Spectrum::default() };
        let mut spectrum = Spectrum::default();
        for case in cases.counted() {
            match case.group {
                Some(group) => spectrum.add(&baseline.coverage(group), case.fails()),
                None => spectrum.add(&runs[case.tests[0]].coverage, case.fails()),
            }
        }
        cases.spectrum = spectrum;
        cases
    }

    /// Those that the spectrum counts.
    pub fn counted(&self) -> impl Iterator<Item = &Case<'a>> {
        self.all.iter().filter(|case| case.basis() == self.basis && case.has_failed.is_some())
    }

    /// Some failed tests and groups, spread evenly. Those of each kind take at most `steps` in all.
    pub fn sample(&self, steps: u64) -> Vec<&Case<'a>> {
        let mut sample = Vec::new();
        for (basis, most) in SAMPLED {
            let is_fit = |it: &&Case| it.fails() && it.basis() == basis && it.steps <= steps;
            let fit = self.all.iter().filter(is_fit).collect_vec();
            let (count, mut left) = (most.min(fit.len()), steps);
            for case in (0..count).map(|index| fit[index * fit.len() / count]) {
                if case.steps <= left {
                    left -= case.steps;
                    sample.push(case);
                }
            }
        }
        sample.sort_by_key(|case| case.tests[0]);
        sample
    }

    /// The failure of each relation, and that of the suite, whose runs took the fewest steps, laid
    /// out. Those that are counted come first, and a violated group says more than a broken one.
    pub fn smallest_failures(&self, subject: &Subject) -> Result<Vec<String>> {
        let Baseline { plan, runs, .. } = self.baseline;
        let size = |case: &&Case| {
            let is_broken =
                case.group.is_some_and(|group| group.original == Some(relation::Verdict::Broken));
            (case.basis() != self.basis, is_broken, case.steps)
        };
        let lay_out = |case: &Case| {
            if let Some(group) = case.group {
                let explanation = self.baseline.explain(&subject.relations, group)?;
                return Ok(explanation.map(|explanation| explanation.to_string()));
            }
            let (test, problem) =
                (&plan.tests[case.tests[0]], runs[case.tests[0]].judged().problem());
            Ok(problem
                .map(|problem| format!("`{}` fails: {}", test.name(), problem.describe(test))))
        };
        let failures = self.all.iter().filter(|case| case.fails()).sorted_by_key(size);
        let smallest = failures.unique_by(|case| case.group.map(|group| group.relation));
        smallest.map(lay_out).flatten_ok().collect()
    }
}
