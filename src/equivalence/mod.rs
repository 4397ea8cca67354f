//! Proofs that a mutant gives the original's output for all valid inputs.

pub mod difference;
pub mod normal;

use crate::bpel::Process;
use difference::Difference;

pub struct Prover {
    original: Process,
}

impl Prover {
    pub fn new(original: &Process) -> Self {
        Self { original: original.clone() }
    }

    /// Why the mutant is equivalent, in a sentence, if that can be proved.
    pub fn prove(&self, mutant: &Process) -> Option<String> {
        let is_same = Difference::between(&self.original.document, &mutant.document).is_none();
        is_same.then(|| {
            "it is the original, once constants are worked out and notation is set aside".into()
        })
    }
}
