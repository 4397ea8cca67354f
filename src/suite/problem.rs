//! Why a test did not pass. A play keeps only the facts; the words are found on request.

use std::fmt::{self, Display};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Test;
use super::context::Memory;
use super::expression::Expression;
use super::script::{FormulaId, Step};
use super::test::Scene;
use crate::diagnostic::{Diagnostic, Place};
use crate::soap::Fault;
use crate::xml::{Element, Namespaces, is_space};
use crate::xpath::{Arena, Value, syntax};

/// How many nodes of a node-set a failure shows.
const SHOWN_NODES: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Passed,
    /// A condition was false, or a fault was not as expected.
    Failed,
    /// Anything else went wrong, such as a time-out.
    Error,
}

impl Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Error => "error",
        })
    }
}

/// The first thing that went wrong in a play.
#[derive(Clone, Debug)]
pub struct Problem {
    pub partner: usize,
    /// None if the track could not start.
    pub(super) step: Option<usize>,
    pub(super) cause: Cause,
    pub(super) memory: Option<Arc<Memory>>,
}

#[derive(Clone, Debug)]
pub(super) enum Cause {
    /// A condition is false of this literal.
    Condition(FormulaId, Element),
    /// What came, where another fault, or none, was expected.
    Fault(Option<Arc<Fault>>),
    NoCall,
    NoResponse,
    Refused,
    /// A two-way request was only acknowledged.
    NoReply,
    /// A one-way request got a reply or this fault.
    NotAccepted(Option<Arc<Fault>>),
    /// The activity depends on one that will never end.
    Stuck,
    Broken(Diagnostic),
}

impl From<Diagnostic> for Cause {
    fn from(error: Diagnostic) -> Self {
        Self::Broken(error)
    }
}

/// A problem in words.
#[derive(Clone, Debug)]
pub struct Failure {
    pub message: String,
    /// What was expected, and what came instead.
    pub comparison: Option<(String, String)>,
    pub place: Place,
}

impl Failure {
    pub fn diagnostic(&self) -> Diagnostic {
        self.place.error(self)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)?;
        self.comparison
            .iter()
            .try_for_each(|(expected, actual)| write!(f, ": expected {expected}, got {actual}"))
    }
}

impl Problem {
    pub fn verdict(&self) -> Verdict {
        match self.cause {
            Cause::Condition(..) | Cause::Fault(_) => Verdict::Failed,
            _ => Verdict::Error,
        }
    }

    /// The expression of the condition that failed, if one did.
    pub fn checked(&self, test: &Test) -> Option<String> {
        let Cause::Condition(id, literal) = &self.cause else { return None };
        Some(Sides::of(test.scene(self.partner, self.memory.as_deref()), *id, literal).subject)
    }

    pub fn describe(&self, test: &Test) -> Failure {
        let (suite, scene) = (test.suite(), test.scene(self.partner, self.memory.as_deref()));
        let script = &scene.track.script;
        let step = self.step.map(|step| &script.steps[step]);
        let mut place = step.map_or_else(|| test.place(), |step| suite.place(step.tag));
        let port = step
            .and_then(|step| step.receive().map(|it| it.port).or(step.send().map(|it| it.port)));
        let operation = port.map_or("", |port| suite.ports[port].operation.name.local());
        let (who, limit) = (&suite.partners[self.partner].name, suite.timeout().as_secs_f64());
        let mut comparison = None;
        let message = match &self.cause {
            Cause::Condition(id, literal) => {
                let sides = Sides::of(scene, *id, literal);
                place = script.formulas[*id].place.clone();
                comparison = Some((sides.expected, sides.actual));
                format!("{who} checks `{}`", sides.subject)
            }
            Cause::Fault(actual) => {
                comparison = Some((
                    expected_fault(step),
                    actual.as_deref().map_or(REPLY.into(), show_fault),
                ));
                format!("{who} gets the wrong answer from `{operation}`")
            }
            Cause::NoCall => format!("{who} gets no call of `{operation}` within {limit} s"),
            Cause::NoResponse => {
                format!("{who} gets no response from `{operation}` within {limit} s")
            }
            Cause::Refused => format!("nothing takes {who}'s request to `{operation}`"),
            Cause::NoReply => format!("{who}'s request to `{operation}` is accepted with no reply"),
            Cause::NotAccepted(actual) => {
                comparison = Some((
                    "an acknowledgement".into(),
                    actual.as_deref().map_or(REPLY.into(), show_fault),
                ));
                format!("{who} sends one way to `{operation}`")
            }
            Cause::Stuck => format!("{who} depends on an activity that never ends"),
            Cause::Broken(error) => {
                place = error.place.clone().unwrap_or(place);
                error
                    .help
                    .iter()
                    .fold(error.message.clone(), |message, help| format!("{message}; {help}"))
            }
        };
        Failure { message, comparison, place }
    }

    fn key(&self) -> (usize, Option<usize>, Verdict) {
        (self.partner, self.step, self.verdict())
    }
}

/// Problems are equal if they arise at one step and give one verdict.
impl PartialEq for Problem {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for Problem {}

impl Hash for Problem {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}

const REPLY: &str = "a normal reply";

fn expected_fault(step: Option<&Step>) -> String {
    let Some(fault) = step.and_then(|step| step.receive()?.fault.as_ref()) else {
        return REPLY.into();
    };
    let code = fault.code.map_or("a fault".into(), |code| format!("the fault {code}"));
    fault.reason.iter().fold(code, |code, reason| format!("{code} ({reason})"))
}

fn show_fault(fault: &Fault) -> String {
    match fault.reason.as_str() == fault.code.local() {
        true => format!("the fault {}", fault.code),
        false => format!("the fault {} ({})", fault.code, fault.reason),
    }
}

/// A condition's subject, and the values of its two sides.
pub(super) struct Sides {
    pub subject: String,
    pub expected: String,
    pub actual: String,
}

impl Sides {
    pub fn of(scene: Scene, condition: FormulaId, literal: &Element) -> Self {
        let formula = scene.track.script.formulas[condition].recipe.as_ref().ok();
        let subject = formula.and_then(|it| it.subject(&scene.context).ok()).unwrap_or_default();
        let expected = formula.and_then(|it| it.expected.as_deref()).unwrap_or_default();
        let namespaces = formula.map_or(Namespaces::default(), |it| it.namespaces);
        let evaluate = |text: &str| {
            let bound = Expression::parse(text, namespaces).ok()?.bind(&scene.context);
            bound.value(literal, &Arena::default()).ok().map(|value| show(&value))
        };
        Self {
            expected: evaluate(expected).unwrap_or_else(|| expected.into()),
            actual: evaluate(&subject).unwrap_or_else(|| "an error".into()),
            subject: subject.split(is_space).filter(|word| !word.is_empty()).join(" "),
        }
    }
}

fn show(value: &Value) -> String {
    match value {
        Value::Nodes(nodes) if nodes.is_empty() => "no node".into(),
        Value::Nodes(nodes) => {
            let shown =
                nodes.iter().take(SHOWN_NODES).map(|node| syntax::quote(&node.text().as_str()));
            shown.chain((nodes.len() > SHOWN_NODES).then(|| "...".into())).join(", ")
        }
        Value::Text(text) => syntax::quote(&text.as_str()),
        Value::Boolean(boolean) => format!("{boolean}()"),
        Value::Number(_) => value.to_text().to_string(),
    }
}
