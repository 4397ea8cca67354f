//! Which parts of which variables a tag reads and writes, as far as its text tells.

use crate::bpel::{self, Spec};
use crate::xml::{Tag, TagId};
use crate::xpath::syntax::{Axis, Expr, Kind, Start, Step, Test};

/// A variable, or what lies at these names within it: a part, then elements.
#[derive(Clone, Debug, PartialEq)]
pub struct Access {
    /// The tag that declares the variable.
    pub variable: TagId,
    pub path: Vec<String>,
    /// Whether the path names one node, and all of it, so that writing there hides older writes.
    pub is_exact: bool,
}

impl Access {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.path.iter().zip(&other.path).all(|(own, other)| own == other)
    }

    pub fn hides(&self, other: &Self) -> bool {
        self.is_exact && other.path.starts_with(&self.path)
    }

    fn of(at: Tag, variable: &str, part: Option<&str>) -> Option<Self> {
        Some(Self {
            variable: bpel::variable(at, variable)?.tag.id(),
            path: part.into_iter().map(Into::into).collect(),
            is_exact: true,
        })
    }

    fn along(mut self, steps: &[Step]) -> Self {
        for step in steps {
            match (&step.test, step.axis) {
                (Test::Name(name), Axis::Child | Axis::Attribute) if !step.is_deep() => {
                    self.path.push(name.local.clone())
                }
                (Test::Text, _) | (_, Axis::Itself) => {}
                _ => return Self { is_exact: false, ..self },
            }
            self.is_exact &= step.predicates.is_empty();
        }
        self
    }
}

/// What an activity, a condition or a copy does to variables, the activities inside it aside.
#[derive(Default)]
pub struct Accesses {
    pub reads: Vec<Access>,
    pub writes: Vec<Access>,
}

impl Accesses {
    pub fn of(tag: Tag) -> Self {
        let mut accesses = Self::default();
        let is_own = |inner: Tag| {
            inner == tag
                || !(bpel::is_statement(inner)
                    || matches!(inner.local(), "copy" | "literal" | "variables"))
        };
        tag.subtree_where(is_own)
            .filter(|inner| is_own(*inner))
            .for_each(|inner| accesses.add(inner));
        accesses
    }

    fn add(&mut self, tag: Tag) {
        let named = |attribute| Access::of(tag, tag.attribute(attribute)?, None);
        match (tag.local(), Spec::of(tag)) {
            ("from" | "to", spec) => {
                let first = self.reads.len();
                self.add_spec(tag, spec);
                if tag.local() == "to" && first < self.reads.len() {
                    self.writes.push(self.reads.remove(first));
                }
            }
            ("variable", _) => {
                self.writes.push(Access { variable: tag.id(), path: Vec::new(), is_exact: true })
            }
            ("receive" | "onMessage" | "onEvent" | "fromPart" | "forEach" | "catch", _) => {
                let declared = bpel::Declaration::of(tag).map(|_| Access {
                    variable: tag.id(),
                    path: Vec::new(),
                    is_exact: true,
                });
                self.writes
                    .extend(declared.or_else(|| named("variable")).or_else(|| named("toVariable")));
            }
            ("invoke" | "reply" | "throw" | "toPart", _) => {
                self.reads.extend(
                    ["inputVariable", "variable", "faultVariable", "fromVariable"]
                        .into_iter()
                        .filter_map(named),
                );
                self.writes.extend(named("outputVariable"));
            }
            _ if tag.local() != "query" && bpel::holds_expression(tag) => {
                self.add_spec(tag, Spec::Expression)
            }
            _ => {}
        }
    }

    fn add_spec(&mut self, tag: Tag, spec: Spec) {
        match spec {
            Spec::Expression => {
                bpel::expression(tag).iter().for_each(|expr| self.add_expression(tag, expr))
            }
            Spec::Property { variable } => self.reads.extend(
                Access::of(tag, variable, None).map(|whole| Access { is_exact: false, ..whole }),
            ),
            Spec::Variable { variable, part, query } => {
                let query = query.and_then(|query| bpel::expression(query).ok());
                self.reads.extend(Access::of(tag, variable, part).map(|base| {
                    match query.as_ref().map(|query| &query.kind) {
                        None => base,
                        Some(Kind::Path { start: Start::Context, steps }) => base.along(steps),
                        Some(_) => Access { is_exact: false, ..base },
                    }
                }));
                query.iter().for_each(|query| self.add_expression(tag, query));
            }
            _ => {}
        }
    }

    fn add_expression(&mut self, at: Tag, expr: &Expr) {
        let variable = |expr: &Expr| {
            let Kind::Variable(name) = &expr.kind else { return None };
            let (variable, part) = bpel::split_variable(&name.local);
            Access::of(at, variable, part)
        };
        let path = match &expr.kind {
            Kind::Path { start: Start::Expr(start), steps } => {
                variable(start).map(|base| base.along(steps))
            }
            Kind::Call { name, arguments } if name.local == "getVariableProperty" => {
                match arguments.first().map(|first| &first.kind) {
                    Some(Kind::Literal(name)) => Access::of(at, name, None),
                    _ => None,
                }
            }
            _ => None,
        };
        let inner = expr.children().into_iter().skip(path.is_some().into());
        self.reads.extend(path.or_else(|| variable(expr)));
        inner.for_each(|inner| self.add_expression(at, inner));
    }
}
