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

/// The name that stands for all the subjects, and the study over them.
const ALL: &str = "corpora";

const EXAMPLES: &str = "\
Examples:
  bpelmorph example
  bpelmorph example loan-approval loans
  bpelmorph example corpora";

/// Write out the built-in subjects, or list them
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Example {
    /// The subject, or `corpora` for all of them [default: list them]
    name: Option<String>,
    /// The folder to write it in; no file is overwritten [default: its name]
    #[arg(value_name = "DIR")]
    folder: Option<PathBuf>,
}

impl Example {
    pub fn run(self, common: &Common) -> Result<Ending> {
        let subjects = CORPORA.dirs().filter(|it| is_subject(it));
        let names = subjects.map(|it| it.path().display().to_string()).sorted().collect_vec();
        let Some(name) = self.name else {
            let listing = json!({ "format": FORMAT, "examples": names });
            common.format.print(&listing, || names.join("\n"))?;
            return Ok(Ending::Clean);
        };
        let subject = if name == ALL {
            Some(&CORPORA)
        } else {
            CORPORA.get_dir(&name).filter(|_| names.contains(&name))
        };
        let subject = subject.ok_or_else(|| {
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

fn is_subject(folder: &Dir) -> bool {
    folder.contains(folder.path().join(FILE_NAME))
}

/// Writes no file if one of them is there already.
fn write(subject: &Dir, folder: &Path) -> Result<Vec<String>> {
    let subfolders = subject.dirs().filter(|it| is_subject(it));
    let files = subject.files().chain(subfolders.flat_map(|it| it.files())).collect_vec();
    let inner_paths = files.iter().filter_map(|it| it.path().strip_prefix(subject.path()).ok());
    let paths = inner_paths.map(|inner| folder.join(inner)).collect_vec();
    if let Some(path) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(Diagnostic::io("write", path, "it exists already").help("name another folder"));
    }
    for (path, file) in paths.iter().zip(files) {
        let parent = path.parent().unwrap_or(folder);
        fs::create_dir_all(parent).map_err(|cause| Diagnostic::io("create", parent, cause))?;
        let written = File::create_new(path).and_then(|mut new| new.write_all(file.contents()));
        written.map_err(|cause| Diagnostic::io("write", path, cause))?;
    }
    Ok(paths.iter().map(|path| path.display().to_string()).collect())
}
