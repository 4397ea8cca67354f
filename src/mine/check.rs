//! Judges runs by what was learnt.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use rayon::prelude::*;

use super::flow;
use super::inputs::{Inputs, Trial};
use super::watch::{Gauge, Gauges, Observation, Watch};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::{Id, Program};
use crate::relation::Datum;
use crate::results::Mining;
use crate::runner::{Embedded, Stage};
use crate::xml::Text;

/// The ends of a step.
pub type Ends = (Option<Id>, Option<Id>);

/// Something that a run can contradict. Numbers are indices within the [`Mining`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    /// A path, and one of its outcomes.
    Outcome(usize, usize),
    /// That this output is as it was recorded.
    Recorded(String),
    Invariant(usize),
    /// That this step is never taken.
    Step(Ends),
}

pub struct Checker<'a, 's> {
    pub inputs: &'a Inputs<'s>,
    pub watch: Watch<'a>,
    pub mining: &'a Mining,
    /// The values of the recorded examples.
    pub known: Vec<Vec<Datum>>,
    /// The invariants whose activity or variables the process does not have.
    pub unusable: Vec<usize>,
    conditions: Vec<Gauge>,
    invariants: Gauges,
    steps: HashSet<Ends>,
}

/// The process that the model was learnt from.
pub type Earlier<'a, 's> = (&'a Embedded, Checker<'a, 's>);

pub struct Verdict {
    pub seen: Observation,
    pub failed: Vec<Claim>,
    /// For each invariant, whether the run came to it.
    reached: Vec<bool>,
}

/// The sum of many verdicts.
#[derive(Default)]
pub struct Survey {
    pub runs: usize,
    /// For each claim that failed, how often, and the number of the first trial on which it did.
    pub failures: BTreeMap<Claim, (usize, usize)>,
    /// For each invariant, how many runs came to it.
    pub support: Vec<usize>,
    pub steps: HashMap<Ends, usize>,
}

impl<'a, 's> Checker<'a, 's> {
    pub fn new(program: &'a Program, inputs: &'a Inputs<'s>, mining: &'a Mining) -> Result<Self> {
        let watch = Watch::new(program, inputs, super::bindings(&mining.namespaces));
        let known = mining.recorded.iter().map(|it| inputs.read(&it.inputs)).try_collect()?;
        let conditions = mining.paths.iter().map(|path| &path.condition).map(|text| {
            let unusable = || {
                Diagnostic::new(format!("the model's condition `{text}` cannot be used"))
                    .help("mine the model again")
            };
            watch.gauge(text, None).ok_or_else(unusable)
        });
        let conditions = conditions.try_collect()?;
        let points: HashMap<_, _> = watch.points().map(|(point, name)| (name, point)).collect();
        let (mut invariants, mut unusable) = (Gauges::default(), Vec::new());
        for (index, invariant) in mining.invariants.iter().enumerate() {
            let point = points.get(&invariant.at).copied();
            match point.zip(watch.gauge(&invariant.text, point)) {
                Some((point, gauge)) => invariants.add(point, index, gauge),
                None => unusable.push(index),
            }
        }
        let ids: HashMap<_, _> =
            watch.labels.iter().map(|(id, label)| (label.as_str(), *id)).collect();
        let end =
            |name: Option<&str>| name.map_or(Some(None), |name| ids.get(name).map(|&id| Some(id)));
        let steps = flow::links(&mining.flow)
            .into_iter()
            .filter_map(|(from, to)| end(from).zip(end(to)))
            .collect();
        Ok(Self { inputs, watch, mining, known, unusable, conditions, invariants, steps })
    }

    /// The paths that some inputs belong to: one of each table.
    pub fn classes(&self, values: &[Datum]) -> impl Iterator<Item = usize> {
        self.conditions.iter().positions(move |condition| condition.holds(values))
    }

    pub fn check(&self, stage: &Stage, values: &[Datum]) -> Verdict {
        let (truth, count) = (Some(Text::from(true)), self.mining.invariants.len());
        let (mut reached, mut is_broken) = (vec![false; count], vec![false; count]);
        let seen = self.watch.observe(stage, values, &self.invariants, &mut |index, value| {
            reached[index] = true;
            is_broken[index] |= value != truth;
        });
        let (outputs, names) = (self.watch.outputs(&seen), &self.inputs.names);
        let input = |name: &str| names.iter().position(|it| it == name).map(|at| &values[at]);
        let mut failed = Vec::new();
        for path in self.classes(values).filter(|_| !values.contains(&Datum::Missing)) {
            let outcomes = self.mining.paths[path].outcomes.iter();
            let wrong =
                outcomes.positions(|(name, outcome)| !outcome.admits(outputs.get(name), input));
            failed.extend(wrong.map(|outcome| Claim::Outcome(path, outcome)));
        }
        if let Some(recorded) = self.recorded(values).filter(|_| failed.is_empty()) {
            let differs = |name: &&String| {
                outputs.get(*name).map(Text::to_string).as_ref() != recorded.get(*name)
            };
            let names = recorded.keys().chain(outputs.keys()).unique();
            failed.extend(names.filter(differs).cloned().map(Claim::Recorded));
        }
        failed.extend(is_broken.into_iter().positions(|it| it).map(Claim::Invariant));
        failed.extend(steps(&seen).filter(|it| !self.steps.contains(it)).unique().map(Claim::Step));
        Verdict { seen, failed, reached }
    }

    /// The outputs that were recorded for these inputs.
    pub fn recorded(&self, values: &[Datum]) -> Option<&'a indexmap::IndexMap<String, String>> {
        Some(&self.mining.recorded[self.known.iter().position(|known| known == values)?].outputs)
    }

    /// The recorded examples, then the suite's own tests, then random trials without end.
    pub fn trial(&self, number: usize) -> Option<Trial> {
        let inputs = self.inputs;
        match number.checked_sub(self.known.len()) {
            None => inputs.trial(self.known[number].clone()),
            Some(rest) => inputs.own(rest).or_else(|| inputs.draw(rest, &self.known)),
        }
    }

    /// Checks the process as it is. A class is only an approximation, so it counts as contradicted
    /// only where the `earlier` process kept to it.
    pub fn judge(&self, trial: &Trial, earlier: Option<&Earlier>) -> Verdict {
        let mut verdict = self.check(&self.watch.stage(trial), &trial.values);
        let is_class = |claim: &Claim| matches!(claim, Claim::Outcome(..));
        if let Some((runner, checker)) = earlier.filter(|_| verdict.failed.iter().any(is_class)) {
            let stage = runner.stage(None, &trial.test, self.inputs.terms);
            let before = checker.check(&stage, &trial.values).failed;
            verdict.failed.retain(|claim| !is_class(claim) || !before.contains(claim));
        }
        verdict
    }

    /// Judges many trials. A random one whose run is too long does not count.
    pub fn survey(&self, random: usize, earlier: Option<&Earlier>) -> Survey {
        let add = |mut survey: Survey, number: usize| {
            let verdict = self.trial(number).map(|it| self.judge(&it, earlier));
            if let Some(verdict) =
                verdict.filter(|it| number < self.known.len() || !it.seen.run.is_cut_short)
            {
                survey.add(verdict, number);
            }
            survey
        };
        let numbers = 0..self.known.len() + self.inputs.own_count() + random;
        numbers
            .into_par_iter()
            .with_min_len(64)
            .fold(Survey::default, add)
            .reduce(Survey::default, Survey::merge)
    }
}

fn steps(seen: &Observation) -> impl Iterator<Item = Ends> {
    flow::steps(seen.trail.iter().map(|event| event.0))
}

impl Survey {
    fn add(&mut self, verdict: Verdict, number: usize) {
        self.runs += 1;
        self.add_support(verdict.reached.into_iter().map(usize::from));
        steps(&verdict.seen).for_each(|step| *self.steps.entry(step).or_default() += 1);
        for claim in verdict.failed {
            self.failures.entry(claim).or_insert((0, number)).0 += 1;
        }
    }

    fn add_support(&mut self, support: impl ExactSizeIterator<Item = usize>) {
        self.support.resize(self.support.len().max(support.len()), 0);
        self.support.iter_mut().zip(support).for_each(|(sum, more)| *sum += more);
    }

    /// The other one is of later trials.
    fn merge(mut self, later: Self) -> Self {
        self.runs += later.runs;
        self.add_support(later.support.into_iter());
        later
            .steps
            .into_iter()
            .for_each(|(step, count)| *self.steps.entry(step).or_default() += count);
        for (claim, (count, first)) in later.failures {
            self.failures.entry(claim).or_insert((0, first)).0 += count;
        }
        self
    }
}
