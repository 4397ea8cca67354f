//! Tests of the differences between oracles, treatments and rankings.

use std::hash::Hash;

use itertools::{Itertools, iproduct};

use super::table::{Table, share};
use super::view::{Groups, View, exams, methods, scores};
use crate::study::statistics::{holm, mann_whitney, mean, wilcoxon};

/// Means that are closer than this differ only by rounding, and tie.
const GRAIN: f64 = 1e-9;

struct Comparison {
    /// What is measured, and the two things compared.
    names: [String; 3],
    samples: [Vec<f64>; 2],
}

pub fn paired(view: &View) -> Table {
    let (reference, oracles) = (&view.reference, &view.factors.oracle);
    let between_oracles = oracles.iter().tuple_combinations().map(|(a, b)| {
        let names = [format!("score ({})", view.label), a.to_string(), b.to_string()];
        pairs(names, &scores(reference, *a), &scores(reference, *b))
    });
    let between_treatments =
        iproduct!(oracles, view.treatments.iter().skip(1)).map(|(&oracle, (label, trials))| {
            let names = [format!("{oracle} score"), label.clone(), view.label.clone()];
            pairs(names, &scores(trials, oracle), &scores(reference, oracle))
        });
    let methods = methods(reference);
    let between_methods = iproduct!(methods.iter().skip(1), methods.first()).map(|(a, b)| {
        let names = [format!("EXAM ({})", view.label), a.0.clone(), b.0.clone()];
        pairs(names, &exams(a.1), &exams(b.1))
    });
    let caption = "Wilcoxon's signed-rank test on means over the seeds, paired by subject for scores and by fault for EXAM.";
    table(caption, between_oracles.chain(between_treatments).chain(between_methods), |a, b| {
        wilcoxon(&a.iter().zip(b).map(|(a, b)| rounded(a - b)).collect_vec())
    })
}

pub fn by_subject(view: &View) -> Table {
    let mut comparisons = Vec::new();
    for (&oracle, (label, trials)) in
        iproduct!(&view.factors.oracle, view.treatments.iter().skip(1))
    {
        let reference = scores(&view.reference, oracle);
        comparisons.extend(scores(trials, oracle).into_iter().map(|(subject, own)| Comparison {
            names: [format!("{subject}, {oracle}"), label.clone(), view.label.clone()],
            samples: [own, reference.get(subject).cloned().unwrap_or_default()],
        }));
    }
    let caption = "Mann and Whitney's test on each subject's scores over the seeds.";
    table(caption, comparisons.into_iter(), |a, b| mann_whitney(a, b).map_or(1.0, |(p, _)| p))
}

/// The means of the keys that both have.
fn pairs<K: Hash + Eq>(names: [String; 3], a: &Groups<K>, b: &Groups<K>) -> Comparison {
    let both = a.iter().filter_map(|(key, own)| Some((own, b.get(key)?)));
    let (a, b) = both.map(|(a, b)| (rounded(mean(a)), rounded(mean(b)))).unzip();
    Comparison { names, samples: [a, b] }
}

fn rounded(value: f64) -> f64 {
    (value / GRAIN).round() * GRAIN
}

/// The comparisons of one table are one family for Holm's correction.
fn table(
    caption: &str,
    comparisons: impl Iterator<Item = Comparison>,
    test: fn(&[f64], &[f64]) -> f64,
) -> Table {
    let tested = comparisons.filter_map(|comparison| {
        let [a, b] = &comparison.samples;
        let ((_, a12), p) = (mann_whitney(a, b)?, test(a, b));
        Some(((comparison, a12), p))
    });
    let (tested, p_values): (Vec<_>, Vec<_>) = tested.unzip();
    let p_value = |p: f64| if p < 0.001 { "<0.001".into() } else { format!("{p:.3}") };
    let rows = tested.into_iter().zip(&p_values).zip(holm(&p_values));
    let rows = rows.map(|(((Comparison { names, samples: [a, b] }, a12), &p), corrected)| {
        let means = [share(mean(&a)), share(mean(&b))];
        let verdict = [format!("{a12:.2}"), p_value(p), p_value(corrected)];
        [&names[..], &[a.len().to_string()], &means, &verdict].concat()
    });
    let caption = format!("{caption} Holm's correction is over the whole table.");
    Table::new(caption, &["measure", "A", "B"], ["n", "A (%)", "B (%)", "A12", "p", "Holm"], rows)
}
