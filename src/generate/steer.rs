//! Changes an input so that the comparisons of one decision come out as wished.
//!
//! Each number of the input is nudged in a run that is held to the same path. That gives the slope
//! of every comparison, through whatever variables lie between, and [`lattice`] does the rest.

use itertools::Itertools;
use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};

use super::bench::cost;
use super::input::Input;
use super::lattice::{self, Constraint};
use super::space::Field;
use super::trace::{Decision, Source, Trace};
use super::vary::Explorer;
use super::way::Guard;
use crate::runner::Candidate;
use crate::xml::Text;
use crate::xpath::Sides;
use crate::xpath::syntax::Op;

/// How many numbers are nudged, and how many of them are then solved for.
const MAX_NUDGED: usize = 16;
const MAX_UNKNOWNS: usize = 6;
/// How many earlier comparisons are kept as they are.
const MAX_KEPT: usize = 24;
/// Slopes are taken again from where a step ended, for what is not linear.
const MAX_SECANT_STEPS: usize = 3;
/// Fractions are solved for in these parts of one.
const FINENESS: f64 = 1e6;
/// The longest text that is made up for the sake of its length.
const MAX_LENGTH: f64 = 1_000.0;

/// A decision of a run, and what is to become of it.
pub struct Aim<'t> {
    /// Whose run it is.
    pub mutant: Option<&'t Candidate>,
    pub trace: &'t Trace,
    pub decision: usize,
    /// Whether its outcome should change. If not, a comparison is brought to its border.
    pub flips: bool,
    /// The conditions on the way, which should stay as they are.
    pub guards: &'t [Guard],
}

/// What one comparison of a trace should give.
struct Wish {
    decision: usize,
    comparison: usize,
    want: Want,
}

#[derive(Clone, Copy)]
enum Want {
    Truth(bool),
    Gap(f64),
}

impl Wish {
    fn sides<'t>(&self, trace: &'t Trace) -> Option<&'t Sides> {
        trace.decisions.get(self.decision)?.comparisons.get(self.comparison)
    }

    fn is_unmet(&self, trace: &Trace) -> bool {
        self.sides(trace).is_some_and(|sides| match self.want {
            Want::Truth(truth) => sides.holds != truth,
            Want::Gap(gap) => sides.gap() != Some(gap),
        })
    }

    /// The least and the greatest gap that meet it, where strictly more is `least` more.
    fn gaps(&self, sides: &Sides, least: f64) -> (f64, f64) {
        let (low, high) = (f64::NEG_INFINITY, f64::INFINITY);
        let truth = match self.want {
            Want::Gap(gap) => return (gap, gap),
            Want::Truth(truth) => truth,
        };
        let is_below = sides.gap().is_some_and(|gap| gap < 0.0);
        match [-1.0, 0.0, 1.0].map(|gap| sides.op.holds(gap, 0.0) == truth) {
            [true, true, _] => (low, 0.0),
            [_, true, true] => (0.0, high),
            [_, true, _] => (0.0, 0.0),
            [true, _, is_either] if is_below || !is_either => (low, -least),
            _ => (least, high),
        }
    }
}

/// Fields that change together by whole units, and what one unit does to each wish's gap.
struct Unknown<'s> {
    fields: Vec<&'s Field<'s>>,
    value: f64,
    unit: f64,
    slopes: Vec<f64>,
}

impl Unknown<'_> {
    fn set(&self, input: &mut Input, units: f64) -> bool {
        let value = self.value + units * self.unit;
        let value =
            if value.fract() == 0.0 { value } else { (value * FINENESS).round() / FINENESS };
        value.is_finite() && self.fields.iter().all(|field| field.set(input, value.into()))
    }

    /// By how many units it can fall and rise.
    fn room(&self) -> (f64, f64) {
        let space = self.fields[0].space;
        let ends = space
            .boundaries()
            .iter()
            .map(Text::to_number)
            .filter(|it| it.is_finite())
            .collect_vec();
        let end = |sign: f64| {
            let last = ends.iter().map(|end| end * sign).fold(self.value * sign, f64::max);
            let is_open = space.allows(&Text::from((last + 1.0) * sign).as_str());
            sign * if is_open {
                f64::INFINITY
            } else {
                ((last - self.value * sign) / self.unit + 1e-9).floor()
            }
        };
        (end(-1.0), end(1.0))
    }
}

