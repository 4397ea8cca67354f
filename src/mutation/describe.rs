//! A change in a line or less: what stood there, and what stands there now.

use itertools::Itertools;

use super::edit::{Change, Edit, replaced};
use super::write::{empty_beside, written_name};
use crate::bpel;
use crate::xml::{Document, Tag, trim};

/// Longer XML is cut short.
const MAX_SHOWN: usize = 160;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Before,
    After,
}

pub(super) fn edit(edit: &Edit, original: &Document, side: Side) -> String {
    let tag = original.tag(edit.tag);
    match (&edit.change, side) {
        (Change::Text { .. }, Side::Before) => text(tag, &tag.text()),
        (Change::Text { range, with }, Side::After) => {
            text(tag, &replaced(&tag.text(), range, with))
        }
        (Change::Attribute { name, .. }, Side::Before) => {
            attribute(name.local(), tag.attribute_in(name.namespace(), name.local()))
        }
        (Change::Attribute { name, value }, Side::After) => {
            attribute(name.local(), value.as_deref())
        }
        (Change::Rename(_), Side::Before) => start_tag(tag, tag.local()),
        (Change::Rename(name), Side::After) => start_tag(tag, name.local()),
        (Change::Swap(other), Side::Before) => elements(&[tag, original.tag(*other)]),
        (Change::Swap(other), Side::After) => elements(&[original.tag(*other), tag]),
        (_, Side::Before) => element(tag),
        (Change::Delete, Side::After) => String::new(),
        (Change::Blank, Side::After) => empty_beside(tag),
        (Change::Replace(fragment), Side::After) => shortened(&fragment.xml),
        (Change::InsertAfter(fragment), Side::After) => {
            format!("{} {}", element(tag), shortened(&fragment.xml))
        }
    }
}

/// The blanks round an expression mean nothing, but those of a literal may.
pub(super) fn text(tag: Tag, text: &str) -> String {
    if bpel::holds_expression(tag) { trim(text) } else { text }.into()
}

pub(super) fn attribute(name: &str, value: Option<&str>) -> String {
    value.map(|value| format!("{name}=\"{value}\"")).unwrap_or_default()
}

/// The tag's start, under this local name, with no attribute but `name` or `faultName`.
pub(super) fn start_tag(tag: Tag, local: &str) -> String {
    let prefix = written_name(tag).strip_suffix(tag.local()).unwrap_or("");
    match ["name", "faultName"].into_iter().find(|key| tag.attribute(key).is_some()) {
        Some(key) => format!("<{prefix}{local} {}>", attribute(key, tag.attribute(key))),
        None => format!("<{prefix}{local}>"),
    }
}

/// One element in full; of several, those that have a name go by it.
pub(super) fn elements(tags: &[Tag]) -> String {
    let is_named = |tag: Tag| tags.len() > 1 && tag.attribute("name").is_some();
    tags.iter()
        .map(|&tag| if is_named(tag) { start_tag(tag, tag.local()) } else { element(tag) })
        .join(" ")
}

fn element(tag: Tag) -> String {
    let shown = shortened(&tag.document().file().text[tag.span()]);
    match tag.attribute("name") {
        Some(_) if shown.ends_with('…') => {
            format!("{}…</{}>", start_tag(tag, tag.local()), written_name(tag))
        }
        _ => shown,
    }
}

/// The start of some XML, on one line.
fn shortened(xml: &str) -> String {
    let mut line = String::new();
    for word in xml.split_ascii_whitespace() {
        if !(line.is_empty() || line.ends_with('>') && word.starts_with('<')) {
            line.push(' ');
        }
        line.push_str(word);
        if line.len() > MAX_SHOWN {
            line.truncate(line.floor_char_boundary(MAX_SHOWN));
            return line + "…";
        }
    }
    line
}
