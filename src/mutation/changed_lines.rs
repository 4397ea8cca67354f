//! The lines of the process that a unified diff adds or changes, or that differ from a revision.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::bytes::{Captures, Regex};
use similar::{DiffTag, TextDiff};

use crate::diagnostic::{Diagnostic, Result, SourceFile, read_bytes};
use crate::xml::Document;

pub(super) fn in_diff(path: &Path, process: &SourceFile) -> Result<BTreeSet<usize>> {
    let diff = SourceFile::new(path, String::from_utf8_lossy(&read_bytes(path)?));
    let own_path = process.path.canonicalize().unwrap_or_else(|_| process.path.clone());
    let own_lines: Vec<_> = process.text.lines().collect();
    // Only ASCII is compared, since a diff does not say how it is encoded.
    let ascii = |line: &str| line.trim().chars().filter(char::is_ascii).collect::<String>();
    let (mut changed, mut is_ours) = (BTreeSet::new(), None);
    let (mut number, mut left) = (0, 0);
    for (line, &start) in diff.text.lines().zip(diff.line_starts()) {
        if left > 0 && !line.starts_with(['-', '\\']) {
            if let (Some(added), Some(true)) = (line.strip_prefix('+'), is_ours) {
                if own_lines.get(number - 1).map(|own| ascii(own)) != Some(ascii(added)) {
                    let message =
                        format!("this is not line {number} of {}", process.path.display());
                    let error = diff.place(start..start + line.len()).error(message);
                    return Err(error.help("give a diff whose new side is the process as it is"));
                }
                changed.insert(number);
            }
            (number, left) = (number.saturating_add(1), left - 1);
        } else if let Some(name) = line.strip_prefix("+++ ") {
            is_ours = Some(names(&file_name(name), &own_path));
        } else if let Some(hunk) = new_side(line) {
            (number, left) = hunk;
        }
    }
    if is_ours.is_none() && !diff.text.trim().is_empty() && !diff.text.starts_with("diff ") {
        let error = diff.place(0..0).error("this is not a unified diff");
        return Err(error.help("write it with `git diff` or `diff -u`"));
    }
    Ok(changed)
}

/// The first line and the length of a hunk's new side, from its header `@@ -1,2 +3,4 @@`.
fn new_side(header: &str) -> Option<(usize, usize)> {
    let range = header.strip_prefix("@@ -")?.split(' ').nth(1)?.strip_prefix('+')?;
    let (start, length) = range.split_once(',').unwrap_or((range, "1"));
    Some((start.parse::<usize>().ok()?.max(1), length.parse().ok()?))
}

/// The path in a `+++` line, which may be followed by a date, or quoted with octal escapes.
fn file_name(header: &str) -> PathBuf {
    let name = header.split('\t').next().unwrap_or(header).trim().trim_matches('"');
    let escape = Regex::new(r"\\([0-3][0-7]{2})").expect("the pattern is valid");
    let byte =
        |digits: &Captures| [digits[1].iter().fold(0, |sum, digit| sum * 8 + (digit - b'0'))];
    String::from_utf8_lossy(&escape.replace_all(name.as_bytes(), byte)).into_owned().into()
}

/// Whether a diff's path, with or without its first folder (git's `b/`), names the file.
fn names(path: &Path, file: &Path) -> bool {
    let inner: PathBuf = path.components().skip(1).collect();
    file.ends_with(path)
        || inner.file_name().is_some() && file.ends_with(inner)
        || path.canonicalize().is_ok_and(|path| path == file)
}

pub(super) fn since(revision: &str, process: &SourceFile) -> Result<BTreeSet<usize>> {
    let git = |arguments: &[&str]| {
        let folder = process.path.parent().unwrap_or(Path::new(""));
        let output = Command::new("git").arg("-C").arg(folder).args(arguments).output();
        output.map_err(|cause| Diagnostic::new(format!("cannot run git: {cause}")))
    };
    let commit =
        git(&["rev-parse", "--verify", "--end-of-options", &format!("{revision}^{{commit}}")])?;
    if !commit.status.success() {
        let reason = String::from_utf8_lossy(&commit.stderr);
        return Err(Diagnostic::new(format!("git cannot find `{revision}`: {}", reason.trim()))
            .help("name a commit, branch or tag of the repository that holds the process"));
    }
    let name = process.path.file_name().unwrap_or_default().to_string_lossy();
    let object = format!("{}:./{name}", String::from_utf8_lossy(&commit.stdout).trim());
    // If the process was absent or malformed then, all of it counts as changed.
    let old = Document::decode(&process.path, &git(&["cat-file", "blob", &object])?.stdout);
    let old: Vec<_> = old.iter().flat_map(|old| old.file().text.lines()).collect();
    let new: Vec<_> = process.text.lines().collect();
    let diff = TextDiff::from_slices(&old, &new);
    let changes = diff.ops().iter().filter(|change| change.tag() != DiffTag::Equal);
    Ok(changes.flat_map(|change| change.new_range()).map(|index| index + 1).collect())
}
