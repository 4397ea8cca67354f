//! XPath 1.0, whole.
//!
//! [`syntax::parse`] gives a tree with spans. [`XPath::compile`] resolves its names through a
//! [`Binder`], once; each evaluation then asks a [`Host`] for variables and extension functions
//! by number.

mod compile;
mod eval;
mod functions;
mod linear;
mod node;
mod parser;
mod sides;
pub mod syntax;
mod value;

pub use compile::{Binder, Callee, Prefixes, XPath, is_core_function};
pub use eval::{Host, NoHost, Variable};
pub use linear::Chain;
pub use node::{Arena, Item, NodeRef};
pub use sides::Sides;
pub use value::{Error, NodeSet, Value};
