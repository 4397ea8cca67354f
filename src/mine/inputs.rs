//! The inputs that are varied, and the tests that send them.

use itertools::Itertools;
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::Value;

use super::decision::Factor;
use crate::baseline::with_history;
use crate::diagnostic::{Diagnostic, Result};
use crate::relation::{Datum, Sort};
use crate::results::Example;
use crate::runner::{Embedded, Terms};
use crate::sources::{Generator, Range, stream};
use crate::subject::Subject;
use crate::suite::Test;
use crate::values::Rng;
use crate::xml::Element;

/// The input that says which case of the suite scripts the conversation.
const CASE: &str = "testCase";
/// How many of the suite's tests are run as they are.
const MAX_OWN_TESTS: usize = 200;
/// Simplifying one input may let another be simplified further, this many times over.
const SHRINK_PASSES: usize = 3;

pub struct Inputs<'a> {
    pub subject: &'a Subject,
    pub runner: &'a Embedded,
    /// Those of the `ranges`, then [`CASE`] if several cases have inputs.
    pub names: Vec<String>,
    /// Each with its index among the subject's inputs.
    ranges: Vec<(usize, Range<'a>)>,
    /// A test of each case that has inputs, with its values.
    cases: Vec<(Test, Vec<Datum>)>,
    own: Vec<Test>,
    pub terms: Terms,
    seed: u64,
}

/// A test with the values of its inputs, which are missing in one of the suite's own.
#[derive(Clone)]
pub struct Trial {
    pub test: Test,
    pub values: Vec<Datum>,
}

impl<'a> Inputs<'a> {
    pub fn new(subject: &'a Subject, runner: &'a Embedded, seed: u64) -> Result<Self> {
        let (all, relations) = (subject.suite.tests()?, &subject.relations);
        let spread = all.iter().step_by(all.len() / MAX_OWN_TESTS + 1);
        let some = all.iter().unique_by(|test| test.case_name()).chain(spread);
        let own = with_history(some.unique_by(|it| it.name()).cloned().collect(), subject, runner)?;
        let Generator { ranges, terms, .. } = Generator::new(subject, &own, runner)?;
        let ranges =
            ranges.into_iter().enumerate().filter_map(|(at, it)| Some((at, it?))).collect_vec();
        let is_sound =
            |test: &&Test| (0..subject.suite.partners.len()).all(|it| !test.has_outage(it));
        let prepared = own.iter().filter(is_sound).map(|test| relations.prepare(test.clone()));
        let cases =
            prepared.map(|test| (relations.read(&test), test)).map(|(values, test)| (test, values));
        let cases = cases.filter(|(_, values)| values.iter().any(|it| *it != Datum::Missing));
        let cases = cases.unique_by(|(test, _)| test.case_name().to_owned()).collect_vec();
        let names = ranges.iter().map(|(_, range)| range.input.name.clone());
        let names = names.chain((cases.len() > 1).then(|| CASE.into())).collect();
        Ok(Self { subject, runner, names, ranges, cases, own, terms, seed })
    }

