//! Nodes with their place in a tree. Shared trees know no parents, so a node carries its own
//! chain of ancestors, which lives in an [`Arena`] for one evaluation.

use std::cmp::Ordering;

use bumpalo::Bump;
use elsa::FrozenVec;
use smallvec::SmallVec;

use super::syntax::Axis;
use crate::xml::{Attribute, Element, Name, Node, Text, ns};

/// Holds what the values of an evaluation borrow. It allocates nothing until it is used.
#[derive(Default)]
pub struct Arena {
    ancestors: Bump,
    trees: FrozenVec<Box<Element>>,
}

impl Arena {
    /// Keeps a tree that a function made, and gives its root element.
    pub fn adopt(&self, tree: Element) -> NodeRef<'_> {
        let origin = NodeRef::CONTEXT + 1 + self.trees.len() as u32;
        NodeRef::root(self.trees.push_get(Box::new(tree)), origin)
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Item<'a> {
    /// The root node, above this element.
    Document(&'a Element),
    Element(&'a Element),
    /// Text, a comment or a processing instruction.
    Leaf(&'a Node),
    Attribute(&'a Attribute),
    /// A prefix, as a name, and its namespace.
    Namespace(&'a (Name, &'static str)),
}

#[derive(Clone, Copy, Debug)]
pub struct NodeRef<'a> {
    pub item: Item<'a>,
    parent: Option<&'a NodeRef<'a>>,
    /// Its place among its parent's children or attributes; at the top, the tree's origin.
    index: u32,
}

impl<'a> NodeRef<'a> {
    /// The origin of a context node's tree. A variable's tree has the variable's slot.
    pub const CONTEXT: u32 = 1 << 30;

    /// The root element of a tree. Trees with different origins share no node.
    pub fn root(element: &'a Element, origin: u32) -> Self {
        Self { item: Item::Element(element), parent: None, index: origin }
    }

    /// A root element to evaluate an expression on.
    pub fn context(element: &'a Element) -> Self {
        Self::root(element, Self::CONTEXT)
    }

    pub fn element(&self) -> Option<&'a Element> {
        if let Item::Element(element) = self.item { Some(element) } else { None }
    }

    pub fn name(&self) -> Option<Name> {
        match self.item {
            Item::Element(element) => Some(element.name()),
            Item::Attribute(attribute) => Some(attribute.name),
            Item::Namespace((prefix, _)) => Some(*prefix),
            Item::Leaf(Node::Instruction(instruction)) => Some(instruction.name),
            Item::Document(_) | Item::Leaf(_) => None,
        }
    }

    /// Its string value.
    #[inline]
    pub fn text(&self) -> Text {
        match self.item {
            Item::Document(element) | Item::Element(element) => element.text(),
            Item::Leaf(node) => node.text(),
            Item::Attribute(attribute) => attribute.value.clone(),
            Item::Namespace((_, namespace)) => (*namespace).into(),
        }
    }

    pub fn parent(&self) -> Option<Self> {
        let document = || self.element().map(|root| Self { item: Item::Document(root), ..*self });
        self.parent.copied().or_else(document)
    }

    /// Itself, then its ancestors.
    pub fn lineage(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), Self::parent)
    }

    /// The root node of its tree.
    pub fn document(self) -> Self {
        self.lineage().last().unwrap_or(self)
    }

    /// Which tree it is in: see [`root`](Self::root).
    pub fn origin(&self) -> u32 {
        self.parent.map_or(self.index, Self::origin)
    }

    /// The indices that lead to it from the root element: among all children, or for an
    /// attribute, last, among the attributes.
    pub fn path(&self) -> SmallVec<[u32; 8]> {
        let Some(parent) = self.parent else { return SmallVec::new() };
        let mut path = parent.path();
        path.push(self.index);
        path
    }

    /// A key that sorts nodes in document order, and is equal only for one node.
    pub(super) fn position(&self) -> SmallVec<[(u8, u32); 8]> {
        let class = |node: &Self| match node.item {
            Item::Namespace(_) => 0,
            Item::Attribute(_) => 1,
            _ => 2,
        };
        self.lineage()
            .map(|node| (class(&node), node.index))
            .collect::<SmallVec<[_; 8]>>()
            .into_iter()
            .rev()
            .collect()
    }

    pub fn document_order(&self, other: &Self) -> Ordering {
        self.position().cmp(&other.position())
    }

    #[inline]
    pub fn children(self, arena: &'a Arena) -> impl DoubleEndedIterator<Item = Self> {
        let (root, children) = match self.item {
            Item::Document(root) => (Some(Self::root(root, self.index)), &[][..]),
            Item::Element(element) => (None, element.children()),
            _ => (None, &[][..]),
        };
        let parent = (!children.is_empty()).then(|| &*arena.ancestors.alloc(self));
        root.into_iter().chain(children.iter().enumerate().map(move |(index, child)| {
            let item = child.as_element().map_or(Item::Leaf(child), Item::Element);
            Self { item, parent, index: index as u32 }
        }))
    }

    /// Visits the nodes of an axis, nearest first.
    pub(super) fn along(self, axis: Axis, arena: &'a Arena, visit: &mut impl FnMut(Self)) {
        match axis {
            Axis::Child => self.children(arena).for_each(visit),
            Axis::Itself => visit(self),
            Axis::Parent => self.parent().into_iter().for_each(visit),
            Axis::Ancestor => self.lineage().skip(1).for_each(visit),
            Axis::AncestorOrSelf => self.lineage().for_each(visit),
            Axis::Descendant => self.children(arena).for_each(|child| child.descend(arena, visit)),
            Axis::DescendantOrSelf => self.descend(arena, visit),
            Axis::FollowingSibling => self.siblings(Ordering::Greater, arena).for_each(visit),
            Axis::PrecedingSibling => self.siblings(Ordering::Less, arena).rev().for_each(visit),
            Axis::Following => {
                if let Some(owner) = self.parent().filter(|_| !self.is_child()) {
                    owner.along(Axis::Descendant, arena, visit);
                }
                let later = self.lineage().flat_map(|node| node.siblings(Ordering::Greater, arena));
                later.for_each(|node| node.descend(arena, visit));
            }
            Axis::Preceding => {
                let earlier =
                    self.lineage().flat_map(|node| node.siblings(Ordering::Less, arena).rev());
                earlier.for_each(|node| node.descend_backwards(arena, visit));
            }
            Axis::Attribute => {
                let attributes = self.element().map_or(&[][..], Element::attributes);
                self.owned(attributes.iter().map(Item::Attribute), arena).for_each(visit);
            }
            Axis::Namespace => {
                let bindings = self
                    .element()
                    .into_iter()
                    .flat_map(|element| element.namespaces().iter().chain([("xml", ns::XML)]));
                let item = |(prefix, uri)| {
                    Item::Namespace(arena.ancestors.alloc((Name::unqualified(prefix), uri)))
                };
                self.owned(bindings.filter(|(_, uri)| !uri.is_empty()).map(item), arena)
                    .for_each(visit);
            }
        }
    }

    fn is_child(&self) -> bool {
        !matches!(self.item, Item::Attribute(_) | Item::Namespace(_))
    }

    fn owned(
        self,
        items: impl Iterator<Item = Item<'a>>,
        arena: &'a Arena,
    ) -> impl Iterator<Item = Self> {
        let parent = Some(&*arena.ancestors.alloc(self));
        items.zip(0..).map(move |(item, index)| Self { item, parent, index })
    }

    fn siblings(self, side: Ordering, arena: &'a Arena) -> impl DoubleEndedIterator<Item = Self> {
        let all = self
            .parent
            .filter(|_| self.is_child())
            .into_iter()
            .flat_map(|parent| parent.children(arena));
        all.filter(move |sibling| sibling.index.cmp(&self.index) == side)
    }

    fn descend(self, arena: &'a Arena, visit: &mut impl FnMut(Self)) {
        visit(self);
        self.children(arena).for_each(|child| child.descend(arena, visit));
    }

    fn descend_backwards(self, arena: &'a Arena, visit: &mut impl FnMut(Self)) {
        self.children(arena).rev().for_each(|child| child.descend_backwards(arena, visit));
        visit(self);
    }
}
