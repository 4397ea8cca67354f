//! The operations at an endpoint, and whether an answer keeps to their WSDL.

use std::path::{Path, PathBuf};
use std::slice;

use itertools::Itertools;
use reqwest::Url;
use tempfile::TempDir;

use super::service::Connection;
use super::{Flaw, Limits, fetch};
use crate::diagnostic::brief;
use crate::diagnostic::{Diagnostic, Result};
use crate::files::Files;
use crate::schema::{Invalid, Schema, TypeId};
use crate::settings::{Settings, Spanned};
use crate::soap::client::parse_url;
use crate::soap::{self, Envelope, Fault, FaultData, Payload, Style, Version};
use crate::wsdl::{BoundOperation, Contracts, Operation};
use crate::xml::{Element, Name};

/// How much of a service's own words is repeated.
pub(super) const MAX_QUOTE: usize = 300;

pub struct Contract {
    pub(super) path: PathBuf,
    pub(super) offer: Offer,
    contracts: Contracts,
    named: Vec<String>,
    pub warnings: Vec<Diagnostic>,
    /// Holds the files that came from a URL.
    _copies: TempDir,
}

/// A SOAP port or, in a WSDL that has none, a port type.
pub(super) struct Offer {
    /// Its service and its name.
    pub port: Option<(Name, String)>,
    pub port_type: Name,
    pub version: Version,
    /// Only ever compared with the endpoint.
    address: Option<Url>,
    operations: Vec<BoundOperation>,
}

impl Contract {
    /// Reads a WSDL from a file or a URL, and finds the port that the endpoint is.
    pub fn load(
        wsdl: &str,
        port: Option<&str>,
        endpoint: &Url,
        limits: &Limits,
        connection: &Connection,
    ) -> Result<Self> {
        let copies = TempDir::new().map_err(Diagnostic::new)?;
        let (path, mut warnings) = match parse_url(wsdl) {
            Ok(url) => fetch::copy(url, copies.path(), |url| connection.get(url))?,
            Err(_) => (wsdl.into(), Vec::new()),
        };
        let files = Files::new(path.parent().unwrap_or(Path::new(".")));
        let contracts = Contracts::read(slice::from_ref(&path), &files)?;
        let problems = [&contracts.problems, &contracts.flaws, &contracts.schema.problems];
        warnings.extend(problems.into_iter().flatten().cloned());
        let named = limits.operations.clone();
        let explained = |error: Diagnostic| match warnings.first() {
            Some(cause) => cause.clone().context(&error.message),
            None => error,
        };
        let offer = choose(offers(&contracts), port, endpoint, &named).map_err(explained)?;
        let contract =
            Self { path, offer, contracts, named, warnings: warnings.clone(), _copies: copies };
        contract.named.iter().try_for_each(|name| contract.find(name).map(drop))?;
        contract.require_types().map_err(explained)?;
        Ok(contract)
    }

    /// Refuses a part that no schema defines, since any reply would pass for it.
    fn require_types(&self) -> Result<()> {
        let operations = self.allowed().map(|bound| &bound.operation);
        for message in operations.flat_map(|it| it.output.iter().chain([&it.input])) {
            let mut parts = message.parts.iter();
            if let Some(part) = parts.find(|part| part.content.declared(self.schema()).is_none()) {
                return Err(message.place.error(format!("no schema defines `{}`", part.name)));
            }
        }
        Ok(())
    }

    pub fn schema(&self) -> &Schema {
        &self.contracts.schema
    }

    pub(super) fn operations(&self) -> &[BoundOperation] {
        &self.offer.operations
    }

    /// The operations that may be called.
    pub fn allowed(&self) -> impl Iterator<Item = &BoundOperation> {
        self.operations().iter().filter(|bound| self.allows(bound))
    }

    pub(super) fn allows(&self, bound: &BoundOperation) -> bool {
        self.named.is_empty() || self.named.iter().any(|name| name == bound.operation.name)
    }

    fn find(&self, name: &str) -> Result<&BoundOperation> {
        self.operations().iter().find(|bound| bound.operation.name == name).ok_or_else(|| {
            Diagnostic::new(format!("the service has no operation `{name}`"))
                .suggest(name, self.operations().iter().map(|bound| bound.operation.name))
        })
    }

    /// The operation that the settings name, whether or not it may be called.
    pub(super) fn operation(
        &self,
        settings: &Settings,
        name: &Spanned<String>,
    ) -> Result<&BoundOperation> {
        self.find(name.get_ref()).map_err(|error| settings.blame(name, error))
    }

