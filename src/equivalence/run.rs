//! The state of a symbolic run, which stands for all real runs at once.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::access::{Key, Reader, Store};
use super::logic::Logic;
use super::shape::Shape;
use super::survey::Notes;
use super::term::{FALSE, Id, TRUE, Term};
use crate::xml::{Name, Tag, TagId, ns};

/// For each store, a shape that covers all that the process writes to it; and with a loop, all that
/// it holds between that loop's rounds.
pub type Shapes = BTreeMap<(Key, Option<TagId>), Shape>;

#[derive(Clone, Copy, PartialEq)]
pub struct Slot {
    pub is_set: Id,
    /// Of no meaning where it is not set.
    pub value: Id,
}

impl Slot {
    pub const UNSET: Self = Self { is_set: FALSE, value: FALSE };
}

#[derive(Clone, Default)]
pub struct State {
    pub slots: Arc<BTreeMap<Key, Slot>>,
    /// Everything so far that the outside, or a concurrent branch, could tell.
    pub trace: Id,
    /// The fault that the handler around is handling.
    pub in_hand: Id,
    /// Whether no run gets this far.
    pub is_dead: bool,
}

impl State {
    pub fn slot(&self, key: Key) -> Slot {
        self.slots.get(&key).copied().unwrap_or(Slot::UNSET)
    }

    pub fn set(&mut self, key: Key, slot: Slot) {
        Arc::make_mut(&mut self.slots).insert(key, slot);
    }
}

/// A fault that is raised if its conditions hold and no earlier one was.
#[derive(Clone)]
pub struct Escape {
    pub assumed: Vec<Id>,
    /// [`EXIT`], a name, or an unknown fault.
    pub fault: Id,
    pub state: State,
}

/// The "fault" of an `exit`, which nothing catches.
pub const EXIT: Id = FALSE;

/// The stores that concurrent branches may write.
pub type Rivals = Option<Arc<BTreeSet<Key>>>;

pub struct Run<'a> {
    pub reader: &'a Reader,
    pub shapes: &'a Shapes,
    pub logic: Logic,
    pub state: State,
    pub escapes: Vec<Escape>,
    pub rivals: Rivals,
    /// The stores whose every change a concurrent branch, or a handler after it, could see.
    pub watched: BTreeSet<Key>,
    /// A bound on any partial sum of the additions so far; infinite if one may have been rounded.
    pub drift: f64,
    /// How many more activities may run. A run that reaches zero proves nothing.
    pub fuel: usize,
    /// Kept only by the survey of the whole process.
    pub notes: Option<Notes>,
}

impl<'a> Run<'a> {
    pub fn new(reader: &'a Reader, shapes: &'a Shapes, logic: Logic, fuel: usize) -> Self {
        let (state, escapes, rivals, watched, notes) = Default::default();
        Self { reader, shapes, logic, state, escapes, rivals, watched, drift: 0.0, fuel, notes }
    }

    pub fn write(&mut self, key: Key, value: Id) {
        let value = self.note_write(key, value);
        self.state.set(key, Slot { is_set: TRUE, value });
    }

    /// A store's value. If it may have none, that is a fault.
    pub fn read(&mut self, store: Store) -> Id {
        let slot = self.state.slot(store.key);
        let is_unset = self.logic.not(slot.is_set);
        self.fail_if(is_unset, "uninitializedVariable");
        self.logic.settle(slot.value)
    }

    /// Terms that identify the present contents of some stores.
    pub fn contents(&mut self, stores: impl IntoIterator<Item = Store>) -> Vec<Id> {
        let slots = stores.into_iter().map(|store| self.state.slot(store.key));
        slots.flat_map(|slot| [slot.is_set, slot.value]).map(|id| self.logic.settle(id)).collect()
    }

    /// Adds an event to the trace.
    pub fn event(&mut self, label: &'static str, inputs: &[Id]) -> Id {
        self.state.trace = self.logic.key(label, &[&[self.state.trace], inputs].concat());
        self.state.trace
    }

    pub fn key_term(&mut self, (declaration, part): Key) -> Id {
        let both = [declaration.index(), part].map(|number| self.logic.number(number as f64));
        self.logic.key("store", &both)
    }

    /// Lets each store keep its value, or take any that the process writes to it.
    pub fn forget(&mut self, cause: Id, keys: impl IntoIterator<Item = Key>) {
        for key in keys {
            let (Some(written), slot) = (self.shapes.get(&(key, None)), self.state.slot(key))
            else {
                continue;
            };
            let shape = if slot.is_set == FALSE {
                written.clone()
            } else {
                written.join(self.logic.shape(slot.value))
            };
            self.forget_as(cause, key, &shape);
        }
    }

