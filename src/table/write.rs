//! CSV that is safe to open in a spreadsheet.

use std::io::{self, Write};

use super::habits::respelt;

/// Writes comma-separated rows. A cell that a spreadsheet would run or respell gets a leading
/// apostrophe, which keeps it text there, and which [`Table`](super::Table) takes off again.
pub struct CsvWriter<W: Write>(csv::Writer<W>);

impl<W: Write> CsvWriter<W> {
    pub fn new(out: W) -> Self {
        let quotes = csv::QuoteStyle::Never;
        Self(csv::WriterBuilder::new().flexible(true).quote_style(quotes).from_writer(out))
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl AsRef<str>>) -> io::Result<()> {
        for cell in cells {
            self.0.write_field(spell(cell.as_ref()))?;
        }
        Ok(self.0.write_record(None::<&str>)?)
    }

    pub fn finish(self) -> io::Result<W> {
        self.0.into_inner().map_err(csv::IntoInnerError::into_error)
    }
}

pub fn to_csv(rows: impl IntoIterator<Item = impl IntoIterator<Item = impl AsRef<str>>>) -> String {
    let mut writer = CsvWriter::new(Vec::new());
    let written = rows.into_iter().try_for_each(|row| writer.row(row));
    let bytes = written.and_then(|()| writer.finish()).expect("writing to memory does not fail");
    String::from_utf8(bytes).expect("the cells are UTF-8")
}

/// Quotes more than CSV demands, so that no reader takes part of a cell for padding or a separator.
fn spell(cell: &str) -> String {
    let guard = if needs_guard(cell) { "'" } else { "" };
    if cell.contains([',', ';', '\t', '|', '"', '\r', '\n']) || cell.trim() != cell {
        return format!("\"{guard}{}\"", cell.replace('"', "\"\""));
    }
    format!("{guard}{cell}")
}

/// Apostrophes in front are looked past, so that guarding a cell can always be undone.
fn needs_guard(cell: &str) -> bool {
    let is_number = || cell.parse::<f64>().is_ok_and(f64::is_finite);
    let bare = cell.trim_start_matches('\'');
    (bare.starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_number()) || respelt(bare).is_some()
}

pub(super) fn unguard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| needs_guard(rest)).unwrap_or(cell)
}
