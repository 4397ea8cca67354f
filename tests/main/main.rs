//! Tests through the library's public interface and through the binary.

mod constructs;
mod corpora;
mod mutation;
mod report;
mod serve;
mod suite;
pub mod support;
mod testing;
mod values;
mod xpath;
mod analyze;
pub mod tiny;
mod verdicts;
