//! Graphs side by side as one, and apart again.

use anyhow::{Context, Result, ensure};
use dyngrad_topology::Topology;

use super::GRAPH_INDEX;
use crate::abi::{Handle, HandleList, Registry, handles};
use crate::arrays::{Array, Counts};
use crate::graph::Graph;

/// Any number divides a graph without nodes.
const MOST_EMPTY_PARTS: usize = 1 << 16;

pub(super) fn register(registry: &mut Registry) {
    registry
        .under(GRAPH_INDEX)
        .add("_CAPI_DGLDisjointUnion", union)
        .add("_CAPI_DGLDisjointPartitionBySizes", partition)
        .add("_CAPI_DGLDisjointPartitionByNum", partition_evenly);
}

/// DGL declares mutable batches and their parts simple, whatever their edges.
fn of_same_kind(graph: &Graph, topology: &Topology) -> Result<Graph> {
    Graph::of_kind(topology, graph.flag_if_mutable().and(Some(false)))
}

fn union(HandleList(members): HandleList<Graph>) -> Result<Graph> {
    let first = members.first().context("there are no graphs to join")?;
    let is_uniform = members.iter().all(|member| member.is_read_only() == first.is_read_only());
    ensure!(is_uniform, "mutable and read-only graphs cannot be joined");
    let topologies: Vec<_> = members.iter().map(|member| member.topology()).collect();
    of_same_kind(first, &Topology::batch(&topologies)?)
}

/// The result holds handles.
fn partition(graph: Handle<Graph>, Counts(sizes): Counts) -> Result<Array> {
    let (pieces, mut parts) = (graph.topology().split(&sizes)?, Vec::new());
    let edges = pieces
        .iter()
        .enumerate()
        .flat_map(|(part, piece)| piece.parent_edges().iter().map(move |&edge| (part, edge)));
    // The front end cuts the edges' features into runs.
    for (expected, (part, edge)) in (0..).zip(edges) {
        ensure!(edge == expected, "edge {edge} of part {part} comes after edge {expected} of a later part");
    }
    for piece in &pieces {
        parts.push(of_same_kind(&graph, piece.topology())?);
    }
    Array::of(parts.into_iter().map(|part| handles::give(part) as i64))
}

fn partition_evenly(graph: Handle<Graph>, count: usize) -> Result<Array> {
    let nodes = graph.topology().node_count();
    let divides = count > 0 && nodes.is_multiple_of(count) && count <= nodes.max(MOST_EMPTY_PARTS);
    ensure!(divides, "{nodes} nodes cannot be cut into {count} equal parts");
    partition(graph, Counts(vec![nodes / count; count]))
}
