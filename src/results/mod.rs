//! What the commands find, as it is stored. Every report renders from these types alone.

mod analysis;
mod location;
mod matrix;
mod mining;
mod opinion;
mod outline;
mod probing;
mod relations;
pub mod study;
mod summary;
mod testing;

pub use analysis::{
    Analysis, Detections, GroupInfo, Kill, MutantResult, Oracle, Setup, Shard, Status, Survival,
    TestInfo,
};
pub use location::{Basis, GroupCounts, Location, Repair, Suspect};
pub use matrix::{MatrixFindings, SearchInfo};
pub use mining::{
    Caught, Conformance, Deviation, Example, Flow, Invariant, Mining, Outcome, Path, Recorded, Step,
};
pub use opinion::Opinion;
pub use outline::{Link, Outline, Statement};
pub use probing::{PlannedCall, ProbeFailure, Probing, RequestClass, Round};
pub use relations::{RelationOrder, RelationRanking, RelationWorth, Suggestion, Suggestions};
pub use summary::{RelationScore, Scores, Summary};
pub use testing::{RelationResult, TestFailure, TestResult, Testing, Waypoint};

/// The version of the layout of all JSON that the commands print or store.
pub const FORMAT: u32 = 1;
