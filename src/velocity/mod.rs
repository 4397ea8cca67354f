//! The Velocity 1.7 template language, as BPELUnit suites use it, with no access to the host.
//!
//! A [`Template`] is parsed once and expanded many times. Each expansion reads [`Value`]s from a
//! [`Scope`] and works on its own copy of them.

mod dom;
mod evaluate;
mod heap;
mod methods;
mod output;
mod parse;
mod parse_expression;
mod render;
mod syntax;
#[cfg(test)]
mod tests;
mod tools;
mod value;

use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::Arc;

use ecow::EcoString;
use indexmap::IndexMap;

use crate::xml::Namespaces;
use output::Output;
use render::Expansion;
pub use value::Value;

/// How deeply directives, expressions, macro calls and lists may nest.
pub const MAX_DEPTH: usize = 100;
/// The work that one expansion may do. An operation, a list item and 16 bytes each count as one.
pub const MAX_STEPS: usize = 5_000_000;
/// The longest text that an expansion may build, in bytes.
pub const MAX_TEXT: usize = 16 << 20;

pub type Variables = IndexMap<EcoString, Value>;

/// What a template can see.
pub trait Scope {
    fn get(&self, name: &str) -> Option<Value>;

    /// The prefixes that expressions given to `$xpath` may use.
    fn namespaces(&self) -> Namespaces {
        Namespaces::default()
    }
}

impl Scope for Variables {
    fn get(&self, name: &str) -> Option<Value> {
        IndexMap::get(self, name).cloned()
    }
}

impl<F: Fn(&str) -> Option<Value>> Scope for F {
    fn get(&self, name: &str) -> Option<Value> {
        self(name)
    }
}

/// What the expanded text is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It will be parsed as XML, so values that are not markup are escaped.
    Xml,
    /// Nothing is escaped.
    Plain,
}

/// A use of a variable that may come from outside the template.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub name: EcoString,
    pub span: Range<usize>,
    /// Whether the template makes sense without it: the use is quiet or escaped, or the name is a
    /// tool's, or the template tests or sets it somewhere.
    pub optional: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Error {
    pub message: String,
    /// The bytes of the template's text that it is about.
    pub span: Range<usize>,
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

#[derive(Clone, Debug)]
pub struct Template(Arc<syntax::Program>);

impl Template {
    pub fn parse(text: &str) -> Result<Self, Error> {
        parse::program(text).map(|program| Self(Arc::new(program)))
    }

    /// The uses of variables that it does not define itself, in the order written.
    pub fn references(&self) -> &[Reference] {
        &self.0.references
    }

    pub fn render(&self, scope: &dyn Scope, mode: Mode) -> Result<String, Error> {
        let mut output = Output::default();
        Expansion::new(&self.0, scope, mode).run(&mut output)?;
        Ok(output.finish(mode))
    }

    /// Runs a script for its effects, and gives the variables that it set or changed.
    pub fn run(&self, scope: &dyn Scope) -> Result<Variables, Error> {
        let mut expansion = Expansion::new(&self.0, scope, Mode::Xml);
        expansion.run(&mut Output::default())?;
        expansion.into_changes()
    }
}
