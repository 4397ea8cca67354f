//! `analyze`.

use std::path::Path;

use super::engine::EngineArgs;
use super::mutants::Choice;
use super::{Common, Ending, TargetArgs, console};
use crate::analysis::{Analyst, Journal, Options};
use crate::baseline::Baseline;
use crate::diagnostic::{Diagnostic, Result};
use crate::mutation::{Mutant, Search};
use crate::report;
use crate::results::{Analysis, Oracle, Shard};
use crate::runner::{Embedded, Runner};
use crate::subject::Subject;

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
    #[command(flatten)]
    engine: EngineArgs,
    /// Run the embedded engine as well, and list where the two disagree
    #[arg(long, requires = "engine_url", conflicts_with = "search")]
    cross_check: bool,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number
        .filter(|number| (0.0..=100.0).contains(number))
        .ok_or("a percentage is a number from 0 to 100")
}

impl Analyze {
    pub fn run(self, common: &Common) -> Result<Ending> {
        let Self { oracle, no_shortcuts, first_kill, min_score, shard, .. } = self;
        let (subject, seed) = (self.target.subject()?, common.seed);
        let out = report::Folder::claim(&common.out, report::ANALYSIS_FILES)?;
        let mutants = self.choice.mutants(&subject.settings, &subject.process, seed)?;
        let embedded =
            Embedded::new(&subject.process, &subject.suite, seed)?.with_shortcuts(!no_shortcuts);
        let options =
            Options { oracle, no_shortcuts, first_kill, seed, shard, search: self.search };
        let job =
            Job { target: &self.target.target, subject: &subject, mutants, embedded, options };
        let Some((analysis, journal)) =
            self.engine.with_runner(&subject, &job.embedded, |runner| {
                job.analyse(runner, &common.out, self.cross_check)
            })?
        else {
            return Ok(Ending::Finding);
        };
        console::warn_rendered(&analysis.warnings);
        report::write_analysis(&out, &analysis)?;
        console::warn(&journal.close().err());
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

struct Job<'a> {
    target: &'a Path,
    subject: &'a Subject,
    mutants: Vec<Mutant>,
    embedded: Embedded,
    options: Options,
}

impl Job<'_> {
    /// `None` if the unmutated process is at fault, which is then reported.
    fn analyse(
        &self,
        runner: &dyn Runner,
        out: &Path,
        cross_check: bool,
    ) -> Result<Option<(Analysis, Journal)>> {
        let Self { subject, mutants, embedded, options, .. } = self;
        let Some(baseline) = self.baseline(runner)? else { return Ok(None) };
        let mut opinions = Vec::new();
        if cross_check {
            let Some(own) = self.baseline(embedded)? else { return Ok(None) };
            let analyst = Analyst::new(subject, &embedded.program, embedded, &own, options)?;
            opinions = analyst.analyse(mutants, &|_| ())?.mutants;
        }
        let analyst = Analyst::new(subject, &embedded.program, runner, &baseline, options)?;
        let journal = Journal::open(out, analyst.fingerprint(mutants))?;
        if journal.resumed() > 0 {
            eprintln!("resuming after {}", report::counted(journal.resumed(), "mutant"));
        }
        let shares = options.shard.map_or(1, |shard| shard.count);
        let left =
            options.search.runs(mutants.len()).div_ceil(shares).saturating_sub(journal.resumed());
        let progress = console::progress(left * baseline.runs.len(), "verdicts");
        let advance = |verdicts: usize| progress.inc(verdicts as u64);
        let mut analysis =
            analyst.with_progress(&advance).resume(mutants, &journal, embedded, &|_| ())?;
        for (result, opinion) in analysis.mutants.iter_mut().zip(opinions) {
            result.embedded = Some(Box::new(opinion.into()));
        }
        Ok(Some((analysis, journal)))
    }

    fn baseline(&self, runner: &dyn Runner) -> Result<Option<Baseline>> {
        let baseline = Baseline::of(self.subject, runner, self.options.seed)?;
        let target = self.target.display();
        let on = if runner.embedded().is_some() {
            String::new()
        } else {
            format!("on {}, ", runner.name())
        };
        let help = format!(
            "{on}`bpelmorph test {target}` shows what fails, and `bpelmorph locate {target}` ranks the suspects"
        );
        let finding = match failure(&baseline) {
            Some(failure) => Some(failure.help(help)),
            None => baseline.unsteadiness(self.subject, runner)?,
        };
        Ok(finding.inspect(|finding| eprintln!("{finding}")).is_none().then_some(baseline))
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
