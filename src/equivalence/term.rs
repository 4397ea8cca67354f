//! Symbolic values. Each is stored once, so equal ids mean equal values for every input.

use std::sync::Arc;

use ecow::EcoString;
use indexmap::IndexMap;
use itertools::{EitherOrBoth, Itertools};

use super::range::Range;
use super::shape::{Scalar, Shape};
use crate::xml::{Name, Text};
use crate::xpath::syntax::Op;

pub type Id = u32;

pub const FALSE: Id = 0;
pub const TRUE: Id = 1;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Boolean(bool),
    /// The bits of a double. Used as text, a number stands for its spelling.
    Number(u64),
    /// Text that is not the spelling of a number.
    Text(EcoString),
    Name(Name),
    Sum(Sum),
    Arithmetic(Op, [Id; 2]),
    /// Its name, a term for its attributes, and its children. A leaf has one, its text.
    Element(Name, Id, Vec<Id>),
    /// A condition, the value if it holds, and the value if not.
    Choice([Id; 3]),
    Not(Id),
    And([Id; 2]),
    /// A comparison of numbers.
    Compare(Op, [Id; 2]),
    SameText([Id; 2]),
    /// A condition of which only this is known: it depends on nothing but its term.
    Holds(Id),
    /// A value of which only its shape is known, and that it depends on nothing but these terms.
    Unknown(&'static str, Vec<Id>),
}

impl Term {
    /// The terms whose values it depends on.
    pub fn operands(&self) -> Vec<Id> {
        match self {
            Self::Boolean(_) | Self::Number(_) | Self::Text(_) | Self::Name(_) => Vec::new(),
            Self::Sum(sum) => sum.parts.iter().map(|part| part.0).collect(),
            Self::Arithmetic(_, pair)
            | Self::And(pair)
            | Self::Compare(_, pair)
            | Self::SameText(pair) => pair.into(),
            Self::Element(_, attributes, children) => [&[*attributes], &children[..]].concat(),
            Self::Choice(all) => all.into(),
            Self::Not(inner) | Self::Holds(inner) => vec![*inner],
            // A predicate's test is about each node in turn, and has no one outcome.
            Self::Unknown("filtered", inputs) => inputs[..1].into(),
            Self::Unknown(_, inputs) => inputs.clone(),
        }
    }
}

/// A sum of multiples of integers, made only where no step of it was rounded, so that the order
/// of its parts does not matter. It is NaN if a part is, even one that counts zero times.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sum {
    pub constant: i64,
    /// Each term with its factor, in the order of their ids.
    pub parts: Vec<(Id, i64)>,
}

impl Sum {
    pub fn constant(constant: i64) -> Self {
        Self { constant, parts: Vec::new() }
    }

    /// `self + factor * other`, or `None` if a factor outgrows what a double holds exactly.
    pub fn plus(&self, factor: i64, other: &Self) -> Option<Self> {
        let add = |own: i64, added: i64| {
            let total = added.checked_mul(factor)?.checked_add(own)?;
            Range::point(total as f64).is_exact().then_some(total)
        };
        let merged = self.parts.iter().merge_join_by(&other.parts, |a, b| a.0.cmp(&b.0));
        let parts = merged.map(|pair| match pair {
            EitherOrBoth::Left(own) => Some(*own),
            EitherOrBoth::Right(added) => Some((added.0, add(0, added.1)?)),
            EitherOrBoth::Both(own, added) => Some((own.0, add(own.1, added.1)?)),
        });
        Some(Self {
            constant: add(self.constant, other.constant)?,
            parts: parts.collect::<Option<_>>()?,
        })
    }

    pub fn has(&self, id: Id) -> bool {
        self.parts.binary_search_by_key(&id, |part| part.0).is_ok()
    }

    pub fn range(&self, range_of: impl Fn(Id) -> Range) -> Range {
        self.parts.iter().fold(Range::point(self.constant as f64), |total, &(id, factor)| {
            total.calculate(
                Op::Add,
                range_of(id).calculate(Op::Multiply, Range::point(factor as f64)),
            )
        })
    }
}

/// What an operator can give, from the ranges of its operands.
pub fn result_range(op: Op, [a, b]: [Id; 2], range_of: impl Fn(Id) -> Range) -> Range {
    let range = range_of(a).calculate(op, range_of(b));
    if op == Op::Multiply && a == b { range.without_negatives() } else { range }
}