    pub fn factors(&self) -> Vec<Factor<'_>> {
        let space = |at: usize| self.ranges.get(at)?.1.space.as_ref();
        let factor = |(at, name): (usize, &String)| Factor { name: name.clone(), space: space(at) };
        self.names.iter().enumerate().map(factor).collect()
    }

    pub fn own_count(&self) -> usize {
        self.own.len()
    }

    /// One of the suite's tests, as it is.
    pub fn own(&self, index: usize) -> Option<Trial> {
        let values = vec![Datum::Missing; self.names.len()];
        Some(Trial { test: self.own.get(index)?.clone(), values })
    }

    /// The values in the suite's tests, which make readable examples, then random ones.
    pub fn starts(&self, count: usize) -> Vec<Vec<Datum>> {
        let rng = &mut stream(!self.seed, 0);
        let mut starts = (0..count).map(|_| self.random(rng)).collect_vec();
        let relations = &self.subject.relations;
        let is_varied =
            |test: &&Test| self.cases.iter().any(|it| it.0.case_name() == test.case_name());
        for (start, test) in starts.iter_mut().zip(self.own.iter().filter(is_varied)) {
            let own = relations.read(&relations.prepare(test.clone()));
            for (value, (input, range)) in start.iter_mut().zip(&self.ranges) {
                if range.allows(&own[*input]) {
                    *value = own[*input].clone();
                }
            }
            start[self.ranges.len()..].fill(Datum::Text(test.case_name().into()));
        }
        starts
    }

    fn random(&self, rng: &mut Rng) -> Vec<Datum> {
        let mut values = self.ranges.iter().map(|(_, range)| range.draw(rng)).collect_vec();
        // Two inputs are seldom equal by chance.
        if !values.is_empty() && rng.random_ratio(1, 4) {
            let [from, to] = [(); 2].map(|()| rng.random_range(0..values.len()));
            let range = &self.ranges[to].1;
            let is_alike = self.ranges[from].1.input.sort() == range.input.sort();
            let is_tame = values[from]
                .number()
                .is_none_or(|it| range.span.is_some_and(|span| it.abs() <= span.1));
            if is_alike
                && is_tame
                && range.space.is_some()
                && !range.input.is_list()
                && range.allows(&values[from])
            {
                values[to] = values[from].clone();
            }
        }
        let case = self.cases.choose(rng).filter(|_| self.cases.len() > 1);
        values.extend(case.map(|case| Datum::Text(case.0.case_name().into())));
        values
    }

    /// The random trial of this number. Every other one shares most values with a known one.
    pub fn draw(&self, index: usize, known: &[Vec<Datum>]) -> Option<Trial> {
        let rng = &mut stream(self.seed, index);
        let mut values = self.random(rng);
        if let Some(near) = known.choose(rng).filter(|_| index % 2 == 1) {
            let kept = values.iter_mut().zip(near).filter(|_| rng.random_ratio(2, 3));
            kept.for_each(|(value, near)| *value = near.clone());
        }
        self.trial(values)
    }

    /// None if the values cannot be sent. Those that the case does not have are left out.
    pub fn trial(&self, values: Vec<Datum>) -> Option<Trial> {
        let case = values.get(self.ranges.len()).map(Datum::to_string);
        let is_chosen =
            |(test, _): &&(Test, _)| case.as_ref().is_none_or(|it| it == test.case_name());
        let (pattern, own) = self.cases.iter().find(is_chosen)?;
        let changes = self.ranges.iter().map(|range| range.0).zip(values.iter().cloned());
        let changes = changes.filter(|(input, _)| own[*input] != Datum::Missing).collect_vec();
        Some(Trial {
            test: self.subject.relations.vary(pattern, "Generated", &changes).ok()?,
            values,
        })
    }

    /// The simplest trial that `keeps` some property of this one, as far as can be found.
    pub fn shrink(&self, mut trial: Trial, keeps: impl Fn(&Trial) -> bool) -> Trial {
        for (at, (_, range)) in (0..SHRINK_PASSES).flat_map(|_| self.ranges.iter().enumerate()) {
            let with = |value: &Datum| {
                let mut values = trial.values.clone();
                values[at] = value.clone();
                self.trial(values).filter(&keeps)
            };
            let simpler = range.shrink(&trial.values[at], |value| with(value).is_some());
            trial = with(&simpler).unwrap_or(trial);
        }
        trial
    }

    pub fn example(&self, values: &[Datum]) -> Example {
        example(&self.names, values)
    }

    /// The values of a stored example.
    pub fn read(&self, example: &Example) -> Result<Vec<Datum>> {
        let read = |(at, name): (usize, &String)| {
            let input = self.ranges.get(at).map(|range| range.1.input);
            Some(match example.get(name)? {
                Value::Null => Datum::Absent,
                Value::Bool(boolean) => Datum::Boolean(*boolean),
                Value::Number(number) => Datum::Number(number.as_f64()?),
                Value::String(text) => match input.map(|it| (it.is_list(), it.sort())) {
                    Some((true, _)) => Datum::List(Element::parse(text).ok()?),
                    Some((_, Sort::Record)) => Datum::Record(Element::parse(text).ok()?),
                    _ => Datum::Text(text.as_str().into()),
                },
                _ => return None,
            })
        };
        let values: Option<Vec<_>> = self.names.iter().enumerate().map(read).collect();
        values.filter(|values| values.len() == example.len()).ok_or_else(|| {
            let (then, now) = (example.keys().join(", "), self.names.join(", "));
            Diagnostic::new(format!("the model has the inputs {then}, but the suite has {now}"))
                .help("use the suite and the settings that the model was mined with")
        })
    }
}

pub fn example(names: &[String], values: &[Datum]) -> Example {
    let stored = |value: &Datum| match value {
        Datum::Missing | Datum::Absent => Value::Null,
        Datum::Boolean(boolean) => Value::from(*boolean),
        Datum::List(tree) | Datum::Record(tree) => tree.to_string().into(),
        Datum::Number(_) => {
            serde_json::from_str(&value.to_string()).unwrap_or_else(|_| value.to_string().into())
        }
        Datum::Text(text) => text.to_string().into(),
    };
    names.iter().cloned().zip(values.iter().map(stored)).collect()
}
