//! Reads references and expressions.

use std::mem::replace;

use super::parse::{Parsed, Parser, word};
use super::syntax::{Expression, Operator, Path, Step};
use super::tools::Tool;
use super::{Reference, Value};

/// Each operator's precedence and spellings, with no operator before a longer one that it starts.
/// The escaped spellings are how a template inside an XML file has to write them.
const OPERATORS: [(Operator, u8, &[&str]); 13] = [
    (Operator::Or, 1, &["||", "or"]),
    (Operator::And, 2, &["&&", "&amp;&amp;", "and"]),
    (Operator::Equal, 3, &["==", "eq"]),
    (Operator::Unequal, 3, &["!=", "ne"]),
    (Operator::AtMost, 4, &["<=", "&lt;=", "le"]),
    (Operator::Less, 4, &["<", "&lt;", "lt"]),
    (Operator::AtLeast, 4, &[">=", "&gt;=", "ge"]),
    (Operator::Greater, 4, &[">", "&gt;", "gt"]),
    (Operator::Add, 5, &["+"]),
    (Operator::Subtract, 5, &["-"]),
    (Operator::Multiply, 6, &["*"]),
    (Operator::Divide, 6, &["/"]),
    (Operator::Remainder, 6, &["%"]),
];

impl<'a> Parser<'a> {
    /// Reads a reference, if one starts here.
    pub fn path(&mut self, escaped: bool) -> Parsed<Option<Path>> {
        let start = self.at;
        if !self.eat("$") {
            return Ok(None);
        }
        let (quiet, formal) = (self.eat("!"), self.eat("{"));
        let variable = self.identifier();
        if variable.is_empty() {
            self.at = start;
            return Ok(None);
        }
        if !self.defined.contains(variable) {
            let is_tool = self.rest().starts_with('.') && Tool::named(variable).is_some();
            let (name, optional) = (variable.into(), quiet || escaped || is_tool);
            self.program.references.push(Reference { name, span: start..self.at, optional });
        }
        let mut steps = Vec::new();
        while let Some(step) = self.step()? {
            steps.push(step);
        }
        if formal && !self.eat("}") {
            return Err(self.expected("`}`"));
        }
        let source = self.text[start..self.at].into();
        Ok(Some(Path { variable: variable.into(), steps, quiet, source }))
    }

