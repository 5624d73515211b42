//! Nodes grouped by how many edges enter them.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::id::{MOST, all_checked, within_limit};
use crate::numbering::Numbering;
use crate::{Id, Topology};

/// The nodes that have one in-degree, and the edges into them.
///
/// Their messages fill a tensor of `[nodes, degree, ..]` with no padding, which any operation can reduce.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DegreeBucket {
    nodes: Vec<u32>,
    edges: Vec<u32>,
}

impl DegreeBucket {
    /// The number of edges into each of the nodes.
    pub fn degree(&self) -> usize {
        self.edges.len() / self.nodes.len()
    }

    /// The nodes, in order of id. There is at least one.
    pub fn nodes(&self) -> &[u32] {
        &self.nodes
    }

    /// The edges into the nodes, node after node, and each one's in order of id.
    pub fn edges(&self) -> &[u32] {
        &self.edges
    }
}

impl Topology {
    /// A bucket for each in-degree that occurs, from the lowest up. Every target is in one, so those that
    /// no edge enters come first. To group by out-degree, call it on [`reversed`](Self::reversed).
    pub fn degree_buckets(&self) -> Vec<DegreeBucket> {
        let (incoming, mut buckets) = (self.incoming(), BTreeMap::new());
        for node in 0..self.target_count() as u32 {
            let edges = &incoming.edges[incoming.row(node)];
            let empty = || DegreeBucket { nodes: Vec::new(), edges: Vec::new() };
            let bucket = buckets.entry(edges.len()).or_insert_with(empty);
            bucket.nodes.push(node);
            bucket.edges.extend_from_slice(edges);
        }
        buckets.into_values().collect()
    }
}

/// [`Topology::degree_buckets`] without a graph: edge `i` enters `targets[i]`. The nodes are the `listed` ones
/// and then the other targets, and keep that order. Time and memory follow their number and not their ids.
pub fn group_by_degree(targets: &[impl Id], listed: &[impl Id]) -> Result<Vec<DegreeBucket>> {
    const OPERATION: &str = "group_by_degree";
    let edge_count = within_limit(OPERATION, "edge", targets.len())?;
    let mut targets = all_checked(OPERATION, "node", targets, MOST)?;
    let mut listed = all_checked(OPERATION, "node", listed, MOST)?;
    let mut numbering =
        Numbering::new(targets.iter().chain(&listed).max().map_or(0, |&top| top as usize + 1));
    numbering.renumber(&mut listed);
    numbering.renumber(&mut targets);
    let mut buckets =
        Topology::from_valid([1, numbering.nodes().len()], vec![0; edge_count], targets).degree_buckets();
    let nodes = buckets.iter_mut().flat_map(|bucket| &mut bucket.nodes);
    nodes.for_each(|node| *node = numbering.nodes()[*node as usize]);
    Ok(buckets)
}
