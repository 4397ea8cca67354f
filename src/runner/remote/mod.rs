//! A real engine as a runner: variants are deployed to it, and the tracks play over HTTP.
//!
//! Each deployment has its own names and mock addresses, and plays one test at a time. The
//! embedded engine [forecasts](forecast) each run, which only decides how long to wait for it.

mod activebpel;
mod admin;
mod coverage;
mod forecast;
mod mocks;
mod ode;
mod package;
mod ports;
mod session;

use std::cell::RefCell;
use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use reqwest::Url;
use tokio::runtime::{Builder, Runtime};

pub use self::activebpel::ActiveBpel;
pub use self::admin::Product;
use self::admin::Server;
use self::forecast::Forecast;
use self::mocks::Mocks;
pub use self::ode::Ode;
use self::package::Package;
use self::session::{Played, Session};
use super::{Candidate, Deployment, Embedded, Run, Runner, Terms, Wiring};
use crate::bpel::Process;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::Variant;
use crate::soap::client::Client;
use crate::suite::{Mode, Suite, Test};
use crate::wsdl::target_namespace;
use crate::xml::Name;

/// The pauses before an engine that has failed is tried again.
const RETRIES: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(4)];

/// How long a silent process is waited for: this, and a multiple of what the original took.
const LEAST_PATIENCE: Duration = Duration::from_secs(1);
const SLOWDOWN: u32 = 4;

/// How many times longer a mutant is waited for, when it seems to have missed a message.
const SECOND_CHANCE: u32 = 10;

pub struct Remote<'a> {
    product: &'static dyn Product,
    servers: Vec<Server>,
    embedded: &'a Embedded,
    suite: &'a Suite,
    mocks: Mocks,
    /// For the tracks' requests, whose time-outs are the tracks' business.
    client: Client,
    /// What the names of all our deployments begin with.
    stem: String,
    deployments: AtomicUsize,
    /// The archives' names that are free again. An engine may keep a file for each.
    free_archives: Mutex<Vec<String>>,
    idle_originals: Mutex<Vec<Site>>,
    /// By test, how long the original's last run took, its waits aside.
    timings: Mutex<HashMap<String, Duration>>,
    /// Why nothing more is to be run.
    halt: Arc<OnceLock<Diagnostic>>,
    lacks_coverage: AtomicBool,
    runtime: Runtime,
}

/// The original or a mutant.
#[derive(Clone, Copy)]
struct Guest<'a> {
    mutant: Option<&'a Candidate>,
    process: &'a Process,
    variant: Variant<'a>,
    wiring: &'a Wiring,
}

/// A variant that is deployed.
struct Site {
    server: usize,
    /// The process's name, which is this deployment's alone.
    name: Name,
    archive: String,
    /// What the engine calls the package.
    receipt: String,
    /// The instances of earlier runs.
    past: HashSet<String>,
}

impl<'a> Remote<'a> {
    /// The mocks listen at `mock_address`, where the engines must be able to reach them.
    pub fn new(
        product: &'static dyn Product,
        urls: &[Url],
        mock_address: &str,
        embedded: &'a Embedded,
        suite: &'a Suite,
    ) -> Result<Self> {
        let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build();
        let runtime = runtime.map_err(Diagnostic::new)?;
        let halt = Arc::<OnceLock<_>>::default();
        runtime.spawn(halt_on_interrupt(halt.clone()));
        let server = |url| Server::new(url, product.services(), runtime.handle().clone());
        Ok(Self {
            product,
            servers: urls.iter().map(server).collect::<Result<_>>()?,
            embedded,
            suite,
            mocks: Mocks::listen(mock_address, &runtime)?,
            client: Client::new(Duration::from_secs(u32::MAX.into()))?,
            stem: format!("bpelmorph{:08x}", RandomState::new().hash_one(0) as u32),
            deployments: AtomicUsize::new(0),
            free_archives: Mutex::default(),
            idle_originals: Mutex::default(),
            timings: Mutex::default(),
            halt,
            lacks_coverage: AtomicBool::new(false),
            runtime,
        })
    }

