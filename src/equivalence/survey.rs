//! One symbolic run of the whole original, which notes what holds wherever a run can get.
//!
//! Unlike a run of a mutant, it goes into every activity. Where it cannot follow the real order,
//! it forgets the stores that are written there; that takes the shapes of all the values that
//! the process writes, so the survey is repeated until those stop growing.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

use super::access::{Key, Reader};
use super::logic::Logic;
use super::run::{Escape, Rivals, Run, Shapes, State};
use super::scope::is_self_contained;
use super::shape::Shape;
use super::term::{Id, TRUE, Term, Terms};
use crate::bpel::{self, activities, declarations};
use crate::xml::{Tag, TagId};

const MAX_ROUNDS: usize = 16;
/// How many rounds pass before shapes are widened.
const EXACT_ROUNDS: usize = 2;
/// How many times each activity may be visited, on average.
const FUEL_PER_ACTIVITY: usize = 64;
/// A longer sum is noted by its shape alone.
const MAX_NOTED_PARTS: usize = 4;

/// A point that runs can reach. Each real run that gets to a tag is covered by one of its visits.
#[derive(Default)]
pub struct Visit {
    pub state: State,
    pub assumed: Vec<Id>,
    pub rivals: Rivals,
}

#[derive(Default)]
pub struct Notes {
    visits: HashMap<TagId, Vec<Visit>>,
    written: Shapes,
}

impl Notes {
    pub fn cover(&mut self, key: Key, between_rounds: Option<TagId>, shape: &Shape) {
        let known = self.written.entry((key, between_rounds));
        known.and_modify(|known| *known = known.join(shape)).or_insert_with(|| shape.clone());
    }
}

pub struct Survey {
    pub terms: Terms,
    pub shapes: Shapes,
    visits: HashMap<TagId, Vec<Visit>>,
}

impl Survey {
    /// `None` if the process is too intricate.
    pub fn new(reader: &Reader) -> Option<Self> {
        let root = reader.process.root();
        let fuel = FUEL_PER_ACTIVITY
            * (1 + bpel::walk(root).filter(|tag| bpel::is_activity(*tag)).count());
        let mut shapes = Shapes::default();
        for round in 0..MAX_ROUNDS {
            let mut run = Run {
                notes: Some(Notes::default()),
                ..Run::new(reader, &shapes, Logic::default(), fuel)
            };
            run.execute(root);
            let (Notes { visits, written }, terms) =
                (run.notes.filter(|_| run.fuel > 0)?, run.logic.terms);
            let mut grown = shapes.clone();
            for (key, shape) in written {
                let grow = |known: &mut Shape| {
                    *known =
                        if round < EXACT_ROUNDS { known.join(&shape) } else { known.widen(&shape) }
                };
                grown.entry(key).and_modify(grow).or_insert(shape);
            }
            if grown == shapes {
                return Some(Self { terms: terms.freeze(), shapes, visits });
            }
            shapes = grown;
        }
        None
    }

    /// The visits of an activity, of an expression outside a copy, or of an initialised variable.
    pub fn visits(&self, tag: Tag) -> &[Visit] {
        self.visits.get(&tag.id()).map_or(&[], Vec::as_slice)
    }
}

