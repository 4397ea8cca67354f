//! Tests through the library's public interface and through the binary.

mod analyze;
mod constructs;
mod corpora;
mod engines;
mod generate;
mod init;
mod language;
mod locate;
mod mine;
mod mutation;
mod probe;
mod relations;
mod report;
mod serve;
mod study;
mod suite;
pub mod support;
mod testing;
pub mod tiny;
mod unexecuted;
mod values;
mod verdicts;
mod xpath;
