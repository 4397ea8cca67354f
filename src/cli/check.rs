//! `check`.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{Common, Ending, TargetArgs, console};
use crate::diagnostic::{Diagnostic, Result};
use crate::report::counted;
use crate::results::FORMAT;

/// Check the process against the standard's static rules, and the suite and relations if any
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bpelmorph check corpora/loan-approval\n  bpelmorph check order.bpel --format json\n  bpelmorph check order.bpts"
)]
pub struct Check {
    #[command(flatten)]
    target: TargetArgs,
}

impl Check {
    pub fn run(self, common: &Common) -> Result<Ending> {
        let target = self.target.open()?;
        console::warn(target.process.iter().flat_map(|process| &process.contracts.problems));
        let problems = target.check()?;
        let dialect = target.process.as_ref().map(|process| process.dialect_and_evidence());
        let diagnostics = problems.iter().map(entry).collect_vec();
        let json = json!({ "format": FORMAT, "dialect": dialect, "diagnostics": diagnostics });
        common.format.print(&json, || {
            let problems_text = problems.iter().map(|problem| format!("{problem}\n"));
            let dialect = dialect.iter().map(|dialect| format!("dialect: {dialect}"));
            problems_text.chain(dialect).chain([counted(problems.len(), "problem")]).join("\n")
        })?;
        Ok(Ending::clean_if(problems.is_empty()))
    }
}

fn entry(problem: &Diagnostic) -> Value {
    let place = problem.place.as_ref();
    json!({
        "rule": problem.rule,
        "message": problem.message,
        "file": place.map(|place| place.file.path.display().to_string()),
        "line": place.map(|place| place.line()),
    })
}
