//! Rules about scopes, their declarations and their handlers.

use super::{Checker, count_of, has, repeats};
use crate::bpel::{
    Declaration, Dialect, compensation_target, declarations, enclosed_scopes,
    exits_on_standard_fault, is_handler, is_scope, is_yes,
};
use crate::xml::{Name, Tag};

/// The standard faults on which `exitOnStandardFault` exits: all but `joinFailure`.
const EXITING_FAULTS: [&str; 19] = [
    "ambiguousReceive",
    "completionConditionFailure",
    "conflictingReceive",
    "conflictingRequest",
    "correlationViolation",
    "invalidBranchCondition",
    "invalidExpressionValue",
    "invalidVariables",
    "mismatchedAssignmentFailure",
    "missingReply",
    "missingRequest",
    "scopeInitializationFailure",
    "selectionFailure",
    "subLanguageExecutionFault",
    "uninitializedPartnerRole",
    "uninitializedVariable",
    "unsupportedReference",
    "xsltInvalidSource",
    "xsltStylesheetNotFound",
];

impl<'a> Checker<'a> {
    pub(super) fn scoping(&mut self, tag: Tag<'a>) {
        let mut handlers = tag.ancestors().filter(|outer| is_handler(*outer));
        match tag.local() {
            "partnerLinks" => self.unique("SA00018", tag.named("partnerLink"), "name"),
            "variables" => self.unique("SA00023", tag.named("variable"), "name"),
            "correlationSets" => self.unique("SA00044", tag.named("correlationSet"), "name"),
            "messageExchanges" => self.unique("SCHEMA", tag.named("messageExchange"), "name"),
            "rethrow" if !handlers.next().is_some_and(is_fault_handler) => {
                self.report("SA00006", tag, "`rethrow` must be in a `catch` or a `catchAll`");
            }
            name @ ("compensate" | "compensateScope") if handlers.next().is_none() => {
                let rule = if name == "compensate" { "SA00008" } else { "SA00007" };
                let message =
                    format!("`{name}` must be in a fault, compensation or termination handler");
                self.report(rule, tag, message);
            }
            "compensateScope" => self.compensate_scope(tag),
            "compensationHandler" => self.compensation_handler(tag),
            "faultHandlers" if !tag.children().any(is_fault_handler) => {
                self.report("SA00080", tag, "`faultHandlers` needs a `catch` or a `catchAll`");
            }
            "faultHandlers" | "invoke" => {
                for catch in repeats(tag.named("catch"), |catch| Some(caught_by(catch))) {
                    self.report("SA00093", catch, "an earlier `catch` takes the same faults");
                }
            }
            "catch" => self.catch(tag),
            "eventHandlers" if tag.child("onEvent").or(tag.child("onAlarm")).is_none() => {
                self.report("SA00083", tag, "`eventHandlers` needs an `onEvent` or an `onAlarm`");
            }
            "scope"
                if is_yes(tag, "isolated")
                    && tag.ancestors().any(|outer| is_yes(outer, "isolated")) =>
            {
                self.report("SA00091", tag, "an isolated scope cannot be inside another");
            }
            "variable" => self.hidden_implicit_variable(tag),
            _ => {}
        }
    }

    pub(super) fn scope_names(&mut self, scope: Tag) {
        // Engines let the bodies of loops share a name.
        let is_exempt = |unit: Tag| {
            self.process.dialect != Dialect::Standard
                && unit.parent().is_some_and(|outer| outer.local() == "forEach")
        };
        let scopes =
            enclosed_scopes(scope).filter(|unit| unit.local() == "scope" && !is_exempt(*unit));
        let scopes = scopes.collect::<Vec<_>>().into_iter();
        self.unique("SA00092", scopes, "name");
    }

    fn compensate_scope(&mut self, tag: Tag) {
        let Some(name) = tag.attribute("target") else { return };
        let has_handler = |unit: Tag| {
            unit.children().any(|child| {
                matches!(child.local(), "faultHandlers" | "compensationHandler")
                    || is_fault_handler(child)
            })
        };
        match compensation_target(tag) {
            None => {
                let message = format!(
                    "the handler's scope has no scope or invoke `{name}` directly inside it"
                );
                self.report("SA00077", tag, message);
            }
            Some(target) if !has_handler(target) => {
                let message = format!("the target `{name}` needs a fault or compensation handler");
                self.report("SA00078", tag, message);
            }
            Some(_) => {}
        }
    }

    fn compensation_handler(&mut self, handler: Tag) {
        let around =
            handler.ancestors().skip(1).find(|outer| is_scope(*outer) || is_handler(*outer));
        if handler.parent().is_some_and(is_scope) && around.is_some_and(is_handler) {
            let message = "nothing can compensate the outermost scope of a handler, so it cannot have a `compensationHandler`";
            self.report("SA00079", handler, message);
        }
    }

    fn catch(&mut self, catch: Tag) {
        if count_of(catch, &["faultMessageType", "faultElement"])
            != count_of(catch, &["faultVariable"])
        {
            let message =
                "a `faultVariable` goes with exactly one of `faultMessageType` and `faultElement`";
            self.report("SA00081", catch, message);
        } else if !has(catch, "faultName") && !has(catch, "faultVariable") {
            self.report("SCHEMA", catch, "`catch` needs a `faultName` or a `faultVariable`");
        }
        if let Some(Some(fault)) = self.keep(catch.qname("faultName"))
            && fault.namespace() == catch.name().namespace()
            && EXITING_FAULTS.contains(&fault.local())
            && exits_on_standard_fault(catch)
        {
            let message =
                format!("`{}` cannot be caught under `exitOnStandardFault`", fault.local());
            self.report("SA00003", catch, message);
        }
    }

    /// The scope of a `forEach` or an `onEvent` already has the variables that those declare.
    fn hidden_implicit_variable(&mut self, variable: Tag) {
        let (Some(name), Some(owner)) = (variable.attribute("name"), variable.ancestors().nth(2))
        else {
            return;
        };
        let rule = match owner.local() {
            "forEach" => "SA00076",
            "onEvent" => "SA00086",
            _ => return,
        };
        let declaring = std::iter::once(owner).chain(declarations(owner, "fromPart"));
        if declaring.filter_map(Declaration::of).any(|implicit| implicit.name == name) {
            self.report(
                rule,
                variable,
                format!("the `{}` already declares `{name}`", owner.local()),
            );
        }
    }
}

fn is_fault_handler(tag: Tag) -> bool {
    matches!(tag.local(), "catch" | "catchAll")
}

fn caught_by(catch: Tag) -> [Option<Name>; 3] {
    ["faultName", "faultElement", "faultMessageType"].map(|name| catch.qname(name).ok().flatten())
}
