//! Mutants, and how they are made and chosen.
//!
//! A [`Catalogue`] holds operators, which are data: an XPath selector over a view of the process,
//! and what to do at each place that it selects. That gives [`Edit`]s, from which a [`Mutant`]
//! derives both its text and an overlay on the original's tree.

mod action;
mod catalogue;
mod changed_lines;
mod choices;
mod describe;
mod edit;
mod expression;
mod genetic;
pub mod matrix;
mod mutant;
mod operator;
mod pool;
mod ready_made;
mod selection;
mod selector;
mod view;
mod write;

pub use catalogue::{Catalogue, MAX_MUTANTS, read_faults};
pub use edit::{Change, Edit, Fragment};
pub use genetic::{Search, Strategy};
pub use mutant::Mutant;
pub use operator::Operator;
pub use ready_made::read_files;
pub use selection::{Amount, Lines, Selection};
pub use write::Encoder;
