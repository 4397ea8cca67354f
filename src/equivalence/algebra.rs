//! Arithmetic, comparison and choice of symbolic values, with XPath's semantics.

use super::logic::Logic;

use super::shape::{Scalar, Shape, Spelling, schema_number};
use super::term::{FALSE, Id, Sum, TRUE, Term};
use crate::xml::parse_number;
use crate::xpath::syntax::Op;

impl Logic {
    /// The number that XML Schema reads from a text.
    pub fn schema_number(&mut self, text: Id) -> Id {
        let text = self.settle(text);
        let number = match self.term(text) {
            _ if self.is_number(text) => return text,
            Term::Text(text) => return self.terms.number(schema_number(&text.clone())),
            _ => Shape::number(self.bounds(text)),
        };
        let number = self.unknown("value", &[text], number);
        self.settle(number)
    }

    /// XPath's `number()` of a text.
    pub fn xpath_number(&mut self, text: Id) -> Id {
        let text = self.settle(text);
        let Scalar { range, spelling, .. } = *self.shape(text).scalar();
        match (self.word(text), spelling) {
            (Some(word), _) => self.number(parse_number(&word)),
            (_, Spelling::Number) if self.range(text).magnitude().is_finite() => text,
            (_, Spelling::Plain) => self.schema_number(text),
            _ => {
                let number = self.unknown("number", &[text], Shape::number(range.or_nan()));
                self.settle(number)
            }
        }
    }

    /// Whether two texts surely have the same value, as XML Schema reads numbers.
    pub fn is_same_number(&mut self, a: Id, b: Id) -> bool {
        // Conditions speak of XPath's reading, which is the schema's wherever it is not NaN.
        let [a, b] = [a, b].map(|text| {
            let number = self.xpath_number(text);
            if self.range(number).nan { self.schema_number(text) } else { number }
        });
        let differs = self.compare(Op::NotEqual, a, b);
        a == b || !self.is_possible(differs)
    }

    /// A value's shape, with the range that a number has under the assumptions.
    pub fn narrowest_shape(&mut self, value: Id) -> Shape {
        if !self.is_number(value) {
            return self.shape(value).clone();
        }
        let (range, zero) = (self.range(value), self.number(0.0));
        // The sign is what survives the widening of a range.
        let is_negative = self.compare(Op::Less, value, zero);
        let may_be_negative = is_negative != FALSE && self.is_possible(is_negative);
        Shape::number(if may_be_negative { range } else { range.without_negatives() })
    }

    /// A number as a sum, if it is an integer that is small enough to calculate with exactly.
    fn exact(&self, number: Id) -> Option<Sum> {
        (self.is_number(number) && self.range(number).is_exact()).then(|| self.as_sum(number))?
    }

    fn as_sum(&self, number: Id) -> Option<Sum> {
        match self.term(number) {
            Term::Sum(sum) => Some(sum.clone()),
            Term::Number(bits) => {
                let value = f64::from_bits(*bits);
                (self.bounds(number).is_exact() && !value.is_nan())
                    .then(|| Sum::constant(value as i64))
            }
            _ => self.is_number(number).then(|| Sum { constant: 0, parts: vec![(number, 1)] }),
        }
    }

    fn total(&mut self, mut sum: Sum) -> Id {
        sum.parts.retain(|&(id, factor)| factor != 0 || self.range(id).nan);
        match (sum.constant, &*sum.parts) {
            (constant, []) => self.number(constant as f64),
            (0, &[(only, 1)]) => only,
            _ => self.make(Term::Sum(sum)),
        }
    }

    /// Whether an operation on these numbers is surely not rounded.
    pub fn is_exact(&self, op: Op, a: Id, b: Id) -> bool {
        let (a, b) = (self.range(a), self.range(b));
        a.is_exact() && b.is_exact() && a.calculate(op, b).is_exact()
    }

    /// The caller deals with a divisor that may be zero, whose sign would matter.
    pub fn calculate(&mut self, op: Op, a: Id, b: Id) -> Id {
        let (a, b) = (self.settle(a), self.settle(b));
        let result = match (op, self.constant(a), self.constant(b)) {
            (_, Some(a), Some(b)) => self.number(op.calculate(a, b)),
            (Op::Add | Op::Subtract, _, Some(0.0)) | (Op::Multiply | Op::Divide, _, Some(1.0)) => a,
            (Op::Add, Some(0.0), _) | (Op::Multiply, Some(1.0), _) => b,
            _ if let Some(sum) = self.exact_result(op, a, b) => self.total(sum),
            (Op::Add | Op::Multiply, ..) => self.make(Term::Arithmetic(op, [a.min(b), a.max(b)])),
            _ => self.make(Term::Arithmetic(op, [a, b])),
        };
        self.settle(result)
    }

