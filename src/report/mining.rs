//! What `mine` found: on the terminal, as a page, and as a model to check against.

use std::path::Path;

use askama::Template;
use itertools::Itertools;
use serde_json::json;

use super::{Folder, PAGE, RESULTS, counted, html, percent, wording, write_json};
use crate::diagnostic::{Diagnostic, Result, brief, read_bytes};
use crate::results::{Conformance, Example, FORMAT, Mining, Outline};

/// The results again, under a name that no other command writes.
const MODEL: &str = "model.json";
pub const MINING_FILES: &[&str] = &[RESULTS, PAGE, MODEL];

/// How many items of each list the terminal shows, and how wide a line may be.
const MAX_SHOWN: usize = 15;
const WIDTH: usize = 400;

#[derive(Template)]
#[template(path = "mining.html")]
struct Page<'a> {
    mining: &'a Mining,
    process: &'a Outline,
    warnings: &'a [String],
    data: String,
}

pub fn write_mining(out: &Folder, mining: &Mining) -> Result<()> {
    for name in [RESULTS, MODEL] {
        out.write_with(name, |file| write_json(file, mining))?;
    }
    let (process, warnings) = (&mining.process, &mining.warnings);
    let data = json!({ "process": html::outline(process), "steps": mining.flow.steps, "invariants": mining.invariants });
    out.write_with(PAGE, |file| {
        Page { mining, process, warnings, data: html::embed(&data) }.write_into(file)
    })
}

/// Reads a model from its file, or from the folder that it was written to.
pub fn read_mining(path: &Path) -> Result<Mining> {
    let path = if path.is_dir() { path.join(MODEL) } else { path.into() };
    let help = "name the --out folder of `mine`, run with this version";
    let unusable = |cause: &dyn std::fmt::Display| Diagnostic::io("read", &path, cause).help(help);
    let bytes = read_bytes(&path).map_err(|error| error.help(help))?;
    match serde_json::from_slice::<Mining>(&bytes).map_err(|cause| unusable(&cause))? {
        mining if mining.format == FORMAT => Ok(mining),
        other => Err(unusable(&format!("its format is {}, not {FORMAT}", other.format))),
    }
}

fn summary(mining: &Mining) -> String {
    let (runs, tried, caught) =
        (counted(mining.runs, "run"), mining.mutants.tried, mining.mutants.caught);
    let share = percent(Some(caught as f64 / tried as f64));
    match tried {
        0 => format!("Learnt from {runs}."),
        _ => format!(
            "Learnt from {runs}. Checking against it catches {caught} of {} ({share}).",
            counted(tried, "mutant")
        ),
    }
}

/// The inputs of an example, but for those that are left out.
fn inputs(example: &Example, left_out: &[String]) -> String {
    let shown = example.iter().filter(|(name, _)| !left_out.contains(name));
    shown.map(|(name, value)| format!("{name} = {value}")).join(", ")
}

pub fn mining_text(mining: &Mining, folder: &Path) -> String {
    let has_tables = mining.paths.iter().any(|path| path.table > 1);
    let paths = mining.paths.iter().map(|path| {
        let table = if has_tables { format!("table {}: ", path.table) } else { String::new() };
        let example = format!("for example {}", inputs(&path.example, &mining.irrelevant));
        [vec![table + &path.condition], path.findings(), vec![example]].concat()
    });
    let invariants = mining
        .invariants
        .iter()
        .map(|it| vec![format!("{}: {} ({})", it.at, it.text, counted(it.broken_by, "mutant"))]);
    let steps = mining.flow.steps.iter().filter(|_| mining.paths.is_empty()).map(|step| {
        let (from, to) =
            (step.from.as_deref().unwrap_or("(start)"), step.to.as_deref().unwrap_or("(end)"));
        vec![format!("{from} -> {to}: {}", step.count)]
    });
    let irrelevant = (!mining.irrelevant.is_empty()).then(|| vec![mining.irrelevant.join(", ")]);
    let lists = [
        list("Classes of inputs", paths.collect()),
        list("Inputs that play no part", Vec::from_iter(irrelevant)),
        list("Invariants, by the mutants that break them", invariants.collect()),
        list("Steps", steps.collect()),
    ];
    format!("{}{}\nReport: {}", lists.concat(), summary(mining), folder.join(PAGE).display())
}

pub fn conformance_text(conformance: &Conformance) -> String {
    let Conformance { runs, deviations, .. } = conformance;
    let items = deviations.iter().map(|it| {
        vec![
            format!("{}: {}", it.kind, it.text),
            format!("in {}, such as {}", counted(it.runs, "run"), inputs(&it.example, &[])),
        ]
    });
    let listed = list("Deviations", items.collect());
    format!("{listed}{} in {}.", counted(deviations.len(), "deviation"), counted(*runs, "run"))
}

/// Each item is a line, and more lines below it.
fn list(title: &str, items: Vec<Vec<String>>) -> String {
    let item = |lines: &Vec<String>| {
        format!("  {}\n", lines.iter().map(|it| brief(it, WIDTH)).join("\n      "))
    };
    let shown = items.iter().take(MAX_SHOWN).map(item).join("");
    match items.len() {
        0 => String::new(),
        1..=MAX_SHOWN => format!("{title}\n{shown}\n"),
        all => {
            format!("{title}\n{shown}  and {} more, which --format json lists\n\n", all - MAX_SHOWN)
        }
    }
}
