//! `probe`.

use std::num::NonZero;
use std::path::PathBuf;
use std::time::Duration;

use reqwest::Url;

use super::{Common, Ending, console};
use crate::diagnostic::{Diagnostic, Result};
use crate::probe::access::Plan;
use crate::probe::{self, Connection, Contract, Limits, Options, Service};
use crate::report::{self, Folder};
use crate::results::Probing;
use crate::settings::Settings;
use crate::soap::client::parse_url;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// Test a live service
#[derive(clap::Args)]
#[command(after_help = "Examples:
  bpelmorph probe shop.wsdl --endpoint http://localhost:8080/shop
  bpelmorph probe shop.wsdl --settings roles.toml --every 3600")]
pub struct Probe {
    /// The service's WSDL: a file or a URL
    wsdl: String,
    /// Where the service is. An address in the WSDL is never called
    #[arg(long, value_name = "URL")]
    endpoint: Option<String>,
    /// Properties, relations, archetypes or a plan of roles
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// An operation to call; needed away from loopback [default: all]
    #[arg(long = "operation", value_name = "NAME", value_delimiter = ',')]
    operations: Vec<String>,
    /// The port or port type that the endpoint is, if the WSDL has several
    #[arg(long, value_name = "NAME")]
    port: Option<String>,
    /// How many random requests each operation gets
    #[arg(long, value_name = "N", default_value = "200")]
    cases: NonZero<u32>,
    /// Try only the case of this number, to replay a failure
    #[arg(long, value_name = "N", conflicts_with = "cases")]
    case: Option<u32>,
    /// Learn each operation's decisions, and try the requests at their borders
    #[arg(long)]
    model: bool,
    /// The most calls a second [default: 2 away from loopback]
    #[arg(long, value_name = "N")]
    rate: Option<f64>,
    /// Run the plan of roles again after each pause of this length
    #[arg(long, value_name = "SECONDS")]
    every: Option<NonZero<u32>>,
    /// End after this many runs of the plan
    #[arg(long, value_name = "N", requires = "every")]
    rounds: Option<NonZero<usize>>,
}

impl Probe {
    pub fn run(self, common: &Common) -> Result<Ending> {
        let settings =
            self.settings.as_deref().map(Settings::read).transpose()?.unwrap_or_default();
        let (written, url) = (&settings.probe, self.endpoint(&settings)?);
        let named = if self.operations.is_empty() { &written.operations } else { &self.operations };
        let limits = Limits::new(&url, named.clone(), self.rate.or(written.rate))?;
        if self.every.is_some() && written.access.is_none() {
            return Err(Diagnostic::new("--every repeats a plan of roles, and there is none")
                .help("write one under [probe.access], in the file that --settings names"));
        }
        Folder::claim(&common.out, report::PROBING_FILES)?;
        if let Some(rate) = limits.rate {
            eprintln!("calling {} at most {rate} times a second", probe::shown(&url));
        }
        let connection = Connection::new(settings.timeout.unwrap_or(DEFAULT_TIMEOUT), &limits)?;
        let port = self.port.as_ref().or(written.port.as_ref()).map(String::as_str);
        let contract = Contract::load(&self.wsdl, port, &url, &limits, &connection)?;
        console::warn(&contract.warnings);
        let service = Service::new(&contract, url, connection);
        if let Some(access) = &written.access {
            return self.follow(&Plan::load(&service, &settings, access)?, common);
        }
        let cases =
            self.case.map_or(0..self.cases.get() as usize, |it| it as usize..it as usize + 1);
        let options = Options { cases, learns: self.model, seed: common.seed };
        let probing = probe::run(&service, &settings, &options)?;
        show(&probing, common)?;
        Ok(Ending::clean_if(probing.failures.is_empty()))
    }

    fn endpoint(&self, settings: &Settings) -> Result<Url> {
        let written = settings.probe.endpoint.as_ref().map(|it| it.get_ref());
        let text = self.endpoint.as_ref().or(written).ok_or_else(|| {
            Diagnostic::new("there is no endpoint to call")
                .help("give it with --endpoint: an address in the WSDL is never called")
        })?;
        parse_url(text).map_err(|_| Diagnostic::new("the endpoint is not an http or https URL"))
    }

    /// Runs a plan once, or again and again. An outage does not end the repeats.
    fn follow(&self, plan: &Plan, common: &Common) -> Result<Ending> {
        console::warn(&plan.warnings);
        let rounds = self.every.map_or(1, |_| self.rounds.map_or(usize::MAX, NonZero::get));
        let (mut is_clean, mut is_breached, mut outage) = (true, false, None);
        for round in 0..rounds {
            if let Some(every) = self.every.filter(|_| round > 0) {
                std::thread::sleep(Duration::from_secs(every.get().into()));
            }
            let (mut probing, round) = plan.run(common.seed)?;
            probing.history = report::append_round(&common.out, &round)?;
            show(&probing, common)?;
            is_clean &= probing.failures.is_empty();
            is_breached |= probing.plan.iter().any(|call| call.tally()[1] > 0);
            outage = probing.stopped.or(outage);
        }
        match outage {
            Some(_) if !is_breached => {
                Err(Diagnostic::new("the plan was not run to its end").external())
            }
            _ => Ok(Ending::clean_if(is_clean)),
        }
    }
}

pub fn show(probing: &Probing, Common { out, format, .. }: &Common) -> Result<()> {
    console::warn_rendered(&probing.warnings);
    console::warn(&probing.stopped.as_ref().map(Diagnostic::new));
    report::write_probing(&Folder::claim(out, report::PROBING_FILES)?, probing)?;
    format.print(probing, || report::probing_text(probing))
}
