//! `locate`.

use super::{Common, Ending, TargetArgs, console};
use crate::baseline::Baseline;
use crate::diagnostic::Result;
use crate::locate::locate;
use crate::report;
use crate::runner::Embedded;
use crate::spectrum::Formula;

/// Rank the suspicious statements of a process whose groups or tests fail
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bpelmorph locate corpora/loan-approval-faulty\n  bpelmorph locate . --formula ochiai"
)]
pub struct Locate {
    #[command(flatten)]
    target: TargetArgs,
    /// The formula of the score
    #[arg(long, value_enum, ignore_case = true, default_value = "tarantula")]
    formula: Formula,
}

impl Locate {
    pub fn run(self, common: &Common) -> Result<Ending> {
        let subject = self.target.subject()?;
        let out = report::Folder::claim(&common.out, report::LOCATION_FILES)?;
        let runner = Embedded::new(&subject.process, &subject.suite, common.seed)?;
        let baseline = Baseline::of(&subject, &runner, common.seed)?;
        let location = locate(&subject, &runner.program, &baseline, self.formula)?;
        console::warn_rendered(&location.warnings);
        report::write_location(&out, &location)?;
        common.format.print(&location, || report::location_text(&location, &common.out))?;
        Ok(Ending::Clean)
    }
}
