//! Messages, templates and expressions as they are written.

use std::sync::Arc;

use ecow::EcoString;

use super::{Reader, child, setting};
use crate::diagnostic::{Diagnostic, Place, Result, SourceFile};
use crate::soap;
use crate::suite::PortId;
use crate::suite::context::is_late;
use crate::suite::expression::Expression;
use crate::suite::recipe::{self, Content, Formula, Message, Read, Source, Subject, Template};
use crate::xml::{Child, Document, Name, Namespaces, Node, Tag, escape_attribute, trim};

impl Reader<'_> {
    pub(super) fn source<R>(&self, reads: Vec<Read>, recipe: Result<R>, place: Place) -> Source<R> {
        let is_late = reads.iter().any(|read| is_late(&read.name, &self.extracted));
        Source { recipe: recipe.map_err(|error| error.at(place.clone())), place, reads, is_late }
    }

    /// The message of a `data` or `template` tag. A missing file is an error now; a mistake in a
    /// template is one when the message is sent.
    pub(super) fn message(
        &self,
        tag: Tag,
        port: PortId,
        wrapper: Option<Name>,
    ) -> Result<Source<Message>> {
        let path = setting(tag, "src")
            .map(|location| self.find(location, &tag.place_of("src")))
            .transpose()?;
        let bare = |template| Content::Template(template, String::new());
        let content = match (tag.local(), path) {
            ("data", Some(path)) => {
                Ok(Content::Data(soap::literal([Document::read(&path)?.root().to_element()])))
            }
            ("data", None) => Ok(Content::Data(tag.to_element())),
            (_, Some(path)) => template_file(&SourceFile::read(&path)?, tag).map(bare),
            _ if tag.tags().next().is_none() => {
                Template::parse(&tag.text(), inside(tag), tag.namespaces()).map(bare)
            }
            _ => {
                let mut text = String::new();
                write_content(tag, &mut text);
                let template = Template::parse(&text, inside(tag), tag.namespaces());
                template.map(|template| Content::Template(template, declarations(tag.namespaces())))
            }
        };
        let reads = match &content {
            Ok(Content::Template(template, _)) => template.reads(),
            _ => Vec::new(),
        };
        Ok(self.source(
            reads,
            content.map(|content| Message { content, port, wrapper }),
            tag.place(),
        ))
    }

    /// The expression in an attribute.
    pub(super) fn formula(
        &self,
        tag: Tag,
        attribute: &str,
        namespaces: Namespaces,
    ) -> Result<Source<Formula>> {
        let (text, place) = (tag.required(attribute)?, tag.place_of(attribute));
        Ok(self.written(text, None, namespaces, &place, place.clone()))
    }

    /// A `condition`, with the prefixes of the receive that checks it.
    pub(super) fn condition(&self, tag: Tag, namespaces: Namespaces) -> Result<Source<Formula>> {
        let expected = child(tag, "value").text();
        let expected = trim(&expected);
        match (tag.child("expression"), tag.child("template")) {
            (Some(subject), None) => Ok(self.written(
                trim(&subject.text()),
                Some(expected),
                namespaces,
                &inside(tag),
                subject.place(),
            )),
            (None, Some(subject)) => {
                let template = Template::parse(&subject.text(), inside(subject), namespaces);
                let mut reads = template.as_ref().map(Template::reads).unwrap_or_default();
                let value = Expression::parse(expected, namespaces);
                reads.extend(value.iter().flat_map(|value| variable_reads(value, &inside(tag))));
                let formula = |template| Formula {
                    subject: Subject::Template(template),
                    expected: Some(expected.into()),

                    namespaces,
                };
                Ok(self.source(reads, template.map(formula), subject.place()))
            }
            _ => Err(tag.error("a condition needs either `expression` or `template`")),
        }
    }

    fn written(
        &self,
        text: &str,
        expected: Option<&str>,
        namespaces: Namespaces,
        within: &Place,
        place: Place,
    ) -> Source<Formula> {
        let compiled: Result<_, Diagnostic> = recipe::compile(text, expected, namespaces);
        let reads = compiled.iter().flat_map(|compiled| variable_reads(compiled, within)).collect();
        let expected = expected.map(String::from);
        let formula = compiled.map(|compiled| Formula {
            subject: Subject::Written(text.into(), compiled),
            expected,
            namespaces,
        });
        self.source(reads, formula, place)
    }
}

fn variable_reads(expression: &Expression, within: &Place) -> Vec<Read> {
    let read = |name: &EcoString| {
        let spelling = format!("${name}");
        Read {
            name: name.clone(),
            place: recipe::locate(&spelling, 0..spelling.len(), within),
            optional: false,
        }
    };
    expression.variables().iter().map(read).collect()
}

/// What lies between a tag's start and end.
pub fn inside(tag: Tag) -> Place {
    tag.document().file().place(tag.content_span())
}

pub fn template_file(file: &Arc<SourceFile>, user: Tag) -> Result<Template> {
    Template::parse(&file.text, file.place(0..file.text.len()), user.namespaces())
}

/// An inline template as Velocity gets it: tags as they are written, and text with only `&` and
/// `<` escaped. A comment is dropped, unless it may hold a directive.
fn write_content(tag: Tag, out: &mut String) {
    let written = &tag.document().file().text;
    for child in tag.content() {
        match child {
            Child::Tag(id) => {
                let child = tag.document().tag(*id);
                out.push_str(&written[child.start_span()]);
                write_content(child, out);
                out.push_str(&written[child.content_span().end..child.span().end]);
            }
            Child::Leaf(Node::Text(text)) => {
                let text = text.as_str().replace('&', "&amp;").replace('<', "&lt;");
                out.push_str(&text.replace("]]>", "]]&gt;").replace('\r', "&#13;"));
            }
            Child::Leaf(Node::Comment(text)) if text.as_str().contains('#') => {
                out.push_str(&format!("<!--{text}-->"))
            }
            Child::Leaf(_) => {}
        }
    }
}

fn declarations(namespaces: Namespaces) -> String {
    let declaration = |(prefix, uri): (&str, &str)| {
        let colon = if prefix.is_empty() { "" } else { ":" };
        format!(" xmlns{colon}{prefix}=\"{}\"", escape_attribute(uri))
    };
    namespaces.iter().map(declaration).collect()
}
