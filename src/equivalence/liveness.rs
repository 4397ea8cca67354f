//! Which stored values can still matter after each activity.
//!
//! A store has one bit for its structure: whether it is set, its elements and their attributes.
//! It has one more for the text below each path that the process writes, and one for the rest.

use std::collections::BTreeSet;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use itertools::Itertools;

use super::access::{Access, Key, Reader, has_extension, stays_down};
use super::scope::fault_handlers;
use crate::bpel::{self, Spec, activities, declarations, is_yes};
use crate::engine::model::View;
use crate::xml::{Name, Tag, TagId};
use crate::xpath::syntax::{Expr, Kind, Op, Test};

pub type Live = FixedBitSet;

#[derive(Default)]
struct Bits {
    structure: usize,
    texts: Vec<(Vec<Name>, usize)>,
}

/// What matters as an activity starts, and once it ends.
#[derive(Clone)]
pub struct Future {
    pub before: Live,
    pub after: Live,
    /// What matters at any moment of it: to handlers, and to concurrent branches.
    pub throughout: Live,
}

pub struct Liveness {
    reader: Reader,
    bits: HashMap<Key, Bits>,
    size: usize,
    /// The variables that are only ever read as XPath numbers, so that `05` is as good as `5`.
    pub numbers: BTreeSet<Key>,
    /// By activity, and by variable with an initial value.
    pub futures: HashMap<TagId, Future>,
}

impl Liveness {
    pub fn new(reader: &Reader) -> Self {
        let root = reader.process.root();
        let (mut bits, mut next) = (HashMap::<Key, Bits>::default(), 0..);
        let mut fresh = || next.next().unwrap_or_default();
        let mut numbers = BTreeSet::new();
        for Access { store, path, is_write } in reader.footprint(root) {
            if store.element.is_none() && store.view == View::Number {
                numbers.insert(store.key);
            }
            let own = bits
                .entry(store.key)
                .or_insert_with(|| Bits { structure: fresh(), texts: vec![(Vec::new(), fresh())] });
            if is_write && own.texts.iter().all(|known| known.0 != path) {
                own.texts.push((path, fresh()));
            }
        }
        spelled(reader, root).for_each(|key| _ = numbers.remove(&key));
        let (size, futures) = (fresh(), HashMap::default());
        let mut liveness = Self { reader: reader.clone(), bits, size, numbers, futures };
        let late = bpel::walk(root)
            .filter(|tag| matches!(tag.local(), "compensationHandler" | "terminationHandler"));
        let late = liveness.used_by(late);
        liveness.before(root, late.clone(), &late);
        liveness
    }

    pub fn structure_matters(&self, live: &Live, key: Key) -> bool {
        self.bits.get(&key).is_some_and(|bits| live[bits.structure])
    }

    /// The stores of which anything matters.
    pub fn stores(&self, live: &Live) -> BTreeSet<Key> {
        self.bits.keys().copied().filter(|key| self.structure_matters(live, *key)).collect()
    }

    /// Whether some code depends only on what matters.
    pub fn covers(&self, live: &Live, code: Tag) -> bool {
        let (mut needed, mut accesses) =
            (Live::with_capacity(self.size), self.reader.footprint(code));
        accesses.retain(|access| !access.is_write || access.store.element.is_some());
        self.need(&mut needed, accesses, true);
        needed.is_subset(live)
    }

    /// Whether some code can see how one of the [`numbers`](Self::numbers) is written.
    pub fn spells_a_number(&self, code: Tag) -> bool {
        spelled(&self.reader, code).any(|key| self.numbers.contains(&key))
    }

    pub fn text_matters(&self, live: &Live, key: Key, path: &[Name]) -> bool {
        let around = self.texts(key).filter(|(own, _)| path.starts_with(own));
        around.max_by_key(|(own, _)| own.len()).is_some_and(|(_, bit)| live[*bit])
    }

    fn texts(&self, key: Key) -> impl Iterator<Item = &(Vec<Name>, usize)> {
        self.bits.get(&key).into_iter().flat_map(|bits| &bits.texts)
    }

    /// Adds what these accesses need: the structure always, and the text if it is read.
    fn need(&self, live: &mut Live, accesses: Vec<Access>, needs_text: bool) {
        for Access { store, path, is_write } in accesses {
            live.extend(self.bits.get(&store.key).map(|bits| bits.structure));
            let texts = self
                .texts(store.key)
                .filter(|(own, _)| own.starts_with(&path) || path.starts_with(own));
            live.extend(texts.filter(|_| needs_text && !is_write).map(|text| text.1));
        }
    }

