//! XML Schema's regular expressions, translated for the `regex` crate.

use std::iter::Peekable;
use std::str::Chars;
use std::sync::OnceLock;

use regex::Regex;

const NAME_START: &str = r"[\p{L}\p{Nl}_:]";
const NAME_PART: &str = r"[\p{L}\p{Nl}\p{Nd}\p{M}_:.\-\xB7]";
const ANY_CHARACTER: &str = r"[\s\S]";
/// The deepest nesting of subtractions in a character class.
const MAX_SUBTRACTIONS: usize = 16;

/// The Unicode blocks that `\p{Is...}` can name. Any other is read as any character.
const BLOCKS: [(&str, &str); 11] = [
    ("BasicLatin", r"\x00-\x7F"),
    ("Latin-1Supplement", r"\x80-\xFF"),
    ("LatinExtended-A", r"\u0100-\u017F"),
    ("LatinExtended-B", r"\u0180-\u024F"),
    ("Greek", r"\u0370-\u03FF"),
    ("Cyrillic", r"\u0400-\u04FF"),
    ("Hebrew", r"\u0590-\u05FF"),
    ("Arabic", r"\u0600-\u06FF"),
    ("Hiragana", r"\u3040-\u309F"),
    ("Katakana", r"\u30A0-\u30FF"),
    ("CJKUnifiedIdeographs", r"\u4E00-\u9FFF"),
];

/// A `pattern` facet. It is compiled when it is first used.
#[derive(Debug)]
pub struct Pattern {
    source: String,
    /// Repeated Unicode classes are slow to compile, so ASCII text gets a matcher without them.
    ascii: OnceLock<Option<Regex>>,
    unicode: OnceLock<Option<Regex>>,
}

impl Pattern {
    pub fn new(source: impl Into<String>) -> Self {
        Self { source: source.into(), ascii: OnceLock::new(), unicode: OnceLock::new() }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    /// Whether it is well formed and small enough to compile.
    pub fn is_usable(&self) -> bool {
        self.regex(true).is_some()
    }

    /// Whether the whole text matches. A pattern that cannot be compiled matches everything.
    pub fn matches(&self, text: &str) -> bool {
        self.regex(text.is_ascii()).is_none_or(|regex| regex.is_match(text))
    }

    fn regex(&self, for_ascii: bool) -> Option<&Regex> {
        let (cell, limit) =
            if for_ascii { (&self.ascii, r"&&\x00-\x7F") } else { (&self.unicode, "") };
        let compile = || {
            let body = self.translate(|class| format!("[{class}{limit}]"))?;
            Regex::new(&format!("^(?:{body})$")).ok()
        };
        cell.get_or_init(compile).as_ref()
    }

    /// The pattern in the `regex` crate's syntax, unanchored, with each class passed through `adapt`.
    pub fn translate(&self, mut adapt: impl FnMut(&str) -> String) -> Option<String> {
        let (mut rest, mut out) = (self.source.chars().peekable(), String::new());
        while let Some(character) = rest.next() {
            out += &match character {
                '[' => adapt(&class(&mut rest, 0)?),
                '\\' => adapt(&format!("[{}]", escape(&mut rest)?)),
                '.' => adapt(r"[^\n\r]"),
                '^' | '$' => format!(r"\{character}"),
                _ => character.to_string(),
            };
        }
        Some(out)
    }
}

/// Translates what follows a `[`.
fn class(rest: &mut Peekable<Chars>, depth: usize) -> Option<String> {
    let mut members = rest.next_if_eq(&'^').map(String::from).unwrap_or_default();
    let start = members.len();
    loop {
        match (rest.next()?, rest.peek()) {
            (']', _) => return Some(format!("[{members}]")),
            ('-', Some('[')) if depth < MAX_SUBTRACTIONS => {
                rest.next();
                let subtracted = class(rest, depth + 1)?;
                return rest.next_if_eq(&']').map(|_| format!("[[{members}]--{subtracted}]"));
            }
            ('-', next) if next != Some(&']') && ends_in_character(&members[start..]) => {
                members.push('-');
            }
            ('\\', _) => members += &escape(rest)?,
            (character, _) => members += &literal(character),
        }
    }
}

/// Whether a hyphen after these members would make a range: they end in a [`literal`].
fn ends_in_character(members: &str) -> bool {
    members.ends_with('}')
}

/// Translates what follows a backslash into a member of a class.
fn escape(rest: &mut Peekable<Chars>) -> Option<String> {
    let letter = rest.next()?;
    let set = match (letter, letter.to_ascii_lowercase()) {
        ('n', _) => return Some(literal('\n')),
        ('r', _) => return Some(literal('\r')),
        ('t', _) => return Some(literal('\t')),
        (_, 'i') => NAME_START.into(),
        (_, 'c') => NAME_PART.into(),
        (_, 'd') => r"[\p{Nd}]".into(),
        (_, 's') => r"[ \t\n\r]".into(),
        (_, 'w') => r"[^\p{P}\p{Z}\p{C}]".into(),
        (_, 'p') => property(&rest.skip(1).take_while(|&next| next != '}').collect::<String>()),
        _ => return Some(literal(letter)),
    };
    Some(if letter.is_ascii_uppercase() { format!("[^{set}]") } else { set })
}

fn property(name: &str) -> String {
    let Some(block) = name.strip_prefix("Is") else { return format!(r"[\p{{{name}}}]") };
    let known = BLOCKS.iter().find(|known| known.0 == block);
    known.map_or(ANY_CHARACTER.into(), |(_, range)| format!("[{range}]"))
}

fn literal(character: char) -> String {
    character.escape_unicode().to_string()
}
