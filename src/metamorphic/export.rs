//! The follow-ups as a suite of their own.

use std::path::Path;

use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::draft::Draft;
use crate::baseline::Baseline;
use crate::diagnostic::{Diagnostic, Result, SourceFile};
use crate::files;
use crate::relation::{Datum, Origin, Plan};
use crate::runner::{Embedded, Run, Terms};
use crate::subject::Subject;
use crate::suite::{Comparer, Suite, Test, Verdict, Writer};
use crate::table::to_csv;
use crate::xml::{Document, Element};

const SUITE: &str = "follow-ups.bpts";
/// Settings that name the process and the exported suite.
pub const SETTINGS: &str = "follow-ups.toml";
/// What ties a follow-up to its group: columns of a table, or properties of a case.
const TIES: [&str; 3] = ["source", "relation", "followUp"];

#[derive(Serialize)]
pub struct Export {
    pub files: Vec<String>,
    pub follow_ups: Vec<FollowUp>,
    #[serde(skip)]
    pub warnings: Vec<Diagnostic>,
}

#[derive(Serialize)]
pub struct FollowUp {
    /// Its name in the exported suite.
    pub test: String,
    pub source: String,
    pub relation: String,
    pub follow_up: String,
}

struct Exporter<'a> {
    subject: &'a Subject,
    plan: &'a Plan,
    runs: &'a [Run],
    writer: Writer<'a>,
    folder: &'a Path,
    seed: u64,
}

/// Writes, through `write`, the files of a folder. The follow-ups of a case with data become rows
/// for a copy of it, if they then run as they did; all others become cases with literal messages.
pub fn export(
    subject: &Subject,
    runner: &Embedded,
    Baseline { plan, runs, .. }: &Baseline,
    seed: u64,
    folder: &Path,
    write: impl Fn(&str, String) -> Result<()>,
) -> Result<Export> {
    let follow_ups = plan.origins.iter().positions(Option::is_some).collect_vec();
    if follow_ups.is_empty() {
        return Err(Diagnostic::new("there is no follow-up to export")
            .help("write relations in the settings, or have `relations suggest` propose some"));
    }
    let mut export = Export { files: Vec::new(), follow_ups: Vec::new(), warnings: Vec::new() };
    write(SETTINGS, Draft::for_suite(subject, SUITE, folder)?.text())?;
    let exporter =
        Exporter { subject, plan, runs, writer: Writer::new(&subject.suite, folder), folder, seed };
    let (mut cases, mut literal) = (Vec::new(), Vec::new());
    let mut by_case =
        follow_ups.iter().copied().into_group_map_by(|&it| plan.tests[it].case_name());
    for case in follow_ups.iter().map(|&it| plan.tests[it].case_name()).unique() {
        let tests = by_case.remove(case).unwrap_or_default();
        let Some(table) = exporter.table(&tests) else {
            literal.extend(tests);
            continue;
        };
        let number = if export.files.is_empty() {
            String::new()
        } else {
            format!("-{}", export.files.len() + 1)
        };
        let (file, name) = (format!("follow-ups{number}.csv"), format!("{case} follow-up"));
        // BPELUnit knows no quotes.
        let is_readable = table.iter().flatten().all(|cell| !cell.contains([',', '"', '\n', '\r']));
        write(
            &file,
            if is_readable {
                table.iter().map(|row| plain_row(row)).join("")
            } else {
                to_csv(table)
            },
        )?;
        let template = exporter.writer.template(&name, &plan.tests[tests[0]], &file);
        export.files.push(file);
        match exporter.replay(vec![template.clone()], &tests) {
            Ok(names) if is_readable && names.iter().all(Option::is_some) => {
                cases.push(template);
                export.follow_ups.extend(exporter.tie(&tests, names));
            }
            _ => literal.extend(tests),
        }
    }
    let transcripts: Vec<_> =
        literal.par_iter().map(|&test| exporter.transcript(test, runner)).collect();
    let names = exporter.replay(transcripts.clone(), &literal)?;
    for ((transcript, name), &test) in transcripts.into_iter().zip(&names).zip(&literal) {
        if name.is_some() {
            cases.push(transcript);
        } else {
            let name = plan.tests[test].name();
            let message =
                format!("`{name}` is left out: no BPELUnit test case can pass as it runs");
            export
                .warnings
                .push(Diagnostic::new(message).help("see whether the process answers it"));
        }
    }
    export.follow_ups.extend(exporter.tie(&literal, names));
    write(SUITE, exporter.writer.suite(cases))?;
    export.files.extend([SUITE, SETTINGS].map(String::from));
    Ok(export)
}

