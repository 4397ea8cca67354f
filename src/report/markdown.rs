//! Summaries for a pull request or a CI job's page.

use itertools::Itertools;

use super::source::Source;
use super::wording::{self};
use crate::diagnostic::brief;
use crate::results::{Analysis, Location};

const MOST_ROWS: usize = 25;

pub fn analysis(analysis: &Analysis) -> String {
    let figure = |figure: wording::Figure| [figure.name, figure.value, figure.remark];
    let survivors = wording::survivors(analysis).map(|mutant| {
        let [original, replacement] = wording::change(mutant, 80);
        [mutant.id.clone(), mutant.line.to_string(), original, replacement, mutant.reason.clone()]
    });
    let matrix = wording::matrix(analysis)
        .map(|[mutants, tests]| format!("- Mutants: {mutants}.\n- Tests: {tests}."));
    let qualities = analysis.matrix.iter().flat_map(|matrix| &matrix.operator_quality);
    let qualities =
        qualities.map(|(operator, quality)| [operator.clone(), format!("{quality:.2}")]);
    page([
        format!("## Mutation analysis of {}", text(&analysis.process.file)),
        format!("{}.", wording::scope(analysis)),
        table(["status", "mutants", "of which"], wording::counts(analysis).map(figure)),
        table(["oracle", "score", "beside it"], wording::scores(analysis).map(figure)),
        table(wording::RELATION_COLUMNS, wording::relation_rows(analysis)),
        wording::fault_ranks(analysis).unwrap_or_default(),
        table(["survivor", "line", "original", "replacement", "why it survived"], survivors),
        matrix.unwrap_or_default(),
        table(["operator", "quality"], qualities),
    ])
}

pub fn location(location: &Location) -> String {
    let suspects = wording::suspects(location, usize::MAX).map(|suspect| {
        [
            suspect.rank.to_string(),
            wording::statement(suspect),
            suspect.copy_line.unwrap_or(suspect.line).to_string(),
            format!("{:.3}", suspect.score),
            wording::coverage(suspect, location),
            suspect.evidence.join("; "),
        ]
    });
    let source = Source::of(&location.process);
    let example = location
        .examples
        .iter()
        .take(1)
        .map(|example| block(wording::example_title(location), example));
    let repairs = location.repairs.iter().take(MOST_ROWS).map(|repair| {
        let title = format!("Everything passes under {}", repair.id);
        block(&title, &source.diff(&repair.changes, repair.line).join("\n"))
    });
    let head = [
        format!("## Fault localisation in {}", text(&location.process.file)),
        text(&wording::finding(location)),
        table(["rank", "statement", "line", "score", "runs", "evidence"], suspects),
    ];
    page(head.into_iter().chain(example).chain(repairs))
}

fn page(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).join("\n\n") + "\n"
}

/// An indented code block, which no text inside can close.
fn block(title: &str, code: &str) -> String {
    let lines = code.split(['\r', '\n']).map(|line| format!("    {line}"));
    format!("### {}\n\n{}", text(title), lines.format("\n"))
}

fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut rows = rows.into_iter();
    let shown = rows.by_ref().take(MOST_ROWS);
    let shown =
        shown.map(|cells| format!("| {} |", cells.map(|cell| text(&cell)).join(" | "))).join("\n");
    let table = format!("| {} |\n{}|\n{shown}", header.join(" | "), "|---".repeat(N));
    match rows.count() {
        _ if shown.is_empty() => shown,
        0 => table,
        more => format!("{table}\n\nAnd {more} more in `{}`.", super::PAGE),
    }
}

/// Text on one line, with everything that Markdown could act on escaped.
pub(super) fn text(text: &str) -> String {
    let escape = |mark| "\\`*_[]<>|&~$#@".contains(mark).then_some('\\').into_iter().chain([mark]);
    brief(text, 300).chars().flat_map(escape).collect()
}
