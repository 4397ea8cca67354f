//! Between SOAP faults and the faults of a process.

use std::sync::Arc;

use super::{Headers, Style, Version, literal, literal_name, to_message, wire};
use crate::wsdl::{DeclaredFault, Message, Operation};
use crate::xml::{Element, Name, Text, ns};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    /// As SOAP 1.1 spells it.
    pub code: Name,
    pub reason: Text,
    /// A literal that holds the children of `detail`.
    pub detail: Element,
}

/// What a partner's fault carries into the process.
#[derive(Clone, Debug)]
pub enum FaultData<'a> {
    None,
    /// A fault that the operation declares.
    Message(Element, &'a Arc<Message>),
    /// The detail of a fault that it does not.
    Element(Element),
}

impl Fault {
    /// A fault that blames the sender of a request.
    pub fn client(reason: impl Into<Text>) -> Self {
        Self::bare(Name::new(ns::SOAP_11, "Client"), reason.into())
    }

    /// A fault that blames the receiver.
    pub fn server(reason: impl Into<Text>) -> Self {
        Self::bare(Name::new(ns::SOAP_11, "Server"), reason.into())
    }

    fn bare(code: Name, reason: Text) -> Self {
        Self { code, reason, detail: Element::new(literal_name(), []) }
    }

    /// What a client sees of a process's fault, whose data is a message or an element.
    pub fn of_process(name: Name, data: Option<&Element>) -> Self {
        let detail = match data {
            Some(message) if message.name() == literal_name() => {
                literal(message.elements().cloned())
            }
            element => literal(element.cloned()),
        };
        Self { code: name, reason: name.local().into(), detail }
    }

    /// The name and data with which a process sees this answer to an operation.
    ///
    /// SOAP does not name the WSDL fault, so the detail tells it, and the code decides among faults
    /// that fit alike. An undeclared fault is named after its detail's element, or else its code.
    pub fn in_process<'a>(&self, operation: &'a Operation) -> (Name, FaultData<'a>) {
        let first = self.detail.elements().next();
        let evidence = |fault: &DeclaredFault| {
            let parts = || fault.message.parts.iter().map(|part| part.element_name());
            let found = first.map(Element::name);
            let is_exact = parts().any(|part| Some(part) == found);
            let is_alike = |name: Name| found.is_some_and(|found| found.local() == name.local());
            let is_named =
                is_alike(fault.name) && fault.message.parts.iter().all(|part| part.is_typed());
            (is_exact, parts().any(is_alike) || is_named, self.code == fault.name)
        };
        let likeliest = operation.faults.iter().rev().max_by_key(|fault| evidence(fault));
        match (likeliest.filter(|fault| evidence(fault) != (false, false, false)), first) {
            (Some(fault), None) if !fault.message.parts.is_empty() => (fault.name, FaultData::None),
            (Some(DeclaredFault { name, message }), _) => {
                let data =
                    to_message(self.detail.clone(), &Headers::default(), message, Style::Document);
                (*name, FaultData::Message(data, message))
            }
            (None, Some(element)) => (element.name(), FaultData::Element(element.clone())),
            (None, None) => (self.code, FaultData::None),
        }
    }

    /// What BPELUnit's expressions see: a literal that holds the `Fault` element.
    pub fn view(&self) -> Element {
        literal([wire::fault_element(self, Version::Soap11)])
    }
}
