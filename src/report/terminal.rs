//! Summaries that fit a screen.

use std::path::Path;

use itertools::Itertools;

use super::source::Source;
use super::wording::{self, Figure};
use crate::diagnostic::brief;
use crate::results::{Analysis, Location};

const WIDTH: usize = 100;
const MOST_RELATIONS: usize = 8;
const MOST_SURVIVORS: usize = 8;
const MOST_SUSPECTS: usize = 5;
const MOST_REPAIRS: usize = 3;
const MOST_EXAMPLE_LINES: usize = 24;

pub fn analysis_text(analysis: &Analysis, out: &Path) -> String {
    let (file, setup) = (&analysis.process.file, &analysis.setup);
    let title = [
        format!("{file}: {}", wording::scope(analysis)),
        format!("Dialect: {}. Engine: {}. Oracle: {}.", setup.dialect, setup.engine, setup.oracle),
    ];
    let counts = wording::counts(analysis).map(|Figure { name, value, remark }| match &*remark {
        "" => format!("{value} {name}"),
        _ => format!("{value} {name} ({remark})"),
    });
    let scores = wording::scores(analysis)
        .map(|Figure { name, value, remark }| format!("  {name:<10} {value:>7}   {remark}"));
    let survivors = wording::survivors(analysis).map(|mutant| {
        let [original, replacement] = wording::change(mutant, WIDTH - 8);
        let why = format!("{} at line {}: {}", mutant.id, mutant.line, mutant.reason);
        let mut lines = vec![format!("  {}", brief(&why, 2 * WIDTH))];
        match format!("      {original}  ->  {replacement}") {
            line if line.chars().count() <= WIDTH => lines.push(line),
            _ => lines.extend([format!("      - {original}"), format!("      + {replacement}")]),
        }
        lines
    });
    let sections = [
        title.into(),
        vec![counts.join(", ")],
        list("Mutation score", scores.map(|line| vec![line]), usize::MAX),
        list(
            "Kill matrix",
            wording::matrix(analysis).map(|lines| lines.map(|line| format!("  {line}")).into()),
            1,
        ),
        relations(analysis),
        list("Survivors", survivors, MOST_SURVIVORS),
        super::cross_check::lines(analysis),
    ];
    page(sections, out)
}

fn relations(analysis: &Analysis) -> Vec<String> {
    let names = analysis.relations.iter().map(|relation| relation.name.chars().count());
    let width = names.max().unwrap_or(0).clamp(10, WIDTH / 2) + 2;
    let row = |name: String, figures: &[String]| {
        format!("{name:<width$}{}", figures.iter().map(|figure| format!("{figure:>10}")).join(""))
    };
    let header = row("Relations".into(), &wording::RELATION_COLUMNS.map(String::from)[1..]);
    let rows = wording::relation_rows(analysis)
        .map(|cells| vec![row(format!("  {}", brief(&cells[0], width - 2)), &cells[1..])]);
    let mut lines = list(&header, rows, MOST_RELATIONS);
    lines.extend(wording::fault_ranks(analysis));
    lines
}

pub fn location_text(location: &Location, out: &Path) -> String {
    let (process, source) = (&location.process, Source::of(&location.process));
    let title = vec![wording::finding(location), format!("Dialect: {}.", location.dialect)];
    let suspects = wording::suspects(location, usize::MAX).map(|suspect| {
        let name = wording::statement(suspect);
        let place = format!("{}:{}", process.file, suspect.line);
        let copy = suspect.copy_line.map(|line| format!(", in its copy at line {line}"));
        let place = place + &copy.unwrap_or_default();
        let details = [
            source.text(suspect.span.clone()).into(),
            format!("score {:.3}, {}", suspect.score, wording::coverage(suspect, location)),
        ];
        let details = details.iter().chain(&suspect.evidence);
        let details = details.map(|detail| format!("       {}", brief(detail, WIDTH - 7)));
        [format!("{:>5}  {name} at {place}", suspect.rank)].into_iter().chain(details).collect()
    });
    let example = location.examples.iter().take(1).flat_map(|example| example.lines());
    let example = example.map(|line| vec![format!("  {line}")]);
    let repairs = location.repairs.iter().map(|repair| {
        let diff = source.diff(&repair.changes, repair.line);
        let diff = diff.iter().filter(|line| line.starts_with(['-', '+']));
        let title = format!("  {} at {}:{}", repair.id, process.file, repair.line);
        [title].into_iter().chain(diff.map(|line| format!("    {line}"))).collect()
    });
    let sections = [
        title,
        list("Suspects", suspects, MOST_SUSPECTS),
        list(wording::example_title(location), example, MOST_EXAMPLE_LINES),
        list("Changes under which everything passes", repairs, MOST_REPAIRS),
    ];
    page(sections, out)
}

/// A title over the lines of the first few items, or nothing if there are no items.
fn list(title: &str, items: impl IntoIterator<Item = Vec<String>>, most: usize) -> Vec<String> {
    let mut items = items.into_iter();
    let mut lines = items.by_ref().take(most).concat();
    if !lines.is_empty() {
        lines.insert(0, title.into());
    }
    let more = items.count();
    lines.extend((more > 0).then(|| format!("  … and {more} more in the report")));
    lines
}

/// Users' text cannot steer the terminal, since control characters become spaces.
fn page(sections: impl IntoIterator<Item = Vec<String>>, out: &Path) -> String {
    let tidy = |line: &String| line.trim_end().replace(char::is_control, " ");
    let sections = sections.into_iter().filter(|lines| !lines.is_empty());
    let text = sections.map(|lines| lines.iter().map(tidy).join("\n")).join("\n\n");
    format!("{text}\n\nReport: {}\n", out.join(super::PAGE).display())
}
