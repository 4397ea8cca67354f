//! What the schemas and the stylesheets say that elements can hold.

use std::sync::Mutex;

use foldhash::{HashMap, HashSet};

use super::access::{Reader, Store};
use super::outline::{Outline, TOP};
use super::shape::{Scalar, Shape};
use super::stylesheet;
use crate::schema::{Declared, ElementId, Schema, TypeId};
use crate::xml::{Document, Name};

/// Each entry is made when it is first needed.
#[derive(Default)]
pub struct Cache {
    outlines: Mutex<HashMap<TypeId, Outline>>,
    stylesheets: Mutex<HashMap<String, Option<Document>>>,
}

impl Reader {
    /// Whether a store's element can have another name than its declared one.
    pub fn may_be_renamed(&self, store: Store) -> bool {
        let has_substitutes =
            |element: ElementId| !self.process.contracts.schema[element].substitutes.is_empty();
        matches!(store.declared, Declared::Element(element) if has_substitutes(element))
    }

    pub fn any_content(&self, store: Store) -> Shape {
        match store.element {
            Some(_) if self.may_be_renamed(store) => Shape::ANY,
            Some(name) => Shape::Open(name, Outline::UNKNOWN),
            None => Shape::TEXT,
        }
    }

    /// The shape of an element that is valid for its declaration.
    pub fn valid_shape(&self, name: Name, declared: Declared) -> Shape {
        let schema = &self.process.contracts.schema;
        let ty = schema.type_of(declared);
        let may_be_empty = matches!(declared, Declared::Element(element)
            if schema[element].nillable || schema[element].default.is_some() || schema[element].fixed.is_some());
        let outline = || {
            let mut known = self.cache.outlines.lock().expect("outlining does not panic");
            known.entry(ty).or_insert_with(|| outline_of(schema, ty)).clone()
        };
        match &schema[ty].simple {
            _ if may_be_empty || is_open(schema, ty) => Shape::Open(name, outline()),
            Some(_) => Shape::Element(name, vec![Shape::Scalar(Scalar::valid(schema, ty))]),
            None => Shape::Valid(name, ty, outline()),
        }
    }

    /// The outline of what a stylesheet makes of a source and of named arguments, if it is known.
    pub fn transformed(
        &self,
        uri: &str,
        source: &Shape,
        parameters: &[(String, Shape)],
    ) -> Option<Outline> {
        let read = || {
            let path = self.process.files.find_inside(uri, &self.process.document.file().path)?;
            Document::read(&path).ok()
        };
        let mut sheets = self.cache.stylesheets.lock().expect("outlining does not panic");
        stylesheet::outline(
            sheets.entry(uri.into()).or_insert_with(read).as_ref()?,
            source,
            parameters,
        )
    }
}

/// Whether an element of a type can have children that the type does not list. Through `xsi:type`,
/// it may have those of any type derived from its own.
fn is_open(schema: &Schema, ty: TypeId) -> bool {
    schema[ty].simple.is_none()
        && (schema[ty].has_wildcard()
            || schema[ty].name.is_some() && schema.concrete_subtypes(ty).any(|other| other != ty))
}

fn outline_of(schema: &Schema, ty: TypeId) -> Outline {
    let (mut pending, mut seen, mut edges) = (vec![(TOP, ty)], HashSet::default(), Vec::new());
    while let Some((parent, ty)) = pending.pop() {
        if is_open(schema, ty) {
            return Outline::UNKNOWN;
        }
        for child in schema.children(ty) {
            let inner = (child.name.local(), schema.type_of(child.element));
            edges.push((parent, inner.0));
            pending.extend(seen.insert(inner).then_some(inner));
        }
    }
    edges.into_iter().collect()
}
