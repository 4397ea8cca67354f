//! A study's trials, grouped in the ways that its tables and charts share.

use std::hash::Hash;

use indexmap::IndexMap;
use itertools::Itertools;

use crate::report::counted;
use crate::results::Oracle;
use crate::results::study::{Factors, FaultRank, Point, Study, Trial};
use crate::spectrum::Method;
use crate::study::statistics::mean;

/// Values by key, in the order in which the keys first came.
pub type Groups<K> = IndexMap<K, Vec<f64>>;

/// A seeded fault: its subject and its name.
pub type Fault<'a> = (&'a str, &'a str);

pub struct View<'a> {
    pub study: &'a Study,
    pub factors: &'a Factors,
    /// By the treatment's label.
    pub treatments: IndexMap<String, Vec<&'a Trial>>,
    /// The first treatment's label and trials.
    pub label: String,
    pub reference: Vec<&'a Trial>,
}

impl<'a> View<'a> {
    pub fn of(study: &'a Study) -> Self {
        let factors = &study.manifest.design.treatments;
        let treatments =
            group(study.trials.iter().map(|it| (factors.label(&it.condition.treatment), it)));
        let (label, reference) = treatments.clone().into_iter().next().unwrap_or_default();
        Self { study, factors, treatments, label, reference }
    }

    pub fn scope(&self) -> String {
        let manifest = &self.study.manifest;
        format!(
            "{} by {} by {}: {}",
            counted(manifest.design.subjects.len(), "subject"),
            counted(self.treatments.len(), "treatment"),
            counted(manifest.seeds.len(), "seed"),
            counted(self.study.trials.len(), "trial")
        )
    }

    /// The reference treatment's trials of each subject.
    pub fn subjects(&self) -> IndexMap<&'a str, Vec<&'a Trial>> {
        group(self.reference.iter().map(|&trial| (&*trial.condition.subject, trial)))
    }

    /// Each operator's score under the reference treatment, over all its mutants.
    pub fn operators(&self) -> IndexMap<&'a str, (f64, Vec<Option<f64>>)> {
        let records = self.reference.iter().flat_map(|trial| &trial.operators);
        let mut operators = group(records.map(|record| (&*record.operator, record)));
        operators.sort_keys();
        let repeats = self.study.manifest.seeds.len() as f64;
        let rows = operators.into_iter().map(|(operator, records)| {
            let sums = self.factors.oracle.iter().map(|&oracle| {
                let own = records.iter().filter(|record| record.oracle == oracle);
                own.fold([0.0; 2], |[all, hit], it| {
                    [all + it.mutants as f64, hit + it.detected as f64]
                })
            });
            let mutants = sums.clone().map(|[all, _]| all).fold(0.0, f64::max) / repeats;
            (operator, (mutants, sums.map(|[all, hit]| (all > 0.0).then(|| hit / all)).collect()))
        });
        rows.collect()
    }

    /// The mean of each curve under the reference treatment. One that has ended keeps its last score.
    pub fn curves(&self, points: fn(&Trial) -> &[Point]) -> Groups<&'a str> {
        let of = |&trial: &&'a Trial| group(points(trial).iter().map(|it| (&*it.curve, it.score)));
        let curves = group(self.reference.iter().flat_map(of));
        let longest = curves.values().flatten().map(Vec::len).max().unwrap_or(0);
        let at = |curves: &[Vec<f64>], index: usize| {
            mean(&curves.iter().map(|curve| curve[index.min(curve.len() - 1)]).collect_vec())
        };
        curves
            .iter()
            .map(|(&name, own)| (name, (0..longest).map(|i| at(own, i)).collect()))
            .collect()
    }
}

pub fn group<K: Hash + Eq, V>(pairs: impl IntoIterator<Item = (K, V)>) -> IndexMap<K, Vec<V>> {
    let mut groups: IndexMap<K, Vec<V>> = IndexMap::new();
    pairs.into_iter().for_each(|(key, value)| groups.entry(key).or_default().push(value));
    groups
}

pub fn means<K>(groups: &Groups<K>) -> Vec<f64> {
    groups.values().map(|values| mean(values)).collect()
}

/// Each subject's scores under an oracle, one for each seed.
pub fn scores<'a>(trials: &[&'a Trial], oracle: Oracle) -> Groups<&'a str> {
    group(trials.iter().filter_map(|trial| {
        let score = trial.scores.iter().find(|score| score.oracle == oracle)?;
        Some((&*trial.condition.subject, score.score))
    }))
}

/// For each formula and evidence, every rank that it gave, with the fault.
pub fn methods<'a>(trials: &[&'a Trial]) -> IndexMap<String, Vec<(Fault<'a>, &'a FaultRank)>> {
    let ranks = trials.iter().flat_map(|&trial| trial.faults.iter().map(move |rank| (trial, rank)));
    group(ranks.map(|(trial, rank)| {
        let method = match (rank.formula, rank.evidence) {
            (Some(formula), Method::Spectrum) => formula.to_string(),
            (Some(formula), _) => format!("{formula} with evidence"),
            (None, method) => format!("{method:?}"),
        };
        (method, ((&*trial.condition.subject, &*rank.fault), rank))
    }))
}

/// Each fault's EXAM scores with ties at their mean, one for each seed that revealed it.
pub fn exams<'a>(ranks: &[(Fault<'a>, &FaultRank)]) -> Groups<Fault<'a>> {
    group(ranks.iter().filter_map(|(fault, it)| Some((*fault, it.mean? / it.statements as f64))))
}
