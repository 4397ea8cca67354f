//! What an operator does at a place of the [`View`], worked out as edits of the original.

use std::sync::{Arc, LazyLock};

use ecow::EcoString;
use itertools::Itertools;
use regex::{Captures, Regex};
use smallvec::smallvec;

use super::choices::{Choice, Choices};
use super::edit::{Change, Edit, Fragment, replaced};
use super::mutant::Edits;
use super::selector::{Hole, Selector, Template};
use super::view::{Site, View, attribute_name};
use super::{expression, write};
use crate::diagnostic::{Diagnostic, Result};
use crate::xml::{Element, Name, Tag, escape_attribute, parse_number, trim};
use crate::xpath::syntax::{self, Op};
use crate::xpath::{Item, NodeRef, Value};

#[derive(Clone)]
pub(super) enum Action {
    Delete,
    /// With XML for an element, XPath for part of an expression, or text for an attribute.
    Replace(Vec<Template>),
    Text(Vec<Template>),
    /// Each of these values but the one that is there.
    OneOf(Vec<EcoString>),
    Choose(Choice),
    Rename(Template),
    Set(Vec<(Name, Template)>),
    Swap(Selector),
    InsertAfter(Template),
}

/// One of the things that an action can do at a place. Its edits are made only if it is wanted.
pub(super) enum Variant<'a> {
    Delete,
    Replace(&'a Template),
    Text(&'a Template),
    Value(EcoString),
    Rename(&'a Template),
    Set(&'a [(Name, Template)]),
    Swap(NodeRef<'a>),
    InsertAfter(&'a Template),
}

/// A node of the view, to be changed. Errors that have no place are the operator's mistake.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    view: &'a View<'a>,
    node: NodeRef<'a>,
    site: &'a Site<'a>,
}

impl<'a> Target<'a> {
    pub fn new(view: &'a View<'a>, node: NodeRef<'a>) -> Result<Self> {
        let target = Self { view, node, site: view.site(node) };
        let is_written = |name: Name| {
            let is_own = target.site.tag.attribute_in(name.namespace(), name.local()).is_some();
            !name.local().starts_with("is-") && (is_own || target.site.part.is_some())
        };
        match node.item {
            Item::Element(_) => Ok(target),
            Item::Attribute(attribute) if is_written(attribute.name) => Ok(target),
            _ => Err(target.unfit("an edit", "an element, or an attribute that the process has")),
        }
    }

    pub fn variants(self, action: &'a Action, choices: &Choices) -> Result<Vec<Variant<'a>>> {
        Ok(match action {
            Action::Delete => vec![Variant::Delete],
            Action::Replace(templates) => templates.iter().map(Variant::Replace).collect(),
            Action::Text(templates) => templates.iter().map(Variant::Text).collect(),
            Action::OneOf(values) => {
                let current = self.node.text().to_string();
                let others = values.iter().filter(|value| *value != trim(&current));
                others.cloned().map(Variant::Value).collect()
            }
            Action::Choose(choice) => {
                let values = choices.of(*choice, self.site.tag, &self.node.text().as_str());
                values.into_iter().map(Variant::Value).collect()
            }
            Action::Rename(template) => vec![Variant::Rename(template)],
            Action::Set(attributes) => vec![Variant::Set(attributes)],
            Action::Swap(others) => {
                others.nodes(self.view, self.node)?.into_iter().map(Variant::Swap).collect()
            }
            Action::InsertAfter(template) => vec![Variant::InsertAfter(template)],
        })
    }

    /// There are none if the variant changes nothing.
    pub fn edits(self, variant: &Variant<'a>) -> Result<Edits> {
        let (Self { view, node, .. }, tag) = (self, self.site.tag);
        let edit = match variant {
            Variant::Delete => self.deletion()?,
            Variant::Replace(template) if self.is_tag() => {
                let fragment = self.fragment(template)?;
                let is_new = fragment.xml != tag.document().file().text[tag.span()];
                is_new.then(|| Edit::new(tag, Change::Replace(fragment)))
            }
            Variant::Replace(template) | Variant::Text(template) => {
                self.with_value(&template.render(view, node, |hole| self.fill_value(&hole))?)?
            }
            Variant::Value(value) => self.with_value(value)?,
            Variant::Rename(template) => {
                let local = xml_name(&template.text(view, node)?)?.local();
                let name = Name::new(self.tag("rename")?.name().namespace(), local);
                (name != tag.name()).then(|| Edit::new(tag, Change::Rename(name)))
            }
            Variant::Set(attributes) => {
                let (tag, mut edits) = (self.tag("set")?, smallvec![]);
                for (name, value) in *attributes {
                    Edits::extend(
                        &mut edits,
                        Edit::attribute(tag, *name, Some(&value.text(view, node)?)),
                    );
                }
                return Ok(edits);
            }
            Variant::Swap(other) => self.swap(Self::new(view, *other)?)?,
            Variant::InsertAfter(template) => Some(Edit::new(
                self.tag("insert-after")?,
                Change::InsertAfter(self.fragment(template)?),
            )),
        };
        Ok(edit.into_iter().collect())
    }

    fn is_tag(self) -> bool {
        self.site.part.is_none() && self.node.element().is_some()
    }

    fn tag(self, key: &str) -> Result<Tag<'a>> {
        if self.is_tag() {
            Ok(self.site.tag)
        } else {
            Err(self.unfit(&format!("`{key}`"), "an element of the process"))
        }
    }

    fn unfit(self, edit: &str, needs: &str) -> Diagnostic {
        let name = self.node.name().map_or("text", Name::local);
        Diagnostic::new(format!(
            "{edit} does not fit the `{name}` on line {}",
            self.site.tag.line()
        ))
        .help(format!("select {needs}"))
    }

    fn deletion(self) -> Result<Option<Edit>> {
        let tag = self.site.tag;
        match (&self.site.part, attribute_name(self.node)) {
            (Some(_), _) => self.with_value(""),
            (None, Some(name)) => Ok(Edit::attribute(tag, name, None)),
            (None, None) => Ok(Edit::deletion(tag)),
        }
    }

    /// Gives an attribute this value, an element this text, or an expression this part.
    fn with_value(self, value: &str) -> Result<Option<Edit>> {
        let (tag, attribute) = (self.site.tag, attribute_name(self.node));
        let Some(part) = &self.site.part else {
            return Ok(match attribute {
                Some(name) => Edit::attribute(tag, name, Some(value)),
                None => Edit::text(tag, value),
            });
        };
        let text = tag.text();
        let new = match attribute.map(Name::local) {
            Some("operator") => {
                let op = Op::ALL.into_iter().find(|op| op.symbol() == value);
                let op = op.ok_or_else(|| {
                    Diagnostic::new(format!("`{value}` is not an operator of XPath"))
                })?;
                let operands =
                    self.node.parent().into_iter().flat_map(|node| node.children(self.view.arena));
                let operands = operands.filter(|child| child.element().is_some());
                let operands = operands.filter_map(|operand| self.view.site(operand).part.as_ref());
                expression::with_operator(
                    &text,
                    part,
                    operands.collect_array().expect("an operator has two operands"),
                    op,
                )
            }
            Some("value") if value.contains(['\'', '"']) => {
                replaced(&text, &part.span, &syntax::quote(value))
            }
            Some(_) => replaced(&text, &part.token, value),
            None if parse_number(value) == parse_number(&text[part.span.clone()]) => {
                return Ok(None);
            }
            None => expression::with_part(&text, part, value).map_err(|error| {
                Diagnostic::new(format!(
                    "`{value}` does not fit the expression on line {}: {error}",
                    tag.line()
                ))
                .help("give XPath that can stand in that place")
            })?,
        };
        Ok(Edit::text(tag, &new))
    }

    fn fill_value(self, hole: &Hole) -> String {
        let Value::Nodes(nodes) = &hole.value else { return hole.text() };
        let element = nodes.first().filter(|node| node.element().is_some());
        match element.and_then(|node| self.view.site(*node).part.as_ref()) {
            Some(part) => expression::in_template(hole.before, &hole.text(), part, hole.after),
            None => hole.text(),
        }
    }

    fn swap(self, other: Self) -> Result<Option<Edit>> {
        let parent = |target: Self| target.node.element().and(target.node.parent()?.element());
        let are_siblings =
            parent(self).zip(parent(other)).is_some_and(|(one, other)| one.is(other));
        let (tag, partner) = (self.site.tag, other.site.tag);
        match (&self.site.part, &other.site.part) {
            _ if std::ptr::eq(self.site, other.site) => Ok(None),
            (Some(one), Some(other)) if are_siblings => {
                Ok(Edit::text(tag, &expression::with_swap(&tag.text(), one, other)))
            }
            (None, None) if are_siblings => {
                let source = &tag.document().file().text;
                let differ = source[tag.span()] != source[partner.span()];
                Ok(differ.then(|| Edit::new(tag, Change::Swap(partner.id()))))
            }
            _ => Err(other.unfit("`swap`", "two elements with the same parent")),
        }
    }

    /// The template's XML as it must be written at this tag's place, and as it is read there.
    fn fragment(self, template: &Template) -> Result<Arc<Fragment>> {
        let tag = self.site.tag;
        let parent =
            tag.parent().ok_or_else(|| self.unfit("new XML", "an element within the process"))?;
        let xml = template.render(self.view, self.node, |hole| self.fill_xml(&hole))?;
        let mut xml = with_prefix(trim(&xml), write::prefix_beside(tag));
        let declaration = |(prefix, uri): (&str, &str)| {
            let colon = if prefix.is_empty() { "" } else { ":" };
            format!(" xmlns{colon}{prefix}=\"{}\"", escape_attribute(uri))
        };
        // The declarations on the tag itself go with it, so those in use are made again.
        for (prefix, uri) in
            tag.namespaces().iter().filter(|own| parent.namespaces().uri(own.0) != Some(own.1))
        {
            let start_tag = xml.split('>').next().unwrap_or_default();
            if !prefix.is_empty()
                && xml.contains(&format!("{prefix}:"))
                && !start_tag.contains(&format!("xmlns:{prefix}="))
            {
                xml.insert_str(
                    xml.find([' ', '\t', '\r', '\n', '/', '>']).unwrap_or(0),
                    &declaration((prefix, uri)),
                );
            }
        }
        let unfit = |reason: &str| {
            template
                .place
                .error(format!("on line {} of the process this gives {reason}", tag.line()))
        };
        let context: String = parent.namespaces().iter().map(declaration).collect();
        let outer = Element::parse(&format!("<x{context}>{xml}</x>"))
            .map_err(|error| unfit(&error.message))?;
        match outer.children().iter().exactly_one().ok().and_then(|only| only.as_element()) {
            Some(element) => Ok(Arc::new(Fragment { xml, element: element.clone() })),
            None => Err(unfit(&format!("`{xml}`, which is not one element"))
                .help("put several activities in a `sequence`; for an element's text, use `text`")),
        }
    }

    fn fill_xml(self, hole: &Hole) -> String {
        let source = |node: &NodeRef| match (node.element(), self.view.site(*node)) {
            (Some(_), Site { tag, part: None }) => tag.document().file().text[tag.span()].into(),
            _ => escape_attribute(&node.text().as_str()).into_owned(),
        };
        match &hole.value {
            Value::Nodes(nodes) => nodes.iter().map(source).collect(),
            _ => escape_attribute(&hole.text()).into_owned(),
        }
    }
}

/// A name that an element or an attribute may have.
pub(super) fn xml_name(local: &str) -> Result<Name> {
    let is_inner = |character: char| character.is_ascii_alphanumeric() || "-._".contains(character);
    let is_name =
        local.starts_with(char::is_alphabetic) && local.chars().all(is_inner) && local != "xmlns";
    let error = || {
        Diagnostic::new(format!("`{local}` cannot be used as a name"))
            .help("write a name with no prefix")
    };
    is_name.then(|| Name::unqualified(local)).ok_or_else(error)
}

/// Puts a prefix on the tags that have none, except for the content of literals.
fn with_prefix(xml: &str, prefix: &str) -> String {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)(</?)([A-Za-z]+[\s/>])|<!\[CDATA\[.*?]]>|<!--.*?-->|(</?)\w+:literal\b")
            .expect("the pattern is valid")
    });
    if prefix.is_empty() {
        return xml.into();
    }
    let mut is_data = false;
    let prefixed = TAG.replace_all(xml, |tag: &Captures| {
        let is_literal = tag.get(3).is_some()
            || tag
                .get(2)
                .is_some_and(|name| name.as_str().trim_end_matches([' ', '>']) == "literal");
        let is_code = is_literal || !is_data;
        if is_literal {
            is_data = !tag[0].starts_with("</");
        }
        match tag.get(2) {
            Some(name) if is_code => format!("{}{prefix}{}", &tag[1], name.as_str()),
            _ => tag[0].into(),
        }
    });
    prefixed.into_owned()
}
