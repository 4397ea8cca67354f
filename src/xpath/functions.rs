//! The core function library.

use std::ops::RangeInclusive;

use itertools::Itertools;

use super::compile::Term;
use super::eval::Context;
use super::{Error, Item, NodeRef, NodeSet, Value};
use crate::xml::{Text, is_space, ns};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Function {
    Last,
    Position,
    Count,
    Id,
    LocalName,
    NamespaceUri,
    Name,
    String,
    Concat,
    StartsWith,
    Contains,
    SubstringBefore,
    SubstringAfter,
    Substring,
    StringLength,
    NormalizeSpace,
    Translate,
    Boolean,
    Not,
    True,
    False,
    Lang,
    Number,
    Sum,
    Floor,
    Ceiling,
    Round,
}

impl Function {
    /// The function, and how many arguments it takes.
    pub fn named(name: &str) -> Option<(Self, RangeInclusive<usize>)> {
        Some(match name {
            "last" => (Self::Last, 0..=0),
            "position" => (Self::Position, 0..=0),
            "count" => (Self::Count, 1..=1),
            "id" => (Self::Id, 1..=1),
            "local-name" => (Self::LocalName, 0..=1),
            "namespace-uri" => (Self::NamespaceUri, 0..=1),
            "name" => (Self::Name, 0..=1),
            "string" => (Self::String, 0..=1),
            "concat" => (Self::Concat, 2..=usize::MAX),
            "starts-with" => (Self::StartsWith, 2..=2),
            "contains" => (Self::Contains, 2..=2),
            "substring-before" => (Self::SubstringBefore, 2..=2),
            "substring-after" => (Self::SubstringAfter, 2..=2),
            "substring" => (Self::Substring, 2..=3),
            "string-length" => (Self::StringLength, 0..=1),
            "normalize-space" => (Self::NormalizeSpace, 0..=1),
            "translate" => (Self::Translate, 3..=3),
            "boolean" => (Self::Boolean, 1..=1),
            "not" => (Self::Not, 1..=1),
            "true" => (Self::True, 0..=0),
            "false" => (Self::False, 0..=0),
            "lang" => (Self::Lang, 1..=1),
            "number" => (Self::Number, 0..=1),
            "sum" => (Self::Sum, 1..=1),
            "floor" => (Self::Floor, 1..=1),
            "ceiling" => (Self::Ceiling, 1..=1),
            "round" => (Self::Round, 1..=1),
            _ => return None,
        })
    }

    pub fn gives_number(self) -> bool {
        use Function::*;
        matches!(
            self,
            Last | Position | Count | StringLength | Number | Sum | Floor | Ceiling | Round
        )
    }
}

