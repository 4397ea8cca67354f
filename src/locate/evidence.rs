//! What sets a statement apart from others with its score. Its place in the file never does.

use itertools::Itertools;
use rayon::prelude::*;

use super::Locator;
use super::cases::Case;
use super::trace::{Facts, Slice, Trace};
use crate::bpel;
use crate::diagnostic::Result;
use crate::engine::Id;
use crate::relation::Channel;
use crate::runner::{Embedded, Terms};
use crate::suite::Output;
use crate::xml::{Element, Tag};
use crate::xpath::syntax::{self, Kind, Test};

/// How many failing cases, and how many passing ones, are sliced; and how many are switched.
const SLICED: usize = 32;
const SWITCHED: usize = 6;

/// A run is traced for at most this many steps.
const MAX_TRACED_STEPS: u64 = 100_000;

/// Each field is a share of the sampled cases, from 0 to 1.
#[derive(Default)]
pub struct Evidence {
    /// The failures that its best mutant mends, less the passes that it breaks; and its id.
    mended: f64,
    mender: String,
    /// The failures whose wrong output it computed, or steered.
    computed: f64,
    steered: f64,
    /// The failures in which it directly holds such a statement: a step may be missing there.
    holds: f64,
    /// The passes in which it computed the checked output.
    computed_right: f64,
    /// The failures that switching it mends.
    switched: f64,
    /// The failed groups whose runs first part ways at it.
    parted: f64,
    /// The line of the one copy, of an `assign`'s several, that the evidence is about.
    pub copy_line: Option<usize>,
}

impl Evidence {
    /// The greater, compared in order, the more suspicious. A mutant that mends a few failures may
    /// do so by chance, so that counts last.
    pub fn weight(&self) -> [f64; 6] {
        let convincing = if self.mended >= 0.5 { self.mended } else { 0.0 };
        let involvement = [self.computed, self.switched, 0.5 * self.holds, 0.4 * self.steered];
        [
            convincing,
            involvement.into_iter().fold(0.0, f64::max),
            -self.computed_right,
            self.switched,
            self.parted,
            self.mended,
        ]
    }

    pub fn phrases(&self) -> Vec<String> {
        let phrase = |share: f64, what: &str| {
            (share > 0.0).then(|| format!("{what} {:.0}% of the sampled failures", 100.0 * share))
        };
        let phrases = [
            (self.mended >= 0.5)
                .then(|| format!("its mutant {} mends more than it breaks", self.mender)),
            phrase(self.computed, "computes the wrong output in"),
            phrase(self.switched, "switching it mends"),
            phrase(self.parted, "source and follow-up part ways here in"),
            phrase(
                if self.computed > 0.0 { 0.0 } else { self.steered },
                "steers the wrong output in",
            ),
            self.copy_line.map(|line| format!("see its copy at line {line}")),
        ];
        phrases.into_iter().flatten().collect()
    }
}

/// What one case shows.
struct Clues {
    slice: Slice,
    parting: Option<Id>,
    switches: Option<Vec<Id>>,
}

