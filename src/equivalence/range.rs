//! Sets of doubles, as an interval and perhaps NaN. The sign of zero is not tracked.

use crate::xpath::syntax::Op;

/// Integers up to this size add and multiply without rounding, with room to spare.
pub const EXACT: f64 = (1u64 << 50) as f64;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Range {
    /// Above `high` if the value can only be NaN.
    pub low: f64,
    pub high: f64,
    pub nan: bool,
    /// Whether its finite values are all integers.
    pub whole: bool,
    /// What its finite values are all multiples of, if they are integers; otherwise 1.
    pub stride: u64,
}

pub fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// Which ways two numbers may compare, as a set of bits.
#[derive(Clone, Copy, PartialEq)]
pub struct Orders(pub u8);

impl Orders {
    pub const LESS: u8 = 1;
    pub const EQUAL: u8 = 2;
    pub const GREATER: u8 = 4;
    pub const UNORDERED: u8 = 8;

    /// The ways in which a comparison has this outcome.
    pub fn of(op: Op, outcome: bool) -> Self {
        let samples = [0.0, 1.0, 2.0, f64::NAN].into_iter().zip(0..);
        Self(samples.map(|(left, bit)| u8::from(op.holds(left, 1.0) == outcome) << bit).sum())
    }

    pub fn between(left: Range, right: Range) -> Self {
        let ordered = !left.is_empty() && !right.is_empty();
        let overlap = left.low <= right.high && right.low <= left.high;
        let ways =
            [left.low < right.high, overlap, left.high > right.low].map(|way| way && ordered);
        let ways = ways.into_iter().chain([left.nan || right.nan]).zip(0..);
        Self(ways.map(|(way, bit)| u8::from(way) << bit).sum())
    }

    pub fn has(self, way: u8) -> bool {
        self.0 & way != 0
    }
}

impl Range {
    pub const ANY: Self =
        Self { low: f64::NEG_INFINITY, high: f64::INFINITY, nan: true, whole: false, stride: 1 };
    const NAN: Self =
        Self { low: f64::INFINITY, high: f64::NEG_INFINITY, nan: true, whole: true, stride: 0 };

    pub fn point(value: f64) -> Self {
        let whole = value.is_infinite() || value.fract() == 0.0;
        let stride = if whole && value.abs() <= EXACT { value.abs() as u64 } else { 1 };
        let point = Self { low: value, high: value, nan: false, whole, stride };
        if value.is_nan() { Self::NAN } else { point }
    }

    pub fn integers(low: f64, high: f64) -> Self {
        Self { low, high, nan: false, whole: true, stride: 1 }
    }

    fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub fn contains(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }

    /// The largest absolute value.
    pub fn magnitude(self) -> f64 {
        if self.is_empty() { 0.0 } else { self.low.abs().max(self.high.abs()) }
    }

    /// Whether arithmetic on it is that of the integers, NaN apart.
    pub fn is_exact(self) -> bool {
        self.whole && self.magnitude() <= EXACT
    }

    pub fn only_value(self) -> Option<f64> {
        if self.nan {
            self.is_empty().then_some(f64::NAN)
        } else {
            (self.low == self.high).then_some(self.low)
        }
    }

    pub fn without_negatives(self) -> Self {
        Self { low: self.low.max(0.0), ..self }
    }

    pub fn or_nan(self) -> Self {
        Self { nan: true, ..self }
    }

    pub fn join(self, other: Self) -> Self {
        let (nan, whole) = (self.nan || other.nan, self.whole && other.whole);
        let stride = gcd(self.stride, other.stride);
        Self { low: self.low.min(other.low), high: self.high.max(other.high), nan, whole, stride }
    }

    /// Gives up each bound that has moved since `earlier`, so that a search for bounds ends.
    pub fn widened(self, earlier: Self) -> Self {
        let low = if self.low < earlier.low {
            if self.low >= 0.0 { 0.0 } else { Self::ANY.low }
        } else {
            self.low
        };
        Self {
            low,
            high: if self.high > earlier.high { Self::ANY.high } else { self.high },
            ..self
        }
    }

    /// The values that can compare with one of `other` in one of these ways.
    pub fn restricted(mut self, ways: Orders, other: Self) -> Self {
        if ways.has(Orders::UNORDERED) && other.nan {
            return self;
        }
        self.nan &= ways.has(Orders::UNORDERED);
        let is_strict = !ways.has(Orders::EQUAL);
        let avoided = other.only_value().filter(|_| is_strict);
        if !ways.has(Orders::GREATER) || avoided == Some(self.high) {
            self.high = self.high.min(if is_strict { other.high.next_down() } else { other.high });
        }
        if !ways.has(Orders::LESS) || avoided == Some(self.low) {
            self.low = self.low.max(if is_strict { other.low.next_up() } else { other.low });
        }
        if self.whole {
            let stride = if self.is_exact() { self.stride.max(1) as f64 } else { 1.0 };
            let low = (self.low.ceil() / stride).ceil() * stride;
            Self { low, high: (self.high.floor() / stride).floor() * stride, ..self }
        } else {
            self
        }
    }

