//! `generate`.

use std::path::PathBuf;

use itertools::Itertools;
use serde::Serialize;

use super::mutants::Choice;
use super::{Common, Ending, TargetArgs, analyze, console};
use crate::analysis::{self, Analyst};
use crate::baseline::Baseline;
use crate::diagnostic::{Result, brief};
use crate::generate::{DEFAULT_BUDGET, NewTest, Options, generate};
use crate::report::{self, counted};
use crate::results::{FORMAT, MutantResult, Status};
use crate::runner::Embedded;

const SUITE: &str = "suite.bpts";
/// How many items of each list the text shows, and how much of each.
const MOST_SHOWN: usize = 10;
const WIDTH: usize = 160;

const EXAMPLES: &str = "\
Examples:
  bpelmorph generate corpora/loan-approval
  bpelmorph generate order.bpel --suite order.bpts --budget 2000000
  bpelmorph analyze order.bpel --suite bpelmorph-out/suite.bpts";

/// Find tests that kill the survivors, and write the suite with them as OUT/suite.bpts
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Generate {
    #[command(flatten)]
    target: TargetArgs,
    /// How many runs the search may take; one mutant gets at most a fortieth
    #[arg(long, value_name = "RUNS", default_value_t = DEFAULT_BUDGET)]
    budget: u64,
    #[command(flatten)]
    choice: Choice,
}

#[derive(Serialize)]
struct Generation<'a> {
    format: u32,
    suite: PathBuf,
    runs: u64,
    summary: Summary,
    tests: &'a [NewTest],
    /// The mutants that the user's own tests do not kill.
    survivors: Vec<&'a MutantResult>,
}

#[derive(Serialize)]
struct Summary {
    mutants: usize,
    erroneous: usize,
    /// By the user's tests.
    killed: usize,
    newly_killed: usize,
    equivalent: usize,
    undecided: usize,
}

impl Generate {
    pub fn run(self, common: &Common) -> Result<Ending> {
        let (subject, seed) = (self.target.subject()?, common.seed);
        let out = report::Folder::claim(&common.out, &[report::ANALYSIS_FILES, &[SUITE]].concat())?;
        let mutants = self.choice.mutants(&subject.settings, &subject.process, seed)?;
        let runner = Embedded::new(&subject.process, &subject.suite, seed)?;
        let baseline = Baseline::of(&subject, &runner, seed)?;
        if let Some(failure) = analyze::failure(&baseline) {
            let target = self.target.target.display();
            eprintln!("{}", failure.help(format!("`bpelmorph test {target}` shows what fails")));
            return Ok(Ending::Finding);
        }
        let options = analysis::Options { first_kill: true, seed, ..Default::default() };
        let analyst = Analyst::new(&subject, &runner.program, &runner, &baseline, &options)?;
        let progress = console::progress(mutants.len(), "mutants");
        let mut analysis = analyst.analyse(&mutants, &|batch| progress.inc(batch.len() as u64))?;
        drop(progress);

        let alive =
            mutants.iter().zip(&analysis.mutants).filter(|(_, it)| it.status == Status::Alive);
        let alive = alive.map(|(mutant, _)| mutant.clone()).collect_vec();
        let progress = console::progress(self.budget as usize, "runs");
        let options = Options { budget: self.budget, seed, folder: &common.out };
        let generated = generate(&subject, &alive, &options, &|runs| progress.set_position(runs))?;
        drop(progress);
        for result in analysis.mutants.iter_mut().filter(|it| it.status == Status::Alive) {
            let killer = generated.tests.iter().find(|test| test.kills.contains(&result.id));
            result.witness = killer.map(|test| format!("{} in {SUITE}\n{}", test.name, test.input));
        }
        console::warn_rendered(&analysis.warnings);
        console::warn(&generated.warnings);
        out.write(SUITE, &generated.suite)?;
        report::write_analysis(&out, &analysis)?;

        let newly_killed = generated.tests.iter().map(|test| test.kills.len()).sum();
        let has_survived =
            |it: &&MutantResult| matches!(it.status, Status::Alive | Status::Equivalent);
        let generation = Generation {
            format: FORMAT,
            suite: common.out.join(SUITE),
            runs: generated.runs,
            summary: Summary {
                mutants: analysis.summary.mutants,
                erroneous: analysis.summary.erroneous,
                killed: analysis.summary.killed,
                newly_killed,
                equivalent: analysis.summary.equivalent,
                undecided: alive.len() - newly_killed,
            },
            tests: &generated.tests,
            survivors: analysis.mutants.iter().filter(has_survived).collect(),
        };
        common.format.print(&generation, || generation.text(&analysis.process.file))?;
        Ok(Ending::Clean)
    }
}

impl Generation<'_> {
    fn text(&self, process: &str) -> String {
        let Summary { mutants, erroneous, killed, newly_killed, equivalent, undecided } =
            self.summary;
        let head = format!(
            "{process}: {}, of which the suite kills {killed} and {erroneous} are erroneous\n\
             Survivors: {newly_killed} killed by {}, {equivalent} equivalent, {undecided} undecided after {}",
            counted(mutants, "mutant"),
            counted(self.tests.len(), "new test"),
            counted(self.runs as usize, "run"),
        );
        let reasons = |status| {
            let listed =
                self.survivors.iter().filter(|it| it.status == status && it.witness.is_none());
            listed.map(|it| format!("{} at line {}: {}", it.id, it.line, it.reason)).collect_vec()
        };
        let lists = [
            ("A test exists", self.tests.iter().map(|test| test.name.clone()).collect()),
            ("Equivalent", reasons(Status::Equivalent)),
            ("Undecided", reasons(Status::Alive)),
        ];
        let lists =
            lists.into_iter().filter(|(_, items)| !items.is_empty()).map(|(title, items)| {
                let shown = items
                    .iter()
                    .take(MOST_SHOWN)
                    .map(|it| brief(it, WIDTH).replace(char::is_control, " "));
                let more = (items.len() > MOST_SHOWN)
                    .then(|| format!("… and {} more in the report", items.len() - MOST_SHOWN));
                format!("{title}\n  {}", shown.chain(more).join("\n  "))
            });
        let review =
            if self.tests.is_empty() { "" } else { " (review the conditions of the new tests)" };
        let report = self.suite.with_file_name("report.html");
        let foot = format!("Suite: {}{review}\nReport: {}", self.suite.display(), report.display());
        [head].into_iter().chain(lists).chain([foot]).join("\n\n")
    }
}
