//! What a track does with a message that it receives, and how it builds one to send.

use std::sync::Arc;
use std::time::Duration;

use super::journal::Event;
use super::{Answer, Judgement, Mode, Play};
use crate::diagnostic::Result;
use crate::soap::{self, Envelope, Fault, Payload};
use crate::suite::Test;
use crate::suite::context::Extracted;
use crate::suite::problem::Cause;
use crate::suite::recipe::{Content, Message};
use crate::suite::script::{Extraction, FormulaId, Reach, Receive, Send, Shape};
use crate::suite::test::Scene;
use crate::velocity::Value;
use crate::xml::{Element, Name, Node, Text};
use crate::xpath::{self, Arena, Item, NodeRef};

/// What a caller gets from a track that has failed.
pub(super) fn failure() -> Answer {
    let detail =
        Element::new(Name::new("http://www.bpelunit.org/framework/error", "BPELUnitFault"), []);
    let fault = Fault {
        detail: soap::literal([detail]),
        ..Fault::client(crate::suite::script::FAULT_REASON)
    };
    Answer::Reply(fault.into())
}

impl Play {
    #[inline]
    pub(super) fn receive(
        &mut self,
        test: &Test,
        now: Duration,
        partner: usize,
        at: usize,
        receive: &Receive,
        envelope: &Envelope,
    ) -> Result<(), Cause> {
        let remembers = test.script(partner).remembers;
        let mut outcome =
            if remembers { self.remember(test, partner, at, envelope) } else { Ok(()) };
        let memory = &self.memory;
        Self::log_in(&mut self.notes, now, partner, at, || {
            Event::Received(envelope.clone(), memory.clone())
        });
        if outcome.is_ok() && self.judgement == Judgement::Open && test.0.is_source {
            outcome = check(self.scene(test, partner), receive, &envelope.payload);
        }
        if remembers && (outcome.is_ok() || self.mode == Mode::StandBy) {
            for extraction in &receive.extractions {
                match extract(self.scene(test, partner), extraction, &envelope.payload.view()) {
                    Ok(extracted) => self.memory_mut().keep(extracted),
                    Err(error) => outcome = outcome.and(Err(error.into())),
                }
            }
        }
        outcome
    }

    /// Keeps what later templates, mappings and headers need of a message.
    fn remember(
        &mut self,
        test: &Test,
        partner: usize,
        at: usize,
        envelope: &Envelope,
    ) -> Result<(), Cause> {
        let (steps, literal) = (&test.script(partner).steps, envelope.payload.view());
        self.choose_processor(test, partner, at);
        let track = self.memory_mut().track_mut(partner);
        track.received.push(literal.clone());
        let addressed = track.read_addressing(&envelope.headers);
        let active = track.mapping.take().map(|(step, _)| step);
        if let Some(step) = steps[at].mapping.as_ref().map(|_| at).or(active) {
            let scene = self.scene(test, partner);
            let copies = steps[step].mapping.iter().flatten();
            let texts =
                copies.map(|copy| read_text(scene, copy.from, &literal)).collect::<Result<_>>()?;
            self.memory_mut().track_mut(partner).mapping = Some((step, texts));
        }
        Ok(addressed?)
    }

    fn choose_processor(&mut self, test: &Test, partner: usize, at: usize) {
        if let Some(processor) = &test.script(partner).steps[at].processor {
            self.memory_mut().track_mut(partner).processor = processor.clone();
        }
    }

    /// The envelope of a send, and its delay.
    #[inline]
    pub(super) fn compose(
        &mut self,
        test: &Test,
        partner: usize,
        at: usize,
        send: &Send,
    ) -> Result<(Envelope, Duration), Cause> {
        let (scene, script) = (self.scene(test, partner), test.script(partner));
        let mut literal = scene.message(send.message)?;
        if let Some((step, texts)) =
            self.memory.as_ref().and_then(|it| it.track(partner)?.mapping.as_ref())
        {
            for (copy, text) in script.steps[*step].mapping.iter().flatten().zip(texts) {
                write_text(scene, copy.to, &mut literal, text)?;
            }
        }
        let delay = scene.delay(send, &literal)?;
        let mut headers = soap::Headers::default();
        if script.remembers {
            self.choose_processor(test, partner, at);
            let track = self.memory_mut().track_mut(partner);
            if let Ok(Message { content: Content::Template(..), .. }) =
                script.messages[send.message].recipe
            {
                track.sent.push(literal.clone());
            }
            headers = track.write_addressing(&test.suite().partners[partner], at);
        }
        let payload = match &send.fault {
            None => Payload::Data(literal),
            Some((code, reason)) => Payload::Fault(Arc::new(Fault {
                code: *code,
                reason: reason.clone(),
                detail: literal,
            })),
        };
        Ok((Envelope { headers, payload }, delay))
    }
}

