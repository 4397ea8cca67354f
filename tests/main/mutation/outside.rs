use std::time::Duration;

use bpelmorph::bpel::{Process, rules};
use bpelmorph::engine::{Patch, Program, Variant};
use bpelmorph::mutation::{Amount, Catalogue, Selection, read_files};
use itertools::Itertools;
use rayon::prelude::*;
use serde_json::Value;

use super::assert_text_is_overlay;
use super::drive::{Send, drive};
use crate::support::{Project, shared, wild_processes};

#[test]
#[ignore = "needs ../shared"]
fn the_mubpel_catalogue_makes_mubpels_own_mutants() {
    let folder = shared("mubpel/LoanApprovalRPC");
    let process = Process::load(&folder.join("loanApprovalProcess.bpel"), None).unwrap();
    let catalogue = Catalogue::load("mubpel").unwrap();
    let ours = catalogue.mutants(&process).unwrap();
    let mut theirs = read_files(&folder, &process.document).unwrap();
    assert_eq!(theirs.pop().unwrap().replacement(&process.document), "", "normalized.bpel");
    assert_eq!(ours.len(), 55);
    for (ours, theirs) in ours.iter().zip_eq(&theirs) {
        assert_eq!(
            (catalogue.mubpel_name(ours), &ours.operator, ours.line),
            (theirs.id(), &theirs.operator, theirs.line)
        );
        let (project, ours) = (Project::empty(), ours.reparse(&process.document).unwrap());
        project.write("theirs.bpel", theirs.text(&process.document));
        let compared = &read_files(&project.path(""), &ours).unwrap()[0];
        assert_eq!(
            [compared.original(&ours), compared.replacement(&ours)],
            ["", ""],
            "{}",
            theirs.id()
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn mutants_of_real_processes_are_written_as_they_are_overlaid() {
    let (catalogue, mut count) = (Catalogue::built_in().unwrap(), 0);
    let sample = Selection { sample: Some(Amount::Count(40)), ..Selection::default() };
    for process in wild_processes().iter().filter_map(|path| Process::load(path, None).ok()) {
        let mutants = catalogue.mutants(&process).unwrap_or_else(|error| panic!("{error}"));
        for mutant in sample.apply(mutants, &process.document, 1).unwrap() {
            assert_text_is_overlay(&mutant, &process.document);
            count += 1;
        }
    }
    assert!(count > 1_000);
}

/// What each case of a conformance process sends, a second apart.
fn scripts(entry: Option<&Value>) -> Vec<Vec<Send>> {
    let send = |(step, second): (&Value, u64)| {
        let operation = match step["operation"].as_str()? {
            "sync" => "startProcessSync",
            "syncString" => "startProcessSyncString",
            _ => "startProcessAsync",
        };
        Some(Send { at: Duration::from_secs(second), operation, text: step["input"].to_string() })
    };
    let script =
        |case: &Value| case["steps"].as_array().unwrap().iter().zip(0..).filter_map(send).collect();
    entry.into_iter().flat_map(|entry| entry["cases"].as_array().unwrap()).map(script).collect()
}

/// Compares each mutant's overlay and patch with its text, and counts the patches.
fn assert_fast_path_is_text(
    process: &Process,
    catalogue: &Catalogue,
    scripts: &[Vec<Send>],
) -> usize {
    let (original, baseline) = (&process.document, rules::Baseline::new(process));
    let (program, mut patches) = (Program::compile(process).ok(), 0);
    let behaviour = |variant: Variant| {
        scripts
            .iter()
            .map(|script| drive(variant, script, |_, _, asked| asked.into()))
            .collect_vec()
    };
    for mutant in catalogue.mutants(process).unwrap_or_else(|error| panic!("{error}")) {
        let name = format!("{} of {original:?}", mutant.id());
        assert_text_is_overlay(&mutant, original);
        // Mutants of a process that cannot run are listed, but never judged.
        let Some(program) = &program else { continue };
        let [overlay, written] = [mutant.apply(original), mutant.reparse(original)]
            .map(|document| process.with_document(document.unwrap()));
        let [fast, plain] = [&overlay, &written]
            .map(|variant| baseline.check_change(variant).map(|broken| broken.rule));
        assert_eq!(fast, plain, "{name}");
        if plain.is_some() {
            continue;
        }
        match (Patch::derive(program, &overlay), program.compile_variant(&written)) {
            (Ok(Some(patch)), Ok(written)) => {
                assert_eq!(
                    behaviour(program.patched(&patch)),
                    behaviour(written.variant()),
                    "{name}"
                );
                patches += 1;
            }
            (Ok(None), _) => {}
            (fast, plain) => assert_eq!(fast.is_err(), plain.is_err(), "{name}"),
        }
    }
    patches
}

#[test]
#[ignore = "needs ../shared"]
fn every_mutant_of_the_conformance_processes_behaves_on_the_fast_path_as_its_text_does() {
    let folder = shared("conformance");
    let cases: Vec<Value> =
        serde_json::from_slice(&std::fs::read(folder.join("cases.json")).unwrap()).unwrap();
    let paths = walkdir::WalkDir::new(&folder).into_iter().map(|entry| entry.unwrap().into_path());
    let paths = paths.filter(|path| path.extension().is_some_and(|extension| extension == "bpel"));
    let catalogue = Catalogue::built_in().unwrap();
    let patches = paths.par_bridge().filter_map(|path| {
        let entry = cases.iter().find(|entry| path.ends_with(entry["process"].as_str().unwrap()));
        Some(assert_fast_path_is_text(
            &Process::load(&path, None).ok()?,
            &catalogue,
            &scripts(entry),
        ))
    });
    assert!(patches.sum::<usize>() > 5_000);
}

#[test]
#[ignore = "needs ../shared"]
fn the_mubpel_catalogue_gives_the_matrix_that_mubpel_recorded() {
    let project = Project::copy_of(&shared("mubpel/LoanApprovalRPC"));
    let record = project.read("loanApprovalProcess.simrecord.order1.raw");
    let fields = |key| {
        record
            .lines()
            .filter_map(move |line| line.strip_prefix(key))
            .map(|line| line.split('\t').collect_vec())
    };
    let codes = fields("operatorNames\t").next().unwrap();
    let row = |cells: Vec<&str>| {
        let code = codes[cells[0].parse::<usize>().unwrap() - 1];
        format!("{code}-{}-{},{}", cells[1], cells[2], cells[4..9].join(","))
    };
    project.json(
        "analyze loanApprovalProcess.bpel --suite loanApprovalProcess.bpts --catalogue mubpel",
    );
    let matrix = project.read("bpelmorph-out/matrix.csv");
    assert_eq!(matrix.lines().skip(1).collect_vec(), fields("N\t1\t").map(row).collect_vec());
}
