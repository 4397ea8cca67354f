//! Spectra: how often each statement is covered by what fails and by what passes.

mod formula;
mod tally;

pub use formula::{Counts, Formula, Method};
use tally::Tally;

use crate::engine::{Coverage, Id};

/// The coverage of some groups or tests.
#[derive(Clone, Default)]
pub struct Spectrum {
    failed: Tally,
    passed: Tally,
}

impl Spectrum {
    #[inline]
    pub fn add(&mut self, coverage: &Coverage, has_failed: bool) {
        if has_failed { &mut self.failed } else { &mut self.passed }.add(coverage.words());
    }

    pub fn failed(&self) -> usize {
        self.failed.total()
    }

    pub fn passed(&self) -> usize {
        self.passed.total()
    }

    pub fn counts(&self, statement: Id) -> Counts {
        let bit = statement as usize;
        Counts {
            ef: self.failed.count(bit),
            ep: self.passed.count(bit),
            failed: self.failed(),
            passed: self.passed(),
        }
    }
}

/// The rank of a key among all, the greatest first. Equal keys share their mean rank.
pub fn mean_rank<K: PartialOrd>(key: &K, all: impl IntoIterator<Item = K>) -> f64 {
    let (above, tied) = all.into_iter().fold((0, 0), |(above, tied), other| {
        (above + u32::from(other > *key), tied + u32::from(other == *key))
    });
    f64::from(above) + f64::from(tied + 1) / 2.0
}

/// The mean rank of each of these keys, which are sorted with the greatest first.
pub fn mean_ranks<K: PartialEq>(sorted: &[K]) -> Vec<f64> {
    let mut ranks = Vec::with_capacity(sorted.len());
    for tie in sorted.chunk_by(K::eq) {
        let rank = ranks.len() as f64 + (tie.len() + 1) as f64 / 2.0;
        ranks.resize(ranks.len() + tie.len(), rank);
    }
    ranks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chens_worked_example_comes_out_exactly() {
        let covered = [(3, 3), (1, 3), (0, 1), (2, 3), (3, 2), (3, 3)];
        let mut spectrum = Spectrum::default();
        for (has_failed, group) in itertools::iproduct!([true, false], 0..3) {
            let mut coverage = Coverage::new(covered.len());
            for (&(ef, ep), statement) in covered.iter().zip(0..) {
                if group < if has_failed { ef } else { ep } {
                    coverage.insert(statement);
                }
            }
            spectrum.add(&coverage, has_failed);
        }
        let scores = [0, 1, 2, 3, 4, 5]
            .map(|statement| Formula::Tarantula.score(spectrum.counts(statement)));
        assert_eq!(scores, [1.0 / 2.0, 1.0 / 4.0, 0.0, 2.0 / 5.0, 3.0 / 5.0, 1.0 / 2.0]);
        assert_eq!(scores.map(|score| mean_rank(&score, scores)), [2.5, 5.0, 6.0, 4.0, 1.0, 2.5]);
    }

    #[test]
    fn ties_share_their_mean_rank() {
        assert_eq!(mean_ranks(&[9, 7, 7, 7, 1, 1]), [1.0, 3.0, 3.0, 3.0, 5.5, 5.5]);
    }
}
