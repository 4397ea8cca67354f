//! JUnit XML: a case for each test, and one for each relation.

use std::io::{self, Write};

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::{details, groups, headline};
use crate::results::{GroupCounts, RelationResult, TestResult, Testing};
use crate::suite::Verdict;

pub fn write(testing: &Testing, out: &mut dyn Write) -> io::Result<()> {
    let mut report = Report::new(&testing.suite);
    let relations = format!("{} relations", testing.suite);
    report.add_test_suite(suite(&testing.suite, testing.tests.iter().map(of_test)));
    if !testing.relations.is_empty() {
        report.add_test_suite(suite(&relations, testing.relations.iter().map(of_relation)));
    }
    report.serialize(out).map_err(io::Error::other)
}

fn suite(name: &str, cases: impl Iterator<Item = TestCase>) -> TestSuite {
    let mut suite = TestSuite::new(name);
    for mut case in cases {
        case.set_classname(name);
        suite.add_test_case(case);
    }
    suite
}

fn of_test(test: &TestResult) -> TestCase {
    let status = test.failure.as_ref().map_or_else(TestCaseStatus::success, |failure| {
        unsuccessful(
            test.status == Verdict::Failed,
            headline(failure),
            details(failure, usize::MAX).join("\n"),
        )
    });
    TestCase::new(&test.name, status)
}

fn of_relation(relation: &RelationResult) -> TestCase {
    let GroupCounts { satisfied, violated, .. } = relation.groups;
    let status = match &relation.example {
        Some(example) => unsuccessful(violated > 0, groups(&relation.groups), example.to_string()),
        None if satisfied == 0 => TestCaseStatus::skipped(),
        None => TestCaseStatus::success(),
    };
    TestCase::new(&relation.name, status)
}

fn unsuccessful(is_failure: bool, message: String, description: String) -> TestCaseStatus {
    let kind = if is_failure { NonSuccessKind::Failure } else { NonSuccessKind::Error };
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(message).set_description(description);
    status
}
