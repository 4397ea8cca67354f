//! The results of `locate`.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Outline;
use crate::relation::Verdict;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Location {
    pub format: u32,
    pub dialect: String,
    pub groups: GroupCounts,
    /// What the ranking counts: groups, or the suite's tests. Nothing if nothing fails.
    pub basis: Option<Basis>,
    pub formula: String,
    /// How many of those failed, and how many passed.
    pub failed: usize,
    pub passed: usize,
    /// Every statement, the most suspicious first.
    pub ranking: Vec<Suspect>,
    /// The smallest failed group of each relation, side by side, and the smallest failed test.
    /// One that the ranking counts comes first.
    pub examples: Vec<String>,
    pub repairs: Vec<Repair>,
    pub warnings: Vec<String>,
    pub process: Outline,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct GroupCounts {
    pub satisfied: usize,
    pub violated: usize,
    pub broken: usize,
}

impl FromIterator<Verdict> for GroupCounts {
    fn from_iter<I: IntoIterator<Item = Verdict>>(verdicts: I) -> Self {
        let mut counts = Self::default();
        for verdict in verdicts {
            *match verdict {
                Verdict::Satisfied => &mut counts.satisfied,
                Verdict::Violated => &mut counts.violated,
                Verdict::Broken => &mut counts.broken,
            } += 1;
        }
        counts
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    Groups,
    Tests,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Suspect {
    pub name: String,
    pub kind: String,
    pub line: usize,
    pub score: f64,
    /// From 1. Statements that tie share their mean rank.
    pub rank: f64,
    /// Its index in the outline.
    pub statement: usize,
    /// How many of the failed, and of the passed, cover it.
    pub failed: usize,
    pub passed: usize,
    /// What sets it apart from others with its score, a phrase each.
    pub evidence: Vec<String>,
    /// For an `assign` of several copies, the line of the one that the evidence is about.
    pub copy_line: Option<usize>,
    /// The bytes to look at: that copy, a structured activity's start tag, or the whole statement.
    pub span: Range<usize>,
}

/// A mutant under which every group and test passes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Repair {
    pub id: String,
    pub line: usize,
    /// The bytes of the process's text that it changes, and what it puts there.
    pub changes: Vec<(Range<usize>, String)>,
}
