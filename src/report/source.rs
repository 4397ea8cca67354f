//! Positions, snippets and diffs in the stored text of a process.

use std::ops::Range;
use std::sync::Arc;

use similar::{ChangeTag, TextDiff};

use super::wording::counted;
use crate::diagnostic::SourceFile;
use crate::results::Outline;

type Changes = [(Range<usize>, String)];

/// The unchanged lines shown around a change.
const CONTEXT: usize = 2;
/// The most removed, or added, lines that a diff shows in a row.
const LONGEST_RUN: usize = 12;
/// The most characters that a diff shows of one line.
const LONGEST_LINE: usize = 400;

pub struct Source(Arc<SourceFile>);

impl Source {
    pub fn of(outline: &Outline) -> Self {
        Self(SourceFile::new(&outline.file, &outline.text))
    }

    /// The bytes of these lines, counted from 1, with their line ends.
    fn span_of(&self, first: usize, last: usize) -> Range<usize> {
        let start = |index| self.0.line_starts().get(index).copied().unwrap_or(self.0.text.len());
        start(first.max(1) - 1)..start(last)
    }

    /// Line and column from 1, the column in UTF-16 units as editors count it.
    pub fn position(&self, offset: usize) -> (usize, usize) {
        let line = self.0.line(offset);
        (line, self.0.text[self.span_of(line, line).start..offset].encode_utf16().count() + 1)
    }

    pub fn text(&self, span: Range<usize>) -> &str {
        &self.0.text[span]
    }

    /// The changes as one: the bytes from the first to the last, and what replaces them.
    /// With no changes, it is the given line left as it is.
    pub fn joined(&self, changes: &Changes, line: usize) -> (Range<usize>, String) {
        let (Some((first, _)), Some((last, _))) = (changes.first(), changes.last()) else {
            let span = self.span_of(line, line);
            return (span.clone(), self.text(span).into());
        };
        let (mut replacement, mut done) = (String::new(), first.start);
        for (span, text) in changes {
            replacement.extend([self.text(done..span.start), text]);
            done = span.end;
        }
        (first.start..last.end, replacement)
    }

    /// The lines of a diff. Each starts with `-`, `+`, a space, or `@` where lines are left out.
    pub fn diff(&self, changes: &Changes, line: usize) -> Vec<String> {
        let (span, replacement) = self.joined(changes, line);
        let first = self.0.line(span.start).saturating_sub(CONTEXT).max(1);
        let shown = self.span_of(first, self.0.line(span.end) + CONTEXT);
        let after =
            [self.text(shown.start..span.start), &replacement, self.text(span.end..shown.end)]
                .concat();
        let diff = TextDiff::from_lines(self.text(shown), after.as_str());
        let mut lines = Vec::new();
        for hunk in diff.grouped_ops(CONTEXT) {
            lines.push(format!("@ line {}", first + hunk[0].old_range().start));
            let changes: Vec<_> = hunk.iter().flat_map(|op| diff.iter_changes(op)).collect();
            for run in changes.chunk_by(|a, b| a.tag() == b.tag()) {
                let sign = match run[0].tag() {
                    ChangeTag::Delete => '-',
                    ChangeTag::Insert => '+',
                    ChangeTag::Equal => ' ',
                };
                let texts = run.iter().take(LONGEST_RUN).map(|change| change.value().trim_end());
                lines.extend(texts.map(|text| format!("{sign}{text:.LONGEST_LINE$}")));
                let hidden = run.len().saturating_sub(LONGEST_RUN);
                lines.extend(
                    (hidden > 0).then(|| format!("@ and {}", counted(hidden, "more line"))),
                );
            }
        }
        dedent(lines)
    }
}

/// Takes off the indentation that all the lines of code share.
fn dedent(mut lines: Vec<String>) -> Vec<String> {
    let is_code = |line: &String| !line.starts_with('@') && line.len() > 1;
    let indent = |line: &String| line[1..].len() - line[1..].trim_start_matches([' ', '\t']).len();
    let shared = lines.iter().filter(|line| is_code(line)).map(indent).min().unwrap_or(0);
    lines
        .iter_mut()
        .filter(|line| is_code(line))
        .for_each(|line| line.replace_range(1..1 + shared, ""));
    lines
}
