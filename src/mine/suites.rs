//! Suites from the model: a test for each class, and tests on both sides of each border.

use std::collections::BTreeSet;
use std::path::Path;

use itertools::Itertools;

use super::check::Checker;
use super::inputs::Trial;
use crate::diagnostic::{Result, SourceFile};
use crate::files;
use crate::relation::{self, Datum};
use crate::runner::Embedded;
use crate::suite::{Output, Suite, Verdict, Writer};
use crate::xml::{Document, Element, Name, Node};
use crate::xpath::syntax::{literal, quote};

/// The most fields of a reply that a test checks.
const MAX_CONDITIONS: usize = 50;

/// The quick suite and the full one, for a file in this folder; and warnings.
pub fn write(
    checker: &Checker,
    borders: &[Vec<Datum>],
    random: &[Trial],
    folder: &Path,
    seed: u64,
) -> Result<([String; 2], Vec<String>)> {
    let (inputs, paths) = (checker.inputs, &checker.mining.paths);
    let (subject, writer) = (inputs.subject, Writer::new(&inputs.subject.suite, folder));
    let known =
        checker.known.iter().filter_map(|values| inputs.trial(values.clone())).collect_vec();
    let quick = cover(checker, known.iter().chain(random));
    let is_new = |trial: &&Trial| {
        borders.contains(&trial.values) && quick.iter().all(|it| it.values != trial.values)
    };
    let named = |word: &'static str| move |(trial, number)| (format!("{word} {number}"), trial);
    let all = quick.iter().copied().zip(1..).map(named("Class"));
    let all = all.chain(known.iter().filter(is_new).zip(1..).map(named("Border")));
    let case = |(name, trial): (String, &Trial)| {
        let run = checker.watch.stage(trial).recorded();
        let classes = checker.classes(&trial.values).map(|path| ("class", &*paths[path].condition));
        let mut case = writer.transcript(&name, &classes.collect_vec(), &trial.test, &run.play);
        expect(&mut case, &subject.suite, run.output());
        (name, case)
    };
    let cases = all.map(case).collect_vec();
    let text = writer.suite(cases.iter().map(|case| case.1.clone()));
    let mut suite = Suite::new(Document::parse(SourceFile::new(
        files::real(folder).join("suite.bpts"),
        text,
    ))?)?;
    suite.set_timeout(subject.suite.timeout());
    let runner = Embedded::new(&subject.process, &suite, seed)?;
    let passes =
        suite.tests()?.iter().map(|it| runner.run(it).verdict() == Verdict::Passed).collect_vec();
    let first = |count| {
        writer.suite(
            cases.iter().zip(&passes).take(count).filter(|it| *it.1).map(|it| it.0.1.clone()),
        )
    };
    let failing = cases.iter().zip(&passes).filter(|it| !it.1).map(|it| &it.0.0).join(", ");
    let warning = format!(
        "warning: the suites leave out {failing}: no BPELUnit test case passes as they run"
    );
    Ok((
        [first(quick.len()), first(cases.len())],
        Vec::from_iter((!failing.is_empty()).then_some(warning)),
    ))
}

/// Few trials that have every class between them. One trial serves a class of each table.
fn cover<'t>(checker: &Checker, trials: impl Iterator<Item = &'t Trial>) -> Vec<&'t Trial> {
    let classes =
        trials.map(|it| (it, checker.classes(&it.values).collect::<BTreeSet<_>>())).collect_vec();
    let mut covered = BTreeSet::new();
    std::iter::from_fn(|| {
        let gain = |own: &BTreeSet<usize>| own.difference(&covered).count();
        let (trial, own) =
            classes.iter().rev().max_by_key(|it| gain(&it.1)).filter(|it| gain(&it.1) > 0)?;
        covered.extend(own);
        Some(*trial)
    })
    .collect()
}

/// Makes the client's last `receive` check the fields of the reply.
fn expect(case: &mut Element, suite: &Suite, output: &Output) {
    let Some(reply) = relation::received(suite, output) else { return };
    let name = |local| Name::new(case.name().namespace(), local);
    let conditions = reply.leaves().into_iter().take(MAX_CONDITIONS).map(|(site, text)| {
        let steps = site.steps(|name| format!("*[local-name() = {}]", quote(name.local())));
        let sides = [("expression", steps.join("/")), ("value", literal(&text))];
        let sides = sides.map(|(local, text)| {
            Element::leaf(name(local), text).with_namespaces(case.namespaces()).into()
        });
        Node::from(Element::new(name("condition"), sides).with_namespaces(case.namespaces()))
    });
    let conditions = conditions.collect_vec();
    let last = |parent: &Element, local: &str| {
        let at = parent
            .children()
            .iter()
            .rposition(|it| it.as_element().is_some_and(|it| it.name().local() == local))?;
        Some((at as u32, parent.children()[at].as_element()?.clone()))
    };
    let way = |steps: &[&str]| {
        let step = |(path, parent): (Vec<u32>, Element), local: &&str| {
            last(&parent, local).map(|(at, child)| ([path, vec![at]].concat(), child))
        };
        steps.iter().try_fold((Vec::new(), case.clone()), step).map(|found| found.0)
    };
    let path = way(&["clientTrack", "sendReceive", "receive"])
        .or_else(|| way(&["clientTrack", "receiveOnly"]));
    if let Some(path) = path {
        case.edit_at(&path, |receive| {
            receive.edit_children(|children| children.extend(conditions))
        });
    }
}
