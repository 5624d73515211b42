//! Data sets of graphs.

use dyngrad_data::graphs::{Batch, CellRules, FeatureRows, GraphFormat, GraphSet, Hints};
use pyo3::prelude::*;

use super::sources::{File, LayoutKeywords, format_named, layout_of, parsed, reading};
use super::table::Table;
use crate::errors::OrRaise;
use crate::resources::check_graph_fits;
use crate::topology::Topology;

const FORMATS: [GraphFormat; 6] = [
    GraphFormat::Tables,
    GraphFormat::Cites,
    GraphFormat::Tu,
    GraphFormat::Ogb,
    GraphFormat::Edges,
    GraphFormat::MatrixMarket,
];

/// The columns of a node's id, an edge's ends, a row's graph and the split.
type KeyColumns = (Option<String>, Option<[String; 2]>, Option<String>, Option<String>);

/// The topology, the tables of nodes, edges and graphs, and the reader's notes.
#[pyfunction]
#[pyo3(signature = (path: "_File", format, keys, layout, cells, feature_rows))]
pub(super) fn read_graphs(
    path: &Bound<'_, PyAny>,
    format: Option<&str>,
    keys: KeyColumns,
    layout: LayoutKeywords,
    cells: (bool, Vec<String>, Vec<String>),
    feature_rows: Option<&str>,
) -> PyResult<(Topology, Table, Table, Table, Vec<String>)> {
    let ((id_column, edge_columns, graph_column, split_column), (decimal_comma, blank, not_blank)) =
        (keys, cells);
    let hints = Hints {
        format: format_named(format, &FORMATS, GraphFormat::name)?,
        id_column,
        edge_columns,
        graph_column,
        split_column,
        layout: layout_of(layout)?,
        cells: CellRules { decimal_comma, blank, not_blank },
        feature_rows: parsed("kind of feature rows", feature_rows, str::parse::<FeatureRows>)?,
        ..Hints::default()
    };
    let (py, file) = (path.py(), File::of(path)?);
    let set = reading(py, || match &file {
        File::Path(path) => GraphSet::open(path, &hints),
        File::Contents { .. } => GraphSet::from_edge_list(&file.source(hints.layout)?, &hints),
    })?;
    check_graph_fits(2 * set.nodes.count, 2 * set.edges.count)?;
    let Batch { topology, node_ids, edge_ids } = py.detach(|| set.batch()).or_raise()?;
    let graph_ids = (0..set.graphs.count as u32).collect();
    let (nodes, edges) = (Table::new(set.nodes, node_ids), Table::new(set.edges, edge_ids));
    Ok((Topology(topology), nodes, edges, Table::new(set.graphs, graph_ids), set.notes))
}
