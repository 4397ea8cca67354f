//! The results of `analyze`.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{MatrixFindings, Opinion, Outline, RelationScore, Scores, SearchInfo, Summary};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Analysis {
    pub format: u32,
    pub setup: Setup,
    /// This, `scores` and the counts in `relations` follow from `mutants`: see [`Self::tally`].
    pub summary: Summary,
    pub scores: Scores,
    pub relations: Vec<RelationScore>,
    pub warnings: Vec<String>,
    pub mutants: Vec<MutantResult>,
    /// The source tests in suite order, then the original's follow-ups.
    pub tests: Vec<TestInfo>,
    pub groups: Vec<GroupInfo>,
    /// None if `--first-kill` left the matrix incomplete.
    pub matrix: Option<MatrixFindings>,
    pub process: Outline,
}

/// What was analysed, and how.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setup {
    pub version: String,
    pub engine: String,
    /// The dialect, and why it was taken.
    pub dialect: String,
    pub oracle: Oracle,
    pub seed: u64,
    pub first_kill: bool,
    /// A hash of the inputs and of the options that affect verdicts, the shard aside.
    pub fingerprint: String,
    pub shard: Option<Shard>,
    pub search: Option<SearchInfo>,
}

/// One of `count` equal shares of the mutants: every `count`th, from the `number`th.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub number: usize,
    pub count: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Oracle {
    /// The output differs from the original's, on a source test or a follow-up
    #[default]
    Output,
    /// A test of the suite fails
    Assertions,
    /// A metamorphic group is violated or broken
    Relations,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TestInfo {
    pub name: String,
    /// For a follow-up, the index of its source.
    pub source: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupInfo {
    pub relation: usize,
    /// The indices of its tests, the source first.
    pub tests: Vec<usize>,
    /// Whether the original forms it. If not, only a mutant's outputs can.
    pub is_formed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MutantResult {
    pub id: String,
    pub operator: String,
    pub line: usize,
    pub original: String,
    pub replacement: String,
    pub status: Status,
    pub reason: String,
    /// The relations with a violated group, and those with a broken one.
    pub violates: Vec<String>,
    pub breaks: Vec<String>,
    pub fault_rank: Option<f64>,
    /// How many statements that rank is among.
    pub statements: usize,
    /// The index in the outline of the statement that the fault is in.
    pub statement: Option<usize>,
    /// The bytes of the process's text that it changes, and what it puts there.
    pub changes: Vec<(Range<usize>, String)>,
    pub detected: Detections,
    pub kill: Option<Kill>,
    pub survival: Option<Survival>,
    /// For a survivor, an input that is known to kill it.
    pub witness: Option<String>,
    /// Whether it is equivalent on the user's word, and not by proof.
    pub is_declared: bool,
    /// The first message that differs: the original's, and the mutant's.
    pub difference: Option<[String; 2]>,
    /// Its first group that failed, side by side.
    pub failed_group: Option<String>,
    /// For each test: `0` same output, `1` different, `2` erroneous, `-` not run.
    pub cells: String,
    /// For each group: `s` satisfied, `v` violated, `b` broken, `-` not formed or not run.
    pub group_verdicts: String,
    /// Under `--cross-check`, the embedded engine's verdict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub embedded: Option<Box<Opinion>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Killed,
    #[default]
    Alive,
    Equivalent,
    Erroneous,
}

/// Which oracles detect a mutant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Detections {
    pub output: bool,
    /// By the output of a source test.
    pub source_output: bool,
    pub assertions: bool,
    pub relations: bool,
}

/// What a kill rests on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kill {
    Difference,
    /// Only on runs that do not end.
    Endless,
    /// Only on another schedule than the default.
    Schedule,
}

/// How far a surviving mutant's change got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Survival {
    NotReached,
    StateNeverDiffered,
    NeverShowed,
    OracleMissed,
}

impl Detections {
    pub fn by(self, oracle: Oracle) -> bool {
        match oracle {
            Oracle::Output => self.output,
            Oracle::Assertions => self.assertions,
            Oracle::Relations => self.relations,
        }
    }

    pub fn any(self) -> bool {
        self.output || self.assertions || self.relations
    }
}

impl Shard {
    pub fn holds(self, index: usize) -> bool {
        index % self.count == self.number - 1
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let shard = text.split_once('/').and_then(|(number, count)| {
            Some(Self { number: number.parse().ok()?, count: count.parse().ok()? })
        });
        shard
            .filter(|shard| (1..=shard.count).contains(&shard.number))
            .ok_or("a shard is K/N, with K from 1 to N")
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

impl fmt::Display for Oracle {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
