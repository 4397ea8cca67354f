//! Mistakes in a suite that show without running it.

use indexmap::IndexSet;
use itertools::Itertools;
use rayon::prelude::*;

use super::context::{RESERVED, is_late};
use super::recipe::Read;
use super::script::Script;
use super::test::Prepared;
use super::{Case, Port, Suite, Test};
use crate::diagnostic::{Diagnostic, Result};
use crate::soap::{self, Fault, Headers};
use crate::wsdl::{Content, Layout, Message};
use crate::xml::{Element, Tag};

const INVALID_MESSAGE: &str = "invalid-message";

impl Suite {
    /// Undefined variables, broken templates and expressions, and messages that their WSDL does
    /// not allow. Each place is reported once, for the first test that shows it.
    pub fn check(&self) -> Vec<Diagnostic> {
        let unreadable =
            self.partners.iter().flat_map(|partner| partner.contracts.problems.clone());
        let of_cases = self.cases.iter().zip(self.by_case()).flat_map(|(case, tests)| {
            let mut found = undefined(tests, case.reads()).collect_vec();
            let has_gaps = !found.is_empty();
            found.par_extend(tests.par_iter().flat_map_iter(|test| mistakes(test, has_gaps)));
            found
        });
        let place = |error: &Diagnostic| {
            error.place.as_ref().map(|it| (it.file.path.clone(), it.span.clone()))
        };
        unreadable.chain(self.unknown_bases()).chain(of_cases).unique_by(place).collect()
    }

    /// Why the suite has fewer tests than it seems to.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let empty = self.cases.iter().filter_map(|case| {
            let data = case.data.as_ref().filter(|data| data.row_count() == 0)?;
            Some(
                data.place
                    .error(format!("`{}` gives no test, since its data has no rows", case.name)),
            )
        });
        let none = self
            .cases
            .is_empty()
            .then(|| self.document.root().error("every test case is abstract"));
        empty.chain(none).collect()
    }

    /// BPELUnit ignores a `basedOn` that names no case, so that empty tracks stay empty and pass.
    fn unknown_bases(&self) -> impl Iterator<Item = Diagnostic> {
        let cases = self.document.root().named("testCases").flat_map(Tag::children);
        let names: IndexSet<_> = cases.clone().filter_map(|case| case.attribute("name")).collect();
        cases.filter_map(move |case| {
            let base = case
                .attribute("basedOn")
                .filter(|base| !base.is_empty() && !names.contains(base))?;
            let error = case.place_of("basedOn").error(format!("there is no test case `{base}`"));
            Some(error.suggest(base, &names).rule("unknown-case"))
        })
    }
}

impl Test {
    /// The messages of this test that their WSDL does not allow.
    pub fn invalid_messages(&self) -> impl Iterator<Item = Diagnostic> {
        mistakes(self, false).into_iter().filter(|mistake| mistake.rule == Some(INVALID_MESSAGE))
    }
}

impl Case {
    pub(super) fn reads(&self) -> impl Iterator<Item = &Read> {
        let set_up = self.set_up.iter().flat_map(|set_up| &set_up.source.reads);
        set_up.chain(self.scripts.iter().flat_map(|script| script.reads()))
    }
}

/// Refuses the tests of a case if a message reads a column that their data lacks.
pub(super) fn require_columns(tests: &[Test]) -> Result<()> {
    let case = tests.first().map(|test| &test.0.bindings.case).filter(|case| case.data.is_some());
    let reads =
        case.iter().flat_map(|case| &case.scripts).flat_map(|script| script.message_reads());
    undefined(tests, reads).next().map_or(Ok(()), Err)
}

/// The reads of variables that none of a case's tests defines.
fn undefined<'a>(
    tests: &'a [Test],
    reads: impl Iterator<Item = &'a Read>,
) -> impl Iterator<Item = Diagnostic> {
    reads.filter(|read| !read.optional).filter_map(|Read { name, place, .. }| {
        let (suite, case) = (tests.first()?.suite(), &tests[0].0.bindings.case);
        let is_defined = RESERVED.contains(&name.as_str())
            || is_late(name, &suite.extracted)
            || tests.iter().any(|test| test.0.flaw.is_some() || test.variable(name).is_some());
        (!is_defined).then(|| {
            let kind = if case.data.is_some() { "column or variable" } else { "variable" };
            let error = place
                .error(format!("the suite's data has no {kind} `{name}`"))
                .rule("undefined-variable");
            error
                .help("define it, or write `\\$` for a dollar sign")
                .suggest(name, suite.data_names(case))
        })
    })
}

