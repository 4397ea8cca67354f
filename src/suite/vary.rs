//! Tests made from other tests, and what a test sends.

use std::sync::Arc;
use std::time::Duration;

use ecow::EcoString;

use super::context::{Carried, Context};
use super::recipe::Source;
use super::script::{Script, Step};
use super::test::{Bindings, Changes, Parts, Prepared, Track};
use super::{Act, Outages, PortId, Test};
use crate::diagnostic::Result;
use crate::soap::{self, Payload};
use crate::velocity::{Scope, Value, Variables};
use crate::xml::{Element, Name, TagId};

/// Changes a literal that goes through a port.
pub type Edit = Arc<dyn Fn(PortId, &mut Element) + std::marker::Send + Sync>;

/// A message in a track's script.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sent<'a> {
    pub port: PortId,
    /// Whether it answers a call, and so is the operation's output.
    pub is_reply: bool,
    pub fault: bool,
    /// The literal, or a fault's detail. What only a run can give stands in it as it is written.
    pub literal: Option<&'a Element>,
    pub delay: Duration,
}

/// Tests with equal stimuli give any process the same output.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Stimulus {
    tracks: Vec<TrackStimulus>,
    outages: Outages,
    carried: Carried,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct TrackStimulus {
    tag: Option<TagId>,
    stands_by: bool,
    /// The track's assumption, then each step's.
    assumed: Vec<Option<bool>>,
    sends: Vec<(PortId, Option<Element>, Duration)>,
    /// For a track whose messages depend on the run: the variables that it reads, and its edits.
    variables: Vec<Option<Value>>,
    edits: Vec<usize>,
}

impl Test {
    /// This test with some of its variables replaced, and without the suite's checks.
    pub fn derive(&self, name: impl Into<EcoString>, replaced: Variables) -> Result<Self> {
        let Parts { bindings: old, tracks, outages, carried, .. } = &*self.0;
        let mut all = old.replaced.as_deref().cloned().unwrap_or_default();
        all.extend(replaced);
        let mut bindings =
            Bindings { replaced: Some(Arc::new(all)), scripted: None, ..old.clone() };
        bindings.set_up()?;
        let is_changed = |name: &str| old.get(name) != bindings.get(name);
        let derive = |(partner, track): (usize, &Track)| match track.lender() {
            Some(_) => Ok(track.clone()),
            None => track.derive(bindings.context(partner, None), &is_changed),
        };
        let tracks = tracks.iter().enumerate().map(derive).collect::<Result<_>>()?;
        let (name, outages, carried) = (name.into(), outages.clone(), carried.clone());
        Ok(Self(Arc::new(Parts {
            name,
            bindings,
            tracks,
            flaw: None,
            is_source: false,
            outages,
            carried,
        })))
    }

