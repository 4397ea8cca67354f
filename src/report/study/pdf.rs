//! A chart as PDF: the rectangles, lines and texts of plotters' SVG, drawn again.
//!
//! Letters are drawn as outlines, so the file needs no font wherever it is printed.

use itertools::Itertools;
use pdf_writer::{Content, Finish, Pdf, Rect, Ref};
use roxmltree::{Document, Node};
use ttf_parser::{Face, OutlineBuilder};

pub fn of_chart(svg: &str) -> Vec<u8> {
    let svg = Document::parse(svg).expect("plotters writes XML");
    let [width, height] = numbers(svg.root_element(), ["width", "height"]);
    let mut content = Content::new();
    // SVG's y axis points down.
    content.transform([1.0, 0.0, 0.0, -1.0, 0.0, height]);
    let font = Face::parse(dejavu::sans_condensed::regular(), 0).expect("the font is whole");
    svg.root_element().children().for_each(|shape| draw(&mut content, shape, &font));

    let [catalog, pages, page, stream] = [1, 2, 3, 4].map(Ref::new);
    let mut pdf = Pdf::new();
    pdf.catalog(catalog).pages(pages);
    pdf.pages(pages).kids([page]).count(1);
    let mut sheet = pdf.page(page);
    sheet.parent(pages).media_box(Rect::new(0.0, 0.0, width, height)).contents(stream);
    sheet.resources();
    sheet.finish();

    pdf.stream(stream, &content.finish());
    pdf.finish()
}

fn draw(content: &mut Content, shape: Node, font: &Face) {
    let (fill, stroke) = (colour(shape, "fill"), colour(shape, "stroke"));
    if let Some([red, green, blue]) = fill {
        content.set_fill_rgb(red, green, blue);
    }
    if let Some([red, green, blue]) = stroke {
        let [width] = numbers(shape, ["stroke-width"]);
        content.set_stroke_rgb(red, green, blue).set_line_width(width.max(1.0));
    }
    match shape.tag_name().name() {
        "rect" => {
            let [x, y, width, height] = numbers(shape, ["x", "y", "width", "height"]);
            content.rect(x, y, width, height);
            if fill.is_some() {
                content.fill_nonzero()
            } else {
                content.stroke()
            };
        }
        "line" => {
            let [x1, y1, x2, y2] = numbers(shape, ["x1", "y1", "x2", "y2"]);
            content.move_to(x1, y1).line_to(x2, y2).stroke();
        }
        "polyline" => {
            let points = shape.attribute("points").unwrap_or_default().split([' ', ',']);
            for (index, (x, y)) in points.flat_map(str::parse).tuples().enumerate() {
                if index == 0 {
                    content.move_to(x, y)
                } else {
                    content.line_to(x, y)
                };
            }
            content.stroke();
        }
        "text" => write(content, shape, font),
        _ => {}
    }
}

fn write(content: &mut Content, text: Node, font: &Face) {
    let letters = text.text().unwrap_or_default().trim().chars();
    let glyphs = letters.map(|letter| font.glyph_index(letter).unwrap_or_default()).collect_vec();
    let advance = |glyph| f32::from(font.glyph_hor_advance(glyph).unwrap_or(0));
    let [x, y, size] = numbers(text, ["x", "y", "font-size"]);
    let scale = size / f32::from(font.units_per_em());
    let length = scale * glyphs.iter().copied().map(advance).sum::<f32>();
    let back = match text.attribute("text-anchor") {
        Some("middle") => length / 2.0,
        Some("end") => length,
        _ => 0.0,
    };
    let down = match text.attribute("dy") {
        Some("0.76em") => 0.76 * size,
        Some("0.5ex") => 0.26 * size,
        _ => -0.26 * size,
    };
    // Only the name of a vertical axis is turned, to read upwards.
    let matrix = match text.has_attribute("transform") {
        true => [0.0, -scale, -scale, 0.0, x + down, y + back],
        false => [scale, 0.0, 0.0, -scale, x - back, y + down],
    };
    content.save_state().transform(matrix);
    for glyph in glyphs {
        if font.outline_glyph(glyph, &mut Pen { content, at: [0.0; 2] }).is_some() {
            content.fill_nonzero();
        }
        content.transform([1.0, 0.0, 0.0, 1.0, advance(glyph), 0.0]);
    }
    content.restore_state();
}

struct Pen<'a> {
    content: &'a mut Content,
    at: [f32; 2],
}

impl OutlineBuilder for Pen<'_> {
    fn move_to(&mut self, x: f32, y: f32) {
        self.content.move_to(x, y);
        self.at = [x, y];
    }

    fn line_to(&mut self, x: f32, y: f32) {
        self.content.line_to(x, y);
        self.at = [x, y];
    }

    /// PDF has only cubic curves.
    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        let pull = |end: f32, control: f32| ((end + 2.0 * control) / 3.0).round();
        self.curve_to(pull(self.at[0], x1), pull(self.at[1], y1), pull(x, x1), pull(y, y1), x, y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        self.content.cubic_to(x1, y1, x2, y2, x, y);
        self.at = [x, y];
    }

    fn close(&mut self) {
        self.content.close_path();
    }
}

fn numbers<const N: usize>(node: Node, names: [&str; N]) -> [f32; N] {
    names.map(|name| node.attribute(name).and_then(|it| it.parse().ok()).unwrap_or_default())
}

/// The colour as it looks on white, at the shape's opacity.
fn colour(shape: Node, name: &str) -> Option<[f32; 3]> {
    let value = u32::from_str_radix(shape.attribute(name)?.strip_prefix('#')?, 16).ok()?;
    let ([_, channels @ ..], [opacity]) = (value.to_be_bytes(), numbers(shape, ["opacity"]));
    Some(channels.map(|channel| 1.0 - opacity * (1.0 - f32::from(channel) / 255.0)))
}
