//! What cannot be run at all, as opposed to what breaks a static rule.

use super::{
    Declaration, Dialect, ORACLE_EXTENSION, Process, VariableType, expression, has_code,
    holds_expression, is_bpel, is_messaging, is_yes, walk,
};
use crate::diagnostic::Result;
use crate::xml::{Tag, ns};
use crate::xpath::syntax::{Expr, Kind, Test};

const DRAFT: &str = "http://schemas.xmlsoap.org/ws/2004/03/business-process/";
const BPEL4WS: &str = "http://schemas.xmlsoap.org/ws/2003/03/business-process/";
const ABSTRACT: &str = "http://docs.oasis-open.org/wsbpel/2.0/process/abstract";

/// How the namespaces of extensions start that are understood, or whose constructs are refused
/// one by one.
const KNOWN_EXTENSIONS: [&str; 5] = [
    "http://www.activebpel.org/2006/09/bpel/extension/",
    "http://www.apache.org/ode/type/extension",
    "http://ode.apache.org/activityRecovery",
    "http://www.sun.com/wsbpel/2.0/process/executable/SUNExtension/",
    ORACLE_EXTENSION,
];

const ORACLE_ASSIGN_OPERATIONS: [&str; 6] =
    ["append", "copyList", "insertAfter", "insertBefore", "remove", "rename"];

/// The attributes that hold a QName, or several.
pub const QNAME_ATTRIBUTES: [&str; 10] = [
    "element",
    "faultElement",
    "faultMessageType",
    "faultName",
    "messageType",
    "partnerLinkType",
    "portType",
    "properties",
    "property",
    "type",
];

/// Refuses other languages, constructs that have no meaning here, and undeclared prefixes.
pub fn check_language(root: Tag) -> Result<()> {
    check_root(root)?;
    walk(root).try_for_each(check_constructs)?;
    walk(root).try_for_each(check_extension)
}

pub fn check_root(root: Tag) -> Result<()> {
    let (problem, help) = match (root.name().namespace(), root.local()) {
        (ns::BPEL | DRAFT, "process") => return Ok(()),
        (BPEL4WS, _) => ("BPEL4WS 1.1 is not supported", "convert the process to WS-BPEL 2.0"),
        (ABSTRACT, _) => ("an abstract process cannot be run", "use its executable version"),
        _ => (
            "this file is not a WS-BPEL 2.0 process",
            &*format!("its root must be {{{}}}process", ns::BPEL),
        ),
    };
    Err(root.error(problem).help(help))
}

fn check_extension(tag: Tag) -> Result<()> {
    let namespace = tag.attribute("namespace").unwrap_or("");
    let is_known = || KNOWN_EXTENSIONS.iter().any(|known| namespace.starts_with(known));
    if tag.local() == "extension" && is_yes(tag, "mustUnderstand") && !is_known() {
        let error = tag.error(format!("the mandatory extension {namespace} is not supported"));
        return Err(error.rule("SA00009").help("if it can be ignored, set mustUnderstand=\"no\""));
    }
    Ok(())
}

fn check_constructs(tag: Tag) -> Result<()> {
    for attribute in ["expressionLanguage", "queryLanguage"] {
        if tag.attribute(attribute).is_some_and(|uri| uri.to_lowercase().contains("xquery")) {
            let error = tag.place_of(attribute).error("XQuery is not supported").rule("SA00004");
            return Err(error.help("rewrite the expression in XPath 1.0 or as a stylesheet"));
        }
    }
    let skip = tag.tags().find(|child| child.name().is(ORACLE_EXTENSION, "skipCondition"));
    if skip.is_some() || tag.attribute_in(ORACLE_EXTENSION, "skipCondition").is_some() {
        let error = skip.unwrap_or(tag).error("Oracle's `skipCondition` is not supported");
        return Err(error.help("put the activity inside an `if`"));
    }
    for attribute in QNAME_ATTRIBUTES {
        for qname in tag.attribute(attribute).unwrap_or("").split_ascii_whitespace() {
            tag.expand(qname).map_err(|error| error.at(tag.place_of(attribute)))?;
        }
    }
    if holds_expression(tag)
        && let Ok(expr) = expression(tag)
    {
        expr.walk().try_for_each(|expr| check_prefixes(tag, expr))?;
    }
    if !has_code(tag) {
        return Ok(());
    }
    tag.tags().filter(|child| !is_bpel(*child)).try_for_each(|child| check_foreign(tag, child))
}

