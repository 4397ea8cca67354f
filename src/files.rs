//! Finding the files that a project refers to.
