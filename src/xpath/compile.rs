//! From the syntax tree to terms in which no name is left to look up.

use super::functions::Function;
use super::syntax::{self, Axis, Expr, Kind, Op, QName, Span, SyntaxError};
use crate::xml::{Name, Namespaces, Text};

/// Says what the names in an expression mean. An `Err` is the message for the user.
pub trait Binder {
    fn namespaces(&self) -> Namespaces;

    /// The slot by which the [`Host`](super::Host) will be asked for a variable.
    fn variable(&mut self, name: Name) -> Result<u32, String> {
        Err(format!("there is no variable `${}`", name.local()))
    }

    /// Resolves a call of a function that XPath 1.0 does not have.
    fn function(&mut self, name: Name, _arguments: &[Expr]) -> Result<Callee, String> {
        Err(format!("there is no function `{}()`", name.local()))
    }

    /// Whether a step with no prefix matches elements of any namespace, as on some engines.
    fn ignores_missing_prefixes(&self) -> bool {
        false
    }
}

/// What a call of an extension function stands for.
pub enum Callee {
    /// The host's function of this number.
    Function(u32),
    /// The variable in this slot; the arguments are not evaluated.
    Variable(u32),
}

/// A binder with prefixes alone.
pub struct Prefixes(pub Namespaces);

impl Binder for Prefixes {
    fn namespaces(&self) -> Namespaces {
        self.0
    }
}

pub fn is_core_function(local: &str) -> bool {
    Function::named(local).is_some()
}

/// A compiled expression.
#[derive(Clone, Debug, PartialEq)]
pub struct XPath(pub(super) Term);