/// Foreign elements are annotations, unless they stand where an action does.
fn check_foreign(parent: Tag, foreign: Tag) -> Result<()> {
    let is_oracles = foreign.name().namespace() == ORACLE_EXTENSION;
    let kind = match (parent.local(), foreign.local()) {
        (_, "exec") if is_oracles => "the Java call",
        (_, "peopleActivity") => "the human task",
        ("extensionActivity", "dehydrate" | "checkpoint") if is_oracles => return Ok(()),
        (_, operation) if is_oracles && ORACLE_ASSIGN_OPERATIONS.contains(&operation) => {
            return Ok(());
        }
        ("extensionActivity", _) => "the extension activity",
        ("extensionAssignOperation", _) => "the assign operation",
        _ => return Ok(()),
    };
    let error = foreign.error(format!("{kind} `{}` is not supported", foreign.local()));
    Err(error.help("replace it with standard activities, such as an `invoke` of a mocked partner"))
}

fn check_prefixes(tag: Tag, expr: &Expr) -> Result<()> {
    let namespace = |prefix: &str, span: &std::ops::Range<usize>| match prefix {
        "" => Ok(""),
        _ => match tag.expand(&format!("{prefix}:name")) {
            Ok(name) => Ok(name.namespace()),
            Err(error) => Err(error.at(tag.place_in_text(span.clone()))),
        },
    };
    match &expr.kind {
        Kind::Call { name, .. } if namespace(&name.prefix, &expr.span)?.starts_with("java:") => {
            let place = tag.place_in_text(expr.span.clone());
            let error = place.error(format!("the Java call `{name}()` is not supported"));
            Err(error.help("compute the value in XPath, or ask a mocked partner for it"))
        }
        Kind::Path { steps, .. } => steps.iter().try_for_each(|step| match &step.test {
            Test::Name(name) => namespace(&name.prefix, &step.span).map(drop),
            Test::Any { prefix } => namespace(prefix, &step.span).map(drop),
            _ => Ok(()),
        }),
        _ => Ok(()),
    }
}

/// Refuses a process with an import that cannot be read, if it may need what is there. Engines
/// bundle files of their own, so in a dialect even the process's own imports may be missing.
pub fn check_imports(process: &Process) -> Result<()> {
    let problems = &process.contracts.problems;
    let own = problems.iter().find(|problem| {
        problem.place.as_ref().is_some_and(|place| place.file.path == process.document.file().path)
    });
    match own.or(problems.first()) {
        Some(problem) if own.is_some() && process.dialect == Dialect::Standard => {
            Err(problem.clone())
        }
        Some(problem) if !walk(process.root()).all(|tag| is_defined(process, tag)) => {
            Err(problem.clone())
        }
        _ => Ok(()),
    }
}

fn is_defined(process: &Process, tag: Tag) -> bool {
    let is_whole = |of_type: VariableType| match &of_type {
        VariableType::Message(message) => message
            .parts
            .iter()
            .all(|part| part.content.declared(&process.contracts.schema).is_some()),
        _ => process.declared(&of_type).is_some(),
    };
    let has_type = |variable| process.variable_type(variable).is_ok_and(is_whole);
    Declaration::of(tag).is_none_or(has_type)
        && (!is_messaging(tag) || process.operation(tag).is_ok())
        && (tag.local() != "correlationSet" || process.properties(tag).is_ok())
}
