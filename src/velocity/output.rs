//! Expanded text, which remembers where values went so that they can be escaped for their place.

use std::ops::Range;

use super::Mode;
use crate::xml::{escape_attribute, escape_text};

/// Where a string came from, which decides whether it may be markup.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Written,
    Computed,
}

#[derive(Default)]
pub struct Output {
    text: String,
    /// The inserted values that hold a character with a meaning in XML.
    values: Vec<(Range<usize>, Origin)>,
    /// Whether the template's own text, or a value, brought in markup.
    has_markup: bool,
}

impl Output {
    pub fn len(&self) -> usize {
        self.text.len()
    }

    /// Adds the template's own text.
    pub fn push(&mut self, text: &str) {
        self.has_markup = self.has_markup || text.contains(['<', '&']);
        self.text.push_str(text);
    }

    pub fn insert(&mut self, value: &str, origin: Origin) {
        let start = self.len();
        self.text.push_str(value);
        if escape_attribute(value).len() != value.len() {
            let is_markup = origin == Origin::Written && is_markup(value);
            self.has_markup |= is_markup;
            self.values.push((start..self.len(), origin));
        }
    }

    pub fn finish(self, mode: Mode) -> String {
        if mode == Mode::Plain || self.values.is_empty() { self.text } else { self.escaped() }
    }

    /// The value of a string that was built from pieces. Each piece keeps its meaning in XML.
    pub fn into_string(self, mode: Mode) -> (String, Origin) {
        if mode == Mode::Xml && self.has_markup {
            let markup = self.escaped();
            if is_markup(&markup) {
                return (markup, Origin::Written);
            }
        }
        let origin = self.values.iter().map(|(_, origin)| *origin).max();
        (self.text, origin.unwrap_or(Origin::Written))
    }

    fn escaped(&self) -> String {
        let mut xml = String::with_capacity(self.len() + 16 * self.values.len());
        let (mut context, mut done) = (Context::Content, 0);
        for (span, origin) in &self.values {
            let (before, value) = (&self.text[done..span.start], &self.text[span.clone()]);
            context = context.after(before);
            xml.push_str(before);
            xml.push_str(&context.escape(value, *origin));
            done = span.end;
        }
        xml + &self.text[done..]
    }
}

/// Whether the text holds tags or references, and is well formed as an element's content.
fn is_markup(text: &str) -> bool {
    if !text.contains(['<', '&']) {
        return false;
    }
    // Prefixes may be declared by the template around it, so names are read without them.
    let wrapped = format!("<m>{}</m>", text.replace(':', "_"));
    roxmltree::Document::parse(&wrapped).is_ok()
}

/// The kind of place in an XML text.
#[derive(Clone, Copy)]
enum Context {
    Content,
    Tag,
    Quoted(u8),
    Cdata,
    Comment,
}

impl Context {
    fn after(self, xml: &str) -> Self {
        let xml = xml.as_bytes();
        (0..xml.len()).fold(self, |context, at| match (context, &xml[at..]) {
            (Self::Content, rest) if rest.starts_with(b"<![CDATA[") => Self::Cdata,
            (Self::Content, [b'<', b'!', b'-', b'-', ..]) => Self::Comment,
            (Self::Content, [b'<', ..]) => Self::Tag,
            (Self::Tag, [quote @ (b'"' | b'\''), ..]) => Self::Quoted(*quote),
            (Self::Quoted(quote), [next, ..]) if *next == quote => Self::Tag,
            (Self::Tag, [b'>', ..])
            | (Self::Cdata, [b']', b']', b'>', ..])
            | (Self::Comment, [b'-', b'-', b'>', ..]) => Self::Content,
            _ => context,
        })
    }

    fn escape(self, value: &str, origin: Origin) -> String {
        let is_written = origin == Origin::Written;
        match self {
            Self::Cdata => value.replace("]]>", "]]]]><![CDATA[>"),
            Self::Tag if is_written => value.into(),
            Self::Content if is_written && is_markup(value) => value.into(),
            Self::Content | Self::Comment => escape_text(value).into(),
            Self::Quoted(_) if is_written && !value.contains('<') && is_markup(value) => {
                value.replace('"', "&quot;").replace('\'', "&apos;")
            }
            Self::Tag | Self::Quoted(_) => escape_attribute(value).into(),
        }
    }
}
