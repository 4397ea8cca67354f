//! Expressions that are labelled XPath 2.0, and mean something else than they would in 1.0.

use std::borrow::Cow;

use crate::vendor;
use crate::xml::{Name, Tag};
use crate::xpath::is_core_function;
use crate::xpath::syntax::{Expr, Kind, Op, parse};

/// The functions that give a date, a time or a duration.
const TEMPORAL: [&str; 10] = [
    "current-date",
    "current-dateTime",
    "current-time",
    "date",
    "dateTime",
    "dayTimeDuration",
    "duration",
    "implicit-timezone",
    "time",
    "yearMonthDuration",
];

pub(super) fn is_labelled(tag: Tag) -> bool {
    let attribute = if tag.local() == "query" { "queryLanguage" } else { "expressionLanguage" };
    let language = tag.lineage().find_map(|outer| outer.attribute(attribute));
    language.is_some_and(|uri| uri.ends_with("xpath2.0") || uri.contains("/xpath20"))
}

/// The XPath 1.0 that means what a tag's text does.
pub fn meaning(tag: Tag<'_>) -> Cow<'_, str> {
    let mut text = tag.text();
    // The outermost part goes first, since rewriting an operand would hide its type.
    while let Some(Ok(whole)) = is_labelled(tag).then(|| parse(&text)) {
        let rewrite = |expr: &Expr| {
            let new = with_boolean(expr, &text).or_else(|| with_dates(expr, &text));
            Some((expr.span.clone(), new.or_else(|| without_prefix(expr, &text, tag))?))
        };
        let Some((span, new)) = whole.walk().find_map(rewrite) else { break };
        // The blank keeps it apart from an operator's name, as in `and(`.
        text.to_mut().replace_range(span, &format!(" {new}"));
    }
    text
}

/// In 1.0, `path = false()` asks whether the path selects nothing. In 2.0 it reads the nodes' text.
fn with_boolean(expr: &Expr, text: &str) -> Option<String> {
    let Kind::Binary { op: op @ (Op::Equal | Op::NotEqual), left, right, .. } = &expr.kind else {
        return None;
    };
    [(left, right), (right, left)].into_iter().find_map(|(path, constant)| {
        let (Kind::Path { .. }, Kind::Call { name, .. }) =
            (&path.ungrouped().kind, &constant.ungrouped().kind)
        else {
            return None;
        };
        let value = name.local.parse::<bool>().ok()? == (*op == Op::Equal);
        let (path, digit) = (&text[path.span.clone()], u8::from(value));
        Some(format!(
            "boolean(({path})[normalize-space() = '{value}' or normalize-space() = '{digit}'])"
        ))
    })
}

/// In 2.0, operators compare and add dates and durations.
fn with_dates(expr: &Expr, text: &str) -> Option<String> {
    let Kind::Binary { op, left, right, .. } = &expr.kind else { return None };
    let [a, b] = [left, right].map(|operand| &text[operand.span.clone()]);
    ((op.is_comparison() || op.is_arithmetic()) && (is_temporal(left) || is_temporal(right)))
        .then(|| format!("{}({a}, '{}', {b})", vendor::DATE_OPERATOR, op.symbol()))
}

fn is_temporal(expr: &Expr) -> bool {
    match &expr.ungrouped().kind {
        Kind::Call { name, .. } => TEMPORAL.contains(&name.local.as_str()),
        Kind::Binary { op, left, right, .. } => {
            op.is_arithmetic() && (is_temporal(left) || is_temporal(right))
        }
        _ => false,
    }
}

/// In 2.0, the functions of 1.0 have a namespace.
pub(super) fn is_qualified_core_function(name: Name, at: Tag) -> bool {
    name.namespace().ends_with("xpath-functions")
        && is_core_function(name.local())
        && is_labelled(at)
}

fn without_prefix(expr: &Expr, text: &str, tag: Tag) -> Option<String> {
    let Kind::Call { name, .. } = &expr.kind else { return None };
    let call = text[expr.span.clone()].strip_prefix(&format!("{}:", name.prefix))?;
    let name = Name::new(tag.namespaces().uri(&name.prefix)?, &name.local);
    is_qualified_core_function(name, tag).then(|| call.into())
}
