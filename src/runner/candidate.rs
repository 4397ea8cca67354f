//! Mutants checked and compiled.

use super::Wiring;
use crate::bpel::{Process, rules};
use crate::diagnostic::Result;
use crate::engine::{Id, Patch, Program, Variant};
use crate::mutation::Mutant;
use crate::suite::Suite;

/// A mutant that can run.
pub struct Candidate {
    pub mutant: Mutant,
    pub process: Process,
    pub(super) code: Code,
    /// The statements that its fault is in.
    pub faults: Vec<Id>,
}

pub(super) enum Code {
    Patch(Patch),
    Whole(Box<(Program, Wiring)>),
}

impl Candidate {
    pub(super) fn patch(&self) -> Option<&Patch> {
        if let Code::Patch(patch) = &self.code { Some(patch) } else { None }
    }

    pub fn variant<'a>(&'a self, original: &'a Program) -> Variant<'a> {
        match &self.code {
            Code::Patch(patch) => original.patched(patch),
            Code::Whole(whole) => whole.0.variant(),
        }
    }
}

/// Makes candidates of one program's mutants.
pub struct Compiler<'a> {
    original: &'a Program,
    suite: &'a Suite,
    rules: rules::Baseline,
    takes_shortcuts: bool,
}

impl<'a> Compiler<'a> {
    /// Without shortcuts, each mutant is parsed and compiled from its text.
    pub fn new(original: &'a Program, suite: &'a Suite, takes_shortcuts: bool) -> Self {
        Self { original, suite, rules: rules::Baseline::new(&original.process), takes_shortcuts }
    }

    /// An error says why the mutant is erroneous.
    pub fn compile(&self, mutant: &Mutant) -> Result<Candidate> {
        let source = &self.original.process.document;
        let document =
            if self.takes_shortcuts { mutant.apply(source)? } else { mutant.reparse(source)? };
        let faults = if self.takes_shortcuts {
            mutant.faults(source)
        } else {
            mutant.faults_in(source, &document)
        };
        let process = self.original.process.with_document(document);
        self.rules.check_change(&process).map_or(Ok(()), Err)?;
        let code = match Patch::derive(self.original, &process)? {
            Some(patch) => Code::Patch(patch),
            None => {
                let mut program = self.original.compile_variant(&process)?;
                let wiring = Wiring::new(&mut program, self.suite);
                Code::Whole(Box::new((program, wiring)))
            }
        };
        let mut candidate = Candidate { mutant: mutant.clone(), process, code, faults: Vec::new() };
        candidate.faults = faults
            .into_iter()
            .filter_map(|tag| candidate.variant(self.original).id_of(tag))
            .collect();
        Ok(candidate)
    }
}
