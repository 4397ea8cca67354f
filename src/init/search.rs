//! Finds a few conversations that together reach as much of a process as can be found.

use foldhash::HashMap;
use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};

use super::clues::Clues;
use super::conversation::{Change, Conversation, Exchange, Place, Reach};
use super::drafts::Drafts;
use crate::engine::{Id, Program};
use crate::values::{Rng, sublist};

/// The search ends after this many runs in a row that reach nothing new, or this many in all.
const PATIENCE: usize = 3_000;
const MAX_RUNS: usize = 30_000;
/// The most steps of the engine that all the runs together may take.
const MAX_STEPS: usize = 2_000_000;

struct Find<'a> {
    changes: Vec<Change>,
    conversation: Conversation<'a>,
}

impl Find<'_> {
    fn reach(&self) -> &fixedbitset::FixedBitSet {
        &self.conversation.trace.reach.0
    }
}

/// The complete conversations that were found, plainest first; or else one that is not complete.
pub fn search<'a>(
    program: &'a Program,
    drafts: &'a Drafts<'a>,
    seed: u64,
) -> Vec<Conversation<'a>> {
    let statements = program.variant().statements();
    let conditions = statements.filter(|&id| crate::bpel::is_condition(program.tag(id))).collect();
    let (clues, finds, reached, steps) = Default::default();
    let rng = crate::values::rng(seed);
    let mut search = Search { program, drafts, conditions, clues, rng, finds, reached, steps };
    search.consider(Vec::new());
    let mut last_news = 0;
    for run in 0..MAX_RUNS {
        let changes = search.vary();
        if search.consider(changes) {
            last_news = run;
        } else if run - last_news > PATIENCE || search.steps > MAX_STEPS {
            break;
        }
    }
    search.fewest()
}

struct Search<'a> {
    program: &'a Program,
    drafts: &'a Drafts<'a>,
    conditions: Vec<Id>,
    clues: HashMap<Id, Clues>,
    rng: Rng,
    /// Each reached something that none before it had. An incomplete one may lead to a complete one.
    finds: Vec<Find<'a>>,
    /// What any conversation has reached, and what a complete one has.
    reached: [Reach; 2],
    steps: usize,
}

impl<'a> Search<'a> {
    fn hold(&self, changes: &[Change]) -> Conversation<'a> {
        Conversation::hold(self.program, self.drafts, changes)
    }

    /// Keeps a conversation that reaches something new.
    fn consider(&mut self, changes: Vec<Change>) -> bool {
        let Conversation { trace, is_complete, steps, .. } = self.hold(&changes);
        self.steps += steps;
        let known = &self.reached[usize::from(is_complete)].0;
        if trace.reach.0.is_subset(known) && !self.finds.is_empty() {
            return false;
        }
        let changes = self.simplified(changes, |other| {
            other.is_complete >= is_complete && trace.reach.0.is_subset(&other.trace.reach.0)
        });
        let find = Find { conversation: self.hold(&changes), changes };
        for reached in &mut self.reached[..=usize::from(find.conversation.is_complete)] {
            reached.0.union_with(find.reach());
        }
        self.finds.push(find);
        true
    }

    /// Drops needless changes, and moves numbers to the border at which they begin to matter.
    fn simplified(
        &self,
        changes: Vec<Change>,
        keeps: impl Fn(Conversation) -> bool,
    ) -> Vec<Change> {
        let mut changes = sublist(changes, |fewer| keeps(self.hold(fewer)));
        for at in 0..changes.len() {
            let Change::Text { place, location, ty, text } = changes[at].clone() else { continue };
            let with = |text| Change::Text { place, location: location.clone(), ty, text };
            let space = self.drafts.values.space(ty);
            // The border of a deadline moves with the clock's seed.
            if self.drafts.values.schema().is_numeric(ty) {
                let border = space.shrink(&text, |smaller| {
                    changes[at] = with(smaller.clone());
                    keeps(self.hold(&changes))
                });
                changes[at] = with(border);
            }
        }
        changes
    }

    /// The changes of an earlier find and a few more, half the time aimed at a branch not yet taken
    /// or an activity that has only ever faulted.
    fn vary(&mut self) -> Vec<Change> {
        let (rng, reached) = (&mut self.rng, &self.reached[0].0);
        // An aim is a statement, the bit that is wanted, and one that a find must have to come near.
        let branches = self.conditions.iter().flat_map(|&id| {
            [false, true].map(|value| (id, Reach::decided(id, value), Reach::decided(id, !value)))
        });
        let mishaps = self.finds.iter().filter_map(|find| find.conversation.trace.mishap.as_ref());
        let mishaps = mishaps.map(|&(id, _)| (id, Reach::completed(id), Reach::entered(id)));
        let missed = (branches.chain(mishaps))
            .filter(|&(_, wanted, near)| !reached.contains(wanted) && reached.contains(near));
        let aim = missed.choose(rng).filter(|_| rng.random());
        let comes_near = |find: &&Find| aim.is_none_or(|(.., near)| find.reach().contains(near));
        let parent = self.finds.iter().filter(comes_near).choose(rng).unwrap_or(&self.finds[0]);
        let mut chooser = Chooser {
            program: self.program,
            drafts: self.drafts,
            conversation: &parent.conversation,
            aim: aim.map(|(id, ..)| {
                &*self.clues.entry(id).or_insert_with(|| Clues::of_statement(self.program.tag(id)))
            }),
            rng,
        };
        let most = if chooser.rng.random_ratio(1, 3) { 24 } else { 4 };
        let count = chooser.rng.random_range(1..=most);
        parent.changes.iter().cloned().chain((0..count).filter_map(|_| chooser.change())).collect()
    }

    /// Drops the finds that the others make needless, the most contrived first.
    fn fewest(mut self) -> Vec<Conversation<'a>> {
        if self.finds.iter().any(|find| find.conversation.is_complete) {
            self.finds.retain(|find| find.conversation.is_complete);
        }
        self.finds
            .sort_by_key(|find| (find.conversation.trace.mishap.is_some(), find.changes.len()));
        for index in (1..self.finds.len()).rev() {
            let mut own = self.finds[index].reach().clone();
            for (_, other) in self.finds.iter().enumerate().filter(|(at, _)| *at != index) {
                own.difference_with(other.reach());
            }
            if own.is_clear() {
                self.finds.remove(index);
            }
        }
        self.finds.into_iter().map(|find| find.conversation).collect()
    }
}

