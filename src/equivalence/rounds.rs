//! The survey of loops. Between rounds, each store has a shape that no round takes it out of.

use std::collections::BTreeMap;

use super::access::Key;
use super::range::Range;
use super::run::Run;
use super::shape::Shape;
use super::term::{FALSE, Id};
use crate::bpel::is_yes;
use crate::xml::Tag;

impl Run<'_> {
    /// The rounds of a loop that are left, if a condition says that there are any.
    pub fn survey_loop(&mut self, tag: Tag, goes_on: Id) {
        let rounds = |run: &mut Self| {
            run.execute_inside(tag);
            run.skip_rounds(tag);
            let condition = run.decide(tag.child("condition"));
            let goes_on = if tag.local() == "while" { condition } else { run.logic.not(condition) };
            run.branch(
                goes_on,
                |run| {
                    run.execute_inside(tag);
                    run.note_round(tag);
                    run.state.is_dead = true
                },
                |_| {},
            );
        };
        self.branch(goes_on, rounds, |_| {});
    }

    pub fn survey_for_each(&mut self, each: Tag) {
        let [first, last] = ["startCounterValue", "finalCounterValue"].map(|name| {
            let value = each.child(name).map(|bound| self.measure(bound));
            value
                .map(|value| self.number(&value))
                .map_or(Range::ANY, |number| self.logic.range(number))
        });
        each.named("completionCondition").for_each(|condition| self.measure_all(condition));
        let counters =
            Range::integers(first.low.max(0.0).floor(), last.high.min(f64::from(u32::MAX)).ceil());
        let written = self.shared_writes([each]);
        let is_parallel = is_yes(each, "parallel");
        if is_parallel {
            self.forget_now(written.iter().copied())
        } else {
            self.skip_rounds(each)
        }
        self.may_fail_now();
        self.aside(|run| {
            let event = run.moment();
            let counter = run.logic.instance(event, &Shape::number(counters));
            run.write((each.id(), 0), counter);
            if is_parallel {
                run.beside(&written, |run| run.execute_inside(each));
            } else {
                run.execute_inside(each);
                run.note_round(each);
            }
        });
    }

    /// Notes what the stores that a loop writes hold between its rounds, and gives their shapes.
    fn note_round(&mut self, tag: Tag) -> BTreeMap<Key, Shape> {
        let mut keys = self.shared_writes([tag]);
        keys.retain(|key| !self.state.is_dead && self.state.slot(*key).is_set != FALSE);
        let shape = |key| (key, self.logic.narrowest_shape(self.state.slot(key).value));
        let shapes: BTreeMap<_, _> = keys.into_iter().map(shape).collect();
        if let Some(notes) = &mut self.notes {
            shapes.iter().for_each(|(key, shape)| notes.cover(*key, Some(tag.id()), shape));
        }
        shapes
    }

    /// Lets any number of a loop's rounds pass. The caller must note the end of the next one.
    fn skip_rounds(&mut self, tag: Tag) {
        let (now, event) = (self.note_round(tag), self.moment());
        for key in self.shared_writes([tag]) {
            let shapes = now.get(&key).into_iter().chain(self.shapes.get(&(key, Some(tag.id()))));
            if let Some(shape) = shapes.cloned().reduce(|a, b| a.join(&b)) {
                self.forget_as(event, key, &shape);
            }
        }
    }
}
