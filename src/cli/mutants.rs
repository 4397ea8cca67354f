//! `mutants`, and the choice of mutants that other commands share.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::Serialize;

use super::{Common, Ending, TargetArgs};
use crate::bpel::Process;
use crate::diagnostic::{Diagnostic, Result, brief};
use crate::mutation::{Catalogue, Encoder, Mutant, Selection, read_files};
use crate::report::{counted, sides};
use crate::results::FORMAT;
use crate::settings::Settings;
use crate::xml::Document;

/// How many characters of each side of a change the list shows.
const SIDE_WIDTH: usize = 60;

const EXAMPLES: &str = "\
Examples:
  bpelmorph mutants corpora/loan-approval --operators ERR,AEL --show-diffs
  bpelmorph mutants order.bpel --catalogue mubpel --write mutants --mubpel-names
  bpelmorph mutants . --since main --order 2 --sample 50";

/// List the mutants, or save them as files
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Mutants {
    #[command(flatten)]
    target: TargetArgs,
    /// Save each mutant in this folder, as ERR-2-5.bpel; no file is overwritten
    #[arg(long, value_name = "DIR", conflicts_with = "mutant_files")]
    write: Option<PathBuf>,
    /// Name the files as MuBPEL does: m04-02-05.bpel
    #[arg(long, requires = "write")]
    mubpel_names: bool,
    /// Show each mutant as a unified diff
    #[arg(long)]
    show_diffs: bool,
    #[command(flatten)]
    choice: Choice,
}

/// Which mutants a command is about.
#[derive(clap::Args)]
#[command(next_help_heading = "Choosing mutants")]
pub struct Choice {
    #[command(flatten)]
    selection: Selection,
    /// Take the .bpel files in this folder as the mutants
    #[arg(long, value_name = "DIR", conflicts_with = "catalogue")]
    mutant_files: Option<PathBuf>,
}

impl Choice {
    pub fn mutants(
        &self,
        settings: &Settings,
        process: &Process,
        seed: u64,
    ) -> Result<Vec<Mutant>> {
        let (selection, original) = (&self.selection, &process.document);
        match &self.mutant_files {
            Some(folder) => selection.apply(read_files(folder, original)?, original, seed),
            None => selection.mutants(settings, process, seed),
        }
    }
}

#[derive(Serialize)]
struct Listing<'a> {
    format: u32,
    mutants: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    id: String,
    operator: &'a str,
    line: usize,
    original: String,
    replacement: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diff: Option<String>,
}

impl Mutants {
    pub fn run(self, common: &Common) -> Result<Ending> {
        let target = self.target.open()?;
        let (process, document) = (target.process()?, &target.process()?.document);
        let mutants = self.choice.mutants(&target.settings, process, common.seed)?;
        let mut files = Vec::new();
        if let Some(folder) = &self.write {
            let catalogue = self.choice.selection.catalogue(&target.settings)?;
            files = mutants
                .iter()
                .map(|mutant| folder.join(self.file_name(mutant, &catalogue)))
                .collect();
            write(folder, &files, &mutants, document)?;
        }
        let entries = mutants.iter().enumerate().map(|(index, mutant)| Entry {
            id: mutant.id(),
            operator: &mutant.operator,
            line: mutant.line,
            original: mutant.original(document),
            replacement: mutant.replacement(document),
            file: files.get(index).map(|path| path.display().to_string()),
            diff: self.show_diffs.then(|| mutant.diff(document)),
        });
        let listing = Listing { format: FORMAT, mutants: entries.collect() };
        common.format.print(&listing, || self.text(&listing.mutants))?;
        Ok(Ending::Clean)
    }

    fn file_name(&self, mutant: &Mutant, catalogue: &Catalogue) -> String {
        (if self.mubpel_names { catalogue.mubpel_name(mutant) } else { mutant.id() }) + ".bpel"
    }

    fn text(&self, entries: &[Entry]) -> String {
        let ids = entries.iter().map(|entry| entry.id.chars().count()).max().unwrap_or(0);
        let lines = entries.iter().map(|entry| entry.line).max().unwrap_or(0).to_string().len();
        let rows = entries.iter().map(|Entry { id, line, original, replacement, diff, .. }| {
            diff.clone().unwrap_or_else(|| {
                let ([before, after], id) =
                    (sides([original, replacement], SIDE_WIDTH), brief(id, usize::MAX));
                format!("{id:ids$}  line {line:lines$}  {before}  ->  {after}")
            })
        });
        let written =
            self.write.as_ref().map(|folder| format!(", written to {}", folder.display()));
        rows.chain([counted(entries.len(), "mutant") + &written.unwrap_or_default()]).join("\n")
    }
}

/// Writes every file or none. One that is there already must have the same content.
fn write(folder: &Path, files: &[PathBuf], mutants: &[Mutant], original: &Document) -> Result<()> {
    if let Some(path) = files.iter().duplicates().next() {
        return Err(Diagnostic::io("write", path, "two mutants have this name")
            .help("give each operator its own `number`"));
    }
    let encoder = Encoder::of(original)?;
    let bytes = |mutant: &Mutant| encoder.encode(&mutant.text(original));
    let (present, absent): (Vec<_>, Vec<_>) =
        files.iter().zip(mutants).partition(|(path, _)| path.symlink_metadata().is_ok());
    for (path, mutant) in present {
        if !path.is_file() || fs::read(path).ok() != Some(bytes(mutant)) {
            return Err(Diagnostic::io("write", path, "a different file is there already")
                .help("remove the old files, or give --write another folder"));
        }
    }
    fs::create_dir_all(folder).map_err(|cause| Diagnostic::io("create", folder, cause))?;
    absent.into_iter().try_for_each(|(path, mutant)| {
        let draft = tempfile::Builder::new().make_in(folder, |path| File::create_new(path));
        let written = draft.and_then(|mut draft| {
            draft.write_all(&bytes(mutant))?;
            Ok(draft.persist_noclobber(path)?)
        });
        written.map(drop).map_err(|cause| Diagnostic::io("write", path, cause))
    })
}
