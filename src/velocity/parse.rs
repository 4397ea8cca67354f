//! Reads text and directives. White space is dropped exactly where Velocity 1.7 drops it.

use std::ops::Range;

use ecow::EcoString;
use foldhash::HashSet;

use super::syntax::{Block, Expression, Macro, Operator, Program, Statement};
use super::{Error, MAX_DEPTH, Value};

pub type Parsed<T> = Result<T, Error>;

const DIRECTIVES: [&str; 9] =
    ["set", "if", "elseif", "else", "end", "foreach", "macro", "break", "stop"];
const REFUSED: [&str; 5] = ["include", "parse", "evaluate", "define", "literal"];
const BLANKS: [char; 2] = [' ', '\t'];

pub fn program(text: &str) -> Parsed<Program> {
    let mut parser = Parser { text, macro_names: macro_names(text), ..Parser::default() };
    let body = parser.whole()?;
    for reference in &mut parser.program.references {
        reference.optional |= parser.optional.contains(&reference.name);
    }
    Ok(Program { body, ..parser.program })
}

/// A macro may be called before its definition, and any other `#word` is text.
fn macro_names(text: &str) -> HashSet<&str> {
    let heads = ["#macro", "#{macro}"].into_iter().flat_map(|word| text.split(word).skip(1));
    let names = heads.filter_map(|head| head.trim_start().strip_prefix('('));
    names.map(|name| word(name.trim_start(), "_")).filter(|name| !name.is_empty()).collect()
}

/// The name that starts the text: a letter or `_`, then letters, digits and the given marks.
pub fn word<'a>(text: &'a str, marks: &str) -> &'a str {
    if !text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') {
        return "";
    }
    let end = text.find(|next: char| !next.is_ascii_alphanumeric() && !marks.contains(next));
    &text[..end.unwrap_or(text.len())]
}

#[derive(Default)]
pub struct Parser<'a> {
    /// The template, cut off at the end of the string literal being read, if there is one.
    pub text: &'a str,
    pub at: usize,
    pub depth: usize,
    pub in_string: bool,
    pub program: Program,
    /// The variables that are surely defined at this point, innermost last.
    pub defined: indexmap::IndexSet<EcoString>,
    /// The variables that are set or tested anywhere.
    optional: HashSet<EcoString>,
    macro_names: HashSet<&'a str>,
}

/// The directive that ended a block.
type Closer<'a> = Option<(&'a str, Range<usize>)>;

impl<'a> Parser<'a> {
    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    pub fn skip_space(&mut self) {
        self.at = self.text.len() - self.rest().trim_start().len();
    }

    /// Takes the token if it comes next, after any white space.
    pub fn token(&mut self, token: &str) -> bool {
        self.skip_space();
        self.eat(token)
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.token(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn expected(&self, what: &str) -> Error {
        let next = self.rest().chars().next();
        let found = next.map_or("the end".into(), |next| format!("`{next}`"));
        let span = self.at..self.at + next.map_or(0, char::len_utf8);
        Error { message: format!("expected {what}, found {found}"), span }
    }

    pub fn error_from(&self, start: usize, message: impl Into<String>) -> Error {
        Error { message: message.into(), span: start..self.at }
    }

    pub fn descend(&mut self) -> Parsed<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            let message = format!("the template nests deeper than the limit of {MAX_DEPTH}");
            return Err(self.error_from(self.at, message));
        }
        Ok(())
    }

    /// Reads to the end of the text.
    pub fn whole(&mut self) -> Parsed<Block> {
        match self.block(&[])? {
            (block, None) => Ok(block),
            (_, Some((name, span))) => {
                Err(Error { message: format!("this `#{name}` belongs to no open block"), span })
            }
        }
    }

    /// Reads up to `#elseif`, `#else`, `#end` or the end, with the given variables defined.
    fn block(&mut self, bound: &[EcoString]) -> Parsed<(Block, Closer<'a>)> {
        self.descend()?;
        let outer = self.defined.len();
        self.defined.extend(bound.iter().cloned());
        let (mut block, mut closer) = (Block::new(), None);
        while closer.is_none() && !self.rest().is_empty() {
            let start = self.at;
            let statement = match self.directive_name(self.rest()) {
                Some((name @ ("elseif" | "else" | "end"), length)) => {
                    self.at += length;
                    closer = Some((name, start..self.at));
                    None
                }
                Some((name, length)) => {
                    self.at += length;
                    self.directive(name, start)?
                }
                None => self.content()?,
            };
            block.extend(statement.map(|statement| (statement, start..self.at)));
        }
        self.defined.truncate(outer);
        self.depth -= 1;
        Ok((block, closer))
    }

