//! Orders in which to visit a graph. Each comes as all its steps joined, and the length of each.

use anyhow::Result;
use dyngrad_topology::internal::depth_first_reports;
use dyngrad_topology::{DepthFirstEvent, Frontiers, Topology};

use crate::abi::{Registry, Vector};
use crate::arrays::{Array, Ids};

pub(super) fn register(registry: &mut Registry) {
    registry
        .under("traversal.")
        .add("_CAPI_DGLBFSNodes", breadth_first_nodes)
        .add("_CAPI_DGLBFSEdges", |graph, starts: Ids, reverse| {
            steps(&followed(graph, reverse).breadth_first_edges(&starts)?)
        })
        .add("_CAPI_DGLTopologicalNodes", |graph, reverse| {
            steps(&followed(graph, reverse).topological_levels()?)
        })
        .add("_CAPI_DGLDFSEdges", |graph, starts: Ids, reverse| {
            steps(&followed(graph, reverse).depth_first_edges(&starts)?)
        })
        .add("_CAPI_DGLDFSLabeledEdges", depth_first_events);
}

fn followed(graph: Topology, reverse: bool) -> Topology {
    if reverse { graph.reversed() } else { graph }
}

fn lengths<T>(frontiers: &Frontiers<T>) -> Result<Array> {
    Array::of(frontiers.iter().map(|step| step.len() as i64))
}

fn steps(frontiers: &Frontiers) -> Result<Vector> {
    Ok([Array::joined([frontiers.ids()])?, lengths(frontiers)?].into())
}

/// The first level is the starts as they were given, with any repeats.
fn breadth_first_nodes(graph: Topology, starts: Ids, reverse: bool) -> Result<Vector> {
    let found = followed(graph, reverse).breadth_first_nodes(&starts)?;
    let starts: Vec<u32> = starts.iter().map(|&node| node as u32).collect();
    let levels: Vec<_> =
        found.iter().enumerate().map(|(level, nodes)| if level == 0 { &starts } else { nodes }).collect();
    let lengths = Array::of(levels.iter().map(|level| level.len() as i64))?;
    Ok([Array::joined(levels)?, lengths].into())
}

fn depth_first_events(
    graph: Topology,
    starts: Ids,
    reverse: bool,
    [with_returns, with_non_tree, with_labels]: [bool; 3],
) -> Result<Vector> {
    let labelled = |event| match event {
        DepthFirstEvent::Enter(edge) => Some((edge, 0u8)),
        DepthFirstEvent::Return(edge) => with_returns.then_some((edge, 1)),
        DepthFirstEvent::NonTree(edge) => with_non_tree.then_some((edge, 2)),
    };
    let found = depth_first_reports(&followed(graph, reverse), &starts, labelled)?;
    let (edges, lengths) = (Array::of(found.ids().iter().map(|event| event.0))?, lengths(&found)?);
    match with_labels {
        true => Ok([edges, Array::of(found.ids().iter().map(|event| event.1))?, lengths].into()),
        false => Ok([edges, lengths].into()),
    }
}
