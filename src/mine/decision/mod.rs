//! The classes of inputs that a black box treats alike.
//!
//! A tree is fitted to the samples so far. Each of its borders is then bisected, and members of each
//! class are changed one input at a time, until the tree stays the same. An input may appear in a
//! condition only once such a change of it has made a difference.

mod behaviour;
mod samples;
mod split;
mod tree;

use itertools::Itertools;
use rand::seq::{IndexedRandom, SliceRandom};

pub use crate::results::Outcome;
pub use behaviour::{Behaviour, REPLY, describe};

use self::samples::{Aspect, Samples};
use self::split::Split;
use self::tree::{Leaf, Tree};
use crate::relation::Datum;
use crate::values::{Rng, Space, rng};
use crate::xml::Text;

const MAX_ROUNDS: usize = 7;
/// How many members of a class are changed in a round, and how many values each input then gets.
const MEMBERS_A_ROUND: usize = 6;
const VALUES_A_ROUND: usize = 3;
/// Outputs that depend on each other share a table, if it has no more than this many behaviours.
const MAX_JOINT: usize = 12;

/// An input, which conditions call `$name`.
pub struct Factor<'a> {
    pub name: String,
    /// With it, a border between numbers or dates is found exactly.
    pub space: Option<&'a Space<'a>>,
}

pub struct Model {
    /// Each divides all the inputs, for the outputs that depend on each other.
    pub tables: Vec<Vec<Class>>,
    /// The factors that change nothing, but for copies of them that are passed on to partners.
    pub irrelevant: Vec<usize>,
    /// The inputs next to each border, on both sides.
    pub borders: Vec<Vec<Datum>>,
}

pub struct Class {
    /// In XPath.
    pub condition: String,
    pub example: Vec<Datum>,
    /// What it gives for each output of its table.
    pub outcomes: Vec<(String, Outcome)>,
}

/// Learns from the `starts`, which are random values of the factors, and from variations of them.
/// `behave` is called at most `budget` times, and gives nothing for inputs that cannot be tried.
pub fn learn(
    factors: &[Factor],
    starts: Vec<Vec<Datum>>,
    budget: usize,
    seed: u64,
    behave: &mut dyn FnMut(&[Datum]) -> Option<Behaviour>,
) -> Model {
    let mut learner =
        Learner { factors, samples: Samples::default(), budget, rng: rng(seed), behave };
    for inputs in starts {
        learner.run(inputs);
    }
    let (mut model, mut trees) = learner.fit();
    let mut calm_rounds = 0;
    for _ in 0..MAX_ROUNDS {
        trees.iter().flat_map(|tree| &tree.splits).for_each(|split| learner.bisect(split));
        // Later rounds need runs too.
        let reserve = learner.budget / 3 * 2;
        let mut leaves = trees.iter().flat_map(|tree| &tree.leaves).collect_vec();
        leaves.shuffle(&mut learner.rng);
        for leaf in leaves {
            if learner.budget > reserve {
                learner.vary(leaf);
            }
        }
        let before = model;
        (model, trees) = learner.fit();
        calm_rounds = if model.conditions().eq(before.conditions()) { calm_rounds + 1 } else { 0 };
        if calm_rounds == 2 {
            break;
        }
    }
    model
}

impl Model {
    fn conditions(&self) -> impl Iterator<Item = &String> {
        self.tables.iter().flatten().map(|class| &class.condition)
    }
}

struct Learner<'a> {
    factors: &'a [Factor<'a>],
    samples: Samples,
    budget: usize,
    rng: Rng,
    behave: &'a mut dyn FnMut(&[Datum]) -> Option<Behaviour>,
}

