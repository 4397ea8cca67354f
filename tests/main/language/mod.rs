//! Loading, static rules and proofs, on a process that prices an order and replies with `$x`.

mod loading;
mod proofs;
mod rules;

use std::path::Path;
use std::sync::LazyLock;

use bpelmorph::bpel::Process;
use bpelmorph::diagnostic::{Result, SourceFile};
use bpelmorph::xml::Document;
use regex::Regex;

use crate::support::checkout;

static SHORTHAND: LazyLock<[(Regex, &str); 8]> = LazyLock::new(|| {
    [
        (r"#(\w+)", "$$in.body/s:$1"),
        (r"\{([^\s{}]+) := (.*?)\}", "<assign><copy><from>$2</from><to>$1</to></copy></assign>"),
        (r"\{(if|while) (.*?)\}", "<$1><condition>$2</condition>"),
        (r"\{ask\}", r#"<invoke partnerLink="supplier" operation="buy" inputVariable="in" outputVariable="out"/>"#),
        (r"\{(catch|throw) (\S+?)\}", r#"<$1 faultName="$2">"#),
        (r"\{link (\w+)\}", r#"<link name="$1"/>"#),
        (r"\{from (\w+)\}", r#"<sources><source linkName="$1"/></sources>"#),
        (r"\{to (\w+)\}", r#"<targets><target linkName="$1"/></targets>"#),
    ]
    .map(|(short, long)| (Regex::new(short).unwrap(), long))
});

/// The text of the process with this body.
fn text(body: &str) -> String {
    let body = SHORTHAND
        .iter()
        .fold(body.to_owned(), |text, (short, long)| short.replace_all(&text, *long).into());
    std::fs::read_to_string(checkout("tests/language/shop.bpel"))
        .unwrap()
        .replace("<!-- body -->", &body)
}

fn parse_in(folder: &Path, text: &str) -> Document {
    Document::parse(SourceFile::new(folder.join("shop.bpel"), text)).unwrap()
}

fn parse(text: &str) -> Document {
    parse_in(&checkout("tests/language"), text)
}

fn load(text: &str) -> Result<Process> {
    Process::new(parse(text), None)
}