    /// The directive or macro that the text starts with, and the length of its `#name`.
    fn directive_name(&self, text: &'a str) -> Option<(&'a str, usize)> {
        let text = text.strip_prefix('#')?;
        let (name, length) = match text.strip_prefix('{') {
            Some(inner) => Some(word(inner, "_"))
                .filter(|name| inner[name.len()..].starts_with('}'))
                .map(|name| (name, name.len() + 2))?,
            None => (word(text, "_"), word(text, "_").len()),
        };
        let has_arguments = || text[length..].trim_start().starts_with('(');
        let is_known = match name {
            "set" => has_arguments(),
            _ if REFUSED.contains(&name) => has_arguments(),
            _ => DIRECTIVES.contains(&name) || self.macro_names.contains(name),
        };
        is_known.then_some((name, length + 1))
    }

    /// Reads one piece that is no directive: a comment, a reference or some text.
    fn content(&mut self) -> Parsed<Option<Statement>> {
        let start = self.at;
        let text = |text: &str| Ok(Some(Statement::Text(text.into())));
        if self.eat("##") {
            self.at += self.rest().find(['\r', '\n']).unwrap_or(self.rest().len());
            self.end_line();
            return Ok(None);
        } else if self.eat("#*") {
            return self.until("*#", start).map(|_| None);
        } else if self.eat("#[[") {
            return text(self.until("]]#", start)?);
        }
        let backslashes = self.rest().len() - self.rest().trim_start_matches('\\').len();
        self.at += backslashes;
        if let Some(path) = self.path(backslashes % 2 == 1)? {
            return Ok(Some(Statement::Insert { path, backslashes }));
        } else if let Some((_, length)) = self.directive_name(self.rest()) {
            let escaped = &self.rest()[..length * (backslashes % 2)];
            self.at += escaped.len();
            return text(&("\\".repeat(backslashes / 2) + escaped));
        } else if backslashes == 0 {
            let first = self.rest().ceil_char_boundary(1);
            let length = self.rest()[first..].find(['$', '#', '\\']);
            self.at += length.map_or(self.rest().len(), |length| first + length);
        }
        let piece = &self.text[start..self.at];
        let sets_next = matches!(self.directive_name(self.rest()), Some(("set", _)));
        match piece.trim_matches(BLANKS) {
            "" if sets_next => Ok(None),
            _ if self.in_string => text(&piece.replace("\"\"", "\"")),
            _ => text(piece),
        }
    }

