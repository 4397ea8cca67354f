//! Symbolic scopes and their fault handlers.

use std::sync::Arc;

use itertools::Itertools;

use super::normal;
use super::run::{EXIT, Escape, Run, State};
use super::term::{FALSE, Id, TRUE, Term};
use crate::bpel::{self, Declaration, declarations, is_yes};
use crate::xml::{Name, Tag};

/// The `catch`es of a scope or an `invoke`, then its `catchAll`.
pub fn fault_handlers(scope: Tag) -> impl Iterator<Item = Tag> {
    let holder = scope.child("faultHandlers").unwrap_or(scope);
    holder.named("catch").chain(holder.named("catchAll"))
}

/// Whether nothing outside can tell how a scope ended, or call on it later.
pub fn is_self_contained(scope: Tag) -> bool {
    let reaches_out = |tag: Tag| {
        matches!(
            tag.local(),
            "compensationHandler"
                | "terminationHandler"
                | "eventHandlers"
                | "partnerLink"
                | "correlationSet"
                | "messageExchange"
        )
    };
    scope.parent().is_some_and(|parent| !matches!(parent.local(), "forEach" | "onEvent"))
        && !bpel::walk(scope).any(reaches_out)
}

impl Run<'_> {
    pub fn scope(&mut self, scope: Tag) {
        let locks = is_yes(scope, "isolated") && self.rivals.is_some();
        if locks {
            self.event("lock", &[]);
        }
        let first = self.escapes.len();
        self.declare(scope);
        self.guard(scope, |run| run.execute_inside(scope));
        if locks {
            self.event("unlock", &[]);
            for escape in &mut self.escapes[first..] {
                escape.state.trace = self.logic.key("unlock", &[escape.state.trace]);
            }
        }
        self.undeclare(scope);
    }

    /// Gives a scope's variables their initial values.
    pub fn declare(&mut self, scope: Tag) {
        self.undeclare(scope);
        let first = self.escapes.len();
        for variable in
            declarations(scope, "variable").filter(|variable| variable.child("from").is_some())
        {
            self.note_visit(variable);
            self.step(variable, |run| run.copy(variable));
        }
        // The scope's own handlers do not take these, and no name is known for them.
        for escape in &mut self.escapes[first..] {
            escape.fault = self.logic.key("initialisation", &[]);
        }
    }

    fn undeclare(&mut self, scope: Tag) {
        for variable in declarations(scope, "variable") {
            Arc::make_mut(&mut self.state.slots).retain(|key, _| key.0 != variable.id());
        }
    }

    /// Runs a scope's body, then the handler for each fault that it may raise.
    pub fn guard(&mut self, scope: Tag, body: impl FnOnce(&mut Self)) {
        let (entry, first, base) =
            (self.state.clone(), self.escapes.len(), self.logic.assumed.len());
        let mut result = self.under(TRUE, body);
        let handlers = fault_handlers(scope).collect_vec();
        let (mut caught, mut none_caught) = (vec![Vec::new(); handlers.len()], TRUE);
        let passes_all = handlers.is_empty() && !bpel::exits_on_standard_fault(scope);
        for escape in self.escapes.split_off(if passes_all { self.escapes.len() } else { first }) {
            let happens = self.logic.all(&escape.assumed[base..]);
            let mut open = self.logic.and(happens, none_caught);
            let exits = self.exits(scope, escape.fault);
            open = self.pass_on(&escape, open, exits, EXIT);
            for (index, takes) in self.route(&handlers, escape.fault).into_iter().enumerate() {
                let (taken, left) = (self.logic.and(open, takes), self.logic.not(takes));
                caught[index].extend((taken != FALSE).then(|| (taken, escape.clone())));
                let not_taken = self.logic.not(taken);
                (open, none_caught) =
                    (self.logic.and(open, left), self.logic.and(none_caught, not_taken));
            }
            self.pass_on(&escape, open, TRUE, escape.fault);
        }
        for (handler, faults) in
            handlers.into_iter().zip(caught).filter(|(_, faults)| !faults.is_empty())
        {
            let (condition, state) = self.gather(faults, &entry);
            self.state = state;
            let handled = self.under(condition, |run| run.handle(handler));
            result = self.merge(condition, handled, result, &entry);
        }
        self.state = State { in_hand: entry.in_hand, ..result };
    }

    /// Lets a fault leave the scope where two conditions hold, and gives what is left of the first.
    fn pass_on(&mut self, escape: &Escape, open: Id, leaves: Id, fault: Id) -> Id {
        let (passed, stays) = (self.logic.and(open, leaves), self.logic.not(leaves));
        if passed != FALSE {
            let length = self.logic.assumed.len();
            self.logic.assume(passed);
            self.escapes.push(Escape {
                assumed: self.logic.assumed.clone(),
                fault,
                state: escape.state.clone(),
            });
            self.logic.assumed.truncate(length);
        }
        self.logic.and(open, stays)
    }

    /// The condition that a fault ends the instance.
    fn exits(&mut self, scope: Tag, fault: Id) -> Id {
        match *self.logic.term(fault) {
            _ if fault == EXIT => TRUE,
            _ if !bpel::exits_on_standard_fault(scope) => FALSE,
            Term::Name(name) if name.namespace() != scope.name().namespace() => FALSE,
            _ => self.logic.holds("exits", &[fault]),
        }
    }

    /// For each handler, the condition that it takes a fault which those before it did not.
    fn route(&mut self, handlers: &[Tag], fault: Id) -> Vec<Id> {
        let name_in =
            |id| if let Term::Name(name) = self.logic.term(id) { Some(*name) } else { None };
        // The fault's name, whether it may have data, and that data's type if it is a message.
        let (name, has_data, message) = match self.logic.term(fault) {
            Term::Name(name) => (Some(*name), false, None),
            Term::Unknown("thrown", inputs) => (name_in(inputs[0]), true, name_in(inputs[1])),
            _ => (None, true, None),
        };
        let is_candidate = |catch: &Tag| {
            let fits = |attribute, given: Option<Name>| {
                let own = catch.qname(attribute).ok().flatten();
                own.zip(given).is_none_or(|(own, given)| own == given)
            };
            let is_eligible = match catch.attribute("faultVariable") {
                Some(_) => has_data && fits("faultMessageType", message),
                None => catch.attribute("faultName").is_some(),
            };
            is_eligible && fits("faultName", name)
        };
        let candidates = handlers.iter().filter(|it| it.local() == "catch" && is_candidate(it));
        let is_certain = |catch: &Tag| match catch.attribute("faultVariable") {
            Some(_) => message.is_some() && catch.attribute("faultElement").is_none(),
            None => name.is_some(),
        };
        // Section 12.5 prefers a catch that names the fault, and then one that takes its data.
        let rank =
            |catch: &&Tag| ["faultName", "faultVariable"].map(|it| catch.attribute(it).is_none());
        let winner =
            candidates.clone().all(is_certain).then(|| candidates.clone().min_by_key(rank));
        let all = self.logic.text(&candidates.map(|catch| normal::head(*catch)).join(""));
        let takes = |handler: &Tag| match handler.local() {
            "catchAll" => TRUE,
            _ if !is_candidate(handler) => FALSE,
            _ if let Some(winner) = winner => Id::from(winner == Some(handler)),
            _ => {
                let own = self.logic.text(&normal::head(*handler));
                self.logic.holds("catches", &[fault, all, own])
            }
        };
        handlers.iter().map(takes).collect()
    }

    /// The condition that one of these faults is raised, and the state then.
    fn gather(&mut self, faults: Vec<(Id, Escape)>, entry: &State) -> (Id, State) {
        let nothing = (FALSE, State { is_dead: true, ..State::default() });
        faults.into_iter().rev().fold(
            nothing,
            |(later, rest), (condition, Escape { fault, state, .. })| {
                let in_hand = if rest.is_dead {
                    fault
                } else {
                    self.logic.choose(condition, fault, rest.in_hand)
                };
                (
                    self.logic.or(condition, later),
                    State { in_hand, ..self.merge(condition, state, rest, entry) },
                )
            },
        )
    }

    fn handle(&mut self, handler: Tag) {
        if self.rivals.is_some() {
            // A concurrent fault does not stop a handler, as it does other activities.
            self.event("handling", &[]);
        }
        // What a process throws itself need not be valid.
        let is_valid = handler.attribute("faultMessageType").is_some() && !self.reader.throws_data;
        for store in Declaration::of(handler)
            .map(|variable| self.reader.stores_of(variable))
            .unwrap_or_default()
        {
            self.receive(self.state.in_hand, store, is_valid.then_some(store.declared));
        }
        self.execute_inside(handler);
    }
}
