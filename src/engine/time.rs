//! Alarms, on whatever time the driver keeps.

use std::str::FromStr;
use std::time::Duration;

use oxsdatatypes::{Date, DateTime, DayTimeDuration, Decimal, Double, TimezoneOffset};

use super::control::Outcome;
use super::fault::INVALID_EXPRESSION_VALUE;
use super::frame::{Action, Cause, State, Wait};
use super::model::{Alarm, Expression};
use super::{Engine, Fault, FrameId, Machine};
use crate::xml::trim;

/// 2030-01-01T00:00:00Z, in seconds since 1970.
const VIRTUAL_EPOCH: u64 = 1_893_456_000;

/// The time, and the seed of generated ids.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Clock {
    /// The time since the machine began.
    pub now: Duration,
    /// When it began, in seconds since 1970.
    pub epoch: u64,
    pub seed: u64,
}

impl Clock {
    /// A virtual clock: it starts at the first moment of 2030, plus up to a day by the seed.
    pub fn seeded(seed: u64) -> Self {
        Self { now: Duration::ZERO, epoch: VIRTUAL_EPOCH + seed % 86_400, seed }
    }

    pub(super) fn since_1970(&self) -> Duration {
        Duration::from_secs(self.epoch).saturating_add(self.now)
    }

    pub fn date_time(&self) -> DateTime {
        let origin = DateTime::from_str("1970-01-01T00:00:00Z").expect("it is a dateTime");
        let later = DayTimeDuration::try_from(self.since_1970())
            .ok()
            .and_then(|since| origin.checked_add_day_time_duration(since));
        later.unwrap_or(origin)
    }

    /// The time of a moment, or now if it has passed. A moment with no time zone is in UTC.
    fn time_of(&self, moment: DateTime) -> Option<Duration> {
        let moment = moment.adjust(Some(TimezoneOffset::UTC))?;
        let seconds = moment.checked_sub(self.date_time())?.as_seconds().max(Decimal::default());
        Some(
            self.now
                .saturating_add(Duration::try_from_secs_f64(Double::from(seconds).into()).ok()?),
        )
    }
}

impl Machine {
    /// When the next alarm is due.
    #[inline]
    pub fn next_alarm(&self) -> Option<Duration> {
        self.alarms().map(|alarm| alarm.0).min()
    }

    #[inline]
    fn alarms(&self) -> impl Iterator<Item = (Duration, usize, u32)> {
        self.waits.iter().enumerate().filter_map(|(at, wait)| match wait.cause {
            Cause::Alarm { index, due } => Some((due, at, index)),
            _ => None,
        })
    }
}

impl Engine<'_> {
    /// Sets off the alarms that are due by the [`clock`](Machine::clock), and says if there were any.
    pub fn ring(&mut self) -> bool {
        let mut has_rung = false;
        while let Some((_, at, index)) =
            self.alarms().min().filter(|alarm| alarm.0 <= self.clock.now)
        {
            let frame = self.waits.remove(at).frame;
            self.set_off(frame, index).unwrap_or_else(|fault| self.abort(frame, fault));
            has_rung = true;
        }
        has_rung
    }

    fn set_off(&mut self, frame: FrameId, index: u32) -> Outcome {
        let alarm =
            &self.activity_of(frame).events().expect("only picks and scopes have alarms").alarms
                [index as usize];
        let (State::Scope(_), Some(handler)) = (self[frame].state, alarm.body) else {
            self.waits.retain(|wait| wait.frame != frame);
            self.take_only(frame, alarm.body);
            return Ok(());
        };
        if let Some(interval) = &alarm.repeat {
            let due = self.after_interval(frame, interval)?;
            self.waits.push(Wait { frame, cause: Cause::Alarm { index, due } });
        }
        self.spawn(handler, frame, Action::Start);
        Ok(())
    }

    pub(super) fn set_alarm(&mut self, frame: FrameId, alarm: &Alarm, index: u32) -> Outcome {
        let due = match (&alarm.first, &alarm.repeat) {
            (Some(first), _) => self.due(frame, first, alarm.is_deadline)?,
            (None, Some(interval)) => self.after_interval(frame, interval)?,
            (None, None) => return Ok(()),
        };
        self.waits.push(Wait { frame, cause: Cause::Alarm { index, due } });
        Ok(())
    }

    fn after_interval(&self, frame: FrameId, interval: &Expression) -> Outcome<Duration> {
        let due = self.due(frame, interval, false)?;
        if due > self.clock.now {
            Ok(due)
        } else {
            Err(Fault::standard(
                INVALID_EXPRESSION_VALUE,
                "`repeatEvery` needs a positive duration",
            ))
        }
    }

    fn due(&self, frame: FrameId, expression: &Expression, is_deadline: bool) -> Outcome<Duration> {
        let text = self.text(frame, expression)?.to_string();
        let text = trim(&text);
        let moment = if is_deadline {
            DateTime::from_str(text).ok().or_else(|| Date::from_str(text).ok()?.try_into().ok())
        } else {
            oxsdatatypes::Duration::from_str(text)
                .ok()
                .and_then(|duration| self.clock.date_time().checked_add_duration(duration))
        };
        moment.and_then(|moment| self.clock.time_of(moment)).ok_or_else(|| {
            let wanted = if is_deadline { "a date or a dateTime" } else { "a duration" };
            Fault::standard(INVALID_EXPRESSION_VALUE, format!("`{text}` is not {wanted}"))
        })
    }
}
