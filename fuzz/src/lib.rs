//! What the targets that read files share.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use bpelmorph::diagnostic::Result;
use tempfile::TempDir;

/// A copy of the loan approval, so that an input's imports and data files are found.
static PROJECT: LazyLock<TempDir> = LazyLock::new(|| {
    let project = TempDir::new().unwrap();
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("../corpora/loan-approval");
    for entry in fs::read_dir(corpus).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), project.path().join(entry.file_name())).unwrap();
    }
    project
});

/// Saves the input in that project.
pub fn save(name: &str, input: &[u8]) -> PathBuf {
    let path = PROJECT.path().join(name);
    fs::write(&path, input).unwrap();
    path
}

/// Showing a diagnostic must not panic either.
pub fn show<T>(result: Result<T>) -> Option<T> {
    result.map_err(|diagnostic| diagnostic.to_string()).ok()
}
