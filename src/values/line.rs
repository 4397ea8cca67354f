//! Numbers, dates and durations as points on a line of integers, so that one piece of code can
//! draw them, step to their neighbours and bisect between them.

use std::ops::RangeInclusive;

use oxsdatatypes::{Date, DateTime, DayTimeDuration};
use rand::RngExt;

use super::Rng;
use crate::schema::{Bound, Decimal, Facets, Primitive, Value};
use crate::xml::Text;

/// Digits after the point, unless the facets or hints call for other steps.
const USUAL_DIGITS: usize = 2;
const MAX_DIGITS: usize = 9;
/// Dates lie around the start of this year.
const YEAR: i128 = 2020;
const DAY: i128 = 86_400;

#[derive(Clone, Debug)]
pub(super) struct Line {
    primitive: Primitive,
    /// For a number, how many of a point's digits come after the decimal point.
    digits: u32,
    /// The points that the facets allow.
    pub range: RangeInclusive<i128>,
}

impl Line {
    pub fn new(primitive: Primitive, all_facets: [&Facets; 2], hints: &[Text]) -> Option<Self> {
        let digits = match primitive {
            Primitive::Decimal | Primitive::Float | Primitive::Double => digits(all_facets, hints),
            _ => 0,
        };
        let mut line = Self { primitive, digits, range: extent(primitive)? };
        let (mut low, mut high) = line.range.clone().into_inner();
        for facets in all_facets {
            low = low.max(facets.min.as_ref().and_then(|min| line.end(min, 1)).unwrap_or(low));
            high = high.min(facets.max.as_ref().and_then(|max| line.end(max, -1)).unwrap_or(high));
            if let Some(total) = facets.total_digits {
                let largest = (10_i128.pow(total.min(20) as u32) - 1) * line.unit();
                (low, high) = (low.max(-largest), high.min(largest));
            }
        }
        line.range = low..=high.max(low);
        Some(line)
    }

    /// The last point inside a bound, which lies `inward` of it.
    fn end(&self, bound: &Bound, inward: i128) -> Option<i128> {
        let point = self.point(&bound.text)?;
        let is_exact = self.read(&self.spell(point)) == self.read(&bound.text);
        let is_outside = if is_exact { !bound.inclusive } else { inward > 0 };
        Some(if is_outside { point + inward } else { point })
    }

    /// The distance from one whole number to the next.
    pub fn unit(&self) -> i128 {
        10_i128.pow(self.digits)
    }

    /// The allowed point that is nearest to this one.
    pub fn clamp(&self, point: i128) -> i128 {
        point.clamp(*self.range.start(), *self.range.end())
    }

    /// The ends that facets give it.
    pub fn ends(&self) -> impl Iterator<Item = i128> {
        let whole = extent(self.primitive).unwrap_or(0..=0);
        let ends = [(*self.range.start(), *whole.start()), (*self.range.end(), *whole.end())];
        ends.into_iter().filter(|(own, widest)| own != widest).map(|(own, _)| own)
    }

    fn read(&self, text: &str) -> Option<Value> {
        let is_integer = self.primitive == Primitive::Integer;
        if is_integer { Primitive::Decimal } else { self.primitive }.parse(text)
    }

    /// The last point that is not above the text's value, whether or not the facets allow it.
    pub fn point(&self, text: &str) -> Option<i128> {
        let value = self.read(crate::xml::trim(text))?;
        let (low, high) = extent(self.primitive)?.into_inner();
        let is_above = |point| self.read(&self.spell(point)).is_some_and(|own| own > value);
        Some(bisect(low, high + 1, |point| !is_above(point)))
    }

