//! Conditions, and what follows from those that are assumed.

use std::ops::{Deref, DerefMut};

use foldhash::HashSet;

use super::range::{Orders, Range};
use super::term::{FALSE, Id, TRUE, Term, Terms, result_range};
use crate::xpath::syntax::Op;

/// How far into a term the assumptions are applied to narrow its range.
const RANGE_DEPTH: usize = 3;
const MAX_NARROWED_PARTS: usize = 6;
/// How many cases a search for a contradiction tries before it gives up.
const MAX_CASES: u32 = 24;
/// A condition with more simple parts than this is an unknown.
const MAX_CONDITION_SIZE: usize = 8;

/// Terms under assumptions. What it builds is simplified, and right wherever they hold.
#[derive(Clone, Default)]
pub struct Logic {
    pub terms: Terms,
    /// Conditions that hold, none of which is an `and`.
    pub assumed: Vec<Id>,
}

impl Deref for Logic {
    type Target = Terms;

    fn deref(&self) -> &Terms {
        &self.terms
    }
}

impl DerefMut for Logic {
    fn deref_mut(&mut self) -> &mut Terms {
        &mut self.terms
    }
}

impl Logic {
    pub fn not(&mut self, condition: Id) -> Id {
        match *self.term(condition) {
            Term::Boolean(value) => Id::from(!value),
            Term::Not(inner) => inner,
            _ => self.make(Term::Not(condition)),
        }
    }

    pub fn and(&mut self, a: Id, b: Id) -> Id {
        match (a.min(b), a.max(b)) {
            (FALSE, _) => FALSE,
            (a, b) if a == TRUE || a == b => b,
            (a, b) if *self.term(b) == Term::Not(a) => FALSE,
            (a, b) if self.size(a) + self.size(b) > MAX_CONDITION_SIZE => {
                self.holds("both", &[a, b])
            }
            (a, b) => self.make(Term::And([a, b])),
        }
    }

    fn size(&self, condition: Id) -> usize {
        match *self.term(condition) {
            Term::Not(inner) => self.size(inner),
            Term::And([a, b]) => self.size(a) + self.size(b),
            _ => 1,
        }
    }

    pub fn or(&mut self, a: Id, b: Id) -> Id {
        let (a, b) = (self.not(a), self.not(b));
        let neither = self.and(a, b);
        self.not(neither)
    }

    pub fn all(&mut self, conditions: &[Id]) -> Id {
        conditions.iter().fold(TRUE, |all, condition| self.and(all, *condition))
    }

    pub fn assume(&mut self, condition: Id) {
        match (self.truth(condition), self.term(condition)) {
            (Some(true), _) => {}
            (Some(false), _) => self.assumed.push(FALSE),
            (None, &Term::And(both)) => both.into_iter().for_each(|part| self.assume(part)),
            (None, _) => self.assumed.push(condition),
        }
    }

    /// Each assumption as a term that is not a `not`, and its outcome.
    pub fn literals(&self) -> impl Iterator<Item = (Id, bool)> {
        self.assumed.iter().map(|&id| {
            if let Term::Not(inner) = self.term(id) { (*inner, false) } else { (id, true) }
        })
    }

    /// The outcome of a condition, if it follows at once from shapes and assumptions.
    pub fn truth(&self, condition: Id) -> Option<bool> {
        let assumed =
            || self.literals().find(|literal| literal.0 == condition).map(|literal| literal.1);
        match *self.term(condition) {
            Term::Boolean(value) => Some(value),
            Term::Not(inner) => self.truth(inner).map(|value| !value),
            Term::And(both) => assumed().or_else(|| self.truth_of_both(both)),
            Term::Compare(op, [a, b]) => self.truth_of_comparison(op, a, b),
            Term::SameText([text, word]) => assumed().or_else(|| self.truth_of_word(text, word)),
            _ => assumed(),
        }
    }

    fn truth_of_both(&self, [a, b]: [Id; 2]) -> Option<bool> {
        let first = self.truth(a);
        if first == Some(false) {
            first
        } else {
            self.truth(b).filter(|second| !second || first.is_some())
        }
    }

    fn truth_of_comparison(&self, op: Op, a: Id, b: Id) -> Option<bool> {
        let mut possible = Orders::between(self.range(a), self.range(b)).0;
        possible &= self.assumed_orders(a, b).0;
        if a == b {
            possible &= Orders::EQUAL | Orders::UNORDERED;
        }
        [false, true].into_iter().find(|outcome| possible & Orders::of(op, !outcome).0 == 0)
    }

    /// The ways in which the assumptions about just these two numbers let them compare.
    fn assumed_orders(&self, a: Id, b: Id) -> Orders {
        let ways = self.literals().filter_map(|(id, outcome)| match *self.term(id) {
            Term::Compare(op, pair) if pair == [a, b] => Some(Orders::of(op, outcome)),
            Term::Compare(op, pair) if pair == [b, a] => Some(Orders::of(op.mirrored(), outcome)),
            _ => None,
        });
        Orders(ways.fold(u8::MAX, |possible, ways| possible & ways.0))
    }

