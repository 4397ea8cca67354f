//! Proposes relations from what the process does.
//!
//! Each of some [`changes`] is tried on many sources. [`rules`] finds the [`effects`] that always
//! followed, and under what conditions. The candidate that reveals most further mutants is then
//! attacked with fresh sources, and kept if it stands, until none adds anything.

mod changes;
mod effects;
mod rules;

use std::cmp::Reverse;
use std::path::Path;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rayon::prelude::*;
use toml::{Table, Value};

use self::changes::Change;
use self::effects::Effect;
use self::rules::Evidence;
use super::draft::{Draft, entry};
use super::rank::detections;
use crate::analysis::{Analyst, Options};
use crate::baseline::{Baseline, with_history};
use crate::diagnostic::Result;
use crate::mutation::Mutant;
use crate::relation::{Member, Verdict};
use crate::results::{FORMAT, Status, Suggestion, Suggestions};
use crate::runner::Embedded;
use crate::sources::{Generator, stream};
use crate::subject::Subject;
use crate::suite::Test;

const MAX_CHANGES: usize = 80;
const MAX_CANDIDATES: usize = 120;
/// Each change is tried on at most this many of the suite's tests, and as many generated ones.
const SAMPLE: usize = 400;
/// About how many follow-ups the mutants are run on.
const MAX_FOLLOW_UPS: usize = 4000;

#[derive(Clone, Copy, clap::Args)]
pub struct Effort {
    /// The most relations to keep
    #[arg(long, value_name = "N", default_value_t = Self::default().keep)]
    pub keep: usize,
    /// How many generated sources each relation must withstand
    #[arg(long, value_name = "N", default_value_t = Self::default().attempts)]
    pub attempts: u32,
}

impl Default for Effort {
    fn default() -> Self {
        Self { keep: 12, attempts: 10_000 }
    }
}

struct Candidate {
    change: Change,
    when: Vec<String>,
    effects: Vec<Effect>,
}

impl Candidate {
    fn suggestion(&self, name: String, subject: &Subject) -> Suggestion {
        let input = |index: usize| subject.relations.inputs()[index].name.clone();
        let expect = self.effects.iter().map(|effect| &effect.clause).join(" and ");
        Suggestion {
            name,
            change: self.change.class.into(),
            effects: self.effects.iter().map(|effect| effect.kind.into()).unique().collect(),
            when: Some(self.when.join(" and ")).filter(|when| !when.is_empty()),
            follow_up: self.change.values.iter().map(|it| (input(it.0), it.1.clone())).collect(),
            expect: if expect.is_empty() { "true()".into() } else { expect },
            groups: 0,
            reveals: 0,
            adds: 0,
        }
    }
}

