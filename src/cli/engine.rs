//! The choice of engine, which `analyze`, `test` and `locate` share.

use reqwest::Url;

use super::console;
use crate::diagnostic::{Diagnostic, Result};
use crate::runner::remote::{ActiveBpel, Ode, Product, Remote};
use crate::runner::{Embedded, Runner};
use crate::soap::client::parse_url;
use crate::subject::Subject;

#[derive(clap::Args)]
#[command(next_help_heading = "Real engines")]
pub struct EngineArgs {
    /// The engine that runs the process
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    engine: Engine,
    /// Where it is, such as http://127.0.0.1:8080/ode; repeat it to share the work among several
    #[arg(long, value_name = "URL", value_parser = parse_url)]
    engine_url: Vec<Url>,
    /// Where the mocked partners listen for the engine; port 0 takes any free port
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:0")]
    mock_address: String,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Engine {
    #[default]
    Embedded,
    Ode,
    Activebpel,
}

impl EngineArgs {
    pub fn is_real(&self) -> bool {
        self.engine != Engine::Embedded
    }

    /// Does some work on the chosen engine, and then removes what was deployed to it.
    pub fn with_runner<T>(
        &self,
        subject: &Subject,
        embedded: &Embedded,
        work: impl FnOnce(&dyn Runner) -> Result<T>,
    ) -> Result<T> {
        let product: &dyn Product = match (self.engine, self.engine_url.is_empty()) {
            (Engine::Embedded, true) => return work(embedded),
            (Engine::Ode, false) => &Ode,
            (Engine::Activebpel, false) => &ActiveBpel,
            _ => {
                return Err(Diagnostic::new(
                    "--engine ode|activebpel and --engine-url go together",
                )
                .help("for example: --engine ode --engine-url http://127.0.0.1:8080/ode"));
            }
        };
        let remote =
            Remote::new(product, &self.engine_url, &self.mock_address, embedded, &subject.suite)?;
        let outcome = work(&remote);
        console::warn(&remote.warning());
        outcome
    }
}
