//! Mutation analysis, metamorphic testing and fault localisation for WS-BPEL processes.

pub mod analysis;
pub mod bpel;
pub mod cli;
pub mod diagnostic;
pub mod engine;
pub mod equivalence;
pub mod files;
pub mod mutation;
pub mod relation;
pub mod report;
pub mod results;
pub mod runner;
pub mod schema;
pub mod serve;
pub mod settings;
pub mod soap;
pub mod spectrum;
pub mod subject;
pub mod suite;
pub mod table;
pub mod values;
pub mod velocity;
pub mod wsdl;
pub mod xml;
pub mod xpath;
pub mod xslt;
