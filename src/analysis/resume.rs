//! An analysis that stores its results as they arrive, and takes up those of an interrupted one.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::Analyst;
use crate::diagnostic::{Diagnostic, Result};
use crate::mutation::Mutant;
use crate::results::{Analysis, MutantResult};
use crate::runner::{Embedded, Terms};

const FILE: &str = ".bpelmorph-unfinished";

/// A line for each result: the fingerprint of its analysis, and its JSON.
pub struct Journal {
    path: PathBuf,
    fingerprint: String,
    stored: HashMap<String, MutantResult>,
    /// Open for appending, until a write fails.
    file: Mutex<Result<File>>,
}

impl Journal {
    /// Reads what an analysis with this fingerprint left in a folder. A torn line is passed over.
    pub fn open(folder: &Path, fingerprint: String) -> Result<Self> {
        let path = folder.join(FILE);
        let bytes = fs::read(&path).unwrap_or_default();
        let read = |line: &[u8]| {
            let json = line.strip_prefix(fingerprint.as_bytes())?;
            serde_json::from_slice(json)
                .ok()
                .map(|result: MutantResult| (result.id.clone(), result))
        };
        let stored = bytes.split(|&byte| byte == b'\n').filter_map(read).collect();
        let file = fs::create_dir_all(folder)
            .and_then(|()| File::options().create(true).append(true).open(&path))
            .map_err(|cause| Diagnostic::io("write", &path, cause))?;
        Ok(Self { path, fingerprint, stored, file: Mutex::new(Ok(file)) })
    }

    /// How many results it had from before.
    pub fn resumed(&self) -> usize {
        self.stored.len()
    }

    fn append(&self, results: &[MutantResult]) {
        let mut lines = Vec::new();
        for result in results {
            lines.extend(format!("\n{} ", self.fingerprint).bytes());
            serde_json::to_writer(&mut lines, result).expect("results are plain data");
        }
        let mut file = self.file.lock().expect("writing does not panic");
        if let Ok(Err(cause)) = file.as_mut().map(|file| file.write_all(&lines)) {
            *file = Err(Diagnostic::io("write", &self.path, cause));
        }
    }

    /// Removes it, once the results are stored for good. The error is of an earlier write.
    pub fn close(self) -> Result<()> {
        let outcome = self.file.into_inner().expect("writing does not panic").map(drop);
        _ = fs::remove_file(&self.path);
        outcome
    }
}

impl Analyst<'_> {
    /// Like [`analyse`](Self::analyse), but runs only the mutants that the journal lacks. A real
    /// engine gets those that `embedded` finds endless last, since they may bring it down.
    pub fn resume(
        &self,
        mutants: &[Mutant],
        journal: &Journal,
        embedded: &Embedded,
        on_batch: &(dyn Fn(&[MutantResult]) + Sync),
    ) -> Result<Analysis> {
        let store = |results: &[MutantResult]| {
            journal.append(results);
            on_batch(results);
        };
        self.analyse_by(mutants, |batch| {
            let stored = |mutant: &Mutant| journal.stored.get(&mutant.id()).cloned();
            let mut results = batch.iter().map(stored).collect_vec();
            let (endless, others): (Vec<_>, Vec<_>) = (0..batch.len())
                .into_par_iter()
                .filter(|&index| results[index].is_none())
                .partition(|&index| self.is_deferred(&batch[index], embedded));
            on_batch(&results.iter().flatten().cloned().collect_vec());
            for indices in [others, endless] {
                let wanted = indices.iter().map(|&index| batch[index].clone()).collect_vec();
                for (index, result) in indices.into_iter().zip(self.judge(&wanted, &store)?) {
                    results[index] = Some(result);
                }
            }
            Ok(results.into_iter().flatten().collect())
        })
    }

    fn is_deferred(&self, mutant: &Mutant, embedded: &Embedded) -> bool {
        self.runner.embedded().is_none()
            && self.compiler.compile(mutant).is_ok_and(|candidate| {
                self.baseline.plan.tests.iter().zip(&self.baseline.runs).any(|(test, original)| {
                    let stage =
                        embedded.stage(Some(&candidate), test, Terms::like(original, false));
                    stage.run(None).output().endless
                })
            })
    }
}
