//! A process with its contracts, and the look-ups that need both.

use std::path::Path;
use std::sync::Arc;

use super::{Declaration, Dialect, Evidence, declarations, refusal, scoping};
use crate::diagnostic::{Diagnostic, Place, Result};
use crate::files::Files;
use crate::schema::Declared;
use crate::wsdl::{
    Content, Contracts, Holder, Message, Operation, PortType, Property, PropertyAlias, Table,
};
use crate::xml::{Document, Name, Tag};
use crate::xpath::syntax::{self, Expr};

/// An executable process. Cloning it is cheap.
#[derive(Clone)]
pub struct Process {
    pub document: Document,
    pub contracts: Arc<Contracts>,
    pub files: Files,
    pub dialect: Dialect,
    pub evidence: Evidence,
}

#[derive(Clone, Debug)]
pub enum VariableType {
    Message(Arc<Message>),
    Element(Name),
    Type(Name),
}

impl VariableType {
    /// What identifies the type.
    pub fn holder(&self) -> Holder {
        match self {
            Self::Message(message) => Holder::Message(message.name),
            Self::Element(name) => Holder::Element(*name),
            Self::Type(name) => Holder::Type(*name),
        }
    }
}

impl PartialEq for VariableType {
    fn eq(&self, other: &Self) -> bool {
        self.holder() == other.holder()
    }
}

impl From<Content> for VariableType {
    fn from(content: Content) -> Self {
        match content {
            Content::Element(name) => Self::Element(name),
            Content::Type(name) => Self::Type(name),
        }
    }
}

impl Process {
    /// Reads a process and what it imports. With no dialect given, it is inferred. What cannot be
    /// run at all is refused here; static errors are left for [`rules`](super::rules) to list.
    pub fn load(path: &Path, dialect: Option<Dialect>) -> Result<Self> {
        Self::new(Document::read(path)?, dialect)
    }

    /// Like [`load`](Self::load), for a document that is already parsed.
    pub fn new(document: Document, dialect: Option<Dialect>) -> Result<Self> {
        refusal::check_language(document.root())?;
        let folder = document.file().path.parent().filter(|folder| *folder != Path::new(""));
        let files = Files::new(folder.unwrap_or(Path::new(".")));
        let contracts = Arc::new(Contracts::imported_by(document.root(), &files));
        let (dialect, evidence) = match dialect {
            Some(dialect) => (dialect, Evidence::Chosen),
            None => Dialect::infer(&document, &contracts.documents, &files),
        };
        let process = Self { document, contracts, files, dialect, evidence };
        refusal::check_imports(&process)?;
        Ok(process)
    }

    /// A variant of this process, with the same contracts and dialect.
    pub fn with_document(&self, document: Document) -> Self {
        let (contracts, files) = (self.contracts.clone(), self.files.clone());
        Self { document, contracts, files, dialect: self.dialect, evidence: self.evidence.clone() }
    }

