//! What a kill matrix tells about its mutants and its tests.

use std::cmp::Reverse;

use fixedbitset::{Block, FixedBitSet};
use foldhash::HashMap;
use itertools::Itertools;

/// How many rows the search for a smallest suite may look at before it settles for its best.
const SEARCH_BUDGET: usize = 300_000;

/// A mutant's row.
#[derive(Clone, Debug, PartialEq)]
pub enum Row {
    Erroneous,
    Equivalent,
    /// The tests that kill it. Every such row of a matrix has the same length.
    Run(FixedBitSet),
}

impl Row {
    /// From a character for each test, which is `1` if it kills the mutant.
    pub fn from_digits(digits: &str) -> Self {
        let block = |digits: &[u8]| {
            digits.iter().rfold(0, |block, digit| block << 1 | Block::from(*digit == b'1'))
        };
        let blocks = digits.as_bytes().chunks(Block::BITS as usize).map(block);
        Self::Run(FixedBitSet::with_capacity_and_blocks(digits.len(), blocks))
    }

    fn bits(&self) -> Option<&FixedBitSet> {
        if let Self::Run(killers) = self { Some(killers) } else { None }
    }

    pub fn killers(&self) -> impl Iterator<Item = usize> {
        self.bits().into_iter().flat_map(FixedBitSet::ones)
    }
}

/// How many mutants each test kills.
pub(super) fn kill_counts<'a>(rows: impl Iterator<Item = &'a Row>) -> Vec<usize> {
    let mut counts = Vec::new();
    for killers in rows.filter_map(Row::bits) {
        counts.resize(killers.len(), 0);
        killers.ones().for_each(|test| counts[test] += 1);
    }
    counts
}

/// GAmera's strong mutants: those that no test kills, and those whose one killer kills no other.
pub fn strong(rows: &[Row]) -> Vec<usize> {
    let counts = kill_counts(rows.iter());
    let is_strong = |row: &Row| row.killers().take(2).map(|test| counts[test]).sum::<usize>() <= 1;
    rows.iter().positions(|row| *row != Row::Erroneous && is_strong(row)).collect()
}

/// How a killed mutant stands to the others, on these tests.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    /// No other mutant is harder to kill, and it is the first with its row.
    Minimal,
    /// The same tests kill this earlier mutant.
    Duplicates(usize),
    /// Every test that kills this minimal mutant kills it too, and so do others.
    SubsumedBy(usize),
}

/// Mutants and tests are given by their indices.
#[derive(Clone, Debug, PartialEq)]
pub struct Findings {
    /// For each mutant that is killed.
    pub standings: Vec<Option<Standing>>,
    /// Minimal mutants, over minimal mutants and survivors.
    pub minimal_score: Option<f64>,
    /// From 0 to 1, on the smallest suite, for each mutant that is killed; 0 if it is equivalent.
    pub qualities: Vec<Option<f64>>,
    /// The tests that are no mutant's only killer: any one of them can go at no loss.
    pub redundant_tests: Vec<usize>,
    /// Tests that together kill what the whole suite kills.
    pub smallest_suite: Vec<usize>,
    /// Whether the search showed that no suite is smaller.
    pub is_proved_smallest: bool,
}

impl Findings {
    pub fn of(rows: &[Row], tests: usize) -> Self {
        let standings = standings(rows);
        let minimal = standings.iter().positions(|standing| *standing == Some(Standing::Minimal));
        let minimal = minimal.filter_map(|index| rows[index].bits()).collect_vec();
        let alive = rows.iter().filter_map(Row::bits).filter(|killers| killers.is_clear()).count();
        let lone = minimal.iter().filter_map(|killers| killers.ones().exactly_one().ok());
        let needed: FixedBitSet = lone.collect();
        let (smallest_suite, is_proved_smallest) = smallest_suite(&minimal, tests);
        let scored = minimal.len() + alive;
        Self {
            standings,
            minimal_score: (scored > 0).then(|| minimal.len() as f64 / scored as f64),
            qualities: qualities(rows, &smallest_suite),
            redundant_tests: (0..tests).filter(|&test| !needed.contains(test)).collect(),
            smallest_suite,
            is_proved_smallest,
        }
    }
}

fn standings(rows: &[Row]) -> Vec<Option<Standing>> {
    let killed = rows.iter().enumerate().filter_map(|(index, row)| Some((index, row.bits()?)));
    let killed = killed.filter(|(_, killers)| !killers.is_clear());
    let (mut standings, mut first_with) = (vec![None; rows.len()], HashMap::default());
    let mut minimal: Vec<(usize, &FixedBitSet)> = Vec::new();
    for (index, killers) in killed.sorted_by_cached_key(|(_, killers)| killers.count_ones(..)) {
        let first = *first_with.entry(killers).or_insert(index);
        standings[index] = Some(if first != index {
            Standing::Duplicates(first)
        } else if let Some((harder, _)) = minimal.iter().find(|other| other.1.is_subset(killers)) {
            Standing::SubsumedBy(*harder)
        } else {
            minimal.push((index, killers));
            Standing::Minimal
        });
    }
    standings
}

/// Estero-Botaro's quality: 1, less the kills of the mutant's killers over all possible kills.
fn qualities(rows: &[Row], suite: &[usize]) -> Vec<Option<f64>> {
    let run = || rows.iter().filter_map(Row::bits);
    let kills = |test: usize| (test, run().filter(|killers| killers.contains(test)).count());
    let counts = suite.iter().copied().map(kills).collect_vec();
    let possible = (run().count() * suite.len()) as f64;
    let quality = |row: &Row| match row {
        Row::Equivalent => Some(0.0),
        Row::Run(killers) if !killers.is_clear() => {
            let own = counts.iter().filter(|(test, _)| killers.contains(*test));
            Some(1.0 - own.map(|(_, count)| count).sum::<usize>() as f64 / possible)
        }
        _ => None,
    };
    rows.iter().map(quality).collect()
}

