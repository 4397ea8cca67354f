//! The HTTP server at which the engine calls the partners: `/DEPLOYMENT/PARTNER`.

use std::net::TcpListener;
use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use foldhash::HashMap;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tokio::runtime::Runtime;
use tokio::sync::oneshot;

use super::lock;
use super::session::Event;
use crate::diagnostic::{Diagnostic, Result};
use crate::soap::client::MAX_RESPONSE_SIZE;
use crate::soap::{self, Version};
use crate::suite::Suite;
use crate::xml::Name;

const UNSAFE: &AsciiSet = &CONTROLS.add(b' ').add(b'%').add(b'?').add(b'#');

/// The runs in progress, by the name of their deployment.
type Listeners = Arc<Mutex<HashMap<&'static str, Sender<Event>>>>;

pub struct Mocks {
    authority: String,
    listeners: Listeners,
}

/// A call from the process. Dropping it refuses it.
pub struct Call {
    /// The rest of its address, after the deployment's name.
    pub path: String,
    pub action: String,
    pub body: Bytes,
    pub caller: Caller,
}

pub struct Caller(oneshot::Sender<Response>);

impl Caller {
    pub fn accept(self) {
        _ = self.0.send(StatusCode::ACCEPTED.into_response());
    }

    pub fn reply(self, is_fault: bool, version: Version, envelope: String) {
        let status = if is_fault { StatusCode::INTERNAL_SERVER_ERROR } else { StatusCode::OK };
        let kind = [(CONTENT_TYPE, soap::content_type(version))];
        _ = self.0.send((status, kind, envelope).into_response());
    }
}

impl Mocks {
    pub fn listen(address: &str, runtime: &Runtime) -> Result<Self> {
        let unusable = |cause: &dyn std::fmt::Display| {
            Diagnostic::new(format!("the mocks cannot listen on {address}: {cause}")).help(
                "give --mock-address a HOST:PORT of this machine that the engine can call; \
                port 0 takes any free port",
            )
        };
        let _within = runtime.enter();
        let bind = || {
            let listener = TcpListener::bind(address)?;
            listener.set_nonblocking(true)?;
            std::io::Result::Ok((
                listener.local_addr()?,
                tokio::net::TcpListener::from_std(listener)?,
            ))
        };
        let (local, listener) = bind().map_err(|cause| unusable(&cause))?;
        if local.ip().is_unspecified() {
            return Err(unusable(&"that names no one machine"));
        }
        let listeners = Listeners::default();
        let routes = Router::new()
            .route("/{deployment}/{*path}", post(take))
            .layer(DefaultBodyLimit::max(MAX_RESPONSE_SIZE))
            .with_state(listeners.clone());
        runtime.spawn(axum::serve(listener, routes).into_future());
        Ok(Self { authority: local.to_string(), listeners })
    }

    /// What stands for the suite's base URL in a deployment.
    pub fn base_url(&self, deployment: Name) -> String {
        format!("http://{}/{}/", self.authority, deployment.local())
    }

    /// The address of a partner. One that the suite does not declare goes by its index.
    pub fn address(&self, deployment: Name, partner: Option<usize>, suite: &Suite) -> String {
        let name = match partner.and_then(|partner| suite.partners.get(partner)) {
            Some(declared) => utf8_percent_encode(&declared.name, UNSAFE).collect(),
            None => partner.map_or("-".into(), |index| index.to_string()),
        };
        self.base_url(deployment) + &name
    }

    /// Sends a deployment's calls to a run from now on or, with none, refuses them.
    pub fn connect(&self, deployment: Name, run: Option<Sender<Event>>) {
        let mut listeners = lock(&self.listeners);
        match run {
            Some(run) => listeners.insert(deployment.local(), run),
            None => listeners.remove(deployment.local()),
        };
    }
}

async fn take(
    State(listeners): State<Listeners>,
    Path((deployment, path)): Path<(String, String)>,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let action = headers.get("SOAPAction").and_then(|value| value.to_str().ok());
    let action = action.unwrap_or_default().trim_matches('"').into();
    let (caller, answer) = oneshot::channel();
    let Some(run) = lock(&listeners).get(&*deployment).cloned() else {
        return StatusCode::NOT_FOUND.into_response();
    };
    _ = run.send(Event::Call(Call { path, action, body, caller: Caller(caller) }));
    answer.await.unwrap_or_else(|_| StatusCode::NOT_FOUND.into_response())
}