    pub fn root(&self) -> Tag<'_> {
        self.document.root()
    }

    /// The declaration of a variable that a tag uses.
    pub fn variable<'a>(&self, at: Tag<'a>, name: &str) -> Result<Declaration<'a>> {
        scoping::variable(at, name).ok_or_else(|| {
            let mut everywhere = super::walk(at.document().root()).filter_map(Declaration::of);
            let is_an_events = |other: Declaration| {
                other.name == name && matches!(other.tag.local(), "onEvent" | "fromPart")
            };
            let rule = if everywhere.any(is_an_events) { "SA00095" } else { "UNDECLARED" };
            let known = scoping::visible_variables(at).map(|declaration| declaration.name);
            at.error(format!("there is no variable `{name}` here")).rule(rule).suggest(name, known)
        })
    }

    /// The type of a variable. An element or a type that the schemas lack is not an error here.
    pub fn variable_type(&self, declaration: Declaration) -> Result<VariableType> {
        let tag = declaration.tag;
        let (message, element, rule) = match tag.local() {
            "forEach" => {
                return Ok(VariableType::Type(Name::new(crate::xml::ns::XSD, "unsignedInt")));
            }
            "fromPart" => {
                let event = tag.ancestors().nth(1).unwrap_or(tag);
                let input = &self.operation(event)?.input;
                let index = part_index(input, tag, tag.required("part")?, "SA00053")?;
                return Ok(input.parts[index].content.into());
            }
            "catch" => ("faultMessageType", "faultElement", "SA00081"),
            "onEvent" => ("messageType", "element", "SA00090"),
            _ => ("messageType", "element", "SA00025"),
        };
        if tag.attribute(message).is_some() {
            let message = defined(tag, message, "message", &self.contracts.messages)?;
            return Ok(VariableType::Message(message.clone()));
        }
        let untyped = || tag.error(format!("the variable `{}` needs a type", declaration.name));
        let element = tag.qname(element)?.map(VariableType::Element);
        element.or(tag.qname("type")?.map(VariableType::Type)).ok_or_else(|| untyped().rule(rule))
    }

    /// The type of the variable that a tag knows by this name.
    pub fn type_of(&self, at: Tag, variable: &str) -> Result<VariableType> {
        self.variable_type(self.variable(at, variable)?)
    }

    /// What the schemas say of a variable's value, if they have its type.
    pub fn declared(&self, of_type: &VariableType) -> Option<Declared> {
        let schema = &self.contracts.schema;
        match of_type {
            VariableType::Message(message) => Some(message.ty.into()),
            VariableType::Element(name) => Content::Element(*name).declared(schema),
            VariableType::Type(name) => Content::Type(*name).declared(schema),
        }
    }

    /// The position of a part in a variable's message.
    pub fn part(&self, at: Tag, variable: &str, part: &str) -> Result<usize> {
        match self.type_of(at, variable)? {
            VariableType::Message(message) => part_index(&message, at, part, "UNDECLARED"),
            _ => Err(at
                .error(format!("`{variable}` is not a message, so it has no part `{part}`"))
                .rule("SA00034")),
        }
    }

    /// The `partnerLink` declaration that a tag's `partnerLink` attribute names.
    pub fn partner_link<'a>(&self, user: Tag<'a>) -> Result<Tag<'a>> {
        let name = user.required("partnerLink")?;
        scoping::partner_link(user, name).ok_or_else(|| {
            let links = user.ancestors().flat_map(|outer| declarations(outer, "partnerLink"));
            let message = format!("there is no partner link `{name}` here");
            let error = user.place_of("partnerLink").error(message).rule("SA00010");
            error.suggest(name, links.filter_map(|link| link.attribute("name")))
        })
    }

    /// The port type of a partner link's `myRole` or `partnerRole`, if it has that role.
    pub fn port_type(&self, link: Tag, role: &str) -> Result<Option<&Arc<PortType>>> {
        let types = &self.contracts.partner_link_types;
        let link_type = defined(link, "partnerLinkType", "partner link type", types)?;
        let Some(name) = link.attribute(role) else { return Ok(None) };
        let missing = || {
            let message = format!("{} has no role `{name}` with a port type", link_type.name);
            let known = link_type.roles.iter().map(|role| &role.name);
            link.place_of(role).error(message).rule("SA00010").suggest(name, known)
        };
        Ok(Some(&link_type.role(name).ok_or_else(missing)?.port_type))
    }

    /// The operation of a `receive`, `reply`, `invoke`, `onMessage` or `onEvent`, found through
    /// its partner link's role and not through its `portType` attribute.
    pub fn operation(&self, tag: Tag) -> Result<&Arc<Operation>> {
        let role = if tag.local() == "invoke" { "partnerRole" } else { "myRole" };
        let link = self.partner_link(tag)?;
        let port_type = self.port_type(link, role)?.ok_or_else(|| {
            let name = link.attribute("name").unwrap_or_default();
            let rule = if tag.local() == "onEvent" { "SA00084" } else { "SA00010" };
            let message = format!("the partner link `{name}` needs a `{role}`");
            tag.place_of("partnerLink").error(message).rule(rule)
        })?;
        let name = tag.required("operation")?;
        port_type.operation(name).ok_or_else(|| {
            let message = format!("{} has no usable operation `{name}`", port_type.name);
            let known = port_type.operations.iter().map(|operation| operation.name);
            let error = tag.place_of("operation").error(message).rule("SA00010");
            let is_within = |place: &Place| Arc::ptr_eq(&place.file, &port_type.place.file);
            let mut flaws = self.contracts.flaws.iter();
            match flaws
                .find_map(|flaw| Some((flaw.place.as_ref().filter(|it| is_within(it))?, flaw)))
            {
                Some((place, flaw)) => error.help(format!("at {place:?}, {}", flaw.message)),
                None => error.suggest(name, known),
            }
        })
    }

    /// The properties of a `correlationSet`.
    pub fn properties(&self, set: Tag) -> Result<Vec<&Arc<Property>>> {
        let names = set.required("properties")?.split_ascii_whitespace();
        names.map(|name| self.property(set, name)).collect()
    }

    /// The property that a QName at a tag names.
    pub fn property(&self, at: Tag, qname: &str) -> Result<&Arc<Property>> {
        let name = at.expand(qname).map_err(|error| error.at(at.place()))?;
        look_up(name, "property", &self.contracts.properties).map_err(|error| error.at(at.place()))
    }

    /// Where variables of a type hold a property. An error is placed at the tag.
    pub fn alias(&self, at: Tag, property: Name, holder: Holder) -> Result<&PropertyAlias> {
        self.contracts.alias(property, holder).ok_or_else(|| {
            let (Holder::Message(name) | Holder::Element(name) | Holder::Type(name)) = holder;
            let message = format!("the property {property} has no alias for {name}");
            at.error(message).rule("SA00021").help("add a `propertyAlias` to the WSDL")
        })
    }
}

