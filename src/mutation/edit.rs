//! The few primitive changes that every mutant is made of, and their effect on the tree.

use std::mem::discriminant;
use std::ops::Range;
use std::sync::Arc;

use ecow::EcoString;
use itertools::Itertools;

use crate::bpel;
use crate::xml::{Child, Document, Element, Name, Tag, TagId};

/// A change to one tag of the original.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub tag: TagId,
    pub change: Change,
    /// Whether it only completes the edit before it, as a link's ends go with the link.
    pub(super) is_incidental: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// Replaces a range of the tag's [`text`](Tag::text).
    Text {
        range: Range<usize>,
        with: EcoString,
    },
    /// Sets an attribute, or removes it.
    Attribute {
        name: Name,
        value: Option<EcoString>,
    },
    Rename(Name),
    Delete,
    /// Deletes an activity that its parent cannot do without, leaving `empty` in its place.
    Blank,
    Replace(Arc<Fragment>),
    InsertAfter(Arc<Fragment>),
    /// Changes places with a sibling.
    Swap(TagId),
}

/// A new element, as it is written at its place and as it is read there.
#[derive(Debug, PartialEq)]
pub struct Fragment {
    pub xml: String,
    pub element: Element,
}

impl Edit {
    pub(super) fn new(tag: Tag, change: Change) -> Self {
        Self { tag: tag.id(), change, is_incidental: false }
    }

    /// The smallest edit that gives a tag this text, unless it has it already.
    pub(super) fn text(tag: Tag, new: &str) -> Option<Self> {
        let (range, with) = difference(&tag.text(), new)?;
        Some(Self::new(tag, Change::Text { range, with: with.into() }))
    }

    /// The edit that sets or removes an attribute, unless that changes nothing.
    pub(super) fn attribute(tag: Tag, name: Name, value: Option<&str>) -> Option<Self> {
        let differs = tag.attribute_in(name.namespace(), name.local()) != value;
        differs.then(|| Self::new(tag, Change::Attribute { name, value: value.map(Into::into) }))
    }

    /// Deletes a tag so that the process keeps its syntax: a list goes with its last item, and
    /// a needed activity becomes `empty`. There is no edit if it is a bare `empty` already.
    pub(super) fn deletion(tag: Tag) -> Option<Self> {
        let parent = tag.parent()?;
        if bpel::is_activity(tag) {
            let is_spare = matches!(parent.local(), "sequence" | "flow")
                && bpel::activities(parent).any(|other| other != tag);
            let is_bare = tag.attributes().is_empty() && tag.tags().next().is_none();
            return match (is_spare, tag.local()) {
                (true, _) => Some(Self::new(tag, Change::Delete)),
                (false, "empty") if is_bare => None,
                (false, _) => Some(Self::new(tag, Change::Blank)),
            };
        }
        let is_item = |child: &Tag| match parent.local() {
            "faultHandlers" | "eventHandlers" => child.local() != "documentation",
            "assign" => matches!(child.local(), "copy" | "extensionAssignOperation"),
            list => list.strip_suffix('s') == Some(child.local()),
        };
        if bpel::is_bpel(parent) && parent.children().filter(is_item).eq([tag]) {
            Self::deletion(parent)
        } else {
            Some(Self::new(tag, Change::Delete))
        }
    }

