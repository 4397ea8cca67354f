//! The simple values within a tree.

use super::Values;
use crate::schema::{Declared, TypeId, is_nil, step};
use crate::xml::{Element, Name, Text, ns};

/// A place in a tree whose text can vary: an attribute, or an element with no child elements.
#[derive(Clone, Debug, PartialEq)]
pub struct Leaf {
    /// Indices among children, from the root to the element, as for [`Element::edit_at`].
    pub path: Vec<u32>,
    pub is_attribute: bool,
    pub name: Name,
    /// Local names from below the root, such as `order/line[2]/@id`.
    pub location: String,
    pub ty: TypeId,
    /// Its text when it was listed.
    pub text: Text,
}

impl Leaf {
    /// Changes this leaf in the tree that it was listed from, or in one of the same shape.
    pub fn set(&self, tree: &mut Element, text: Text) {
        tree.edit_at(&self.path, |element| match self.is_attribute {
            true => element.set_attribute(self.name, text),
            false => element.set_text(text),
        });
    }

    /// A copy of the tree with this leaf changed.
    pub fn replaced(&self, tree: &Element, text: Text) -> Element {
        let mut tree = tree.clone();
        self.set(&mut tree, text);
        tree
    }
}

impl Values<'_> {
    /// The leaves in document order, without those that are fixed or nil.
    pub fn leaves(&self, tree: &Element, declared: impl Into<Declared>) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        self.collect_leaves(tree, declared.into(), &mut Vec::new(), "", &mut leaves);
        leaves
    }

    fn collect_leaves(
        &self,
        element: &Element,
        declared: Declared,
        path: &mut Vec<u32>,
        location: &str,
        leaves: &mut Vec<Leaf>,
    ) {
        let (schema, ty) = (self.schema, self.schema.actual_type(element, declared));
        let below = |step: &str| format!("{location}/{step}").trim_start_matches('/').to_owned();
        let mut add = |is_attribute, name, location, ty, text| {
            leaves.push(Leaf { path: path.clone(), is_attribute, name, location, ty, text });
        };
        for attribute in element.attributes().iter().filter(|it| it.name.namespace() != ns::XSI) {
            let (name, used) = (attribute.name, schema.attribute(ty, attribute.name));
            if used.is_none_or(|used| used.fixed.is_none()) {
                let ty = used.map_or(TypeId::ANY_SIMPLE, |used| used.ty);
                add(true, name, below(&format!("@{}", name.local())), ty, attribute.value.clone());
            }
        }
        let is_fixed = matches!(declared, Declared::Element(id) if schema[id].fixed.is_some());
        let holds_text = element.depth() == 1 && (schema[ty].simple.is_some() || schema[ty].mixed);
        if holds_text && !is_fixed && !is_nil(element) {
            add(false, element.name(), location.into(), ty, element.text());
        }
        let children = (0..).zip(element.children());
        let children = children.filter_map(|(at, child)| Some((at, child.as_element()?)));
        for (index, (at, child)) in children.enumerate() {
            let declared = schema.declared_child(ty, child.name());
            path.push(at);
            self.collect_leaves(child, declared, path, &below(&step(element, index)), leaves);
            path.pop();
        }
    }
}
