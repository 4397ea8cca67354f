//! Forming one group, step by step, and judging it.

use std::borrow::Cow;
use std::cell::Cell;
use std::slice;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::datum::Datum;
use super::definition::{Relation, Slot, Step};
use super::expression::{Expression, function};
use super::{Condition, Group, Observed, Origin, Plan, Relations};
use crate::diagnostic::{Diagnostic, Result};
use crate::suite::Test;
use crate::xpath::{Arena, Error, Host, Value, Variable};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Satisfied,
    /// `expect` is false.
    Violated,
    /// `when`, a follow-up or `expect` read a missing output, or an output led to a follow-up
    /// that breaks the schema.
    Broken,
}

/// The runs of one variant of the process. A group asks for exactly the runs that belong to it.
pub trait Runs {
    /// The run of a test of the plan.
    fn planned(&self, test: usize) -> Result<&Observed>;

    /// The run of a follow-up that only this variant's outputs lead to.
    fn fresh(&self, test: &Test) -> Result<Observed>;
}

/// One run of a group.
#[derive(Clone)]
pub struct Member<'a> {
    pub test: Cow<'a, Test>,
    pub inputs: Cow<'a, [Datum]>,
    pub observed: Cow<'a, Observed>,
}

impl<'a> Member<'a> {
    #[inline]
    pub fn new(test: &'a Test, inputs: &'a [Datum], observed: &'a Observed) -> Self {
        Self { test: Cow::Borrowed(test), inputs: inputs.into(), observed: Cow::Borrowed(observed) }
    }
}

/// How the forming and judging of a group ended.
#[derive(Debug)]
pub(super) enum End {
    /// `when` is false.
    NoGroup,
    Satisfied,
    /// The index of the clause that is false.
    Violated(usize),
    Missing(Slot),
    /// A follow-up cannot be sent.
    Invalid(Diagnostic),
}

/// A group, as far as it has been formed.
pub struct Trial<'a> {
    pub relation: &'a Relation,
    /// In the order of [`Relation::runs`].
    pub members: SmallVec<[Member<'a>; 3]>,
    pub(super) end: End,
    /// How many of the relation's steps were completed.
    pub(super) steps: usize,
    /// Whether any output has been read, so that another variant might fare otherwise.
    pub(super) read_outputs: Cell<bool>,
    pub(super) relations: &'a Relations,
    seed: u64,
    missing: Cell<Option<Slot>>,
}

pub(super) type Changes = SmallVec<[(usize, Datum); 2]>;

impl Relations {
    /// The verdict on a variant. None if it has no such group, or the relation tests nothing.
    #[inline]
    pub fn judge(&self, plan: &Plan, group: &Group, runs: &impl Runs) -> Result<Option<Verdict>> {
        if !plan.scored[group.relation] {
            return Ok(None);
        }
        Ok(self.retry(plan, group, runs)?.verdict())
    }

