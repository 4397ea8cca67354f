//! A table, as plain text, Markdown and LaTeX.

use itertools::Itertools;
use serde::Serialize;

use crate::diagnostic::brief;
use crate::report::markdown;

/// A table with more rows than this breaks across pages.
const PAGE_ROWS: usize = 45;
const MAX_CELL: usize = 80;

#[derive(Default, Serialize)]
pub struct Table {
    pub name: &'static str,
    pub caption: String,
    pub header: Vec<String>,
    /// How many columns, from the left, hold names and not numbers.
    #[serde(skip)]
    pub labels: usize,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(
        caption: impl ToString,
        labels: &[&str],
        numbers: impl IntoIterator<Item = impl ToString>,
        rows: impl IntoIterator<Item = Vec<String>>,
    ) -> Self {
        let names = labels.iter().map(ToString::to_string);
        Self {
            name: "",
            caption: caption.to_string(),
            header: names.chain(numbers.into_iter().map(|name| name.to_string())).collect(),
            labels: labels.len(),
            rows: rows.into_iter().collect(),
        }
    }

    /// One of the two for each column.
    fn alignments<T: Copy>(&self, left: T, right: T) -> impl Iterator<Item = T> {
        (0..self.header.len()).map(move |column| if column < self.labels { left } else { right })
    }

    pub fn text(&self) -> String {
        let clean = |row: &Vec<String>| row.iter().map(|cell| brief(cell, MAX_CELL)).collect_vec();
        let rows = [&self.header].into_iter().chain(&self.rows).map(clean).collect_vec();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max();
        let widths = (0..self.header.len()).filter_map(width).collect_vec();
        let line = |row: &Vec<String>| {
            let cells = row.iter().zip(&widths).zip(self.alignments(true, false));
            let padded = cells.map(|((cell, &width), is_label)| match is_label {
                true => format!("{cell:width$}"),
                false => format!("{cell:>width$}"),
            });
            padded.format("  ").to_string()
        };
        format!("{}\n{}", self.caption, rows.iter().map(line).format("\n"))
    }

    pub fn markdown(&self) -> String {
        let line = |row: &Vec<String>| {
            format!("| {} |\n", row.iter().map(|cell| markdown::text(cell)).format(" | "))
        };
        let (caption, header) = (markdown::text(&self.caption), line(&self.header));
        let (rule, rows) = (self.alignments("|---", "|--:").join(""), self.rows.iter().map(line));
        format!("## {}\n\n{caption}\n\n{header}{rule}|\n{}", self.name, rows.format(""))
    }

    pub fn latex(&self) -> String {
        let line = |row: &Vec<String>| {
            format!("{} \\\\\n", row.iter().map(|cell| latex(&brief(cell, MAX_CELL))).format(" & "))
        };
        let (columns, rows) =
            (self.alignments('l', 'r').join(""), self.rows.iter().map(line).join(""));
        let caption = format!("\\caption{{{}}}\\label{{tab:{}}}", latex(&self.caption), self.name);
        let head = format!("\\toprule\n{}\\midrule\n", line(&self.header));
        if self.rows.len() > PAGE_ROWS {
            return format!(
                "{{\\footnotesize\n\\begin{{longtable}}{{{columns}}}\n{caption}\\\\\n\
                 {head}\\endfirsthead\n{head}\\endhead\n{rows}\\bottomrule\n\\end{{longtable}}}}\n"
            );
        }
        format!(
            "\\begin{{table}}[htbp]\n\\centering\\footnotesize\n{caption}\n\
             \\begin{{tabular}}{{{columns}}}\n{head}{rows}\\bottomrule\n\\end{{tabular}}\n\\end{{table}}\n"
        )
    }
}

/// Text with nothing left in it that LaTeX acts on. At the start of a row, `[` and `*` would be
/// read as options of the line break before them.
fn latex(text: &str) -> String {
    let escape = |mark: char| match mark {
        '_' | '%' | '&' | '#' | '$' | '{' | '}' => format!("\\{mark}"),
        '[' | ']' | '*' => format!("{{{mark}}}"),
        '\\' => "\\textbackslash{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '<' => "\\textless{}".into(),
        '>' => "\\textgreater{}".into(),
        '|' => "\\textbar{}".into(),
        _ if mark.is_control() => " ".into(),
        _ => mark.into(),
    };
    text.chars().map(escape).collect()
}

/// A share as a percentage, with no sign. Only all is 100.0, and only none is 0.0.
pub fn share(value: impl Into<Option<f64>>) -> String {
    let percent = |value| crate::report::percent(Some(value)).trim_end_matches('%').to_owned();
    value.into().map_or("-".into(), percent)
}

/// A mean of counts, with a decimal if it is not whole.
pub fn amount(value: f64) -> String {
    format!("{value:.1}").trim_end_matches(".0").into()
}
