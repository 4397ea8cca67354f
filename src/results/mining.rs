//! What `mine` learns, and what it finds when a process or a log is checked against that.

use std::fmt;

use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Outline;
use crate::xpath::syntax::literal;

/// Inputs by their names. A list or a record is a string of XML.
pub type Example = IndexMap<String, serde_json::Value>;

/// From a log, there is only the flow.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mining {
    pub format: u32,
    pub seed: u64,
    pub runs: usize,
    pub paths: Vec<Path>,
    /// The inputs that were not seen to make a difference.
    pub irrelevant: Vec<String>,
    /// Those that the most mutants break come first.
    pub invariants: Vec<Invariant>,
    pub flow: Flow,
    pub mutants: Caught,
    /// The examples of the classes, and both sides of each border.
    pub recorded: Vec<Recorded>,
    /// The prefixes in the expressions.
    pub namespaces: IndexMap<String, String>,
    pub process: Outline,
    pub warnings: Vec<String>,
}

/// A class of inputs.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Path {
    /// From 1. The classes of one table divide all the inputs.
    pub table: usize,
    pub condition: String,
    pub example: Example,
    pub outcomes: IndexMap<String, Outcome>,
}

/// What the members of a class give for one output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Absent,
    Constant(String),
    /// The value of the input with this name.
    Input(String),
    /// Some value, of too many to list.
    Computed,
    /// No condition that was found tells which.
    Unexplained,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Invariant {
    /// `before` or `after`, and an activity.
    pub at: String,
    pub text: String,
    pub line: usize,
    /// How many runs came there, and how many mutants break it.
    pub support: usize,
    pub broken_by: usize,
}

/// Which basic activities begin directly after which.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Flow {
    pub steps: Vec<Step>,
}

/// With no `from` it starts a run, and with no `to` it ends one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub from: Option<String>,
    pub to: Option<String>,
    pub count: usize,
}

/// How many mutants can run, and how many of them deviate from what was learnt.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Caught {
    pub tried: usize,
    pub caught: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recorded {
    pub inputs: Example,
    pub outputs: IndexMap<String, String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Conformance {
    pub format: u32,
    pub runs: usize,
    pub deviations: Vec<Deviation>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Deviation {
    /// `class`, `value`, `invariant` or `flow`.
    pub kind: &'static str,
    pub text: String,
    /// How many runs show it.
    pub runs: usize,
    pub example: Example,
}

impl Outcome {
    /// What it says of the output with this name.
    pub fn said_of(&self, output: &str) -> String {
        match self {
            Self::Absent => format!("not({output})"),
            Self::Constant(text) => format!("{output} = {}", literal(&text.as_str().into())),
            Self::Input(name) => format!("{output} = ${name}"),
            Self::Computed => format!("{output} is computed"),
            Self::Unexplained => format!("{output} varies"),
        }
    }
}

impl Path {
    /// What it says of the outputs that it gives.
    pub fn findings(&self) -> Vec<String> {
        let given = self.outcomes.iter().filter(|(_, outcome)| **outcome != Outcome::Absent);
        given.map(|(output, outcome)| outcome.said_of(output)).collect()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.condition, self.findings().iter().format(", "))
    }
}
