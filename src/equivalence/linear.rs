//! Contradictions among linear conditions on integers, by Fourier-Motzkin elimination.
//!
//! Only numbers that are known to be exact integers, and not NaN, take part. Whatever is left out
//! can only hide a contradiction.

use foldhash::HashSet;
use itertools::Itertools;

use super::logic::Logic;
use super::range::{Orders, gcd};
use super::term::{FALSE, Id, Sum, Term};
use crate::xpath::syntax::Op;

/// How many times a search may divide into two cases on its way.
const MAX_SPLITS: usize = 5;
/// How many of the latest assumptions are used, and how far their terms are looked into.
const MAX_LITERALS: usize = 16;
const MAX_DEPTH: usize = 8;
const MAX_ROWS: usize = 96;

impl Logic {
    /// Like [`allows`](Self::allows), but slower, and it relates several numbers to one another.
    pub fn is_possible(&mut self, condition: Id) -> bool {
        self.has_solution(condition, MAX_SPLITS)
    }

    fn has_solution(&mut self, condition: Id, splits: usize) -> bool {
        let length = self.assumed.len();
        self.assume(condition);
        let found = !self.assumed.contains(&FALSE) && {
            let System { rows, cases, .. } = System::of(self);
            let cases = cases.or_else(|| self.open_assumption().map(|open| [open, self.not(open)]));
            !is_contradictory(rows)
                && cases.filter(|_| splits > 0).is_none_or(|cases| {
                    cases.into_iter().any(|case| self.has_solution(case, splits - 1))
                })
        };
        self.assumed.truncate(length);
        found
    }
}

/// The assumptions as linear inequalities.
struct System<'l> {
    logic: &'l mut Logic,
    /// Sums that are not negative.
    rows: Vec<Sum>,
    /// Two conditions of which one holds, and either of which would tell more.
    cases: Option<[Id; 2]>,
    /// The terms that the assumptions keep from being NaN.
    real: HashSet<Id>,
    atoms: HashSet<Id>,
}

impl<'l> System<'l> {
    fn of(logic: &'l mut Logic) -> Self {
        let comparisons = logic.literals().filter_map(|(id, outcome)| match *logic.term(id) {
            Term::Compare(op, pair) => Some((Orders::of(op, outcome), pair)),
            _ => None,
        });
        let comparisons = comparisons.tail(MAX_LITERALS).rev().collect_vec();
        let (rows, cases, real, atoms) = Default::default();
        let mut system = Self { logic, rows, cases, real, atoms };
        let ordered = comparisons.iter().filter(|(ways, _)| !ways.has(Orders::UNORDERED));
        let mut pending = ordered.flat_map(|(_, pair)| *pair).collect_vec();
        while let Some(id) = pending.pop() {
            if system.real.insert(id) {
                pending.extend(system.ingredients(id));
            }
        }
        for (ways, pair) in comparisons {
            if pair.iter().all(|side| system.is_real(*side, MAX_DEPTH)) {
                system.relate(ways, pair);
            }
        }
        system
    }

    /// The terms that make this one NaN if any of them is. A text stands for its value.
    fn ingredients(&self, id: Id) -> Vec<Id> {
        match self.logic.term(id) {
            term @ (Term::Sum(_) | Term::Arithmetic(..)) => term.operands(),
            Term::Unknown("rounded" | "value" | "number", inputs) => {
                inputs.last().copied().into_iter().collect()
            }
            Term::Choice(choice) => self.chosen(*choice).into_iter().collect(),
            _ => Vec::new(),
        }
    }

    fn chosen(&self, [condition, a, b]: [Id; 3]) -> Option<Id> {
        self.logic.truth(condition).map(|outcome| if outcome { a } else { b })
    }

    fn is_real(&self, id: Id, depth: usize) -> bool {
        let has_no_nan_of_its_own = || match *self.logic.term(id) {
            Term::Sum(_) | Term::Unknown("rounded" | "value", _) => true,
            Term::Arithmetic(op, pair) => {
                op != Op::Modulo && [id, pair[0], pair[1]].iter().all(|it| self.is_finite(*it))
            }
            Term::Choice(choice) => self.chosen(choice).is_some(),
            _ => false,
        };
        self.real.contains(&id)
            || !self.logic.bounds(id).nan
            || depth > 0
                && has_no_nan_of_its_own()
                && self.ingredients(id).into_iter().all(|inner| self.is_real(inner, depth - 1))
    }

    fn is_finite(&self, id: Id) -> bool {
        self.logic.bounds(id).magnitude().is_finite()
    }

    /// Says that two numbers compare in one of these ways.
    fn relate(&mut self, ways: Orders, pair @ [a, b]: [Id; 2]) -> Option<()> {
        let left = self.linear(a, MAX_DEPTH)?;
        if self.logic.constant(b).is_some() {
            self.bound(a, &left);
        }
        let gap = left.plus(-1, &self.linear(b, MAX_DEPTH)?)?;
        let least = i64::from(!ways.has(Orders::EQUAL));
        match [Orders::LESS, Orders::GREATER].map(|way| ways.has(way)) {
            [false, false] => self.between(&gap, Some(0), Some(0)),
            [false, true] => self.between(&gap, Some(least), None),
            [true, false] => self.between(&gap, None, Some(-least)),
            [true, true] => {
                let cases =
                    [Op::Less, Op::Greater].map(|op| self.logic.make(Term::Compare(op, pair)));
                let is_open = cases.iter().all(|case| self.logic.truth(*case) != Some(true));
                self.cases = self.cases.or(is_open.then_some(cases));
            }
        }
        Some(())
    }

