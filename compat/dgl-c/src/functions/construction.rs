//! Making, changing, copying and freeing graphs.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use dlpark::ffi::DLDevice;
use dyngrad_topology::Topology;
use dyngrad_topology::internal::from_numbered_rows;

use super::GRAPH_INDEX;
use crate::abi::{Handle, Pointer, Registry, handles};
use crate::arrays::{Array, CPU, Element, Ids, check_cpu};
use crate::graph::{Direction, Flag, Graph, ReadOnly, SharedRows};

pub(super) fn register(registry: &mut Registry) {
    registry
        .under(GRAPH_INDEX)
        .add("_CAPI_DGLGraphCreateMutable", |is_multigraph| Graph::Mutable {
            builder: Default::default(),
            is_multigraph,
        })
        .add("_CAPI_DGLGraphCreate", from_edges)
        .add("_CAPI_DGLGraphCSRCreate", from_rows)
        .add("_CAPI_DGLGraphCSRCreateMMap", from_shared_rows)
        .add("_CAPI_DGLGraphFree", |Pointer(graph)| handles::free::<Graph>(graph).map(drop))
        .add("_CAPI_DGLGraphAddVertices", add_nodes)
        .add("_CAPI_DGLGraphAddEdge", add_edge)
        .add("_CAPI_DGLGraphAddEdges", add_edges)
        .add("_CAPI_DGLGraphClear", |graph: Handle<Graph>| graph.edit().map(|mut builder| builder.clear()))
        .add("_CAPI_DGLToImmutable", to_read_only)
        .add("_CAPI_DGLGraphContext", |_: Handle<Graph>| CPU)
        .add("_CAPI_DGLGraphNumBits", bits)
        .add("_CAPI_DGLImmutableGraphAsNumBits", with_bits)
        .add("_CAPI_DGLImmutableGraphCopyTo", on_device)
        .add("_CAPI_DGLImmutableGraphCopyToSharedMem", share);
}

fn from_edges(
    sources: Ids,
    targets: Ids,
    Flag(flag): Flag,
    node_count: usize,
    read_only: bool,
) -> Result<Graph> {
    let topology = Topology::new(node_count, &sources, &targets)?;
    if read_only {
        return Ok(Graph::read_only(topology, flag));
    }
    Graph::mutable(&topology, flag.context("the multigraph flag of a mutable graph cannot be unknown")?)
}

fn from_rows(
    offsets: Ids,
    neighbors: Ids,
    name: String,
    Flag(flag): Flag,
    direction: Direction,
) -> Result<Graph> {
    let topology = direction.oriented(Direction::Out, &Topology::from_csr(&offsets, &neighbors)?);
    let graph = ReadOnly::new(topology, flag);
    if name.is_empty() { Ok(Graph::ReadOnly(graph)) } else { share(graph, direction, name) }
}

/// The offsets, the neighbours and the edge ids, one after another.
fn shared_rows(
    name: String,
    direction: Direction,
    [nodes, edges]: [usize; 2],
    create: bool,
) -> Result<SharedRows> {
    let object = format!("{name}_{}", if direction == Direction::In { "in" } else { "out" });
    let len = nodes.saturating_add(1).saturating_add(edges.saturating_mul(2));
    Ok(SharedRows { rows: Array::shared(&object, i64::TYPE, vec![len], create)?, name, direction })
}

fn share(graph: ReadOnly, direction: Direction, name: String) -> Result<Graph> {
    if let Some(shared) = graph.shared.as_ref().filter(|shared| shared.direction == direction) {
        ensure!(shared.name == name, "these rows are already shared as {:?}, not as {name:?}", shared.name);
        return Ok(Graph::ReadOnly(graph));
    }
    let (topology, rows) = (&graph.topology, direction.rows(&graph.topology));
    let shared = shared_rows(name, direction, [topology.node_count(), topology.edge_count()], true)?;
    let entries = [rows.offsets(), rows.neighbors(), rows.edges()].into_iter().flatten();
    shared
        .rows
        .write(&[], |all: &mut [i64]| all.iter_mut().zip(entries).for_each(|(to, &id)| *to = id.into()))?;
    Ok(Graph::ReadOnly(ReadOnly { shared: Some(Arc::new(shared)), ..graph }))
}

/// The graph is a checked copy, since any process could change the rows after they were checked.
fn from_shared_rows(
    name: String,
    counts: [usize; 2],
    is_multigraph: bool,
    direction: Direction,
) -> Result<Graph> {
    let shared = shared_rows(name, direction, counts, false)?;
    let all = shared.rows.elements::<i64>()?;
    let (offsets, entries) = all.split_at(counts[0] + 1);
    let (neighbors, edges) = entries.split_at(counts[1]);
    let topology = direction.oriented(Direction::Out, &from_numbered_rows(offsets, neighbors, edges)?);
    Ok(Graph::ReadOnly(ReadOnly {
        shared: Some(Arc::new(shared)),
        ..ReadOnly::new(topology, Some(is_multigraph))
    }))
}

fn add_nodes(graph: Handle<Graph>, count: usize) -> Result<()> {
    Ok(graph.edit()?.add_nodes(count).map(drop)?)
}

fn add_edge(graph: Handle<Graph>, source: i64, target: i64) -> Result<()> {
    Ok(graph.edit()?.add_edge(source, target).map(drop)?)
}

fn add_edges(graph: Handle<Graph>, sources: Ids, targets: Ids) -> Result<()> {
    let (sources, targets): (Vec<_>, Vec<_>) = sources.paired(&targets)?.unzip();
    Ok(graph.edit()?.add_edges(&sources, &targets).map(drop)?)
}

fn to_read_only(graph: Handle<Graph>) -> Graph {
    match &*graph {
        Graph::ReadOnly(graph) => Graph::ReadOnly(graph.clone()),
        Graph::Mutable { .. } => Graph::read_only(graph.topology(), None),
    }
}

fn bits(graph: Handle<Graph>) -> usize {
    if let Graph::ReadOnly(graph) = &*graph { graph.bits } else { 64 }
}

fn with_bits(graph: ReadOnly, bits: usize) -> Result<Graph> {
    ensure!(matches!(bits, 32 | 64), "ids cannot have {bits} bits; expected 32 or 64");
    Ok(Graph::ReadOnly(ReadOnly { bits, ..graph }))
}

fn on_device(graph: ReadOnly, device: DLDevice) -> Result<Graph> {
    check_cpu(device).map(|()| Graph::ReadOnly(graph))
}
