//! Writes edits into the original's text, leaving every other byte as it was.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::edit::{Change, Edit, replaced};
use crate::diagnostic::{Result, read_bytes};
use crate::xml::{Document, Name, Tag, escape_attribute, escape_text, is_space};

struct Splice {
    range: Range<usize>,
    with: Piece,
}

enum Piece {
    New(String),
    /// Another stretch of the file, with the splices inside it.
    Moved(Range<usize>),
}

fn splice(range: Range<usize>, with: impl Into<String>) -> Splice {
    Splice { range, with: Piece::New(with.into()) }
}

/// The bytes of the original's text that the edits replace, in order, and with what.
pub(super) fn changes(original: &Document, edits: &[Edit]) -> Vec<(Range<usize>, String)> {
    let mut splices: Vec<_> = edits.iter().flat_map(|edit| splices(edit, original)).collect();
    splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
    outermost(&original.file().text, splices.iter().collect())
}

fn outermost(source: &str, splices: Vec<&Splice>) -> Vec<(Range<usize>, String)> {
    let mut changes: Vec<(Range<usize>, String)> = Vec::new();
    for Splice { range, with } in &splices {
        if changes.last().is_some_and(|(outer, _)| range.start < outer.end) {
            continue;
        }
        let text = match with {
            Piece::New(text) => text.clone(),
            Piece::Moved(moved) => {
                let is_inside = |inner: &&Splice| {
                    moved.start < inner.range.start && inner.range.end < moved.end
                };
                let inside = splices.iter().copied().filter(is_inside).collect();
                changed(source, moved.clone(), &outermost(source, inside))
            }
        };
        changes.push((range.clone(), text));
    }
    changes
}

/// A stretch of the source, with changes made within it.
pub(super) fn changed(
    source: &str,
    range: Range<usize>,
    changes: &[(Range<usize>, String)],
) -> String {
    let (mut text, mut done) = (String::with_capacity(range.len()), range.start);
    for (range, with) in changes {
        text.extend([&source[done..range.start], with]);
        done = range.end;
    }
    text + &source[done..range.end]
}

fn splices(edit: &Edit, original: &Document) -> Vec<Splice> {
    let tag = original.tag(edit.tag);
    let span = tag.span();
    match &edit.change {
        Change::Text { range, with } => text_splices(tag, range, with),
        Change::Attribute { name, value } => vec![attribute_splice(tag, *name, value.as_deref())],
        Change::Rename(name) => {
            let end_tag = (!is_self_closing(tag)).then(|| tag.content_span().end + "</".len());
            let ends = std::iter::once(span.start + 1).chain(end_tag);
            let ends = ends.map(|start| start + written_name(tag).len());
            ends.map(|end| splice(end - tag.local().len()..end, name.local())).collect()
        }
        Change::Delete => vec![splice(span, "")],
        Change::Blank => vec![splice(span, empty_beside(tag))],
        Change::Replace(fragment) => vec![splice(span, &fragment.xml)],
        Change::InsertAfter(fragment) => vec![splice(span.end..span.end, &fragment.xml)],
        Change::Swap(other) => {
            let other = original.tag(*other).span();
            let moved = |range, from| Splice { range, with: Piece::Moved(from) };
            vec![moved(span.clone(), other.clone()), moved(other, span)]
        }
    }
}

