//! Renders stored results for people and for other tools. Nothing here runs or reads a process.

pub mod chart;
mod cross_check;
mod exchange;
mod folder;
mod html;
mod markdown;
mod mining;
mod probing;
mod relations;
mod source;
mod stored;
pub mod study;
mod tables;
mod terminal;
mod testing;
mod wording;

use std::io::{self, Write};

use serde::Serialize;

use crate::diagnostic::Result;
use crate::results::{Analysis, Location};
pub use folder::Folder;
pub use mining::{MINING_FILES, conformance_text, mining_text, read_mining, write_mining};
pub use probing::{PROBING_FILES, append_round, probing_text, write_probing};
pub use relations::{RANKING_FILES, ranking_text, suggestions_text, write_ranking};
pub use stored::Stored;
pub use terminal::{analysis_text, location_text};
pub use testing::{TESTING_FILES, testing_text, write_testing};
pub use wording::{counted, percent, sides};

const RESULTS: &str = "results.json";
const PAGE: &str = "report.html";
const SARIF: &str = "results.sarif";
const SUMMARY: &str = "summary.md";
const MATRIX: &str = "matrix.csv";
const GROUPS: &str = "groups.csv";
const STRYKER: &str = "mutation-report.json";
const SPECTRUM: &str = "spectrum.csv";
const CHARTS: [&str; 3] = ["operators.svg", "relations.svg", "fault-ranks.svg"];

pub const ANALYSIS_FILES: &[&str] =
    &[RESULTS, PAGE, SARIF, SUMMARY, MATRIX, GROUPS, STRYKER, CHARTS[0], CHARTS[1], CHARTS[2]];
pub const LOCATION_FILES: &[&str] = &[RESULTS, PAGE, SARIF, SUMMARY, SPECTRUM];

pub fn write_analysis(out: &Folder, analysis: &Analysis) -> Result<()> {
    out.write_with(RESULTS, |file| write_json(file, analysis))?;
    out.write_with(MATRIX, |file| tables::matrix(file, analysis))?;
    out.write_with(GROUPS, |file| tables::groups(file, analysis))?;
    out.write_with(STRYKER, |file| write_json(file, &exchange::stryker(analysis)))?;
    out.write_with(SARIF, |file| write_json(file, &exchange::survivors_sarif(analysis)))?;
    out.write(SUMMARY, markdown::analysis(analysis))?;
    let charts = chart::of_analysis(analysis);
    for (name, chart) in CHARTS.iter().zip(&charts) {
        out.write(name, chart.svg())?;
    }
    out.write_with(PAGE, |file| html::analysis(file, analysis, &charts))
}

pub fn write_location(out: &Folder, location: &Location) -> Result<()> {
    out.write_with(RESULTS, |file| write_json(file, location))?;
    out.write_with(SPECTRUM, |file| tables::spectrum(file, location))?;
    out.write_with(SARIF, |file| write_json(file, &exchange::suspects_sarif(location)))?;
    out.write(SUMMARY, markdown::location(location))?;
    out.write_with(PAGE, |file| html::location(file, location))
}

fn write_json(file: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *file, value)?;
    writeln!(file)
}
