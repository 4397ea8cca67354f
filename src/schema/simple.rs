//! Simple types: their facets, and whether a text obeys them.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::sync::Arc;

use itertools::Itertools;

use super::{Pattern, Primitive, Schema, TypeId, Value};
use crate::diagnostic::brief;
use crate::xml::{Tag, is_space, trim};

/// How many of an enumeration's values a message lists.
const LISTED_VALUES: usize = 8;

#[derive(Clone, Debug)]
pub struct Simple {
    pub variety: Variety,
    pub facets: Facets,
}

#[derive(Clone, Debug)]
pub enum Variety {
    Atomic(Primitive),
    List(TypeId),
    Union(Vec<TypeId>),
}

/// A type's own facets together with those that it inherits.
#[derive(Clone, Debug, Default)]
pub struct Facets {
    pub white_space: WhiteSpace,
    pub min_length: usize,
    pub max_length: Option<usize>,
    pub min: Option<Bound>,
    pub max: Option<Bound>,
    pub total_digits: Option<usize>,
    pub fraction_digits: Option<usize>,
    /// Empty if there is no such facet.
    pub enumeration: Arc<[String]>,
    /// One for each step of the derivation that has any. All must match.
    pub patterns: Vec<Arc<Pattern>>,
}

#[derive(Clone, Debug)]
pub struct Bound {
    pub text: String,
    pub inclusive: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum WhiteSpace {
    #[default]
    Preserve,
    Replace,
    Collapse,
}

impl WhiteSpace {
    pub fn apply(self, text: &str) -> Cow<'_, str> {
        match self {
            Self::Replace if text.contains(is_space) => text.replace(is_space, " ").into(),
            Self::Collapse if text.contains(is_space) => words(text).join(" ").into(),
            _ => text.into(),
        }
    }
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(is_space).filter(|word| !word.is_empty())
}

impl Simple {
    pub fn new(variety: Variety) -> Self {
        let white_space = match variety {
            Variety::Atomic(Primitive::String) | Variety::Union(_) => WhiteSpace::Preserve,
            _ => WhiteSpace::Collapse,
        };
        Self { variety, facets: Facets { white_space, ..Facets::default() } }
    }

    /// Adds the facets of an `xsd:restriction`.
    pub(super) fn restricted(mut self, restriction: Tag) -> Self {
        let (facets, mut enumeration, mut patterns) = (&mut self.facets, Vec::new(), Vec::new());
        for facet in restriction.children() {
            let Some(value) = facet.attribute("value") else { continue };
            let count = trim(value).parse().ok();
            let inclusive = facet.local().ends_with("Inclusive");
            let bound = || Some(Bound { text: trim(value).into(), inclusive });
            match (facet.local(), trim(value)) {
                ("enumeration", _) => enumeration.push(value.to_owned()),
                ("pattern", _) => patterns.push(value),
                ("length", _) => {
                    (facets.min_length, facets.max_length) = (count.unwrap_or(0), count)
                }
                ("minLength", _) => facets.min_length = count.unwrap_or(0),
                ("maxLength", _) => facets.max_length = count,
                ("minInclusive" | "minExclusive", _) => facets.min = bound(),
                ("maxInclusive" | "maxExclusive", _) => facets.max = bound(),
                ("totalDigits", _) => facets.total_digits = count,
                ("fractionDigits", _) => facets.fraction_digits = count,
                ("whiteSpace", "replace") => facets.white_space = WhiteSpace::Replace,
                ("whiteSpace", "collapse") => facets.white_space = WhiteSpace::Collapse,
                _ => {}
            }
        }
        if !enumeration.is_empty() {
            facets.enumeration = enumeration.into();
        }
        if !patterns.is_empty() {
            facets.patterns.push(Arc::new(Pattern::new(patterns.join("|"))));
        }
        self
    }
}

impl Schema {
    /// The value of a text of this type, or why it has none. A type that is not simple takes any.
    pub fn validate_text(&self, text: &str, ty: TypeId) -> Result<Value, String> {
        match &self[ty].simple {
            Some(simple) => self.validate_simple(text, simple),
            None => Ok(Value::String(text.into())),
        }
    }

    /// Like [`validate_text`](Self::validate_text), for a type that need not be in the table.
    pub fn validate_simple(&self, text: &str, simple: &Simple) -> Result<Value, String> {
        let text = simple.facets.white_space.apply(text);
        let value = self.read_value(&text, &simple.variety)?;
        match self.broken_facet(&text, &value, simple) {
            Some(rule) => Err(format!("{} must {rule}", quoted(&text))),
            None => Ok(value),
        }
    }

    fn read_value(&self, text: &str, variety: &Variety) -> Result<Value, String> {
        match variety {
            Variety::Atomic(primitive) => primitive
                .parse(text)
                .ok_or_else(|| format!("{} is not a valid {}", quoted(text), primitive.name())),
            Variety::List(item) => words(text)
                .map(|word| self.validate_text(word, *item))
                .try_collect()
                .map(Value::List),
            Variety::Union(members) => members
                .iter()
                .find_map(|&member| self.validate_text(text, member).ok())
                .ok_or_else(|| format!("{} fits no member of its union type", quoted(text))),
        }
    }

    fn broken_facet(&self, text: &str, value: &Value, simple: &Simple) -> Option<String> {
        let Simple { variety, facets } = simple;
        let read = |text: &str| self.read_value(&facets.white_space.apply(text), variety).ok();
        let is_listed = || {
            facets.enumeration.iter().any(|listed| listed == text)
                || facets.enumeration.iter().any(|listed| read(listed).as_ref() == Some(value))
        };
        if !facets.enumeration.is_empty() && !is_listed() {
            let listed = facets.enumeration.iter().take(LISTED_VALUES).join("`, `");
            let more = if facets.enumeration.len() > LISTED_VALUES { ", ..." } else { "" };
            return Some(format!("be one of `{listed}`{more}"));
        }
        let sides = [
            (&facets.min, Ordering::Greater, ["more than", "at least"]),
            (&facets.max, Ordering::Less, ["less than", "at most"]),
        ];
        for (bound, inside, wording) in sides {
            let Some(Bound { text, inclusive }) = bound else { continue };
            let Some(limit) = read(text) else { continue };
            let order = value.partial_cmp(&limit).filter(|_| *value != Value::NotANumber);
            if !(order == Some(inside) || *inclusive && order == Some(Ordering::Equal)) {
                return Some(format!("be {} {text}", wording[usize::from(*inclusive)]));
            }
        }
        facets.broken_size(value).or_else(|| {
            let broken = facets.patterns.iter().find(|pattern| !pattern.matches(text))?;
            Some(format!("match the pattern `{}`", broken.source()))
        })
    }
}

/// A value for a message. A long one is cut.
pub(super) fn quoted(text: &str) -> String {
    const WIDTH: usize = 100;
    format!("`{}`", if text.len() > WIDTH { brief(text, WIDTH) } else { text.into() })
}

impl Facets {
    fn broken_size(&self, value: &Value) -> Option<String> {
        let over = |limit: Option<usize>, size| limit.filter(|&limit| size > limit);
        if let Value::Decimal(number) = value {
            let total = over(self.total_digits, number.total_digits());
            let fraction = over(self.fraction_digits, number.fraction_digits());
            return (total.map(|limit| format!("have at most {limit} digits")))
                .or_else(|| Some(format!("have at most {} digits after the point", fraction?)));
        }
        match value.length()? {
            length if length < self.min_length => {
                Some(format!("have a length of at least {}", self.min_length))
            }
            length => Some(format!("have a length of at most {}", over(self.max_length, length)?)),
        }
    }
}
