//! A folder of tables: edges, and perhaps nodes, features, labels and graphs.

use super::assembly::Assembly;
use super::folder::{EDGES, FEATURES, Folder, GRAPHS, LABELS, NODES};
use super::rows::{Header, Row, Rows};
use super::sheet::{Cells, Sheet};
use super::{GraphFormat, GraphSet, Hints, Reader, cell, feature_lists};
use crate::source::Error;

pub(super) const ID_HEADINGS: &[&str] = &["id", "nodeid", "node", "vertexid", "vertex"];
pub(super) const GRAPH_HEADINGS: &[&str] = &["graphid", "graph"];

impl Hints {
    /// Whether a row has the heading of a column of ids.
    pub(super) fn names_ids(&self, row: &Row) -> bool {
        let asked = [&self.id_column, &self.graph_column].map(|name| name.as_deref().map(cell::heading));
        row.filled().map(cell::heading).any(|heading| {
            [ID_HEADINGS, GRAPH_HEADINGS].iter().any(|usual| usual.contains(&heading.as_str()))
                || asked.iter().flatten().any(|asked| *asked == heading)
        })
    }
}

impl Reader<'_> {
    pub(super) fn tables(&mut self, folder: &Folder) -> Result<GraphSet, Error> {
        let (edges, mut assembly) = (folder.require(EDGES, "edges.csv")?, Assembly::default());
        if let Some(source) = folder.find(GRAPHS)? {
            let mut sheet = self.keyed_sheet(&Rows::of(&source), Header::Required)?;
            let ids =
                self.graph_column(&mut sheet, &["graphid", "graph", "id"]).or_else(|| sheet.take_first());
            assembly.add_graphs(sheet, &ids.unwrap_or_default())?;
        }
        if let Some(source) = folder.find(NODES)? {
            let sheet = self.keyed_sheet(&Rows::of(&source), Header::Required)?;
            self.add_nodes(&mut assembly, sheet, |_| {})?;
            assembly.close_nodes(source.name());
        }
        if let Some(source) = folder.find(FEATURES)? {
            let rows = Rows::of(&source);
            if rows.top(Header::Optional, |row| self.hints.names_ids(row)).1.is_none()
                && feature_lists::are_lists(&rows)
            {
                let (sheet, ids) = self.feature_lists(&rows)?;
                assembly.add_nodes(sheet, &ids, None)?;
                assembly.nodes.omits_zeros = true;
            } else {
                let sheet = self.keyed_sheet(&rows, Header::Optional)?;
                self.add_nodes(&mut assembly, sheet, |sheet| sheet.number_columns("feature"))?;
            }
            assembly.close_nodes(source.name());
        }
        if let Some(source) = folder.find(LABELS)? {
            let sheet = self.keyed_sheet(&Rows::of(&source), Header::Optional)?;
            if sheet.columns.len() == 1 {
                return Err(
                    sheet.error_at(0, "expected a node's id and its label, but the row has one field")
                );
            }
            self.add_nodes(&mut assembly, sheet, |sheet| {
                sheet.name_labels();
                blank_minus_one(sheet);
            })?;
        }
        let edges = self.edge_list(&edges, |id| assembly.lacks(id))?;
        assembly.finish(GraphFormat::Tables, edges)
    }

    pub(super) fn keyed_sheet(&mut self, rows: &Rows, header: Header) -> Result<Sheet, Error> {
        let hints = self.hints;
        self.sheet(rows, header, |row| hints.names_ids(row))
    }

    /// Not every file needs this column, so it is no error if the flag's name is absent.
    pub(super) fn graph_column(&self, sheet: &mut Sheet, usual: &[&str]) -> Option<Cells> {
        let asked = self.hints.graph_column.as_deref().map(cell::heading);
        sheet.take(&asked.as_deref().into_iter().chain(usual.iter().copied()).collect::<Vec<_>>())
    }

    /// `name_columns` is for a sheet without a header, once its ids are taken out.
    fn add_nodes(
        &self,
        assembly: &mut Assembly,
        mut sheet: Sheet,
        name_columns: fn(&mut Sheet),
    ) -> Result<(), Error> {
        let graphs = self.graph_column(&mut sheet, GRAPH_HEADINGS);
        let asked = self.hints.id_column.as_ref().filter(|_| sheet.has_header);
        let ids =
            self.key_column(&mut sheet, ("--id-column", asked), ID_HEADINGS)?.or_else(|| sheet.take_first());
        if !sheet.has_header {
            name_columns(&mut sheet);
        }
        assembly.add_nodes(sheet, &ids.unwrap_or_default(), graphs.as_ref())
    }
}

/// Where classes are numbered from 0, a label of -1 is none.
fn blank_minus_one(sheet: &mut Sheet) {
    let rows = sheet.lines.len();
    for column in &mut sheet.columns {
        let labels = || column.texts().take(rows).map(cell::name);
        if labels().any(|label| label == "0")
            && labels().all(|label| label == "-1" || label.parse::<u32>().is_ok())
        {
            let mut blanked = Cells::named(&column.name);
            labels()
                .enumerate()
                .for_each(|(row, label)| blanked.push(row, if label == "-1" { "" } else { label }));
            *column = blanked;
        }
    }
}
