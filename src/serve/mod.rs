//! Hosts a process over SOAP and HTTP, on real time.
//!
//! One thread, the host, owns the engine. Connections and calls of partners are tokio's tasks,
//! which talk to it through a channel.

mod endpoint;
mod host;
mod http;
mod publish;
mod watch;

use std::net::SocketAddr;
use std::sync::mpsc;
use std::time::Duration;

use itertools::Itertools;
use reqwest::Url;
use tokio::runtime::Builder;
use tokio::sync::oneshot;
use tokio::time::timeout;

pub use watch::Remote;

use self::endpoint::Endpoint;
use self::host::{Event, Host};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::Program;
use crate::metamorphic::Exchange;
use crate::soap::client::Client;

/// How long open requests have to get their replies once the server is told to stop.
const GRACE: Duration = Duration::from_secs(1);

/// Messages and expressions are walked recursively.
const STACK_SIZE: usize = 64 << 20;

#[derive(Clone, Copy)]
pub struct Limits {
    /// Of one request, in bytes.
    pub request_size: usize,
    /// How many steps instances may take without waiting for anything.
    pub steps: u64,
    pub instances: usize,
    /// How long a request may take to arrive or wait to be received, and a partner to answer.
    pub timeout: Duration,
}

/// A process that has its port, and does not answer yet.
pub struct Server {
    program: Program,
    listener: std::net::TcpListener,
    /// Where each exchange goes, and the service to pass requests on to instead of hosting them.
    watch: Option<(mpsc::SyncSender<Exchange>, Option<Remote>)>,
}

impl Server {
    /// `partners` gives partner links other addresses than their WSDL's.
    pub fn bind(mut program: Program, address: &str, partners: &[(String, Url)]) -> Result<Self> {
        let links = &mut program.interface.links;
        for (name, url) in partners {
            let outbound = || {
                links
                    .iter()
                    .filter(|link| link.partner_role.is_some())
                    .map(|link| link.name.local())
            };
            if !outbound().contains(&name.as_str()) {
                let error = Diagnostic::new(format!(
                    "the process has no partner link `{name}` with a `partnerRole`"
                ));
                return Err(error.suggest(name, outbound()));
            }
            for link in links.iter_mut().filter(|link| link.name.local() == name) {
                link.partner_address = Some(url.to_string());
            }
        }
        let unusable = |cause| {
            Diagnostic::new(format!("cannot listen on {address}: {cause}"))
                .help("give `--listen` a free address, such as 127.0.0.1:8080; port 0 takes any free port")
        };
        let listener = std::net::TcpListener::bind(address).map_err(unusable)?;
        let local: SocketAddr = listener.local_addr().map_err(unusable)?;
        for link in links {
            link.my_address = endpoint::url(&local.to_string(), link.name);
        }
        Ok(Self { program, listener, watch: None })
    }

    /// Makes it tell a monitor of each exchange: the process's, or else those of a live service.
    pub fn watch(&mut self, monitor: mpsc::SyncSender<Exchange>, remote: Option<Remote>) {
        self.watch = Some((monitor, remote));
    }

    /// The name and URL of each inbound partner link.
    pub fn endpoints(&self) -> impl Iterator<Item = (&str, &str)> {
        let inbound = self.program.interface.links.iter().filter(|link| link.my_role.is_some());
        inbound.map(|link| (link.name.local(), link.my_address.as_str())).unique()
    }

    /// The name of each outbound partner link, and where it is called.
    pub fn partners(&self) -> impl Iterator<Item = (&str, Option<Url>)> {
        let outbound =
            self.program.interface.links.iter().filter(|link| link.partner_role.is_some());
        outbound.map(|link| (link.name.local(), host::address(link, None))).unique()
    }

    /// Serves until an interrupt or a termination signal. `ready` is called once requests and
    /// signals are handled.
    pub fn run(self, limits: Limits, ready: impl FnOnce() -> Result<()>) -> Result<()> {
        let failure = |cause| Diagnostic::new(format!("cannot serve: {cause}"));
        let runtime = Builder::new_multi_thread()
            .enable_all()
            .thread_stack_size(STACK_SIZE)
            .build()
            .map_err(failure)?;
        let _within = runtime.enter();
        let (events, inbox) = mpsc::channel();
        let routes = http::routes(
            Endpoint::all(&self.program),
            self.program.process.contracts.clone(),
            events.clone(),
            limits,
        );
        let host: Box<dyn FnOnce() + Send> = match self.watch {
            Some((monitor, Some(remote))) => Box::new(move || remote.forward(&inbox, monitor)),
            watch => {
                let (client, monitor) = (Client::new(limits.timeout)?, watch.map(|watch| watch.0));
                let host = Host::new(self.program, client, events.clone(), limits, monitor);
                Box::new(move || host.run(&inbox))
            }
        };
        self.listener.set_nonblocking(true).map_err(failure)?;
        let listener = tokio::net::TcpListener::from_std(self.listener).map_err(failure)?;
        let signal = stop_signal().map_err(failure)?;
        let (close, closing) = oneshot::channel::<()>();
        let serving =
            axum::serve(listener, routes).with_graceful_shutdown(async { _ = closing.await });
        let mut serving = runtime.spawn(serving.into_future());
        let hosting = runtime.spawn_blocking(host);
        let outcome = runtime.block_on(async {
            ready()?;
            tokio::select! {
                _ = hosting => return Err(Diagnostic::new("the engine failed")),
                () = signal => drop(close),
            }
            if timeout(GRACE, &mut serving).await.is_err() {
                _ = events.send(Event::Stop);
                _ = timeout(GRACE, serving).await;
            }
            Ok(())
        });
        _ = events.send(Event::Stop);
        runtime.shutdown_background();
        outcome
    }
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { _ = tokio::signal::ctrl_c().await })
}
