//! What the user says a simple value can be, beyond what its schema says.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, de::Error};

use crate::schema::{Bound, Pattern, Primitive, Simple, Variety};
use crate::xml::format_number;

/// In TOML: `{ min = 1, max = 50000 }`, `{ values = ["low", "high"] }` or `{ pattern = "[A-Z]{2}" }`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Domain {
    /// Inclusive, as is `max`.
    min: Option<Scalar>,
    max: Option<Scalar>,
    values: Vec<Scalar>,
    /// In XML Schema's syntax.
    #[serde(deserialize_with = "pattern")]
    pattern: Option<Arc<Pattern>>,
}

/// A number, string, boolean or date of TOML, as its text.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Scalar(String);

impl TryFrom<toml::Value> for Scalar {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        use toml::Value::{Array, Datetime, Float, String, Table};
        match value {
            String(text) => Ok(Self(text)),
            Float(number) => Ok(Self(format_number(number))),
            Datetime(date) => Ok(Self(date.to_string())),
            Array(_) | Table(_) => Err("expected a number, a string, a boolean or a date"),
            plain => Ok(Self(plain.to_string())),
        }
    }
}

fn pattern<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Arc<Pattern>>, D::Error> {
    let pattern = Pattern::new(String::deserialize(from)?);
    match pattern.is_usable() {
        true => Ok(Some(Arc::new(pattern))),
        false => Err(D::Error::custom("this is not a regular expression of XML Schema")),
    }
}

impl Domain {
    /// The type with the domain's facets in place of its own.
    /// A range makes a string into the kind of value that its ends are.
    pub(super) fn narrow(&self, mut simple: Simple) -> Simple {
        let ends = || self.min.iter().chain(&self.max);
        if matches!(simple.variety, Variety::Atomic(Primitive::String)) && ends().next().is_some() {
            use Primitive::{Date, DateTime, Decimal, Duration, Integer, Time};
            let fits = |kind: &Primitive| ends().all(|end| kind.parse(&end.0).is_some());
            let kind = [Integer, Decimal, Date, DateTime, Time, Duration].into_iter().find(fits);
            simple.variety = kind.map_or(simple.variety, Variety::Atomic);
        }
        let bound = |end: &Scalar| Bound { text: end.0.clone(), inclusive: true };
        let facets = &mut simple.facets;
        facets.min = self.min.as_ref().map(bound).or(facets.min.take());
        facets.max = self.max.as_ref().map(bound).or(facets.max.take());
        facets.patterns.extend(self.pattern.clone());
        if !self.values.is_empty() {
            facets.enumeration = self.values.iter().map(|value| value.0.clone()).collect();
        }
        simple
    }
}
