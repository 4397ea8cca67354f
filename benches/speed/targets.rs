//! The whole `analyze` command: full matrix, ranks and reports.

use tempfile::TempDir;

use crate::command::{generated, measure, seconds};

pub fn shortcuts() {
    let Some(subject) = generated(400, 50) else { return };
    let [fast, plain] = ["", "--no-shortcuts"]
        .map(|path| measure(subject.path(), &format!("analyze . --jobs 2 {path}")));
    println!(
        "  400 activities, 50 rows: {:.2} s in {:.0} MB; without shortcuts {:.2} s: {:.1} times",
        fast.seconds,
        fast.megabytes,
        plain.seconds,
        plain.seconds / fast.seconds
    );
}

/// The least seconds of each subject on its number of threads, in three turns. These ratios lie
/// closer to their limits than a shared machine's speed varies.
fn quickest(runs: [(&TempDir, u8); 2]) -> [f64; 2] {
    let time = |(subject, jobs): (&TempDir, u8)| {
        seconds(subject.path(), &format!("analyze . --jobs {jobs}"))
    };
    (0..3).map(|_| runs.map(time)).fold([f64::MAX; 2], |[a, b], [c, d]| [a.min(c), b.min(d)])
}

pub fn threads() {
    let Some(subject) = generated(100, 1000) else { return };
    let [one, two] = quickest([(&subject, 1), (&subject, 2)]);
    println!(
        "  100 activities, 1,000 rows: one thread {one:.2} s; two {two:.2} s: {:.2} times",
        one / two
    );
}

pub fn rows() {
    let (Some(few), Some(many)) = (generated(100, 300), generated(100, 3000)) else { return };
    let [few, many] = quickest([(&few, 2), (&many, 2)]);
    println!(
        "  100 activities: 300 rows {few:.2} s; 3,000 rows {many:.2} s: {:.1} times",
        many / few
    );
}

pub fn memory() {
    let Some(subject) = generated(400, 1000) else { return };
    let found = measure(subject.path(), "analyze . --jobs 2");
    println!("  400 activities, 1,000 rows: {:.0} MB, {:.1} s", found.megabytes, found.seconds);
}

pub fn locate() {
    let Some(subject) = generated(400, 1000) else { return };
    let test = measure(subject.path(), "test . --jobs 2").seconds;
    let process = subject.path().join("order.bpel");
    let faulty = std::fs::read_to_string(&process).unwrap().replacen(
        "$total + $answer",
        "$total * 2 + $answer",
        1,
    );
    std::fs::write(process, faulty).unwrap();
    let locate = measure(subject.path(), "locate . --jobs 2 --no-repairs").seconds;
    println!(
        "  400 activities, 1,000 rows: test {test:.2} s; locate {locate:.2} s: {:.1} times",
        locate / test
    );
}
