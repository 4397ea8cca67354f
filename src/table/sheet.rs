//! Spreadsheets: xlsx, xls and ods, whichever the file turns out to be.

use std::io::Cursor;
use std::path::Path;

use calamine::{Data, ExcelDateTime, Reader};
use ecow::{EcoString, eco_format};

use super::{HEADER_SEARCH, Options, Origin, Row, Table};
use crate::diagnostic::{Diagnostic, Result, read_bytes};
use crate::xml::format_number;

/// The most that a zipped spreadsheet may unpack to, in bytes.
const MAX_UNPACKED: u128 = 512 << 20;

pub fn read(path: &Path, options: &Options) -> Result<Table> {
    let bytes = read_bytes(path)?;
    let bytes = Cursor::new(&bytes[..]);
    let unpacked = zip::ZipArchive::new(bytes.clone()).ok().and_then(|zip| zip.decompressed_size());
    if unpacked.is_some_and(|size| size > MAX_UNPACKED) {
        let cause = format!("it unpacks to over the limit of {} MiB", MAX_UNPACKED >> 20);
        return Err(Diagnostic::io("read", path, cause));
    }
    let unreadable = |cause| {
        Diagnostic::io("read", path, cause).help("save it as xlsx, xls or ods, with no password")
    };
    let origin = Origin::Sheet(path.into());
    let mut workbook = calamine::open_workbook_auto_from_rs(bytes).map_err(unreadable)?;
    let names = workbook.sheet_names();
    let mut rows_of = |name: &String| {
        let sheet = workbook.worksheet_range(name).map_err(unreadable)?;
        let first = sheet.start().map_or(0, |(row, _)| row as usize);
        origin.collect(sheet.rows().zip(first..).map(|(cells, at)| {
            let cells = cells.iter().map(text).collect::<Result<_>>();
            let cells = cells.map_err(|cause| origin.error(at, &cause.message))?;
            Ok(Row::new(cells, at))
        }))
    };
    let mut rows = rows_of(&options.choose(names.clone(), &origin)?)?;
    // Unless a sheet was asked for, one of notes may come before the data.
    let is_data = |rows: &Vec<Row>| {
        rows.iter().take(HEADER_SEARCH).any(|row| row.count_of(&options.wanted) > 0)
    };
    if options.index.is_none() && !is_data(&rows) {
        rows =
            names[1..].iter().filter_map(|name| rows_of(name).ok()).find(is_data).unwrap_or(rows);
    }
    Table::new(rows, origin, options)
}

/// A cell's value, spelt as XML Schema spells its type.
fn text(cell: &Data) -> Result<EcoString> {
    Ok(match cell {
        Data::Error(error) => return Err(Diagnostic::new(format!("a formula gives {error}"))),
        Data::String(text) => text.trim().into(),
        // Spreadsheets show 15 digits, which hides the error in sums such as 0.1 + 0.2.
        Data::Float(number) => {
            format_number(format!("{number:.14e}").parse().unwrap_or(*number)).into()
        }
        Data::DateTime(moment) => date_or_time(moment),
        _ => eco_format!("{cell}"),
    })
}

fn date_or_time(moment: &ExcelDateTime) -> EcoString {
    if moment.is_duration() {
        return eco_format!("PT{}S", (moment.as_f64() * 86_400.0).round());
    }
    let (year, month, day, hour, minute, second, _) = moment.to_ymd_hms_milli();
    let date = eco_format!("{year:04}-{month:02}-{day:02}");
    let time = eco_format!("{hour:02}:{minute:02}:{second:02}");
    match moment.as_f64() {
        days if days < 1.0 => time,
        days if days.fract() == 0.0 => date,
        _ => eco_format!("{date}T{time}"),
    }
}
