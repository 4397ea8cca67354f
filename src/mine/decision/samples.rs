//! The runs so far, and what they say of each output.

use std::hash::Hash;

use foldhash::HashMap;
use indexmap::IndexMap;
use itertools::Itertools;

use super::behaviour::{Behaviour, REPLY, is_copy};
use crate::relation::Datum;
use crate::xml::Text;

/// An output with more values than this is computed, and only its presence divides the inputs.
const MAX_CHOICES: usize = 8;

#[derive(Default)]
pub struct Samples {
    pub inputs: Vec<Vec<Datum>>,
    /// For each output, its value in each sample.
    pub outputs: IndexMap<String, Vec<Option<Text>>>,
    /// A sample, a factor, and a sample that differs from the first in that factor alone.
    pub moves: Vec<(usize, usize, usize)>,
}

/// An output, as it divides the samples.
pub struct Aspect {
    pub output: usize,
    /// Whether it is one of a few values.
    pub is_choice: bool,
    /// Equal for the samples in which it is alike.
    pub labels: Vec<u32>,
    /// The factors that have been seen to change its label, and to change it at all.
    pub decided_by: Vec<usize>,
    pub depends_on: Vec<usize>,
}

impl Samples {
    pub fn add(&mut self, inputs: Vec<Datum>, behaviour: Behaviour) -> usize {
        let index = self.inputs.len();
        self.inputs.push(inputs);
        self.outputs.values_mut().for_each(|values| values.push(None));
        for (name, text) in behaviour {
            self.outputs.entry(name).or_insert_with(|| vec![None; index + 1])[index] = Some(text);
        }
        index
    }

    pub fn aspects(&self) -> Vec<Aspect> {
        let aspect = |(output, (name, values)): (usize, (&String, &Vec<Option<Text>>))| {
            let present = values.iter().positions(Option::is_some).collect_vec();
            let distinct = values.iter().flatten().unique().take(MAX_CHOICES + 1).count();
            let is_copied = distinct > 1 && self.source(output, &present).is_some();
            let is_choice = !is_copied && distinct <= MAX_CHOICES && 2 * distinct < present.len();
            let labels =
                numbered(values.iter().map(|it| it.as_ref().map(|it| is_choice.then_some(it))));
            let changers = |differ: &dyn Fn(usize, usize) -> bool| {
                let moves = self.moves.iter().filter(|(from, _, to)| differ(*from, *to));
                moves.map(|it| it.1).unique().sorted().collect_vec()
            };
            let decided_by = changers(&|from, to| labels[from] != labels[to]);
            let depends_on = match is_copied && !name.starts_with(REPLY) {
                true => decided_by.clone(),
                false => changers(&|from, to| values[from] != values[to]),
            };
            Aspect { output, is_choice, labels, decided_by, depends_on }
        };
        self.outputs.iter().enumerate().map(aspect).collect()
    }

    /// The factor that an output is a copy of, in all these samples.
    pub fn source(&self, output: usize, members: &[usize]) -> Option<usize> {
        (0..self.inputs.first()?.len()).find(|&factor| {
            members.iter().all(|&member| {
                let value = self.outputs[output][member].as_ref();
                value.is_some_and(|value| is_copy(value, &self.inputs[member][factor]))
            })
        })
    }
}

/// Numbers the distinct items from 0, in the order in which they first occur.
pub fn numbered<T: Eq + Hash>(items: impl Iterator<Item = T>) -> Vec<u32> {
    let mut numbers = HashMap::default();
    let number = |item| {
        let next = numbers.len() as u32;
        *numbers.entry(item).or_insert(next)
    };
    items.map(number).collect()
}
