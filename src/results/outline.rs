//! The process as reports show it.

use std::ops::Range;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::bpel;
use crate::xml::{Document, Tag};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    /// The process's file, as the user named it.
    pub file: String,
    pub name: String,
    pub text: String,
    /// In document order.
    pub statements: Vec<Statement>,
    pub links: Vec<Link>,
}

/// A link of a flow, between the statements with these indices.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Link {
    pub name: String,
    /// Its transition condition, or else its source activity.
    pub from: usize,
    pub to: usize,
}

/// An activity or a condition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Statement {
    /// A condition has the name of its activity. An unnamed activity has the empty one.
    pub name: String,
    /// The element's name.
    pub kind: String,
    pub line: usize,
    /// Its bytes in the text.
    pub span: Range<usize>,
    /// The index of the activity around it.
    pub parent: Option<usize>,
    /// What holds it within that activity, such as `else`, `catch` or `onAlarm`; or nothing.
    pub role: String,
}

impl Outline {
    pub fn of(document: &Document) -> Self {
        let tags: Vec<Tag> =
            bpel::walk(document.root()).filter(|tag| bpel::is_statement(*tag)).collect();
        let index = |tag: Tag| tags.binary_search_by_key(&tag.id(), |tag| tag.id()).ok();
        let statement = |&tag: &Tag| {
            let outer = tag.parent().and_then(bpel::statement_of);
            let named = if bpel::is_condition(tag) { outer } else { Some(tag) };
            let holder =
                tag.parent().filter(|holder| Some(*holder) != outer && *holder != document.root());
            Statement {
                name: named.and_then(|named| named.attribute("name")).unwrap_or_default().into(),
                kind: tag.local().into(),
                line: tag.line(),
                span: tag.span(),
                parent: outer.and_then(index),
                role: holder.map_or("", Tag::local).into(),
            }
        };
        let ends = |kind: &'static str| {
            let ends = bpel::walk(document.root()).filter(move |tag| tag.local() == kind);
            ends.filter_map(|end| Some((bpel::link(end, end.attribute("linkName")?)?, end)))
        };
        let targets: HashMap<_, _> = ends("target").map(|(link, end)| (link.id(), end)).collect();
        let link = |(link, source): (Tag, Tag)| {
            let from = source.child("transitionCondition").or(bpel::statement_of(source))?;
            let to = bpel::statement_of(*targets.get(&link.id())?)?;
            Some(Link { name: link.attribute("name")?.into(), from: index(from)?, to: index(to)? })
        };
        Self {
            file: document.file().path.display().to_string(),
            name: document.root().attribute("name").unwrap_or_default().into(),
            text: document.file().text.clone(),
            statements: tags.iter().map(statement).collect(),
            links: ends("source").filter_map(link).collect(),
        }
    }

    /// The index of a statement's tag.
    pub fn index_of(&self, statement: Tag) -> Option<usize> {
        self.statements
            .binary_search_by_key(&statement.span().start, |candidate| candidate.span.start)
            .ok()
    }
}
