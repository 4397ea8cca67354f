//! What the `relations` commands show.

use std::fmt::Write;

use itertools::Itertools;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::chart::{Canvas, Drawn, GRID, PALETTE, WIDTH, font, heading};
use super::{Folder, counted, percent, write_json};
use crate::diagnostic::Result;
use crate::results::{RelationOrder, RelationRanking, RelationWorth, Suggestions};

pub const RANKING_FILES: [&str; 2] = ["relation-ranking.json", "relation-ranking.svg"];

pub fn write_ranking(out: &Folder, ranking: &RelationRanking) -> Result<()> {
    out.write_with(RANKING_FILES[0], |file| write_json(file, ranking))?;
    let mut svg = String::new();
    draw(&SVGBackend::with_string(&mut svg, (WIDTH, 380)).into_drawing_area(), ranking)
        .expect("drawing into a string does not fail");
    out.write(RANKING_FILES[1], svg)
}

/// Detection against the number of relations, in each order.
fn draw(canvas: &Canvas, ranking: &RelationRanking) -> Drawn {
    canvas.fill(&WHITE)?;
    let series = ranking.orders.iter().map(|order| order.by.clone()).collect_vec();
    heading(canvas, "Detection by number of relations, in each order", &series)?;
    let relations = ranking.orders.first().map_or(0, |order| order.detected.len());
    let mut chart = ChartBuilder::on(canvas)
        .margin(16)
        .margin_top(64)
        .x_label_area_size(40)
        .y_label_area_size(56)
        .build_cartesian_2d(0..relations.max(1), 0.0..ranking.mutants.max(1) as f64)?;
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(1)
        .light_line_style(TRANSPARENT)
        .bold_line_style(GRID)
        .axis_style(GRID)
        .y_labels(6);
    mesh.x_desc("relations")
        .y_desc("mutants revealed")
        .y_label_formatter(&|count| format!("{count:.0}"));
    mesh.x_label_style(font(15, HPos::Center)).y_label_style(font(15, HPos::Right)).draw()?;
    for (order, colour) in ranking.orders.iter().zip(PALETTE).rev() {
        let points = [0.0].iter().chain(&order.detected).copied().enumerate();
        chart
            .draw_series(LineSeries::new(points, colour.filled().stroke_width(2)).point_size(3))?;
    }
    canvas.present()
}

pub fn ranking_text(ranking: &RelationRanking) -> String {
    let RelationRanking { mutants, detected, relations, smallest_set, .. } = ranking;
    let width = relations.iter().map(|it| it.name.chars().count()).max().unwrap_or(0).max(8);
    let row = |name: &str, cells: [String; 6]| {
        format!("{name:width$}{}\n", cells.iter().map(|cell| format!("{cell:>11}")).join(""))
    };
    let mut text =
        format!("Together the relations reveal {detected} of {}.\n\n", counted(*mutants, "mutant"));
    text += &row(
        "relation",
        ["groups", "violated", "broken", "unique", "follow-ups", "steps"].map(String::from),
    );
    for RelationWorth { name, groups, violated, broken, unique, follow_ups, steps, .. } in
        relations.iter().filter(|it| it.is_effective)
    {
        text += &row(
            name,
            [groups, violated, broken, unique, follow_ups, &(*steps as usize)]
                .map(usize::to_string),
        );
    }
    for relation in relations.iter().filter(|it| !it.is_effective) {
        _ = writeln!(text, "{:width$}  tests nothing", relation.name);
    }
    text.push('\n');
    for relation in relations.iter().filter(|it| !it.subsumes.is_empty()) {
        _ = writeln!(text, "{} subsumes {}", relation.name, relation.subsumes.join(", "));
    }
    let size = if ranking.is_proved_smallest { "The smallest" } else { "A small" };
    _ = writeln!(
        text,
        "{size} set that reveals as much: {}\n\norder       APFD",
        smallest_set.join(", ")
    );
    for RelationOrder { by, relations, apfd, .. } in &ranking.orders {
        let order =
            if by == "random" { "the mean of all orders".into() } else { relations.join(", ") };
        _ = writeln!(text, "{by:9}{:>7}  {order}", percent(*apfd));
    }
    text
}

pub fn suggestions_text(suggestions: &Suggestions) -> String {
    let Suggestions { changes, candidates, refuted, mutants, tests, relations, .. } = suggestions;
    let revealed: usize = relations.iter().map(|relation| relation.adds).sum();
    let mut text = format!(
        "{} of the inputs gave {}; fresh inputs refuted {refuted} of the best.\n\
         Kept: {}, revealing {revealed} of {} on {} of the suite.\n",
        counted(*changes, "change"),
        counted(*candidates, "candidate"),
        counted(relations.len(), "relation"),
        counted(*mutants, "mutant"),
        counted(*tests, "test"),
    );
    for relation in relations {
        let values = relation.follow_up.iter().map(|(input, value)| format!("{input} = {value}"));
        _ = writeln!(text, "\n{} (+{})", relation.name, counted(relation.adds, "mutant"));
        text.extend(relation.when.iter().map(|when| format!("  when    {when}\n")));
        _ = writeln!(text, "  next    {}\n  expect  {}", values.format(", "), relation.expect);
    }
    format!("{text}\n{}\n", Suggestions::CAVEAT)
}
