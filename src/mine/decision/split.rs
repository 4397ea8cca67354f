//! The tests that divide a class, and the choice of the best.

use indexmap::IndexMap;
use itertools::Itertools;

use super::Factor;
use super::samples::{Aspect, Samples, numbered};
use crate::relation::Datum;
use crate::xml::{format_number, parse_number};
use crate::xpath::syntax::{Op, literal};

/// A value is singled out only if this many samples have it.
const MIN_SUPPORT: f64 = 3.0;

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    /// A factor's [`size`] is less than a limit, or at most that.
    Below(usize, Op, f64, Measure),
    Is(usize, Datum),
    /// One number is less than another.
    Less(usize, usize),
    Equal(usize, usize),
}

/// What the size of a value is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Measure {
    Number,
    Length,
    /// Those of a date or a time, since XPath 1.0 orders nothing but numbers.
    Digits,
}

pub struct Split {
    pub test: Test,
    /// A sample that passes the test and one that fails it, as close as any.
    pub sides: [usize; 2],
    output: usize,
    is_choice: bool,
}

fn size(value: &Datum) -> Option<(f64, Measure)> {
    let size = match value {
        Datum::Number(number) => (*number, Measure::Number),
        Datum::List(list) => (list.elements().count() as f64, Measure::Length),
        Datum::Text(text) => {
            (parse_number(&text.as_str().replace(['-', ':', 'T'], "")), Measure::Digits)
        }
        _ => return None,
    };
    size.0.is_finite().then_some(size)
}

impl Test {
    pub fn holds(&self, inputs: &[Datum]) -> bool {
        match *self {
            Self::Below(factor, op, limit, _) => {
                size(&inputs[factor]).is_some_and(|(size, _)| op.holds(size, limit))
            }
            Self::Is(factor, ref value) => inputs[factor] == *value,
            Self::Less(left, right) => inputs[left].number() < inputs[right].number(),
            Self::Equal(left, right) => inputs[left] == inputs[right],
        }
    }

    /// The factors along which its border can be bisected.
    pub fn ordered_factors(&self) -> Vec<usize> {
        match *self {
            Self::Below(factor, ..) => vec![factor],
            Self::Less(left, right) => vec![left, right],
            _ => Vec::new(),
        }
    }

    fn xpath(&self, holds: bool, factors: &[Factor]) -> String {
        let name = |factor: &usize| format!("${}", factors[*factor].name);
        let (equals, less) = if holds { ("=", "<") } else { ("!=", ">=") };
        match self {
            Self::Below(factor, op, limit, measure) => {
                let size = match measure {
                    Measure::Number => name(factor),
                    Measure::Length => format!("count({})", name(factor)),
                    Measure::Digits => format!("translate({}, '-:T', '')", name(factor)),
                };
                let at_most = if holds { "<=" } else { ">" };
                let symbol = if *op == Op::Less { less } else { at_most };
                format!("{size} {symbol} {}", format_number(*limit))
            }
            Self::Is(factor, Datum::Boolean(value)) if *value == holds => name(factor),
            Self::Is(factor, Datum::Boolean(_)) => format!("not({})", name(factor)),
            Self::Is(factor, value) => {
                let Some(text) = value.text() else {
                    return format!("string({}) {equals} ''", name(factor));
                };
                let all = factors[*factor].space.and_then(|space| space.all()).unwrap_or_default();
                match all.iter().filter(|other| **other != text).exactly_one() {
                    Ok(other) if !holds => format!("{} = {}", name(factor), literal(other)),
                    _ => format!("{} {equals} {}", name(factor), literal(&text)),
                }
            }
            Self::Less(left, right) => format!("{} {less} {}", name(left), name(right)),
            Self::Equal(left, right) => format!("{} {equals} {}", name(left), name(right)),
        }
    }
}

