//! Expressions that are labelled XPath 2.0, and mean something else than they would in 1.0.

use std::borrow::Cow;

use itertools::Itertools;

use crate::xml::Tag;
use crate::xpath::syntax::{Expr, Kind, Op, parse};

/// The XPath 1.0 that means what a tag's text does.
///
/// In 1.0, `path = false()` asks whether the path selects nothing. In 2.0 it reads the nodes' text.
pub fn meaning(tag: Tag<'_>) -> Cow<'_, str> {
    let (text, kind) = (tag.text(), if tag.local() == "query" { "query" } else { "expression" });
    let attribute = format!("{kind}Language");
    let language = tag.lineage().find_map(|outer| outer.attribute(&attribute));
    let is_2 = language.is_some_and(|uri| uri.ends_with("xpath2.0") || uri.contains("/xpath20"));
    let Some(Ok(whole)) = is_2.then(|| parse(&text)) else { return text };
    let edits = whole.walk().filter_map(|expr| {
        let (path, value) = compared_with_boolean(expr)?;
        let test =
            format!("normalize-space() = '{value}' or normalize-space() = '{}'", u8::from(value));
        let before = (expr.span.start..path.span.start, "boolean((".to_owned());
        Some([before, (path.span.end..expr.span.end, format!(")[{test}])"))])
    });
    let mut text = text.into_owned();
    for (span, new) in edits.flatten().sorted_by_key(|(span, _)| (span.start, span.end)).rev() {
        text.replace_range(span, &new);
    }
    text.into()
}

/// The path in a comparison with `true()` or `false()`, and the value that a node must have.
fn compared_with_boolean(expr: &Expr) -> Option<(&Expr, bool)> {
    let Kind::Binary { op: op @ (Op::Equal | Op::NotEqual), left, right, .. } = &expr.kind else {
        return None;
    };
    [(left, right), (right, left)].into_iter().find_map(|(path, constant)| {
        let (Kind::Path { .. }, Kind::Call { name, .. }) =
            (&path.ungrouped().kind, &constant.ungrouped().kind)
        else {
            return None;
        };
        Some((&**path, name.local.parse::<bool>().ok()? == (*op == Op::Equal)))
    })
}
