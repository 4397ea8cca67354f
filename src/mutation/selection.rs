//! Which mutants to make: the options of the command line and of a study.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;

use rand::seq::index;
use serde::{Deserialize, Serialize};

use super::pool::Pool;
use super::{Catalogue, Mutant, changed_lines};
use crate::bpel::{self, Process};
use crate::diagnostic::{Diagnostic, Result};
use crate::settings::Settings;
use crate::values;
use crate::xml::Document;

/// The most changes in one mutant.
pub const MAX_ORDER: usize = 16;

#[derive(Clone, Debug, Default, PartialEq, clap::Args, Serialize, Deserialize)]
#[command(next_help_heading = "Choosing mutants", about = None, long_about = None)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Selection {
    /// The operators to use: default, mubpel, gamera, or a TOML file of your own
    #[arg(long, value_name = "NAME|FILE")]
    pub catalogue: Option<String>,
    /// Only these operators, of the catalogue or built in
    #[arg(long, value_name = "CODE,CODE", value_delimiter = ',')]
    pub operators: Vec<String>,
    /// Only changes in or to the activities with these names
    #[arg(long, alias = "activity", value_name = "NAME,NAME", value_delimiter = ',')]
    pub activities: Vec<String>,
    /// Only changes on these lines, such as 12,40-55
    #[arg(long, value_name = "RANGE,RANGE", value_delimiter = ',')]
    pub lines: Vec<Lines>,
    /// Only changes on the lines that this unified diff adds or alters
    #[arg(long, alias = "diff", value_name = "FILE")]
    pub in_diff: Option<PathBuf>,
    /// Only changes on the lines that differ from this git revision
    #[arg(long, value_name = "REVISION")]
    pub since: Option<String>,
    /// Only the mutants with these ids, such as ERR-1-2
    #[arg(long, value_name = "ID,ID", value_delimiter = ',')]
    pub ids: Vec<String>,
    /// A seeded sample: a number of mutants, or a share such as 25%
    #[arg(long, value_name = "N|N%")]
    pub sample: Option<Amount>,
    /// Combine this many changes in each mutant, at random and with no overlap
    #[arg(long, value_name = "N")]
    pub order: Option<usize>,
}

impl Selection {
    /// The chosen operators: of the catalogue named here, else of the one in the settings.
    pub fn catalogue(&self, settings: &Settings) -> Result<Catalogue> {
        let named = match (&self.catalogue, &settings.catalogue) {
            (Some(name), _) => Some(Catalogue::load(name)?),
            (None, Some(name)) => Some(
                Catalogue::load_from(settings.folder(), name.get_ref())
                    .map_err(|error| settings.blame(name, error))?,
            ),
            (None, None) => None,
        };
        Catalogue::choose(named, &self.operators)
    }

    /// The chosen mutants of the chosen catalogue.
    pub fn mutants(
        &self,
        settings: &Settings,
        process: &Process,
        seed: u64,
    ) -> Result<Vec<Mutant>> {
        self.apply(self.catalogue(settings)?.mutants(process)?, &process.document, seed)
    }

    /// Chooses among mutants, such as ready-made ones. They keep their order and their ids.
    pub fn apply(
        &self,
        mutants: Vec<Mutant>,
        original: &Document,
        seed: u64,
    ) -> Result<Vec<Mutant>> {
        let mutants = self.filter(mutants, original)?;
        let wanted = self.sample.map_or(mutants.len(), |sample| sample.of(mutants.len()));
        let mut random = values::rng(seed);
        match self.order {
            Some(order) if order != 1 => {
                Ok(Pool::new(&mutants, original, order)?.sample(wanted, &mut random))
            }
            _ if wanted < mutants.len() => {
                let mut chosen = index::sample(&mut random, mutants.len(), wanted).into_vec();
                chosen.sort_unstable();
                Ok(chosen.into_iter().map(|index| mutants[index].clone()).collect())
            }
            _ => Ok(mutants),
        }
    }

