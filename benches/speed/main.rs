//! The benchmarks of `docs/speed.md`. `cargo bench` runs them all, and `cargo bench -- NAME` some.
//!
//! Each ratio sets two figures of the same run side by side.

mod command;
mod faults;
mod floor;
mod ode;
mod one_run;
mod seeding;
mod targets;
mod wide;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const BENCHMARKS: &[(&str, fn())] = &[
    ("one-run", one_run::against_the_floor),
    ("shortcuts", targets::shortcuts),
    ("threads", targets::threads),
    ("rows", targets::rows),
    ("memory", targets::memory),
    ("locate", targets::locate),
    ("wide", wide::table),
    ("ranks", faults::ranks),
    ("ode", ode::against_the_embedded_engine),
];

fn main() {
    let wanted: Vec<_> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    for (name, run) in BENCHMARKS
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        println!("\n{name}");
        run();
    }
}
