//! XML nodes as Java's DOM shows them, and XPath over them.

use std::rc::Rc;

use ecow::EcoString;

use super::heap::Object::{Bool, Integer, Null, String as Str};
use super::heap::{Object, Outcome};
use super::render::Expansion;
use super::value::node_name;
use crate::xml::{Element, Name, Node};
use crate::xpath::{Arena, Item, NoHost, NodeRef, Prefixes, XPath};

/// A node that knows where in its tree it is.
#[derive(Debug)]
pub struct Dom {
    pub node: Node,
    /// Its parent, and its index among the parent's children.
    place: Option<(Rc<Dom>, usize)>,
}

impl Dom {
    pub fn root(node: Node) -> Rc<Self> {
        Rc::new(Self { node, place: None })
    }

    fn child_count(&self) -> usize {
        self.node.as_element().map_or(0, |element| element.children().len())
    }

    fn child(self: &Rc<Self>, index: usize) -> Option<Rc<Self>> {
        let node = self.node.as_element()?.children().get(index)?.clone();
        Some(Rc::new(Self { node, place: Some((self.clone(), index)) }))
    }

    fn children(self: &Rc<Self>) -> impl Iterator<Item = Rc<Self>> {
        (0..).map_while(|index| self.child(index))
    }

    fn sibling(&self, offset: isize) -> Option<Rc<Self>> {
        let (parent, index) = self.place.as_ref()?;
        parent.child(index.checked_add_signed(offset)?)
    }

    fn descendants(self: &Rc<Self>, found: &mut Vec<Rc<Self>>) {
        for child in self.children() {
            found.push(child.clone());
            child.descendants(found);
        }
    }

    fn to_xpath<'a>(&'a self, arena: &'a Arena) -> Option<NodeRef<'a>> {
        match (&self.place, &self.node) {
            (Some((parent, index)), _) => parent.to_xpath(arena)?.children(arena).nth(*index),
            (None, Node::Element(root)) => Some(NodeRef::context(root)),
            (None, leaf) => {
                let holder = Element::new(Name::unqualified("text"), [leaf.clone()]);
                arena.adopt(holder).children(arena).next()
            }
        }
    }

    /// An attribute becomes a text node that holds its value.
    fn from_xpath(node: NodeRef) -> Rc<Self> {
        let placed = || {
            let top = node.lineage().filter_map(|outer| outer.element()).last()?;
            let root = Self::root(top.clone().into());
            node.path().iter().try_fold(root, |parent, &index| parent.child(index as usize))
        };
        match node.item {
            Item::Document(root) => Some(Self::root(root.clone().into())),
            Item::Element(_) | Item::Leaf(_) => placed(),
            Item::Attribute(_) | Item::Namespace(_) => None,
        }
        .unwrap_or_else(|| Self::root(node.text().into()))
    }
}

impl Expansion<'_> {
    pub fn node_method(&mut self, dom: &Rc<Dom>, method: &str, arguments: &[Object]) -> Outcome {
        let found = |dom: Option<Rc<Dom>>| dom.map_or(Null, Object::Node);
        let node = &dom.node;
        Ok(match (node, method, arguments) {
            (_, "getTextContent", []) => Object::text(node.text()),
            (_, "getNodeName" | "getTagName", []) => Object::text(node_name(node)),
            (_, "getLength", []) => Object::count(dom.child_count()),
            (_, "hasChildNodes", []) => Bool(dom.child_count() > 0),
            (_, "item", [Integer(index)]) => found(dom.child(*index as usize)),
            (_, "getFirstChild", []) => found(dom.child(0)),
            (_, "getLastChild", []) => found(dom.child(dom.child_count().saturating_sub(1))),
            (_, "getNextSibling", []) => found(dom.sibling(1)),
            (_, "getPreviousSibling", []) => found(dom.sibling(-1)),
            (_, "getParentNode", []) => found(dom.place.clone().map(|(parent, _)| parent)),
            (_, "getChildNodes", []) => self.heap.list(dom.children().map(Object::Node))?,
            (_, "getNodeType", []) => Integer(match node {
                Node::Element(_) => 1,
                Node::Text(_) => 3,
                Node::Instruction(_) => 7,
                Node::Comment(_) => 8,
            }),
            (_, "getElementsByTagName", [Str(name, _)]) => {
                self.elements(dom, &|inner| fits(name, &node_name(&inner.clone().into())))?
            }
            (_, "getElementsByTagNameNS", [Str(uri, _), Str(local, _)]) => self
                .elements(dom, &|inner| {
                    fits(uri, inner.name().namespace()) && fits(local, inner.name().local())
                })?,
            (Node::Element(element), ..) => element_method(element, method, arguments),
            (_, "getNodeValue" | "getData" | "getValue", []) => Object::text(node.text()),
            _ => Null,
        })
    }

    fn elements(&mut self, dom: &Rc<Dom>, is_wanted: &dyn Fn(&Element) -> bool) -> Outcome {
        self.heap.spend(dom.node.weight() / 16)?;
        let mut found = Vec::new();
        dom.descendants(&mut found);
        found.retain(|inner| inner.node.as_element().is_some_and(is_wanted));
        self.heap.list(found.into_iter().map(Object::Node))
    }

    /// `$xpath`: the nodes that an expression selects, or its string value.
    pub fn select(&mut self, expression: &str, context: &Dom, as_list: bool) -> Outcome {
        self.heap.spend(expression.len() + context.node.weight() / 64)?;
        let failed = |cause: &dyn std::fmt::Display| format!("in `{expression}`: {cause}");
        let path = XPath::parse(expression, &mut Prefixes(self.scope.namespaces()));
        let path = path.map_err(|cause| failed(&cause.message))?;
        let arena = Arena::default();
        let value = path.evaluate(&NoHost, context.to_xpath(&arena), &arena);
        let value = value.map_err(|cause| failed(&cause))?;
        if !as_list {
            return Ok(Object::text(value.to_text()));
        }
        let nodes = value.into_nodes().map_err(|cause| failed(&cause))?;
        self.heap.list(nodes.into_iter().map(Dom::from_xpath).map(Object::Node))
    }
}

fn element_method(element: &Element, method: &str, arguments: &[Object]) -> Object {
    let attribute = |namespace: &str, local: &str| {
        Object::text(element.attribute(namespace, local).cloned().unwrap_or_default())
    };
    let name = element.name();
    match (method, arguments) {
        ("getLocalName", []) => Object::text(name.local()),
        ("getNamespaceURI", []) if !name.namespace().is_empty() => Object::text(name.namespace()),
        ("getAttribute", [Str(local, _)]) => attribute("", local),
        ("getAttributeNS", [Str(uri, _), Str(local, _)]) => attribute(uri, local),
        ("hasAttribute", [Str(local, _)]) => Bool(element.attribute("", local).is_some()),
        _ => Null,
    }
}

fn fits(pattern: &EcoString, name: &str) -> bool {
    pattern == "*" || pattern == name
}
