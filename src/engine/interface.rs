//! The partner links and operations of a process, numbered for its drivers.

use std::sync::Arc;

use crate::bpel::{self, Process};
use crate::wsdl::{Operation, PortType};
use crate::xml::{Name, TagId};

/// An operation on a partner link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Route {
    link: u32,
    operation: u32,
}

impl Route {
    /// Its index in [`Interface::links`].
    #[inline]
    pub fn link(self) -> usize {
        self.link as usize
    }

    /// Its index in [`Interface::operations`].
    #[inline]
    pub fn operation(self) -> usize {
        self.operation as usize
    }
}

#[derive(Clone)]
pub struct Link {
    pub name: Name,
    pub tag: TagId,
    pub my_role: Option<Arc<PortType>>,
    pub partner_role: Option<Arc<PortType>>,
    /// The addresses that `from partnerLink` gives: the WSDL's, until a driver knows better.
    pub my_address: String,
    pub partner_address: Option<String>,
}

#[derive(Clone, Default)]
pub struct Interface {
    /// Every partner link, of every scope, in document order.
    pub links: Vec<Link>,
    /// Every operation of their port types, used or not.
    pub operations: Vec<Arc<Operation>>,
}

impl Interface {
    pub(super) fn new(process: &Process) -> Self {
        let mut interface = Self::default();
        for tag in bpel::walk(process.root()).filter(|tag| tag.local() == "partnerLink") {
            let [my_role, partner_role] = ["myRole", "partnerRole"]
                .map(|role| process.port_type(tag, role).ok().flatten().cloned());
            for operation in
                my_role.iter().chain(&partner_role).flat_map(|port_type| &port_type.operations)
            {
                if interface.operation(operation.port_type, operation.name).is_none() {
                    interface.operations.push(operation.clone());
                }
            }
            let address = |role: &Option<Arc<PortType>>| {
                Some(process.contracts.ports(role.as_ref()?.name).first()?.address.clone())
            };
            interface.links.push(Link {
                name: Name::unqualified(tag.attribute("name").unwrap_or_default()),
                tag: tag.id(),
                my_address: address(&my_role).unwrap_or_default(),
                partner_address: address(&partner_role),
                my_role,
                partner_role,
            });
        }
        interface
    }

    /// The index of an operation.
    pub fn operation(&self, port_type: Name, name: &str) -> Option<usize> {
        self.operations
            .iter()
            .position(|operation| operation.port_type == port_type && operation.name == name)
    }

    pub(super) fn link(&self, declaration: TagId) -> usize {
        self.links
            .iter()
            .position(|link| link.tag == declaration)
            .expect("every partner link is listed")
    }

    pub(super) fn route(&self, link: TagId, operation: &Operation) -> Route {
        let operation =
            self.operation(operation.port_type, operation.name).expect("every operation is listed");
        Route { link: self.link(link) as u32, operation: operation as u32 }
    }
}
