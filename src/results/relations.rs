//! The results of `relations rank` and `relations suggest`.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RelationRanking {
    pub format: u32,
    /// The mutants that are neither erroneous nor equivalent.
    pub mutants: usize,
    /// How many of them the relations reveal together.
    pub detected: usize,
    /// In the order by faults. Those that test nothing come last, and are in no order.
    pub relations: Vec<RelationWorth>,
    /// Relations that together reveal all that the whole set reveals.
    pub smallest_set: Vec<String>,
    /// If not, the search for a smaller set was cut short.
    pub is_proved_smallest: bool,
    pub orders: Vec<RelationOrder>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RelationWorth {
    pub name: String,
    pub is_effective: bool,
    pub weight: f64,
    pub groups: usize,
    /// Mutants with a violated group.
    pub violated: usize,
    /// Mutants with a broken group and no violated one.
    pub broken: usize,
    /// Mutants that no other relation reveals.
    pub unique: usize,
    /// Its cost: how many follow-ups it runs, and their steps on the original.
    pub follow_ups: usize,
    pub steps: u64,
    /// The relations that reveal some mutants, and none that this one misses.
    pub subsumes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RelationOrder {
    /// `faults`, `coverage`, `weights` or `random`.
    pub by: String,
    /// Empty for `random`, whose figures are the mean over all orders.
    pub relations: Vec<String>,
    /// The average percentage of faults detected, from 0 to 1, over the revealed mutants.
    pub apfd: Option<f64>,
    /// How many mutants the first relation reveals, the first two, and so on.
    pub detected: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suggestions {
    pub format: u32,
    /// How many changes of the inputs were tried, and how many relations they led to.
    pub changes: usize,
    pub candidates: usize,
    /// Of the candidates that would have been kept, how many a further input refuted.
    pub refuted: usize,
    /// The mutants that are neither erroneous nor equivalent.
    pub mutants: usize,
    /// How many of the suite's tests they were run on.
    pub tests: usize,
    pub relations: Vec<Suggestion>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suggestion {
    pub name: String,
    /// The class of its change, such as `additive`.
    pub change: String,
    /// What becomes of the outputs, such as `equal` or `shifted`.
    pub effects: Vec<String>,
    pub when: Option<String>,
    /// Each input that the follow-up replaces, with its expression.
    pub follow_up: Vec<(String, String)>,
    pub expect: String,
    /// How many groups it held in, on the suite's tests and on generated ones.
    pub groups: usize,
    pub reveals: usize,
    /// Of those mutants, how many the relations before it miss.
    pub adds: usize,
}

impl Suggestions {
    pub const CAVEAT: &str = "These relations describe what the process does, its faults included.\n\
        A person must confirm that each is what the process should do.";
}
