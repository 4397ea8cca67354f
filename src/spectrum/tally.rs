//! Counts many bit sets, position by position.

/// One binary counter for each bit, stored in planes: plane `k` holds bit `k` of every counter.
/// Adding a set takes about two operations a word, however many bits it has.
#[derive(Clone, Default)]
pub struct Tally {
    words: Vec<[u64; 32]>,
    total: usize,
}

impl Tally {
    #[inline]
    pub fn add(&mut self, set: &[u64]) {
        if self.words.len() < set.len() {
            self.words.resize(set.len(), [0; 32]);
        }
        for (planes, &word) in self.words.iter_mut().zip(set) {
            let mut carry = word;
            for plane in planes {
                if carry == 0 {
                    break;
                }
                (*plane, carry) = (*plane ^ carry, *plane & carry);
            }
        }
        self.total += 1;
    }

    /// How many sets were added.
    pub fn total(&self) -> usize {
        self.total
    }

    /// How many of them had this bit.
    pub fn count(&self, bit: usize) -> usize {
        let used = (usize::BITS - self.total.leading_zeros()) as usize;
        let planes = self.words.get(bit / 64).map_or(&[][..], |planes| &planes[..used]);
        planes.iter().rev().fold(0, |count, plane| count << 1 | (plane >> (bit % 64) & 1) as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bit_is_counted_apart() {
        let mut tally = Tally::default();
        (0..1000).for_each(|number| tally.add(&[number, u64::MAX]));
        assert_eq!([0, 9, 10, 64, 128].map(|bit| tally.count(bit)), [500, 488, 0, 1000, 0]);
    }
}