/// A row in which no cell is quoted for its spaces.
fn plain_row(cells: &[String]) -> String {
    to_csv([cells]).replace('"', "")
}

impl Exporter<'_> {
    fn ties(&self, test: usize) -> [&str; 3] {
        let Origin { source, relation, run, .. } =
            self.plan.origins[test].as_ref().expect("it is a follow-up");
        let relation = &self.subject.relations.all()[*relation];
        [self.plan.tests[*source].name(), &relation.name, &relation.runs[*run]]
    }

    fn tie(&self, tests: &[usize], names: Vec<Option<String>>) -> Vec<FollowUp> {
        let tie = |(&test, name): (&usize, Option<String>)| {
            let [source, relation, follow_up] = self.ties(test).map(String::from);
            Some(FollowUp { test: name?, source, relation, follow_up })
        };
        tests.iter().zip(names).filter_map(tie).collect()
    }

    /// The inputs and ties of the follow-ups of one case, under a header, if the case has columns.
    fn table(&self, tests: &[usize]) -> Option<Vec<Vec<String>>> {
        let (plan, inputs) = (self.plan, self.subject.relations.inputs());
        let first = &plan.tests[tests[0]];
        inputs.iter().find(|input| first.variable(&input.name).is_some())?;
        let has = |input: &usize| tests.iter().any(|&it| plan.inputs[it][*input] != Datum::Missing);
        let columns = (0..inputs.len()).filter(has).collect_vec();
        let mut header = columns.iter().map(|&input| inputs[input].name.clone()).collect_vec();
        for tie in TIES {
            header.push(if header.iter().any(|it| it == tie) {
                format!("{tie}OfGroup")
            } else {
                tie.into()
            });
        }
        let row = |&test: &usize| {
            let cell = |&input: &usize| {
                let written = plan.tests[test]
                    .variable(&inputs[input].name)
                    .filter(|_| inputs[input].is_column());
                written.map_or_else(|| plan.inputs[test][input].to_string(), |it| it.to_string())
            };
            columns.iter().map(cell).chain(self.ties(test).map(String::from)).collect()
        };
        Some([header].into_iter().chain(tests.iter().map(row)).collect())
    }

    fn transcript(&self, index: usize, runner: &Embedded) -> Element {
        let (test, ties) =
            (&self.plan.tests[index], TIES.into_iter().zip(self.ties(index)).collect_vec());
        let run =
            runner.stage(None, test, Terms { is_judged: false, ..Terms::ORIGINAL }).recorded();
        self.writer.transcript(test.name(), &ties, test, &run.play)
    }

    /// For each follow-up, its name among the tests of these cases, if it passes there and has the
    /// output that it had.
    fn replay(&self, cases: Vec<Element>, tests: &[usize]) -> Result<Vec<Option<String>>> {
        if cases.is_empty() {
            return Ok(Vec::new());
        }
        let path = files::real(self.folder).join(SUITE);
        let mut suite =
            Suite::new(Document::parse(SourceFile::new(path, self.writer.suite(cases)))?)?;
        suite.set_timeout(self.subject.suite.timeout());
        let runner = Embedded::new(&self.subject.process, &suite, self.seed)?;
        let comparer = Comparer::new(&suite, &[]);
        let replay = |(test, &planned): (&Test, &usize)| {
            let run = runner.run(test);
            let is_alike = run.output().same(self.runs[planned].output(), &comparer);
            (is_alike && run.verdict() == Verdict::Passed).then(|| test.name().to_owned())
        };
        Ok(suite.tests()?.par_iter().zip(tests).map(replay).collect())
    }
}
