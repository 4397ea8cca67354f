//! The commented `bpelmorph.toml`.

use std::time::Duration;

use clap::ValueEnum;
use itertools::Itertools;
use toml::Value;

use super::columns::identifier;
use crate::bpel::{Evidence, Process};
use crate::xml::Name;

/// What the settings say, and the names that their examples use.
pub struct Outline<'a> {
    process: &'a Process,
    process_path: String,
    pub suite_path: String,
    pub timeout: Option<Duration>,
    pub input: Option<String>,
    /// An element of the process's reply.
    pub output: Option<Name>,
}

impl<'a> Outline<'a> {
    pub fn new(process: &'a Process, process_path: String) -> Self {
        let (suite_path, timeout, input, output) = Default::default();
        Self { process, process_path, suite_path, timeout, input, output }
    }

    pub fn to_toml(&self) -> String {
        let unless = |is_set| if is_set { "" } else { "# " };
        let dialect = self.process.dialect.to_possible_value().map(|it| it.get_name().to_owned());
        let prefixes = self.process.root().namespaces().iter().filter(|it| !it.0.is_empty());
        let contracts = &self.process.contracts.schema;
        let is_used = |uri| {
            let mut elements = contracts.global_elements().into_iter();
            elements.any(|element| contracts[element].name.namespace() == uri)
                || self.output.is_some_and(|name| name.namespace() == uri)
        };
        let prefixes = prefixes.filter(|(_, uri)| is_used(*uri)).collect_vec();
        let namespaces: toml::Table =
            prefixes.iter().map(|&(prefix, uri)| (prefix.into(), uri.into())).collect();
        let output = self.output.unwrap_or_else(|| Name::unqualified("result"));
        let step = match prefixes.iter().find(|(_, uri)| *uri == output.namespace()) {
            Some((prefix, _)) => format!("{prefix}:{}", output.local()),
            None if output.namespace().is_empty() => output.local().into(),
            None => format!("*[local-name() = '{}']", output.local()),
        };
        format!(
            include_str!("settings.toml.in"),
            process = Value::from(&*self.process_path),
            suite = Value::from(&*self.suite_path),
            unless_chosen = unless(self.process.evidence == Evidence::Chosen),
            dialect = dialect.unwrap_or_default(),
            unless_slow = unless(self.timeout.is_some()),
            timeout = self.timeout.unwrap_or(crate::suite::DEFAULT_TIMEOUT).as_secs(),
            namespaces = namespaces,
            input = self.input.as_deref().unwrap_or("amount"),
            output = identifier(&format!("reply_{}", output.local())),
            step = step,
        )
    }
}