    /// Says so if the engine has left the coverage of some run untold.
    pub fn warning(&self) -> Option<Diagnostic> {
        let message = "the engine did not tell what some runs covered, so their coverage, \
            which the ranks rest on, is the embedded engine's";
        let warning = || Diagnostic::new(message).help(self.product.coverage_help());
        self.lacks_coverage.load(Relaxed).then(warning)
    }

    fn guest<'b>(&'b self, mutant: Option<&'b Candidate>) -> Guest<'b> {
        let (variant, wiring) = self.embedded.wired(mutant);
        let process = mutant.map_or(&self.embedded.program.process, |mutant| &mutant.process);
        Guest { mutant, process, variant, wiring }
    }

    /// Repeats what the engine fails at. If it goes on failing, all other work halts too.
    fn persist<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        let mut pauses = RETRIES.into_iter();
        loop {
            self.check_halt()?;
            match (attempt(), pauses.next()) {
                (Err(error), Some(pause)) if error.external => std::thread::sleep(pause),
                (Err(error), None) if error.external => {
                    let help = "see that the engine is up at --engine-url, and run the same \
                        command again: an analysis resumes where it stopped";
                    return Err(self.halt.get_or_init(|| error.help(help)).clone());
                }
                (outcome, _) => return outcome,
            }
        }
    }

    fn check_halt(&self) -> Result<()> {
        self.halt.get().cloned().map_or(Ok(()), Err)
    }

    /// Deploys a variant to the next engine in turn. The inner error is that engine's refusal.
    fn install(&self, guest: Guest) -> Result<Result<Site, String>> {
        let number = self.deployments.fetch_add(1, Relaxed);
        let (server, name) = (number % self.servers.len(), format!("{}n{number}x", self.stem));
        let archive = lock(&self.free_archives).pop().unwrap_or_else(|| name.clone());
        let name = Name::new(target_namespace(guest.process.root()), &name);
        let package = Package::new(guest, name, self)?;
        match self.product.deploy(&self.servers[server], &archive, package)? {
            Ok(receipt) => {
                Ok(Ok(Site { server, name, archive, receipt, past: HashSet::default() }))
            }
            Err(refusal) => {
                lock(&self.free_archives).push(archive);
                let own_name = guest.process.root().attribute("name").unwrap_or_default();
                Ok(Err(refusal.replace(name.local(), own_name)))
            }
        }
    }

    /// Deploys a variant without which the work cannot go on.
    fn require(&self, guest: Guest) -> Result<Site> {
        self.install(guest)?.map_err(|refusal| {
            let what = guest.mutant.map_or("the process".into(), |it| it.mutant.id());
            Diagnostic::new(format!("the engine refuses {what}: {refusal}")).external()
        })
    }

    /// Ends a deployment. An engine that fails at this has left no verdict in doubt.
    fn remove(&self, site: Site) {
        let server = &self.servers[site.server];
        let instances = self.product.instances(server, site.name).unwrap_or_default();
        for instance in instances.iter().filter(|instance| instance.is_running) {
            _ = self.product.terminate(server, &instance.id);
        }
        if self.product.undeploy(server, &site.receipt).is_ok() {
            lock(&self.free_archives).push(site.archive);
        }
    }

    /// Runs a variant at its site, which is made anew whenever there is none.
    fn run(&self, guest: Guest, site: &mut Option<Site>, test: &Test, terms: Terms) -> Result<Run> {
        let forecast = Forecast::of(self.embedded, guest.mutant, test, terms);
        let usual = lock(&self.timings).get(test.name()).copied().unwrap_or_default();
        let patience = LEAST_PATIENCE + SLOWDOWN * usual;
        let mut play = |patience| {
            let session = |site: &mut Site| {
                Session::new(self, guest, site, test, terms.mode).play(&forecast, patience)
            };
            self.persist(|| self.visit(guest, site, session))
        };
        let mut played = play(patience)?;
        if played.was_abandoned && forecast.promises_more_than(played.play.output()) {
            played = play(guest.mutant.map_or(self.suite.timeout(), |_| SECOND_CHANCE * patience))?;
        }
        if guest.mutant.is_none() {
            lock(&self.timings).insert(test.name().into(), played.took);
        }
        self.lacks_coverage.fetch_or(played.coverage.is_none(), Relaxed);
        let strict = (terms.is_judged && played.play.needs_strict_run())
            .then(|| self.run(guest, site, test, Terms { mode: Mode::Strict, ..terms }))
            .transpose()?;
        Ok(Run {
            play: played.play,
            strict: strict.map(|run| Box::new(run.play)),
            coverage: played.coverage.unwrap_or(forecast.run.coverage),
            is_cut_short: false,
            ..forecast.run
        })
    }

    /// Plays once, and gives the site up if anything of this run could reach the next.
    fn visit(
        &self,
        guest: Guest,
        kept: &mut Option<Site>,
        play: impl FnOnce(&mut Site) -> Result<Played>,
    ) -> Result<Played> {
        let mut site = kept.take().map_or_else(|| self.require(guest), Ok)?;
        let played = play(&mut site);
        match &played {
            Ok(played) if !played.has_leftovers => *kept = Some(site),
            _ => self.remove(site),
        }
        played
    }

    /// Deploys a mutant. A refusal is the mutant's fault only if the original is still accepted.
    fn admit(&self, mutant: &Candidate) -> Result<Result<Site, String>> {
        self.persist(|| match self.install(self.guest(Some(mutant)))? {
            Ok(site) => Ok(Ok(site)),
            Err(refusal) => {
                for _ in &self.servers {
                    self.remove(self.require(self.guest(None))?);
                }
                Ok(Err(refusal))
            }
        })
    }
}

