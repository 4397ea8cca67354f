use std::io::Write;

use proptest::prelude::*;

use super::*;

fn parse(text: &str, format: Format, properties: &[(&str, &str)]) -> Result<Table> {
    let mut options = Options::new(format);
    properties.iter().try_for_each(|(name, value)| options.set(name, value))?;
    Table::parse(text, SourceFile::new("data", text).place(0..0), &options)
}

fn cells(table: &Table) -> Vec<Vec<&str>> {
    let rows = std::iter::once(&table.columns).chain(table.rows.iter().map(|row| &row.cells));
    rows.map(|cells| cells.iter().map(EcoString::as_str).collect()).collect()
}

#[test]
fn csv_reads_the_same_however_it_was_saved() {
    for (text, properties) in [
        ("name\tamount\nAnn Lee\t1,5\nBob\n", &[][..]),
        ("name;amount\r\nAnn Lee;1,5\r\nBob;\r\n", &[("separator", ",")]),
        ("name|amount\rAnn Lee|1,5\rBob|", &[("separator", "|")]),
        ("name :: amount\nAnn Lee::1,5\nBob::", &[("separator", r"\s*::\s*")]),
        ("\n  name , amount\n  Ann Lee , \"1,5\" \n\n,\n  Bob,\n ", &[]),
        ("\"name\",\"amount\",,\n\"Ann Lee\",\"1,5\",,\n\"Bob\",\"\",,\n", &[]),
        ("Loans, as of May;\n;\nname;amount\nAnn Lee;1,5\nBob;\n", &[]),
        ("name\t,amount\nAnn Lee\u{a0},\"1,5\"\nname,amount\nBob,\n", &[("separator", ",")]),
        ("sep=~\nname~amount\nAnn Lee~1,5\nBob~\n", &[]),
        (";name;amount\n1;Ann Lee;1,5\n2;Bob;\n", &[]),
        ("Ann Lee;1,5\nBob;\n", &[("headers", "name, amount")]),
    ] {
        let table = parse(text, Format::Csv, properties).unwrap();
        assert_eq!(
            cells(&table),
            [["name", "amount"], ["Ann Lee", "1,5"], ["Bob", ""]],
            "{text:?}"
        );
    }
}

#[test]
fn quotes_hold_anything_and_are_text_inside_a_cell() {
    let table = parse("a,b\n\" x\r\n\"\"y\"\" \",\"Big\" Al\n", Format::Csv, &[]).unwrap();
    assert_eq!(cells(&table)[1], [" x\n\"y\" ", "\"Big\" Al"]);
}

#[test]
fn wanted_names_find_the_header_of_a_single_column() {
    let text = "Names\nname\nLee,Ann\n";
    let options = Options { wanted: vec!["name".into()], ..Options::new(Format::Csv) };
    let table = Table::parse(text, SourceFile::new("data", text).place(0..0), &options).unwrap();
    assert_eq!(cells(&table), [["name"], ["Lee,Ann"]]);
}

#[test]
fn a_doubtful_table_is_refused_at_its_line() {
    for (text, format, message, line) in [
        ("a,b\n1,2\n1,2,3\n", Format::Csv, "column 3, which has no name", 3),
        ("a\t\tb\n1\t\t2\n123456789\t2\n", Format::Csv, "column 2, which has no name", 3),
        ("a,b\n1;2\n", Format::Csv, "1 of the 2 cells", 2),
        ("a,b\n1,2\n1,\"2\n3,4\n", Format::Csv, "never closed", 3),
        ("\na,b,a\n1,2,3\n", Format::Csv, "two columns are named `a`", 2),
        ("a\tb\tc\r\n1\t2\t3\r\n\r\nSaved in May", Format::Csv, "a note", 4),
        ("", Format::Csv, "empty", 1),
        ("<p>nothing</p>", Format::Html, "no table 1", 1),
        ("<table><tr><td>a\n<tr><td rowspan=2>1</table>", Format::Html, "spans", 2),
    ] {
        let error = parse(text, format, &[]).unwrap_err();
        assert!(error.message.contains(message), "{error}");
        assert_eq!(error.place.as_ref().unwrap().line(), line, "{error}");
    }
}

#[test]
fn html_cells_are_read_as_a_browser_shows_them() {
    let page = "<table></table><TABLE><tr><th>a<th>b<tr><td> R&amp;D\n <b>caf&eacute;</b></TABLE>";
    let table = parse(page, Format::Html, &[("table", "2")]).unwrap();
    assert_eq!(cells(&table), [["a", "b"], ["R&D café", ""]]);
}

#[test]
fn spreadsheet_cells_are_spelt_as_xml_schema_values() {
    let cell = |kind: &str, attribute: &str, value: &str| {
        format!(r#"<table:table-cell office:value-type="{kind}" office:{attribute}="{value}"/>"#)
    };
    let names = ["a", "b", "c", "d"].map(|name| cell("string", "string-value", name)).concat();
    let values = [
        cell("float", "value", "10000"),
        cell("float", "value", "0.30000000000000004"),
        cell("boolean", "boolean-value", "true"),
        cell("date", "date-value", "2024-02-29"),
    ];
    let rows = [cell("string", "string-value", "Loans"), names, values.concat()];
    let rows = rows.map(|row| format!("<table:table-row>{row}</table:table-row>")).concat();
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut zip = zip::ZipWriter::new(file.as_file());
    for (name, text) in [
        ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", "<manifest/>"),
        ("content.xml", &format!(r#"<table:table table:name="s">{rows}</table:table>"#)),
    ] {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap();
    let table = Table::read(file.path(), &Options::new(Format::Ods)).unwrap();
    assert_eq!(cells(&table), [["a", "b", "c", "d"], ["10000", "0.3", "true", "2024-02-29"]]);
    assert!(table.row_error(0, "wrong").message.ends_with("row 3: wrong"));
}

#[test]
fn formulas_are_written_as_text_and_numbers_as_numbers() {
    assert_eq!(to_csv([["=cmd", "-1.5", "@a", "a,b", "'x"]]), "'=cmd,-1.5,'@a,\"a,b\",'x\n");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn written_cells_read_back(a in "[-a1=' \t,;|\"\n]{1,6}", b in "[-a1=' \t,;|\"\n]{0,6}") {
        let rows = [["a", "b"], [&a, &b]];
        let table = parse(&to_csv(rows), Format::Csv, &[]).unwrap();
        prop_assert_eq!(cells(&table), rows);
    }
}

#[test]
fn the_habits_of_spreadsheets_are_undone() {
    let text = "First Name,AMOUNT,ok\nAnn,1.500E+03,TRUE\n\"TRUE\",2,'FALSE\nTotal,1502,\n";
    let wanted = vec!["firstName".into(), "amount".into()];
    let options = Options { wanted, ..Options::new(Format::Csv) };
    let table = Table::parse(text, SourceFile::new("data", text).place(0..0), &options).unwrap();
    assert_eq!(
        cells(&table),
        [["firstName", "amount", "ok"], ["Ann", "1500", "true"], ["TRUE", "2", "FALSE"]]
    );
    assert_eq!(parse("a,b\nx,1\ny,2\nTotal,4\n", Format::Csv, &[]).unwrap().rows.len(), 3);
}
