use std::sync::Arc;

use super::*;
use crate::wsdl::Operation;
use crate::wsdl::tests::{contracts, name};

fn operation() -> Arc<Operation> {
    let contracts = contracts(
        r#"<message name="M"><part name="a" type="x:int"/><part name="b" element="t:e"/></message>
        <message name="F"><part name="p" element="t:error"/></message>
        <portType name="P"><operation name="o"><input message="t:M"/><output message="t:M"/>
            <fault name="first" message="t:F"/><fault name="second" message="t:F"/></operation></portType>"#,
    );
    contracts.port_types[&name("P")].operations[0].clone()
}

fn tree(children: &str) -> Element {
    Element::parse(&format!(r#"<literalData xmlns:t="urn:t">{children}</literalData>"#)).unwrap()
}

const WHOLE: &str = "<a>1</a><t:e>2</t:e>";

#[test]
fn parts_are_found_however_clients_write_them() {
    for (style, sent) in [
        (Style::Document, WHOLE),
        (Style::Document, " <e>2</e> <t:anything>1</t:anything>"),
        (Style::Rpc, "<b><t:e>2</t:e></b><a>1</a>"),
        (Style::Rpc, "<t:a>1</t:a><e>2</e><extra/>"),
    ] {
        let message = to_message(tree(sent), &Headers::default(), &operation().input, style);
        assert_eq!(message, tree(WHOLE), "{sent}");
    }
}

#[test]
fn a_missing_part_stays_uninitialised_and_is_not_sent() {
    let message = &operation().input;
    let data = to_message(tree("<t:e/><other/>"), &Headers::default(), message, Style::Rpc);
    assert!(matches!(data.children(), [Node::Text(_), Node::Element(_)]));
    assert_eq!(to_literal(data, message, Style::Rpc), tree("<b><t:e/></b>"));
}

#[test]
fn an_ordinary_message_is_not_copied() {
    let (whole, message) = (tree(WHOLE), &operation().input);
    assert!(to_message(whole.clone(), &Headers::default(), message, Style::Document).is(&whole));
    assert!(to_literal(whole.clone(), message, Style::Document).is(&whole));
}

#[test]
fn a_header_part_travels_apart_and_comes_back() {
    let (layout, message) =
        (Layout { header_parts: vec![1], ..Layout::default() }, &operation().input);
    let Envelope { headers, payload } = to_envelope(tree(WHOLE), message, &layout);
    assert_eq!(payload.view(), tree("<a>1</a>"));
    assert_eq!(to_message(payload.view(), &headers, message, Style::Document), tree(WHOLE));
}

#[test]
fn a_partners_fault_is_named_by_its_detail_and_then_its_code() {
    for (code, detail, expected) in [
        ("any", "<t:error/>", "first"),
        ("second", "<t:error/>", "second"),
        ("any", "<t:undeclared/>", "undeclared"),
        ("any", "", "any"),
    ] {
        let fault = Fault { code: name(code), reason: "".into(), detail: tree(detail) };
        assert_eq!(fault.in_process(&operation()).0, name(expected));
    }
}

#[test]
fn envelopes_read_back_as_written_in_both_versions() {
    let data = Envelope {
        headers: tree("<t:h/>").elements().cloned().collect(),
        payload: Payload::Data(tree(WHOLE)),
    };
    let declared = Fault::of_process(name("first"), Some(&tree("<t:error>R&amp;D</t:error>")));
    for envelope in [data, declared.into(), Fault::client("a < b").into()] {
        for version in [Version::Soap11, Version::Soap12] {
            assert_eq!(
                read(write(&envelope, version, None).as_bytes()).unwrap(),
                (envelope.clone(), version)
            );
        }
    }
}

#[test]
fn rpc_parts_stay_unqualified_inside_their_wrapper() {
    let bytes = write(&tree(WHOLE).into(), Version::Soap11, Some(name("o")));
    let body = read(bytes.as_bytes()).unwrap().0.payload.view();
    assert_eq!(body, tree(&format!("<t:o>{WHOLE}</t:o>")));
    assert_eq!(unwrap(&body), tree(WHOLE));
}
