use super::*;
use crate::diagnostic::SourceFile;
use crate::files::tests::project;

fn wsdl(namespace: &str, body: &str) -> String {
    format!(
        r#"<definitions targetNamespace="{namespace}" xmlns="{}" xmlns:x="{}" xmlns:t="urn:t"
            xmlns:s="http://schemas.xmlsoap.org/wsdl/soap/" xmlns:s2="http://schemas.xmlsoap.org/wsdl/soap12/"
            xmlns:old="http://schemas.xmlsoap.org/ws/2003/05/partner-link/">{body}</definitions>"#,
        ns::WSDL,
        ns::XSD
    )
}

fn xsd(attributes: &str, body: &str) -> String {
    format!(r#"<schema {attributes} xmlns="{}">{body}</schema>"#, ns::XSD)
}

fn load(imports: &str, files: &[(&str, &str)]) -> Contracts {
    let folder = project(files);
    let text = format!(
        r#"<process xmlns="{}" xmlns:t="urn:t" xmlns:ora="http://schemas.oracle.com/bpel/extension">{imports}</process>"#,
        ns::BPEL
    );
    let process = Document::parse(SourceFile::new(folder.path().join("p.bpel"), text)).unwrap();
    Contracts::imported_by(process.root(), &Files::new(folder.path()))
}

/// The contracts of one WSDL for `urn:t`, which has the prefix `t`.
pub fn contracts(body: &str) -> Contracts {
    load(r#"<import location="t.wsdl"/>"#, &[("t.wsdl", &wsdl("urn:t", body))])
}

pub fn name(local: &str) -> Name {
    Name::new("urn:t", local)
}

const PORT_TYPE: &str = r#"
    <message name="M"><part name="a" type="x:int"/><part name="h" element="t:h"/></message>
    <portType name="P">
        <operation name="ask"><input message="t:M"/><output message="t:M"/></operation>
        <operation name="tell"><output message="t:M"/></operation>
    </portType>"#;

#[test]
fn imports_are_followed_through_cycles_namespaces_and_chameleons() {
    let contracts = load(
        r#"<import namespace="urn:a"/>"#,
        &[
            ("deep/a.wsdl", &wsdl("urn:a", r#"<import location="../b.wsdl"/>"#)),
            (
                "b.wsdl",
                &wsdl(
                    "urn:b",
                    r#"<import location="deep/a.wsdl"/><types><x:schema><x:import namespace="urn:t"/></x:schema></types>"#,
                ),
            ),
            ("t.xsd", &xsd(r#"targetNamespace="urn:t""#, r#"<include schemaLocation="one.xsd"/>"#)),
            ("one.xsd", &xsd("", r#"<include schemaLocation="two.xsd"/>"#)),
            ("two.xsd", &xsd("", r#"<include schemaLocation="one.xsd"/><element name="e"/>"#)),
            ("unused.wsdl", &wsdl("urn:unused", "")),
        ],
    );
    assert_eq!(
        (contracts.documents.len(), contracts.imports.len(), contracts.problems.len()),
        (5, 1, 0)
    );
    assert!(contracts.schema.element(name("e")).is_some());
    assert!(contracts.schema.element(Name::unqualified("e")).is_none());
}

#[test]
fn every_unusable_import_is_reported() {
    let imports = r#"<import location="bad.wsdl"/><import location="page.wsdl"/><import location="gone.wsdl"/>"#;
    let problems = load(imports, &[("bad.wsdl", "<a>"), ("page.wsdl", "<html/>")]).problems;
    assert_eq!(problems.len(), 3);
    for (problem, part) in problems.iter().zip(["malformed", "neither WSDL", "gone.wsdl"]) {
        assert!(problem.message.contains(part) && problem.place.is_some(), "{problem}");
    }
}

#[test]
fn a_dangling_reference_spoils_only_its_own_definition() {
    let contracts = contracts(&format!(
        r#"{PORT_TYPE}<message name="M"/><binding name="B" type="t:Q"/>
        <old:partnerLinkType name="L"><old:role name="r"><old:portType name="t:P"/></old:role></old:partnerLinkType>"#
    ));
    assert_eq!(contracts.flaws.len(), 1);
    assert_eq!(contracts.definitions("message").count(), 2);
    let port_type = &contracts.partner_link_types[&name("L")].role("r").unwrap().port_type;
    assert_eq!((port_type.operations.len(), port_type.output_first.len()), (1, 1));
    assert_eq!(port_type.operations[0].input.parts.len(), 2);
}

#[test]
fn the_soap_11_port_says_how_an_operation_travels() {
    let contracts = contracts(&format!(
        r#"{PORT_TYPE}<binding name="New" type="t:P"><s2:binding/></binding>
        <binding name="Old" type="t:P"><s:binding style="rpc"/><operation name="ask"><s:operation soapAction="go"/>
            <input><s:body namespace="urn:body"/><s:header message="t:M" part="h"/></input></operation></binding>
        <service name="S"><port name="new" binding="t:New"/><port name="old" binding="t:Old"><s:address location="here"/></port></service>"#
    ));
    assert_eq!(contracts.ports(name("P"))[0].address, "here");
    let bound = contracts.bound(&contracts.port_types[&name("P")].operations[0]);
    assert_eq!((&*bound.action, &*bound.input.header_parts), ("go", &[1][..]));
    assert_eq!(bound.input.wrapper, Some(Name::new("urn:body", "ask")));
    assert_eq!(bound.output.wrapper, Some(name("askResponse")));
}

#[test]
fn an_oracle_process_need_not_import_its_partner_link_types() {
    let links = r#"<partnerLinks><partnerLink partnerLinkType="t:L"/></partnerLinks>"#;
    let wrapper = wsdl("urn:t", r#"<old:partnerLinkType name="L"/>"#);
    let contracts = load(links, &[("a.wsdl", &wsdl("urn:t", "")), ("b.wsdl", &wrapper)]);
    assert!(contracts.partner_link_types.contains_key(&name("L")));
    assert_eq!(contracts.documents.len(), 1);
}

#[test]
fn oracles_runtime_fault_needs_no_file() {
    let process = r#"<import namespace="http://schemas.oracle.com/bpel/extension" location="oramds:/soa/shared/bpel/RuntimeFault.wsdl"/>
        <variables><variable name="f" messageType="ora:RuntimeFaultMessage"/></variables>"#;
    let contracts = load(process, &[]);
    let message = Name::new(ORACLE_EXTENSION, "RuntimeFaultMessage");
    assert!(contracts.problems.is_empty());
    assert!(contracts.messages[&message].part("summary").is_some());
}
