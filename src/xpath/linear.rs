//! What can be told of an arithmetic expression without knowing one of its variables.

use smallvec::SmallVec;

use super::compile::Term;
use super::eval::Context;
use super::syntax::Op;
use super::{Arena, Host, XPath};

/// The operations that an expression applies to one variable in turn, each with its other operand.
#[derive(Default)]
pub struct Chain(SmallVec<[(Op, f64); 1]>);

impl Chain {
    #[inline]
    pub fn apply(&self, number: f64) -> f64 {
        self.0.iter().fold(number, |left, &(op, right)| op.calculate(left, right))
    }
}

impl XPath {
    /// What it does to a variable that stands only at its far left, as in `$total + 2 * $b - 1`,
    /// while the others have the host's values.
    pub fn chain(&self, slot: u32, host: &dyn Host) -> Option<Chain> {
        self.0.chain(slot, &Context::new(host, None, &Arena::default()))
    }

    /// Whether it gives a number, and fails for some values of its variables only if it fails for all.
    pub fn is_plain_arithmetic(&self) -> bool {
        !self.may_select_nodes() && self.0.is_plain(true)
    }

    /// Its coefficient of a variable, if it only adds and subtracts that variable.
    pub fn slope(&self, slot: u32) -> Option<i32> {
        self.0.slope(slot)
    }

    /// For an ordering comparison: positive if raising the variable can only make it true,
    /// negative if only false.
    pub fn leaning(&self, slot: u32) -> Option<i32> {
        let Term::Compare(op, operands) = &self.0 else { return None };
        let difference = operands[0].slope(slot)? - operands[1].slope(slot)?;
        match op {
            Op::Greater | Op::GreaterOrEqual => Some(difference),
            Op::Less | Op::LessOrEqual => Some(-difference),
            _ => None,
        }
    }
}

impl Term {
    fn chain(&self, slot: u32, context: &Context) -> Option<Chain> {
        match self {
            Self::Variable(variable) if *variable == slot => Some(Chain::default()),
            Self::Arithmetic(op, operands) if !operands[1].mentions(slot) => {
                let mut chain = operands[0].chain(slot, context)?;
                chain.0.push((*op, context.number(&operands[1]).ok()?));
                Some(chain)
            }
            _ => None,
        }
    }

    fn is_plain(&self, allows_paths: bool) -> bool {
        match self {
            Self::Number(_) | Self::Variable(_) => true,
            Self::Negate(inner) => inner.is_plain(allows_paths),
            Self::Arithmetic(_, operands) | Self::Compare(_, operands) => {
                operands.iter().all(|operand| operand.is_plain(allows_paths))
            }
            Self::Core(function, arguments) => {
                function.gives_number()
                    && arguments.iter().all(|argument| argument.is_plain(allows_paths))
            }
            Self::Path(path) => {
                allows_paths
                    && path.is_direct
                    && path
                        .steps
                        .iter()
                        .flat_map(|step| &step.predicates)
                        .all(|predicate| predicate.is_plain(false))
            }
            _ => false,
        }
    }

    fn slope(&self, slot: u32) -> Option<i32> {
        match self {
            Self::Variable(variable) => Some((*variable == slot).into()),
            Self::Negate(inner) => Some(-inner.slope(slot)?),
            Self::Arithmetic(Op::Add, operands) => {
                Some(operands[0].slope(slot)? + operands[1].slope(slot)?)
            }
            Self::Arithmetic(Op::Subtract, operands) => {
                Some(operands[0].slope(slot)? - operands[1].slope(slot)?)
            }
            _ => (!self.mentions(slot)).then_some(0),
        }
    }

    fn mentions(&self, slot: u32) -> bool {
        let any = |terms: &[Term]| terms.iter().any(|term| term.mentions(slot));
        match self {
            Self::Number(_) | Self::Text(_) | Self::Context | Self::Root => false,
            Self::Variable(variable) => *variable == slot,
            Self::Negate(inner) => inner.mentions(slot),
            Self::Arithmetic(_, pair)
            | Self::Compare(_, pair)
            | Self::And(pair)
            | Self::Or(pair)
            | Self::Union(pair) => any(&**pair),
            Self::Core(_, arguments) | Self::Extension(_, arguments) => any(arguments),
            Self::Filter(base, predicates) => base.mentions(slot) || any(predicates),
            Self::Path(path) => {
                path.start.mentions(slot) || path.steps.iter().any(|step| any(&step.predicates))
            }
        }
    }
}
