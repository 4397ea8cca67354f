//! Faults within a process.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

use super::model::Shape;
use crate::xml::{Element, Name, Node, Text, ns};
use crate::{soap, wsdl, xpath};

pub const AMBIGUOUS_RECEIVE: &str = "ambiguousReceive";
pub const COMPLETION_CONDITION_FAILURE: &str = "completionConditionFailure";
pub const CONFLICTING_RECEIVE: &str = "conflictingReceive";
pub const CONFLICTING_REQUEST: &str = "conflictingRequest";
pub const CORRELATION_VIOLATION: &str = "correlationViolation";
pub const INVALID_BRANCH_CONDITION: &str = "invalidBranchCondition";
pub const INVALID_EXPRESSION_VALUE: &str = "invalidExpressionValue";
pub const INVALID_VARIABLES: &str = "invalidVariables";
pub const JOIN_FAILURE: &str = "joinFailure";
pub const MISMATCHED_ASSIGNMENT_FAILURE: &str = "mismatchedAssignmentFailure";
pub const MISSING_REPLY: &str = "missingReply";
pub const MISSING_REQUEST: &str = "missingRequest";
pub const SCOPE_INITIALIZATION_FAILURE: &str = "scopeInitializationFailure";
pub const SELECTION_FAILURE: &str = "selectionFailure";
pub const SUB_LANGUAGE_EXECUTION_FAULT: &str = "subLanguageExecutionFault";
pub const UNINITIALIZED_PARTNER_ROLE: &str = "uninitializedPartnerRole";
pub const UNINITIALIZED_VARIABLE: &str = "uninitializedVariable";
pub const UNSUPPORTED_REFERENCE: &str = "unsupportedReference";
pub const XSLT_INVALID_SOURCE: &str = "xsltInvalidSource";
pub const XSLT_STYLESHEET_NOT_FOUND: &str = "xsltStylesheetNotFound";

static STANDARD: LazyLock<[Name; 20]> = LazyLock::new(|| {
    [
        UNINITIALIZED_VARIABLE,
        SELECTION_FAILURE,
        MISSING_REPLY,
        AMBIGUOUS_RECEIVE,
        COMPLETION_CONDITION_FAILURE,
        CONFLICTING_RECEIVE,
        CONFLICTING_REQUEST,
        CORRELATION_VIOLATION,
        INVALID_BRANCH_CONDITION,
        INVALID_EXPRESSION_VALUE,
        INVALID_VARIABLES,
        JOIN_FAILURE,
        MISMATCHED_ASSIGNMENT_FAILURE,
        MISSING_REQUEST,
        SCOPE_INITIALIZATION_FAILURE,
        SUB_LANGUAGE_EXECUTION_FAULT,
        UNINITIALIZED_PARTNER_ROLE,
        UNSUPPORTED_REFERENCE,
        XSLT_INVALID_SOURCE,
        XSLT_STYLESHEET_NOT_FOUND,
    ]
    .map(|local| Name::new(ns::BPEL, local))
});

#[derive(Clone)]
pub struct Fault(Arc<FaultValue>);

pub struct FaultValue {
    pub name: Name,
    pub data: Option<(Node, Shape)>,
    /// What went wrong, for people. No process can read it, and no message carries it.
    pub cause: String,
}

impl Fault {
    pub fn new(name: Name, data: Option<(Node, Shape)>) -> Self {
        Self(Arc::new(FaultValue { name, data, cause: String::new() }))
    }

    #[cold]
    pub(super) fn standard(local: &'static str, cause: impl Into<String>) -> Self {
        let name = STANDARD
            .iter()
            .find(|name| name.local() == local)
            .expect("every standard fault is listed");
        Self(Arc::new(FaultValue { name: *name, data: None, cause: cause.into() }))
    }

    /// What using a partner link raises if nobody gave it an address.
    pub fn no_address(link: Name) -> Self {
        Self::standard(
            UNINITIALIZED_PARTNER_ROLE,
            format!("the partner link `{link}` has no usable address"),
        )
    }

    /// What the open requests of an instance get when it exits.
    pub(super) fn terminated() -> Self {
        static NAME: LazyLock<Name> =
            LazyLock::new(|| Name::new("urn:bpelmorph", "processTerminated"));
        Self::new(*NAME, None)
    }

    /// The fault that a partner's answer to an operation raises.
    pub fn of_partner(
        fault: &soap::Fault,
        operation: &wsdl::Operation,
        contracts: &wsdl::Contracts,
    ) -> Self {
        let (name, data) = fault.in_process(operation);
        if operation.fault(name).is_none()
            && let Some(system_fault) = Self::of_system(&fault.reason, contracts)
        {
            return system_fault;
        }
        let data = match data {
            soap::FaultData::None => None,
            soap::FaultData::Message(data, message) => {
                Some((data.into(), Shape::Message(message.clone())))
            }
            soap::FaultData::Element(data) => {
                let declared = contracts.schema.element(data.name());
                let shape = Shape::Element(
                    data.name(),
                    declared.map_or(crate::schema::Declared::ANY, Into::into),
                );
                Some((data.into(), shape))
            }
        };
        Self(Arc::new(FaultValue { name, data, cause: fault.reason.to_string() }))
    }

    /// What OpenESB makes of an undeclared fault, in a process that knows its namespace.
    fn of_system(reason: &Text, contracts: &wsdl::Contracts) -> Option<Self> {
        static NAMES: LazyLock<[Name; 2]> = LazyLock::new(|| {
            ["systemFault", "faultMessage"].map(|local| Name::new(wsdl::OPEN_ESB_FAULTS, local))
        });
        let message = contracts.messages.get(&NAMES[1])?;
        let parts = message.parts.iter().map(|part| Element::leaf(part.name, reason.clone()));
        Some(Self::new(
            NAMES[0],
            Some((soap::literal(parts).into(), Shape::Message(message.clone()))),
        ))
    }

    /// The fault as a client receives it.
    pub fn to_soap(&self) -> soap::Fault {
        let data = self.data.as_ref().map(|(node, _)| match node {
            Node::Element(element) => element.clone(),
            text => Element::leaf(Name::unqualified("data"), text.text()),
        });
        soap::Fault::of_process(self.name, data.as_ref())
    }

    /// Whether `exitOnStandardFault` applies to it.
    pub(super) fn causes_exit(&self) -> bool {
        STANDARD.contains(&self.name) && self.name.local() != JOIN_FAILURE
    }

    fn identity(&self) -> (Name, Option<&Node>) {
        (self.name, self.data.as_ref().map(|data| &data.0))
    }
}

impl std::ops::Deref for Fault {
    type Target = FaultValue;

    fn deref(&self) -> &FaultValue {
        &self.0
    }
}

impl From<xpath::Error> for Fault {
    fn from(error: xpath::Error) -> Self {
        Self::standard(error.code().unwrap_or(SUB_LANGUAGE_EXECUTION_FAULT), error.to_string())
    }
}

impl From<Fault> for xpath::Error {
    fn from(fault: Fault) -> Self {
        Self::coded(fault.name.local(), fault.cause.clone())
    }
}

impl PartialEq for Fault {
    fn eq(&self, other: &Self) -> bool {
        let message = |fault: &Self| match &fault.data {
            Some((_, Shape::Message(message))) => Some(message.name),
            _ => None,
        };
        self.identity() == other.identity() && message(self) == message(other)
    }
}

impl Eq for Fault {}

impl Hash for Fault {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.identity().hash(state);
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let colon = if self.cause.is_empty() { "" } else { ": " };
        write!(f, "{}{colon}{}", self.name.local(), self.cause)
    }
}

impl fmt::Debug for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
