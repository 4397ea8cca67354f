//! `example`.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use itertools::Itertools;
use serde_json::json;

use super::{Common, Ending};
use crate::diagnostic::{Diagnostic, Result};
use crate::results::FORMAT;
use crate::settings::FILE_NAME;

static CORPORA: Dir = include_dir!("$CARGO_MANIFEST_DIR/corpora");

/// Write out one of the built-in subjects, or list them
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bpelmorph example\n  bpelmorph example loan-approval loans")]
pub struct Example {
    /// The subject [default: list them]
    name: Option<String>,
    /// The folder to write it in; no file is overwritten [default: its name]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

impl Example {
    pub fn run(self, common: &Common) -> Result<Ending> {
        let subjects = CORPORA.dirs().filter(|it| it.contains(it.path().join(FILE_NAME)));
        let names = subjects.map(|it| it.path().display().to_string()).sorted().collect_vec();
        let Some(name) = self.name else {
            let listing = json!({ "format": FORMAT, "examples": names });
            common.format.print(&listing, || names.join("\n"))?;
            return Ok(Ending::Clean);
        };
        let subject =
            CORPORA.get_dir(&name).filter(|_| names.contains(&name)).ok_or_else(|| {
                Diagnostic::new(format!("there is no example `{name}`")).suggest(&name, &names)
            })?;
        let folder = self.folder.unwrap_or_else(|| name.clone().into());
        let files = write(subject, &folder)?;
        let folder = folder.display();
        common.format.print(&json!({ "format": FORMAT, "files": files }), || {
            format!("Wrote {name} to {folder}. Its README.md says what it does.")
        })?;
        Ok(Ending::Clean)
    }
}

/// Writes no file if one of them is there already.
fn write(subject: &Dir, folder: &Path) -> Result<Vec<String>> {
    let paths = subject.files().filter_map(|file| Some(folder.join(file.path().file_name()?)));
    let paths = paths.collect_vec();
    if let Some(path) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(Diagnostic::io("write", path, "it exists already").help("name another folder"));
    }
    fs::create_dir_all(folder).map_err(|cause| Diagnostic::io("create", folder, cause))?;
    for (path, file) in paths.iter().zip(subject.files()) {
        let written = File::create_new(path).and_then(|mut new| new.write_all(file.contents()));
        written.map_err(|cause| Diagnostic::io("write", path, cause))?;
    }
    Ok(paths.iter().map(|path| path.display().to_string()).collect())
}