/// What is wrong in one test. Where variables are undefined, the messages are not worth a look.
fn mistakes(test: &Test, has_gaps: bool) -> Vec<Diagnostic> {
    fn failure<T>(prepared: &Prepared<T>) -> Option<&Diagnostic> {
        if let Prepared::Failed(error) = prepared { Some(error) } else { None }
    }
    fn unreadable(script: &Script) -> impl Iterator<Item = &Diagnostic> {
        let messages = script.messages.iter().filter_map(|source| source.recipe.as_ref().err());
        messages.chain(script.formulas.iter().filter_map(|source| source.recipe.as_ref().err()))
    }
    let mut found = Vec::from_iter(test.0.flaw.clone().map(|flaw| flaw.rule("broken-set-up")));
    for (partner, track) in test.0.tracks.iter().enumerate() {
        let (scene, script) = (test.scene(partner, None), &track.script);
        found.extend(unreadable(script).map(|error| error.clone().rule("broken-expression")));
        if has_gaps
            || test.0.flaw.is_some()
            || scene.assumes(script.assume).is_ok_and(|holds| !holds)
        {
            continue;
        }
        for step in script.steps.iter().filter(|step| scene.assumes(step.assume).unwrap_or(true)) {
            let conditions = step.receive().map_or(0..0, |receive| receive.conditions.clone());
            let broken = conditions.filter_map(|id| failure(&track.formulas[id]));
            let broken =
                broken.chain(step.send().and_then(|send| failure(&track.messages[send.message])));
            found.extend(
                broken.map(|error| error.clone().context(test.name()).rule("broken-expression")),
            );
            // A mapping fills in parts of the message later.
            let is_mapped =
                script.steps.iter().flat_map(|step| step.mapping.iter().flatten()).next().is_some();
            if let Some(send) = step.send().filter(|_| !is_mapped)
                && let Prepared::Ready(literal) = &track.messages[send.message]
                && let Err(reason) = allows(
                    test.suite(),
                    &test.suite().ports[send.port],
                    step.listens().is_some(),
                    send.fault.is_some(),
                    literal,
                )
            {
                let message =
                    format!("{}: the WSDL does not allow this message: {reason}", test.name());
                found
                    .push(script.messages[send.message].place.error(message).rule(INVALID_MESSAGE));
            }
        }
    }
    found
}

/// Whether a literal may go through a port. A fault that the operation does not declare may.
fn allows(
    suite: &Suite,
    port: &Port,
    is_reply: bool,
    is_fault: bool,
    literal: &Element,
) -> Result<(), String> {
    let (operation, document) = (&port.bound.operation, Layout::default());
    let (message, layout) = match (is_fault, is_reply) {
        (true, _) => {
            let name =
                Fault { detail: literal.clone(), ..Fault::client("") }.in_process(operation).0;
            let Some(declared) = operation.fault(name) else { return Ok(()) };
            (&declared.message, &document)
        }
        (_, true) => {
            let one_way = || format!("`{}` is one-way, and has no reply", operation.name);
            (operation.output.as_ref().ok_or_else(one_way)?, &port.bound.output)
        }
        _ => (&operation.input, &port.bound.input),
    };
    if let Some(stray) = literal.elements().find(|element| !is_part(element, message, layout)) {
        let parts = message
            .parts
            .iter()
            .map(|part| if layout.wrapper.is_some() { part.name } else { part.element_name() });
        return Err(format!(
            "it holds {}, and its parts are: {}",
            stray.name(),
            parts.format(", ")
        ));
    }
    let data = soap::to_message(literal.clone(), &Headers::default(), message, layout.style());
    let schema = &suite.partners[port.partner].contracts.schema;
    let parts = message.parts.iter().zip(data.children()).enumerate();
    parts.filter(|(index, _)| !layout.header_parts.contains(index)).try_for_each(
        |(_, (part, value))| {
            let value =
                value.as_element().ok_or_else(|| format!("the part `{}` is missing", part.name))?;
            schema.validate(value, part.declared).map_err(|invalid| invalid.to_string())
        },
    )
}

fn is_part(element: &Element, message: &Message, layout: &Layout) -> bool {
    message.parts.iter().any(|part| match (layout.wrapper, part.content) {
        (Some(_), _) => {
            [part.name.local(), part.element_name().local()].contains(&element.name().local())
        }
        (None, Content::Element(name)) => name == element.name(),
        // WSDL does not say what a document calls a typed part.
        (None, Content::Type(_)) => true,
    })
}
