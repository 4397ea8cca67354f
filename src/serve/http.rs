//! From HTTP requests to the host's events, and from its replies to HTTP responses.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::{Path, RawQuery, State};
use axum::http::header::{CONTENT_TYPE, HOST};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use itertools::Itertools;
use tokio::sync::oneshot;

use super::endpoint::{self, Endpoint};
use super::host::Event;
use super::{Limits, publish};
use crate::soap::{self, Envelope, Fault, Version};
use crate::wsdl::Contracts;
use crate::xml::ns;

struct Site {
    endpoints: Vec<Endpoint>,
    contracts: Arc<Contracts>,
    events: Sender<Event>,
    limits: Limits,
}

pub fn routes(
    endpoints: Vec<Endpoint>,
    contracts: Arc<Contracts>,
    events: Sender<Event>,
    limits: Limits,
) -> Router {
    let site = Arc::new(Site { endpoints, contracts, events, limits });
    let link = get(describe).post(operate);
    Router::new()
        .route("/{link}", link.clone())
        .route("/{link}/", link)
        .fallback(lost)
        .with_state(site)
}

async fn lost(State(site): State<Arc<Site>>) -> Response {
    let paths = site.endpoints.iter().map(|endpoint| format!("/{}", endpoint.link)).join(", ");
    let fault = Fault::client(format!("nothing is at this address; the endpoints are {paths}"));
    (StatusCode::NOT_FOUND, respond_with_fault(fault, Version::Soap11)).into_response()
}

async fn describe(
    State(site): State<Arc<Site>>,
    Path(link): Path<String>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Response {
    let text = site.endpoint(&link).and_then(|endpoint| {
        let url = endpoint::url(header(&headers, HOST.as_str()), endpoint.link);
        publish::document(&site.contracts, endpoint.port_type, &url, &query.unwrap_or_default())
    });
    match text {
        Some(text) => ([(CONTENT_TYPE, soap::content_type(Version::Soap11))], text).into_response(),
        None => lost(State(site)).await,
    }
}

async fn operate(
    State(site): State<Arc<Site>>,
    Path(link): Path<String>,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let bytes = site.read(body).await;
    let Some(endpoint) = site.endpoint(&link) else { return lost(State(site)).await };
    let kind = header(&headers, CONTENT_TYPE.as_str());
    let parsed = bytes.and_then(|bytes| {
        soap::read(&bytes).map_err(|error| Fault::client(error.message.as_str()))
    });
    let (envelope, version) = match parsed {
        Ok(parsed) => parsed,
        Err(fault) if kind.contains("soap+xml") => {
            return respond_with_fault(fault, Version::Soap12);
        }
        Err(fault) => return respond_with_fault(fault, Version::Soap11),
    };
    let parameter = kind.split(';').find_map(|parameter| parameter.trim().strip_prefix("action="));
    let action = parameter.unwrap_or_else(|| header(&headers, "SOAPAction")).trim_matches('"');
    site.exchange(endpoint, &envelope, action, version)
        .await
        .unwrap_or_else(|fault| respond_with_fault(fault, version))
}

impl Site {
    fn endpoint(&self, link: &str) -> Option<&Endpoint> {
        self.endpoints.iter().find(|endpoint| endpoint.link.local() == link)
    }

    /// Reads a body. An oversized one is read to its end and dropped, since a client that is still
    /// sending would not see the fault.
    async fn read(&self, mut body: Body) -> Result<Vec<u8>, Fault> {
        let Limits { request_size, timeout, .. } = self.limits;
        let (mut bytes, mut size) = (Vec::new(), 0);
        let reading = async {
            while let Some(frame) = poll_fn(|context| Pin::new(&mut body).poll_frame(context)).await
            {
                let chunk = frame.ok()?.into_data().unwrap_or_default();
                size += chunk.len();
                if size <= request_size {
                    bytes.extend_from_slice(&chunk);
                }
            }
            Some(())
        };
        match tokio::time::timeout(timeout, reading).await {
            _ if size > request_size => {
                Err(Fault::client(format!("the request is over the limit of {request_size} bytes")))
            }
            Ok(Some(())) => Ok(bytes),
            _ => Err(Fault::client("the request did not arrive whole")),
        }
    }

    async fn exchange(
        &self,
        endpoint: &Endpoint,
        envelope: &Envelope,
        action: &str,
        version: Version,
    ) -> Result<Response, Fault> {
        let (request, bound) = endpoint.request(envelope, action)?;
        let (client, reply) = oneshot::channel();
        _ = self.events.send(Event::Request(request, client));
        let reply = reply.await.map_err(|_| Fault::server("the server is stopping"))??;
        let Some((data, message)) = reply.zip(bound.operation.output.as_ref()) else {
            return Ok(StatusCode::ACCEPTED.into_response());
        };
        let mut reply = soap::to_envelope(data, message, &bound.output);
        reply.headers.relate_to(&envelope.headers);
        Ok(respond(StatusCode::OK, version, soap::write(&reply, version, bound.output.wrapper)))
    }
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> &'a str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or("")
}

fn respond(status: StatusCode, version: Version, envelope: String) -> Response {
    (status, [(CONTENT_TYPE, soap::content_type(version))], envelope).into_response()
}

fn respond_with_fault(fault: Fault, version: Version) -> Response {
    let is_bad_request = version == Version::Soap12 && fault.code.is(ns::SOAP_11, "Client");
    let status =
        if is_bad_request { StatusCode::BAD_REQUEST } else { StatusCode::INTERNAL_SERVER_ERROR };
    respond(status, version, soap::write(&fault.into(), version, None))
}