fn text_splices(tag: Tag, range: &Range<usize>, with: &str) -> Vec<Splice> {
    let source = &tag.document().file().text;
    let line_end = if source[tag.span()].contains("\r\n") { "\r\n" } else { "\n" };
    let text = replaced(&tag.text(), range, with);
    let keeps_bare = !source[tag.span()].contains("&gt;") && !text.contains("]]>");
    let greater = if keeps_bare { ">" } else { "&gt;" };
    let escaped = |text: &str| escape_text(text).replace('\n', line_end).replace("&gt;", greater);
    if is_self_closing(tag) {
        let end = tag.span().end;
        return vec![splice(
            end - 2..end - 1,
            format!(">{}</{}", escaped(with), written_name(tag)),
        )];
    }
    let content = tag.content_span();
    let children_in = |range: Range<usize>| -> String {
        let spans = tag.tags().map(Tag::span).filter(|child| range.contains(&child.start));
        spans.map(|child| &source[child]).collect()
    };
    // A declared entity hides where its characters are, and `]]>` must not form at a border.
    if source[..tag.document().root().span().start].contains("<!ENTITY") || text.contains("]]>") {
        return vec![splice(content.clone(), children_in(content) + &escaped(&text))];
    }
    let (start, starts_in_cdata) = tag.locate_text(range.start);
    let (end, ends_in_cdata) = match tag.locate_text(range.end) {
        (end, false) if source[start..end].ends_with("]]>") => (end - "]]>".len(), true),
        located => located,
    };
    let children = children_in(start..end);
    if starts_in_cdata && ends_in_cdata && children.is_empty() && !with.contains('\r') {
        return vec![splice(start..end, with.replace('\n', line_end))];
    }
    let close = if starts_in_cdata { "]]>" } else { "" };
    let open = if ends_in_cdata { "<![CDATA[" } else { "" };
    vec![splice(start..end, format!("{close}{}{children}{open}", escaped(with)))]
}

fn attribute_splice(tag: Tag, name: Name, value: Option<&str>) -> Splice {
    let source = &tag.document().file().text;
    let present = tag.attributes().iter().find(|attribute| attribute.name == name);
    match (present.map(|attribute| attribute.span.clone()), value.map(escape_attribute)) {
        (Some(span), Some(value)) => {
            let quote = source[span.clone()].find(['"', '\'']).expect("a value is quoted");
            splice(span.start + quote + 1..span.end - 1, value)
        }
        (Some(span), None) => {
            splice(source[..span.start].trim_end_matches(is_space).len()..span.end, "")
        }
        (None, value) => {
            let after_name = tag.span().start + 1 + written_name(tag).len();
            let at = tag.attributes().last().map_or(after_name, |last| last.span.end);
            let written = value.map(|value| format!(" {}=\"{value}\"", name.local()));
            splice(at..at, written.unwrap_or_default())
        }
    }
}

fn is_self_closing(tag: Tag) -> bool {
    tag.start_span().end == tag.span().end
}

/// A tag's name with its prefix, as the file spells it.
pub(super) fn written_name(tag: Tag<'_>) -> &str {
    let text = &tag.document().file().text[tag.span()][1..];
    text.split(|next| is_space(next) || matches!(next, '/' | '>')).next().unwrap_or(text)
}

/// What to put before a local name for it to be the language's at this tag's place: `bpel:`, say.
pub(super) fn prefix_beside(tag: Tag<'_>) -> &str {
    let parent = tag.parent().unwrap_or(tag);
    written_name(parent).strip_suffix(parent.local()).unwrap_or("")
}

pub(super) fn empty_beside(tag: Tag) -> String {
    format!("<{}empty/>", prefix_beside(tag))
}

/// The way in which a file holds its text: its byte-order mark and its encoding.
pub struct Encoder {
    mark: Vec<u8>,
    encoding: &'static Encoding,
}

impl Encoder {
    /// The encoder that gives back the bytes of the original's file.
    pub fn of(original: &Document) -> Result<Self> {
        let file = original.file();
        let bytes = read_bytes(&file.path)?;
        let declared = || {
            let (declaration, _) = file.text.strip_prefix("<?xml")?.split_once("?>")?;
            let label = declaration.split_once("encoding")?.1.split(['"', '\'']).nth(1)?;
            Encoding::for_label(label.as_bytes())
        };
        let (encoding, length) =
            Encoding::for_bom(&bytes).unwrap_or_else(|| (declared().unwrap_or(UTF_8), 0));
        Ok(Self { mark: bytes[..length].to_vec(), encoding })
    }

    /// Characters that the encoding lacks become character references.
    pub fn encode(&self, text: &str) -> Vec<u8> {
        let mut bytes = self.mark.clone();
        if self.encoding == UTF_16LE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if self.encoding == UTF_16BE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            bytes.extend_from_slice(&self.encoding.encode(text).0);
        }
        bytes
    }
}
