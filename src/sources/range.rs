//! The values that one input can take.

use itertools::Itertools;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::borders::{self, Border};
use crate::relation::{Datum, Input, Sort};
use crate::schema::TypeId;
use crate::subject::Subject;
use crate::suite::{CLIENT, Test};
use crate::values::{Domain, Rng, Space, Values};
use crate::xml::{Element, Text};

/// Numbers are drawn within this of zero, where the doubles of XPath add and multiply them exactly.
const MAX_MAGNITUDE: f64 = 1e10;
/// How large and awkward the values of the schema get.
const SIZE: usize = 12;
/// How many more items than the schema requires a list may get.
const MAX_EXTRA_ITEMS: u32 = 8;

pub struct Range<'a> {
    pub input: &'a Input,
    /// What the schema and the user's domain allow of it or of its items, if either is known.
    pub space: Option<Space<'a>>,
    /// Its distinct values in the suite, as far as its domain allows them.
    pub seen: Vec<Datum>,
    /// The least and the greatest of those, if they are numbers.
    pub span: Option<(f64, f64)>,
    /// The comparisons in the process that seem to be about it.
    pub borders: Vec<Border>,
    values: Values<'a>,
    keeps_near: bool,
}

impl<'a> Range<'a> {
    pub(super) fn all(subject: &'a Subject, patterns: &[(Test, Vec<Datum>)]) -> Vec<Option<Self>> {
        let (inputs, borders) = (subject.relations.inputs(), borders::of(&subject.process));
        let is_about = |input: &Input, name: &str| {
            input.name == name
                || input.site.as_ref().is_some_and(|site| site.name().local() == name)
        };
        let range = |(index, input): (usize, &'a Input)| {
            let covers = |other: &Input| {
                let sites = other.site.as_ref().zip(input.site.as_ref());
                !other.is_column()
                    && sites.is_some_and(|(it, own)| it == own || own.list().as_ref() == Some(it))
            };
            if input.is_column() && inputs.iter().any(covers) {
                return None;
            }
            let seen = patterns
                .iter()
                .map(|pattern| &pattern.1[index])
                .filter(|it| **it != Datum::Missing);
            let seen = seen.unique_by(|it| it.to_string()).cloned().collect_vec();
            let span = seen.iter().filter_map(Datum::number).minmax().into_option();
            // A value that the process has copied has lost its name, but not its size.
            let could_be = |Border { constant, .. }: &Border| match (constant.as_number(), span) {
                (Some(number), Some((low, high))) => low < number && number <= high,
                _ => seen.contains(&Datum::Text(constant.clone())),
            };
            let own = borders.iter().filter(|(name, border)| {
                is_about(input, name)
                    || (could_be(border) && !inputs.iter().any(|it| is_about(it, name)))
            });
            let borders = own.map(|it| it.1.clone()).unique().collect_vec();
            let aims =
                subject.relations.all().iter().flat_map(|relation| relation.constants(index));
            let hints = borders.iter().map(|border| &border.constant).chain(aims).unique().cloned();
            let partner = input.site.as_ref().map_or(CLIENT, |site| site.partner);
            let values = Values::new(&subject.suite.partners[partner].contracts.schema, hints);
            let ty =
                input.site.as_ref().map(|site| site.ty).filter(|_| input.sort() != Sort::Unknown);
            let space = (ty.is_some() || input.domain.is_some()).then(|| {
                let domain = input.domain.clone().unwrap_or_else(Domain::default);
                values.space_within(ty.unwrap_or(TypeId::ANY_SIMPLE), &domain)
            });
            let mut range =
                Self { input, space, seen: Vec::new(), span, borders, values, keeps_near: false };
            range.seen =
                seen.into_iter().filter(|it| input.domain.is_none() || range.allows(it)).collect();
            (range.space.is_some() || !range.seen.is_empty()).then_some(range)
        };
        inputs.iter().enumerate().map(range).collect()
    }

    pub fn allows(&self, value: &Datum) -> bool {
        let allows = |text: Text| self.space.as_ref().is_none_or(|it| it.allows(&text.as_str()));
        match value {
            Datum::List(list) if self.input.is_list() => {
                list.elements().all(|item| item.depth() > 1 || allows(item.text()))
            }
            other => !self.input.is_list() && other.text().is_some_and(allows),
        }
    }

    /// The least and the greatest number that it may be, where those are of a usual size.
    pub fn limits(&self) -> (Option<f64>, Option<f64>) {
        let ends = self.space.iter().flat_map(Space::boundaries).map(|end| end.to_number());
        let (low, high) =
            ends.filter(|end| end.abs() <= MAX_MAGNITUDE).minmax().into_option().unzip();
        let is_last = |end: f64, step: f64| !self.allows(&Datum::Number(end + step));
        (low.filter(|&low| is_last(low, -1.0)), high.filter(|&high| is_last(high, 1.0)))
    }

    /// How many items it may have, if it is a list.
    pub fn lengths(&self) -> (u32, u32) {
        let site = self.input.site.as_ref();
        let item = site.and_then(|site| site.hops.iter().rfind(|hop| hop.repeats()));
        item.map_or((0, u32::MAX), |item| item.occurs.clone().into_inner())
    }

