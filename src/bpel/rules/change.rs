//! Which rule a mutant breaks, found by checking only what its edits can affect.

use foldhash::HashSet;
use itertools::Itertools;

use super::{Checker, has};
use crate::bpel::{
    Process, has_code, is_activity, is_bpel, is_messaging, is_scope, is_start, refusal, walk,
};
use crate::diagnostic::Diagnostic;
use crate::xml::{Tag, TagId};

/// What the rules say of a process, for comparing its mutants with.
pub struct Baseline {
    original: Process,
    known: HashSet<(Option<&'static str>, String)>,
    /// The start activities and the `compensateScope`s, which far edits can invalidate.
    watched: Vec<TagId>,
    names_exchanges: bool,
}

impl Baseline {
    pub fn new(original: &Process) -> Self {
        let mut checker = Checker::new(original);
        checker.whole_process();
        let known = checker.found.iter().map(|found| (found.rule, found.message.clone())).collect();
        let watched =
            walk(original.root()).filter(|tag| is_start(*tag) || tag.local() == "compensateScope");
        let names_exchanges = walk(original.root()).any(names_exchange);
        Self {
            original: original.clone(),
            known,
            names_exchanges,
            watched: watched.map(Tag::id).collect(),
        }
    }

    /// The first problem, by rule and message, that the mutant has and the original has not.
    /// An overlay of the original and the same mutant parsed from its text get the same answer.
    pub fn check_change(&self, mutant: &Process) -> Option<Diagnostic> {
        let mut checker = Checker::new(mutant);
        if mutant.root() == self.original.root() {
            self.check_edits(&mut checker);
        } else if let Err(foreign) = refusal::check_root(mutant.root()) {
            return Some(foreign.rule("SCHEMA"));
        } else {
            checker.whole_process();
        }
        let new = checker
            .found
            .into_iter()
            .filter(|found| !self.known.contains(&(found.rule, found.message.clone())));
        new.min_by(|a, b| (a.rule, &a.message).cmp(&(b.rule, &b.message)))
    }

    fn check_edits<'a>(&'a self, checker: &mut Checker<'a>) {
        let mutant = &checker.process.document;
        let is_code = |tag: &Tag| tag.ancestors().all(has_code);
        // Tags that came into an added one are checked with it.
        for edited in mutant.edited_tags().filter(|tag| mutant.is_parsed(tag.id())).filter(is_code)
        {
            let change = Change::between(self.original.document.tag(edited.id()), edited);
            change.check(checker);
            if change.tags().next().is_some() {
                self.check_watched(checker, &change);
            }
        }
    }

    fn check_watched<'a>(&self, checker: &mut Checker<'a>, change: &Change) {
        let mutant = &checker.process.document;
        checker.start_activities();
        if change.tags().any(|tag| names_exchange(tag) || self.names_exchanges && is_messaging(tag))
        {
            checker.exchanges();
        }
        let names: HashSet<_> =
            change.tags().chain([change.owner()]).filter_map(|tag| tag.attribute("name")).collect();
        for tag in self.watched.iter().map(|id| mutant.tag(*id)) {
            let is_concerned = tag.attribute("target").is_none_or(|target| names.contains(target));
            if is_concerned && tag.lineage().last() == Some(mutant.root()) {
                checker.scoping(tag);
                checker.late_start(tag);
            }
        }
    }
}

fn names_exchange(tag: Tag) -> bool {
    has(tag, "messageExchange")
}

/// How one tag differs from the original's.
struct Change<'a> {
    edited: Tag<'a>,
    /// The subtrees of the original that went, moved or changed at their top.
    gone: Vec<Tag<'a>>,
    /// The subtrees of the mutant that stand there now.
    come: Vec<Tag<'a>>,
    /// Those of `come` that are not merely in another order.
    new: Vec<Tag<'a>>,
}

impl<'a> Change<'a> {
    fn between(before: Tag<'a>, edited: Tag<'a>) -> Self {
        let head = |tag: Tag<'a>| {
            tag.attributes().iter().map(|attribute| (attribute.name, &attribute.value))
        };
        if before.name() != edited.name() || !head(before).eq(head(edited)) {
            return Self { edited, gone: vec![before], come: vec![edited], new: vec![edited] };
        }
        let (mut gone, mut come) = (before.tags().collect_vec(), edited.tags().collect_vec());
        while gone.last().is_some() && gone.last() == come.last() {
            gone.pop();
            come.pop();
        }
        let differing = |own: &[Tag<'a>], other: &[Tag]| {
            let pairs = own.iter().enumerate().filter(|(at, tag)| other.get(*at) != Some(tag));
            pairs.map(|(_, tag)| *tag).collect_vec()
        };
        let (gone, come) = (differing(&gone, &come), differing(&come, &gone));
        let old: HashSet<_> = gone.iter().map(|tag| tag.id()).collect();
        let new = come.iter().filter(|tag| !old.contains(&tag.id())).copied().collect();
        Self { edited, gone, come, new }
    }

    fn tags(&self) -> impl Iterator<Item = Tag<'a>> {
        self.gone.iter().chain(&self.come).flat_map(|top| walk(*top))
    }

    /// The activity, or the process, whose own parts or children changed.
    fn owner(&self) -> Tag<'a> {
        let mut outer = self.edited.lineage().skip(usize::from(self.new == [self.edited]));
        outer.find(|tag| is_activity(*tag)).unwrap_or(self.edited.document().root())
    }

    fn check(&self, checker: &mut Checker<'a>) {
        let owner = self.owner();
        let declares = |tag: &Tag| {
            matches!(
                tag.local(),
                "variables" | "partnerLinks" | "correlationSets" | "messageExchanges" | "fromParts"
            )
        };
        let around = self.edited.lineage().take_while(|tag| *tag != owner);
        if around.chain(self.gone.iter().chain(&self.come).copied()).any(|tag| declares(&tag)) {
            checker.subtree(
                owner.parent().filter(|outer| outer.local() == "onEvent").unwrap_or(owner),
            );
        }
        let own = owner.subtree_where(|tag| tag == owner || has_code(tag) && !is_activity(tag));
        own.filter(|tag| is_bpel(*tag) && (*tag == owner || !is_activity(*tag)))
            .for_each(|tag| checker.tag(tag));
        if has_code(self.edited) || self.new == [self.edited] {
            self.new.iter().for_each(|top| checker.subtree(*top));
        }
        if self.new.iter().flat_map(|top| walk(*top)).any(|tag| tag.local() == "scope") {
            let scope = owner.lineage().find(|outer| is_scope(*outer));
            scope.into_iter().for_each(|scope| checker.scope_names(scope));
        }
        // Scopes matter to links through the order that their peers must have.
        let flow = owner
            .lineage()
            .filter(|outer| outer.local() == "flow" && outer.child("links").is_some())
            .last();
        let concerns_links = |tag: Tag| {
            matches!(tag.local(), "link" | "source" | "target")
                || flow.is_some() && tag.local() == "scope"
        };
        if self.tags().any(concerns_links) {
            checker.links(flow.unwrap_or(owner));
        }
    }
}
