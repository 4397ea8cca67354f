//! Paths through symbolic trees.

use super::range::Range;
use super::run::Run;
use super::shape::{Scalar, Shape};
use super::term::{Id, Term};
use crate::schema::{Schema, UNBOUNDED};
use crate::xml::{Name, Tag};
use crate::xpath::syntax::{Axis, Op, Step, Test};

/// The longest list of fixed length whose members each get a term.
const MAX_LISTED: u32 = 8;
const MOST_NODES: f64 = u32::MAX as f64;

#[derive(Clone)]
pub enum Nodes {
    Listed(Vec<Id>),
    /// As many as the input decides, all of one shape.
    Some {
        key: Id,
        count: Range,
        shape: Shape,
    },
}

/// A test of an element's name: its local name, and its namespace if that counts.
#[derive(Clone, Copy)]
pub struct Wanted(pub &'static str, pub Option<&'static str>);

impl Wanted {
    pub fn admits(self, name: Name) -> bool {
        name.local() == self.0 && self.1.is_none_or(|namespace| namespace == name.namespace())
    }
}

impl Run<'_> {
    fn schema(&self) -> &Schema {
        &self.reader.process.contracts.schema
    }

    /// The name that a step to children asks for.
    pub fn wanted(&self, at: Tag, step: &Step) -> Option<Wanted> {
        match (self.reader.child_name(at, step), &step.test, step.axis) {
            (Some(name), ..) => Some(Wanted(name.local(), Some(name.namespace()))),
            (None, Test::Name(name), Axis::Child) if name.prefix.is_empty() => {
                Some(Wanted(Name::unqualified(&name.local).local(), None))
            }
            _ => None,
        }
    }

    /// The plain steps to children that select what a step does, from elements of this shape.
    pub fn plain_steps(&self, at: Tag, step: &Step, shape: &Shape) -> Option<Vec<Wanted>> {
        let wanted = self.wanted(at, step)?;
        let route = if step.is_deep() { shape.outline().route(wanted.0)? } else { Vec::new() };
        Some(route.into_iter().map(|local| Wanted(local, None)).chain([wanted]).collect())
    }

    pub fn wanted_term(&mut self, Wanted(local, namespace): Wanted) -> Id {
        self.logic.text(&format!("{namespace:?}{local}"))
    }

    /// The children of some nodes that have a name.
    pub fn children_of(&mut self, parents: &Nodes, wanted: Wanted) -> Option<Nodes> {
        match parents {
            Nodes::Listed(none) if none.is_empty() => Some(parents.clone()),
            Nodes::Listed(all) if let [parent] = all[..] => self.children(parent, wanted),
            _ => {
                let (key, count) = (self.key_of(parents), self.count(parents));
                self.children_of_each(
                    key,
                    self.logic.bounds(count),
                    &self.shape_of(parents),
                    wanted,
                )
            }
        }
    }

    /// The children of one node that have a name.
    fn children(&mut self, parent: Id, wanted: Wanted) -> Option<Nodes> {
        let parent = self.logic.settle(parent);
        if let Term::Element(_, _, children) = self.logic.term(parent) {
            let positions = self.positions(children, wanted)?;
            return Some(Nodes::Listed(positions.into_iter().map(|at| children[at]).collect()));
        }
        let shape = self.logic.shape(parent).clone();
        self.children_of_each(parent, Range::point(1.0), &shape, wanted)
    }

    /// An element's attributes and children, if it is known which it has.
    pub fn opened(&mut self, element: Id) -> Option<(Id, Vec<Id>)> {
        if let Term::Element(_, attributes, children) = self.logic.term(element) {
            return Some((*attributes, children.clone()));
        }
        let Shape::Valid(_, ty, _) = *self.logic.shape(element) else { return None };
        let declared = self.schema().children(ty).iter();
        let names = declared.map(|it| (it.min == 1 && it.max == 1).then_some(it.name));
        let names: Vec<_> = names.collect::<Option<_>>()?;
        // This stands for the text between the children, and for their order.
        let mut children = vec![self.logic.unknown("layout", &[element], Shape::TEXT)];
        for name in names {
            let found = self.children(element, Wanted(name.local(), Some(name.namespace())))?;
            children.push(self.first(&found)?);
        }
        Some((self.logic.key("attributes of", &[element]), children))
    }

    /// Which of these children have a name, if all their names are known.
    pub fn positions(&self, children: &[Id], wanted: Wanted) -> Option<Vec<usize>> {
        let shapes = children.iter().map(|child| self.logic.shape(*child));
        let named = shapes
            .clone()
            .enumerate()
            .filter(|(_, shape)| shape.name().is_some_and(|name| wanted.admits(name)));
        shapes
            .clone()
            .all(|shape| !matches!(shape, Shape::Any(_)))
            .then(|| named.map(|(at, _)| at).collect())
    }

    /// The children of a number of nodes of one shape.
    fn children_of_each(
        &mut self,
        parents: Id,
        count: Range,
        shape: &Shape,
        wanted: Wanted,
    ) -> Option<Nodes> {
        let Shape::Valid(_, ty, _) = *shape else {
            let (name, outline) = (self.wanted_term(wanted), shape.outline().of_children(wanted.0));
            let shape = match wanted.1 {
                Some(namespace) => Shape::Open(Name::new(namespace, wanted.0), outline),
                None => Shape::Any(outline),
            };
            let key = self.logic.key("children", &[parents, name]);
            return Some(Nodes::Some { key, count: Range::integers(0.0, MOST_NODES), shape });
        };
        let mut found =
            self.schema().children(ty).iter().filter(|child| wanted.admits(child.name)).copied();
        let (child, None) = (found.next(), found.next()) else { return None };
        let Some(child) = child else { return Some(Nodes::Listed(Vec::new())) };
        let most = if child.max == UNBOUNDED { MOST_NODES } else { f64::from(child.max) };
        let count = Range::integers(f64::from(child.min), most).total(count);
        let name = self.logic.make(Term::Name(child.name));
        let key = self.logic.key("children", &[parents, name]);
        let shape = self.reader.valid_shape(child.name, child.element.into());
        Some(self.nodes(key, count, shape))
    }

    /// An attribute of each of some elements. After `//`, they must have no elements inside.
    pub fn attributes(&mut self, at: Tag, owners: &Nodes, step: &Step) -> Option<Nodes> {
        let (Shape::Valid(_, ty, _), Test::Name(name), []) =
            (self.shape_of(owners), &step.test, &*step.predicates)
        else {
            return None;
        };
        let name = Some(Name::unqualified(&name.local))
            .filter(|_| name.prefix.is_empty())
            .or_else(|| at.expand(&name.to_string()).ok())?;
        let declared = self.schema()[ty].attributes.iter().find(|attribute| attribute.name == name);
        let declared =
            declared.filter(|_| !step.is_deep() || self.schema().children(ty).is_empty())?;
        let each = Range::integers(f64::from(declared.required), 1.0);
        let shape = Shape::Scalar(Scalar::valid(self.schema(), declared.ty));
        let (count, inputs) =
            (self.count(owners), [self.key_of(owners), self.logic.make(Term::Name(name))]);
        let key = self.logic.key("attributes named", &inputs);
        Some(self.nodes(key, each.total(self.logic.bounds(count)), shape))
    }

    /// A list, with a term for each member if its length is fixed and short.
    pub fn nodes(&mut self, key: Id, count: Range, shape: Shape) -> Nodes {
        match count.only_value().filter(|count| *count <= f64::from(MAX_LISTED)) {
            Some(count) => Nodes::Listed(
                (1..=count as u32).map(|position| self.member(key, position, &shape)).collect(),
            ),
            None => Nodes::Some { key, count, shape },
        }
    }

    pub fn member(&mut self, list: Id, position: u32, shape: &Shape) -> Id {
        let position = self.logic.number(f64::from(position));
        let key = self.logic.key("member", &[list, position]);
        self.logic.instance(key, shape)
    }

    pub fn count(&mut self, nodes: &Nodes) -> Id {
        match nodes {
            Nodes::Listed(all) => self.logic.number(all.len() as f64),
            Nodes::Some { key, count, .. } => {
                self.logic.unknown("count", &[*key], Shape::number(*count))
            }
        }
    }

    /// The condition that the number of nodes compares so with one.
    pub fn counts(&mut self, nodes: &Nodes, op: Op) -> Id {
        let (count, one) = (self.count(nodes), self.logic.number(1.0));
        self.logic.compare(op, count, one)
    }

    /// The first node, which has a meaning only where there is one.
    pub fn first(&mut self, nodes: &Nodes) -> Option<Id> {
        match nodes {
            Nodes::Listed(all) => all.first().copied(),
            Nodes::Some { key, shape, .. } => Some(self.member(*key, 1, shape)),
        }
    }

    pub fn key_of(&mut self, nodes: &Nodes) -> Id {
        match nodes {
            Nodes::Listed(all) => self.logic.key("list", all),
            Nodes::Some { key, .. } => *key,
        }
    }

    /// A shape that all the nodes have.
    pub fn shape_of(&self, nodes: &Nodes) -> Shape {
        match nodes {
            Nodes::Listed(all) => all
                .iter()
                .map(|node| self.logic.shape(*node).clone())
                .reduce(|a, b| a.join(&b))
                .unwrap_or(Shape::TEXT),
            Nodes::Some { shape, .. } => shape.clone(),
        }
    }

    /// The node at a position.
    pub fn at(&mut self, nodes: &Nodes, position: Id) -> Nodes {
        if let (Nodes::Listed(all), Some(position)) = (nodes, self.logic.constant(position)) {
            let found = all.iter().zip(1..).filter(|(_, at)| f64::from(*at) == position);
            return Nodes::Listed(found.map(|(node, _)| *node).collect());
        }
        // The count has to follow from the key alone, so it takes no account of assumptions.
        let (range, count) = (self.logic.bounds(position), self.count(nodes));
        let is_there = range.whole
            && !range.nan
            && range.low >= 1.0
            && range.high <= self.logic.bounds(count).low;
        let inputs = [self.key_of(nodes), position];
        let (key, shape) = (self.logic.key("at", &inputs), self.shape_of(nodes));
        self.nodes(key, Range::integers(f64::from(is_there), 1.0), shape)
    }

    /// A node's string value.
    pub fn text_of(&mut self, node: Id) -> Id {
        let node = self.logic.settle(node);
        match (self.logic.term(node), self.logic.shape(node)) {
            (_, Shape::Scalar(_)) => node,
            (Term::Element(_, _, children), _) if let [only] = children[..] => self.text_of(only),
            _ => self.logic.unknown("text", &[node], Shape::TEXT),
        }
    }
}