impl<'a> Context<'a> {
    pub(super) fn call(&self, function: Function, arguments: &[Term]) -> Result<Value<'a>, Error> {
        // Where an argument may be left out, it is the context node.
        let argument = |index: usize| arguments.get(index).unwrap_or(&Term::Context);
        let text = |index| self.text(argument(index));
        let number = |index| self.number(argument(index));
        let first_node = || self.nodes(argument(0)).map(|nodes| nodes.first().copied());
        let name = || first_node().map(|node| node.and_then(|node| node.name()));
        let string = |string: &str| Value::Text(string.into());
        Ok(match function {
            Function::Last => Value::Number(self.size as f64),
            Function::Position => Value::Number(self.position as f64),
            Function::Count => Value::Number(self.total(argument(0), |_| 1.0)?),
            Function::Sum => {
                Value::Number(self.total(argument(0), |node| node.text().to_number())?)
            }
            // Only a DTD can declare an attribute to be an ID, and messages have none.
            Function::Id => self.value(argument(0)).map(|_| Value::Nodes(NodeSet::new()))?,
            Function::LocalName => string(name()?.map_or("", |name| name.local())),
            Function::NamespaceUri => string(name()?.map_or("", |name| name.namespace())),
            Function::Name => string(&first_node()?.and_then(qualified_name).unwrap_or_default()),
            Function::String => Value::Text(text(0)?),
            Function::Concat => {
                let mut all = String::new();
                for index in 0..arguments.len() {
                    all += &text(index)?.as_str();
                }
                string(&all)
            }
            Function::StartsWith => {
                Value::Boolean(text(0)?.as_str().starts_with(&*text(1)?.as_str()))
            }
            Function::Contains => Value::Boolean(text(0)?.as_str().contains(&*text(1)?.as_str())),
            Function::SubstringBefore => string(
                text(0)?.as_str().split_once(&*text(1)?.as_str()).map_or("", |parts| parts.0),
            ),
            Function::SubstringAfter => string(
                text(0)?.as_str().split_once(&*text(1)?.as_str()).map_or("", |parts| parts.1),
            ),
            Function::Substring => {
                let (whole, from) = (text(0)?, round(number(1)?));
                let until =
                    if arguments.len() > 2 { from + round(number(2)?) } else { f64::INFINITY };
                let whole = whole.as_str();
                let within = whole
                    .chars()
                    .zip(1u32..)
                    .filter(|(_, position)| (from..until).contains(&f64::from(*position)));
                string(&within.map(|(character, _)| character).collect::<String>())
            }
            Function::StringLength => Value::Number(text(0)?.as_str().chars().count() as f64),
            Function::NormalizeSpace => {
                string(&text(0)?.as_str().split(is_space).filter(|word| !word.is_empty()).join(" "))
            }
            Function::Translate => {
                string(&translate(&text(0)?.as_str(), &text(1)?.as_str(), &text(2)?.as_str()))
            }
            Function::Boolean => Value::Boolean(self.boolean(argument(0))?),
            Function::Not => Value::Boolean(!self.boolean(argument(0))?),
            Function::True => Value::Boolean(true),
            Function::False => Value::Boolean(false),
            Function::Lang => Value::Boolean(is_in_language(self.node()?, &text(0)?)),
            Function::Number => Value::Number(number(0)?),
            Function::Floor => Value::Number(number(0)?.floor()),
            Function::Ceiling => Value::Number(number(0)?.ceil()),
            Function::Round => Value::Number(round(number(0)?)),
        })
    }

    fn total(&self, nodes: &Term, measure: impl Fn(&NodeRef) -> f64) -> Result<f64, Error> {
        let mut total = 0.0;
        let add = |element| {
            total += measure(&NodeRef::context(element));
            false
        };
        match self.any_element(nodes, add)? {
            Some(_) => Ok(total),
            None => Ok(self.nodes(nodes)?.iter().fold(0.0, |total, node| total + measure(node))),
        }
    }
}

/// Halves go up, and the sign of a zero is the number's.
fn round(number: f64) -> f64 {
    let floor = number.floor();
    (if number - floor >= 0.5 { floor + 1.0 } else { floor }).copysign(number)
}

fn translate(text: &str, from: &str, to: &str) -> String {
    let translated = |character| match from.chars().position(|candidate| candidate == character) {
        Some(position) => to.chars().nth(position),
        None => Some(character),
    };
    text.chars().filter_map(translated).collect()
}

fn qualified_name(node: NodeRef) -> Option<String> {
    let name = node.name()?;
    let namespaces = node.lineage().find_map(|node| node.element())?.namespaces();
    let prefix = match node.item {
        Item::Attribute(_) if name.namespace() != ns::XML => namespaces
            .iter()
            .find(|(prefix, uri)| !prefix.is_empty() && *uri == name.namespace())
            .map(|pair| pair.0),
        _ => namespaces.prefix(name.namespace()),
    };
    Some(prefix.into_iter().filter(|prefix| !prefix.is_empty()).chain([name.local()]).join(":"))
}

fn is_in_language(node: NodeRef, wanted: &Text) -> bool {
    let declared = node.lineage().find_map(|node| node.element()?.attribute(ns::XML, "lang"));
    declared.is_some_and(|declared| {
        let (declared, wanted) = (declared.as_str().to_lowercase(), wanted.as_str().to_lowercase());
        declared.strip_prefix(&wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
    })
}
