//! Calls of partners, and what every message passes through: variables and correlation sets.

use super::control::Outcome;
use super::fault::{CORRELATION_VIOLATION, SELECTION_FAILURE};
use super::frame::{Action, Cause, State, Task, Wait};
use super::model::{Correlation, Initiate, Invoke, Property, Shape, Traffic, Transfer};
use super::{Answer, Engine, Fault, FrameId, Id, Machine, Outgoing, Ticket};
use crate::soap;
use crate::xml::{Element, Node, Text, trim};

/// How many steps a call counts as: its message is kept until the end of the run.
const CALL_STEPS: usize = 50;

impl Machine {
    /// Hands the process a partner's answer. One that nothing waits for any more is dropped.
    pub fn answer(&mut self, ticket: Ticket, answer: Answer) {
        let Some(at) = self.waits.iter().rposition(|wait| wait.cause == Cause::Answer(ticket))
        else {
            return;
        };
        let frame = self.waits.remove(at).frame;
        match answer {
            Ok(message) => self[frame].slots = vec![message.map(Node::Element)],
            Err(fault) => self[frame].extra().fault = Some(fault),
        }
        self.answered.push_back(Task {
            activity: self[frame].activity,
            frame,
            action: Action::Resume,
        });
    }
}

impl Engine<'_> {
    pub(super) fn invoke(&mut self, id: Id, parent: FrameId, invoke: &Invoke) -> Outcome {
        let message = self.make_out(parent, &invoke.request)?;
        let address = self.value(parent, invoke.link).map(Node::text);
        let (frame, ticket) = (self.push(id, parent, State::Invoking), self.calls);
        self.charge(CALL_STEPS);
        self.calls = ticket.wrapping_add(1);
        self.waits.push(Wait { frame, cause: Cause::Answer(ticket) });
        self.outbox.push_back(Outgoing::Call { ticket, route: invoke.route, message, address });
        Ok(())
    }

    pub(super) fn take_answer(&mut self, frame: FrameId, invoke: &Invoke) -> Outcome {
        if let Some(fault) = self[frame].take_fault() {
            return Err(fault);
        }
        if let (Some(Some(Node::Element(message))), Some(response)) =
            (self[frame].slots.pop(), &invoke.response)
        {
            self.take_in(frame, response, message)?;
        }
        self.complete(frame);
        Ok(())
    }

    /// Correlates a message that has come, and puts it in its variables.
    pub(super) fn take_in(
        &mut self,
        frame: FrameId,
        traffic: &Traffic,
        message: Element,
    ) -> Outcome {
        self.correlate(frame, &traffic.correlations, &message)?;
        match &traffic.transfer {
            Transfer::Whole(variable) => self.write(frame, variable.slot, message.into()),
            Transfer::Parts(parts) => {
                for (index, variable) in parts {
                    let Some(Node::Element(part)) = message.children().get(*index) else {
                        continue;
                    };
                    let value = match &variable.shape {
                        Shape::Simple(_) => part.text().into(),
                        Shape::Complex(name, _) | Shape::Element(name, _) => {
                            part.clone().renamed(*name).into()
                        }
                        Shape::Message(_) => continue,
                    };
                    self.write(frame, variable.slot, value);
                }
            }
        }
        Ok(())
    }

    /// Makes a message from its variables, and correlates it.
    pub(super) fn make_out(&mut self, frame: FrameId, traffic: &Traffic) -> Outcome<Element> {
        let message = match &traffic.transfer {
            Transfer::Whole(variable) => match self.read_whole(frame, variable)? {
                Node::Element(message) => message,
                _ => unreachable!("a message variable holds an element"),
            },
            Transfer::Parts(parts) => {
                let mut children = vec![Node::Text(Text::EMPTY); traffic.message.parts.len()];
                for (index, variable) in parts {
                    let name = traffic.message.parts[*index].element_name();
                    children[*index] = match self.read_whole(frame, variable)? {
                        Node::Element(element) => element.renamed(name).into(),
                        text => Element::leaf(name, text.text()).into(),
                    };
                }
                soap::literal(children)
            }
        };
        self.correlate(frame, &traffic.correlations, &message)?;
        Ok(message)
    }

    fn correlate(
        &mut self,
        frame: FrameId,
        correlations: &[Correlation],
        message: &Element,
    ) -> Outcome {
        for correlation in correlations {
            let key = self.key(frame, correlation, message)?;
            let problem = match (self.value(frame, correlation.set), correlation.initiate) {
                (None, Initiate::No) => "is not initiated",
                (Some(_), Initiate::Yes) => "is already initiated",
                (Some(value), _) if *value != key => "has other values than the message",
                (Some(_), _) => continue,
                (None, _) => {
                    self.write(frame, correlation.set, key);
                    continue;
                }
            };
            return Err(Fault::standard(
                CORRELATION_VIOLATION,
                format!("the correlation set `{}` {problem}", correlation.name),
            ));
        }
        Ok(())
    }

    /// The values that a message has for a correlation set, as one text.
    pub(super) fn key(
        &self,
        frame: FrameId,
        correlation: &Correlation,
        message: &Element,
    ) -> Outcome<Node> {
        let mut values =
            correlation.properties.iter().map(|property| self.property(frame, property, message));
        let first = values.next().transpose()?.unwrap_or_default();
        values.try_fold(first, |key, value| Ok(format!("{key}\0{}", value?).into())).map(Node::Text)
    }

    fn property(&self, frame: FrameId, property: &Property, message: &Element) -> Outcome<Text> {
        let missing =
            || Fault::standard(SELECTION_FAILURE, "the message lacks a correlation property");
        let part =
            message.children().get(property.part).and_then(Node::as_element).ok_or_else(missing)?;
        let text = match &property.query {
            Some(query) => self.select_one(frame, query, Some(part))?.ok_or_else(missing)?.text(),
            None => part.text(),
        };
        if text.as_number().is_some() {
            return Ok(text);
        }
        let spelling = text.as_str();
        let number = crate::schema::Decimal::parse(trim(&spelling)).filter(|_| property.is_numeric);
        Ok(number.map_or_else(|| trim(&spelling).into(), |number| number.to_string().into()))
    }
}
