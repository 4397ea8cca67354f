//! The compiled form of a process. Activities refer to each other by id, so that a patch can
//! replace one without touching the rest.

use std::sync::Arc;

use ecow::EcoString;

use super::Route;
use crate::schema::{Declared, TypeId};
use crate::xml::{Name, Node, TagId};
use crate::xpath::XPath;
use crate::{vendor, wsdl, xslt};

/// The number of an activity or a condition in a program.
pub type Id = u32;

/// The process itself, which is a scope.
pub const PROCESS: Id = 0;
/// The `compensate` that default handlers run.
pub const DEFAULT_COMPENSATE: Id = 1;

#[derive(Clone, Default)]
pub struct Activity {
    pub links: Option<Box<Links>>,
    pub kind: Kind,
}

#[derive(Clone, Default)]
#[repr(u8)]
pub enum Kind {
    #[default]
    Empty,
    Exit,
    Rethrow,
    Throw {
        name: Name,
        data: Option<Box<Variable>>,
    },
    /// `assign` and `validate`.
    Assign {
        copies: Box<[Copy]>,
        validated: Box<[Variable]>,
    },
    Reply(Box<Reply>),
    Invoke(Box<Invoke>),
    /// `pick`; and `receive` and `wait`, which have one event with no body.
    Pick(Events),
    Sequence(Box<[Id]>),
    Flow(Box<[Id]>),
    /// An `else` has no condition.
    If(Box<[(Option<Condition>, Id)]>),
    /// `while`, or `repeatUntil`.
    Loop {
        condition: Box<Condition>,
        body: Id,
        is_until: bool,
    },
    ForEach(Box<ForEach>),
    Scope(Box<Scope>),
    /// `compensate`, or `compensateScope` with its target.
    Compensate(Option<Id>),
}

/// Where a variable, partner link, correlation set or link keeps its value: at this index in the
/// nearest running `owner`, which is a scope or a flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot {
    pub owner: Id,
    pub index: u32,
}

#[derive(Clone)]
pub struct Variable {
    pub slot: Slot,
    pub name: EcoString,
    pub shape: Shape,
}

/// What a variable holds.
#[derive(Clone)]
pub enum Shape {
    Message(Arc<wsdl::Message>),
    Element(Name, Declared),
    /// An element with the variable's own name.
    Complex(Name, TypeId),
    /// Text.
    Simple(TypeId),
}

#[derive(Clone)]
pub struct Expression {
    pub xpath: XPath,
    /// By their slots in the XPath.
    pub operands: Box<[Operand]>,
    pub functions: Box<[Function]>,
}

/// A variable, a message part or a link, as an expression reads it.
#[derive(Clone)]
pub struct Operand {
    pub slot: Slot,
    pub part: Option<usize>,
    pub view: View,
    pub name: EcoString,
}

/// The XPath type that a value takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum View {
    Node,
    Number,
    Boolean,
    Text,
}