    fn used_by<'a>(&self, tags: impl Iterator<Item = Tag<'a>>) -> Live {
        let mut live = Live::with_capacity(self.size);
        tags.for_each(|tag| self.need(&mut live, self.reader.footprint(tag), true));
        live
    }

    /// Removes what a write is sure to replace. It says whether any of that text mattered.
    fn overwrite(
        &self,
        live: &mut Live,
        Access { store, path, .. }: &Access,
        replaces_structure: bool,
    ) -> bool {
        let texts = self
            .texts(store.key)
            .filter(|(own, _)| own.starts_with(path))
            .map(|text| text.1)
            .collect_vec();
        let mattered = texts.iter().any(|bit| live[*bit]);
        texts.into_iter().for_each(|bit| live.remove(bit));
        if let Some(bits) = self.bits.get(&store.key) {
            live.set(bits.structure, !replaces_structure);
        }
        mattered
    }

    /// What matters as an activity starts. It notes the future of each activity on the way.
    fn before(&mut self, tag: Tag, after: Live, throughout: &Live) -> Live {
        let after = &(&after | throughout) | &self.used_by(tag.named("sources"));

        let mut live = match tag.local() {
            "sequence" => activities(tag)
                .rev()
                .fold(after.clone(), |live, child| self.before(child, live, throughout)),
            "assign" if !has_extension(tag) => {
                let mut live = after.clone();
                self.need(&mut live, self.reader.accesses(tag), true);
                tag.named("copy")
                    .rev()
                    .fold(live, |live, copy| &self.before_copy(copy, live) | throughout)
            }
            "process" | "scope" | "invoke" => self.before_scope(tag, &after, throughout),
            "flow" => self.before_flow(tag, &after, throughout),
            "while" | "repeatUntil" | "forEach" => self.before_loop(tag, &after, throughout),
            "if" | "pick" => self.before_choice(tag, &after, throughout),
            "exit" | "throw" | "rethrow" => self.used_by([tag].into_iter()),
            _ => self.before_message(tag, after.clone()),
        };
        if tag.child("targets").is_some() {
            live |= &after;
        }
        live |= throughout;
        self.futures.insert(
            tag.id(),
            Future { before: live.clone(), after, throughout: throughout.clone() },
        );
        live
    }

    fn before_message(&self, tag: Tag, mut live: Live) -> Live {
        let parts = declarations(tag, "toPart").chain(declarations(tag, "fromPart"));
        let mut accesses =
            parts.chain([tag]).flat_map(|tag| self.reader.accesses(tag)).collect_vec();
        if matches!(tag.local(), "receive" | "invoke") {
            accesses
                .extract_if(.., |access| access.is_write)
                .for_each(|write| _ = self.overwrite(&mut live, &write, true));
        }
        self.need(&mut live, accesses, true);
        live
    }

    /// For a `copy`, or a `variable` with an initial value.
    fn before_copy(&self, copy: Tag, mut live: Live) -> Live {
        let Some(from) = copy.child("from") else { return live };
        let targets = self.reader.accesses(copy.child("to").unwrap_or(copy));

        let needs_text = match &*targets {
            [target] if target.is_write && !self.reader.is_optional(copy) && is_plain(copy) => {
                let is_element = matches!(Spec::of(from), Spec::Literal(literal) if literal.tags().next().is_some());
                let is_whole = target.store.element.is_none()
                    || target.path.is_empty()
                        && is_element
                        && !self.reader.may_be_renamed(target.store);
                self.overwrite(&mut live, target, is_whole) || !self.fails_alike(from)
            }
            _ => {
                self.need(&mut live, targets, true);
                true
            }
        };
        self.need(&mut live, self.reader.accesses(from), needs_text);
        live
    }

    /// Whether the text that a `from` reads has no bearing on whether it fails, or on the
    /// structure of what it gives.
    fn fails_alike(&self, from: Tag) -> bool {
        let expr = self.reader.expression(self.reader.holder(from));
        let is_blind = |kind: &Kind| match kind {
            Kind::Path { steps, .. } => steps
                .iter()
                .all(|step| step.predicates.is_empty() && matches!(step.test, Test::Name(_))),
            // The left side decides whether the right one is read.
            Kind::Binary { op, .. } => !op.is_logical(),
            Kind::Filter { .. } => false,
            _ => true,
        };
        expr.is_none_or(|expr| stays_down(&expr) && expr.walk().all(|inner| is_blind(&inner.kind)))
    }

    fn before_choice(&mut self, tag: Tag, after: &Live, throughout: &Live) -> Live {
        let mut live = if tag.local() == "if" && tag.child("else").is_none() {
            after.clone()
        } else {
            throughout.clone()
        };
        let own = tag.subtree_where(|inner| {
            inner == tag || bpel::has_code(inner) && !bpel::is_activity(inner)
        });
        for inner in own.skip(1) {
            if bpel::is_activity(inner) {
                live |= self.before(inner, after.clone(), throughout);
            } else {
                self.need(&mut live, self.reader.accesses(inner), true);
            }
        }
        live
    }

    fn before_flow(&mut self, flow: Tag, after: &Live, throughout: &Live) -> Live {
        let used = activities(flow).map(|branch| self.used_by([branch].into_iter())).collect_vec();
        let (mut once, mut twice) =
            (Live::with_capacity(self.size), Live::with_capacity(self.size));
        for own in &used {
            twice |= &once & own;
            once |= own;
        }
        let mut live = throughout.clone();
        for (branch, own) in activities(flow).zip(&used) {
            let by_others = &(&once ^ own) | &twice;
            live |= self.before(branch, after.clone(), &(throughout | &by_others));
        }
        live
    }

    fn before_loop(&mut self, tag: Tag, after: &Live, throughout: &Live) -> Live {
        let mut live =
            after | &self.used_by(tag.children().filter(|child| !bpel::is_activity(*child)));
        let Some(body) = activities(tag).next() else { return live };
        let mut throughout = throughout.clone();
        if is_yes(tag, "parallel") {
            throughout |= &live | &self.used_by([body].into_iter());
        }
        // Starting from the last result keeps nested loops from multiplying the work.
        live.extend(
            self.futures.get(&body.id()).into_iter().flat_map(|future| future.after.ones()),
        );
        loop {
            let before = self.before(body, live.clone(), &throughout);
            if before.is_subset(&live) {
                return live;
            }
            live |= before;
        }
    }

    fn before_scope(&mut self, scope: Tag, after: &Live, throughout: &Live) -> Live {
        let mut inside = throughout | &self.used_by(scope.named("eventHandlers"));
        for handler in fault_handlers(scope).flat_map(activities) {
            inside |= self.before(handler, after.clone(), throughout);
        }
        let mut everything = Live::with_capacity(self.size);
        everything.insert_range(..);
        let events = scope.named("eventHandlers").flat_map(Tag::children);
        for handler in scope
            .named("compensationHandler")
            .chain(scope.named("terminationHandler"))
            .chain(events)
        {
            activities(handler)
                .for_each(|body| _ = self.before(body, everything.clone(), &everything));
        }
        let mut live = match activities(scope).next() {
            Some(body) => self.before(body, after.clone(), &inside),
            None => &self.before_message(scope, after.clone()) | &inside,
        };
        for variable in declarations(scope, "variable").collect_vec().into_iter().rev() {
            let after = live.clone();
            live = self.before_copy(variable, live);
            self.futures.insert(
                variable.id(),
                Future { before: live.clone(), after, throughout: throughout.clone() },
            );
        }
        live
    }
}

