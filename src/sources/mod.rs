//! Source tests beyond the suite's: its own tests with other values for their inputs.

mod borders;
mod range;
mod shrink;

use std::borrow::Cow;

use itertools::Itertools;
use rand::RngExt;
use rand::seq::IndexedRandom;
use rayon::prelude::*;

pub use borders::Border;
pub use range::Range;

use crate::diagnostic::{Diagnostic, Result};
use crate::relation::{Datum, MAX_TESTS, Member, Observed, Relations, Trial};
use crate::runner::{Runner, Terms};
use crate::subject::Subject;
use crate::suite::Test;
use crate::values::{Rng, rng};

/// How many of the suite's tests serve as patterns.
const MAX_PATTERNS: usize = 512;
/// How many sources are run in search of one that forms a group.
const MAX_DRAWS: usize = 40;
/// How often values are drawn again to meet `when`, before a source is run.
const MAX_REDRAWS: usize = 200;

pub struct Generator<'a> {
    relations: &'a Relations,
    runner: &'a dyn Runner,
    /// The suite's tests that have inputs, with their values.
    patterns: Vec<(Test, Vec<Datum>)>,
    /// For each input, its values; none if another input stands for it.
    pub ranges: Vec<Option<Range<'a>>>,
    /// A source that takes far longer than any of the suite's is of no use.
    pub terms: Terms,
}

impl<'a> Generator<'a> {
    /// `tests` are the suite's, with their outages.
    pub fn new(subject: &'a Subject, tests: &[Test], runner: &'a dyn Runner) -> Result<Self> {
        let (relations, partners) = (&subject.relations, 0..subject.suite.partners.len());
        let is_sound = |test: &&Test| !partners.clone().any(|partner| test.has_outage(partner));
        let spread = tests.iter().step_by(tests.len() / MAX_PATTERNS + 1);
        let patterns =
            tests.iter().unique_by(|it| it.case_name()).chain(spread).unique_by(|it| it.name());
        let patterns = patterns.filter(is_sound).map(|test| {
            let test = relations.prepare(test.clone());
            let inputs = relations.read(&test);
            (test, inputs)
        });
        let patterns =
            patterns.filter(|it| it.1.iter().any(|it| *it != Datum::Missing)).collect_vec();
        if patterns.is_empty() {
            return Err(Diagnostic::new("no test of the suite has an input to vary")
                .help("name places in its messages under [inputs], or give it a data source"));
        }
        let terms = Terms { is_judged: false, ..Terms::ORIGINAL };
        let steps = patterns.par_iter().map(|it| Ok(runner.original(&it.0, terms)?.steps));
        let longest = steps.collect::<Result<Vec<_>>>()?.into_iter().max().unwrap_or(0);
        let terms = Terms { budget: 10 * longest + 10_000, ..terms };
        let ranges = Range::all(subject, &patterns);
        let mut generator = Self { relations, runner, patterns, ranges, terms };
        for input in 0..generator.ranges.len() {
            generator.tame(input)?;
        }
        Ok(generator)
    }

    /// Keeps a number near the suite's values if a large one makes the run too long.
    fn tame(&mut self, input: usize) -> Result<()> {
        let Some(large) = self.ranges[input].as_ref().and_then(Range::large) else { return Ok(()) };
        let holder = self.patterns.iter().find(|pattern| pattern.1[input] != Datum::Missing);
        let Some((pattern, _)) = holder else { return Ok(()) };
        if self.run_with(pattern, pattern.name(), &[(input, Datum::Number(large))])?.is_none() {
            self.ranges[input].iter_mut().for_each(Range::keep_near);
        }
        Ok(())
    }

    /// This many sources, aimed at each relation's `when` in turn.
    pub fn sources(&self, count: usize, seed: u64) -> Result<Vec<Test>> {
        if count > MAX_TESTS {
            return Err(Diagnostic::new(format!("at most {MAX_TESTS} sources can be generated")));
        }
        let source = |index: usize| {
            let relation = index.checked_rem(self.relations.all().len());
            let (name, rng) = (format!("Generated {}", index + 1), &mut stream(seed, index));
            let mut last = None;
            for _ in 0..MAX_DRAWS {
                let Some(source) = self.draw(relation, &name, rng)? else { continue };
                last = Some(source.test.clone().into_owned());
                let single = relation.filter(|&it| self.relations.all()[it].sources == 1);
                let Some(relation) = single else { break };
                if self.attempt(relation, [source], seed)?.is_some_and(|trial| {
                    trial.verdict().is_some() && trial.invalid_follow_up().is_none()
                }) {
                    break;
                }
            }
            Ok(last)
        };
        let sources: Vec<Result<_>> = (0..count).into_par_iter().map(source).collect();
        sources.into_iter().flatten_ok().collect()
    }