#[derive(Clone)]
pub enum Function {
    Property(Location, View),
    /// A stylesheet, or the fault that using it raises.
    Transform(Result<xslt::Stylesheet, (&'static str, String)>, Box<[Name]>),
    Vendor(vendor::Function),
}

#[derive(Clone)]
pub struct Condition {
    pub id: Id,
    pub expression: Expression,
}

/// A variable, or something within it.
#[derive(Clone)]
pub struct Location {
    pub variable: Variable,
    pub part: Option<usize>,
    pub query: Option<Query>,
}

#[derive(Clone)]
pub struct Query {
    pub expression: Expression,
    /// The [origin](crate::xpath::NodeRef::origin) of the nodes that lie within the location.
    pub origin: u32,
    /// The steps to create when the query selects nothing, where the dialect does that.
    pub creates: Box<[NewStep]>,
}

#[derive(Clone)]
pub struct NewStep {
    pub name: Name,
    pub is_attribute: bool,
    pub position: Option<Expression>,
    /// The type of the element that it goes into.
    pub within: TypeId,
}

#[derive(Clone)]
pub struct Copy {
    pub tag: TagId,
    pub from: From,
    pub to: To,
    pub keeps_source_name: bool,
    pub ignores_missing_data: bool,
    pub splice: Option<Splice>,
}

/// An assign operation of Oracle's, which a [`Copy`] then stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Splice {
    Append,
    CopyList,
    InsertAfter,
    InsertBefore,
    Remove,
}

#[derive(Clone)]
pub enum From {
    Location(Location),
    Expression(Expression),
    Literal(Node),
    /// The endpoint of a partner link: the partner's, kept in the slot, or with none our own.
    Endpoint {
        link: usize,
        slot: Option<Slot>,
    },
}

#[derive(Clone)]
pub enum To {
    Location(Location),
    Endpoint(Slot),
}

#[derive(Clone)]
pub struct Links {
    pub targets: Box<[Slot]>,
    pub join: Option<Condition>,
    pub suppresses_failure: bool,
    pub sources: Box<[(Slot, Option<Condition>)]>,
}

/// How a message and variables exchange data.
#[derive(Clone)]
pub enum Transfer {
    Whole(Variable),
    /// Each part by its index; none if the activity names no variable.
    Parts(Box<[(usize, Variable)]>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Initiate {
    Yes,
    Join,
    No,
}

#[derive(Clone)]
pub struct Correlation {
    pub set: Slot,
    pub name: EcoString,
    pub initiate: Initiate,
    pub properties: Box<[Property]>,
}

/// Where a message holds a property.
#[derive(Clone)]
pub struct Property {
    pub part: usize,
    pub query: Option<Expression>,
    pub is_numeric: bool,
}

/// One message of an operation, coming in or going out.
#[derive(Clone)]
pub struct Traffic {
    pub message: Arc<wsdl::Message>,
    pub transfer: Transfer,
    pub correlations: Box<[Correlation]>,
}

/// What pairs a request with its reply.
#[derive(Clone, Copy)]
pub struct Exchange {
    pub route: Route,
    pub name: Slot,
    /// The scope that must not end while the request is open.
    pub holder: Id,
}

#[derive(Clone)]
pub struct Inbound {
    pub exchange: Exchange,
    pub link: Slot,
    pub request: Traffic,
    pub creates_instance: bool,
    pub body: Option<Id>,
}

#[derive(Clone)]
pub struct Reply {
    pub exchange: Exchange,
    pub response: Traffic,
    pub fault: Option<Name>,
}

#[derive(Clone)]
pub struct Invoke {
    pub route: Route,
    pub link: Slot,
    pub request: Traffic,
    pub response: Option<Traffic>,
}

#[derive(Clone)]
pub struct Alarm {
    /// A duration, or a deadline.
    pub first: Option<Expression>,
    pub is_deadline: bool,
    pub repeat: Option<Expression>,
    pub body: Option<Id>,
}

#[derive(Clone, Default)]
pub struct Events {
    pub messages: Box<[Inbound]>,
    pub alarms: Box<[Alarm]>,
}

#[derive(Clone)]
pub struct ForEach {
    pub first: Expression,
    pub last: Expression,
    pub branches: Option<Expression>,
    pub counts_only_successes: bool,
    pub is_parallel: bool,
    pub counter: Slot,
    pub body: Id,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub slots: usize,
    pub initialisers: Box<[Copy]>,
    pub body: Id,
    pub catches: Box<[Catch]>,
    pub catch_all: Option<Id>,
    pub compensation: Option<Id>,
    pub termination: Option<Id>,
    pub events: Events,
    pub is_isolated: bool,
    pub exits_on_standard_fault: bool,
}

#[derive(Clone)]
pub struct Catch {
    pub name: Option<Name>,
    pub variable: Option<Variable>,
    pub body: Id,
}

impl Transfer {
    pub fn variables(&self) -> impl Iterator<Item = &Variable> {
        let (whole, parts) = match self {
            Self::Whole(variable) => (Some(variable), &[][..]),
            Self::Parts(parts) => (None, &parts[..]),
        };
        whole.into_iter().chain(parts.iter().map(|part| &part.1))
    }
}

impl Events {
    pub fn bodies(&self) -> impl Iterator<Item = Id> {
        let messages = self.messages.iter().filter_map(|inbound| inbound.body);
        messages.chain(self.alarms.iter().filter_map(|alarm| alarm.body))
    }
}

impl Activity {
    /// The activities directly inside it, those of its handlers included.
    pub fn children(&self) -> Vec<Id> {
        match &self.kind {
            Kind::Sequence(children) | Kind::Flow(children) => children.to_vec(),
            Kind::If(branches) => branches.iter().map(|branch| branch.1).collect(),
            Kind::Loop { body, .. } => vec![*body],
            Kind::ForEach(each) => vec![each.body],
            Kind::Pick(events) => events.bodies().collect(),
            Kind::Scope(scope) => {
                let handlers = [scope.catch_all, scope.compensation, scope.termination];
                let catches = scope.catches.iter().map(|catch| catch.body);
                let others =
                    catches.chain(handlers.into_iter().flatten()).chain(scope.events.bodies());
                std::iter::once(scope.body).chain(others).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Its own conditions, those of its links included.
    pub fn conditions(&self) -> Vec<&Condition> {
        let mut conditions = match &self.kind {
            Kind::If(branches) => branches.iter().filter_map(|branch| branch.0.as_ref()).collect(),
            Kind::Loop { condition, .. } => vec![&**condition],
            _ => Vec::new(),
        };
        if let Some(links) = &self.links {
            conditions.extend(
                links
                    .join
                    .iter()
                    .chain(links.sources.iter().filter_map(|source| source.1.as_ref())),
            );
        }
        conditions
    }

    /// The message that it sends.
    pub fn sent(&self) -> Option<&Traffic> {
        match &self.kind {
            Kind::Invoke(invoke) => Some(&invoke.request),
            Kind::Reply(reply) => Some(&reply.response),
            _ => None,
        }
    }

    /// What it waits for: a pick's events, or a scope's.
    pub fn events(&self) -> Option<&Events> {
        match &self.kind {
            Kind::Pick(events) => Some(events),
            Kind::Scope(scope) => Some(&scope.events),
            _ => None,
        }
    }
}
