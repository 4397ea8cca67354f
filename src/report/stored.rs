//! Reads stored results back, and merges shards.

use std::ops::Range;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::diagnostic::{Diagnostic, Result};
use crate::results::study::{Manifest, Study};
use crate::results::{Analysis, FORMAT, Location, Mining, Outline, Probing, Setup, Shard};

pub enum Stored {
    Analysis(Box<Analysis>),
    Mining(Box<Mining>),
    Location(Box<Location>),
    Study(Box<Study>),
    Probing(Box<Probing>),
}

/// Enough of a results file to tell what it is.
#[derive(Deserialize)]
struct Head {
    format: u32,
    invariants: Option<IgnoredAny>,
    ranking: Option<IgnoredAny>,
    trials: Option<IgnoredAny>,
    endpoint: Option<IgnoredAny>,
}

impl Stored {
    /// Reads the results in one folder, or those of all the shards of one run as a whole.
    pub fn read(folders: &[PathBuf]) -> Result<Self> {
        let mut parts = Vec::new();
        for folder in folders {
            let part = Self::read_one(folder)?;
            match part.shard() {
                Some(shard) => parts.push((folder, shard, part)),
                None if folders.len() == 1 => return Ok(part),
                None => {
                    return Err(Diagnostic::new(format!(
                        "{} does not hold a shard",
                        folder.display()
                    ))
                    .help("only the results of `--shard K/N` merge: render it by itself"));
                }
            }
        }
        parts.sort_by_key(|(_, shard, _)| shard.number);
        require_all(&parts)?;
        Ok(merge(parts.into_iter().map(|(_, _, part)| part).collect()))
    }

    fn shard(&self) -> Option<Shard> {
        match self {
            Self::Analysis(it) => it.setup.shard,
            Self::Location(_) | Self::Mining(_) | Self::Probing(_) => None,
            Self::Study(it) => it.shard,
        }
    }

    fn has_same_inputs(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Analysis(a), Self::Analysis(b)) => {
                a.setup == Setup { shard: a.setup.shard, ..b.setup.clone() }
                    && (&a.tests, &a.groups) == (&b.tests, &b.groups)
            }
            (Self::Study(a), Self::Study(b)) => {
                a.manifest == Manifest { folder: a.manifest.folder.clone(), ..b.manifest.clone() }
            }
            _ => false,
        }
    }

    fn read_one(folder: &Path) -> Result<Self> {
        let path = if folder.is_file() { folder.into() } else { folder.join(super::RESULTS) };
        let unusable = |cause: &dyn std::fmt::Display| {
            Diagnostic::io("read", &path, cause).help(
                "name the --out folder of a command that writes results.json, such as `analyze`",
            )
        };
        let bytes = std::fs::read(&path).map_err(|cause| unusable(&cause))?;
        let head: Head = serde_json::from_slice(&bytes).map_err(|cause| unusable(&cause))?;
        if head.format != FORMAT {
            return Err(unusable(&format!("its format is {}, not {FORMAT}", head.format)));
        }
        let stored = match head.ranking {
            Some(_) => serde_json::from_slice(&bytes).map(Self::Location),
            None if head.invariants.is_some() => serde_json::from_slice(&bytes).map(Self::Mining),
            None if head.trials.is_some() => serde_json::from_slice(&bytes).map(Self::Study),
            None if head.endpoint.is_some() => serde_json::from_slice(&bytes).map(Self::Probing),
            None => serde_json::from_slice(&bytes).map(Self::Analysis),
        };
        let stored = stored.map_err(|cause| unusable(&cause))?;
        if stored.is_sound() { Ok(stored) } else { Err(unusable(&"the results are damaged")) }
    }

    /// Whether every index and span that a report follows leads somewhere.
    fn is_sound(&self) -> bool {
        match self {
            Self::Analysis(it) => {
                is_outline(&it.process)
                    && it.mutants.iter().all(|mutant| fit(&mutant.changes, &it.process))
                    && it.mutants.iter().all(|mutant| mutant.cells.len() == it.tests.len())
                    && it.groups.iter().all(|group| {
                        group.relation < it.relations.len()
                            && group.tests.first().is_some_and(|source| *source < it.tests.len())
                    })
            }
            Self::Mining(it) => is_outline(&it.process),
            Self::Study(_) | Self::Probing(_) => true,
            Self::Location(it) => {
                is_outline(&it.process)
                    && it.repairs.iter().all(|repair| fit(&repair.changes, &it.process))
                    && it
                        .ranking
                        .iter()
                        .all(|suspect| suspect.statement < it.process.statements.len())
            }
        }
    }
}

fn is_outline(process: &Outline) -> bool {
    process.statements.iter().all(|statement| process.text.get(statement.span.clone()).is_some())
}

fn fit(changes: &[(Range<usize>, String)], process: &Outline) -> bool {
    changes.iter().all(|(span, _)| process.text.get(span.clone()).is_some())
        && changes.is_sorted_by(|(before, _), (after, _)| before.end <= after.start)
}

/// Refuses shards, given in order, that are from other inputs, repeated or missing.
fn require_all(parts: &[(&PathBuf, Shard, Stored)]) -> Result<()> {
    for ((one, shard, a), (other, next, b)) in parts.iter().tuple_windows() {
        let both = format!("{} and {}", one.display(), other.display());
        if shard.count != next.count || !a.has_same_inputs(b) {
            return Err(Diagnostic::new(format!("{both} are shards of different analyses"))
                .help("run every shard with the same files, options, version and N"));
        } else if shard == next {
            return Err(Diagnostic::new(format!("{both} both hold shard {shard}"))
                .help("name each shard once"));
        }
    }
    let count = parts[0].1.count;
    match (1..=count).find(|&number| parts.iter().all(|(_, shard, _)| shard.number != number)) {
        None => Ok(()),
        Some(number) => {
            Err(Diagnostic::new(format!("shard {} is missing", Shard { number, count }))
                .help(format!("name the folders of all {count} shards")))
        }
    }
}

fn merge(mut parts: Vec<Stored>) -> Stored {
    let (mut mutants, mut warnings, mut trials) = (Vec::new(), Vec::new(), Vec::new());
    for part in &mut parts {
        match part {
            Stored::Analysis(part) => {
                mutants.extend(part.mutants.drain(..).enumerate());
                warnings.append(&mut part.warnings);
            }
            Stored::Study(part) => trials.extend(part.trials.drain(..).enumerate()),
            Stored::Location(_) | Stored::Mining(_) | Stored::Probing(_) => {}
        }
    }
    let mut whole = parts.swap_remove(0);
    match &mut whole {
        Stored::Analysis(whole) => {
            (whole.setup.shard, whole.mutants) = (None, in_turn(mutants));
            whole.warnings = warnings.into_iter().sorted().dedup().collect();
            whole.tally();
        }
        Stored::Study(whole) => (whole.shard, whole.trials) = (None, in_turn(trials)),
        Stored::Location(_) | Stored::Mining(_) | Stored::Probing(_) => {}
    }
    whole
}

/// Items with their places in their shards. The sort is stable, so it takes one from each in turn.
fn in_turn<T>(items: Vec<(usize, T)>) -> Vec<T> {
    items.into_iter().sorted_by_key(|(turn, _)| *turn).map(|(_, item)| item).collect()
}
