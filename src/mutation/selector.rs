//! XPath over the [`View`]: selectors, and templates with `{holes}`.

use std::ops::Range;

use super::view::View;
use crate::diagnostic::{Place, Result};
use crate::xml::{Name, Namespaces};
use crate::xpath::syntax::Expr;
use crate::xpath::{
    self, Arena, Binder, Callee, Host, NoHost, NodeRef, NodeSet, Value, Variable, XPath,
};

/// The functions beyond XPath's own, with how many arguments each takes.
const FUNCTIONS: [(&str, Range<usize>); 3] =
    [("every", 1..usize::MAX), ("ends", 1..2), ("either", 3..4)];

#[derive(Clone)]
pub(super) struct Selector {
    xpath: XPath,
    pub place: Place,
}

impl Selector {
    /// Compiles text that is written somewhere within a place.
    pub fn parse(text: &str, within: &Place) -> Result<Self> {
        let start =
            within.file.text[within.span.clone()].find(text).map(|at| within.span.start + at);
        let place = |part: Range<usize>| {
            within
                .file
                .place(start.map_or(within.span.clone(), |at| at + part.start..at + part.end))
        };
        let xpath = XPath::parse(text, &mut Functions).map_err(|error| {
            place(error.span)
                .error(error.message)
                .help("write XPath 1.0 over the process, with no prefixes: `//invoke`")
        })?;
        Ok(Self { xpath, place: place(0..text.len()) })
    }

    pub fn value<'a>(&self, view: &'a View, at: NodeRef<'a>) -> Result<Value<'a>> {
        self.xpath.evaluate(view, Some(at), view.arena).map_err(|error| self.place.error(error))
    }

    pub fn nodes<'a>(&self, view: &'a View, at: NodeRef<'a>) -> Result<NodeSet<'a>> {
        self.value(view, at)?.into_nodes().map_err(|error| {
            self.place.error(error).help("select elements or attributes, as `//invoke` does")
        })
    }
}

struct Functions;

impl Binder for Functions {
    fn namespaces(&self) -> Namespaces {
        Namespaces::default()
    }

    fn function(&mut self, name: Name, arguments: &[Expr]) -> Result<Callee, String> {
        match FUNCTIONS.iter().position(|function| function.0 == name.local()) {
            Some(at) if FUNCTIONS[at].1.contains(&arguments.len()) => {
                Ok(Callee::Function(at as u32))
            }
            Some(_) => Err(format!("`{name}()` does not take {} arguments", arguments.len())),
            None => Err(format!("there is no function `{name}()`")),
        }
    }
}

impl Host for View<'_> {
    fn variable(&self, slot: u32) -> Result<Variable<'_>, xpath::Error> {
        NoHost.variable(slot)
    }

    fn call<'a>(
        &'a self,
        function: u32,
        mut arguments: Vec<Value<'a>>,
        _: &'a Arena,
    ) -> Result<Value<'a>, xpath::Error> {
        let view: &'a View<'a> = self;
        Ok(match FUNCTIONS[function as usize].0 {
            "every" => Value::Nodes(view.every(arguments.iter().map(Value::to_text)).collect()),
            "ends" => {
                let links = arguments.remove(0).into_nodes()?;
                Value::Nodes(links.first().into_iter().flat_map(|link| view.ends(*link)).collect())
            }
            _ => arguments.swap_remove(if arguments[0].to_boolean() { 1 } else { 2 }),
        })
    }
}

/// Text with holes. `{{` and `}}` stand for braces.
#[derive(Clone)]
pub(super) struct Template {
    /// Each hole with the text before it.
    holes: Vec<(String, Selector)>,
    tail: String,
    pub place: Place,
}

/// A hole's value, with the text on either side of it.
pub(super) struct Hole<'t, 'a> {
    pub before: &'t str,
    pub value: Value<'a>,
    pub after: &'t str,
}

impl Template {
    pub fn parse(mut text: &str, place: &Place) -> Result<Self> {
        let (mut holes, mut tail) = (Vec::new(), String::new());
        while let Some(at) = text.find(['{', '}']) {
            let (brace, rest) = text[at..].split_at(1);
            tail.push_str(&text[..at]);
            if let Some(rest) = rest.strip_prefix(brace) {
                tail.push_str(brace);
                text = rest;
            } else if let Some((hole, rest)) = rest.split_once('}').filter(|_| brace == "{") {
                holes.push((std::mem::take(&mut tail), Selector::parse(hole, place)?));
                text = rest;
            } else {
                let error = place.error(format!("this `{brace}` has no partner"));
                return Err(error.help("a hole is `{XPATH}`, and a brace is written twice"));
            }
        }
        Ok(Self { holes, tail: tail + text, place: place.clone() })
    }

    /// The text at a place, with each hole as `fill` spells it.
    pub fn render<'a>(
        &self,
        view: &'a View,
        at: NodeRef<'a>,
        fill: impl Fn(Hole<'_, 'a>) -> String,
    ) -> Result<String> {
        let mut text = String::new();
        for (index, (before, hole)) in self.holes.iter().enumerate() {
            text.push_str(before);
            let after = self.holes.get(index + 1).map_or(&self.tail, |next| &next.0);
            text += &fill(Hole { before: &text, value: hole.value(view, at)?, after });
        }
        Ok(text + &self.tail)
    }

    pub fn text<'a>(&self, view: &'a View, at: NodeRef<'a>) -> Result<String> {
        self.render(view, at, |hole| hole.text())
    }
}

impl Hole<'_, '_> {
    pub fn text(&self) -> String {
        match self.value {
            Value::Number(number) => spell(number),
            _ => self.value.to_text().to_string(),
        }
    }
}

/// A computed number, with a fraction rounded to 15 digits so that 1.1 - 1 is 0.1.
pub(super) fn spell(number: f64) -> String {
    let rounded = (number.fract() != 0.0).then(|| format!("{number:.14e}").parse().ok());
    crate::xml::format_number(rounded.flatten().unwrap_or(number))
}
