//! What the language's XML schema demands and a process cannot do without. The order of children
//! and foreign marks, which editors get wrong harmlessly, are not checked.

use super::{Checker, has};
use crate::bpel::{ORACLE_EXTENSION, activities, has_code};
use crate::xml::Tag;

const YES_OR_NO: [&str; 11] = [
    "createInstance",
    "exitOnStandardFault",
    "ignoreMissingFromData",
    "initializePartnerRole",
    "isolated",
    "keepSrcElementName",
    "mustUnderstand",
    "parallel",
    "successfulBranchesOnly",
    "suppressJoinFailure",
    "validate",
];

/// How many activities a tag holds.
#[derive(Clone, Copy, PartialEq)]
enum Body {
    None,
    One,
    Many,
}

/// A tag's body, its required attributes and its required children, with `|` between
/// alternatives. None for a name that the language does not have.
fn shape(tag: Tag) -> Option<(Body, &'static [&'static str], &'static [&'static str])> {
    use Body::{Many, None as Leaf, One};
    Some(match tag.local() {
        "sequence" | "flow" => (Many, &[], &[]),
        "process"
        | "scope"
        | "else"
        | "catch"
        | "catchAll"
        | "compensationHandler"
        | "terminationHandler" => (One, &[], &[]),
        "if" | "elseif" | "while" | "repeatUntil" => (One, &[], &["condition"]),
        "forEach" => (One, &["counterName"], &["startCounterValue", "finalCounterValue", "scope"]),
        "onMessage" => (One, &[], &[]),
        "onEvent" => (One, &[], &["scope"]),
        "onAlarm" if tag.parent()?.local() == "pick" => (One, &[], &["for|until"]),
        "onAlarm" => (One, &[], &["for|until|repeatEvery", "scope"]),
        "pick" => (Leaf, &[], &["onMessage"]),
        "wait" => (Leaf, &[], &["for|until"]),
        "copy" => (Leaf, &[], &["from", "to"]),
        "throw" => (Leaf, &["faultName"], &[]),
        "compensateScope" => (Leaf, &["target"], &[]),
        "validate" => (Leaf, &["variables"], &[]),
        "links" => (Leaf, &[], &["link"]),
        "sources" => (Leaf, &[], &["source"]),
        "targets" => (Leaf, &[], &["target"]),
        "correlations" => (Leaf, &[], &["correlation"]),
        "link" | "variable" | "partnerLink" | "correlationSet" | "messageExchange" => {
            (Leaf, &["name"], &[])
        }
        "source" | "target" => (Leaf, &["linkName"], &[]),
        "correlation" => (Leaf, &["set"], &[]),
        "toPart" => (Leaf, &["part", "fromVariable"], &[]),
        "fromPart" => (Leaf, &["part", "toVariable"], &[]),
        "assign"
        | "compensate"
        | "empty"
        | "exit"
        | "extensionActivity"
        | "invoke"
        | "receive"
        | "reply"
        | "rethrow"
        | "extensions"
        | "extension"
        | "import"
        | "partnerLinks"
        | "messageExchanges"
        | "variables"
        | "correlationSets"
        | "faultHandlers"
        | "eventHandlers"
        | "toParts"
        | "fromParts"
        | "from"
        | "to"
        | "query"
        | "literal"
        | "extensionAssignOperation"
        | "condition"
        | "joinCondition"
        | "transitionCondition"
        | "for"
        | "until"
        | "repeatEvery"
        | "startCounterValue"
        | "finalCounterValue"
        | "completionCondition"
        | "branches"
        | "documentation" => (Leaf, &[], &[]),
        _ => return None,
    })
}

impl Checker<'_> {
    pub(super) fn structure(&mut self, tag: Tag) {
        let name = tag.local();
        let Some((body, attributes, children)) = shape(tag) else {
            return self.report("SCHEMA", tag, format!("WS-BPEL has no element `{name}`"));
        };
        for attribute in attributes.iter().filter(|attribute| !has(tag, attribute)) {
            self.keep(tag.required(attribute));
        }
        for wanted in children {
            if !wanted.split('|').any(|child| tag.child(child).is_some()) {
                let wanted = wanted.replace('|', "` or `");
                self.report("SCHEMA", tag, format!("`{name}` needs a child `{wanted}`"));
            }
        }
        let problem = match (body, activities(tag).take(2).count()) {
            _ if !has_code(tag)
                || name == "empty" && activities(tag).all(|inner| inner.local() == name) =>
            {
                None
            }
            (Body::None, 1..) => Some("cannot hold an activity"),
            (Body::One | Body::Many, 0) => Some("needs an activity, if only `empty`"),
            (Body::One, 2) => Some("holds one activity only: put a `sequence` around them"),
            _ if name == "assign" && !tag.tags().any(is_assign_operation) => Some("needs a `copy`"),
            _ => None,
        };
        if let Some(problem) = problem {
            self.report("SCHEMA", tag, format!("`{name}` {problem}"));
        }
        self.single_children(tag, body);
        self.attribute_values(tag);
    }

    fn single_children(&mut self, tag: Tag, body: Body) {
        let is_single = |child: Tag| {
            matches!(child.local(), "else" | "catchAll" | "condition" | "from" | "to")
                .then_some(child.local())
        };
        if body != Body::Many && has_code(tag) {
            for child in super::repeats(tag.children(), is_single) {
                let message = format!("`{}` can have one `{}` only", tag.local(), child.local());
                self.report("SCHEMA", child, message);
            }
        }
    }

    fn attribute_values(&mut self, tag: Tag) {
        for attribute in tag.attributes().iter().filter(|it| it.name.namespace().is_empty()) {
            let name = attribute.name.local();
            let allowed: &[&str] = match name {
                "initiate" => &["yes", "join", "no"],
                "pattern" => &["request", "response", "request-response"],
                "endpointReference" => &["myRole", "partnerRole"],
                _ if YES_OR_NO.contains(&name) => &["yes", "no"],
                _ => continue,
            };
            let value = attribute.value.trim();
            if !allowed.contains(&value) {
                let error = tag.place_of(name).error(format!("`{name}` cannot be `{value}`"));
                self.found.push(error.rule("SCHEMA").suggest(value, allowed));
            }
        }
    }
}

fn is_assign_operation(tag: Tag) -> bool {
    let is_oracles = tag.name().namespace() == ORACLE_EXTENSION;
    matches!(tag.local(), "copy" | "extensionAssignOperation") || is_oracles
}
