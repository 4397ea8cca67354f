//! `locate`.

use super::engine::EngineArgs;
use super::{Common, Ending, TargetArgs, console};
use crate::baseline::Baseline;
use crate::diagnostic::Result;
use crate::locate::Locator;
use crate::mutation::Selection;
use crate::report;
use crate::results::Basis;
use crate::runner::Embedded;
use crate::spectrum::{Formula, Method};

const EXAMPLES: &str = "\
Examples:
  bpelmorph locate corpora/loan-approval-faulty
  bpelmorph locate . --formula ochiai --over tests
  bpelmorph locate . --method muse";

/// Rank the suspicious statements of a process whose groups or tests fail
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Locate {
    #[command(flatten)]
    target: TargetArgs,
    /// The formula of the score
    #[arg(long, value_enum, ignore_case = true, default_value = "tarantula")]
    formula: Formula,
    /// How to rank
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    method: Method,
    /// What to count [default: the groups if any fails, else the tests]
    #[arg(long, value_enum)]
    over: Option<Basis>,
    /// Do not look for mutants under which everything passes
    #[arg(long)]
    no_repairs: bool,
    /// The operators of the mutants that are tried: default, mubpel, gamera, or a TOML file
    #[arg(long, value_name = "NAME|FILE")]
    catalogue: Option<String>,
    /// Only these operators
    #[arg(long, value_name = "CODE,CODE", value_delimiter = ',')]
    operators: Vec<String>,
    #[command(flatten)]
    engine: EngineArgs,
}

impl Locate {
    pub fn run(self, common: &Common) -> Result<Ending> {
        let subject = self.target.subject()?;
        let out = report::Folder::claim(&common.out, report::LOCATION_FILES)?;
        let embedded = Embedded::new(&subject.process, &subject.suite, common.seed)?;
        let selection = Selection {
            catalogue: self.catalogue,
            operators: self.operators,
            ..Selection::default()
        };
        let mutants = selection.mutants(&subject.settings, &subject.process, common.seed)?;
        let location = self.engine.with_runner(&subject, &embedded, |runner| {
            let baseline = Baseline::of(&subject, runner, common.seed)?;
            console::warn(&baseline.unsteadiness(&subject, runner)?);
            let locator =
                Locator::new(&subject, &embedded.program, runner, &baseline, &mutants, self.over);
            let mut location = locator.locate(self.formula, self.method)?;
            if !self.no_repairs {
                location.repairs = locator.repairs()?;
            }
            Ok(location)
        })?;
        console::warn_rendered(&location.warnings);
        report::write_location(&out, &location)?;
        common.format.print(&location, || report::location_text(&location, &common.out))?;
        Ok(Ending::Clean)
    }
}