#[derive(Clone, Debug, PartialEq)]
#[repr(u8)]
pub(super) enum Term {
    Number(f64),
    Text(Text),
    Variable(u32),
    Context,
    Root,
    Negate(Box<Term>),
    Arithmetic(Op, Box<[Term; 2]>),
    Compare(Op, Box<[Term; 2]>),
    And(Box<[Term; 2]>),
    Or(Box<[Term; 2]>),
    Union(Box<[Term; 2]>),
    Core(Function, Box<[Term]>),
    Extension(u32, Box<[Term]>),
    Filter(Box<Term>, Box<[Term]>),
    Path(Box<Path>),
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Path {
    pub start: Term,
    pub steps: Box<[Step]>,
    /// Whether it only goes down through elements, in document order, with predicates that need
    /// no context. Such a path is walked without building node-sets.
    pub is_direct: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Step {
    pub axis: Axis,
    pub test: Test,
    pub predicates: Box<[Term]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Test {
    Name(Name),
    Local(&'static str),
    Namespace(&'static str),
    Any,
    Node,
    Text,
    Comment,
    Instruction(Option<Name>),
}

impl Test {
    /// Whether it is a name test that this name passes.
    #[inline]
    pub fn admits(self, name: Name) -> bool {
        match self {
            Self::Name(wanted) => name == wanted,
            Self::Local(local) => std::ptr::eq(name.local(), local),
            Self::Namespace(namespace) => name.namespace() == namespace,
            other => other == Self::Any,
        }
    }

    fn is_name_test(self) -> bool {
        matches!(self, Self::Name(_) | Self::Local(_) | Self::Namespace(_) | Self::Any)
    }
}

impl XPath {
    pub fn compile(expr: &Expr, binder: &mut dyn Binder) -> Result<Self, SyntaxError> {
        Compiler { binder }.term(expr).map(Self)
    }

    pub fn parse(text: &str, binder: &mut dyn Binder) -> Result<Self, SyntaxError> {
        Self::compile(&syntax::parse(text)?, binder)
    }
}

impl Term {
    pub fn direct_path(&self) -> Option<&Path> {
        match self {
            Self::Path(path) if path.is_direct => Some(path),
            _ => None,
        }
    }

    /// Whether it is surely the same for every context node.
    fn ignores_context(&self) -> bool {
        match self {
            Self::Number(_) | Self::Text(_) | Self::Variable(_) => true,
            Self::Negate(inner) => inner.ignores_context(),
            Self::Arithmetic(_, operands) => operands.iter().all(Self::ignores_context),
            Self::Core(Function::Number | Function::Count, arguments) => {
                arguments.first().is_some_and(Self::ignores_context)
            }
            Self::Path(path) => path.start.ignores_context(),
            _ => false,
        }
    }
}

struct Compiler<'a> {
    binder: &'a mut dyn Binder,
}

fn at(span: &Span) -> impl Fn(String) -> SyntaxError {
    |message| SyntaxError { message, span: span.clone() }
}

impl Compiler<'_> {
    fn namespace(&self, prefix: &str) -> Result<&'static str, String> {
        let bound = if prefix.is_empty() { Some("") } else { self.binder.namespaces().uri(prefix) };
        bound.ok_or_else(|| format!("the prefix `{prefix}` is not declared"))
    }

    fn name(&self, name: &QName) -> Result<Name, String> {
        Ok(Name::new(self.namespace(&name.prefix)?, &name.local))
    }

    fn terms<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
    ) -> Result<Box<[Term]>, SyntaxError> {
        exprs.into_iter().map(|expr| self.term(expr)).collect()
    }

    fn term(&mut self, expr: &Expr) -> Result<Term, SyntaxError> {
        let here = at(&expr.span);
        Ok(match &expr.kind {
            Kind::Number(number) => Term::Number(*number),
            Kind::Literal(text) => Term::Text(text.as_str().into()),
            Kind::Variable(name) => Term::Variable(
                self.name(name).and_then(|name| self.binder.variable(name)).map_err(here)?,
            ),
            Kind::Group(inner) => self.term(inner)?,
            Kind::Negate(inner) => Term::Negate(self.term(inner)?.into()),
            Kind::Binary { op, left, right, .. } => {
                binary(*op, self.term(left)?, self.term(right)?)
            }
            Kind::Call { name, arguments } => match Function::named(&name.local)
                .filter(|_| name.prefix.is_empty())
            {
                Some((function, arity)) if arity.contains(&arguments.len()) => {
                    Term::Core(function, self.terms(arguments)?)
                }
                Some(_) => {
                    return Err(here(format!(
                        "`{name}()` does not take {} arguments",
                        arguments.len()
                    )));
                }
                None => match self
                    .name(name)
                    .and_then(|name| self.binder.function(name, arguments))
                    .map_err(here)?
                {
                    Callee::Function(function) => Term::Extension(function, self.terms(arguments)?),
                    Callee::Variable(slot) => Term::Variable(slot),
                },
            },
            Kind::Filter { base, predicates } => Term::Filter(
                self.term(base)?.into(),
                self.terms(predicates.iter().map(|predicate| &predicate.expr))?,
            ),
            Kind::Path { start, steps } => Term::Path(self.path(start, steps)?.into()),
        })
    }

    fn path(
        &mut self,
        start: &syntax::Start,
        written: &[syntax::Step],
    ) -> Result<Path, SyntaxError> {
        let start = match start {
            syntax::Start::Root => Term::Root,
            syntax::Start::Context => Term::Context,
            syntax::Start::Expr(expr) => self.term(expr)?,
        };
        let mut steps = Vec::new();
        for step in written {
            let mut axis = step.axis;
            if step.is_deep() && axis == Axis::Child && step.predicates.is_empty() {
                axis = Axis::Descendant;
            } else if step.is_deep() {
                steps.push(Step {
                    axis: Axis::DescendantOrSelf,
                    test: Test::Node,
                    predicates: Box::default(),
                });
            }
            let test = self.test(step).map_err(at(&step.span))?;
            steps.push(Step {
                axis,
                test,
                predicates: self.terms(step.predicates.iter().map(|predicate| &predicate.expr))?,
            });
        }
        let is_direct = |(index, step): (usize, &Step)| match (step.axis, &*step.predicates) {
            (Axis::Child, []) => step.test.is_name_test(),
            (Axis::Child, [predicate]) => step.test.is_name_test() && predicate.ignores_context(),
            (Axis::Descendant, []) => step.test.is_name_test() && index + 1 == steps.len(),
            _ => false,
        };
        let is_direct = matches!(start, Term::Variable(_) | Term::Context)
            && steps.iter().enumerate().all(is_direct);
        Ok(Path { start, steps: steps.into(), is_direct })
    }

    fn test(&self, step: &syntax::Step) -> Result<Test, String> {
        let is_loose = self.binder.ignores_missing_prefixes() && step.axis != Axis::Attribute;
        Ok(match &step.test {
            syntax::Test::Name(name) if name.prefix.is_empty() && is_loose => {
                Test::Local(self.name(name)?.local())
            }
            syntax::Test::Name(name) => Test::Name(self.name(name)?),
            syntax::Test::Any { prefix } if prefix.is_empty() => Test::Any,
            syntax::Test::Any { prefix } => Test::Namespace(self.namespace(prefix)?),
            syntax::Test::Node => Test::Node,
            syntax::Test::Text => Test::Text,
            syntax::Test::Comment => Test::Comment,
            syntax::Test::Instruction(target) => {
                Test::Instruction(target.as_deref().map(Name::unqualified))
            }
        })
    }
}

fn binary(op: Op, left: Term, right: Term) -> Term {
    let operands = Box::new([left, right]);
    match op {
        Op::And => Term::And(operands),
        Op::Or => Term::Or(operands),
        Op::Union => Term::Union(operands),
        _ if op.is_arithmetic() => Term::Arithmetic(op, operands),
        _ => Term::Compare(op, operands),
    }
}
