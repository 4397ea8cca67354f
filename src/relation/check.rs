//! Types an expression against the schemas, refuses what cannot be meant, and rewrites what
//! plain XPath would get wrong, such as `<accept>false</accept>` being true.

use std::fmt::Display;

use super::datum::Sort;
use super::functions::{FUNCTIONS, Function};
use super::shape::Shapes;
use super::types::{Count, Descent, Type};
use crate::diagnostic::{Diagnostic, Place, Result};
use crate::xml::{Name, Namespaces};
use crate::xpath::is_core_function;
use crate::xpath::syntax::{Axis, Expr, Kind, Op, Predicate, QName, Span, Start, Step, Test};

/// What the variables of an expression are.
pub(super) trait Scope {
    /// The slot and type of what the expression names, if it names something.
    fn resolve(&mut self, expr: &Expr) -> Result<Option<(u32, Type)>>;

    /// What to say of a path that starts at no variable.
    fn stray_path_help(&self, written: &str) -> String;
}

pub(super) struct Checker<'a> {
    pub text: &'a str,
    pub place: &'a dyn Fn(Span) -> Place,
    pub prefixes: Namespaces,
    pub shapes: &'a Shapes,
    pub scope: &'a mut dyn Scope,
    /// The paths that start at a variable, outside predicates, and how many nodes each selects.
    pub paths: Vec<(Expr, Count)>,
}

/// The type of the context node, if there is one.
type Context<'a> = Option<&'a Type>;

