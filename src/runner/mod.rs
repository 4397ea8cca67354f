//! Running variants on tests.
