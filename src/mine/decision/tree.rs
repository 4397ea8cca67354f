//! A decision tree for some outputs.

use std::collections::VecDeque;

use itertools::Itertools;

use super::samples::{Aspect, Samples};
use super::split::{Split, Test};
use super::{Factor, Outcome};

const MAX_CLASSES: usize = 24;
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

impl Tree {
    /// Divides the samples, breadth first, by the first output that is not yet explained.
    pub fn fit(factors: &[Factor], samples: &Samples, aspects: &[&Aspect]) -> Self {
        let mut tree = Self { splits: Vec::new(), leaves: Vec::new() };
        let mut pending = VecDeque::from([(Vec::new(), (0..samples.inputs.len()).collect_vec())]);
        while let Some((tests, members)) = pending.pop_front() {
            let outcomes =
                aspects.iter().map(|it| outcome(factors, samples, it, &members)).collect_vec();
            let open = aspects.iter().zip(&outcomes).filter(|(_, it)| **it == Outcome::Unexplained);
            let mut open = open.filter(|_| tree.splits.len() + 1 < MAX_CLASSES);
            if let Some(split) =
                open.find_map(|(it, _)| Split::best(factors, samples, it, &members))
            {
                let (passing, failing) =
                    members.iter().partition(|&&member| split.test.holds(&samples.inputs[member]));
                for (holds, members) in [(true, passing), (false, failing)] {
                    let tests = tests.iter().cloned().chain([(split.test.clone(), holds)]);
                    pending.push_back((tests.collect(), members));
                }
                tree.splits.push(split);
                continue;
            }
            let labels = |&member: &usize| aspects.iter().map(|it| it.labels[member]).collect_vec();
            let unlike = members.iter().copied().rev().unique_by(labels).collect();
            let name = |aspect: &&Aspect| samples.outputs.keys()[aspect.output].clone();
            let outcomes = aspects.iter().map(name).zip(outcomes).collect();
            tree.leaves.push(Leaf { tests, members, unlike, outcomes });
        }
        tree.leaves.sort_by_key(|leaf| leaf.tests.iter().map(|test| !test.1).collect_vec());
        tree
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
