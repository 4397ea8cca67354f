//! Binds an expression's variables to slots, and its functions to what they do.

use std::path::PathBuf;
use std::sync::Mutex;

use foldhash::HashMap;

use super::Compiler;
use crate::bpel::Dialect;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::fault::{SUB_LANGUAGE_EXECUTION_FAULT, XSLT_STYLESHEET_NOT_FOUND};
use crate::engine::model::{Condition, Expression, Function, Operand, Shape, View};
use crate::xml::{Name, Namespaces, Tag};
use crate::xpath::syntax::{self, Axis, Expr, Kind, Start, Step, Test};
use crate::xpath::{Binder, Callee, XPath};
use crate::{bpel, vendor, wsdl, xslt};

/// Parses what a tag's text means.
pub(super) fn parse(tag: Tag) -> Result<Expr> {
    syntax::parse(&bpel::meaning(tag)).or_else(|_| bpel::expression(tag))
}

type Loaded = Result<xslt::Stylesheet, (&'static str, String)>;

/// The stylesheets of a process and its variants, each loaded once.
#[derive(Default)]
pub struct Stylesheets(Mutex<HashMap<(PathBuf, String), Loaded>>);

impl Compiler<'_> {
    pub(super) fn condition(&mut self, tag: Tag) -> Result<Condition> {
        Ok(Condition { id: self.id(tag), expression: self.expression(tag)? })
    }

    /// Compiles a tag's text.
    pub(super) fn expression(&mut self, tag: Tag) -> Result<Expression> {
        self.bind(tag, &parse(tag)?)
    }

    /// Parses a `query` on an element that is perhaps a message part.
    ///
    /// The standard puts `/` just above that element. Engines also let an absolute path start at
    /// the element itself, at its part, or at `/message`, so in a dialect the first steps tell.
    pub(super) fn parse_query(&self, tag: Tag, element: Name, part: Option<Name>) -> Result<Expr> {
        let mut expr = parse(tag)?;
        if let Kind::Path { start: start @ Start::Root, steps } = &mut expr.kind
            && self.process.dialect != Dialect::Standard
        {
            let child = |step: Option<&Step>| match step.filter(|step| !step.is_deep())? {
                Step { axis: Axis::Child, test: Test::Name(name), .. } => Some(name.local.clone()),
                _ => None,
            };
            let is = |step, local: &str| child(step).is_some_and(|own| own == local);
            let (is_typed, part) = (part == Some(element), part.map_or("", Name::local));
            let mut skipped = usize::from(is(steps.first(), "message") && is(steps.get(1), part));
            let is_wrapped =
                is(steps.get(skipped), part) && is(steps.get(skipped + 1), element.local());
            skipped +=
                usize::from(is_wrapped && !is_typed && (skipped == 1 || part != element.local()));
            steps.drain(..skipped);
            if child(steps.first()).is_some_and(|first| first != element.local()) {
                *start = Start::Context;
            }
        }
        Ok(expr)
    }

    /// Compiles all or part of a tag's text.
    pub(super) fn bind(&mut self, at: Tag, expr: &Expr) -> Result<Expression> {
        let mut names = Names {
            compiler: self,
            at,
            whole: expr,
            operands: Vec::new(),
            functions: Vec::new(),
            problem: None,
        };
        match XPath::compile(expr, &mut names) {
            Ok(xpath) => Ok(Expression {
                xpath,
                operands: names.operands.into(),
                functions: names.functions.into(),
            }),
            Err(error) => Err(names
                .problem
                .unwrap_or_else(|| at.place_in_text(error.span).error(error.message))),
        }
    }

    /// A stylesheet that is missing or broken is a fault of the run, not of the process (8.3).
    fn stylesheet(&self, uri: &str) -> Loaded {
        let (files, from) = (&self.process.files, &self.process.document.file().path);
        let load = || {
            let path = files
                .find_inside(uri, from)
                .ok_or((XSLT_STYLESHEET_NOT_FOUND, format!("the project has no `{uri}`")))?;
            xslt::Stylesheet::load(&path, files)
                .map_err(|error| (SUB_LANGUAGE_EXECUTION_FAULT, error.message.clone()))
        };
        let mut loaded = self.stylesheets.0.lock().expect("loading does not panic");
        loaded.entry((from.clone(), uri.into())).or_insert_with(load).clone()
    }
}

struct Names<'c, 'a, 't> {
    compiler: &'c mut Compiler<'a>,
    at: Tag<'t>,
    whole: &'c Expr,
    operands: Vec<Operand>,
    functions: Vec<Function>,
    problem: Option<Diagnostic>,
}

