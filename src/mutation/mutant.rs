//! A variant of the process. Every `original` here is the document that it was made from.

use std::ops::Range;
use std::sync::Arc;

use ecow::{EcoString, eco_format};
use itertools::Itertools;
use smallvec::SmallVec;

use super::describe::{self, Side};
use super::ready_made::ReadyMade;
use super::{Edit, edit, write};
use crate::bpel;
use crate::diagnostic::{Result, SourceFile};
use crate::xml::{Document, Tag, TagId};

pub(super) type Edits = SmallVec<[Edit; 1]>;

/// What stands between the parts of a higher-order mutant in its id and its operator.
pub(super) const JOINT: &str = "+";

#[derive(Clone, Debug)]
pub struct Mutant {
    pub(super) id: EcoString,
    pub operator: EcoString,
    /// Which of the operator's places it changes, from 1; 0 if it is not one operator's mutant.
    pub operand: usize,
    /// The line of the original on which the change begins.
    pub line: usize,
    /// The tag of the original that is changed; the first, if there are several.
    pub site: TagId,
    pub(super) body: Body,
}

#[derive(Clone, Debug)]
pub(super) enum Body {
    Edits(Edits),
    File(Arc<ReadyMade>),
}

impl Mutant {
    pub(super) fn new(
        id: EcoString,
        operator: EcoString,
        edits: Edits,
        original: &Document,
    ) -> Self {
        let (line, site) = (edits[0].line(original), edits[0].tag);
        Self { id, operator, operand: 0, line, site, body: Body::Edits(edits) }
    }

    /// The mutant that makes the changes of all of these, which must not overlap.
    pub(super) fn combined(parts: &[&Self], original: &Document) -> Self {
        if let [only] = parts {
            return (*only).clone();
        }
        let parts = parts.iter().sorted_by_key(|part| (part.line, part.site)).collect_vec();
        let id = eco_format!("{}", parts.iter().map(|part| &part.id).format(JOINT));
        let operator = eco_format!("{}", parts.iter().map(|part| &part.operator).format(JOINT));
        let edits = parts.iter().flat_map(|part| part.edits()).cloned().collect();
        Self::new(id, operator, edits, original)
    }

    /// `ERR-1-2`: operator, operand and attribute. A ready-made file's is its stem.
    pub fn id(&self) -> String {
        self.id.to_string()
    }

    /// Its edits of the original. A ready-made file has none, and a tree of its own.
    pub fn edits(&self) -> &[Edit] {
        match &self.body {
            Body::Edits(edits) => edits,
            Body::File(_) => &[],
        }
    }

    pub(super) fn overlaps(&self, other: &Self, original: &Document) -> bool {
        let mut pairs = self.edits().iter().cartesian_product(other.edits());
        pairs.any(|(one, other)| one.overlaps(other, original))
    }

    /// What it changes: a whole expression, an attribute, or an element in outline.
    pub fn original(&self, original: &Document) -> String {
        self.describe(original, Side::Before)
    }

    /// What it puts there; nothing for a deletion.
    pub fn replacement(&self, original: &Document) -> String {
        self.describe(original, Side::After)
    }

    fn describe(&self, original: &Document, side: Side) -> String {
        match &self.body {
            Body::Edits(edits) => {
                let main = edits.iter().filter(|edit| !edit.is_incidental);
                main.map(|edit| describe::edit(edit, original, side)).join(" ; ")
            }
            Body::File(file) => file.differences.iter().map(|found| found.shown(side)).join(" ; "),
        }
    }

    /// The original with the edits laid over it; or a ready-made file's own tree, which is an
    /// error if the file is malformed.
    pub fn apply(&self, original: &Document) -> Result<Document> {
        self.apply_and_blame(original).map(|(document, _)| document)
    }

    fn apply_and_blame(&self, original: &Document) -> Result<(Document, SmallVec<[TagId; 2]>)> {
        if let Body::File(file) = &self.body {
            let blamed = file.differences.iter().map(|difference| difference.blamed);
            return Ok((file.document.clone()?, blamed.collect()));
        }
        let (mut document, mut blamed) = (original.clone(), SmallVec::new());
        for edit in self.edits() {
            let tag = edit.apply(&mut document);
            blamed.extend((!edit.is_incidental).then_some(tag));
        }
        Ok((document, blamed))
    }

    /// The mutant as a file. [`Encoder`](super::Encoder) gives its bytes.
    pub fn text(&self, original: &Document) -> String {
        let source = &original.file().text;
        write::changed(source, 0..source.len(), &self.changes(original))
    }

    /// The bytes of the original's text that it replaces, in order, and with what.
    pub fn changes(&self, original: &Document) -> Vec<(Range<usize>, String)> {
        match &self.body {
            Body::Edits(edits) => write::changes(original, edits),
            Body::File(file) => {
                let change = edit::difference(&original.file().text, file.text());
                change.map(|(range, with)| (range, with.into())).into_iter().collect()
            }
        }
    }

    /// The mutant parsed from its [`text`](Self::text), with nothing taken from the original's tree.
    pub fn reparse(&self, original: &Document) -> Result<Document> {
        match &self.body {
            Body::Edits(_) => {
                Document::parse(SourceFile::new(&original.file().path, self.text(original)))
            }
            Body::File(file) => file.document.clone(),
        }
    }

    /// A unified diff from the original's text.
    pub fn diff(&self, original: &Document) -> String {
        let (file, text) = (original.file(), self.text(original));
        let name = file.path.file_name().unwrap_or_default().to_string_lossy();
        let diff = similar::TextDiff::from_lines(file.text.as_str(), text.as_str());
        diff.unified_diff().context_radius(2).header(&name, &self.id).to_string()
    }

    /// The faulty statements, as tags of the document that [`apply`](Self::apply) gives: the
    /// nearest to each change, or the parent of what is deleted or moved. A change outside every
    /// statement has none.
    pub fn faults(&self, original: &Document) -> Vec<TagId> {
        self.find_faults(original, |statement| Some(statement.id()))
    }

    /// The same statements in the document that [`reparse`](Self::reparse) gave.
    pub fn faults_in(&self, original: &Document, reparsed: &Document) -> Vec<TagId> {
        self.find_faults(original, |statement| counterpart(statement, reparsed).map(Tag::id))
    }

    fn find_faults(&self, original: &Document, id: impl Fn(Tag) -> Option<TagId>) -> Vec<TagId> {
        let Ok((document, blamed)) = self.apply_and_blame(original) else { return Vec::new() };
        let statements = blamed.iter().filter_map(|&tag| bpel::statement_of(document.tag(tag)));
        statements.filter_map(id).unique().collect()
    }
}

/// The tag at the same position in a document of the same shape.
fn counterpart<'a>(tag: Tag, other: &'a Document) -> Option<Tag<'a>> {
    let Some(parent) = tag.parent() else { return Some(other.root()) };
    counterpart(parent, other)?.tags().nth(parent.tags().position(|child| child == tag)?)
}
