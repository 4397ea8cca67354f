//! The verdicts and the spectrum as CSV.

use std::io::{self, Write};
use std::iter::once;

use crate::results::{Analysis, Location, MutantResult};
use crate::table::CsvWriter;

pub fn matrix(file: &mut dyn Write, analysis: &Analysis) -> io::Result<()> {
    let tests = analysis.tests.iter().map(|test| test.name.clone());
    by_mutant(file, analysis, tests, |mutant| &mutant.cells)
}

pub fn groups(file: &mut dyn Write, analysis: &Analysis) -> io::Result<()> {
    let groups = analysis.groups.iter().map(|group| {
        format!(
            "{}: {}",
            analysis.relations[group.relation].name, analysis.tests[group.tests[0]].name
        )
    });
    by_mutant(file, analysis, groups, |mutant| &mutant.group_verdicts)
}

/// A row for each mutant, with a cell for each of its marks. The mark `-`, or none, is an empty cell.
fn by_mutant(
    file: &mut dyn Write,
    analysis: &Analysis,
    columns: impl ExactSizeIterator<Item = String>,
    marks: fn(&MutantResult) -> &str,
) -> io::Result<()> {
    let (mut csv, width) = (CsvWriter::new(file), columns.len());
    csv.row(once("mutant".into()).chain(columns))?;
    for mutant in &analysis.mutants {
        let marks = marks(mutant);
        let cells =
            (0..width).map(|at| marks.get(at..=at).filter(|mark| *mark != "-").unwrap_or(""));
        csv.row(once(mutant.id.as_str()).chain(cells))?;
    }
    csv.finish().map(drop)
}

pub fn spectrum(file: &mut dyn Write, location: &Location) -> io::Result<()> {
    let mut csv = CsvWriter::new(file);
    csv.row(["rank", "name", "kind", "line", "score", "ef", "ep", "nf", "np"])?;
    for suspect in &location.ranking {
        csv.row([
            suspect.rank.to_string(),
            suspect.name.clone(),
            suspect.kind.clone(),
            suspect.line.to_string(),
            suspect.score.to_string(),
            suspect.failed.to_string(),
            suspect.passed.to_string(),
            location.failed.saturating_sub(suspect.failed).to_string(),
            location.passed.saturating_sub(suspect.passed).to_string(),
        ])?;
    }
    csv.finish().map(drop)
}
