//! What `probe` finds. Nothing here holds a key or a token.

use serde::{Deserialize, Serialize};

use super::Path;
use crate::settings::probe::Effect;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Probing {
    pub format: u32,
    /// Without its credentials and its query.
    pub endpoint: String,
    pub seed: u64,
    pub calls: usize,
    pub failures: Vec<ProbeFailure>,
    /// The classes of requests that the service treats alike.
    pub paths: Vec<RequestClass>,
    pub plan: Vec<PlannedCall>,
    /// The latest runs of plans, this one last.
    pub history: Vec<Round>,
    /// Why the service could not be probed to the end.
    pub stopped: Option<String>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProbeFailure {
    pub operation: String,
    /// Shrunk: the content of the SOAP body, or the envelope if one element cannot hold it.
    pub request: String,
    pub reason: String,
    /// The options that try the same case again.
    pub replay: Option<String>,
    /// The requests before it, if it ends a sequence.
    pub earlier: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RequestClass {
    pub operation: String,
    #[serde(flatten)]
    pub path: Path,
}

/// An entry of a plan, and how its repeats were answered.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PlannedCall {
    pub role: String,
    pub operation: String,
    pub expect: Effect,
    pub permitted: usize,
    pub denied: usize,
    pub inconclusive: usize,
}

impl PlannedCall {
    /// How many answers were as planned, against the plan, and inconclusive.
    pub fn tally(&self) -> [usize; 3] {
        match self.expect {
            Effect::Permit => [self.permitted, self.denied, self.inconclusive],
            Effect::Deny => [self.denied, self.permitted, self.inconclusive],
        }
    }
}

/// One run of a plan: a line of the history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Round {
    /// In UTC, to the second.
    pub time: String,
    pub endpoint: String,
    pub plan: Vec<PlannedCall>,
}