    pub(super) fn check(&self, bound: &BoundOperation, answer: &Envelope) -> Option<Flaw> {
        let (literal, message) = match &answer.payload {
            Payload::Fault(fault) => return self.check_fault(&bound.operation, fault),
            Payload::Data(literal) => (literal, bound.operation.output.as_ref()?),
        };
        let (layout, style) = (&bound.output, bound.output.style());
        let has_free_names =
            style == Style::Document && message.parts.iter().any(|it| it.is_typed());
        let checked = if has_free_names || layout.is_encoded || !layout.header_parts.is_empty() {
            let data = soap::to_message(literal.clone(), &answer.headers, message, style);
            // Gathering the parts passes over whatever else the body holds.
            let parts = soap::to_envelope(data.clone(), message, layout).payload.view();
            let is_part = |at: usize, found: &Element| {
                parts
                    .elements()
                    .nth(at)
                    .is_some_and(|it| has_free_names || it.name() == found.name())
            };
            let stray = literal.elements().enumerate().find(|&(at, found)| !is_part(at, found));
            match stray.filter(|_| !layout.is_encoded) {
                Some((_, stray)) => Err(Invalid {
                    path: "/".into(),
                    reason: format!("`{}` is not expected", stray.name()),
                }),
                None => self.schema().validate(&data, message.ty),
            }
        } else {
            self.schema().validate(literal, message.literal_type(style))
        };
        checked.err().map(|invalid| breach("reply", &invalid))
    }

    fn check_fault(&self, operation: &Operation, fault: &Fault) -> Option<Flaw> {
        match fault.in_process(operation) {
            (_, FaultData::Message(data, message)) => {
                self.schema().validate(&data, message.ty).err().map(|it| breach("fault", &it))
            }
            (name, FaultData::None) if operation.fault(name).is_some() => {
                Some(Flaw::new(format!("the fault {}", name.local()), "its detail is missing"))
            }
            _ => Some(Flaw::new(
                format!("undeclared fault {}", brief(fault.code.local(), MAX_QUOTE)),
                brief(&fault.reason.as_str(), MAX_QUOTE),
            )),
        }
    }
}

fn breach(what: &str, Invalid { path, reason }: &Invalid) -> Flaw {
    let steps = path.split('/').skip(2).filter_map(|step| step.split('[').next());
    let kind = format!("the {what} breaks its schema at /{}", { steps }.join("/"));
    Flaw::new(kind, brief(reason, MAX_QUOTE))
}

/// The type of an operation's request, as a literal.
pub(super) fn request_type(bound: &BoundOperation) -> TypeId {
    bound.operation.input.literal_type(bound.input.style())
}

fn offers(contracts: &Contracts) -> Vec<Offer> {
    let ports = contracts.port_types.keys().flat_map(|&name| contracts.ports(name));
    let ports = ports.filter_map(|port| {
        Some(Offer {
            port: Some((port.service, port.name.clone())),
            port_type: port.binding.port_type.name,
            version: port.binding.version?,
            address: parse_url(&port.address).ok(),
            operations: port.binding.operations.clone(),
        })
    });
    let unoffered = contracts.port_types.values().filter(|it| contracts.ports(it.name).is_empty());
    let unoffered = unoffered.map(|it| Offer {
        port: None,
        port_type: it.name,
        version: contracts.binding(it.name).and_then(|it| it.version).unwrap_or_default(),
        address: None,
        operations: it.operations.iter().map(|operation| contracts.bound(operation)).collect(),
    });
    ports.chain(unoffered).filter(|offer| !offer.operations.is_empty()).collect()
}

/// The offer that is `wanted`, or else the one that the endpoint and the operations point to.
fn choose(
    mut offers: Vec<Offer>,
    wanted: Option<&str>,
    endpoint: &Url,
    named: &[String],
) -> Result<Offer> {
    let name = |it: &Offer| it.port.as_ref().map_or(it.port_type.local().into(), |it| it.1.clone());
    if let Some(wanted) = wanted {
        let known = offers.iter().map(name).collect_vec();
        let found =
            offers.into_iter().find(|it| name(it) == wanted || it.port_type.local() == wanted);
        let unknown = Diagnostic::new(format!("the WSDL has no SOAP port `{wanted}`"));
        return found.ok_or_else(|| unknown.suggest(wanted, known));
    }
    let signs: [&dyn Fn(&Offer) -> bool; 4] = [
        &|it| it.address.as_ref() == Some(endpoint),
        &|it| named.iter().all(|name| it.operations.iter().any(|it| it.operation.name == name)),
        &|it| it.address.as_ref().is_some_and(|address| address.path() == endpoint.path()),
        &|it| it.port.is_some(),
    ];
    for sign in signs {
        if offers.iter().any(sign) {
            offers.retain(sign);
        }
    }
    if !offers.iter().map(|offer| offer.port_type).all_equal() {
        return Err(Diagnostic::new("the WSDL has several ports that the endpoint could be")
            .help(format!("name one with --port: {}", offers.iter().map(name).join(", "))));
    }
    offers.into_iter().next().ok_or_else(|| Diagnostic::new("the WSDL has no SOAP operation"))
}
