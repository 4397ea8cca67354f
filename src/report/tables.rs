//! The verdicts and the spectrum as CSV.

use std::io::{self, Write};
use std::iter::{once, repeat};

use crate::results::{Analysis, Location, MutantResult};
use crate::table::{CsvWriter, to_csv};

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
    let width = columns.len();
    file.write_all(to_csv([once("mutant".into()).chain(columns)]).as_bytes())?;
    // There may be tens of millions of marks, and none needs quoting, so they bypass the CSV writer.
    for mutant in &analysis.mutants {
        let mut row = to_csv([[&mutant.id]]).into_bytes();
        row.pop();
        for mark in marks(mutant).bytes().chain(repeat(b'-')).take(width) {
            row.push(b',');
            row.extend(mark.is_ascii_alphanumeric().then_some(mark));
        }
        row.push(b'\n');
        file.write_all(&row)?;
    }
    Ok(())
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
