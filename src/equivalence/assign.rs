//! Symbolic `assign` and `validate`.

use itertools::Itertools;

use super::access::{Place, Store, stays_down};
use super::liveness::is_plain;
use super::normal;
use super::outline::Outline;
use super::run::{Run, Slot};
use super::select::Nodes;
use super::shape::Shape;
use super::term::{Id, TRUE, Term};
use super::value::Value;
use crate::bpel::{Declaration, Spec, walk};
use crate::xml::{Element, Node, Tag, ns};
use crate::xpath::syntax::{Op, Step};

impl Run<'_> {
    /// Makes all the copies or, on a fault, none.
    pub fn assign(&mut self, tag: Tag) {
        let (before, first) = (self.state.slots.clone(), self.escapes.len());
        tag.named("copy").for_each(|copy| self.copy(copy));
        let validated =
            self.reader.accesses(tag).into_iter().map(|access| access.store).collect_vec();
        if !validated.is_empty() {
            let keys = validated.iter().map(|store| self.key_term(store.key)).collect_vec();
            let inputs = [keys, self.contents(validated)].concat();
            let check = self.logic.key("validate", &inputs);
            self.may_fail(check);
        }
        self.escapes[first..].iter_mut().for_each(|escape| escape.state.slots = before.clone());
    }

    /// A `copy`, or a `variable` with an initial value.
    pub fn copy(&mut self, copy: Tag) {
        let Some(from) = copy.child("from") else { return };
        let to = copy.child("to");
        let initialised = || {
            let stores = self.reader.stores_of(Declaration::of(copy)?);
            Some(Place {
                stores,
                is_message: copy.attribute("messageType").is_some(),
                steps: Vec::new(),
            })
        };
        let target =
            to.map_or_else(initialised, |to| self.reader.place(to)).filter(|_| is_plain(copy));
        let source = self.reader.place(from).filter(|place| place.is_message);
        match (target, source) {
            (Some(target), Some(source)) if self.copy_message(copy, &target, &source) => {}
            (Some(Place { stores, is_message: false, steps }), None)
                if let [store] = stores[..]
                    && let Some(value) = self.source(from) =>
            {
                self.copy_value(copy, store, &steps, &value);
            }
            _ => self.unknown_copy(copy, copy, None),
        }
    }

    /// Copies a whole message, if it is sure to have all its parts and the target's type.
    fn copy_message(&mut self, copy: Tag, target: &Place, source: &Place) -> bool {
        let type_of = |place: &Place| {
            let declaration = Declaration::of(copy.document().tag(place.stores.first()?.key.0))?;
            self.reader
                .process
                .variable_type(declaration)
                .ok()
                .filter(|_| place.is_message && place.steps.is_empty())
        };
        let slots = source.stores.iter().map(|store| self.state.slot(store.key)).collect_vec();
        let is_simple = type_of(target).is_some()
            && type_of(target) == type_of(source)
            && slots.iter().all(|slot| self.logic.truth(slot.is_set) == Some(true));
        if is_simple {
            target
                .stores
                .iter()
                .zip(slots)
                .for_each(|(store, slot)| self.write(store.key, slot.value));
        }
        is_simple
    }

    fn source(&mut self, from: Tag) -> Option<Value> {
        let node = |node| Value::Nodes(Nodes::Listed(vec![node]));
        Some(match self.reader.spec(from) {
            Spec::Expression => self.evaluate(from, None),
            Spec::Literal(literal) => match literal.tags().next() {
                Some(element) => node(self.literal(&element.to_element()).unwrap_or_else(|| {
                    let code = self.logic.text(&normal::whole(literal));
                    self.logic.unknown(
                        "literal",
                        &[code],
                        Shape::Open(element.name(), Outline::UNKNOWN),
                    )
                })),
                None => Value::Text(self.logic.text(&literal.text())),
            },
            Spec::Variable { variable, part, query } => {
                let [store] = self.reader.stores(from, variable, part)[..] else { return None };
                if query.is_some_and(|query| {
                    store.element.is_none() || self.reader.expression(query).is_none()
                }) {
                    return None;
                }
                let value = self.read(store);
                match query {
                    Some(query) => self.evaluate(query, Some(value)),
                    None if store.element.is_some() => node(value),
                    None => Value::Text(value),
                }
            }
            _ => return None,
        })
    }

    /// A literal as a term, unless it has comments or attributes that XML Schema reads.
    fn literal(&mut self, element: &Element) -> Option<Id> {
        if element.attributes().iter().any(|attribute| attribute.name.namespace() == ns::XSI) {
            return None;
        }
        let children = element.children().iter().map(|child| match child {
            Node::Element(inner) => self.literal(inner),
            Node::Text(text) => Some(self.logic.text(&text.as_str())),
            _ => None,
        });
        let mut children: Vec<_> = children.collect::<Option<_>>()?;
        if children.is_empty() {
            children.push(self.logic.text(""));
        }
        let attributes =
            element.attributes().iter().map(|it| format!("{}={:?}", it.name, it.value));
        let attributes = self.logic.text(&attributes.sorted().join(" "));
        Some(self.logic.make(Term::Element(element.name(), attributes, children)))
    }

    fn copy_value(&mut self, copy: Tag, store: Store, steps: &[Step], value: &Value) {
        let put = |run: &mut Self, node: Option<Id>| match node
            .and_then(|node| run.stored(copy, store, steps, node))
        {
            Some(stored) => run.write(store.key, stored),
            None => run.unknown_copy(copy, copy.child("to").unwrap_or(copy), Some(value)),
        };
        let is_optional = self.reader.is_optional(copy);
        match value {
            Value::Unknown(key) => put(self, (!is_optional).then_some(*key)),
            Value::Nodes(nodes) => {
                let is_wrong =
                    self.counts(nodes, if is_optional { Op::Greater } else { Op::NotEqual });
                self.fail_if(is_wrong, "selectionFailure");
                let (is_there, first) = (self.boolean(value), self.first(nodes));
                self.branch(is_there, |run| put(run, first), |_| {});
            }
            _ => {
                let text = self.text(value);
                put(self, Some(text));
            }
        }
    }

    /// A copy that is known only to depend on its code, on the stores that the code names, and on
    /// a source that is evaluated already. One that may see time or partner links is an event.
    fn unknown_copy(&mut self, copy: Tag, code: Tag, source: Option<&Value>) {
        let footprint = self.reader.footprint(code);
        let mut inputs = self.contents(footprint.iter().map(|access| access.store));
        inputs.extend([normal::head(copy), normal::whole(code)].map(|text| self.logic.text(&text)));
        inputs.extend(source.map(|source| self.identity(source)));
        let is_optional = self.reader.is_optional(copy);
        inputs
            .extend([is_optional, self.reader.process.creates_missing_target(copy)].map(Id::from));
        let is_closed = |tag: Tag| {
            tag.attribute("partnerLink").is_none()
                && self.reader.expression(tag).is_none_or(|expr| stays_down(&expr))
        };
        let key = if walk(code).all(is_closed) {
            self.logic.key("copy", &inputs)
        } else {
            self.event("copy", &inputs)
        };
        self.may_fail(key);
        let written = self.reader.written(code);
        written
            .iter()
            .for_each(|store| self.write_unknown(key, *store, written.len() == 1 && !is_optional));
    }

    /// Gives a store any content at all. Unless the write is sure, an unset store may stay so.
    pub fn write_unknown(&mut self, cause: Id, store: Store, is_sure: bool) {
        let (inputs, was_set) = (
            [cause, self.key_term(store.key)],
            if is_sure { TRUE } else { self.stays_set(store.key) },
        );
        let shape = self.reader.any_content(store);
        let (value, became_set) =
            (self.logic.unknown("written", &inputs, shape), self.logic.holds("set", &inputs));
        let slot = Slot {
            is_set: self.logic.or(was_set, became_set),
            value: self.note_write(store.key, value),
        };
        self.state.set(store.key, slot);
    }
}