impl Run<'_> {
    pub fn note_visit(&mut self, tag: Tag) {
        if let Some(notes) = self.notes.as_mut().filter(|_| !self.state.is_dead) {
            let visit = Visit {
                state: self.state.clone(),
                assumed: self.logic.assumed.clone(),
                rivals: self.rivals.clone(),
            };
            notes.visits.entry(tag.id()).or_default().push(visit);
        }
    }

    /// Notes the shape of a value, and gives the term to store for it.
    pub fn note_write(&mut self, key: Key, value: Id) -> Id {
        let Some(notes) = self.notes.as_mut().filter(|_| !self.state.is_dead) else { return value };
        let shape = self.logic.shape(value).clone();
        notes.cover(key, None, &shape);
        match self.logic.term(value) {
            Term::Sum(sum) if sum.parts.len() > MAX_NOTED_PARTS => {
                self.logic.unknown("earlier", &[value], shape)
            }
            _ => value,
        }
    }

    /// A condition that nothing else decides.
    fn chance(&mut self) -> Id {
        let event = self.moment();
        self.logic.holds("chance", &[event])
    }

    /// An event unlike any other of this run.
    pub fn moment(&mut self) -> Id {
        self.fuel = self.fuel.saturating_sub(1);
        let serial = self.logic.number(self.fuel as f64);
        self.event("moment", &[serial])
    }

    pub fn may_fail_now(&mut self) {
        let event = self.moment();
        self.may_fail(event);
    }

    pub fn forget_now(&mut self, keys: impl IntoIterator<Item = Key>) {
        let event = self.moment();
        self.forget(event, keys);
    }

    /// Visits code that may or may not run, and whose effects are accounted for elsewhere.
    pub fn aside(&mut self, act: impl FnOnce(&mut Self)) {
        let chance = self.chance();
        self.under(chance, act);
    }

    /// The stores that some code writes, other than those that it declares.
    pub fn shared_writes<'t>(&self, tags: impl IntoIterator<Item = Tag<'t>>) -> BTreeSet<Key> {
        let outer = |tag: Tag<'t>| {
            let keys = self.reader.written(tag).into_iter().map(|store| store.key);
            keys.filter(move |key| !tag.document().tag(key.0).lineage().contains(&tag))
        };
        tags.into_iter().flat_map(outer).collect()
    }

    /// Runs beside branches that write these stores, any of which may fault first.
    pub fn beside(&mut self, written: &BTreeSet<Key>, act: impl FnOnce(&mut Self)) {
        let all = self.rivals.as_deref().map_or_else(|| written.clone(), |outer| outer | written);
        let (outer, first) = (self.rivals.replace(Arc::new(all)), self.escapes.len());
        act(self);
        self.rivals = outer;
        self.blur_escapes(first, written);
    }

    /// Makes the faults from `first` on uncertain, and lets these stores change before each is handled.
    fn blur_escapes(&mut self, first: usize, written: &BTreeSet<Key>) {
        for index in first..self.escapes.len() {
            std::mem::swap(&mut self.state, &mut self.escapes[index].state);
            self.forget_now(written.iter().copied());
            let chance = self.chance();
            std::mem::swap(&mut self.state, &mut self.escapes[index].state);
            self.escapes[index].assumed.push(chance);
        }
    }

    pub fn survey(&mut self, tag: Tag) {
        let act = |run: &mut Self| {
            run.survey_activity(tag);
            for condition in
                declarations(tag, "source").filter_map(|source| source.child("transitionCondition"))
            {
                run.measure(condition);
            }
        };
        if tag.child("targets").is_none() {
            return act(self);
        }
        let joins = self.chance();
        let refuse = |run: &mut Self| {
            run.fail_if(Id::from(!bpel::suppresses_join_failure(tag)), "joinFailure")
        };
        self.branch(joins, act, refuse);
    }

    fn survey_activity(&mut self, tag: Tag) {
        self.note_visit(tag);
        match tag.local() {
            "process" | "scope" => self.survey_scope(tag),
            "invoke" if tag.children().any(bpel::is_handler) => self.survey_scope(tag),
            "flow" => self.survey_flow(tag),
            "forEach" => self.survey_for_each(tag),
            "pick" => {
                tag.named("onAlarm").for_each(|alarm| self.measure_all(alarm));
                self.may_fail_now();
                self.survey_events(
                    &tag.named("onMessage").chain(tag.named("onAlarm")).collect_vec(),
                );
            }
            "wait" => {
                self.measure_all(tag);
                self.may_fail_now();
            }
            _ => self.perform(tag),
        }
    }

    pub fn measure_all(&mut self, holder: Tag) {
        holder
            .children()
            .filter(|child| bpel::holds_expression(*child))
            .for_each(|child| _ = self.measure(child));
    }

    /// One of these events happens.
    fn survey_events(&mut self, events: &[Tag]) {
        let Some((first, rest)) = events.split_first() else { return };
        let is_first = if rest.is_empty() { TRUE } else { self.chance() };
        self.branch(is_first, |run| run.survey_event(*first), |run| run.survey_events(rest));
    }

    fn survey_event(&mut self, event: Tag) {
        if bpel::is_messaging(event) {
            self.exchange(event);
        }
        self.execute_inside(event);
    }

    fn survey_flow(&mut self, flow: Tag) {
        let writes = activities(flow).map(|branch| self.shared_writes([branch])).collect_vec();
        let writers = writes.iter().flatten().copied().counts();
        let mut after = self.state.clone();
        for (branch, own) in activities(flow).zip(&writes) {
            let by_others =
                writers.iter().filter(|(key, count)| **count > usize::from(own.contains(key)));
            let by_others = by_others.map(|(key, _)| *key).collect();
            self.moment();
            let end = self.under(TRUE, |run| run.beside(&by_others, |run| run.execute(branch)));
            after.is_dead |= end.is_dead;
            own.iter()
                .filter(|key| writers[key] == 1)
                .for_each(|key| after.set(*key, end.slot(*key)));
        }
        self.state = after;
        self.forget_now(
            writers.into_iter().filter(|(_, count)| *count > 1).map(|(key, _)| key).sorted(),
        );
    }

    /// Visits a handler that runs at some later time.
    fn survey_late(&mut self, handler: Option<Tag>) {
        let Some(handler) = handler else { return };
        let everything: BTreeSet<_> = self.shapes.keys().map(|(key, _)| *key).collect();
        let first = self.escapes.len();
        self.aside(|run| {
            run.forget_now(everything.iter().copied());
            match run.reader.compensates_concurrently {
                true => run.beside(&everything, |run| run.execute_inside(handler)),
                false => run.execute_inside(handler),
            }
        });
        self.escapes.truncate(first);
    }

    fn survey_scope(&mut self, scope: Tag) {
        self.declare(scope);
        if self.rivals.is_some() {
            self.survey_late(scope.child("terminationHandler"));
        }
        let late = bpel::walk(scope)
            .filter(|tag| matches!(tag.local(), "compensationHandler" | "terminationHandler"))
            .collect_vec();
        let (late_writes, first) = (self.shared_writes(late.iter().copied()), self.escapes.len());
        self.guard(scope, |run| {
            run.survey_body(scope);
            if !is_self_contained(scope) {
                // A request may be left open.
                run.may_fail_now();
            }
            run.survey_late(scope.child("compensationHandler"));
            if !late.is_empty() {
                run.blur_escapes(first, &late_writes);
            }
        });
        if !late.is_empty() {
            // The default handler compensates, which may raise another fault.
            self.blur_escapes(first, &late_writes);
            for index in first..self.escapes.len() {
                let escape = self.escapes[index].clone();
                let fault = self.logic.key("fault of compensation", &[escape.state.trace]);
                self.escapes.push(Escape { fault, ..escape });
            }
            self.blur_escapes(first, &BTreeSet::new());
        }
    }

    fn survey_body(&mut self, scope: Tag) {
        let Some(events) = scope.child("eventHandlers") else {
            return if scope.local() == "invoke" {
                self.step(scope, |run| run.exchange(scope))
            } else {
                self.execute_inside(scope)
            };
        };
        let by_events = self.shared_writes([events]);
        let by_all = &by_events | &self.shared_writes(activities(scope));
        self.beside(&by_all, |run| {
            run.may_fail_now();
            for event in events.children() {
                run.aside(|run| {
                    run.measure_all(event);
                    run.survey_event(event);
                });
            }
        });
        self.beside(&by_events, |run| run.execute_inside(scope));
        self.forget_now(by_events);
    }
}
