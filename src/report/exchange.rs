//! Formats that other tools read: Stryker's mutation-testing report, and SARIF 2.1.0.

use std::ops::Range;
use std::path::{MAIN_SEPARATOR, Path};

use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::source::Source;
use super::wording;
use crate::results::{Analysis, Kill, Location, MutantResult, Outline, Status, Survival};

const MOST_SUSPECTS: usize = 10;

pub fn stryker(analysis: &Analysis) -> Value {
    let source = Source::of(&analysis.process);
    let position = |offset| {
        let (line, column) = source.position(offset);
        json!({ "line": line, "column": column })
    };
    let mutants = analysis.mutants.iter().map(|mutant| {
        let (span, replacement) = source.joined(&mutant.changes, mutant.line);
        json!({
            "id": mutant.id,
            "mutatorName": mutant.operator,
            "description": wording::change(mutant, 80).join(" -> "),
            "replacement": replacement,
            "location": { "start": position(span.start), "end": position(span.end) },
            "status": stryker_status(mutant),
            "statusReason": mutant.reason,
        })
    });
    json!({
        "schemaVersion": "2",
        "thresholds": { "high": 80, "low": 60 },
        "framework": { "name": "bpelmorph", "version": analysis.setup.version },
        "files": { &analysis.process.file: {
            // Of the languages that the viewer highlights, this is the nearest to XML.
            "language": "html",
            "source": analysis.process.text,
            "mutants": Value::from_iter(mutants),
        } },
    })
}

/// Stryker's score leaves out the ignored and the compile errors, so it equals ours.
fn stryker_status(mutant: &MutantResult) -> &'static str {
    match mutant.status {
        Status::Killed if mutant.kill == Some(Kill::Endless) => "Timeout",
        Status::Killed => "Killed",
        Status::Alive if mutant.survival == Some(Survival::NotReached) => "NoCoverage",
        Status::Alive => "Survived",
        Status::Equivalent => "Ignored",
        Status::Erroneous => "CompileError",
    }
}

pub fn survivors_sarif(analysis: &Analysis) -> Value {
    let source = Source::of(&analysis.process);
    let findings = wording::survivors(analysis).map(|mutant| {
        let [original, replacement] = wording::change(mutant, 200);
        let text =
            format!("{} survives: {original} -> {replacement}. {}", mutant.id, mutant.reason);
        (text, source.joined(&mutant.changes, mutant.line).0)
    });
    sarif(&analysis.process, "surviving-mutant", "No test notices this change", findings)
}

pub fn suspects_sarif(location: &Location) -> Value {
    let findings = wording::suspects(location, MOST_SUSPECTS).map(|suspect| {
        let (name, runs) = (wording::statement(suspect), wording::coverage(suspect, location));
        let reasons = [&runs].into_iter().chain(&suspect.evidence).join("; ");
        let text = format!("Suspect of rank {}: {name}, {reasons}.", suspect.rank);
        (text, suspect.span.clone())
    });
    sarif(&location.process, "suspicious-statement", "The fault may be here", findings)
}

fn sarif(
    process: &Outline,
    rule: &str,
    meaning: &str,
    findings: impl Iterator<Item = (String, Range<usize>)>,
) -> Value {
    let (source, uri) = (Source::of(process), uri(&process.file));
    let results = findings.map(|(text, span)| {
        let (start, end) = (source.position(span.start), source.position(span.end));
        let region = json!({
            "startLine": start.0, "startColumn": start.1, "endLine": end.0, "endColumn": end.1,
        });
        json!({
            "ruleId": rule,
            "level": "warning",
            // Brackets would make a link.
            "message": { "text": text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]") },
            "locations": [{ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": region } }],
        })
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "bpelmorph",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": [{ "id": rule, "shortDescription": { "text": meaning } }],
            } },
            "columnKind": "utf16CodeUnits",
            "results": Value::from_iter(results),
        }],
    })
}

fn uri(file: &str) -> String {
    const ENCODED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let path = utf8_percent_encode(&file.replace(MAIN_SEPARATOR, "/"), ENCODED).to_string();
    match Path::new(file).is_absolute() {
        true => format!("file:///{}", path.trim_start_matches('/')),
        false => path.trim_start_matches("./").into(),
    }
}
