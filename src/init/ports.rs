//! The services and ports by which a suite names operations. BPELUnit needs a literal SOAP 1.1
//! port for each, so where the project has none, a WSDL is written that adds one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use itertools::Itertools;

use super::markup::{Markup, with_qname};
use super::tracks::Track;
use crate::engine::Program;
use crate::files::relative;
use crate::wsdl::{self, Binding, BoundOperation, Contracts, Layout, PortType, Version};
use crate::xml::{Element, Name, ns};

const NAMESPACE: &str = "urn:bpelmorph:ports";
const SOAP_BINDING: &str = "http://schemas.xmlsoap.org/wsdl/soap/";

pub struct Port {
    pub service: Name,
    pub name: String,
    /// The file that defines it, unless it is added.
    file: Option<PathBuf>,
    binding: Option<Arc<Binding>>,
    port_type: Arc<PortType>,
}

pub struct Ports {
    /// By port type.
    pub ports: IndexMap<Name, Port>,
    /// For each track, the one or two files of the project that define its ports; or none for any
    /// track, if the added WSDL is needed.
    pub files: Option<Vec<Vec<PathBuf>>>,
}

impl Ports {
    pub fn new(program: &Program, tracks: &[Track]) -> Self {
        let (contracts, mut ports) = (&program.process.contracts, IndexMap::new());
        let mut files = Vec::new();
        for track in tracks {
            let operations = track.steps.iter().map(|step| step.exchange.place.route.operation());
            let used = operations.map(|index| program.interface.operations[index].port_type);
            let own = used.map(|name| {
                let number = ports.len() + 1;
                ports.entry(name).or_insert_with(|| Port::of(contracts, name, number)).file.clone()
            });
            files.push(own.unique().collect_vec().into_iter().collect::<Option<Vec<_>>>());
        }
        let stand_alone = |paths: &Vec<PathBuf>| {
            let is_whole = |read: Contracts| {
                read.problems.is_empty() && read.flaws.is_empty() && read.schema.problems.is_empty()
            };
            paths.len() <= 2 && Contracts::read(paths, &program.process.files).is_ok_and(is_whole)
        };
        let files: Option<Vec<_>> = files.into_iter().collect();
        let suffice =
            |files: &Vec<Vec<_>>| !files[0].is_empty() && files.iter().unique().all(stand_alone);
        Self { ports, files: files.filter(suffice) }
    }

    /// A WSDL in the folder that imports what the process does, and defines the added ports.
    pub fn added_wsdl(&self, contracts: &Contracts, folder: &Path) -> Element {
        let added = || self.ports.values().filter(|port| port.file.is_none());
        let imported = contracts.imports.iter().map(|import| &import.document.file().path);
        let defining =
            self.ports.values().map(|it| it.file.as_ref().unwrap_or(&it.port_type.place.file.path));
        let needed = imported.chain(defining).collect_vec();
        let documents = contracts.documents.iter().filter(|it| needed.contains(&&it.file().path));
        let (wsdls, schemas): (Vec<_>, Vec<_>) =
            documents.partition(|it| it.root().local() == "definitions");
        let import = |markup: Markup, attribute, document: &crate::xml::Document| {
            let location = relative(&document.file().path, folder);
            let namespace =
                Some(wsdl::target_namespace(document.root())).filter(|it| !it.is_empty());
            markup.tag("import", &[("namespace", namespace), (attribute, Some(&location))], [])
        };
        let (wsdl, xsd) = (Markup::new("wsdl", ns::WSDL), Markup::new("xsd", ns::XSD));
        let schemas = schemas.iter().map(|it| import(xsd, "schemaLocation", it));
        let types = wsdl.tag("types", &[], [xsd.tag("schema", &[], schemas)]);
        let children = (wsdls.iter().map(|it| import(wsdl, "location", it)))
            .chain([types])
            .chain(added().map(Port::binding))
            .chain(added().map(Port::service));
        wsdl.tag("definitions", &[("targetNamespace", Some(NAMESPACE))], children)
    }
}

impl Port {
    fn of(contracts: &Contracts, port_type: Name, number: usize) -> Self {
        // A suite cannot send headers, and does not see them.
        let is_plain = |layout: &Layout| layout.header_parts.is_empty() && !layout.is_encoded;
        let own = contracts.ports(port_type).into_iter().find(|port| {
            port.binding.version == Some(Version::Soap11)
                && port
                    .binding
                    .operations
                    .iter()
                    .all(|it| is_plain(&it.input) && is_plain(&it.output))
        });
        let added = format!("{}{number}", port_type.local());
        Self {
            service: own.map_or_else(|| Name::new(NAMESPACE, &added), |port| port.service),
            name: own.map_or("port", |port| &port.name).into(),
            file: own.map(|port| port.place.file.path.clone()),
            binding: own.map(|port| port.binding.clone()),
            port_type: contracts.port_types[&port_type].clone(),
        }
    }

    /// How an operation travels at this port.
    pub fn bound(&self, operation: &Arc<wsdl::Operation>) -> BoundOperation {
        let own = self.binding.as_ref().and_then(|binding| binding.operation(operation.name));
        own.cloned().unwrap_or_else(|| BoundOperation::unbound(operation.clone()))
    }

    fn binding(&self) -> Element {
        let (wsdl, soap) = (Markup::new("wsdl", ns::WSDL), Markup::new("soap", SOAP_BINDING));
        let literal = ("use", Some("literal"));
        let operation = |operation: &Arc<wsdl::Operation>| {
            let wrapper = self.bound(operation).input.wrapper;
            let style = ("style", Some(if wrapper.is_some() { "rpc" } else { "document" }));
            let body =
                soap.tag("body", &[literal, ("namespace", wrapper.map(Name::namespace))], []);
            let directions =
                ["input"].into_iter().chain(operation.output.as_ref().map(|_| "output"));
            let faults = operation.faults.iter().map(|fault| {
                let name = ("name", Some(fault.name.local()));
                wsdl.tag("fault", &[name], [soap.tag("fault", &[name, literal], [])])
            });
            let children = [soap.tag("operation", &[("soapAction", Some("")), style], [])]
                .into_iter()
                .chain(directions.map(|direction| wsdl.tag(direction, &[], [body.clone()])))
                .chain(faults);
            wsdl.tag("operation", &[("name", Some(operation.name))], children)
        };
        let transport = ("transport", Some("http://schemas.xmlsoap.org/soap/http"));
        let children = [soap.tag("binding", &[transport], [])].into_iter();
        let children = children.chain(self.port_type.operations.iter().map(operation));
        let binding = wsdl.tag("binding", &[("name", Some(self.service.local()))], children);
        with_qname(binding, "type", self.port_type.name)
    }

    fn service(&self) -> Element {
        let (wsdl, soap) = (Markup::new("wsdl", ns::WSDL), Markup::new("soap", SOAP_BINDING));
        let location = format!("http://localhost/{}", self.service.local());
        let address = soap.tag("address", &[("location", Some(&location))], []);
        let port = wsdl.tag("port", &[("name", Some(&self.name))], [address]);
        let port = with_qname(port, "binding", self.service);
        wsdl.tag("service", &[("name", Some(self.service.local()))], [port])
    }
}
