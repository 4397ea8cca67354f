//! Role compliance: does the service permit and deny each role as the plan says?

mod saml;
mod token;
pub mod xacml;

use itertools::Itertools;
use oxsdatatypes::DateTime;

use self::token::Tokens;
use self::xacml::Policy;
use super::contract::request_type;
use super::rule::Rule;
use super::{Contract, Service};
use crate::diagnostic::{Diagnostic, Result};
use crate::results::{PlannedCall, ProbeFailure, Probing, Round};
use crate::settings::probe::{Access, Effect};
use crate::settings::{Settings, Spanned};
use crate::soap;
use crate::values::Values;
use crate::wsdl::BoundOperation;
use crate::xml::{Document, Element, escape_attribute};

/// A decision point that tosses a coin passes one entry about once in a thousand runs.
const DEFAULT_REPEATS: u16 = 10;
const DEFAULT_DENIED: &str = "$status = 403 or contains(translate(concat($code, $reason), 'ACDEINS _-', 'acdeins'), 'accessdenied')";

pub struct Plan<'a> {
    service: &'a Service<'a>,
    entries: Vec<Entry<'a>>,
    tokens: Tokens,
    denied: Rule,
    repeats: u16,
    pub warnings: Vec<Diagnostic>,
}

struct Entry<'a> {
    role: String,
    bound: &'a BoundOperation,
    request: Element,
    expect: Effect,
}

impl<'a> Plan<'a> {
    pub fn load(
        service: &'a Service<'a>,
        settings: &Settings,
        table: &Spanned<Access>,
    ) -> Result<Self> {
        let (contract, access) = (service.contract, table.get_ref());
        access.payloads.keys().try_for_each(|name| contract.operation(settings, name).map(drop))?;
        let entry =
            |role: &str, bound: &'a BoundOperation, own: Option<&Spanned<String>>, expect| {
                let shared =
                    access.payloads.iter().find(|it| it.0.get_ref() == bound.operation.name);
                let request = payload(contract, settings, bound, own.or(shared.map(|it| it.1)))?;
                Ok::<_, Diagnostic>(Entry { role: role.into(), bound, request, expect })
            };
        let (mut entries, mut warnings) = (Vec::new(), Vec::new());
        for call in &access.calls {
            let bound = contract.operation(settings, &call.operation)?;
            if contract.allows(bound) {
                entries.push(entry(&call.role, bound, call.payload.as_ref(), call.expect)?);
            } else {
                warnings.push(
                    settings.error(&call.operation, "this is not among the operations to call"),
                );
            }
        }
        if let Some(path) = &access.policy {
            let document = Document::read(&settings.folder().join(path.get_ref()));
            let policy = Policy::read(&document.map_err(|it| settings.blame(path, it))?, access)?;
            let roles = if access.roles.is_empty() { policy.roles() } else { access.roles.clone() };
            for role in &roles {
                for bound in contract.allowed() {
                    entries.push(entry(
                        role,
                        bound,
                        None,
                        policy.decide(role, bound.operation.name)?,
                    )?);
                }
            }
        }
        if entries.is_empty() {
            return Err(settings
                .error(table, "the plan is empty")
                .help("give it a `policy` and its `roles`, or [[probe.access.call]] tables"));
        } else if entries.iter().all(|entry| entry.expect == Effect::Deny) {
            warnings.push(settings
                .error(table, "the plan permits nothing, so a service that refuses every token passes")
                .help("check that `resource`, the roles and the operations are spelled as in the policy"));
        }
        Ok(Self {
            service,
            entries,
            tokens: Tokens::load(settings, table, service.connection.timeout)?,
            denied: Rule::load_or(settings, access.denied.as_ref(), DEFAULT_DENIED)?,
            repeats: access.repeats.map_or(DEFAULT_REPEATS, Into::into),
            warnings,
        })
    }

    /// Runs the plan once. What the service says is never repeated, since it may quote the token.
    pub fn run(&self, seed: u64) -> Result<(Probing, Round)> {
        let (mut probing, calls) = (super::begin(self.service, seed), self.service.calls());
        let time = format!("{:.19}Z", DateTime::now().to_string());
        for entry in &self.entries {
            let (planned, error) = self.repeat(entry, &mut probing.stopped)?;
            probing.failures.extend(complaint(&planned, &error).map(|reason| ProbeFailure {
                operation: planned.operation.clone(),
                request: self.service.written(entry.bound, &entry.request),
                reason,
                ..ProbeFailure::default()
            }));
            probing.plan.push(planned);
        }
        probing.calls = self.service.calls() - calls;
        let round = Round { time, endpoint: probing.endpoint.clone(), plan: probing.plan.clone() };
        Ok((probing, round))
    }

    /// Also gives the last answer that was inconclusive. Once `stopped`, no call is made.
    fn repeat(&self, entry: &Entry, stopped: &mut Option<String>) -> Result<(PlannedCall, String)> {
        let (mut permitted, mut denied, mut error) = (0, 0, "no answer".to_owned());
        for _ in 0..self.repeats {
            if stopped.is_some() {
                break;
            }
            let send = |token: String| self.service.send(entry.bound, &entry.request, Some(&token));
            match self.tokens.of(&entry.role).and_then(send) {
                Ok(exchange) if self.denied.holds(&exchange)? => denied += 1,
                Ok(exchange) if exchange.is_soap() && exchange.fault().is_none() => permitted += 1,
                Ok(exchange) => {
                    let kind = if exchange.is_soap() { "a fault" } else { "no SOAP" };
                    error = format!(
                        "HTTP {} with {kind}, which `denied` does not match",
                        exchange.status
                    );
                }
                Err(error) if error.external => *stopped = Some(error.message.clone()),
                Err(error) => return Err(error),
            }
        }
        let (role, operation) = (entry.role.clone(), entry.bound.operation.name.into());
        let (expect, inconclusive) = (entry.expect, usize::from(self.repeats) - permitted - denied);
        Ok((PlannedCall { role, operation, expect, permitted, denied, inconclusive }, error))
    }
}

