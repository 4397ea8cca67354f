//! Small changes to a file's text that leave all the rest as it was written.

use std::ops::Range;

use super::{Document, Tag, escape_attribute, is_space};

/// Changes to a document without edits. They must not overlap.
pub struct Rewrite<'a> {
    document: &'a Document,
    changes: Vec<(Range<usize>, String)>,
}

impl<'a> Rewrite<'a> {
    pub fn of(document: &'a Document) -> Self {
        Self { document, changes: Vec::new() }
    }

    /// Puts XML in place of a stretch of the file.
    pub fn replace(&mut self, span: Range<usize>, xml: String) {
        self.changes.push((span, xml));
    }

    /// Sets an attribute with no namespace, or removes it.
    pub fn set(&mut self, tag: Tag, local: &str, value: Option<&str>) {
        let written = value.map(|value| format!(r#"{local}="{}""#, escape_attribute(value)));
        match (tag.attributes().iter().find(|old| old.name.is("", local)), written) {
            (Some(old), written) => self.replace(old.span.clone(), written.unwrap_or_default()),
            (None, Some(written)) => {
                let start = &self.document.file().text[tag.start_span()];
                let name = start.split(|it| is_space(it) || it == '/' || it == '>').next();
                let end = tag.span().start + name.map_or(0, str::len);
                self.replace(end..end, format!(" {written}"));
            }
            (None, None) => {}
        }
    }

    /// The root element as changed, on the lines that it had.
    pub fn finish(mut self) -> String {
        let (root, text) = (self.document.root(), &self.document.file().text);
        let (mut out, mut copied) = ("\n".repeat(root.line() - 1), root.span().start);
        self.changes.sort_by_key(|(span, _)| span.start);
        for (span, new) in &self.changes {
            // What an entity brings in lies outside the root, and cannot be changed.
            if let Some(kept) = text.get(copied..span.start) {
                out.extend([kept, new]);
                copied = span.end;
            }
        }
        out + &text[copied..root.span().end]
    }
}
