//! What `test` finds.

use serde::Serialize;

use super::GroupCounts;
use crate::relation::Explanation;
use crate::suite::{Test, TrackRecord, Verdict};

#[derive(Serialize)]
pub struct Testing {
    pub format: u32,
    /// The suite's name.
    pub suite: String,
    /// The process's dialect and why it was taken, if there is a process.
    pub dialect: Option<String>,
    pub tests: Vec<TestResult>,
    pub groups: GroupCounts,
    pub relations: Vec<RelationResult>,
}

#[derive(Serialize)]
pub struct TestResult {
    pub name: String,
    pub status: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Box<TestFailure>>,
    #[serde(skip)]
    pub test: Test,
    /// What each track did. A large suite keeps this for some of its tests only.
    #[serde(skip)]
    pub tracks: Vec<TrackRecord>,
}

#[derive(Serialize)]
pub struct TestFailure {
    pub message: String,
    pub expected: Option<String>,
    pub actual: Option<String>,
    /// The place in the suite.
    pub file: String,
    pub line: usize,
    /// What the process had done by then, each thing once.
    pub path: Vec<Waypoint>,
    /// Further explanations, such as a dialect in which the test passes.
    pub notes: Vec<String>,
}

/// A basic activity that ran, a condition's value, or a fault.
#[derive(Serialize)]
pub struct Waypoint {
    pub line: usize,
    pub what: String,
    pub times: usize,
}

#[derive(Serialize)]
pub struct RelationResult {
    pub name: String,
    pub groups: GroupCounts,
    /// Its first group that is violated or broken.
    pub example: Option<Explanation>,
}

impl Testing {
    pub fn failures(&self) -> impl Iterator<Item = (&TestResult, &TestFailure)> {
        self.tests.iter().filter_map(|test| Some((test, test.failure.as_deref()?)))
    }

    /// The worst status of any test.
    pub fn verdict(&self) -> Verdict {
        self.tests.iter().map(|test| test.status).max().unwrap_or(Verdict::Passed)
    }

    pub fn passes(&self) -> bool {
        self.verdict() == Verdict::Passed && self.groups.violated + self.groups.broken == 0
    }
}
