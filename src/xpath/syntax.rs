//! The syntax tree of an expression, with the span of every part.

use std::fmt;
use std::ops::Range;

pub use super::parser::{MAX_DEPTH, parse};

/// A range of bytes of the expression's text.
pub type Span = Range<usize>;

/// What is wrong with an expression, found before it is evaluated.
#[derive(Clone, Debug, PartialEq)]
pub struct SyntaxError {
    pub message: String,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub kind: Kind,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Number(f64),
    Literal(String),
    Variable(QName),
    Call {
        name: QName,
        arguments: Vec<Expr>,
    },
    Binary {
        op: Op,
        op_span: Span,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    Negate(Box<Expr>),
    /// An expression in parentheses.
    Group(Box<Expr>),
    Filter {
        base: Box<Expr>,
        predicates: Vec<Predicate>,
    },
    Path {
        start: Start,
        steps: Vec<Step>,
    },
}

/// A name as written. No prefix is the empty one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct QName {
    pub prefix: String,
    pub local: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Start {
    Root,
    Context,
    Expr(Box<Expr>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// The `/` or `//` before the step. The first step of a relative path has none.
    pub separator: Option<Span>,
    pub axis: Axis,
    pub test: Test,
    pub predicates: Vec<Predicate>,
    /// From the axis to the last predicate.
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Predicate {
    pub expr: Expr,
    /// With its brackets.
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    Name(QName),
    /// `prefix:*`, or `*` if the prefix is empty.
    Any {
        prefix: String,
    },
    Node,
    Text,
    Comment,
    Instruction(Option<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    Ancestor,
    AncestorOrSelf,
    Attribute,
    Child,
    Descendant,
    DescendantOrSelf,
    Following,
    FollowingSibling,
    Namespace,
    Parent,
    Preceding,
    PrecedingSibling,
    Itself,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    Greater,
    LessOrEqual,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Union,
}

impl Op {
    /// Unary minus binds tighter than multiplication, and less tightly than union.
    pub const NEGATE_PRECEDENCE: u8 = 7;

    /// Every operator, those whose symbol begins with another's first.
    pub const ALL: [Self; 14] = {
        use Op::*;
        [
            Or,
            And,
            Equal,
            NotEqual,
            LessOrEqual,
            GreaterOrEqual,
            Less,
            Greater,
            Add,
            Subtract,
            Multiply,
            Divide,
            Modulo,
            Union,
        ]
    };

    pub fn symbol(self) -> &'static str {
        match self {
            Self::Or => "or",
            Self::And => "and",
            Self::Equal => "=",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::Greater => ">",
            Self::LessOrEqual => "<=",
            Self::GreaterOrEqual => ">=",
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "div",
            Self::Modulo => "mod",
            Self::Union => "|",
        }
    }

    /// Higher binds tighter. Operators of one level group from the left.
    pub fn precedence(self) -> u8 {
        match self {
            Self::Or => 1,
            Self::And => 2,
            Self::Equal | Self::NotEqual => 3,
            Self::Less | Self::Greater | Self::LessOrEqual | Self::GreaterOrEqual => 4,
            Self::Add | Self::Subtract => 5,
            Self::Multiply | Self::Divide | Self::Modulo => 6,
            Self::Union => 8,
        }
    }

    pub fn is_logical(self) -> bool {
        matches!(self.precedence(), 1 | 2)
    }

    pub fn is_comparison(self) -> bool {
        matches!(self.precedence(), 3 | 4)
    }

    pub fn is_arithmetic(self) -> bool {
        matches!(self.precedence(), 5 | 6)
    }

    /// The comparison that says the same of its operands in the other order.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::Greater => Self::Less,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::GreaterOrEqual => Self::LessOrEqual,
            other => other,
        }
    }

    /// Applies an arithmetic operator.
    #[inline]
    pub fn calculate(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            _ => left % right,
        }
    }

    /// Applies a comparison to numbers.
    #[inline]
    pub fn holds(self, left: f64, right: f64) -> bool {
        match self {
            Self::Equal => left == right,
            Self::NotEqual => left != right,
            Self::Less => left < right,
            Self::Greater => left > right,
            Self::LessOrEqual => left <= right,
            _ => left >= right,
        }
    }
}

impl Step {
    /// Whether `//` comes before it.
    pub fn is_deep(&self) -> bool {
        self.separator.as_ref().is_some_and(|separator| separator.len() == 2)
    }
}

impl Expr {
    /// The expressions directly inside it, predicates included, from left to right.
    pub fn children(&self) -> Vec<&Expr> {
        match &self.kind {
            Kind::Number(_) | Kind::Literal(_) | Kind::Variable(_) => Vec::new(),
            Kind::Call { arguments, .. } => arguments.iter().collect(),
            Kind::Binary { left, right, .. } => vec![left, right],
            Kind::Negate(inner) | Kind::Group(inner) => vec![inner],
            Kind::Filter { base, predicates } => std::iter::once(&**base)
                .chain(predicates.iter().map(|predicate| &predicate.expr))
                .collect(),
            Kind::Path { start, steps } => {
                let start = if let Start::Expr(start) = start { Some(&**start) } else { None };
                let predicates = steps.iter().flat_map(|step| &step.predicates);
                start.into_iter().chain(predicates.map(|predicate| &predicate.expr)).collect()
            }
        }
    }

    /// If it is a path, the local name of its last step that has one.
    pub fn last_name(&self) -> Option<String> {
        let Kind::Path { steps, .. } = &self.kind else { return None };
        steps.iter().rev().find_map(|step| match &step.test {
            Test::Name(name) => Some(name.local.clone()),
            _ => None,
        })
    }

    /// Itself and everything inside it, outer before inner, from left to right.
    pub fn walk(&self) -> impl Iterator<Item = &Expr> {
        let mut pending = vec![self];
        std::iter::from_fn(move || {
            let expr = pending.pop()?;
            pending.extend(expr.children().into_iter().rev());
            Some(expr)
        })
    }

    /// Its value, if it is a string or a number as it stands.
    pub fn constant(&self) -> Option<crate::xml::Text> {
        match &self.kind {
            Kind::Number(number) => Some((*number).into()),
            Kind::Literal(text) => Some(text.as_str().into()),
            Kind::Negate(inner) => Some((-inner.constant()?.as_number()?).into()),
            _ => None,
        }
    }

    /// The expression within any parentheses around it.
    pub fn ungrouped(&self) -> &Expr {
        if let Kind::Group(inner) = &self.kind { inner.ungrouped() } else { self }
    }

    /// How tightly it holds together as an operand: see [`Op::precedence`].
    pub fn precedence(&self) -> u8 {
        match &self.kind {
            Kind::Binary { op, .. } => op.precedence(),
            Kind::Negate(_) => Op::NEGATE_PRECEDENCE,
            _ => u8::MAX,
        }
    }
}

impl fmt::Display for QName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let colon = if self.prefix.is_empty() { "" } else { ":" };
        write!(f, "{}{colon}{}", self.prefix, self.local)
    }
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// An expression whose value is exactly this string, whatever quotes it holds.
pub fn quote(text: &str) -> String {
    match (text.contains('\''), text.contains('"')) {
        (false, _) => format!("'{text}'"),
        (true, false) => format!("\"{text}\""),
        (true, true) => format!("concat('{}')", text.replace('\'', "', \"'\", '")),
    }
}

/// The text as a number or a string of XPath.
pub fn literal(text: &crate::xml::Text) -> String {
    text.as_number().map_or_else(|| quote(&text.as_str()), |_| text.to_string())
}
