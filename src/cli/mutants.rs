//! `mutants`.

use std::path::PathBuf;

use itertools::Itertools;
use serde_json::json;

use super::{Common, Ending, TargetArgs};
use crate::bpel::Process;
use crate::diagnostic::Result;
use crate::mutation::{Catalogue, Mutant, Selection, read_files};
use crate::results::FORMAT;
use crate::settings::Settings;

/// List the mutants
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bpelmorph mutants corpora/loan-approval --operators ERR,AEL")]
pub struct Mutants {
    #[command(flatten)]
    target: TargetArgs,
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
    #[arg(long, value_name = "DIR", conflicts_with_all = ["catalogue", "operators"])]
    mutant_files: Option<PathBuf>,
}

impl Choice {
    pub fn mutants(
        mut self,
        settings: &Settings,
        process: &Process,
        seed: u64,
    ) -> Result<Vec<Mutant>> {
        if let Some(folder) = &self.mutant_files {
            return self.selection.apply(
                read_files(folder, &process.document)?,
                &process.document,
                seed,
            );
        }
        if let (None, Some(named)) = (&self.selection.catalogue, &settings.catalogue) {
            let is_built_in = Catalogue::names().contains(named.get_ref().as_str());
            self.selection.catalogue = Some(if is_built_in {
                named.to_string()
            } else {
                settings.folder().join(named.get_ref()).display().to_string()
            });
            self.selection.catalogue().map_err(|error| settings.blame(named, error))?;
        }
        self.selection.mutants(process, seed)
    }
}

impl Mutants {
    pub fn run(self, common: &Common) -> Result<Ending> {
        let target = self.target.open()?;
        let (process, document) = (target.process()?, &target.process()?.document);
        let mutants = self.choice.mutants(&target.settings, process, common.seed)?;
        let entry = |mutant: &Mutant| {
            json!({
                "id": mutant.id(),
                "operator": mutant.operator.as_str(),
                "line": mutant.line,
                "original": mutant.original(document),
                "replacement": mutant.replacement(document),
            })
        };
        let line = |mutant: &Mutant| {
            format!(
                "{}\t{}\t{} -> {}",
                mutant.id(),
                mutant.line,
                mutant.original(document),
                mutant.replacement(document)
            )
        };
        common.format.print(
            &json!({ "format": FORMAT, "mutants": mutants.iter().map(entry).collect_vec() }),
            || mutants.iter().map(line).join("\n"),
        )?;
        Ok(Ending::Clean)
    }
}