impl Checker<'_> {
    fn error(&self, span: &Span, message: impl Display) -> Diagnostic {
        (self.place)(span.clone()).error(message)
    }

    /// Leaves each variable named by the digits of its slot.
    pub fn value(&mut self, expr: &mut Expr, context: Context) -> Result<Type> {
        let span = expr.span.clone();
        let named = self.scope.resolve(expr).map_err(|error| error.at((self.place)(span.clone())));
        if let Some((slot, ty)) = named? {
            expr.kind = Kind::Variable(plain(slot));
            return Ok(ty);
        }
        match &mut expr.kind {
            Kind::Number(_) => Ok(Type::NUMBER),
            Kind::Literal(_) => Ok(Type::TEXT),
            Kind::Variable(name) => Err(self.error(&span, format!("there is no `${name}` here"))),
            Kind::Group(inner) => self.value(inner, context),
            Kind::Negate(inner) => self.value(inner, context).map(|_| Type::NUMBER),
            Kind::Call { name, arguments } => self.call(name, arguments, &span, context),
            Kind::Binary { op: Op::Equal | Op::NotEqual, .. } => self.equality(expr, context),
            Kind::Binary { op: Op::Union, left, right, .. } => {
                Ok(self.nodes(left, context)?.join(self.nodes(right, context)?))
            }
            Kind::Binary { op, left, right, .. } if op.is_logical() => {
                self.condition(left, context)?;
                self.condition(right, context).map(|()| Type::BOOLEAN)
            }
            Kind::Binary { op, left, right, .. } => {
                self.value(left, context)?;
                self.value(right, context)?;
                Ok(if op.is_comparison() { Type::BOOLEAN } else { Type::NUMBER })
            }
            Kind::Filter { base, predicates } => {
                let ty = self.nodes(base, context)?;
                let picks_one = self.predicates(predicates, &ty)?;
                let count = if picks_one { Count::Optional } else { ty.count.max(Count::Optional) };
                Ok(Type { count, ..ty })
            }
            Kind::Path { start, steps } => {
                let is_anchored = matches!(start, Start::Expr(_)) && context.is_none();
                let ty = self.path(start, steps, &span, context)?;
                if is_anchored {
                    self.paths.push((expr.clone(), ty.count));
                }
                Ok(ty)
            }
        }
    }

    /// Checks an expression whose value is taken as true or false.
    pub fn condition(&mut self, expr: &mut Expr, context: Context) -> Result<()> {
        let ty = self.value(expr, context)?;
        as_condition(expr, &ty);
        Ok(())
    }

    /// Checks an expression whose value is taken as a node-set.
    fn nodes(&mut self, expr: &mut Expr, context: Context) -> Result<Type> {
        let ty = self.value(expr, context)?;
        if !ty.is_nodes {
            wrap(expr, "list");
        }
        Ok(Type { is_nodes: true, ..ty })
    }

    fn equality(&mut self, expr: &mut Expr, context: Context) -> Result<Type> {
        let Kind::Binary { op, op_span, left, right } = &mut expr.kind else { unreachable!() };
        let types = [self.value(left, context)?, self.value(right, context)?];
        if types.iter().all(Type::is_list) {
            let message = format!("`{}` between lists holds if any one pair does", op.symbol());
            return Err(self.error(op_span, message).help(
                "compare them with `same(a, b)`, `same-bag(a, b)` or `same-set(a, b)`, \
                 or pick one item with `[1]`",
            ));
        }
        for (side, own, other) in [(&mut *left, 0, 1), (&mut *right, 1, 0)] {
            let (own, other) = (&types[own], &types[other]);
            let is_plain = !own.is_nodes && own.count == Count::One;
            let is_spelled = other.is_nodes || other.sort != Sort::Boolean;
            match (own.sort, other.sort) {
                // XPath would ask only whether the other side is empty.
                (Sort::Boolean, Sort::Boolean | Sort::Text | Sort::Unknown)
                    if !own.is_nodes && is_spelled =>
                {
                    wrap(side, "string");
                }
                (Sort::Unknown, Sort::Boolean) if !own.is_nodes => wrap(side, "string"),
                (Sort::Text, Sort::Number) if is_plain && other.is_nodes => wrap(side, "number"),
                _ => {}
            }
        }
        // Two absent values are equal, an absent one differs from any other, and records compare
        // field by field.
        let is_loose = |ty: &Type| ty.count == Count::Optional || ty.sort == Sort::Record;
        if types.iter().any(is_loose) && !types.iter().any(Type::is_list) {
            let is_negated = std::mem::replace(op, Op::Equal) == Op::NotEqual;
            if types.iter().all(is_loose) {
                let arguments = vec![(**left).clone(), (**right).clone()];
                expr.kind = Kind::Call { name: plain("same"), arguments };
            }
            if is_negated {
                wrap(expr, "not");
            }
        }
        Ok(Type::BOOLEAN)
    }

    fn call(
        &mut self,
        name: &QName,
        arguments: &mut [Expr],
        span: &Span,
        context: Context,
    ) -> Result<Type> {
        let written = name.to_string();
        let mut types = Vec::new();
        for argument in arguments.iter_mut() {
            match &*written {
                "not" | "boolean" => self.condition(argument, context)?,
                "count" | "sum" | "name" | "local-name" | "namespace-uri" => {
                    self.nodes(argument, context)?;
                }
                _ => types.push(self.value(argument, context)?),
            }
        }
        if is_core_function(&written) {
            return Ok(core_type(&written));
        }
        let Some((_, function, arity)) = FUNCTIONS.iter().find(|entry| entry.0 == written) else {
            let error = self.error(span, format!("there is no function `{name}()`"));
            return Err(error.suggest(&written, FUNCTIONS.iter().map(|entry| entry.0)));
        };
        let is_odd = *function == Function::Record && !arguments.len().is_multiple_of(2);
        if !arity.contains(&arguments.len()) || is_odd {
            let message = format!("`{name}()` does not take {} arguments", arguments.len());
            return Err(self.error(span, message));
        }
        let mut types = types.into_iter();
        let list = |ty| Type { count: Count::List, is_nodes: true, ..ty };
        Ok(match function {
            Function::Reverse | Function::Remove | Function::Shuffle | Function::Append => {
                list(types.next().expect("the arity is checked"))
            }
            Function::List => list(types.reduce(Type::join).unwrap_or(Type::unknown(Count::List))),
            Function::Record => Type { sort: Sort::Record, ..Type::unknown(Count::One) },
            _ => Type::BOOLEAN,
        })
    }

    /// Whether they keep at most one node, by its position.
    fn predicates(&mut self, predicates: &mut [Predicate], of: &Type) -> Result<bool> {
        let context = Type { count: Count::One, ..of.clone() };
        let mut picks_one = false;
        for Predicate { expr, .. } in predicates {
            let ty = self.value(expr, Some(&context))?;
            picks_one |= ty.sort == Sort::Number && !ty.is_nodes;
            as_condition(expr, &ty);
        }
        Ok(picks_one)
    }

    fn path(
        &mut self,
        start: &mut Start,
        steps: &mut [Step],
        span: &Span,
        context: Context,
    ) -> Result<Type> {
        let mut ty = match (start, context) {
            (Start::Expr(start), _) => self.nodes(start, context)?,
            (Start::Context, Some(context)) => context.clone(),
            (Start::Root, Some(_)) => Type::unknown(Count::One),
            (_, None) => {
                let written = &self.text[span.clone()];
                let message = format!("`{written}` is a path that starts at no variable");
                return Err(self.error(span, message).help(self.scope.stray_path_help(written)));
            }
        };
        for step in steps {
            let picks_one = {
                let reached = self.step(&ty, step, false)?;
                self.predicates(&mut step.predicates, &reached)?
            };
            ty = self.step(&ty, step, picks_one)?;
            if !step.predicates.iter().all(|predicate| is_an_end(&predicate.expr)) {
                ty.count = ty.count.max(Count::Optional);
            }
        }
        Ok(ty)
    }

    fn step(&self, from: &Type, step: &Step, picks_one: bool) -> Result<Type> {
        let namespace = |prefix: &str| match prefix {
            "" => Ok(""),
            _ => self.prefixes.uri(prefix).ok_or_else(|| {
                self.error(&step.span, format!("the prefix `{prefix}` is not declared"))
                    .help("declare it under [namespaces]")
            }),
        };
        let unsure = from.count.max(Count::Optional);
        let (namespace, local) = match (step.axis, &step.test) {
            (Axis::Itself, Test::Node) if !step.is_deep() => return Ok(from.clone()),
            (Axis::Child, Test::Text) if !step.is_deep() && from.sort != Sort::Record => {
                let count = if from.sort == Sort::Text { unsure } else { from.count };
                return Ok(Type { count, shapes: Vec::new(), ..*from });
            }
            (Axis::Child | Axis::Descendant | Axis::Attribute, Test::Name(name)) => {
                (Some(namespace(&name.prefix)?), Some(&*name.local))
            }
            (Axis::Child | Axis::Descendant | Axis::Attribute, Test::Any { prefix }) => {
                (Some(namespace(prefix)?).filter(|_| !prefix.is_empty()), None)
            }
            _ => return Ok(Type::unknown(unsure)),
        };
        let admits = |name: Name| {
            namespace.is_none_or(|it| it == name.namespace())
                && local.is_none_or(|it| it == name.local())
        };
        let is_deep = step.is_deep() || step.axis == Axis::Descendant;
        let to_attributes = step.axis == Axis::Attribute;
        let descent = Descent { admits: &admits, is_deep, to_attributes, picks_one };
        from.descend(&descent, self.shapes).map_err(|names| self.no_match(step, local, &names))
    }

    fn no_match(&self, step: &Step, local: Option<&str>, names: &[Name]) -> Diagnostic {
        let written = &self.text[step.span.clone()];
        let message = format!("this path can never match: the WSDL has no `{written}` there");
        let error = self.error(&step.span, message);
        let spell = |name: &Name| match self.prefixes.prefix(name.namespace()) {
            Some(prefix) if !prefix.is_empty() => format!("{prefix}:{}", name.local()),
            _ if name.namespace().is_empty() => name.local().into(),
            _ => name.to_string(),
        };
        match names.iter().find(|name| Some(name.local()) == local) {
            Some(name) if spell(name).starts_with('{') => error.help(format!(
                "`{}` is in the namespace {}: give that a prefix under [namespaces]",
                name.local(),
                name.namespace()
            )),
            Some(name) => error.help(format!("did you mean `{}`?", spell(name))),
            None => error.suggest(written, names.iter().map(spell)),
        }
    }
}

