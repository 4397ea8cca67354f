//! Each built-in operator's case in `tests/files/operators`, which is also its example in the docs.

use std::fmt::Write;
use std::fs;
use std::time::Duration;

use bpelmorph::bpel::{Process, rules};
use bpelmorph::diagnostic::SourceFile;
use bpelmorph::engine::{Patch, Program, Variant};
use bpelmorph::mutation::{Catalogue, Mutant};
use bpelmorph::xml::Document;
use indexmap::IndexMap;
use itertools::Itertools;
use regex::Regex;
use serde::Deserialize;

use super::drive::{Send, drive};
use super::mutants_by;
use crate::support::checkout;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    body: String,
    place: Option<String>,
    mutant: Option<usize>,
    breaks: Option<String>,
    runs: Vec<(u32, String, String)>,
}

fn cases() -> IndexMap<String, Case> {
    toml::from_str(&fs::read_to_string(checkout("tests/files/operators/cases.toml")).unwrap())
        .unwrap()
}

impl Case {
    fn process_and_mutant(&self, code: &str) -> (Process, Mutant) {
        let assign = "<assign><copy><from>$2</from><to>$1</to></copy></assign>";
        let body = Regex::new(r"\{(\S+) := ([^}]*)\}").unwrap().replace_all(&self.body, assign);
        let path = checkout("tests/files/operators/frame.bpel");
        let frame = fs::read_to_string(&path).unwrap();
        let marker = format!("<!-- {} -->", self.place.as_deref().unwrap_or("body"));
        let first = frame.lines().position(|line| line == marker).unwrap() + 1;
        let text = frame.replace(&marker, &body.replace(" <=", " &lt;="));
        let process =
            Process::new(Document::parse(SourceFile::new(path, text)).unwrap(), None).unwrap();
        let lines = first..first + body.lines().count();
        let mut mutants =
            mutants_by(code, &process).into_iter().filter(|mutant| lines.contains(&mutant.line));
        let mutant = mutants
            .nth(self.mutant.unwrap_or(1) - 1)
            .unwrap_or_else(|| panic!("{code} has no mutant"));
        (process, mutant)
    }
}

fn reply(variant: Variant, n: u32) -> String {
    let send = |seconds, operation| Send {
        at: Duration::from_secs(seconds),
        operation,
        text: n.to_string(),
    };
    let mut script = vec![send(0, "run")];
    script.extend(
        [(1, "left"), (2, "right")]
            .into_iter()
            .filter(|later| later.0 == n)
            .map(|later| send(2, later.1)),
    );
    let seen = drive(variant, &script, |partner, operation, _| format!("{partner}{operation}"));
    seen.iter().find_map(|line| line.strip_prefix("reply 0 ")).unwrap_or("no reply").into()
}

#[test]
fn each_operators_mutant_differs_on_one_side_of_its_change() {
    for (code, case) in cases() {
        let (process, mutant) = case.process_and_mutant(&code);
        let [overlay, written] =
            [mutant.apply(&process.document), mutant.reparse(&process.document)]
                .map(|document| process.with_document(document.unwrap()));
        let broken = |process| rules::check(process).first().and_then(|broken| broken.rule);
        assert_eq!([broken(&process), broken(&written)], [None, case.breaks.as_deref()], "{code}");
        if case.breaks.is_some() {
            continue;
        }
        let (program, plain) =
            (Program::compile(&process).unwrap(), Program::compile(&written).unwrap());
        let patch = Patch::derive(&program, &overlay).unwrap();
        let fast = patch.as_ref().map_or(plain.variant(), |patch| program.patched(patch));
        for (n, before, after) in &case.runs {
            let replies =
                [program.variant(), plain.variant(), fast].map(|variant| reply(variant, *n));
            assert_eq!(replies.each_ref(), [before, after, after], "{code} on {n}");
        }
        assert!(case.runs.iter().any(|(_, before, after)| before != after), "{code}");
    }
}

fn reference() -> String {
    let (all, cases) = (Catalogue::built_in().unwrap(), cases());
    let catalogues =
        Catalogue::names().map(|name| (name, Catalogue::load(name).unwrap())).collect_vec();
    let mut table = String::from(
        "# Operators\n\n\
         Every built-in operator, with its number in MuBPEL's file names, the catalogues that have it, and an example.\n\
         [Mutants](mutants.md) says what `default` leaves out, which details are our own choice, and how to write an operator.\n\n\
         <!-- Generated from operators/*.toml by `UPDATE_DOCS=1 cargo test --test main operator_reference`. -->\n\n\
         | No | Code | Change | Catalogues |\n|---|---|---|---|\n",
    );
    let mut examples = String::new();
    for operator in &all.operators {
        let (code, about) = (operator.code.as_str(), &operator.about);
        let holders = catalogues
            .iter()
            .filter(|(_, catalogue)| catalogue.operators.iter().any(|own| own.code == code));
        let (number, holders) =
            (operator.number.unwrap(), holders.map(|holder| holder.0).join(", "));
        writeln!(table, "| {number} | [{code}](#{}) | {about} | {holders} |", code.to_lowercase())
            .unwrap();
        let (process, mutant) = cases[code].process_and_mutant(code);
        let diff = mutant.diff(&process.document);
        let lines = diff.lines().skip(3).filter(|line| line.trim().len() > 1).collect_vec();
        let changed = lines.iter().positions(|line| line.starts_with(['+', '-'])).collect_vec();
        let changed = lines[changed[0]..=changed[changed.len() - 1]].iter();
        write!(examples, "\n## {code}\n\n{about}\n\n```diff\n{}\n```\n", changed.format("\n"))
            .unwrap();
    }
    table + &examples
}

#[test]
fn the_operator_reference_is_current() {
    let (path, reference) = (checkout("docs/operators.md"), reference());
    if std::env::var_os("UPDATE_DOCS").is_some() {
        fs::write(&path, &reference).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == reference, "run this test with UPDATE_DOCS=1");
}