impl Explorer<'_> {
    pub fn steer(&mut self, input: &Input, aim: &Aim) -> Input {
        let (wishes, mut input, ties_twins) = (self.wishes(aim), input.clone(), self.rng.random());
        for wish in wishes.iter().filter(|wish| wish.is_unmet(aim.trace)) {
            self.copy_side(&mut input, wish, aim.trace, ties_twins);
        }
        let is_numeric =
            |wish: &Wish, trace: &Trace| wish.sides(trace).and_then(Sides::gap).is_some();
        for _ in 0..MAX_SECANT_STEPS {
            let trace = self.follow(&input, aim);
            let numeric = wishes.iter().filter(|wish| is_numeric(wish, &trace)).collect_vec();
            if !numeric.iter().any(|wish| wish.is_unmet(&trace)) {
                break;
            }
            match self.secant_step(&input, aim, &trace, &numeric, ties_twins) {
                next if next == input => break,
                next => input = next,
            }
        }
        input
    }

    /// The wishes for the decision, then those that keep the way to it.
    fn wishes(&mut self, aim: &Aim) -> Vec<Wish> {
        let Decision { outcome, comparisons, .. } = &aim.trace.decisions[aim.decision];
        let (rng, mut wishes) = (&mut self.rng, Vec::new());
        let (focus, style) =
            (rng.random_range(0..comparisons.len().max(1)), rng.random_range(0..4));
        for (comparison, sides) in comparisons.iter().enumerate() {
            let towards = |outcome: bool| Want::Truth(outcome != sides.is_negated);
            let want = match (aim.flips, comparison == focus, style) {
                (true, true, _) | (true, _, 0 | 1) => towards(!outcome),
                (true, ..) if rng.random() => towards(!outcome),
                (true, ..) => continue,
                (false, true, _) if sides.gap().is_none() || rng.random_ratio(1, 5) => {
                    Want::Truth(!sides.holds)
                }
                (false, true, _) => Want::Gap(
                    [0.0, 0.0, 0.0, 1.0, 1.0, -1.0, -1.0, 0.5, -0.5][rng.random_range(0..9)],
                ),
                (false, _, 0) => towards(true),
                (false, _, 1) => towards(false),
                (false, _, 2) => Want::Truth(sides.holds),
                (false, ..) => Want::Truth(rng.random()),
            };
            let at = if comparison == focus { 0 } else { wishes.len() };
            wishes.insert(at, Wish { decision: aim.decision, comparison, want });
        }
        let keeps_all = rng.random_ratio(1, 3);
        let is_guard =
            |it: &Decision| aim.guards.iter().any(|guard| it.source == Source::Condition(guard.0));
        let earlier = aim.trace.decisions[..aim.decision].iter().enumerate().rev();
        let kept =
            earlier.filter(|(_, it)| keeps_all || is_guard(it)).flat_map(|(decision, it)| {
                let supports = |sides: &Sides| (sides.holds != sides.is_negated) == it.outcome;
                it.comparisons.iter().positions(supports).map(move |comparison| Wish {
                    decision,
                    comparison,
                    want: Want::Truth(it.comparisons[comparison].holds),
                })
            });
        wishes.extend(kept.take(MAX_KEPT));
        wishes
    }

    /// Where a side of a comparison is a field as it was sent, gives the field the other side.
    fn copy_side(&mut self, input: &mut Input, wish: &Wish, trace: &Trace, ties_twins: bool) {
        let Some(sides) = wish.sides(trace) else { return };
        let (low, high) = wish.gaps(sides, 1.0);
        let (gap, fields) =
            (if low.is_finite() { low } else { high }, self.bench.space.fields(input));
        let mut changes = Vec::new();
        for (own, other, gap) in
            [(&sides.left, &sides.right, gap), (&sides.right, &sides.left, -gap)]
        {
            let number = Some(other.to_number() + gap).filter(|it| it.is_finite());
            for field in &fields {
                let (text, is_equality) =
                    (field.leaf.text.as_str(), matches!(sides.op, Op::Equal | Op::NotEqual));
                let new = match (number, own.as_str().split_once(&*text)) {
                    (Some(number), _) if field.leaf.text == *own => Some(number.into()),
                    (_, _) if field.leaf.text == *own && (gap != 0.0 || !is_equality) => {
                        Some(field.space.random(&mut self.rng, 4))
                    }
                    (Some(length), _)
                        if own.as_number() == Some(text.chars().count() as f64)
                            && !field.space.is_ordered() =>
                    {
                        (0.0..=MAX_LENGTH)
                            .contains(&length)
                            .then(|| "a".repeat(length as usize).into())
                    }
                    (None, Some((before, after))) if !text.is_empty() || own.is_empty() => {
                        let other = other.as_str();
                        other
                            .strip_prefix(before)
                            .and_then(|it| it.strip_suffix(after))
                            .map(Text::from)
                    }
                    _ => None,
                };
                changes.extend(
                    new.filter(|it| field.space.allows(&it.as_str())).map(|new| (field, new)),
                );
            }
        }
        // Slopes find numbers more surely, where equal values may be chance.
        let is_tried = sides.gap().is_none() || self.rng.random();
        if let Some((field, text)) = changes.choose(&mut self.rng).filter(|_| is_tried) {
            for field in with_twins(field, &fields, ties_twins) {
                field.set(input, text.clone());
            }
        }
    }

    /// The trace of an input that is made to take the aim's path.
    fn follow(&mut self, input: &Input, aim: &Aim) -> Trace {
        let (test, forced) = (self.bench.loose(input), Trace::following(aim.trace));
        let (run, trace) = self.bench.trace(aim.mutant, &test, self.bench.terms, forced);
        self.runs += cost(&run);
        trace
    }

    fn secant_step(
        &mut self,
        input: &Input,
        aim: &Aim,
        trace: &Trace,
        wishes: &[&Wish],
        ties_twins: bool,
    ) -> Input {
        let fields = self.bench.space.fields(input);
        let mut numbers =
            fields.iter().filter(|it| it.leaf.text.to_number().is_finite()).collect_vec();
        numbers.shuffle(&mut self.rng);
        numbers.sort_by_key(|field| {
            (!self.bench.space.clues.mentions(field.leaf.name), !input.acts[field.act].is_request)
        });
        let (unit, stride) = (
            [1.0, 1.0, 0.01, 1e-4][self.rng.random_range(0..4)],
            [1.0, 1.0, 1.0, 1e3][self.rng.random_range(0..4)],
        );
        let gap = |wish: &Wish, trace: &Trace| wish.sides(trace).and_then(Sides::gap);
        let (mut unknowns, mut nudged) = (Vec::new(), Vec::<&Field>::new());
        for field in numbers {
            if nudged.len() == MAX_NUDGED
                || (ties_twins && nudged.iter().any(|it| it.is_twin(field)))
            {
                continue;
            }
            nudged.push(field);
            let (fields, value) =
                (with_twins(field, &fields, ties_twins).collect(), field.leaf.text.to_number());
            let mut unknown = Unknown { fields, value, unit, slopes: Vec::new() };
            let tries = [unit, 1.0].into_iter().cartesian_product([1.0, -1.0]);
            let mut next = input.clone();
            let Some((_, sign)) = tries.into_iter().find(|&(unit, sign)| {
                unknown.unit = unit;
                unknown.set(&mut next, sign)
            }) else {
                continue;
            };
            let units = if unknown.set(&mut next, sign * stride) { sign * stride } else { sign };
            let after = self.follow(&next, aim);
            let slope = |wish: &&Wish| Some((gap(wish, &after)? - gap(wish, trace)?) / units);
            unknown.slopes = wishes.iter().map(|wish| slope(wish).unwrap_or(0.0)).collect();
            unknowns.extend(unknown.slopes.iter().any(|it| *it != 0.0).then_some(unknown));
        }
        let helps = |it: &Unknown| {
            it.slopes.iter().zip(wishes).any(|(slope, wish)| *slope != 0.0 && wish.is_unmet(trace))
        };
        unknowns.sort_by_key(|it| !helps(it));
        unknowns.truncate(MAX_UNKNOWNS);
        let mut next = input.clone();
        let (rooms, count) = (unknowns.iter().map(Unknown::room).collect_vec(), unknowns.len());
        let bounds = rooms.iter().enumerate().map(|(one, &(low, high))| Constraint {
            slopes: (0..count).map(|index| f64::from(index == one)).collect(),
            low,
            high,
        });
        let constraints = wishes.iter().enumerate().filter_map(|(index, wish)| {
            constraint(
                wish,
                wish.sides(trace)?,
                unknowns.iter().map(|it| it.slopes[index]).collect(),
            )
        });
        let solution = lattice::solve(&constraints.chain(bounds).collect_vec(), count);
        for ((unknown, units), (low, high)) in unknowns.iter().zip(solution).zip(rooms) {
            unknown.set(&mut next, units.max(low).min(high));
        }
        next
    }
}

/// A wish in whole numbers.
fn constraint(wish: &Wish, sides: &Sides, slopes: Vec<f64>) -> Option<Constraint> {
    let gap = sides.gap()?;
    let scale =
        if slopes.iter().chain([&gap]).all(|it| it.fract() == 0.0) { 1.0 } else { FINENESS };
    let (low, high) = wish.gaps(sides, 1.0 / scale);
    let [low, high] = [low, high].map(|end| ((end - gap) * scale).round());
    let slopes = slopes.iter().map(|slope| (slope * scale).round()).collect_vec();
    (low <= high && slopes.iter().all(|it| it.is_finite())).then_some(Constraint {
        slopes,
        low,
        high,
    })
}

/// A field, and perhaps those that have to stay equal to it.
pub fn with_twins<'f, 's>(
    field: &'f Field<'s>,
    all: &'f [Field<'s>],
    are_tied: bool,
) -> impl Iterator<Item = &'f Field<'s>> {
    all.iter().filter(move |other| field.is_twin(other) && (are_tied || field.act == other.act))
}
