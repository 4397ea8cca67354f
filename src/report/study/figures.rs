//! The charts of a study.

use itertools::{Itertools, iproduct};

use super::plot::{self, Curves, WIDTH};
use super::tables::{Count, mean_count};
use super::view::{View, methods, scores};
use crate::report::chart::{Bars, PALETTE};
use crate::results::study::{Point, Trial};

type Draw = fn(&View) -> String;

pub const ALL: [(&str, Draw); 6] = [
    ("status", status),
    ("scores", score_boxes),
    ("by-relations", |view| detection(view, "relations", |it| &it.by_relations)),
    ("by-tests", |view| detection(view, "source tests", |it| &it.by_tests)),
    ("exam", exam),
    ("operators", operators),
];

fn status(view: &View) -> String {
    let counts: [Count; 4] = [|it| it.killed, |it| it.alive, |it| it.equivalent, |it| it.erroneous];
    let rows = view.subjects().into_iter().map(|(subject, trials)| {
        (subject.into(), counts.map(|count| mean_count(&trials, count).round() as usize).into())
    });
    let bars = Bars {
        title: "Status by subject".into(),
        unit: "mutants".into(),
        series: ["killed", "alive", "equivalent", "erroneous"].map(String::from).into(),
        rows: rows.collect(),
    };
    bars.svg_of_width(WIDTH)
}

fn score_boxes(view: &View) -> String {
    let boxes = iproduct!(view.factors.oracle.iter().zip(PALETTE), &view.treatments);
    let boxes = boxes.map(|((&oracle, colour), (label, trials))| {
        let scores = scores(trials, oracle).into_values().flatten().map(|score| 100.0 * score);
        (format!("{oracle}: {label}"), colour, scores.collect_vec())
    });
    let boxes = boxes.filter(|(_, _, scores)| !scores.is_empty()).collect_vec();
    plot::boxes("Scores of all subjects and seeds", "mutation score (%)", &boxes)
}

fn detection(view: &View, added: &str, points: fn(&Trial) -> &[Point]) -> String {
    let series = view.curves(points).into_iter().map(|(name, scores)| {
        let points = [0.0].iter().chain(&scores).zip(0..);
        (name.into(), points.map(|(score, count)| (count, 100.0 * score)).collect())
    });
    let title = &format!("Detection by number of {added}");
    Curves { title, x: added, y: "mutation score (%)", series: series.collect() }.svg()
}

/// The first rankings of the design, as many as there are colours.
fn exam(view: &View) -> String {
    let series = methods(&view.reference).into_iter().map(|(method, ranks)| {
        let exams =
            ranks.iter().filter_map(|(_, it)| Some(100.0 * it.mean? / it.statements as f64));
        let exams = exams.collect_vec();
        let found = |examined| exams.iter().filter(|&&exam| exam <= examined as f64).count() as f64;
        let points = (0..=100).map(|it| (it, 100.0 * found(it) / exams.len().max(1) as f64));
        (method, points.collect())
    });
    let (title, x, y) =
        ("Finding the seeded faults", "statements examined (%)", "faults found (%)");
    Curves { title, x, y, series: series.take(PALETTE.len()).collect() }.svg()
}

fn operators(view: &View) -> String {
    let oracles = view.factors.oracle.iter().map(ToString::to_string).collect_vec();
    let rows = view.operators().into_iter().map(|(operator, (_, scores))| (operator, scores));
    plot::heat_map("Detection (%) by operator", &oracles, &rows.collect_vec())
}
