//! A mutant as the few activities that differ from the original's.

use itertools::Itertools;

use super::compile::Compiler;
use super::model::Activity;
use super::program::SPARE_IDS;
use super::{Id, Program};
use crate::bpel::{self, Process};
use crate::diagnostic::Result;
use crate::xml::{Document, Tag, TagId};

pub struct Patch {
    /// Ordered by id.
    activities: Vec<(Id, Activity)>,
    /// Has the bit `id % 64` of each, so that most look-ups end at once.
    filter: u64,
    /// The tags that had no id, with theirs and whether they are statements.
    added: Vec<(TagId, Id, bool)>,
    /// The mutant runs as the original does until a step of one of these activities.
    pub hooks: Vec<Id>,
    /// Whether it also does so between those steps. Then a step that leaves the same state as
    /// the original's has made no difference.
    pub is_stepwise: bool,
}

impl Patch {
    /// Compiles what the edits laid over the program's document have changed. `None` if they
    /// change what the whole program rests on, such as its partner links or how it starts.
    pub fn derive(program: &Program, mutant: &Process) -> Result<Option<Self>> {
        let (original, document) = (&program.process.document, &mutant.document);
        let edited: Vec<Tag> =
            document.edited_tags().filter(|tag| document.is_parsed(tag.id())).collect();
        if !document.is_overlay_of(original)
            || document.edited_tags().chain(removed(&edited, original)).any(is_foundation)
        {
            return Ok(None);
        }
        let mut compiler =
            Compiler::new(mutant, &program.interface, &program.ids, &program.stylesheets);
        let mut hooks = Vec::new();
        for &tag in &edited {
            let mut unit = unit_of(tag);
            compiler.original = is_contained(tag, original.tag(tag.id())).then_some(original);
            // A scope's declarations decide the slots of the variables that its parent gives it.
            let giver =
                unit.parent().filter(|parent| matches!(parent.local(), "forEach" | "onEvent"));
            if let Some(giver) = giver.filter(|_| compiler.original.is_none()) {
                unit = unit_of(giver);
            }
            hooks.push(compiler.compile(unit)?);
            // Dead paths and isolated scopes look at links before their activities start.
            let has_links = |outer: &Tag| outer.local() == "flow" && outer.child("links").is_some();
            let flow = unit.lineage().filter(has_links).last().filter(|_| !acts_in_own_steps(tag));
            hooks.extend(flow.and_then(|flow| program.ids.get(flow.id())));
        }
        let Compiler { mut compiled, added, .. } = compiler;
        compiled.sort_by_key(|(id, _)| *id);
        compiled.dedup_by_key(|(id, _)| *id);
        let is_kept = |id: &Id| {
            compiled.iter().all(|(patched, _)| patched != id)
                && is_attached(document.tag(program.ids.tag(*id)))
        };
        let kept = program.starts.iter().copied().filter(|(id, _)| is_kept(id));
        let starts = kept.chain(compiled.iter().flat_map(|(id, activity)| activity.starts(*id)));
        let gains_links =
            !program.has_links && compiled.iter().any(|(_, activity)| activity.links.is_some());
        if added.len() > SPARE_IDS
            || gains_links
            || !starts.sorted().eq(program.starts.iter().copied().sorted())
        {
            return Ok(None);
        }
        let added = added
            .into_iter()
            .map(|(tag, id)| (tag, id, bpel::is_statement(document.tag(tag))))
            .collect();
        Ok(Some(Self {
            filter: compiled.iter().fold(0, |filter, (id, _)| filter | 1 << (id % 64)),
            activities: compiled,
            added,
            hooks: hooks.into_iter().sorted().dedup().collect(),
            is_stepwise: edited.into_iter().all(acts_in_own_steps),
        }))
    }

    #[inline]
    pub(super) fn activity(&self, id: Id) -> Option<&Activity> {
        if self.filter >> (id % 64) & 1 == 0 {
            return None;
        }
        self.activities
            .binary_search_by_key(&id, |entry| entry.0)
            .ok()
            .map(|at| &self.activities[at].1)
    }

    pub(super) fn id_of(&self, tag: TagId) -> Option<Id> {
        self.added.iter().find(|entry| entry.0 == tag).map(|entry| entry.1)
    }

    /// If the patch added this id, whether it is a statement's.
    pub(super) fn added(&self, id: Id) -> Option<bool> {
        self.added.iter().find(|entry| entry.1 == id).map(|entry| entry.2)
    }
}

/// The tags of the original that were changed or taken out of these tags.
fn removed<'a>(edited: &[Tag<'a>], original: &'a Document) -> impl Iterator<Item = Tag<'a>> {
    edited.iter().flat_map(|&tag| {
        let (before, document) = (original.tag(tag.id()), tag.document());
        std::iter::once(before).chain(
            before.tags().filter(move |child| document.tag(child.id()).parent() != Some(tag)),
        )
    })
}

fn is_foundation(tag: Tag) -> bool {
    matches!(tag.local(), "import" | "extensions" | "extension" | "partnerLinks" | "partnerLink")
}

fn is_attached(tag: Tag) -> bool {
    tag.lineage().last() == Some(tag.document().root())
}

/// The activity, or the process, that a tag is compiled with.
fn unit_of(tag: Tag) -> Tag {
    let outside_literals =
        tag.lineage().filter(|outer| outer.local() == "literal").last().unwrap_or(tag);
    outside_literals
        .lineage()
        .find(|outer| bpel::is_activity(*outer))
        .unwrap_or(tag.document().root())
}

/// Whether a change to this tag leaves the activities inside its unit as they are: it alters no
/// declaration and no attribute that they inherit.
fn is_contained(tag: Tag, before: Tag) -> bool {
    let declares = |tag: Tag| {
        matches!(
            tag.local(),
            "variables" | "correlationSets" | "messageExchanges" | "links" | "fromParts"
        )
    };
    let attributes = |tag: Tag<'_>| {
        tag.attributes()
            .iter()
            .map(|attribute| (attribute.name, attribute.value.clone()))
            .collect_vec()
    };
    let declarations =
        |tag: Tag| tag.tags().filter(|child| declares(*child)).map(Tag::id).collect_vec();
    acts_in_own_steps(tag)
        || (tag.name() == before.name()
            && attributes(tag) == attributes(before)
            && !declares(tag)
            && declarations(tag) == declarations(before))
}

/// Whether the engine reads this tag only during steps of its own activity.
fn acts_in_own_steps(tag: Tag) -> bool {
    let unit = unit_of(tag);
    let mut within = tag.lineage().take_while(|outer| *outer != unit);
    match unit.local() {
        "assign" => within.any(|outer| outer.local() == "copy") || bpel::is_condition(tag),
        "scope" | "process" => bpel::is_condition(tag),
        _ => bpel::holds_expression(tag),
    }
}
