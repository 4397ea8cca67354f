//! What a change might do to an output, guessed from the groups that were tried.

use itertools::Itertools;

use super::changes::{Change, literal};
use crate::relation::{Datum, Relations, Trial};
use crate::xml::format_number;

/// How many of the commonest values of a constant are tried.
const MAX_FITS: usize = 2;

#[derive(Clone, PartialEq)]
pub(super) struct Effect {
    pub kind: &'static str,
    pub clause: String,
}

/// Series of effects on an output, each from the one that says most to the one that says least.
pub(super) fn on(
    output: usize,
    change: &Change,
    trials: &[Trial],
    names: &Relations,
) -> [Vec<Effect>; 2] {
    let name = &names.outputs()[output];
    let guess = Guess {
        output,
        change,
        trials,
        names,
        old: format!("$source.{name}"),
        new: format!("$next.{name}"),
    };
    let values = trials.iter().flat_map(|trial| &trial.members).map(|run| &run.observed.0[output]);
    match values.clone().find(|value| !matches!(value, Datum::Missing | Datum::Absent)) {
        // What never happens is not worth a clause.
        _ if values.clone().all(|value| *value == Datum::Boolean(false)) => Default::default(),
        Some(Datum::List(_)) => guess.lists(),
        Some(Datum::Number(_)) => [guess.numbers(), guess.outcomes()],
        Some(Datum::Boolean(_)) => [guess.booleans(), guess.outcomes()],
        Some(Datum::Text(_)) => [vec![guess.equal()], guess.outcomes()],
        _ => [vec![guess.equal()], Vec::new()],
    }
}

struct Guess<'a, 'b> {
    output: usize,
    change: &'a Change,
    trials: &'a [Trial<'b>],
    names: &'a Relations,
    old: String,
    new: String,
}

fn effect(kind: &'static str, clause: String) -> Effect {
    Effect { kind, clause }
}

impl Guess<'_, '_> {
    fn equal(&self) -> Effect {
        effect("equal", format!("{} = {}", self.new, self.old))
    }

