//! Sets up a project: its settings and, if it has none, a suite.
//!
//! The suite comes from talking to the process. A [`Conversation`] answers whatever the process
//! asks with schema-valid messages, and a search varies those until few branches are left. The
//! conversations then become the rows of one templated test case, which is run to see it pass.

mod clues;
mod columns;
mod conversation;
mod drafts;
mod markup;
mod ports;
mod search;
mod settings;
mod suite;
mod tracks;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use serde::Serialize;

pub use self::clues::Clues;
use self::conversation::{Conversation, Reach};
use self::drafts::Drafts;
use self::settings::Outline;
use self::suite::{Paths, Writer};
use crate::bpel::{self, Process};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::{Coverage, Fault, Id, Program};
use crate::files::relative;
use crate::runner::Embedded;
use crate::settings::FILE_NAME;
use crate::suite::{DEFAULT_TIMEOUT, Suite};
use crate::xml::{Element, Name, parse_number};

const BY_HAND: &str = "write a suite, and name it with --suite";

pub struct Initialised {
    pub files: Vec<PathBuf>,
    /// What the suite reaches, if one was written.
    pub reach: Option<SuiteReach>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Serialize)]
pub struct SuiteReach {
    pub tests: usize,
    pub activities: usize,
    /// The lines of the activities that no test runs.
    pub unreached: Vec<usize>,
}

/// Writes the settings beside the process and, unless one is given, a suite. No file is
/// overwritten, and after an error none is left behind.
pub fn init(process: &Process, suite: Option<&Path>, seed: u64) -> Result<Initialised> {
    let path = &process.document.file().path;
    let settings = path.with_file_name(FILE_NAME);
    if settings.symlink_metadata().is_ok() {
        return Err(Diagnostic::new(format!(
            "{} exists, and is left as it is",
            settings.display()
        ))
        .help("rename it, and then name it in place of the folder when you run a command"));
    }
    let folder = path.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
    let mut setup = Setup {
        program: &Program::compile(process)?,
        folder,
        seed,
        outline: Outline::new(process, relative(path, folder)),
        written: NewFiles::default(),
        warnings: Vec::new(),
    };
    let reach = match suite {
        Some(suite) => {
            setup.outline.input = Suite::load(suite)?.inputs().first().map(|it| it.to_string());
            setup.outline.suite_path = relative(suite, folder);
            None
        }
        None => Some(setup.write_suite(&free_paths(path))?),
    };
    setup.written.create(&settings, &setup.outline.to_toml())?;
    Ok(Initialised { files: std::mem::take(&mut setup.written.0), reach, warnings: setup.warnings })
}

struct Setup<'a> {
    program: &'a Program,
    folder: &'a Path,
    seed: u64,
    outline: Outline<'a>,
    written: NewFiles,
    warnings: Vec<Diagnostic>,
}

