//! Running totals: variables that an `assign` only carries forward, as in `$total + $price`.
//!
//! A mutant's wrong total flows through every later such step, and changes nothing else there.
//! What the step adds is the same for all those mutants, so it is worked out once.

use itertools::Itertools;

use super::data::number_in;
use super::model::{Copy, From, Location, Shape, To, View};
use super::{Engine, FrameId};
use crate::xml::Node;
use crate::xpath::Chain;

/// What one step does to one running total.
pub struct Total {
    /// The frame that holds the variable, and its index there.
    pub(super) place: (FrameId, u32),
    chain: Chain,
    /// The value that the machine itself gets.
    pub(super) own: Node,
}

impl Total {
    #[inline]
    pub(super) fn carry(&self, value: &Node) -> Node {
        Node::Text(self.chain.apply(number_in(value)).into())
    }
}

impl Engine<'_> {
    /// The running totals of the next step.
    pub fn totals(&self) -> Box<[Total]> {
        let Some((frame, copies, [])) = self.next_assign() else { return Box::default() };
        (0..copies.len()).filter_map(|index| self.total(frame, copies, index)).collect()
    }

    fn total(&self, frame: FrameId, copies: &[Copy], index: usize) -> Option<Total> {
        let Copy {
            from: From::Expression(sum),
            to: To::Location(Location { variable, .. }),
            splice: None,
            ..
        } = &copies[index]
        else {
            return None;
        };
        let (slot, operands) = (variable.slot, &sum.operands);
        let position = operands.iter().positions(|it| it.slot == slot).exactly_one().ok()?;
        let is_apart = |(at, other): (usize, &Copy)| {
            let feeds = at < index && operands.iter().any(|it| it.slot == other.to.slot());
            at == index || (!feeds && other.slots().is_some_and(|slots| !slots.contains(&slot)))
        };
        let is_total = matches!(variable.shape, Shape::Simple(_))
            && operands[position].view == View::Number
            && sum.functions.is_empty()
            && copies.iter().enumerate().all(is_apart);
        let chain =
            is_total.then(|| sum.xpath.chain(position as u32, &self.host(frame, sum)))??;
        let own = Node::Text(chain.apply(number_in(self.value(frame, slot)?)).into());
        Some(Total { place: (self.holder(frame, slot.owner)?, slot.index), chain, own })
    }
}
