//! Repeated, seeded experiments over many subjects.
//!
//! A [`Lab`] loads a design's inputs once. Each trial then depends on nothing but its
//! [`Condition`], so trials may run in any order, on any machine, or be taken from a [`Journal`].

mod journal;
mod measure;
pub mod statistics;
mod trial;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::{Itertools, iproduct};
use rayon::prelude::*;
use serde_json::json;
use sha2::{Digest, Sha256};

pub use journal::{JOURNAL, Journal};
pub use trial::Stop;

use crate::diagnostic::{Diagnostic, Result, SourceFile};
use crate::mutation::{Catalogue, Mutant, read_faults};
use crate::results::study::{Condition, Design, Manifest, SUGGESTED, WRITTEN};
use crate::settings::{Settings, from_toml};
use crate::subject::Subject;

/// The most trials that a study may have.
pub const MAX_TRIALS: usize = 100_000;

/// The seeded faults, in a subject's folder.
const FAULTS: &str = "faults.toml";

pub struct Lab {
    pub manifest: Manifest,
    catalogues: IndexMap<String, Catalogue>,
    specimens: IndexMap<String, Specimen>,
}

/// A subject, with what the levels of the factors mean for it.
struct Specimen {
    subject: Subject,
    /// By catalogue.
    mutants: IndexMap<String, Vec<Mutant>>,
    /// By relation set. Suggested ones depend on the seed, and are not here.
    settings: IndexMap<String, Settings>,
    faults: Vec<Mutant>,
}

impl Lab {
    /// Loads a study's file. Its seeds count up from `seed`.
    pub fn open(path: &Path, seed: u64, repeats: Option<NonZero<u16>>) -> Result<Self> {
        let file = SourceFile::read(path)?;
        let mut design: Design = from_toml(&file)?;
        design.repeats = repeats.unwrap_or(design.repeats);
        let seeds = (0..design.repeats.get()).map(|repeat| seed.wrapping_add(repeat.into()));
        Self::load(design, seeds.collect(), path.parent().unwrap_or(path).into(), &file)
    }

    /// Loads what a manifest names, from `folder` if it has moved, and refuses what has changed.
    pub fn replay(path: &Path, folder: Option<PathBuf>) -> Result<Self> {
        let file = SourceFile::read(path)?;
        let old: Manifest = serde_json::from_str(&file.text).map_err(|cause| {
            Diagnostic::io("read", path, cause).help("name the manifest.json of a study")
        })?;
        let version = env!("CARGO_PKG_VERSION");
        if old.version != version {
            let message = format!("the study was run by version {}, not {version}", old.version);
            return Err(Diagnostic::new(message).help("install that version, or run its file anew"));
        }
        let lab = Self::load(old.design, old.seeds, folder.unwrap_or(old.folder), &file).map_err(
            |error| error.help("if the study's file has moved, name its folder with --subjects"),
        )?;
        for (subject, hashes) in &lab.manifest.inputs {
            let recorded = |input: &str| old.inputs.get(subject)?.get(input);
            if let Some((input, _)) = hashes.iter().find(|it| recorded(it.0) != Some(it.1)) {
                let message = format!("`{subject}` has changed since the study, in its {input}");
                return Err(Diagnostic::new(message).help("restore it, or run the study's file"));
            }
        }
        Ok(lab)
    }

    fn load(
        design: Design,
        seeds: Vec<u64>,
        folder: PathBuf,
        file: &Arc<SourceFile>,
    ) -> Result<Self> {
        let factors = &design.treatments;
        let each = design.subjects.len() * seeds.len().max(1);
        if factors.crossed().nth(MAX_TRIALS / each).is_some() {
            return Err(Diagnostic::new(format!("a study may have at most {MAX_TRIALS} trials"))
                .help("use fewer repeats, subjects or levels"));
        }
        let blame = |name: &str, error: Diagnostic| match file.text.find(&format!("\"{name}\"")) {
            Some(start) => error.at(file.place(start..start + name.len() + 2)),
            None => error,
        };
        let catalogue = |name: &String| {
            let loaded = Catalogue::load_from(&folder, name).map_err(|error| blame(name, error));
            Ok((name.clone(), loaded?))
        };
        let catalogues: IndexMap<_, _> =
            factors.catalogue.iter().map(catalogue).collect::<Result<_>>()?;
        let specimen = |name: &String| {
            let loaded = Specimen::load(&folder.join(name), &catalogues, &factors.relations);
            Ok((name.clone(), loaded.map_err(|error| blame(name, error))?))
        };
        let specimens: Vec<Result<_>> = design.subjects.par_iter().map(specimen).collect();
        let specimens: IndexMap<_, _> = specimens.into_iter().try_collect()?;
        let inputs = specimens.iter().map(|(name, it)| (name.clone(), it.hashes())).collect();
        let version = env!("CARGO_PKG_VERSION").into();
        Ok(Self {
            manifest: Manifest { version, folder, seeds, design, inputs },
            catalogues,
            specimens,
        })
    }

    /// One for each trial.
    pub fn conditions(&self) -> impl Iterator<Item = Condition> {
        let Manifest { design, seeds, .. } = &self.manifest;
        iproduct!(&design.subjects, design.treatments.crossed(), seeds).map(
            |(subject, treatment, &seed)| Condition { subject: subject.clone(), treatment, seed },
        )
    }

    /// A hash of all that a trial's result depends on.
    pub fn key(&self, condition: &Condition) -> String {
        let Manifest { version, design, inputs, .. } = &self.manifest;
        let (factors, inputs) = (&design.treatments, &inputs[&condition.subject]);
        let measured = json!([
            factors.pick(&condition.treatment),
            factors.oracle,
            factors.rankings().collect_vec()
        ]);
        hash(&json!([version, condition, inputs, measured]).to_string())
    }
}

impl Specimen {
    fn load(
        target: &Path,
        catalogues: &IndexMap<String, Catalogue>,
        sets: &[String],
    ) -> Result<Self> {
        let subject = Subject::open(target)?;
        let (process, folder) = (&subject.process, subject.settings.folder());
        let mutants = catalogues.iter().map(|(name, it)| Ok((name.clone(), it.mutants(process)?)));
        let settings = sets.iter().filter(|name| *name != SUGGESTED).map(|name| match &**name {
            WRITTEN => Ok((name.clone(), subject.settings.clone())),
            file => Ok((name.clone(), Settings::read(&folder.join(file))?)),
        });
        let faults = folder.join(FAULTS);
        Ok(Self {
            mutants: mutants.collect::<Result<_>>()?,
            settings: settings.collect::<Result<_>>()?,
            faults: if faults.exists() { read_faults(&faults, process)? } else { Vec::new() },
            subject,
        })
    }

    fn hashes(&self) -> IndexMap<String, String> {
        let document = &self.subject.process.document;
        let of = |mutants: &[Mutant]| {
            hash(&mutants.iter().map(|it| json!([it.id(), it.changes(document)])).join(""))
        };
        let own = [
            ("process, contracts or settings".into(), self.subject.fingerprint([""; 0])),
            ("suite".into(), hash(&self.subject.suite.fingerprint())),
            ("seeded faults".into(), of(&self.faults)),
        ];
        let mutants = self.mutants.iter().map(|(name, it)| (format!("mutants of {name}"), of(it)));
        let relations = self
            .settings
            .iter()
            .map(|(name, it)| (format!("relations ({name})"), hash(&it.file.text)));
        own.into_iter().chain(mutants).chain(relations).collect()
    }
}

fn hash(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}