    /// A group of the plan, formed again from a variant's runs.
    #[inline]
    pub fn retry<'a>(
        &'a self,
        plan: &'a Plan,
        group: &Group,
        runs: &'a impl Runs,
    ) -> Result<Trial<'a>> {
        let relation = &self.relations[group.relation];
        let planned = |test| Ok(plan.member(test, runs.planned(test)?));
        let mut trial = Trial::new(self, relation, plan.seed_of(group.tests[0]));
        for &source in &group.tests[..relation.sources] {
            trial.members.push(planned(source)?);
        }
        // The original's steps hold for as long as no output takes the variant elsewhere.
        let mut is_on_plan = true;
        trial.form(|trial, step| {
            let is_known = is_on_plan && trial.steps < group.steps;
            let (base, expressions) = match step {
                Step::When(clause) if is_known && !clause.reads_outputs() => return Ok(()),
                Step::When(clause) => return trial.require(clause),
                Step::FollowUp { base, changes } => (*base, changes),
            };
            let mut test = group.tests.get(trial.members.len()).copied();
            if !is_known || expressions.iter().any(|change| change.1.reads_outputs()) {
                let changes = trial.changes(expressions)?;
                let is_alike = |origin: &Origin| origin.changes == changes;
                test = test.filter(|&test| plan.origins[test].as_ref().is_some_and(is_alike));
                if test.is_none() || matches!(trial.members[base].test, Cow::Owned(_)) {
                    is_on_plan = false;
                    return trial.follow(base, &changes, |test| runs.fresh(test));
                }
            }
            trial.members.push(planned(test.expect("a step of the plan has its test"))?);
            Ok(())
        })?;
        Ok(trial)
    }

    /// A group of a source alone, with no step taken.
    pub(super) fn trial_of<'a>(
        &'a self,
        relation: &'a Relation,
        test: &'a Test,
        inputs: &'a [Datum],
        observed: &'a Observed,
    ) -> Trial<'a> {
        let mut trial = Trial::new(self, relation, 0);
        trial.members.push(Member::new(test, inputs, observed));
        trial
    }

    /// Forms a group from its sources, with `run` for each follow-up and the changes that made it.
    pub fn attempt<'a>(
        &'a self,
        relation: usize,
        sources: impl IntoIterator<Item = Member<'a>>,
        seed: u64,
        mut run: impl FnMut(&Test, &[(usize, Datum)]) -> Result<Observed>,
    ) -> Result<Trial<'a>> {
        let mut trial = Trial::new(self, &self.relations[relation], seed);
        trial.members.extend(sources);
        trial.form(|trial, step| match step {
            Step::When(clause) => trial.require(clause),
            Step::FollowUp { base, changes } => {
                let changes = trial.changes(changes)?;
                trial.follow(*base, &changes, |test| run(test, &changes))
            }
        })?;
        Ok(trial)
    }
}

/// Why a trial goes no further.
enum Stop {
    End(End),
    Error(Diagnostic),
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Self {
        Self::Error(error)
    }
}

impl<'a> Trial<'a> {
    #[inline]
    fn new(relations: &'a Relations, relation: &'a Relation, seed: u64) -> Self {
        let (members, steps, read_outputs, missing) = Default::default();
        let end = End::Satisfied;
        Self { relation, members, end, steps, read_outputs, relations, seed, missing }
    }

    pub fn verdict(&self) -> Option<Verdict> {
        match self.end {
            End::NoGroup => None,
            End::Satisfied => Some(Verdict::Satisfied),
            End::Violated(_) => Some(Verdict::Violated),
            End::Missing(_) | End::Invalid(_) => Some(Verdict::Broken),
        }
    }

    /// Whether a condition holds of a group that has all its runs. None if it reads a missing output.
    pub fn check(&self, condition: &Condition) -> Option<bool> {
        let mut results = condition.0.iter().map(|clause| clause.xpath.boolean(self, None).ok());
        results.find(|result| *result != Some(true)).unwrap_or(Some(true))
    }

    pub(super) fn meets(&self, clause: &Expression) -> bool {
        clause.xpath.boolean(self, None) == Ok(true)
    }

    /// Why a follow-up could not be sent, if that is what broke the group.
    pub fn invalid_follow_up(&self) -> Option<&Diagnostic> {
        if let End::Invalid(why) = &self.end { Some(why) } else { None }
    }

    #[inline]
    fn form(&mut self, mut take: impl FnMut(&mut Self, &Step) -> Result<(), Stop>) -> Result<()> {
        let relation = self.relation;
        let mut all = || {
            for step in &relation.steps {
                take(self, step)?;
                self.steps += 1;
            }
            for (index, clause) in relation.expect.iter().enumerate() {
                if !self.holds(clause)? {
                    return Err(Stop::End(End::Violated(index)));
                }
            }
            Ok(())
        };
        match all() {
            Ok(()) => {}
            Err(Stop::End(end)) => self.end = end,
            Err(Stop::Error(error)) => return Err(error),
        }
        Ok(())
    }