    /// What `floor`, `ceiling` or `round` can give.
    pub fn rounded(self) -> Self {
        if self.is_empty() {
            self
        } else {
            Self { low: self.low.floor(), high: self.high.ceil(), whole: true, ..self }
        }
    }

    /// What a sum of so many of its values can be, if it is not rounded.
    pub fn total(self, count: Self) -> Self {
        Self { stride: 1, ..self.calculate(Op::Multiply, count) }
    }

    /// What an arithmetic operator can give. Rounding keeps order, so the corners bound it.
    pub fn calculate(self, op: Op, right: Self) -> Self {
        if self.is_empty() || right.is_empty() {
            return Self::NAN;
        }
        let (left, whole) = (self, self.whole && right.whole && op != Op::Divide);
        let is_infinite = |range: Self| range.magnitude().is_infinite();
        let nan = left.nan || right.nan;
        match op {
            Op::Divide if right.contains(0.0) => Self::ANY,
            Op::Modulo => {
                let bound = right.magnitude()
                    - f64::from(whole && right.is_exact() && right.magnitude() > 0.0);
                let nan = nan || right.contains(0.0) || is_infinite(left);
                Self {
                    low: left.low.clamp(-bound, 0.0),
                    high: left.high.clamp(0.0, bound),
                    nan,
                    whole,
                    stride: 1,
                }
            }
            _ => {
                let zero_by_infinity =
                    |a: Self, b| op == Op::Multiply && a.contains(0.0) && is_infinite(b);
                let nan = nan || zero_by_infinity(left, right) || zero_by_infinity(right, left);
                let corners = [left.low, left.high]
                    .into_iter()
                    .flat_map(|a| [right.low, right.high].map(|b| op.calculate(a, b)));
                // A corner that is NaN hides the values beside it. Those of a product are zero,
                // or lie between zero and another corner.
                let beside = if op == Op::Multiply { Self::point(0.0).or_nan() } else { Self::ANY };
                let corners = corners
                    .map(|corner| if corner.is_nan() { beside } else { Self::point(corner) });
                let hull = Self { whole, ..corners.fold(Self { nan, ..Self::NAN }, Self::join) };
                let stride = match op {
                    _ if !hull.is_exact() => 1,
                    Op::Multiply => left.stride.checked_mul(right.stride).unwrap_or(1),
                    _ => gcd(left.stride, right.stride),
                };
                Self { stride, ..hull }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    const SAMPLES: [f64; 11] =
        [f64::NEG_INFINITY, -1e308, -3.0, -0.5, 0.0, 1.0, 2.0, 6.0, 1e308, f64::INFINITY, f64::NAN];

    /// Every range between two samples, with each sample in it.
    fn members() -> Vec<(Range, f64)> {
        let all = iproduct!(SAMPLES, SAMPLES, SAMPLES);
        let hull = |(a, b, c): (f64, f64, f64)| {
            (Range::point(a).join(Range::point(b)).join(Range::point(c)), b)
        };
        all.filter(|(a, b, c)| a <= b && b <= c || c.is_nan() && (a <= b || b.is_nan()))
            .map(hull)
            .collect()
    }

    fn holds(range: Range, value: f64) -> bool {
        if value.is_nan() {
            range.nan
        } else {
            let is_multiple =
                value == 0.0 || value.is_infinite() || value % range.stride as f64 == 0.0;
            range.contains(value) && (!range.whole || is_multiple)
        }
    }

    #[test]
    fn ranges_hold_every_result_of_their_members() {
        let members = members();
        for (&(left, a), &(right, b), op) in iproduct!(&members, &members, Op::ALL) {
            if op.is_arithmetic() {
                assert!(
                    holds(left.calculate(op, right), op.calculate(a, b)),
                    "{a} {op:?} {b} in {left:?}, {right:?}"
                );
            } else if op.is_comparison() {
                let ways = Orders::of(op, op.holds(a, b));
                assert!(Orders::between(left, right).has(ways.0), "{a} {op:?} {b}");
                assert!(
                    holds(left.restricted(ways, right), a),
                    "{a} {op:?} {b} in {left:?}, {right:?}"
                );
            }
        }
    }
}
