//! What is known of a value whatever the input is.

use std::collections::BTreeSet;

use ecow::EcoString;

use super::outline::{Outline, TOP};
use super::range::Range;
use crate::schema::{Bound, Primitive, Schema, TypeId, WhiteSpace};
use crate::xml::{Name, parse_number, trim};

/// How many texts a shape lists before it allows any.
const MAX_WORDS: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Scalar(Scalar),
    /// An element that is valid for a complex type, and is not nil.
    Valid(Name, TypeId, Outline),
    /// An element that is not nil, with these children.
    Element(Name, Vec<Shape>),
    /// An element with any content that an outline allows.
    Open(Name, Outline),
    /// Anything. If it is an element, it keeps to the outline.
    Any(Outline),
}

/// A text or a number. Variables hold a number as its spelling, so one shape serves both.
#[derive(Clone, Debug, PartialEq)]
pub struct Scalar {
    /// Its value as XML Schema reads numbers.
    pub range: Range,
    pub spelling: Spelling,
    /// The texts that it can be, if they are few.
    pub words: Option<BTreeSet<EcoString>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spelling {
    /// As XPath writes a number.
    Number,
    /// XPath reads the same number from it as XML Schema does.
    Plain,
    /// XPath may read NaN, as it does from the valid integer `+5`.
    Loose,
}

/// A text's value as XML Schema reads numbers.
pub fn schema_number(text: &str) -> f64 {
    trim(text).parse().unwrap_or(f64::NAN)
}

impl Scalar {
    pub const ANY: Self = Self { range: Range::ANY, spelling: Spelling::Loose, words: None };

    pub fn word(text: &str) -> Self {
        let value = schema_number(text);
        let is_plain = value.is_nan() || value == parse_number(text);
        let spelling = if is_plain { Spelling::Plain } else { Spelling::Loose };
        Self { range: Range::point(value), spelling, words: Some([text.into()].into()) }
    }

    /// The valid texts of a simple type.
    pub fn valid(schema: &Schema, ty: TypeId) -> Self {
        let Some(facets) = schema[ty].simple.as_ref().map(|simple| &simple.facets) else {
            return Self::ANY;
        };
        match schema.primitive(ty) {
            Some(Primitive::String) if facets.white_space == WhiteSpace::Preserve => facets
                .enumeration
                .iter()
                .map(|word| Self::word(word))
                .reduce(Self::join)
                .unwrap_or(Self::ANY),
            Some(primitive @ (Primitive::Integer | Primitive::Decimal)) => {
                let whole = primitive == Primitive::Integer;
                // A decimal just inside an exclusive bound may round to the bound itself.
                let bound = |bound: &Option<Bound>, inwards: f64| {
                    let Bound { text, inclusive } = bound.as_ref()?;
                    let value = schema_number(text);
                    let is_excluded = !inclusive && whole && Range::point(value).is_exact();
                    (!value.is_nan()).then_some(if is_excluded { value + inwards } else { value })
                };
                let low = bound(&facets.min, 1.0).unwrap_or(Range::ANY.low);
                let high = bound(&facets.max, -1.0).unwrap_or(Range::ANY.high);
                let listed =
                    facets.enumeration.iter().map(|word| Range::point(schema_number(word)));
                Self {
                    range: listed.reduce(Range::join).unwrap_or(Range {
                        low,
                        high,
                        nan: false,
                        whole,
                        stride: 1,
                    }),
                    ..Self::ANY
                }
            }
            _ => Self::ANY,
        }
    }

    fn join(self, other: Self) -> Self {
        let words = self.words.as_ref().zip(other.words.as_ref()).map(|(a, b)| a | b);
        // XPath cannot read its own spelling of infinity.
        let is_infinite =
            |it: &Self| it.spelling == Spelling::Number && it.range.magnitude().is_infinite();
        let spelling = match self.spelling.max(other.spelling) {
            Spelling::Plain if is_infinite(&self) || is_infinite(&other) => Spelling::Loose,
            spelling => spelling,
        };
        Self {
            range: self.range.join(other.range),
            spelling,
            words: words.filter(|words| words.len() <= MAX_WORDS),
        }
    }
}

impl Shape {
    pub const TEXT: Self = Self::Scalar(Scalar::ANY);
    pub const ANY: Self = Self::Any(Outline::UNKNOWN);

    pub fn number(range: Range) -> Self {
        Self::Scalar(Scalar { range, spelling: Spelling::Number, words: None })
    }

    pub fn name(&self) -> Option<Name> {
        if let Self::Element(name, _) | Self::Valid(name, ..) | Self::Open(name, _) = self {
            Some(*name)
        } else {
            None
        }
    }

    pub fn outline(&self) -> Outline {
        let children = match self {
            Self::Scalar(_) => &[][..],
            Self::Element(_, children) => children,
            Self::Valid(.., outline) | Self::Open(_, outline) | Self::Any(outline) => {
                return outline.clone();
            }
        };
        let names = children.iter().filter_map(Self::name).map(|name| (TOP, name.local()));
        children.iter().fold(names.collect(), |outline, child| match (child, child.name()) {
            (Self::Scalar(_), _) => outline,
            (_, Some(name)) => outline.with_content(name.local(), &child.outline()),
            (_, None) => Outline::UNKNOWN,
        })
    }

    pub fn scalar(&self) -> &Scalar {
        if let Self::Scalar(scalar) = self { scalar } else { &Scalar::ANY }
    }

    pub fn join(&self, other: &Self) -> Self {
        self.combine(other, &|a, b| a.clone().join(b.clone()))
    }

    /// Like [`join`](Self::join), but repeating it soon changes nothing.
    pub fn widen(&self, other: &Self) -> Self {
        self.combine(other, &|earlier, new| {
            let range = earlier.range.join(new.range).widened(earlier.range);
            earlier.clone().join(Scalar { range, ..earlier.clone().join(new.clone()) })
        })
    }

    fn combine(&self, other: &Self, scalars: &impl Fn(&Scalar, &Scalar) -> Scalar) -> Self {
        match (self, other) {
            (Self::Scalar(a), Self::Scalar(b)) => Self::Scalar(scalars(a, b)),
            (Self::Element(name, a), Self::Element(other, b))
                if name == other && a.len() == b.len() =>
            {
                Self::Element(*name, a.iter().zip(b).map(|(a, b)| a.combine(b, scalars)).collect())
            }
            _ if self == other => self.clone(),
            _ => {
                let outline = self.outline().join(&other.outline());
                match self.name().filter(|name| other.name() == Some(*name)) {
                    Some(name) => Self::Open(name, outline),
                    None => Self::Any(outline),
                }
            }
        }
    }
}
