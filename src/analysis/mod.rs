//! The main job: run every mutant, classify it, and rank its fault.
//!
//! Mutants are taken in batches, which run in parallel and share nothing but the original's runs.
//! A batch goes through the tests once ([`trial`]); then each mutant gets its [`verdict`].

mod declared;
mod original;
mod resume;
mod survivor;
mod trial;
mod verdict;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::OnceLock;

use itertools::{Itertools, izip};
use rayon::prelude::*;

use self::original::Original;
pub use self::resume::Journal;
use crate::baseline::Baseline;
use crate::diagnostic::Result;
use crate::engine::Program;
use crate::equivalence::Prover;
use crate::mutation::{Mutant, Search};
use crate::results::{
    Analysis, FORMAT, GroupInfo, MutantResult, Oracle, Outline, RelationScore, SearchInfo, Setup,
    Shard, TestInfo,
};
use crate::runner::{Compiler, Runner};
use crate::subject::Subject;

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub oracle: Oracle,
    /// Compile each mutant from its text, and run it in full on each test.
    pub no_shortcuts: bool,
    /// Stop running a mutant once the oracle has detected it.
    pub first_kill: bool,
    pub seed: u64,
    pub shard: Option<Shard>,
    pub search: Search,
}

/// Judges mutants of a subject whose original passes its tests and groups.
pub struct Analyst<'a> {
    subject: &'a Subject,
    program: &'a Program,
    runner: &'a dyn Runner,
    baseline: &'a Baseline,
    options: &'a Options,
    original: Original<'a>,
    compiler: Compiler<'a>,
    prover: Prover,

    sends_invalid_messages: bool,
    outline: Outline,
    /// For each test, the original's [`history`](Self::history), once a survivor has needed it.
    histories: Vec<OnceLock<u64>>,
    on_verdicts: &'a (dyn Fn(usize) + Sync),
}

impl<'a> Analyst<'a> {
    /// `program` numbers the statements for any runner, and is the one that the embedded runs.
    pub fn new(
        subject: &'a Subject,
        program: &'a Program,
        runner: &'a dyn Runner,
        baseline: &'a Baseline,
        options: &'a Options,
    ) -> Result<Self> {
        baseline.require_endings()?;
        Ok(Self {
            subject,
            program,
            runner,
            baseline,
            options,
            original: Original::new(subject, runner, baseline)?,
            compiler: Compiler::new(program, &subject.suite, !options.no_shortcuts),
            prover: Prover::new(&subject.process),
            sends_invalid_messages: !subject.suite.check().is_empty(),
            outline: Outline::of(&subject.process.document),
            histories: vec![OnceLock::new(); baseline.runs.len()],
            on_verdicts: &|_| (),
        })
    }

    /// Has it tell, as it goes, how many more pairs of a mutant and a test it has dealt with.
    pub fn with_progress(self, on_verdicts: &'a (dyn Fn(usize) + Sync)) -> Self {
        Self { on_verdicts, ..self }
    }

    /// The whole analysis of these mutants, or of those that the options' shard or search picks.
    /// `on_batch` is shown the results as they come.
    pub fn analyse(
        &self,
        mutants: &[Mutant],
        on_batch: &(dyn Fn(&[MutantResult]) + Sync),
    ) -> Result<Analysis> {
        self.analyse_by(mutants, |batch| self.judge(batch, on_batch))
    }

    fn analyse_by(
        &self,
        mutants: &[Mutant],
        judge: impl Fn(&[Mutant]) -> Result<Vec<MutantResult>>,
    ) -> Result<Analysis> {
        let is_ours = |index: &usize| self.options.shard.is_none_or(|shard| shard.holds(*index));
        let ours: Vec<_> =
            (0..mutants.len()).filter(is_ours).map(|index| mutants[index].clone()).collect();
        let (search, mut results) = (&self.options.search, Vec::new());
        search.run(&ours, &self.subject.process.document, self.options.seed, |batch| {
            let judged = judge(batch)?;
            let rows = judged.iter().map(MutantResult::row).collect();
            results.extend(judged);
            Ok(rows)
        })?;
        Ok(self.assemble(mutants, results))
    }

    /// The results of some mutants, in their order.
    pub fn judge(
        &self,
        mutants: &[Mutant],
        on_batch: &(dyn Fn(&[MutantResult]) + Sync),
    ) -> Result<Vec<MutantResult>> {
        let work = |batch: Vec<usize>| {
            let results =
                self.judge_batch(&batch.iter().map(|&index| &mutants[index]).collect_vec())?;
            on_batch(&results);
            Ok(batch.into_iter().zip(results).collect_vec())
        };
        let batches: Vec<_> =
            self.deal(mutants).into_par_iter().with_max_len(1).map(work).collect::<Result<_>>()?;
        Ok(batches
            .into_iter()
            .flatten()
            .sorted_by_key(|(index, _)| *index)
            .map(|(_, result)| result)
            .collect())
    }