    fn until(&mut self, closer: &str, start: usize) -> Parsed<&'a str> {
        let unclosed = || self.error_from(start, format!("this is never closed with `{closer}`"));
        let (inside, _) = self.rest().split_once(closer).ok_or_else(unclosed)?;
        self.at += inside.len() + closer.len();
        Ok(inside)
    }

    /// Drops the rest of the line, if it is blank.
    fn end_line(&mut self) {
        let rest = self.rest().trim_start_matches(BLANKS);
        if let Some(next) = ["\r\n", "\n", "\r"].iter().find_map(|end| rest.strip_prefix(end)) {
            self.at = self.text.len() - next.len();
        }
    }

    fn parenthesised<T>(&mut self, inside: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect("(")?;
        let result = inside(self)?;
        self.expect(")")?;
        self.end_line();
        Ok(result)
    }

    fn directive(&mut self, name: &str, start: usize) -> Parsed<Option<Statement>> {
        let opener = start..self.at;
        Ok(Some(match name {
            "set" => self.parenthesised(Self::assignment)?,
            "if" => self.branches(opener)?,
            "foreach" => {
                let (variable, items) = self.parenthesised(|parser| {
                    let variable = parser.variable()?;
                    parser.expect("in")?;
                    Ok((variable, parser.expression()?))
                })?;
                let bound = [&variable, "foreach", "velocityCount", "velocityHasNext"];
                let body = self.body(&bound.map(EcoString::from), opener)?;
                Statement::Foreach { variable, items, body }
            }
            "macro" => return self.definition(opener).map(|()| None),
            "break" | "stop" => {
                if self.rest().starts_with('(') && !self.arguments()?.is_empty() && name == "break"
                {
                    return Err(self.error_from(start, "`#break` can leave only the nearest loop"));
                }
                if name == "break" { Statement::Break } else { Statement::Stop }
            }
            _ if REFUSED.contains(&name) => {
                let message = format!("`#{name}` is not allowed: write its text in the template");
                return Err(self.error_from(start, message));
            }
            _ => {
                let has_arguments = self.rest().trim_start_matches(BLANKS).starts_with('(');
                let arguments = if has_arguments { self.arguments()? } else { Vec::new() };
                Statement::Call { name: name.into(), arguments }
            }
        }))
    }

    /// Items that commas or spaces separate, up to a closing parenthesis.
    fn spaced<T>(&mut self, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        loop {
            self.token(",");
            if self.rest().trim_start().starts_with(')') {
                return Ok(items);
            }
            items.push(item(self)?);
        }
    }

    fn arguments(&mut self) -> Parsed<Vec<Expression>> {
        self.parenthesised(|parser| parser.spaced(Self::operand))
    }

    /// A variable that is being defined.
    fn variable(&mut self) -> Parsed<EcoString> {
        self.skip_space();
        let (start, known) = (self.at, self.program.references.len());
        let path = self.path(false)?.ok_or_else(|| self.expected("a variable"))?;
        self.program.references.truncate(known);
        if !path.steps.is_empty() {
            return Err(self.error_from(start, "expected a plain variable"));
        }
        Ok(path.variable)
    }

    fn assignment(&mut self) -> Parsed<Statement> {
        self.skip_space();
        let known = self.program.references.len();
        let target = self.path(false)?.ok_or_else(|| self.expected("a variable"))?;
        if target.steps.is_empty() {
            self.program.references.truncate(known);
        }
        self.expect("=")?;
        let value = self.expression()?;
        if target.steps.is_empty() {
            self.defined.insert(target.variable.clone());
            self.optional.insert(target.variable.clone());
        }
        Ok(Statement::Set(target, value))
    }

    /// Notes the variables that a condition tests for being defined.
    fn note_tests(&mut self, condition: &Expression) {
        match condition {
            Expression::Path(path) => self.optional.extend([path.variable.clone()]),
            Expression::Not(inner) => self.note_tests(inner),
            Expression::Binary(Operator::And | Operator::Or, sides) => {
                sides.iter().for_each(|side| self.note_tests(side));
            }
            _ => {}
        }
    }

    fn branches(&mut self, opener: Range<usize>) -> Parsed<Statement> {
        let mut branches = Vec::new();
        loop {
            let condition = self.parenthesised(Self::expression)?;
            self.note_tests(&condition);
            let (block, closer) = self.block(&[])?;
            branches.push((condition, block));
            match closer {
                Some(("elseif", _)) => continue,
                Some(("else", _)) => {
                    self.end_line();
                    let always = Expression::Constant(Value::Bool(true));
                    branches.push((always, self.body(&[], opener)?));
                }
                closer => self.end(closer, opener)?,
            }
            return Ok(Statement::If(branches));
        }
    }

    fn definition(&mut self, opener: Range<usize>) -> Parsed<()> {
        let (name, parameters) = self.parenthesised(|parser| {
            parser.skip_space();
            let name = word(parser.rest(), "_");
            if name.is_empty() {
                return Err(parser.expected("the macro's name"));
            }
            parser.at += name.len();
            Ok((name, parser.spaced(Self::variable)?))
        })?;
        let body = self.body(&parameters, opener)?;
        self.program.macros.entry(name.into()).or_insert(Macro { parameters, body });
        Ok(())
    }

    /// A block with its `#end`.
    fn body(&mut self, bound: &[EcoString], opener: Range<usize>) -> Parsed<Block> {
        let (block, closer) = self.block(bound)?;
        self.end(closer, opener).map(|()| block)
    }

    fn end(&mut self, closer: Closer, opener: Range<usize>) -> Parsed<()> {
        self.end_line();
        let (message, span) = match closer {
            Some(("end", _)) => return Ok(()),
            Some((name, span)) => (format!("expected `#end`, found `#{name}`"), span),
            None => (format!("this `{}` has no `#end`", &self.text[opener.clone()]), opener),
        };
        Err(Error { message, span })
    }
}
