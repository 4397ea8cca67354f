//! The tables of a study.

use std::collections::BTreeSet;

use itertools::{Itertools, chain, iproduct};

use super::comparisons;
use super::table::{Table, amount, share};
use super::view::{Fault, Groups, View, group, means, methods, scores};
use crate::results::study::{Counts, FaultRank, Pick, Point, Trial};
use crate::study::statistics::{interval, mean};

type Make = fn(&View) -> Table;

pub const ALL: [(&str, Make); 13] = [
    ("subjects", subjects),
    ("scores", overall_scores),
    ("scores-by-subject", scores_by_subject),
    ("operators", operators),
    ("relations", relations),
    ("by-relations", |view| curves(view, "relations", "in each order", |it| &it.by_relations)),
    ("by-tests", |view| curves(view, "sources", "under each oracle", |it| &it.by_tests)),
    ("apfd", apfd),
    ("localisation", |view| localisation(view, &[MEAN])),
    ("ties", |view| localisation(view, &[("best", |it| it.best), MEAN, ("worst", |it| it.worst)])),
    ("comparisons", comparisons::paired),
    ("comparisons-by-subject", comparisons::by_subject),
    ("cost", cost),
];

/// Those that the terminal shows.
pub const HEADLINES: [&str; 3] = ["subjects", "scores", "localisation"];

const TOP: [u8; 4] = [1, 3, 5, 10];

