//! The HTML report: one file, whose script draws the long parts from data inside it.

use std::io::{self, Write};

use askama::Template;
use indexmap::IndexSet;
use itertools::Itertools;
use serde_json::{Value, json};

use super::chart::Bars;
use super::source::Source;
use super::wording::{self, Figure};
use crate::results::{Analysis, Location, MatrixFindings, MutantResult, Outline, Status, Survival};

#[derive(Template)]
#[template(path = "analysis.html")]
struct AnalysisPage<'a> {
    analysis: &'a Analysis,
    process: &'a Outline,
    warnings: &'a [String],
    scope: String,
    scores: [Figure; 3],
    counts: [Figure; 4],
    charts: Vec<String>,
    fault_ranks: Option<String>,
    relations: Vec<[String; 5]>,
    data: String,
}

#[derive(Template)]
#[template(path = "location.html")]
struct LocationPage<'a> {
    location: &'a Location,
    process: &'a Outline,
    warnings: &'a [String],
    finding: String,

    data: String,
}

pub fn analysis(file: &mut dyn Write, analysis: &Analysis, charts: &[Bars]) -> io::Result<()> {
    let (process, source) = (&analysis.process, Source::of(&analysis.process));
    // Many mutants fail on the same message or group, so each long text is stored once.
    let mut texts = IndexSet::new();
    let mut share = |text| texts.insert_full(text).0;
    let mutants = Value::from_iter(analysis.mutants.iter().map(|mutant| {
        json!({
            "id": mutant.id,
            "operator": mutant.operator,
            "line": mutant.line,
            "statement": mutant.statement,
            "status": mutant.status,
            "outlook": outlook(mutant),
            "change": wording::change(mutant, 90),
            "reason": mutant.reason,
            "diff": source.diff(&mutant.changes, mutant.line),
            "detected": mutant.detected,
            "violates": mutant.violates,
            "breaks": mutant.breaks,
            "rank": mutant.fault_rank.map(|rank| format!("{rank} of {}", mutant.statements)),
            "standing": analysis.matrix.as_ref().and_then(|matrix| standing(matrix, &mutant.id)),
            "witness": mutant.witness,
            "difference": mutant.difference.as_ref().map(|[was, is]| [share(was), share(is)]),
            "group": mutant.failed_group.as_ref().map(&mut share),
        })
    }));
    let relations = analysis.relations.iter().map(|relation| &relation.name).collect_vec();
    let data = json!({ "process": outline(process), "mutants": mutants, "relations": relations, "texts": texts });
    let page = AnalysisPage {
        analysis,
        process,
        warnings: &analysis.warnings,
        scope: wording::scope(analysis),
        scores: wording::scores(analysis),
        counts: wording::counts(analysis),
        charts: charts.iter().filter(|chart| !chart.is_empty()).map(Bars::svg).collect(),
        fault_ranks: wording::fault_ranks(analysis),
        relations: wording::relation_rows(analysis).collect(),
        data: embed(&data),
    };
    page.write_into(file)
}

/// How a mutant's killers compare with those of the others.
fn standing(matrix: &MatrixFindings, id: &str) -> Option<String> {
    let quality = matrix.mutant_quality.get(id).map(|quality| format!("quality {quality:.2}"));
    let twin = matrix.duplicates.get(id).map(|twin| format!("killed by the same tests as {twin}"));
    let stronger = matrix.subsumed.get(id).map(|stronger| format!("subsumed by {stronger}"));
    [quality, twin, stronger].into_iter().flatten().reduce(|all, next| format!("{all}; {next}"))
}

/// What can be done about a mutant that was not killed.
fn outlook(mutant: &MutantResult) -> Option<&'static str> {
    let shows = mutant.witness.is_some() || mutant.survival == Some(Survival::OracleMissed);
    match mutant.status {
        Status::Alive => Some(if shows { "a test exists" } else { "undecided" }),
        Status::Equivalent => Some("equivalent"),
        Status::Killed | Status::Erroneous => None,
    }
}

pub fn location(file: &mut dyn Write, location: &Location) -> io::Result<()> {
    let (process, source) = (&location.process, Source::of(&location.process));
    let repairs = location.repairs.iter().map(
        |repair| json!({ "id": repair.id, "diff": source.diff(&repair.changes, repair.line) }),
    );
    let ranking = location.ranking.iter().map(|suspect| {
        let mut shown = json!(suspect);
        shown["lines"] =
            json!([suspect.span.start, suspect.span.end].map(|at| source.position(at).0));
        shown
    });
    let data = json!({
        "process": outline(process),
        "ranking": Value::from_iter(ranking),
        "examples": location.examples,
        "failed": location.failed,
        "passed": location.passed,
        "repairs": Value::from_iter(repairs),
    });
    let page = LocationPage {
        location,
        process,
        warnings: &location.warnings,
        finding: wording::finding(location),

        data: embed(&data),
    };
    page.write_into(file)
}

pub(super) fn outline(process: &Outline) -> Value {
    let source = Source::of(process);
    let statements = process.statements.iter().map(|statement| {
        let inside = source.text(statement.span.clone()).split_once('>').map(|(_, inside)| inside);
        let expression = inside.and_then(|inside| inside.rsplit_once("</")).map(|(text, _)| text);
        json!({
            "name": statement.name,
            "kind": statement.kind,
            "role": statement.role,
            "parent": statement.parent,
            "line": statement.line,
            "last": source.position(statement.span.end).0,
            "expression": expression.filter(|_| statement.kind.ends_with("ondition")),
        })
    });
    json!({ "text": process.text, "statements": Value::from_iter(statements), "links": process.links })
}

/// JSON that cannot end the script element that holds it.
pub(super) fn embed(data: &Value) -> String {
    data.to_string().replace('<', r"\u003c")
}
