//! `relations`.

use std::path::Path;

use itertools::Itertools;
use serde_json::json;

use super::mutants::Choice;
use super::{Common, Ending, TargetArgs, analyze, console};
use crate::analysis::{Analyst, Options};
use crate::baseline::Baseline;
use crate::diagnostic::{Diagnostic, Result};
use crate::metamorphic::{self, EXPORT_SETTINGS, Effort};
use crate::report::{self, Folder, RANKING_FILES, counted};
use crate::results::FORMAT;
use crate::runner::Embedded;
use crate::settings::FILE_NAME;

const EXAMPLES: &str = "\
Examples:
  bpelmorph relations suggest order.bpel --suite order.bpts
  bpelmorph relations rank corpora/loan-approval
  bpelmorph relations follow-ups corpora/loan-approval";

/// Export follow-up tests, propose metamorphic relations, or put them in order
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Relations {
    #[command(subcommand)]
    job: Job,
}

#[derive(clap::Subcommand)]
enum Job {
    /// Write the follow-ups as a BPELUnit suite, each tied to its source and relation
    #[command(after_help = EXAMPLES)]
    FollowUps(TargetArgs),
    /// Propose relations from what the process does, in OUT/bpelmorph.toml
    #[command(after_help = EXAMPLES)]
    Suggest(Suggest),
    /// Tell what each relation reveals and costs, and in which order to use them
    #[command(after_help = EXAMPLES)]
    Rank(Rank),
}

#[derive(clap::Args)]
struct Suggest {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    effort: Effort,
    #[command(flatten)]
    choice: Choice,
}

#[derive(clap::Args)]
struct Rank {
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    choice: Choice,
}

impl Relations {
    pub fn run(self, common: &Common) -> Result<Ending> {
        match self.job {
            Job::FollowUps(target) => follow_ups(&target, common),
            Job::Suggest(command) => command.run(common),
            Job::Rank(command) => command.run(common),
        }
    }
}

fn follow_ups(target: &TargetArgs, common: &Common) -> Result<Ending> {
    let subject = target.subject()?;
    let out = Folder::claim(&common.out, &[EXPORT_SETTINGS])?;
    let runner = Embedded::new(&subject.process, &subject.suite, common.seed)?;
    let baseline = Baseline::of(&subject, &runner, common.seed)?;
    console::warn(&baseline.plan.warnings);
    let write = |name: &str, text| out.write(name, text);
    let export =
        metamorphic::export(&subject, &runner, &baseline, common.seed, &common.out, write)?;
    console::warn(&export.warnings);
    let json = json!({ "format": FORMAT, "files": export.files, "follow_ups": export.follow_ups });
    common.format.print(&json, || {
        format!(
            "{} written to {}Run them with `bpelmorph test {}`.",
            counted(export.follow_ups.len(), "follow-up"),
            paths(&common.out, &export.files),
            common.out.join(EXPORT_SETTINGS).display(),
        )
    })?;
    Ok(Ending::Clean)
}

impl Suggest {
    fn run(self, common: &Common) -> Result<Ending> {
        let subject = self.target.subject()?;
        let out = Folder::claim(&common.out, &[FILE_NAME])?;
        let mutants = self.choice.mutants(&subject.settings, &subject.process, common.seed)?;
        let runner = Embedded::new(&subject.process, &subject.suite, common.seed)?;
        let (suggestions, settings) = metamorphic::suggest(
            &subject,
            &runner,
            &mutants,
            self.effort,
            common.seed,
            &common.out,
        )?;
        out.write(FILE_NAME, settings)?;
        common.format.print(&suggestions, || {
            format!(
                "{}\nSettings: {}",
                report::suggestions_text(&suggestions),
                paths(&common.out, &[FILE_NAME])
            )
        })?;
        Ok(Ending::Clean)
    }
}

impl Rank {
    fn run(self, common: &Common) -> Result<Ending> {
        let subject = self.target.subject()?;
        if subject.relations.all().is_empty() {
            return Err(Diagnostic::new("there is no relation to rank")
                .help("write some in the settings, or have `relations suggest` propose them"));
        }
        let out = Folder::claim(&common.out, &RANKING_FILES)?;
        let mutants = self.choice.mutants(&subject.settings, &subject.process, common.seed)?;
        let runner = Embedded::new(&subject.process, &subject.suite, common.seed)?;
        let baseline = Baseline::of(&subject, &runner, common.seed)?;
        if let Some(failure) = analyze::failure(&baseline) {
            eprintln!("{}", failure.help("`bpelmorph test` shows what fails, and `locate` where"));
            return Ok(Ending::Finding);
        }
        let options = Options { seed: common.seed, ..Options::default() };
        let analyst = Analyst::new(&subject, &runner.program, &runner, &baseline, &options)?;
        let progress = console::progress(mutants.len(), "mutants");
        let analysis = analyst.analyse(&mutants, &|batch| progress.inc(batch.len() as u64))?;
        drop(progress);
        console::warn_rendered(&analysis.warnings);
        let ranking = metamorphic::rank(subject.relations.all(), &baseline, &analysis);
        report::write_ranking(&out, &ranking)?;
        common.format.print(&ranking, || {
            format!(
                "{}\nChart: {}",
                report::ranking_text(&ranking),
                paths(&common.out, &RANKING_FILES[1..])
            )
        })?;
        Ok(Ending::Clean)
    }
}

fn paths(folder: &Path, names: &[impl AsRef<Path>]) -> String {
    names.iter().map(|name| folder.join(name).display().to_string()).join(", ") + "\n"
}
