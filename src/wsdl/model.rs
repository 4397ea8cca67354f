//! WSDL definitions, with their references to one another resolved.

use std::sync::Arc;

use crate::diagnostic::Place;
use crate::schema::{Declared, Schema, TypeId};
use crate::xml::{Document, Name, Tag, TagId};

#[derive(Debug)]
pub struct Message {
    pub name: Name,
    pub parts: Vec<Part>,
    /// The type of its data as a whole, whose children are the parts.
    pub ty: TypeId,
    pub(super) rpc_ty: TypeId,
    pub place: Place,
}

impl Message {
    /// The type of its literal.
    pub fn literal_type(&self, style: Style) -> TypeId {
        if style == Style::Rpc { self.rpc_ty } else { self.ty }
    }

    /// A part's position, which is also its position among the children of a message's data.
    pub fn part_index(&self, name: &str) -> Option<usize> {
        self.parts.iter().position(|part| part.name.local() == name)
    }

    pub fn part(&self, name: &str) -> Option<&Part> {
        self.part_index(name).map(|index| &self.parts[index])
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// In no namespace.
    pub name: Name,
    pub content: Content,
    /// [`Declared::ANY`] if the schemas lack what `content` names.
    pub declared: Declared,
}

impl Part {
    /// The name of the element that stands for this part in a message's data.
    #[inline]
    pub fn element_name(&self) -> Name {
        match self.content {
            Content::Element(element) => element,
            Content::Type(_) => self.name,
        }
    }

    #[inline]
    pub fn is_typed(&self) -> bool {
        matches!(self.content, Content::Type(_))
    }
}

/// How a part or a property is declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Content {
    Element(Name),
    Type(Name),
}

impl Content {
    pub fn declared(self, schema: &Schema) -> Option<Declared> {
        match self {
            Self::Element(name) => schema.element(name).map(Declared::Element),
            Self::Type(name) => schema.named_type(name).map(Declared::Type),
        }
    }
}

#[derive(Debug)]
pub struct PortType {
    pub name: Name,
    /// Those that start with an input, overloaded ones included.
    pub operations: Vec<Arc<Operation>>,
    /// The notification and solicit-response operations, which WS-BPEL forbids.
    pub output_first: Vec<Place>,
    pub place: Place,
}

impl PortType {
    pub fn operation(&self, name: &str) -> Option<&Arc<Operation>> {
        self.operations.iter().find(|operation| operation.name == name)
    }
}

#[derive(Debug)]
pub struct Operation {
    /// Interned.
    pub name: &'static str,
    pub port_type: Name,
    pub input: Arc<Message>,
    /// None for a one-way operation.
    pub output: Option<Arc<Message>>,
    pub faults: Vec<DeclaredFault>,
    pub place: Place,
}

impl Operation {
    pub fn fault(&self, name: Name) -> Option<&DeclaredFault> {
        self.faults.iter().find(|fault| fault.name == name)
    }
}

#[derive(Debug)]
pub struct DeclaredFault {
    /// In the port type's namespace, as WS-BPEL names it.
    pub name: Name,
    pub message: Arc<Message>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Version {
    #[default]
    Soap11,
    Soap12,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Style {
    #[default]
    Document,
    Rpc,
}

#[derive(Debug)]
pub struct Binding {
    pub name: Name,
    pub port_type: Arc<PortType>,
    /// None if it is not a SOAP binding.
    pub version: Option<Version>,
    /// One for each operation of the port type.
    pub operations: Vec<BoundOperation>,
    pub place: Place,
}

impl Binding {
    pub fn operation(&self, name: &str) -> Option<&BoundOperation> {
        self.operations.iter().find(|bound| bound.operation.name == name)
    }

    pub(super) fn preference(&self) -> u8 {
        self.version.map_or(u8::MAX, |version| version as u8)
    }
}

/// An operation, and how its messages travel.
#[derive(Clone, Debug)]
pub struct BoundOperation {
    pub operation: Arc<Operation>,
    /// The `soapAction`; empty if there is none.
    pub action: String,
    pub input: Layout,
    pub output: Layout,
}

impl BoundOperation {
    /// An operation with no SOAP binding travels as RPC if a part is declared by type.
    pub fn unbound(operation: Arc<Operation>) -> Self {
        let messages = std::iter::once(&operation.input).chain(&operation.output);
        let is_rpc = messages.flat_map(|message| &message.parts).any(Part::is_typed);
        let layout = |suffix| Layout {
            wrapper: is_rpc.then(|| wrapper(operation.port_type.namespace(), &operation, suffix)),
            ..Layout::default()
        };
        Self { action: String::new(), input: layout(""), output: layout("Response"), operation }
    }
}

pub(super) fn wrapper(namespace: &str, operation: &Operation, suffix: &str) -> Name {
    Name::new(namespace, &format!("{}{suffix}", operation.name))
}

/// Where a message's parts go in an envelope. The default is document style with no headers.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// The element around the parts, in RPC style.
    pub wrapper: Option<Name>,
    /// The positions of the message's parts that travel as headers.
    pub header_parts: Vec<usize>,
    /// Whether it says `use="encoded"`.
    pub is_encoded: bool,
}

impl Layout {
    #[inline]
    pub fn style(&self) -> Style {
        if self.wrapper.is_some() { Style::Rpc } else { Style::Document }
    }
}

#[derive(Debug)]
pub struct Service {
    pub name: Name,
    pub ports: Vec<Port>,
    pub place: Place,
}

impl Service {
    pub fn port(&self, name: &str) -> Option<&Port> {
        self.ports.iter().find(|port| port.name == name)
    }
}

#[derive(Debug)]
pub struct Port {
    pub service: Name,
    pub name: String,
    pub binding: Arc<Binding>,
    /// As written, so perhaps a placeholder; empty if there is none.
    pub address: String,
    pub place: Place,
}

#[derive(Debug)]
pub struct PartnerLinkType {
    pub name: Name,
    pub roles: Vec<Role>,
    pub place: Place,
}

impl PartnerLinkType {
    pub fn role(&self, name: &str) -> Option<&Role> {
        self.roles.iter().find(|role| role.name == name)
    }
}

#[derive(Debug)]
pub struct Role {
    pub name: String,
    pub port_type: Arc<PortType>,
}

#[derive(Debug)]
pub struct Property {
    pub name: Name,
    pub content: Content,
    pub place: Place,
}

/// The type of the variables that an alias applies to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    Message(Name),
    Element(Name),
    Type(Name),
}

#[derive(Debug)]
pub struct PropertyAlias {
    pub property: Name,
    pub holder: Holder,
    pub part: Option<String>,
    pub(super) document: Document,
    pub(super) id: TagId,
}

impl PropertyAlias {
    pub fn tag(&self) -> Tag<'_> {
        self.document.tag(self.id)
    }

    /// Its `query` child, unless that is missing or blank.
    pub fn query(&self) -> Option<Tag<'_>> {
        self.tag().tags().find(|tag| tag.local() == "query" && !tag.text().trim().is_empty())
    }
}
