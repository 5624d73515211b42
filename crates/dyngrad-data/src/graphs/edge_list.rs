//! A table with an edge in each row.

use std::path::Path;

use super::assembly::Assembly;
use super::folder::{CITES, EDGES, is_named};
use super::rows::{Header, Row, Rows};
use super::sheet::{Cells, Sheet};
use super::tables::GRAPH_HEADINGS;
use super::{GraphFormat, GraphSet, Reader, cell};
use crate::source::{Error, Source};
use crate::text::{looks_like_tag, most};

/// The headings of sources and of targets. Each may also end in `id` or `node`. The last two of each
/// name an end only beside their partner.
const END_HEADINGS: [&[&str]; 2] = [
    &["source", "src", "from", "node1", "nodea", "id1", "start", "head"],
    &["target", "dst", "dest", "destination", "tgt", "to", "node2", "nodeb", "id2", "end", "tail"],
];

pub(super) struct EdgeList {
    /// The other columns.
    pub sheet: Sheet,
    pub ends: [Cells; 2],
    pub graphs: Option<Cells>,
}

/// The headings of the source and the target, if `names` has both.
fn end_headings<'a>(names: impl Iterator<Item = &'a str>) -> Option<[String; 2]> {
    let own: Vec<_> = names.map(cell::heading).collect();
    let [source, target] = END_HEADINGS.map(|stems| {
        let mut usual =
            stems.iter().flat_map(|stem| ["", "id", "node", "nodeid"].map(|end| format!("{stem}{end}")));
        usual.find(|heading| own.contains(heading))
    });
    Some([source?, target?])
}

/// `node1 node2` is an edge if the list goes on with names like these.
fn is_usual_header(row: &Row, rows: &Rows) -> bool {
    let stem = |name: &str| cell::heading(name).trim_end_matches(char::is_numeric).to_owned();
    end_headings(row.filled()).is_some_and(|headings| {
        let below = rows.sample.iter().filter(|other| other.line > row.line);
        let stems = headings.map(|heading| stem(&heading));
        row.reach() > 2 || !below.flat_map(Row::filled).any(|id| stems.contains(&stem(id)))
    })
}

pub(super) fn suits(source: &Source) -> bool {
    let rows = Rows::of(source);
    let (above, header) = rows.top(Header::Optional, |row| is_usual_header(row, &rows));
    let (data, width) = (&rows.sample[above..], rows.width());
    let is_even =
        data.iter().filter(|row| row.fields.len() < width || row.reach() > width).count() <= data.len() / 10;
    let are_whole = |place| most(data, |row| cell::name(row.field(place)).parse::<i64>().is_ok());
    let has_weights = most(data, |row| cell::looks_numeric(row.field(2)));
    // Tagged text has gaps between its sentences, and tags that are never words.
    let has_gaps = data.windows(2).filter(|pair| pair[1].line > pair[0].line + 1).count() > 1;
    let is_source = |id| data.iter().any(|row| row.field(0) == id);
    let has_tags = most(data, |row| looks_like_tag(row.field(1)) && !is_source(row.field(1)));
    let joins_names = (width == 2 || (width == 3 && has_weights)) && data.len() > 1 && !has_gaps && !has_tags;
    [EDGES, CITES].iter().any(|kind| is_named(Path::new(source.name()), kind))
        || header.is_some_and(|row| is_usual_header(row, &rows))
        || ((2..=4).contains(&width) && is_even && ((are_whole(0) && are_whole(1)) || joins_names))
}

impl Reader<'_> {
    pub(super) fn bare_edges(&mut self, source: &Source) -> Result<GraphSet, Error> {
        Assembly::default().finish(GraphFormat::Edges, self.edge_list(source, |_| false)?)
    }

    /// `is_stranger` knows the ids that cannot be a node's. A first row of two such is a header.
    pub(super) fn edge_list(
        &mut self,
        source: &Source,
        is_stranger: impl Fn(&str) -> bool,
    ) -> Result<EdgeList, Error> {
        if source.text().starts_with("%%MatrixMarket") {
            return Err(
                source.error_at(1, "this is a Matrix Market file; remove this line and the one of sizes")
            );
        }
        let (rows, asked) = (Rows::of(source), self.hints.edge_columns.as_ref());
        let has_asked = |row: &Row| {
            let has = |name: &String| row.filled().any(|own| cell::heading(own) == cell::heading(name));
            asked.is_some_and(|names| names.iter().all(has))
        };
        let first = rows.sample.get(rows.top(Header::Optional, |_| false).0).map(|row| row.line);
        let names_strangers = |row: &Row| {
            Some(row.line) == first
                && row.filled().all(|name| is_stranger(name) && !cell::looks_numeric(name))
        };
        let is_header = |row: &Row| has_asked(row) || is_usual_header(row, &rows) || names_strangers(row);
        let mut sheet = self.sheet(&rows, Header::Optional, is_header)?;

        let graphs = self.graph_column(&mut sheet, GRAPH_HEADINGS);
        let usual = end_headings(sheet.columns.iter().map(|column| column.name.as_str()));
        let mut end = |side: usize| {
            let usual: Vec<_> = usual.iter().map(|headings| headings[side].as_str()).collect();
            self.key_column(&mut sheet, ("--edge-columns", asked.map(|names| &names[side])), &usual)
        };
        let ends = match (end(0)?, end(1)?) {
            (Some(sources), Some(targets)) => [sources, targets],
            _ => unnamed_ends(&mut sheet)?,
        };
        Ok(EdgeList { sheet, ends, graphs })
    }
}

/// The first two columns, unless the header names only one end or puts an edge's own id first.
fn unnamed_ends(sheet: &mut Sheet) -> Result<[Cells; 2], Error> {
    const ADVICE: &str = "name the columns of the two ends with --edge-columns";
    sheet.columns.retain(|column| !column.name.is_empty());
    if sheet.columns.len() > 2 {
        sheet.take(&["edgeid", "edge", "id", "index"]);
    }
    let is_end = |column: &&Cells| {
        END_HEADINGS.iter().any(|own| own[..own.len() - 2].contains(&&*cell::heading(&column.name)))
    };
    if let Some(lone) = sheet.columns.iter().find(is_end) {
        return Err(sheet.error(format!("column {:?} has no partner; {ADVICE}", lone.name)));
    }
    match (sheet.take_first(), sheet.take_first()) {
        (Some(sources), Some(targets)) => Ok([sources, targets]),
        _ if sheet.lines.is_empty() => Ok(Default::default()),
        _ => Err(sheet.error_at(0, "expected the ids of an edge's two nodes, but the row has one field")),
    }
}