    /// The result of `floor`, `ceiling` or `round`.
    pub fn rounded(&mut self, function: &str, number: Id) -> Id {
        let range = self.bounds(number);
        match (function, self.constant(number)) {
            _ if range.whole => number,
            ("floor", Some(constant)) => self.number(constant.floor()),
            ("ceiling", Some(constant)) => self.number(constant.ceil()),
            _ => {
                let function = self.text(function);
                self.unknown("rounded", &[function, number], Shape::number(range.rounded()))
            }
        }
    }

    fn exact_result(&self, op: Op, a: Id, b: Id) -> Option<Sum> {
        let (left, right) =
            self.is_exact(op, a, b).then(|| self.as_sum(a).zip(self.as_sum(b)))??;
        match op {
            Op::Add => left.plus(1, &right),
            Op::Subtract => left.plus(-1, &right),
            Op::Multiply if right.parts.is_empty() => Sum::default().plus(right.constant, &left),
            Op::Multiply if left.parts.is_empty() => Sum::default().plus(left.constant, &right),
            _ => None,
        }
    }

    /// Compares numbers, in a form that puts a constant on the right and one term on the left.
    pub fn compare(&mut self, op: Op, a: Id, b: Id) -> Id {
        let (a, b) = (self.settle(a), self.settle(b));
        let gap = self.exact(a).zip(self.exact(b)).and_then(|(a, b)| a.plus(-1, &b));
        let term = match gap.as_ref().map(|gap| (gap.constant, &*gap.parts)) {
            Some((constant, &[(only, factor)])) if factor != 0 => {
                let bound = self.number(-constant as f64 / factor as f64);
                Term::Compare(if factor < 0 { op.mirrored() } else { op }, [only, bound])
            }
            _ if (self.constant(a).is_some(), a) > (self.constant(b).is_some(), b) => {
                Term::Compare(op.mirrored(), [b, a])
            }
            _ => Term::Compare(op, [a, b]),
        };
        let comparison = self.make(term);
        self.settle(comparison)
    }

    pub fn same_text(&mut self, a: Id, b: Id) -> Id {
        let (a, b) = (self.settle(a), self.settle(b));
        let pair = match (self.word(a), self.word(b)) {
            _ if a == b => return TRUE,
            (Some(a), Some(b)) => return Id::from(a == b),
            (Some(_), None) => [b, a],
            (None, Some(_)) => [a, b],
            (None, None) => [a.min(b), a.max(b)],
        };
        let same = self.make(Term::SameText(pair));
        self.settle(same)
    }

    /// The condition that is `a` where another holds, and `b` elsewhere.
    pub fn choose_condition(&mut self, condition: Id, a: Id, b: Id) -> Id {
        if a == b {
            return a;
        }
        let opposite = self.not(condition);
        let (a, b) = (self.and(condition, a), self.and(opposite, b));
        self.or(a, b)
    }

    pub fn choose(&mut self, condition: Id, a: Id, b: Id) -> Id {
        self.merge(condition, a, b, None)
    }

    /// The value after a branch. What both sides added to the value `before` is kept apart from
    /// it, so that it is the same term whatever came earlier.
    pub fn merge(&mut self, condition: Id, a: Id, b: Id, before: Option<Id>) -> Id {
        match (condition, self.term(condition), self.term(a), self.term(b)) {
            _ if a == b => a,
            (TRUE, ..) => a,
            (FALSE, ..) => b,
            (_, &Term::Not(inner), ..) => self.merge(inner, b, a, before),
            (_, _, Term::Element(name, first, these), Term::Element(other, second, those))
                if name == other && these.len() == those.len() =>
            {
                let (name, first, second, these, those) =
                    (*name, *first, *second, these.clone(), those.clone());
                let earlier = match before.map(|before| self.term(before)) {
                    Some(Term::Element(_, _, children)) => children.clone(),
                    _ => Vec::new(),
                };
                let children = (0..these.len()).map(|at| {
                    self.merge(condition, these[at], those[at], earlier.get(at).copied())
                });
                let children = children.collect();
                let attributes = self.choose(condition, first, second);
                self.make(Term::Element(name, attributes, children))
            }
            _ => {
                let sum = before.and_then(|before| self.merged_sum(condition, a, b, before));
                sum.unwrap_or_else(|| self.make(Term::Choice([condition, a, b])))
            }
        }
    }

    fn merged_sum(&mut self, condition: Id, a: Id, b: Id, before: Id) -> Option<Id> {
        let base = self.exact(before)?;
        let mut added = |side: Id| {
            let side =
                self.exact(side).filter(|side| base.parts.iter().all(|part| side.has(part.0)))?;
            let mut added = side.plus(-1, &base)?;
            added.parts.retain(|&(id, factor)| factor != 0 || !base.has(id));
            Some(self.total(added))
        };
        let (a, b) = (added(a)?, added(b)?);
        let added = self.choose(condition, a, b);
        let sum = base.plus(1, &self.exact(added)?)?;
        Some(self.total(sum))
    }
}
