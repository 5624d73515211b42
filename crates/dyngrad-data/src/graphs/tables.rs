//! A folder of tables: edges, and perhaps nodes, features, labels and graphs.

use super::assembly::Assembly;
use super::folder::{EDGES, FEATURES, Folder, GRAPHS, LABELS, MATRIX, NODES};
use super::header::Keys;
use super::sheet::{Cells, Sheet};
use super::{GraphFormat, GraphSet, Hints, Reader, matrix_market};
use crate::cell;
use crate::error::{Error, Setting};
use crate::source::Source;
use crate::table::{Dialect, Row, Table};

pub(super) const ID_HEADINGS: &[&str] = &["id", "nodeid", "node", "vertexid", "vertex"];
pub(super) const GRAPH_HEADINGS: &[&str] = &["graphid", "graph"];

pub(super) fn names_an_id(heading: &str) -> bool {
    ID_HEADINGS.contains(&heading) || GRAPH_HEADINGS.contains(&heading)
}

impl Hints {
    /// Whether a row has the heading of a column of ids.
    pub(super) fn names_ids(&self, row: &Row) -> bool {
        let asked = [&self.id_column, &self.graph_column].map(|name| name.as_deref().map(cell::heading));
        !cell::looks_numeric(row.field(0))
            && row
                .filled()
                .map(cell::heading)
                .any(|heading| names_an_id(&heading) || asked.iter().flatten().any(|asked| *asked == heading))
    }
}

impl Reader<'_> {
    pub(super) fn tables(&self, folder: &Folder) -> Result<GraphSet, Error> {
        let is_matrix = self.hints.format == Some(GraphFormat::MatrixMarket) || !folder.has(EDGES);
        let edges =
            folder.require(if is_matrix && folder.has(MATRIX) { MATRIX } else { EDGES }, "edges.csv")?;
        let edges = self.exported_edges(&edges).unwrap_or(edges);
        let (edge_table, mut assembly) = (Table::of(&edges, Dialect::Records), Assembly::default());
        let is_matrix = matrix_market::suits(&edges);
        let first_edge = (!is_matrix)
            .then(|| self.edge_top(&edge_table))
            .flatten()
            .map_or(usize::MAX, |top| top.first_line);
        let is_in_edges = |id: &str| edge_table.recurs(id, first_edge - 1).then_some(true);
        let is_named = |row: &Row| self.hints.names_ids(row);
        let keys = Keys { count: 1, is_headed: false, is_named: &is_named, is_node: &is_in_edges };
        let read = |source: &Source, keys: &Keys| self.sheet(&Table::of(source, Dialect::Records), keys);

        if let Some(source) = folder.find(GRAPHS)? {
            let mut sheet = read(&source, &Keys { is_headed: true, is_node: &|_| None, ..keys })?;
            let ids =
                self.graph_column(&mut sheet, &["graphid", "graph", "id"]).or_else(|| sheet.take_first());
            assembly.add_graphs(sheet, &ids.unwrap_or_default())?;
        }
        if let Some(source) = folder.find(NODES)? {
            self.add_nodes(&mut assembly, read(&source, &Keys { is_headed: true, ..keys })?, |_| {})?;
            assembly.close_nodes(source.name());
        }
        if let Some(source) = folder.find(FEATURES)? {
            let table = Table::of(&source, Dialect::Records);
            let keys = Keys { is_node: &|id| assembly.is_node(id).or_else(|| is_in_edges(id)), ..keys };
            if self.are_lists(&table, &keys)? {
                let (sheet, ids) = self.feature_lists(&table)?;
                assembly.add_nodes(sheet, &ids, None)?;
                assembly.nodes.omits_zeros = true;
            } else {
                let sheet = self.sheet(&table, &keys)?;
                self.add_nodes(&mut assembly, sheet, |sheet| sheet.number_columns("feature"))?;
            }
            assembly.close_nodes(source.name());
        }
        let matrix = is_matrix.then(|| self.matrix_market(&edges, &mut assembly)).transpose()?;
        if let Some(source) = folder.find(LABELS)? {
            let sheet = read(
                &source,
                &Keys { is_node: &|id| assembly.is_node(id).or_else(|| is_in_edges(id)), ..keys },
            )?;
            if sheet.columns.len() == 1 {
                return Err(
                    sheet.error_at(0, "expected a node's id and its label, but the row has one field")
                );
            }
            self.add_nodes(&mut assembly, sheet, |sheet| {
                sheet.name_labels();
                sheet.has_planetoid_labels = true;
            })?;
        }
        let edges = matrix.map_or_else(|| self.edge_list(&edge_table, &|id| assembly.is_node(id)), Ok)?;
        assembly.finish(GraphFormat::Tables, edges)
    }

    /// Not every file needs this column, so it is no error if the flag's name is absent.
    pub(super) fn graph_column(&self, sheet: &mut Sheet, usual: &[&str]) -> Option<Cells> {
        let asked = self.hints.graph_column.as_deref().map(cell::heading);
        sheet.take(&asked.as_deref().into_iter().chain(usual.iter().copied()).collect::<Vec<_>>())
    }

    /// `name_columns` is for a sheet without a row of headings, once its ids are taken out.
    fn add_nodes(
        &self,
        assembly: &mut Assembly,
        mut sheet: Sheet,
        name_columns: fn(&mut Sheet),
    ) -> Result<(), Error> {
        let graphs = self.graph_column(&mut sheet, GRAPH_HEADINGS);
        let asked = self.hints.id_column.as_ref().filter(|_| sheet.has_header);
        let named = self.key_column(&mut sheet, (Setting::IdColumn, asked), ID_HEADINGS)?;
        assembly.are_ids_unnamed |= named.is_none() && sheet.has_header && sheet.columns.len() > 1;
        let ids = named.or_else(|| sheet.take_first());
        if !sheet.has_header || sheet.is_header_commented {
            name_columns(&mut sheet);
        }
        assembly.add_nodes(sheet, &ids.unwrap_or_default(), graphs.as_ref())
    }
}
