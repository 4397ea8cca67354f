//! From an expression in the settings to one that is checked and compiled.

use super::check::{Checker, Scope};
use super::functions::{FUNCTIONS, Function};
use super::shape::Shapes;
use super::types::{Count, Type};
use crate::diagnostic::{Place, Result};
use crate::settings::{Settings, Spanned};
use crate::xml::{Name, Namespaces, Text};
use crate::xpath::syntax::{self, Expr, Kind, Op, SyntaxError};
use crate::xpath::{Binder, Callee, XPath};

#[derive(Clone, Debug)]
pub(super) struct Expression {
    pub xpath: XPath,
    pub ty: Type,
    /// As written, on one line.
    pub text: String,
    pub place: Place,
    pub constants: Vec<Text>,
    /// The variables that it mentions.
    pub slots: Vec<u32>,
    /// Its paths from variables, and how many nodes each selects in a valid message.
    pub paths: Vec<(XPath, Count)>,
}

/// Compiles the expressions of one file.
#[derive(Clone, Copy)]
pub(super) struct Compiler<'a> {
    pub settings: &'a Settings,
    pub shapes: &'a Shapes,
}

impl Compiler<'_> {
    pub fn parse(self, written: &Spanned<String>) -> Result<Expr> {
        syntax::parse(written.get_ref()).map_err(|SyntaxError { message, span }| {
            self.settings.place_in(written, span).error(message)
        })
    }

    pub fn value(self, written: &Spanned<String>, scope: &mut dyn Scope) -> Result<Expression> {
        self.compile(written, self.parse(written)?, scope, |checker, it| checker.value(it, None))
    }

    /// A condition, as the operands of its outermost `and`.
    pub fn clauses(
        self,
        written: &Spanned<String>,
        scope: &mut dyn Scope,
    ) -> Result<Vec<Expression>> {
        let (mut clauses, mut pending) = (Vec::new(), vec![self.parse(written)?]);
        while let Some(expr) = pending.pop() {
            if let Kind::Binary { op: Op::And, left, right, .. } = expr.kind {
                pending.extend([*right, *left]);
            } else {
                clauses.push(self.compile(written, expr, scope, |checker, clause| {
                    checker.condition(clause, None).map(|()| Type::BOOLEAN)
                })?);
            }
        }
        Ok(clauses)
    }

    /// Compiles all or part of what is written, as `check` leaves it.
    pub fn compile(
        self,
        written: &Spanned<String>,
        mut expr: Expr,
        scope: &mut dyn Scope,
        check: impl FnOnce(&mut Checker, &mut Expr) -> Result<Type>,
    ) -> Result<Expression> {
        let (text, prefixes) = (written.get_ref(), self.settings.prefixes());
        let place = |span| self.settings.place_in(written, span);
        let shapes = self.shapes;
        let mut checker = Checker { text, place: &place, prefixes, shapes, scope, paths: vec![] };
        let constants = expr.walk().filter_map(Expr::constant).collect();
        let ty = check(&mut checker, &mut expr)?;
        let mut binder = Slots { prefixes, seen: Vec::new() };
        let mut compile = |expr: &Expr| {
            XPath::compile(expr, &mut binder).map_err(|it| place(it.span).error(it.message))
        };
        let xpath = compile(&expr)?;
        let paths = checker.paths.iter().map(|(path, count)| Ok((compile(path)?, *count)));
        Ok(Expression {
            paths: paths.collect::<Result<_>>()?,
            xpath,
            ty,
            constants,
            text: text[expr.span.clone()].lines().map(str::trim).collect::<Vec<_>>().join(" "),
            place: place(expr.span),
            slots: binder.seen,
        })
    }
}

/// The function that a compiled call refers to.
pub(super) fn function(number: u32) -> Function {
    FUNCTIONS[number as usize].1
}

/// Binds a checked expression, whose variables are named by their slots.
struct Slots {
    prefixes: Namespaces,
    seen: Vec<u32>,
}

impl Binder for Slots {
    fn namespaces(&self) -> Namespaces {
        self.prefixes
    }

    fn variable(&mut self, name: Name) -> Result<u32, String> {
        let slot = name.local().parse().expect("the checker names variables by their slots");
        if !self.seen.contains(&slot) {
            self.seen.push(slot);
        }
        Ok(slot)
    }

    fn function(&mut self, name: Name, _: &[Expr]) -> Result<Callee, String> {
        let number = FUNCTIONS.iter().position(|entry| entry.0 == name.local());
        Ok(Callee::Function(number.expect("the checker refuses other functions") as u32))
    }
}

/// Refuses a name that `$run.name` could not spell.
pub(super) fn check_name(settings: &Settings, name: &Spanned<String>) -> Result<()> {
    let is_spelled = |it: char| it.is_alphanumeric() || matches!(it, '_' | '-');
    let text = name.get_ref();
    if text.starts_with(|it: char| it.is_alphabetic() || it == '_') && text.chars().all(is_spelled)
    {
        return Ok(());
    }
    Err(settings
        .error(name, format!("`{name}` cannot be a name in an expression"))
        .help("start with a letter, and go on with letters, digits, `-` and `_`"))
}
