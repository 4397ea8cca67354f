//! Mutation analysis, metamorphic testing and fault localisation for WS-BPEL processes.

pub mod analysis;
pub mod baseline;
pub mod bpel;
pub mod cli;
pub mod diagnostic;
pub mod engine;
pub mod equivalence;
pub mod files;
pub mod generate;
pub mod init;
pub mod locate;
pub mod metamorphic;
pub mod mine;
pub mod mutation;
pub mod probe;
pub mod relation;
pub mod report;
pub mod results;
pub mod runner;
pub mod schema;
pub mod serve;
pub mod settings;
pub mod soap;
pub mod sources;
pub mod spectrum;
pub mod study;
pub mod subject;
pub mod suite;
pub mod table;
pub mod testing;
pub mod values;
pub mod velocity;
pub mod vendor;
pub mod wsdl;
pub mod xml;
pub mod xpath;
pub mod xslt;

/// Like `get_or_init`, but with no lock held meanwhile: a thread that waits for rayon's work may
/// take up more that asks for the same cell.
fn cached<T>(cell: &std::sync::OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    if cell.get().is_none() {
        _ = cell.set(make());
    }
    cell.wait()
}
