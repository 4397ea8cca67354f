//! One whole run of the loan approval, on its longest path: both partners are called.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use bpelmorph::runner::Embedded;
use bpelmorph::subject::Subject;
use bpelmorph::suite::Verdict;

use crate::floor::{Arena, Case};

const BATCHES: usize = 201;
const RUNS_IN_A_BATCH: u32 = 1000;

/// The time of one call in nanoseconds, over a batch.
fn time(run: &mut impl FnMut()) -> f64 {
    let start = Instant::now();
    (0..RUNS_IN_A_BATCH).for_each(|_| run());
    start.elapsed().as_secs_f64() * 1e9 / f64::from(RUNS_IN_A_BATCH)
}

pub fn against_the_floor() {
    let subject =
        Subject::open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("corpora/loan-approval"))
            .unwrap();
    let engine = Embedded::new(&subject.process, &subject.suite, 0).unwrap();
    let test = &subject.suite.tests().unwrap()[1];
    let run = engine.run(test);
    assert!(
        run.verdict() == Verdict::Passed
            && [1, 2].iter().all(|&partner| run.output().sent(partner).count() == 1)
    );
    let case = Case {
        first_name: "Alan",
        surname: "Turing",
        amount: "1500",
        risk: "high",
        decision: "false",
    };
    let mut arena = Arena::default();
    let mut by_hand = || _ = black_box(arena.run(black_box(&case)));
    let mut embedded = || _ = black_box(engine.run(black_box(test)));
    let (floor, ours): (Vec<_>, Vec<_>) =
        (0..BATCHES).map(|_| (time(&mut by_hand), time(&mut embedded))).unzip();
    let [floor, ours] =
        [floor, ours].map(|mut times| *times.select_nth_unstable_by(BATCHES / 2, f64::total_cmp).1);
    println!(
        "  written directly in Rust {floor:.0} ns; embedded engine, with mocks and checks, {ours:.0} ns: {:.1} times",
        ours / floor
    );
}
