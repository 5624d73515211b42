//! Data sets of graphs.

use dyngrad_data::graphs::{Batch, GraphFormat, GraphSet, Hints};
use pyo3::prelude::*;

use super::sources::{File, format_named, reading};
use super::table::Table;
use crate::errors::OrRaise;
use crate::topology::Topology;

const FORMATS: [GraphFormat; 4] =
    [GraphFormat::Tables, GraphFormat::Cites, GraphFormat::Tu, GraphFormat::Edges];

/// The topology, the tables of nodes, edges and graphs, and the reader's notes.
#[pyfunction]
pub(super) fn read_graphs(
    path: &Bound<'_, PyAny>,
    format: Option<&str>,
    id_column: Option<String>,
    edge_columns: Option<[String; 2]>,
    graph_column: Option<String>,
    split_column: Option<String>,
    decimal_comma: bool,
) -> PyResult<(Topology, Table, Table, Table, Vec<String>)> {
    let format = format_named(format, &FORMATS, GraphFormat::name)?;
    let hints = Hints {
        format,
        id_column,
        edge_columns,
        graph_column,
        split_column,
        decimal_comma,
        ..Hints::default()
    };
    let (py, file) = (path.py(), File::of(path)?);
    let set = reading(py, || match &file {
        File::Path(path) => GraphSet::open(path, &hints),
        File::Contents { .. } => GraphSet::from_edge_list(&file.source()?, &hints),
    })?;
    let Batch { topology, node_ids, edge_ids } = py.detach(|| set.batch()).or_raise()?;
    let graph_ids = (0..set.graphs.count as u32).collect();
    let (nodes, edges) = (Table::new(set.nodes, node_ids), Table::new(set.edges, edge_ids));
    Ok((Topology(topology), nodes, edges, Table::new(set.graphs, graph_ids), set.notes))
}
