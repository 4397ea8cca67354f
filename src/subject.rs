//! A process with its suite and relations.