/// A rule for ties, by name.
type Ties = (&'static str, fn(&FaultRank) -> Option<f64>);
const MEAN: Ties = ("mean", |rank| rank.mean);

pub type Count = fn(&Counts) -> usize;

pub fn mean_count(trials: &[&Trial], count: Count) -> f64 {
    mean(&trials.iter().map(|trial| count(&trial.counts) as f64).collect_vec())
}

fn row(labels: &[&str], numbers: impl IntoIterator<Item = String>) -> Vec<String> {
    labels.iter().map(ToString::to_string).chain(numbers).collect()
}

/// A mean with its bootstrap interval, if the values differ.
fn estimate(values: &[f64]) -> String {
    if values.iter().all_equal() {
        return share(values.first().copied());
    }
    let [low, high] = interval(values, 0).map(share);
    format!("{} [{low}, {high}]", share(mean(values)))
}

fn subjects(view: &View) -> Table {
    const COUNTS: [(&str, Count); 6] = [
        ("statements", |it| it.statements),
        ("mutants", |it| it.mutants),
        ("erroneous", |it| it.erroneous),
        ("equivalent", |it| it.equivalent),
        ("killed", |it| it.killed),
        ("alive", |it| it.alive),
    ];
    let figures = view.subjects().into_iter().map(|(name, trials)| {
        (name, COUNTS.map(|(_, count)| mean_count(&trials, count)), undecided(view, trials[0]))
    });
    let figures = figures.collect_vec();
    let total = std::array::from_fn(|column| figures.iter().map(|it| it.1[column]).sum());
    let total = ("all", total, figures.iter().map(|it| it.2).sum());
    let rows = figures.into_iter().chain([total]).map(|(name, counts, left)| {
        let valid = counts[1] - counts[2];
        let left = [left.map_or("-".into(), amount), share(left.map(|it| it / valid.max(1.0)))];
        row(&[name], chain(counts.map(amount), left))
    });
    let caption = format!(
        "Mutants under the output oracle ({}). Undecided: not proved equivalent, and killed in no trial of any treatment; % is of the valid mutants.",
        view.label
    );
    Table::new(caption, &["subject"], chain(COUNTS.map(|it| it.0), ["undecided", "%"]), rows)
}

/// How many of a trial's mutants survive every trial that runs them all. None if it ran only some.
fn undecided(view: &View, first: &Trial) -> Option<f64> {
    let runs_all = |trial: &&Trial| {
        let (own, other) = (&first.condition, &trial.condition);
        (&own.subject, &own.treatment.catalogue) == (&other.subject, &other.treatment.catalogue)
            && view.factors.pick(&other.treatment) == Pick::default()
    };
    let trials = view.study.trials.iter().filter(runs_all);
    let left = trials.map(|it| BTreeSet::from_iter(&it.undecided)).reduce(|a, b| &a & &b)?;
    runs_all(&first).then_some(left.len() as f64)
}

fn overall_scores(view: &View) -> Table {
    let oracles = &view.factors.oracle;
    let rows = view.treatments.iter().map(|(label, trials)| {
        row(&[label], oracles.iter().map(|&oracle| estimate(&means(&scores(trials, oracle)))))
    });
    let caption = "Mutation score (%) under each oracle: the mean of the subjects' means, with its 95% bootstrap interval.";
    Table::new(caption, &["treatment"], oracles, rows)
}

fn scores_by_subject(view: &View) -> Table {
    let oracles = &view.factors.oracle;
    let rows = iproduct!(&view.study.manifest.design.subjects, &view.treatments);
    let rows = rows.map(|(subject, (label, trials))| {
        let of = |&oracle| scores(trials, oracle).swap_remove(&**subject).unwrap_or_default();
        row(&[subject, label], oracles.iter().map(|oracle| estimate(&of(oracle))))
    });
    let caption = "Mutation score (%) of each subject: the mean over the seeds, with its 95% bootstrap interval where they differ.";
    Table::new(caption, &["subject", "treatment"], oracles, rows)
}

fn operators(view: &View) -> Table {
    let rows = view.operators().into_iter().map(|(operator, (mutants, scores))| {
        row(&[operator], chain([amount(mutants)], scores.into_iter().map(share)))
    });
    let oracles = view.factors.oracle.iter().map(ToString::to_string);
    let caption =
        format!("Detection (%) of each operator's valid, non-equivalent mutants ({}).", view.label);
    Table::new(caption, &["operator"], chain(["mutants".into()], oracles), rows)
}

fn relations(view: &View) -> Table {
    let records = view.reference.iter().flat_map(|trial| {
        trial.relations.iter().map(|it| ([&*trial.condition.subject, &*it.relation], it))
    });
    let rows = group(records).into_iter().map(|(names, records)| {
        let counts = [0, 1, 2].map(|column| {
            let counts =
                records.iter().map(|it| [it.groups, it.violated, it.broken][column] as f64);
            amount(mean(&counts.collect_vec()))
        });
        let scores = records.iter().filter_map(|record| record.score).collect_vec();
        row(&names, chain(counts, [estimate(&scores)]))
    });
    let caption = format!(
        "Each relation's groups, the mutants that violate or only break them, and its score (%) ({}).",
        view.label
    );
    Table::new(caption, &["subject", "relation"], ["groups", "violated", "broken", "score"], rows)
}

fn curves(view: &View, added: &str, how: &str, points: fn(&Trial) -> &[Point]) -> Table {
    let curves = view.curves(points);
    let rows = (0..curves.values().next().map_or(0, Vec::len)).map(|index| {
        row(&[&(index + 1).to_string()], curves.values().map(|curve| share(curve[index])))
    });
    let caption = format!("Mean score (%) by the number of {added}, {how} ({}).", view.label);
    Table::new(caption, &[added], curves.keys(), rows)
}

fn apfd(view: &View) -> Table {
    let of = |trials: &[&Trial]| -> Groups<String> {
        group(trials.iter().flat_map(|it| &it.orders).map(|it| (it.order.clone(), it.apfd)))
    };
    let orders = of(&view.reference).into_keys().collect_vec();
    let subjects = view.subjects().into_iter().map(|(name, trials)| (name, of(&trials)));
    let mut subjects = subjects.collect_vec();
    let all = subjects.iter().flat_map(|(_, own)| own.keys().cloned().zip(means(own)));
    subjects.push(("all", group(all)));
    let rows = subjects.iter().map(|(name, own)| {
        row(&[name], orders.iter().map(|order| estimate(own.get(order).map_or(&[], |it| it))))
    });
    let caption = format!("APFD (%) of the relations in each order ({}).", view.label);
    Table::new(caption, &["subject"], &orders, rows)
}

fn localisation(view: &View, rules: &[Ties]) -> Table {
    // With one rule there is room for every treatment.
    let shown = if rules.len() == 1 { view.treatments.len() } else { 1 };
    let mut rows = Vec::new();
    for (label, trials) in view.treatments.iter().take(shown) {
        for ((method, ranks), (rule, rank)) in iproduct!(&methods(trials), rules) {
            let first: &str = if rules.len() == 1 { label } else { rule };
            rows.push(row(&[method, first], located(ranks, *rank)));
        }
    }
    let (column, scope) = match rules {
        [_] => ("treatment", "ties at their mean rank".into()),
        _ => ("ties", format!("under each rule for ties ({})", view.label)),
    };
    let caption = format!(
        "Seeded faults, {scope}: the share (%) that are revealed, and of those the mean rank, EXAM (%) and share (%) in the top n."
    );
    let top = TOP.map(|count| format!("top-{count}"));
    let numbers = chain(["revealed", "rank", "EXAM"].map(String::from), top);
    Table::new(caption, &["ranking", column], numbers, rows)
}

fn located(ranks: &[(Fault, &FaultRank)], rank: fn(&FaultRank) -> Option<f64>) -> Vec<String> {
    let found = ranks.iter().filter_map(|(_, it)| Some((rank(it)?, it.statements as f64)));
    let found = found.collect_vec();
    let over = |value: &dyn Fn(&(f64, f64)) -> f64| {
        (!found.is_empty()).then(|| mean(&found.iter().map(value).collect_vec()))
    };
    let figures = [
        share(found.len() as f64 / ranks.len() as f64),
        over(&|it| it.0).map_or("-".into(), |rank| format!("{rank:.2}")),
        share(over(&|(rank, statements)| rank / statements)),
    ];
    chain(figures, TOP.map(|top| share(over(&|it| f64::from(it.0 <= top.into()))))).collect()
}

fn cost(view: &View) -> Table {
    const COUNTS: [(&str, Count); 5] = [
        ("sources", |it| it.source_tests),
        ("follow-ups", |it| it.follow_ups),
        ("groups", |it| it.groups),
        ("mutants", |it| it.mutants),
        ("verdicts", |it| (it.mutants - it.erroneous) * (it.source_tests + it.follow_ups)),
    ];
    let rows = view.treatments.iter().map(|(label, trials)| {
        row(&[label], COUNTS.map(|(_, count)| amount(mean_count(trials, count))))
    });
    let caption = "The mean cost of a trial. A verdict is one valid mutant on one test.";
    Table::new(caption, &["treatment"], COUNTS.map(|it| it.0), rows)
}
