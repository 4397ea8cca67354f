//! The statistics of a study: intervals, two-sided tests and effect sizes.

use itertools::Itertools;
use rand::RngExt;
use statrs::distribution::{ContinuousCDF, Normal};
use statrs::statistics::{Data, OrderStatistics, RankTieBreaker};
use statrs::stats_tests::Alternative;
use statrs::stats_tests::mannwhitneyu::{MannWhitneyUMethod, mannwhitneyu};

use crate::values::rng;

const RESAMPLES: usize = 2000;

/// The most pairs for which Wilcoxon's test counts every assignment of signs.
const MAX_EXACT_PAIRS: usize = 50;

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The 95% percentile bootstrap interval of the mean.
pub fn interval(values: &[f64], seed: u64) -> [f64; 2] {
    let mut rng = rng(seed);
    let resample = |_| {
        let drawn = values.iter().map(|_| values[rng.random_range(0..values.len())]);
        drawn.sum::<f64>() / values.len() as f64
    };
    let mut means = Data::new((0..RESAMPLES).map(resample).collect_vec());
    [0.025, 0.975].map(|share| means.quantile(share))
}

/// The p-value of Mann and Whitney's test, by the normal approximation with corrections for ties
/// and continuity; and Vargha and Delaney's A12, the chance that a value of `a` exceeds one of `b`.
pub fn mann_whitney(a: &[f64], b: &[f64]) -> Option<(f64, f64)> {
    let method = MannWhitneyUMethod::AsymptoticInclContinuityCorrection;
    let (u, p) = mannwhitneyu(a, b, method, Alternative::TwoSided).ok()?;
    Some((p, u / (a.len() * b.len()) as f64))
}

/// The p-value of Wilcoxon's signed-rank test on the differences of pairs. Zeros are dropped.
pub fn wilcoxon(differences: &[f64]) -> f64 {
    let differences = differences.iter().copied().filter(|&d| d != 0.0).collect_vec();
    let sizes = differences.iter().map(|d| d.abs()).collect_vec();
    let ranks = Data::new(sizes).ranks(RankTieBreaker::Average);
    let total: f64 = ranks.iter().sum();
    let positive: f64 = ranks.iter().zip(&differences).filter(|x| *x.1 > 0.0).map(|x| x.0).sum();
    let smaller = positive.min(total - positive);
    let tail = if ranks.len() <= MAX_EXACT_PAIRS {
        chance_of_sum_up_to(smaller, &ranks)
    } else {
        let variance = ranks.iter().map(|rank| rank * rank).sum::<f64>() / 4.0;
        Normal::standard().cdf((smaller - total / 2.0) / variance.sqrt())
    };
    (2.0 * tail).min(1.0)
}

/// The chance that the ranks picked by tosses of a coin add up to `limit` or less.
fn chance_of_sum_up_to(limit: f64, ranks: &[f64]) -> f64 {
    // Tied ranks may end in a half, so sums are counted in halves.
    let mut chances = vec![0.0; (2.0 * limit) as usize + 1];
    chances[0] = 1.0;
    for halves in ranks.iter().map(|rank| (2.0 * rank) as usize) {
        for sum in (0..chances.len()).rev() {
            let picked = sum.checked_sub(halves).map_or(0.0, |before| chances[before]);
            chances[sum] = (chances[sum] + picked) / 2.0;
        }
    }
    chances.iter().sum()
}

/// Holm's correction of a family of p-values, in their own order.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut corrected = p_values.to_vec();
    let mut floor = 0.0_f64;
    let ascending = p_values.iter().enumerate().sorted_by(|a, b| a.1.total_cmp(b.1));
    for (step, (index, p)) in ascending.enumerate() {
        floor = floor.max(p * (p_values.len() - step) as f64).min(1.0);
        corrected[index] = floor;
    }
    corrected
}

/// The expected values are SciPy 1.17's, except Holm's, which are worked out from the definition.
#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: [f64; 10] = [0.80, 0.83, 1.89, 1.04, 1.45, 1.38, 1.91, 1.64, 0.73, 1.46];

    #[track_caller]
    fn assert_near(actual: &[f64], expected: &[f64], tolerance: f64) {
        let near = actual.iter().zip_eq(expected).all(|(a, e)| (a - e).abs() < tolerance);
        assert!(near, "{actual:?} is not {expected:?}");
    }

    #[test]
    fn mann_whitney_and_a12_agree_with_scipy() {
        let cases: [(&[f64], &[f64], _); 3] = [
            (&SAMPLE, &[1.15, 0.88, 0.90, 0.74, 1.21], [0.244_623_605_127, 35.0 / 50.0]),
            (
                &[1., 2., 2., 3., 5., 5., 8.],
                &[2., 4., 5., 9., 9., 10.],
                [0.128_788_908_52, 10. / 42.],
            ),
            (&[3.0, 3.0], &[3.0, 3.0], [1.0, 0.5]),
        ];
        for (a, b, expected) in cases {
            assert_near(&<[f64; 2]>::from(mann_whitney(a, b).unwrap()), &expected, 1e-9);
        }
    }

    #[test]
    fn wilcoxon_agrees_with_scipy() {
        for (differences, expected) in [
            (vec![6, 8, 14, 16, 23, 24, 28, 29, 41, -48, 49, 56, 60, -67, 75], 0.041_259_765_625),
            (vec![1, 1, -1, 2, 2, 0, 3, -3, 4, 5], 0.121_093_75),
            ((0..80).map(|i| i * 7 % 11 - 4).collect(), 0.012_191_510_043),
            (vec![0, 0], 1.0),
        ] {
            let differences = differences.into_iter().map(f64::from).collect_vec();
            assert_near(&[wilcoxon(&differences)], &[expected], 1e-9);
        }
    }

    #[test]
    fn the_bootstrap_interval_is_close_to_scipys() {
        assert_near(&interval(&SAMPLE, 1), &[1.054, 1.571], 0.02);
    }

    #[test]
    fn holm_scales_by_the_tests_left_and_never_reverses_an_order() {
        assert_near(&holm(&[0.04, 0.01, 0.03, 0.005]), &[0.06, 0.03, 0.06, 0.02], 1e-12);
        assert_near(&holm(&[0.6, 0.7]), &[1.0, 1.0], 1e-12);
    }
}
