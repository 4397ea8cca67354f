//! BPELUnit suites.
