use bpelmorph::bpel::Process;
use bpelmorph::mutation::{Amount, Catalogue, Selection, read_files};
use itertools::Itertools;

use super::assert_text_is_overlay;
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
