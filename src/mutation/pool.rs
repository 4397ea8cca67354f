//! Higher-order mutants: combinations of first-order ones whose edits do not overlap.

use indexmap::IndexSet;
use itertools::Itertools;
use rand::{Rng, RngExt};

use super::Mutant;
use super::selection::MAX_ORDER;
use crate::diagnostic::{Diagnostic, Result};
use crate::xml::Document;

/// The most higher-order mutants that are drawn.
pub const MAX_COMBINATIONS: usize = 1_000_000;

/// After this many draws in a row that find nothing new, there is taken to be nothing left.
pub(super) const PATIENCE: usize = 2_000;

/// The rising indices of a mutant's parts in the pool.
pub(super) type Combination = Vec<usize>;

pub(super) struct Pool<'a> {
    pub mutants: &'a [Mutant],
    original: &'a Document,
    pub order: usize,
}

impl<'a> Pool<'a> {
    pub fn new(mutants: &'a [Mutant], original: &'a Document, order: usize) -> Result<Self> {
        if !(1..=MAX_ORDER).contains(&order) {
            return Err(Diagnostic::new(format!("the order must be from 1 to {MAX_ORDER}")));
        }
        if order > 1 && mutants.iter().any(|mutant| mutant.edits().is_empty()) {
            return Err(Diagnostic::new("ready-made files cannot be combined into a higher order")
                .help("use a catalogue's mutants, or leave the order at 1"));
        }
        Ok(Self { mutants, original, order })
    }

    /// So many distinct mutants of the pool's order, or as many as can be found.
    pub fn sample(&self, wanted: usize, random: &mut impl Rng) -> Vec<Mutant> {
        let mut drawn = IndexSet::new();
        while drawn.len() < wanted.min(MAX_COMBINATIONS) {
            let mut draws = (0..PATIENCE).filter_map(|_| self.draw(self.order, random));
            let Some(new) = draws.find(|combination| !drawn.contains(combination)) else { break };
            drawn.insert(new);
        }
        drawn.iter().sorted().map(|combination| self.mutant(combination)).collect()
    }

    /// Draws parts one by one, passing over a few that overlap those it has.
    pub fn draw(&self, order: usize, random: &mut impl Rng) -> Option<Combination> {
        let tries = if self.mutants.is_empty() { 0 } else { 4 * order };
        let parts = (0..tries).map(|_| random.random_range(0..self.mutants.len()));
        Some(self.compatible(parts, order)).filter(|parts| parts.len() == order)
    }

    /// Up to `most` of the parts, leaving out each that overlaps an earlier one.
    pub fn compatible(&self, parts: impl IntoIterator<Item = usize>, most: usize) -> Combination {
        let mut kept = Combination::new();
        for part in parts {
            let overlaps =
                |&other: &usize| self.mutants[part].overlaps(&self.mutants[other], self.original);
            if !kept.iter().any(overlaps) {
                kept.push(part);
            }
            if kept.len() == most {
                break;
            }
        }
        kept.sort_unstable();
        kept
    }

    pub fn mutant(&self, combination: &[usize]) -> Mutant {
        let parts = combination.iter().map(|&index| &self.mutants[index]).collect_vec();
        Mutant::combined(&parts, self.original)
    }
}
