//! A study: its design, and what each of its trials measured.

use std::fmt::Debug;
use std::num::NonZero;
use std::path::PathBuf;

use indexmap::IndexMap;
use itertools::{Itertools, iproduct};
use serde::{Deserialize, Deserializer, Serialize, de};

use super::{Oracle, Shard};
use crate::mutation::{Amount, Strategy};
use crate::spectrum::{Formula, Method};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Study {
    pub format: u32,
    pub manifest: Manifest,
    pub shard: Option<Shard>,
    /// By subject, then treatment, then seed.
    pub trials: Vec<Trial>,
}

/// What a study can be run again from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub version: String,
    /// Where the design's paths start, as the command line named it.
    pub folder: PathBuf,
    pub seeds: Vec<u64>,
    pub design: Design,
    /// For each subject, a hash of each of its inputs.
    pub inputs: IndexMap<String, IndexMap<String, String>>,
}

/// A study's file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Design {
    #[serde(deserialize_with = "levels")]
    pub subjects: Vec<String>,
    pub repeats: NonZero<u16>,
    #[serde(default)]
    pub treatments: Factors,
}

/// The levels of each factor. The last three need no runs of their own, so they are not part of a
/// [`Treatment`]: each trial is measured under all of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Factors {
    #[serde(deserialize_with = "levels")]
    pub catalogue: Vec<String>,
    /// [`WRITTEN`], [`SUGGESTED`], or a settings file in each subject's folder.
    #[serde(deserialize_with = "levels")]
    pub relations: Vec<String>,
    #[serde(deserialize_with = "levels")]
    pub sources: Vec<Sources>,
    /// Numbers of source tests. With none, each subject has as many as its suite.
    #[serde(deserialize_with = "levels", skip_serializing_if = "Vec::is_empty")]
    pub size: Vec<NonZero<u16>>,
    /// By name. With none, every mutant is run.
    pub selection: IndexMap<String, Pick>,
    #[serde(deserialize_with = "levels")]
    pub oracle: Vec<Oracle>,
    #[serde(deserialize_with = "levels")]
    pub formula: Vec<Formula>,
    #[serde(deserialize_with = "levels")]
    pub evidence: Vec<Method>,
}

pub const WRITTEN: &str = "written";
pub const SUGGESTED: &str = "suggested";

/// Where the source tests come from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sources {
    /// The suite, or a sample of it.
    Suite,
    /// Values drawn from the schemas and domains.
    Random,
    /// The same, drawn until each relation's `when` is met in turn.
    Aimed,
}

/// Which of a catalogue's mutants are run, as the options of `analyze` with these names say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pick {
    pub sample: Option<Amount>,
    pub order: Option<usize>,
    pub search: Option<Strategy>,
    pub budget: Option<Amount>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Treatment {
    pub catalogue: String,
    pub relations: String,
    pub sources: Sources,
    pub size: Option<NonZero<u16>>,
    pub selection: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    pub subject: String,
    #[serde(flatten)]
    pub treatment: Treatment,
    pub seed: u64,
}

/// One analysis of a subject, and one search for each of its seeded faults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trial {
    pub condition: Condition,
    pub counts: Counts,
    pub scores: Vec<Score>,
    pub operators: Vec<OperatorScore>,
    pub relations: Vec<RelationScore>,
    pub orders: Vec<OrderScore>,
    pub by_relations: Vec<Point>,
    pub by_tests: Vec<Point>,
    pub faults: Vec<FaultRank>,
    /// The ids of the mutants that are alive, with no input known to kill them.
    pub undecided: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    pub statements: usize,
    pub mutants: usize,
    /// Under the `output` oracle.
    pub killed: usize,
    pub alive: usize,
    pub equivalent: usize,
    pub erroneous: usize,
    pub source_tests: usize,
    pub follow_ups: usize,
    pub groups: usize,
    /// The original's, over all tests.
    pub steps: u64,
    /// The mean rank of a mutant's fault under plain Tarantula, where a group fails.
    pub mutant_rank: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub oracle: Oracle,
    pub score: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OperatorScore {
    pub operator: String,
    pub oracle: Oracle,
    /// Those that are neither erroneous nor equivalent.
    pub mutants: usize,
    pub detected: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RelationScore {
    pub relation: String,
    pub groups: usize,
    pub violated: usize,
    pub broken: usize,
    pub score: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OrderScore {
    pub order: String,
    pub apfd: f64,
}

/// The score of the first `count` relations in an order, or source tests under an oracle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Point {
    pub curve: String,
    pub count: usize,
    pub score: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FaultRank {
    pub fault: String,
    /// None for the methods that have a formula of their own.
    pub formula: Option<Formula>,
    pub evidence: Method,
    pub statements: usize,
    /// The rank if the fault is first among its ties, in their middle, and last. None if nothing
    /// fails, so that there is nothing to rank by.
    pub best: Option<f64>,
    pub mean: Option<f64>,
    pub worst: Option<f64>,
}

impl Default for Factors {
    fn default() -> Self {
        Self {
            catalogue: vec!["default".into()],
            relations: vec![WRITTEN.into()],
            sources: vec![Sources::Suite],
            size: Vec::new(),
            selection: IndexMap::new(),
            oracle: vec![Oracle::Output, Oracle::Assertions, Oracle::Relations],
            formula: vec![Formula::Tarantula],
            evidence: vec![Method::Spectrum, Method::Evidence],
        }
    }
}

impl Factors {
    /// Every combination of levels. The first is the reference that others are compared with.
    pub fn crossed(&self) -> impl Iterator<Item = Treatment> + Clone {
        let sizes = self.size.iter().copied().map(Some).pad_using(1, |_| None);
        let selections = self.selection.keys().cloned().pad_using(1, |_| "all".into());
        iproduct!(&self.catalogue, &self.relations, &self.sources, sizes, selections).map(
            |(catalogue, relations, &sources, size, selection)| Treatment {
                catalogue: catalogue.clone(),
                relations: relations.clone(),
                sources,
                size,
                selection,
            },
        )
    }

    /// Every way to rank the statements.
    pub fn rankings(&self) -> impl Iterator<Item = (Option<Formula>, Method)> {
        iproduct!(self.formula.iter().enumerate(), &self.evidence).filter_map(
            |((index, &formula), &method)| match method {
                Method::Spectrum | Method::Evidence => Some((Some(formula), method)),
                Method::Metallaxis | Method::Muse => (index == 0).then_some((None, method)),
            },
        )
    }

    pub fn pick(&self, treatment: &Treatment) -> Pick {
        self.selection.get(&treatment.selection).copied().unwrap_or_default()
    }

    /// Names a treatment by its levels of the factors that vary, or else by its sources.
    pub fn label(&self, treatment: &Treatment) -> String {
        let sources = format!("{:?}", treatment.sources).to_lowercase();
        let size = treatment.size.map_or_else(String::new, |size| format!("{size} tests"));
        let levels = [
            (self.catalogue.len(), &treatment.catalogue),
            (self.relations.len(), &treatment.relations),
            (self.sources.len(), &sources),
            (self.size.len(), &size),
            (self.selection.len(), &treatment.selection),
        ];
        let label = levels.iter().filter(|level| level.0 > 1).map(|level| level.1).join(", ");
        if label.is_empty() { sources } else { label }
    }
}

fn levels<'de, D: Deserializer<'de>, T: Deserialize<'de> + Debug>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    let levels = Vec::<T>::deserialize(deserializer)?;
    if levels.is_empty() || !levels.iter().map(|level| format!("{level:?}")).all_unique() {
        return Err(de::Error::custom("list at least one value, and each only once"));
    }
    Ok(levels)
}
