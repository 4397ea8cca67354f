//! XML Schema 1.0 as a table of types, built once and shared between threads.
//!
//! Reading never fails: what cannot be resolved allows anything, and is listed in
//! [`Schema::problems`]. Identity constraints (`key`, `unique`, `ID`) are not checked.

mod compare;
mod content;
mod model;
mod pattern;
mod read;
mod simple;
#[cfg(test)]
pub(crate) mod tests;
mod validate;
mod value;

use std::ops::Index;

use foldhash::HashMap;

pub use compare::Difference;
pub use model::*;
pub use pattern::Pattern;
pub use simple::{Bound, Facets, Simple, Variety, WhiteSpace};
pub use validate::{Invalid, step};
pub use value::{Decimal, Primitive, Value};

use crate::diagnostic::Diagnostic;
use crate::xml::{Element, Name, Tag, ns};

/// Every definition of a project's schemas, and the built-in types.
#[derive(Debug)]
pub struct Schema {
    types: Vec<Type>,
    elements: Vec<Declaration>,
    named_types: HashMap<Name, TypeId>,
    global_elements: HashMap<Name, ElementId>,
    global_attributes: HashMap<Name, AttributeUse>,
    /// What was wrong in the schemas, and was read as allowing anything.
    pub problems: Vec<Diagnostic>,
    /// Global names that are defined again or redefined.
    pub duplicates: Vec<Duplicate>,
}

impl Default for Schema {
    /// The built-in types alone.
    fn default() -> Self {
        Self::new(&[])
    }
}

impl Schema {
    /// Reads `xsd:schema` tags. The caller has followed their imports, includes and redefines.
    pub fn new(schemas: &[Tag]) -> Self {
        let own = schemas.iter().map(|&tag| (tag, tag.attribute("targetNamespace").unwrap_or("")));
        Self::with_chameleons(&own.collect::<Vec<_>>())
    }

    /// Like [`new`](Self::new), with the namespace that each schema's definitions take: its own
    /// target namespace or, if it has none, that of the schema which includes it.
    pub fn with_chameleons(schemas: &[(Tag, &str)]) -> Self {
        read::read(schemas)
    }

    /// Adds the type of a message: these children, once each and in order.
    pub fn record(&mut self, parts: impl IntoIterator<Item = (Name, Declared)>) -> TypeId {
        let particles = parts.into_iter().map(|(name, declared)| {
            Particle::once(Term::Element(match declared {
                Declared::Element(element) => element,
                Declared::Type(ty) => self.add_element(Declaration::new(name, ty)),
            }))
        });
        let particle = Particle::once(Term::Group(Compositor::Sequence, particles.collect()));
        self.add_type(Type { particle: Some(particle), ..Type::complex() })
    }

    fn add_type(&mut self, ty: Type) -> TypeId {
        self.types.push(ty);
        TypeId(self.types.len() as u32 - 1)
    }

    fn add_element(&mut self, declaration: Declaration) -> ElementId {
        self.elements.push(declaration);
        ElementId(self.elements.len() as u32 - 1)
    }

    /// A global element.
    pub fn element(&self, name: Name) -> Option<ElementId> {
        self.global_elements.get(&name).copied()
    }

    /// The global elements, in the order of their declarations.
    pub fn global_elements(&self) -> Vec<ElementId> {
        let mut all: Vec<_> = self.global_elements.values().copied().collect();
        all.sort_unstable();
        all
    }

    /// Every type, named or not, in the order of [`TypeId::index`].
    pub fn types(&self) -> impl Iterator<Item = TypeId> + use<> {
        (0..self.types.len() as u32).map(TypeId)
    }

    /// A global or built-in type.
    pub fn named_type(&self, name: Name) -> Option<TypeId> {
        self.named_types.get(&name).copied()
    }

    pub fn type_of(&self, declared: impl Into<Declared>) -> TypeId {
        match declared.into() {
            Declared::Element(element) => self[element].ty,
            Declared::Type(ty) => ty,
        }
    }

