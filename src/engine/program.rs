//! A compiled process, and a view of it with or without a patch.

use std::sync::Arc;

use super::compile::{Compiler, Ids, Stylesheets};
use super::model::{Activity, Kind, Operand, PROCESS};
use super::{Coverage, Id, Interface, Patch, Route};
use crate::bpel::{Dialect, Process};
use crate::diagnostic::Result;
use crate::schema::Schema;
use crate::xml::{Tag, TagId};

/// How many statements a patch may add.
pub(super) const SPARE_IDS: usize = 8;

pub struct Program {
    pub process: Process,
    pub interface: Interface,
    /// By id. A condition's entry is unused.
    pub(super) activities: Vec<Activity>,
    pub(super) ids: Ids,
    /// The routes that start an instance, each with its activity.
    pub(super) starts: Vec<(Id, Route)>,
    pub(super) has_links: bool,
    pub(super) stylesheets: Arc<Stylesheets>,
}

impl Program {
    pub fn compile(process: &Process) -> Result<Self> {
        Self::compile_with(process, Arc::default())
    }

    /// Compiles a variant of this program's process, sharing the stylesheets already loaded.
    pub fn compile_variant(&self, variant: &Process) -> Result<Self> {
        Self::compile_with(variant, self.stylesheets.clone())
    }

    fn compile_with(process: &Process, stylesheets: Arc<Stylesheets>) -> Result<Self> {
        let (interface, ids) = (Interface::new(process), Ids::new(process.root()));
        let mut compiler = Compiler::new(process, &interface, &ids, &stylesheets);
        compiler.compile(process.root())?;
        let mut activities = vec![Activity::default(); ids.len()];
        activities[super::model::DEFAULT_COMPENSATE as usize].kind = Kind::Compensate(None);
        for (id, activity) in compiler.compiled {
            activities[id as usize] = activity;
        }
        let starts =
            activities.iter().zip(0..).flat_map(|(activity, id)| activity.starts(id)).collect();
        let has_links = activities.iter().any(|activity| activity.links.is_some());
        Ok(Self {
            process: process.clone(),
            interface,
            activities,
            ids,
            starts,
            has_links,
            stylesheets,
        })
    }

    /// What a reference such as `order.body` means in an expression at a tag.
    pub fn operand(&self, at: Tag, reference: &str) -> Result<Operand> {
        let Self { process, interface, ids, stylesheets, .. } = self;
        Compiler::new(process, interface, ids, stylesheets).operand(at, reference, false)
    }

    /// The program as it is.
    pub fn variant(&self) -> Variant<'_> {
        Variant { program: self, patch: None }
    }

    pub fn patched<'a>(&'a self, patch: &'a Patch) -> Variant<'a> {
        Variant { program: self, patch: Some(patch) }
    }

    /// The tag of a statement. An `invoke` with handlers is a scope around the call itself,
    /// whose tag is its first handler.
    pub fn tag(&self, id: Id) -> Tag<'_> {
        self.process.document.tag(self.ids.tag(id))
    }
}

impl Activity {
    pub(super) fn starts(&self, id: Id) -> impl Iterator<Item = (Id, Route)> {
        let messages = self.events().into_iter().flat_map(|events| &events.messages);
        messages
            .filter(|inbound| inbound.creates_instance)
            .map(move |inbound| (id, inbound.exchange.route))
    }
}

/// What an engine runs: a program, perhaps with a patch.
#[derive(Clone, Copy)]
pub struct Variant<'a> {
    pub program: &'a Program,
    patch: Option<&'a Patch>,
}

impl<'a> Variant<'a> {
    #[inline]
    pub fn activity(self, id: Id) -> &'a Activity {
        self.patch
            .and_then(|patch| patch.activity(id))
            .unwrap_or_else(|| &self.program.activities[id as usize])
    }

    /// An activity and all those inside it.
    pub fn subtree(self, activity: Id) -> impl Iterator<Item = Id> + use<'a> {
        let mut pending = vec![activity];
        std::iter::from_fn(move || {
            let id = pending.pop()?;
            pending.extend(self.activity(id).children().into_iter().rev());
            Some(id)
        })
    }

    /// Its activities and conditions, each once.
    pub fn statements(self) -> impl Iterator<Item = Id> + use<'a> {
        self.subtree(PROCESS).flat_map(move |id| {
            let conditions =
                self.activity(id).conditions().into_iter().map(|condition| condition.id);
            self.is_statement(id).then_some(id).into_iter().chain(conditions)
        })
    }

    fn is_statement(self, id: Id) -> bool {
        match self.patch.and_then(|patch| patch.added(id)) {
            Some(is_statement) => is_statement,
            None => crate::bpel::is_statement(self.program.tag(id)),
        }
    }

    /// The id of a statement's tag.
    pub fn id_of(self, tag: TagId) -> Option<Id> {
        self.program.ids.get(tag).or_else(|| self.patch?.id_of(tag))
    }

    /// An empty set of statements.
    pub fn no_coverage(self) -> Coverage {
        Coverage::new(self.program.activities.len() + SPARE_IDS)
    }

    #[inline]
    pub fn interface(self) -> &'a Interface {
        &self.program.interface
    }

    #[inline]
    pub fn starts(self) -> &'a [(Id, Route)] {
        &self.program.starts
    }

    #[inline]
    pub(super) fn has_links(self) -> bool {
        self.program.has_links
    }

    #[inline]
    pub(super) fn schema(self) -> &'a Schema {
        &self.program.process.contracts.schema
    }

    #[inline]
    pub(super) fn dialect(self) -> Dialect {
        self.program.process.dialect
    }
}