/// The suggestions, and the text of settings that hold them, for a file in `folder`.
pub fn suggest(
    subject: &Subject,
    runner: &Embedded,
    mutants: &[Mutant],
    effort: Effort,
    seed: u64,
    folder: &Path,
) -> Result<(Suggestions, String)> {
    let tests = with_history(subject.suite.tests()?, subject, runner)?;
    let mut draft = Draft::new(subject)?;
    draft.table.retain(|key, _| !["relation", "depth", "generated"].contains(&key));
    draft.name_inputs(&spread(&tests, SAMPLE));
    let outputs =
        spread(&tests, SAMPLE).iter().map(|it| runner.run(it).output().clone()).collect_vec();
    draft.name_outputs(&outputs);
    let named = draft.load("")?;
    let (changes, candidates) = propose(&draft, &named, &tests, runner, seed)?;
    let describe = |(index, it): (usize, &Candidate)| it.suggestion(index.to_string(), &named);
    let described = candidates.iter().enumerate().map(describe).collect_vec();
    let trying = draft.load(&described.iter().map(relation_text).join(""))?;

    // The tests are among those that the candidates were found on, so every group is satisfied.
    let sample = spread(&spread(&tests, SAMPLE), MAX_FOLLOW_UPS / candidates.len().max(1));
    let sampled = sample.len();
    let baseline = Baseline::planned(sample, Vec::new(), &trying, runner, seed)?;
    let options = Options { seed, ..Options::default() };
    let results = Analyst::new(&trying, &runner.program, runner, &baseline, &options)?
        .judge(mutants, &|_| {})?;
    let reveals = detections(trying.relations.all(), &results);

    let generator = Generator::new(&trying, &tests, runner)?;
    let own = run_all(&generator, &trying, &tests)?;
    let (mut kept, mut revealed, mut refuted) = (Vec::<Suggestion>::new(), FixedBitSet::new(), 0);
    let mut left = (0..candidates.len()).collect_vec();
    while kept.len() < effort.keep {
        let adds = |index: usize| reveals[index].difference_count(&revealed);
        let merit = |&&index: &&usize| {
            let is_familiar = kept.iter().any(|it| it.change == described[index].change);
            (Reverse(adds(index)), is_familiar, candidates[index].when.len())
        };
        let Some(best) = left.iter().position_min_by_key(merit).map(|at| left.remove(at)) else {
            break;
        };
        if adds(best) == 0 {
            break;
        }
        let Some(groups) = attack(&generator, best, &own, effort.attempts, seed)? else {
            refuted += 1;
            continue;
        };
        let stem = &candidates[best].change.name;
        let mut names =
            [stem.clone()].into_iter().chain((2..).map(|it| format!("{stem}-case-{it}")));
        let name = names.find(|name| kept.iter().all(|it| it.name != *name)).unwrap_or_default();
        let (reveals_all, adds) = (reveals[best].count_ones(..), adds(best));
        kept.push(Suggestion {
            name,
            groups,
            reveals: reveals_all,
            adds,
            ..described[best].clone()
        });
        revealed.union_with(&reveals[best]);
    }
    let suggestions = Suggestions {
        format: FORMAT,
        changes,
        candidates: candidates.len(),
        refuted,
        mutants: results
            .iter()
            .filter(|it| matches!(it.status, Status::Killed | Status::Alive))
            .count(),
        tests: sampled,
        relations: kept,
    };
    let text = settings_text(draft, &suggestions, folder);
    Ok((suggestions, text))
}

/// At most about this many tests, from all over the suite and from each of its cases.
fn spread(tests: &[Test], most: usize) -> Vec<Test> {
    let firsts = tests.iter().unique_by(|test| test.case_name()).take(most);
    let others = tests.iter().step_by(tests.len().div_ceil(most.max(1)).max(1));
    firsts.chain(others).unique_by(|test| test.name()).cloned().collect()
}

fn run_all<'a>(
    generator: &Generator<'a>,
    subject: &Subject,
    tests: &[Test],
) -> Result<Vec<Member<'a>>> {
    let run = |test: &Test| generator.run(subject.relations.prepare(test.clone())).transpose();
    tests.par_iter().filter_map(run).collect()
}

/// How many changes were tried, and the relations that held of every group.
fn propose(
    draft: &Draft,
    named: &Subject,
    tests: &[Test],
    runner: &Embedded,
    seed: u64,
) -> Result<(usize, Vec<Candidate>)> {
    let ranges = Generator::new(named, tests, runner)?.ranges;
    let ranges =
        ranges.iter().enumerate().filter_map(|(at, it)| Some((at, it.as_ref()?))).collect_vec();
    let changes = changes::all(&ranges).into_iter().take(MAX_CHANGES).collect_vec();
    let bare = |(index, change): (usize, &Change)| {
        let candidate =
            Candidate { change: change.clone(), when: change.guards.clone(), effects: Vec::new() };
        relation_text(&candidate.suggestion(index.to_string(), named))
    };
    let subject = &draft.load(&changes.iter().enumerate().map(bare).join(""))?;
    let generator = Generator::new(subject, tests, runner)?;
    let own = run_all(&generator, subject, &spread(tests, SAMPLE))?;
    let draw = |index| generator.draw(None, "generated", &mut stream(!seed, index)).transpose();
    let drawn: Vec<_> = (0..SAMPLE).into_par_iter().filter_map(draw).collect::<Result<_>>()?;
    // An output that always equals an earlier one needs no clause of its own.
    let column = |output: usize| {
        own.iter().chain(&drawn).map(|it| it.observed.0[output].to_string()).collect_vec()
    };
    let outputs = (0..subject.relations.outputs().len()).unique_by(|&it| column(it)).collect_vec();
    let of_change = |(index, change): (usize, &Change)| {
        let [own, drawn] = [&own, &drawn].map(|sources| {
            let trials =
                sources.iter().map(|source| generator.attempt(index, [source.clone()], seed));
            trials
                .flatten_ok()
                .filter_ok(|trial| trial.verdict().is_some())
                .collect::<Result<Vec<_>>>()
        });
        let mut trials = own?;
        let own = trials.len();
        trials.extend(drawn?);
        Ok(Evidence { subject, index, change, ranges: &ranges, trials: &trials, own }
            .candidates(&outputs))
    };
    let found: Vec<Vec<_>> =
        changes.par_iter().enumerate().map(of_change).collect::<Result<_>>()?;
    let ranked =
        found.into_iter().flat_map(|it| it.into_iter().enumerate()).sorted_by_key(|it| it.0);
    Ok((changes.len(), ranked.take(MAX_CANDIDATES).map(|it| it.1).collect()))
}

