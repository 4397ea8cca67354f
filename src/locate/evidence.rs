//! What sets a statement apart from others with its score. Its place in the file never does.

use foldhash::HashMap;
use itertools::Itertools;

use super::Locator;
use super::clues::Clues;
use super::mending::{CONVINCING, Mending};
use crate::bpel;
use crate::diagnostic::Result;
use crate::engine::{Coverage, Id};
use crate::xml::{Tag, TagId};
use crate::xpath::syntax::Kind;

/// The most steps that the sampled tests may take in all, and likewise the sampled groups: to be
/// traced once, and to be run again for each mutant and each condition.
const TRACED_STEPS: u64 = 500_000;
const RETRIED_STEPS: u64 = 20_000;

/// A smaller share is not worth a phrase.
const LEAST_TOLD: f64 = 0.1;

/// Each number is a share of the sampled failures, from 0 to 1.
#[derive(Default)]
pub struct Evidence {
    /// Those whose wrong output it computed, and those in which it had any part in that.
    computed: f64,
    steered: f64,
    /// Those that switching it mends.
    switched: f64,
    /// The groups whose runs first part ways at it.
    parted: f64,
    mending: Mending,
    calculates: bool,
    may_lack_a_step: bool,
    /// The one copy, of an `assign`'s several, that the evidence is about.
    pub copy: Option<TagId>,
}

impl Evidence {
    /// The greater, compared in order, the more suspicious. A missing step is in no slice and has
    /// no mutant, so where one may be counts as much as computing the wrong output.
    pub fn weight(&self) -> [f64; 5] {
        let Mending { mended, nearer } = &self.mending;
        let [calculates, gap] = [self.calculates, self.may_lack_a_step].map(f64::from);
        let points = self.computed + mended.share + nearer.share + 2.0 * self.switched + gap;
        [points, calculates * self.computed, gap, self.steered, self.parted]
    }

    pub fn phrases(&self) -> Vec<String> {
        let Mending { mended, nearer } = &self.mending;
        let percent = |share: f64| (share >= LEAST_TOLD).then(|| format!("{:.0}%", 100.0 * share));
        let how_often = |share: f64, what: &str| match percent(share)? {
            _ if share == 1.0 => Some(what.into()),
            often => Some(format!("{what} {often} of the time")),
        };
        let mends = |share, what: String| {
            percent(share).map(|it| format!("{what} mends {it} of the failures tried"))
        };
        let comes_nearer = percent(nearer.share)
            .filter(|_| mended.share < CONVINCING)
            .map(|it| format!("its mutant {} removes {it} of the error", nearer.mutant));
        let phrases = [
            mends(mended.share, format!("its mutant {}", mended.mutant)),
            comes_nearer,
            mends(self.switched, "switching it".into()),
            how_often(self.computed, "computes the wrong output")
                .or_else(|| how_often(self.steered, "steers the wrong output")),
            how_often(self.parted, "source and follow-up part ways here"),
            self.may_lack_a_step.then(|| "a step may be missing here".into()),
        ];
        phrases.into_iter().flatten().collect()
    }
}

impl Locator<'_> {
    /// The evidence on each statement.
    pub(super) fn gather(&self) -> Result<HashMap<Id, Evidence>> {
        // A real engine would take minutes over the mutants, and cannot be watched.
        let Some(embedded) = self.runner.embedded() else { return Ok(HashMap::default()) };
        let clues = self.clues(embedded, &self.cases.sample(TRACED_STEPS))?;
        let partings = clues.iter().filter_map(|clues| clues.parting).collect_vec();
        let retried = self.cases.sample(RETRIED_STEPS);
        let switches = self.mending_switches(embedded, &retried)?;
        let mut mendings = self.mendings(&retried)?;
        let sliced = |tag: Tag, part: fn(&Clues) -> &Coverage| {
            share(&clues, |clues| part(clues).contains(tag.id().index() as u32))
        };
        let computed = |tag: Tag| sliced(tag, |clues| &clues.slice.data);
        let evidence = |id: Id| {
            let (tag, mending) = (self.program.tag(id), mendings.remove(&id).unwrap_or_default());
            let copies = || tag.named("copy").filter(|_| tag.named("copy").count() > 1);
            let mutated = mending.site().and_then(|site| {
                copies().find(|copy| tag.document().tag(site).lineage().contains(copy))
            });
            let copy = mutated.or(copies().filter(|copy| computed(*copy) > 0.0).exactly_one().ok());
            let evidence = Evidence {
                computed: computed(tag),
                steered: sliced(tag, |clues| &clues.slice.all),
                switched: share(&switches, |mending| mending.contains(&id)),
                parted: share(&partings, |parting| *parting == Some(id)),
                mending,
                calculates: tag.named("copy").any(calculates),
                may_lack_a_step: may_lack_a_step(tag),
                copy: copy.map(Tag::id),
            };
            (id, evidence)
        };
        Ok(self.program.variant().statements().map(evidence).collect())
    }
}

/// Whether a copy works its value out, and does not merely pass one on.
fn calculates(copy: Tag) -> bool {
    let from = copy.child("from").filter(|from| bpel::holds_expression(*from));
    let expression = from.and_then(|from| bpel::expression(from).ok());
    expression.is_some_and(|it| matches!(it.kind, Kind::Binary { .. } | Kind::Call { .. }))
}

/// Whether it is a list of activities, an `empty`, or the activity around one.
fn may_lack_a_step(statement: Tag) -> bool {
    let own = statement.subtree_where(|inner| inner == statement || !bpel::is_activity(inner));
    matches!(statement.local(), "sequence" | "flow")
        || own.filter(|inner| bpel::is_activity(*inner)).any(|inner| inner.local() == "empty")
}

fn share<T>(all: &[T], counts: impl Fn(&T) -> bool) -> f64 {
    all.iter().filter(|item| counts(item)).count() as f64 / all.len().max(1) as f64
}
