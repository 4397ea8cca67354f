//! Recognises loops that cannot end, even though their state never repeats.
//!
//! A loop that only computes is steered by some of its variables; the rest, such as a running
//! total, merely follow. If those that steer have the same values on two laps, all later laps
//! repeat these. The loop's own counter may differ, if it is moving away from the bound.

use std::collections::BTreeSet;

use super::model::{Copy, Expression, From, Kind, Location, Shape, Slot, To, View};
use super::{FrameId, Machine, Variant};

/// A counter that moves by more than this might overflow.
const MAX_STRIDE: f64 = 1e9;

/// What a loop that only computes consists of.
struct Computation<'a> {
    /// The conditions inside it.
    conditions: Vec<&'a Expression>,
    copies: Vec<&'a Copy>,
}

impl Machine {
    /// Whether the loop whose condition comes next will never end unless something outside stops
    /// it. `earlier` is this machine on an earlier lap of the same execution of that loop.
    pub fn is_stuck_since(&self, earlier: &Self, variant: Variant) -> bool {
        let (Some(task), 1, true) =
            (self.ready.front(), self.ready.len(), self.answered.is_empty())
        else {
            return false;
        };
        let Kind::Loop { condition, body, is_until } = &variant.activity(task.activity).kind else {
            return false;
        };
        if self.ready != earlier.ready
            || !earlier.answered.is_empty()
            || self.clock != earlier.clock
            || self.waits != earlier.waits
        {
            return false;
        }
        let (Some(computation), frame) = (Computation::of(variant, *body), task.frame) else {
            return false;
        };
        let condition = &condition.expression;
        let repeats = |slots: &BTreeSet<Slot>| {
            slots.iter().all(|slot| self.peek(frame, *slot) == earlier.peek(frame, *slot))
        };
        let drifts = |index: usize| {
            let counter = condition.operands[index].slot;
            let number = |machine: &Self| machine.peek(frame, counter)?.text().as_number();
            let stride = number(self)? - number(earlier)?;
            let leaning = f64::from(condition.xpath.leaning(index as u32)?)
                * if *is_until { -1.0 } else { 1.0 };
            let steering = computation.steering(self, frame, condition, Some(counter))?;
            Some(
                stride.abs() < MAX_STRIDE
                    && stride * leaning > 0.0
                    && !steering.contains(&counter)
                    && repeats(&steering),
            )
        };
        let is_counter = |index: &usize| {
            condition.operands[*index].view == View::Number
                && condition.operands[*index].part.is_none()
        };
        computation
            .steering(self, frame, condition, None)
            .is_some_and(|steering| repeats(&steering))
            || (0..condition.operands.len())
                .filter(is_counter)
                .any(|index| drifts(index) == Some(true))
    }
}

impl<'a> Computation<'a> {
    fn of(variant: Variant<'a>, body: super::Id) -> Option<Self> {
        let mut computation = Self { conditions: Vec::new(), copies: Vec::new() };
        for activity in variant.subtree(body).map(|id| variant.activity(id)) {
            match &activity.kind {
                _ if activity.links.is_some() => return None,
                Kind::Assign { copies, validated } if validated.is_empty() => {
                    computation.copies.extend(copies)
                }
                Kind::Scope(scope) if scope.slots == 0 && activity.children().len() == 1 => {}
                Kind::Empty | Kind::Sequence(_) | Kind::If(_) | Kind::Loop { .. } => {}
                _ => return None,
            }
            computation
                .conditions
                .extend(activity.conditions().into_iter().map(|condition| &condition.expression));
        }
        Some(computation)
    }

    /// The variables that decide which way the loop goes and whether it faults, leaving out the
    /// counter's place in the loop's own condition. `None` if they cannot be told.
    fn steering(
        &self,
        machine: &Machine,
        frame: FrameId,
        own: &Expression,
        counter: Option<Slot>,
    ) -> Option<BTreeSet<Slot>> {
        let mut steering: BTreeSet<_> = reads(own)?.filter(|slot| Some(*slot) != counter).collect();
        for condition in &self.conditions {
            steering.extend(reads(condition)?);
        }
        let has_values = |sum: &Expression| {
            sum.operands.iter().all(|operand| {
                let value = machine.peek(frame, operand.slot);
                value.is_some_and(|value| {
                    operand.part.is_none_or(|part| {
                        value
                            .as_element()
                            .is_some_and(|message| message.children()[part].as_element().is_some())
                    })
                })
            })
        };
        let mut sums = Vec::new();
        for copy in &self.copies {
            match (&copy.from, &copy.to) {
                (From::Expression(sum), To::Location(Location { variable, .. }))
                    if matches!(variable.shape, Shape::Simple(_))
                        && sum.xpath.is_plain_arithmetic()
                        && has_values(sum) =>
                {
                    sums.push((variable.slot, sum));
                }
                _ => steering.extend(copy.slots()?),
            }
        }
        for (_, sum) in sums.iter().filter(|(target, _)| Some(*target) == counter) {
            let index = sum.operands.iter().position(|operand| Some(operand.slot) == counter)?;
            sum.xpath.slope(index as u32).filter(|slope| *slope == 1)?;
            steering.extend(reads(sum)?.filter(|slot| Some(*slot) != counter));
        }
        while let Some(at) = sums.iter().position(|(target, _)| steering.contains(target)) {
            steering.extend(reads(sums.swap_remove(at).1)?);
        }
        Some(steering)
    }
}

/// `None` if it calls extension functions, which may read more than its operands.
fn reads(expression: &Expression) -> Option<impl Iterator<Item = Slot>> {
    expression.functions.is_empty().then(|| expression.operands.iter().map(|operand| operand.slot))
}
