//! Recursive descent over the characters. Whether `*` or `div` is a name or an operator follows
//! from where the parser stands, so there is no separate tokeniser.

use super::syntax::{Axis, Expr, Kind, Op, Predicate, QName, Span, Start, Step, SyntaxError, Test};
use crate::xml::{is_space, parse_number};

/// How deeply an expression may nest. Each operator of a chain counts as a level.
pub const MAX_DEPTH: usize = 200;

type Result<T> = std::result::Result<T, SyntaxError>;

const NODE_TYPES: [&str; 4] = ["node", "text", "comment", "processing-instruction"];

pub fn parse(text: &str) -> Result<Expr> {
    let mut parser = Parser { text, at: 0, end: 0, depth: 0, deepest: 0 };
    parser.advance(0);
    let expr = parser.expression(0)?;
    if parser.rest().is_empty() { Ok(expr) } else { Err(parser.expected("an operator")) }
}

struct Parser<'a> {
    text: &'a str,
    /// The start of the next token.
    at: usize,
    /// The end of the last token.
    end: usize,
    depth: usize,
    /// The depth of the deepest part of the expression being read.
    deepest: usize,
}

fn name_length(text: &str) -> usize {
    let starts = |c: char| c == '_' || c.is_alphabetic();
    let continues = |c: char| {
        starts(c) || c.is_numeric() || matches!(c, '-' | '.' | '\u{b7}' | '\u{300}'..='\u{36f}')
    };
    if text.starts_with(starts) { text.find(|c| !continues(c)).unwrap_or(text.len()) } else { 0 }
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Takes a token of this length, and the white space after it.
    fn advance(&mut self, length: usize) -> &'a str {
        let token = &self.rest()[..length];
        self.end = self.at + length;
        self.at = self.text.len() - self.text[self.end..].trim_start_matches(is_space).len();
        token
    }

    fn eat(&mut self, token: &str) -> Option<Span> {
        let start = self.at;
        self.rest().starts_with(token).then(|| start..start + self.advance(token.len()).len())
    }

    fn expect(&mut self, token: &str) -> Result<Span> {
        self.eat(token).ok_or_else(|| self.expected(&format!("`{token}`")))
    }

    fn expected(&self, what: &str) -> SyntaxError {
        let rest = self.rest();
        let length = name_length(rest).max(rest.chars().next().map_or(0, char::len_utf8));
        let found = if length == 0 {
            "the end of the expression".into()
        } else {
            format!("`{}`", &rest[..length])
        };
        SyntaxError {
            message: format!("expected {what}, found {found}"),
            span: self.at..self.at + length,
        }
    }

    fn finish(&self, start: usize, kind: Kind) -> Expr {
        Expr { kind, span: start..self.end }
    }

    fn reach(&mut self, depth: usize) -> Result<()> {
        self.deepest = self.deepest.max(depth);
        let message = || format!("the expression nests deeper than the limit of {MAX_DEPTH}");
        if depth <= MAX_DEPTH {
            Ok(())
        } else {
            Err(SyntaxError { message: message(), span: self.at..self.at })
        }
    }

    /// An expression whose operators all bind tighter than `above`.
    fn expression(&mut self, above: u8) -> Result<Expr> {
        self.depth += 1;
        let outer = std::mem::take(&mut self.deepest);
        self.reach(self.depth)?;
        let start = self.at;
        let mut left = if above <= Op::NEGATE_PRECEDENCE && self.eat("-").is_some() {
            let inner = self.expression(Op::NEGATE_PRECEDENCE)?;
            self.finish(start, Kind::Negate(inner.into()))
        } else {
            self.path()?
        };
        while let Some(op) = self.next_operator().filter(|op| op.precedence() > above) {
            self.reach(self.deepest + 1)?;
            let op_span = self.expect(op.symbol())?;
            let right = self.expression(op.precedence())?;
            left = self.finish(
                start,
                Kind::Binary { op, op_span, left: left.into(), right: right.into() },
            );
        }
        self.depth -= 1;
        self.deepest = self.deepest.max(outer);
        Ok(left)
    }

    fn next_operator(&self) -> Option<Op> {
        let (rest, name) = (self.rest(), name_length(self.rest()));
        Op::ALL.into_iter().find(|op| {
            if name > 0 { op.symbol() == &rest[..name] } else { rest.starts_with(op.symbol()) }
        })
    }

    fn path(&mut self) -> Result<Expr> {
        let from = self.at;
        let mut steps = Vec::new();
        let start = if self.rest().starts_with('/') {
            Start::Root
        } else if let Some(primary) = self.primary()? {
            let predicates = self.predicates()?;
            let base = if predicates.is_empty() {
                primary
            } else {
                self.finish(from, Kind::Filter { base: primary.into(), predicates })
            };
            if !self.rest().starts_with('/') {
                return Ok(base);
            }
            Start::Expr(base.into())
        } else {
            steps.push(self.step(None)?);
            Start::Context
        };
        while let Some(separator) = self.eat("//").or_else(|| self.eat("/")) {
            let is_bare_root = start == Start::Root && steps.is_empty() && separator.len() == 1;
            if is_bare_root
                && name_length(self.rest()) == 0
                && !self.rest().starts_with(['*', '@', '.'])
            {
                break;
            }
            steps.push(self.step(Some(separator))?);
        }
        Ok(self.finish(from, Kind::Path { start, steps }))
    }

    /// The length of the QName that comes next.
    fn qname_length(&self) -> usize {
        let first = name_length(self.rest());
        match self.rest()[first..].strip_prefix(':').map(name_length) {
            Some(second) if first > 0 && second > 0 => first + 1 + second,
            _ => first,
        }
    }

    fn qname(&mut self) -> Result<QName> {
        match self.qname_length() {
            0 => Err(self.expected("a name")),
            length => {
                let name = self.advance(length);
                let (prefix, local) = name.split_once(':').unwrap_or(("", name));
                Ok(QName { prefix: prefix.into(), local: local.into() })
            }
        }
    }

    /// The name that comes next, if `token` follows it.
    fn name_before(&self, token: &str) -> Option<&'a str> {
        let (name, after) = self.rest().split_at(self.qname_length());
        (!name.is_empty() && after.trim_start_matches(is_space).starts_with(token)).then_some(name)
    }

    fn primary(&mut self) -> Result<Option<Expr>> {
        let (start, rest) = (self.at, self.rest());
        let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
        let kind = if rest.starts_with('$') {
            self.at += 1;
            Kind::Variable(self.qname()?)
        } else if self.eat("(").is_some() {
            let inner = self.expression(0)?;
            self.expect(")")?;
            Kind::Group(inner.into())
        } else if let Some(literal) = self.literal()? {
            Kind::Literal(literal)
        } else if digits(rest.strip_prefix('.').unwrap_or(rest)) > 0 {
            let fraction =
                rest[digits(rest)..].strip_prefix('.').map_or(0, |after| 1 + digits(after));
            Kind::Number(parse_number(self.advance(digits(rest) + fraction)))
        } else if self.name_before("(").is_some_and(|name| !NODE_TYPES.contains(&name)) {
            Kind::Call { name: self.qname()?, arguments: self.arguments()? }
        } else {
            return Ok(None);
        };
        Ok(Some(self.finish(start, kind)))
    }

    fn literal(&mut self) -> Result<Option<String>> {
        let Some(quote @ ('"' | '\'')) = self.rest().chars().next() else { return Ok(None) };
        let unclosed = || SyntaxError {
            message: "this string has no closing quote".into(),
            span: self.at..self.text.len(),
        };
        let length = self.rest()[1..].find(quote).ok_or_else(unclosed)?;
        Ok(Some(self.advance(length + 2)[1..=length].into()))
    }

    fn arguments(&mut self) -> Result<Vec<Expr>> {
        self.expect("(")?;
        let mut arguments = Vec::new();
        while self.eat(")").is_none() {
            if !arguments.is_empty() && self.eat(",").is_none() {
                return Err(self.expected("`,` or `)`"));
            }
            arguments.push(self.expression(0)?);
        }
        Ok(arguments)
    }

    fn predicates(&mut self) -> Result<Vec<Predicate>> {
        let mut predicates = Vec::new();
        while let Some(open) = self.eat("[") {
            let expr = self.expression(0)?;
            predicates.push(Predicate { expr, span: open.start..self.expect("]")?.end });
        }
        Ok(predicates)
    }

    fn step(&mut self, separator: Option<Span>) -> Result<Step> {
        let start = self.at;
        let (axis, test, predicates) = if self.eat("..").is_some() {
            (Axis::Parent, Test::Node, Vec::new())
        } else if self.eat(".").is_some() {
            (Axis::Itself, Test::Node, Vec::new())
        } else {
            (self.axis()?, self.test()?, self.predicates()?)
        };
        Ok(Step { separator, axis, test, predicates, span: start..self.end })
    }

    fn axis(&mut self) -> Result<Axis> {
        let Some(name) = self.name_before("::") else {
            return Ok(if self.eat("@").is_some() { Axis::Attribute } else { Axis::Child });
        };
        let axis = match name {
            "ancestor" => Axis::Ancestor,
            "ancestor-or-self" => Axis::AncestorOrSelf,
            "attribute" => Axis::Attribute,
            "child" => Axis::Child,
            "descendant" => Axis::Descendant,
            "descendant-or-self" => Axis::DescendantOrSelf,
            "following" => Axis::Following,
            "following-sibling" => Axis::FollowingSibling,
            "namespace" => Axis::Namespace,
            "parent" => Axis::Parent,
            "preceding" => Axis::Preceding,
            "preceding-sibling" => Axis::PrecedingSibling,
            "self" => Axis::Itself,
            _ => return Err(self.expected("an axis")),
        };
        self.advance(name.len());
        self.expect("::").map(|_| axis)
    }

    fn test(&mut self) -> Result<Test> {
        let (prefix, after) = self.rest().split_at(name_length(self.rest()));
        let wildcard = if prefix.is_empty() { "*" } else { ":*" };
        if after.starts_with(wildcard) {
            self.advance(prefix.len() + wildcard.len());
            return Ok(Test::Any { prefix: prefix.into() });
        }
        if prefix.is_empty() {
            return Err(self.expected("a value or a step"));
        }
        let Some(kind) = self.name_before("(") else { return self.qname().map(Test::Name) };
        if !NODE_TYPES.contains(&kind) {
            return Err(self.expected("a step (in XPath 1.0 a function call cannot be one)"));
        }
        self.advance(kind.len());
        self.expect("(")?;
        let test = match kind {
            "node" => Test::Node,
            "text" => Test::Text,
            "comment" => Test::Comment,
            _ => Test::Instruction(self.literal()?),
        };
        self.expect(")").map(|_| test)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The text with every operation in brackets.
    fn bracketed(text: &str, expr: &Expr) -> String {
        match &expr.kind {
            Kind::Binary { op_span, left, right, .. } => {
                format!(
                    "[{} {} {}]",
                    bracketed(text, left),
                    &text[op_span.clone()],
                    bracketed(text, right)
                )
            }
            Kind::Negate(inner) => format!("[-{}]", bracketed(text, inner)),
            _ => text[expr.span.clone()].into(),
        }
    }

    #[test]
    fn operators_group_as_the_grammar_says() {
        for (text, expected) in [
            (" 3 > 2>1 ", "[[3 > 2] > 1]"),
            ("a or b and c = d + e * - f | g", "[a or [b and [c = [d + [e * [-[f | g]]]]]]]"),
            ("div div div", "[div div div]"),
            ("* * *", "[* * *]"),
            ("$a-1 - 1", "[$a-1 - 1]"),
            ("--1 mod(2)", "[[-[-1]] mod (2)]"),
            ("/ = $v.p/x:*[1]//@y", "[/ = $v.p/x:*[1]//@y]"),
        ] {
            assert_eq!(bracketed(text, &parse(text).unwrap()), expected);
        }
    }

    #[test]
    fn errors_point_at_the_offending_token() {
        for (text, at) in [
            ("1 +", 3),
            ("a b", 2),
            ("f(1,)", 4),
            ("'x", 0),
            ("a/f()", 2),
            ("up::a", 0),
            ("a|-b", 2),
            ("1e3", 1),
        ] {
            assert_eq!(parse(text).unwrap_err().span.start, at, "{text}");
        }
    }

    #[test]
    fn deep_expressions_are_refused() {
        for text in ["(".repeat(9999), "-".repeat(9999), "1+".repeat(9999) + "1"] {
            assert!(parse(&text).unwrap_err().message.contains("limit"));
        }
        assert!(parse(&("a = 1 or ".repeat(150) + "b")).is_ok());
    }
}
