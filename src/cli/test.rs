//! `test`.

use std::fmt::Write;

use itertools::Itertools;
use serde_json::json;

use super::{Common, Ending, TargetArgs, console};
use crate::baseline::Baseline;
use crate::diagnostic::Result;
use crate::results::FORMAT;
use crate::runner::Embedded;

/// Run the suite and the metamorphic groups on the process as it is
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bpelmorph test corpora/loan-approval\n  bpelmorph test order.bpel --suite order.bpts"
)]
pub struct Test {
    #[command(flatten)]
    target: TargetArgs,
}

impl Test {
    pub fn run(self, common: &Common) -> Result<Ending> {
        let subject = self.target.subject()?;
        let runner = Embedded::new(&subject.process, &subject.suite, common.seed)?;
        let baseline = Baseline::of(&subject, &runner, common.seed)?;
        console::warn(&baseline.plan.warnings);
        let status = |run: &crate::runner::Run| format!("{:?}", run.verdict()).to_lowercase();
        let tests = baseline
            .sources()
            .map(|(test, run)| json!({ "name": test.name().to_string(), "status": status(run) }));
        let groups = baseline.group_counts();
        let mut text = String::new();
        for (test, run) in baseline.failed_tests() {
            let problem = run.judged().problem().map(|problem| problem.describe(test).message);
            let _ =
                writeln!(text, "{} {}: {}", status(run), test.name(), problem.unwrap_or_default());
        }
        if let Some(group) = baseline.failed_groups().next() {
            text.extend(
                subject
                    .relations
                    .explain(&baseline.plan, group, &baseline.plan)?
                    .map(|explanation| format!("{explanation}\n")),
            );
        }
        let _ = writeln!(
            text,
            "{} of {} tests pass",
            baseline.plan.sources - baseline.failed_tests().count(),
            baseline.plan.sources
        );
        let _ = writeln!(
            text,
            "groups: {} satisfied, {} violated, {} broken",
            groups.satisfied, groups.violated, groups.broken
        );
        common.format.print(
            &json!({ "format": FORMAT, "tests": tests.collect_vec(), "groups": groups }),
            || text,
        )?;
        Ok(Ending::clean_if(baseline.passes()))
    }
}
