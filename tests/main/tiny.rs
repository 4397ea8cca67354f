//! A process that answers a number with a number, whose body each test writes.

use regex::Regex;
use serde_json::Value;

use crate::support::{Project, checkout};

const SHORTHAND: [(&str, &str); 4] = [
    (r"\{(\S+) := (.*?)\}", "<assign><copy><from>$2</from><to>$1</to></copy></assign>"),
    (
        r"\{ask (\w+)\}",
        r#"<invoke partnerLink="$1" operation="ask" inputVariable="in" outputVariable="out"/>"#,
    ),
    (r"\{(if|while) (.*?)\}", "<$1><condition>$2</condition>"),
    (r"\{wait (\w+)\}", "<wait><for>'$1'</for></wait>"),
];

fn process(body: &str) -> String {
    let expand = |text: String, (short, long): &(&str, &str)| {
        Regex::new(short).unwrap().replace_all(&text, *long).into()
    };
    let frame = std::fs::read_to_string(checkout("tests/tiny/tiny.bpel")).unwrap();
    frame.replace("<!-- body -->", &SHORTHAND.iter().fold(body.into(), expand))
}

/// A project with this body. Each row is the number sent, the one expected (or `any`), and the
/// initials of the partners that expect a call (or `-`).
pub fn tiny(body: &str, rows: &[&str]) -> Project {
    let project = Project::copy_of(&checkout("tests/tiny"));
    project
        .write("tiny.bpel", process(body))
        .write("tiny.csv", format!("n,expected,calls\n{}\n", rows.join("\n")));
    project
}

impl Project {
    pub fn with_settings(self, more: &str) -> Self {
        self.write("bpelmorph.toml", self.read("bpelmorph.toml") + more);
        self
    }

    /// Analyses variants of a tiny process with these bodies, which must come out the same
    /// without shortcuts. Their ids are `0`, `1` and so on.
    #[track_caller]
    pub fn analyse_variants(&self, bodies: &[&str], options: &str) -> Value {
        for (index, body) in bodies.iter().enumerate() {
            self.write(format!("variants/{index}.bpel"), process(body));
        }
        self.analyse_both_ways(&format!("--mutant-files variants {options}"))
    }

    /// The analysis on the fast path, which must equal that on the plain one.
    #[track_caller]
    pub fn analyse_both_ways(&self, options: &str) -> Value {
        let [fast, plain] =
            ["", "--no-shortcuts"].map(|path| self.json(&format!("analyze . {options} {path}")));
        for (fast, plain) in
            fast["mutants"].as_array().unwrap().iter().zip(plain["mutants"].as_array().unwrap())
        {
            assert_eq!(fast, plain);
        }
        assert_eq!(fast, plain);
        fast
    }
}

/// One field of each mutant, as text.
pub fn each(analysis: &Value, field: &str) -> Vec<String> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    analysis["mutants"].as_array().unwrap().iter().map(|mutant| text(&mutant[field])).collect()
}
