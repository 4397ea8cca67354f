//! What the kill matrix tells, with mutants and tests by name.

use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{MutantResult, Status, TestInfo};
use crate::mutation::matrix::{self, Findings, Row, Standing};
use crate::mutation::{Search, Strategy};

/// Everything here is relative to these tests, and to the `output` oracle.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MatrixFindings {
    /// Killed mutants such that a suite which kills these kills all the others.
    pub minimal: Vec<String>,
    /// Minimal mutants, over minimal mutants and survivors.
    pub minimal_score: Option<f64>,
    /// Mutants, each with an earlier one that the same tests kill.
    pub duplicates: IndexMap<String, String>,
    /// Mutants, each with a minimal one that only some of its killers kill.
    pub subsumed: IndexMap<String, String>,
    /// The mutants that no test kills, or whose one killer kills no other.
    pub strong: Vec<String>,
    /// From 0 to 1, for each mutant that is killed or equivalent.
    pub mutant_quality: IndexMap<String, f64>,
    /// The mean quality of each operator's mutants.
    pub operator_quality: IndexMap<String, f64>,
    /// The tests that are no mutant's only killer: any one of them can go at no loss.
    pub redundant_tests: Vec<String>,
    /// Tests that together kill what all the tests kill.
    pub smallest_suite: Vec<String>,
    /// If not, the search for a smaller suite was cut short.
    pub is_proved_smallest: bool,
}

/// How the mutants were picked, if by a search. They are listed in the order of their runs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SearchInfo {
    pub strategy: Strategy,
    /// How many first-order mutants it could pick from.
    pub candidates: usize,
    pub max_order: usize,
}

impl SearchInfo {
    pub fn of(search: &Search, candidates: usize) -> Option<Self> {
        Some(Self {
            strategy: search.strategy?,
            candidates,
            max_order: search.max_order.unwrap_or(1),
        })
    }
}

impl MutantResult {
    pub fn row(&self) -> Row {
        match self.status {
            Status::Erroneous => Row::Erroneous,
            Status::Equivalent => Row::Equivalent,
            Status::Killed | Status::Alive => Row::from_digits(&self.cells),
        }
    }
}

impl MatrixFindings {
    pub fn of(mutants: &[MutantResult], tests: &[TestInfo]) -> Self {
        let rows = mutants.iter().map(MutantResult::row).collect_vec();
        let findings = Findings::of(&rows, tests.len());
        let id = |index: usize| mutants[index].id.clone();
        let names =
            |chosen: &[usize]| chosen.iter().map(|&test| tests[test].name.clone()).collect();
        let mut named = Self {
            minimal_score: findings.minimal_score,
            strong: matrix::strong(&rows).into_iter().map(id).collect(),
            redundant_tests: names(&findings.redundant_tests),
            smallest_suite: names(&findings.smallest_suite),
            is_proved_smallest: findings.is_proved_smallest,
            ..Self::default()
        };
        for (index, standing) in findings.standings.into_iter().enumerate() {
            match standing {
                Some(Standing::Minimal) => named.minimal.push(id(index)),
                Some(Standing::Duplicates(first)) => {
                    named.duplicates.extend([(id(index), id(first))])
                }
                Some(Standing::SubsumedBy(harder)) => {
                    named.subsumed.extend([(id(index), id(harder))])
                }
                None => {}
            }
        }
        let mut by_operator: IndexMap<&str, Vec<f64>> = IndexMap::new();
        for (mutant, quality) in mutants.iter().zip(findings.qualities) {
            let Some(quality) = quality else { continue };
            named.mutant_quality.insert(mutant.id.clone(), quality);
            by_operator.entry(&mutant.operator).or_default().push(quality);
        }
        let mean = |qualities: Vec<f64>| qualities.iter().sum::<f64>() / qualities.len() as f64;
        let means = by_operator.into_iter().map(|(code, qualities)| (code.into(), mean(qualities)));
        Self { operator_quality: means.collect(), ..named }
    }
}
