//! A study's data, tables and charts.

mod comparisons;
mod figures;
mod pdf;
mod plot;
mod table;
mod tables;
mod view;

use std::io::{self, Write};
use std::path::Path;

use askama::Template;
use itertools::Itertools;
use serde::Serialize;
use serde_json::{Map, Value, json};

use self::table::Table;
use self::view::View;
use super::{Folder, PAGE, RESULTS, counted, write_json};
use crate::diagnostic::Result;
use crate::results::FORMAT;
use crate::results::study::{Study, Trial};
use crate::table::CsvWriter;

const MANIFEST: &str = "manifest.json";
const TIMING: &str = "timing.csv";
const MARKDOWN: &str = "tables.md";
const LATEX: &str = "study.tex";

/// The rows that a trial adds to a CSV file.
type Rows = fn(&Trial) -> Value;

const DATA: [(&str, Rows); 8] = [
    ("data/trials.csv", |trial| json!([trial.counts])),
    ("data/scores.csv", |trial| json!(trial.scores)),
    ("data/operators.csv", |trial| json!(trial.operators)),
    ("data/relations.csv", |trial| json!(trial.relations)),
    ("data/apfd.csv", |trial| json!(trial.orders)),
    ("data/by-relations.csv", |trial| json!(trial.by_relations)),
    ("data/by-tests.csv", |trial| json!(trial.by_tests)),
    ("data/faults.csv", |trial| json!(trial.faults)),
];

/// What the command prints.
#[derive(Serialize)]
pub struct Summary {
    format: u32,
    scope: String,
    trials: usize,
    /// A shard has none.
    tables: Vec<Table>,
}

#[derive(Template)]
#[template(path = "study.html")]
struct Page<'a> {
    summary: &'a Summary,
    charts: Vec<String>,
    manifest: String,
}

pub fn claim(path: &Path) -> Result<Folder> {
    let tables = tables::ALL.iter().map(|(name, _)| table_file(name));
    let charts = figures::ALL.iter().flat_map(|(name, _)| chart_files(name));
    let made = tables.chain(charts).collect_vec();
    let fixed = [RESULTS, MANIFEST, TIMING, MARKDOWN, LATEX, PAGE].into_iter();
    let names = fixed.chain(DATA.map(|data| data.0)).chain(made.iter().map(String::as_str));
    Folder::claim(path, &names.collect_vec())
}

fn table_file(name: &str) -> String {
    format!("tables/{name}.tex")
}

fn chart_files(name: &str) -> [String; 2] {
    ["svg", "pdf"].map(|extension| format!("charts/{name}.{extension}"))
}

pub fn write_timing(out: &Folder, timed: &[(Trial, f64)]) -> Result<()> {
    let rows = timed.iter().map(|(trial, seconds)| (trial, json!([{ "seconds": seconds }])));
    out.write_with(TIMING, |file| write_tidy(file, rows))
}

pub fn write(out: &Folder, study: &Study) -> Result<Summary> {
    out.write_with(RESULTS, |file| Ok(serde_json::to_writer(file, study)?))?;
    out.write_with(MANIFEST, |file| write_json(file, &study.manifest))?;
    let trials = study.trials.len();
    if let Some(shard) = study.shard {
        let scope = format!("Shard {shard}: {}, for `report` to merge", counted(trials, "trial"));
        return Ok(Summary { format: FORMAT, scope, trials, tables: Vec::new() });
    }
    for (name, rows) in DATA {
        out.write_with(name, |file| {
            write_tidy(file, study.trials.iter().map(|it| (it, rows(it))))
        })?;
    }
    let view = View::of(study);
    let tables = tables::ALL.iter().map(|(name, make)| Table { name, ..make(&view) }).collect();
    let summary = Summary { format: FORMAT, scope: view.scope(), trials, tables };
    for table in &summary.tables {
        out.write(&table_file(table.name), table.latex())?;
    }
    out.write(MARKDOWN, summary.tables.iter().map(Table::markdown).join("\n"))?;
    let charts = figures::ALL.iter().map(|(_, draw)| draw(&view)).collect_vec();
    for ((name, _), chart) in figures::ALL.iter().zip(&charts) {
        let [svg, pdf] = chart_files(name);
        out.write(&svg, chart)?;
        out.write(&pdf, pdf::of_chart(chart))?;
    }
    out.write(LATEX, document())?;
    let page = Page { summary: &summary, charts, manifest: format!("{:#}", json!(study.manifest)) };
    out.write_with(PAGE, |file| page.write_into(file))?;
    Ok(summary)
}

/// Each row is a trial's condition, then the fields of one of its records.
fn write_tidy<'a>(
    file: &mut dyn Write,
    trials: impl Iterator<Item = (&'a Trial, Value)>,
) -> io::Result<()> {
    let (mut writer, mut is_first) = (CsvWriter::new(file), true);
    for (trial, records) in trials {
        let condition = json!(trial.condition);
        for record in records.as_array().into_iter().flatten() {
            let parts = [&condition, record].into_iter().filter_map(Value::as_object);
            let fields = parts.flat_map(Map::iter);
            if std::mem::take(&mut is_first) {
                writer.row(fields.clone().map(|(name, _)| name))?;
            }
            writer.row(fields.map(|(_, value)| match value {
                Value::Null => String::new(),
                Value::String(text) => text.clone(),
                number => number.to_string(),
            }))?;
        }
    }
    writer.finish().map(drop)
}

/// A LaTeX document that shows every table and chart.
fn document() -> String {
    let tables = tables::ALL.iter().map(|(name, _)| format!("\\input{{{}}}\n", table_file(name)));
    let charts = figures::ALL
        .iter()
        .map(|(name, _)| format!("\\includegraphics[width=8.4cm]{{{}}}\n", chart_files(name)[1]));
    format!(
        "\\documentclass{{article}}\n\\usepackage[margin=15mm]{{geometry}}\n\
         \\usepackage{{booktabs,graphicx,longtable}}\n\\begin{{document}}\n\
         {}\\clearpage\\raggedright\n{}\\end{{document}}\n",
        tables.format(""),
        charts.format("")
    )
}

impl Summary {
    pub fn text(&self, out: &Path) -> String {
        let shown = self.tables.iter().filter(|table| tables::HEADLINES.contains(&table.name));
        let shown = shown.filter(|table| !table.rows.is_empty()).map(|table| table.text() + "\n\n");
        let file = out.join(if self.tables.is_empty() { RESULTS } else { PAGE });
        format!("{}\n\n{}Written to {}", self.scope, shown.format(""), file.display())
    }
}
