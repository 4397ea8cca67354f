//! The results of `test`, for a terminal and as the files that other tools read.

mod bpelunit;
mod junit;

use itertools::Itertools;

use super::Folder;
use super::wording::counted;
use crate::diagnostic::{Result, brief};
use crate::results::{GroupCounts, TestFailure, TestResult, Testing, Waypoint};
use crate::suite::Verdict;

pub const TESTING_FILES: &[&str] = &["junit.xml", "bpelunit.xml"];

/// How many failures a terminal shows in full, and how many more it lists.
const SHOWN: usize = 3;
const LISTED: usize = 10;
/// How much of the end of a path it shows.
const SHOWN_WAYPOINTS: usize = 15;
const WIDTH: usize = 300;

pub fn write_testing(out: &Folder, testing: &Testing) -> Result<()> {
    out.write_with(TESTING_FILES[0], |file| junit::write(testing, file))?;
    out.write_with(TESTING_FILES[1], |file| bpelunit::write(testing, file))
}

pub fn testing_text(testing: &Testing) -> String {
    let title = |test: &TestResult| format!("{}: {}", test.status, brief(&test.name, WIDTH));
    let failures = testing.failures().collect_vec();
    let mut blocks = Vec::new();
    for (test, failure) in failures.iter().take(SHOWN) {
        let lines = details(failure, SHOWN_WAYPOINTS).into_iter().map(|line| format!("\n  {line}"));
        blocks.push(title(test) + &lines.collect::<String>());
    }
    let listed = failures.iter().skip(SHOWN).take(LISTED);
    let listed = listed
        .map(|(test, failure)| format!("{}: {}", title(test), brief(&headline(failure), WIDTH)));
    let unlisted =
        failures.len().checked_sub(SHOWN + LISTED + 1).map(|more| format!("and {} more", more + 1));
    blocks.push(listed.chain(unlisted).join("\n"));
    for relation in &testing.relations {
        let title =
            format!("relation {}: {}", brief(&relation.name, WIDTH), groups(&relation.groups));
        blocks.extend(
            relation
                .example
                .iter()
                .map(|example| format!("{title}\n{}", example.to_string().trim_end())),
        );
    }
    blocks.push(summary(testing));
    blocks.iter().filter(|block| !block.is_empty()).join("\n\n")
}

fn summary(testing: &Testing) -> String {
    let count = |verdict| testing.tests.iter().filter(|test| test.status == verdict).count();
    let [passed, failed, errors] = [Verdict::Passed, Verdict::Failed, Verdict::Error].map(count);
    let dialect = testing.dialect.iter().map(|dialect| format!("dialect: {dialect}"));
    let tests = format!("tests: {passed} passed, {failed} failed, {}", counted(errors, "error"));
    let groups =
        (!testing.relations.is_empty()).then(|| format!("groups: {}", groups(&testing.groups)));
    dialect.chain([tests]).chain(groups).join("\n")
}

fn groups(GroupCounts { satisfied, violated, broken }: &GroupCounts) -> String {
    format!("{satisfied} satisfied, {violated} violated, {broken} broken")
}

/// A failure in one sentence.
fn headline(failure: &TestFailure) -> String {
    match failure.expected.as_ref().zip(failure.actual.as_ref()) {
        Some((expected, actual)) => {
            format!("{}: expected {expected}, got {actual}", failure.message)
        }
        None => failure.message.clone(),
    }
}

/// A failure in lines, with at most this many of the last waypoints.
fn details(failure: &TestFailure, most: usize) -> Vec<String> {
    let TestFailure { message, expected, actual, file, line, path, notes } = failure;
    let mut lines = vec![format!("{file}:{line}: {}", brief(message, WIDTH))];
    lines.extend(expected.iter().map(|value| format!("expected: {}", brief(value, WIDTH))));
    lines.extend(actual.iter().map(|value| format!("actual:   {}", brief(value, WIDTH))));
    let omitted = path.len().saturating_sub(most);
    lines.extend((!path.is_empty()).then(|| "path of the process:".into()));
    lines.extend((omitted > 0).then(|| format!("  ({} before these)", counted(omitted, "step"))));
    lines.extend(path[omitted..].iter().map(|Waypoint { line, what, times }| {
        let times = if *times > 1 { format!(" ({times} times)") } else { String::new() };
        format!("  line {line:<4} {}{times}", brief(what, WIDTH))
    }));
    lines.extend(notes.iter().map(|note| format!("note: {note}")));
    lines
}