impl Setup<'_> {
    fn write_suite(&mut self, paths: &Paths) -> Result<SuiteReach> {
        let drafts = Drafts::new(&self.program.process);
        let mut rows = search::search(self.program, &drafts, self.seed);
        if !rows[0].is_complete {
            return Err(self.no_test(&rows[0]));
        }
        // Tracks cannot act out every conversation, so the rows that fail are left out.
        let coverage = loop {
            let outcomes = self.write_and_run(paths, &rows)?;
            match outcomes.iter().cloned().collect::<Result<Vec<_>>>() {
                Ok(coverage) => break coverage,
                Err(failure) if outcomes.iter().all(Result::is_err) => return Err(failure),
                Err(_) => {
                    let mut outcomes = outcomes.iter();
                    rows.retain(|_| outcomes.next().is_some_and(Result::is_ok));
                }
            }
        };
        let completes =
            |id| rows.iter().any(|row| row.trace.reach.0.contains(Reach::completed(id)));
        let mishaps = rows.iter().filter_map(|row| row.trace.mishap.as_ref());
        let lasting = mishaps.filter(|(id, _)| !completes(*id)).unique_by(|(id, _)| id);
        self.warnings = lasting.map(|mishap| self.report(mishap)).collect();
        self.outline.output = rows.iter().find_map(reply_element);
        let (program, variant) = (self.program, self.program.variant());
        let activities = variant.statements().filter(|&id| bpel::is_activity(program.tag(id)));
        let activities = activities.collect_vec();
        let unreached = activities.iter().filter(|&&id| !coverage.iter().any(|it| it.contains(id)));
        let unreached = unreached.map(|&id| program.tag(id).line()).sorted().collect();
        Ok(SuiteReach { tests: rows.len(), activities: activities.len(), unreached })
    }

    /// For each row, what it covers or why it fails.
    fn write_and_run(
        &mut self,
        paths: &Paths,
        rows: &[Conversation],
    ) -> Result<Vec<Result<Coverage>>> {
        let writer = Writer::new(self.program, rows);
        self.written = NewFiles::default();
        for (path, text) in writer.files(paths, self.folder) {
            self.written.create(&path, &text)?;
        }
        let last = rows.iter().flat_map(|row| &row.exchanges).map(|exchange| exchange.ended).max();
        let timeout = last.filter(|last| *last > DEFAULT_TIMEOUT / 2);
        self.outline.timeout =
            timeout.map(|last| Duration::from_secs(last.as_secs()) + DEFAULT_TIMEOUT);
        let is_text = |cells: &[String]| cells.iter().any(|cell| parse_number(cell).is_nan());
        let numeric = writer.columns.table().min_by_key(|(_, cells)| is_text(cells));
        self.outline.input = numeric.map(|(name, _)| name.into());
        self.outline.suite_path = relative(&paths.suite, self.folder);
        let mut suite = Suite::load(&paths.suite)?;
        suite.set_timeout(self.outline.timeout.unwrap_or(DEFAULT_TIMEOUT));
        let engine = Embedded::new(&self.program.process, &suite, self.seed)?;
        let outcome = |test| {
            let run = engine.run(test);
            match run.judged().problem().map(|problem| problem.describe(test)) {
                None if !run.is_cut_short => Ok(run.coverage),
                None => Err(Diagnostic::new("the process does not end").help(BY_HAND)),
                Some(failure) => Err(Diagnostic::new(failure).help(BY_HAND)),
            }
            .map_err(|failure| failure.context("no test that was found passes"))
        };
        Ok(suite.tests()?.iter().map(outcome).collect())
    }

    fn report(&self, (id, fault): &(Id, Fault)) -> Diagnostic {
        let help = "if the process works on its own engine, name that engine with --dialect";
        self.program
            .tag(*id)
            .error(format!("whenever a test runs this, it raises {fault}"))
            .help(help)
    }

    fn no_test(&self, attempt: &Conversation) -> Diagnostic {
        let root = self.program.process.root();
        let cause = match attempt.trace.last_condition.filter(|_| attempt.runs_on) {
            _ if attempt.exchanges.is_empty() => {
                root.error("no `receive` or `pick` has createInstance=\"yes\"")
            }
            Some(id) => self.program.tag(id).error("the process loops here without end"),
            None if attempt.runs_on => root.error("the process runs on without end"),
            None => match &attempt.trace.mishap {
                Some(mishap) => self.report(mishap),
                None => root.error("a request gets no reply"),
            },
        };
        cause.context("no input that was tried makes a test").help(BY_HAND)
    }
}

/// The first element with a text in the last reply.
fn reply_element(conversation: &Conversation) -> Option<Name> {
    let mut requests = conversation.exchanges.iter().rev().filter(|it| it.place.is_request);
    let reply = requests.find_map(|request| request.received.as_ref()?.as_ref().ok())?;
    let firsts = std::iter::successors(Some(reply), |parent| parent.elements().next());
    firsts.skip(1).last().map(Element::name)
}

/// Names for the suite's files, after the process, that nothing has yet.
fn free_paths(process: &Path) -> Paths {
    let stem = process.file_stem().unwrap_or_default().to_string_lossy();
    let numbers = std::iter::once(String::new()).chain((2..).map(|number| format!("-{number}")));
    let named = |number| {
        [".bpts", ".csv", "-ports.wsdl"]
            .map(|end| process.with_file_name(format!("{stem}{number}{end}")))
    };
    let free =
        numbers.map(named).find(|paths| paths.iter().all(|it| it.symlink_metadata().is_err()));
    let [suite, table, wsdl] = free.expect("numbers never run out");
    Paths { suite, table, wsdl }
}

/// Files that did not exist before. Those still listed are removed when it is dropped.
#[derive(Default)]
struct NewFiles(Vec<PathBuf>);

impl NewFiles {
    fn create(&mut self, path: &Path, text: &str) -> Result<()> {
        let unwritable = |cause| Diagnostic::io("write", path, cause);
        let mut file = fs::File::create_new(path).map_err(unwritable)?;
        self.0.push(path.into());
        file.write_all(text.as_bytes()).map_err(unwritable)
    }
}

impl Drop for NewFiles {
    fn drop(&mut self) {
        self.0.iter().for_each(|path| _ = fs::remove_file(path));
    }
}
