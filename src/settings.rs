//! `bpelmorph.toml`.
