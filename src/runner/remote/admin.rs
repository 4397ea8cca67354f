//! What differs from one make of engine to another, and the way to its management services.

use std::time::Duration;

use reqwest::Url;
use tokio::runtime::Handle;

use super::package::Package;
use crate::diagnostic::{Diagnostic, Result};
use crate::soap::client::{Client, Response};
use crate::soap::{self, Fault, Payload, Version};
use crate::xml::{Element, Name, ns};

/// How long a management call may take.
const TIMEOUT: Duration = Duration::from_secs(30);

/// A make of engine. Every error is [external](Diagnostic::external).
pub trait Product: Sync {
    fn name(&self) -> &'static str;

    /// The usual path of its web application, and the folder in that which holds the services.
    fn services(&self) -> [&'static str; 2];

    /// How a deployed process names one of its package's stylesheets.
    fn stylesheet_uri(&self, package: &str, file: &str) -> String;

    /// Gives what [`undeploy`](Self::undeploy) needs, or the engine's reasons for refusing.
    fn deploy(
        &self,
        server: &Server,
        archive: &str,
        package: Package,
    ) -> Result<Result<String, String>>;

    fn undeploy(&self, server: &Server, receipt: &str) -> Result<()>;

    /// The running and the latest instances of the process of this name, and of no other.
    fn instances(&self, server: &Server, process: Name) -> Result<Vec<Instance>>;

    fn terminate(&self, server: &Server, instance: &str) -> Result<()>;

    /// The names of the activities that an instance began, if the engine can tell them all.
    fn activities(&self, server: &Server, instance: &str) -> Result<Option<Vec<String>>>;

    /// What to do when it cannot.
    fn coverage_help(&self) -> &'static str;

    /// What a fault in answer to a track's request means, without whatever would differ between
    /// two runs that end alike. `None` is the engine giving up on a reply.
    fn fault(&self, fault: &Fault, response: &Response) -> Result<Option<Fault>>;
}

pub struct Instance {
    pub id: String,
    pub is_running: bool,
}

/// One running engine.
pub struct Server {
    /// Where its services are. It ends with a slash.
    pub services: Url,
    client: Client,
    runtime: Handle,
}

impl Server {
    /// `url` may be the engine's origin, its web application, or any of its services.
    pub fn new(url: &Url, [application, folder]: [&str; 2], runtime: Handle) -> Result<Self> {
        let path = format!("{}/", url.path().trim_end_matches('/'));
        let root = path.rsplit_once(&format!("/{folder}/")).map_or(&*path, |(root, _)| root);
        let root = if path == "/" { application } else { root.trim_end_matches('/') };
        let mut services = url.clone();
        services.set_path(&format!("{root}/{folder}/"));
        services.set_query(None);
        Ok(Self { services, client: Client::new(TIMEOUT)?, runtime })
    }

    pub fn url(&self, service: &str) -> Url {
        let mut url = self.services.clone();
        url.set_path(&format!("{}{service}", self.services.path()));
        url
    }

    /// Posts the XML of a SOAP body, and gives the answer's literal or fault.
    pub fn post(&self, service: &str, body: &str) -> Result<Payload> {
        let soap = ns::SOAP_11;
        let request =
            format!(r#"<s:Envelope xmlns:s="{soap}"><s:Body>{body}</s:Body></s:Envelope>"#);
        let posting = self.client.post(self.url(service), "", Version::Soap11, request);
        let Response { status, body } = self.runtime.block_on(posting)?;
        let answer = soap::read(&body).map(|(envelope, _)| envelope.payload);
        answer.map_err(|_| self.failure(service, &format!("HTTP {status}, which is not SOAP")))
    }

    /// Like [`post`](Self::post), for a call that must not fault.
    pub fn call(&self, service: &str, body: &str) -> Result<Element> {
        match self.post(service, body)? {
            Payload::Data(literal) => Ok(literal),
            Payload::Fault(fault) => Err(self.failure(service, &fault.reason.as_str())),
        }
    }

    /// The error for an answer that is of no use.
    pub fn failure(&self, service: &str, answer: &str) -> Diagnostic {
        let (origin, path) = (self.services.origin().ascii_serialization(), self.services.path());
        Diagnostic::new(format!("{origin}{path}{service} answers: {answer}")).external()
    }
}

/// The outermost elements with this local name, at any depth.
pub fn find<'a>(within: &'a Element, local: &str) -> Vec<&'a Element> {
    let search = |child: &'a Element| match child.name().local() == local {
        true => vec![child],
        false => find(child, local),
    };
    within.elements().flat_map(search).collect()
}

/// The text of the first such element; empty if there is none.
pub fn field(within: &Element, local: &str) -> String {
    find(within, local).first().map_or_else(String::new, |it| it.text().as_str().trim().into())
}
