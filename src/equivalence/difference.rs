//! Where a mutant differs from the original.

use foldhash::HashSet;
use itertools::Itertools;

use super::normal;
use crate::bpel::{has_code, is_activity};
use crate::xml::{Child, Document, Tag, TagId};

/// The shortest row of siblings outside which two processes have the same normal form.
pub struct Difference<'a> {
    /// The tags that hold the two rows: the original's, then the mutant's. The roots have none.
    pub parents: Option<[Tag<'a>; 2]>,
    pub original: Vec<Tag<'a>>,
    pub mutant: Vec<Tag<'a>>,
    /// How many parts of the parents come before the rows.
    position: usize,
}

impl<'a> Difference<'a> {
    /// `None` if the whole processes have the same normal form.
    pub fn between(original: &'a Document, mutant: &'a Document) -> Option<Self> {
        let edits = Edits {
            edited: mutant.edited_tags().map(Tag::id).collect(),
            touched: mutant.edited_tags().flat_map(Tag::lineage).map(Tag::id).collect(),
        };
        let is_same = |a: Tag, b: Tag| edits.is_same_throughout(a, b);
        let (mut parents, mut rows) = (None, [vec![original.root()], vec![mutant.root()]]);
        loop {
            let [mut old, mut new] = rows;
            let position = old.iter().zip(&new).take_while(|(a, b)| is_same(**a, **b)).count();
            (old, new) = (old.split_off(position), new.split_off(position));
            while old.last().zip(new.last()).is_some_and(|(a, b)| is_same(*a, *b)) {
                old.pop();
                new.pop();
            }
            match (&*old, &*new) {
                ([], []) => return None,
                (&[a], &[b]) if edits.is_same_head(a, b) => {
                    parents = Some([a, b]);
                    rows = [a, b].map(|tag| normal::parts(tag).collect());
                }
                _ => return Some(Self { parents, original: old, mutant: new, position }),
            }
        }
    }

    /// The tags of both rows.
    pub fn tags(&self) -> impl Iterator<Item = Tag<'a>> {
        self.original.iter().chain(&self.mutant).copied()
    }

    /// The two rows, if each is activities that run in order from the same point.
    pub fn activities(&self) -> Option<[Vec<Tag<'a>>; 2]> {
        let is_in_order = match (self.original.len(), self.mutant.len()) {
            (1, 1) => true,
            (length, _) => length > 0 && self.parents?[0].local() == "sequence",
        };
        (is_in_order && self.tags().all(is_activity))
            .then(|| [self.original.clone(), self.mutant.clone()])
    }

    /// The mutant as edits of the original, so that the two share the ids of their declarations.
    pub fn as_overlay(&self) -> Option<Document> {
        let [parent, _] = self.parents?;
        let mut document = parent.document().clone();
        let mut content = normal::parts(parent).map(|part| Child::Tag(part.id())).collect_vec();
        let added = self
            .mutant
            .iter()
            .map(|tag| Child::Tag(document.add(&tag.to_element(), parent.span())));
        content.splice(self.position..self.position + self.original.len(), added.collect_vec());
        content.extend(
            parent.content().iter().filter(|child| matches!(child, Child::Leaf(_))).cloned(),
        );
        document.set_content(parent.id(), content);
        Some(document)
    }
}

/// The tags that a mutant has edited, and those with all that are around them.
struct Edits {
    edited: HashSet<TagId>,
    touched: HashSet<TagId>,
}

impl Edits {
    fn is_same_head(&self, a: Tag, b: Tag) -> bool {
        a == b && has_code(a) && !self.edited.contains(&b.id())
            || a.local() == b.local() && normal::head(a) == normal::head(b)
    }

    fn is_same_throughout(&self, a: Tag, b: Tag) -> bool {
        let is_same = |pair: itertools::EitherOrBoth<Tag, Tag>| {
            pair.both().is_some_and(|(a, b)| self.is_same_throughout(a, b))
        };
        a == b && !self.touched.contains(&b.id())
            || self.is_same_head(a, b)
                && normal::parts(a).zip_longest(normal::parts(b)).all(is_same)
    }
}
