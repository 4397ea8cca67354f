//! Proofs of equivalence.
