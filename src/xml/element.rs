//! Immutable, shared trees. A change copies only the elements on the way to it.

use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::{Arc, OnceLock};

use smallvec::SmallVec;

use super::{Name, Namespaces, Text};

pub type Children = SmallVec<[Node; 1]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Element(Element),
    Text(Text),
    Comment(Arc<Text>),
    /// A processing instruction: its target and its content.
    Instruction(Arc<Attribute>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Attribute {
    pub name: Name,
    pub value: Text,
}

/// An element with all that it holds. Equality is exact, except that prefixes make no difference.
#[derive(Clone)]
pub struct Element(Arc<Content>);

#[derive(Clone)]
struct Content {
    name: Name,
    children: Children,
    attributes: Box<[Attribute]>,
    namespaces: Namespaces,
    weight: u32,
    depth: u32,
    /// Worked out when it is first asked for.
    hash: OnceLock<u32>,
}

impl Content {
    fn measure(&mut self) {
        self.hash.take();
        let attributes = self.attributes.iter().map(|attribute| 8 + attribute.value.weight());
        let (mut weight, mut depth) = (16 + attributes.sum::<usize>(), 0);
        for child in &self.children {
            weight += child.weight();
            depth = depth.max(child.as_element().map_or(0, |element| element.0.depth));
        }
        (self.weight, self.depth) = (weight.try_into().unwrap_or(u32::MAX), depth + 1);
    }
}

impl Element {
    pub fn new(name: Name, children: impl IntoIterator<Item = Node>) -> Self {
        Self::build(name, Namespaces::default(), Box::default(), children.into_iter().collect())
    }

    /// An element that holds only text.
    pub fn leaf(name: Name, text: impl Into<Text>) -> Self {
        let text = text.into();
        Self::new(name, (!text.is_empty()).then_some(Node::Text(text)))
    }

    pub fn build(
        name: Name,
        namespaces: Namespaces,
        attributes: Box<[Attribute]>,
        children: Children,
    ) -> Self {
        let mut content = Content {
            name,
            children,
            attributes,
            namespaces,
            weight: 0,
            depth: 0,
            hash: OnceLock::new(),
        };
        content.measure();
        Self(Arc::new(content))
    }

    #[inline]
    pub fn name(&self) -> Name {
        self.0.name
    }

    /// The prefixes that were in scope where it was written, for content that holds QNames.
    pub fn namespaces(&self) -> Namespaces {
        self.0.namespaces
    }

    pub fn attributes(&self) -> &[Attribute] {
        &self.0.attributes
    }

    pub fn attribute(&self, namespace: &str, local: &str) -> Option<&Text> {
        let found = self.attributes().iter().find(|attribute| attribute.name.is(namespace, local));
        found.map(|attribute| &attribute.value)
    }

    #[inline]
    pub fn children(&self) -> &[Node] {
        &self.0.children
    }

    pub fn elements(&self) -> impl DoubleEndedIterator<Item = &Element> + Clone {
        self.children().iter().filter_map(Node::as_element)
    }

    /// The first child with this local name.
    pub fn child(&self, local: &str) -> Option<&Element> {
        self.elements().find(|child| child.name().local() == local)
    }

    /// XPath's string value: all the text inside.
    #[inline]
    pub fn text(&self) -> Text {
        match self.children() {
            [] => Text::EMPTY,
            [Node::Text(text)] => text.clone(),
            _ => {
                let mut text = String::new();
                self.write_text(&mut text);
                text.into()
            }
        }
    }

    /// XPath's `number()` of it.
    #[inline]
    pub fn number(&self) -> f64 {
        match self.children() {
            [Node::Text(text)] => text.to_number(),
            _ => self.text().to_number(),
        }
    }

    fn write_text(&self, out: &mut String) {
        for child in self.children() {
            match child {
                Node::Element(element) => element.write_text(out),
                Node::Text(text) => out.push_str(&text.as_str()),
                Node::Comment(_) | Node::Instruction(_) => {}
            }
        }
    }

    /// Roughly its size in bytes when written out, however much of it is shared.
    pub fn weight(&self) -> usize {
        self.0.weight as usize
    }

    /// How deeply its elements nest: 1 if it has no child element.
    pub fn depth(&self) -> usize {
        self.0.depth as usize
    }

    /// Whether the two are one tree in memory.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// A copy that shares no element, so that threads do not contend for its reference counts.
    pub fn unshared(&self) -> Self {
        let copy = |child: &Node| {
            child.as_element().map_or_else(|| child.clone(), |element| element.unshared().into())
        };
        let children = self.children().iter().map(copy).collect();
        Self(Arc::new(Content {
            children,
            attributes: self.0.attributes.clone(),
            hash: OnceLock::new(),
            ..*self.0
        }))
    }

    /// Saves memory, by holding the other's nodes wherever they equal its own in the same place.
    pub fn share_with(&mut self, other: &Self) {
        self.edit_children(|children| {
            for pair in children.iter_mut().zip(other.children()) {
                match pair {
                    (Node::Element(own), Node::Element(theirs)) => own.share_with(theirs),
                    (own, theirs) if own == theirs => own.clone_from(theirs),
                    _ => {}
                }
            }
        });
        let shares_all = self.elements().zip(other.elements()).all(|(own, theirs)| own.is(theirs));
        if shares_all && self == other && self.is_written_like(other) {
            self.clone_from(other);
        }
    }

    /// Whether the other's prefixes spell its own names, and resolve its values, as its own do.
    fn is_written_like(&self, other: &Self) -> bool {
        let (own, theirs) = (self.namespaces(), other.namespaces());
        let spells_alike = |name: Name| {
            own.prefix(name.namespace()).unwrap_or("")
                == theirs.prefix(name.namespace()).unwrap_or("")
        };
        let resolves_alike = |value: &Text| {
            if value.as_number().is_some() {
                return true;
            }

            let value = value.as_str();
            let qname = super::trim(&value).split_once(':');
            qname.is_none_or(|(prefix, _)| own.uri(prefix) == theirs.uri(prefix))
        };
        spells_alike(self.name())
            && self.attributes().iter().all(|it| spells_alike(it.name) && resolves_alike(&it.value))
            && self
                .children()
                .iter()
                .all(|it| !matches!(it, Node::Text(text) if !resolves_alike(text)))
    }

    pub fn renamed(mut self, name: Name) -> Self {
        if name != self.name() {
            let content = Arc::make_mut(&mut self.0);
            (content.name, content.hash) = (name, OnceLock::new());
        }
        self
    }

    pub fn with_namespaces(mut self, namespaces: Namespaces) -> Self {
        Arc::make_mut(&mut self.0).namespaces = namespaces;
        self
    }

    pub fn edit_children<T>(&mut self, edit: impl FnOnce(&mut Children) -> T) -> T {
        let content = Arc::make_mut(&mut self.0);
        let result = edit(&mut content.children);
        content.measure();
        result
    }

    pub fn edit_attributes<T>(&mut self, edit: impl FnOnce(&mut Vec<Attribute>) -> T) -> T {
        let content = Arc::make_mut(&mut self.0);
        let mut attributes = std::mem::take(&mut content.attributes).into_vec();
        let result = edit(&mut attributes);
        content.attributes = attributes.into();
        content.measure();
        result
    }

    /// Edits the descendant that these indices among children lead to. They must lead to elements.
    pub fn edit_at<T>(&mut self, path: &[u32], edit: impl FnOnce(&mut Element) -> T) -> T {
        let Some((&index, rest)) = path.split_first() else { return edit(self) };
        self.edit_children(|children| match &mut children[index as usize] {
            Node::Element(child) => child.edit_at(rest, edit),
            _ => unreachable!("a path leads through elements"),
        })
    }

    /// Replaces the children with this text.
    pub fn set_text(&mut self, text: Text) {
        self.edit_children(|children| {
            children.clear();
            if !text.is_empty() {
                children.push(Node::Text(text));
            }
        });
    }

    pub fn set_attribute(&mut self, name: Name, value: Text) {
        self.edit_attributes(|attributes| {
            match attributes.iter_mut().find(|attribute| attribute.name == name) {
                Some(attribute) => attribute.value = value,
                None => attributes.push(Attribute { name, value }),
            }
        });
    }
}

impl PartialEq for Element {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.is(other)
            || (self.name() == other.name()
                && self.children() == other.children()
                && self.attributes() == other.attributes())
    }
}

