//! `analyze`.

use super::mutants::Choice;
use super::{Common, Ending, TargetArgs, console};
use crate::analysis::{Analyst, Options};
use crate::baseline::Baseline;
use crate::diagnostic::{Diagnostic, Result};
use crate::mutation::Search;
use crate::report;
use crate::results::{Oracle, Shard};
use crate::runner::Embedded;

const EXAMPLES: &str = "\
Examples:
  bpelmorph analyze corpora/loan-approval
  bpelmorph analyze order.bpel --suite order.bpts --catalogue mubpel
  bpelmorph analyze . --oracle assertions --first-kill --min-score 80";

/// Run every mutant, classify it, score the tests and relations, and rank each mutant's fault
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Analyze {
    #[command(flatten)]
    target: TargetArgs,
    /// What counts as killing a mutant
    #[arg(long, value_enum, default_value_t)]
    oracle: Oracle,
    /// Compile each mutant from its text and run it in full on each test: slow, same results
    #[arg(long)]
    no_shortcuts: bool,
    /// Stop at each mutant's first kill; the other oracles' scores and the ranks are left out
    #[arg(long, conflicts_with = "search")]
    first_kill: bool,
    /// End with status 1 if the oracle's score is under this
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    min_score: Option<f64>,
    /// Analyse only the Kth of N shares of the mutants; `report` merges them
    #[arg(long, value_name = "K/N", conflicts_with = "search")]
    shard: Option<Shard>,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    search: Search,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number
        .filter(|number| (0.0..=100.0).contains(number))
        .ok_or("a percentage is a number from 0 to 100")
}

impl Analyze {
    pub fn run(self, common: &Common) -> Result<Ending> {
        let Self { target, oracle, no_shortcuts, first_kill, min_score, shard, choice, search } =
            self;
        let subject = target.subject()?;
        let out = report::Folder::claim(&common.out, report::ANALYSIS_FILES)?;
        let mutants = choice.mutants(&subject.settings, &subject.process, common.seed)?;
        let runner = Embedded::new(&subject.process, &subject.suite, common.seed)?
            .with_shortcuts(!no_shortcuts);
        let baseline = Baseline::of(&subject, &runner, common.seed)?;
        if let Some(failure) = failure(&baseline) {
            let target = target.target.display();
            eprintln!("{}", failure.help(format!("`bpelmorph test {target}` shows what fails, and `bpelmorph locate {target}` ranks the suspects")));
            return Ok(Ending::Finding);
        }
        let options =
            Options { oracle, no_shortcuts, first_kill, seed: common.seed, shard, search };
        let analyst = Analyst::new(&subject, &runner.program, &runner, &baseline, &options)?;
        let progress = console::progress(
            options.search.runs(mutants.len()).div_ceil(shard.map_or(1, |shard| shard.count)),
            "mutants",
        );
        let analysis = analyst.analyse(&mutants, &|batch| progress.inc(batch.len() as u64))?;
        drop(progress);
        console::warn_rendered(&analysis.warnings);
        report::write_analysis(&out, &analysis)?;
        common.format.print(&analysis, || report::analysis_text(&analysis, &common.out))?;
        // With nothing to score there is no evidence that the bar is met.
        let score = analysis.scores.of(oracle).map(|score| 100.0 * score);
        let falls_short = min_score.filter(|least| score.is_none_or(|score| score + 1e-9 < *least));
        if let Some(least) = falls_short {
            let found =
                score.map_or("there is no such score".into(), |score| format!("it is {score:.1}%"));
            eprintln!(
                "{}",
                Diagnostic::new(format!(
                    "the `{oracle}` score must be at least {least}%, but {found}"
                ))
            );
        }
        Ok(Ending::clean_if(falls_short.is_none()))
    }
}

/// Why the mutants cannot be judged, if the process itself fails.
pub fn failure(baseline: &Baseline) -> Option<Diagnostic> {
    let (tests, groups) = (baseline.failed_tests().count(), baseline.failed_groups().count());
    let all_groups = baseline.groups().count();
    let message = format!(
        "the unmutated process fails {tests} of {} tests and {groups} of {all_groups} groups",
        baseline.plan.sources
    );
    (!baseline.passes()).then(|| Diagnostic::new(message))
}
