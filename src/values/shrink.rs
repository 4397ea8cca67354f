//! Making a tree smaller while it stays valid and keeps some property.

use super::Values;
use crate::schema::{Declared, TypeId};
use crate::xml::Element;

/// How many times the property is tried for one tree.
const MAX_TRIES: usize = 5_000;

impl Values<'_> {
    /// The simplest tree that `keeps` the property, as far as can be found. Numbers end on the
    /// property's exact border. If the tree is valid, so is each one that is tried.
    pub fn shrink(
        &self,
        tree: &Element,
        declared: impl Into<Declared>,
        mut keeps: impl FnMut(&Element) -> bool,
    ) -> Element {
        let (declared, mut tries, mut best) = (declared.into(), 0, tree.clone());
        let is_valid = |tree: &Element| self.schema.validate(tree, declared).is_ok();
        let was_valid = is_valid(tree);
        let mut accept = |smaller: &Element| {
            let is_tried = tries < MAX_TRIES && (!was_valid || is_valid(smaller));
            tries += usize::from(is_tried);
            is_tried && keeps(smaller)
        };
        loop {
            let before = best.clone();
            self.prune(&mut best, &mut Vec::new(), declared, &mut accept);
            for leaf in self.leaves(&best, declared) {
                let space = self.space(leaf.ty);
                let text = space.shrink(&leaf.text, |it| accept(&leaf.replaced(&best, it.clone())));
                leaf.set(&mut best, text);
            }
            if best == before {
                return best;
            }
        }
    }

    /// Removes the elements and attributes that a valid tree can do without and keep a property.
    pub fn pruned(
        &self,
        tree: &Element,
        ty: TypeId,
        mut keeps: impl FnMut(&Element) -> bool,
    ) -> Element {
        let mut accept =
            |smaller: &Element| self.schema.validate(smaller, ty).is_ok() && keeps(smaller);
        let mut tree = tree.clone();
        self.prune(&mut tree, &mut Vec::new(), ty.into(), &mut accept);
        tree
    }

    /// Removes what it can from the element at the path, and then from those below it.
    fn prune(
        &self,
        tree: &mut Element,
        path: &mut Vec<u32>,
        declared: Declared,
        accept: &mut impl FnMut(&Element) -> bool,
    ) {
        let mut element = tree.edit_at(path, |element| element.clone());
        let mut replace = |element: &mut Element, edit: &dyn Fn(&mut Element)| {
            let (mut smaller, mut whole) = (element.clone(), tree.clone());
            edit(&mut smaller);
            whole.edit_at(path, |old| *old = smaller.clone());
            let is_accepted = accept(&whole);
            if is_accepted {
                (*element, *tree) = (smaller, whole);
            }
            is_accepted
        };
        sublist(element.attributes().to_vec(), |rest| {
            replace(&mut element, &|it| it.edit_attributes(|all| *all = rest.to_vec()))
        });
        if element.depth() == 1 {
            return;
        }
        let minimal = self.minimal(element.name(), declared);
        if count(&minimal) < count(&element) {
            replace(&mut element, &|it| *it = minimal.clone());
        }
        sublist(element.children().to_vec(), |rest| {
            replace(&mut element, &|it| it.edit_children(|all| *all = rest.into()))
        });
        let ty = self.schema.actual_type(&element, declared);
        for (at, child) in (0..).zip(element.children()) {
            if let Some(child) = child.as_element() {
                path.push(at);
                self.prune(tree, path, self.schema.declared_child(ty, child.name()), accept);
                path.pop();
            }
        }
    }
}

fn count(tree: &Element) -> usize {
    1 + tree.elements().map(count).sum::<usize>()
}

/// Removes ever shorter runs of items, for as long as `keeps` accepts the rest.
pub fn sublist<T: Clone>(mut items: Vec<T>, mut keeps: impl FnMut(&[T]) -> bool) -> Vec<T> {
    let mut run = items.len();
    while run > 0 {
        let mut at = 0;
        while at + run <= items.len() {
            let rest = [&items[..at], &items[at + run..]].concat();
            if keeps(&rest) {
                items = rest;
            } else {
                at += if run == 2 { 1 } else { run };
            }
        }
        run = if run == 3 { 2 } else { run / 2 };
    }
    items
}
