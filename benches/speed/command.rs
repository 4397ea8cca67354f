//! Timing the binary on generated subjects.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use tempfile::TempDir;

pub struct Measure {
    pub seconds: f64,
    /// Known only where there is a `/proc`.
    pub megabytes: f64,
}

/// The seed of the generated subjects. `SUBJECT_SEED` chooses another.
pub fn seed() -> u64 {
    std::env::var("SUBJECT_SEED")
        .map_or(2718, |seed| seed.parse().expect("SUBJECT_SEED is a number"))
}

pub fn generated(activities: usize, rows: usize) -> Option<TempDir> {
    generated_with(activities, rows, seed())
}

/// A subject from the outside generator, or `None` with a note if that is not beside the checkout.
pub fn generated_with(activities: usize, rows: usize, seed: u64) -> Option<TempDir> {
    let generator = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/bench/make-subject");
    if !generator.exists() {
        println!("  skipped: it needs ../shared/bench/make-subject");
        return None;
    }
    let folder = TempDir::new().unwrap();
    let options =
        [format!("--activities={activities}"), format!("--rows={rows}"), format!("--seed={seed}")];
    assert!(
        Command::new("python3")
            .arg(generator)
            .arg(folder.path())
            .args(options)
            .status()
            .unwrap()
            .success()
    );
    Some(folder)
}

/// Times a command that must succeed, and takes no core from it to watch its memory.
pub fn seconds(folder: &Path, arguments: &str) -> f64 {
    let start = Instant::now();
    assert!(command(folder, arguments).status().unwrap().success(), "`{arguments}` failed");
    start.elapsed().as_secs_f64()
}

/// Runs a command that must succeed, in a folder.
pub fn measure(folder: &Path, arguments: &str) -> Measure {
    measure_within(Duration::MAX, folder, arguments)
        .unwrap_or_else(|why| panic!("`{arguments}`: {why}"))
}

/// An error says in a word or two why there is no measure.
pub fn measure_within(limit: Duration, folder: &Path, arguments: &str) -> Result<Measure, String> {
    let (start, mut megabytes) = (Instant::now(), 0.0);
    let mut child = command(folder, arguments).spawn().unwrap();
    while child.try_wait().unwrap().is_none() {
        if start.elapsed() > limit {
            child.kill().and_then(|()| child.wait()).unwrap();
            return Err(format!("over {}", limit.as_secs()));
        }
        megabytes = peak_megabytes(child.id()).unwrap_or(megabytes);
        std::thread::sleep(
            (start.elapsed() / 200).clamp(Duration::from_micros(200), Duration::from_millis(10)),
        );
    }
    let status = child.wait().unwrap();
    let measure = Measure { seconds: start.elapsed().as_secs_f64(), megabytes };
    status.success().then_some(measure).ok_or(format!("status {}", status.code().unwrap_or(-1)))
}

/// How long `serve` takes to start.
pub fn seconds_until_ready(folder: &Path) -> Result<f64, String> {
    let start = Instant::now();
    let mut server =
        command(folder, "serve . --listen 127.0.0.1:0").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let seconds = lines.any(|line| line.unwrap() == "ready").then(|| start.elapsed().as_secs_f64());
    server.kill().and_then(|()| server.wait()).unwrap();
    seconds.ok_or("not ready".into())
}

fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_bpelmorph"));
    command.args(arguments.split_whitespace()).current_dir(folder);
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command
}

fn peak_megabytes(process: u32) -> Option<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes: f64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1024.0 / 1e6)
}
