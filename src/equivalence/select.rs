//! Paths through symbolic trees.

use foldhash::HashSet;

use super::range::Range;
use super::run::Run;
use super::shape::{Scalar, Shape};
use super::term::{Id, Term};
use crate::schema::{Declared, Schema, TypeId, UNBOUNDED};
use crate::xml::{Name, Tag};
use crate::xpath::syntax::{Axis, Op, Step, Test};

/// The longest list of fixed length whose members each get a term.
const MAX_LISTED: u32 = 8;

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
pub struct Wanted(&'static str, Option<&'static str>);

impl Wanted {
    pub fn admits(self, name: Name) -> bool {
        name.local() == self.0 && self.1.is_none_or(|namespace| namespace == name.namespace())
    }
}

/// The shape of an element that is valid for its declaration.
pub fn valid_shape(schema: &Schema, name: Name, declared: Declared) -> Shape {
    let ty = schema.type_of(declared);
    let may_be_empty = matches!(declared, Declared::Element(element)
        if schema[element].nillable || schema[element].default.is_some() || schema[element].fixed.is_some());
    // Through `xsi:type`, an element may have the children of any type derived from its own.
    let is_open = || {
        schema[ty].has_wildcard()
            || schema[ty].name.is_some() && schema.concrete_subtypes(ty).any(|other| other != ty)
    };
    match &schema[ty].simple {
        _ if may_be_empty => Shape::Open(name),
        Some(_) => Shape::Element(name, vec![Shape::Scalar(Scalar::valid(schema, ty))]),
        None if is_open() => Shape::Open(name),
        None => Shape::Valid(name, ty),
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

    /// The shapes of the children of any element of this shape, if they are known.
    fn inside(&self, shape: &Shape) -> Option<Vec<Shape>> {
        match shape {
            Shape::Scalar(_) => Some(Vec::new()),
            Shape::Element(_, children) => Some(children.clone()),
            Shape::Valid(_, ty) => {
                let children = self.schema().children(*ty).iter();
                Some(
                    children
                        .map(|child| valid_shape(self.schema(), child.name, child.element.into()))
                        .collect(),
                )
            }
            Shape::Open(_) | Shape::Any => None,
        }
    }

    /// Whether a name can be nowhere deeper than among the children, so that `//` means `/`.
    pub fn is_shallow(&self, shape: &Shape, wanted: Wanted) -> bool {
        let Some(mut pending) = self.inside(shape) else { return false };
        let mut seen = HashSet::<TypeId>::default();
        while let Some(shape) = pending.pop() {
            if matches!(shape, Shape::Valid(_, ty) if !seen.insert(ty)) {
                continue;
            }
            match self.inside(&shape) {
                Some(children)
                    if !children
                        .iter()
                        .any(|child| child.name().is_some_and(|name| wanted.admits(name))) =>
                {
                    pending.extend(children);
                }
                _ => return false,
            }
        }
        true
    }

    /// The children of one node that have a name.
    pub fn children(&mut self, parent: Id, wanted: Wanted) -> Option<Nodes> {
        let parent = self.logic.settle(parent);
        if let Term::Element(_, _, children) = self.logic.term(parent) {
            let positions = self.positions(children, wanted)?;
            return Some(Nodes::Listed(positions.into_iter().map(|at| children[at]).collect()));
        }
        let shape = self.logic.shape(parent).clone();
        self.children_of_each(parent, Range::point(1.0), &shape, wanted)
    }

    /// Which of these children have a name, if all their names are known.
    pub fn positions(&self, children: &[Id], wanted: Wanted) -> Option<Vec<usize>> {
        let shapes = children.iter().map(|child| self.logic.shape(*child));
        let named = shapes
            .clone()
            .enumerate()
            .filter(|(_, shape)| shape.name().is_some_and(|name| wanted.admits(name)));
        shapes.clone().all(|shape| *shape != Shape::Any).then(|| named.map(|(at, _)| at).collect())
    }

    /// The children of a number of nodes of one shape.
    pub fn children_of_each(
        &mut self,
        parents: Id,
        count: Range,
        shape: &Shape,
        wanted: Wanted,
    ) -> Option<Nodes> {
        let Shape::Valid(_, ty) = *shape else { return None };
        let mut found =
            self.schema().children(ty).iter().filter(|child| wanted.admits(child.name)).copied();
        let (child, None) = (found.next(), found.next()) else { return None };
        let Some(child) = child else { return Some(Nodes::Listed(Vec::new())) };
        let most = if child.max == UNBOUNDED { f64::from(u32::MAX) } else { f64::from(child.max) };
        let count = count.calculate(Op::Multiply, Range::integers(f64::from(child.min), most));
        let name = self.logic.make(Term::Name(child.name));
        let key = self.logic.key("children", &[parents, name]);
        let shape = valid_shape(self.schema(), child.name, child.element.into());
        Some(self.nodes(key, count, shape))
    }

    /// An attribute of each of some elements. After `//`, they must have no elements inside.
    pub fn attributes(&mut self, at: Tag, owners: &Nodes, step: &Step) -> Option<Nodes> {
        let (Shape::Valid(_, ty), Test::Name(name), []) =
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
        Some(self.nodes(key, self.logic.bounds(count).calculate(Op::Multiply, each), shape))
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
