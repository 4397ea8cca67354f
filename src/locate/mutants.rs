//! Rankings by what the mutants of the faulty process do to every case, and the mutants that mend
//! them all.

use foldhash::HashMap;
use itertools::Itertools;

use super::Locator;
use super::cases::Case;
use super::retry::{Outcome, Rerun};
use crate::bpel;
use crate::diagnostic::Result;
use crate::engine::Id;
use crate::mutation::Mutant;
use crate::results::Repair;
use crate::spectrum::{Counts, Formula};
use crate::suite::Comparer;

/// How many cases, of those that passed and of those that failed.
type Tally = [usize; 2];

/// The cases whose verdict a mutant turns round, and those in which it changes any output.
#[derive(Default)]
struct Effect {
    flipped: Tally,
    changed: Tally,
}

pub struct Experiment {
    effects: HashMap<Option<Id>, Vec<Effect>>,
    cases: Tally,
    /// What all the mutants flip together.
    flipped: Tally,
}

impl Locator<'_> {
    pub(super) fn statement_of(&self, mutant: &Mutant) -> Option<Id> {
        let statement = bpel::statement_of(self.subject.process.document.tag(mutant.site))?;
        self.program.variant().id_of(statement.id())
    }

    pub(super) fn experiment(&self) -> Result<Experiment> {
        let comparer = Comparer::new(&self.subject.suite, &self.subject.settings.unordered()?);
        let differs = |rerun: &&Rerun| {
            !rerun.run.output().same(self.baseline.runs[rerun.test].output(), &comparer)
        };
        let note = |effect: &mut Effect, case: &Case, outcome: Outcome| {
            let side = usize::from(case.fails());
            // A group that is no longer formed is neither mended nor broken.
            effect.flipped[side] += usize::from(outcome.has_failed == Some(!case.fails()));
            effect.changed[side] += usize::from(outcome.reruns.iter().any(differs));
            true
        };
        let effects = self.try_mutants(&self.cases.counted().collect_vec(), note)?;
        Ok(Experiment {
            cases: [self.cases.spectrum.passed(), self.cases.spectrum.failed()],
            flipped: flipped(effects.iter().map(|(_, effect)| effect)),
            effects: effects.into_iter().fold(HashMap::default(), |mut all, (mutant, effect)| {
                all.entry(self.statement_of(mutant)).or_default().push(effect);
                all
            }),
        })
    }

    /// The mutants under which every group and every test passes.
    pub fn repairs(&self) -> Result<Vec<Repair>> {
        if self.baseline.passes() {
            return Ok(Vec::new());
        }
        // The failures come first, since they rule out the most.
        let cases = self.cases.all.iter().sorted_by_key(|case| !case.fails()).collect_vec();
        let note = |fails: &mut bool, _: &Case, outcome: Outcome| {
            *fails = outcome.has_failed == Some(true);
            !*fails
        };
        let tried = self.try_mutants(&cases, note)?;
        let menders = tried.iter().filter(|(_, fails)| !fails).map(|(mutant, _)| *mutant);
        let repair = |mutant: &Mutant| Repair {
            id: mutant.id(),
            line: mutant.line,
            changes: mutant.changes(&self.subject.process.document),
        };
        // The smallest change is the likeliest to be what was meant.
        let size = |repair: &Repair| -> usize {
            repair.changes.iter().map(|(span, text)| span.len().max(text.len())).sum()
        };
        Ok(menders.map(repair).sorted_by_key(size).collect())
    }
}

fn flipped<'a>(effects: impl IntoIterator<Item = &'a Effect>) -> Tally {
    effects.into_iter().fold([0, 0], |sum, it| [0, 1].map(|side| sum[side] + it.flipped[side]))
}

impl Experiment {
    fn effects(&self, statement: Id) -> &[Effect] {
        self.effects.get(&Some(statement)).map_or(&[], Vec::as_slice)
    }

    pub fn metallaxis(&self, statement: Id) -> f64 {
        let [passed, failed] = self.cases;
        let score = |&Effect { changed: [ep, ef], .. }: &Effect| {
            Formula::Ochiai.score(Counts { ef, ep, failed, passed })
        };
        self.effects(statement).iter().map(score).fold(0.0, f64::max)
    }

    pub fn muse(&self, statement: Id) -> f64 {
        let effects = self.effects(statement);
        let [broken, mended] = flipped(effects).map(|count| count as f64);
        let balance = self.flipped[1] as f64 / self.flipped[0].max(1) as f64;
        (mended - balance * broken) / effects.len().max(1) as f64
    }
}
