//! Reading and writing variables, and evaluating expressions over them.

use std::time::Duration;

use super::control::Outcome;
use super::fault::{
    INVALID_EXPRESSION_VALUE, SELECTION_FAILURE, UNINITIALIZED_VARIABLE, XSLT_INVALID_SOURCE,
};
use super::model::{Expression, Function, Location, Operand, Shape, Slot, Variable, View};
use super::{Engine, Event, Fault, FrameId, Machine};
use crate::vendor;
use crate::xml::{Element, Node, Text, trim};
use crate::xpath::{self, Arena, Host, Item, NodeRef, Value};

/// The largest value that a variable may hold, in bytes. An instance that builds a larger one,
/// or one nested too deeply, is ended.
pub const MAX_VALUE_SIZE: usize = 16 << 20;

/// How many steps a transformation counts as, besides one for each byte of its source.
const TRANSFORM_STEPS: usize = 1000;

#[cold]
fn uninitialised(name: &str) -> Fault {
    Fault::standard(UNINITIALIZED_VARIABLE, format!("`{name}` has no value"))
}

impl Engine<'_> {
    #[inline]
    pub(super) fn slot_mut(&mut self, frame: FrameId, slot: Slot) -> &mut Option<Node> {
        let holder = self.reach(frame, slot).expect("a name resolves to an enclosing scope");
        let (slots, index) = (&mut self[holder].slots, slot.index as usize);
        if slots.len() <= index {
            slots.resize(index + 1, None);
        }
        &mut slots[index]
    }

    #[inline]
    pub(super) fn write(&mut self, frame: FrameId, slot: Slot, value: Node) {
        *self.slot_mut(frame, slot) = Some(value);
        self.announce(frame, slot);
    }

    /// Tells the observer of a slot's new value.
    #[inline]
    pub(super) fn announce(&mut self, frame: FrameId, slot: Slot) {
        if let Some(observer) = &mut self.observer
            && let Some(value) = self.machine.peek(frame, slot)
        {
            observer.observe(Event::Wrote(slot, value), self.machine, frame);
        }
    }

    #[cold]
    pub(super) fn show_sides(&mut self, frame: FrameId, expression: &Expression) {
        if self.observer.as_ref().is_some_and(|observer| observer.wants_sides()) {
            let sides = expression.xpath.sides(&self.host(frame, expression));
            self.observer.as_mut().expect("it wants the sides").compared(sides);
        }
    }

    /// A variable's value. A message must have all its parts, unless the dialect is lenient.
    #[inline]
    pub(super) fn read_whole(&self, frame: FrameId, variable: &Variable) -> Outcome<Node> {
        let value = self.value(frame, variable.slot);
        match (value, &variable.shape) {
            (None, Shape::Message(message)) if message.parts.is_empty() => {
                Ok(crate::soap::literal(None::<Node>).into())
            }
            (Some(Node::Element(data)), Shape::Message(message))
                if !self.variant.dialect().sends_uninitialized_parts() =>
            {
                match data
                    .children()
                    .iter()
                    .zip(&message.parts)
                    .find(|(child, _)| child.as_element().is_none())
                {
                    Some((_, part)) => {
                        Err(uninitialised(&format!("{}.{}", variable.name, part.name)))
                    }
                    None => Ok(data.clone().into()),
                }
            }
            _ => value.cloned().ok_or_else(|| uninitialised(&variable.name)),
        }
    }

    /// The variable or the part that a location lies in.
    #[inline]
    pub(super) fn base(&self, frame: FrameId, location: &Location) -> Outcome<&Node> {
        part_of(self.value(frame, location.variable.slot), location.part)
            .ok_or_else(|| uninitialised(&location.variable.name))
    }

    /// What is at a location, or `None` if its query selects nothing.
    #[inline]
    pub(super) fn read(&self, frame: FrameId, location: &Location) -> Outcome<Option<Node>> {
        let base = self.base(frame, location)?;
        match (&location.query, base) {
            (None, _) => Ok(Some(base.clone())),
            (Some(query), Node::Element(context)) => {
                self.select_one(frame, &query.expression, Some(context))
            }
            (Some(query), text) => {
                let context = Element::leaf(crate::soap::literal_name(), text.text());
                self.select_one(frame, &query.expression, Some(&context))
            }
        }
    }

    /// The one element or text that an expression gives, or `None` if it selects nothing.
    #[inline]
    pub(super) fn select_one(
        &self,
        frame: FrameId,
        expression: &Expression,
        context: Option<&Element>,
    ) -> Outcome<Option<Node>> {
        let (host, arena) = (self.host(frame, expression), Arena::default());
        if !expression.xpath.may_select_nodes() {
            return Ok(Some(Node::Text(expression.xpath.text(&host, context)?)));
        }
        Ok(match expression.xpath.evaluate(&host, context.map(NodeRef::context), &arena)? {
            Value::Nodes(nodes) => at_most_one(&nodes)?.map(|node| match node.item {
                Item::Element(element) | Item::Document(element) => element.clone().into(),
                _ => node.text().into(),
            }),
            atom => Some(atom.to_text().into()),
        })
    }

    #[inline]
    pub(super) fn host<'s>(&'s self, frame: FrameId, expression: &'s Expression) -> impl Host + 's {
        Variables { engine: self, frame, expression }
    }

    #[inline]
    pub(super) fn boolean(&self, frame: FrameId, expression: &Expression) -> Outcome<bool> {
        Ok(expression.xpath.boolean(&self.host(frame, expression), None)?)
    }

    pub(super) fn text(&self, frame: FrameId, expression: &Expression) -> Outcome<Text> {
        Ok(expression.xpath.text(&self.host(frame, expression), None)?)
    }

    pub(super) fn unsigned(&self, frame: FrameId, expression: &Expression) -> Outcome<u32> {
        let number = expression.xpath.number(&self.host(frame, expression), None)?;
        let invalid = || {
            Fault::standard(
                INVALID_EXPRESSION_VALUE,
                format!("{} is not an unsignedInt", Text::from(number)),
            )
        };
        (f64::from(number as u32) == number).then_some(number as u32).ok_or_else(invalid)
    }
}

