//! One trial: choose the relations, tests and mutants, analyse, then look for each seeded fault.

use itertools::Itertools;
use rand::seq::index;

use super::{Lab, Specimen, measure};
use crate::analysis::{Analyst, Options};
use crate::baseline::{Baseline, with_history};
use crate::diagnostic::{Diagnostic, Result, SourceFile};
use crate::locate::Locator;
use crate::metamorphic::{self, Effort};
use crate::mutation::{Mutant, Search, Selection};
use crate::relation::Relations;
use crate::results::Outline;
use crate::results::study::{Condition, FaultRank, Pick, Sources, Trial};
use crate::runner::Embedded;
use crate::settings::Settings;
use crate::sources::{Generator, stream};
use crate::subject::Subject;
use crate::suite::Test;
use crate::values::rng;

/// How many random sources are drawn for each that is wanted, at most. Some cannot be sent.
const MAX_DRAWS: usize = 20;

/// Why a trial has no result.
pub enum Stop {
    /// The unmutated process fails a test or a group.
    Finding(Diagnostic),
    Error(Diagnostic),
}

impl From<Diagnostic> for Stop {
    fn from(error: Diagnostic) -> Self {
        Self::Error(error)
    }
}

/// A trial's source tests. Only the suite's have expected values.
#[derive(Clone, Default)]
struct Tests {
    written: Vec<Test>,
    generated: Vec<Test>,
}

impl Lab {
    pub fn run(&self, condition: &Condition) -> Result<Trial, Stop> {
        let Condition { subject: name, treatment, seed } = condition;
        let (specimen, factors) = (&self.specimens[name], &self.manifest.design.treatments);
        let mut subject = specimen.subject(condition)?;
        let runner = Embedded::new(&subject.process, &subject.suite, *seed)?;
        let tests = Tests::choose(&subject, &runner, condition)?;
        let baseline = tests.run(&subject, &runner, *seed)?;
        if let Some(failure) = failure(&subject, &baseline)? {
            let trial = format!("`{name}` ({}, seed {seed})", factors.label(treatment));
            return Err(Stop::Finding(failure.context(trial)));
        }
        let Pick { sample, order, search, budget } = factors.pick(treatment);
        let mutants = Selection { sample, order, ..Selection::default() }.apply(
            specimen.mutants[&treatment.catalogue].clone(),
            &subject.process.document,
            *seed,
        )?;
        let search = Search { strategy: search, budget, ..Search::default() };
        let options = Options { seed: *seed, search, ..Options::default() };
        let analysis = Analyst::new(&subject, &runner.program, &runner, &baseline, &options)?
            .analyse(&mutants, &|_| ())?;
        let ranking = metamorphic::rank(subject.relations.all(), &baseline, &analysis);
        let mut trial = measure::trial(condition, &factors.oracle, &baseline, &analysis, &ranking);
        for fault in &specimen.faults {
            let ranks = self.seek(fault, &mut subject, &tests, condition);
            let about = |error: Diagnostic| error.context(format!("`{name}`, {}", fault.id()));
            trial.faults.extend(ranks.map_err(about)?);
        }
        Ok(trial)
    }