fn part_index(message: &Message, at: Tag, part: &str, rule: &'static str) -> Result<usize> {
    message.part_index(part).ok_or_else(|| {
        let error = at.error(format!("the message {} has no part `{part}`", message.name));
        error.rule(rule).suggest(part, message.parts.iter().map(|part| part.name.local()))
    })
}

fn defined<'a, T>(
    tag: Tag,
    attribute: &str,
    kind: &str,
    table: &'a Table<T>,
) -> Result<&'a Arc<T>> {
    let found = look_up(tag.required_qname(attribute)?, kind, table);
    found.map_err(|error| error.at(tag.place_of(attribute)))
}

fn look_up<'a, T>(name: Name, kind: &str, table: &'a Table<T>) -> Result<&'a Arc<T>> {
    table.get(&name).ok_or_else(|| {
        let error = Diagnostic::new(format!("no imported file defines the {kind} {name}"));
        error.rule("SA00010").suggest(&name.to_string(), table.keys().map(Name::to_string))
    })
}

/// Parses the XPath that is a tag's text.
pub fn expression(tag: Tag) -> Result<Expr> {
    syntax::parse(&tag.text()).map_err(|error| {
        let error = tag.place_in_text(error.span).error(error.message).rule("XPATH");
        match super::xpath2::is_labelled(tag) {
            true => {
                error.help("of XPath 2.0 only functions are supported: keep to the syntax of 1.0")
            }
            false => error,
        }
    })
}

/// Divides XPath's `variable.part` into its two names. As on ODE, `variable.` has no part.
pub fn split_variable(name: &str) -> (&str, Option<&str>) {
    name.split_once('.')
        .map_or((name, None), |(variable, part)| (variable, Some(part).filter(|it| !it.is_empty())))
}