    /// A number far beyond the suite's, if it may be one.
    pub(super) fn large(&self) -> Option<f64> {
        let large = (100.0 * self.span?.1).max(1e4).round();
        Some(self.limits().1.map_or(large, |high| large.min(high)))
            .filter(|_| self.input.domain.is_none())
    }

    pub(super) fn keep_near(&mut self) {
        self.keeps_near = true;
    }

    /// One of the suite's values, a number among those, or any value of the schema.
    pub fn draw(&self, rng: &mut Rng) -> Datum {
        let drawn = match rng.random_range(0..10) {
            0..2 if !self.seen.is_empty() => None,
            _ if self.input.is_list() => self.list(rng),
            2..5 if self.span.is_some() => self.between(rng),
            _ if self.space.is_none() => self.between(rng),
            _ if self.input.sort() == Sort::Record => self.item(rng).map(Datum::Record),
            _ => self.text(rng).map(|text| self.input.sort().read(text)),
        };
        let plain = || Some(self.input.sort().read(self.space.as_ref()?.plain("text")));
        drawn.or_else(|| self.seen.choose(rng).cloned()).or_else(plain).unwrap_or(Datum::Absent)
    }

    /// A number at an end of its range or at a border, where a rule is likeliest to fail.
    pub(super) fn edge(&self, rng: &mut Rng) -> Option<Datum> {
        let ((low, high), special) = (self.span?, self.space.as_ref()?.special());
        let numbers = special.iter().map(Text::to_number).filter(|it| it.abs() <= self.magnitude());
        let numbers = numbers.chain([low, high]).collect_vec();
        let (least, most) = numbers.iter().minmax().into_option()?;
        let choices = [*least, *most, *numbers.choose(rng)?, *numbers.choose(rng)?];
        choices.choose(rng).copied().map(Datum::Number).filter(|number| self.allows(number))
    }

    /// How far from zero its numbers may be.
    fn magnitude(&self) -> f64 {
        match self.span {
            Some((low, high)) if self.keeps_near => low.abs().max(high.abs()) + 10.0,
            _ => MAX_MAGNITUDE,
        }
    }

    fn between(&self, rng: &mut Rng) -> Option<Datum> {
        let (low, high) = self.span.filter(|(low, high)| (high - low).is_finite())?;
        let is_whole = self.seen.iter().filter_map(Datum::number).all(|it| it.fract() == 0.0);
        let scale = if is_whole { 1.0 } else { 100.0 };
        let number = (rng.random_range(low..=high) * scale).round() / scale;
        Some(Datum::Number(number)).filter(|number| self.allows(number))
    }

    fn text(&self, rng: &mut Rng) -> Option<Text> {
        let size = rng.random_range(0..=SIZE);
        let text = self.space.as_ref()?.random(rng, size);
        let most = self.magnitude();
        let is_usual =
            || Sort::Number.read(text.clone()).number().is_some_and(|it| it.abs() <= most);
        (self.input.sort() != Sort::Number || is_usual()).then_some(text)
    }

    fn item(&self, rng: &mut Rng) -> Option<Element> {
        let site = self.input.site.as_ref()?;
        match self.input.sort() {
            Sort::Record => Some(self.values.random(site.name(), site.ty, rng, SIZE / 3)),
            _ => Some(Element::leaf(site.name(), self.text(rng)?)),
        }
    }

    fn list(&self, rng: &mut Rng) -> Option<Datum> {
        let ((least, most), seen) = (self.lengths(), self.seen.choose(rng).map(Datum::items));
        let length = rng.random_range(least..=most.min(least.saturating_add(MAX_EXTRA_ITEMS)));
        let item = |_| {
            let fresh = rng.random_bool(0.6).then(|| self.item(rng)).flatten();
            fresh.or_else(|| seen.as_ref()?.choose(rng).cloned()).or_else(|| self.item(rng))
        };
        (0..length).map(item).collect::<Option<Vec<_>>>().map(Datum::list)
    }

    /// The simplest value that `keeps` some property of this one, as far as can be found.
    pub fn shrink(&self, value: &Datum, mut keeps: impl FnMut(&Datum) -> bool) -> Datum {
        let (sort, site) = (self.input.sort(), self.input.site.as_ref());
        let simpler =
            |item: &Element, keeps: &mut dyn FnMut(&Element) -> bool| match (&self.space, site) {
                (_, Some(site)) if sort == Sort::Record => self.values.shrink(item, site.ty, keeps),
                (Some(space), _) if item.depth() == 1 => {
                    let leaf = |text: &Text| Element::leaf(item.name(), text.clone());
                    leaf(&space.shrink(&item.text(), |text| keeps(&leaf(text))))
                }
                _ => item.clone(),
            };
        let mut items = value.items();
        let whole = |items: &[Element]| match (value, items) {
            (Datum::Record(_), [record]) => Datum::Record(record.clone()),
            (_, [item]) if !self.input.is_list() => sort.read(item.text()),
            _ => Datum::list(items.iter().cloned()),
        };
        if self.input.is_list() {
            items = crate::values::sublist(items, |fewer| keeps(&whole(fewer)));
        } else if items.is_empty() {
            return value.clone();
        }
        for index in 0..items.len() {
            let mut tried = items.clone();
            items[index] = simpler(&items[index], &mut |item| {
                tried[index] = item.clone();
                keeps(&whole(&tried))
            });
        }
        whole(&items)
    }
}
