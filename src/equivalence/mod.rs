//! Proofs that a mutant gives the original's output for all valid inputs and partner answers.
//!
//! A [survey](survey::Survey) runs the original once on symbolic values, and notes what holds
//! at each activity. A proof finds the [difference](difference::Difference) between the two
//! processes, runs both versions of that piece from the noted state, and
//! [compares](compare::Comparison) their messages, their faults, and the values that are
//! [still needed](liveness::Liveness). Whatever is not modelled is an unknown, equal only to itself.

mod access;
mod algebra;
mod assign;
mod compare;
mod content;
mod difference;
mod edit;
mod evaluate;
mod execute;
mod linear;
mod liveness;
mod logic;
mod normal;
mod outline;
mod range;
mod reason;
mod rounds;
mod run;
mod scope;
mod select;
mod shape;
mod stylesheet;
mod survey;
mod term;
mod value;

use std::collections::BTreeSet;
use std::sync::OnceLock;

use itertools::Itertools;

use crate::bpel::{self, Declaration, Process, activities, rules};
use crate::diagnostic::Diagnostic;
use crate::xml::Tag;
use access::{Key, Reader};
use compare::{Comparison, Ignored, Sides};
use difference::Difference;
use execute::has_links;
use liveness::{Future, Liveness};
use logic::Logic;
use reason::Reason;
use run::Run;
use survey::{Survey, Visit};
use term::FALSE;

/// How many activities one attempt at a proof may run, over all its cases.
const FUEL: usize = 2_000;

/// The proofs take variables to hold what their types say, so these rules must be kept.
const TYPE_RULES: [&str; 6] = ["SA00032", "SA00047", "SA00048", "SA00058", "SA00087", "XPATH"];

pub struct Prover {
    original: Process,
    /// Made when the first mutant needs it.
    facts: OnceLock<Option<Facts>>,
}

impl Prover {
    pub fn new(original: &Process) -> Self {
        Self { original: original.clone(), facts: OnceLock::new() }
    }

    /// Why a mutant that breaks no static rule is equivalent, in a sentence, if that can be proved.
    pub fn prove(&self, mutant: &Process) -> Option<String> {
        let Some(difference) = Difference::between(&self.original.document, &mutant.document)
        else {
            return Some(Reason::SameNormalForm.to_string());
        };
        if !mutant.document.is_overlay_of(&self.original.document) {
            return self.prove(&mutant.with_document(difference.as_overlay()?));
        }
        let facts = self.facts.get_or_init(|| Facts::new(&self.original)).as_ref()?;
        facts.prove(&difference).map(|reason| reason.to_string())
    }
}

/// What is known of the original.
struct Facts {
    reader: Reader,
    survey: Survey,
    liveness: Liveness,
}

impl Facts {
    fn new(original: &Process) -> Option<Self> {
        let is_ill_typed =
            |problem: &Diagnostic| problem.rule.is_some_and(|rule| TYPE_RULES.contains(&rule));
        if rules::check(original).iter().any(is_ill_typed) {
            return None;
        }
        let reader = Reader::new(original);
        Some(Self { survey: Survey::new(&reader)?, liveness: Liveness::new(&reader), reader })
    }

