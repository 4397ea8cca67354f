//! Guesses invariants from the values that terms took.

use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;

use super::inputs::Trial;
use super::terms::{self, Kind, Term};
use super::watch::{GIVEN, Gauges, Point, Watch};
use crate::bpel;
use crate::relation::Datum;
use crate::results::Invariant;
use crate::xml::{Tag, Text, format_number};
use crate::xpath::syntax::{Op, literal};

/// How many runs must come to a point, and how many must reach a bound or show a member of a set.
const MIN_RUNS: usize = 20;
const MIN_HITS: usize = 5;
const MAX_SET: usize = 4;
/// How many passes of one run through a point are learnt from.
const MAX_PASSES: u8 = 4;
/// A sum, a difference or a product is sought among this many terms.
const MAX_OPERANDS: usize = 16;

/// The values of a term, a row for each time that a run came to the point.
struct Column {
    term: Term,
    texts: Vec<Text>,
    /// Empty unless they are all finite numbers.
    numbers: Vec<f64>,
}

impl Column {
    fn new(term: Term, texts: Vec<Text>) -> Self {
        let is_numeric = matches!(term.kind, Kind::Number(..) | Kind::Count(..));
        let numbers = texts
            .iter()
            .map(|text| Some(text.to_number()).filter(|it| is_numeric && it.is_finite()));
        Self { numbers: numbers.collect::<Option<_>>().unwrap_or_default(), term, texts }
    }

    fn extremes(&self) -> Option<(f64, f64)> {
        self.numbers.iter().copied().minmax().into_option()
    }

    fn varies(&self) -> bool {
        !self.texts.iter().all_equal()
    }
}

pub fn guess(watch: &Watch, trials: &[Trial]) -> Vec<Invariant> {
    let points = watch.points().collect_vec();
    let terms: Vec<_> = points.par_iter().map(|(point, _)| terms::at(watch, *point)).collect();
    let (mut gauges, mut count) = (Gauges::default(), 0);
    let mut places = Vec::new();
    for ((point, name), terms) in points.into_iter().zip(terms) {
        let mut numbered = Vec::new();
        for (gauge, term) in
            terms.into_iter().filter_map(|it| Some((watch.gauge(&it.text, Some(point))?, it)))
        {
            gauges.add(point, count, gauge);
            numbered.push((count, term));
            count += 1;
        }
        places.push((point, name, numbered));
    }
    // For each term, the trial and the value of each reading.
    let mut readings = vec![Vec::new(); count];
    for (index, trial) in trials.iter().enumerate() {
        let mut passes = vec![0; count];
        watch.observe(&watch.stage(trial), &trial.values, &gauges, &mut |term, value| {
            if passes[term] < MAX_PASSES {
                passes[term] += 1;
                readings[term].push((index, value));
            }
        });
    }
    let constants = constants(watch);
    let at_place = |(point, at, terms): (Point, String, Vec<(usize, Term)>)| {
        let rows =
            terms.first().map_or(vec![], |it| readings[it.0].iter().map(|it| it.0).collect());
        if rows.iter().dedup().count() < MIN_RUNS {
            return Vec::new();
        }
        let column = |(number, term): (usize, Term)| {
            Some(Column::new(
                term,
                readings[number].iter().map(|it| it.1.clone()).collect::<Option<_>>()?,
            ))
        };
        let tag = watch.tag(point.activity);
        let (everywhere, mut columns): (Vec<_>, Vec<_>) =
            input_columns(watch, tag, trials, &rows).unzip();
        columns.extend(terms.into_iter().filter_map(column));
        let texts = Table { columns, everywhere, constants: &constants }.invariants().into_iter();
        texts
            .map(|text| Invariant {
                at: at.clone(),
                text,
                line: tag.line(),
                support: 0,
                broken_by: 0,
            })
            .collect()
    };
    places.into_par_iter().flat_map_iter(at_place).collect()
}

/// Each simple input and the length of each list: in all the trials, and in those of these rows.
fn input_columns(
    watch: &Watch,
    at: Tag,
    trials: &[Trial],
    rows: &[usize],
) -> impl Iterator<Item = (Column, Column)> {
    watch.inputs.iter().enumerate().filter_map(move |(input, name)| {
        let name = format!("${}{name}", if watch.operand(at, name).is_some() { GIVEN } else { "" });
        let (text, kind) = match trials.first()?.values[input] {
            Datum::List(_) => (format!("count({name})"), Kind::Count(0.0, f64::MAX)),
            Datum::Boolean(_) => (format!("string({name})"), Kind::Text(2)),
            Datum::Number(_) => (name, Kind::Number(f64::MIN, f64::MAX)),
            _ => (name, Kind::Text(usize::MAX)),
        };
        let value = |trial: &Trial| match &trial.values[input] {
            Datum::List(list) => Some(Text::from(list.elements().count() as f64)),
            simple => simple.text(),
        };
        let (all, term) = (
            trials.iter().map(value).collect::<Option<Vec<_>>>()?,
            Term { text, kind, is_focus: false },
        );
        let here = Column::new(term.clone(), rows.iter().map(|&row| all[row].clone()).collect());
        Some((Column::new(term, all), here))
    })
}

