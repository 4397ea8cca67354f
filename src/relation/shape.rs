//! What the schemas say of messages, in the terms that typing a path needs.

use foldhash::HashMap;
use itertools::Itertools;

use super::datum::Sort;
use crate::schema::{Schema, TypeId};
use crate::xml::{Element, Name, Node, ns};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct ShapeId(usize);

#[derive(Clone, Debug)]
pub(super) struct Shape {
    pub sort: Sort,
    pub children: Vec<Field>,
    pub attributes: Vec<Field>,
    /// Whether it may hold what it does not declare.
    pub is_open: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Field {
    pub name: Name,
    pub shape: ShapeId,
    pub is_required: bool,
    pub repeats: bool,
}

/// The shapes of a suite's messages. Each partner's may come from a schema of its own.
#[derive(Debug)]
pub(super) struct Shapes {
    all: Vec<Shape>,
    /// By the address of the schema.
    known: HashMap<(usize, TypeId), ShapeId>,
}

impl Shape {
    pub fn new(sort: Sort) -> Self {
        let is_open = sort == Sort::Unknown;
        Self { sort, children: Vec::new(), attributes: Vec::new(), is_open }
    }

    pub fn record(children: impl IntoIterator<Item = Field>) -> Self {
        Self { children: children.into_iter().collect(), ..Self::new(Sort::Record) }
    }
}

impl Field {
    pub fn optional(name: Name, shape: ShapeId) -> Self {
        Self { name, shape, is_required: false, repeats: false }
    }
}

impl ShapeId {
    pub const UNKNOWN: Self = Self(0);
    pub const TEXT: Self = Self(1);
}

impl Shapes {
    pub fn new() -> Self {
        let all = [Sort::Unknown, Sort::Text].map(Shape::new).into();
        Self { all, known: HashMap::default() }
    }

    pub fn add(&mut self, shape: Shape) -> ShapeId {
        self.all.push(shape);
        ShapeId(self.all.len() - 1)
    }

    /// The shape of a type, added with all that it can hold.
    pub fn of_type(&mut self, schema: &Schema, ty: TypeId) -> ShapeId {
        let mut pending = Vec::new();
        let root = self.reserve(schema, ty, &mut pending);
        while let Some((ty, id)) = pending.pop() {
            let mut shape = Shape::new(Sort::of(schema, ty));
            let is_extensible = schema[ty].is_complex && ty != TypeId::ANY;
            let subtypes = is_extensible.then(|| schema.concrete_subtypes(ty));
            for form in std::iter::once(ty).chain(subtypes.into_iter().flatten()) {
                shape.is_open |= schema[form].has_wildcard();
                for child in schema.children(form) {
                    shape.children.push(Field {
                        name: child.name,
                        shape: self.reserve(schema, schema[child.element].ty, &mut pending),
                        is_required: form == ty && child.is_promised(),
                        repeats: child.max > 1,
                    });
                }
                for attribute in &schema[form].attributes {
                    let value = self.reserve(schema, attribute.ty, &mut pending);
                    let field = Field::optional(attribute.name, value);
                    shape.attributes.push(Field { is_required: attribute.required, ..field });
                }
            }
            for fields in [&mut shape.children, &mut shape.attributes] {
                *fields = fields.iter().copied().unique_by(|field| field.name).collect();
            }
            self.all[id.0] = shape;
        }
        root
    }

    fn reserve(
        &mut self,
        schema: &Schema,
        ty: TypeId,
        pending: &mut Vec<(TypeId, ShapeId)>,
    ) -> ShapeId {
        let key = (std::ptr::from_ref(schema).addr(), ty);
        self.known.get(&key).copied().unwrap_or_else(|| {
            let id = self.add(Shape::new(Sort::Unknown));
            self.known.insert(key, id);
            pending.push((ty, id));
            id
        })
    }

    /// The shape of a literal that holds a SOAP fault, with this detail.
    pub fn fault(&mut self, detail: ShapeId) -> ShapeId {
        let field = |local, shape| Field::optional(Name::unqualified(local), shape);
        let detail = field("detail", detail);
        let texts = ["faultcode", "faultstring"].map(|local| field(local, ShapeId::TEXT));
        let fault = self.add(Shape::record(texts.into_iter().chain([detail])));
        self.add(Shape::record([Field::optional(Name::new(ns::SOAP_11, "Fault"), fault)]))
    }

    /// One shape for a message that has any of these. What they disagree on is unknown.
    pub fn either(&mut self, messages: &[ShapeId]) -> ShapeId {
        let mut merged: Vec<Field> = Vec::new();
        for field in messages.iter().flat_map(|&message| &self[message].children) {
            match merged.iter_mut().find(|earlier| earlier.name == field.name) {
                Some(earlier) if earlier.shape != field.shape => earlier.shape = ShapeId::UNKNOWN,
                Some(_) => {}
                None => merged.push(Field::optional(field.name, field.shape)),
            }
        }
        self.add(Shape::record(merged))
    }

    /// The sort that all of these have.
    pub fn sort(&self, shapes: &[ShapeId]) -> Sort {
        shapes.iter().map(|&shape| self[shape].sort).all_equal_value().unwrap_or(Sort::Unknown)
    }

    /// The tree with each number and boolean in its one plain spelling.
    pub fn respelled(&self, element: &Element, shape: ShapeId) -> Element {
        self.respell(element, shape).unwrap_or_else(|| element.clone())
    }

    /// Like [`respelled`](Self::respelled), but None if the tree needs no change.
    pub fn respell(&self, element: &Element, shape: ShapeId) -> Option<Element> {
        let shape = &self[shape];
        let mut changed: Option<Element> = None;
        for field in &shape.attributes {
            let value = element.attributes().iter().find(|attribute| attribute.name == field.name);
            if let Some(text) = value.and_then(|it| self[field.shape].sort.respell(&it.value)) {
                changed.get_or_insert_with(|| element.clone()).set_attribute(field.name, text);
            }
        }
        if matches!(shape.sort, Sort::Boolean | Sort::Number)
            && let Some(text) = shape.sort.respell(&element.text())
        {
            changed.get_or_insert_with(|| element.clone()).set_text(text);
        }
        for (index, child) in element.children().iter().enumerate() {
            if let Node::Element(child) = child
                && let Some(field) = shape.children.iter().find(|field| field.name == child.name())
                && let Some(child) = self.respell(child, field.shape)
            {
                let changed = changed.get_or_insert_with(|| element.clone());
                changed.edit_children(|children| children[index] = child.into());
            }
        }
        changed
    }
}

impl std::ops::Index<ShapeId> for Shapes {
    type Output = Shape;

    fn index(&self, id: ShapeId) -> &Shape {
        &self.all[id.0]
    }
}
