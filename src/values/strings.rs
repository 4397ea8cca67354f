//! Random strings: words, and strings that match a pattern.

use std::sync::{Arc, OnceLock};

use rand::RngExt;
use rand::seq::IndexedRandom;
use regex::Regex;

use super::Rng;
use crate::schema::Pattern;

/// The longest string that is made.
pub(super) const MAX_LENGTH: usize = 10_000;
/// From this size on, words may hold characters that careless software mishandles.
const AWKWARD_FROM: usize = 16;
const AWKWARD: [char; 10] = [' ', '&', '<', '\'', '"', ',', 'A', '7', 'é', '漢'];
/// How many more times than its least an open-ended repetition occurs, in each sampler.
const REPEATS: [u32; 3] = [3, 12, 100];

pub(super) fn word(rng: &mut Rng, length: usize, size: usize) -> String {
    let character = |_| match AWKWARD.choose(rng) {
        Some(&awkward) if size >= AWKWARD_FROM && rng.random_ratio(1, 12) => awkward,
        _ => rng.random_range('a'..='z'),
    };
    (0..length).map(character).collect()
}

/// Draws strings that match a pattern, of letters and digits where the pattern has the choice.
#[derive(Debug)]
pub(super) struct Sampler {
    pattern: Arc<Pattern>,
    compiled: OnceLock<Vec<rand_regex::Regex>>,
}

impl Sampler {
    pub fn new(pattern: Arc<Pattern>) -> Self {
        Self { pattern, compiled: OnceLock::new() }
    }

    /// Later attempts draw longer strings, for the sake of length facets.
    pub fn sample(&self, rng: &mut Rng, attempt: usize) -> Option<String> {
        let compiled = self.compiled.get_or_init(|| self.compile().unwrap_or_default());
        let reach = compiled.len().min(1 + attempt / 4);
        compiled[..reach].choose(rng).map(|regex| rng.sample(regex))
    }

    fn compile(&self) -> Option<Vec<rand_regex::Regex>> {
        let source = self.pattern.translate(readable).filter(|_| self.pattern.is_usable())?;
        let compile = |repeats| rand_regex::Regex::compile(&source, repeats).ok();
        let all = REPEATS.into_iter().map_while(compile);
        Some(all.take_while(|regex| regex.capacity() <= 100 * MAX_LENGTH).collect())
    }
}

/// The most readable part of a character class.
fn readable(class: &str) -> String {
    let printable: String = (' '..='~').collect();
    let parts = ["a-zA-Z0-9", "!-~", r"\x20"].map(|part| format!("[{class}&&{part}]"));
    let is_inhabited = |part: &String| Regex::new(part).is_ok_and(|it| it.is_match(&printable));
    parts.into_iter().find(is_inhabited).unwrap_or_else(|| class.into())
}
