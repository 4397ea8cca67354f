//! The texts that one simple type allows.

use std::sync::{Arc, OnceLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::line::{Line, bisect};
use super::strings::{MAX_LENGTH, Sampler, word};
use super::{Domain, Rng};
use crate::schema::{Primitive, Schema, Simple, TypeId, Variety};
use crate::xml::Text;

/// How many random texts are tried against the facets before giving up.
const ATTEMPTS: usize = 200;

/// The texts of a simple type, perhaps within a user's [`Domain`].
pub struct Space<'a> {
    schema: &'a Schema,
    ty: TypeId,
    /// The type with the domain's facets.
    simple: Simple,
    line: Option<Line>,
    /// The type of a list's items, or the members of a union.
    members: Vec<Space<'a>>,
    samplers: Vec<Sampler>,
    hints: Arc<[Text]>,
    special: OnceLock<Vec<Text>>,
    fallback: OnceLock<Option<Text>>,
}

impl<'a> Space<'a> {
    pub(super) fn new(
        schema: &'a Schema,
        ty: TypeId,
        domain: &Domain,
        hints: &Arc<[Text]>,
    ) -> Self {
        let string = || Simple::new(Variety::Atomic(Primitive::String));
        let own = schema[ty].simple.clone().unwrap_or_else(string);
        let simple = domain.narrow(own.clone());
        let member = |&ty: &TypeId| Self::new(schema, ty, &Domain::default(), hints);
        let (line, members) = match &simple.variety {
            Variety::Atomic(kind) => {
                (Line::new(*kind, [&own.facets, &simple.facets], hints), vec![])
            }
            Variety::List(item) => (None, vec![member(item)]),
            Variety::Union(members) => (None, members.iter().map(member).collect()),
        };
        let samplers = simple.facets.patterns.iter().cloned().map(Sampler::new).collect();
        let (hints, special, fallback) = (hints.clone(), OnceLock::new(), OnceLock::new());
        Self { schema, ty, simple, line, members, samplers, hints, special, fallback }
    }

    pub fn allows(&self, text: &str) -> bool {
        self.schema.validate_simple(text, &self.simple).is_ok()
            && self.schema.validate_text(text, self.ty).is_ok()
    }

    /// Whether its values lie on a line: numbers, dates and durations.
    pub fn is_ordered(&self) -> bool {
        self.line.is_some() && self.simple.facets.enumeration.is_empty()
    }

    /// Whether no value at all can be found, as when a domain contradicts its type.
    pub fn is_empty(&self) -> bool {
        !self.allows(&self.plain("text").as_str())
    }

