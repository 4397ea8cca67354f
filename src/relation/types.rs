//! What is known of a value before any run, and what a step of a path makes of that.

use foldhash::HashMap;
use itertools::Itertools;

use super::datum::Sort;
use super::shape::{Field, ShapeId, Shapes};
use crate::xml::Name;

/// How many values there are, in a valid message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Count {
    One,
    /// None or one, as far as the schema tells.
    Optional,
    List,
}

#[derive(Clone, Debug)]
pub(super) struct Type {
    pub sort: Sort,
    pub count: Count,
    /// The shapes that its nodes may have.
    pub shapes: Vec<ShapeId>,
    /// Whether XPath surely sees a node-set.
    pub is_nodes: bool,
}

/// A step down, to the children, descendants or attributes whose names pass a test.
pub(super) struct Descent<'a> {
    pub admits: &'a dyn Fn(Name) -> bool,
    pub is_deep: bool,
    pub to_attributes: bool,
    /// Whether it keeps one node of each parent, by position.
    pub picks_one: bool,
}

impl Type {
    pub const BOOLEAN: Self = Self::simple(Sort::Boolean);
    pub const NUMBER: Self = Self::simple(Sort::Number);
    pub const TEXT: Self = Self::simple(Sort::Text);

    pub const fn simple(sort: Sort) -> Self {
        Self { sort, count: Count::One, shapes: Vec::new(), is_nodes: false }
    }

    pub fn nodes(shapes: Vec<ShapeId>, count: Count, table: &Shapes) -> Self {
        Self { sort: table.sort(&shapes), count, shapes, is_nodes: true }
    }

    /// Nodes of which the schema says nothing.
    pub fn unknown(count: Count) -> Self {
        Self { sort: Sort::Unknown, count, shapes: vec![ShapeId::UNKNOWN], is_nodes: true }
    }

    pub fn is_list(&self) -> bool {
        self.count == Count::List
    }

    /// The type that it has once it is a named value, which is simple if it can be.
    pub fn named(self) -> Self {
        let is_nodes = self.is_list() || self.sort == Sort::Record;
        Self {
            is_nodes,
            shapes: if is_nodes || self.sort == Sort::Unknown { self.shapes } else { Vec::new() },
            ..self
        }
    }

    /// A list of the items of both.
    pub fn join(self, other: Self) -> Self {
        let sort = if self.sort == other.sort { self.sort } else { Sort::Unknown };
        let shapes = self.shapes.into_iter().chain(other.shapes).unique().collect();
        Self { sort, count: Count::List, shapes, is_nodes: true }
    }

    /// The nodes that a step selects. If there can be none: the names that it could have had.
    pub fn descend(&self, step: &Descent, table: &Shapes) -> Result<Self, Vec<Name>> {
        let (mut shapes, mut names, mut count, mut is_open) = (vec![], vec![], self.count, false);
        for &start in &self.shapes {
            let (fields, meets_wildcard) = reachable(start, step, table);
            is_open |= meets_wildcard;
            names.extend(fields.iter().map(|field| field.name));
            let hits = fields.into_iter().filter(|field| (step.admits)(field.name)).collect_vec();
            let is_promised = hits.iter().any(|hit| hit.is_required);
            if hits.iter().any(|hit| hit.repeats) || (is_promised && hits.len() > 1) {
                count = Count::List;
            } else if !is_promised && !hits.is_empty() {
                count = count.max(Count::Optional);
            }
            shapes.extend(hits.iter().map(|hit| hit.shape));
        }
        match shapes[..] {
            [] if is_open => Ok(Self::unknown(count.max(Count::Optional))),
            [] => Err(names.into_iter().unique().collect()),
            _ => Ok(Self::nodes(shapes.into_iter().unique().collect(), count, table)),
        }
    }
}

/// The fields within a step's reach, each as required and as repeating as the whole way to it;
/// and whether a wildcard lets in others. One that many ways lead to is listed at least twice.
fn reachable(start: ShapeId, step: &Descent, table: &Shapes) -> (Vec<Field>, bool) {
    let (mut fields, mut is_open) = (Vec::new(), false);
    let mut visits = HashMap::default();
    let mut pending = vec![(start, true, false)];
    while let Some(way @ (shape, is_required, repeats)) = pending.pop() {
        if *visits.entry(way).and_modify(|visits| *visits += 1).or_insert(1) > 2 {
            continue;
        }
        let shape = &table[shape];
        is_open |= shape.is_open;
        let own = if step.to_attributes { &shape.attributes } else { &shape.children };
        fields.extend(own.iter().map(|field| Field {
            is_required: is_required && field.is_required,
            repeats: repeats || (field.repeats && !step.picks_one),
            ..*field
        }));
        let onward = |it: &Field| (it.shape, is_required && it.is_required, repeats || it.repeats);
        pending.extend(shape.children.iter().filter(|_| step.is_deep).map(onward));
    }
    (fields, is_open)
}
