//! Hosting a process.