impl Compiler<'_> {
    /// A variable or a part. One that starts a path is a node, whatever its type.
    pub fn operand(&mut self, at: Tag, reference: &str, starts_path: bool) -> Result<Operand> {
        let (variable_name, part_name) = bpel::split_variable(reference);
        let variable = self.variable_named(at, variable_name)?;
        let part = part_name.map(|part| self.process.part(at, variable_name, part)).transpose()?;
        let view = match (&variable.shape, part) {
            (Shape::Simple(ty), _) => View::of_type(self.process, *ty),
            (Shape::Message(message), Some(part))
                if message.parts[part].is_typed() && !starts_path =>
            {
                let ty = self.process.contracts.schema.type_of(message.parts[part].declared);
                View::of_type(self.process, ty)
            }
            _ => View::Node,
        };
        Ok(Operand { slot: variable.slot, part, view, name: reference.into() })
    }
}

impl Names<'_, '_, '_> {
    fn operand(&mut self, reference: &str) -> Result<Operand> {
        let (compiler, at, name) = (&mut *self.compiler, self.at, reference.into());
        if at.local() == "joinCondition" {
            return Ok(Operand {
                slot: compiler.link(at, reference)?,
                part: None,
                view: View::Boolean,
                name,
            });
        }
        // Engines let a path start at a part of simple type, as in `$message.part/text()`.
        let starts_path = |expr: &Expr| match &expr.kind {
            Kind::Path { start: Start::Expr(start), .. } => {
                matches!(&start.kind, Kind::Variable(name) if name.local == reference)
            }
            _ => false,
        };
        compiler.operand(at, reference, self.whole.walk().any(starts_path))
    }

    fn extension(&mut self, name: Name, arguments: &[Expr]) -> Result<Function> {
        let at = self.at;
        let literal = |expr: &Expr| match &expr.ungrouped().kind {
            Kind::Literal(text) => Ok(text.clone()),
            _ => Err(at
                .place_in_text(expr.span.clone())
                .error("this argument must be a string literal")),
        };
        let is_bpel = name.namespace() == self.compiler.process.root().name().namespace();
        Ok(match (name.local(), arguments) {
            ("getVariableProperty", [variable, property]) if is_bpel => {
                let property = self.compiler.process.property(at, &literal(property)?)?;
                let view = match (
                    property.content,
                    property.content.declared(&self.compiler.process.contracts.schema),
                ) {
                    (wsdl::Content::Type(_), Some(declared)) => View::of_type(
                        self.compiler.process,
                        self.compiler.process.contracts.schema.type_of(declared),
                    ),
                    _ => View::Node,
                };
                Function::Property(
                    self.compiler.property_location(at, &literal(variable)?, property.name)?,
                    view,
                )
            }
            (_, [uri, _, parameters @ ..])
                if bpel::is_transform(name) && parameters.len() % 2 == 0 =>
            {
                let expand = |qname: String| {
                    if qname.contains(':') {
                        at.expand(&qname)
                    } else {
                        Ok(Name::unqualified(&qname))
                    }
                };
                let names = parameters
                    .iter()
                    .step_by(2)
                    .map(|name| literal(name).and_then(expand))
                    .collect::<Result<_>>()?;
                Function::Transform(self.compiler.stylesheet(&literal(uri)?), names)
            }
            _ => Function::Vendor(vendor::find(name, arguments.len()).ok_or_else(|| {
                at.error(format!(
                    "there is no function `{}()` with {} arguments",
                    name.local(),
                    arguments.len()
                ))
            })?),
        })
    }

    /// Keeps the diagnostic, which says more than a binder's message can.
    fn keep(&mut self, problem: Diagnostic) -> String {
        self.problem.insert(problem.at(self.at.place())).message.clone()
    }
}

impl Binder for Names<'_, '_, '_> {
    fn namespaces(&self) -> Namespaces {
        self.at.namespaces()
    }

    fn variable(&mut self, name: Name) -> Result<u32, String> {
        let known = self.operands.iter().position(|operand| operand.name == name.local());
        if known.is_none() {
            let operand = self.operand(name.local()).map_err(|problem| self.keep(problem))?;
            self.operands.push(operand);
        }
        Ok(known.unwrap_or(self.operands.len() - 1) as u32)
    }

    fn function(&mut self, name: Name, arguments: &[Expr]) -> Result<Callee, String> {
        let function = self.extension(name, arguments).map_err(|problem| self.keep(problem))?;
        self.functions.push(function);
        Ok(Callee::Function(self.functions.len() as u32 - 1))
    }

    fn ignores_missing_prefixes(&self) -> bool {
        self.compiler.process.dialect.ignores_missing_prefixes()
    }
}
