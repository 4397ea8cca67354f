//! Hands each served request to the metamorphic monitor, and stands in front of a live endpoint.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, SyncSender};

use foldhash::HashMap;
use reqwest::Url;
use tokio::runtime::Runtime;

use super::host::{Event, Reply};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::{Answer, Machine, Program, Request, Route, Ticket};
use crate::metamorphic::{Exchange, PartnerAnswer};
use crate::soap::client::Client;
use crate::soap::{self, Envelope, Fault, Payload, Version};
use crate::wsdl::BoundOperation;
use crate::xml::Element;

/// The most answers that are recorded for one request.
const MAX_ANSWERS: usize = 1000;

/// How each operation of a process travels, by its index.
pub(super) type Bindings = Vec<Arc<(BoundOperation, Version)>>;

pub(super) fn bindings(program: &Program) -> Bindings {
    let contracts = &program.process.contracts;
    let bind = |operation: &Arc<crate::wsdl::Operation>| {
        let version = contracts.binding(operation.port_type).and_then(|binding| binding.version);
        Arc::new((contracts.bound(operation), version.unwrap_or_default()))
    };
    program.interface.operations.iter().map(bind).collect()
}

/// Collects what partners answer between a two-way request and its reply.
pub(super) struct Recorder {
    bindings: Bindings,
    monitor: SyncSender<Exchange>,
    /// For each request under way: its operation, its literal, and the answers so far.
    open: HashMap<Ticket, (usize, Element, Vec<PartnerAnswer>)>,
    /// For each call under way, the request that it serves.
    calls: HashMap<Ticket, (Ticket, Route)>,
}

impl Recorder {
    pub fn new(bindings: Bindings, monitor: SyncSender<Exchange>) -> Self {
        Self { bindings, monitor, open: HashMap::default(), calls: HashMap::default() }
    }

    pub fn request(&mut self, request: &Request) {
        let bound = &self.bindings[request.operation].0;
        if bound.operation.output.is_some() {
            self.open
                .insert(request.ticket, (request.operation, literal(request, bound), Vec::new()));
        }
    }

    pub fn call(&mut self, call: Ticket, route: Route, machine: &Machine) {
        self.calls.extend(machine.request_behind(call).map(|request| (call, (request, route))));
    }

    pub fn answer(&mut self, call: Ticket, answer: &Answer) {
        if let Some((request, route)) = self.calls.remove(&call)
            && let Some((.., answers)) =
                self.open.get_mut(&request).filter(|it| it.2.len() < MAX_ANSWERS)
            && let Some(payload) = payload(
                &answer.clone().map_err(|it| it.to_soap()),
                &self.bindings[route.operation()].0,
            )
        {
            answers.push((route.link(), route.operation(), payload));
        }
    }

    pub fn reply(&mut self, request: Ticket, reply: &Reply) {
        if let Some((operation, request, answers)) = self.open.remove(&request)
            && let Some(reply) = payload(reply, &self.bindings[operation].0)
        {
            // Serving comes first: a monitor that is behind misses requests.
            _ = self.monitor.try_send(Exchange { operation, request, answers, reply });
        }
    }

    pub fn forget(&mut self, request: Ticket) {
        self.open.remove(&request);
    }
}

fn literal(request: &Request, bound: &BoundOperation) -> Element {
    soap::to_literal(request.message.clone(), &bound.operation.input, bound.input.style())
}

fn payload(reply: &Reply, bound: &BoundOperation) -> Option<Payload> {
    Some(match reply {
        Ok(data) => {
            let message = bound.operation.output.as_ref()?;
            Payload::Data(soap::to_literal(data.clone()?, message, bound.output.style()))
        }
        Err(fault) => Payload::Fault(fault.clone().into()),
    })
}

/// A running service that offers the process's operations.
#[derive(Clone)]
pub struct Remote {
    url: Url,
    client: Client,
    bindings: Bindings,
}

impl Remote {
    pub fn new(url: Url, client: Client, program: &Program) -> Self {
        Self { url, client, bindings: bindings(program) }
    }

    async fn call(&self, operation: usize, message: Element) -> Result<Reply> {
        let (bound, version) = &*self.bindings[operation];
        let request = soap::to_envelope(message, &bound.operation.input, &bound.input);
        let response = self.client.call(self.url.clone(), bound, *version, &request).await?;
        Ok(match response.zip(bound.operation.output.as_ref()) {
            Some((Envelope { payload: Payload::Fault(fault), .. }, _)) => Err(Fault::clone(&fault)),
            Some((Envelope { payload: Payload::Data(literal), headers }, message)) => {
                Ok(Some(soap::to_message(literal, &headers, message, bound.output.style())))
            }
            None => Ok(None),
        })
    }

    /// Passes requests on until [`Event::Stop`]. It must be within a tokio runtime.
    pub(super) fn forward(self, inbox: &Receiver<Event>, monitor: SyncSender<Exchange>) {
        while let Ok(Event::Request(request, client)) = inbox.recv() {
            let (remote, mut recorder) =
                (self.clone(), Recorder::new(self.bindings.clone(), monitor.clone()));
            tokio::spawn(async move {
                recorder.request(&request);
                let reply = remote.call(request.operation, request.message).await;
                reply.iter().for_each(|reply| recorder.reply(request.ticket, reply));
                _ = client
                    .send(reply.unwrap_or_else(|error| Err(Fault::server(error.message.as_str()))));
            });
        }
    }

    /// A function that sends a literal to a two-way operation, and waits for the answer.
    pub fn caller(self) -> Result<impl Fn(usize, Element) -> Result<Payload>> {
        let runtime = Runtime::new().map_err(Diagnostic::new)?;
        Ok(move |operation: usize, literal| {
            let bound = &self.bindings[operation].0;
            let message = soap::to_message(
                literal,
                &Default::default(),
                &bound.operation.input,
                bound.input.style(),
            );
            let reply = runtime.block_on(self.call(operation, message))?;
            payload(&reply, bound)
                .ok_or_else(|| Diagnostic::new("the endpoint gave no reply").external())
        })
    }
}
