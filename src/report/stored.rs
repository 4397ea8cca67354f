//! Reads stored results back, and merges shards.

use std::ops::Range;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::diagnostic::{Diagnostic, Result};
use crate::results::{Analysis, FORMAT, Location, Mining, Outline, Setup, Shard};

pub enum Stored {
    Analysis(Box<Analysis>),
    Mining(Box<Mining>),
    Location(Box<Location>),
}

/// Enough of a results file to tell what it is.
#[derive(Deserialize)]
struct Head {
    format: u32,
    invariants: Option<IgnoredAny>,
    ranking: Option<IgnoredAny>,
}

impl Stored {
    /// Reads the results in one folder, or those of all the shards of one analysis as a whole.
    pub fn read(folders: &[PathBuf]) -> Result<Self> {
        if let [only] = folders {
            return match Self::read_one(only)? {
                Self::Analysis(part) if part.setup.shard.is_some() => merge(vec![(only, *part)]),
                whole => Ok(whole),
            };
        }
        let parts = folders.iter().map(|folder| match Self::read_one(folder)? {
            Self::Analysis(part) if part.setup.shard.is_some() => Ok((folder, *part)),
            _ => Err(Diagnostic::new(format!("{} does not hold a shard", folder.display()))
                .help("only the results of `analyze --shard K/N` merge: render it by itself")),
        });
        merge(parts.collect::<Result<_>>()?)
    }

    fn read_one(folder: &Path) -> Result<Self> {
        let path = if folder.is_file() { folder.into() } else { folder.join(super::RESULTS) };
        let unusable = |cause: &dyn std::fmt::Display| {
            Diagnostic::io("read", &path, cause)
                .help("name the --out folder of `analyze` or `locate`, run with this version")
        };
        let bytes = std::fs::read(&path).map_err(|cause| unusable(&cause))?;
        let head: Head = serde_json::from_slice(&bytes).map_err(|cause| unusable(&cause))?;
        if head.format != FORMAT {
            return Err(unusable(&format!("its format is {}, not {FORMAT}", head.format)));
        }
        let stored = match head.ranking {
            Some(_) => serde_json::from_slice(&bytes).map(Self::Location),
            None if head.invariants.is_some() => serde_json::from_slice(&bytes).map(Self::Mining),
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

fn merge(mut parts: Vec<(&PathBuf, Analysis)>) -> Result<Stored> {
    let shard = |part: &Analysis| part.setup.shard.unwrap_or(Shard { number: 1, count: 1 });
    let identity =
        |part: &Analysis| (shard(part).count, Setup { shard: None, ..part.setup.clone() });
    parts.sort_by_key(|(_, part)| shard(part).number);
    for ((one, a), (other, b)) in parts.iter().tuple_windows() {
        let both = format!("{} and {}", one.display(), other.display());
        if identity(a) != identity(b) || (&a.tests, &a.groups) != (&b.tests, &b.groups) {
            return Err(Diagnostic::new(format!("{both} are shards of different analyses"))
                .help("run every shard with the same files, options, version and N"));
        } else if shard(a) == shard(b) {
            return Err(Diagnostic::new(format!("{both} both hold shard {}", shard(a)))
                .help("name each shard once"));
        }
    }
    let count = shard(&parts[0].1).count;
    let is_held = |number: &usize| parts.iter().any(|(_, part)| shard(part).number == *number);
    if let Some(number) = (1..=count).find(|number| !is_held(number)) {
        return Err(Diagnostic::new(format!("shard {} is missing", Shard { number, count }))
            .help(format!("name the folders of all {count} shards")));
    }
    let (mut mutants, mut warnings) = (Vec::new(), Vec::new());
    for (_, part) in &mut parts {
        mutants.extend(part.mutants.drain(..).enumerate());
        warnings.append(&mut part.warnings);
    }
    // The sort is stable, so it takes one mutant from each shard in turn.
    mutants.sort_by_key(|(turn, _)| *turn);
    let mut whole = parts.swap_remove(0).1;
    whole.setup.shard = None;
    whole.mutants = mutants.into_iter().map(|(_, mutant)| mutant).collect();
    whole.warnings = warnings.into_iter().sorted().dedup().collect();
    whole.tally();
    Ok(Stored::Analysis(Box::new(whole)))
}