/// Draws changes to one conversation.
struct Chooser<'a, 'c> {
    program: &'a Program,
    drafts: &'a Drafts<'a>,
    conversation: &'c Conversation<'a>,
    /// The clues of the condition that should come out the other way.
    aim: Option<&'c Clues>,
    rng: &'c mut Rng,
}

impl Chooser<'_, '_> {
    fn change(&mut self) -> Option<Change> {
        let exchange = self.conversation.exchanges.choose(self.rng)?;
        match self.rng.random_range(0..if self.aim.is_some() { 24 } else { 6 }) {
            0 => {
                let turns = self.conversation.choices.iter().enumerate();
                let (turn, &options) =
                    turns.filter(|(_, options)| **options > 1).choose(self.rng)?;
                Some(Change::Event { turn, choice: self.rng.random_range(0..options) })
            }
            1 if !exchange.place.is_request => {
                let operation =
                    &self.program.interface.operations[exchange.place.route.operation()];
                let fault = self.rng.random_range(0..=operation.faults.len());
                Some(Change::Fault(self.place(exchange), fault))
            }
            2 => {
                let shapes = self.drafts.of(&exchange.sent.as_ref()?.draft.message).len();
                Some(Change::Shape(self.place(exchange), self.rng.random_range(0..shapes)))
            }
            _ => self.text(),
        }
    }

    fn place(&mut self, exchange: &Exchange) -> Place {
        Place { nth: exchange.place.nth.filter(|_| self.rng.random_ratio(1, 4)), ..exchange.place }
    }

    /// A new text for a leaf, most often one that the condition or the process mentions.
    fn text(&mut self) -> Option<Change> {
        let all = || {
            let sent = self.conversation.exchanges.iter();
            let sent = sent.filter_map(|exchange| Some((exchange, exchange.sent.as_ref()?)));
            sent.flat_map(|(exchange, sent)| {
                sent.draft
                    .leaves
                    .iter()
                    .zip(&sent.texts)
                    .map(move |(leaf, text)| (exchange, leaf, text))
            })
        };
        let mut pick = || {
            let mut circles = self.aim.into_iter().chain([&self.drafts.clues]);
            let mentioned = circles.find_map(|clues| {
                let found = all().filter(|it| clues.mentions(it.1.name)).choose(self.rng);
                found.filter(|_| self.rng.random_ratio(3, 4))
            });
            mentioned.or_else(|| all().choose(self.rng))
        };
        let ((exchange, leaf, _), (_, _, other)) = (pick()?, pick()?);
        let space = self.drafts.values.space(leaf.ty);
        let near = match self.rng.random_range(0..7) {
            0 => Some(other),
            3 => space.special().choose(self.rng),
            1 | 2 => None,
            _ => self.aim.and_then(|clues| clues.constants.choose(self.rng)),
        };
        let text = near.and_then(|near| space.around(near).choose(self.rng).cloned());
        let size = self.rng.random_range(0..16);
        let text = text.unwrap_or_else(|| space.random(self.rng, size));
        Some(Change::Text {
            place: self.place(exchange),
            location: leaf.location.clone(),
            ty: leaf.ty,
            text,
        })
    }
}
