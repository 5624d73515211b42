//! Graphs made from a graph.

use anyhow::{Result, bail, ensure};
use dyngrad_topology::internal::{bidirected_by_pair, bidirected_by_target, node_subgraph_by_source};
use dyngrad_topology::{Derived, Topology};
use rustc_hash::FxHashMap;

use super::GRAPH_INDEX;
use crate::abi::{Function, Handle, IntoValue, Registry};
use crate::arrays::{Array, Ids};
use crate::graph::Graph;

pub(super) fn register(registry: &mut Registry) {
    registry
        .under(GRAPH_INDEX)
        .add("_CAPI_DGLGraphVertexSubgraph", node_subgraph)
        .add("_CAPI_DGLGraphEdgeSubgraph", edge_subgraph)
        .add("_CAPI_DGLMapSubgraphNID", positions)
        .add("_CAPI_DGLGraphLineGraph", line_graph);
    registry
        .under("transform.")
        .add("_CAPI_DGLToSimpleGraph", simple)
        .add("_CAPI_DGLToBidirectedMutableGraph", |graph| Graph::mutable(&bidirected_by_pair(&graph)?, false))
        .add("_CAPI_DGLToBidirectedImmutableGraph", bidirected_read_only);
}

/// Like a vector, but it makes a new graph whenever it is asked for position 0.
fn subgraph(parent: &Graph, part: Derived) -> Function {
    let kind = parent.flag_if_mutable();
    Function::new("subgraph", move |position: usize| match position {
        0 => Graph::of_kind(part.topology(), kind).into_value(),
        1 => Array::joined([part.parent_nodes()]).into_value(),
        2 => Array::joined([part.parent_edges()]).into_value(),
        _ => bail!("position {position} is out of range for 3 results"),
    })
}

fn node_subgraph(graph: Handle<Graph>, nodes: Ids) -> Result<Function> {
    Ok(subgraph(&graph, node_subgraph_by_source(&graph.topology(), &nodes)?))
}

fn edge_subgraph(graph: Handle<Graph>, edges: Ids, keep_nodes: bool) -> Result<Function> {
    let parent = graph.topology();
    Ok(subgraph(
        &graph,
        if keep_nodes { parent.spanning_subgraph(&edges) } else { parent.edge_subgraph(&edges) }?,
    ))
}

/// Where each of `wanted` is in `ids`, or -1. A repeated id is found first if they ascend, and otherwise last.
fn positions(ids: Ids, wanted: Ids) -> Result<Array> {
    if ids.is_sorted() {
        let find =
            |id: &i64| Some(ids.partition_point(|other| other < id)).filter(|&at| ids.get(at) == Some(id));
        return Array::of(wanted.iter().map(|id| find(id).map_or(-1, |position| position as i64)));
    }
    let last: FxHashMap<i64, i64> = ids.iter().copied().zip(0..).collect();
    Array::of(wanted.iter().map(|id| last.get(id).copied().unwrap_or(-1)))
}

fn line_graph(graph: Handle<Graph>, backtracking: bool) -> Result<Graph> {
    ensure!(!graph.is_read_only(), "the graph is read-only; expected a mutable one");
    let graph = graph.topology();
    Graph::mutable(
        &if backtracking { graph.line_graph() } else { graph.non_backtracking_line_graph() }?,
        false,
    )
}

fn simple(graph: Topology) -> Result<Graph> {
    let simple = graph.without_parallel_edges().into_topology();
    let by_source = simple.spanning_subgraph(simple.outgoing().edges())?;
    Ok(Graph::read_only(by_source.into_topology(), Some(false)))
}

fn bidirected_read_only(graph: Handle<Graph>) -> Result<Graph> {
    Ok(Graph::read_only(bidirected_by_target(&graph.topology())?, Some(graph.is_multigraph())))
}
