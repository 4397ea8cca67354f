//! Numbers for names: ids for statements, and slots for what scopes and flows declare.
//!
//! A scope's slots are its variables, partner links and correlation sets, then the variables that
//! its `forEach` or `onEvent` gives it, and last the variable of whichever `catch` runs.

use super::{Compiler, required};
use crate::bpel::{self, Declaration, Process, VariableType, declarations};
use crate::diagnostic::Result;
use crate::engine::Id;
use crate::engine::model::{PROCESS, Shape, Slot, Variable, View};
use crate::schema::{Declared, TypeId};
use crate::xml::{Name, Tag, TagId};

/// The ids of a document's statements, in document order.
pub struct Ids {
    by_tag: Vec<Option<Id>>,
    tags: Vec<TagId>,
}

impl Ids {
    pub fn new(root: Tag) -> Self {
        let stands_for_call = |tag: Tag| {
            bpel::is_handler(tag) && tag.parent().is_some_and(|parent| parent.local() == "invoke")
        };
        let numbered =
            bpel::walk(root).filter(|tag| bpel::is_statement(*tag) || stands_for_call(*tag));
        // The process and the default `compensate` come first.
        let tags: Vec<_> = [root, root].into_iter().chain(numbered).map(Tag::id).collect();
        let mut by_tag = vec![None; tags.iter().map(|tag| tag.index() + 1).max().unwrap_or(0)];
        for (id, tag) in tags.iter().enumerate().rev() {
            by_tag[tag.index()] = Some(id as Id);
        }
        Self { by_tag, tags }
    }

    pub fn len(&self) -> usize {
        self.tags.len()
    }

    pub fn get(&self, tag: TagId) -> Option<Id> {
        *self.by_tag.get(tag.index())?
    }

    pub fn tag(&self, id: Id) -> TagId {
        self.tags[id as usize]
    }
}

/// The tags that have a slot in a scope, in the order of their slots.
fn slot_owners(scope: Tag) -> impl Iterator<Item = Tag> {
    let declared = ["variable", "partnerLink", "correlationSet"]
        .into_iter()
        .flat_map(move |item| declarations(scope, item));
    let giver = scope.parent().filter(|parent| {
        scope.local() == "scope" && matches!(parent.local(), "forEach" | "onEvent")
    });
    declared.chain(
        giver
            .into_iter()
            .flat_map(|giver| std::iter::once(giver).chain(declarations(giver, "fromPart"))),
    )
}

/// How many slots a scope has before that of its fault variable.
pub fn slot_count(scope: Tag) -> usize {
    slot_owners(scope).count()
}

impl Compiler<'_> {
    pub(super) fn id(&mut self, tag: Tag) -> Id {
        let added = || self.added.iter().find(|entry| entry.0 == tag.id()).map(|entry| entry.1);
        self.ids.get(tag.id()).or_else(added).unwrap_or_else(|| {
            let id = (self.ids.len() + self.added.len()) as Id;
            self.added.push((tag.id(), id));
            id
        })
    }

    /// The slot of a declaring tag.
    pub(super) fn slot(&mut self, declaration: Tag) -> Result<Slot> {
        let scope = match declaration.local() {
            "forEach" | "onEvent" => required(declaration, "scope")?,
            "fromPart" => required(declaration.ancestors().nth(1).unwrap_or(declaration), "scope")?,
            _ => declaration
                .ancestors()
                .find(|outer| bpel::is_scope(*outer) || outer.local() == "invoke")
                .unwrap_or(declaration),
        };
        let index = slot_owners(scope).take_while(|owner| *owner != declaration).count();
        Ok(Slot { owner: self.id(scope), index: index as u32 })
    }

    pub(super) fn link(&mut self, at: Tag, name: &str) -> Result<Slot> {
        let link = bpel::link(at, name)
            .ok_or_else(|| at.error(format!("there is no link `{name}`")).rule("SA00065"))?;
        let flow = link.ancestors().nth(1).expect("a link is declared in a flow");
        let index = declarations(flow, "link").take_while(|other| *other != link).count();
        Ok(Slot { owner: self.id(flow), index: index as u32 })
    }

    /// The slot that stands for a message exchange. It holds no value.
    pub(super) fn exchange_name(&mut self, at: Tag) -> Result<Slot> {
        let Some(name) = at.attribute("messageExchange") else {
            let repeats = |outer: &Tag| {
                outer.local() == "onEvent"
                    || (outer.local() == "forEach" && bpel::is_yes(*outer, "parallel"))
            };
            let scope = at.lineage().find(repeats).and_then(|outer| outer.child("scope"));
            return Ok(Slot {
                owner: scope.map_or(PROCESS, |scope| self.id(scope)),
                index: u32::MAX,
            });
        };
        let missing = || at.error(format!("there is no message exchange `{name}`")).rule("SA00061");
        let exchange = bpel::message_exchange(at, name).ok_or_else(missing)?;
        let scope = exchange.ancestors().nth(1).expect("a message exchange is declared in a scope");
        let index =
            declarations(scope, "messageExchange").take_while(|other| *other != exchange).count();
        Ok(Slot { owner: self.id(scope), index: index as u32 })
    }

    pub(super) fn variable_named(&mut self, at: Tag, name: &str) -> Result<Variable> {
        self.variable(self.process.variable(at, name)?)
    }

    pub(super) fn variable(&mut self, declaration: Declaration) -> Result<Variable> {
        let of_type = self.process.variable_type(declaration)?;
        let declared = self.process.declared(&of_type).unwrap_or(Declared::ANY);
        let ty = self.process.contracts.schema.type_of(declared);
        let shape = match of_type {
            VariableType::Message(message) => Shape::Message(message),
            VariableType::Element(name) => Shape::Element(name, declared),
            VariableType::Type(_) if View::of_type(self.process, ty) == View::Node => {
                Shape::Complex(Name::unqualified(declaration.name), ty)
            }
            VariableType::Type(_) => Shape::Simple(ty),
        };
        Ok(Variable { slot: self.slot(declaration.tag)?, name: declaration.name.into(), shape })
    }
}

impl View {
    /// The XPath type of a variable or a part that is declared by this type (8.2.2).
    pub fn of_type(process: &Process, ty: TypeId) -> View {
        let schema = &process.contracts.schema;
        let is_number = match process.dialect.reads_all_numeric_types_as_numbers() {
            true => schema.is_numeric(ty),
            false => ["float", "int", "unsignedInt"]
                .iter()
                .any(|built_in| schema.is_built_on(ty, built_in)),
        };
        match () {
            () if ty == TypeId::ANY || schema[ty].is_complex => View::Node,
            () if is_number => View::Number,
            () if schema.is_boolean(ty) => View::Boolean,
            () => View::Text,
        }
    }
}
