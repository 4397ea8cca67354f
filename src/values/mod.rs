//! Schema-valid values.
