//! The roles of a deployment, and a WSDL with a port for each.

use itertools::Itertools;

use super::Guest;
use crate::soap::{Layout, Version};
use crate::wsdl::{BoundOperation, Message};
use crate::xml::{Name, escape_attribute, ns};

/// The namespace of the services, and the name of each one's port.
pub const NAMESPACE: &str = "urn:bpelmorph:ports";
pub const PORT: &str = "port";

const SOAP_BINDING: &str = "http://schemas.xmlsoap.org/wsdl/soap/";

/// One side of a partner link.
pub struct Role {
    pub link: &'static str,
    pub port_type: Name,
    /// The name of its service, which no other deployment has.
    pub service: String,
    /// The address of the partner's mock; none for the process's own role.
    pub mock: Option<String>,
    /// Whether the engine is forbidden to give it an address.
    pub is_assigned: bool,
    /// A service and port of the process's own WSDLs that offer it over SOAP 1.1.
    pub declared: Option<(Name, String)>,
    pub operations: Vec<BoundOperation>,
}

/// The name of the service at which a deployment offers a link, given the link's index.
pub fn offered(deployment: Name, link: usize) -> String {
    format!("{}in{link}", deployment.local())
}

/// The roles of each link in turn, the partner's first. Links of one name count as one.
pub fn roles(guest: Guest, deployment: Name, mock_of: impl Fn(usize) -> String) -> Vec<Role> {
    let links = guest.variant.interface().links.iter().enumerate();
    let mut roles = Vec::new();
    for (index, link) in links.unique_by(|(_, link)| link.name) {
        let tag = guest.variant.program.process.document.tag(link.tag);
        let role = |port_type: Name, service, mock| {
            let ports = guest.process.contracts.ports(port_type);
            let declared = ports.first().filter(|it| it.binding.version == Some(Version::Soap11));
            let operations = guest.wiring.operations.iter();
            let own = operations.filter(|(operation, _)| operation.port_type == port_type);
            Role {
                link: link.name.local(),
                port_type,
                service,
                mock,
                is_assigned: tag.attribute("initializePartnerRole") == Some("no"),
                declared: declared.map(|port| (port.service, port.name.clone())),
                operations: own.map(|(_, bound)| bound.clone()).collect(),
            }
        };
        roles.extend(link.partner_role.as_ref().map(|port_type| {
            let mock = mock_of(guest.wiring.partners[index]);
            role(port_type.name, format!("{}out{index}", deployment.local()), Some(mock))
        }));
        let own = link.my_role.as_ref();
        roles.extend(own.map(|port_type| role(port_type.name, offered(deployment, index), None)));
    }
    roles
}

/// A binding and a service for each role. `imports` are the namespaces and files of the port types.
pub fn wsdl(roles: &[Role], imports: &[(&str, String)]) -> String {
    let import = |(namespace, file): &(&str, String)| {
        format!(r#"<import namespace="{}" location="{file}"/>"#, escape_attribute(namespace))
    };
    // Some readers know only the prefixes that the root declares.
    let namespaces = roles.iter().flat_map(|role| {
        let messages = role.operations.iter().map(|bound| &bound.operation);
        let messages = messages.flat_map(|it| std::iter::once(&it.input).chain(&it.output));
        messages.map(|message| message.name).chain([role.port_type]).map(Name::namespace)
    });
    let namespaces = namespaces.unique().collect_vec();
    let spell = |name: Name| {
        let prefix = namespaces.iter().take_while(|known| **known != name.namespace()).count();
        format!("n{prefix}:{}", escape_attribute(name.local()))
    };
    let declare =
        |(index, uri): (usize, &&str)| format!(r#"xmlns:n{index}="{}""#, escape_attribute(uri));
    format!(
        r#"<definitions targetNamespace="{NAMESPACE}" xmlns="{}" xmlns:soap="{SOAP_BINDING}" xmlns:s="{NAMESPACE}" {}>
{}
{}
{}
</definitions>"#,
        ns::WSDL,
        namespaces.iter().enumerate().map(declare).join(" "),
        imports.iter().map(import).join("\n"),
        roles.iter().map(|role| binding(role, &spell)).join("\n"),
        roles.iter().map(service).join("\n"),
    )
}

fn service(Role { service, mock, .. }: &Role) -> String {
    // Of the process's own address, only the end is read.
    let own = format!("http://localhost/processes/{service}");
    format!(
        r#"<service name="{service}"><port name="{PORT}" binding="s:{service}"><soap:address location="{}"/></port></service>"#,
        escape_attribute(mock.as_ref().unwrap_or(&own))
    )
}

fn binding(role: &Role, spell: &dyn Fn(Name) -> String) -> String {
    let operation = |BoundOperation { operation, action, input, output }: &BoundOperation| {
        let reply = operation.output.iter().map(|message| layout("output", output, message, spell));
        let faults = operation.faults.iter().map(|fault| {
            let name = escape_attribute(fault.name.local());
            format!(r#"<fault name="{name}"><soap:fault name="{name}" use="literal"/></fault>"#)
        });
        format!(
            r#"<operation name="{}"><soap:operation soapAction="{}"/>{}{}</operation>"#,
            escape_attribute(operation.name),
            escape_attribute(action),
            layout("input", input, &operation.input, spell),
            reply.chain(faults).join(""),
        )
    };
    let is_rpc = role.operations.iter().any(|bound| bound.input.wrapper.is_some());
    format!(
        r#"<binding name="{}" type="{}"><soap:binding style="{}" transport="http://schemas.xmlsoap.org/soap/http"/>{}</binding>"#,
        role.service,
        spell(role.port_type),
        if is_rpc { "rpc" } else { "document" },
        role.operations.iter().map(operation).join("\n"),
    )
}

fn layout(tag: &str, layout: &Layout, message: &Message, spell: &dyn Fn(Name) -> String) -> String {
    let part = |index: &usize| escape_attribute(message.parts[*index].name.local());
    let mut body = r#"use="literal""#.to_owned();
    if let Some(wrapper) = layout.wrapper {
        body += &format!(r#" namespace="{}""#, escape_attribute(wrapper.namespace()));
    }
    if !layout.header_parts.is_empty() {
        let others = (0..message.parts.len()).filter(|index| !layout.header_parts.contains(index));
        body += &format!(r#" parts="{}""#, others.map(|index| part(&index)).join(" "));
    }
    let header = |index| {
        let message = spell(message.name);
        format!(r#"<soap:header message="{message}" part="{}" use="literal"/>"#, part(index))
    };
    format!("<{tag}><soap:body {body}/>{}</{tag}>", layout.header_parts.iter().map(header).join(""))
}
