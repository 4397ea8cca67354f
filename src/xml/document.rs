//! A user's XML file as a tree of tags that know their parent and their place in the text.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::Arc;

use ecow::EcoString;

use super::{Attribute, Element, Name, Namespaces, Node};
use crate::diagnostic::{Diagnostic, Place, Result, SourceFile};

/// Identifies a tag in a document and in every edited copy of it. A file's tags are numbered in
/// document order from 0; those that edits add come after them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TagId(pub(super) u32);

impl TagId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A parsed file, perhaps with edits laid over it. Cloning costs only as much as the edits.
#[derive(Clone)]
pub struct Document {
    pub(super) file: Arc<SourceFile>,
    pub(super) parsed: Arc<[TagData]>,
    pub(super) edited: BTreeMap<TagId, TagData>,
}

#[derive(Clone)]
pub(super) struct TagData {
    pub name: Name,
    pub parent: Option<TagId>,
    pub span: Range<usize>,
    pub namespaces: Namespaces,
    pub attributes: Vec<TagAttribute>,
    pub children: Vec<Child>,
}

#[derive(Clone, Debug)]
pub struct TagAttribute {
    pub name: Name,
    pub value: EcoString,
    /// From the name to the closing quote.
    pub span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Child {
    Tag(TagId),
    /// Text, a comment or a processing instruction.
    Leaf(Node),
}

impl Document {
    pub fn file(&self) -> &Arc<SourceFile> {
        &self.file
    }

    pub fn root(&self) -> Tag<'_> {
        self.tag(TagId(0))
    }

    pub fn tag(&self, id: TagId) -> Tag<'_> {
        let data = self.edited.get(&id).unwrap_or_else(|| &self.parsed[id.index()]);
        Tag { document: self, id, data }
    }
}

impl fmt::Debug for Document {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.file.path.fmt(f)
    }
}

/// An element of a [`Document`].
#[derive(Clone, Copy)]
pub struct Tag<'a> {
    document: &'a Document,
    id: TagId,
    pub(super) data: &'a TagData,
}

impl<'a> Tag<'a> {
    pub fn id(self) -> TagId {
        self.id
    }