    /// A random source and its run, if possible one whose inputs meet a relation's `when`.
    /// None if the values drawn cannot be sent, or make the run too long.
    pub fn draw(
        &self,
        relation: Option<usize>,
        name: &str,
        rng: &mut Rng,
    ) -> Result<Option<Member<'a>>> {
        let needs = relation.map_or_else(Vec::new, |it| self.relations.all()[it].needs(0));
        let fits =
            |it: &&(Test, Vec<Datum>)| needs.iter().all(|&need| it.1[need] != Datum::Missing);
        let mut choices =
            std::iter::repeat_with(|| self.patterns.choose(rng)).take(MAX_DRAWS).flatten();
        let found = choices.find(fits).or_else(|| self.patterns.iter().find(fits));
        let (pattern, own) = found.unwrap_or(&self.patterns[0]);
        let mut values = own.clone();
        // Chance alone seldom puts several inputs at their edges at once.
        let is_corner = rng.random_ratio(1, 3);
        let redraw = |input: usize, values: &mut [Datum], rng: &mut Rng| {
            if let Some(range) =
                self.ranges[input].as_ref().filter(|_| own[input] != Datum::Missing)
            {
                let edge = is_corner.then(|| range.edge(rng)).flatten();
                values[input] = edge.unwrap_or_else(|| range.draw(rng));
            }
        };
        (0..own.len()).for_each(|input| redraw(input, &mut values, rng));
        for round in 0..MAX_REDRAWS {
            let Some(inputs) = relation.and_then(|it| self.relations.unmet(it, pattern, &values))
            else {
                break;
            };
            let (Some(&input), Some(&other)) = (inputs.choose(rng), inputs.choose(rng)) else {
                break;
            };
            // Two inputs are seldom equal by chance.
            match self.ranges[input].as_ref().filter(|_| round % 4 == 3) {
                Some(range) if range.allows(&values[other]) => {
                    values[input] = values[other].clone()
                }
                _ => redraw(input, &mut values, rng),
            }
        }
        let changes = values.into_iter().enumerate().filter(|(input, value)| *value != own[*input]);
        self.run_with(pattern, name, &changes.collect_vec())
    }

    fn run_with(
        &self,
        pattern: &Test,
        name: &str,
        changes: &[(usize, Datum)],
    ) -> Result<Option<Member<'a>>> {
        self.relations.vary(pattern, name, changes).map_or(Ok(None), |test| self.run(test))
    }

    /// A test with its inputs and outputs. None if its run is too long.
    pub fn run(&self, test: Test) -> Result<Option<Member<'a>>> {
        Ok(self.observe(&test)?.map(|observed| Member {
            inputs: self.relations.read(&test).into(),
            test: Cow::Owned(test),
            observed: Cow::Owned(observed),
        }))
    }

    fn observe(&self, test: &Test) -> Result<Option<Observed>> {
        let run = self.runner.original(test, self.terms)?;
        Ok((!run.is_cut_short).then(|| self.relations.observe(run.output())))
    }

    /// The group of these sources. None if they lack an input that the relation needs, or a
    /// follow-up's run is too long.
    pub fn attempt<'b>(
        &'b self,
        relation: usize,
        sources: impl IntoIterator<Item = Member<'b>, IntoIter: Clone>,
        seed: u64,
    ) -> Result<Option<Trial<'b>>> {
        let (sources, mut is_too_long) = (sources.into_iter(), false);
        for (index, source) in sources.clone().enumerate() {
            let needs = self.relations.all()[relation].needs(index);
            if needs.into_iter().any(|input| source.inputs[input] == Datum::Missing) {
                return Ok(None);
            }
        }
        let trial = self.relations.attempt(relation, sources, seed, |test, _| {
            let observed = self.observe(test)?;
            is_too_long |= observed.is_none();
            Ok(observed.unwrap_or_else(|| self.relations.observe(&Default::default())))
        })?;
        Ok((!is_too_long).then_some(trial))
    }
}

/// The chance of one of many things that are drawn in parallel.
pub fn stream(seed: u64, index: usize) -> Rng {
    rng(seed.rotate_left(32) ^ index as u64)
}
