//! From the names of the activities that an engine ran to the statements that were covered.

use foldhash::HashSet;
use itertools::Itertools;

use super::Guest;
use crate::bpel;
use crate::engine::Coverage;
use crate::xml::Tag;

/// Each activity, with the name that it is deployed under: its own, if no other has that.
pub fn labels(process: Tag) -> Vec<(Tag, String)> {
    let activities = || bpel::walk(process).filter(|tag| bpel::is_activity(*tag));
    let uses = activities().filter_map(|tag| tag.attribute("name")).counts();
    let is_plain = |it: char| it.is_ascii_alphanumeric() || "_-.".contains(it);
    let label = |tag: Tag, position: usize| match tag.attribute("name") {
        Some(name) if uses[name] == 1 && !name.is_empty() && name.chars().all(is_plain) => {
            name.into()
        }
        _ => format!("bpelmorph-{}-{position}", tag.local()),
    };
    activities().enumerate().map(|(position, tag)| (tag, label(tag, position))).collect()
}

pub fn of(guest: Guest, names: &HashSet<String>) -> Coverage {
    let root = guest.process.root();
    let named = labels(root).into_iter().filter(|(_, label)| names.contains(label));
    // An engine may leave a scope out, but whatever holds an activity that ran has begun.
    let begun: HashSet<_> = named.flat_map(|(tag, _)| tag.lineage()).map(Tag::id).collect();
    let has_begun = |tag: Tag| begun.contains(&tag.id());
    let is_covered =
        |tag: &Tag| has_begun(*tag) || (bpel::is_condition(*tag) && was_decided(*tag, has_begun));
    let mut coverage = guest.variant.no_coverage();
    let ids = bpel::walk(root).filter(is_covered).filter_map(|tag| guest.variant.id_of(tag.id()));
    ids.for_each(|id| coverage.insert(id));
    coverage
}

/// Whether a condition was evaluated, as far as the activities around it tell.
fn was_decided(condition: Tag, has_begun: impl Fn(Tag) -> bool) -> bool {
    let (Some(holder), Some(owner)) =
        (condition.parent(), condition.ancestors().find(|tag| bpel::is_activity(*tag)))
    else {
        return false;
    };
    match holder.local() {
        "elseif" => {
            let later = owner.children().skip_while(|branch| *branch != holder).any(&has_begun);
            later || (has_begun(owner) && !owner.children().any(&has_begun))
        }
        "targets" => owner.parent().is_some_and(has_begun),
        _ => has_begun(owner),
    }
}
