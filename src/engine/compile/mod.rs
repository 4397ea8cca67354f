//! From tags to activities. The same code compiles a whole process and the unit of a patch.

mod copy;
mod expression;
mod message;
mod names;

pub use expression::Stylesheets;
pub use names::Ids;

use super::model::{Activity, Alarm, Catch, Events, ForEach, Kind, Links, Scope};
use super::{Id, Interface};
use crate::bpel::{self, Declaration, Process, declarations, is_yes};
use crate::diagnostic::Result;
use crate::xml::{Document, Tag, TagId};

pub struct Compiler<'a> {
    process: &'a Process,
    interface: &'a Interface,
    ids: &'a Ids,
    stylesheets: &'a Stylesheets,
    /// If set, children that are where they were in this document are compiled already.
    pub original: Option<&'a Document>,
    pub compiled: Vec<(Id, Activity)>,
    /// The ids given to tags that had none.
    pub added: Vec<(TagId, Id)>,
}

fn required<'t>(parent: Tag<'t>, child: &str) -> Result<Tag<'t>> {
    parent
        .child(child)
        .ok_or_else(|| parent.error(format!("`{}` needs a `{child}`", parent.local())))
}

/// The handlers of a scope, or those that an `invoke` holds directly.
fn handlers(owner: Tag) -> impl Iterator<Item = Tag> {
    let listed = owner.child("faultHandlers").into_iter().flat_map(Tag::children);
    listed.chain(owner.children()).filter(|tag| bpel::is_handler(*tag))
}

impl<'a> Compiler<'a> {
    pub fn new(
        process: &'a Process,
        interface: &'a Interface,
        ids: &'a Ids,
        stylesheets: &'a Stylesheets,
    ) -> Self {
        Self {
            process,
            interface,
            ids,
            stylesheets,
            original: None,
            compiled: Vec::new(),
            added: Vec::new(),
        }
    }

    /// Compiles an activity or the process, and gives its id.
    pub fn compile(&mut self, tag: Tag) -> Result<Id> {
        let id = self.id(tag);
        let activity = Activity { links: self.links(tag)?, kind: self.kind(tag)? };
        self.compiled.push((id, activity));
        Ok(id)
    }

    fn child(&mut self, tag: Tag) -> Result<Id> {
        let parent = |tag: Tag| tag.parent().map(Tag::id);
        let is_in_place = |original: &Document| {
            original.is_parsed(tag.id()) && parent(original.tag(tag.id())) == parent(tag)
        };
        if let Some(id) = self.ids.get(tag.id()).filter(|_| self.original.is_some_and(is_in_place))
        {
            return Ok(id);
        }
        let original = self.original.take();
        let id = self.compile(tag);
        self.original = original;
        id
    }

    fn children(&mut self, parent: Tag) -> Result<Box<[Id]>> {
        bpel::activities(parent).map(|child| self.child(child)).collect()
    }

    /// The one activity inside a tag.
    fn body(&mut self, parent: Tag) -> Result<Id> {
        let missing = || parent.error(format!("`{}` needs an activity", parent.local()));
        self.child(bpel::activities(parent).next().ok_or_else(missing)?)
    }

    fn kind(&mut self, tag: Tag) -> Result<Kind> {
        Ok(match tag.local() {
            // The extension activities that load at all only ask an engine to save its state.
            "empty" | "extensionActivity" => Kind::Empty,
            "exit" => Kind::Exit,
            "rethrow" if tag.ancestors().any(|outer| outer.local().starts_with("catch")) => {
                Kind::Rethrow
            }
            "rethrow" => {
                return Err(tag.error("`rethrow` must be inside a fault handler").rule("SA00006"));
            }
            "throw" => {
                let data = tag
                    .attribute("faultVariable")
                    .map(|name| self.variable_named(tag, name).map(Box::new));
                Kind::Throw { name: tag.required_qname("faultName")?, data: data.transpose()? }
            }
            "assign" => self.assign(tag)?,
            "validate" => {
                let validated = tag
                    .required("variables")?
                    .split_whitespace()
                    .map(|name| self.variable_named(tag, name));
                Kind::Assign {
                    validated: validated.collect::<Result<_>>()?,
                    copies: Box::default(),
                }
            }
            "reply" => Kind::Reply(self.reply(tag)?.into()),
            "invoke" => self.guarded_invoke(tag)?,
            "receive" => Kind::Pick(Events {
                messages: [self.inbound(tag, None)?].into(),
                ..Events::default()
            }),
            "wait" => {
                Kind::Pick(Events { alarms: [self.alarm(tag, None)?].into(), ..Events::default() })
            }
            "pick" => Kind::Pick(self.events(tag, "onMessage")?),
            "sequence" => Kind::Sequence(self.children(tag)?),
            "flow" => Kind::Flow(self.children(tag)?),
            "if" => {
                let mut branches = Vec::new();
                for branch in std::iter::once(tag).chain(tag.named("elseif")) {
                    branches.push((
                        Some(self.condition(required(branch, "condition")?)?),
                        self.body(branch)?,
                    ));
                }
                if let Some(otherwise) = tag.child("else") {
                    branches.push((None, self.body(otherwise)?));
                }
                Kind::If(branches.into())
            }
            "while" | "repeatUntil" => Kind::Loop {
                condition: self.condition(required(tag, "condition")?)?.into(),
                body: self.body(tag)?,
                is_until: tag.local() == "repeatUntil",
            },
            "forEach" => Kind::ForEach(self.for_each(tag)?.into()),
            "scope" | "process" => {
                let body = self.body(tag)?;
                self.scope(tag, body)?
            }
            "compensate" => Kind::Compensate(None),
            "compensateScope" => {
                let missing = || {
                    tag.error("the target is no scope that this handler can compensate")
                        .rule("SA00077")
                };
                Kind::Compensate(Some(self.id(bpel::compensation_target(tag).ok_or_else(missing)?)))
            }
            other => return Err(tag.error(format!("`{other}` is not an activity"))),
        })
    }