    /// The indices of the mutants, in batches of about equal work. Mutants of one place share work,
    /// so they stay together.
    fn deal(&self, mutants: &[Mutant]) -> Vec<Vec<usize>> {
        let (threads, size) = (rayon::current_num_threads(), self.runner.batch_size());
        // Batches of light mutants are longer, and should still fit.
        let count = (mutants.len() * 5 / 4).div_ceil(size).max(1).next_multiple_of(threads);
        let order = (0..mutants.len()).sorted_by_key(|&index| mutants[index].site).collect_vec();
        let places = order.chunk_by(|&a, &b| mutants[a].site == mutants[b].site);
        let weigh = |place: &[usize]| {
            let reaching = self.tests_reaching(&mutants[place[0]]).count();
            place.len() * (1 + self.baseline.runs.len() / 4 + reaching)
        };
        let mut hands: BinaryHeap<_> = vec![Reverse((0, Vec::new())); count].into();
        for (weight, place) in places.map(|place| (weigh(place), place)).sorted().rev() {
            let Reverse((work, hand)) = &mut *hands.peek_mut().expect("there is a thread");
            *work += weight;
            hand.extend_from_slice(place);
        }
        let batches = |Reverse((_, mut hand)): Reverse<(usize, Vec<usize>)>| {
            hand.sort_by_key(|&index| mutants[index].site);
            hand.chunks(size).map(<[usize]>::to_vec).collect_vec()
        };
        hands.into_iter().flat_map(batches).collect()
    }

    fn judge_batch(&self, mutants: &[&Mutant]) -> Result<Vec<MutantResult>> {
        let (mut results, mut candidates, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for mutant in mutants {
            let mut result = self.describe(mutant);
            match self.compiler.compile(mutant) {
                Ok(candidate) => {
                    candidates.push(candidate);
                    places.push(results.len());
                }
                Err(broken) => self.refuse(
                    &mut result,
                    broken.rule.iter().copied().chain([&*broken.message]).join(": "),
                ),
            }
            results.push(result);
        }
        let deployment = self.runner.deploy(&candidates)?;
        let records = trial::hold(self, &*deployment, &candidates)?;
        let refusals = (0..candidates.len()).map(|index| deployment.refusal(index)).collect_vec();
        let ran =
            results.iter_mut().enumerate().filter(|(place, _)| places.binary_search(place).is_ok());
        // A few survivors take most of the time here, and an idle thread can take some over.
        izip!(ran, &candidates, records, refusals).collect_vec().into_par_iter().for_each(
            |((_, result), candidate, record, refusal)| match refusal {
                Some(message) => self.refuse(result, message.into()),
                None => self.conclude(candidate, record, result),
            },
        );
        Ok(results)
    }

    /// Puts results together with what they were found on. `mutants` are all those of the
    /// analysis, whatever its shard.
    pub fn assemble(&self, mutants: &[Mutant], results: Vec<MutantResult>) -> Analysis {
        let plan = &self.baseline.plan;
        let relation = |(index, relation): (usize, &crate::relation::Relation)| RelationScore {
            name: relation.name.to_string(),
            groups: self.baseline.groups().filter(|(group, _)| group.relation == index).count(),
            is_effective: plan.scored[index],
            ..RelationScore::default()
        };
        let test =
            |(test, origin): (&crate::suite::Test, &Option<crate::relation::Origin>)| TestInfo {
                name: test.name().to_string(),
                source: origin.as_ref().map(|origin| origin.source),
            };
        let group = |group: &crate::relation::Group| GroupInfo {
            relation: group.relation,
            tests: group.tests.to_vec(),
            is_formed: group.original.is_some(),
        };
        let warnings = plan
            .warnings
            .iter()
            .cloned()
            .chain(self.original.warnings(self.program))
            .chain(declared::stale(self.subject, mutants));
        let mut analysis = Analysis {
            format: FORMAT,
            setup: Setup {
                version: env!("CARGO_PKG_VERSION").into(),
                engine: self.runner.name(),
                dialect: self.subject.dialect(),
                oracle: self.options.oracle,
                seed: self.options.seed,
                first_kill: self.options.first_kill,
                fingerprint: self.fingerprint(mutants),
                shard: self.options.shard,
                search: SearchInfo::of(&self.options.search, mutants.len()),
            },
            relations: self.subject.relations.all().iter().enumerate().map(relation).collect(),
            warnings: warnings
                .map(|warning| warning.render(annotate_snippets::Level::WARNING))
                .sorted()
                .dedup()
                .collect(),
            mutants: results,
            tests: plan.tests.iter().zip(&plan.origins).map(test).collect(),
            groups: plan.groups.iter().map(group).collect(),
            process: self.outline.clone(),
            ..Analysis::default()
        };
        analysis.tally();
        analysis
    }

    /// Identifies the inputs and the options that the results of these mutants depend on.
    pub fn fingerprint(&self, mutants: &[Mutant]) -> String {
        let Options { oracle, first_kill, seed, .. } = self.options;
        let options = format!(
            "{} {} {oracle} {first_kill} {seed}",
            env!("CARGO_PKG_VERSION"),
            self.runner.name()
        );
        let document = &self.subject.process.document;
        let mutants =
            mutants.iter().map(|mutant| format!("{} {:?}", mutant.id(), mutant.changes(document)));
        self.subject
            .fingerprint([options, self.subject.suite.fingerprint()].into_iter().chain(mutants))
    }
}
