//! Suspiciousness formulas.

use std::fmt;

use serde::{Deserialize, Serialize};

/// One statement's share of a spectrum.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Counts {
    /// How many of those that failed cover it.
    pub ef: usize,
    /// How many of those that passed cover it.
    pub ep: usize,
    pub failed: usize,
    pub passed: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Formula {
    #[default]
    Tarantula,
    Ochiai,
    Jaccard,
    Dstar,
    Op2,
    Kulczynski2,
    Barinel,
}

/// What a ranking rests on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// The formula's score, with ties broken by slices, switched conditions and mutants
    #[default]
    Evidence,
    /// The formula's score alone
    Spectrum,
    /// The best Ochiai score among the statement's mutants, by the outcomes that they change
    Metallaxis,
    /// The mean, over the statement's mutants, of the failures mended less the passes broken
    Muse,
}

impl Formula {
    /// Each score is one division of whole numbers, or its root, so that statements tie exactly
    /// when they do in exact arithmetic.
    pub fn score(self, counts: Counts) -> f64 {
        let [ef, ep, failed, passed] =
            [counts.ef, counts.ep, counts.failed, counts.passed].map(|count| count as f64);
        match self {
            Self::Op2 => (ef * (passed + 1.0) - ep) / (passed + 1.0),
            _ if counts.ef == 0 => 0.0,
            Self::Tarantula if counts.passed == 0 => 1.0,
            Self::Tarantula => ef * passed / (ef * passed + ep * failed),
            Self::Ochiai => (ef * ef / (failed * (ef + ep))).sqrt(),
            Self::Jaccard => ef / (failed + ep),
            // A perfect suspect would divide by zero; dividing by a half ranks it above all others.
            Self::Dstar => ef * ef / (ep + failed - ef).max(0.5),
            Self::Kulczynski2 => ef * (ef + ep + failed) / (2.0 * failed * (ef + ep)),
            Self::Barinel => ef / (ef + ep),
        }
    }
}

impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&if *self == Self::Dstar { "D*".into() } else { format!("{self:?}") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_formula_gives_its_textbook_value() {
        let counts = Counts { ef: 2, ep: 6, failed: 4, passed: 7 };
        for (formula, expected) in [
            (Formula::Tarantula, 0.5 / (0.5 + 6.0 / 7.0)),
            (Formula::Ochiai, 2.0 / 32f64.sqrt()),
            (Formula::Jaccard, 0.2),
            (Formula::Dstar, 0.5),
            (Formula::Op2, 1.25),
            (Formula::Kulczynski2, 0.375),
            (Formula::Barinel, 0.25),
        ] {
            assert!((formula.score(counts) - expected).abs() < 1e-12, "{formula}");
        }
    }

    #[test]
    fn with_nothing_passing_tarantula_is_one_for_whatever_a_failure_covers() {
        let score = |ef| Formula::Tarantula.score(Counts { ef, ep: 0, failed: 3, passed: 0 });
        assert_eq!([score(0), score(1)], [0.0, 1.0]);
    }

    #[test]
    fn dstar_ranks_a_perfect_suspect_first() {
        let score = |ep| Formula::Dstar.score(Counts { ef: 3, ep, failed: 3, passed: 5 });
        assert!(score(0).is_finite() && score(0) > score(1));
    }
}