    /// Plants a fault in the subject, in place of any before it, and ranks it in every way.
    fn seek(
        &self,
        fault: &Mutant,
        subject: &mut Subject,
        tests: &Tests,
        condition: &Condition,
    ) -> Result<Vec<FaultRank>> {
        let original = &self.specimens[&condition.subject].subject.process;
        let document = fault.reparse(&original.document)?;
        let places = fault.faults_in(&original.document, &document);
        subject.process = original.with_document(document);
        let runner = Embedded::new(&subject.process, &subject.suite, condition.seed)?;
        let baseline = tests.run(subject, &runner, condition.seed)?;
        let mutants = self.catalogues[&condition.treatment.catalogue].mutants(&subject.process)?;
        let locator = Locator::new(subject, &runner.program, &runner, &baseline, &mutants, None);
        let outline = Outline::of(&subject.process.document);
        let tags = places.iter().map(|&place| subject.process.document.tag(place));
        let faulty = tags.filter_map(|tag| outline.index_of(tag)).collect_vec();
        let rank = |(formula, evidence): (Option<_>, _)| {
            let ranking = locator.rank(formula.unwrap_or_default(), evidence)?;
            let suspects = ranking.iter().map(|it| (it.rank, faulty.contains(&it.statement)));
            let places = measure::places(&suspects.collect_vec()).filter(|_| !baseline.passes());
            let [best, mean, worst] = places.map_or([None; 3], |places| places.map(Some));
            let statements = ranking.len();
            Ok(FaultRank { fault: fault.id(), formula, evidence, statements, best, mean, worst })
        };
        self.manifest.design.treatments.rankings().map(rank).collect()
    }
}

impl Specimen {
    /// The subject with the relations of a trial.
    fn subject(&self, condition: &Condition) -> Result<Subject> {
        let settings = match self.settings.get(&condition.treatment.relations) {
            Some(settings) => settings.clone(),
            None => self.suggest(condition)?,
        };
        let Subject { process, suite, .. } = &self.subject;
        let relations = Relations::load(&settings, suite)?;
        Ok(Subject { settings, process: process.clone(), suite: suite.clone(), relations })
    }

    fn suggest(&self, Condition { treatment, seed, .. }: &Condition) -> Result<Settings> {
        let Self { subject, mutants, .. } = self;
        let (mutants, folder) = (&mutants[&treatment.catalogue], subject.settings.folder());
        let runner = Embedded::new(&subject.process, &subject.suite, *seed)?;
        let (_, text) =
            metamorphic::suggest(subject, &runner, mutants, Effort::default(), *seed, folder)?;
        Settings::parse(SourceFile::new(folder.join("suggested.toml"), text))
    }
}

impl Tests {
    fn choose(subject: &Subject, runner: &Embedded, condition: &Condition) -> Result<Self> {
        let Condition { treatment, seed, .. } = condition;
        let suite = subject.suite.tests()?;
        let size = treatment.size.map_or(suite.len(), |size| size.get().into());
        if treatment.sources == Sources::Suite {
            let sample = index::sample(&mut rng(*seed), suite.len(), size.min(suite.len()));
            let written = sample.into_iter().sorted().map(|it| suite[it].clone()).collect();
            return Ok(Self { written, ..Self::default() });
        }
        let patterns = with_history(suite, subject, runner)?;
        let generator = Generator::new(subject, &patterns, runner)?;
        let draw = |index| {
            generator.draw(None, &format!("Random {}", index + 1), &mut stream(*seed, index))
        };
        let generated = if treatment.sources == Sources::Aimed {
            generator.sources(size, *seed)?
        } else {
            let drawn = (0..MAX_DRAWS * size).map(draw).flatten_ok().take(size);
            drawn.map_ok(|source| source.test.into_owned()).try_collect()?
        };
        Ok(Self { generated, ..Self::default() })
    }

    fn run(&self, subject: &Subject, runner: &Embedded, seed: u64) -> Result<Baseline> {
        let written = with_history(self.written.clone(), subject, runner)?;
        Baseline::planned(written, self.generated.clone(), subject, runner, seed)
    }
}

/// The first group or test that the unmutated process fails.
fn failure(subject: &Subject, baseline: &Baseline) -> Result<Option<Diagnostic>> {
    let plan = &baseline.plan;
    let group = baseline.failed_groups().next().map(|it| subject.relations.explain(plan, it, plan));
    let group = group.transpose()?.flatten().map(|group| group.to_string());
    let test =
        || baseline.failed_tests().next().map(|(test, _)| format!("`{}` fails", test.name()));
    Ok(group.or_else(test).map(|failure| {
        Diagnostic::new(format!("on the unmutated process, {failure}"))
            .help("mend the process or the check; `bpelmorph locate` ranks the suspects")
    }))
}