    #[inline]
    fn holds(&self, clause: &Expression) -> Result<bool, Stop> {
        clause.xpath.boolean(self, None).map_err(|error| self.stop(clause, error))
    }

    fn require(&self, clause: &Expression) -> Result<(), Stop> {
        self.holds(clause)?.then_some(()).ok_or(Stop::End(End::NoGroup))
    }

    fn stop(&self, expression: &Expression, error: Error) -> Stop {
        match self.missing.get() {
            Some(slot) => Stop::End(End::Missing(slot)),
            None => Stop::Error(expression.place.error(error)),
        }
    }

    fn changes(&self, expressions: &[(usize, Expression)]) -> Result<Changes, Stop> {
        let change = |(input, expression): &(usize, Expression)| {
            let arena = Arena::default();
            let value = expression.xpath.evaluate(self, None, &arena);
            let value = value.map_err(|error| self.stop(expression, error))?;
            let is_list = self.relations.inputs.all[*input].ty.is_list();
            Ok((*input, Datum::new(value, expression.ty.sort, is_list)))
        };
        expressions.iter().map(change).collect()
    }

    /// Makes, runs and adds the next follow-up.
    fn follow(
        &mut self,
        base: usize,
        changes: &[(usize, Datum)],
        run: impl FnOnce(&Test) -> Result<Observed>,
    ) -> Result<(), Stop> {
        let Relation { name: relation, runs, sources, .. } = self.relation;
        let sources: Vec<_> = self.members[..*sources].iter().map(|it| it.test.name()).collect();
        let (sources, follow_up) = (sources.join(" + "), &runs[self.members.len()]);
        let (relations, base) = (self.relations, &self.members[base].test);
        let name = format!("{sources} / {relation} / {follow_up}");
        let test = relations.vary(base, &name, changes).map_err(|why| {
            let context = format!("relation `{relation}`, follow-up `{follow_up}` of `{sources}`");
            let Step::FollowUp { changes: written, .. } = &self.relation.steps[self.steps] else {
                unreachable!("this step makes a follow-up")
            };
            // The change to blame is the first that is refused by itself.
            let is_refused = |change| relations.vary(base, &name, slice::from_ref(change)).is_err();
            let why = match changes.iter().position(is_refused) {
                Some(at) => {
                    let (input, value) = (&relations.inputs()[changes[at].0].name, &changes[at].1);
                    why.context(format!("with {input} = {value}")).at(written[at].1.place.clone())
                }
                None => why.at(self.relation.place.clone()),
            };
            let help = "mend the follow-up, or keep such sources out with `when`";
            Stop::End(End::Invalid(why.context(context).help(help)))
        })?;
        let (inputs, observed) = (relations.read(&test).into(), Cow::Owned(run(&test)?));
        self.members.push(Member { test: Cow::Owned(test), inputs, observed });
        Ok(())
    }
}

impl Host for Trial<'_> {
    #[inline]
    fn variable(&self, slot: u32) -> Result<Variable<'_>, Error> {
        let slot = Slot::from(slot);
        let member = &self.members[slot.run];
        if !slot.is_output {
            return Ok(member.inputs[slot.index].variable().unwrap_or_else(Datum::no_nodes));
        }
        self.read_outputs.set(true);
        member.observed.0[slot.index].variable().ok_or_else(|| {
            self.missing.set(self.missing.get().or(Some(slot)));
            Error::new("")
        })
    }

    fn call<'a>(
        &'a self,
        number: u32,
        arguments: Vec<Value<'a>>,
        arena: &'a Arena,
    ) -> Result<Value<'a>, Error> {
        // Within one follow-up, lists of one length are shuffled alike.
        let seed = self.seed.wrapping_add(self.members.len() as u64);
        function(number).call(&arguments, seed, self.relations.prefixes, arena)
    }
}
