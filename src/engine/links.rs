//! Links, join conditions and dead-path elimination.

use super::control::Outcome;
use super::fault::JOIN_FAILURE;
use super::frame::{Action, Cause, State, Wait};
use super::model::{Kind, Links, Slot};
use super::{Engine, Fault, FrameId, Id};
use crate::xml::{Node, Text};

impl<'a> Engine<'a> {
    fn links_of(&self, frame: FrameId) -> &'a Links {
        self.activity_of(frame).links.as_ref().expect("only an activity with links has this frame")
    }

    /// Makes a frame wait for the first of these links that has no status yet, if there is one.
    /// Links of flows that are not running are none of its concern.
    pub(super) fn awaits_links(
        &mut self,
        frame: FrameId,
        links: impl IntoIterator<Item = Slot>,
    ) -> bool {
        let outside = self[frame].parent;
        let mut unknown = links.into_iter().filter(|link| self.value(outside, *link).is_none());
        let cause = unknown
            .find_map(|link| Some(Cause::Link(self.holder(outside, link.owner)?, link.index)));
        self.waits.extend(cause.map(|cause| Wait { frame, cause }));
        cause.is_some()
    }

    pub(super) fn join(&mut self, frame: FrameId) -> Outcome {
        let (links, activity, outside) =
            (self.links_of(frame), self[frame].activity, self[frame].parent);
        if self.awaits_links(frame, links.targets.iter().copied()) {
            return Ok(());
        }
        let is_true = |link: &Slot| self.value(outside, *link) == Some(&Node::Text(true.into()));
        let joins = match &links.join {
            Some(condition) => self.decide(outside, condition)?,
            None => links.targets.is_empty() || links.targets.iter().any(is_true),
        };
        if joins {
            self[frame].state = State::Leaving;
            self.spawn(activity, frame, Action::Enter);
        } else if links.suppresses_failure {
            self.skip(outside, activity);
            self.complete(frame);
        } else {
            return Err(Fault::standard(JOIN_FAILURE, "the join condition is false"));
        }
        Ok(())
    }

    /// Gives a completed activity's outgoing links their status.
    pub(super) fn leave(&mut self, frame: FrameId) -> Outcome {
        let outside = self[frame].parent;
        for (link, condition) in &self.links_of(frame).sources {
            let status =
                condition.as_ref().map_or(Ok(true), |condition| self.decide(outside, condition))?;
            self.set_link(outside, *link, status);
        }
        self.complete(frame);
        Ok(())
    }

    /// Sets a link, unless it has a status or its flow is not running.
    pub(super) fn set_link(&mut self, from: FrameId, link: Slot, status: bool) {
        let Some(flow) = self.holder(from, link.owner).filter(|_| self.value(from, link).is_none())
        else {
            return;
        };
        let crossed = self
            .lineage(from)
            .take_while(|&frame| frame != flow)
            .find(|frame| self.isolated.contains(frame));
        if let Some(scope) = crossed {
            return self[scope].extra().withheld.push((link, status));
        }
        self.write(flow, link, Node::Text(Text::from(status)));
        let woken: Vec<_> =
            self.waits.extract_if(.., |wait| wait.cause == Cause::Link(flow, link.index)).collect();
        woken.into_iter().for_each(|wait| self.wake(wait.frame));
    }

    fn links_within(&self, activity: Id) -> impl Iterator<Item = &'a Links> + use<'a> {
        let variant = self.variant;
        variant.subtree(activity).filter_map(move |id| variant.activity(id).links.as_deref())
    }

    /// The links that go into the activities inside a frame.
    pub(super) fn links_entering(&self, frame: FrameId) -> Vec<Slot> {
        let inside =
            self.activity_of(frame).children().into_iter().filter(|_| self.variant.has_links());
        let entering = inside
            .flat_map(|child| self.links_within(child))
            .flat_map(|links| links.targets.iter().copied());
        entering.collect()
    }

    /// Sets to false the links that leave an activity and still have no status.
    pub(super) fn falsify(&mut self, from: FrameId, activity: Id) {
        if self.variant.has_links() {
            for (link, _) in self.links_within(activity).flat_map(|links| &links.sources) {
                self.set_link(from, *link, false);
            }
        }
    }

    /// Sends a dead path through an activity that will not run. It keeps the order of links and
    /// sequences (11.6.2), but holds up only the flow around it.
    pub(super) fn skip(&mut self, from: FrameId, activity: Id) {
        let is_flow = |&frame: &FrameId| {
            self[frame].state == State::Waiting
                && matches!(self.activity_of(frame).kind, Kind::Flow(_))
        };
        let flow = self.lineage(from).find(is_flow);
        if let Some(flow) =
            flow.filter(|_| self.links_within(activity).any(|links| !links.sources.is_empty()))
        {
            self.start_dead(flow, activity);
        }
    }

    fn start_dead(&mut self, parent: FrameId, activity: Id) {
        self[parent].pending += 1;
        let frame = self.push(activity, parent, State::Dead { next: 0 });
        self.wake(frame);
    }

    pub(super) fn pass_dead(&mut self, frame: FrameId) {
        let (activity, outside) = (self.activity_of(frame), self[frame].parent);
        let State::Dead { next } = self[frame].state else {
            unreachable!("the frame is on a dead path")
        };
        if self.awaits_links(
            frame,
            activity.links.iter().flat_map(|links| links.targets.iter().copied()),
        ) {
            return;
        }
        let at_once = if let Kind::Sequence(_) = activity.kind { 1 } else { usize::MAX };
        let children: Vec<_> =
            activity.children().into_iter().skip(next as usize).take(at_once).collect();
        self[frame].state = State::Dead { next: next + children.len() as u32 };
        for &child in &children {
            self.start_dead(frame, child);
        }
        if children.is_empty() {
            for (link, _) in activity.links.iter().flat_map(|links| &links.sources) {
                self.set_link(outside, *link, false);
            }
            self.complete(frame);
        }
    }
}
