//! A parsed template.

use std::ops::Range;

use ecow::EcoString;
use indexmap::IndexMap;

use super::{Reference, Value};

#[derive(Debug, Default)]
pub struct Program {
    pub body: Block,
    pub macros: IndexMap<EcoString, Macro>,
    pub references: Vec<Reference>,
}

#[derive(Debug)]
pub struct Macro {
    pub parameters: Vec<EcoString>,
    pub body: Block,
}

pub type Block = Vec<(Statement, Range<usize>)>;

#[derive(Debug)]
pub enum Statement {
    Text(EcoString),
    Insert {
        path: Path,
        backslashes: usize,
    },
    Set(Path, Expression),
    /// The branches in order. `#else` is one whose condition is `true`.
    If(Vec<(Expression, Block)>),
    Foreach {
        variable: EcoString,
        items: Expression,
        body: Block,
    },
    Call {
        name: EcoString,
        arguments: Vec<Expression>,
    },
    Break,
    Stop,
}

/// A reference such as `$order.lines[0].get("id")`.
#[derive(Debug)]
pub struct Path {
    pub variable: EcoString,
    pub steps: Vec<Step>,
    pub quiet: bool,
    /// The text as written, which is what a reference with no value prints.
    pub source: EcoString,
}

#[derive(Debug)]
pub enum Step {
    Property(EcoString),
    Method(EcoString, Vec<Expression>),
    Index(Expression),
}

#[derive(Debug)]
pub enum Expression {
    Constant(Value),
    Interpolated(Block),
    Path(Box<Path>),
    List(Vec<Expression>),
    Map(Vec<(Expression, Expression)>),
    Range(Box<[Expression; 2]>),
    Not(Box<Expression>),
    Binary(Operator, Box<[Expression; 2]>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}
