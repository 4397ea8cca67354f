//! The process as reports show it.

use std::ops::Range;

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
                parent: outer
                    .and_then(|outer| tags.binary_search_by_key(&outer.id(), |tag| tag.id()).ok()),
                role: holder.map_or("", Tag::local).into(),
            }
        };
        Self {
            file: document.file().path.display().to_string(),
            name: document.root().attribute("name").unwrap_or_default().into(),
            text: document.file().text.clone(),
            statements: tags.iter().map(statement).collect(),
        }
    }

    /// The index of a statement's tag.
    pub fn index_of(&self, statement: Tag) -> Option<usize> {
        self.statements
            .binary_search_by_key(&statement.span().start, |candidate| candidate.span.start)
            .ok()
    }
}
