//! Messages as they travel between a process and its partners.
//!
//! The same content has three shapes. A *message*, in the engine, has one child for each WSDL
//! part. A *literal* has what BPELUnit shows: the children of the SOAP body, or the RPC parts.
//! Both are an element named `literalData`, and usually one and the same tree. The third is bytes.

pub mod client;
mod dispatch;
mod fault;
mod parts;
mod wire;

use std::sync::{Arc, LazyLock};

pub use dispatch::recognise;
pub use fault::{Fault, FaultData};
pub use parts::{fits, to_envelope, to_literal, to_message};
pub use wire::{content_type, read, unwrap, write};

pub use crate::wsdl::{Layout, Style, Version};
use crate::xml::{Element, Name, Node};

static LITERAL: LazyLock<Name> = LazyLock::new(|| Name::unqualified("literalData"));

/// The name of every message and literal.
#[inline]
pub fn literal_name() -> Name {
    *LITERAL
}

/// A literal or a message with these children.
pub fn literal(children: impl IntoIterator<Item = impl Into<Node>>) -> Element {
    Element::new(literal_name(), children.into_iter().map(Into::into))
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Payload {
    /// A literal.
    Data(Element),
    Fault(Arc<Fault>),
}

impl Payload {
    /// What BPELUnit's expressions see.
    pub fn view(&self) -> Element {
        match self {
            Self::Data(literal) => literal.clone(),
            Self::Fault(fault) => fault.view(),
        }
    }
}

/// The header blocks of an envelope, in one word.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Headers(Option<Element>);

impl Headers {
    pub fn iter(&self) -> impl Iterator<Item = &Element> + Clone {
        self.0.iter().flat_map(Element::elements)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn push(&mut self, block: Element) {
        let holder = self.0.get_or_insert_with(|| Element::new(literal_name(), []));
        holder.edit_children(|blocks| blocks.push(block.into()));
    }

    /// Adds the WS-Addressing `RelatesTo` that answers a request's `MessageID`, if it has one.
    pub fn relate_to(&mut self, request: &Self) {
        if let Some(id) = request.addressing("MessageID") {
            self.push(Element::leaf(Name::new(id.name().namespace(), "RelatesTo"), id.text()));
        }
    }

    /// A header of any version of WS-Addressing.
    pub fn addressing(&self, local: &str) -> Option<&Element> {
        self.iter().find(|block| block.name().local() == local && is_addressing(block.name()))
    }
}

/// Whether a name is of any version of WS-Addressing.
pub fn is_addressing(name: Name) -> bool {
    name.namespace().ends_with("/addressing")
}

impl FromIterator<Element> for Headers {
    fn from_iter<I: IntoIterator<Item = Element>>(blocks: I) -> Self {
        let mut blocks = blocks.into_iter().peekable();
        Self(blocks.peek().is_some().then(|| literal(blocks)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Envelope {
    pub headers: Headers,
    pub payload: Payload,
}

impl From<Payload> for Envelope {
    #[inline]
    fn from(payload: Payload) -> Self {
        Self { headers: Headers::default(), payload }
    }
}

/// An envelope around a literal.
impl From<Element> for Envelope {
    #[inline]
    fn from(literal: Element) -> Self {
        Payload::Data(literal).into()
    }
}

impl From<Fault> for Envelope {
    fn from(fault: Fault) -> Self {
        Payload::Fault(Arc::new(fault)).into()
    }
}

#[cfg(test)]
mod tests;
