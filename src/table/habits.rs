//! What spreadsheets and their users do to a table, undone.

use std::sync::LazyLock;

use ecow::EcoString;
use itertools::Itertools;
use regex::Regex;

use super::Row;
use crate::xml::format_number;

/// A boolean or a number as a spreadsheet saves it, spelt as XPath and XML Schema read it.
pub(super) fn respelt(cell: &str) -> Option<EcoString> {
    static SCIENTIFIC: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^-?[0-9](\.[0-9]+)?E[+-][0-9]{2}$").expect("the pattern is valid")
    });
    match cell {
        "TRUE" | "FALSE" => Some(cell.to_lowercase().into()),
        _ if SCIENTIFIC.is_match(cell) => Some(format_number(cell.parse().ok()?).into()),
        _ => None,
    }
}

/// A name without its case and what separates its words.
pub(super) fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|next| !" _-".contains(*next)).flat_map(char::to_lowercase)
}

fn is_alike(a: &str, b: &str) -> bool {
    letters(a).eq(letters(b))
}

/// Gives a wanted name that no column has to the one spare column with a like name.
pub(super) fn rename(columns: &mut [EcoString], wanted: &[String]) {
    for name in wanted {
        if columns.iter().all(|column| column != name) {
            let is_spare = |column: &EcoString| !wanted.iter().any(|other| other == column);
            let alike = columns.iter().positions(|it| is_alike(it, name) && is_spare(it));
            if let Ok(index) = alike.exactly_one() {
                columns[index] = name.into();
            }
        }
    }
}

/// Whether the last row is labelled as the total, and holds nothing but sums of the rows above.
pub(super) fn ends_in_totals(rows: &[Row]) -> bool {
    let [above @ .., last] = rows else { return false };
    let mut filled = last.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()).peekable();
    let is_label =
        |cell: &str| ["total", "totals", "grand total", "sum"].iter().any(|it| is_alike(cell, it));
    let is_sum = |(column, cell): (usize, &EcoString)| {
        let sum: f64 =
            above.iter().filter_map(|row| row.cells.get(column)?.parse::<f64>().ok()).sum();
        cell.parse::<f64>().is_ok_and(|total| (total - sum).abs() <= 1e-9 * sum.abs())
    };
    above.len() > 1
        && filled.next().is_some_and(|(_, cell)| is_label(cell.trim_end_matches(':')))
        && filled.peek().is_some()
        && filled.all(is_sum)
}
