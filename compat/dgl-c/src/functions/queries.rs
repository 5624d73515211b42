//! Questions about some of a graph's nodes and edges.

use anyhow::{Result, bail, ensure};
use dyngrad_topology::internal::edges_by_ends;
use dyngrad_topology::{Queries, TopologyError};

use super::GRAPH_INDEX;
use crate::abi::{Handle, Registry, Vector};
use crate::arrays::{Array, Ids};
use crate::graph::Direction::{self, In, Out};
use crate::graph::{Graph, ask};

type Asked = Handle<Graph>;

pub(super) fn register(registry: &mut Registry) {
    registry
        .under(GRAPH_INDEX)
        .add("_CAPI_DGLGraphIsMultigraph", |graph: Asked| graph.is_multigraph())
        .add("_CAPI_DGLGraphIsReadonly", |graph: Asked| graph.is_read_only())
        .add("_CAPI_DGLGraphNumVertices", |graph: Asked| ask!(graph, |graph| graph.node_count()))
        .add("_CAPI_DGLGraphNumEdges", |graph: Asked| ask!(graph, |graph| graph.edge_count()))
        .add("_CAPI_DGLGraphHasVertex", |graph: Asked, node| has_node(&graph, node))
        .add("_CAPI_DGLGraphHasVertices", |graph: Asked, nodes: Ids| {
            Array::of(nodes.iter().map(|&node| has_node(&graph, node)))
        })
        .add("_CAPI_DGLGraphHasEdgeBetween", |graph: Asked, source, target| {
            has_edge(&graph, (source, target))
        })
        .add("_CAPI_DGLGraphHasEdgesBetween", has_edges)
        .add("_CAPI_DGLGraphPredecessors", |graph, node, radius| neighbors(graph, In, node, radius))
        .add("_CAPI_DGLGraphSuccessors", |graph, node, radius| neighbors(graph, Out, node, radius))
        .add("_CAPI_DGLGraphEdgeId", edge_id)
        .add("_CAPI_DGLGraphEdgeIds", edge_ids)
        .add("_CAPI_DGLGraphFindEdges", |graph: Asked, edges: Ids| ask!(graph, |graph| listed(graph, &edges)))
        .add("_CAPI_DGLGraphInEdges_1", |graph, node| edges_at(graph, In, &[node]))
        .add("_CAPI_DGLGraphInEdges_2", |graph, nodes: Ids| edges_at(graph, In, &nodes))
        .add("_CAPI_DGLGraphOutEdges_1", |graph, node| edges_at(graph, Out, &[node]))
        .add("_CAPI_DGLGraphOutEdges_2", |graph, nodes: Ids| edges_at(graph, Out, &nodes))
        .add("_CAPI_DGLGraphInDegree", |graph: Asked, node| degree(&graph, In, node))
        .add("_CAPI_DGLGraphOutDegree", |graph: Asked, node| degree(&graph, Out, node))
        .add("_CAPI_DGLGraphInDegrees", |graph, nodes| degrees(graph, In, nodes))
        .add("_CAPI_DGLGraphOutDegrees", |graph, nodes| degrees(graph, Out, nodes))
        .add("_CAPI_DGLGraphEdges", all_edges);
}

fn has_node(graph: &Graph, node: i64) -> bool {
    (0..ask!(graph, |graph| graph.node_count()) as i64).contains(&node)
}

fn has_edge(graph: &Graph, (source, target): (i64, i64)) -> Result<bool> {
    match ask!(graph, |graph| graph.has_edge(source, target)) {
        Err(_) if !graph.is_read_only() => Ok(false),
        answer => Ok(answer?),
    }
}

fn has_edges(graph: Asked, sources: Ids, targets: Ids) -> Result<Array> {
    Array::of(sources.paired(&targets)?.map(|pair| has_edge(&graph, pair)).collect::<Result<Vec<_>>>()?)
}

/// They ascend on both kinds of graph, so that a simple graph gives the same answer when it is read-only.
fn neighbors(graph: Asked, direction: Direction, node: i64, radius: usize) -> Result<Array> {
    ensure!(radius == 1 || radius > 1 && !graph.is_read_only(), "the radius is {radius}; expected 1");
    let mut neighbors = ask!(graph, |graph| {
        if direction == In { graph.predecessors(node) } else { graph.successors(node) }?.to_vec()
    });
    neighbors.sort_unstable();
    if !graph.is_read_only() {
        neighbors.dedup();
    }
    Array::of(neighbors)
}

fn row(graph: &impl Queries, direction: Direction, node: i64) -> Result<&[u32], TopologyError> {
    if direction == In { graph.in_edges(node) } else { graph.out_edges(node) }
}

fn degree(graph: &Graph, direction: Direction, node: i64) -> Result<usize> {
    Ok(ask!(graph, |graph| if direction == In { graph.in_degree(node) } else { graph.out_degree(node) })?)
}

fn degrees(graph: Asked, direction: Direction, nodes: Ids) -> Result<Array> {
    let of = |&node| degree(&graph, direction, node).map(|degree| degree as u32);
    Array::of(nodes.iter().map(of).collect::<Result<Vec<_>>>()?)
}

/// The sources, targets and ids of `edges`.
fn listed(graph: &impl Queries, edges: &[i64]) -> Result<Vector> {
    let ends = edges.iter().map(|&edge| graph.edge_ends(edge)).collect::<Result<Vec<_>, _>>()?;
    let (sources, targets) = (ends.iter().map(|ends| ends.0), ends.iter().map(|ends| ends.1));
    Ok([Array::of(sources)?, Array::of(targets)?, Array::of(edges.iter().copied())?].into())
}

fn listed_rows<'a>(
    graph: &impl Queries,
    rows: impl IntoIterator<Item = &'a [u32], IntoIter: Clone>,
) -> Result<Vector> {
    listed(graph, &Array::joined(rows)?.elements()?)
}

fn edge_id(graph: Asked, source: i64, target: i64) -> Result<Array> {
    Array::of(ask!(graph, |graph| graph.edges_between(source, target))?)
}

fn edge_ids(graph: Asked, sources: Ids, targets: Ids) -> Result<Vector> {
    ask!(graph, |graph| {
        let found = sources.paired(&targets)?.map(|(source, target)| graph.edges_between(source, target));
        listed_rows(graph, found.collect::<Result<Vec<_>, _>>()?.iter().map(Vec::as_slice))
    })
}

fn edges_at(graph: Asked, direction: Direction, nodes: &[i64]) -> Result<Vector> {
    ask!(graph, |graph| {
        listed_rows(
            graph,
            nodes.iter().map(|&node| row(graph, direction, node)).collect::<Result<Vec<_>, _>>()?,
        )
    })
}

fn all_edges(graph: Asked, order: String) -> Result<Vector> {
    let topology = graph.topology();
    match order.as_str() {
        "srcdst" => return listed_rows(&topology, [&edges_by_ends(&topology)[..]]),
        "" | "eid" => {}
        _ if graph.is_read_only() => bail!("the order is {order:?}; expected \"eid\", \"srcdst\" or \"\""),
        _ => {}
    }
    let ids = Array::of(0..topology.edge_count() as u32)?;
    Ok([Array::joined([topology.sources()])?, Array::joined([topology.targets()])?, ids].into())
}
