//! Transforms whose edges are numbered by their ends, and not as in the parent.

use crate::error::Result;
use crate::id::{all_checked, push_within_limit, within_limit};
use crate::numbering::Numbering;
use crate::{Derived, Id, Topology};

/// The edges in order of source, target and id.
pub fn edges_by_ends(topology: &Topology) -> Vec<u32> {
    let outgoing = topology.outgoing();
    let mut edges = outgoing.edges.to_vec();
    for node in 0..topology.source_count() as u32 {
        edges[outgoing.row(node)].sort_by_key(|&edge| topology.targets()[edge as usize]);
    }
    edges
}

/// [`Topology::node_subgraph`] with the edges source by source. Each copy of a repeated node has its outgoing
/// edges, and the last copy its incoming ones.
pub fn node_subgraph_by_source(parent: &Topology, nodes: &[impl Id]) -> Result<Derived> {
    const OPERATION: &str = "node_subgraph";
    let count = parent.one_sided(OPERATION)?;
    let kept = within_limit(OPERATION, "node", nodes.len())?;
    let parent_nodes = all_checked(OPERATION, "node", nodes, count)?;
    let from_the_end = Numbering::starting_with(count, parent_nodes.iter().rev().copied().collect());
    let (outgoing, mut inside) = (parent.outgoing(), Vec::new());
    for (source, &node) in (0..).zip(&parent_nodes) {
        for place in outgoing.row(node) {
            if let Some(distance) = from_the_end.find(outgoing.neighbors[place]) {
                let ends = (source, kept as u32 - 1 - distance);
                push_within_limit(OPERATION, "edge", &mut inside, (outgoing.edges[place], ends))?;
            }
        }
    }
    let (parent_edges, (sources, targets)): (Vec<_>, _) = inside.into_iter().unzip();
    Ok(Derived {
        topology: Topology::from_valid([kept; 2], sources, targets),
        parent_nodes,
        parent_edges: parent_edges.into(),
    })
}

/// [`Topology::bidirected`] in order of the lower end and the higher, with the edges upwards first.
pub fn bidirected_by_pair(parent: &Topology) -> Result<Topology> {
    let both = parent.bidirected()?.topology;
    let mut ends: Vec<_> = both.sources().iter().copied().zip(both.targets().iter().copied()).collect();
    ends.sort_unstable_by_key(|&(source, target)| (source.min(target), source.max(target), source));
    let (sources, targets) = ends.into_iter().unzip();
    Ok(both.with_edges(sources, targets))
}

/// [`Topology::bidirected`] in order of target. Parallel edges are together, where the first of them is.
pub fn bidirected_by_target(parent: &Topology) -> Result<Topology> {
    let both = parent.bidirected()?.topology;
    let (incoming, mut first_places) = (both.incoming(), vec![0; both.node_count()]);
    let mut sources = incoming.neighbors.clone();
    for node in 0..both.node_count() as u32 {
        let row = &mut sources[incoming.row(node)];
        row.iter().enumerate().rev().for_each(|(place, &source)| first_places[source as usize] = place);
        row.sort_unstable_by_key(|&source| first_places[source as usize]);
    }
    Ok(Topology::from_incoming_rows(both.node_count(), incoming.offsets.clone(), sources))
}
