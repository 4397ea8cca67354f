//! Errors and warnings, with the place in a user's file that they are about.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use itertools::Itertools;

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

/// The largest file that is read, in bytes.
pub const MAX_FILE_SIZE: u64 = 64 << 20;

/// Reads a user's file, refusing one over [`MAX_FILE_SIZE`].
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let unreadable = |cause| Diagnostic::io("read", path, cause);
    if path.metadata().map_err(unreadable)?.len() > MAX_FILE_SIZE {
        let limit = MAX_FILE_SIZE >> 20;
        let message = format!("{} is over the limit of {limit} MiB", path.display());
        return Err(Diagnostic::new(message).help("split the file into smaller ones"));
    }
    std::fs::read(path).map_err(unreadable)
}

/// The decoded text of a file. Spans are byte ranges of this text.
#[derive(Debug)]
pub struct SourceFile {
    pub path: PathBuf,
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl SourceFile {
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { path: path.into(), text: text.into(), line_starts: OnceLock::new() })
    }

    /// Reads a file that is not XML: UTF-8, or whatever its byte-order mark says.
    pub fn read(path: &Path) -> Result<Arc<Self>> {
        let bytes = read_bytes(path)?;
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let file = Self::new(path, text);
        match file.text.find(char::REPLACEMENT_CHARACTER).filter(|_| malformed) {
            None => Ok(file),
            Some(at) => Err(file
                .place(at..at)
                .error("this file is not UTF-8 text")
                .help("save it as UTF-8")),
        }
    }

    /// The line that holds a byte, counted from 1.
    pub fn line(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset)
    }

    /// The offset at which each line starts. LF, CRLF and a lone CR each end a line.
    pub fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let ends = self.text.match_indices(['\n', '\r']).map(|(at, _)| at);
            let ends = ends.filter(|&at| !self.text[at..].starts_with("\r\n"));
            std::iter::once(0).chain(ends.map(|at| at + 1)).collect()
        })
    }

    pub fn place(self: &Arc<Self>, span: Range<usize>) -> Place {
        Place { file: self.clone(), span }
    }
}

/// A stretch of a user's file.
#[derive(Clone)]
pub struct Place {
    pub file: Arc<SourceFile>,
    pub span: Range<usize>,
}

impl Place {
    pub fn line(&self) -> usize {
        self.file.line(self.span.start)
    }

    pub fn error(&self, message: impl Display) -> Diagnostic {
        Diagnostic::new(message).at(self.clone())
    }
}

impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file.path.display(), self.line())
    }
}

/// Something wrong, said so that the user can mend it.
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug, Default)]
pub struct Details {
    pub message: String,
    pub place: Option<Place>,
    /// What to do about it.
    pub help: Option<String>,
    /// The static rule that is broken, such as `SA00066`.
    pub rule: Option<&'static str>,
    /// Whether an outside engine or service is to blame, and not the input.
    pub external: bool,
}

impl Diagnostic {
    pub fn new(message: impl Display) -> Self {
        Self(Box::new(Details { message: message.to_string(), ..Details::default() }))
    }

    /// A failure to `verb` (read, write, ...) a file.
    pub fn io(verb: &str, path: &Path, cause: impl Display) -> Self {
        Self::new(format!("cannot {verb} {}: {cause}", path.display()))
    }

    /// Gives the diagnostic a place, unless it already has one.
    pub fn at(mut self, place: Place) -> Self {
        self.0.place.get_or_insert(place);
        self
    }

    pub fn help(mut self, help: impl Display) -> Self {
        self.0.help = Some(help.to_string());
        self
    }

    /// Helps with a mistyped name: offers the nearest of those known, or else lists them.
    pub fn suggest<S: AsRef<str>>(self, typed: &str, known: impl IntoIterator<Item = S>) -> Self {
        let known: Vec<S> = known.into_iter().collect();
        let known: Vec<&str> = known.iter().map(S::as_ref).collect();
        let distance =
            |name: &str| strsim::osa_distance(&name.to_lowercase(), &typed.to_lowercase());
        match known.iter().min_by_key(|name| distance(name)) {
            Some(near) if distance(near) <= 1 + typed.len() / 4 => {
                self.help(format!("did you mean `{near}`?"))
            }
            Some(_) if known.len() <= 20 => {
                self.help(format!("use one of `{}`", known.join("`, `")))
            }
            _ => self,
        }
    }

    pub fn rule(mut self, rule: &'static str) -> Self {
        self.0.rule = Some(rule);
        self
    }

    pub fn external(mut self) -> Self {
        self.0.external = true;
        self
    }

    /// Says what was being done: `context: message`.
    pub fn context(mut self, context: impl Display) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// The diagnostic as a compiler would show it, with its snippet.
    pub fn render(&self, level: Level<'static>) -> String {
        let mut title = level.primary_title(&self.message);
        if let Some(rule) = self.rule {
            title = title.id(rule);
        }
        let mut group = Group::with_title(title);
        if let Some(Place { file, span }) = &self.place {
            let start = file.text.floor_char_boundary(span.start);
            let end = file.text.floor_char_boundary(span.end).max(start);
            let line = file.line(start);
            let from = file.line_starts()[line - 1];
            let to = file.text[start..].find(['\r', '\n']).map_or(file.text.len(), |at| start + at);
            let mark = AnnotationKind::Primary.span(start - from..end.min(to) - from);
            let snippet = Snippet::source(&file.text[from..to]).line_start(line);
            group = group.element(snippet.path(file.path.to_string_lossy()).annotation(mark));
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(help));
        }
        Renderer::plain().render(&[group])
    }
}

impl std::ops::Deref for Diagnostic {
    type Target = Details;

    fn deref(&self) -> &Details {
        &self.0
    }
}

impl Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.render(Level::ERROR))
    }
}

impl std::error::Error for Diagnostic {}

/// A user's text on one line of at most `width` characters, with no control characters.
pub fn brief(text: &str, width: usize) -> String {
    let words = text.split(|it: char| it.is_whitespace() || it.is_control());
    let line = words.filter(|word| !word.is_empty()).join(" ");
    if line.chars().count() <= width {
        return line;
    }
    line.chars().take(width - 1).chain(['…']).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_line_end_counts_once() {
        let file = SourceFile::new("f", "a\nb\r\nc\rd");
        assert_eq!([0, 2, 5, 7].map(|offset| file.line(offset)), [1, 2, 3, 4]);
    }

    #[test]
    fn a_diagnostic_shows_file_line_snippet_and_help() {
        let file = SourceFile::new("loan.toml", "first\nproces = 1\n");
        let text = file
            .place(6..12)
            .error("unknown key")
            .suggest("proces", ["suite", "process"])
            .to_string();
        for part in ["loan.toml:2:1", "proces = 1", "^^^^^^", "did you mean `process`?"] {
            assert!(text.contains(part), "{text}");
        }
    }
}