impl Locator<'_> {
    /// The evidence on each statement, by id.
    pub(super) fn gather(&self) -> Result<Vec<Evidence>> {
        let statements = self.program.variant().statements().collect_vec();
        let mut all = (0..=statements.iter().copied().max().unwrap_or(0))
            .map(|_| Evidence::default())
            .collect_vec();
        // A real engine would take minutes over the mutants, and cannot be watched.
        let Some(embedded) = self.runner.embedded() else { return Ok(all) };
        let clues = |has_failed| {
            let cases = self.cases.sample(has_failed, SLICED);
            let every = cases.len().div_ceil(SWITCHED);
            let examine = |facts: &mut Facts, (index, case): (usize, &Case)| {
                self.examine(embedded, case, facts, has_failed && index % every == 0)
            };
            cases
                .into_par_iter()
                .enumerate()
                .with_min_len(8)
                .map_init(Facts::default, examine)
                .collect::<Result<Vec<_>>>()
        };
        let (failures, passes, experiment) = (clues(true)?, clues(false)?, self.on_sample()?);
        let switches = failures.iter().filter_map(|clues| clues.switches.as_ref()).collect_vec();
        for id in statements {
            let tag = self.program.tag(id);
            let computed = |tag: Tag, cases: &[Clues]| {
                share(cases, |clues| clues.slice.data.contains(tag.id().index() as u32))
            };
            let children = tag
                .subtree_where(|inner| inner == tag || !bpel::is_activity(inner))
                .filter(|inner| *inner != tag && bpel::is_activity(*inner));
            let net = |flipped: super::mutants::Tally| {
                flipped.failed as f64 / experiment.all.failed as f64
                    - flipped.passed as f64 / experiment.all.passed.max(1) as f64
            };
            let effects = experiment
                .effects(id)
                .iter()
                .map(|effect| (net(effect.flipped_in_all), &self.mutants[effect.mutant]));
            let best = effects.rev().max_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 > 0.0);
            let mended_copy = best.filter(|best| best.0 >= 0.5).and_then(|best| {
                tag.document().tag(best.1.site).lineage().find(|outer| outer.local() == "copy")
            });
            let sliced_copy = tag
                .named("copy")
                .filter(|copy| computed(*copy, &failures) > 0.0)
                .exactly_one()
                .ok();
            all[id as usize] = Evidence {
                mended: best.map_or(0.0, |best| best.0),
                mender: best.map(|best| best.1.id()).unwrap_or_default(),
                computed: computed(tag, &failures),
                steered: share(&failures, |clues| {
                    clues.slice.all.contains(tag.id().index() as u32)
                }),
                holds: children.map(|child| computed(child, &failures)).fold(0.0, f64::max),
                computed_right: computed(tag, &passes),
                switched: share(&switches, |mending| mending.contains(&id)),
                parted: share(&failures, |clues| clues.parting == Some(id)),
                copy_line: mended_copy
                    .or(sliced_copy)
                    .filter(|_| tag.named("copy").count() > 1)
                    .map(Tag::line),
            };
        }
        Ok(all)
    }

    fn examine(
        &self,
        embedded: &Embedded,
        case: &Case,
        facts: &mut Facts,
        switches: bool,
    ) -> Result<Clues> {
        let (mut slice, mut decisions) = (Slice::default(), Vec::new());
        for (&test, names) in case.tests.iter().zip(self.checked_names(case)?) {
            let mut trace = Trace::new(self.program, facts);
            let terms =
                Terms { budget: MAX_TRACED_STEPS, ..Terms::like(&self.baseline.runs[test], false) };
            embedded.stage(None, &self.baseline.plan.tests[test], terms).run(Some(&mut trace));
            if let Some(names) = names {
                slice.unite(&trace.slice(&names));
            }
            decisions.push(trace.decisions);
        }
        let parts_at = |other: &Vec<(Id, bool)>| {
            decisions[0].iter().zip(other).find(|(own, other)| own != other).map(|(own, _)| own.0)
        };
        let can_switch = switches
            && case.tests.iter().all(|&test| self.baseline.runs[test].steps < MAX_TRACED_STEPS);
        let switches =
            can_switch.then(|| self.mending_switches(embedded, case, &decisions)).transpose()?;
        Ok(Clues { slice, parting: decisions.iter().find_map(parts_at), switches })
    }

    /// For each run of a case, the names of the elements that its failed check reads, if that
    /// reads the run at all. A case that passed has checked what the first failure did.
    fn checked_names(&self, case: &Case) -> Result<Vec<Option<Vec<String>>>> {
        let (plan, relations) = (&self.baseline.plan, &self.subject.relations);
        let failure = if case.has_failed { case } else { self.cases.sample(true, 1)[0] };
        let mut names = vec![None; failure.tests.len()];
        match failure.group {
            Some(group) => {
                for (member, output) in relations.retry(plan, group, plan)?.blamed() {
                    let Some(run) = failure.tests.get(member).map(|&test| &plan.outputs[test])
                    else {
                        continue;
                    };
                    let reads = relations.reads(output, run);
                    names[member].get_or_insert_with(Vec::new).extend(
                        reads.iter().filter_map(|read| name_at(run, read.channel, &read.path)),
                    );
                }
            }
            None => {
                let (test, run) =
                    (&plan.tests[failure.tests[0]], &self.baseline.runs[failure.tests[0]]);
                let checked = run
                    .judged()
                    .problem()
                    .and_then(|problem| syntax::parse(&problem.checked(test)?).ok());
                names[0] = Some(
                    checked
                        .iter()
                        .flat_map(|checked| checked.walk().filter_map(last_name))
                        .collect(),
                );
            }
        }
        if !case.has_failed || names.iter().all(Option::is_none) {
            names = vec![Some(names.into_iter().flatten().flatten().collect()); case.tests.len()];
        }
        Ok(names)
    }
}

fn share<T>(all: &[T], counts: impl Fn(&T) -> bool) -> f64 {
    all.iter().filter(|item| counts(item)).count() as f64 / all.len().max(1) as f64
}

/// The name of the last element on a path into an output's messages.
fn name_at(output: &Output, channel: Channel, path: &[u32]) -> Option<String> {
    let (literal, path) = match channel {
        Channel::Reply => (output.reply()?, path),
        Channel::Sent(partner) => (output.sent(partner).nth(*path.first()? as usize)?, &path[1..]),
        Channel::Fault | Channel::Calls(_) => return None,
    };
    let descend = |element: &mut &Element, index: &u32| {
        *element = element.children().get(*index as usize)?.as_element()?;
        Some(element.name().local())
    };
    path.iter().scan(literal, descend).last().map(Into::into)
}

fn last_name(expr: &syntax::Expr) -> Option<String> {
    let Kind::Path { steps, .. } = &expr.kind else { return None };
    steps.iter().rev().find_map(|step| {
        if let Test::Name(name) = &step.test { Some(name.local.clone()) } else { None }
    })
}
