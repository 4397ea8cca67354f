//! GAmera's genetic search for strong mutants, and random selection as its baseline.

use foldhash::HashSet;
use indexmap::IndexMap;
use itertools::Itertools;
use rand::RngExt;
use rand::distr::weighted::WeightedIndex;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use super::matrix::{Row, kill_counts};
use super::pool::{Combination, MAX_COMBINATIONS, PATIENCE, Pool};
use super::{Amount, Mutant};
use crate::diagnostic::Result;
use crate::values;
use crate::xml::Document;

const DEFAULT_BUDGET: Amount = Amount::Percent(50.0);

/// The size of a generation, as a share of the first-order mutants.
const POPULATION: f64 = 0.05;
const MIN_POPULATION: usize = 5;

/// The shares of a generation that are drawn afresh, and the chances of each way to breed.
struct Rates {
    fresh: f64,
    crossover: f64,
    mutation: f64,
    order_crossover: f64,
    order_mutation: f64,
}

const FIRST_ORDER: Rates =
    Rates { fresh: 0.1, crossover: 0.7, mutation: 0.3, order_crossover: 0.0, order_mutation: 0.0 };
const HIGHER_ORDER: Rates =
    Rates { fresh: 0.2, crossover: 0.4, mutation: 0.3, order_crossover: 0.2, order_mutation: 0.1 };

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    /// Breed mutants that few tests kill, as GAmera does
    Genetic,
    /// Draw mutants at random
    Random,
}

#[derive(Clone, Debug, Default, PartialEq, clap::Args, Serialize, Deserialize)]
#[command(next_help_heading = "Searching for strong mutants", about = None, long_about = None)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Search {
    /// Run only the mutants that this search picks
    #[arg(id = "search", long, value_name = "HOW", conflicts_with = "order")]
    pub strategy: Option<Strategy>,
    /// How many mutants the search may run: a number, or a share of the first-order ones [default: 50%]
    #[arg(long, value_name = "N|N%", requires = "search")]
    pub budget: Option<Amount>,
    /// Let the search combine up to this many changes in a mutant [default: 1]
    #[arg(long, value_name = "N", requires = "search")]
    pub max_order: Option<usize>,
}

impl Search {
    /// The most mutants that it runs, given so many of the first order.
    pub fn runs(&self, candidates: usize) -> usize {
        let budget = self.budget.unwrap_or(DEFAULT_BUDGET).of(candidates);
        self.strategy.map_or(candidates, |_| budget.min(MAX_COMBINATIONS))
    }

    /// Hands `run` batches of mutants, no mutant twice, until the budget is spent; `run` gives the
    /// row of each. With no strategy, the one batch is all the mutants.
    pub fn run(
        &self,
        mutants: &[Mutant],
        original: &Document,
        seed: u64,
        mut run: impl FnMut(&[Mutant]) -> Result<Vec<Row>>,
    ) -> Result<()> {
        let Some(strategy) = self.strategy else {
            return run(mutants).map(drop);
        };
        let budget = self.runs(mutants.len());
        let mut breeder =
            Breeder::new(Pool::new(mutants, original, self.max_order.unwrap_or(1))?, seed);
        let size = ((mutants.len() as f64 * POPULATION).ceil() as usize).max(MIN_POPULATION);
        let (mut generation, mut rows) = (Vec::new(), IndexMap::new());
        while rows.len() < budget {
            generation = match strategy {
                Strategy::Genetic => breeder.next_generation(&generation, &rows, size),
                Strategy::Random => breeder.next_generation(&[], &rows, budget),
            };
            let unseen = generation.iter().filter(|individual| !rows.contains_key(*individual));
            let unseen = unseen.unique().take(budget - rows.len()).cloned().collect_vec();
            if unseen.is_empty() {
                break;
            }
            let batch =
                unseen.iter().map(|individual| breeder.pool.mutant(individual)).collect_vec();
            rows.extend(unseen.into_iter().zip(run(&batch)?));
        }
        Ok(())
    }
}

/// GAmera's fitness: `M·T`, less the number of mutants killed by each test that kills this one.
/// A survivor is fittest, and an erroneous mutant gets 0.
fn fitness(rows: &[&Row]) -> Vec<usize> {
    let counts = kill_counts(rows.iter().copied());
    let best = (rows.len() * counts.len()).max(1);
    let of = |row: &&Row| match row {
        Row::Erroneous => 0,
        _ => best - row.killers().map(|test| counts[test]).sum::<usize>(),
    };
    rows.iter().map(of).collect()
}

/// A first-order mutant as GAmera encodes it. Operand and attribute are fractions of their
/// ranges, so that they keep a meaning under another operator.
#[derive(Clone, Copy)]
struct Genes {
    operator: usize,
    operand: f64,
    attribute: f64,
}

struct Breeder<'a> {
    pool: Pool<'a>,
    /// The pool's indices by operator, operand and attribute.
    table: Vec<Vec<Vec<usize>>>,
    genes: Vec<Genes>,
    /// First-order mutants in random order, for drawing without repeats.
    undrawn: Vec<usize>,
    drawn: HashSet<Combination>,
    random: values::Rng,
}