impl Eq for Element {}

impl Hash for Element {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let content = (self.name(), self.attributes(), self.children());
        self.0
            .hash
            .get_or_init(|| foldhash::quality::FixedState::default().hash_one(content) as u32)
            .hash(state);
    }
}

impl Node {
    #[inline]
    pub fn as_element(&self) -> Option<&Element> {
        match self {
            Self::Element(element) => Some(element),
            _ => None,
        }
    }

    /// XPath's string value.
    #[inline]
    pub fn text(&self) -> Text {
        match self {
            Self::Element(element) => element.text(),
            Self::Text(text) => text.clone(),
            Self::Comment(text) => Text::clone(text),
            Self::Instruction(instruction) => instruction.value.clone(),
        }
    }

    pub fn weight(&self) -> usize {
        match self {
            Self::Element(element) => element.weight(),
            Self::Text(text) => text.weight(),
            _ => self.text().weight(),
        }
    }
}

impl From<Element> for Node {
    fn from(element: Element) -> Self {
        Self::Element(element)
    }
}

impl From<Text> for Node {
    fn from(text: Text) -> Self {
        Self::Text(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_leaves_other_holders_alone_and_shares_the_rest() {
        let before = Element::parse("<a><b><c>1</c></b><d/></a>").unwrap();
        let mut after = before.clone();
        after.edit_at(&[0, 0], |c| c.set_text("2".into()));
        assert_eq!(before.to_string(), "<a><b><c>1</c></b><d/></a>");
        assert_eq!(after.to_string(), "<a><b><c>2</c></b><d/></a>");
        assert!(before.child("d").unwrap().is(after.child("d").unwrap()));
    }

    #[test]
    fn sharing_changes_no_value() {
        let old = Element::parse("<a><b><c>1</c></b><d>2</d></a>").unwrap();
        let text = "<a><b><c>1</c></b><d>3</d><e/></a>";
        let mut new = Element::parse(text).unwrap();
        new.share_with(&old);
        assert_eq!(new.to_string(), text);
        assert!(new.child("b").unwrap().is(old.child("b").unwrap()));
    }

    #[test]
    fn sharing_keeps_prefixes() {
        let old = r#"<a><p:b xmlns:p="urn:b"/><c xmlns:t="urn:old">t:T</c></a>"#;
        let new = r#"<a><q:b xmlns:q="urn:b"/><c xmlns:t="urn:new">t:T</c></a>"#;
        let mut new = Element::parse(new).unwrap();
        new.share_with(&Element::parse(old).unwrap());
        assert_eq!(new.child("b").unwrap().namespaces().prefix("urn:b"), Some("q"));
        assert_eq!(new.child("c").unwrap().namespaces().uri("t"), Some("urn:new"));
    }

    #[test]
    fn weight_and_depth_count_shared_trees_each_time() {
        let leaf = Element::parse("<a>0123456789</a>").unwrap();
        let pair = Element::new(leaf.name(), [leaf.clone().into(), leaf.clone().into()]);
        assert!(pair.weight() > 2 * leaf.weight());
        assert_eq!((leaf.depth(), pair.depth()), (1, 2));
    }
}
