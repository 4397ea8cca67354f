//! A chart as PDF: the rectangles, lines and texts of plotters' SVG, drawn again in Helvetica.

use itertools::Itertools;
use pdf_writer::{Content, Finish, Name, Pdf, Rect, Ref, Str};
use roxmltree::{Document, Node};

const FONT: Name = Name(b"Helvetica");

/// Helvetica's widths from the space to the tilde, in thousandths of the size.
const WIDTHS: [u16; 95] = [
    278, 278, 355, 556, 556, 889, 667, 191, 333, 333, 389, 584, 278, 333, 278, 278, 556, 556, 556,
    556, 556, 556, 556, 556, 556, 556, 278, 278, 584, 584, 584, 556, 1015, 667, 667, 722, 722, 667,
    611, 778, 722, 278, 500, 667, 556, 833, 722, 778, 667, 778, 722, 667, 611, 722, 667, 944, 667,
    667, 611, 278, 278, 278, 469, 556, 333, 556, 556, 500, 556, 556, 278, 556, 556, 222, 222, 500,
    222, 833, 556, 556, 556, 556, 333, 500, 278, 556, 500, 722, 500, 500, 500, 334, 260, 334, 584,
];
const USUAL_WIDTH: u16 = 556;

pub fn of_chart(svg: &str) -> Vec<u8> {
    let svg = Document::parse(svg).expect("plotters writes XML");
    let [width, height] = numbers(svg.root_element(), ["width", "height"]);
    let mut content = Content::new();
    // SVG's y axis points down.
    content.transform([1.0, 0.0, 0.0, -1.0, 0.0, height]);
    svg.root_element().children().for_each(|shape| draw(&mut content, shape));

    let [catalog, pages, page, font, stream] = [1, 2, 3, 4, 5].map(Ref::new);
    let mut pdf = Pdf::new();
    pdf.catalog(catalog).pages(pages);
    pdf.pages(pages).kids([page]).count(1);
    let mut sheet = pdf.page(page);
    sheet.parent(pages).media_box(Rect::new(0.0, 0.0, width, height)).contents(stream);
    sheet.resources().fonts().pair(FONT, font);
    sheet.finish();
    pdf.type1_font(font).base_font(FONT).encoding_predefined(Name(b"WinAnsiEncoding"));
    pdf.stream(stream, &content.finish());
    pdf.finish()
}

fn draw(content: &mut Content, shape: Node) {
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
        "text" => write(content, shape),
        _ => {}
    }
}

fn write(content: &mut Content, text: Node) {
    let encode = |mark: char| match encoding_rs::WINDOWS_1252.encode(&mark.to_string()) {
        (bytes, _, false) => bytes[0],
        _ => b'?',
    };
    let bytes = text.text().unwrap_or_default().trim().chars().map(encode).collect_vec();
    let width = |byte: &u8| *WIDTHS.get(byte.wrapping_sub(b' ') as usize).unwrap_or(&USUAL_WIDTH);
    let [x, y, size] = numbers(text, ["x", "y", "font-size"]);
    let length = size * bytes.iter().map(width).map(f32::from).sum::<f32>() / 1000.0;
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
        true => [0.0, -1.0, -1.0, 0.0, x + down, y + back],
        false => [1.0, 0.0, 0.0, -1.0, x - back, y + down],
    };
    content.begin_text().set_font(FONT, size).set_text_matrix(matrix).show(Str(&bytes)).end_text();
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
