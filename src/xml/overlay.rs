//! Edits laid over a [`Document`]. The result is a whole tree in which untouched tags keep their
//! ids, made at a cost that depends on the edits alone.

use std::ops::Range;

use super::document::TagData;
use super::{Child, Document, Element, Name, Node, Tag, TagAttribute, TagId};

impl Document {
    /// The tags that edits changed or added, and that are still in the tree.
    pub fn edited_tags(&self) -> impl Iterator<Item = Tag<'_>> {
        let is_attached = |tag: &Tag| tag.lineage().any(|outer| outer.id() == TagId(0));
        self.edited
            .keys()
            .map(|&id| self.tag(id))
            .filter(is_attached)
            .filter(|tag| !self.was_only_moved(*tag))
    }

    fn was_only_moved(&self, tag: Tag) -> bool {
        self.parsed.get(tag.id().index()).is_some_and(|before| {
            let value = |attribute: &TagAttribute| (attribute.name, attribute.value.clone());
            let same_attributes =
                before.attributes.iter().map(value).eq(tag.attributes().iter().map(value));
            before.parent != tag.data.parent
                && before.name == tag.name()
                && before.children == tag.content()
                && same_attributes
        })
    }

    /// Whether this is that document with edits laid over it, so that their tags share ids.
    pub fn is_overlay_of(&self, original: &Self) -> bool {
        std::sync::Arc::ptr_eq(&self.parsed, &original.parsed) && original.edited.is_empty()
    }

    /// Whether the tag is one of the file's, and not one that an edit added.
    pub fn is_parsed(&self, id: TagId) -> bool {
        id.index() < self.parsed.len()
    }

    fn data_mut(&mut self, id: TagId) -> &mut TagData {
        self.edited.entry(id).or_insert_with(|| self.parsed[id.index()].clone())
    }

    pub fn rename(&mut self, id: TagId, name: Name) {
        self.data_mut(id).name = name;
    }

    /// Sets an attribute, or removes it.
    pub fn set_attribute(&mut self, id: TagId, name: Name, value: Option<&str>) {
        let TagData { attributes, span, .. } = self.data_mut(id);
        match (attributes.iter().position(|attribute| attribute.name == name), value) {
            (Some(at), Some(value)) => attributes[at].value = value.into(),
            (Some(at), None) => drop(attributes.remove(at)),
            (None, Some(value)) => attributes.push(TagAttribute {
                name,
                value: value.into(),
                span: span.start..span.start,
            }),
            (None, None) => {}
        }
    }

    /// Replaces the text directly inside a tag.
    pub fn set_text(&mut self, id: TagId, text: &str) {
        let children = &mut self.data_mut(id).children;
        children.retain(|child| !matches!(child, Child::Leaf(Node::Text(_))));
        children.extend((!text.is_empty()).then(|| Child::Leaf(Node::Text(text.into()))));
    }

    /// Replaces the content of a tag, with tags from anywhere in the document.
    pub fn set_content(&mut self, id: TagId, content: Vec<Child>) {
        let dropped: Vec<_> =
            self.tag(id).tags().filter(|tag| tag.data.parent == Some(id)).map(Tag::id).collect();
        let kept: foldhash::HashSet<_> = content
            .iter()
            .filter_map(|child| if let Child::Tag(id) = child { Some(*id) } else { None })
            .collect();
        for child in dropped.into_iter().filter(|child| !kept.contains(child)) {
            self.data_mut(child).parent = None;
        }
        for child in kept {
            if self.tag(child).data.parent != Some(id) {
                self.data_mut(child).parent = Some(id);
            }
        }
        self.data_mut(id).children = content;
    }

    /// Turns a tag into this element, which keeps the tag's id and place.
    pub fn replace(&mut self, id: TagId, element: &Element) {
        let span = self.tag(id).span();
        self.set_content(id, Vec::new());
        let parent = self.tag(id).data.parent;
        self.build(id, parent, element, &span);
    }

    /// Adds an element, for [`set_content`](Self::set_content) to put in the tree. Diagnostics
    /// about it point at `span`.
    pub fn add(&mut self, element: &Element, span: Range<usize>) -> TagId {
        let id = self.unused_id();
        self.build(id, None, element, &span);
        id
    }

    fn unused_id(&self) -> TagId {
        let after_edits = self.edited.last_key_value().map_or(0, |(id, _)| id.0 + 1);
        TagId(after_edits.max(self.parsed.len() as u32))
    }

    fn build(&mut self, id: TagId, parent: Option<TagId>, element: &Element, span: &Range<usize>) {
        let attributes = element.attributes().iter().map(|attribute| TagAttribute {
            name: attribute.name,
            value: attribute.value.as_str().into(),
            span: span.start..span.start,
        });
        let (name, namespaces) = (element.name(), element.namespaces());
        let data = TagData {
            name,
            parent,
            span: span.clone(),
            namespaces,
            attributes: attributes.collect(),
            children: Vec::new(),
        };
        self.edited.insert(id, data);
        let children = element.children().iter().map(|child| match child {
            Node::Element(child) => {
                let child_id = self.unused_id();
                self.build(child_id, Some(id), child, span);
                Child::Tag(child_id)
            }
            leaf => Child::Leaf(leaf.clone()),
        });
        self.data_mut(id).children = children.collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::SourceFile;

    #[test]
    fn edits_leave_the_original_alone_and_are_listed() {
        let original =
            Document::parse(SourceFile::new("f", "<a><b><c/></b><d>1</d><e/></a>")).unwrap();
        let [a, b, c, d, e] = [0, 1, 2, 3, 4].map(TagId);
        let mut edited = original.clone();
        edited.set_text(c, "gone with its parent");
        edited.replace(d, &Element::parse("<x><y/></x>").unwrap());
        edited.set_content(a, vec![Child::Tag(e), Child::Tag(d)]);
        assert_eq!(edited.root().to_element().to_string(), "<a><e/><x><y/></x></a>");
        assert_eq!(edited.edited_tags().map(Tag::local).collect::<Vec<_>>(), ["a", "x", "y"]);
        assert_eq!(original.tag(b).parent(), Some(original.root()));
    }
}
