//! What a process waits for, for drivers that make up their messages as they go.

use super::frame::Cause;
use super::model::{Kind, Property, Traffic};
use super::{Engine, FrameId, Id, Route, Ticket};
use crate::xml::{Element, Name, Text};
use crate::xpath::{Arena, Item, NodeRef, Value};

/// A message that a running activity would take.
#[derive(Clone, Copy)]
pub struct Awaited<'a> {
    pub route: Route,
    pub activity: Id,
    frame: FrameId,
    traffic: &'a Traffic,
}

/// A text that a message must have in order to match a correlation set.
pub struct Correlated {
    /// Indices among children, from the message to an element.
    pub path: Vec<u32>,
    pub attribute: Option<Name>,
    pub text: Text,
}

impl<'a> Engine<'a> {
    pub fn awaited_requests(&self) -> impl Iterator<Item = Awaited<'a>> {
        self.listeners().map(|(frame, inbound)| Awaited {
            route: inbound.exchange.route,
            activity: self[frame].activity,
            frame,
            traffic: &inbound.request,
        })
    }

    /// The answer to a two-way call.
    pub fn awaited_answer(&self, call: Ticket) -> Option<Awaited<'a>> {
        let frame = self.waits.iter().find(|wait| wait.cause == Cause::Answer(call))?.frame;
        let Kind::Invoke(invoke) = &self.activity_of(frame).kind else { return None };
        Some(Awaited {
            route: invoke.route,
            activity: self[frame].activity,
            frame,
            traffic: invoke.response.as_ref()?,
        })
    }

    /// What the sets that are already initiated ask of a message of this shape.
    pub fn correlated(&self, awaited: Awaited, message: &Element) -> Vec<Correlated> {
        let mut all = Vec::new();
        for correlation in &awaited.traffic.correlations {
            let Some(key) = self.value(awaited.frame, correlation.set) else { continue };
            for (property, text) in
                correlation.properties.iter().zip(key.text().as_str().split('\0'))
            {
                all.extend(self.place_of(awaited.frame, property, message, text.into()));
            }
        }
        all
    }

    fn place_of(
        &self,
        frame: FrameId,
        property: &Property,
        message: &Element,
        text: Text,
    ) -> Option<Correlated> {
        let part = NodeRef::context(message.children().get(property.part)?.as_element()?);
        let mut place = Correlated { path: vec![property.part as u32], attribute: None, text };
        if let Some(query) = &property.query {
            let (host, arena) = (self.host(frame, query), Arena::default());
            let found = query.xpath.evaluate(&host, Some(part), &arena).ok()?;
            let Value::Nodes(nodes) = found else { return None };
            let node = nodes.first()?;
            let is_attribute = matches!(node.item, Item::Attribute(_));
            place.attribute = node.name().filter(|_| is_attribute);
            place.path.extend(node.lineage().find(|it| it.element().is_some())?.path());
        }
        Some(place)
    }
}
