//! What a process's text tells about the messages that matter to it.

use foldhash::HashSet;
use itertools::Itertools;

use crate::bpel::{self, Process};
use crate::diagnostic::SourceFile;
use crate::xml::{Name, Tag, Text, trim};
use crate::xpath::syntax::{Expr, Kind, Test};

/// The longest constant that is worth sending.
const MAX_CONSTANT: usize = 80;

/// The longest text or list that is made to have the length that a condition asks for.
const MAX_LENGTH: f64 = 300.0;

/// A process may read a string as a number, a boolean or a duration; and it may need a deadline
/// that is later than the start of the virtual clock.
const READINGS: [&str; 5] = ["1", "true", "PT1S", "2030-01-03", "2030-01-03T00:00:00Z"];

/// The names that some expressions use, and their constants.
#[derive(Default)]
pub struct Clues {
    words: HashSet<String>,
    pub constants: Vec<Text>,
    /// The local names of lists whose `count` is compared, each with a length on or by the border.
    pub counts: Vec<(String, usize)>,
    /// The same for `string-length`.
    lengths: Vec<usize>,
}

impl Clues {
    /// Those of a whole process, with its stylesheets and property aliases.
    pub fn of_process(process: &Process) -> Self {
        let mut clues = Self::default();
        let queries = process.contracts.aliases.iter().filter_map(|alias| alias.query());
        let tags = || bpel::walk(process.root());
        for tag in tags().filter(|tag| bpel::holds_expression(*tag)).chain(queries) {
            clues.read(tag);
        }
        for constant in clues.constants.clone() {
            let path = Some(constant.as_str()).filter(|name| name.contains(".xsl"));
            let from = &process.document.file().path;
            let path = path.and_then(|name| process.files.find_inside(&name, from));
            if let Some(sheet) = path.and_then(|path| SourceFile::read(&path).ok()) {
                clues.add_words(&sheet.text);
            }
        }
        let literals = tags().filter(|tag| tag.local() == "literal");
        clues.constants.extend(literals.map(|literal| trim(&literal.text()).into()));
        clues.tidied()
    }

    /// Those of a condition, or of an activity's expressions.
    pub fn of_statement(statement: Tag) -> Self {
        let mut clues = Self::default();
        bpel::walk(statement)
            .filter(|tag| bpel::holds_expression(*tag))
            .for_each(|tag| clues.read(tag));
        // One text may have to hold several pieces.
        if clues.words.contains("contains") {
            let pieces = clues.constants.iter().filter(|it| it.as_number().is_none()).join("");
            clues.constants.push(pieces.into());
        }
        let mut clues = clues.tidied();
        clues.constants.extend(clues.lengths.iter().map(|&length| Text::from("a".repeat(length))));
        clues
    }

    pub fn mentions(&self, name: Name) -> bool {
        self.words.contains(name.local())
    }

    fn read(&mut self, tag: Tag) {
        self.add_words(&tag.text());
        let constant = |expr: &Expr| match &expr.kind {
            Kind::Number(number) => Some(Text::from(*number)),
            Kind::Literal(text) => Some(text.as_str().into()),
            Kind::Negate(inner) => {
                Some((-trim(&tag.text()[inner.span.clone()]).parse::<f64>().ok()?).into())
            }
            _ => None,
        };
        if let Ok(expression) = bpel::expression(tag) {
            self.constants.extend(expression.walk().filter_map(constant));
            for (function, measured, size) in expression.walk().filter_map(measure) {
                let sizes = size.saturating_sub(1)..=size + 1;
                match (function, last_name(measured)) {
                    ("count", Some(name)) => {
                        self.counts.extend(sizes.map(|it| (name.to_owned(), it)))
                    }
                    ("string-length", _) => self.lengths.extend(sizes),
                    _ => {}
                }
            }
        }
    }

    /// A dot may be within a name, or between a variable and its part.
    fn add_words(&mut self, text: &str) {
        let words = text.split(|it: char| !it.is_alphanumeric() && !"_-.".contains(it));
        self.words.extend(words.flat_map(|word| word.split('.').chain([word])).map(String::from));
    }

    /// Keeps each constant once, if a cell of a table can hold it unchanged.
    fn tidied(mut self) -> Self {
        self.constants.extend(READINGS.map(Text::from));
        let fits = |text: &Text| {
            let text = text.as_str();
            text.len() <= MAX_CONSTANT && trim(&text) == text && !text.contains(['<', '\n', '\r'])
        };
        self.constants = self.constants.into_iter().filter(fits).unique().collect();
        self
    }
}

/// In a comparison such as `count(list) > 5`: the function, its argument and the number.
fn measure(expr: &Expr) -> Option<(&str, &Expr, usize)> {
    let Kind::Binary { left, right, .. } = &expr.kind else { return None };
    match (&left.ungrouped().kind, &right.ungrouped().kind) {
        (Kind::Call { name, arguments }, Kind::Number(size))
        | (Kind::Number(size), Kind::Call { name, arguments })
            if (2.0..=MAX_LENGTH).contains(size) =>
        {
            Some((name.local.as_str(), arguments.first()?, *size as usize))
        }
        _ => None,
    }
}

/// The local name of the elements that a path selects.
fn last_name(path: &Expr) -> Option<&str> {
    let Kind::Path { steps, .. } = &path.kind else { return None };
    let Test::Name(name) = &steps.last()?.test else { return None };
    Some(name.local.as_str())
}
