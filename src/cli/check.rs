//! `check`.

use itertools::Itertools;
use serde_json::json;

use super::{Common, Ending, TargetArgs};
use crate::bpel::rules;
use crate::diagnostic::{Diagnostic, Result};
use crate::relation::Relations;
use crate::results::FORMAT;

/// Check the process against the standard's static rules, and the suite and relations if any
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bpelmorph check corpora/loan-approval\n  bpelmorph check order.bpel --format json"
)]
pub struct Check {
    #[command(flatten)]
    target: TargetArgs,
}

impl Check {
    pub fn run(self, common: &Common) -> Result<Ending> {
        let target = self.target.open()?;
        let mut problems = rules::check(target.process()?);
        if let Some(suite) = &target.suite {
            Relations::load(&target.settings, suite)?;
            problems.extend(suite.check());
        }
        let entry = |problem: &Diagnostic| {
            let place = problem.place.as_ref();
            json!({
                "rule": problem.rule,
                "message": problem.message,
                "file": place.map(|place| place.file.path.display().to_string()),
                "line": place.map(|place| place.line()),
            })
        };
        let json =
            json!({ "format": FORMAT, "diagnostics": problems.iter().map(entry).collect_vec() });
        common.format.print(&json, || {
            problems.iter().map(|problem| format!("{problem}\n\n")).join("")
                + &format!("{} problems", problems.len())
        })?;
        Ok(Ending::clean_if(problems.is_empty()))
    }
}
