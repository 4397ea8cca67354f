//! From bytes to a [`Document`]. The only place that knows the XML parser.

use std::path::Path;
use std::sync::Arc;

use super::document::TagData;
use super::name::is_full;
use super::{Attribute, Child, Document, Element, Name, Namespaces, Node, TagAttribute, TagId};
use crate::diagnostic::{Diagnostic, Result, SourceFile, read_bytes};

/// How deeply elements may nest, in files and in messages.
pub const MAX_DEPTH: usize = 200;

impl Document {
    pub fn read(path: &Path) -> Result<Self> {
        Self::decode(path, &read_bytes(path)?)
    }

    /// Parses bytes in the encoding that they declare. The path names them in diagnostics.
    pub fn decode(path: &Path, bytes: &[u8]) -> Result<Self> {
        let text = xmloxide::encoding::decode_to_utf8(bytes).map_err(|cause| {
            Diagnostic::io("decode", path, cause)
                .help("save it as UTF-8, or name its encoding in the XML declaration")
        })?;
        Self::parse(SourceFile::new(path, text))
    }

    pub fn parse(file: Arc<SourceFile>) -> Result<Self> {
        // Entities of the internal subset are expanded; external ones are never read.
        let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
        let tree = roxmltree::Document::parse_with_options(&file.text, options)
            .map_err(|cause| malformed(&file, &cause))?;
        let mut builder = Builder { file: &file, tags: Vec::new() };
        builder.add(tree.root_element(), None, 1)?;
        Ok(Self { parsed: builder.tags.into(), file, edited: Default::default() })
    }
}

impl Element {
    pub fn parse(text: &str) -> Result<Self> {
        Ok(Document::parse(SourceFile::new("XML", text))?.root().to_element())
    }
}

fn malformed(file: &Arc<SourceFile>, cause: &roxmltree::Error) -> Diagnostic {
    use roxmltree::Error::{UnclosedRootNode, UnexpectedEndOfStream, UnknownNamespace};
    let position = cause.pos();
    let line_start: usize =
        file.text.split_inclusive('\n').take(position.row as usize - 1).map(str::len).sum();
    let column = file.text[line_start..].char_indices().nth(position.col as usize - 1);
    let at = match (cause, column) {
        (UnclosedRootNode | UnexpectedEndOfStream, _) | (_, None) => file.text.trim_end().len(),
        (_, Some((column, _))) => line_start + column,
    };
    let reason = cause.to_string().replace(&format!(" at {position}"), "");
    file.place(at..at + 1).error(format!("malformed XML: {reason}")).help(match cause {
        UnknownNamespace(prefix, _) => {
            format!("correct the prefix, or declare it with xmlns:{prefix}=\"...\"")
        }
        _ => "every tag must be closed, and `<` and `&` in text are written `&lt;` and `&amp;`"
            .into(),
    })
}

struct Builder<'a> {
    file: &'a Arc<SourceFile>,
    tags: Vec<TagData>,
}

impl Builder<'_> {
    fn add(&mut self, node: roxmltree::Node, parent: Option<TagId>, depth: usize) -> Result<TagId> {
        let refuse = |reason: &str| self.file.place(node.range()).error(reason);
        if depth > MAX_DEPTH {
            return Err(refuse(&format!("elements nest deeper than the limit of {MAX_DEPTH}")));
        }
        let full = || refuse("the documents read so far use too many different names");
        let name = |namespace: Option<&str>, local| {
            let namespace = namespace.unwrap_or("");
            Name::known(namespace, local)
                .or_else(|| (!is_full()).then(|| Name::new(namespace, local)))
                .ok_or_else(full)
        };
        let inherits =
            node.parent_element().is_some_and(|outer| outer.namespaces().eq(node.namespaces()));
        let bindings =
            || node.namespaces().map(|binding| (binding.name().unwrap_or(""), binding.uri()));
        let namespaces = match parent.filter(|_| inherits) {
            Some(parent) => self.tags[parent.index()].namespaces,
            None => Namespaces::known(bindings())
                .or_else(|| (!is_full()).then(|| Namespaces::new(bindings())))
                .ok_or_else(full)?,
        };
        let mut attributes = Vec::with_capacity(node.attributes().len());
        for attribute in node.attributes() {
            let name = name(attribute.namespace(), attribute.name())?;
            attributes.push(TagAttribute {
                name,
                value: attribute.value().into(),
                span: attribute.range(),
            });
        }
        let name = name(node.tag_name().namespace(), node.tag_name().name())?;
        let id = TagId(self.tags.len() as u32);
        self.tags.push(TagData {
            name,
            parent,
            span: node.range(),
            namespaces,
            attributes,
            children: Vec::new(),
        });
        let children = node.children().map(|child| match leaf(child) {
            Some(leaf) => Ok(Child::Leaf(leaf)),
            None => self.add(child, Some(id), depth + 1).map(Child::Tag),
        });
        self.tags[id.index()].children = children.collect::<Result<_>>()?;
        Ok(id)
    }
}

fn leaf(node: roxmltree::Node) -> Option<Node> {
    if let Some(instruction) = node.pi() {
        let name = Name::unqualified(if is_full() { "instruction" } else { instruction.target });
        return Some(Node::Instruction(Arc::new(Attribute {
            name,
            value: instruction.value.unwrap_or("").into(),
        })));
    }
    let text = node.text().filter(|_| !node.is_element())?.into();
    Some(if node.is_comment() { Node::Comment(Arc::new(text)) } else { Node::Text(text) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn malformed_xml_is_reported_at_its_line() {
        let error = Element::parse("<a>\n<b>\n</c></a>").unwrap_err();
        assert_eq!(error.place.as_ref().unwrap().line(), 3);
    }

    #[test]
    fn deep_nesting_is_refused() {
        let nested = |depth| "<a>".repeat(depth) + &"</a>".repeat(depth);
        assert!(Element::parse(&nested(MAX_DEPTH)).is_ok());
        assert!(Element::parse(&nested(100_000)).unwrap_err().message.contains("limit"));
    }

    #[test]
    fn external_entities_are_not_read() {
        assert!(
            Element::parse(r#"<!DOCTYPE a [<!ENTITY e SYSTEM "Cargo.toml">]><a>&e;</a>"#).is_err()
        );
    }

    #[test]
    fn the_declared_encoding_is_used() {
        let bytes = b"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xE9</a>";
        assert_eq!(Document::decode(Path::new("f"), bytes).unwrap().root().text(), "é");
    }
}
