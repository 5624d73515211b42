//! A table with an edge in each row.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::assembly::Assembly;
use super::folder::{CITES, EDGES, is_named};
use super::header::Keys;
use super::sheet::{Cells, Sheet};
use super::tables::{GRAPH_HEADINGS, ID_HEADINGS};
use super::typed::{TRIPLES, names_typed_ids, put_typed_ids_first};
use super::{GraphFormat, GraphSet, Reader, Typing, ends, exports, matrix_market};
use crate::cell::{self, looks_like_tag};
use crate::counting::most;
use crate::error::{Error, Setting, quoted};
use crate::source::Source;
use crate::table::{Dialect, Preamble, Row, Table};
use crate::text;

/// The headings of sources and of targets. Each may also end in `id` or `node`. The last three of each
/// name an end only beside their partner.
const END_HEADINGS: [&[&str]; 2] = [
    &["source", "src", "from", "node1", "nodea", "id1", "start", "head", "subject"],
    &["target", "dst", "dest", "destination", "tgt", "to", "node2", "nodeb", "id2", "end", "tail", "object"],
];

pub(super) struct EdgeList {
    /// The other columns.
    pub sheet: Sheet,
    pub ends: [Cells; 2],
    pub graphs: Option<Cells>,
}

/// Neo4j adds the kind of node in brackets.
fn has_stem(heading: &str, stem: &str) -> bool {
    let ending = heading.split('(').next().and_then(|own| own.strip_prefix(stem));
    ending.is_some_and(|own| ["", "id", "node", "nodeid"].contains(&own))
}

pub(super) fn names_an_end(heading: &str) -> bool {
    END_HEADINGS.iter().copied().flatten().any(|stem| has_stem(heading, stem))
}

/// The headings of the source and the target, if `names` has both.
pub(super) fn end_headings<'a>(names: impl Iterator<Item = &'a str>) -> Option<[String; 2]> {
    let own: Vec<_> = names.map(cell::heading).collect();
    let shortest = |stem| own.iter().filter(|name| has_stem(name, stem)).min_by_key(|name| name.len());
    let [source, target] = END_HEADINGS.map(|stems| stems.iter().copied().find_map(shortest).cloned());
    Some([source?, target?])
}

pub(super) fn has_usual_headings(row: &Row) -> bool {
    let is_id = |place| ID_HEADINGS.contains(&&*cell::heading(row.field(place)));
    end_headings(row.filled()).is_some() || (is_id(0) && is_id(1))
}

pub(super) fn suits(source: &Source) -> bool {
    let exported = exports::as_table(source);
    let source = exported.as_ref().unwrap_or(source);
    let table = Table::of(source, Dialect::Records);
    let (rows, width) = (&table.sample[..], table.width);
    let data = &rows[rows.iter().position(|row| row.fits(width) && row.reach() > 1).unwrap_or(0)..];
    let is_even = data.iter().filter(|row| !row.fits(width)).count() <= data.len() / 10;
    // The first row may be a header.
    let body = data.get(usize::from(data.len() > 1)..).unwrap_or_default();
    let are_whole =
        |place| most(body, |row| cell::name(&cell::tidy(row.field(place))).parse::<i64>().is_ok());
    let has_weights = most(body, |row| cell::looks_numeric(row.field(2)));
    // Tagged text has gaps between its sentences, and tags that are never words.
    let has_gaps = body.iter().filter(|row| row.follows_gap).count() > 1;
    let is_source = |id| data.iter().any(|row| row.field(0) == id);
    let has_tags = most(body, |row| looks_like_tag(row.field(1)) && !is_source(row.field(1)));
    let joins_names = (width == 2 || (width == 3 && has_weights)) && data.len() > 1 && !has_gaps && !has_tags;
    let is_text = data.first().is_some_and(text::is_usual_header);
    matrix_market::suits(source)
        || [EDGES, CITES, TRIPLES].iter().any(|kind| is_named(Path::new(source.name()), kind))
        || (is_even && data.first().is_some_and(has_usual_headings))
        || ((2..=4).contains(&width)
            && is_even
            && !is_text
            && ((are_whole(0) && are_whole(1)) || joins_names))
}

type IsNode<'a> = &'a dyn Fn(&str) -> Option<bool>;