/// The numbers in the process's expressions, and zero. Any other bound is likely to be chance.
fn constants(watch: &Watch) -> Vec<f64> {
    let tags = bpel::walk(watch.program.process.root()).filter(|tag| bpel::holds_expression(*tag));
    let expressions = tags.filter_map(|tag| bpel::expression(tag).ok()).collect_vec();
    let numbers =
        expressions.iter().flat_map(|it| it.walk()).filter_map(|it| it.constant()?.as_number());
    numbers.chain([0.0]).sorted_by(f64::total_cmp).dedup().collect()
}

struct Table<'a> {
    /// The inputs, then the other terms, with those in focus last.
    columns: Vec<Column>,
    /// The inputs in all the trials. What holds there too says nothing about the process.
    everywhere: Vec<Column>,
    constants: &'a [f64],
}

impl Table<'_> {
    /// Of terms that are equal only the first is related to others, and one that is a function of
    /// others gets nothing more.
    fn invariants(&self) -> Vec<String> {
        let (mut found, mut leaders) = (Vec::new(), Vec::<usize>::new());
        for (index, column) in self.columns.iter().enumerate() {
            let (Term { text, kind, is_focus }, first) = (&column.term, &column.texts[0]);
            let twin = (0..index).find(|&it| self.columns[it].texts == column.texts);
            let input = twin.and_then(|twin| self.everywhere.get(twin));
            match kind {
                Kind::Ascends | Kind::Descends => {
                    let other = if *kind == Kind::Ascends { index + 1 } else { index - 1 };
                    let is_sorted =
                        |column: &Column| column.texts.iter().all(|it| *it == Text::from(true));
                    let is_news =
                        is_sorted(column) && !self.columns.get(other).is_some_and(is_sorted);
                    found.extend((*is_focus && is_news).then(|| text.clone()));
                    continue;
                }
                _ if !is_focus => {}
                _ if !column.varies() && input.is_none_or(Column::varies) => {
                    found.extend(
                        (*kind != Kind::Text(1)).then(|| format!("{text} = {}", literal(first))),
                    );
                }
                _ if twin.is_some() => {
                    found.extend(
                        twin.map(|twin| format!("{text} = {}", self.columns[twin].term.text)),
                    );
                    found.extend(
                        input.into_iter().flat_map(|input| self.limits(column, Some(input))),
                    );
                }
                _ => {
                    let others = leaders
                        .iter()
                        .map(|&it| &self.columns[it])
                        .filter(|it| !it.numbers.is_empty());
                    let others = others.filter(|_| !column.numbers.is_empty()).collect_vec();
                    match formula(column, &others) {
                        Some(formula) => found.push(format!("{text} = {formula}")),
                        None => {
                            found.extend(self.limits(column, None));
                            found.extend(others.iter().filter_map(|other| order(column, other)));
                        }
                    }
                }
            }
            leaders.extend((twin.is_none() && column.varies()).then_some(index));
        }
        found
    }

    /// A small set or bounds, where they say more than the schema and than the input that it copies.
    fn limits(&self, column: &Column, input: Option<&Column>) -> Vec<String> {
        let Term { text, kind, .. } = &column.term;
        let (least, most) = match *kind {
            Kind::Number(least, most) | Kind::Count(least, most) => (least, most),
            _ => (f64::MIN, f64::MAX),
        };
        let mut set = column.texts.iter().unique().take(MAX_SET + 1).collect_vec();
        let allowed = match *kind {
            Kind::Text(values) => values,
            _ => (most - least + 1.0) as usize,
        };
        let allowed = input.map_or(allowed, |it| it.texts.iter().unique().take(allowed).count());
        let is_common =
            |value: &&Text| column.texts.iter().filter(|it| it == value).count() >= MIN_HITS;
        if set.len() <= MAX_SET && set.iter().all(is_common) {
            set.sort_by(|a, b| {
                a.to_number().total_cmp(&b.to_number()).then_with(|| a.as_str().cmp(&b.as_str()))
            });
            let members = set.iter().map(|value| format!("{text} = {}", literal(value)));
            return Vec::from_iter(
                (set.len() < allowed).then(|| members.format(" or ").to_string()),
            );
        }
        let Some((low, high)) = column.extremes() else { return Vec::new() };
        let (least, most) = input.and_then(Column::extremes).unwrap_or((least, most));
        // The ends of what is generated are not the process's doing.
        let is_generated =
            self.everywhere.iter().any(|it| it.extremes().is_some_and(|it| it.1 == high));
        let bound = |end: f64, side: f64, symbol: &str| {
            let near =
                self.constants.iter().filter(|&&it| (0.0..=1.0).contains(&((it - end) * side)));
            let constant = near.min_by(|a, b| (*a * side).total_cmp(&(*b * side)))?;
            let hits = column.numbers.iter().filter(|&&it| (constant - it).abs() <= 1.0).count();
            let or_equal = if *constant == end { "=" } else { "" };
            (hits >= MIN_HITS)
                .then(|| format!("{text} {symbol}{or_equal} {}", format_number(*constant)))
        };
        let lower = bound(low, -1.0, ">").filter(|_| low > least);
        lower
            .into_iter()
            .chain(bound(high, 1.0, "<").filter(|_| high < most && !is_generated))
            .collect()
    }
}

