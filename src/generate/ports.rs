//! A suite knows only the operations that its tests use. The search needs all of the process's.

use std::path::Path;

use super::write::{Address, Writer};
use crate::diagnostic::{Result, SourceFile};
use crate::runner::Embedded;
use crate::subject::Subject;
use crate::suite::{CLIENT, Operation, Suite};
use crate::wsdl::{self, Contracts};
use crate::xml::{Document, Name};

/// The subject with a suite that has a port for each operation that a track could use, and a
/// partner for each link that is called. Its own partners keep their indices.
pub fn widened(subject: &Subject) -> Result<Subject> {
    let (suite, process) = (&subject.suite, &subject.process);
    let Embedded { program, wiring, .. } = Embedded::new(process, suite, 0)?;
    let (mut writer, mut tracks) = (Writer::new(suite), Vec::<(String, Vec<Address>)>::new());
    let mut add = |partner: &str, contracts: &Contracts, port_type: Name| {
        let Some(port) = soap_port(contracts, port_type) else { return };
        let is_new = |bound: &&wsdl::BoundOperation| {
            let operation = Operation::new(port_type, bound.operation.name);
            let mut own =
                suite.ports.iter().filter(|it| Some(it.partner) == suite.partner(partner));
            !own.any(|it| it.operation == operation)
        };
        let operations = port.binding.operations.iter().filter(is_new);
        let addresses = operations.map(|it| (port.service, port.name.clone(), it.operation.name));
        match tracks.iter_mut().find(|track| track.0 == partner) {
            Some(track) => track.1.extend(addresses),
            None => tracks.push((partner.into(), addresses.collect())),
        }
    };
    let mut added = Vec::new();
    for (link, callee) in program.interface.links.iter().zip(wiring.partners) {
        if let Some(role) = &link.partner_role {
            let name = link.name.local();
            let path = soap_port(&process.contracts, role.name).map(|it| &it.place.file.path);
            let is_free = suite.partner(name).is_none() && !added.contains(&name.to_lowercase());
            if let Some(partner) = suite.partners.get(callee) {
                add(&partner.name, &partner.contracts, role.name);
            } else if let Some(path) = path.filter(|_| is_free)
                && let Ok(contracts) = Contracts::read(std::slice::from_ref(path), &process.files)
            {
                writer.declare(name, path);
                added.push(name.to_lowercase());
                add(name, &contracts, role.name);
            }
        }
        if let Some(role) = &link.my_role {
            let users = suite.ports.iter().filter(|it| it.operation.port_type == role.name);
            let senders = users.map(|port| port.partner).chain([callee, CLIENT]);
            let mut senders = senders.filter_map(|sender| suite.partners.get(sender));
            if let Some(sender) = senders.find(|it| soap_port(&it.contracts, role.name).is_some()) {
                add(&sender.name, &sender.contracts, role.name);
            }
        }
    }
    writer.listing(&tracks);
    reopened(subject, writer)
}

fn soap_port(contracts: &Contracts, port_type: Name) -> Option<&wsdl::Port> {
    contracts.ports(port_type).into_iter().find(|port| port.binding.version.is_some())
}

/// The subject with the suite that a writer has made of its own.
pub fn reopened(subject: &Subject, writer: Writer) -> Result<Subject> {
    let path = &subject.suite.document.file().path;
    let text = writer.finish(path.parent().unwrap_or(Path::new("")));
    subject.with_suite(Suite::new(Document::parse(SourceFile::new(path, text))?)?)
}