type Table = IndexMap<Term, Shape, foldhash::fast::RandomState>;

/// A table of terms. Its clones share those that were in it when it was frozen.
#[derive(Clone)]
pub struct Terms {
    frozen: Arc<Table>,
    own: Table,
}

impl Default for Terms {
    fn default() -> Self {
        let own =
            [false, true].map(|value| (Term::Boolean(value), Shape::ANY)).into_iter().collect();
        Self { frozen: Arc::default(), own }
    }
}

impl Terms {
    pub fn freeze(self) -> Self {
        let mut all = Arc::unwrap_or_clone(self.frozen);
        all.extend(self.own);
        Self { frozen: Arc::new(all), own: Table::default() }
    }

    pub fn is_frozen(&self, id: Id) -> bool {
        (id as usize) < self.frozen.len()
    }

    fn entry(&self, id: Id) -> (&Term, &Shape) {
        let own = || self.own.get_index(id as usize - self.frozen.len());
        self.frozen.get_index(id as usize).or_else(own).expect("ids come from this table")
    }

    pub fn term(&self, id: Id) -> &Term {
        self.entry(id).0
    }

    pub fn shape(&self, id: Id) -> &Shape {
        self.entry(id).1
    }

    pub fn bounds(&self, id: Id) -> Range {
        self.shape(id).scalar().range
    }

    fn insert(&mut self, term: Term, shape: impl FnOnce(&Self, &Term) -> Shape) -> Id {
        let own = || Some(self.frozen.len() + self.own.get_index_of(&term)?);
        let known = self.frozen.get_index_of(&term).or_else(own);
        known.unwrap_or_else(|| {
            let shape = shape(self, &term);
            self.frozen.len() + self.own.insert_full(term, shape).0
        }) as Id
    }

    pub fn make(&mut self, term: Term) -> Id {
        self.insert(term, |terms, term| match term {
            Term::Number(bits) => Shape::number(Range::point(f64::from_bits(*bits))),
            Term::Text(text) => Shape::Scalar(Scalar::word(text)),
            Term::Sum(sum) => Shape::number(sum.range(|id| terms.bounds(id))),
            Term::Arithmetic(op, pair) => {
                Shape::number(result_range(*op, *pair, |id| terms.bounds(id)))
            }
            Term::Element(name, _, children) => Shape::Element(
                *name,
                children.iter().map(|child| terms.shape(*child).clone()).collect(),
            ),
            Term::Choice([_, a, b]) => terms.shape(*a).join(terms.shape(*b)),
            _ => Shape::ANY,
        })
    }

    /// An unknown value. Its shape must follow from its label and inputs alone.
    pub fn unknown(&mut self, label: &'static str, inputs: &[Id], shape: Shape) -> Id {
        self.insert(Term::Unknown(label, inputs.into()), |_, _| shape)
    }

    /// A term that only identifies its label and inputs.
    pub fn key(&mut self, label: &'static str, inputs: &[Id]) -> Id {
        self.unknown(label, inputs, Shape::ANY)
    }

    pub fn holds(&mut self, label: &'static str, inputs: &[Id]) -> Id {
        let key = self.key(label, inputs);
        self.make(Term::Holds(key))
    }

    pub fn number(&mut self, value: f64) -> Id {
        self.make(Term::Number(if value.is_nan() { f64::NAN } else { value + 0.0 }.to_bits()))
    }

    pub fn text(&mut self, text: &str) -> Id {
        match Text::from(text).as_number() {
            Some(number) => self.number(number),
            None => self.make(Term::Text(text.into())),
        }
    }

    pub fn constant(&self, id: Id) -> Option<f64> {
        if let Term::Number(bits) = self.term(id) { Some(f64::from_bits(*bits)) } else { None }
    }

    /// Some value of a shape, which depends on nothing but the key.
    pub fn instance(&mut self, key: Id, shape: &Shape) -> Id {
        match shape {
            Shape::Element(name, children) => {
                let children = children.iter().zip(0..).map(|(child, position)| {
                    let position = self.number(f64::from(position));
                    let key = self.key("child", &[key, position]);
                    self.instance(key, child)
                });
                let children = children.collect();
                let attributes = self.key("attributes", &[key]);
                self.make(Term::Element(*name, attributes, children))
            }
            _ => self.unknown("instance", &[key], shape.clone()),
        }
    }
}
