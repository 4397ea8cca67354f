//! What kind of thing a tag is.

use super::Spec;
use crate::xml::{Name, Tag, ns, trim};

/// Whether the tag is in the language's namespace, and not an extension's.
pub fn is_bpel(tag: Tag) -> bool {
    std::ptr::eq(tag.name().namespace(), tag.document().root().name().namespace())
}

pub fn is_activity(tag: Tag) -> bool {
    matches!(
        tag.local(),
        "assign"
            | "compensate"
            | "compensateScope"
            | "empty"
            | "exit"
            | "extensionActivity"
            | "flow"
            | "forEach"
            | "if"
            | "invoke"
            | "pick"
            | "receive"
            | "repeatUntil"
            | "reply"
            | "rethrow"
            | "scope"
            | "sequence"
            | "throw"
            | "validate"
            | "wait"
            | "while"
    ) && is_bpel(tag)
}

pub fn is_condition(tag: Tag) -> bool {
    matches!(tag.local(), "condition" | "transitionCondition" | "joinCondition") && is_bpel(tag)
}

/// Statements, the units of coverage and suspicion, are the activities and the conditions.
pub fn is_statement(tag: Tag) -> bool {
    is_activity(tag) || is_condition(tag)
}

/// Whether it is a fault, compensation or termination handler: the standard's "FCT-handler".
pub fn is_handler(tag: Tag) -> bool {
    matches!(tag.local(), "catch" | "catchAll" | "compensationHandler" | "terminationHandler")
}

/// Whether it takes in a request.
pub fn is_inbound(tag: Tag) -> bool {
    matches!(tag.local(), "receive" | "onMessage" | "onEvent")
}

/// Whether it names a partner link and an operation.
pub fn is_messaging(tag: Tag) -> bool {
    is_inbound(tag) || matches!(tag.local(), "reply" | "invoke")
}

/// The nearest statement, which may be the tag itself.
pub fn statement_of(tag: Tag) -> Option<Tag> {
    tag.lineage().find(|outer| is_statement(*outer))
}

/// The activities directly inside a tag.
pub fn activities(parent: Tag) -> impl DoubleEndedIterator<Item = Tag> + Clone {
    parent.children().filter(|child| is_activity(*child))
}

/// The items of a list such as `variables/variable`, `sources/source` or `fromParts/fromPart`,
/// given the list's owner and the item's name.
pub fn declarations<'a>(owner: Tag<'a>, item: &str) -> impl Iterator<Item = Tag<'a>> + Clone {
    let is_list = move |list: &Tag| list.local().strip_suffix('s') == Some(item);
    owner.children().find(is_list).into_iter().flat_map(move |list| list.named(item))
}

/// Whether the tags inside it are part of the program, and not data or annotations.
pub fn has_code(tag: Tag) -> bool {
    is_bpel(tag) && !matches!(tag.local(), "literal" | "documentation")
}

/// The language's tags from this one down, in document order. It gives `literal` and
/// `documentation` but not their content, and no foreign element.
pub fn walk(tag: Tag) -> impl Iterator<Item = Tag> {
    tag.subtree_where(has_code).filter(|tag| is_bpel(*tag))
}

/// Whether a function is `doXslTransform`, by that name or one of Oracle's.
pub fn is_transform(function: Name) -> bool {
    let oracles = ["doXSLTransform", "doXSLTransformForDoc", "processXSLT"];
    function.is(ns::BPEL, "doXslTransform")
        || oracles
            .iter()
            .any(|local| function.is("http://schemas.oracle.com/xpath/extension", local))
}

/// Whether the tag's text is XPath.
pub fn holds_expression(tag: Tag) -> bool {
    match tag.local() {
        "from" | "to" => is_bpel(tag) && matches!(Spec::of(tag), Spec::Expression),
        "query" | "for" | "until" | "repeatEvery" | "startCounterValue" | "finalCounterValue"
        | "branches" => is_bpel(tag),
        _ => is_condition(tag),
    }
}

pub fn is_yes(tag: Tag, attribute: &str) -> bool {
    tag.attribute(attribute).is_some_and(|value| trim(value) == "yes")
}

/// Whether it is a `receive` or a `pick` that creates an instance.
pub fn is_start(tag: Tag) -> bool {
    matches!(tag.local(), "receive" | "pick") && is_yes(tag, "createInstance")
}

pub fn suppresses_join_failure(tag: Tag) -> bool {
    inherits_yes(tag, "suppressJoinFailure")
}

pub fn exits_on_standard_fault(tag: Tag) -> bool {
    inherits_yes(tag, "exitOnStandardFault")
}

fn inherits_yes(tag: Tag, attribute: &str) -> bool {
    let nearest = tag.lineage().find(|outer| outer.attribute(attribute).is_some());
    nearest.is_some_and(|outer| is_yes(outer, attribute))
}

/// Whether a `from` or a `to` names something that travels beside a message: one of ODE's SOAP
/// headers, or one of OpenESB's transport properties.
pub fn is_beside_message(spec: Tag) -> bool {
    spec.attributes().iter().any(|it| matches!(it.name.local(), "header" | "nmProperty"))
}
