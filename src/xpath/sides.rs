//! The comparisons within an expression, for searches that steer by how near they are to changing.

use super::compile::{Path, Term};
use super::eval::Context;
use super::functions::Function;
use super::syntax::Op;
use super::{Arena, Host, XPath};
use crate::xml::Text;

/// On how many nodes a predicate is looked into.
const MAX_FILTERED: usize = 4;

/// One comparison as it came out. `contains` and `starts-with` count as `=`.
#[derive(Clone, Debug, PartialEq)]
pub struct Sides {
    pub op: Op,
    pub left: Text,
    pub right: Text,
    pub holds: bool,
    /// Whether it is under an odd number of `not`.
    pub is_negated: bool,
}

impl Sides {
    /// The left side less the right, if both are numbers.
    pub fn gap(&self) -> Option<f64> {
        Some(self.left.to_number() - self.right.to_number()).filter(|gap| gap.is_finite())
    }
}

impl XPath {
    /// Every comparison that can be evaluated, even those that `and` and `or` would skip.
    pub fn sides(&self, host: &dyn Host) -> Vec<Sides> {
        let mut found = Vec::new();
        Context::new(host, None, &Arena::default()).collect_sides(&self.0, false, &mut found);
        found
    }
}

impl Context<'_> {
    fn collect_sides(&self, term: &Term, is_negated: bool, found: &mut Vec<Sides>) {
        let (op, operands): (_, &[Term]) = match term {
            Term::Compare(op, pair) => (Some(*op), &**pair),
            Term::Core(Function::Contains | Function::StartsWith, pair) => (Some(Op::Equal), pair),
            Term::And(pair) | Term::Or(pair) | Term::Arithmetic(_, pair) => (None, &**pair),
            Term::Core(_, arguments) | Term::Extension(_, arguments) => (None, arguments),
            Term::Negate(inner) => (None, std::slice::from_ref(inner)),
            Term::Path(path) => return self.collect_filters(path, is_negated, found),
            _ => return,
        };
        if let (Some(op), [left, right]) = (op, operands)
            && let (Ok(left), Ok(right)) = (self.text(left), self.text(right))
            && let Ok(holds) = self.boolean(term)
        {
            found.push(Sides { op, left, right, holds, is_negated });
        }
        let is_negated = is_negated != matches!(term, Term::Core(Function::Not, _));
        operands.iter().for_each(|operand| self.collect_sides(operand, is_negated, found));
    }

    fn collect_filters(&self, path: &Path, is_negated: bool, found: &mut Vec<Sides>) {
        for (at, step) in path.steps.iter().enumerate() {
            if step.predicates.iter().all(|it| matches!(it, Term::Number(_) | Term::Variable(_))) {
                continue;
            }
            let mut unfiltered = Path { steps: path.steps[..=at].into(), ..path.clone() };
            unfiltered.steps[at].predicates = Box::default();
            let nodes = self.select(&unfiltered).unwrap_or_default();
            for (node, position) in nodes.iter().zip(1..=MAX_FILTERED) {
                let context = Self { node: Some(*node), position, size: nodes.len(), ..*self };
                step.predicates.iter().for_each(|it| context.collect_sides(it, is_negated, found));
            }
        }
    }
}
