//! Verdicts a second on a running Apache ODE, and on the embedded engine.

use std::path::Path;

use crate::command::{generated, measure};

/// ODE is timed on a sample of the mutants and fewer rows, and only once it is warm.
pub fn against_the_embedded_engine() {
    let Ok(url) = std::env::var("ODE_URL") else {
        return println!("  skipped: set ODE_URL to what `scripts/ode start` prints");
    };
    let (Some(whole), Some(small)) = (generated(100, 1000), generated(100, 10)) else { return };
    let on_ode = format!("--sample 40 --engine ode --engine-url {url}");
    verdicts_a_second(small.path(), &on_ode);
    let ode = verdicts_a_second(small.path(), &on_ode);
    let embedded = verdicts_a_second(whole.path(), "");
    println!(
        "  100 activities: ODE {ode:.1} verdicts a second (40 mutants, 10 rows); \
        embedded {embedded:.0} (all mutants, 1,000 rows): {:.0} times",
        embedded / ode
    );
}

/// A verdict is a cell of the matrix, for a mutant that could be deployed.
fn verdicts_a_second(subject: &Path, options: &str) -> f64 {
    let seconds = measure(subject, &format!("analyze . --jobs 2 {options}")).seconds;
    let matrix = std::fs::read_to_string(subject.join("bpelmorph-out/matrix.csv")).unwrap();
    let cells = matrix.lines().skip(1).flat_map(|row| row.split(',').skip(1));
    cells.filter(|cell| matches!(*cell, "0" | "1")).count() as f64 / seconds
}
