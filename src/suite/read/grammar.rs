//! Which elements and attributes the format has. The order of elements makes no difference here.

use crate::diagnostic::Result;
use crate::xml::{Tag, ns};

const ACTIVITIES: &str = "sendOnly* receiveOnly* sendReceive* receiveSend* \
    sendReceiveAsynchronous* receiveSendAsynchronous* wait*";
const SOAP: &str = "id assume dependsOn service port operation";
const SEND: &str = "fault faultcode faultstring delay delaySequence";

/// A tag's children, marked `?` if optional and `*` if repeatable, and its attributes. None for
/// children means any content.
fn shape(tag: Tag) -> (Option<&'static str>, &'static [&'static str]) {
    let (children, attributes): (_, &[_]) = match tag.local() {
        "testSuite" => ("name baseURL? deployment setUp? testCases conditionGroups?", &[]),
        "deployment" => ("put partner* humanPartner*", &[]),
        "put" => ("wsdl partnerWSDL? property*", &["name type"]),
        "partner" => ("", &["name wsdl partnerWsdl"]),
        "setUp" => ("script? dataSource?", &[]),
        "dataSource" => ("property* contents?", &["type src"]),
        "testCases" => ("testCase*", &[]),
        "testCase" => (
            "property* setUp? clientTrack partnerTrack* humanPartnerTrack*",
            &["name vary basedOn abstract"],
        ),
        "clientTrack" => (ACTIVITIES, &[]),
        "partnerTrack" => (ACTIVITIES, &["name assume"]),
        "send" => ("data? template? transportOption*", &[SOAP, SEND]),
        "sendOnly" => ("data? template? transportOption* headerProcessor?", &[SOAP, SEND]),
        "receive" | "receiveOnly" => {
            ("condition* conditionGroup* dataExtraction*", &[SOAP, "fault faultcode faultstring"])
        }
        "sendReceive" | "receiveSend" | "sendReceiveAsynchronous" | "receiveSendAsynchronous" => {
            ("send receive mapping? headerProcessor?", &[SOAP])
        }
        "wait" => ("waitForMilliseconds", &["id assume dependsOn"]),
        "headerProcessor" => ("property*", &["name"]),
        "property" | "transportOption" => ("", &["name"]),
        "mapping" => ("copy*", &[]),
        "copy" => ("", &["from to"]),
        "condition" => ("expression? template? value", &[]),
        "dataExtraction" => ("", &["expression variable scope type"]),
        "conditionGroups" => ("conditionGroup*", &[]),
        "conditionGroup" if is_under(tag, "conditionGroups") => {
            ("name inheritFrom? condition*", &[])
        }
        "data" | "template" if !is_under(tag, "condition") => return (None, &["src"]),
        _ => ("", &[]),
    };
    (Some(children), attributes)
}

fn is_under(tag: Tag, parent: &str) -> bool {
    tag.parent().is_some_and(|it| it.local() == parent)
}

/// The tags of the format itself, which leaves out the contents of messages.
pub fn tags(root: Tag<'_>) -> impl Iterator<Item = Tag<'_>> {
    root.subtree_where(|tag| shape(tag).0.is_some())
}

pub fn check(root: Tag) -> Result<()> {
    if !root.name().is(ns::BPTS, "testSuite") {
        let help = format!("its root must be `testSuite` in the namespace {}", ns::BPTS);
        return Err(root.error("this is not a BPELUnit suite").help(help));
    }
    tags(root).try_for_each(|tag| {
        if tag.local().starts_with("humanPartner") {
            return Err(tag.error("human tasks are not supported").help(
                "remove the human partner and its tracks, or play it as an ordinary partner",
            ));
        }
        let (children, attributes) = shape(tag);
        check_attributes(tag, attributes)?;
        children.map_or(Ok(()), |children| check_children(tag, children))
    })
}

fn check_attributes(tag: Tag, lists: &[&str]) -> Result<()> {
    let known = || lists.iter().flat_map(|list| list.split(' '));
    let written = tag.attributes().iter().filter(|attribute| attribute.name.namespace().is_empty());
    let mut unknown = written
        .map(|attribute| attribute.name.local())
        .filter(|name| !known().any(|it| it == *name));
    unknown.next().map_or(Ok(()), |name| {
        let message = format!("`{}` has no attribute `{name}`", tag.local());
        Err(tag.place_of(name).error(message).suggest(name, known()))
    })
}

fn check_children(tag: Tag, rules: &'static str) -> Result<()> {
    let name_of = |rule: &'static str| rule.trim_end_matches(['?', '*']);
    let known = || rules.split_whitespace().map(name_of);
    for child in tag.tags() {
        let (parent, name) = (tag.local(), child.local());
        if !known().any(|known| known == name) {
            return Err(child
                .error(format!("`{parent}` cannot hold `{name}`"))
                .suggest(name, known()));
        }
        if child.name().namespace() != ns::BPTS {
            let help = format!("give it the namespace of `{parent}`, {}", ns::BPTS);
            return Err(child.error(format!("`{name}` is in the wrong namespace")).help(help));
        }
    }
    for rule in rules.split_whitespace().filter(|rule| !rule.ends_with('*')) {
        let mut found = tag.named(name_of(rule));
        match (found.next(), found.next()) {
            (None, _) if !rule.ends_with('?') => {
                return Err(tag.error(format!("`{}` needs a `{rule}`", tag.local())));
            }
            (_, Some(second)) => {
                return Err(second.error(format!(
                    "`{}` may hold only one `{}`",
                    tag.local(),
                    second.local()
                )));
            }
            _ => {}
        }
    }
    Ok(())
}
