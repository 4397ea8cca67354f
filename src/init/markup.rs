//! Writing fresh XML documents.

use std::sync::Arc;

use crate::xml::{Attribute, Element, Name, Namespaces, Node};

/// Makes the elements of one namespace.
#[derive(Clone, Copy)]
pub struct Markup {
    namespace: &'static str,
    prefixes: Namespaces,
}

impl Markup {
    pub fn new(prefix: &str, namespace: &'static str) -> Self {
        Self { namespace, prefixes: Namespaces::new([(prefix, namespace)]) }
    }

    /// An element with those of the attributes that have a value.
    pub fn tag(
        self,
        local: &str,
        attributes: &[(&str, Option<&str>)],
        children: impl IntoIterator<Item = Element>,
    ) -> Element {
        let attributes = attributes.iter().filter_map(|&(name, value)| {
            Some(Attribute { name: Name::unqualified(name), value: value?.into() })
        });
        let (name, children) =
            (Name::new(self.namespace, local), children.into_iter().map(Node::from));
        Element::build(name, self.prefixes, attributes.collect(), children.collect())
    }

    pub fn text(self, local: &str, attributes: &[(&str, Option<&str>)], text: &str) -> Element {
        let mut element = self.tag(local, attributes, []);
        element.set_text(text.into());
        element
    }
}

/// Gives a tag an attribute that holds a QName, with a prefix of its own.
pub fn with_qname(mut tag: Element, attribute: &str, name: Name) -> Element {
    let prefix = if name.namespace().is_empty() { "" } else { "s:" };
    tag.set_attribute(Name::unqualified(attribute), format!("{prefix}{}", name.local()).into());
    let bindings = tag.namespaces().iter().chain([("s", name.namespace())]);
    tag.with_namespaces(Namespaces::new(bindings))
}

/// The text of a file, with a comment at the start of its root element.
pub fn document(mut root: Element, comment: &str) -> String {
    let comment = Node::Comment(Arc::new(format!(" {comment} ").into()));
    root.edit_children(|children| children.insert(0, comment));
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{root:#}\n")
}