    /// The type that an element's `xsi:type` names, or else the declared one.
    pub fn actual_type(&self, element: &Element, declared: impl Into<Declared>) -> TypeId {
        let named = element.attribute(ns::XSI, "type");
        let named = named.and_then(|name| element.namespaces().resolve(&name.as_str()));
        named.and_then(|name| self.named_type(name)).unwrap_or_else(|| self.type_of(declared))
    }

    /// The type, its base, and so on up to `anyType`.
    pub fn lineage(&self, ty: TypeId) -> impl Iterator<Item = TypeId> {
        std::iter::successors(Some(ty), |&ty| self[ty].base)
    }

    /// Whether the type is the ancestor, or comes from it by extension or restriction.
    pub fn derives_from(&self, ty: TypeId, ancestor: TypeId) -> bool {
        self.lineage(ty).any(|base| base == ancestor)
    }

    /// Whether the type comes from the built-in type with this local name, such as `int`.
    pub fn is_built_on(&self, ty: TypeId, built_in: &str) -> bool {
        self.lineage(ty).any(|base| self[base].name.is_some_and(|name| name.is(ns::XSD, built_in)))
    }

    /// The named types that can stand in for this one through `xsi:type`.
    pub fn concrete_subtypes(&self, ancestor: TypeId) -> impl Iterator<Item = TypeId> {
        self.types().filter(move |&ty| {
            self[ty].name.is_some() && !self[ty].is_abstract && self.derives_from(ty, ancestor)
        })
    }

    /// What kind of value the type's text is. Lists, unions and element content have none.
    pub fn primitive(&self, ty: TypeId) -> Option<Primitive> {
        match self[ty].simple.as_ref()?.variety {
            Variety::Atomic(primitive) => Some(primitive),
            _ => None,
        }
    }

    pub fn is_boolean(&self, ty: TypeId) -> bool {
        self.primitive(ty) == Some(Primitive::Boolean)
    }

    pub fn is_numeric(&self, ty: TypeId) -> bool {
        self.primitive(ty).is_some_and(Primitive::is_numeric)
    }

    /// The declaration of a child: the type's own, or the global one that a wildcard lets in.
    pub fn child(&self, ty: TypeId, name: Name) -> Option<ElementId> {
        let own = self.children(ty).iter().find(|child| child.name == name);
        own.map(|child| child.element).or_else(|| {
            let wildcard = self[ty].wildcard_for(name)?;
            self.element(name).filter(|_| wildcard.processing != Processing::Skip)
        })
    }

    /// Like [`child`](Self::child), with `anyType` for a child that nothing declares.
    pub fn declared_child(&self, ty: TypeId, name: Name) -> Declared {
        self.child(ty, name).map_or(Declared::ANY, Declared::Element)
    }

    /// The declaration of an attribute: the type's own, or the global one that a wildcard lets in.
    pub fn attribute(&self, ty: TypeId, name: Name) -> Option<&AttributeUse> {
        self[ty].attributes.iter().find(|attribute| attribute.name == name).or_else(|| {
            let wildcard = self[ty].any_attribute.as_ref()?;
            let is_checked = wildcard.allows(name) && wildcard.processing != Processing::Skip;
            self.global_attributes.get(&name).filter(|_| is_checked)
        })
    }
}

/// Whether the element says `xsi:nil="true"`.
pub fn is_nil(element: &Element) -> bool {
    let value = element.attribute(ns::XSI, "nil");
    value.is_some_and(|value| matches!(crate::xml::trim(&value.as_str()), "true" | "1"))
}

impl Index<TypeId> for Schema {
    type Output = Type;

    fn index(&self, id: TypeId) -> &Type {
        &self.types[id.index()]
    }
}

impl Index<ElementId> for Schema {
    type Output = Declaration;

    fn index(&self, id: ElementId) -> &Declaration {
        &self.elements[id.0 as usize]
    }
}