pub(super) fn at_most_one<'n, 'a>(nodes: &'n [NodeRef<'a>]) -> Outcome<Option<&'n NodeRef<'a>>> {
    match nodes {
        [] | [_] => Ok(nodes.first()),
        _ => Err(Fault::standard(
            SELECTION_FAILURE,
            format!("{} nodes are selected, not one", nodes.len()),
        )),
    }
}

/// A variable's value, or one part of it.
#[inline]
fn part_of(value: Option<&Node>, part: Option<usize>) -> Option<&Node> {
    match part {
        Some(part) => {
            value?.as_element()?.children().get(part).filter(|child| child.as_element().is_some())
        }
        None => value,
    }
}

impl Operand {
    /// For observers: what an expression in a frame sees of it, if it has a value.
    pub fn read<'a>(&self, machine: &'a Machine, frame: FrameId) -> Option<xpath::Variable<'a>> {
        part_of(machine.peek(frame, self.slot), self.part).map(|node| self.view.of(node))
    }
}

impl View {
    #[inline]
    fn of(self, node: &Node) -> xpath::Variable<'_> {
        match (self, node) {
            (Self::Node, Node::Element(element)) => xpath::Variable::Element(element),
            (Self::Number, _) => xpath::Variable::Number(number_in(node)),
            (Self::Boolean, _) => {
                xpath::Variable::Boolean(matches!(trim(&node.text().as_str()), "true" | "1"))
            }
            _ => xpath::Variable::Text(node.text()),
        }
    }
}

/// A numeric variable's value. XML Schema also writes numbers with a plus sign, with an exponent,
/// and as `INF`.
#[inline]
pub(super) fn number_in(node: &Node) -> f64 {
    let read = |text: &Text| {
        text.as_number().unwrap_or_else(|| trim(&text.as_str()).parse().unwrap_or(f64::NAN))
    };
    if let Node::Text(text) = node { read(text) } else { read(&node.text()) }
}

/// What an expression sees from a frame.
struct Variables<'s, 'a> {
    engine: &'s Engine<'a>,
    frame: FrameId,
    expression: &'s Expression,
}

impl Host for Variables<'_, '_> {
    fn variable(&self, slot: u32) -> Result<xpath::Variable<'_>, xpath::Error> {
        let operand = &self.expression.operands[slot as usize];
        let node = part_of(self.engine.value(self.frame, operand.slot), operand.part);
        node.map(|node| operand.view.of(node)).ok_or_else(|| uninitialised(&operand.name).into())
    }

    fn call<'v>(
        &'v self,
        function: u32,
        mut arguments: Vec<Value<'v>>,
        arena: &'v Arena,
    ) -> Result<Value<'v>, xpath::Error> {
        let (result, view) = match &self.expression.functions[function as usize] {
            Function::Vendor(function) => return function.call(&arguments, self, arena),
            Function::Property(location, view) => {
                let missing = || {
                    xpath::Error::coded(SELECTION_FAILURE, "the property's alias selects nothing")
                };
                (self.engine.read(self.frame, location)?.ok_or_else(missing)?, *view)
            }
            Function::Transform(sheet, names) => {
                let values = arguments.split_off(2).into_iter().skip(1).step_by(2);
                let source = match &arguments[1] {
                    Value::Nodes(nodes) if nodes.len() == 1 => nodes[0].element(),
                    _ => None,
                };
                let source = source.ok_or_else(|| {
                    xpath::Error::coded(XSLT_INVALID_SOURCE, "the source is not one element")
                })?;
                self.engine.charge(TRANSFORM_STEPS + source.weight());
                let sheet =
                    sheet.as_ref().map_err(|(fault, cause)| xpath::Error::coded(fault, cause))?;
                (
                    sheet.transform(
                        source,
                        &names.iter().copied().zip(values).collect::<Vec<_>>(),
                    )?,
                    View::Node,
                )
            }
        };
        Ok(match view.of(&result) {
            xpath::Variable::Element(element) | xpath::Variable::Children(element) => {
                Value::node(arena.adopt(element.clone()))
            }
            xpath::Variable::Boolean(boolean) => Value::Boolean(boolean),
            xpath::Variable::Number(number) => Value::Number(number),
            xpath::Variable::Text(text) => Value::Text(text),
        })
    }
}

impl vendor::Context for Variables<'_, '_> {
    fn now(&self) -> Duration {
        self.engine.clock.since_1970()
    }

    fn fresh_id(&self) -> u64 {
        let count = &self.engine.generated_ids;
        self.engine.clock.seed.rotate_left(32)
            ^ u64::from(count.replace(count.get().wrapping_add(1)))
    }
}