    /// An `invoke` with handlers is a scope around the call (10.3).
    fn guarded_invoke(&mut self, tag: Tag) -> Result<Kind> {
        let kind = Kind::Invoke(self.invoke(tag)?.into());
        let Some(first) = handlers(tag).next() else { return Ok(kind) };
        let call = self.id(first);
        self.compiled.push((call, Activity { links: None, kind }));
        self.scope(tag, call)
    }

    fn scope(&mut self, tag: Tag, body: Id) -> Result<Kind> {
        let mut scope = Scope {
            slots: names::slot_count(tag),
            initialisers: declarations(tag, "variable")
                .filter_map(|variable| self.initialiser(variable).transpose())
                .collect::<Result<_>>()?,
            body,
            is_isolated: is_yes(tag, "isolated"),
            exits_on_standard_fault: bpel::exits_on_standard_fault(tag),
            ..Scope::default()
        };
        let mut catches = Vec::new();
        for handler in handlers(tag) {
            let body = self.body(handler)?;
            match handler.local() {
                "catch" => {
                    let variable =
                        Declaration::of(handler).map(|declaration| self.variable(declaration));
                    catches.push(Catch {
                        name: handler.qname("faultName")?,
                        variable: variable.transpose()?,
                        body,
                    });
                }
                "catchAll" => scope.catch_all = Some(body),
                "compensationHandler" => scope.compensation = Some(body),
                _ => scope.termination = Some(body),
            }
        }
        scope.catches = catches.into();
        if let Some(events) = tag.child("eventHandlers") {
            scope.events = self.events(events, "onEvent")?;
        }
        Ok(Kind::Scope(scope.into()))
    }

    fn events(&mut self, parent: Tag, on_message: &str) -> Result<Events> {
        let (mut messages, mut alarms) = (Vec::new(), Vec::new());
        for event in parent.named(on_message) {
            let body = if on_message == "onEvent" {
                self.child(required(event, "scope")?)?
            } else {
                self.body(event)?
            };
            messages.push(self.inbound(event, Some(body))?);
        }
        for event in parent.named("onAlarm") {
            let body = self.body(event)?;
            alarms.push(self.alarm(event, Some(body))?);
        }
        Ok(Events { messages: messages.into(), alarms: alarms.into() })
    }

    fn alarm(&mut self, tag: Tag, body: Option<Id>) -> Result<Alarm> {
        let first = tag.child("for").or(tag.child("until"));
        let repeat = tag.child("repeatEvery");
        if first.or(repeat).is_none() {
            return Err(tag.error(format!("`{}` needs a `for` or an `until`", tag.local())));
        }
        Ok(Alarm {
            is_deadline: first.is_some_and(|first| first.local() == "until"),
            first: first.map(|first| self.expression(first)).transpose()?,
            repeat: repeat.map(|repeat| self.expression(repeat)).transpose()?,
            body,
        })
    }

    fn for_each(&mut self, tag: Tag) -> Result<ForEach> {
        let branches =
            tag.child("completionCondition").and_then(|condition| condition.child("branches"));
        Ok(ForEach {
            first: self.expression(required(tag, "startCounterValue")?)?,
            last: self.expression(required(tag, "finalCounterValue")?)?,
            branches: branches.map(|branches| self.expression(branches)).transpose()?,
            counts_only_successes: branches
                .is_some_and(|branches| is_yes(branches, "successfulBranchesOnly")),
            is_parallel: is_yes(tag, "parallel"),
            body: self.child(required(tag, "scope")?)?,
            counter: self.variable(Declaration { tag, name: tag.required("counterName")? })?.slot,
        })
    }

    fn links(&mut self, tag: Tag) -> Result<Option<Box<Links>>> {
        let mut targets = Vec::new();
        for target in declarations(tag, "target") {
            targets.push(self.link(target, target.required("linkName")?)?);
        }
        let mut sources = Vec::new();
        for source in declarations(tag, "source") {
            let condition = source
                .child("transitionCondition")
                .map(|condition| self.condition(condition))
                .transpose()?;
            sources.push((self.link(source, source.required("linkName")?)?, condition));
        }
        if targets.is_empty() && sources.is_empty() {
            return Ok(None);
        }
        let join = tag.child("targets").and_then(|targets| targets.child("joinCondition"));
        Ok(Some(Box::new(Links {
            targets: targets.into(),
            join: join.map(|join| self.condition(join)).transpose()?,
            suppresses_failure: bpel::suppresses_join_failure(tag),
            sources: sources.into(),
        })))
    }
}
