//! Tests through the library's public interface and through the binary.

pub mod support;
mod values;
mod xpath;
