//! A text that two pieces of a process share if they differ only in how they are written.

use std::fmt::Write;

use itertools::Itertools;

use crate::bpel;
use crate::xml::{Child, Node, Tag, trim};
use crate::xpath::syntax::{Expr, Kind, Predicate, QName, Start, Test, parse};
use crate::xpath::{Arena, NoHost, Prefixes, Value, XPath};

/// The attributes that mean the same when they say `no` as when they are left out.
const NO_BY_DEFAULT: [&str; 7] = [
    "createInstance",
    "ignoreMissingFromData",
    "initiate",
    "isolated",
    "keepSrcElementName",
    "successfulBranchesOnly",
    "validate",
];

/// The normal form of a tag with all that is inside it.
pub fn whole(tag: Tag) -> String {
    format!("<{}{}>", head(tag), parts(tag).map(whole).join(""))
}

/// The children that have a meaning of their own.
pub fn parts(tag: Tag) -> impl Iterator<Item = Tag> {
    let has_code = bpel::has_code(tag);
    tag.tags().filter(move |child| has_code && child.local() != "documentation")
}

/// The normal form of a tag without its [`parts`].
pub fn head(tag: Tag) -> String {
    if bpel::has_code(tag) { head_without(tag, &[]) } else { data(tag) }
}

/// The normal form of an activity that sends or receives, whichever variables hold its messages.
pub fn exchange(tag: Tag) -> String {
    let head = head_without(tag, &["variable", "inputVariable", "outputVariable"]);
    format!("<{head}{}>", parts(tag).map(whole).join(""))
}

fn head_without(tag: Tag, left_out: &[&str]) -> String {
    let attributes = tag.attributes().iter().filter(|it| !left_out.contains(&it.name.local()));
    let attributes = attributes.filter_map(|attribute| {
        let name = attribute.name;
        Some(format!(" {name}={:?}", attribute_value(tag, name.local(), trim(&attribute.value))?))
    });
    let text = match bpel::holds_expression(tag).then(|| parse(&bpel::meaning(tag))) {
        Some(Ok(expr)) => expression(tag, &expr),
        _ => trim(&tag.text()).into(),
    };
    format!("{}{} {text:?}", tag.local(), attributes.sorted().join(""))
}

/// `None` if the attribute changes nothing.
fn attribute_value(tag: Tag, name: &str, value: &str) -> Option<String> {
    let changes =
        |inherited: fn(Tag) -> bool| inherited(tag) != tag.parent().is_some_and(inherited);
    let matters = match name {
        // Only a `compensateScope` refers to an activity by name.
        "name" => {
            !bpel::is_activity(tag)
                || tag.local() == "scope"
                || tag.children().any(bpel::is_handler)
        }
        "portType" => false,
        "suppressJoinFailure" => {
            changes(bpel::suppresses_join_failure)
                && bpel::walk(tag).any(|inner| inner.local() == "targets")
        }
        "exitOnStandardFault" => changes(bpel::exits_on_standard_fault),
        _ => value != "no" || !NO_BY_DEFAULT.contains(&name),
    };
    let expand =
        |qname| tag.namespaces().resolve(qname).map_or(qname.to_owned(), |name| name.to_string());
    matters.then(|| match bpel::QNAME_ATTRIBUTES.contains(&name) {
        true => value.split_ascii_whitespace().map(expand).join(" "),
        false => value.into(),
    })
}

/// A literal or a foreign element, in which blanks and the meaning of prefixes count.
fn data(tag: Tag) -> String {
    let attributes =
        tag.attributes().iter().map(|it| format!("{}={}", it.name, quoted(tag, &it.value)));
    let content = tag.content().iter().map(|child| match child {
        Child::Tag(id) => data(tag.document().tag(*id)),
        Child::Leaf(Node::Text(text)) => quoted(tag, &text.as_str()),
        Child::Leaf(other) => format!("{other:?}"),
    });
    format!("{}[{}]({})", tag.name(), attributes.sorted().join(" "), content.format(" "))
}

/// Text, with the namespaces of what could be prefixes in it.
fn quoted(at: Tag, text: &str) -> String {
    let is_used =
        |(prefix, _): &(&str, &str)| text.contains(':') && text.contains(&format!("{prefix}:"));
    let used = at.namespaces().iter().filter(|binding| !binding.0.is_empty()).filter(is_used);
    format!("{text:?}{}", used.map(|binding| binding.1).format(""))
}

/// An expression with its constants worked out, its prefixes expanded and its grouping explicit.
pub fn expression(at: Tag, expr: &Expr) -> String {
    let all = |exprs: Vec<&Expr>| exprs.into_iter().map(|inner| expression(at, inner)).join(",");
    let filters = |predicates: &[Predicate]| all(predicates.iter().map(|it| &it.expr).collect());
    let uri = |prefix: &str| {
        if prefix.is_empty() { "" } else { at.namespaces().uri(prefix).unwrap_or("?") }
    };
    let expanded = |name: &QName| format!("{{{}}}{}", uri(&name.prefix), name.local);
    if let Some(constant) = constant(at, expr) {
        return constant;
    }
    match &expr.kind {
        Kind::Variable(name) => format!("${}", expanded(name)),
        Kind::Call { name, .. } => format!("{}({})", expanded(name), all(expr.children())),
        Kind::Binary { op, .. } => format!("{}({})", op.symbol(), all(expr.children())),
        Kind::Negate(_) => format!("-({})", all(expr.children())),
        Kind::Filter { base, predicates } => {
            format!("({})[{}]", expression(at, base), filters(predicates))
        }
        Kind::Path { start, steps } => {
            let mut path = match start {
                Start::Root => "root".into(),
                Start::Context => "context".into(),
                Start::Expr(start) => format!("({})", expression(at, start)),
            };
            for step in steps {
                let test = match &step.test {
                    Test::Name(name) => expanded(name),
                    Test::Any { prefix } => format!("{{{}}}*", uri(prefix)),
                    other => format!("{other:?}"),
                };
                let separator = if step.is_deep() { "//" } else { "/" };
                _ = write!(
                    path,
                    "{separator}{:?}:{test}[{}]",
                    step.axis,
                    filters(&step.predicates)
                );
            }
            path
        }
        Kind::Number(_) | Kind::Literal(_) | Kind::Group(_) => all(expr.children()),
    }
}

/// The value of an expression that reads nothing.
fn constant(at: Tag, expr: &Expr) -> Option<String> {
    let is_closed = |inner: &Expr| match &inner.kind {
        Kind::Variable(_) | Kind::Path { .. } => false,
        Kind::Call { name, .. } => !matches!(&*name.local, "position" | "last"),
        _ => true,
    };
    let closed = expr.walk().all(is_closed).then_some(expr)?;
    let xpath = XPath::compile(closed, &mut Prefixes(at.namespaces())).ok()?;
    match xpath.evaluate(&NoHost, None, &Arena::default()).ok()? {
        Value::Boolean(boolean) => Some(boolean.to_string()),
        Value::Number(number) => Some(format!("{number:?}")),
        Value::Text(text) => Some(quoted(at, &text.as_str())),
        Value::Nodes(_) => None,
    }
}
