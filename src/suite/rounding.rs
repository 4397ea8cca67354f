//! Expected values that record one engine's rounding.
//!
//! When concurrent branches add up floating-point numbers, the last digits of the sum depend on
//! their order, which the standard leaves to the engine. A value that was pasted from a run, with
//! every digit, would hold on that engine alone.

use std::sync::Arc;

use super::expression::Expression;
use super::script::FormulaId;
use super::test::Scene;
use crate::xml::{Element, Namespaces, parse_number};

/// A fraction with this many significant digits has all that a double can hold.
const FULL_DIGITS: usize = 16;
/// How far a value may be from such a fraction, as a share of it.
const TOLERANCE: f64 = 1e-14;

/// A condition that expects a fraction written to its last digit.
pub struct Pasted {
    subject: Arc<Expression>,
    expected: f64,
}

impl Pasted {
    pub fn of(subject: &str, expected: &str, namespaces: Namespaces) -> Option<Self> {
        let digits = expected.trim_matches(['-', '0', '.']).replace('.', "").len();
        let expected = parse_number(expected);
        let is_pasted = digits >= FULL_DIGITS && expected.is_finite() && expected.fract() != 0.0;
        Some(Self {
            subject: is_pasted.then(|| Expression::parse(subject, namespaces).ok())??,
            expected,
        })
    }
}

impl Scene<'_> {
    /// Whether a false condition misses only by rounding, in a suite that excuses that.
    pub fn is_excused(self, condition: FormulaId, literal: &Element) -> bool {
        let formula = self.track.script.formulas[condition].recipe.as_ref();
        let is_near = |Pasted { subject, expected }: &Pasted| {
            let actual = subject.bind(&self.context).number(literal);
            actual.is_ok_and(|actual| (actual - expected).abs() <= TOLERANCE * expected.abs())
        };
        self.context.bindings.suite.excuses_rounding
            && formula.is_ok_and(|it| it.pasted.as_ref().is_some_and(is_near))
    }
}
