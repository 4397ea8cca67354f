//! The components of a schema, with every reference and derivation resolved.

use std::sync::{Arc, OnceLock};

use super::Simple;
use crate::diagnostic::Place;
use crate::xml::{Name, Text};

/// `maxOccurs="unbounded"`.
pub const UNBOUNDED: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(pub(super) u32);

impl TypeId {
    /// `xsd:anyType`, which also stands for a type that is not known.
    pub const ANY: Self = Self(0);
    /// `xsd:anySimpleType`.
    pub const ANY_SIMPLE: Self = Self(1);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ElementId(pub(super) u32);

/// What a tree is declared to be. With a bare type, its root may have any name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Declared {
    Element(ElementId),
    Type(TypeId),
}

impl Declared {
    /// Nothing is known of the root. Children that have a global declaration still follow it.
    pub const ANY: Self = Self::Type(TypeId::ANY);
}

impl From<ElementId> for Declared {
    fn from(element: ElementId) -> Self {
        Self::Element(element)
    }
}

impl From<TypeId> for Declared {
    fn from(ty: TypeId) -> Self {
        Self::Type(ty)
    }
}

/// The declaration of an element, global or local.
#[derive(Clone, Debug)]
pub struct Declaration {
    pub name: Name,
    pub ty: TypeId,
    pub nillable: bool,
    pub is_abstract: bool,
    pub fixed: Option<Text>,
    pub default: Option<Text>,
    /// The members of its substitution group, direct or not.
    pub substitutes: Vec<ElementId>,
}

impl Declaration {
    pub(super) fn new(name: Name, ty: TypeId) -> Self {
        let (fixed, default, substitutes) = Default::default();
        Self { name, ty, nillable: false, is_abstract: false, fixed, default, substitutes }
    }
}

/// A simple or complex type, with all that it inherits.
#[derive(Clone, Debug, Default)]
pub struct Type {
    pub name: Option<Name>,
    /// Only `anyType` has none.
    pub base: Option<TypeId>,
    pub is_complex: bool,
    pub is_abstract: bool,
    /// What its text must be, if it is a simple type or has simple content.
    pub simple: Option<Simple>,
    /// What its child elements must be, if it can have any.
    pub particle: Option<Particle>,
    /// Whether text may stand among its child elements.
    pub mixed: bool,
    pub attributes: Vec<AttributeUse>,
    pub any_attribute: Option<Wildcard>,
    pub(super) children: OnceLock<Vec<Child>>,
}

impl Type {
    pub(super) fn complex() -> Self {
        Self { base: Some(TypeId::ANY), is_complex: true, ..Self::default() }
    }

    pub(super) fn simple(base: TypeId, simple: Simple) -> Self {
        Self { base: Some(base), simple: Some(simple), ..Self::default() }
    }

    /// A type that allows anything.
    pub(super) fn open() -> Self {
        let (particle, any_attribute) = (Some(Particle::ANYTHING), Some(Wildcard::LAX));
        Self { particle, any_attribute, mixed: true, ..Self::complex() }
    }

    /// Whether it has an `xsd:any`, so that it may have children that it does not declare.
    pub fn has_wildcard(&self) -> bool {
        self.particle.as_ref().is_some_and(|particle| particle.wildcard(&|_| true).is_some())
    }

    /// The `xsd:any` that lets in a child of this name.
    pub fn wildcard_for(&self, name: Name) -> Option<&Wildcard> {
        self.particle.as_ref()?.wildcard(&|wildcard| wildcard.allows(name))
    }
}

/// An element that a type may hold, with how often it can occur there in all.
#[derive(Clone, Copy, Debug)]
pub struct Child {
    pub name: Name,
    pub element: ElementId,
    pub min: u32,
    pub max: u32,
}

impl Child {
    /// Whether every valid parent that is not nil has one.
    pub fn is_promised(&self) -> bool {
        self.min > 0
    }
}

#[derive(Clone, Debug)]
pub struct AttributeUse {
    pub name: Name,
    pub ty: TypeId,
    pub required: bool,
    pub fixed: Option<Text>,
    pub default: Option<Text>,
}

/// A piece of a content model, with how often it occurs.
#[derive(Clone, Debug)]
pub struct Particle {
    pub min: u32,
    pub max: u32,
    pub term: Term,
}

#[derive(Clone, Debug)]
pub enum Term {
    Element(ElementId),
    Any(Wildcard),
    Group(Compositor, Arc<[Particle]>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compositor {
    Sequence,
    Choice,
    All,
}

impl Particle {
    pub(super) const ANYTHING: Self =
        Self { min: 0, max: UNBOUNDED, term: Term::Any(Wildcard::LAX) };

    pub(super) fn once(term: Term) -> Self {
        Self { min: 1, max: 1, term }
    }

    /// The particles directly inside it.
    pub fn members(&self) -> &[Particle] {
        match &self.term {
            Term::Group(_, members) => members,
            _ => &[],
        }
    }

    /// Whether no elements at all match it.
    pub fn is_emptiable(&self) -> bool {
        self.min == 0
            || match &self.term {
                Term::Group(Compositor::Choice, members) => members.iter().any(Self::is_emptiable),
                Term::Group(_, members) => members.iter().all(Self::is_emptiable),
                _ => false,
            }
    }

    fn wildcard(&self, accept: &impl Fn(&Wildcard) -> bool) -> Option<&Wildcard> {
        match &self.term {
            Term::Any(wildcard) => Some(wildcard).filter(|wildcard| accept(wildcard)),
            _ => self.members().iter().find_map(|member| member.wildcard(accept)),
        }
    }
}

/// An `xsd:any` or `xsd:anyAttribute`.
#[derive(Clone, Debug)]
pub struct Wildcard {
    /// The namespaces that it allows or, if it `excludes`, those that it does not.
    pub namespaces: Vec<String>,
    pub excludes: bool,
    pub processing: Processing,
}

/// Whether what a wildcard lets in must be declared, is checked if declared, or is not checked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Processing {
    Strict,
    Lax,
    Skip,
}

impl Wildcard {
    pub(super) const LAX: Self =
        Self { namespaces: Vec::new(), excludes: true, processing: Processing::Lax };

    pub fn allows(&self, name: Name) -> bool {
        self.namespaces.iter().any(|namespace| namespace == name.namespace()) != self.excludes
    }
}

/// Two global definitions of one name. The first is used, unless the second is a redefinition.
#[derive(Clone, Debug)]
pub struct Duplicate {
    /// `element`, `type`, `attribute`, `group` or `attributeGroup`.
    pub kind: &'static str,
    pub name: Name,
    pub first: Place,
    pub second: Place,
}
