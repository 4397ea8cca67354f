use bpelmorph::bpel::{Dialect, Process};

use super::{load, parse_in, text};
use crate::support::{Project, checkout};

#[test]
fn what_cannot_run_is_refused_by_name_and_line() {
    let body = "<!-- body -->";
    let cases = [
        (
            "http://docs.oasis-open.org/wsbpel/2.0/process/executable",
            "http://schemas.xmlsoap.org/ws/2003/03/business-process/",
            "BPEL4WS 1.1",
            1,
        ),
        ("process/executable", "process/abstract", "abstract", 1),
        (
            "name=\"Shop\"",
            "queryLanguage=\"urn:oasis:names:tc:wsbpel:2.0:sublang:xquery1.0\"",
            "XQuery",
            1,
        ),
        ("shop.wsdl", "gone.wsdl", "gone.wsdl", 4),
        (
            "<import",
            "<extensions><extension namespace=\"urn:x\" mustUnderstand=\"yes\"/></extensions><import",
            "urn:x",
            4,
        ),
        ("s:order", "t:order", "prefix `t`", 10),
        (body, "<wait><for>$in.body/t:count</for></wait>", "prefix `t`", 19),
        (
            body,
            "<empty xmlns:x='http://schemas.oracle.com/bpel/extension' x:skipCondition='true()'/>",
            "skipCondition",
            19,
        ),
        (body, "<wait><for xmlns:j=\"java://Clock\">j:now()</for></wait>", "Java call", 19),
        (body, "<extensionActivity><s:peopleActivity/></extensionActivity>", "human task", 19),
        (body, "<extensionActivity><s:bake/></extensionActivity>", "`bake`", 19),
    ];
    for (old, new, words, line) in cases {
        let refusal = load(&text(body).replacen(old, new, 1)).err().expect(words);
        assert!(refusal.message.contains(words), "{refusal}");
        assert_eq!(refusal.place.as_ref().unwrap().line(), line, "{refusal}");
    }
}

#[test]
fn the_strongest_evidence_gives_the_dialect() {
    let (editor, extension) = (
        "<empty xmlns:n='http://xml.netbeans.org/x'/>",
        "<empty xmlns:o='http://schemas.oracle.com/bpel/extension'/>",
    );
    let cases = [
        ("", "notes.txt", "fixed", None, Dialect::Standard),
        (editor, "notes.txt", "fixed", None, Dialect::OpenEsb),
        (&format!("{editor}{extension}"), "notes.txt", "fixed", None, Dialect::Oracle),
        (extension, "deploy.xml", "fixed", None, Dialect::Ode),
        (extension, "deploy.xml", "activebpel", None, Dialect::ActiveBpel),
        (extension, "deploy.xml", "activebpel", Some(Dialect::Standard), Dialect::Standard),
    ];
    for (body, file, put_type, chosen, expected) in cases {
        let project = Project::copy_of(&checkout("tests/language"));
        let document = parse_in(&project.write(file, "<deploy/>").path(""), &text(body));
        assert_eq!(Process::new(document, chosen).unwrap().deployed_to(put_type).dialect, expected);
    }
}