fn as_condition(expr: &mut Expr, ty: &Type) {
    match (ty.sort, ty.is_nodes) {
        (Sort::Boolean, true) => {
            let right = Expr { kind: Kind::Literal("true".into()), span: expr.span.clone() };
            let (left, op_span) = (expr.clone().into(), expr.span.clone());
            expr.kind = Kind::Binary { op: Op::Equal, op_span, left, right: right.into() };
        }
        (Sort::Text, false) => wrap(expr, "truth"),
        _ => {}
    }
}

/// Whether the predicate keeps the first or the last node, which a list that is not empty has.
fn is_an_end(predicate: &Expr) -> bool {
    match &predicate.kind {
        Kind::Call { name, .. } => name.local == "last",
        other => *other == Kind::Number(1.0),
    }
}

fn core_type(function: &str) -> Type {
    match function {
        "boolean" | "not" | "true" | "false" | "lang" | "starts-with" | "contains" => Type::BOOLEAN,
        "last" | "position" | "count" | "string-length" | "number" | "sum" => Type::NUMBER,
        "floor" | "ceiling" | "round" => Type::NUMBER,
        "id" => Type::unknown(Count::List),
        _ => Type::TEXT,
    }
}

fn plain(local: impl Display) -> QName {
    QName { prefix: String::new(), local: local.to_string() }
}

/// Makes the expression the argument of a function.
fn wrap(expr: &mut Expr, function: &str) {
    expr.kind = Kind::Call { name: plain(function), arguments: vec![expr.clone()] };
}
