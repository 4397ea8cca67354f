//! `serve --relations`.

use std::io::Write;
use std::sync::mpsc;
use std::time::Duration;

use itertools::Itertools;
use reqwest::Url;
use serde_json::json;

use super::console::{self, Format};
use super::{Common, STACK_SIZE};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::Program;
use crate::metamorphic::{Exchange, Monitor};
use crate::relation::{Explanation, Verdict};
use crate::results::FORMAT;
use crate::serve::{Remote, Server};
use crate::soap::client::{Client, parse_url};
use crate::subject::Target;

/// How many answered requests may wait for their follow-ups. Later ones get none.
const BACKLOG: usize = 256;

#[derive(clap::Args)]
#[command(next_help_heading = "Watching relations")]
pub struct Watch {
    /// After each reply, run the request's follow-ups and print each group's verdict
    #[arg(long)]
    relations: bool,
    /// Pass the requests on to this live service, instead of hosting the process
    #[arg(long, value_name = "URL", requires = "relations", value_parser = parse_url)]
    pub endpoint: Option<Url>,
    /// An operation whose follow-ups may be sent to the live service; the others get none
    #[arg(long = "operation", value_name = "NAME", requires = "endpoint")]
    operations: Vec<String>,
}

impl Watch {
    /// Has a thread judge the server's exchanges, if that was asked for.
    pub fn start(
        self,
        target: Target,
        server: &mut Server,
        timeout: Duration,
        common: &Common,
    ) -> Result<()> {
        if !self.relations {
            return Ok(());
        }
        let subject = target.into_subject()?;
        let monitor = Monitor::new(&subject, self.endpoint.is_some(), common.seed)?;
        console::warn(&monitor.warnings);
        let program = Program::compile(&subject.process)?;
        let names = program.interface.operations.iter().map(|it| it.name).collect_vec();
        if let Some(unknown) = self.operations.iter().find(|it| !names.contains(&it.as_str())) {
            let error = Diagnostic::new(format!("the process has no operation `{unknown}`"));
            return Err(error.suggest(unknown, &names));
        } else if self.endpoint.is_some() && self.operations.is_empty() {
            let warning = Diagnostic::new("the live service gets no follow-ups");
            console::warn(
                [&warning.help("name the operations that may get them with --operation")],
            );
        }
        // Each thread's runtime needs connections of its own.
        let remote = || -> Result<Option<Remote>> {
            let connect = |url: &Url| Ok(Remote::new(url.clone(), Client::new(timeout)?, &program));
            self.endpoint.as_ref().map(connect).transpose()
        };
        let (sender, exchanges) = mpsc::sync_channel::<Exchange>(BACKLOG);
        server.watch(sender, remote()?);
        let (caller, format) = (remote()?.map(Remote::caller).transpose()?, common.format);
        let judge = move || {
            for (exchange, number) in exchanges.into_iter().zip(1u64..) {
                let (operation, name) = (exchange.operation, format!("request {number}"));
                let groups = match &caller {
                    None => monitor.judge(&exchange, &name),
                    Some(_) if !self.operations.iter().any(|it| it == names[operation]) => continue,
                    Some(call) => monitor.judge_remote(&exchange, &name, |it| call(operation, it)),
                };
                match groups {
                    Ok(groups) => groups.iter().for_each(|group| log(group, format)),
                    Err(error) => console::warn([&error.context(name)]),
                }
            }
        };
        std::thread::Builder::new()
            .stack_size(STACK_SIZE)
            .spawn(judge)
            .map(drop)
            .map_err(Diagnostic::new)
    }
}

/// A line for each group; in text, one that fails is also shown side by side.
fn log(group: &Explanation, format: Format) {
    let Explanation { relation, verdict, tests, .. } = group;
    let line = match (format, verdict) {
        (Format::Json, _) => json!({ "format": FORMAT, "group": group }).to_string(),
        (Format::Text, Verdict::Satisfied) => format!("{relation} is {verdict} on {}", tests[0]),
        (Format::Text, _) => group.to_string(),
    };
    // Serving goes on even if nobody reads the log.
    _ = writeln!(std::io::stdout(), "{line}");
}