    fn prove<'a>(&self, difference: &Difference<'a>) -> Option<Reason<'a>> {
        let [parent, mutants_parent] =
            difference.parents.filter(|_| !self.breaks_assumptions(difference))?;
        let outer = parent.lineage().zip(mutants_parent.lineage());
        let outer = outer.filter(|(tag, _)| bpel::is_activity(*tag) || tag.local() == "variable");
        // The pieces that hold the change, from the smallest outwards.
        let mut pieces =
            difference.activities().into_iter().chain(outer.map(|(a, b)| [vec![a], vec![b]]));
        let nearest = pieces.next();
        if !difference.tags().any(has_links) {
            let first =
                nearest.as_ref().map(|rows| rows[0][0]).filter(|first| bpel::is_activity(*first));
            if let Some(unreached) = first.filter(|first| self.survey.visits(*first).is_empty()) {
                return Some(Reason::Unreachable(unreached));
            }
            if difference.mutant.is_empty()
                && difference.tags().all(|tag| self.is_idle_handler(tag))
            {
                return Some(Reason::IdleHandler);
            }
        }
        if let Some(reason) = self.same_value(difference) {
            return Some(reason);
        }
        // Where a fault is thrown or not, its handler may make up for the difference.
        let holds = |row: &[Tag], wanted: &[&str]| {
            row.iter().flat_map(|tag| bpel::walk(*tag)).any(|tag| wanted.contains(&tag.local()))
        };
        let throws = nearest.as_ref().is_some_and(|rows| holds(&rows[0], &["throw", "rethrow"]));
        let scope = pieces.find(|rows| {
            throws && rows[0][0].local() == "scope" && holds(&rows[0], &["catch", "catchAll"])
        });
        let ignored = nearest.into_iter().chain(scope).find_map(|rows| self.same_effects(&rows))?;
        let is_ignored =
            |variable: &Declaration| ignored.iter().any(|key| key.0 == variable.tag.id());
        let visible =
            bpel::visible_variables(difference.original.first().copied().unwrap_or(parent));
        Some(Reason::of_activities(
            difference,
            visible.filter(is_ignored).map(|variable| variable.name).collect(),
        ))
    }

    /// Whether the mutant changes a declaration, or has what the survey took the process to lack.
    fn breaks_assumptions(&self, difference: &Difference) -> bool {
        let declared = |row: &[Tag]| {
            let tags = row
                .iter()
                .flat_map(|tag| bpel::walk(*tag))
                .filter(|tag| Declaration::of(*tag).is_some());
            tags.map(normal::head).collect_vec()
        };
        let known = declared(&difference.original);
        let is_new = |tag: Tag| {
            !self.reader.has_links && tag.local() == "link"
                || !self.reader.throws_data && access::throws_data(tag)
        };
        difference.tags().any(|tag| matches!(tag.local(), "variable" | "variables"))
            || difference.mutant.iter().flat_map(|tag| bpel::walk(*tag)).any(is_new)
            || !declared(&difference.mutant).iter().all(|head| known.contains(head))
    }

    /// Whether it is a handler that never runs, or a list of such.
    fn is_idle_handler(&self, tag: Tag) -> bool {
        match tag.local() {
            "faultHandlers" => tag.children().all(|handler| self.is_idle_handler(handler)),
            _ => {
                bpel::is_handler(tag)
                    && activities(tag).all(|body| self.survey.visits(body).is_empty())
            }
        }
    }

    /// A proof for a difference in one expression outside a copy, or in a link's condition.
    fn same_value<'a>(&self, difference: &Difference<'a>) -> Option<Reason<'a>> {
        let (old, new) = match (&*difference.original, &*difference.mutant) {
            (&[old], []) if matches!(old.local(), "joinCondition" | "transitionCondition") => {
                (old, None)
            }
            (&[old], &[new]) if old.name() == new.name() => (old, Some(new)),
            _ => return None,
        };
        if !bpel::holds_expression(old)
            || matches!(old.local(), "from" | "to" | "query" | "branches")
        {
            return None;
        }
        let (parent, is_join) = (old.parent()?, old.local() == "joinCondition");
        let sides = |run: &mut Run, side: usize| match [Some(old), new][side] {
            None if is_join => parent
                .named("target")
                .filter_map(|target| target.attribute("linkName"))
                .fold(FALSE, |any, name| {
                    let status = run.link_status(name);
                    run.logic.or(any, status)
                }),
            Some(tag) if !bpel::is_condition(tag) => {
                let value = run.measure(tag);
                if tag.local().ends_with("CounterValue") {
                    run.number(&value)
                } else {
                    run.text(&value)
                }
            }
            condition => run.decide(condition),
        };
        let anywhere = [Visit::default()];
        let visits = if is_join { &anywhere } else { self.survey.visits(old) };
        let owner = bpel::statement_of(parent).unwrap_or(parent.document().root());
        self.compare(visits, self.liveness.futures.get(&owner.id())?, &sides)?;
        Some(if visits.is_empty() {
            Reason::Unreachable(old)
        } else {
            Reason::of_expressions(difference)
        })
    }

    /// If two rows of activities, or two initial values, have the same effects: the stores in which
    /// they differ harmlessly.
    fn same_effects(&self, rows: &[Vec<Tag>; 2]) -> Option<BTreeSet<Key>> {
        let (first, last) = (*rows[0].first()?, *rows[0].last()?);
        let skips_links = matches!((&*rows[0], &*rows[1]), (&[a], &[b]) if is_linked_alike(a, b));
        let visits = self.survey.visits(first);
        // The survey visits an activity only once its links let it start.
        if visits.is_empty() || !skips_links && first.child("targets").is_some() {
            return None;
        }
        let sides = |run: &mut Run, side: usize| {
            for &tag in &rows[side] {
                match tag.local() {
                    "variable" => run.step(tag, |run| run.copy(tag)),
                    _ if skips_links => run.perform(tag),
                    _ => run.execute(tag),
                }
            }
            FALSE
        };
        let ignored = self.compare(visits, self.liveness.futures.get(&last.id())?, &sides)?;
        // On a later round, the mutant's piece must not meet the differences that it left.
        let is_repeated = |tag: Tag| {
            tag.ancestors().any(|outer| {
                matches!(outer.local(), "while" | "repeatUntil" | "forEach" | "eventHandlers")
            })
        };
        let recovers =
            |scope: Tag| scope::fault_handlers(scope).next().is_some() && is_repeated(scope);
        let leaves_any = !ignored.at_end.is_empty()
            || !ignored.on_faults.is_empty() && first.ancestors().any(recovers);
        let before = &self.liveness.futures.get(&first.id())?.before;
        let is_blind = |tag: &Tag| {
            !self.liveness.spells_a_number(*tag)
                && (!leaves_any || self.liveness.covers(before, *tag))
        };
        (!is_repeated(first) || rows[1].iter().all(is_blind))
            .then(|| &ignored.at_end | &ignored.on_faults)
    }

    fn compare(&self, visits: &[Visit], future: &Future, sides: &Sides) -> Option<Ignored> {
        let logic = Logic { terms: self.survey.terms.clone(), assumed: Vec::new() };
        let mut run = Run::new(&self.reader, &self.survey.shapes, logic, FUEL);
        if visits.iter().any(|visit| visit.rivals.is_some()) {
            run.watched = self.liveness.stores(&future.throughout);
        }
        let mut comparison = Comparison {
            run,
            liveness: &self.liveness,
            future,
            sides,
            cases: 0,
            ignored: Ignored::default(),
        };
        let holds = visits.iter().all(|visit| {
            let run = &mut comparison.run;
            (run.state, run.logic.assumed, run.rivals) =
                (visit.state.clone(), visit.assumed.clone(), visit.rivals.clone());
            comparison.holds()
        });
        holds.then_some(comparison.ignored)
    }
}

/// Whether two activities have the same links of their own, and none inside.
fn is_linked_alike(a: Tag, b: Tag) -> bool {
    let is_end = |part: &Tag| matches!(part.local(), "sources" | "targets");
    let ends = |tag: Tag| tag.children().filter(is_end).map(normal::whole).join("");
    let joins_alike = a.child("targets").is_none()
        || bpel::suppresses_join_failure(a) == bpel::suppresses_join_failure(b);
    ends(a) == ends(b)
        && joins_alike
        && a.children().chain(b.children()).all(|part| is_end(&part) || !has_links(part))
}