    pub fn spell(&self, point: i128) -> String {
        let day = |days| moment(days * DAY).and_then(|moment| Date::try_from(moment).ok());
        let spelt = match self.primitive {
            Primitive::Duration => Some(DayTimeDuration::new(point as i64).to_string()),
            Primitive::DateTime => moment(point).map(|moment| format!("{moment}Z")),
            Primitive::Date => day(point).map(|date| date.to_string()),
            Primitive::GMonthDay => {
                day(point).map(|date| format!("--{:02}-{:02}", date.month(), date.day()))
            }
            Primitive::Time => {
                Some(format!("{:02}:{:02}:{:02}", point / 3600, point / 60 % 60, point % 60))
            }
            Primitive::GYearMonth => {
                Some(format!("{:04}-{:02}", YEAR + point.div_euclid(12), point.rem_euclid(12) + 1))
            }
            Primitive::GYear => Some(format!("{:04}", YEAR + point)),
            Primitive::GMonth => Some(format!("--{:02}", point + 1)),
            Primitive::GDay => Some(format!("---{:02}", point + 1)),
            _ => {
                let (sign, size) = (if point < 0 { "-" } else { "" }, point.abs());
                let (whole, fraction) = (size / self.unit(), size % self.unit());
                let width = self.digits as usize;
                Decimal::parse(&format!("{sign}{whole}.{fraction:0width$}"))
                    .map(|it| it.to_string())
            }
        };
        spelt.unwrap_or_default()
    }

    /// A point that is mostly whole and positive, and further from zero the greater the size.
    pub fn random(&self, rng: &mut Rng, size: usize) -> i128 {
        let bits = rng.random_range(2..=(4 + size).min(30));
        let mut distance = rng.random_range(0..1_i128 << bits) * self.unit();
        if rng.random_ratio(1, 3) {
            distance += rng.random_range(0..self.unit());
        }
        let point = self.clamp(0) + if rng.random_ratio(1, 8) { -distance } else { distance };
        let reach = self.clamp(self.clamp(0) - distance)..=self.clamp(self.clamp(0) + distance);
        if self.range.contains(&point) { point } else { rng.random_range(reach) }
    }
}

/// The point nearest to `outside` that `holds`, taking it that `inside` does and `outside` does not.
pub(super) fn bisect(
    mut inside: i128,
    mut outside: i128,
    mut holds: impl FnMut(i128) -> bool,
) -> i128 {
    while inside.abs_diff(outside) > 1 {
        let middle = inside.midpoint(outside);
        *(if holds(middle) { &mut inside } else { &mut outside }) = middle;
    }
    inside
}

/// All the points of a primitive type's line, if it has one.
fn extent(primitive: Primitive) -> Option<RangeInclusive<i128>> {
    let years = |per_year: i128| -1000 * per_year..=1000 * per_year;
    Some(match primitive {
        _ if primitive.is_numeric() => -(1 << 100)..=1 << 100,
        Primitive::Duration | Primitive::DateTime => years(365 * DAY),
        Primitive::Date => years(365),
        Primitive::GYearMonth => years(12),
        Primitive::GYear => years(1),
        Primitive::Time => 0..=DAY - 1,
        Primitive::GMonthDay => 0..=365,
        Primitive::GMonth => 0..=11,
        Primitive::GDay => 0..=30,
        _ => return None,
    })
}

/// Enough digits after the point to tell apart the values next to each bound and hint.
fn digits(all_facets: [&Facets; 2], hints: &[Text]) -> u32 {
    let bounds = all_facets.iter().flat_map(|facets| facets.min.iter().chain(&facets.max));
    let texts = bounds.map(|bound| bound.text.clone()).chain(hints.iter().map(Text::to_string));
    let needed = texts.filter_map(|text| Some(Decimal::parse(&text)?.fraction_digits() + 1));
    let limits = all_facets.iter().flat_map(|facets| [facets.fraction_digits, facets.total_digits]);
    limits.flatten().fold(needed.fold(USUAL_DIGITS, usize::max).min(MAX_DIGITS), usize::min) as u32
}

fn moment(seconds: i128) -> Option<DateTime> {
    let start: DateTime = format!("{YEAR}-01-01T00:00:00").parse().ok()?;
    start.checked_add_day_time_duration(DayTimeDuration::new(seconds as i64))
}
