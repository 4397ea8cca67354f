//! An inbound partner link, and which of its operations a request is for.

use itertools::Itertools;
use percent_encoding::{CONTROLS, utf8_percent_encode};

use crate::engine::{Program, Request};
use crate::soap::{self, Envelope, Fault, Payload};
use crate::wsdl::BoundOperation;
use crate::xml::{Element, Name, ns};

/// The URL of an inbound partner link.
pub fn url(authority: &str, link: Name) -> String {
    format!("http://{authority}/{}", utf8_percent_encode(link.local(), CONTROLS))
}

pub struct Endpoint {
    pub link: Name,
    pub port_type: Name,
    /// The operations that the process receives here, each with its index in the interface.
    operations: Vec<(usize, BoundOperation)>,
}

impl Endpoint {
    pub fn all(program: &Program) -> Vec<Self> {
        let (interface, variant) = (&program.interface, program.variant());
        let events = variant
            .subtree(crate::engine::model::PROCESS)
            .filter_map(|id| variant.activity(id).events());
        let routes: Vec<_> = events
            .flat_map(|events| &events.messages)
            .map(|inbound| inbound.exchange.route)
            .unique()
            .collect();
        let inbound = interface
            .links
            .iter()
            .filter_map(|link| Some((link.name, link.my_role.as_ref()?.name)));
        let endpoint = |(link, port_type)| {
            let own = routes.iter().filter(|route| interface.links[route.link()].name == link);
            let bind =
                |index| (index, program.process.contracts.bound(&interface.operations[index]));
            Self { link, port_type, operations: own.map(|route| bind(route.operation())).collect() }
        };
        inbound.unique_by(|(link, _)| *link).map(endpoint).collect()
    }

    /// The request in an envelope, with no ticket yet. The body tells its operation, and the
    /// SOAP action decides among those that fit alike.
    pub fn request(
        &self,
        envelope: &Envelope,
        action: &str,
    ) -> Result<(Request, &BoundOperation), Fault> {
        let Payload::Data(body) = &envelope.payload else {
            return Err(Fault::client("a request cannot be a fault"));
        };
        let operations = self.operations.iter().map(|(index, bound)| (*index, bound));
        let (operation, bound, literal) =
            soap::recognise(operations, body, action).ok_or_else(|| {
                let first = body.elements().next();
                let found =
                    first.map_or_else(|| "an empty body".into(), |it| it.name().to_string());
                let known =
                    self.operations.iter().map(|(_, bound)| bound.operation.name).join(", ");
                Fault::client(format!(
                    "{found} fits none of the operations that `{}` receives: {known}",
                    self.link
                ))
            })?;
        if let Some(header) = envelope
            .headers
            .iter()
            .find(|header| is_mandatory(header) && !is_understood(header, bound))
        {
            let fault = Fault::client(format!("the header {} is not understood", header.name()));
            return Err(Fault { code: Name::new(ns::SOAP_11, "MustUnderstand"), ..fault });
        }
        let message = soap::to_message(
            literal,
            &envelope.headers,
            &bound.operation.input,
            bound.input.style(),
        );
        Ok((Request { operation, link: Some(self.link), message, ticket: 0 }, bound))
    }
}

fn is_mandatory(header: &Element) -> bool {
    let marks =
        [ns::SOAP_11, ns::SOAP_12].map(|namespace| header.attribute(namespace, "mustUnderstand"));
    marks.into_iter().flatten().any(|mark| matches!(&*mark.as_str(), "1" | "true"))
}

fn is_understood(header: &Element, bound: &BoundOperation) -> bool {
    soap::is_addressing(header.name())
        || bound.operation.input.parts.iter().any(|part| part.element_name() == header.name())
}
