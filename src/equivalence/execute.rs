//! Runs activities on symbolic values, taking all branches at once.
//!
//! An activity that is not modelled is opaque: an event in the trace, whose faults and results
//! depend only on its code, on the stores that it names and on the trace before it.

use foldhash::HashMap;
use itertools::Itertools;

use super::access::{Key, Store, has_extension};
use super::normal;
use super::run::{EXIT, Run, Slot};
use super::scope::is_self_contained;
use super::shape::Shape;
use super::term::{FALSE, Id, TRUE, Term};
use super::value::Value;
use crate::bpel::{self, VariableType, activities, declarations};
use crate::engine::model::View;
use crate::schema::Declared;
use crate::soap;
use crate::xml::Tag;
use crate::xpath::syntax::{Expr, Kind, Op};

/// How many rounds of a loop are followed one by one.
const MAX_UNROLLED: usize = 8;
/// Integers below this size add without rounding.
const MAX_DRIFT: f64 = (1u64 << 53) as f64;

/// Whether a link starts or ends at a tag, or inside it.
pub fn has_links(tag: Tag) -> bool {
    bpel::walk(tag).any(|inner| matches!(inner.local(), "source" | "target" | "link"))
}

impl Run<'_> {
    pub fn execute(&mut self, tag: Tag) {
        if self.state.is_dead || self.fuel == 0 {
            return;
        }
        self.fuel -= 1;
        if self.notes.is_some() {
            self.survey(tag);
        } else if self.reader.has_links && has_links(tag) {
            self.opaque(tag);
        } else {
            self.perform(tag);
        }
    }

    /// Runs the activities directly inside a tag, in order.
    pub fn execute_inside(&mut self, parent: Tag) {
        activities(parent).for_each(|child| self.execute(child));
    }

    /// Runs an activity, leaving its own links aside.
    pub fn perform(&mut self, tag: Tag) {
        match tag.local() {
            "empty" => {}
            "sequence" => self.execute_inside(tag),
            "assign" | "validate" if !has_extension(tag) => self.step(tag, |run| run.assign(tag)),
            "if" => self.choose(
                &std::iter::once(tag)
                    .chain(tag.named("elseif"))
                    .chain(tag.named("else"))
                    .collect_vec(),
            ),
            "while" | "repeatUntil" => self.repeat(tag),
            "exit" => self.escape_if(TRUE, EXIT),
            "rethrow" => self.escape_if(TRUE, self.state.in_hand),
            "throw" => self.step(tag, |run| run.throw(tag)),
            "scope" if is_self_contained(tag) => self.scope(tag),
            "flow" if activities(tag).count() == 1 => self.execute_inside(tag),
            "flow" if self.run_in_order(tag) => {}
            _ => self.opaque(tag),
        }
    }

    /// Evaluates a condition in a step of its own.
    pub fn decide(&mut self, condition: Option<Tag>) -> Id {
        condition.map_or(TRUE, |condition| {
            let value = self.measure(condition);
            self.boolean(&value)
        })
    }

    pub fn measure(&mut self, expression: Tag) -> Value {
        self.note_visit(expression);
        self.step(expression, |run| run.evaluate(expression, None))
    }

    fn choose(&mut self, branches: &[Tag]) {
        let Some((first, rest)) = branches.split_first() else { return };
        let condition = self.decide(first.child("condition"));
        self.branch(condition, |run| run.execute_inside(*first), |run| run.choose(rest));
    }

    fn repeat(&mut self, tag: Tag) {
        let is_until = tag.local() == "repeatUntil";
        if is_until {
            self.execute_inside(tag);
        }
        for round in usize::from(is_until).. {
            let condition = self.decide(tag.child("condition"));
            let goes_on = if is_until { self.logic.not(condition) } else { condition };
            match self.logic.truth(goes_on) {
                _ if self.state.is_dead || self.fuel == 0 => return,
                Some(false) => return,
                Some(true) if round < MAX_UNROLLED => self.execute_inside(tag),
                _ if self.notes.is_some() => return self.survey_loop(tag, goes_on),
                _ => return self.branch(goes_on, |run| run.unknown_rounds(tag), |_| {}),
            }
        }
    }

    /// One round of a loop or more, which is the same whether its condition is written first or last.
    fn unknown_rounds(&mut self, tag: Tag) {
        let test = tag.child("condition").and_then(|it| Some((it, self.reader.expression(it)?)));
        let (Some((condition, whole)), Some(body)) = (test, activities(tag).next()) else {
            return self.opaque(tag);
        };
        let (mut expr, mut goes_on_if) = (whole.ungrouped(), tag.local() == "while");
        while let Kind::Call { name, arguments } = &expr.kind
            && let ("", "not", [inner]) = (&*name.prefix, &*name.local, &arguments[..])
        {
            (expr, goes_on_if) = (inner.ungrouped(), !goes_on_if);
        }
        let test = self.logic.text(&normal::expression(condition, expr));
        let inputs = [self.code(body), test, Id::from(goes_on_if)];
        let code = self.logic.key("rounds", &inputs);
        self.step(tag, |run| run.unknown_activity(tag, code));
    }

    fn throw(&mut self, tag: Tag) {
        let Ok(name) = tag.required_qname("faultName") else { return self.opaque(tag) };
        let mut fault = self.logic.make(Term::Name(name));
        if tag.attribute("faultVariable").is_some() {
            let stores =
                self.reader.accesses(tag).into_iter().map(|access| access.store).collect_vec();
            let keys = stores.iter().map(|store| self.key_term(store.key)).collect_vec();
            let variable = tag.attribute("faultVariable").unwrap_or_default();
            let of_type = match self.reader.process.type_of(tag, variable) {
                Ok(VariableType::Message(message)) => self.logic.make(Term::Name(message.name)),
                _ => FALSE,
            };
            let is_whole = stores.iter().all(|store| self.state.slot(store.key).is_set == TRUE);
            let inputs = [vec![fault, of_type], keys, self.contents(stores)].concat();
            fault = self.logic.key("thrown", &inputs);
            if !is_whole {
                self.may_fail(fault);
            }
        }
        self.escape_if(TRUE, fault);
    }

    /// A term for an activity's code, with the attributes that it inherits.
    fn code(&mut self, tag: Tag) -> Id {
        let inherited = [bpel::suppresses_join_failure(tag), bpel::exits_on_standard_fault(tag)];
        self.logic.text(&format!("{}{inherited:?}", normal::whole(tag)))
    }

    pub fn opaque(&mut self, tag: Tag) {
        let is_basic = bpel::is_messaging(tag) && !bpel::walk(tag).any(bpel::is_handler);
        self.step(tag, |run| match is_basic {
            true => run.exchange(tag),
            false => {
                let code = run.code(tag);
                run.unknown_activity(tag, code)
            }
        });
    }

    fn unknown_activity(&mut self, tag: Tag, code: Id) {
        let stores = self.reader.footprint(tag).into_iter().map(|access| access.store);
        let stores = stores.sorted_by_key(|store| store.key).dedup_by(|a, b| a.key == b.key);
        let inputs = [vec![code, self.state.in_hand], self.contents(stores)].concat();
        let (event, written) = (self.event("activity", &inputs), self.reader.written(tag));
        if has_extension(tag) {
            written.into_iter().for_each(|store| self.write_unknown(event, store, false));
        } else {
            self.forget(event, written.iter().map(|store| store.key));
        }
        self.may_fail(event);
    }

    /// Sends and receives the messages of an activity or an event. What comes in is valid.
    pub fn exchange(&mut self, tag: Tag) {
        let own = declarations(tag, "toPart").chain([tag]).chain(declarations(tag, "fromPart"));
        let accesses = own
            .flat_map(|own| self.reader.accesses(own).into_iter().map(move |access| (own, access)));
        let (incoming, outgoing): (Vec<_>, Vec<_>) =
            accesses.partition(|(_, access)| access.is_write);
        let mut inputs = self.contents(outgoing.iter().map(|(_, access)| access.store));
        inputs.push(self.logic.text(&normal::exchange(tag)));
        let event = self.event("message", &inputs);
        self.may_fail(event);
        for (holder, access) in incoming {
            // What a `fromPart` takes is valid for its part, whatever its variable's type.
            let declared = holder
                .attribute("part")
                .map_or(Some(access.store.declared), |part| self.incoming_part(tag, part));
            self.receive(event, access.store, declared);
        }
    }

    fn incoming_part(&self, activity: Tag, part: &str) -> Option<Declared> {
        let operation = self.reader.process.operation(activity).ok()?;
        let message = if activity.local() == "invoke" {
            operation.output.as_ref()?
        } else {
            &operation.input
        };
        Some(message.part(part)?.declared)
    }

    /// Gives a store a value from outside, which is valid for what it is declared as, if anything.
    pub fn receive(&mut self, cause: Id, store: Store, declared: Option<Declared>) {
        let valid = |name| declared.map(|declared| self.reader.valid_shape(name, declared));
        let shape = match (store.element, valid(store.element.unwrap_or_else(soap::literal_name))) {
            (Some(_), Some(shape)) if !self.reader.may_be_renamed(store) => shape,
            (None, Some(Shape::Element(_, mut text))) => text.remove(0),
            _ => self.reader.any_content(store),
        };
        let inputs = [cause, self.key_term(store.key)];
        let key = self.logic.key("received", &inputs);
        let value = self.logic.instance(key, &shape);
        self.write(store.key, value);
    }

    /// Runs a flow's branches one after another, if no other schedule can end differently: they
    /// share no store that one writes, except exact running totals, and one at most sends,
    /// receives or faults.
    fn run_in_order(&mut self, flow: Tag) -> bool {
        let Some(has_totals) = self.shares_only_totals(flow) else { return false };
        let (entry, first, assumed, drift) =
            (self.state.clone(), self.escapes.len(), self.logic.assumed.len(), self.drift);
        let mut eventful = Vec::new();
        self.drift = 0.0;
        for branch in activities(flow) {
            let before = (self.state.trace, self.escapes.len());
            self.execute(branch);
            self.logic.assumed.truncate(assumed);
            eventful.extend((before != (self.state.trace, self.escapes.len())).then_some(branch));
        }
        let commutes =
            eventful.len() <= 1 && !self.state.is_dead && (!has_totals || self.drift < MAX_DRIFT);
        self.drift += drift;
        if !commutes {
            self.state = entry;
            self.escapes.truncate(first);
            return false;
        }
        // A fault stops the other branches anywhere on their way.
        let others =
            activities(flow).filter(|branch| !eventful.is_empty() && !eventful.contains(branch));
        for store in others.flat_map(|branch| self.reader.written(branch)).collect_vec() {
            let stores =
                self.reader.footprint(flow).into_iter().map(|access| entry.slot(access.store.key));
            let inputs = [
                vec![self.code(flow), entry.trace, self.key_term(store.key)],
                stores.flat_map(|slot| [slot.is_set, slot.value]).collect(),
            ]
            .concat();
            let slot = Slot {
                is_set: self.logic.holds("cut short", &inputs),
                value: self.logic.key("cut short at", &inputs),
            };
            self.escapes[first..].iter_mut().for_each(|escape| escape.state.set(store.key, slot));
        }
        true
    }

    /// `None` if the branches share a store that one of them writes and that is no running total.
    /// Otherwise, whether they share such a total.
    fn shares_only_totals(&self, flow: Tag) -> Option<bool> {
        let mut users = HashMap::<Key, Vec<(Tag, bool)>>::default();
        for branch in activities(flow) {
            for access in self.reader.footprint(branch) {
                users.entry(access.store.key).or_default().push((branch, access.is_write));
            }
        }
        users.retain(|_, uses| {
            uses.iter().any(|it| it.1) && !uses.iter().map(|it| it.0).all_equal()
        });
        let totals = bpel::walk(flow).filter_map(|copy| self.running_total(copy)).counts();
        users
            .iter()
            .all(|(key, uses)| totals.get(key).is_some_and(|copies| 2 * copies == uses.len()))
            .then_some(!users.is_empty())
    }

    /// The variable of a copy that has the form `$v + a - b` to `$v`.
    fn running_total(&self, copy: Tag) -> Option<Key> {
        fn leftmost(expr: &Expr) -> &Expr {
            match &expr.ungrouped().kind {
                Kind::Binary { op: Op::Add | Op::Subtract, left, .. } => leftmost(left),
                _ => expr.ungrouped(),
            }
        }
        let (from, target) = (copy.child("from")?, self.reader.place(copy.child("to")?)?);
        let expr = self.reader.expression(from)?;
        let (Kind::Variable(name), Kind::Binary { .. }) =
            (&leftmost(&expr).kind, &expr.ungrouped().kind)
        else {
            return None;
        };
        match (&*target.stores, &*self.reader.referenced(from, &name.local)) {
            ([written], [read])
                if written.key == read.key
                    && written.element.is_none()
                    && written.view != View::Boolean =>
            {
                Some(written.key)
            }
            _ => None,
        }
    }
}