    /// The messages that a partner's track sends, leaving out activities whose `assume` is false.
    pub fn sends(&self, partner: usize) -> impl Iterator<Item = Sent<'_>> {
        let scene = self.scene(partner, None);
        let script = &scene.track.script;
        let is_skipped = move |step: &Step| {
            let is_known = step.assume.is_some_and(|id| !script.formulas[id].is_late);
            is_known && scene.assumes(step.assume).is_ok_and(|holds| !holds)
        };
        script.steps.iter().filter(move |step| !is_skipped(step)).filter_map(move |step| {
            let send = step.send()?;
            let literal = match &scene.track.messages[send.message] {
                Prepared::Ready(literal) => Some(literal),
                Prepared::Late(memo) => {
                    let draft = || scene.track.make_message(send.message, scene.context).ok();
                    memo.draft.get_or_init(draft).as_ref()
                }
                _ => None,
            };
            let subject =
                literal.cloned().unwrap_or_else(|| Element::new(soap::literal_name(), []));
            let delay = scene.delay(send, &subject).unwrap_or_default();
            let (is_reply, fault) = (step.listens().is_some(), send.fault.is_some());
            Some(Sent { port: send.port, is_reply, fault, literal, delay })
        })
    }

    /// Changes every message of a partner's track, once its template is expanded.
    pub fn edit_messages(&mut self, partner: usize, edit: Edit) {
        let track = self.track_mut(partner);
        for (message, source) in track.messages.iter_mut().zip(&track.script.messages) {
            match (message, &source.recipe) {
                (Prepared::Ready(literal), Ok(recipe)) => edit(recipe.port, literal),
                (Prepared::Late(known), _) => *known = Arc::default(),
                _ => {}
            }
        }
        track.changes_mut().edits.push(edit);
    }

    /// Sets the delay of a partner's sends: those of one operation, or all.
    pub fn set_delay(&mut self, partner: usize, operation: Option<&str>, delay: Duration) {
        self.track_mut(partner)
            .changes_mut()
            .delays
            .push((operation.map(Name::unqualified), delay));
    }

    /// Replaces a partner's track with that of another test, which only stands by.
    pub fn stand_by(&mut self, partner: usize, lender: &Test) {
        let track = self.track_mut(partner);
        *track = lender.0.tracks[partner].clone();
        track.changes_mut().lender.get_or_insert_with(|| lender.0.bindings.clone());
    }

    /// Replaces a partner's track with one that only stands by, to give these answers in turn.
    pub fn stand_by_with(&mut self, partner: usize, answers: Vec<(PortId, Payload)>) {
        let acts = answers.into_iter().map(|(port, answer)| Act::new(port, false, Some(answer)));
        let bindings = self.0.bindings.clone();
        let (suite, tag) = (&bindings.suite, bindings.case.tag);
        let script = Script::literal(suite, tag, &suite.place(tag), &acts.collect::<Vec<_>>());
        let track = self.track_mut(partner);
        *track = Track::new(&Arc::new(script), bindings.context(partner, None));
        track.changes_mut().lender = Some(bindings);
    }

    pub fn stimulus(&self) -> Stimulus {
        let of_track = |(partner, track): (usize, &Track)| {
            let (scene, script) = (self.scene(partner, None), &track.script);
            let assumptions =
                [script.assume].into_iter().chain(script.steps.iter().map(|step| step.assume));
            let mut formulas = script.formulas.iter().zip(&script.is_condition);
            let has_late_message = script.messages.iter().any(|source| source.is_late);
            let is_late = has_late_message
                || formulas.any(|(source, is_condition)| source.is_late && !is_condition);
            let reads = script.shaping_reads().filter(|_| is_late);
            let edits = track
                .changes
                .iter()
                .flat_map(|changes| &changes.edits)
                .filter(|_| has_late_message);
            TrackStimulus {
                tag: script.tag,
                stands_by: track.lender().is_some(),
                assumed: assumptions.map(|assumption| scene.assumes(assumption).ok()).collect(),
                sends: self
                    .sends(partner)
                    .map(|sent| (sent.port, sent.literal.cloned(), sent.delay))
                    .collect(),
                variables: reads.map(|read| scene.context.get(&read.name)).collect(),
                edits: edits.map(|edit| Arc::as_ptr(edit).addr()).collect(),
            }
        };
        let tracks = self.0.tracks.iter().enumerate().map(of_track).collect();
        Stimulus { tracks, outages: self.0.outages.clone(), carried: self.0.carried.clone() }
    }

    fn track_mut(&mut self, partner: usize) -> &mut Track {
        &mut Arc::make_mut(&mut self.0).tracks[partner]
    }
}

impl Track {
    pub(super) fn changes_mut(&mut self) -> &mut Changes {
        Arc::make_mut(self.changes.get_or_insert_default())
    }

    /// The track with new variables. Only what reads a changed one is made again.
    fn derive(&self, context: Context, is_changed: &dyn Fn(&str) -> bool) -> Result<Self> {
        fn is_stale<R>(source: &Source<R>, is_changed: &dyn Fn(&str) -> bool) -> bool {
            source.reads.iter().any(|read| is_changed(&read.name))
        }
        let script = &self.script;
        let messages =
            script.messages.iter().zip(&self.messages).enumerate().map(|(index, (source, old))| {
                if !is_stale(source, is_changed) {
                    return Ok(old.clone());
                }
                match (Prepared::new(source, || self.make_message(index, context)), old) {
                    (Prepared::Failed(error), Prepared::Ready(_)) => Err(error),
                    (Prepared::Ready(mut new), Prepared::Ready(old)) => {
                        new.share_with(old);
                        Ok(Prepared::Ready(new))
                    }
                    (new, _) => Ok(new),
                }
            });
        let formulas = script.formulas.iter().zip(&self.formulas).enumerate().map(
            |(id, (source, old))| match (script.is_condition[id], is_stale(source, is_changed)) {
                (true, _) => Prepared::Dropped,
                (false, true) => Prepared::new(source, || source.make(&context)),
                (false, false) => old.clone(),
            },
        );
        let (messages, formulas) = (messages.collect::<Result<_>>()?, formulas.collect());
        Ok(Self { script: script.clone(), messages, formulas, changes: self.changes.clone() })
    }
}
