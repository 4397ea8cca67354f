//! Charts as SVG, in Okabe and Ito's colours, which colour-blind readers can tell apart.

use itertools::Itertools;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::diagnostic::brief;
use crate::results::{Analysis, Status};

pub const PALETTE: [RGBColor; 4] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(134, 205, 240),
    RGBColor(150, 155, 163),
];
pub(super) const INK: RGBColor = RGBColor(31, 41, 55);
pub(super) const GRID: RGBColor = RGBColor(229, 231, 235);
pub(super) const WIDTH: u32 = 560;
const ROW_HEIGHT: u32 = 20;
/// The width of an average character of a label, in pixels.
pub(super) const LETTER: i32 = 7;

/// Horizontal bars, each a stack of one count for each series.
pub struct Bars {
    pub title: String,
    /// What is counted.
    pub unit: String,
    pub series: Vec<String>,
    pub rows: Vec<(String, Vec<usize>)>,
}

impl Bars {
    pub fn is_empty(&self) -> bool {
        self.longest() == 0
    }

    fn longest(&self) -> usize {
        self.rows.iter().map(|(_, counts)| counts.iter().sum()).max().unwrap_or(0)
    }

    pub fn svg(&self) -> String {
        self.svg_of_width(WIDTH)
    }

    pub fn svg_of_width(&self, width: u32) -> String {
        let mut svg = String::new();
        let height = 106 + ROW_HEIGHT * self.rows.len().max(1) as u32;
        let canvas = SVGBackend::with_string(&mut svg, (width, height)).into_drawing_area();
        self.draw(&canvas).expect("drawing into a string does not fail");
        drop(canvas);
        svg
    }

    fn draw(&self, canvas: &Canvas) -> Drawn {
        canvas.fill(&WHITE)?;
        heading(canvas, &self.title, &self.series)?;
        let labels = self.rows.iter().map(|(label, _)| brief(label, 36)).collect_vec();
        let widest = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0);
        let mut chart = ChartBuilder::on(canvas)
            .margin_top(58)
            .margin_left(LETTER * widest as i32 + 28)
            .margin_right(48)
            .margin_bottom(8)
            .x_label_area_size(40)
            .build_cartesian_2d(0..self.longest().max(1), self.rows.len().max(1) as f64..0.0)?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_y_mesh().max_light_lines(1).bold_line_style(GRID).axis_style(GRID);
        mesh.x_labels(7).x_desc(&self.unit).label_style(font(15, HPos::Center)).draw()?;
        for (row, (label, (_, counts))) in labels.iter().zip(&self.rows).enumerate() {
            let (middle, mut end) = (row as f64 + 0.5, 0);
            for (count, colour) in counts.iter().zip(PALETTE).filter(|(count, _)| **count > 0) {
                let corners = [(end, middle - 0.36), (end + count, middle + 0.36)];
                chart.plotting_area().draw(&Rectangle::new(corners, colour.filled()))?;
                end += count;
            }
            let ((left, y), (right, _)) =
                (chart.backend_coord(&(0, middle)), chart.backend_coord(&(end, middle)));
            canvas.draw_text(label, &font(15, HPos::Right), (left - 8, y))?;
            canvas.draw_text(&end.to_string(), &font(14, HPos::Left), (right + 6, y))?;
        }
        canvas.present()
    }
}

pub(super) type Canvas<'a> = DrawingArea<SVGBackend<'a>, plotters::coord::Shift>;
pub(super) type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

pub(super) fn font(size: u32, align: HPos) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(&INK).pos(Pos::new(align, VPos::Center))
}

/// The title, and under it a legend.
pub(super) fn heading(canvas: &Canvas, title: &str, series: &[String]) -> Drawn {
    canvas.draw_text(title, &font(19, HPos::Left), (12, 18))?;
    let mut x = 12;
    for (name, colour) in series.iter().zip(PALETTE) {
        canvas.draw(&Rectangle::new([(x, 36), (x + 11, 47)], colour.filled()))?;
        canvas.draw_text(name, &font(15, HPos::Left), (x + 17, 42))?;
        x += 32 + LETTER * name.chars().count() as i32;
    }
    Ok(())
}

/// Status by operator, detection by relation, and the rank of the fault.
pub(super) fn of_analysis(analysis: &Analysis) -> [Bars; 3] {
    const STATUSES: [Status; 4] =
        [Status::Killed, Status::Alive, Status::Equivalent, Status::Erroneous];
    const RANKS: [(&str, f64); 7] = [
        ("1", 1.0),
        ("1.5 to 2", 2.0),
        ("2.5 to 5", 5.0),
        ("5.5 to 10", 10.0),
        ("10.5 to 20", 20.0),
        ("20.5 to 50", 50.0),
        ("over 50", f64::INFINITY),
    ];
    let bars = |title: &str, series: &[&str], rows| Bars {
        title: title.into(),
        unit: "mutants".into(),
        series: series.iter().map(ToString::to_string).collect(),
        rows,
    };
    let tally =
        analysis.mutants.iter().counts_by(|mutant| (&mutant.operator, mutant.status as usize));
    let operators =
        analysis.mutants.iter().map(|mutant| &mutant.operator).unique().map(|operator| {
            let count = |status| tally.get(&(operator, status as usize)).copied().unwrap_or(0);
            (operator.clone(), STATUSES.map(count).into())
        });
    let relations =
        analysis.relations.iter().map(|it| (it.name.clone(), vec![it.violated, it.broken]));
    let ranks = analysis.mutants.iter().filter_map(|mutant| mutant.fault_rank);
    let bands = ranks.counts_by(|rank| RANKS.partition_point(|(_, bound)| *bound < rank));
    let ranks = RANKS.iter().enumerate().take(bands.keys().max().map_or(0, |last| last + 1));
    let ranks = ranks
        .map(|(band, (name, _))| (name.to_string(), vec![bands.get(&band).copied().unwrap_or(0)]));
    [
        bars(
            "Status by operator",
            &["killed", "alive", "equivalent", "erroneous"],
            operators.collect(),
        ),
        bars(
            "Detection by relation",
            &["a group is violated", "groups are only broken"],
            relations.collect(),
        ),
        bars(
            "Rank of the fault under Tarantula",
            &["statements that tie share their mean rank"],
            ranks.collect(),
        ),
    ]
}