impl Reader<'_> {
    pub(super) fn bare_edges(&self, source: &Source) -> Result<GraphSet, Error> {
        let mut assembly = Assembly::default();
        if matrix_market::suits(source) || self.hints.format == Some(GraphFormat::MatrixMarket) {
            let edges = self.matrix_market(source, &mut assembly)?;
            return assembly.finish(GraphFormat::MatrixMarket, edges);
        }
        let exported = self.exported_edges(source);
        let table = Table::of(exported.as_ref().unwrap_or(source), Dialect::Records);
        assembly.finish(GraphFormat::Edges, self.edge_list(&table, &|_| None)?)
    }

    fn with_edge_keys<T>(&self, table: &Table, is_node: IsNode, work: impl FnOnce(&Keys) -> T) -> T {
        let is_named = |row: &Row| {
            let has = |name: &String| row.filled().any(|own| cell::heading(own) == cell::heading(name));
            // `node1` is as usual a name for a node as for a column.
            let is_id = |name: &str| {
                name.ends_with(char::is_numeric)
                    && table.sample.iter().filter(|own| own.cells().any(|id| id == name)).count() > 1
            };
            // In a folder, the setting may be meant for another file.
            let is_declared = self.is_one_file
                && table.source.layout.header == Some(true)
                && table.sample.iter().any(|own| own.line == row.line);
            let names_types = self.hints.typing != Typing::Never
                && row.filled().filter(|own| names_typed_ids(own)).count() > 1;
            is_declared
                || names_types
                || self.hints.edge_columns.as_ref().is_some_and(|names| names.iter().all(has))
                || (has_usual_headings(row) && !row.filled().any(is_id))
        };
        work(&Keys { count: 2, is_headed: false, is_named: &is_named, is_node })
    }

    /// Where the edges start, if that is clear without the other files.
    pub(super) fn edge_top<'s>(&self, table: &Table<'s>) -> Option<Preamble<'s>> {
        self.with_edge_keys(table, &|_| None, |keys| keys.top(table).ok())
    }

    pub(super) fn edge_list(&self, table: &Table, is_node: IsNode) -> Result<EdgeList, Error> {
        self.edges_in(table, self.edge_sheet(table, is_node)?)
    }

    pub(super) fn edge_sheet(&self, table: &Table, is_node: IsNode) -> Result<Sheet, Error> {
        self.with_edge_keys(table, is_node, |keys| self.sheet(table, keys))
    }

    /// Takes the two ends out of the `sheet` of a `table`.
    pub(super) fn edges_in(&self, table: &Table, mut sheet: Sheet) -> Result<EdgeList, Error> {
        let (graphs, asked) =
            (self.graph_column(&mut sheet, GRAPH_HEADINGS), self.hints.edge_columns.as_ref());
        let usual = end_headings(sheet.columns.iter().map(|column| column.name.as_str()));
        let mut end = |side: usize| {
            let usual: Vec<_> = usual.iter().map(|headings| headings[side].as_str()).collect();
            self.key_column(&mut sheet, (Setting::EdgeColumns, asked.map(|names| &names[side])), &usual)
        };
        let mut ends = match (end(0)?, end(1)?) {
            (Some(sources), Some(targets)) => [sources, targets],
            _ => unnamed_ends(self, &mut sheet)?,
        };
        // In `0 1 0,5` a decimal comma has been taken for the separator.
        let is_split = |id: &&str| {
            id.contains(' ') && id.split_ascii_whitespace().all(|own| cell::number(own).is_some())
        };
        if let Some(id) =
            ends[0].texts().next().filter(is_split).filter(|_| table.source.layout.separator.is_none())
        {
            let cause = format!("{} is either one id or several fields; choose with", quoted(id));
            return Err(sheet.error_at(0, cause).naming(Setting::Separator));
        }
        // KONECT numbers each side of a bipartite graph from 1.
        if table.source.lines().next().is_some_and(|(_, line)| line.starts_with("% bip ")) {
            for (ids, side) in ends.iter_mut().zip(matrix_market::SIDES) {
                let numbers = std::mem::replace(ids, Cells::named(&ids.name));
                (sheet.ids(&numbers)?.iter().enumerate())
                    .for_each(|(row, id)| ids.push(row, &format!("{side}{id}")));
            }
        }
        Ok(EdgeList { sheet, ends, graphs })
    }
}

/// The first two columns, unless the header names only one end, or they hold an edge's own id or attributes.
fn unnamed_ends(reader: &Reader, sheet: &mut Sheet) -> Result<[Cells; 2], Error> {
    sheet.settle_unnamed();
    ends::check_upright(sheet)?;
    let names: Vec<_> = sheet.columns.iter().take(3).map(|column| cell::heading(&column.name)).collect();
    if let [first, second, third] = &names[..]
        && ["edgeid", "edge", "id", "index"].contains(&first.as_str())
        && (first != second && third != "weight")
        && sheet.columns[0].is_distinct(sheet.lines.len())
    {
        let texts = |place: usize| sheet.columns[place].texts().take(sheet.lines.len());
        let ids: FxHashSet<_> = texts(0).collect();
        // As in `u,v` and `user1,user2`.
        let are_a_pair = second.chars().rev().skip(1).eq(third.chars().rev().skip(1));
        if first == "id" && !are_a_pair && most(texts(1), |id| ids.contains(id)) {
            let cause = "column \"id\" holds the ids of either edges or their sources; name the columns of the two ends with";
            return Err(sheet.error(cause).naming(Setting::EdgeColumns));
        }
        sheet.take_first();
    }
    let is_end = |column: &&Cells| {
        END_HEADINGS.iter().any(|own| own[..own.len() - 3].contains(&&*cell::heading(&column.name)))
    };
    if let Some(lone) = sheet.columns.iter().find(is_end) {
        let cause = format!("column {:?} has no partner; name the columns of the two ends with", lone.name);
        return Err(sheet.error(cause).naming(Setting::EdgeColumns));
    }
    // Ends of one type come here too, and must be the columns that the reader of types chose.
    let typing = reader.hints.typing;
    let are_typed = typing == Typing::ForLinks && sheet.has_header && put_typed_ids_first(sheet, typing)?;
    if !are_typed && !reader.put_ends_first(sheet)? {
        reader.check_first_column(sheet)?;
    }
    match (sheet.take_first(), sheet.take_first()) {
        (Some(sources), Some(targets)) => Ok([sources, targets]),
        _ if sheet.lines.is_empty() => Ok(Default::default()),
        _ => Err(sheet.error_at(0, "expected the ids of an edge's two nodes, but the row has one field; put tabs, spaces, commas or semicolons between them")),
    }
}
