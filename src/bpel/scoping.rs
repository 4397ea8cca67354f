//! Finds the declaration that a name refers to.

use itertools::Itertools;

use super::{declarations, has_code, is_bpel, is_handler};
use crate::xml::Tag;

/// Where a variable comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Declaration<'a> {
    /// A `variable`, `catch`, `onEvent`, `forEach`, or the `fromPart` of an `onEvent`. Each
    /// declares one variable at most, so its id identifies the variable.
    pub tag: Tag<'a>,
    pub name: &'a str,
}

impl<'a> Declaration<'a> {
    /// The variable that a tag declares.
    pub fn of(tag: Tag<'a>) -> Option<Self> {
        let attribute = match tag.local() {
            "variable" => "name",
            "catch" => "faultVariable",
            "onEvent" => "variable",
            "forEach" => "counterName",
            "fromPart" if tag.parent()?.parent()?.local() == "onEvent" => "toVariable",
            _ => return None,
        };
        Some(Self { tag, name: tag.attribute(attribute)? })
    }
}

/// Whether it is a `scope` or the `process`.
pub fn is_scope(tag: Tag) -> bool {
    matches!(tag.local(), "scope" | "process")
}

/// The ancestors whose declarations a tag can see, each with its child on the way. The conditions
/// on a scope's links are outside that scope.
fn enclosing(at: Tag) -> impl Iterator<Item = (Tag, Tag)> {
    let pairs = at.lineage().tuple_windows();
    pairs.filter(|(inner, _)| !matches!(inner.local(), "sources" | "targets"))
}

/// The variables declared around a tag, innermost first, hidden ones included.
fn variables_around(at: Tag) -> impl Iterator<Item = Declaration> {
    let own = (at.local() == "onEvent").then_some((at, at));
    own.into_iter().chain(enclosing(at)).flat_map(|(inner, outer)| {
        let (itself, item) = match outer.local() {
            "scope" | "process" => (false, Some("variable")),
            "onEvent" => (true, Some("fromPart")),
            "catch" => (true, None),
            "forEach" => (inner.local() == "scope", None),
            _ => (false, None),
        };
        let listed = item.into_iter().flat_map(move |item| declarations(outer, item));
        itself.then_some(outer).into_iter().chain(listed).filter_map(Declaration::of)
    })
}

pub fn variable<'a>(at: Tag<'a>, name: &str) -> Option<Declaration<'a>> {
    variables_around(at).find(|declaration| declaration.name == name)
}

/// The variables that can be named at a tag: innermost scope first, then in document order.
pub fn visible_variables(at: Tag) -> impl Iterator<Item = Declaration> {
    variables_around(at).unique_by(|declaration| declaration.name)
}

pub fn partner_link<'a>(at: Tag<'a>, name: &str) -> Option<Tag<'a>> {
    in_scopes(at, "partnerLink", name)
}

pub fn correlation_set<'a>(at: Tag<'a>, name: &str) -> Option<Tag<'a>> {
    in_scopes(at, "correlationSet", name)
}

pub fn message_exchange<'a>(at: Tag<'a>, name: &str) -> Option<Tag<'a>> {
    in_scopes(at, "messageExchange", name)
}

/// An `onEvent` and its correlations look first in the scope that it holds (12.7.1).
fn in_scopes<'a>(at: Tag<'a>, item: &str, name: &str) -> Option<Tag<'a>> {
    let owner = at.lineage().find(|tag| !matches!(tag.local(), "correlation" | "correlations"));
    let held = owner.filter(|tag| tag.local() == "onEvent").and_then(|event| event.child("scope"));
    let mut scopes = held.into_iter().chain(at.ancestors().filter(|outer| is_scope(*outer)));
    scopes.find_map(|scope| declared(scope, item, name))
}

fn declared<'a>(owner: Tag<'a>, item: &str, name: &str) -> Option<Tag<'a>> {
    declarations(owner, item).find(|tag| tag.attribute("name") == Some(name))
}

/// The `link` that a `source`, a `target` or a `joinCondition` names.
pub fn link<'a>(at: Tag<'a>, name: &str) -> Option<Tag<'a>> {
    let flows = enclosing(at).map(|(_, outer)| outer).filter(|outer| outer.local() == "flow");
    flows.into_iter().find_map(|flow| declared(flow, "link", name))
}

/// The scopes and invokes whose nearest scope is this one, leaving out those in its fault,
/// compensation and termination handlers. They are the ones that it can compensate.
pub fn enclosed_scopes(scope: Tag) -> impl Iterator<Item = Tag> {
    let is_unit = move |tag: Tag| tag != scope && matches!(tag.local(), "scope" | "invoke");
    let enter = move |tag: Tag| has_code(tag) && !is_unit(tag) && !is_handler(tag);
    scope.subtree_where(enter).filter(move |tag| is_unit(*tag) && is_bpel(*tag))
}

/// The `scope` or `invoke` that a `compensateScope` names.
pub fn compensation_target(compensate: Tag) -> Option<Tag> {
    let name = compensate.attribute("target")?;
    let handler = compensate.ancestors().find(|outer| is_handler(*outer))?;
    let owner = handler.ancestors().find(|outer| outer.local() != "faultHandlers")?;
    enclosed_scopes(owner).find(|unit| unit.attribute("name") == Some(name))
}
