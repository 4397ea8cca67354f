//! What the original can output on each test, on any schedule.

use itertools::Itertools;
use rayon::prelude::*;

use crate::baseline::Baseline;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::{Conflicts, Coverage, Id, Program};
use crate::runner::{Exploration, Race, Runner, Terms};
use crate::subject::Subject;
use crate::suite::{Comparer, Output};

pub struct Original<'a> {
    baseline: &'a Baseline,
    pub comparer: Comparer,
    conflicts: Conflicts,
    /// For each test.
    explorations: Vec<Exploration>,
    /// For each group, what it covers.
    pub group_coverage: Vec<Coverage>,
}

impl<'a> Original<'a> {
    pub fn new(subject: &Subject, runner: &dyn Runner, baseline: &'a Baseline) -> Result<Self> {
        let comparer = Comparer::new(&subject.suite, &subject.settings.unordered()?);
        let conflicts = runner
            .embedded()
            .map(|embedded| Conflicts::of(embedded.program.variant()))
            .unwrap_or_default();
        let explore = |(test, run)| {
            let stage = runner.embedded()?.stage(None, test, Terms::like(run, false));
            Some(stage.explore(run, &conflicts, |a, b| a.same(b, &comparer)))
        };
        let explorations = baseline
            .plan
            .tests
            .par_iter()
            .zip(&baseline.runs)
            .map(|pair| explore(pair).unwrap_or_default())
            .collect();
        let group_coverage =
            baseline.plan.groups.iter().map(|group| baseline.coverage(group)).collect();
        Ok(Self { baseline, comparer, conflicts, explorations, group_coverage })
    }

    /// Whether the original gave this output on a test, on some schedule.
    #[inline]
    pub fn gave(&self, test: usize, output: &Output) -> bool {
        let others = self.explorations[test].others.iter().map(|(other, _)| other);
        std::iter::once(self.baseline.runs[test].output())
            .chain(others)
            .any(|own| own.same(output, &self.comparer))
    }

    /// Whether the original may have outputs on a test that were not found.
    pub fn is_cut_short(&self, test: usize) -> bool {
        self.explorations[test].is_cut_short
    }

    /// One warning for each pair of activities that race.
    pub fn warnings(&self, program: &Program) -> Vec<Diagnostic> {
        let tests = self.explorations.iter().zip(&self.baseline.plan.tests);
        let races = tests.filter_map(|(exploration, test)| {
            Some((self.rivals(exploration.others.first()?.1?), test))
        });
        let warn = |((one, other, shared), test): ((Id, Id, Option<&str>), &crate::suite::Test)| {
            let [one, other] = [one, other]
                .map(|id| crate::bpel::statement_of(program.tag(id)).unwrap_or(program.tag(id)));
            let [first, second] = [one, other].map(|tag| {
                format!("{} (line {})", tag.attribute("name").unwrap_or(tag.local()), tag.line())
            });
            let prize = shared.map_or("a fault or an exit that stops a branch".into(), |name| {
                format!("`{name}`")
            });
            one.error(format!("race: {first} and {second} conflict over {prize}, so the output of `{}` depends on the schedule", test.name()))
                .help("order them with a link or isolate their scopes; if a list's order does not matter, name its items under `unordered`")
        };
        races.unique_by(|(rivals, _)| *rivals).map(warn).collect()
    }

    /// The conflicting activities behind a race, and the name of what they share.
    fn rivals(&self, Race(one, other): Race) -> (Id, Id, Option<&str>) {
        let of = |id: Id| {
            self.conflicts
                .rivals(id)
                .iter()
                .map(move |(rival, shared)| (id.min(*rival), id.max(*rival), Some(&**shared)))
        };
        let mutual =
            of(one).find(|(low, high, _)| (*low, *high) == (one.min(other), one.max(other)));
        mutual.or_else(|| of(other).chain(of(one)).next()).unwrap_or((
            one.min(other),
            one.max(other),
            None,
        ))
    }
}