    fn value<'t>(&self, trial: &'t Trial, run: usize) -> Option<&'t Datum> {
        Some(&trial.members.get(run)?.observed.0[self.output])
    }

    /// The commonest values that are not rare, in the order of first appearance among equals.
    fn commonest(&self, value: impl Fn(&Trial) -> Option<String>) -> Vec<String> {
        let values = self.trials.iter().take(200).filter_map(value).collect_vec();
        let counts = values.iter().counts();
        let frequent = values.iter().unique().filter(|it| counts[it] > 1 + values.len() / 10);
        frequent.sorted_by_key(|it| std::cmp::Reverse(counts[it])).take(MAX_FITS).cloned().collect()
    }

    fn booleans(&self) -> Vec<Effect> {
        let Self { old, new, .. } = self;
        vec![
            self.equal(),
            effect("inverted", format!("{new} != {old}")),
            effect("monotone", format!("({new} or not({old}))")),
            effect("monotone", format!("({old} or not({new}))")),
        ]
    }

    fn numbers(&self) -> Vec<Effect> {
        let Self { old, new, names, .. } = self;
        let pair =
            |trial: &Trial| self.value(trial, 0)?.number().zip(self.value(trial, 1)?.number());
        let constant = |it: f64| {
            let rounded = (it * 1e6).round() / 1e6;
            (rounded.is_finite() && rounded != 0.0).then(|| format_number(rounded))
        };
        // The shift is a multiple of 1, of an input, or of the square of the changed input.
        type Term<'t> = (String, Box<dyn Fn(&Trial) -> Option<f64> + 't>);
        let mut terms: Vec<Term> = vec![(String::new(), Box::new(|_| Some(1.0)))];
        for (index, input) in names.inputs().iter().enumerate() {
            let of =
                move |trial: &Trial, run: usize| trial.members.get(run)?.inputs[index].number();
            terms.push((format!("$source.{}", input.name), Box::new(move |it| of(it, 0))));
            if self.change.values.iter().any(|value| value.0 == index) {
                let square = format!("$next.{0} * $next.{0}", input.name);
                terms.push((square, Box::new(move |it| Some(of(it, 1)?.powi(2)))));
            }
        }
        let mut exact = vec![("equal", old.clone())];
        for (term, value) in &terms {
            let factor =
                |it: &Trial| pair(it).and_then(|(old, new)| constant((new - old) / value(it)?));
            exact.extend(self.commonest(factor).iter().map(|factor| {
                let (sign, size) =
                    factor.strip_prefix('-').map_or(('+', &**factor), |it| ('-', it));
                let parts = [size, term]
                    .into_iter()
                    .filter(|it| !it.is_empty() && (*it != "1" || term.is_empty()));
                ("shifted", format!("{old} {sign} {}", parts.format(" * ")))
            }));
        }
        let ratios = self.commonest(|it| pair(it).and_then(|(old, new)| constant(new / old)));
        exact.extend(
            ratios.iter().filter(|it| *it != "1").map(|it| ("scaled", format!("{it} * {old}"))),
        );
        let is_whole = self
            .trials
            .iter()
            .filter_map(pair)
            .all(|it| it.0.fract() == 0.0 && it.1.fract() == 0.0);
        let exact = exact.into_iter().map(|(kind, value)| match is_whole {
            true => effect(kind, format!("{new} = {value}")),
            false => effect(kind, format!("near({new}, {value}, 0.000001)")),
        });
        exact
            .chain([">", "<", ">=", "<="].map(|op| effect("monotone", format!("{new} {op} {old}"))))
            .collect()
    }

    /// Where the follow-up lands, whatever its source gave: on a constant, or on one of its inputs.
    fn outcomes(&self) -> Vec<Effect> {
        let new = &self.new;
        let echoed = self.commonest(|trial| {
            let (value, inputs) = (self.value(trial, 1)?, &trial.members[1].inputs);
            inputs
                .iter()
                .position(|input| input == value)
                .map(|it| self.names.inputs()[it].name.clone())
        });
        let constants = self.commonest(|trial| match self.value(trial, 1)? {
            Datum::Boolean(true) => Some(new.clone()),
            Datum::Boolean(false) => Some(format!("not({new})")),
            value => value.text().map(|_| format!("{new} = {}", literal(value))),
        });
        let echoes = echoed.iter().map(|input| effect("echoed", format!("{new} = $next.{input}")));
        constants.into_iter().map(|clause| effect("fixed", clause)).chain(echoes).collect()
    }

    fn lists(&self) -> [Vec<Effect>; 2] {
        let Self { old, new, names, .. } = self;
        let mut relative = vec![
            effect("equal", format!("same({new}, {old})")),
            effect("permuted", format!("same({new}, reverse({old}))")),
            effect("permuted", format!("same-bag({new}, {old})")),
        ];
        for (long, short) in [(new, old), (old, new)] {
            let is_longer = format!("count({long}) > 0");
            relative.extend(
                [
                    format!("{is_longer} and same(remove({long}, 1), {short})"),
                    format!("{is_longer} and same(remove({long}, count({long})), {short})"),
                    format!("prefix({short}, {long})"),
                    format!("count(remove({short}, {long})) = 0"),
                ]
                .map(|clause| effect("subset", clause)),
            );
        }
        relative.extend(
            ["=", ">=", "<="]
                .map(|op| effect("monotone", format!("count({new}) {op} count({old})"))),
        );
        let lists = names.inputs().iter().filter(|input| input.is_list()).map(|input| &input.name);
        let echoes =
            lists.flat_map(|input| [format!("$next.{input}"), format!("reverse($next.{input})")]);
        [relative, echoes.map(|list| effect("echoed", format!("same({new}, {list})"))).collect()]
    }
}
