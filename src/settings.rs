//! `bpelmorph.toml` as it is written, with the place of each value.

pub mod probe;

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, de};
pub use toml::Spanned;

use crate::diagnostic::{Diagnostic, Place, Result, SourceFile};
use crate::values::Domain;
use crate::xml::{Name, Namespaces, format_number};

pub const FILE_NAME: &str = "bpelmorph.toml";

/// The longest time-out, in seconds: a year.
const MAX_TIMEOUT: f64 = 365.0 * 24.0 * 3600.0;

/// A TOML table, in the order of the file.
pub type Table<T> = IndexMap<Spanned<String>, T>;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    #[serde(skip, default = "no_file")]
    pub file: Arc<SourceFile>,
    /// This path and `suite` are already joined to the file's folder.
    pub process: Option<Spanned<PathBuf>>,
    pub suite: Option<Spanned<PathBuf>>,
    pub dialect: Option<Spanned<String>>,
    /// The name of a built-in catalogue, or a file in [`Settings::folder`].
    pub catalogue: Option<Spanned<String>>,
    #[serde(default, deserialize_with = "seconds")]
    pub timeout: Option<Duration>,
    #[serde(default)]
    unordered: Vec<Spanned<String>>,
    /// How many generations of follow-ups there are: at 2, follow-ups are sources in their turn.
    pub depth: Option<Spanned<u32>>,
    /// How many source tests to generate, besides the suite's.
    pub generated: Option<usize>,
    #[serde(default)]
    pub namespaces: IndexMap<String, String>,
    #[serde(default)]
    pub inputs: Table<Input>,
    #[serde(default)]
    pub domains: Table<Domain>,
    #[serde(default)]
    pub outputs: Table<Spanned<String>>,
    #[serde(default, rename = "relation")]
    pub relations: Vec<Relation>,
    #[serde(default, rename = "equivalent")]
    pub equivalents: Vec<Equivalent>,
    #[serde(default)]
    pub probe: probe::Probe,
}

/// A name for a place in what a track sends: one value (`path`), a list (`within` and `each`),
/// or the seconds that the track waits before it sends (`delay`).
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { from = \"client\", path = \"//a\" }")]
pub struct Input {
    pub from: Spanned<String>,
    /// Keeps to the track's messages of this operation.
    pub operation: Option<Spanned<String>>,
    pub path: Option<Spanned<String>>,
    pub within: Option<Spanned<String>>,
    pub each: Option<Spanned<String>>,
    #[serde(default)]
    pub delay: bool,
    pub default: Option<Spanned<Scalar>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a [[relation]] table")]
pub struct Relation {
    pub name: Spanned<String>,
    /// The names of two source tests, in place of `$source`.
    pub sources: Option<Spanned<[Spanned<String>; 2]>>,
    /// Relations to apply in turn, each to the last follow-up of the one before.
    pub compose: Option<Spanned<Vec<Spanned<String>>>>,
    pub when: Option<Spanned<String>>,
    /// For each follow-up, the inputs that it replaces.
    #[serde(default)]
    pub follow_ups: Table<Table<Spanned<Scalar>>>,
    pub expect: Option<Spanned<String>>,
    /// How much the user cares for it, when relations are put in order.
    pub weight: Option<Spanned<f64>>,
}

/// The user's word that a mutant is equivalent. `original` and `replacement` tell whether the id
/// still means the change that they examined.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [[equivalent]] table")]
pub struct Equivalent {
    pub mutant: Spanned<String>,
    pub original: Option<String>,
    pub replacement: Option<String>,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    Boolean(bool),
    /// Its digits, so that a large integer stays exact.
    Number(String),
    String(String),
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(SourceFile::read(path)?)
    }

    pub fn parse(file: Arc<SourceFile>) -> Result<Self> {
        let mut settings: Self = from_toml(&file)?;
        settings.file = file;
        let folder = settings.folder().to_owned();
        for path in settings.process.iter_mut().chain(&mut settings.suite) {
            *path.get_mut() = folder.join(path.get_ref());
        }
        settings.unordered()?;
        Ok(settings)
    }

    /// The settings of a process that has no file of them.
    pub fn for_process(process: &Path) -> Self {
        Self { process: Some(Spanned::new(0..0, process.into())), ..Self::default() }
    }

    /// The folder that the file's paths start from.
    pub fn folder(&self) -> &Path {
        self.file.path.parent().unwrap_or(Path::new(""))
    }

    pub fn prefixes(&self) -> Namespaces {
        Namespaces::new(self.namespaces.iter().map(|(prefix, uri)| (&**prefix, &**uri)))
    }

    /// The lists: elements whose children's order is not output.
    pub fn unordered(&self) -> Result<Vec<Name>> {
        let resolve = |qname: &Spanned<String>| {
            self.prefixes().resolve(qname.get_ref()).ok_or_else(|| {
                self.error(qname, format!("the prefix of `{qname}` is not declared"))
                    .help("declare it under [namespaces]")
            })
        };
        self.unordered.iter().map(resolve).collect()
    }