/// How many groups a relation held in, on the suite's tests and on fresh ones; none if one failed.
fn attack(
    generator: &Generator,
    relation: usize,
    own: &[Member],
    attempts: u32,
    seed: u64,
) -> Result<Option<usize>> {
    let verdict = |index: usize| {
        let source = match own.get(index) {
            Some(source) => Some(source.clone()),
            None => generator.draw(
                Some(relation),
                "generated",
                &mut stream(seed ^ relation as u64, index),
            )?,
        };
        let Some(source) = source else { return Ok(None) };
        Ok(generator.attempt(relation, [source], seed ^ index as u64)?.and_then(|it| it.verdict()))
    };
    let count = |index| match verdict(index) {
        Ok(None) => Ok(0),
        Ok(Some(Verdict::Satisfied)) => Ok(1),
        Ok(Some(_)) => Err(None),
        Err(error) => Err(Some(error)),
    };
    match (0..own.len() + attempts as usize).into_par_iter().map(count).sum() {
        Ok(groups) => Ok(Some(groups)),
        Err(stop) => stop.map_or(Ok(None), Err),
    }
}

fn relation_text(relation: &Suggestion) -> String {
    let Suggestion { name, when, follow_up, expect, .. } = relation;
    let values = follow_up.iter().map(|(input, value)| (input.clone(), Value::from(&**value)));
    let clauses = |key: &str, text: &String| {
        // A long conjunction gets a line for each clause, unless a text in it might be cut.
        let is_plain = !text.contains(['"', '\\'])
            && text.split('\'').skip(1).step_by(2).all(|it| !it.contains(" and "));
        match is_plain && text.len() > 80 && !text.contains(char::is_control) {
            true => format!("{key} = \"\"\"\n    {}\"\"\"\n", text.replace(" and ", "\n    and ")),
            false => entry(key, &text.as_str().into()),
        }
    };
    format!(
        "[[relation]]\n{}{}follow-ups.{}{}",
        entry("name", &name.as_str().into()),
        when.iter().map(|when| clauses("when", when)).join(""),
        entry("next", &values.collect::<Table>().into()),
        clauses("expect", expect),
    )
}

fn settings_text(mut draft: Draft, suggestions: &Suggestions, folder: &Path) -> String {
    let all = suggestions.relations.iter().map(relation_text).join("");
    let is_read = |name: &str| {
        let mention = format!(".{name}");
        let goes_on = |it: char| it.is_alphanumeric() || "_-".contains(it);
        all.match_indices(&mention).any(|(at, _)| !all[at + mention.len()..].starts_with(goes_on))
    };
    if let Some(Value::Table(outputs)) = draft.table.get_mut("outputs") {
        outputs.retain(|name, _| is_read(name));
    }
    draft.move_to(folder);
    let Suggestions { mutants, tests, .. } = suggestions;
    let relations = suggestions.relations.iter().map(|it| {
        let Suggestion { change, groups, reveals, adds, .. } = it;
        format!(
            "\n# Change: {change}. Outputs: {}. It held in all {groups} groups that were tried.\n\
             # On {tests} tests it reveals {reveals} of {mutants} mutants, {adds} of them first.\n{}",
            it.effects.join(", "),
            relation_text(it),
        )
    });
    let caveat = Suggestions::CAVEAT.replace('\n', "\n# ");
    format!("# {caveat}\n\n{}{}", draft.text(), relations.format(""))
}