    pub fn document(self) -> &'a Document {
        self.document
    }

    pub fn name(self) -> Name {
        self.data.name
    }

    pub fn local(self) -> &'static str {
        self.data.name.local()
    }

    pub fn namespaces(self) -> Namespaces {
        self.data.namespaces
    }

    pub fn parent(self) -> Option<Self> {
        self.data.parent.map(|id| self.document.tag(id))
    }

    /// Its parent, and so on up to the root.
    pub fn ancestors(self) -> impl Iterator<Item = Self> + Clone {
        std::iter::successors(self.parent(), |tag| tag.parent())
    }

    /// Itself, then its ancestors.
    pub fn lineage(self) -> impl Iterator<Item = Self> + Clone {
        std::iter::once(self).chain(self.ancestors())
    }

    /// Its child elements, text and comments.
    pub fn content(self) -> &'a [Child] {
        &self.data.children
    }

    /// Its child elements, of any namespace.
    pub fn tags(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        self.content().iter().filter_map(move |child| match child {
            Child::Tag(id) => Some(self.document.tag(*id)),
            Child::Leaf(_) => None,
        })
    }

    /// Its child elements of its own namespace, which leaves out extensions.
    pub fn children(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        self.tags()
            .filter(move |child| std::ptr::eq(child.name().namespace(), self.name().namespace()))
    }

    /// Those of its [`children`](Self::children) with this local name.
    pub fn named(self, local: &str) -> impl DoubleEndedIterator<Item = Self> + Clone {
        self.children().filter(move |child| child.local() == local)
    }

    pub fn child(self, local: &str) -> Option<Self> {
        self.named(local).next()
    }

    /// Itself and the elements below it, in document order.
    pub fn subtree(self) -> impl Iterator<Item = Self> {
        self.subtree_where(|_| true)
    }

    /// Like [`subtree`](Self::subtree), but goes below only the tags that `enter` accepts.
    pub fn subtree_where(self, enter: impl Fn(Self) -> bool) -> impl Iterator<Item = Self> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let tag = pending.pop()?;
            if enter(tag) {
                pending.extend(tag.tags().rev());
            }
            Some(tag)
        })
    }

    pub fn attributes(self) -> &'a [TagAttribute] {
        &self.data.attributes
    }

    /// The value of an attribute with no namespace.
    pub fn attribute(self, local: &str) -> Option<&'a str> {
        self.attribute_in("", local)
    }

    pub fn attribute_in(self, namespace: &str, local: &str) -> Option<&'a str> {
        let found = self.attributes().iter().find(|attribute| attribute.name.is(namespace, local));
        found.map(|attribute| attribute.value.as_str())
    }

    pub fn required(self, local: &str) -> Result<&'a str> {
        let missing = || self.error(format!("`{}` needs the attribute `{local}`", self.local()));
        self.attribute(local).ok_or_else(missing)
    }

    /// An attribute that holds a QName, expanded.
    pub fn qname(self, local: &str) -> Result<Option<Name>> {
        self.attribute(local)
            .map(|value| self.expand(value).map_err(|error| error.at(self.place_of(local))))
            .transpose()
    }

    pub fn required_qname(self, local: &str) -> Result<Name> {
        self.expand(self.required(local)?).map_err(|error| error.at(self.place_of(local)))
    }

    /// Expands a QName with the prefixes in scope here. The error has no place yet.
    pub fn expand(self, qname: &str) -> Result<Name> {
        self.namespaces().resolve(qname).ok_or_else(|| {
            let prefix = qname.split_once(':').map_or("", |(prefix, _)| prefix.trim());
            let known =
                self.namespaces().iter().map(|pair| pair.0).filter(|known| !known.is_empty());
            Diagnostic::new(format!("the prefix `{prefix}` is not declared")).suggest(prefix, known)
        })
    }

    /// The text directly inside it, with references and CDATA sections resolved.
    pub fn text(self) -> Cow<'a, str> {
        let pieces = self.content().iter().filter_map(|child| match child {
            Child::Leaf(Node::Text(text)) => Some(text.as_str()),
            _ => None,
        });
        pieces.reduce(|all, piece| Cow::Owned(all.into_owned() + &piece)).unwrap_or_default()
    }

    /// The whole element in the file's text. A tag that an edit added has the span of its place.
    pub fn span(self) -> Range<usize> {
        self.data.span.clone()
    }

    /// The start tag in the file's text, from `<` to `>`.
    pub fn start_span(self) -> Range<usize> {
        let (text, span) = (&self.document.file.text, self.span());
        let from = self
            .attributes()
            .iter()
            .map(|attribute| attribute.span.end)
            .max()
            .unwrap_or(span.start);
        let mut quote = None;
        let is_end = |character| {
            match quote {
                None if matches!(character, '"' | '\'') => quote = Some(character),
                Some(open) if open == character => quote = None,
                _ => {}
            }
            quote.is_none() && character == '>'
        };
        span.start..text[from..].find(is_end).map_or(span.end, |at| from + at + 1)
    }

    /// What lies between the start and end tags in the file's text.
    pub fn content_span(self) -> Range<usize> {
        let (start, end) = (self.start_span().end, self.span().end);
        let inside = self.document.file.text.get(start..end).unwrap_or_default();
        start..start + inside.rfind('<').unwrap_or(0)
    }

    /// Where a byte of [`text`](Self::text) is in the file's text, and whether that is within a
    /// CDATA section. At a border it gives the place of the next character.
    pub fn locate_text(self, offset: usize) -> (usize, bool) {
        let Range { mut start, end } = self.content_span();
        let (text, mut seen, mut in_cdata) = (&self.document.file.text, 0, false);
        let mut children = self.tags().map(Tag::span).peekable();
        while let Some(character) = text[start..end].chars().next() {
            let rest = &text[start..end];
            let through = |close: &str| rest.find(close).map_or(rest.len(), |at| at + close.len());
            let (written, read) = match character {
                ']' if in_cdata && rest.starts_with("]]>") => (3, 0),
                '<' if !in_cdata && rest.starts_with("<![CDATA[") => (9, 0),
                '<' if !in_cdata && rest.starts_with("<!--") => (through("-->"), 0),
                '<' if !in_cdata => (
                    children
                        .next_if(|span| span.start == start)
                        .map_or(through("?>"), |span| span.len()),
                    0,
                ),
                '&' if !in_cdata => (through(";"), referenced_length(&rest[..through(";")])),
                '\r' if rest.starts_with("\r\n") => (2, 1),
                _ => (character.len_utf8(), character.len_utf8()),
            };
            if read > 0 && seen >= offset {
                break;
            }
            in_cdata ^= read == 0 && (in_cdata || rest.starts_with("<![CDATA["));
            (start, seen) = (start + written, seen + read);
        }
        (start, in_cdata)
    }

    pub fn line(self) -> usize {
        self.document.file.line(self.data.span.start)
    }

    /// The place of its start tag.
    pub fn place(self) -> Place {
        self.document.file.place(self.start_span())
    }

    /// The place of an attribute with no namespace, or else of the start tag.
    pub fn place_of(self, attribute: &str) -> Place {
        let found = self.attributes().iter().find(|candidate| candidate.name.is("", attribute));
        found.map_or_else(|| self.place(), |found| self.document.file.place(found.span.clone()))
    }

    /// The place of a range of its [`text`](Self::text).
    pub fn place_in_text(self, range: Range<usize>) -> Place {
        self.document.file.place(self.locate_text(range.start).0..self.locate_text(range.end).0)
    }

    pub fn error(self, message: impl Display) -> Diagnostic {
        self.place().error(message)
    }

    /// The element as data. Its children have the indices that they have in [`content`](Self::content).
    pub fn to_element(self) -> Element {
        let attribute = |attribute: &TagAttribute| Attribute {
            name: attribute.name,
            value: attribute.value.as_str().into(),
        };
        let child = |child: &Child| match child {
            Child::Tag(id) => self.document.tag(*id).to_element().into(),
            Child::Leaf(node) => node.clone(),
        };
        let attributes = self.attributes().iter().map(attribute).collect();
        Element::build(
            self.name(),
            self.namespaces(),
            attributes,
            self.content().iter().map(child).collect(),
        )
    }
}

