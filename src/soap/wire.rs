//! Between envelopes and bytes, in SOAP 1.1 and 1.2.

use std::path::Path;

use super::{Envelope, Fault, Payload, Version, literal};
use crate::diagnostic::{Diagnostic, Result};
use crate::xml::{Document, Element, Name, Namespaces, Node, Tag, Text, ns};

/// SOAP 1.1's fault codes, and what SOAP 1.2 calls them.
const CODES: [(&str, &str); 4] = [
    ("Client", "Sender"),
    ("Server", "Receiver"),
    ("MustUnderstand", "MustUnderstand"),
    ("VersionMismatch", "VersionMismatch"),
];

fn namespace(version: Version) -> &'static str {
    match version {
        Version::Soap11 => ns::SOAP_11,
        Version::Soap12 => ns::SOAP_12,
    }
}

/// The HTTP `Content-Type` of what [`write`] gives.
pub fn content_type(version: Version) -> &'static str {
    match version {
        Version::Soap11 => "text/xml; charset=utf-8",
        Version::Soap12 => "application/soap+xml; charset=utf-8",
    }
}

/// Reads an envelope. Its data is the body's children: see [`unwrap`] for RPC.
pub fn read(bytes: &[u8]) -> Result<(Envelope, Version)> {
    // Checked before parsing, which would expand them. Zero bytes are those of UTF-16.
    if String::from_utf8_lossy(bytes).replace('\0', "").contains("<!ENTITY") {
        return Err(Diagnostic::new("SOAP forbids entity declarations"));
    }
    let document = Document::decode(Path::new("the message"), bytes)?;
    let root = document.root();
    let versions = [Version::Soap11, Version::Soap12];
    let version =
        versions.into_iter().find(|&version| root.name().is(namespace(version), "Envelope"));
    let version = version
        .ok_or_else(|| Diagnostic::new(format!("{} is not a SOAP envelope", root.name())))?;
    let body =
        root.child("Body").ok_or_else(|| Diagnostic::new("the SOAP envelope has no Body"))?;
    let payload = match body.child("Fault") {
        Some(fault) => Payload::Fault(read_fault(fault).into()),
        None => Payload::Data(literal(body.tags().map(Tag::to_element))),
    };
    let headers = root.named("Header").flat_map(Tag::tags).map(Tag::to_element).collect();
    Ok((Envelope { headers, payload }, version))
}

/// The literal of an RPC body: the children of its wrapper.
pub fn unwrap(body: &Element) -> Element {
    literal(body.elements().take(1).flat_map(Element::elements).cloned())
}

fn read_fault(fault: Tag) -> Fault {
    fn field<'a>(tag: Tag<'a>, local: &str) -> Option<Tag<'a>> {
        tag.tags().find(|child| child.local().eq_ignore_ascii_case(local))
    }
    let innermost =
        std::iter::successors(field(fault, "Code"), |code| field(*code, "Subcode")).last();
    let code = field(fault, "faultcode").or_else(|| field(innermost?, "Value"));
    let code = code.and_then(|code| code.expand(&code.text()).ok()).map(|code| {
        let renamed = CODES.iter().find(|(_, new)| code.is(ns::SOAP_12, new));
        renamed.map_or(code, |(old, _)| Name::new(ns::SOAP_11, old))
    });
    let reason = field(fault, "faultstring").or_else(|| field(field(fault, "Reason")?, "Text"));
    Fault {
        code: code.unwrap_or_else(|| Name::new(ns::SOAP_11, "Server")),
        reason: reason.map_or(Text::EMPTY, |reason| (*reason.text()).into()),
        detail: literal(
            field(fault, "detail").into_iter().flat_map(Tag::tags).map(Tag::to_element),
        ),
    }
}

/// Writes an envelope. In RPC style its data goes inside `wrapper`.
pub fn write(envelope: &Envelope, version: Version, wrapper: Option<Name>) -> String {
    let content = match (&envelope.payload, wrapper) {
        (Payload::Fault(fault), _) => vec![fault_element(fault, version)],
        (Payload::Data(data), Some(wrapper)) => {
            vec![prefixed("rpc", wrapper, data.elements().cloned())]
        }
        (Payload::Data(data), None) => data.elements().cloned().collect(),
    };
    let headers = (!envelope.headers.is_empty())
        .then(|| soap(version, "Header", envelope.headers.iter().cloned()));
    let root =
        soap(version, "Envelope", headers.into_iter().chain([soap(version, "Body", content)]));
    format!(r#"<?xml version="1.0" encoding="UTF-8"?>{root}"#)
}

fn prefixed(prefix: &str, name: Name, children: impl IntoIterator<Item = Element>) -> Element {
    let binding = Some((prefix, name.namespace())).filter(|(_, namespace)| !namespace.is_empty());
    Element::new(name, children.into_iter().map(Node::Element))
        .with_namespaces(Namespaces::new(binding))
}

fn soap(version: Version, local: &str, children: impl IntoIterator<Item = Element>) -> Element {
    prefixed("soapenv", Name::new(namespace(version), local), children)
}

/// An element whose text is a QName.
fn qname(name: Name, value: Name) -> Element {
    let prefix = match value.namespace() {
        "" => return Element::leaf(name, value.local()),
        ns::SOAP_11 | ns::SOAP_12
            if name.namespace().is_empty() || name.namespace() == value.namespace() =>
        {
            "soapenv"
        }
        _ => "code",
    };
    let binding = Namespaces::new([(prefix, value.namespace())]);
    Element::leaf(name, format!("{prefix}:{}", value.local())).with_namespaces(binding)
}

pub(super) fn fault_element(fault: &Fault, version: Version) -> Element {
    let Fault { code, reason, detail } = fault.clone();
    let detail = |name| (detail.depth() > 1).then(|| detail.renamed(name));
    if version == Version::Soap11 {
        let name = Name::unqualified;
        let fields = [qname(name("faultcode"), code), Element::leaf(name("faultstring"), reason)];
        return soap(version, "Fault", fields.into_iter().chain(detail(name("detail"))));
    }
    let name = |local| Name::new(ns::SOAP_12, local);
    let standard = CODES.iter().find(|(old, _)| code.is(ns::SOAP_11, old));
    let value = qname(name("Value"), name(standard.map_or("Receiver", |(_, new)| new)));
    let subcode =
        standard.is_none().then(|| soap(version, "Subcode", [qname(name("Value"), code)]));
    let mut text = Element::leaf(name("Text"), reason);
    text.set_attribute(Name::new(ns::XML, "lang"), "en".into());
    let fields = [
        soap(version, "Code", [value].into_iter().chain(subcode)),
        soap(version, "Reason", [text]),
    ];
    soap(version, "Fault", fields.into_iter().chain(detail(name("Detail"))))
}
