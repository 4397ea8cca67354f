//! Runs a piece of the original and of a mutant from the same state, and compares what they
//! leave. Where that differs, it tries each outcome of a condition that the difference rests on.

use std::collections::BTreeSet;

use itertools::{EitherOrBoth, Itertools};

use super::access::Key;
use super::liveness::{Future, Live, Liveness};
use super::run::{EXIT, Escape, Run, State};
use super::shape::Shape;
use super::term::{FALSE, Id, TRUE, Term};
use crate::xml::Name;

/// How many cases one comparison may try.
const MAX_CASES: usize = 64;

/// Runs the original's piece (0) or the mutant's (1), and gives its result if it has one.
pub type Sides<'s> = dyn Fn(&mut Run, usize) -> Id + 's;

struct Outcome {
    result: Id,
    state: State,
    escapes: Vec<Escape>,
}

/// The terms in which two outcomes differ.
type Mismatch = Vec<Id>;

/// The stores that may be left different, but only in ways that never matter.
#[derive(Default)]
pub struct Ignored {
    pub at_end: BTreeSet<Key>,
    pub on_faults: BTreeSet<Key>,
}

pub struct Comparison<'a, 's> {
    pub run: Run<'a>,
    pub liveness: &'a Liveness,
    pub future: &'a Future,
    pub sides: &'s Sides<'s>,
    pub cases: usize,
    pub ignored: Ignored,
}

impl Comparison<'_, '_> {
    /// Whether both sides do the same, wherever the run's assumptions hold.
    pub fn holds(&mut self) -> bool {
        self.cases += 1;
        let outcomes = [0, 1].map(|side| self.outcome(side));
        let mismatch = match self.compare(&outcomes) {
            _ if self.run.fuel == 0 || self.cases > MAX_CASES => return false,
            Ok(()) => return true,
            Err(mismatch) => mismatch,
        };
        let logic = &mut self.run.logic;
        if !logic.is_possible(TRUE) {
            return true;
        }
        let Some(open) = logic.open_condition(&mismatch).or_else(|| logic.open_assumption()) else {
            return false;
        };
        [open, logic.not(open)].into_iter().all(|case| {
            let length = self.run.logic.assumed.len();
            let holds = !self.run.logic.allows(case) || {
                self.run.logic.assume(case);
                self.holds()
            };
            self.run.logic.assumed.truncate(length);
            holds
        })
    }

    fn outcome(&mut self, side: usize) -> Outcome {
        let (mut result, sides) = (FALSE, self.sides);
        let state = self.run.under(TRUE, |run| result = sides(run, side));
        Outcome { result, state, escapes: std::mem::take(&mut self.run.escapes) }
    }

    fn compare(&mut self, [original, mutant]: &[Outcome; 2]) -> Result<(), Mismatch> {
        let base = self.run.logic.assumed.len();
        for pair in original.escapes.iter().zip_longest(&mutant.escapes) {
            let (a, b) = pair.clone().left_and_right();
            let guards = a
                .into_iter()
                .chain(b)
                .flat_map(|escape| escape.assumed[base..].to_vec())
                .collect_vec();
            match pair {
                EitherOrBoth::Both(a, b) if a.assumed == b.assumed => {
                    let live = if a.fault == EXIT {
                        &Live::with_capacity(self.future.after.len())
                    } else {
                        &self.future.throughout
                    };
                    let same = self
                        .same(a.fault, b.fault)
                        .and_then(|()| self.states(&a.state, &b.state, live));
                    let ignored = same.map_err(|mismatch| [guards, mismatch].concat())?;
                    self.ignored.on_faults.extend(ignored);
                }
                _ => return Err(guards),
            }
        }
        match (original.state.is_dead, mutant.state.is_dead) {
            (true, true) => Ok(()),
            (false, false) => {
                self.same(original.result, mutant.result)?;
                let ignored = self.states(&original.state, &mutant.state, &self.future.after)?;
                self.ignored.at_end.extend(ignored);
                Ok(())
            }
            _ => Err(Vec::new()),
        }
    }

    /// Gives the stores that differ in what does not matter.
    fn states(&mut self, a: &State, b: &State, live: &Live) -> Result<Vec<Key>, Mismatch> {
        self.same(a.trace, b.trace)?;
        let mut ignored = Vec::new();
        for &key in a.slots.keys().merge(b.slots.keys()).dedup() {
            let (a, b) = (a.slot(key), b.slot(key));
            if a == b {
                continue;
            }
            if !self.liveness.structure_matters(live, key) {
                ignored.push(key);
                continue;
            }
            self.same(a.is_set, b.is_set)?;
            if self.run.logic.truth(a.is_set) != Some(false) {
                let same = self.values(a.value, b.value, live, key, &mut Vec::new());
                let differs = same.map_err(|mismatch| [mismatch, vec![a.is_set]].concat())?;
                ignored.extend(differs.then_some(key));
            }
        }
        Ok(ignored)
    }

    /// Compares what lies at a path of a store, and says whether text that does not matter differs.
    fn values(
        &mut self,
        a: Id,
        b: Id,
        live: &Live,
        key: Key,
        path: &mut Vec<Name>,
    ) -> Result<bool, Mismatch> {
        let logic = &mut self.run.logic;
        let (a, b) = (logic.settle(a), logic.settle(b));
        let are_texts = [a, b].iter().all(|id| matches!(logic.shape(*id), Shape::Scalar(_)));
        match (logic.term(a).clone(), logic.term(b).clone()) {
            _ if a == b => Ok(false),
            _ if are_texts && !self.liveness.text_matters(live, key, path) => Ok(true),
            _ if self.liveness.numbers.contains(&key) && logic.is_same_number(a, b) => Ok(false),
            (Term::Element(name, first, these), Term::Element(other, second, those))
                if name == other && these.len() == those.len() =>
            {
                self.same(first, second)?;
                these.into_iter().zip(those).try_fold(false, |differs, (a, b)| {
                    let length = path.len();
                    path.extend(self.run.logic.shape(a).name());
                    let inner = self.values(a, b, live, key, path);
                    path.truncate(length);
                    Ok(inner? || differs)
                })
            }
            _ => self.same(a, b).map(|()| false),
        }
    }

    fn same(&mut self, a: Id, b: Id) -> Result<(), Mismatch> {
        let logic = &mut self.run.logic;
        let (a, b) = (logic.settle(a), logic.settle(b));
        if a == b || logic.is_number(a) && logic.is_number(b) && logic.is_same_number(a, b) {
            return Ok(());
        }
        // What the two have in common is no cause of their difference.
        let [these, those] = [a, b].map(|id| logic.term(id).operands());
        let is_alike = matches!(
            (logic.term(a), logic.term(b)),
            (Term::Sum(_), Term::Sum(_)) | (Term::Unknown(..), Term::Unknown(..))
        );
        let apart = these
            .iter()
            .filter(|id| !those.contains(id))
            .chain(those.iter().filter(|id| !these.contains(id)));
        Err(if is_alike { apart.copied().collect() } else { vec![a, b] })
    }
}
