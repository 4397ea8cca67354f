//! Tests a live service from outside.
//!
//! A [`Contract`] says what the service offers and [`Limits`] what may be asked of it. Every call
//! goes through one [`Service`], which knows one URL.

pub mod access;
mod archetype;
mod cases;
mod contract;
mod fetch;
mod limits;
mod model;
mod oracle;
mod relations;
mod rule;
mod service;

use std::ops::Range;

use annotate_snippets::Level;
use itertools::Itertools;

pub use contract::Contract;
pub use limits::{Limits, shown};
pub use service::{Connection, Service};

use self::archetype::Archetype;
use self::cases::Tester;
use self::oracle::Oracle;
use crate::diagnostic::{Diagnostic, Result};
use crate::results::{FORMAT, Probing};
use crate::settings::Settings;
use crate::values::Values;
use crate::wsdl::BoundOperation;

const WHOLE_ARCHETYPES: &str = "an archetype runs only if all its operations may be called";

pub struct Options {
    /// The numbers of the cases to try, for each operation and each archetype.
    pub cases: Range<usize>,
    /// Whether to learn each operation's decisions as well.
    pub learns: bool,
    pub seed: u64,
}

/// Tries random requests, and then the archetypes' sequences.
pub fn run(service: &Service, settings: &Settings, options: &Options) -> Result<Probing> {
    let contract = service.contract;
    let suite = relations::suite(contract, settings)?;
    let oracle = Oracle::load(service, settings, suite.as_ref(), options.seed)?;
    let values = Values::new(contract.schema(), oracle.constants());
    let tester = Tester { oracle: &oracle, values: &values, options };
    let archetypes = settings.probe.archetypes.iter();
    let archetypes: Vec<Archetype> =
        archetypes.map(|it| Archetype::load(&tester, settings, it)).flatten_ok().try_collect()?;
    // A random update or delete could hit a record that is not ours.
    let is_marked = |name: &str| {
        let marks = settings.probe.archetypes.iter().flat_map(archetype::operations);
        marks.flatten().any(|marked| marked.get_ref() == name)
    };
    let mut probing = begin(service, options.seed);
    for BoundOperation { operation, .. } in contract.allowed() {
        if is_marked(operation.name) && !archetypes.iter().any(|it| it.calls(operation.name)) {
            let idle = Diagnostic::new(format!("`{}` is not called", operation.name));
            probing.warnings.push(idle.help(WHOLE_ARCHETYPES).render(Level::WARNING));
        }
    }
    let mut try_all = || {
        for bound in contract.allowed().filter(|bound| !is_marked(bound.operation.name)) {
            tester.test(bound, &mut probing)?;
        }
        archetypes.iter().try_for_each(|archetype| archetype.test(&mut probing))
    };
    match try_all() {
        Err(error) if !error.external || probing.failures.is_empty() => return Err(error),
        Err(error) => probing.stopped = Some(error.message.clone()),
        Ok(()) => probing.warnings.extend(oracle.unjudged().map(|it| it.render(Level::WARNING))),
    }
    probing.calls = service.calls();
    if probing.calls == 0 {
        return Err(Diagnostic::new("there is nothing to try").help(WHOLE_ARCHETYPES));
    }
    Ok(probing)
}

fn begin(service: &Service, seed: u64) -> Probing {
    Probing { format: FORMAT, endpoint: shown(&service.url), seed, ..Probing::default() }
}

/// Something wrong with an answer.
#[derive(Clone, Debug)]
struct Flaw {
    /// Flaws of one kind are reported once, and shrinking keeps to the kind.
    kind: String,
    reason: String,
}

impl Flaw {
    fn new(kind: impl Into<String>, detail: impl std::fmt::Display) -> Self {
        let kind = kind.into();
        Self { reason: format!("{kind}: {detail}"), kind }
    }
}
