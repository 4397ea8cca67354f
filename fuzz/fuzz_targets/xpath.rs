#![no_main]

use bpelmorph::xml::Element;
use bpelmorph::xpath::{NoHost, Prefixes, XPath};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let tree =
        Element::parse(r#"<a xmlns:p="urn:p" n="1"><p:b>2</p:b>é<c><!--d--></c></a>"#).unwrap();
    match XPath::parse(text, &mut Prefixes(tree.namespaces())) {
        Ok(path) => drop(path.text(&NoHost, Some(&tree))),
        Err(error) => assert!(text.get(error.span).is_some()),
    }
});
