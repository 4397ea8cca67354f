//! Static analysis, under the standard's rule numbers and a few names of our own.
//!
//! A message holds no line number and nothing incidental, so that rule and message together
//! identify a problem in a process and in its mutants.

mod change;
mod contracts;
mod data;
mod expressions;
mod links;
mod messages;
mod scopes;
mod starts;
mod structure;

use std::fmt::Display;

use itertools::Itertools;

pub use change::Baseline;

use super::{Process, is_scope, walk};
use crate::diagnostic::{Diagnostic, Result};
use crate::xml::Tag;

/// Every problem of a process, then those of its imports, in the order of their lines.
pub fn check(process: &Process) -> Vec<Diagnostic> {
    let mut checker = Checker::new(process);
    checker.whole_process();
    checker.imported_definitions();
    let position = |found: &Diagnostic| {
        let place = found.place.as_ref()?;
        let path = &place.file.path;
        Some((*path != process.document.file().path, path.clone(), place.span.start))
    };
    let sorted = checker.found.into_iter().sorted_by_cached_key(position);
    sorted.unique_by(|found| (position(found), found.rule, found.message.clone())).collect()
}

struct Checker<'a> {
    process: &'a Process,
    found: Vec<Diagnostic>,
}

impl<'a> Checker<'a> {
    fn new(process: &'a Process) -> Self {
        Self { process, found: Vec::new() }
    }

    fn whole_process(&mut self) {
        self.subtree(self.process.root());
        self.links(self.process.root());
        self.start_activities();
        self.exchanges();
    }

    fn subtree(&mut self, top: Tag<'a>) {
        for tag in walk(top) {
            self.tag(tag);
            if is_scope(tag) {
                self.scope_names(tag);
            }
        }
    }

    /// The rules that look only at a tag, at what is close below it, and upwards.
    fn tag(&mut self, tag: Tag<'a>) {
        self.structure(tag);
        self.scoping(tag);
        self.messaging(tag);
        self.data(tag);
        self.expression(tag);
        self.late_start(tag);
    }

    fn report(&mut self, rule: &'static str, tag: Tag, message: impl Display) {
        self.found.push(tag.error(message).rule(rule));
    }

    /// The value, or else notes the error. One with no rule is about a missing or bad attribute.
    fn keep<T>(&mut self, result: Result<T>) -> Option<T> {
        let with_rule =
            |error: Diagnostic| if error.rule.is_some() { error } else { error.rule("SCHEMA") };
        result.map_err(|error| self.found.push(with_rule(error))).ok()
    }

    /// Reports each tag that repeats the value of an earlier one's attribute.
    fn unique<'t>(
        &mut self,
        rule: &'static str,
        tags: impl Iterator<Item = Tag<'t>>,
        attribute: &str,
    ) {
        for tag in repeats(tags, |tag| tag.attribute(attribute)) {
            let (kind, name) = (tag.local(), tag.attribute(attribute).unwrap_or_default());
            self.report(rule, tag, format!("there is already a `{kind}` named `{name}` here"));
        }
    }
}

/// The items whose key, if they have one, is that of an earlier item.
fn repeats<T: Copy, K: std::hash::Hash + Eq>(
    items: impl Iterator<Item = T>,
    key: impl Fn(T) -> Option<K>,
) -> impl Iterator<Item = T> {
    let mut seen = foldhash::HashSet::default();
    items.filter(move |item| key(*item).is_some_and(|key| !seen.insert(key)))
}

fn has(tag: Tag, attribute: &str) -> bool {
    tag.attribute(attribute).is_some()
}

/// How many of these attributes a tag has.
fn count_of(tag: Tag, attributes: &[&str]) -> usize {
    attributes.iter().filter(|attribute| has(tag, attribute)).count()
}