    fn truth_of_word(&self, text: Id, word: Id) -> Option<bool> {
        let wanted = self.word(word)?;
        let mut left = self.shape(text).scalar().words.clone();
        for (id, outcome) in self.literals() {
            if let Term::SameText([subject, other]) = *self.term(id)
                && let Some(other) = self.word(other).filter(|_| subject == text)
            {
                if outcome {
                    return Some(other == wanted);
                }
                left.iter_mut().for_each(|left| _ = left.remove(other.as_str()));
            }
        }
        let left = left?;
        if left.contains(wanted.as_str()) { (left.len() == 1).then_some(true) } else { Some(false) }
    }

    /// The text of a constant.
    pub fn word(&self, id: Id) -> Option<String> {
        match self.term(id) {
            Term::Text(text) => Some(text.to_string()),
            _ => self.constant(id).map(crate::xml::format_number),
        }
    }

    pub fn range(&self, number: Id) -> Range {
        self.narrowed(number, if self.assumed.is_empty() { 0 } else { RANGE_DEPTH })
    }

    fn narrowed(&self, number: Id, depth: usize) -> Range {
        let inner = |id| self.narrowed(id, depth - 1);
        let mut range = match self.term(number) {
            Term::Number(_) => return self.bounds(number),
            _ if depth == 0 => self.bounds(number),
            Term::Sum(sum) if sum.parts.len() <= MAX_NARROWED_PARTS => sum.range(inner),
            &Term::Arithmetic(Op::Subtract, [a, b]) => {
                // Rounded or not, a difference has the sign that its operands' order gives it.
                let ways = Orders(self.assumed_orders(a, b).0 | Orders::UNORDERED);
                inner(a).calculate(Op::Subtract, inner(b)).restricted(ways, Range::point(0.0))
            }
            Term::Arithmetic(op, pair) => result_range(*op, *pair, inner),
            _ => self.bounds(number),
        };
        for (id, outcome) in self.literals() {
            match *self.term(id) {
                Term::Compare(op, [a, b]) if a == number => {
                    range = range.restricted(Orders::of(op, outcome), self.bounds(b))
                }
                Term::Compare(op, [a, b]) if b == number => {
                    range = range.restricted(Orders::of(op.mirrored(), outcome), self.bounds(a));
                }
                _ => {}
            }
        }
        range
    }

    /// The simplest term for a value or a condition, judging by its top alone.
    pub fn settle(&mut self, id: Id) -> Id {
        match *self.term(id) {
            Term::Choice([condition, a, b]) if let Some(outcome) = self.truth(condition) => {
                self.settle(if outcome { a } else { b })
            }
            Term::Not(_)
            | Term::And(_)
            | Term::Compare(..)
            | Term::SameText(_)
            | Term::Holds(_) => self.truth(id).map_or(id, Id::from),
            _ if self.is_number(id) => {
                self.range(id).only_value().map_or(id, |value| self.number(value))
            }
            _ => id,
        }
    }

    pub fn is_number(&self, id: Id) -> bool {
        self.shape(id).scalar().spelling == super::shape::Spelling::Number
    }

    /// False only if the assumptions contradict this condition or one another.
    pub fn allows(&mut self, condition: Id) -> bool {
        self.has_case(condition, &mut { MAX_CASES })
    }

    fn has_case(&mut self, condition: Id, cases: &mut u32) -> bool {
        let length = self.assumed.len();
        self.assume(condition);
        let is_refuted = |(id, outcome): (Id, bool)| match *self.term(id) {
            Term::And(both) => self.truth_of_both(both) == Some(!outcome),
            _ => id == FALSE,
        };
        let found = !self.literals().any(is_refuted)
            && self.open_assumption().filter(|_| *cases > 0).is_none_or(|open| {
                *cases -= 1;
                let opposite = self.not(open);
                self.has_case(open, cases) || self.has_case(opposite, cases)
            });
        self.assumed.truncate(length);
        found
    }

    /// An undecided part of an assumption that could hold in several ways.
    pub fn open_assumption(&self) -> Option<Id> {
        self.literals().find_map(|(id, _)| match *self.term(id) {
            Term::And(both) if self.truth_of_both(both).is_none() => self.open_condition(&both),
            _ => None,
        })
    }

    /// An undecided simple condition that one of these terms depends on. It does not look into
    /// how frozen values came about.
    pub fn open_condition(&self, terms: &[Id]) -> Option<Id> {
        let mut open = self.first_open(terms, true)?;
        // A choice that was just made within a comparison comes before the comparison.
        while let Term::Compare(_, pair) = self.term(open)
            && let Some(inner) = self.first_open(pair, false)
        {
            open = inner;
        }
        Some(open)
    }

    fn first_open(&self, terms: &[Id], opens_frozen_choices: bool) -> Option<Id> {
        let (mut pending, mut seen) =
            (Vec::from_iter(terms.iter().rev().copied()), HashSet::default());
        while let Some(id) = pending.pop() {
            let term = self.term(id);
            match term {
                Term::Compare(..) | Term::SameText(_) | Term::Holds(_)
                    if self.truth(id).is_none() =>
                {
                    return Some(id);
                }
                Term::Compare(..) | Term::SameText(_) | Term::Holds(_) => {}
                Term::And(both) if self.truth_of_both(*both).is_some() => {}
                Term::Unknown(..) | Term::Sum(_) | Term::Arithmetic(..) if self.is_frozen(id) => {}
                Term::Choice(_) if self.is_frozen(id) && !opens_frozen_choices => {}
                _ => pending
                    .extend(term.operands().into_iter().rev().filter(|inner| seen.insert(*inner))),
            }
        }
        None
    }
}