    /// A number that is not NaN as a sum of atoms, if it is an exact integer.
    fn linear(&mut self, id: Id, depth: usize) -> Option<Sum> {
        let range = Some(self.logic.range(id)).filter(|range| range.is_exact())?;
        let parts = match self.logic.term(id).clone() {
            Term::Number(_) => return Some(Sum::constant(range.low as i64)),
            _ if depth == 0 => None,
            Term::Sum(sum) => {
                sum.parts.iter().try_fold(Sum::constant(sum.constant), |total, &(part, factor)| {
                    total.plus(factor, &self.linear(part, depth - 1)?)
                })
            }
            Term::Unknown("value" | "number", text) => self.linear(text[0], depth - 1),
            Term::Choice(choice) if let Some(chosen) = self.chosen(choice) => {
                self.linear(chosen, depth - 1)
            }
            Term::Choice([condition, ..]) => {
                self.cases = self.cases.or_else(|| Some([condition, self.logic.not(condition)]));
                None
            }
            _ => None,
        };
        Some(parts.unwrap_or_else(|| self.atom(id, depth)))
    }

    fn atom(&mut self, id: Id, depth: usize) -> Sum {
        let atom = Sum { constant: 0, parts: vec![(id, 1)] };
        if self.atoms.insert(id) {
            self.bound(id, &atom);
            self.bound_remainder(id, &atom, depth);
        }
        atom
    }

    /// Ties the `floor` or `ceiling` of a quotient to its dividend. Below 2^50 a quotient is never
    /// rounded to an integer.
    fn bound_remainder(&mut self, id: Id, quotient: &Sum, depth: usize) -> Option<()> {
        let Term::Unknown("rounded", inputs) = self.logic.term(id) else { return None };
        let &Term::Arithmetic(Op::Divide, [dividend, divisor]) = self.logic.term(inputs[1]) else {
            return None;
        };
        let is_natural = |it: &f64| *it >= 1.0 && self.logic.bounds(divisor).is_exact();
        let divisor = self.logic.constant(divisor).filter(is_natural)? as i64;
        let (low, high) = match self.logic.word(inputs[0])?.as_str() {
            "floor" => (0, divisor - 1),
            "ceiling" => (1 - divisor, 0),
            _ => return None,
        };
        let remainder = self.linear(dividend, depth.checked_sub(1)?)?.plus(-divisor, quotient)?;
        self.between(&remainder, Some(low), Some(high));
        Some(())
    }

    /// Keeps the sum for an exact term within that term's range.
    fn bound(&mut self, id: Id, sum: &Sum) {
        let range = self.logic.range(id);
        let end = |end: f64| end.is_finite().then_some(end as i64);
        self.between(sum, end(range.low), end(range.high));
    }

    fn between(&mut self, sum: &Sum, low: Option<i64>, high: Option<i64>) {
        self.rows.extend(low.and_then(|low| Sum::constant(low.checked_neg()?).plus(1, sum)));
        self.rows.extend(high.and_then(|high| Sum::constant(high).plus(-1, sum)));
    }
}

/// True only if no integers keep all these sums from being negative.
fn is_contradictory(mut rows: Vec<Sum>) -> bool {
    loop {
        rows.iter_mut().for_each(tighten);
        if rows.iter().any(|row| row.parts.is_empty() && row.constant < 0) {
            return true;
        }
        rows.retain(|row| !row.parts.is_empty());
        rows.sort_by(|a, b| (&a.parts, a.constant).cmp(&(&b.parts, b.constant)));
        rows.dedup_by(|weaker, stronger| weaker.parts == stronger.parts);
        let uses = rows.iter().flat_map(|row| &row.parts).map(|part| part.0).sorted();
        let Some((_, atom)) = uses.dedup_with_count().min().filter(|_| rows.len() <= MAX_ROWS)
        else {
            return false;
        };
        let factor = |row: &Sum| row.parts.iter().find(|it| it.0 == atom).map_or(0, |it| it.1);
        let (lower, upper): (Vec<_>, Vec<_>) =
            rows.extract_if(.., |row| factor(row) != 0).partition(|row| factor(row) > 0);
        rows.extend(lower.iter().cartesian_product(&upper).filter_map(|(lower, upper)| {
            Sum::default().plus(-factor(upper), lower)?.plus(factor(lower), upper)
        }));
    }
}

/// Divides a row by what its factors have in common. Among integers, its constant is rounded down.
fn tighten(row: &mut Sum) {
    row.parts.retain(|part| part.1 != 0);
    let common = row.parts.iter().fold(0, |common, part| gcd(common, part.1.unsigned_abs())).max(1);
    row.parts.iter_mut().for_each(|part| part.1 /= common as i64);
    row.constant = row.constant.div_euclid(common as i64);
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;
    use rand::RngExt;

    use super::*;

    #[test]
    fn only_rows_with_no_solution_are_contradictory() {
        let (mut rng, mut refuted) = (crate::values::rng(0), 0);
        for _ in 0..500 {
            let mut number = || rng.random_range(-4..=4);
            let row =
                |_| Sum { constant: number(), parts: (0..3).map(|id| (id, number())).collect() };
            let rows = (0..5).map(row).collect_vec();
            if is_contradictory(rows.clone()) {
                refuted += 1;
                let value = |row: &Sum, point: [i64; 3]| {
                    row.parts.iter().zip(point).map(|(part, x)| part.1 * x).sum::<i64>()
                };
                let solution = iproduct!(-6..=6, -6..=6, -6..=6).find(|&point| {
                    rows.iter().all(|row| row.constant + value(row, point.into()) >= 0)
                });
                assert_eq!(solution, None, "{rows:?}");
            }
        }
        assert!(refuted > 50);
    }
}