/// The stores that some code reads other than as XPath's variables, or where it may tell `0` from
/// `-0`, as a division and an extension function can.
fn spelled(reader: &Reader, code: Tag) -> impl Iterator<Item = Key> {
    let divides_by_unknown = |expr: &Expr| match &expr.kind {
        Kind::Binary { op: Op::Divide, right, .. } => !matches!(right.kind, Kind::Number(_)),
        _ => false,
    };
    let is_blind = move |expr: &Expr| stays_down(expr) && !expr.walk().any(divides_by_unknown);
    let accesses = bpel::walk(code).filter(move |tag| {
        !bpel::holds_expression(*tag) || reader.expression(*tag).is_none_or(|expr| !is_blind(&expr))
    });
    let accesses = accesses.flat_map(|tag| reader.accesses(tag));
    accesses.filter(|access| !access.is_write).map(|access| access.store.key)
}

/// Whether a copy uses only the standard's attributes, and keeps the target's name.
pub fn is_plain(copy: Tag) -> bool {
    let is_known =
        |name: &str| matches!(name, "variable" | "part" | "property" | "expressionLanguage");
    let specs = copy.named("from").chain(copy.named("to"));
    !is_yes(copy, "keepSrcElementName")
        && specs.flat_map(Tag::attributes).all(|attribute| is_known(attribute.name.local()))
}