    /// Lays the edit over the document, and gives the tag that is to blame for its effects.
    pub(super) fn apply(&self, document: &mut Document) -> TagId {
        let tag = document.tag(self.tag);
        let parent = tag.parent().map_or(self.tag, Tag::id);
        match &self.change {
            Change::Text { range, with } => {
                let text = replaced(&tag.text(), range, with);
                document.set_text(self.tag, &text);
            }
            Change::Attribute { name, value } => {
                document.set_attribute(self.tag, *name, value.as_deref());
            }
            Change::Rename(name) => document.rename(self.tag, *name),
            Change::Replace(fragment) => {
                let is_deletion = fragment.element.name().is(tag.name().namespace(), "empty");
                document.replace(self.tag, &fragment.element);
                return if is_deletion { parent } else { self.tag };
            }
            Change::Blank => {
                let empty = Element::new(Name::new(tag.name().namespace(), "empty"), []);
                let namespaces = tag.namespaces();
                document.replace(self.tag, &empty.with_namespaces(namespaces));
                return parent;
            }
            Change::Delete => {
                self.rearrange(document, parent, |content, at| drop(content.remove(at)));
                return parent;
            }
            Change::Swap(other) => {
                self.rearrange(document, parent, |content, at| {
                    let other = position(content, *other);
                    content.swap(at, other);
                });
                return parent;
            }
            Change::InsertAfter(fragment) => {
                let added = document.add(&fragment.element, tag.span());
                self.rearrange(document, parent, |content, at| {
                    content.insert(at + 1, Child::Tag(added));
                });
                return added;
            }
        }
        self.tag
    }

    fn rearrange(
        &self,
        document: &mut Document,
        parent: TagId,
        change: impl FnOnce(&mut Vec<Child>, usize),
    ) {
        let mut content = document.tag(parent).content().to_vec();
        let at = position(&content, self.tag);
        change(&mut content, at);
        document.set_content(parent, content);
    }

    /// The line on which the change begins.
    pub(super) fn line(&self, original: &Document) -> usize {
        let tag = original.tag(self.tag);
        match &self.change {
            Change::Text { range, .. } if original.file().line(tag.span().end) != tag.line() => {
                original.file().line(tag.locate_text(range.start).0)
            }
            Change::Attribute { name, .. } => tag.place_of(name.local()).line(),
            _ => tag.line(),
        }
    }

    /// Whether the two edits touch the same stretch of the file. An expression counts as one.
    pub fn overlaps(&self, other: &Self, original: &Document) -> bool {
        let mut pairs = self.extent(original).cartesian_product(other.extent(original));
        pairs.any(|(one, other)| one.start < other.end && other.start < one.end)
    }

    /// Whether the two edits cannot both be made.
    pub(super) fn conflicts(&self, other: &Self, original: &Document) -> bool {
        use Change::{Attribute, Rename, Swap, Text};
        let keeps_tags =
            |change| matches!(change, &(Text { .. } | Attribute { .. } | Rename(_) | Swap(_)));
        let commute = match (&self.change, &other.change) {
            (Attribute { name, .. }, Attribute { name: other, .. }) => name != other,
            (one, other) => {
                discriminant(one) != discriminant(other) && keeps_tags(one) && keeps_tags(other)
            }
        };
        !commute && self.overlaps(other, original)
    }

    fn extent(&self, original: &Document) -> impl Iterator<Item = Range<usize>> + Clone {
        let tag = original.tag(self.tag);
        let (own, other) = match self.change {
            Change::Attribute { .. } | Change::Rename(_) => (tag.start_span(), None),
            Change::Swap(other) => (tag.span(), Some(original.tag(other).span())),
            _ => (tag.span(), None),
        };
        std::iter::once(own).chain(other)
    }
}

fn position(content: &[Child], tag: TagId) -> usize {
    let found = content.iter().position(|child| *child == Child::Tag(tag));
    found.expect("edits that conflict are never combined")
}

pub(super) fn replaced(text: &str, range: &Range<usize>, with: &str) -> String {
    [&text[..range.start], with, &text[range.end..]].concat()
}

/// The least of the old text to replace, and with what, for it to be the new one.
pub(super) fn difference<'a>(old: &str, new: &'a str) -> Option<(Range<usize>, &'a str)> {
    fn shared(pairs: impl Iterator<Item = (char, char)>) -> usize {
        pairs.take_while(|(old, new)| old == new).map(|pair| pair.0.len_utf8()).sum()
    }
    let start = shared(old.chars().zip(new.chars()));
    let end = shared(old[start..].chars().rev().zip(new[start..].chars().rev()));
    (old != new).then(|| (start..old.len() - end, &new[start..new.len() - end]))
}