    pub fn place<T>(&self, value: &Spanned<T>) -> Place {
        self.file.place(value.span())
    }

    /// The place of part of a string; of all of it, if escapes hide where that part is written.
    pub fn place_in<T: Display>(&self, string: &Spanned<T>, part: Range<usize>) -> Place {
        let span = string.span();
        let start = self.file.text[span.clone()].find(&string.get_ref().to_string());
        let start = start.map(|start| span.start + start);
        self.file.place(start.map_or(span, |start| start + part.start..start + part.end))
    }

    pub fn error<T>(&self, value: &Spanned<T>, message: impl Display) -> Diagnostic {
        self.blame(value, Diagnostic::new(message))
    }

    /// Points a diagnostic that has no place at the value that led to it, if that is in a file.
    pub fn blame<T>(&self, value: &Spanned<T>, diagnostic: Diagnostic) -> Diagnostic {
        if value.span().is_empty() { diagnostic } else { diagnostic.at(self.place(value)) }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self::parse(no_file()).expect("every key is optional")
    }
}

/// Reads a TOML file into its type. A mistake gets its place, and a mistyped key a suggestion.
pub fn from_toml<T: de::DeserializeOwned>(file: &Arc<SourceFile>) -> Result<T> {
    toml::from_str(&file.text).map_err(|error| {
        let place = file.place(error.span().unwrap_or(0..0));
        let message = error.message();
        let mut quoted = message.split('`').skip(1).step_by(2);
        match quoted.next() {
            Some(key) if message.starts_with("unknown field") => {
                place.error(format!("unknown key `{key}`")).suggest(key, quoted)
            }
            Some(key) if message.starts_with("missing field") => {
                place.error(format!("the key `{key}` is missing")).help("add it to this table")
            }
            _ => place.error(message.replace("f64", "a number").replace("u32", "a whole number")),
        }
    })
}

fn no_file() -> Arc<SourceFile> {
    SourceFile::new(FILE_NAME, "")
}

fn seconds<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    match f64::deserialize(deserializer)? {
        seconds if seconds > 0.0 && seconds <= MAX_TIMEOUT => {
            Ok(Some(Duration::from_secs_f64(seconds)))
        }
        _ => Err(de::Error::custom("a time-out is a number of seconds, above 0 and up to a year")),
    }
}

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match toml::Value::deserialize(deserializer)? {
            toml::Value::Boolean(boolean) => Ok(Self::Boolean(boolean)),
            toml::Value::Integer(integer) => Ok(Self::Number(integer.to_string())),
            toml::Value::Float(float) => Ok(Self::Number(format_number(float))),
            toml::Value::String(string) => Ok(Self::String(string)),
            other => Err(de::Error::invalid_type(
                de::Unexpected::Other(other.type_str()),
                &"a string, a number or a boolean",
            )),
        }
    }
}

impl Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Boolean(boolean) => boolean.fmt(f),
            Self::Number(text) | Self::String(text) => text.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Settings> {
        Settings::parse(SourceFile::new("loans/bpelmorph.toml", text))
    }

    #[test]
    fn paths_start_at_the_file_and_follow_ups_keep_their_order() {
        let settings = parse(
            "process = 'loan.bpel'\ntimeout = 2\n[[relation]]\nname = 'r'\n\
             follow-ups.z = { a = '1' }\n[relation.follow-ups.b]\na = true",
        )
        .unwrap();
        assert_eq!(settings.process.unwrap().get_ref(), Path::new("loans/loan.bpel"));
        assert_eq!(settings.timeout, Some(Duration::from_secs(2)));
        let names: Vec<_> = settings.relations[0].follow_ups.keys().map(Spanned::get_ref).collect();
        assert_eq!(names, ["z", "b"]);
    }

    #[test]
    fn a_mistake_is_shown_on_its_line() {
        for (text, line, said) in [
            ("\nproces = 'a'", 2, "did you mean `process`?"),
            ("[[relation]]\nname = 'r'\nfollowups.a = {}", 3, "did you mean `follow-ups`?"),
            ("[inputs]\na = { from = 'client', pth = 'x' }", 2, "did you mean `path`?"),
            ("[inputs]\na = '//x'", 2, "expected a table such as"),
            ("\n[[relation]]\nexpect = 'true()'", 2, "`name` is missing"),
            ("\ntimeout = 'long'", 2, "expected a number"),
            ("\ntimeout = -1", 2, "above 0"),
            ("\nunordered = ['l:lines']", 2, "declare it under [namespaces]"),
            ("\nsuite = 'a", 2, "string"),
        ] {
            let error = parse(text).unwrap_err();
            assert_eq!(error.place.as_ref().unwrap().line(), line, "{error}");
            assert!(error.to_string().contains(said), "{error}");
        }
    }
}
