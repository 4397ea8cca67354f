//! Compiles the activities that send and receive messages.

use std::sync::Arc;

use super::Compiler;
use crate::bpel::{self, declarations, is_yes};
use crate::diagnostic::Result;
use crate::engine::model::{
    Correlation, Exchange, Inbound, Initiate, Invoke, Property, Reply, Shape, Slot, Traffic,
    Transfer,
};
use crate::engine::{Id, Route};
use crate::wsdl::{Holder, Message};
use crate::xml::{Tag, trim};

impl Compiler<'_> {
    pub(super) fn inbound(&mut self, tag: Tag, body: Option<Id>) -> Result<Inbound> {
        let operation = self.process.operation(tag)?;
        let starter = if tag.local() == "onMessage" { tag.parent().unwrap_or(tag) } else { tag };
        Ok(Inbound {
            exchange: self.exchange(tag)?,
            link: self.route(tag)?.1,
            request: self.traffic(tag, &operation.input, "variable", "fromPart", "")?,
            creates_instance: is_yes(starter, "createInstance"),
            body,
        })
    }

    pub(super) fn reply(&mut self, tag: Tag) -> Result<Reply> {
        let (operation, fault) = (self.process.operation(tag)?, tag.qname("faultName")?);
        let own =
            tag.attribute("variable").map(|name| self.variable_named(tag, name)).transpose()?;
        let own = own.and_then(|variable| {
            if let Shape::Message(message) = variable.shape { Some(message) } else { None }
        });
        let message = match fault {
            Some(fault) => {
                operation.fault(fault).map(|declared| &declared.message).or(own.as_ref())
            }
            None => operation.output.as_ref(),
        };
        let message = message
            .or(operation.output.as_ref())
            .ok_or_else(|| tag.error(format!("`{}` is a one-way operation", operation.name)))?;
        Ok(Reply {
            exchange: self.exchange(tag)?,
            response: self.traffic(tag, message, "variable", "toPart", "")?,
            fault,
        })
    }

    pub(super) fn invoke(&mut self, tag: Tag) -> Result<Invoke> {
        let (operation, (route, link)) = (self.process.operation(tag)?, self.route(tag)?);
        let response = operation
            .output
            .as_ref()
            .map(|output| self.traffic(tag, output, "outputVariable", "fromPart", "response"));
        let response = response.transpose()?;
        Ok(Invoke {
            route,
            link,
            request: self.traffic(tag, &operation.input, "inputVariable", "toPart", "request")?,
            response,
        })
    }

    fn route(&mut self, tag: Tag) -> Result<(Route, Slot)> {
        let link = self.process.partner_link(tag)?;
        Ok((self.interface.route(link.id(), self.process.operation(tag)?), self.slot(link)?))
    }

    fn exchange(&mut self, tag: Tag) -> Result<Exchange> {
        let ((route, link), name) = (self.route(tag)?, self.exchange_name(tag)?);
        let held = tag.child("scope").filter(|_| tag.local() == "onEvent");
        let scopes = held.into_iter().chain(tag.ancestors().filter(|outer| bpel::is_scope(*outer)));
        let holder = scopes
            .map(|scope| self.id(scope))
            .find(|scope| [link.owner, name.owner].contains(scope));
        Ok(Exchange { route, name, holder: holder.unwrap_or(name.owner) })
    }

    /// One message of an activity: its variable is in `attribute`, or its parts are in `item`
    /// tags. The correlations of an `invoke` apply if their pattern has this `direction`.
    fn traffic(
        &mut self,
        tag: Tag,
        message: &Arc<Message>,
        attribute: &str,
        item: &str,
        direction: &str,
    ) -> Result<Traffic> {
        let mut correlations = Vec::new();
        for correlation in declarations(tag, "correlation") {
            let pattern = match correlation.attribute("pattern").map(trim) {
                None | Some("out") => "request",
                Some("in") => "response",
                Some("out-in") => "request-response",
                Some(pattern) => pattern,
            };
            if pattern.contains(direction) {
                let is_echo = direction == "response" && pattern == "request-response";
                correlations.push(self.correlation(correlation, message, is_echo)?);
            }
        }
        Ok(Traffic {
            message: message.clone(),
            transfer: self.transfer(tag, message, attribute, item)?,
            correlations: correlations.into(),
        })
    }

    fn transfer(
        &mut self,
        tag: Tag,
        message: &Message,
        attribute: &str,
        item: &str,
    ) -> Result<Transfer> {
        if let Some(name) = tag.attribute(attribute) {
            let variable = self.variable_named(tag, name)?;
            return match (&variable.shape, &message.parts[..]) {
                (Shape::Message(own), parts)
                    if own.name == message.name || own.parts.len() == parts.len() =>
                {
                    Ok(Transfer::Whole(variable))
                }
                (Shape::Element(..) | Shape::Complex(..) | Shape::Simple(_), [_]) => {
                    Ok(Transfer::Parts([(0, variable)].into()))
                }
                _ => Err(tag
                    .place_of(attribute)
                    .error(format!("`{name}` cannot hold a `{}` message", message.name.local()))),
            };
        }
        let parts = declarations(tag, item).map(|part| {
            let name = part.required("part")?;
            let index = message
                .part_index(name)
                .ok_or_else(|| part.error(format!("the message has no part `{name}`")))?;
            let variable =
                part.required(if item == "toPart" { "fromVariable" } else { "toVariable" })?;
            Ok((index, self.variable_named(part, variable)?))
        });
        parts.collect::<Result<_>>().map(Transfer::Parts)
    }

    /// A response that echoes its request's correlation initiates nothing.
    fn correlation(&mut self, tag: Tag, message: &Message, is_echo: bool) -> Result<Correlation> {
        let name = tag.required("set")?;
        let set = bpel::correlation_set(tag, name)
            .ok_or_else(|| tag.error(format!("there is no correlation set `{name}`")))?;
        let (schema, mut properties) = (&self.process.contracts.schema, Vec::new());
        for property in self.process.properties(set)? {
            let alias = self.process.alias(tag, property.name, Holder::Message(message.name));
            let alias = alias.or_else(|missing| match &message.parts[..] {
                [part] if !part.is_typed() => self
                    .process
                    .alias(tag, property.name, Holder::Element(part.element_name()))
                    .map_err(|_| missing),
                _ => Err(missing),
            })?;
            let part = alias.part.as_deref().map_or(Some(0), |part| message.part_index(part));
            let part = part.filter(|&part| part < message.parts.len());
            let part = part.ok_or_else(|| alias.tag().error("the message has no such part"))?;
            let (element, name) = (message.parts[part].element_name(), message.parts[part].name);
            let query = |tag| self.bind(tag, &self.parse_query(tag, element, Some(name))?);
            properties.push(Property {
                part,
                query: alias.query().map(query).transpose()?,
                is_numeric: property
                    .content
                    .declared(schema)
                    .is_some_and(|declared| schema.is_numeric(schema.type_of(declared))),
            });
        }
        let initiate = match tag.attribute("initiate").map(trim) {
            Some("yes") if !is_echo => Initiate::Yes,
            Some("join") => Initiate::Join,
            _ => Initiate::No,
        };
        Ok(Correlation {
            set: self.slot(set)?,
            name: name.into(),
            initiate,
            properties: properties.into(),
        })
    }
}
