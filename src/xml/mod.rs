//! XML in two shapes: a [`Document`] is a user's file, with positions and parents;
//! an [`Element`] is data, immutable and shared, which runs pass around.

mod document;
mod element;
mod name;
pub mod ns;
mod overlay;
mod parse;
mod rewrite;
mod text;
mod write;

pub use document::{Child, Document, Tag, TagAttribute, TagId};
pub use element::{Attribute, Children, Element, Node};
pub use name::{Name, Namespaces};
pub use parse::MAX_DEPTH;
pub use rewrite::Rewrite;
pub use text::{Text, format_number, is_space, parse_number, trim};
pub use write::{escape_attribute, escape_text};
