//! Rules about XPath in a process.

use super::Checker;
use crate::bpel::{declarations, expression, holds_expression, is_start, split_variable, walk};
use crate::vendor;
use crate::xml::{Name, Namespaces, Tag};
use crate::xpath::syntax::{Expr, Kind, Op, Start};
use crate::xpath::{Binder, Callee, XPath};

/// How the names of the supported languages end. Engines give the second to XPath 1.0 too.
const LANGUAGES: [&str; 4] = [":xpath1.0", ":xpath2.0", "/REC-xpath-19991116", "/xpath20/"];

impl<'a> Checker<'a> {
    pub(super) fn expression(&mut self, tag: Tag<'a>) {
        self.languages(tag);
        if !holds_expression(tag) || tag.local() == "query" && tag.text().trim().is_empty() {
            return;
        }
        let Some(expr) = self.keep(expression(tag)) else { return };
        if let Err(error) = XPath::compile(&expr, &mut Names { checker: self, tag }) {
            self.found.push(tag.place_in_text(error.span).error(error.message).rule("XPATH"));
        }
        if tag.local() != "query" && needs_context(&expr) {
            let message = "a path here must start from a variable, since there is no context node";
            self.report("SA00027", tag, message);
        }
        if tag.local() == "to" && !starts_with_variable(&expr) {
            self.report("SA00033", tag, "the expression of a `to` must start with a variable");
        }
    }

    pub(super) fn languages(&mut self, tag: Tag) {
        for attribute in ["expressionLanguage", "queryLanguage"] {
            let is_unknown =
                |uri: &&str| !LANGUAGES.iter().any(|known| uri.trim().ends_with(known));
            if let Some(uri) = tag.attribute(attribute).filter(is_unknown) {
                let error =
                    tag.place_of(attribute).error(format!("the language {uri} is not supported"));
                self.found.push(
                    error.rule("SA00004").help("leave the attribute out and write XPath 1.0"),
                );
            }
        }
    }

    fn link_status(&mut self, condition: Tag, name: &str) {
        let mut targets =
            condition.ancestors().nth(1).into_iter().flat_map(|it| declarations(it, "target"));
        if !targets.any(|target| target.attribute("linkName") == Some(name)) {
            self.report(
                "SA00073",
                condition,
                format!("`${name}` is not a link into this activity"),
            );
        }
    }

    fn extension_function(&mut self, tag: Tag, name: Name, arity: usize) {
        let initialised =
            tag.ancestors().find(|outer| outer.local() == "variables").and_then(Tag::parent);
        match vendor::find(name, arity) {
            None => self.report(
                "FUNCTION",
                tag,
                format!("there is no function {name} of {arity} arguments"),
            ),
            Some(function)
                if !function.is_pure
                    && initialised.is_some_and(|scope| walk(scope).any(is_start)) =>
            {
                let message = "a variable set before the start activity cannot depend on the clock or a new id";
                self.report("SA00026", tag, message);
            }
            Some(_) => {}
        }
    }

    fn get_variable_property(&mut self, tag: Tag, arguments: &[Expr]) {
        match arguments.iter().map(quoted).collect::<Vec<_>>()[..] {
            [Some(variable), Some(property)] if is_qname(tag, property) => {
                self.property_use(tag, variable, property)
            }
            [Some(_), Some(_)] => {
                self.report("SA00031", tag, "`getVariableProperty` needs a property's QName")
            }
            _ => self.report("SA00030", tag, "`getVariableProperty` takes two quoted strings"),
        }
    }

    fn do_xsl_transform(&mut self, tag: Tag, arguments: &[Expr]) {
        if arguments.first().and_then(quoted).is_none() {
            self.report("SA00039", tag, "`doXslTransform` needs its stylesheet as a quoted string");
        }
        if arguments.len() % 2 == 1 {
            self.report(
                "SA00040",
                tag,
                "`doXslTransform` takes a stylesheet, a source, and parameters in pairs",
            );
        }
        if !arguments
            .iter()
            .skip(2)
            .step_by(2)
            .all(|name| quoted(name).is_some_and(|name| is_qname(tag, name)))
        {
            self.report(
                "SA00041",
                tag,
                "the name of a stylesheet's parameter must be a quoted QName",
            );
        }
    }
}

/// Checks each name of an expression as the XPath compiler meets it.
struct Names<'c, 'a> {
    checker: &'c mut Checker<'a>,
    tag: Tag<'a>,
}

impl Binder for Names<'_, '_> {
    fn namespaces(&self) -> Namespaces {
        self.tag.namespaces()
    }

    fn variable(&mut self, name: Name) -> Result<u32, String> {
        let Self { checker, tag } = self;
        match split_variable(name.local()) {
            _ if tag.local() == "joinCondition" => checker.link_status(*tag, name.local()),
            (variable, Some(part)) => _ = checker.keep(checker.process.part(*tag, variable, part)),
            // Engines copy a whole message that is named alone.
            (variable, None)
                if matches!(tag.local(), "from" | "to")
                    && tag.text().trim().strip_prefix('$') == Some(variable) =>
            {
                checker.keep(checker.process.variable(*tag, variable));
            }
            (variable, None) => checker.not_a_message(*tag, variable),
        }
        Ok(0)
    }

    fn function(&mut self, name: Name, arguments: &[Expr]) -> Result<Callee, String> {
        let Self { checker, tag } = self;
        let is_standard = name.namespace() == tag.name().namespace();
        match name.local() {
            _ if is_standard && tag.local() == "joinCondition" => {
                checker.report("SA00028", *tag, "a join condition cannot call WS-BPEL's functions");
            }
            "getVariableProperty" if is_standard => checker.get_variable_property(*tag, arguments),
            _ if crate::bpel::is_transform(name) => checker.do_xsl_transform(*tag, arguments),
            _ if crate::bpel::xpath2::is_qualified_core_function(name, *tag) => {}
            _ => checker.extension_function(*tag, name, arguments.len()),
        }
        Ok(Callee::Function(0))
    }
}

fn quoted(expr: &Expr) -> Option<&str> {
    if let Kind::Literal(text) = &expr.kind { Some(text) } else { None }
}

fn is_qname(tag: Tag, text: &str) -> bool {
    let is_name = |name: &str| {
        name.starts_with(|first: char| first.is_alphabetic() || first == '_')
            && name
                .chars()
                .all(|character| character.is_alphanumeric() || "_-.".contains(character))
    };
    text.splitn(2, ':').all(is_name) && tag.expand(text).is_ok()
}

/// Whether it has a location path outside any predicate.
fn needs_context(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Path { start: Start::Expr(base), .. } | Kind::Filter { base, .. } => {
            needs_context(base)
        }
        Kind::Path { .. } => true,
        _ => expr.children().into_iter().any(needs_context),
    }
}

fn starts_with_variable(expr: &Expr) -> bool {
    match &expr.kind {
        Kind::Path { start: Start::Expr(first), .. }
        | Kind::Filter { base: first, .. }
        | Kind::Group(first)
        | Kind::Binary { op: Op::Union, left: first, .. } => starts_with_variable(first),
        kind => matches!(kind, Kind::Variable(_)),
    }
}
