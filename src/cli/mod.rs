//! The command line. Each command has a file with its options and a `run`.

mod analyze;
mod check;
mod console;
mod engine;
mod example;
mod generate;
mod init;
mod locate;
mod mine;
mod mutants;
mod probe;
mod relations;
mod report;
mod serve;
mod study;
mod test;
mod watch;

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};

use self::console::Format;
use crate::bpel::{Dialect, Process, rules};
use crate::diagnostic::{Diagnostic, Result};
use crate::subject::{Subject, Target};
use crate::suite::Suite;

/// Trees and expressions are walked recursively, to the depths that their limits allow.
const STACK_SIZE: usize = 64 << 20;
const DEFAULT_OUT: &str = "bpelmorph-out";

/// Mutation analysis, metamorphic testing and fault localisation for WS-BPEL processes
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

const EXAMPLES: &str = "\
Examples:
  bpelmorph example corpora    # outside a checkout, writes the subjects that the examples use
  bpelmorph analyze corpora/loan-approval
  bpelmorph init order.bpel && bpelmorph analyze .
  bpelmorph locate corpora/loan-approval-faulty

Exit status: 0 nothing wrong, 1 a finding, 2 unusable input, 3 an outside engine or service failed";

#[derive(Subcommand)]
enum Command {
    Example(example::Example),
    Init(init::Init),
    Check(check::Check),
    Test(test::Test),
    Mutants(mutants::Mutants),
    Analyze(analyze::Analyze),
    Locate(locate::Locate),
    Generate(generate::Generate),
    Relations(relations::Relations),
    Mine(mine::Mine),
    Study(study::Command),
    Report(report::Report),
    Serve(serve::Serve),
    Probe(probe::Probe),
}

#[derive(Args)]
#[command(next_help_heading = "General options")]
struct Common {
    /// How to print the result
    #[arg(long, global = true, value_enum, default_value_t)]
    format: Format,
    /// The folder for the files that are written
    #[arg(long, global = true, value_name = "DIR", default_value = DEFAULT_OUT)]
    out: PathBuf,
    /// How many threads to use [default: one for each core]
    #[arg(long, short, global = true, value_name = "N")]
    jobs: Option<NonZero<u8>>,
    /// The seed of everything random, and of the process's clock and ids
    #[arg(long, global = true, value_name = "N", default_value_t = 0)]
    seed: u64,
}

#[derive(Args)]
struct TargetArgs {
    /// A folder that holds bpelmorph.toml, that file, or a .bpel file
    target: PathBuf,
    /// The BPELUnit suite, in place of the one that the settings name
    #[arg(long, value_name = "FILE")]
    suite: Option<PathBuf>,
    /// The engine whose reading of WS-BPEL to follow [default: inferred from the project]
    #[arg(long, value_enum, ignore_case = true)]
    dialect: Option<Dialect>,
    /// Add this many generated source tests, aimed at the relations' conditions
    #[arg(long, value_name = "N")]
    generated: Option<usize>,
}

impl TargetArgs {
    fn open(&self) -> Result<Target> {
        let mut target = Target::open(&self.target, self.suite.as_deref(), self.dialect)?;
        target.settings.generated = self.generated.or(target.settings.generated);
        console::warn(&target.suite.as_ref().map(Suite::warnings).unwrap_or_default());
        Ok(target)
    }

    fn subject(&self) -> Result<Subject> {
        runnable(self.open()?)
    }
}

/// The subject of a target that is to be run. Static errors that it may run with are warnings.
fn runnable(target: Target) -> Result<Subject> {
    let subject = target.into_subject()?;
    let broken_rules = rules::check(&subject.process);
    if let Some(no_start) = broken_rules.iter().find(|error| error.rule == Some("SA00015")) {
        return Err(no_start.clone());
    }
    console::warn(subject.process.contracts.problems.iter().chain(&broken_rules));
    Ok(subject)
}

fn warn_of_problems(process: &Process) {
    console::warn(process.contracts.problems.iter().chain(&rules::check(process)));
}

/// How a command that could do its job ended.
#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Clean,
    Finding,
}

impl Ending {
    fn clean_if(is_clean: bool) -> Self {
        if is_clean { Self::Clean } else { Self::Finding }
    }
}

pub fn main() -> ExitCode {
    match Cli::parse().run() {
        Ok(Ending::Clean) => ExitCode::SUCCESS,
        Ok(Ending::Finding) => ExitCode::from(1),
        Err(error) => {
            eprintln!("{error}");
            ExitCode::from(if error.external { 3 } else { 2 })
        }
    }
}

/// With 0 threads, one for each core.
fn pool(threads: usize) -> Result<rayon::ThreadPool> {
    let builder = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE);
    builder.build().map_err(Diagnostic::new)
}

impl Cli {
    fn run(self) -> Result<Ending> {
        let Self { command, common } = self;
        pool(common.jobs.map_or(0, |jobs| jobs.get().into()))?.install(|| match command {
            Command::Example(command) => command.run(&common),
            Command::Init(command) => command.run(&common),
            Command::Check(command) => command.run(&common),
            Command::Test(command) => command.run(&common),
            Command::Mutants(command) => command.run(&common),
            Command::Analyze(command) => command.run(&common),
            Command::Locate(command) => command.run(&common),
            Command::Generate(command) => command.run(&common),
            Command::Mine(command) => command.run(&common),
            Command::Study(command) => command.run(&common),
            Command::Report(command) => command.run(&common),
            Command::Relations(command) => command.run(&common),
            Command::Serve(command) => command.run(&common),
            Command::Probe(command) => command.run(&common),
        })
    }
}