/// The tests on the way to a class, without those that a later one implies.
pub fn conjunction(tests: &[(Test, bool)], factors: &[Factor]) -> String {
    let implies = |later: &(Test, bool), earlier: &(Test, bool)| match (later, earlier) {
        ((Test::Below(a, ..), one), (Test::Below(b, ..), other)) => a == b && one == other,
        ((Test::Is(a, _), true), (Test::Is(b, _) | Test::Below(b, ..), _)) => a == b,
        _ => false,
    };
    let needed = tests.iter().enumerate();
    let needed = needed.filter(|(at, test)| !tests[at + 1..].iter().any(|it| implies(it, test)));
    let clauses = needed.map(|(_, (test, holds))| test.xpath(*holds, factors));
    clauses.reduce(|all, next| format!("{all} and {next}")).unwrap_or_else(|| "true()".into())
}

impl Split {
    /// The test that best tells apart the members by an output, if any does at all.
    pub fn best(
        factors: &[Factor],
        samples: &Samples,
        aspect: &Aspect,
        members: &[usize],
    ) -> Option<Self> {
        let labels = numbered(members.iter().map(|&member| aspect.labels[member]));
        let mut search = Search { samples, members, all: tally(&labels), labels, best: None };
        for &factor in &aspect.decided_by {
            search.limits(factor, factors[factor].space.is_some_and(|space| space.is_ordered()));
            search.values(factor);
        }
        let numbers = |&factor: &usize| search.column(factor).map(Datum::number).collect();
        let columns: Vec<Option<Vec<f64>>> = aspect.decided_by.iter().map(numbers).collect();
        for ((&left, a), (&right, b)) in aspect.decided_by.iter().zip(&columns).tuple_combinations()
        {
            match (a, b) {
                (Some(a), Some(b)) => search.numbers([left, right], a, b),
                (None, None) => search.texts(left, right),
                _ => {}
            }
        }
        let test = search.best?.1;
        let sides = nearest(&test, samples, aspect, members)?;
        Some(Self { test, sides, output: aspect.output, is_choice: aspect.is_choice })
    }

    /// Whether two samples agree on the output that it is about.
    pub fn is_alike(&self, samples: &Samples, one: usize, other: usize) -> bool {
        let [one, other] = [one, other].map(|sample| &samples.outputs[self.output][sample]);
        if self.is_choice { one == other } else { one.is_some() == other.is_some() }
    }
}

/// If there is one, a pair that differs in one input alone, and in the output.
fn nearest(
    test: &Test,
    samples: &Samples,
    aspect: &Aspect,
    members: &[usize],
) -> Option<[usize; 2]> {
    let position = |&member: &usize| {
        let size = |factor: usize| size(&samples.inputs[member][factor]).map_or(0.0, |it| it.0);
        match *test {
            Test::Below(factor, _, limit, _) => (size(factor) - limit).abs(),
            Test::Less(left, right) => (size(left) - size(right)).abs(),
            _ => 0.0,
        }
    };
    let side = |holds: bool| {
        let side = members.iter().copied().filter(|&it| test.holds(&samples.inputs[it]) == holds);
        side.min_by(|a, b| position(a).total_cmp(&position(b)))
    };
    let holds = |sample: usize| test.holds(&samples.inputs[sample]);
    let crossings = samples.moves.iter().map(|&(from, _, to)| [from, to]).filter(|&[from, to]| {
        aspect.labels[from] != aspect.labels[to]
            && holds(from) != holds(to)
            && [from, to].iter().all(|sample| members.binary_search(sample).is_ok())
    });
    let width = |pair: &[usize; 2]| pair.iter().map(position).sum::<f64>();
    crossings
        .min_by(|a, b| width(a).total_cmp(&width(b)))
        .or_else(|| Some([side(true)?, side(false)?]))
}

struct Search<'a> {
    samples: &'a Samples,
    members: &'a [usize],
    /// For each member.
    labels: Vec<u32>,
    /// How many members have each label.
    all: Vec<f64>,
    best: Option<(f64, Test)>,
}

fn tally(labels: &[u32]) -> Vec<f64> {
    let mut counts = vec![0.0; labels.iter().max().map_or(0, |&most| most as usize + 1)];
    labels.iter().for_each(|&label| counts[label as usize] += 1.0);
    counts
}

