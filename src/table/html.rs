//! Tables in HTML pages.

use itertools::Itertools;
use xmloxide::{Document, NodeId};

use super::{Options, Origin, Row, Table};
use crate::diagnostic::Result;

pub fn parse(text: &str, origin: Origin, options: &Options) -> Result<Table> {
    let page = xmloxide::html::parse_html(text)
        .map_err(|cause| origin.error(0, format!("malformed HTML: {cause}")))?;
    let all = |names: &'static [&str]| {
        page.descendants(page.root()).filter(|node| is(&page, *node, names)).collect_vec()
    };
    let table = options.choose(all(&["table"]), &origin)?;
    // The parser keeps no positions, so the rows' start tags are found again.
    let lowercase = text.to_ascii_lowercase();
    let starts = lowercase.match_indices("<tr").map(|(at, _)| at).chain(std::iter::repeat(0));
    let rows = all(&["tr"]).into_iter().zip(starts).filter(|(row, _)| {
        page.ancestors(*row).find(|outer| is(&page, *outer, &["table"])) == Some(table)
    });
    let rows = rows.map(|(row, at)| {
        let cells = page.children(row).filter(|cell| is(&page, *cell, &["td", "th"])).collect_vec();
        let spans =
            |cell: &NodeId, span| page.attribute(*cell, span).is_some_and(|count| count != "1");
        let is_title = cells.len() == 1;
        if cells.iter().any(|cell| spans(cell, "rowspan") || (spans(cell, "colspan") && !is_title))
        {
            let error = origin.error(at, "a cell spans several rows or columns");
            return Err(error.help("give each row and column a cell of its own"));
        }
        let cells =
            cells.iter().map(|cell| page.text_content(*cell).split_whitespace().join(" ").into());
        Ok(Row::new(cells.collect(), at))
    });
    Table::new(origin.collect(rows)?, origin, options)
}

fn is(page: &Document, node: NodeId, names: &[&str]) -> bool {
    page.node_name(node).is_some_and(|name| names.contains(&name))
}
