//! Ranks the statements of a process whose groups or tests fail.
//!
//! A formula over the [`cases`]' coverage gives each statement its score. Statements that run
//! together tie, so further [`evidence`] orders them: [`clues`] in the [`trace`]s of the failing
//! runs, conditions [`switch`]ed, and mutants that go some way towards [`mending`] what fails.

pub(crate) mod access;
mod cases;
mod clues;
mod evidence;
mod mending;
mod mutants;
mod retry;
mod switch;
mod trace;

use std::cmp::Ordering;
use std::sync::OnceLock;

use foldhash::HashMap;
use itertools::Itertools;

use self::cases::Cases;
use self::evidence::Evidence;
use self::mutants::Experiment;
use crate::baseline::Baseline;
use crate::bpel;
use crate::cached;
use crate::diagnostic::Result;
use crate::engine::{Id, Program};
use crate::mutation::Mutant;
use crate::results::{Basis, FORMAT, Location, Outline, Suspect};
use crate::runner::{Candidate, Runner};
use crate::spectrum::{Formula, Method, mean_ranks};
use crate::subject::Subject;
use crate::xml::Tag;

/// Ranks one faulty process in any number of ways, gathering each kind of evidence once.
pub struct Locator<'a> {
    subject: &'a Subject,
    program: &'a Program,
    runner: &'a dyn Runner,
    baseline: &'a Baseline,
    /// The mutants of the faulty process.
    mutants: &'a [Mutant],
    cases: Cases<'a>,
    outline: Outline,
    candidates: OnceLock<Vec<Candidate>>,
    experiment: OnceLock<Result<Experiment>>,
    evidence: OnceLock<Result<HashMap<Id, Evidence>>>,
}

/// Whether there are activities inside it.
fn is_block(tag: Tag) -> bool {
    bpel::walk(tag).skip(1).any(bpel::is_activity)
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
    ) -> Self {
        Self {
            subject,
            program,
            runner,
            baseline,
            mutants,
            cases: Cases::of(baseline, basis),
            outline: Outline::of(&subject.process.document),
            candidates: OnceLock::new(),
            experiment: OnceLock::new(),
            evidence: OnceLock::new(),
        }
    }

    /// Every statement, the most suspicious first.
    pub fn rank(&self, formula: Formula, method: Method) -> Result<Vec<Suspect>> {
        let has_failures = self.cases.spectrum.failed() > 0;
        let evidence = (has_failures && method == Method::Evidence)
            .then(|| cached(&self.evidence, || self.gather()).as_ref().map_err(Clone::clone))
            .transpose()?;
        let by_mutants = matches!(method, Method::Metallaxis | Method::Muse) && has_failures;
        let experiment = by_mutants
            .then(|| cached(&self.experiment, || self.experiment()).as_ref().map_err(Clone::clone))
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
            // A single fault is run by every failure, so that counts before all other evidence.
            let failures = evidence.map(|_| counts.ef);
            let evidence = evidence.and_then(|all| all.get(&id)).filter(|_| counts.ef > 0);
            let tag = self.program.tag(id);
            let copy = evidence.and_then(|it| it.copy).map(|copy| tag.document().tag(copy));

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
                copy_line: copy.map(Tag::line),
                span: if is_block(tag) { tag.start_span() } else { copy.unwrap_or(tag).span() },
            };
            Some(((score, failures, evidence.map(Evidence::weight)), suspect))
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

    /// The results of `locate`, with no repairs yet.
    pub fn locate(&self, formula: Formula, method: Method) -> Result<Location> {
        let warnings = self.baseline.plan.warnings.iter();
        Ok(Location {
            format: FORMAT,
            dialect: self.subject.dialect(),
            groups: self.baseline.group_counts(),
            basis: (!self.baseline.passes()).then_some(self.cases.basis),
            formula: match method {
                Method::Evidence | Method::Spectrum => formula.to_string(),
                Method::Metallaxis => "Metallaxis".into(),
                Method::Muse => "MUSE".into(),
            },
            failed: self.cases.spectrum.failed(),
            passed: self.cases.spectrum.passed(),
            ranking: self.rank(formula, method)?,
            examples: self.cases.smallest_failures(self.subject)?,
            repairs: Vec::new(),
            warnings: warnings
                .map(|warning| warning.render(annotate_snippets::Level::WARNING))
                .collect(),
            process: self.outline.clone(),
        })
    }
}
