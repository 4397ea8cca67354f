//! Trials written down as they end, so that an interrupted study can resume.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::diagnostic::{Diagnostic, Result};
use crate::results::study::Trial;

/// A line for each trial: its key, its seconds and its result.
pub const JOURNAL: &str = "timing-journal.jsonl";

pub struct Journal {
    path: PathBuf,
    file: Mutex<File>,
    earlier: HashMap<String, (Trial, f64)>,
}

impl Journal {
    /// A line that an interruption cut short is passed over, and its trial runs again.
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(JOURNAL);
        let open = || {
            fs::create_dir_all(folder)?;
            Ok((File::options().create(true).append(true).open(&path)?, fs::read(&path)?))
        };
        let (file, bytes) =
            open().map_err(|cause: std::io::Error| Diagnostic::io("write", &path, cause))?;
        let lines = bytes.split(|&byte| byte == b'\n');
        let entries = lines.filter_map(|line| serde_json::from_slice(line).ok());
        let earlier = entries.map(|(key, seconds, trial)| (key, (trial, seconds))).collect();
        Ok(Self { path, file: Mutex::new(file), earlier })
    }

    /// The result and seconds of a trial that an earlier run finished.
    pub fn take(&mut self, key: &str) -> Option<(Trial, f64)> {
        self.earlier.remove(key)
    }

    pub fn record(&self, key: &str, trial: &Trial, seconds: f64) -> Result<()> {
        // The line end comes first, to close a line that was cut short.
        let line = format!("\n{}", serde_json::json!([key, seconds, trial]));
        let mut file = self.file.lock().expect("no writer panics");
        file.write_all(line.as_bytes()).map_err(|cause| Diagnostic::io("write", &self.path, cause))
    }
}
