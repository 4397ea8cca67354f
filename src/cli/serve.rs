//! `serve`.

use std::num::NonZero;
use std::time::Duration;

use itertools::Itertools;
use reqwest::Url;

use super::console::Format;
use super::watch::Watch;
use super::{Common, Ending, TargetArgs};
use crate::diagnostic::Result;
use crate::engine::Program;
use crate::serve::{Limits, Server};
use crate::soap::client::parse_url;

const EXAMPLES: &str = "\
Examples:
  bpelmorph serve corpora/tac
  bpelmorph serve loan.bpel --listen 127.0.0.1:0 --partner assessor=http://127.0.0.1:9001/assess
  bpelmorph serve corpora/tac --relations
  bpelmorph serve corpora/tac --relations --endpoint http://127.0.0.1:9000/tac --operation reverse";

/// Host the process over SOAP and HTTP, calling real partners
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Serve {
    #[command(flatten)]
    target: TargetArgs,
    /// The address to listen on; port 0 takes any free port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8080")]
    listen: String,
    /// Call a partner link here, and not at its WSDL's address
    #[arg(long = "partner", value_name = "NAME=URL", value_parser = partner)]
    partners: Vec<(String, Url)>,
    /// The largest request
    #[arg(long, value_name = "BYTES", default_value_t = 4 << 20)]
    max_request_size: usize,
    /// How many instances may be alive at once
    #[arg(long, value_name = "N", default_value = "10000")]
    max_instances: NonZero<usize>,
    /// How many steps an instance may take without waiting for anything
    #[arg(long, value_name = "N", default_value = "1000000")]
    max_steps: NonZero<u64>,
    /// How long a request may wait to be received, and a partner may take to answer
    #[arg(long, value_name = "SECONDS", default_value = "60")]
    timeout: NonZero<u32>,
    #[command(flatten)]
    watch: Watch,
}

fn partner(text: &str) -> Result<(String, Url), String> {
    let (name, url) = text.split_once('=').ok_or("write it as NAME=URL")?;
    Ok((name.into(), parse_url(url)?))
}

impl Serve {
    pub fn run(self, common: &Common) -> Result<Ending> {
        let target = self.target.open()?;
        let process = target.process()?;
        let mut server = Server::bind(Program::compile(process)?, &self.listen, &self.partners)?;
        super::warn_of_problems(process);
        eprintln!("dialect: {} ({})", process.dialect, process.evidence);
        for (name, url) in server.partners().filter(|_| self.watch.endpoint.is_none()) {
            match url {
                Some(url) => eprintln!("partner {name}: {url}"),
                None => eprintln!("partner {name}: no address; give one with --partner {name}=URL"),
            }
        }
        let links = server.endpoints().map(|(name, url)| format!("{name} {url}\n")).join("");
        let limits = Limits {
            request_size: self.max_request_size,
            steps: self.max_steps.get(),
            instances: self.max_instances.get(),
            timeout: Duration::from_secs(self.timeout.get().into()),
        };
        self.watch.start(target, &mut server, limits.timeout, common)?;
        server.run(limits, || Format::Text.print(&(), || links + "ready"))?;
        Ok(Ending::Clean)
    }
}