/// The column as a linear function of another, or as the sum, difference or product of two.
fn formula(column: &Column, others: &[&Column]) -> Option<String> {
    // A line goes through any two points.
    column.texts.iter().unique().nth(2)?;
    let ys = &column.numbers;
    let linear = |other: &&Column| {
        let xs = &other.numbers;
        let second = xs.iter().position(|&x| x != xs[0])?;
        let round = |number: f64| (number * 1e4).round() / 1e4;
        let slope = round((ys[second] - ys[0]) / (xs[second] - xs[0]));
        let offset = round(ys[0] - slope * xs[0]);
        xs.iter().zip(ys).all(|(x, y)| slope * x + offset == *y).then(|| {
            let slope =
                if slope == 1.0 { String::new() } else { format!("{} * ", format_number(slope)) };
            let sign = if offset < 0.0 { '-' } else { '+' };
            let offset = if offset == 0.0 {
                String::new()
            } else {
                format!(" {sign} {}", format_number(offset.abs()))
            };
            format!("{slope}{}{offset}", other.term.text)
        })
    };
    let operands = &others[others.len().saturating_sub(MAX_OPERANDS)..];
    let mut pairs = itertools::iproduct!([Op::Add, Op::Subtract, Op::Multiply], operands, operands);
    let binary = |(op, left, right): (Op, &&Column, &&Column)| {
        let mut rows = itertools::izip!(&left.numbers, &right.numbers, ys);
        let holds = rows.all(|(left, right, y)| op.calculate(*left, *right) == *y);
        holds.then(|| format!("{} {} {}", left.term.text, op.symbol(), right.term.text))
    };
    others.iter().rev().find_map(linear).or_else(|| pairs.find_map(binary))
}

/// An order that is tight, and does not follow from the ranges of the two.
fn order(column: &Column, other: &Column) -> Option<String> {
    let ((low, high), (other_low, other_high)) = (column.extremes()?, other.extremes()?);
    let gaps = column.numbers.iter().zip(&other.numbers).map(|(own, other)| own - other);
    let (least, most) = gaps.clone().minmax().into_option()?;
    let symbol = match (least, most) {
        _ if high <= other_low || other_high <= low => return None,
        (0.0, _) => ">=",
        (_, 0.0) => "<=",
        (0.0.., _) => ">",
        (_, ..0.0) => "<",
        _ => return None,
    };
    // Two values that meet only at their least say little of each other.
    let close = gaps.zip(&column.texts).filter(|(gap, _)| gap.abs() <= 1.0).map(|it| it.1);
    let is_tight = close.unique().nth(2).is_some();
    is_tight.then(|| format!("{} {symbol} {}", column.term.text, other.term.text))
}

/// Drops an invariant before an activity if it is already stated at a point on every way there.
pub fn drop_inherited(invariants: &mut Vec<Invariant>, watch: &Watch) {
    let points: HashMap<_, _> = watch.points().map(|(point, name)| (name, point)).collect();
    let stated = invariants.iter().map(|it| (it.text.clone(), points[&it.at])).into_group_map();
    invariants.retain(|invariant| {
        let point = points[&invariant.at];
        let tag = watch.tag(point.activity);
        let precedes = |earlier: &Point| {
            let other = watch.tag(earlier.activity);
            let sequence = other.parent().filter(|parent| parent.local() == "sequence");
            let is_within = |outer: Tag| tag.ancestors().any(|it| it == outer);
            let is_earlier =
                sequence.is_some_and(is_within) && other.span().end <= tag.span().start;
            is_earlier || (!earlier.is_after && is_within(other))
        };
        point.is_after || !stated[&invariant.text].iter().any(precedes)
    });
}