impl<'a> Search<'a> {
    fn column(&self, factor: usize) -> impl Iterator<Item = &'a Datum> + use<'a> {
        let inputs = &self.samples.inputs;
        self.members.iter().map(move |&member| &inputs[member][factor])
    }

    /// Keeps a test that lowers Gini's impurity more than any so far, given who passes it.
    fn offer(&mut self, passing: &[f64], test: impl FnOnce() -> Test) {
        fn purity(counts: impl Iterator<Item = f64> + Clone) -> f64 {
            counts.clone().map(|count| count * count).sum::<f64>() / counts.sum::<f64>()
        }
        let failing = self.all.iter().zip(passing).map(|(all, passing)| all - passing);
        let gain =
            purity(passing.iter().copied()) + purity(failing) - purity(self.all.iter().copied());
        if gain > self.best.as_ref().map_or(0.0, |best| best.0) + 1e-9 {
            self.best = Some((gain, test()));
        }
    }

    /// Offers a test, given whether each member passes it.
    fn offer_test(&mut self, test: Test, passes: impl Iterator<Item = bool>) {
        let mut passing = vec![0.0; self.all.len()];
        for (passes, &label) in passes.zip(&self.labels) {
            passing[label as usize] += f64::from(passes);
        }
        self.offer(&passing, || test);
    }

    fn limits(&mut self, factor: usize, is_ordered: bool) {
        let sizes = self
            .column(factor)
            .map(|it| size(it).filter(|it| is_ordered || it.1 != Measure::Digits));
        let Some(sizes) = sizes.collect::<Option<Vec<_>>>() else { return };
        let sorted = sizes
            .into_iter()
            .zip(self.labels.clone())
            .sorted_unstable_by(|a, b| a.0.0.total_cmp(&b.0.0));
        let mut passing = vec![0.0; self.all.len()];
        for (((low, measure), label), ((high, _), _)) in sorted.tuple_windows() {
            passing[label as usize] += 1.0;
            if low < high {
                self.offer(&passing, || match roundness(low) < roundness(high) {
                    true => Test::Below(factor, Op::LessOrEqual, low, measure),
                    false => Test::Below(factor, Op::Less, high, measure),
                });
            }
        }
    }

    fn values(&mut self, factor: usize) {
        let mut tallies = IndexMap::new();
        for (value, &label) in self.column(factor).zip(&self.labels) {
            if !matches!(value, Datum::List(_) | Datum::Record(_)) {
                let entry = tallies.entry(value.text());
                entry.or_insert_with(|| (value, vec![0.0; self.all.len()])).1[label as usize] +=
                    1.0;
            }
        }
        for (value, passing) in tallies.into_values() {
            if passing.iter().sum::<f64>() >= MIN_SUPPORT {
                self.offer(&passing, || Test::Is(factor, value.clone()));
            }
        }
    }

    fn numbers(&mut self, [left, right]: [usize; 2], lefts: &[f64], rights: &[f64]) {
        let pairs = || lefts.iter().zip(rights);
        self.offer_test(Test::Less(left, right), pairs().map(|(a, b)| a < b));
        self.offer_test(Test::Less(right, left), pairs().map(|(a, b)| b < a));
        self.offer_test(Test::Equal(left, right), pairs().map(|(a, b)| a == b));
    }

    fn texts(&mut self, left: usize, right: usize) {
        if [left, right].iter().all(|&it| self.column(it).all(|it| matches!(it, Datum::Text(_)))) {
            let passes = self.column(left).zip(self.column(right)).map(|(a, b)| a == b);
            self.offer_test(Test::Equal(left, right), passes);
        }
    }
}

/// Less for the one of two neighbours that a person would more likely have written.
fn roundness(number: f64) -> (usize, bool) {
    let digits = format_number(number.abs());
    (digits.trim_end_matches('0').len(), !digits.ends_with('5'))
}