    fn filter(&self, mut mutants: Vec<Mutant>, original: &Document) -> Result<Vec<Mutant>> {
        if !self.ids.is_empty() {
            require("mutant", &self.ids, mutants.iter().map(|mutant| mutant.id.as_str()))?;
            mutants.retain(|mutant| self.ids.iter().any(|id| mutant.id == *id));
        }
        if !self.operators.is_empty() {
            let is_chosen =
                |mutant: &Mutant, code: &str| mutant.operator.eq_ignore_ascii_case(code.trim());
            mutants.retain(|mutant| self.operators.iter().any(|code| is_chosen(mutant, code)));
        }
        if !self.activities.is_empty() {
            let activities = bpel::walk(original.root()).filter(|tag| bpel::is_activity(*tag));
            require(
                "activity",
                &self.activities,
                activities.filter_map(|tag| tag.attribute("name")),
            )?;
            mutants.retain(|mutant| {
                let around =
                    original.tag(mutant.site).lineage().filter(|tag| bpel::is_activity(*tag));
                let mut names = around.filter_map(|activity| activity.attribute("name"));
                names.any(|name| self.activities.iter().any(|chosen| chosen == name))
            });
        }
        if !self.lines.is_empty() {
            mutants.retain(|mutant| self.lines.iter().any(|lines| lines.0.contains(&mutant.line)));
        }
        let in_diff = self.in_diff.iter().map(|path| changed_lines::in_diff(path, original.file()));
        let since =
            self.since.iter().map(|revision| changed_lines::since(revision, original.file()));
        for changed in in_diff.chain(since) {
            let changed = changed?;
            mutants.retain(|mutant| changed.contains(&mutant.line));
        }
        Ok(mutants)
    }
}

fn require<'a>(kind: &str, names: &[String], known: impl Iterator<Item = &'a str>) -> Result<()> {
    let known: Vec<_> = known.collect();
    match names.iter().find(|name| !known.contains(&name.as_str())) {
        Some(name) => {
            Err(Diagnostic::new(format!("there is no {kind} `{name}`")).suggest(name, known))
        }
        None => Ok(()),
    }
}

/// A line, or a range of lines such as `40-55`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct Lines(RangeInclusive<usize>);

impl FromStr for Lines {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first), Ok(last)) if (1..=last).contains(&first) => Ok(Self(first..=last)),
            _ => Err("write a line or a rising range of lines, such as 12 or 40-55"),
        }
    }
}

impl fmt::Display for Lines {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}-{}", self.0.start(), self.0.end())
    }
}

/// A number of mutants, or a share of those that there are.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub enum Amount {
    Count(usize),
    Percent(f64),
}

impl Amount {
    /// A share is rounded up.
    pub fn of(self, total: usize) -> usize {
        match self {
            Self::Count(count) => count,
            Self::Percent(percent) => (percent * total as f64 / 100.0).ceil() as usize,
        }
    }
}

impl FromStr for Amount {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match (text.parse(), text.strip_suffix('%').map(|percent| percent.trim().parse())) {
            (Ok(count @ 1..), _) => Ok(Self::Count(count)),
            (_, Some(Ok(percent))) if percent > 0.0 && percent <= 100.0 => {
                Ok(Self::Percent(percent))
            }
            _ => Err("write a number of mutants from 1, or a share up to 100%"),
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Count(count) => write!(f, "{count}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
        }
    }
}

/// How a file gives [`Lines`] or an [`Amount`].
#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "a whole number, or text in quotes")]
enum Written {
    Number(usize),
    Text(String),
}

macro_rules! written_as_text {
    ($($type:ty),*) => {$(
        impl TryFrom<Written> for $type {
            type Error = &'static str;

            fn try_from(written: Written) -> Result<Self, Self::Error> {
                match written {
                    Written::Number(number) => number.to_string().parse(),
                    Written::Text(text) => text.parse(),
                }
            }
        }

        impl From<$type> for Written {
            fn from(value: $type) -> Self {
                Self::Text(value.to_string())
            }
        }
    )*};
}

written_as_text!(Lines, Amount);
