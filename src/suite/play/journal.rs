//! A record of what each activity of a play did, for reports.

use std::sync::Arc;
use std::time::Duration;

use ecow::EcoString;
use itertools::Itertools;

use super::{Notes, Play};
use crate::soap::{Envelope, Payload};
use crate::suite::context::Memory;
use crate::suite::problem::Sides;
use crate::suite::test::Scene;
use crate::suite::{Failure, PortId, Test, Verdict};
use crate::xml::Tag;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Entry {
    pub partner: usize,
    pub step: usize,
    pub at: Duration,
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Event {
    Skipped,
    Sent(Envelope),
    /// With what the track knew when it checked the message.
    Received(Envelope, Option<Arc<Memory>>),
    Ended,
}

/// How a track or an activity ended.
#[derive(Clone, Debug)]
pub enum Ending {
    Passed,
    /// Its `assume` was false.
    Skipped,
    Problem(Verdict, Failure),
    /// A problem elsewhere stopped it, or kept it from starting.
    Aborted,
}

pub struct TrackRecord {
    pub name: EcoString,
    pub ending: Ending,
    pub activities: Vec<ActivityRecord>,
}

pub struct ActivityRecord {
    /// The name of its element, such as `sendReceive`.
    pub kind: &'static str,
    pub ending: Ending,
    pub messages: Vec<MessageRecord>,
    pub copies: Vec<CopyRecord>,
}

/// A copy of a mapping, and the text that it read.
pub struct CopyRecord {
    pub from: String,
    pub to: String,
    pub value: String,
}

pub struct MessageRecord {
    pub is_sent: bool,
    /// Whether it answers a request on the same connection.
    pub is_reply: bool,
    pub port: PortId,
    pub envelope: Envelope,
    pub conditions: Vec<ConditionRecord>,
}

pub struct ConditionRecord {
    pub expression: String,
    pub expected: String,
    pub actual: String,
    pub verdict: Verdict,
}

/// One performance of an activity.
pub struct Turn<'a> {
    /// The activity; for a stand-by answer that no track has, the case.
    pub tag: Tag<'a>,
    pub port: Option<PortId>,
    /// With its delay.
    pub sent: Option<(&'a Payload, Duration)>,
    pub received: Option<&'a Payload>,
}

impl Play {
    /// Makes it keep a journal from now on, whatever its mode.
    pub fn keep_journal(&mut self) {
        self.notes_mut().journal.get_or_insert_default();
    }

    /// What a partner's track did, by the journal.
    pub(in crate::suite) fn turns<'a>(&'a self, test: &'a Test, partner: usize) -> Vec<Turn<'a>> {
        let (script, mut turns) = (test.script(partner), Vec::<Turn>::new());
        let journal = self.notes.iter().flat_map(|notes| notes.journal.iter().flatten());
        for Entry { step, event, .. } in journal.filter(|entry| entry.partner == partner) {
            let step = &script.steps[*step];
            let (tag, send) = (test.suite().document.tag(step.tag), step.send());
            let opens = match event {
                Event::Sent(_) => step.listens().is_none(),
                Event::Received(..) => step.listens().is_some(),
                Event::Ended => send.is_none() && step.listens().is_none(),
                Event::Skipped => false,
            };
            if opens && !step.continues {
                turns.push(Turn { tag, port: send.map(|it| it.port), sent: None, received: None });
            }
            let mut own = turns.iter_mut().filter(|turn| turn.tag.id() == tag.id());
            if let (Event::Sent(envelope), Some(send)) = (event, send)
                && let Some(turn) = own.find(|turn| turn.sent.is_none())
            {
                let delay = test.scene(partner, None).delay(send, &envelope.payload.view());
                turn.sent = Some((&envelope.payload, delay.unwrap_or_default()));
            } else if let Event::Received(envelope, _) = event
                && let Some(turn) = own.find(|turn| turn.received.is_none())
            {
                turn.received = Some(&envelope.payload);
            }
        }
        turns
    }

    #[inline]
    pub(super) fn log(
        &mut self,
        now: Duration,
        partner: usize,
        step: usize,
        event: impl FnOnce() -> Event,
    ) {
        Self::log_in(&mut self.notes, now, partner, step, event);
    }

    #[inline]
    pub(super) fn log_in(
        notes: &mut Option<Box<Notes>>,
        at: Duration,
        partner: usize,
        step: usize,
        event: impl FnOnce() -> Event,
    ) {
        if let Some(journal) = notes.as_mut().and_then(|notes| notes.journal.as_mut()) {
            journal.push(Entry { partner, step, at, event: event() });
        }
    }

    /// What the tracks of a [recorded](super::Mode::Recorded) play did.
    pub fn tracks(&self, test: &Test) -> Vec<TrackRecord> {
        let journal = self.notes.iter().flat_map(|notes| notes.journal.iter().flatten());
        let events = journal.into_group_map_by(|entry| (entry.partner, entry.step));
        let record = |partner: usize| {
            let script = test.script(partner);
            let problem = self.problem().filter(|problem| problem.partner == partner);
            let blamed =
                problem.map(|problem| Ending::Problem(problem.verdict(), problem.describe(test)));
            let starts = (0..script.steps.len()).filter(|&step| !script.steps[step].continues);
            let is_skipped =
                self.scene(test, partner).assumes(script.assume).is_ok_and(|holds| !holds);
            let activity = |start: usize| {
                let steps = start..script.activity_end(start);
                let entries =
                    steps.clone().filter_map(|step| events.get(&(partner, step))).flatten();
                let is_to_blame =
                    problem.and_then(|it| it.step).is_some_and(|step| steps.contains(&step));
                let ending = match entries.clone().next_back() {
                    _ if is_skipped => Ending::Skipped,
                    Some(Entry { event: Event::Skipped, .. }) => Ending::Skipped,
                    Some(Entry { event: Event::Ended, step, .. }) if step + 1 == steps.end => {
                        Ending::Passed
                    }
                    _ => blamed.clone().filter(|_| is_to_blame).unwrap_or(Ending::Aborted),
                };
                let kind = test.suite().document.tag(script.steps[start].tag).local();
                ActivityRecord {
                    kind,
                    ending,
                    copies: entries
                        .clone()
                        .flat_map(|entry| entry.copies(test).unwrap_or_default())
                        .collect(),
                    messages: entries.filter_map(|entry| entry.message(test)).collect(),
                }
            };
            let activities: Vec<_> = starts.map(activity).collect();
            let is_cut_short =
                activities.iter().any(|activity| matches!(activity.ending, Ending::Aborted));
            let ending = blamed.unwrap_or(match (is_skipped, is_cut_short) {
                (true, _) => Ending::Skipped,
                (_, true) => Ending::Aborted,
                _ => Ending::Passed,
            });
            TrackRecord { name: test.suite().partners[partner].name.clone(), ending, activities }
        };
        (0..test.0.tracks.len())
            .filter(|&partner| test.script(partner).tag.is_some())
            .map(record)
            .collect()
    }
}

impl Entry {
    fn copies(&self, test: &Test) -> Option<Vec<CopyRecord>> {
        let Event::Received(_, Some(memory)) = &self.event else { return None };
        let (step, texts) = memory.track(self.partner)?.mapping.as_ref()?;
        let Scene { track, context } = test.scene(self.partner, None);
        let path =
            |id: usize| track.script.formulas[id].recipe.as_ref().ok()?.subject(&context).ok();
        let copies = track.script.steps[*step].mapping.iter().flatten().zip(texts);
        copies
            .map(|(copy, text)| {
                Some(CopyRecord {
                    from: path(copy.from)?,
                    to: path(copy.to)?,
                    value: text.to_string(),
                })
            })
            .collect()
    }

    fn message(&self, test: &Test) -> Option<MessageRecord> {
        let step = &test.script(self.partner).steps[self.step];
        let (is_sent, port, envelope, conditions) = match &self.event {
            Event::Skipped | Event::Ended => return None,
            Event::Sent(envelope) => (true, step.send()?.port, envelope, Vec::new()),
            Event::Received(envelope, memory) => {
                let (scene, literal) =
                    (test.scene(self.partner, memory.as_deref()), envelope.payload.view());
                let condition = |id| {
                    let Sides { subject, expected, actual } = Sides::of(scene, id, &literal);
                    let verdict = match scene.holds(id, &literal) {
                        Ok(true) => Verdict::Passed,
                        Ok(false) => Verdict::Failed,
                        Err(_) => Verdict::Error,
                    };
                    ConditionRecord { expression: subject, expected, actual, verdict }
                };
                let receive = step.receive()?;
                (false, receive.port, envelope, receive.conditions.clone().map(condition).collect())
            }
        };
        let is_reply = is_sent == step.listens().is_some();
        Some(MessageRecord { is_sent, is_reply, port, envelope: envelope.clone(), conditions })
    }
}
