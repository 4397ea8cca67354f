//! CSV, with whatever separator the file really uses.

use ecow::EcoString;
use itertools::Itertools;
use regex::Regex;

use super::habits::respelt;
use super::write::unguard;
use super::{HEADER_SEARCH, Options, Origin, Row, Table, find_header};
use crate::diagnostic::Result;

const USUAL: [&str; 4] = ["\t", ",", ";", r"\|"];

pub fn parse(text: &str, origin: Origin, options: &Options) -> Result<Table> {
    let (start, separator) = match separator_line(text) {
        Some((length, separator)) => (length, separator),
        None => (0, choose_separator(text, &origin, options)?),
    };
    let rows =
        origin.collect(Reader { text, at: start, separator: &separator, origin: &origin })?;
    Table::new(rows, origin, options)
}

/// Excel's first line `sep=;`: its length, and the separator that it names.
fn separator_line(text: &str) -> Option<(usize, Regex)> {
    let line = text.split(['\r', '\n']).next()?;
    let named = line.trim_matches('"').strip_prefix("sep=")?.chars().next()?;
    Some((line.len(), Regex::new(&regex::escape(&named.to_string())).ok()?))
}

/// The separator under which the header makes most sense. The declared one wins a tie.
fn choose_separator(text: &str, origin: &Origin, options: &Options) -> Result<Regex> {
    // BPELUnit takes a pattern, but people also write a bare `|`, which matches nothing.
    let declared = options.separator.iter().flat_map(|text| [text.clone(), regex::escape(text)]);
    let candidates =
        declared.chain(USUAL.map(String::from)).filter_map(|text| Regex::new(&text).ok());
    let scored = candidates.filter(|separator| !separator.is_match("")).map(|separator| {
        let reader = Reader { text, at: 0, separator: &separator, origin };
        let sample = origin.collect(reader.take_while(Result::is_ok).take(4 * HEADER_SEARCH));
        (score(&sample.unwrap_or_default(), options), separator)
    });
    let best = scored.min_set_by_key(|(score, _)| std::cmp::Reverse(*score));
    Ok(best.into_iter().next().expect("the usual separators are valid").1)
}

/// How well a separator makes a table of the rows. Earlier fields count for more.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    wanted_names: usize,
    has_only_names: bool,
    has_columns: bool,
    fitting_rows: usize,
}

fn score(rows: &[Row], options: &Options) -> Fit {
    if let Some(names) = &options.headers {
        let fits = |row: &&Row| row.written.unwrap_or(row.cells.len()) == names.len();
        return Fit { fitting_rows: rows.iter().filter(fits).count(), ..Fit::default() };
    }
    let Some(at) = find_header(rows, &options.wanted) else { return Fit::default() };
    let (header, has_columns) = (&rows[at], rows[at].cells.len() > 1);
    let fitting = rows[at..].iter().filter(|row| row.cells.len() <= header.cells.len());
    Fit {
        wanted_names: header.count_of(&options.wanted),
        has_only_names: has_columns && header.has_only_names(),
        has_columns,
        fitting_rows: fitting.count(),
    }
}

/// Splits a text into rows. Unlike the `csv` crate's reader, it takes a pattern as the separator,
/// allows padding around quotes, keeps the spaces inside them, and notices one that is left open.
struct Reader<'a> {
    text: &'a str,
    at: usize,
    separator: &'a Regex,
    origin: &'a Origin,
}

impl Reader<'_> {
    /// The length of the unquoted text that starts here, and that of the separator after it.
    fn plain(&self, line_end: usize) -> (usize, Option<usize>) {
        match self.separator.find(&self.text[self.at..line_end]).filter(|found| !found.is_empty()) {
            Some(found) => (found.start(), Some(found.len())),
            None => (line_end - self.at, None),
        }
    }

    fn line_end(&self) -> usize {
        self.text[self.at..].find(['\r', '\n']).map_or(self.text.len(), |length| self.at + length)
    }

    /// Reads from an opening quote to its closing one.
    fn quoted(&mut self) -> Result<EcoString> {
        let start = self.at;
        while self.text[self.at..].starts_with('"') {
            let Some(length) = self.text[self.at + 1..].find('"') else {
                let error = self.origin.error(start, "this quote is never closed");
                return Err(
                    error.help(r#"put the cell in quotes, and write `""` for one inside it"#)
                );
            };
            self.at += length + 2;
        }
        Ok(self.text[start + 1..self.at - 1].replace(r#""""#, "\"").replace("\r\n", "\n").into())
    }

    fn row(&mut self) -> Result<Row> {
        let (at, mut cells, mut line_end) = (self.at, Vec::new(), self.line_end());
        loop {
            let (start, (mut length, mut separator)) = (self.at, self.plain(line_end));
            let unpadded = self.text[start..start + length].trim_start();
            let mut quoted = None;
            if unpadded.starts_with('"') {
                self.at += length - unpadded.len();
                quoted = Some(self.quoted()?);
                line_end = if self.at > line_end { self.line_end() } else { line_end };
                (length, separator) = self.plain(line_end);
            }
            let after = &self.text[self.at..self.at + length];
            self.at += length;
            // Text after the closing quote, as in `"Big" Al`, shows that the quotes are text too.
            let whole = self.text[start..self.at].trim();
            let quoted = quoted.filter(|_| after.trim().is_empty());
            let cell = quoted.as_deref().unwrap_or(whole);
            cells.push(
                respelt(cell).filter(|_| quoted.is_none()).unwrap_or_else(|| unguard(cell).into()),
            );
            match separator {
                Some(length) => self.at += length,
                None => break,
            }
        }
        self.at += if self.text[self.at..].starts_with("\r\n") { 2 } else { 1 };
        // Editors strip the white space that ends a line, and with it any empty cells.
        let written = (!self.separator.is_match("\t")).then_some(cells.len());
        Ok(Row { written, ..Row::new(cells, at) })
    }
}

impl Iterator for Reader<'_> {
    type Item = Result<Row>;

    fn next(&mut self) -> Option<Result<Row>> {
        (self.at < self.text.len()).then(|| self.row())
    }
}
