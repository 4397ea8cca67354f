//! What the makers of sources and of relations need to know of a relation's conditions.

use super::datum::Datum;
use super::definition::{Loader, Relation, Step};
use super::expression::{Compiler, Expression};
use super::{Observed, Relations};
use crate::diagnostic::Result;
use crate::settings::{Settings, Spanned};
use crate::suite::Test;
use crate::xml::Text;

/// A condition on the runs of a group, besides the relation's own.
pub struct Condition(pub(super) Vec<Expression>);

impl Relation {
    fn conditions(&self) -> impl Iterator<Item = &Expression> {
        self.steps.iter().map_while(Step::condition)
    }

    /// The constants in the clauses of `when` that mention an input.
    pub fn constants(&self, input: usize) -> impl Iterator<Item = &Text> {
        let mentions = move |it: &&Expression| it.inputs().any(|other| other == input);
        self.conditions().filter(mentions).flat_map(|clause| &clause.constants)
    }
}

impl Expression {
    fn inputs(&self) -> impl Iterator<Item = usize> {
        self.mentions().filter(|slot| !slot.is_output).map(|slot| slot.index)
    }
}

impl Relations {
    /// The inputs in the first clause of `when` that is false of a test with these values
    /// instead of its own, whatever its run would give.
    pub fn unmet(&self, relation: usize, test: &Test, inputs: &[Datum]) -> Option<Vec<usize>> {
        let (relation, unknown) = (&self.relations[relation], Observed::default());
        let trial = self.trial_of(relation, test, inputs, &unknown);
        let is_known = |it: &&Expression| it.mentions().all(|it| it.run == 0 && !it.is_output);
        let mut known = relation.conditions().filter(is_known);
        known.find(|clause| !trial.meets(clause)).map(|clause| clause.inputs().collect())
    }

    /// Whether a relation reads an output that tells what a partner received.
    pub fn reads_partners(&self, relation: usize) -> bool {
        let mentioned = self.relations[relation].expressions().flat_map(Expression::mentions);
        mentioned.filter(|slot| slot.is_output).any(|slot| self.outputs.reads_partners(slot.index))
    }

    /// Compiles a condition on the runs of a relation of these settings.
    pub fn condition(&self, settings: &Settings, relation: usize, text: &str) -> Result<Condition> {
        let compiler = Compiler { settings, shapes: &self.shapes };
        let loader = Loader { compiler, inputs: &self.inputs, outputs: &self.outputs };
        loader.condition(&self.relations[relation], &Spanned::new(0..0, text.into())).map(Condition)
    }
}
