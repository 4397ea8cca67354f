#![no_main]

use bpelmorph::velocity::{Mode, Template, Value, Variables};
use bpelmorph::xml::Element;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let scope = Variables::from([
        ("s".into(), Value::String("R&D é".into())),
        ("n".into(), Value::Integer(7)),
        ("l".into(), Value::list([Value::Float(1.5), Value::Text("<b/>".into())])),
        ("request".into(), Value::Node(Element::parse("<a n='1'><b>2</b></a>").unwrap().into())),
    ]);
    let expand = |template: Template| template.render(&scope, Mode::Xml).and(template.run(&scope));
    if let Err(error) = Template::parse(text).and_then(expand) {
        assert!(text.get(error.span).is_some());
    }
});
