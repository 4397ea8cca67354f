//! BPELUnit test suites.
//!
//! A [`Suite`] is a `.bpts` file. Its cases, rows and rounds give [`Test`]s, in which all that can
//! be known before a run is already expanded. A [`Play`] acts out the tracks of one test, with no
//! I/O or clock, and keeps the [`Output`] that they see.

mod check;
mod context;
mod data;
mod expression;
mod literal;
mod output;
mod play;
mod problem;
mod read;
mod recipe;
mod script;
mod test;
mod vary;
mod write;

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use ecow::EcoString;
use itertools::Itertools;
use rayon::prelude::*;
use sha2::{Digest, Sha256};

pub use context::Carried;
pub use literal::Act;
pub use output::{Comparer, Output, Received, Seen};
pub use play::{
    Action, ActivityRecord, Answer, ConditionRecord, CopyRecord, Ending, Exchange, MessageRecord,
    Mode, Outages, Play, Ticket, TrackRecord,
};
pub use problem::{Failure, Problem, Verdict};
pub use test::Test;
pub use vary::{Edit, Sent, Stimulus};
pub use write::Writer;

use crate::diagnostic::{Place, Result, read_bytes};
use crate::velocity::Variables;
use crate::wsdl::{BoundOperation, Contracts, Version};
use crate::xml::{Document, Name, TagId};
use data::{Data, SetUp};
use script::Script;

/// The client's index among the partners.
pub const CLIENT: usize = 0;
/// How long a track waits for a message or a response, unless the suite is told otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(50);
/// The most tests that a suite may expand to.
pub const MAX_TESTS: usize = 2_000_000;

/// An index of [`Definition::ports`].
pub type PortId = usize;

/// A suite, and how long its tracks wait. Clones share the definition.
#[derive(Clone)]
pub struct Suite {
    definition: Arc<Definition>,
    timeout: Duration,
    /// The tests of each case, once they have been made.
    expanded: Arc<OnceLock<Vec<Vec<Test>>>>,
}

/// What a `.bpts` file says.
pub struct Definition {
    pub document: Document,
    pub name: EcoString,
    /// Where the partners listen. It ends with a slash.
    pub base_url: EcoString,
    pub put_name: EcoString,
    /// The kind of deployment, in lower case, such as `fixed` or `ode`.
    pub put_type: EcoString,
    /// The client, then the declared partners.
    pub partners: Vec<Partner>,
    pub ports: Vec<Port>,
    /// Whether any track expects WS-Addressing headers.
    pub uses_addressing: bool,
    /// Whether a test can leave values for later ones, so that the tests must run in order.
    pub carries: bool,
    named_files: Vec<PathBuf>,
    cases: Vec<Arc<Case>>,
    /// What the suite's own script defines.
    variables: Result<Variables>,
    /// The variables that extractions define.
    extracted: Vec<EcoString>,
    test_count: usize,
}

pub struct Partner {
    pub name: EcoString,
    /// Where its track listens.
    pub url: EcoString,
    pub contracts: Arc<Contracts>,
}

/// An operation at a service's port, as one partner's track uses it.
pub struct Port {
    pub partner: usize,
    pub service: Name,
    pub port: String,
    pub operation: Operation,
    pub bound: BoundOperation,
    pub version: Version,
    /// As the WSDL has it, so perhaps a placeholder.
    pub address: String,
}

impl Port {
    /// None if the port is not one of SOAP.
    fn new(partner: usize, port: &crate::wsdl::Port, bound: &BoundOperation) -> Option<Self> {
        Some(Self {
            partner,
            service: port.service,
            port: port.name.clone(),
            operation: Operation::new(bound.operation.port_type, bound.operation.name),
            bound: bound.clone(),
            version: port.binding.version?,
            address: port.address.clone(),
        })
    }
}

/// Identifies an operation, whichever copy of a WSDL defines it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operation {
    pub port_type: Name,
    pub name: Name,
}

impl Operation {
    pub fn new(port_type: Name, name: &str) -> Self {
        Self { port_type, name: Name::unqualified(name) }
    }
}

