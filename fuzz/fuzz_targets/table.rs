#![no_main]

use bpelmorph::diagnostic::SourceFile;
use bpelmorph::table::{Format, Options, Table};
use bpelmorph_fuzz::show;

libfuzzer_sys::fuzz_target!(|text: &str| {
    for format in [Format::Csv, Format::Html] {
        show(Table::parse(text, SourceFile::new("input", text).place(0..0), &Options::new(format)));
    }
});
