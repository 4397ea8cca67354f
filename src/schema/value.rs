//! The values that the texts of the primitive types stand for.

use std::cmp::Ordering;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use oxsdatatypes::{Date, DateTime, Duration, GDay, GMonth, GMonthDay, GYear, GYearMonth, Time};

/// The built-in types that have a way of their own to read text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitive {
    String,
    Boolean,
    Decimal,
    Integer,
    Float,
    Double,
    Duration,
    DateTime,
    Time,
    Date,
    GYearMonth,
    GYear,
    GMonthDay,
    GDay,
    GMonth,
    HexBinary,
    Base64Binary,
    AnyUri,
    QName,
}

impl Primitive {
    /// Each with its local name. `integer` comes straight after its base.
    pub(super) const NAMED: [(&str, Self); 20] = [
        ("string", Self::String),
        ("boolean", Self::Boolean),
        ("decimal", Self::Decimal),
        ("integer", Self::Integer),
        ("float", Self::Float),
        ("double", Self::Double),
        ("duration", Self::Duration),
        ("dateTime", Self::DateTime),
        ("time", Self::Time),
        ("date", Self::Date),
        ("gYearMonth", Self::GYearMonth),
        ("gYear", Self::GYear),
        ("gMonthDay", Self::GMonthDay),
        ("gDay", Self::GDay),
        ("gMonth", Self::GMonth),
        ("hexBinary", Self::HexBinary),
        ("base64Binary", Self::Base64Binary),
        ("anyURI", Self::AnyUri),
        ("QName", Self::QName),
        ("NOTATION", Self::QName),
    ];

    /// The local name of the built-in type.
    pub fn name(self) -> &'static str {
        Self::NAMED.iter().find(|named| named.1 == self).map_or("", |named| named.0)
    }

    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Decimal | Self::Integer | Self::Float | Self::Double)
    }

    /// Reads a text whose white space is already normalised.
    pub fn parse(self, text: &str) -> Option<Value> {
        Some(match self {
            Self::String | Self::AnyUri => Value::String(text.into()),
            Self::Boolean => Value::Boolean(match text {
                "true" | "1" => true,
                "false" | "0" => false,
                _ => return None,
            }),
            Self::Integer if text.contains('.') => return None,
            Self::Decimal | Self::Integer => Value::Decimal(Decimal::parse(text)?),
            Self::Float | Self::Double => parse_double(text)?,
            Self::Duration => Value::Duration(text.parse().ok()?),
            Self::DateTime => Value::DateTime(text.parse().ok()?),
            Self::Time => Value::Time(text.parse().ok()?),
            Self::Date => Value::Date(text.parse().ok()?),
            Self::GYearMonth => Value::GYearMonth(text.parse().ok()?),
            Self::GYear => Value::GYear(text.parse().ok()?),
            Self::GMonthDay => Value::GMonthDay(text.parse().ok()?),
            Self::GDay => Value::GDay(text.parse().ok()?),
            Self::GMonth => Value::GMonth(text.parse().ok()?),
            Self::HexBinary => Value::Binary(parse_hex(text)?),
            Self::Base64Binary => {
                Value::Binary(BASE64_STANDARD.decode(text.replace(' ', "")).ok()?)
            }
            Self::QName => Value::QName(local_part(text)?.into()),
        })
    }
}

/// A value of a simple type. Values of one primitive type compare as XML Schema says.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Value {
    String(String),
    Boolean(bool),
    Decimal(Decimal),
    Double(f64),
    /// It equals itself, and lies within no bounds.
    NotANumber,
    Duration(Duration),
    DateTime(DateTime),
    Time(Time),
    Date(Date),
    GYearMonth(GYearMonth),
    GYear(GYear),
    GMonthDay(GMonthDay),
    GDay(GDay),
    GMonth(GMonth),
    Binary(Vec<u8>),
    /// Its local part: a text that is copied loses the prefixes that were in scope.
    QName(String),
    List(Vec<Value>),
}

impl Value {
    /// What the length facets measure.
    pub(super) fn length(&self) -> Option<usize> {
        match self {
            Self::String(string) => Some(string.chars().count()),
            Self::Binary(bytes) => Some(bytes.len()),
            Self::List(items) => Some(items.len()),
            _ => None,
        }
    }
}

fn parse_double(text: &str) -> Option<Value> {
    let is_plain = || text.bytes().all(|byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
    match text {
        "NaN" => Some(Value::NotANumber),
        "INF" => Some(Value::Double(f64::INFINITY)),
        "-INF" => Some(Value::Double(f64::NEG_INFINITY)),
        _ => text.parse().ok().filter(|_| is_plain()).map(Value::Double),
    }
}

fn parse_hex(text: &str) -> Option<Vec<u8>> {
    let digit = |byte: Option<&u8>| Some(char::from(*byte?).to_digit(16)? as u8);
    let byte = |pair: &[u8]| Some(digit(pair.first())? << 4 | digit(pair.get(1))?);
    text.as_bytes().chunks(2).map(byte).collect()
}

fn local_part(qname: &str) -> Option<&str> {
    let is_name = |part: &str| {
        part.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && part.chars().all(|next| next.is_alphanumeric() || "_-.".contains(next))
    };
    let (prefix, local) = qname.split_once(':').unwrap_or((qname, qname));
    (is_name(prefix) && is_name(local)).then_some(local)
}

/// A decimal number with any number of digits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decimal {
    is_negative: bool,
    /// The digits before the point, without leading zeros.
    whole: String,
    /// The digits after the point, without trailing zeros.
    fraction: String,
}

impl Decimal {
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let mut all = whole.bytes().chain(fraction.bytes()).peekable();
        if all.peek().is_none() || !all.all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
        let is_negative = text.starts_with('-') && !(whole.is_empty() && fraction.is_empty());
        Some(Self { is_negative, whole: whole.into(), fraction: fraction.into() })
    }

    pub fn total_digits(&self) -> usize {
        self.whole.len() + self.fraction.len()
    }

    pub fn fraction_digits(&self) -> usize {
        self.fraction.len()
    }

    fn magnitude(&self) -> (usize, &str, &str) {
        (self.whole.len(), &self.whole, &self.fraction)
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        let order = self.magnitude().cmp(&other.magnitude());
        let order = if self.is_negative { order.reverse() } else { order };
        Some(other.is_negative.cmp(&self.is_negative).then(order))
    }
}

/// The shortest spelling, which is also XPath's.
impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sign = if self.is_negative { "-" } else { "" };
        let point = if self.fraction.is_empty() { "" } else { "." };
        write!(f, "{sign}{:0>1}{point}{}", self.whole, self.fraction)
    }
}
