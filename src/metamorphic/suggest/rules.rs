//! From the groups of one change to relations: which effects hold, and under what conditions.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::Candidate;
use super::changes::{Change, classes, is_boolean, literal, source};
use super::effects::{self, Effect};
use crate::relation::{Datum, Trial};
use crate::sources::Range;
use crate::subject::Subject;
use crate::xpath::syntax::Op;

/// The most clauses of a `when`, besides the change's guards.
const MAX_CONDITIONS: usize = 3;
/// The fewest groups that a relation may rest on.
const MIN_SUPPORT: usize = 25;
/// The most relations of one change.
const MAX_RULES: usize = 3;

/// A clause, and the groups that it is true of.
struct Atom {
    clause: String,
    holds: FixedBitSet,
}

pub(super) struct Evidence<'a, 'r, 't> {
    /// Its relation of this index makes the change, and expects nothing.
    pub subject: &'a Subject,
    pub index: usize,
    pub change: &'a Change,
    pub ranges: &'a [(usize, &'a Range<'r>)],
    /// The groups; the first `own` of them have one of the suite's tests as their source.
    pub trials: &'a [Trial<'t>],
    pub own: usize,
}

impl Evidence<'_, '_, '_> {
    pub fn candidates(&self, outputs: &[usize]) -> Vec<Candidate> {
        let relations = &self.subject.relations;
        let conditions = self.conditions(outputs).into_iter().filter_map(|it| self.atom(it, true));
        let conditions =
            conditions.filter(|atom| !atom.holds.is_full() && self.suffices(&atom.holds));
        let conditions = conditions.unique_by(|atom| atom.holds.clone()).collect_vec();
        let with_evidence =
            |effect: Effect| Some((self.atom(effect.clause.clone(), false)?.holds, effect));
        let series =
            outputs.iter().flat_map(|&it| effects::on(it, self.change, self.trials, relations));
        let series =
            series.map(|it| it.into_iter().filter_map(with_evidence).collect_vec()).collect_vec();
        let truths = series.iter().flatten().map(|(holds, _)| holds).unique();
        let whens = truths.filter_map(|holds| self.precondition(holds, &conditions));
        let rule = |(when, scope): (Vec<&Atom>, FixedBitSet)| {
            let strongest = |series: &Vec<(FixedBitSet, Effect)>| {
                series
                    .iter()
                    .find(|it| scope.is_subset(&it.0))
                    .map(|it| (it.1.clone(), it.0.is_full()))
            };
            let (effects, always): (Vec<_>, Vec<_>) = series.iter().filter_map(strongest).unzip();
            // A condition earns its place by the exact effects that hold only under it.
            let worth = effects.iter().zip(always).filter(|(_, always)| !always);
            let worth: usize = worth.map(|(it, _)| if it.kind == "monotone" { 1 } else { 3 }).sum();
            let worth = if when.is_empty() { usize::MAX } else { worth * scope.count_ones(..) };
            let when = self.change.guards.iter().chain(when.iter().map(|atom| &atom.clause));
            (
                worth,
                Candidate { change: self.change.clone(), when: when.cloned().collect(), effects },
            )
        };
        let rules = whens.unique_by(|(_, scope)| scope.clone()).map(rule);
        let rules = rules.sorted_by_key(|(worth, _)| std::cmp::Reverse(*worth));
        rules
            .filter(|rule| !rule.1.effects.is_empty())
            .take(MAX_RULES)
            .map(|(_, candidate)| candidate)
            .collect()
    }

    /// None if the clause is not valid, or is a condition that would break a group.
    fn atom(&self, clause: String, is_condition: bool) -> Option<Atom> {
        let Subject { relations, settings, .. } = self.subject;
        let compiled = relations.condition(settings, self.index, &clause).ok()?;
        let mut holds = FixedBitSet::with_capacity(self.trials.len());
        for (index, trial) in self.trials.iter().enumerate() {
            let is_judged = is_condition || trial.invalid_follow_up().is_none();
            let truth = is_judged.then(|| trial.check(&compiled)).flatten();
            holds.set(index, truth.or((!is_condition).then_some(false))?);
        }
        Some(Atom { clause, holds })
    }

    /// The process's comparisons and their negations, on the inputs before and after the change;
    /// and the source's boolean outputs.
    fn conditions(&self, outputs: &[usize]) -> Vec<String> {
        let either = |value: String| [format!("not({value})"), value];
        let is_known = |input: usize| {
            self.trials.iter().all(|it| it.members[0].inputs[input] != Datum::Missing)
        };
        let mut clauses = Vec::new();
        for &(input, range) in self.ranges.iter().filter(|it| is_known(it.0)) {
            let old = source(range);
            if is_boolean(range) {
                clauses.extend(either(old));
                continue;
            }
            for class in classes(range) {
                clauses.extend(["=", "!="].map(|op| format!("{old} {op} {}", literal(&class))));
            }
            let changed =
                self.change.values.iter().filter(|it| it.0 == input).map(|it| it.1.clone());
            let values = match range.input.is_list() {
                true => vec![format!("count({old})")],
                false => [old].into_iter().chain(changed).collect(),
            };
            let borders =
                range.borders.iter().filter_map(|it| Some((it.op, it.constant.as_number()?)));
            let borders =
                borders.chain([(Op::Greater, 0.0)].into_iter().filter(|_| range.span.is_some()));
            for (value, (op, constant)) in values.iter().cartesian_product(borders.collect_vec()) {
                let constant = literal(&Datum::Number(constant));
                clauses.extend(
                    [op, negation(op)].map(|op| format!("{value} {} {constant}", op.symbol())),
                );
            }
        }
        for &output in outputs {
            if let Some(Datum::Boolean(_)) =
                self.trials.first().map(|it| &it.members[0].observed.0[output])
            {
                clauses.extend(either(format!(
                    "$source.{}",
                    self.subject.relations.outputs()[output]
                )));
            }
        }
        clauses
    }

    fn suffices(&self, scope: &FixedBitSet) -> bool {
        scope.count_ones(..) >= MIN_SUPPORT && scope.contains_any_in_range(..self.own)
    }

    /// A few conditions under which an effect always holds, and the groups that meet them.
    /// Each is the one that tells most, as in Quinlan's FOIL.
    fn precondition<'c>(
        &self,
        holds: &FixedBitSet,
        conditions: &'c [Atom],
    ) -> Option<(Vec<&'c Atom>, FixedBitSet)> {
        let scope_of = |when: &[&Atom]| {
            let mut scope = FixedBitSet::with_capacity(self.trials.len());
            scope.insert_range(..);
            when.iter().for_each(|atom| scope.intersect_with(&atom.holds));
            scope
        };
        let precision = |scope: &FixedBitSet| {
            scope.intersection_count(holds) as f64 / scope.count_ones(..) as f64
        };
        let (mut when, mut scope) = (Vec::new(), scope_of(&[]));
        while !scope.is_subset(holds) && when.len() <= MAX_CONDITIONS {
            let before = precision(&scope);
            let gain = |atom: &'c Atom| {
                let narrowed = &scope & &atom.holds;
                let kept = &narrowed & holds;
                let gain = kept.count_ones(..) as f64 * (precision(&narrowed) / before).ln();
                (self.suffices(&kept) && gain > 0.0).then_some((gain, atom))
            };
            when.push(
                conditions.iter().rev().filter_map(gain).max_by(|a, b| a.0.total_cmp(&b.0))?.1,
            );
            scope = scope_of(&when);
        }
        // A later condition may have made an earlier one needless.
        for index in (0..when.len()).rev() {
            let others = [&when[..index], &when[index + 1..]].concat();
            if scope_of(&others).is_subset(holds) {
                when = others;
            }
        }
        let scope = scope_of(&when);
        let is_found =
            scope.is_subset(holds) && when.len() <= MAX_CONDITIONS && self.suffices(&scope);
        is_found.then_some((when, scope))
    }
}

fn negation(comparison: Op) -> Op {
    match comparison {
        Op::Equal => Op::NotEqual,
        Op::NotEqual => Op::Equal,
        Op::Less => Op::GreaterOrEqual,
        Op::Greater => Op::LessOrEqual,
        Op::LessOrEqual => Op::Greater,
        _ => Op::Less,
    }
}
