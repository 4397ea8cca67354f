//! SOAP over HTTP, from the caller's side. It reaches only the origin that it is given.

use std::error::Error;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use reqwest::{RequestBuilder, StatusCode, Url};

use super::{Envelope, Payload, Style, Version, content_type, read, unwrap, write};
use crate::diagnostic::{Diagnostic, Result};
use crate::wsdl::BoundOperation;

/// The largest response that is read, in bytes.
pub const MAX_RESPONSE_SIZE: usize = 16 << 20;
const MAX_REDIRECTS: usize = 5;

/// Reads an address that a client can call.
pub fn parse_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| format!("`{text}` is not an http or https URL"))
}

/// Clones share their connections. Every error is [external](Diagnostic::external).
#[derive(Clone)]
pub struct Client(reqwest::Client);

pub struct Response {
    pub status: StatusCode,
    pub body: Vec<u8>,
}

impl Client {
    /// A client that gives each exchange this long, and uses no proxy.
    pub fn new(timeout: Duration) -> Result<Self> {
        let builder = || {
            let same_origin = Policy::custom(|attempt| {
                let stays = attempt.url().origin() == attempt.previous()[0].origin();
                if stays && attempt.previous().len() <= MAX_REDIRECTS {
                    attempt.follow()
                } else {
                    attempt.stop()
                }
            });
            reqwest::Client::builder().timeout(timeout).redirect(same_origin).no_proxy()
        };
        // On a system with no certificates only plain HTTP can work, but it must.
        let client = builder().build().or_else(|_| builder().tls_certs_only([]).build());
        client.map(Self).map_err(failure)
    }

    /// Calls an operation. The response to a one-way call may hold no envelope.
    pub async fn call(
        &self,
        url: Url,
        bound: &BoundOperation,
        version: Version,
        request: &Envelope,
    ) -> Result<Option<Envelope>> {
        let body = write(request, version, bound.input.wrapper);
        self.post(url, &bound.action, version, body).await?.envelope(bound)
    }

    pub async fn get(&self, url: Url) -> Result<Response> {
        send(self.0.get(url)).await
    }

    /// Posts an envelope that is already written.
    pub async fn post(
        &self,
        url: Url,
        action: &str,
        version: Version,
        body: String,
    ) -> Result<Response> {
        let (request, kind) = (self.0.post(url).body(body), content_type(version));
        let request = match version {
            Version::Soap11 => {
                request.header(CONTENT_TYPE, kind).header("SOAPAction", format!("\"{action}\""))
            }
            Version::Soap12 => request.header(CONTENT_TYPE, format!("{kind}; action=\"{action}\"")),
        };
        send(request).await
    }
}

async fn send(request: RequestBuilder) -> Result<Response> {
    let (mut response, mut body) = (request.send().await.map_err(failure)?, Vec::new());
    while let Some(chunk) = response.chunk().await.map_err(failure)? {
        if body.len() + chunk.len() > MAX_RESPONSE_SIZE {
            let limit = MAX_RESPONSE_SIZE >> 20;
            return Err(Diagnostic::new(format!("the response is over the limit of {limit} MiB"))
                .external());
        }
        body.extend_from_slice(&chunk);
    }
    Ok(Response { status: response.status(), body })
}

fn failure(error: reqwest::Error) -> Diagnostic {
    let causes = std::iter::successors(Some(&error as &dyn Error), |&cause| cause.source());
    let root = causes.last().map_or_else(String::new, ToString::to_string);
    let host =
        error.url().map_or_else(|| "the service".into(), |url| url.origin().ascii_serialization());
    Diagnostic::new(format!("cannot call {host}: {root}")).external()
}

impl Response {
    /// The answer to an operation. A fault counts whatever the HTTP status is.
    pub fn envelope(&self, bound: &BoundOperation) -> Result<Option<Envelope>> {
        let unusable = |cause: &str| {
            Diagnostic::new(format!("the answer, HTTP {}, {cause}", self.status)).external()
        };
        match read(&self.body).map(|(envelope, _)| envelope) {
            Ok(fault @ Envelope { payload: Payload::Fault(_), .. }) => Ok(Some(fault)),
            _ if !self.status.is_success() => Err(unusable("is not a SOAP fault")),
            _ if bound.operation.output.is_none() => Ok(None),
            Ok(Envelope { headers, payload: Payload::Data(body) })
                if bound.output.style() == Style::Rpc =>
            {
                Ok(Some(Envelope { headers, payload: Payload::Data(unwrap(&body)) }))
            }
            Ok(envelope) => Ok(Some(envelope)),
            Err(error) => Err(unusable(&format!("is not SOAP: {}", error.message))),
        }
    }
}