fn complaint(call: &PlannedCall, error: &str) -> Option<String> {
    let (right, wrong) = match call.expect {
        Effect::Permit => ("permitted", "denied"),
        Effect::Deny => ("denied", "permitted"),
    };
    let (role, all) = (&call.role, call.tally().iter().sum::<usize>());
    Some(match call.tally() {
        [_, 0, 0] => return None,
        [_, 0, unknown] => {
            format!("role {role}: {unknown} of {all} calls are inconclusive: {error}")
        }
        [0, against, _] => {
            format!("role {role} must be {right}, but is {wrong} in {against} of {all} calls")
        }
        [_, against, _] => format!(
            "role {role} must be {right}, but the decision varies: {wrong} in {against} of {all} calls"
        ),
    })
}

/// The request that the user wrote, or else the plainest one.
fn payload(
    contract: &Contract,
    settings: &Settings,
    bound: &BoundOperation,
    written: Option<&Spanned<String>>,
) -> Result<Element> {
    let (schema, ty) = (contract.schema(), request_type(bound));
    let Some(written) = written else {
        return Ok(Values::new(schema, []).minimal(soap::literal_name(), ty));
    };
    let declare = |(prefix, uri): (&String, &String)| {
        format!(r#"xmlns:{prefix}="{}""#, escape_attribute(uri))
    };
    let prefixes = settings.namespaces.iter().map(declare).join(" ");
    let parsed = Element::parse(&format!("<payload {prefixes}>{written}</payload>"));
    let parsed =
        parsed.map_err(|it| settings.error(written, format!("this is not XML: {}", it.message)))?;
    let request = soap::literal(parsed.elements().cloned());
    let invalid = |why| settings.error(written, format!("this payload breaks the schema at {why}"));
    schema.validate(&request, ty).map_err(invalid)?;
    Ok(request)
}
