//! `study`.

use std::num::NonZero;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use itertools::Itertools;

use super::{Common, Ending, console, pool};
use crate::diagnostic::Result;
use crate::report::{Folder, counted, study as report};
use crate::results::study::{Condition, Study, Trial};
use crate::results::{FORMAT, Shard};
use crate::study::{Journal, Lab, Stop};

const EXAMPLES: &str = "\
Examples:
  bpelmorph study corpora/study.toml --repeats 3
  bpelmorph study corpora/study.toml --shard 1/4 --out part-1
  bpelmorph study bpelmorph-out/manifest.json --out replay

A study's file:
  subjects = [\"loan-approval\", \"tac\"]
  repeats = 30
  [treatments]
  sources = [\"suite\", \"random\"]
  formula = [\"tarantula\", \"ochiai\"]

After an interruption, the same command carries on.";

/// Run repeated, seeded experiments over many subjects, and make their tables and charts
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Command {
    /// The study's TOML file, or the manifest.json of a study to replay
    file: PathBuf,
    /// How many seeds to use, counting up from --seed [default: the file's `repeats`]
    #[arg(long, value_name = "N")]
    repeats: Option<NonZero<u16>>,
    /// For a replay, the folder of the study's file, if it has moved
    #[arg(long, value_name = "DIR", conflicts_with = "repeats")]
    subjects: Option<PathBuf>,
    /// Run only the Kth of N shares of the trials; `report` merges them
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
}

impl Command {
    pub fn run(self, common: &Common) -> Result<Ending> {
        let Self { file, repeats, subjects, shard } = self;
        let lab = if file.extension().is_some_and(|it| it.eq_ignore_ascii_case("json")) {
            Lab::replay(&file, subjects)?
        } else {
            Lab::open(&file, common.seed, repeats)?
        };
        let out = report::claim(&common.out)?;
        let ours =
            lab.conditions().enumerate().filter(|it| shard.is_none_or(|ours| ours.holds(it.0)));
        let conditions = ours.map(|(_, condition)| condition).collect_vec();
        let timed = match run_all(&lab, &conditions, Journal::open(&common.out)?) {
            Ok(timed) => timed,
            Err(Stop::Error(error)) => return Err(error),
            Err(Stop::Finding(finding)) => {
                eprintln!("{finding}");
                return Ok(Ending::Finding);
            }
        };
        report::write_timing(&out, &timed)?;
        let trials = timed.into_iter().map(|(trial, _)| trial).collect();
        show(&Study { format: FORMAT, manifest: lab.manifest, shard, trials }, &out, common)?;
        Ok(Ending::Clean)
    }
}

pub fn show(study: &Study, out: &Folder, common: &Common) -> Result<()> {
    let summary = report::write(out, study)?;
    common.format.print(&summary, || summary.text(&common.out))
}

/// Each trial's result and seconds. A trial has one thread to itself, so that its time is its own.
fn run_all(
    lab: &Lab,
    conditions: &[Condition],
    mut journal: Journal,
) -> Result<Vec<(Trial, f64)>, Stop> {
    let mut timed = conditions.iter().map(|it| journal.take(&lab.key(it))).collect_vec();
    let waiting = timed.iter().positions(Option::is_none).collect_vec();
    if waiting.len() < timed.len() {
        let done = counted(timed.len() - waiting.len(), "trial");
        eprintln!("resuming: {done} of {} done before", timed.len());
    }
    let (progress, next) = (console::progress(waiting.len(), "trials"), AtomicUsize::new(0));
    let work = || {
        let mut done = Vec::new();
        while let Some(&index) = waiting.get(next.fetch_add(1, Ordering::Relaxed)) {
            let start = Instant::now();
            let trial = lab.run(&conditions[index])?;
            let seconds = start.elapsed().as_secs_f64();
            journal.record(&lab.key(&trial.condition), &trial, seconds)?;
            done.push((index, (trial, seconds)));
            progress.inc(1);
        }
        Ok::<_, Stop>(done)
    };
    let stop_all = |_: &Stop| next.store(waiting.len(), Ordering::Relaxed);
    for share in rayon::broadcast(|_| pool(1)?.install(work).inspect_err(stop_all)) {
        share?.into_iter().for_each(|(index, result)| timed[index] = Some(result));
    }
    Ok(timed.into_iter().flatten().collect())
}
