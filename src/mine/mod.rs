//! Learns what a process does from its runs, and checks a process or a log against that.

pub mod decision;