    /// Every value, if it is a boolean or an enumeration.
    pub fn all(&self) -> Option<Vec<Text>> {
        match (&*self.simple.facets.enumeration, &self.simple.variety) {
            ([], Variety::Atomic(Primitive::Boolean)) => {
                let spellings = [["true", "1"], ["false", "0"]].into_iter();
                let first = |pair: [&'static str; 2]| pair.into_iter().find(|it| self.allows(it));
                Some(spellings.filter_map(first).map(Text::from).collect())
            }
            ([], _) => None,
            (listed, _) => Some(self.allowed(listed.iter().cloned())),
        }
    }

    /// A readable value. A string is the label, such as its element's name, where that is allowed.
    pub fn plain(&self, label: &str) -> Text {
        let natural = match (&self.line, &self.simple.variety) {
            _ if !self.simple.facets.enumeration.is_empty() => {
                self.simple.facets.enumeration[0].clone()
            }
            (Some(line), _) => line.spell(line.clamp(line.unit() * self.is_number() as i128)),
            (_, Variety::Atomic(_)) => self.fitted(label),
            (_, Variety::List(_)) => {
                vec![self.members[0].plain(label); self.length_near(1)].iter().join(" ")
            }
            (_, Variety::Union(_)) => {
                self.members.iter().take(1).map(|it| it.plain(label)).join("")
            }
        };
        if self.allows(&natural) {
            return natural.into();
        }
        let fallback = self.fallback.get_or_init(|| {
            let rng = &mut super::rng(0);
            let found = (0..8).map_while(|_| self.search(rng, 2));
            found.min_by_key(|text| (text.is_empty(), text.as_str().len()))
        });
        fallback.clone().unwrap_or_else(|| natural.into())
    }

    /// A value that grows with the size. One in three is a [`special`](Self::special) one.
    pub fn random(&self, rng: &mut Rng, size: usize) -> Text {
        match self.special().choose(rng) {
            Some(special) if rng.random_ratio(1, 3) => special.clone(),
            _ => self.search(rng, size).unwrap_or_else(|| self.plain("text")),
        }
    }

    /// The allowed hints with their neighbours, then the [`boundaries`](Self::boundaries).
    pub fn special(&self) -> &[Text] {
        self.special.get_or_init(|| {
            let hinted = self.hints.iter().flat_map(|hint| self.around(hint));
            hinted.chain(self.boundaries()).unique().collect()
        })
    }

    /// The values at the ends of its range or length, and those around zero.
    pub fn boundaries(&self) -> Vec<Text> {
        let facets = &self.simple.facets;
        self.all().unwrap_or_else(|| match (&self.line, &self.simple.variety) {
            (Some(line), _) => {
                let points = line.ends().flat_map(|end| [end, end - 1, end + 1]);
                let points = points.chain([0, line.unit(), -line.unit()]);
                self.allowed(points.map(|point| line.spell(point)))
            }
            (_, Variety::Union(_)) => {
                let all = self.members.iter().flat_map(Self::boundaries);
                self.allowed(all.map(|text| text.to_string()))
            }
            _ => {
                let lengths = std::iter::once(facets.min_length).chain(facets.max_length);
                let lengths = lengths.filter(|&length| length <= MAX_LENGTH);
                self.allowed(lengths.map(|length| self.of_length(&mut super::rng(0), length, 0)))
            }
        })
    }

    /// Those allowed of the value, the nearest value either side, and one more and one less.
    pub fn around(&self, text: &Text) -> Vec<Text> {
        let written = text.to_string();
        let near = match &self.line {
            Some(line) => (line.point(&written).into_iter())
                .flat_map(|at| [at, at + 1, at - 1, at + line.unit(), at - line.unit()])
                .map(|point| line.spell(point))
                .collect(),
            None if self.all().is_some() => {
                return self.all().into_iter().flatten().filter(|it| it == text).collect();
            }
            None => text.as_number().map_or(vec![], |it| {
                vec![Text::from(it + 1.0).to_string(), Text::from(it - 1.0).to_string()]
            }),
        };
        self.allowed(std::iter::once(written).chain(near))
    }

    /// Between an ordered value that `holds` and one that does not, the two neighbours that do and
    /// do not, in that order.
    pub fn border(
        &self,
        inside: &Text,
        outside: &Text,
        mut holds: impl FnMut(&Text) -> bool,
    ) -> Option<(Text, Text)> {
        let line = self.line.as_ref().filter(|_| self.is_ordered())?;
        let (from, to) = (line.point(&inside.as_str())?, line.point(&outside.as_str())?);
        let mut found = (inside.clone(), outside.clone());
        bisect(from, to, |point| {
            let text = Text::from(line.spell(point));
            let is_allowed = self.allows(&text.as_str());
            let is_inside = is_allowed && holds(&text);
            if is_allowed {
                *(if is_inside { &mut found.0 } else { &mut found.1 }) = text;
            }
            is_inside
        });
        Some(found)
    }

    /// The simplest allowed value that `keeps` some property of this one, as far as can be found.
    pub fn shrink(&self, text: &Text, mut keeps: impl FnMut(&Text) -> bool) -> Text {
        if let Some(all) = self.all() {
            let simpler = all.into_iter().take_while(|listed| listed != text).find(&mut keeps);
            return simpler.unwrap_or_else(|| text.clone());
        }
        let mut accept = |smaller: &Text| self.allows(&smaller.as_str()) && keeps(smaller);
        if let Some(line) = &self.line {
            let origin = Text::from(line.spell(line.clamp(0)));
            if origin == *text || accept(&origin) {
                return origin;
            }
            return self.border(text, &origin, keeps).map_or_else(|| text.clone(), |it| it.0);
        }
        let plain = self.plain("a");
        let written = text.as_str();
        let is_simpler = (plain.as_str().len(), plain.as_str()) < (written.len(), written.clone());
        let start = if is_simpler && accept(&plain) { plain.as_str() } else { written };
        let (pieces, glue): (Vec<&str>, _) = match self.simple.variety {
            Variety::List(_) => (start.split_whitespace().collect(), " "),
            _ => (start.split_inclusive(|_| true).collect(), ""),
        };
        super::shrink::sublist(pieces, |rest| accept(&rest.join(glue).into())).join(glue).into()
    }

    fn is_number(&self) -> bool {
        matches!(self.simple.variety, Variety::Atomic(primitive) if primitive.is_numeric())
    }

    fn allowed(&self, texts: impl Iterator<Item = String>) -> Vec<Text> {
        texts.unique().filter(|text| self.allows(text)).map(Text::from).collect()
    }

    fn search(&self, rng: &mut Rng, size: usize) -> Option<Text> {
        let mut guesses = (0..ATTEMPTS).map(|attempt| self.guess(rng, size, attempt));
        guesses.find(|guess| self.allows(guess)).map(Text::from)
    }

    /// A text that obeys some of the facets.
    fn guess(&self, rng: &mut Rng, size: usize, attempt: usize) -> String {
        if let Some(listed) = self.simple.facets.enumeration.choose(rng) {
            return listed.clone();
        }
        let sampler = self.samplers.choose(rng).filter(|_| !attempt.is_multiple_of(4));
        if let Some(sample) = sampler.and_then(|sampler| sampler.sample(rng, attempt)) {
            return sample;
        }
        match (&self.line, &self.simple.variety) {
            (Some(line), _) => line.spell(line.random(rng, size)),
            (_, Variety::Atomic(Primitive::Boolean)) => rng.random::<bool>().to_string(),
            (_, Variety::Union(_)) => self
                .members
                .choose(rng)
                .map(|it| it.random(rng, size))
                .unwrap_or_default()
                .to_string(),
            _ => {
                let length = self.length_near(rng.random_range(1..=3 + size / 2));
                self.of_length(rng, length, size)
            }
        }
    }

    fn length_near(&self, length: usize) -> usize {
        let facets = &self.simple.facets;
        length.min(facets.max_length.unwrap_or(length)).max(facets.min_length).min(MAX_LENGTH)
    }

    fn of_length(&self, rng: &mut Rng, length: usize, size: usize) -> String {
        match self.simple.variety {
            Variety::List(_) => (0..length).map(|_| self.members[0].random(rng, size)).join(" "),
            Variety::Atomic(Primitive::String) => word(rng, length, size),
            _ => self.fitted(&word(rng, length, 0)),
        }
    }

    /// The word, repeated or cut to an allowed length, as a value that is not on a line.
    fn fitted(&self, word: &str) -> String {
        let word = match self.simple.variety {
            Variety::Atomic(Primitive::Boolean) => return "true".into(),
            Variety::Atomic(Primitive::AnyUri) => format!("urn:example:{word}"),
            _ => word.into(),
        };
        let length = self.length_near(word.chars().count());
        let bytes = || word.bytes().cycle().take(length);
        match self.simple.variety {
            Variety::Atomic(Primitive::HexBinary) => bytes().map(|it| format!("{it:02X}")).join(""),
            Variety::Atomic(Primitive::Base64Binary) => {
                BASE64_STANDARD.encode(bytes().collect_vec())
            }
            _ => word.chars().cycle().take(length).collect(),
        }
    }
}
