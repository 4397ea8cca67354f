//! `init`.

use std::path::PathBuf;

use itertools::Itertools;
use serde_json::json;

use super::{Common, Ending, console};
use crate::bpel::{Dialect, Process};
use crate::diagnostic::Result;
use crate::init::{SuiteReach, init};
use crate::results::FORMAT;

/// How many lines of unreached activities are listed.
const LISTED_LINES: usize = 12;

/// Write bpelmorph.toml beside a process and, unless you have one, a suite that reaches its branches
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bpelmorph init order.bpel\n  bpelmorph init order.bpel --suite tests/order.bpts"
)]
pub struct Init {
    /// The .bpel file
    process: PathBuf,
    /// Your own BPELUnit suite
    #[arg(long, value_name = "FILE")]
    suite: Option<PathBuf>,
    /// The engine whose reading of WS-BPEL to follow [default: inferred from the project]
    #[arg(long, value_enum, ignore_case = true)]
    dialect: Option<Dialect>,
}

impl Init {
    pub fn run(self, common: &Common) -> Result<Ending> {
        let process = Process::load(&self.process, self.dialect)?;
        let done = init(&process, self.suite.as_deref(), common.seed)?;
        console::warn(process.contracts.problems.iter().chain(&done.warnings));
        let files = done.files.iter().map(|path| path.display().to_string()).collect_vec();
        let json = json!({
            "format": FORMAT,
            "dialect": process.dialect,
            "files": files,
            "suite": done.reach,
        });
        common.format.print(&json, || {
            let mut lines = vec![format!("Dialect: {} ({})", process.dialect, process.evidence)];
            lines.extend(files.iter().map(|file| format!("Wrote {file}")));
            lines.extend(done.reach.iter().map(describe));
            lines
                .extend(files.last().map(|settings| format!("Next: bpelmorph analyze {settings}")));
            lines.join("\n")
        })?;
        Ok(Ending::Clean)
    }
}

fn describe(SuiteReach { tests, activities, unreached }: &SuiteReach) -> String {
    let subject =
        if *tests == 1 { "1 test reaches".into() } else { format!("{tests} tests reach") };
    let summary = format!("{subject} {} of {activities} activities", activities - unreached.len());
    let lines = unreached.iter().dedup().take(LISTED_LINES).join(", ");
    match unreached.len() {
        0 => summary,
        1..=LISTED_LINES => format!("{summary}; not reached, by line: {lines}"),
        _ => format!("{summary}; not reached, by line: {lines}, ..."),
    }
}