/// After one interrupt the deployments are still removed; a second ends the program at once.
async fn halt_on_interrupt(halt: Arc<OnceLock<Diagnostic>>) {
    while tokio::signal::ctrl_c().await.is_ok() {
        let interrupted = Diagnostic::new("interrupted").external();
        if halt.set(interrupted.help("the same command resumes an analysis")).is_err() {
            std::process::exit(130);
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics while it holds the lock")
}

impl Runner for Remote<'_> {
    fn name(&self) -> String {
        self.product.name().into()
    }

    fn original(&self, test: &Test, terms: Terms) -> Result<Run> {
        let mut site = lock(&self.idle_originals).pop();
        let run = self.run(self.guest(None), &mut site, test, terms);
        lock(&self.idle_originals).extend(site);
        run
    }

    fn batch_size(&self) -> usize {
        1
    }

    fn deploy<'b>(&'b self, candidates: &'b [Candidate]) -> Result<Box<dyn Deployment + 'b>> {
        let mut batch = Batch { remote: self, candidates, sites: Vec::new() };
        for candidate in candidates {
            batch.sites.push(self.admit(candidate)?.map(|site| RefCell::new(Some(site))));
        }
        Ok(Box::new(batch))
    }
}

impl Drop for Remote<'_> {
    fn drop(&mut self) {
        let sites = std::mem::take(&mut *lock(&self.idle_originals));
        sites.into_iter().for_each(|site| self.remove(site));
    }
}

struct Batch<'a> {
    remote: &'a Remote<'a>,
    candidates: &'a [Candidate],
    /// For each candidate, its site or its refusal.
    sites: Vec<Result<RefCell<Option<Site>>, String>>,
}

impl Deployment for Batch<'_> {
    fn refusal(&self, mutant: usize) -> Option<&str> {
        self.sites[mutant].as_ref().err().map(String::as_str)
    }

    fn run(&self, mutant: usize, test: &Test, terms: Terms) -> Result<Run> {
        let site = self.sites[mutant].as_ref().map_err(Diagnostic::new)?;
        let guest = self.remote.guest(Some(&self.candidates[mutant]));
        self.remote.run(guest, &mut site.borrow_mut(), test, terms)
    }
}

impl Drop for Batch<'_> {
    fn drop(&mut self) {
        let sites = self.sites.drain(..).flatten().filter_map(RefCell::into_inner);
        sites.for_each(|site| self.remote.remove(site));
    }
}