    /// Lets a store have any value of a shape, which must cover its present one.
    pub fn forget_as(&mut self, cause: Id, key: Key, shape: &Shape) {
        let slot = self.state.slot(key);
        let inputs = [cause, self.key_term(key), slot.is_set, slot.value];
        let (key_term, became_set) =
            (self.logic.key("forgotten", &inputs), self.logic.holds("set", &inputs));
        let (value, was_set) = (self.logic.instance(key_term, shape), self.stays_set(key));
        let is_set = self.logic.or(was_set, became_set);
        self.state.set(key, Slot { is_set, value });
    }

    /// A condition under which a store has a value, whatever the process writes to it from now on.
    pub fn stays_set(&self, key: Key) -> Id {
        if self.reader.losable.contains(&key) { FALSE } else { self.state.slot(key).is_set }
    }

    /// Takes one indivisible step, made of these tags. Where it shares stores with concurrent
    /// branches, what it takes from them and what it leaves for them go into the trace.
    pub fn step<T>(&mut self, tag: Tag, act: impl FnOnce(&mut Self) -> T) -> T {
        let Some(rivals) = self.rivals.clone() else { return act(self) };
        let footprint = self.reader.footprint(tag);
        let volatile: BTreeSet<_> = footprint
            .iter()
            .map(|access| access.store.key)
            .filter(|key| rivals.contains(key))
            .collect();
        let is_seen = |key| rivals.contains(key) || self.watched.contains(key);
        let seen = footprint.iter().filter(|access| access.is_write && is_seen(&access.store.key));
        let seen: BTreeMap<_, _> = seen.map(|access| (access.store.key, access.store)).collect();
        if !volatile.is_empty() || !seen.is_empty() {
            let moment = self.event("meet", &[]);
            self.forget(moment, volatile);
        }
        let result = act(self);
        for (key, store) in seen {
            let inputs = [vec![self.key_term(key)], self.contents([store])].concat();
            self.event("show", &inputs);
        }
        result
    }

    /// Raises a fault if a condition holds, and goes on if it does not.
    pub fn escape_if(&mut self, condition: Id, fault: Id) {
        let length = self.logic.assumed.len();
        if self.state.is_dead || self.logic.truth(condition) == Some(false) {
            return;
        }
        self.logic.assume(condition);
        let assumed = self.logic.assumed.clone();
        self.state.is_dead = assumed.len() == length;
        self.escapes.push(Escape {
            assumed,
            fault,
            state: State { is_dead: false, ..self.state.clone() },
        });
        self.logic.assumed.truncate(length);
        if !matches!(self.logic.term(condition), Term::Holds(_)) && !self.state.is_dead {
            let opposite = self.logic.not(condition);
            self.logic.assume(opposite);
        }
    }

    /// Raises a standard fault if a condition holds.
    pub fn fail_if(&mut self, condition: Id, local: &str) {
        if condition != FALSE {
            let name = Name::new(ns::BPEL, local);
            let fault = self.logic.make(Term::Name(name));
            self.escape_if(condition, fault);
        }
    }

    /// May raise any fault, depending on nothing but the cause.
    pub fn may_fail(&mut self, cause: Id) {
        let (fails, fault) =
            (self.logic.holds("fails", &[cause]), self.logic.key("fault", &[cause]));
        self.escape_if(fails, fault);
    }

    /// Acts where a condition holds, and gives the state after that. The run's own state is
    /// left as it was.
    pub fn under(&mut self, condition: Id, act: impl FnOnce(&mut Self)) -> State {
        let (before, length) = (self.state.clone(), self.logic.assumed.len());
        self.state.is_dead |= !self.logic.allows(condition);
        if !self.state.is_dead {
            self.logic.assume(condition);
            act(self);
        }
        self.logic.assumed.truncate(length);
        std::mem::replace(&mut self.state, before)
    }

    pub fn branch(
        &mut self,
        condition: Id,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let opposite = self.logic.not(condition);
        let (first, second) = (self.under(condition, then), self.under(opposite, otherwise));
        if first.is_dead != second.is_dead {
            self.logic.assume(if first.is_dead { opposite } else { condition });
        }
        let before = std::mem::take(&mut self.state);
        self.state = self.merge(condition, first, second, &before);
    }

    /// The state that is `first` where a condition holds, and `second` elsewhere.
    pub fn merge(
        &mut self,
        condition: Id,
        first: State,
        mut second: State,
        before: &State,
    ) -> State {
        if first.is_dead || second.is_dead {
            return if first.is_dead { second } else { first };
        }
        let keys: BTreeSet<_> = first.slots.keys().chain(second.slots.keys()).copied().collect();
        for key in keys {
            let (a, b) = (first.slot(key), second.slot(key));
            let value = match (a.is_set, b.is_set) {
                _ if a == b => continue,
                (FALSE, _) => b.value,
                (_, FALSE) => a.value,
                _ => self.logic.merge(condition, a.value, b.value, Some(before.slot(key).value)),
            };
            second.set(
                key,
                Slot { is_set: self.logic.choose_condition(condition, a.is_set, b.is_set), value },
            );
        }
        State { trace: self.logic.choose(condition, first.trace, second.trace), ..second }
    }
}
