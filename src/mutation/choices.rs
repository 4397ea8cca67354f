//! Replacements that depend on what the process declares, or on what kind of value stands there.

use std::cell::{OnceCell, RefCell};

use ecow::{EcoString, eco_format};
use foldhash::HashMap;
use itertools::Itertools;
use oxsdatatypes::{Decimal, Duration};
use serde::Deserialize;

use super::selector::spell;
use crate::bpel::{self, Process};
use crate::wsdl::{Holder, Operation};
use crate::xml::{Name, Tag, TagId, parse_number, trim};

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Choice {
    /// The other variables in scope of the same type, from the next one declared.
    Variable,
    /// The other faults that the process throws or catches.
    Fault,
    /// The port type's other operations with the same messages.
    Operation,
    /// The other partner links with the same port type in the same role.
    Partner,
    /// The next number, the other boolean, or a longer string.
    Value,
    /// Expressions for no time and, if this one is a constant, for half of it.
    Duration,
}

pub(super) struct Choices<'a> {
    process: &'a Process,
    /// The variables that are visible in each tag that may change which those are.
    variables: RefCell<HashMap<TagId, Vec<(&'a str, Holder)>>>,
    faults: OnceCell<Vec<Name>>,
}

impl<'a> Choices<'a> {
    pub fn new(process: &'a Process) -> Self {
        Self { process, variables: RefCell::default(), faults: OnceCell::new() }
    }

    /// What may stand at a tag instead of the current value.
    pub fn of(&self, choice: Choice, at: Tag, current: &str) -> Vec<EcoString> {
        let at = self.process.document.tag(at.id());
        match choice {
            Choice::Variable => self.variables(at, current),
            Choice::Fault => self.faults(at, current),
            Choice::Operation => self.operations(at).unwrap_or_default(),
            Choice::Partner => self.partners(at).unwrap_or_default(),
            Choice::Value => vec![other_value(current)],
            Choice::Duration => std::iter::once("'PT0S'".into()).chain(half(current)).collect(),
        }
    }

    fn variables(&self, at: Tag<'a>, current: &str) -> Vec<EcoString> {
        let is_border = |tag: &Tag| {
            matches!(tag.local(), "scope" | "process" | "catch" | "onEvent" | "sources" | "targets")
        };
        let border = at.lineage().find(|tag| is_border(tag)).unwrap_or(at);
        let mut known = self.variables.borrow_mut();
        let visible = known.entry(border.id()).or_insert_with(|| {
            let typed = |variable: bpel::Declaration<'a>| {
                Some((variable.name, self.process.variable_type(variable).ok()?.holder()))
            };
            bpel::visible_variables(at).filter_map(typed).collect()
        });
        let Some(own) = visible.iter().position(|variable| variable.0 == current) else {
            return Vec::new();
        };
        let others = visible[own + 1..].iter().chain(&visible[..own]);
        others.filter(|other| other.1 == visible[own].1).map(|other| other.0.into()).collect()
    }

    fn faults(&self, at: Tag, current: &str) -> Vec<EcoString> {
        let all = self.faults.get_or_init(|| {
            let users = bpel::walk(self.process.root())
                .filter(|tag| matches!(tag.local(), "throw" | "catch"));
            users.filter_map(|tag| tag.qname("faultName").ok()?).unique().collect()
        });
        let own = at.namespaces().resolve(current);
        let spelt = |fault: &Name| match at.namespaces().prefix(fault.namespace())? {
            "" => Some(fault.local().into()),
            prefix => Some(eco_format!("{prefix}:{}", fault.local())),
        };
        all.iter().filter(|fault| Some(**fault) != own).filter_map(spelt).collect()
    }

    fn operations(&self, at: Tag) -> Option<Vec<EcoString>> {
        let own = self.process.operation(at).ok()?;
        let messages = |operation: &Operation| {
            (operation.input.name, operation.output.as_ref().map(|output| output.name))
        };
        let all = &self.process.contracts.port_types.get(&own.port_type)?.operations;
        let others =
            all.iter().filter(|other| other.name != own.name && messages(other) == messages(own));
        Some(others.map(|other| other.name.into()).collect())
    }

    fn partners(&self, at: Tag) -> Option<Vec<EcoString>> {
        let role = if at.local() == "invoke" { "partnerRole" } else { "myRole" };
        let port_type = |link| Some(self.process.port_type(link, role).ok()??.name);
        let own = self.process.partner_link(at).ok()?;
        let wanted = port_type(own)?;
        let scopes = at.ancestors().filter(|outer| bpel::is_scope(*outer));
        let links = scopes.flat_map(|scope| bpel::declarations(scope, "partnerLink"));
        let visible = links.unique_by(|link| link.attribute("name"));
        let others = visible.filter(|link| *link != own && port_type(*link) == Some(wanted));
        Some(others.filter_map(|link| link.attribute("name")).map(Into::into).collect())
    }
}

fn other_value(current: &str) -> EcoString {
    match (trim(current), parse_number(current)) {
        ("true", _) => "false".into(),
        ("false", _) => "true".into(),
        (_, number) if number + 1.0 > number => spell(number + 1.0).into(),
        (text, _) => current.replacen(text, &format!("{text}X"), 1).into(),
    }
}

/// A month counts as 30 days.
fn half(expression: &str) -> Option<EcoString> {
    let duration: Duration = expression.trim_matches(['\'', '"', ' ']).parse().ok()?;
    let days =
        duration.years().checked_mul(360)?.checked_add(duration.months() * 30 + duration.days())?;
    let minutes =
        days.checked_mul(1440)?.checked_add(duration.hours() * 60 + duration.minutes())?;
    let seconds = Decimal::from(minutes).checked_mul(60)?.checked_add(duration.seconds())?;
    let half = Duration::new(0, seconds.checked_div(2)?).ok()?;
    (seconds != Decimal::from(0)).then(|| eco_format!("'{half}'"))
}