impl Learner<'_> {
    /// The index of the new sample.
    fn run(&mut self, inputs: Vec<Datum>) -> Option<usize> {
        self.budget = self.budget.checked_sub(1)?;
        let behaviour = (self.behave)(&inputs)?;
        Some(self.samples.add(inputs, behaviour))
    }

    /// Runs a sample with one input changed.
    fn change(&mut self, from: usize, factor: usize, value: Datum) -> Option<usize> {
        let mut inputs = self.samples.inputs[from].clone();
        inputs[factor] = value;
        let to = self.run(inputs)?;
        self.samples.moves.push((from, factor, to));
        Some(to)
    }

    fn fit(&self) -> (Model, Vec<Tree>) {
        let aspects = self.samples.aspects();
        let fit = |group: &Vec<&Aspect>| Tree::fit(self.factors, &self.samples, group);
        let trees = independent_groups(&aspects).iter().map(fit).collect_vec();
        let class = |leaf: &Leaf| Class {
            condition: split::conjunction(&leaf.tests, self.factors),
            example: self.samples.inputs[leaf.members[0]].clone(),
            outcomes: leaf.outcomes.clone(),
        };
        let matters = |factor: &usize| aspects.iter().any(|it| it.depends_on.contains(factor));
        let model = Model {
            tables: trees.iter().map(|tree| tree.leaves.iter().map(class).collect()).collect(),
            irrelevant: (0..self.factors.len()).filter(|factor| !matters(factor)).collect(),
            borders: (trees.iter().flat_map(|tree| &tree.splits))
                .flat_map(|split| split.sides)
                .unique()
                .map(|sample| self.samples.inputs[sample].clone())
                .collect(),
        };
        (model, trees)
    }

    /// Moves each of the two samples nearest to a border towards the other, as far as it goes
    /// without a change in the output that the border is about.
    fn bisect(&mut self, split: &Split) {
        for factor in split.test.ordered_factors() {
            let Some(space) = self.factors[factor].space else { continue };
            for (from, to) in [split.sides.into(), (split.sides[1], split.sides[0])] {
                let [own, other] = [from, to].map(|it| self.samples.inputs[it][factor].clone());
                let (Some(inside), Some(outside)) = (own.text(), other.text()) else { continue };
                let mut stays = |value: Datum| {
                    let moved = self.change(from, factor, value);
                    moved.is_some_and(|moved| split.is_alike(&self.samples, from, moved))
                };
                let read = |text: &Text| match own {
                    Datum::Number(_) => Datum::Number(text.to_number()),
                    _ => Datum::Text(text.clone()),
                };
                if own != other
                    && !stays(other)
                    && let Some((last, next)) =
                        space.border(&inside, &outside, |it| stays(read(it)))
                    && let Some(last) = self.change(from, factor, read(&last))
                {
                    self.change(last, factor, read(&next));
                }
            }
        }
    }

    /// Gives some members of a class, of each behaviour in it, the values that other samples have.
    fn vary(&mut self, leaf: &Leaf) {
        let chance = leaf.members.sample(&mut self.rng, MEMBERS_A_ROUND / 2).copied().collect_vec();
        let mut unlike = leaf.unlike.clone();
        unlike.shuffle(&mut self.rng);
        unlike.truncate(MEMBERS_A_ROUND);
        for (from, factor) in
            unlike.into_iter().chain(chance).cartesian_product(0..self.factors.len())
        {
            let all = &self.samples.inputs;
            let values = all.sample(&mut self.rng, 8 * VALUES_A_ROUND).map(|it| &it[factor]);
            let values =
                values.filter(|it| **it != all[from][factor]).unique_by(|it| it.to_string());
            for value in values.take(VALUES_A_ROUND).cloned().collect_vec() {
                self.change(from, factor, value);
            }
        }
    }
}

/// Puts outputs together unless they occur in every combination, or would make too large a table.
fn independent_groups(aspects: &[Aspect]) -> Vec<Vec<&Aspect>> {
    let mut groups: Vec<(Vec<&Aspect>, Vec<u32>)> = Vec::new();
    let count = |labels: &[u32]| labels.iter().max().map_or(0, |&most| most as usize + 1);
    for aspect in aspects {
        let joint = |(index, (_, labels)): (usize, &(_, Vec<u32>))| {
            let joint = samples::numbered(labels.iter().zip(&aspect.labels));
            let (old, own, both) = (count(labels), count(&aspect.labels), count(&joint));
            let fits = both == old.max(own) || (both < old * own && both <= MAX_JOINT);
            fits.then_some((both - old, index, joint))
        };
        match groups.iter().enumerate().filter_map(joint).min_by_key(|it| it.0) {
            Some((_, index, joint)) => {
                groups[index].0.push(aspect);
                groups[index].1 = joint;
            }
            None => groups.push((vec![aspect], aspect.labels.clone())),
        }
    }
    groups.into_iter().map(|group| group.0).collect()
}