impl<'a> Breeder<'a> {
    fn new(pool: Pool<'a>, seed: u64) -> Self {
        let mut operators: IndexMap<_, IndexMap<_, Vec<_>>> = IndexMap::new();
        for (index, mutant) in pool.mutants.iter().enumerate() {
            operators
                .entry(&mutant.operator)
                .or_default()
                .entry(mutant.operand)
                .or_default()
                .push(index);
        }
        let table: Vec<Vec<_>> =
            operators.into_values().map(|operands| operands.into_values().collect()).collect();
        let middle = |at: usize, length: usize| (at as f64 + 0.5) / length as f64;
        let mut genes =
            vec![Genes { operator: 0, operand: 0.0, attribute: 0.0 }; pool.mutants.len()];
        for (operator, operands) in table.iter().enumerate() {
            for (operand, variants) in operands.iter().enumerate() {
                let operand = middle(operand, operands.len());
                for (attribute, &index) in variants.iter().enumerate() {
                    genes[index] =
                        Genes { operator, operand, attribute: middle(attribute, variants.len()) };
                }
            }
        }
        let mut random = values::rng(seed);
        let mut undrawn = (0..pool.mutants.len()).collect_vec();
        undrawn.shuffle(&mut random);
        Self { pool, table, genes, undrawn, drawn: HashSet::default(), random }
    }

    fn rates(&self) -> Rates {
        if self.pool.order == 1 { FIRST_ORDER } else { HIGHER_ORDER }
    }

    /// Offspring of parents picked by roulette, then fresh individuals. With no fit parent, all
    /// are fresh.
    fn next_generation(
        &mut self,
        parents: &[Combination],
        rows: &IndexMap<Combination, Row>,
        size: usize,
    ) -> Vec<Combination> {
        let fitness = fitness(&parents.iter().map(|parent| &rows[parent]).collect_vec());
        let bred = size - (size as f64 * self.rates().fresh).ceil() as usize;
        let mut generation = Vec::new();
        if let Ok(wheel) = WeightedIndex::new(fitness) {
            for _ in 0..bred {
                let [mother, father] = [(); 2].map(|()| &parents[self.random.sample(&wheel)]);
                generation.push(self.breed(mother, father));
            }
        }
        self.drawn.extend(generation.iter().cloned());
        let missing = size - generation.len();
        generation.extend(std::iter::from_fn(|| self.fresh()).take(missing));
        generation
    }

    /// An individual that no generation has had.
    fn fresh(&mut self) -> Option<Combination> {
        let Self { pool, undrawn, drawn, random, .. } = self;
        let is_new = |individual: &Combination| drawn.insert(individual.clone());
        match pool.order {
            1 => std::iter::from_fn(|| undrawn.pop()).map(|index| vec![index]).find(is_new),
            most => (0..PATIENCE)
                .filter_map(|_| pool.draw(random.random_range(1..=most), random))
                .find(is_new),
        }
    }

    fn breed(&mut self, mother: &[usize], father: &[usize]) -> Combination {
        let (rates, mut child) = (self.rates(), mother.to_vec());
        let at = self.random.random_range(0..child.len());
        let from = self.random.random_range(0..father.len());
        let total = rates.crossover + rates.mutation + rates.order_crossover + rates.order_mutation;
        let chance = self.random.random_range(0.0..total);
        if chance < rates.crossover {
            child[at] = self.cross(child[at], father[from]);
        } else if chance < rates.crossover + rates.mutation {
            child[at] = self.mutate(child[at]);
        } else if chance < total - rates.order_mutation {
            child.splice(at + 1.., father[from..].iter().copied());
        } else if child.len() < self.pool.order {
            child.push(self.random.random_range(0..self.genes.len()));
        } else {
            child.remove(at);
        }
        self.pool.compatible(child, self.pool.order)
    }

    /// One-point crossover: the cut is after the operator or after the operand.
    fn cross(&mut self, mother: usize, father: usize) -> usize {
        let (mother, father) = (self.genes[mother], self.genes[father]);
        let operand = if self.random.random() { mother.operand } else { father.operand };
        self.express(Genes { operator: mother.operator, operand, attribute: father.attribute })
    }

    /// Gives one of the three genes a random value.
    fn mutate(&mut self, parent: usize) -> usize {
        let mut genes = self.genes[parent];
        match self.random.random_range(0..3) {
            0 => genes.operator = self.random.random_range(0..self.table.len()),
            1 => genes.operand = self.random.random(),
            _ => genes.attribute = self.random.random(),
        }
        self.express(genes)
    }

    fn express(&self, genes: Genes) -> usize {
        fn at<T>(items: &[T], fraction: f64) -> &T {
            &items[(fraction * items.len() as f64) as usize]
        }
        *at(at(&self.table[genes.operator], genes.operand).as_slice(), genes.attribute)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_survivor_is_fittest_and_a_lone_kill_comes_next() {
        let rows = ["000", "100", "011", "010"].map(Row::from_digits);
        let rows = [&rows[0], &rows[1], &rows[2], &rows[3], &Row::Erroneous];
        assert_eq!(fitness(&rows), [15, 14, 12, 13, 0]);
    }
}
