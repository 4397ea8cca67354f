//! Character data that keeps a number as a number until its text is needed.

use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};

use ecow::EcoString;

/// A string. One that is exactly XPath's spelling of a finite number is held as that number,
/// so equal strings always have equal representations.
#[derive(Clone, PartialEq)]
pub struct Text(Repr);

#[derive(Clone, PartialEq)]
enum Repr {
    Number(f64),
    String(EcoString),
}

impl Text {
    pub const EMPTY: Self = Self(Repr::String(EcoString::new()));

    pub fn as_str(&self) -> Cow<'_, str> {
        match &self.0 {
            Repr::Number(number) => Cow::Owned(format_number(*number)),
            Repr::String(string) => Cow::Borrowed(string),
        }
    }

    /// The number that this text is the exact spelling of.
    pub fn as_number(&self) -> Option<f64> {
        match self.0 {
            Repr::Number(number) => Some(number),
            Repr::String(_) => None,
        }
    }

    /// XPath's `number()` of this text.
    #[inline]
    pub fn to_number(&self) -> f64 {
        match &self.0 {
            Repr::Number(number) => *number,
            Repr::String(string) => parse_number(string),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.weight() == 0
    }

    pub fn is_blank(&self) -> bool {
        matches!(&self.0, Repr::String(string) if trim(string).is_empty())
    }

    /// Roughly its length in bytes.
    pub fn weight(&self) -> usize {
        match &self.0 {
            Repr::Number(_) => 8,
            Repr::String(string) => string.len(),
        }
    }
}

impl Default for Text {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl From<&str> for Text {
    fn from(string: &str) -> Self {
        if string.ends_with(|last: char| last.is_ascii_digit()) {
            let number = parse_number(string);
            if number.is_finite() && format_number(number) == string {
                return number.into();
            }
        }
        Self(Repr::String(string.into()))
    }
}

impl From<String> for Text {
    fn from(string: String) -> Self {
        string.as_str().into()
    }
}

impl From<f64> for Text {
    #[inline]
    fn from(number: f64) -> Self {
        // Adding zero turns -0 into 0.
        Self(if number.is_finite() {
            Repr::Number(number + 0.0)
        } else {
            Repr::String(non_finite(number).into())
        })
    }
}

impl From<bool> for Text {
    fn from(boolean: bool) -> Self {
        Self(Repr::String(if boolean {
            const { EcoString::inline("true") }
        } else {
            const { EcoString::inline("false") }
        }))
    }
}

impl Eq for Text {}

impl Hash for Text {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.0 {
            Repr::Number(number) => number.to_bits().hash(state),
            Repr::String(string) => string.hash(state),
        }
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.as_str())
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

/// Whether XML counts the character as white space.
pub fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\r' | '\n')
}

pub fn trim(text: &str) -> &str {
    text.trim_matches(is_space)
}

/// XPath 1.0's reading of a string as a number: no exponent and no plus sign, or it is NaN.
pub fn parse_number(text: &str) -> f64 {
    let text = trim(text);
    let digits = text.strip_prefix('-').unwrap_or(text);
    let is_plain = digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    if is_plain { text.parse().unwrap_or(f64::NAN) } else { f64::NAN }
}

/// XPath 1.0's spelling of a number: the shortest that reads back, with no exponent.
pub fn format_number(number: f64) -> String {
    match number {
        _ if !number.is_finite() => non_finite(number).into(),
        _ if number.abs() < 1e15 && number.fract() == 0.0 => (number as i64).to_string(),
        _ => number.to_string(),
    }
}

fn non_finite(number: f64) -> &'static str {
    match number {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ => "NaN",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_keeps_its_spelling() {
        for spelling in
            ["10", "10.0", "010", "-0", " 1", "1e3", "0.1", "12345678901234567891", "NaN", ""]
        {
            assert_eq!(Text::from(spelling).as_str(), spelling);
        }
    }

    #[test]
    fn a_number_equals_its_spelling() {
        assert_eq!(Text::from(10.0), Text::from("10"));
        assert_eq!(Text::from(-0.0), Text::from("0"));
        assert_eq!(Text::from(1e21), Text::from("1000000000000000000000"));
        assert_ne!(Text::from(10.0), Text::from("10.0"));
    }

    #[test]
    fn only_xpath_numbers_are_read() {
        assert_eq!([" 1.5\n", "-.5", "2."].map(parse_number), [1.5, -0.5, 2.0]);
        for text in ["+1", "1e3", "Infinity", "", ".", "1.2.3", "- 1"] {
            assert!(parse_number(text).is_nan(), "{text}");
        }
    }
}
