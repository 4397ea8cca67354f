//! Curves, box plots and heat maps, sized for one column of a paper.

use itertools::Itertools;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::table::share;
use crate::diagnostic::brief;
use crate::report::chart::{Canvas, Drawn, GRID, INK, LETTER, PALETTE, font, heading};

/// At 8.4 cm, labels are about 7 points high.
pub const WIDTH: u32 = 420;
const LINE: i32 = 18;
/// Where the plot starts, under the title.
const TOP: i32 = 42;
const AXIS: i32 = 42;

fn svg(title: &str, height: i32, draw: impl FnOnce(&Canvas) -> Drawn) -> String {
    let mut svg = String::new();
    let canvas = SVGBackend::with_string(&mut svg, (WIDTH, height as u32)).into_drawing_area();
    let drawn = canvas.fill(&WHITE).and_then(|()| heading(&canvas, title, &[]));
    drawn.and_then(|()| draw(&canvas)).expect("drawing into a string does not fail");
    drop(canvas);
    svg
}

/// Percentages against whole numbers.
pub struct Curves<'a> {
    pub title: &'a str,
    pub x: &'a str,
    pub y: &'a str,
    pub series: Vec<(String, Vec<(usize, f64)>)>,
}

impl Curves<'_> {
    pub fn svg(&self) -> String {
        const PLOT_END: i32 = 280;
        let legend = LINE * self.series.len() as i32 + 8;
        let last = self.series.iter().flat_map(|it| &it.1).map(|point| point.0).max();
        svg(self.title, PLOT_END + legend, |canvas| {
            let mut chart = ChartBuilder::on(canvas)
                .margin_top(TOP)
                .margin_left(8)
                .margin_right(20)
                .margin_bottom(legend + 4)
                .x_label_area_size(AXIS)
                .y_label_area_size(AXIS + 8)
                .build_cartesian_2d(0..last.unwrap_or(0).max(1), 0.0..100.0)?;
            let mut mesh = chart.configure_mesh();
            mesh.light_line_style(TRANSPARENT)
                .max_light_lines(1)
                .bold_line_style(GRID)
                .axis_style(GRID)
                .y_labels(6);
            mesh.x_desc(self.x).y_desc(self.y).y_label_formatter(&|share| format!("{share:.0}"));
            mesh.label_style(font(15, HPos::Center)).draw()?;
            for (index, ((name, points), colour)) in self.series.iter().zip(PALETTE).enumerate() {
                let y = PLOT_END + LINE * index as i32 + LINE / 2;
                let points = points.iter().map(|point| chart.backend_coord(point)).collect();
                // Dashes tell the curves apart in grey, and where one lies on another.
                for path in [points, vec![(58, y), (94, y)]] {
                    let style = colour.stroke_width(2);
                    match [None, Some((9, 4)), Some((4, 3)), Some((2, 3))][index] {
                        None => canvas.draw(&PathElement::new(path, style))?,
                        Some((dash, gap)) => {
                            canvas.draw(&plotters::element::DashedPathElement::new(
                                path, dash, gap, style,
                            ))?;
                        }
                    }
                }
                canvas.draw_text(&brief(name, 42), &font(15, HPos::Left), (102, y))?;
            }
            Ok(())
        })
    }
}

/// Boxes of percentages, from the first quartile to the third, with whiskers to the extremes.
pub fn boxes(title: &str, unit: &str, rows: &[(String, RGBColor, Vec<f64>)]) -> String {
    const ROW: i32 = 42;
    svg(title, TOP + AXIS + 8 + ROW * rows.len().max(1) as i32, |canvas| {
        let mut chart = ChartBuilder::on(canvas)
            .margin(20)
            .margin_top(TOP)
            .margin_bottom(8)
            .x_label_area_size(AXIS)
            .build_cartesian_2d(0.0..100.0, rows.len().max(1) as f64..0.0)?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_y_mesh()
            .light_line_style(TRANSPARENT)
            .max_light_lines(1)
            .bold_line_style(GRID)
            .axis_style(GRID);
        mesh.x_labels(6).x_desc(unit).x_label_formatter(&|share| format!("{share:.0}"));
        mesh.label_style(font(15, HPos::Center)).draw()?;
        for (row, (label, colour, values)) in rows.iter().enumerate() {
            let at = |value: f64, down: f64| chart.backend_coord(&(value, row as f64 + down));
            let [_, low, median, high, _] = Quartiles::new(values).values().map(f64::from);
            let (least, most) = values.iter().copied().minmax().into_option().unwrap_or_default();
            canvas.draw(&PathElement::new([at(least, 0.68), at(most, 0.68)], INK))?;
            for style in [colour.filled(), INK.into()] {
                canvas.draw(&Rectangle::new([at(low, 0.5), at(high, 0.86)], style))?;
            }
            for (value, width) in [(least, 1), (median, 2), (most, 1)] {
                let tick = [at(value, 0.5), at(value, 0.86)];
                canvas.draw(&PathElement::new(tick, INK.stroke_width(width)))?;
            }
            canvas.draw_text(&brief(label, 52), &font(15, HPos::Left), at(1.0, 0.26))?;
        }
        Ok(())
    })
}

/// Shares in a grid, each written in its cell and darker the larger it is.
pub fn heat_map(title: &str, columns: &[String], rows: &[(&str, Vec<Option<f64>>)]) -> String {
    let labels = rows.iter().map(|(label, _)| brief(label, 20)).collect_vec();
    let widest = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0);
    let left = 28 + LETTER * widest as i32;
    let cell = (WIDTH as i32 - left - 12) / columns.len().max(1) as i32;
    let corner = |column: usize, row: usize| (left + cell * column as i32, TOP + LINE * row as i32);
    svg(title, TOP + LINE * (rows.len() as i32 + 1) + 10, |canvas| {
        let write = |text: &str, (x, y): (i32, i32)| {
            canvas.draw_text(text, &font(15, HPos::Center), (x + cell / 2, y + LINE / 2))
        };
        columns.iter().enumerate().try_for_each(|(column, name)| write(name, corner(column, 0)))?;
        for (row, (label, (_, values))) in (1..).zip(labels.iter().zip(rows)) {
            let y = corner(0, row).1;
            canvas.draw_text(label, &font(15, HPos::Right), (left - 8, y + LINE / 2))?;
            for (column, &value) in values.iter().enumerate() {
                let (x, shade) =
                    (corner(column, row).0, PALETTE[0].mix(0.65 * value.unwrap_or(0.0)));
                canvas.draw(&Rectangle::new(
                    [(x, y), (x + cell - 1, y + LINE - 1)],
                    shade.filled(),
                ))?;
                write(&share(value), (x, y))?;
            }
        }
        Ok(())
    })
}