/// A test case that is not abstract, with what it inherits.
struct Case {
    name: EcoString,
    tag: TagId,
    /// One for each partner, empty if the case has no track for it.
    scripts: Vec<Arc<Script>>,
    data: Option<Arc<Data>>,
    set_up: Option<SetUp>,
    rounds: usize,
}

impl Case {
    fn test_count(&self) -> usize {
        self.data.as_ref().map_or(1, |data| data.row_count()) * self.rounds
    }
}

impl Suite {
    pub fn load(path: &Path) -> Result<Self> {
        Self::new(Document::read(path)?)
    }

    /// Reads a suite whose relative paths start at the document's folder.
    pub fn new(document: Document) -> Result<Self> {
        let definition = Arc::new(read::definition(&document)?);
        Ok(Self { definition, timeout: DEFAULT_TIMEOUT, expanded: Arc::default() })
    }

    pub fn timeout(&self) -> Duration {
        self.timeout
    }

    /// Sets the time-out of the tests that are made from now on.
    pub fn set_timeout(&mut self, timeout: Duration) {
        (self.timeout, self.expanded) = (timeout, Arc::default());
    }

    /// Every row and round of every case, in order. A message that reads a column which the data
    /// lacks is refused; any other broken template or expression makes its test end in an error.
    pub fn tests(&self) -> Result<Vec<Test>> {
        self.by_case().iter().try_for_each(|tests| check::require_columns(tests))?;
        Ok(self.by_case().concat())
    }

    fn by_case(&self) -> &[Vec<Test>] {
        crate::cached(&self.expanded, || {
            // A test holds its suite, which must not hold the test in turn.
            let bare = Self { expanded: Arc::default(), ..self.clone() };
            let of_case = |case: &Arc<Case>| {
                let test = |index| Test::new(&bare, case, index / case.rounds, index % case.rounds);
                (0..case.test_count()).into_par_iter().map(test).collect()
            };
            self.cases.par_iter().map(of_case).collect()
        })
        .as_slice()
    }

    /// A digest of the suite and of the WSDLs, templates and data that it names, wherever they lie.
    pub fn fingerprint(&self) -> String {
        let files =
            self.named_files.iter().unique().map(|path| read_bytes(path).unwrap_or_default());
        let mut digest = Sha256::new_with_prefix(&self.document.file().text);
        files.for_each(|bytes| digest.update(Sha256::digest(bytes)));
        format!("{:x}", digest.finalize())
    }

    /// The variables of the suite's data that shape what some test sends.
    pub fn inputs(&self) -> Vec<EcoString> {
        let of_case = |case: &Arc<Case>| {
            let reads = case.scripts.iter().flat_map(|script| script.sending_reads());
            let mut read: Vec<_> = reads.map(|read| &read.name).collect();
            let feeds = |set_up: &&SetUp| read.iter().any(|name| set_up.mentions(name));
            let set_up = case.set_up.as_ref().filter(feeds);
            read.extend(set_up.iter().flat_map(|it| &it.source.reads).map(|read| &read.name));
            self.data_names(case).filter(|name| read.contains(name)).cloned().collect_vec()
        };
        self.cases.iter().flat_map(of_case).unique().collect()
    }
}

impl Definition {
    /// The index of the partner with this name. Case makes no difference, as in its address.
    pub fn partner(&self, name: &str) -> Option<usize> {
        self.partners.iter().position(|partner| partner.name.eq_ignore_ascii_case(name))
    }

    /// The partner whose track an address leads to: BPELUnit looks at its last segment alone.
    pub fn partner_at(&self, address: &str) -> Option<usize> {
        let path = address.trim().split(['?', '#']).next()?;
        self.partner(path.trim_end_matches('/').rsplit('/').next()?)
    }

    /// The names that a case's data and the suite's script define.
    fn data_names<'a>(&'a self, case: &'a Case) -> impl Iterator<Item = &'a EcoString> {
        let columns = case.data.iter().flat_map(|data| data.names());
        columns.chain(self.variables.iter().flat_map(Variables::keys))
    }

    fn place(&self, tag: TagId) -> Place {
        self.document.tag(tag).place()
    }
}

impl Deref for Suite {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &self.definition
    }
}
