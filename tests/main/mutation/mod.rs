//! Mutants: their edits, catalogues and selection.

mod catalogues;
mod choosing;
mod commands;
mod drive;
mod edits;
mod operators;
mod outside;

use bpelmorph::bpel::Process;
use bpelmorph::diagnostic::SourceFile;
use bpelmorph::mutation::{Catalogue, Mutant};
use bpelmorph::xml::{Document, Tag, ns};
use itertools::Itertools;

/// A process with no imports, whose main sequence holds the body from line 3 on.
fn process_with(body: &str) -> Process {
    process_from(&format!(
        "<process name='p' targetNamespace='urn:p' xmlns='{}'>\n<sequence>\
         <receive createInstance='yes'/>\n{body}\n</sequence></process>",
        ns::BPEL
    ))
}

fn process_from(text: &str) -> Process {
    Process::new(Document::parse(SourceFile::new("p.bpel", text)).unwrap(), None).unwrap()
}

fn mutants_by(code: &str, process: &Process) -> Vec<Mutant> {
    Catalogue::choose(None, &[code.into()]).unwrap().mutants(process).unwrap()
}

fn ids(mutants: &[Mutant]) -> Vec<String> {
    mutants.iter().map(Mutant::id).collect()
}

/// Every name, attribute and text of a tree, with prefixes expanded.
fn dump(tag: Tag) -> String {
    let attributes = tag.attributes().iter().map(|own| format!(" {}={:?}", own.name, own.value));
    let children = tag.tags().map(dump).join("");
    format!("<{}{}>{:?}{children}</>", tag.name(), attributes.sorted().join(""), tag.text())
}

/// Asserts that the mutant's text is well formed, differs from the original, and is read as the
/// same tree, with the same faulty statements, that its overlay gives.
#[track_caller]
fn assert_text_is_overlay(mutant: &Mutant, original: &Document) {
    let name = format!("{} of {original:?}", mutant.id());
    let overlay = mutant.apply(original).unwrap();
    let reparsed = mutant.reparse(original).unwrap_or_else(|error| panic!("{name}: {error}"));
    assert_eq!(dump(overlay.root()), dump(reparsed.root()), "{name}");
    assert_ne!(reparsed.file().text, original.file().text, "{name}");
    let position =
        |document: &Document, id| document.root().subtree().position(|tag| tag.id() == id);
    let in_overlay = mutant.faults(original).into_iter().map(|id| position(&overlay, id));
    let in_text =
        mutant.faults_in(original, &reparsed).into_iter().map(|id| position(&reparsed, id));
    assert_eq!(in_overlay.collect_vec(), in_text.collect_vec(), "{name}");
}