/// A set cover: greedy first, then improved by branch and bound. Says whether the search ended.
fn smallest_suite(rows: &[&FixedBitSet], tests: usize) -> (Vec<usize>, bool) {
    let mut columns = vec![FixedBitSet::with_capacity(rows.len()); tests];
    for (index, killers) in rows.iter().enumerate() {
        killers.ones().for_each(|test| columns[test].insert(index));
    }
    // A test is never needed if another kills all that it kills.
    let mut useful = FixedBitSet::with_capacity(tests);
    for test in (0..tests).sorted_by_cached_key(|&test| Reverse(columns[test].count_ones(..))) {
        if !useful.ones().any(|other| columns[test].is_subset(&columns[other])) {
            useful.insert(test);
        }
    }
    let best = greedy_cover(&columns, &useful.ones().collect_vec(), rows.len());
    let rows = rows.iter().map(|killers| *killers & &useful);
    let rows = rows.sorted_by_cached_key(|killers| killers.count_ones(..)).collect_vec();
    let mut search = CoverSearch { best, budget: SEARCH_BUDGET };
    search.extend(&mut Vec::new(), &rows.iter().collect_vec());
    (search.best.into_iter().sorted().collect(), search.budget > 0)
}

fn greedy_cover(columns: &[FixedBitSet], tests: &[usize], rows: usize) -> Vec<usize> {
    let (mut suite, mut killed) = (Vec::new(), FixedBitSet::with_capacity(rows));
    while !killed.is_full() {
        let gain = |test: &&usize| Reverse(columns[**test].difference_count(&killed));
        let &test = tests.iter().min_by_key(gain).expect("each row has a killer");
        killed.union_with(&columns[test]);
        suite.push(test);
    }
    // Later picks can make an earlier one needless.
    let mut killers = vec![0; rows];
    suite.iter().flat_map(|&test| columns[test].ones()).for_each(|row| killers[row] += 1);
    suite.retain(|&test| {
        let is_needed = columns[test].ones().any(|row| killers[row] == 1);
        columns[test].ones().filter(|_| !is_needed).for_each(|row| killers[row] -= 1);
        is_needed
    });
    suite
}

struct CoverSearch {
    best: Vec<usize>,
    budget: usize,
}

impl CoverSearch {
    /// Tries each killer of the hardest of the rows that the suite does not kill yet.
    fn extend(&mut self, suite: &mut Vec<usize>, left: &[&FixedBitSet]) {
        if suite.len() + disjoint_rows(left) >= self.best.len() {
            return;
        }
        let Some(hardest) = left.first() else { return self.best.clone_from(suite) };
        for test in hardest.ones() {
            self.budget = self.budget.saturating_sub(left.len());
            if self.budget == 0 {
                return;
            }
            suite.push(test);
            self.extend(
                suite,
                &left.iter().copied().filter(|row| !row.contains(test)).collect_vec(),
            );
            suite.pop();
        }
    }
}

/// Rows with no killer in common need a test each, which bounds the size of a cover from below.
fn disjoint_rows(rows: &[&FixedBitSet]) -> usize {
    let (mut used, mut count) = (FixedBitSet::new(), 0);
    for killers in rows {
        if killers.is_disjoint(&used) {
            used.union_with(killers);
            count += 1;
        }
    }
    count
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::Standing::{Duplicates, Minimal, SubsumedBy};
    use super::*;
    use crate::values;

    #[test]
    fn a_small_matrix_gives_the_findings_worked_out_on_paper() {
        let mut rows = ["1100", "1000", "1000", "0110", "0000"].map(Row::from_digits).to_vec();
        rows.extend([Row::Erroneous, Row::Equivalent]);
        let findings = Findings::of(&rows, 4);
        let killed = [SubsumedBy(1), Minimal, Duplicates(1), Minimal].map(Some);
        assert_eq!(findings.standings, [&killed[..], &[None; 3]].concat());
        assert_eq!(findings.minimal_score, Some(2.0 / 3.0));
        assert_eq!(findings.redundant_tests, [1, 2, 3]);
        assert_eq!(findings.smallest_suite, [0, 1]);
        // Test 0 kills three and test 1 two, of five mutants by two tests.
        let qualities = [Some(0.5), Some(0.7), Some(0.7), Some(0.8), None, None, Some(0.0)];
        assert_eq!(findings.qualities, qualities);
    }

    #[test]
    fn strong_mutants_survive_or_have_a_killer_of_their_own() {
        let mut rows = ["100", "010", "011", "000"].map(Row::from_digits).to_vec();
        rows.push(Row::Erroneous);
        assert_eq!(strong(&rows), [0, 3]);
    }

    #[test]
    fn an_empty_matrix_has_no_score() {
        assert_eq!(Findings::of(&[], 3).minimal_score, None);
    }

    #[test]
    fn the_smallest_suite_is_as_small_as_brute_force_finds() {
        let mut random = values::rng(1);
        for _ in 0..200 {
            let mut row =
                || Row::from_digits(&(0..9).map(|_| u8::from(random.random_bool(0.3))).join(""));
            let rows = (0..14).map(|_| row()).filter(|row| row.killers().count() > 1).collect_vec();
            let kills_all = |suite: &Vec<usize>| {
                rows.iter().all(|row| row.killers().any(|test| suite.contains(&test)))
            };
            let findings = Findings::of(&rows, 9);
            assert!(kills_all(&findings.smallest_suite) && findings.is_proved_smallest);
            assert_eq!(
                findings.smallest_suite.len(),
                (0..9).powerset().find(kills_all).unwrap().len()
            );
        }
    }
}
