//! The parts of a track that depend on variables: messages and XPath formulas.

use std::ops::Range;
use std::sync::Arc;

use ecow::EcoString;

use super::PortId;
use super::expression::{Bound, Expression};
use crate::diagnostic::{Diagnostic, Place, Result};
use crate::soap;
use crate::velocity::{self, Mode, Scope, Value};
use crate::xml::{Element, Name, Namespaces};

/// Something that a user wrote, and what it reads. A mistake in it shows when it is used.
pub struct Source<R> {
    pub recipe: Result<R>,
    pub place: Place,
    pub reads: Vec<Read>,
    /// Whether it reads something that only a run gives, such as the request.
    pub is_late: bool,
}

/// A use of a variable.
#[derive(Clone)]
pub struct Read {
    pub name: EcoString,
    pub place: Place,
    /// Whether the user allows for it to be undefined.
    pub optional: bool,
}

pub trait Recipe {
    type Made: Clone;

    fn make(&self, scope: &dyn Scope) -> Result<Self::Made>;
}

impl<R: Recipe> Source<R> {
    pub fn make(&self, scope: &dyn Scope) -> Result<R::Made> {
        let recipe = self.recipe.as_ref().map_err(Diagnostic::clone)?;
        recipe.make(scope).map_err(|error| error.at(self.place.clone()))
    }
}

/// A Velocity template, and where it is written.
#[derive(Clone)]
pub struct Template {
    pub parsed: velocity::Template,
    pub text: Arc<str>,
    within: Place,
    /// The prefixes for `$xpath`.
    namespaces: Namespaces,
}

impl Template {
    pub fn parse(text: &str, within: Place, namespaces: Namespaces) -> Result<Self> {
        let parsed =
            velocity::Template::parse(text).map_err(|error| blame(text, &within, &error))?;
        Ok(Self { parsed, text: text.into(), within, namespaces })
    }

    pub fn reads(&self) -> Vec<Read> {
        let read = |reference: &velocity::Reference| Read {
            name: reference.name.clone(),
            place: locate(&self.text, reference.span.clone(), &self.within),
            optional: reference.optional,
        };
        self.parsed.references().iter().map(read).collect()
    }

    pub fn blame(&self, error: &velocity::Error) -> Diagnostic {
        blame(&self.text, &self.within, error)
    }

    fn render(&self, scope: &dyn Scope, mode: Mode) -> Result<String> {
        let scope = WithPrefixes(scope, self.namespaces);
        self.parsed.render(&scope, mode).map_err(|error| self.blame(&error))
    }
}

struct WithPrefixes<'a>(&'a dyn Scope, Namespaces);

impl Scope for WithPrefixes<'_> {
    fn get(&self, name: &str) -> Option<Value> {
        self.0.get(name)
    }

    fn namespaces(&self) -> Namespaces {
        self.1
    }
}

fn blame(text: &str, within: &Place, error: &velocity::Error) -> Diagnostic {
    locate(text, error.span.clone(), within).error(format!("in this template, {error}"))
}

/// The place of a piece of a text that was read from a stretch of a file. Reading has resolved
/// references and dropped markup, so the piece is sought by its spelling, from its offset on.
pub fn locate(text: &str, piece: Range<usize>, within: &Place) -> Place {
    let written = &within.file.text[within.span.clone()];
    let spelling = text.get(piece.clone()).and_then(|piece| piece.lines().next()).unwrap_or("");
    let from = written.floor_char_boundary(piece.start);
    let found =
        written[from..].find(spelling).map(|at| from + at).or_else(|| written.find(spelling));
    let start = within.span.start + found.unwrap_or(from);
    within.file.place(start..start + spelling.len())
}

/// Gives the literal that a send transmits, or the detail of its fault.
pub struct Message {
    pub content: Content,
    pub port: PortId,
    /// The element that will go around the parts, in RPC style.
    pub wrapper: Option<Name>,
}

pub enum Content {
    Data(Element),
    /// With the namespace declarations that its text may rely on.
    Template(Template, String),
}

impl Recipe for Message {
    type Made = Element;

    fn make(&self, scope: &dyn Scope) -> Result<Element> {
        let holder = match &self.content {
            Content::Data(holder) => holder.clone(),
            Content::Template(template, declarations) => {
                parse_fragment(&template.render(scope, Mode::Xml)?, declarations)?
            }
        };
        let Some(wrapper) = self.wrapper else {
            return Ok(soap::literal(holder.elements().cloned()));
        };
        let wrapped = holder.elements().next().filter(|first| first.name() == wrapper);
        let unqualified =
            |part: &Element| part.clone().renamed(Name::unqualified(part.name().local()));
        Ok(soap::literal(wrapped.unwrap_or(&holder).elements().map(unqualified)))
    }
}

fn parse_fragment(xml: &str, declarations: &str) -> Result<Element> {
    let prolog = xml.trim_start().strip_prefix("<?xml ").and_then(|rest| rest.split_once("?>"));
    let xml = prolog.map_or(xml, |(_, rest)| rest);
    Element::parse(&format!("<data{declarations}>{xml}</data>")).map_err(|error| {
        Diagnostic::new(format!("this template expands to {}", error.message))
            .help("close every tag; a template that is text or a file declares its own prefixes")
    })
}

/// Gives an expression that is ready to evaluate.
pub struct Formula {
    pub subject: Subject,
    /// What a condition compares its subject with.
    pub expected: Option<String>,
    pub namespaces: Namespaces,
}

pub enum Subject {
    /// With the whole formula, compiled.
    Written(String, Arc<Expression>),
    Template(Template),
}

/// Compiles an expression, or a condition. BPELUnit joins a condition's two sides as text, with
/// no parentheses around the second.
pub fn compile(
    subject: &str,
    expected: Option<&str>,
    namespaces: Namespaces,
) -> Result<Arc<Expression>> {
    let text = expected.map_or_else(|| subject.into(), |value| format!("({subject}) = {value}"));
    Expression::parse(&text, namespaces)
        .map_err(|error| Diagnostic::new(format!("`{text}` is not valid XPath: {}", error.message)))
}

impl Formula {
    /// The subject as XPath.
    pub fn subject(&self, scope: &dyn Scope) -> Result<String> {
        Ok(match &self.subject {
            Subject::Written(text, _) => text.clone(),
            Subject::Template(template) => template.render(scope, Mode::Plain)?.trim().into(),
        })
    }
}

impl Recipe for Formula {
    type Made = Bound;

    fn make(&self, scope: &dyn Scope) -> Result<Bound> {
        Ok(match &self.subject {
            Subject::Written(_, compiled) => compiled.bind(scope),
            Subject::Template(_) => {
                compile(&self.subject(scope)?, self.expected.as_deref(), self.namespaces)?
                    .bind(scope)
            }
        })
    }
}