/// The length in bytes of the character that a reference such as `&lt;` or `&#xE9;` stands for.
fn referenced_length(reference: &str) -> usize {
    let code = reference.strip_prefix("&#").and_then(|digits| {
        let digits = digits.trim_end_matches(';');
        digits
            .strip_prefix('x')
            .map_or_else(|| digits.parse(), |hex| u32::from_str_radix(hex, 16))
            .ok()
    });
    code.and_then(char::from_u32).map_or(1, char::len_utf8)
}

impl PartialEq for Tag<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && Arc::ptr_eq(&self.document.parsed, &other.document.parsed)
    }
}

impl Eq for Tag<'_> {}

impl fmt::Debug for Tag<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "<{}> at line {}", self.local(), self.line())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_divide_an_element_at_its_tags() {
        let text = r#"<a x=">" xmlns:p='>'>in<b/>side</a >"#;
        let document = Document::parse(SourceFile::new("f", text)).unwrap();
        let root = document.root();
        assert_eq!(&text[root.start_span()], r#"<a x=">" xmlns:p='>'>"#);
        assert_eq!(&text[root.content_span()], "in<b/>side");
        assert!(root.child("b").unwrap().content_span().is_empty());
    }

    #[test]
    fn text_is_located_through_references_comments_and_cdata() {
        let text = "<a>1 &lt;\r\n&#xE9;<!--2--><b>2</b>2<![CDATA[&3]]>4</a>";
        let document = Document::parse(SourceFile::new("f", text)).unwrap();
        let root = document.root();
        let locate = |digit| root.locate_text(root.text().find(digit).unwrap());
        assert_eq!(locate('2'), (text.rfind('2').unwrap(), false));
        assert_eq!(locate('3'), (text.find('3').unwrap(), true));
        assert_eq!(locate('4'), (text.find('4').unwrap(), false));
    }
}
