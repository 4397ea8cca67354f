//! Random requests that grow, and the shrinking of those that fail.

use std::time::{Duration, Instant};

use foldhash::HashMap;

use super::contract::request_type;
use super::oracle::Oracle;
use super::{Flaw, Options, model};
use crate::diagnostic::Result;
use crate::results::{ProbeFailure, Probing};
use crate::soap::literal_name;
use crate::values::{Rng, Values, rng};
use crate::wsdl::BoundOperation;
use crate::xml::Element;

pub(super) const MAX_SIZE: usize = 30;
const CASES_A_SIZE: usize = 3;
/// How many kinds of failure end the cases of one operation.
const MAX_FAILURES: usize = 10;
const MAX_SHRINKING: Duration = Duration::from_secs(60);
const NO_ANSWER: &str = "no answer";

pub(super) struct Tester<'a> {
    pub oracle: &'a Oracle<'a>,
    pub values: &'a Values<'a>,
    pub options: &'a Options,
}

/// The time that the shrinking of one failure may take.
pub(super) struct Allowance(Instant);

impl Allowance {
    pub fn new() -> Self {
        Self(Instant::now())
    }

    pub fn remains(&self) -> bool {
        self.0.elapsed() < MAX_SHRINKING
    }

    pub fn reason(&self, flaw: &Flaw) -> String {
        let note = if self.remains() { "" } else { " (shrinking ran out of time)" };
        format!("{}{note}", flaw.reason)
    }
}

impl Tester<'_> {
    /// The chance and the size of a case, which its number and the seed alone decide.
    pub fn start(&self, case: usize) -> (Rng, usize) {
        let chance = rng(self.options.seed.rotate_left(32) ^ case as u64);
        (chance, (case / CASES_A_SIZE).min(MAX_SIZE))
    }

    /// The options that try a case again.
    pub fn replay(&self, case: usize, operations: &[&BoundOperation]) -> String {
        let named = operations.iter().map(|it| format!(" --operation {}", it.operation.name));
        format!("--seed {} --case {case}{}", self.options.seed, named.collect::<String>())
    }

    pub fn request(&self, bound: &BoundOperation, rng: &mut Rng, size: usize) -> Result<Element> {
        let request = self.values.random(literal_name(), request_type(bound), rng, size);
        self.confine(bound, request, rng, size)
    }

    pub fn confine(
        &self,
        bound: &BoundOperation,
        request: Element,
        rng: &mut Rng,
        size: usize,
    ) -> Result<Element> {
        match &self.oracle.metamorphic {
            Some(metamorphic) => metamorphic.confine(bound, &request, rng, size),
            None => Ok(request),
        }
    }

    /// Whether a request obeys the schema and the domains, so that the service must cope with it.
    pub fn is_fair(&self, bound: &BoundOperation, request: &Element) -> bool {
        self.values.schema().validate(request, request_type(bound)).is_ok()
            && self.oracle.metamorphic.iter().all(|it| it.is_in_domains(bound, request))
    }

    pub fn test(&self, bound: &BoundOperation, probing: &mut Probing) -> Result<()> {
        let (mut kinds, mut has_tried) = (Vec::new(), false);
        for case in self.options.cases.clone() {
            let (mut rng, size) = self.start(case);
            let request = self.request(bound, &mut rng, size)?;
            if self.is_fair(bound, &request) {
                has_tried = true;
                self.try_one(bound, &request, Some(case), &mut kinds, probing)?;
            }
            if kinds.len() >= MAX_FAILURES || kinds.iter().any(|kind| kind == NO_ANSWER) {
                return Ok(());
            }
        }
        if !has_tried {
            let message = format!("no valid request to `{}` can be made", bound.operation.name);
            return Err(bound
                .operation
                .place
                .error(message)
                .help("leave it out, with --operation"));
        }
        if self.options.learns && bound.operation.output.is_some() {
            let (classes, borders) = model::learn(self, bound)?;
            probing.paths.extend(classes);
            for request in borders.iter().filter(|request| self.is_fair(bound, request)) {
                self.try_one(bound, request, None, &mut kinds, probing)?;
            }
        }
        Ok(())
    }

    /// Reports, shrunk, each flaw of a kind that is not yet known.
    fn try_one(
        &self,
        bound: &BoundOperation,
        request: &Element,
        case: Option<usize>,
        kinds: &mut Vec<String>,
        probing: &mut Probing,
    ) -> Result<()> {
        for flaw in self.examine(bound, request)? {
            if !kinds.contains(&flaw.kind) {
                kinds.push(flaw.kind.clone());
                let replay = case.map(|case| self.replay(case, &[bound]));
                probing.failures.push(ProbeFailure { replay, ..self.shrink(bound, request, flaw) });
            }
        }
        Ok(())
    }

    /// A request is to blame for a silence only if the service still answers another.
    fn examine(&self, bound: &BoundOperation, request: &Element) -> Result<Vec<Flaw>> {
        match self.oracle.examine(bound, request) {
            Err(error) if error.external => match self.oracle.service.is_alive() {
                Some(true) => Ok(vec![Flaw::new(NO_ANSWER, &error.message)]),
                None if self.answers_the_plainest(bound) => self.examine(bound, request),
                _ => Err(error),
            },
            examined => examined,
        }
    }

    fn answers_the_plainest(&self, bound: &BoundOperation) -> bool {
        let plainest = self.values.minimal(literal_name(), request_type(bound));
        let (mut rng, size) = self.start(0);
        let request = self.confine(bound, plainest, &mut rng, size);
        request.and_then(|it| self.oracle.service.ask(bound, &it)).is_ok_and(|it| it.is_soap())
    }

    fn shrink(&self, bound: &BoundOperation, request: &Element, flaw: Flaw) -> ProbeFailure {
        let (allowance, mut tried) = (Allowance::new(), HashMap::default());
        let same_flaw = |smaller: &Element| {
            (allowance.remains() && self.is_fair(bound, smaller)).then_some(())?;
            self.examine(bound, smaller).ok()?.into_iter().find(|it| it.kind == flaw.kind)
        };
        let smallest = self.values.shrink(request, request_type(bound), |smaller| {
            tried.entry(smaller.clone()).or_insert_with(|| same_flaw(smaller)).is_some()
        });
        ProbeFailure {
            operation: bound.operation.name.into(),
            request: self.oracle.service.written(bound, &smallest),
            reason: allowance.reason(&tried.remove(&smallest).flatten().unwrap_or(flaw)),
            ..ProbeFailure::default()
        }
    }
}
