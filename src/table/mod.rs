//! Tables of test data, read as spreadsheets and people save them, and CSV for them to open.

mod delimited;
mod habits;
mod html;
mod sheet;
#[cfg(test)]
mod tests;
mod write;

use std::cmp::Reverse;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ecow::EcoString;
use itertools::Itertools;

use crate::diagnostic::{Diagnostic, Place, Result, SourceFile};
pub use write::{CsvWriter, to_csv};

/// The most rows that a table may have.
pub const MAX_ROWS: usize = 1_000_000;
/// The most cells that a table may have, empty ones included.
pub const MAX_CELLS: usize = 20_000_000;
/// How many rows are searched for the header.
const HEADER_SEARCH: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    Excel,
    Ods,
    Html,
}

impl Format {
    /// The format that a data source's `type` names.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name.to_lowercase().as_str() {
            "csv" => Self::Csv,
            "excel" => Self::Excel,
            "ods" => Self::Ods,
            "html" => Self::Html,
            _ => return None,
        })
    }

    fn properties(self) -> &'static [&'static str] {
        match self {
            Self::Csv => &["separator", "headers"],
            Self::Excel | Self::Ods => &["sheet"],
            Self::Html => &["table"],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Options {
    pub format: Format,
    /// The declared separator, a regular expression. Another is found if the file does not use it.
    pub separator: Option<String>,
    /// The column names, for a file that starts with data.
    pub headers: Option<Vec<String>>,
    /// Which sheet or HTML table, from 1.
    pub index: Option<usize>,
    /// Names that the reader hopes to find, which tell the header from a title above it.
    pub wanted: Vec<String>,
}

impl Options {
    pub fn new(format: Format) -> Self {
        Self { format, separator: None, headers: None, index: None, wanted: Vec::new() }
    }

    /// Applies a property of a data source.
    pub fn set(&mut self, property: &str, value: &str) -> Result<()> {
        let known = self.format.properties();
        match property {
            _ if !known.contains(&property) => {
                let message = format!("this kind of data source has no property `{property}`");
                return Err(Diagnostic::new(message).suggest(property, known));
            }
            "separator" => self.separator = Some(value.into()).filter(|_| !value.is_empty()),
            "headers" => {
                let names = value.split(',').map(|name| name.trim().into()).collect();
                self.headers = Some(names).filter(|_| !value.trim().is_empty());
            }
            _ => {
                let index = value.trim().parse().ok().filter(|&index| index > 0);
                let message = format!("`{property}` must be a number from 1, not `{value}`");
                self.index = Some(index.ok_or_else(|| Diagnostic::new(message))?);
            }
        }
        Ok(())
    }

    /// Picks the sheet or table that was asked for.
    fn choose<T>(&self, candidates: Vec<T>, origin: &Origin) -> Result<T> {
        let (index, count) = (self.index.unwrap_or(1), candidates.len());
        let kind = self.format.properties()[0];
        let missing =
            || origin.error(0, format!("there is no {kind} {index}: the data has {count}"));
        candidates.into_iter().nth(index - 1).ok_or_else(missing)
    }
}

#[derive(Clone, Debug)]
pub struct Table {
    pub columns: Vec<EcoString>,
    /// Each has a cell for every column. Rows with nothing in them are left out.
    pub rows: Vec<Row>,
    origin: Origin,
    header_at: usize,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub cells: Vec<EcoString>,
    /// Its offset in a text, or its index in a sheet.
    at: usize,
    /// How many cells were written, where leaving some out is a mistake.
    written: Option<usize>,
    follows_gap: bool,
}

/// Where rows came from.
#[derive(Clone, Debug)]
enum Origin {
    /// A text that starts at this offset of the file.
    Text(Arc<SourceFile>, usize),
    Sheet(PathBuf),
}

impl Origin {
    fn error(&self, at: usize, message: impl Display) -> Diagnostic {
        match self {
            Self::Sheet(path) => {
                Diagnostic::new(format!("{}, row {}: {message}", path.display(), at + 1))
            }
            Self::Text(file, start) => {
                let rest = &file.text[file.text.floor_char_boundary(start + at)..];
                let line = rest.trim_start_matches(['\r', '\n']);
                let start = file.text.len() - line.len();
                let end = start + line.find(['\r', '\n']).unwrap_or(line.len());
                file.place(start..end).error(message)
            }
        }
    }

    /// Collects the rows that hold something, without their trailing empty cells.
    fn collect(&self, rows: impl Iterator<Item = Result<Row>>) -> Result<Vec<Row>> {
        let (mut kept, mut width, mut was_empty) = (Vec::new(), 0, false);
        for row in rows {
            let mut row = row?;
            while row.cells.pop_if(|cell| cell.is_empty()).is_some() {}
            width = width.max(row.cells.len());
            if kept.len() > MAX_ROWS || kept.len() * width > MAX_CELLS {
                let message =
                    format!("the data is over the limit of {MAX_ROWS} rows or {MAX_CELLS} cells");
                return Err(self.error(row.at, message).help("split it among several suites"));
            }
            row.follows_gap = std::mem::replace(&mut was_empty, row.cells.is_empty());
            kept.extend((!row.cells.is_empty()).then_some(row));
        }
        Ok(kept)
    }
}

impl Table {
    pub fn read(path: &Path, options: &Options) -> Result<Self> {
        match options.format {
            Format::Excel | Format::Ods => sheet::read(path, options),
            Format::Csv | Format::Html => {
                let file = SourceFile::read(path)?;
                Self::parse(&file.text, file.place(0..0), options)
            }
        }
    }

    /// Reads a text that starts at the given place.
    pub fn parse(text: &str, place: Place, options: &Options) -> Result<Self> {
        let origin = Origin::Text(place.file.clone(), place.span.start);
        match options.format {
            Format::Csv => delimited::parse(text, origin, options),
            Format::Html => html::parse(text, origin, options),
            Format::Excel | Format::Ods => Err(place
                .error("a spreadsheet cannot be written inline")
                .help("name its file with `src`")),
        }
    }

    pub fn header_error(&self, message: impl Display) -> Diagnostic {
        self.origin.error(self.header_at, message)
    }

    pub fn row_error(&self, row: usize, message: impl Display) -> Diagnostic {
        self.origin.error(self.rows[row].at, message)
    }

    /// Finds the header among the rows, and fits those below it to its named columns.
    fn new(mut rows: Vec<Row>, origin: Origin, options: &Options) -> Result<Self> {
        let header = match &options.headers {
            Some(names) => {
                let cells = names.iter().map(EcoString::from).collect_vec();
                Row::new(cells, 0)
            }
            None => {
                let index = find_header(&rows, &options.wanted);
                let empty = || {
                    origin.error(0, "the data is empty").help("start with a row of column names")
                };
                rows.drain(..index.map_or(0, |index| index + 1)).next_back().ok_or_else(empty)?
            }
        };
        let mut names = header.cells.iter().map(|name| EcoString::from(name.trim())).collect_vec();
        habits::rename(&mut names, &options.wanted);
        if habits::ends_in_totals(&rows) {
            rows.pop();
        }
        let columns = names.iter().filter(|name| !name.is_empty()).cloned().collect_vec();
        if let Some(twice) = columns.iter().duplicates().next() {
            let message = format!("two columns are named `{twice}`");
            return Err(origin.error(header.at, message).help("rename or remove one of them"));
        }
        // Joined files repeat their header. In a single column, the name may well be a value too.
        rows.retain(|row| row.cells != header.cells || columns.len() == 1);
        let is_note =
            |row: &&Row| row.follows_gap && row.filled().count() == 1 && columns.len() > 2;
        if let Some(note) = rows.last().filter(is_note) {
            let error = origin.error(note.at, "this looks like a note under the table");
            return Err(error.help("remove it, or the empty row above it if it is data"));
        }
        let is_named = |column: usize| names.get(column).is_some_and(|name| !name.is_empty());
        for row in &mut rows {
            // Where tabs line the columns up, a row with a long cell has fewer of them.
            let is_shifted = row.written.is_none()
                && row.cells.len() < names.len()
                && options.format == Format::Csv;
            let is_stray = |column: usize| {
                column >= names.len() || is_shifted && column > 0 && !is_named(column)
            };
            let mut filled = row.cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty());
            if let Some((column, cell)) = filled.find(|(column, _)| is_stray(*column)) {
                let message = format!("`{cell}` is in column {}, which has no name", column + 1);
                let help =
                    "name the column in the header, or quote a cell that holds the separator";
                return Err(origin.error(row.at, message).help(help));
            }
            if let Some(written) = row.written.filter(|&written| written < names.len()) {
                let message = format!("this row has {written} of the {} cells", names.len());
                let help = "separate its cells as the header does, and write empty ones too";
                return Err(origin.error(row.at, message).help(help));
            }
            row.cells.resize(names.len(), EcoString::new());
            let mut named = (0..).map(is_named);
            row.cells.retain(|_| named.next() == Some(true));
        }
        Ok(Self { columns, rows, origin, header_at: header.at })
    }
}

/// The header is the first row with the most wanted names. Failing that, it is the first that
/// is as wide as the table or holds several names: a title is neither.
fn find_header(rows: &[Row], wanted: &[String]) -> Option<usize> {
    let rows = &rows[..rows.len().min(HEADER_SEARCH)];
    let best = rows.iter().position_min_by_key(|row| Reverse(row.count_of(wanted)))?;
    if rows[best].count_of(wanted) > 0 {
        return Some(best);
    }
    let width = |row: &Row| row.filled().count();
    let widest = rows.iter().map(width).max()?;
    rows.iter().position(|row| width(row) == widest || (width(row) > 1 && row.has_only_names()))
}

impl Row {
    fn new(cells: Vec<EcoString>, at: usize) -> Self {
        Self { cells, at, written: None, follows_gap: false }
    }

    fn filled(&self) -> impl Iterator<Item = &EcoString> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }

    fn count_of(&self, names: &[String]) -> usize {
        let letters = |name: &str| habits::letters(name).collect::<String>();
        let held: foldhash::HashSet<_> = self.filled().map(|cell| letters(cell)).collect();
        names.iter().filter(|name| held.contains(&letters(name))).count()
    }

    /// Whether a template could refer to a column named after any of its cells.
    fn has_only_names(&self) -> bool {
        self.filled().all(|cell| {
            cell.starts_with(|first: char| first.is_alphabetic() || first == '_')
                && cell.chars().all(|next| next.is_alphanumeric() || "_-".contains(next))
        })
    }
}
