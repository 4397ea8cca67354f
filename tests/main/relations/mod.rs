//! Metamorphic relations, through the binary.

mod commands;
mod groups;
mod mistakes;
mod outside;

use toml::{Table, Value};

use crate::support::{Project, checkout};

/// A subject of the corpora, whose relations give way to these additions to its settings.
fn subject(name: &str, additions: &str) -> Project {
    let project = Project::corpus(name);
    let mut settings: Table = project.read("bpelmorph.toml").parse().unwrap();
    settings.remove("relation");
    for (key, value) in additions.parse::<Table>().unwrap() {
        match (settings.get_mut(&key), value) {
            (Some(Value::Table(section)), Value::Table(more)) => section.extend(more),
            (_, value) => drop(settings.insert(key, value)),
        }
    }
    project.write("bpelmorph.toml", settings.to_string());
    project
}

fn loan(additions: &str) -> Project {
    subject("loan-approval", additions)
}

/// A relation whose one follow-up is `next`.
fn relation(when: &str, changes: &str, expect: &str) -> String {
    format!(
        "[[relation]]\nname = 'r'\nwhen = \"{when}\"\nfollow-ups.next = {{ {changes} }}\nexpect = \"{expect}\"\n"
    )
}

/// How many groups are satisfied, violated and broken.
fn counts(project: &Project, arguments: &str) -> [u64; 3] {
    let outcome = project.run(&format!("test {arguments} --format json"));
    assert_ne!(outcome.status, Some(2), "{}", outcome.stderr);
    ["satisfied", "violated", "broken"].map(|it| outcome.json()["groups"][it].as_u64().unwrap())
}

#[test]
fn the_examples_in_the_docs_hold_and_test_something() {
    let pages = ["docs/relations.md", "docs/settings.md"];
    let text = pages.map(|page| std::fs::read_to_string(checkout(page)).unwrap()).concat();
    let examples: Vec<_> = text.split("```toml\n# corpora/").skip(1).collect();
    assert!(examples.len() > 10);
    for example in examples {
        let (name, additions) = example.split("```").next().unwrap().split_once('\n').unwrap();
        let outcome = subject(name, additions).run("test . --format json").exits(0);
        assert!(!outcome.stderr.contains("tests nothing"), "{}", outcome.stderr);
        assert_eq!(outcome.json()["groups"]["satisfied"] != 0, additions.contains("[[relation]]"));
    }
}
