//! Joins a process's partner links to a suite's tracks. No address is ever called.

use crate::engine::{Link, Program};
use crate::suite::{CLIENT, Operation, Port, Suite};
use crate::wsdl::BoundOperation;
use crate::xml::Name;

pub struct Wiring {
    /// For each of the suite's ports, where its requests go, if the process offers that.
    pub inlets: Vec<Option<Inlet>>,
    /// For each partner link, the partner that it calls. One that the suite does not declare has
    /// an index past the suite's.
    pub partners: Vec<usize>,
    /// For each operation of the process, its identity in the suite and how it travels.
    pub operations: Vec<(Operation, BoundOperation)>,
}

#[derive(Clone, Copy)]
pub struct Inlet {
    pub operation: usize,
    /// The partner link, if several offer the operation and the sender tells which.
    pub link: Option<Name>,
}

impl Wiring {
    /// Gives each link its partner's address, as a deployment would, since a process may copy it.
    pub fn new(program: &mut Program, suite: &Suite) -> Self {
        let mut undeclared = suite.partners.len()..;
        let partner =
            |link| partner_of(link, suite).or_else(|| undeclared.next()).unwrap_or_default();
        let partners: Vec<usize> = program.interface.links.iter().map(partner).collect();
        for (link, &partner) in program.interface.links.iter_mut().zip(&partners) {
            let addressed = link.partner_address.as_ref().and_then(|it| suite.partner_at(it));
            if addressed.is_some_and(|addressed| addressed != partner) {
                link.partner_address = Some(suite.partners[partner].url.to_string());
            }
        }
        let interface = &program.interface;
        let inlet = |port: &Port| {
            let offers = |link: &&Link| {
                link.my_role.as_ref().is_some_and(|role| role.name == port.operation.port_type)
            };
            let offering: Vec<_> =
                interface.links.iter().zip(&partners).filter(|(link, _)| offers(link)).collect();
            let mut senders = offering
                .iter()
                .filter(|(_, partner)| **partner == port.partner && port.partner != CLIENT);
            let link =
                senders.next().filter(|_| senders.next().is_none()).map(|(link, _)| link.name);
            let operation =
                interface.operation(port.operation.port_type, port.operation.name.local());
            operation.filter(|_| !offering.is_empty()).map(|operation| Inlet { operation, link })
        };
        let travel = |own| {
            let bound = program.process.contracts.bound(own);
            let operation = Operation::new(own.port_type, own.name);
            let mocked =
                suite.ports.iter().find(|port| port.operation == operation).map(|port| &port.bound);
            let layouts = mocked.unwrap_or(&bound);
            (
                operation,
                BoundOperation {
                    input: layouts.input.clone(),
                    output: layouts.output.clone(),
                    ..bound.clone()
                },
            )
        };
        Self {
            inlets: suite.ports.iter().map(inlet).collect(),
            operations: interface.operations.iter().map(travel).collect(),
            partners,
        }
    }
}

/// The partner that a link's calls would reach under BPELUnit. A deployment descriptor would say;
/// without one, the evidence is, from the best: the link's name, the WSDL's address, a track
/// that uses the port type, and a partner's WSDL that offers it.
fn partner_of(link: &Link, suite: &Suite) -> Option<usize> {
    let named = suite.partner(link.name.local());
    let Some(port_type) = link.partner_role.as_ref().map(|role| role.name) else { return named };
    let uses = |partner: usize| {
        suite
            .ports
            .iter()
            .any(|port| port.partner == partner && port.operation.port_type == port_type)
    };
    let knows =
        |partner: usize| suite.partners[partner].contracts.port_types.contains_key(&port_type);
    let addressed = link.partner_address.as_ref().and_then(|address| suite.partner_at(address));
    let evidence = |partner: usize| {
        let is_named =
            named == Some(partner) && (uses(partner) || !(0..suite.partners.len()).any(uses));
        let offers =
            partner != CLIENT && !suite.partners[partner].contracts.ports(port_type).is_empty();
        let calls_back = partner == CLIENT && link.my_role.is_some();
        let is_addressed = addressed == Some(partner);
        [
            named == Some(partner) && knows(partner) && partner != CLIENT,
            is_named,
            is_addressed && uses(partner),
            uses(partner),
            is_addressed,
            offers,
            calls_back,
        ]
    };
    (0..suite.partners.len())
        .rev()
        .max_by_key(|&partner| evidence(partner))
        .filter(|&partner| evidence(partner).contains(&true))
}
