//! Data sets of graphs.

use dyngrad_data::graphs::{
    Batch, CellRules, FeatureRows, GraphFormat, GraphSet, Hints, TypedGraph, Types, Typing,
};
use pyo3::prelude::*;

use super::sources::{File, LayoutKeywords, format_named, layout_of, parsed, reading};
use super::table::Table;
use crate::errors::OrRaise;
use crate::resources::check_graph_fits;
use crate::topology::Topology;
use crate::typed::TypedTopology;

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
    let (py, set) = (path.py(), read(path, &hints)?);
    let Batch { topology, node_ids, edge_ids } = py.detach(|| set.batch()).or_raise()?;
    let graph_ids = (0..set.graphs.count as u32).collect();
    let (nodes, edges) = (Table::new(set.nodes, node_ids), Table::new(set.edges, edge_ids));
    Ok((Topology(topology), nodes, edges, Table::new(set.graphs, graph_ids), set.notes))
}

/// The columns of a node's id, an edge's ends, the split, a node's type and an edge's relation.
type TypedKeyColumns = (Option<String>, Option<[String; 2]>, Option<String>, Option<String>, Option<String>);

/// The topology, a table for each type and for each relation, and the reader's notes.
type TypedParts = (TypedTopology, Vec<Table>, Vec<Table>, Vec<String>);

/// The parts of a graph with types.
#[pyfunction]
#[pyo3(signature = (path: "_File", format, keys, end_types, layout, cells))]
pub(super) fn read_typed_graph(
    path: &Bound<'_, PyAny>,
    format: Option<&str>,
    keys: TypedKeyColumns,
    end_types: Option<[String; 2]>,
    layout: LayoutKeywords,
    cells: (bool, Vec<String>, Vec<String>),
) -> PyResult<TypedParts> {
    let (id_column, edge_columns, split_column, type_column, relation_column) = keys;
    let (decimal_comma, blank, not_blank) = cells;
    let formats = [GraphFormat::Tables, GraphFormat::Edges, GraphFormat::Triples];
    let hints = Hints {
        format: format_named(format, &formats, GraphFormat::name)?,
        typing: Typing::ForLinks,
        id_column,
        edge_columns,
        split_column,
        type_column,
        relation_column,
        end_types,
        layout: layout_of(layout)?,
        cells: CellRules { decimal_comma, blank, not_blank },
        ..Hints::default()
    };
    let set = read(path, &hints)?;
    let types = Types::of(&set);
    let TypedGraph { topology, node_ids, edge_ids } = path.py().detach(|| types.graph(&set)).or_raise()?;
    let nodes = Table::for_groups(set.nodes, types.of_node, node_ids, &topology.node_counts());
    let edges = Table::for_groups(set.edges, types.of_edge, edge_ids, &topology.edge_counts());
    Ok((TypedTopology(topology), nodes, edges, set.notes))
}

fn read(path: &Bound<'_, PyAny>, hints: &Hints) -> PyResult<GraphSet> {
    let file = File::of(path)?;
    let set = reading(path.py(), || match &file {
        File::Path(path) => GraphSet::open(path, hints),
        File::Contents { .. } => GraphSet::from_edge_list(&file.source(hints.layout)?, hints),
    })?;
    check_graph_fits(2 * set.nodes.count, 2 * set.edges.count)?;
    Ok(set)
}
