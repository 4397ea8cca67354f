//! Whole-number solutions of a few linear constraints.
//!
//! Euclid's algorithm meets each equation and leaves the directions along which it keeps holding.
//! A descent along those then meets the inequalities, as far as it can.

use itertools::Itertools;

/// Every loop here ends after this many rounds, whatever rounding does.
const MAX_ROUNDS: usize = 100;

/// The sum of each slope times its unknown must lie from `low` to `high`. All are whole numbers,
/// or infinite.
#[derive(Clone, Debug)]
pub struct Constraint {
    pub slopes: Vec<f64>,
    pub low: f64,
    pub high: f64,
}

impl Constraint {
    /// What the sum lacks.
    fn shortfall(&self, point: &[f64]) -> f64 {
        let sum = dot(&self.slopes, point);
        sum.clamp(self.low, self.high) - sum
    }
}

/// Small whole numbers that meet the constraints, or come near. Earlier equations come first.
pub fn solve(constraints: &[Constraint], unknowns: usize) -> Vec<f64> {
    let axis = |one| (0..unknowns).map(|index| f64::from(index == one)).collect_vec();
    let (mut point, mut directions) = (vec![0.0; unknowns], (0..unknowns).map(axis).collect_vec());
    for equation in constraints.iter().filter(|it| it.low == it.high) {
        meet(equation, &mut point, &mut directions);
        straighten(&mut directions);
        for _ in 0..MAX_ROUNDS {
            if !directions.iter().fold(false, |moved, it| shorten(&mut point, it) | moved) {
                break;
            }
        }
    }
    let pairs = directions
        .iter()
        .tuple_combinations()
        .flat_map(|(a, b): (&Vec<f64>, _)| [moved(a, b, 1.0), moved(a, b, -1.0)]);
    let diagonals = pairs.collect_vec();
    let inequalities =
        constraints.iter().filter(|it| it.low < it.high && it.slopes.iter().any(|it| *it != 0.0));
    let inequalities = inequalities.collect_vec();
    for _ in 0..MAX_ROUNDS {
        match descend(&inequalities, &point, &directions)
            .or_else(|| descend(&inequalities, &point, &diagonals))
        {
            Some(better) => point = better,
            None => break,
        }
    }
    point
}

/// Moves the point onto an equation, and leaves only directions that do not change its sum.
fn meet(equation: &Constraint, point: &mut Vec<f64>, directions: &mut Vec<Vec<f64>>) {
    let slope = |direction: &[f64]| dot(&equation.slopes, direction);
    for _ in 0..MAX_ROUNDS {
        let sloping = (0..directions.len()).filter(|&at| slope(&directions[at]) != 0.0);
        let Some(at) = sloping
            .min_by(|&a, &b| slope(&directions[a]).abs().total_cmp(&slope(&directions[b]).abs()))
        else {
            return;
        };
        let gentlest = directions.remove(at);
        *point = moved(point, &gentlest, (equation.shortfall(point) / slope(&gentlest)).round());
        for other in directions.iter_mut() {
            *other = moved(other, &gentlest, -(slope(other) / slope(&gentlest)).round());
        }
        if directions.iter().any(|other| slope(other) != 0.0) {
            directions.push(gentlest);
        }
    }
}

/// Makes the directions short and nearly perpendicular.
fn straighten(directions: &mut [Vec<f64>]) {
    for _ in 0..MAX_ROUNDS {
        let mut has_changed = false;
        for pair in (0..directions.len()).permutations(2) {
            let other = directions[pair[1]].clone();
            has_changed |= shorten(&mut directions[pair[0]], &other);
        }
        if !has_changed {
            break;
        }
    }
}

fn shorten(vector: &mut Vec<f64>, direction: &[f64]) -> bool {
    let times = dot(vector, direction) / dot(direction, direction);
    let is_shorter = times.abs() > 0.5;
    if is_shorter {
        *vector = moved(vector, direction, -times.round());
    }
    is_shorter
}

/// The best point along one of the directions, if it is nearer to meeting the inequalities.
fn descend(
    inequalities: &[&Constraint],
    point: &[f64],
    directions: &[Vec<f64>],
) -> Option<Vec<f64>> {
    let miss = |point: &[f64]| {
        inequalities
            .iter()
            .map(|it| it.shortfall(point).powi(2) / dot(&it.slopes, &it.slopes))
            .sum::<f64>()
    };
    let unmet = inequalities.iter().filter(|it| it.shortfall(point) != 0.0);
    let tries = unmet.cartesian_product(directions).flat_map(|(inequality, direction)| {
        let times = inequality.shortfall(point) / dot(&inequality.slopes, direction);
        let times = [times.ceil(), times.floor(), (times / 2.0).round()].into_iter();
        times.filter(|it| it.is_finite()).map(|times| moved(point, direction, times))
    });
    let best = tries.map(|it| (miss(&it), it)).min_by(|a, b| a.0.total_cmp(&b.0))?;
    (best.0 < miss(point)).then_some(best.1)
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn moved(point: &[f64], direction: &[f64], times: f64) -> Vec<f64> {
    point.iter().zip(direction).map(|(at, along)| at + times * along).collect()
}
