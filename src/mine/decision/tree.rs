//! A decision tree for some outputs.

use itertools::Itertools;

use super::samples::{Aspect, Samples};
use super::split::{Split, Test};
use super::{Factor, Outcome};

const MAX_CLASSES: usize = 32;
/// The most tests in a row for one output.
const MAX_DEPTH: usize = 8;
/// A class is divided only if that explains the output for this share of its members.
const MIN_EXPLAINED: f64 = 0.6;
/// An output is taken for a copy of an input only in a class with this many members.
const MIN_COPIES: usize = 8;

pub struct Tree {
    pub splits: Vec<Split>,
    pub leaves: Vec<Leaf>,
}

pub struct Leaf {
    pub tests: Vec<(Test, bool)>,
    pub members: Vec<usize>,
    /// Members that differ from each other in some output.
    pub unlike: Vec<usize>,
    pub outcomes: Vec<(String, Outcome)>,
}

/// The tests on the way to a class, and its members.
type Branch = (Vec<(Test, bool)>, Vec<usize>);

impl Tree {
    /// Divides the samples by each output in turn, where that is not yet explained.
    pub fn fit(factors: &[Factor], samples: &Samples, aspects: &[&Aspect]) -> Self {
        let mut splits = Vec::new();
        let mut branches = vec![(Vec::new(), (0..samples.inputs.len()).collect_vec())];
        for aspect in aspects {
            let mut grower = Grower { factors, samples, aspect, splits: &mut splits };
            branches = branches.into_iter().flat_map(|branch| grower.grow(branch, 0).0).collect();
        }
        let leaf = |(tests, members): Branch| {
            let labels = |&member: &usize| aspects.iter().map(|it| it.labels[member]).collect_vec();
            let unlike = members.iter().copied().rev().unique_by(labels).collect();
            let outcomes = aspects.iter().map(|aspect| {
                let name = samples.outputs.keys()[aspect.output].clone();
                (name, outcome(factors, samples, aspect, &members))
            });
            Leaf { outcomes: outcomes.collect(), tests, members, unlike }
        };
        Self { splits, leaves: branches.into_iter().map(leaf).collect() }
    }
}

struct Grower<'a> {
    factors: &'a [Factor<'a>],
    samples: &'a Samples,
    aspect: &'a Aspect,
    splits: &'a mut Vec<Split>,
}

impl Grower<'_> {
    /// The classes within a branch, and for how many of its members they explain the output.
    fn grow(&mut self, (tests, members): Branch, depth: usize) -> (Vec<Branch>, usize) {
        let Self { factors, samples, aspect, .. } = *self;
        let (size, earlier) = (members.len(), self.splits.len());
        if outcome(factors, samples, aspect, &members) != Outcome::Unexplained {
            return (vec![(tests, members)], size);
        }
        let has_room = depth < MAX_DEPTH && earlier + 1 < MAX_CLASSES;
        if let Some(split) =
            has_room.then(|| Split::best(factors, samples, aspect, &members)).flatten()
        {
            let test = split.test.clone();
            self.splits.push(split);
            let [passing, failing] = [true, false].map(|holds| {
                let side = members.iter().filter(|&&it| test.holds(&samples.inputs[it]) == holds);
                let tests = tests.iter().cloned().chain([(test.clone(), holds)]);
                self.grow((tests.collect(), side.copied().collect()), depth + 1)
            });
            let explained = passing.1 + failing.1;
            if explained as f64 >= MIN_EXPLAINED * size as f64 {
                return ([passing.0, failing.0].concat(), explained);
            }
        }
        self.splits.truncate(earlier);
        (vec![(tests, members)], 0)
    }
}

fn outcome(factors: &[Factor], samples: &Samples, aspect: &Aspect, members: &[usize]) -> Outcome {
    let mut values = members.iter().map(|&member| &samples.outputs[aspect.output][member]);
    let has_support = members.len() >= MIN_COPIES;
    match (values.all_equal_value().ok(), samples.source(aspect.output, members)) {
        (Some(None), _) => Outcome::Absent,
        (Some(Some(text)), _) if aspect.is_choice || has_support => {
            Outcome::Constant(text.to_string())
        }
        (_, Some(factor)) if has_support => Outcome::Input(factors[factor].name.clone()),
        _ if members.iter().map(|&member| aspect.labels[member]).all_equal() => Outcome::Computed,
        _ => Outcome::Unexplained,
    }
}