    fn identifier(&mut self) -> &'a str {
        let name = word(self.rest(), "_-");
        self.at += name.len();
        name
    }

    fn step(&mut self) -> Parsed<Option<Step>> {
        // Brackets that hold no index, such as an XPath predicate, are text.
        let starts_index = |inside: &str| {
            inside.starts_with(|first: char| first.is_ascii_digit() || "$-'\"".contains(first))
        };
        if self.rest().strip_prefix('[').is_some_and(|inside| starts_index(inside.trim_start())) {
            self.at += 1;
            let index = self.expression()?;
            return self.expect("]").map(|()| Some(Step::Index(index)));
        }
        if self.rest().strip_prefix('.').is_none_or(|name| word(name, "_").is_empty()) {
            return Ok(None);
        }
        self.at += 1;
        let (start, name) = (self.at, self.identifier());
        if name == "getClass" || (name == "class" && self.rest().starts_with('.')) {
            return Err(self.error_from(start, "a template cannot reach Java classes"));
        }
        Ok(Some(match self.eat("(") {
            true => Step::Method(name.into(), self.separated(")", Self::expression)?),
            false => Step::Property(name.into()),
        }))
    }

    /// Items that commas separate, and then the closing token.
    fn separated<T>(&mut self, close: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.token(close) {
            if !items.is_empty() && !self.token(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn expression(&mut self) -> Parsed<Expression> {
        self.binary(0)
    }

    /// An expression whose operators all bind more tightly than `floor`.
    fn binary(&mut self, floor: u8) -> Parsed<Expression> {
        let depth = self.depth;
        let mut left = self.operand()?;
        while let Some((operator, precedence)) = self.operator(floor) {
            self.descend()?;
            left = Expression::Binary(operator, Box::new([left, self.binary(precedence)?]));
        }
        self.depth = depth;
        Ok(left)
    }

    fn operator(&mut self, floor: u8) -> Option<(Operator, u8)> {
        self.skip_space();
        let mut allowed = OPERATORS.iter().filter(|(_, precedence, _)| *precedence > floor);
        let found = allowed.find(|(.., spellings)| spellings.iter().any(|token| self.eat(token)));
        found.map(|&(operator, precedence, _)| (operator, precedence))
    }

    pub fn operand(&mut self) -> Parsed<Expression> {
        self.descend()?;
        let operand = if self.token("!") || self.eat("not") {
            Expression::Not(Box::new(self.operand()?))
        } else if self.eat("(") {
            let inner = self.expression()?;
            self.expect(")")?;
            inner
        } else if self.eat("[") {
            self.list()?
        } else if self.eat("{") {
            Expression::Map(self.separated("}", |parser| {
                let key = parser.expression()?;
                parser.expect(":")?;
                Ok((key, parser.expression()?))
            })?)
        } else if let Some(path) = self.path(false)? {
            Expression::Path(Box::new(path))
        } else {
            self.literal()?
        };
        self.depth -= 1;
        Ok(operand)
    }

    /// A list or a range, after its opening bracket.
    fn list(&mut self) -> Parsed<Expression> {
        let mut items = Vec::new();
        while !self.token("]") {
            if items.len() == 1 && self.eat("..") {
                let bounds = [items.remove(0), self.expression()?];
                return self.expect("]").map(|()| Expression::Range(Box::new(bounds)));
            } else if !items.is_empty() && !self.eat(",") {
                return Err(self.expected("`,` or `]`"));
            }
            items.push(self.expression()?);
        }
        Ok(Expression::List(items))
    }

    fn literal(&mut self) -> Parsed<Expression> {
        Ok(Expression::Constant(match self.rest().chars().next() {
            Some(quote @ ('"' | '\'')) => return self.string(quote),
            Some('0'..='9' | '-' | '.') => self.number()?,
            _ if self.eat("true") => Value::Bool(true),
            _ if self.eat("false") => Value::Bool(false),
            _ => return Err(self.expected("a value")),
        }))
    }

    fn digits(&mut self) {
        self.at += self.rest().bytes().take_while(u8::is_ascii_digit).count();
    }

    fn number(&mut self) -> Parsed<Value> {
        let start = self.at;
        self.eat("-");
        self.digits();
        let whole = self.at;
        if !self.rest().starts_with("..") && self.eat(".") {
            self.digits();
        }
        if !self.rest().starts_with("eq")
            && ["e-", "e+", "e", "E-", "E+", "E"].iter().any(|mark| self.eat(mark))
        {
            self.digits();
        }
        let text = &self.text[start..self.at];
        let number = match self.at == whole {
            true => text.parse().ok().map(Value::Integer),
            false => text.parse().ok().map(Value::Float),
        };
        number.ok_or_else(|| self.error_from(start, format!("`{text}` is not a 64-bit number")))
    }

    /// A string, in which a doubled quote stands for one. Double quotes make it a template.
    fn string(&mut self, quote: char) -> Parsed<Expression> {
        let start = self.at;
        while self.rest().starts_with(quote) {
            self.at += 1;
            let unclosed = || self.error_from(start, "this string is never closed");
            self.at += self.rest().find(quote).ok_or_else(unclosed)? + 1;
        }
        let (end, inside) = (self.at, &self.text[start + 1..self.at - 1]);
        if quote == '\'' || !inside.contains(['$', '#']) {
            let (one, two) = if quote == '"' { ("\"", "\"\"") } else { ("'", "''") };
            return Ok(Expression::Constant(Value::String(inside.replace(two, one).into())));
        }
        let (text, in_string) = (self.text, replace(&mut self.in_string, true));
        (self.text, self.at) = (&text[..end - 1], start + 1);
        let block = self.whole()?;
        (self.text, self.at, self.in_string) = (text, end, in_string);
        Ok(Expression::Interpolated(block))
    }
}
