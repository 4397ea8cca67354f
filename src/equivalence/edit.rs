//! Puts nodes into symbolic trees.

use itertools::Itertools;

use super::access::Store;
use super::evaluate::Site;
use super::run::Run;
use super::select::Wanted;
use super::shape::Shape;
use super::term::{Id, Term};
use crate::schema::TypeId;
use crate::xml::{Element, Name, Node, Tag};
use crate::xpath::syntax::Step;

impl Run<'_> {
    /// A store's value once a node is put at a path in it, if the path is sure to be there.
    pub fn stored(&mut self, copy: Tag, store: Store, steps: &[Step], node: Id) -> Option<Id> {
        let (node, slot) = (self.logic.settle(node), self.state.slot(store.key));
        let stored = match (store.element, self.logic.truth(slot.is_set), steps) {
            _ if self.reader.may_be_renamed(store) => None,
            (None, _, []) => Some(self.text_of(node)),
            (Some(name), _, []) if self.logic.shape(node).name().is_some() => {
                Some(self.renamed(node, name))
            }
            (Some(name), Some(is_set), _) => {
                let at = self.reader.holder(copy.child("to").unwrap_or(copy));
                let tree = if is_set { slot.value } else { self.empty_element(name) };
                if self.reader.process.creates_missing_target(copy) {
                    let ty = self.reader.process.contracts.schema.type_of(store.declared);
                    let is_plain = |step: &Step| !step.is_deep() && step.predicates.is_empty();
                    let creates = steps.iter().all(is_plain).then_some(ty);
                    self.replaced(at, tree, steps, node, creates)
                } else {
                    let replaced = self.replaced(at, tree, steps, node, None);
                    replaced.or_else(|| self.edited(at, tree, steps, node))
                }
            }
            _ => None,
        }?;
        // An unknown may be no one node, and a nil element has no text to give.
        if matches!(
            (self.logic.shape(node), store.element),
            (Shape::Any(_), _) | (Shape::Open(..), None)
        ) {
            let cause = self.logic.key("copying", &[node, Id::from(store.element.is_some())]);
            self.may_fail(cause);
        }
        Some(stored)
    }

    /// A tree with a node put at a path. Given the tree's type, it creates what the path lacks.
    fn replaced(
        &mut self,
        at: Tag,
        tree: Id,
        steps: &[Step],
        node: Id,
        creates: Option<TypeId>,
    ) -> Option<Id> {
        let tree = self.logic.settle(tree);
        let name = self.logic.shape(tree).name()?;
        let Some((step, rest)) = steps.split_first() else {
            return Some(match (self.logic.shape(node), self.logic.term(tree)) {
                (Shape::Scalar(_), &Term::Element(_, attributes, _)) => {
                    self.logic.make(Term::Element(name, attributes, vec![node]))
                }
                (source @ (Shape::Scalar(_) | Shape::Any(_)), _) => {
                    let shape = Shape::Open(name, source.outline());
                    self.logic.unknown("filled", &[tree, node], shape)
                }
                _ => self.renamed(node, name),
            });
        };
        let (attributes, mut children) = self.opened(tree)?;
        let [wanted] = self.plain_steps(at, step, self.logic.shape(tree))?[..] else { return None };
        let positions = self.positions(&children, wanted)?;
        let position = match (&*positions, &*step.predicates) {
            (&[only], []) => only,
            ([], []) => self.create_child(&mut children, wanted, creates?)?,
            (_, [predicate]) => {
                let whole = self.reader.expression(at)?;
                let position =
                    self.position(Site { tag: at, whole: &whole, context: None }, &predicate.expr)?;
                let position = self.logic.constant(position)?;
                *positions.iter().zip(1..).find(|(_, nth)| f64::from(*nth) == position)?.0
            }
            _ => return None,
        };
        let (schema, child) = (&self.reader.process.contracts.schema, children[position]);
        let inner = creates.zip(self.logic.shape(child).name());
        let creates = inner.map(|(ty, name)| schema.type_of(schema.declared_child(ty, name)));
        children[position] = self.replaced(at, child, rest, node, creates)?;
        Some(self.logic.make(Term::Element(name, attributes, children)))
    }

    /// Adds an empty child where its parent's type puts it, and gives its position.
    fn create_child(
        &mut self,
        children: &mut Vec<Id>,
        wanted: Wanted,
        ty: TypeId,
    ) -> Option<usize> {
        let (schema, Wanted(local, namespace)) = (&self.reader.process.contracts.schema, wanted);
        // The engine would take a child of another namespace for it.
        self.positions(children, Wanted(local, None)).filter(Vec::is_empty)?;
        let declared = schema.children(ty).iter().map(|it| it.name).find(|it| wanted.admits(*it));
        let name = declared.unwrap_or_else(|| Name::new(namespace.unwrap_or(""), local));
        let stand_in = |child: &Id| match self.logic.shape(*child).name() {
            Some(name) => Element::new(name, []).into(),
            None => Node::Text("".into()),
        };
        let position =
            schema.child_position(ty, &children.iter().map(stand_in).collect_vec(), name);
        children.insert(position, self.empty_element(name));
        Some(position)
    }

    fn empty_element(&mut self, name: Name) -> Id {
        let nothing = self.logic.text("");
        self.logic.make(Term::Element(name, nothing, vec![nothing]))
    }

    /// A tree that is known only by its outline, once a node is put at a path with no predicates.
    fn edited(&mut self, at: Tag, tree: Id, steps: &[Step], node: Id) -> Option<Id> {
        let tree = self.logic.settle(tree);
        let (name, outline) = (self.logic.shape(tree).name()?, self.logic.shape(tree).outline());
        let (mut path, mut inner) = (Vec::new(), outline.clone());
        for step in steps {
            let plain = self.plain_steps(at, step, &Shape::Any(inner.clone()));
            for wanted in plain.filter(|_| step.predicates.is_empty())? {
                inner = inner.of_children(wanted.0);
                path.push(wanted);
            }
        }
        let outline = outline.with_content(path.last()?.0, &self.logic.shape(node).outline());
        let inputs = path.into_iter().map(|wanted| self.wanted_term(wanted)).chain([tree]);
        let inputs = inputs.collect_vec();
        let target = self.logic.key("target", &inputs);
        self.may_fail(target);
        Some(self.logic.unknown("edited", &[target, node], Shape::Open(name, outline)))
    }

    fn renamed(&mut self, element: Id, name: Name) -> Id {
        let shape = match (self.logic.term(element).clone(), self.logic.shape(element)) {
            (_, shape) if shape.name() == Some(name) => return element,
            (Term::Element(_, attributes, children), _) => {
                return self.logic.make(Term::Element(name, attributes, children));
            }
            (_, Shape::Valid(_, ty, outline)) => Shape::Valid(name, *ty, outline.clone()),
            (_, shape) => Shape::Open(name, shape.outline()),
        };
        let label = self.logic.make(Term::Name(name));
        self.logic.unknown("renamed", &[element, label], shape)
    }
}
