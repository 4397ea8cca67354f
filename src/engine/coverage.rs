//! Which statements ran.

use smallvec::SmallVec;

use super::Id;

/// A set of statements. Every program's sets have one width, so they compare word by word.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Coverage(SmallVec<[u64; 2]>);

impl Coverage {
    /// An empty set with room for this many ids.
    pub fn new(ids: usize) -> Self {
        Self(SmallVec::from_elem(0, ids.div_ceil(64)))
    }

    #[inline]
    pub fn insert(&mut self, id: Id) {
        self.0[id as usize / 64] |= 1 << (id % 64);
    }

    #[inline]
    pub fn contains(&self, id: Id) -> bool {
        self.0.get(id as usize / 64).is_some_and(|word| word >> (id % 64) & 1 == 1)
    }

    /// Adds the members of another set.
    pub fn unite(&mut self, other: &Self) {
        if self.0.len() < other.0.len() {
            self.0.resize(other.0.len(), 0);
        }
        self.0.iter_mut().zip(&other.0).for_each(|(word, more)| *word |= more);
    }

    pub fn clear(&mut self) {
        self.0.fill(0);
    }

    pub fn iter(&self) -> impl Iterator<Item = Id> {
        self.0.iter().zip((0..).step_by(64)).flat_map(|(&word, first)| {
            let without_lowest = |word: &u64| Some(word & word.wrapping_sub(1));
            std::iter::successors(Some(word), without_lowest)
                .take_while(|word| *word != 0)
                .map(move |word| first + word.trailing_zeros())
        })
    }

    pub fn words(&self) -> &[u64] {
        &self.0
    }
}