/// The fault check, then every condition. An error outranks a failure.
#[inline]
fn check(scene: Scene, receive: &Receive, payload: &Payload) -> Result<(), Cause> {
    let view;
    let literal = match (payload, &receive.fault) {
        (Payload::Data(literal), None) => literal,
        (Payload::Data(_), Some(_)) => return Err(Cause::Fault(None)),
        (Payload::Fault(fault), Some(expected))
            if expected.code.is_none_or(|code| code == fault.code)
                && expected.reason.as_ref().is_none_or(|reason| *reason == fault.reason) =>
        {
            view = fault.view();
            &view
        }
        (Payload::Fault(fault), _) => return Err(Cause::Fault(Some(fault.clone()))),
    };
    let mut failed = None;
    for condition in receive.conditions.clone() {
        if !scene.holds(condition, literal)? {
            failed.get_or_insert(condition);
        }
    }
    failed.map_or(Ok(()), |condition| Err(Cause::Condition(condition, literal.clone())))
}

/// Evaluates a formula on a literal, and makes something of its value.
fn with_value<T>(
    scene: Scene,
    id: FormulaId,
    literal: &Element,
    make: impl FnOnce(xpath::Value) -> Result<T, xpath::Error>,
) -> Result<T> {
    let (bound, arena) = (scene.formula(id)?, Arena::default());
    bound.value(literal, &arena).and_then(make).map_err(|cause| scene.blame(id, cause))
}

fn extract(scene: Scene, extraction: &Extraction, literal: &Element) -> Result<Extracted> {
    let node = |node: &NodeRef| {
        Value::Node(node.element().map_or_else(|| node.text().into(), |it| it.clone().into()))
    };
    let value = with_value(scene, extraction.formula, literal, |value| {
        Ok(match extraction.shape {
            Shape::String => Value::Text(value.to_text().as_str().as_ref().into()),
            Shape::Node => value.into_nodes()?.first().map_or(Value::Null, node),
            Shape::NodeSet => Value::list(value.into_nodes()?.iter().map(node)),
        })
    })?;
    let owner = (extraction.reach <= Reach::Track).then_some(scene.context.partner);
    Ok(Extracted { name: extraction.variable.clone(), reach: extraction.reach, owner, value })
}

fn first_node(value: xpath::Value<'_>) -> Result<NodeRef<'_>, xpath::Error> {
    value
        .into_nodes()?
        .first()
        .copied()
        .ok_or_else(|| xpath::Error::new("this mapping selects no node"))
}

fn is_text(node: &Node) -> bool {
    matches!(node, Node::Text(_))
}

/// The source of a mapping's copy: the last text directly inside the first node.
fn read_text(scene: Scene, from: FormulaId, literal: &Element) -> Result<Text> {
    with_value(scene, from, literal, |value| {
        let text = match first_node(value)?.item {
            Item::Element(element) => {
                element.children().iter().rfind(|it| is_text(it)).map(Node::text)
            }
            Item::Attribute(attribute) => Some(attribute.value.clone()),
            _ => None,
        };
        text.ok_or_else(|| xpath::Error::new("this mapping's source holds no text"))
    })
}

fn write_text(scene: Scene, to: FormulaId, literal: &mut Element, text: &Text) -> Result<()> {
    let (path, attribute) = with_value(scene, to, literal, |value| {
        let target = first_node(value)?;
        match (target.item, target.parent().filter(|_| target.origin() == NodeRef::CONTEXT)) {
            (Item::Element(_), Some(_)) => Ok((target.path(), None)),
            (Item::Attribute(attribute), Some(owner)) => Ok((owner.path(), Some(attribute.name))),
            _ => Err(xpath::Error::new(
                "this mapping's target is no element or attribute of the message",
            )),
        }
    })?;
    literal.edit_at(&path, |target| match attribute {
        Some(name) => target.set_attribute(name, text.clone()),
        None => {
            target.edit_children(|children| match children.iter_mut().rfind(|it| is_text(it)) {
                Some(old) => *old = text.clone().into(),
                None => children.push(text.clone().into()),
            })
        }
    });
    Ok(())
}
