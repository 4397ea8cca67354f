//! The one way to the endpoint: paced, and bounded in time and size.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use itertools::Itertools;
use reqwest::Url;
use tokio::runtime::{Builder, Runtime};

use super::contract::MAX_QUOTE;
use super::{Contract, Flaw, Limits, shown};
use crate::diagnostic::brief;
use crate::diagnostic::{Diagnostic, Result};
use crate::soap::client::{Client, Response};
use crate::soap::{self, Envelope, Payload};
use crate::wsdl::BoundOperation;
use crate::xml::{Element, Name, Namespaces};

const SECURITY: &str =
    "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd";
/// Stands for a signed token until the envelope is text, since the token's bytes must not change.
const TOKEN: &str = "@token@";

/// An HTTP client that waits for its answers, and between its requests.
pub struct Connection {
    client: Client,
    runtime: Runtime,
    pub(super) timeout: Duration,
    pause: Duration,
    next_turn: Cell<Instant>,
}

impl Connection {
    pub fn new(timeout: Duration, limits: &Limits) -> Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let (runtime, client) = (runtime.map_err(Diagnostic::new)?, Client::new(timeout)?);
        let next_turn = Instant::now().into();
        Ok(Self { client, runtime, timeout, pause: limits.pause(), next_turn })
    }

    fn in_turn<T>(&self, exchange: impl Future<Output = T>) -> T {
        std::thread::sleep(self.next_turn.get().saturating_duration_since(Instant::now()));
        self.next_turn.set(Instant::now() + self.pause);
        self.runtime.block_on(exchange)
    }

    pub(super) fn get(&self, url: &Url) -> Result<Vec<u8>> {
        let Response { status, body } = self.in_turn(self.client.get(url.clone()))?;
        let refusal = || Diagnostic::new(format!("{} answers HTTP {status}", shown(url)));
        status.is_success().then_some(body).ok_or_else(|| refusal().external())
    }
}

pub struct Service<'a> {
    pub(super) contract: &'a Contract,
    pub(super) url: Url,
    pub(super) connection: Connection,
    calls: Cell<usize>,
    /// The last request that got a SOAP answer.
    answered: RefCell<Option<(BoundOperation, Element)>>,
}

/// A request and what came of it.
pub(super) struct Exchange {
    pub request: Element,
    pub status: u16,
    /// None for an accepted one-way call, and for an answer that is not SOAP.
    pub answer: Option<Payload>,
    /// How the answer departs from the WSDL.
    pub flaw: Option<Flaw>,
}

impl Exchange {
    pub fn reply(&self) -> Option<&Element> {
        if let Some(Payload::Data(literal)) = &self.answer { Some(literal) } else { None }
    }

    pub fn fault(&self) -> Option<&soap::Fault> {
        if let Some(Payload::Fault(fault)) = &self.answer { Some(fault) } else { None }
    }

    /// Whether the answer is SOAP, or the acceptance of a one-way call.
    pub fn is_soap(&self) -> bool {
        self.answer.is_some() || self.flaw.is_none()
    }
}

impl<'a> Service<'a> {
    pub fn new(contract: &'a Contract, url: Url, connection: Connection) -> Self {
        Self { contract, url, connection, calls: Cell::new(0), answered: RefCell::new(None) }
    }

    pub fn calls(&self) -> usize {
        self.calls.get()
    }

    /// Sends a request, with the token in a WS-Security header if there is one.
    pub(super) fn send(
        &self,
        bound: &BoundOperation,
        request: &Element,
        token: Option<&str>,
    ) -> Result<Exchange> {
        assert!(self.contract.allows(bound), "only the operations that are allowed are tried");
        let version = self.contract.offer.version;
        let mut envelope = envelope(bound, request);
        if token.is_some() {
            let security = Element::leaf(Name::new(SECURITY, "Security"), TOKEN)
                .with_namespaces(Namespaces::new([("wsse", SECURITY)]));
            envelope.headers =
                [security].into_iter().chain(envelope.headers.iter().cloned()).collect();
        }
        let body = soap::write(&envelope, version, bound.input.wrapper);
        let body = token.iter().fold(body, |body, token| body.replacen(TOKEN, token, 1));
        self.calls.update(|calls| calls + 1);
        let post = self.connection.client.post(self.url.clone(), &bound.action, version, body);
        let response = self.connection.in_turn(post)?;
        let (answer, flaw) = match response.envelope(bound) {
            Ok(answer) => {
                let flaw = answer.as_ref().and_then(|answer| self.contract.check(bound, answer));
                (answer.map(|answer| answer.payload), flaw)
            }
            Err(error) => {
                (None, Some(Flaw::new("malformed reply", brief(&error.message, MAX_QUOTE))))
            }
        };
        Ok(Exchange { request: request.clone(), status: response.status.as_u16(), answer, flaw })
    }

    /// Like [`send`](Self::send), but it is an error if no SOAP service seems to be at the URL.
    pub(super) fn ask(&self, bound: &BoundOperation, request: &Element) -> Result<Exchange> {
        let exchange = self.send(bound, request, None)?;
        if exchange.is_soap() {
            self.answered.replace(Some((bound.clone(), request.clone())));
        } else if self.answered.borrow().is_none() && !matches!(exchange.status, 200..300 | 500) {
            let message = format!("{} answers HTTP {}", shown(&self.url), exchange.status);
            let help = "check the endpoint: a redirect to another host is never followed";
            return Err(Diagnostic::new(message).help(help).external());
        }
        Ok(exchange)
    }

    /// A request as one element: what the SOAP body holds or, if there is more, the envelope.
    pub(super) fn written(&self, bound: &BoundOperation, request: &Element) -> String {
        let has_headers = !bound.input.header_parts.is_empty();
        match (bound.input.wrapper, request.elements().exactly_one()) {
            (Some(wrapper), _) if !has_headers => request.clone().renamed(wrapper).to_string(),
            (None, Ok(only)) if !has_headers => only.to_string(),
            (wrapper, _) => {
                soap::write(&envelope(bound, request), self.contract.offer.version, wrapper)
            }
        }
    }

    /// Whether a request that was answered before still is; None if none has been answered.
    pub(super) fn is_alive(&self) -> Option<bool> {
        let answered = self.answered.borrow().clone();
        answered.map(|(bound, request)| self.ask(&bound, &request).is_ok())
    }
}

fn envelope(bound: &BoundOperation, request: &Element) -> Envelope {
    let (message, layout) = (&bound.operation.input, &bound.input);
    let data = soap::to_message(request.clone(), &Default::default(), message, layout.style());
    soap::to_envelope(data, message, layout)
}
