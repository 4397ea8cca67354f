//! Ranks the statements of a process whose groups or tests fail.
//!
//! A formula over the [`cases`]' coverage gives each statement its score. Statements that run
//! together tie, so further [`evidence`] orders them: [`trace`]s of the failing runs, conditions
//! [`switch`]ed, and the [`mutants`] that mend what fails.

pub(crate) mod access;
mod cases;
mod evidence;
mod mutants;
mod switch;
mod trace;

use std::cmp::Ordering;
use std::sync::OnceLock;

use itertools::Itertools;

use self::cases::Cases;
use self::evidence::Evidence;
use self::mutants::Experiment;
use crate::baseline::Baseline;
use crate::diagnostic::Result;
use crate::engine::{Id, Program};
use crate::mutation::Mutant;
use crate::results::{Basis, FORMAT, Location, Outline, Repair, Suspect};
use crate::runner::Runner;
use crate::spectrum::{Formula, Method, mean_ranks};
use crate::subject::Subject;

/// Ranks one faulty process in any number of ways, gathering each kind of evidence once.
pub struct Locator<'a> {
    subject: &'a Subject,
    program: &'a Program,
    runner: &'a dyn Runner,
    baseline: &'a Baseline,
    seed: u64,
    /// The mutants of the faulty process.
    mutants: &'a [Mutant],
    cases: Cases<'a>,
    outline: Outline,
    on_sample: OnceLock<Result<Experiment>>,
    on_all: OnceLock<Result<Experiment>>,
    evidence: OnceLock<Result<Vec<Evidence>>>,
}

fn cached<T>(cell: &OnceLock<Result<T>>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    // Made outside the cell's lock: a thread that waits for rayon's work may be asked again.
    if cell.get().is_none() {
        _ = cell.set(make());
    }
    cell.wait().as_ref().map_err(Clone::clone)
}

impl<'a> Locator<'a> {
    /// With no `basis`, it takes the groups if any of them fails, and else the tests.
    pub fn new(
        subject: &'a Subject,
        program: &'a Program,
        runner: &'a dyn Runner,
        baseline: &'a Baseline,
        mutants: &'a [Mutant],
        basis: Option<Basis>,
        seed: u64,
    ) -> Self {
        Self {
            subject,
            program,
            runner,
            baseline,
            seed,
            mutants,
            cases: Cases::of(baseline, basis),
            outline: Outline::of(&subject.process.document),
            on_sample: OnceLock::new(),
            on_all: OnceLock::new(),
            evidence: OnceLock::new(),
        }
    }

    /// Every statement, the most suspicious first.
    pub fn rank(&self, formula: Formula, method: Method) -> Result<Vec<Suspect>> {
        let has_failures = self.cases.spectrum.failed() > 0;
        let evidence = (has_failures && method == Method::Evidence)
            .then(|| cached(&self.evidence, || self.gather()))
            .transpose()?;
        let by_mutants = matches!(method, Method::Metallaxis | Method::Muse) && has_failures;
        let experiment = by_mutants
            .then(|| cached(&self.on_all, || self.experiment(self.baseline, self.mutants)))
            .transpose()?;
        let suspect = |id: Id| {
            let (statement, counts) =
                (self.outline.index_of(self.program.tag(id))?, self.cases.spectrum.counts(id));
            let shown = self.outline.statements[statement].clone();
            let score = match experiment {
                Some(experiment) if method == Method::Muse => experiment.muse(id),
                Some(experiment) => experiment.metallaxis(id),
                None => formula.score(counts),
            };
            let evidence = evidence.map(|all| &all[id as usize]).filter(|_| counts.ef > 0);
            let suspect = Suspect {
                name: shown.name,
                kind: shown.kind,
                line: shown.line,
                score,
                rank: 0.0,
                statement,
                failed: counts.ef,
                passed: counts.ep,
                evidence: evidence.map(Evidence::phrases).unwrap_or_default(),
                copy_line: evidence.and_then(|evidence| evidence.copy_line),
            };
            Some(((score, evidence.map(Evidence::weight).unwrap_or_default()), suspect))
        };
        let suspects = self.program.variant().statements().sorted().filter_map(suspect);
        let (keys, suspects): (Vec<_>, Vec<_>) =
            suspects.sorted_by(|a, b| b.0.partial_cmp(&a.0).unwrap_or(Ordering::Equal)).unzip();
        Ok(suspects
            .into_iter()
            .zip(mean_ranks(&keys))
            .map(|(suspect, rank)| Suspect { rank, ..suspect })
            .collect())
    }

    /// The mutants under which every group and every test passes.
    pub fn repairs(&self) -> Result<Vec<Repair>> {
        if self.baseline.passes() {
            return Ok(Vec::new());
        }
        let menders = |experiment: &Experiment, among: &[Mutant]| {
            experiment.menders().map(|mutant| among[mutant].clone()).collect_vec()
        };
        let promising = menders(self.on_sample()?, self.mutants);
        let document = &self.subject.process.document;
        let repair = |mutant: Mutant| Repair {
            id: mutant.id(),
            line: mutant.line,
            changes: mutant.changes(document),
        };
        Ok(menders(&self.experiment(self.baseline, &promising)?, &promising)
            .into_iter()
            .map(repair)
            .collect())
    }

    /// The results of `locate`, with no repairs yet.
    pub fn locate(&self, formula: Formula, method: Method) -> Result<Location> {
        let warnings = self.baseline.plan.warnings.iter();
        Ok(Location {
            format: FORMAT,
            dialect: self.subject.dialect(),
            groups: self.baseline.group_counts(),
            basis: (self.cases.spectrum.failed() > 0).then_some(self.cases.basis),
            formula: match method {
                Method::Evidence | Method::Spectrum => formula.to_string(),
                Method::Metallaxis => "Metallaxis".into(),
                Method::Muse => "MUSE".into(),
            },
            failed: self.cases.spectrum.failed(),
            passed: self.cases.spectrum.passed(),
            ranking: self.rank(formula, method)?,
            example: self.cases.smallest_failure(self.subject)?,
            repairs: Vec::new(),
            warnings: warnings
                .map(|warning| warning.render(annotate_snippets::Level::WARNING))
                .collect(),
            process: self.outline.clone(),
        })
    }
}
