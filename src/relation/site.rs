//! Where in a message a value is.

use std::ops::RangeInclusive;

use itertools::Itertools;

use crate::schema::{Schema, TypeId};
use crate::values::Values;
use crate::xml::{Element, Name, Text};

/// An element or an attribute in a literal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// The partner that sends or receives the literal.
    pub partner: usize,
    /// The elements on the way, from below the literal.
    pub hops: Vec<Hop>,
    pub attribute: Option<Name>,
    /// In the partner's schema.
    pub ty: TypeId,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Hop {
    pub name: Name,
    /// Among its namesakes, from 1.
    pub position: usize,
    /// How many namesakes the schema allows.
    pub occurs: RangeInclusive<u32>,
    pub ty: TypeId,
}

/// A literal, with what its partner's schema says of it.
#[derive(Clone, Copy)]
pub struct Literal<'a> {
    pub partner: usize,
    pub tree: &'a Element,
    pub schema: &'a Schema,
    pub ty: TypeId,
}

impl Literal<'_> {
    /// The element that these indices among children lead to.
    pub fn site(self, path: &[u32]) -> Site {
        let Self { partner, mut tree, schema, ty } = self;
        let mut site = Site { partner, hops: Vec::new(), attribute: None, ty };
        for &index in path {
            let (earlier, rest) = tree.children().split_at(index as usize);
            let Some(child) = rest[0].as_element() else { break };
            let namesakes = earlier.iter().filter_map(|it| it.as_element());
            let position = 1 + namesakes.filter(|it| it.name() == child.name()).count();
            site = site.child(schema, child.name(), position);
            (tree, site.ty) = (child, schema.actual_type(child, site.ty));
        }
        site
    }

    /// Its simple values, in document order.
    pub fn leaves(self) -> Vec<(Site, Text)> {
        let leaves = Values::new(self.schema, []).leaves(self.tree, self.ty).into_iter();
        let located = leaves.map(|leaf| {
            let attribute = leaf.is_attribute.then_some(leaf.name);
            (Site { attribute, ty: leaf.ty, ..self.site(&leaf.path) }, leaf.text)
        });
        located.filter(|(site, _)| !site.hops.is_empty()).collect()
    }
}

impl Hop {
    pub fn repeats(&self) -> bool {
        *self.occurs.end() > 1
    }
}

impl Site {
    pub(super) fn child(mut self, schema: &Schema, name: Name, position: usize) -> Self {
        let declared = schema.children(self.ty).iter().find(|child| child.name == name);
        let occurs = declared.map_or(0..=1, |child| child.min..=child.max);
        self.ty = schema.type_of(schema.declared_child(self.ty, name));
        self.hops.push(Hop { name, position, occurs, ty: self.ty });
        self
    }

    pub fn name(&self) -> Name {
        let element = self.hops.last().map_or_else(crate::soap::literal_name, |hop| hop.name);
        self.attribute.unwrap_or(element)
    }

    /// The first item of the outermost list that it is in.
    pub fn list(&self) -> Option<Self> {
        let mut hops =
            self.hops.iter().take_while_inclusive(|hop| !hop.repeats()).cloned().collect_vec();
        let item = hops.last_mut().filter(|hop| hop.repeats())?;
        item.position = 1;
        Some(Self { partner: self.partner, ty: item.ty, hops, attribute: None })
    }

    /// The steps of a path to it from the literal, with `spell` for the names.
    pub fn steps(&self, mut spell: impl FnMut(Name) -> String) -> Vec<String> {
        let attribute = self.attribute.map(|name| format!("@{}", spell(name)));
        let step = |hop: &Hop| match hop.repeats() {
            true => format!("{}[{}]", spell(hop.name), hop.position),
            false => spell(hop.name),
        };
        self.hops.iter().map(step).chain(attribute).collect()
    }
}
