//! A graph made from another, and the way back to it.

use rustc_hash::FxHashMap;

use crate::error::{Result, fail};
use crate::parent_edges::ParentEdges;
use crate::{Id, Topology};

/// A graph made from another, its *parent*, with the parent's id of each node and edge.
///
/// Those ids are the rows to take from the parent's features.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Derived {
    pub(crate) topology: Topology,
    pub(crate) parent_nodes: Vec<u32>,
    pub(crate) parent_edges: ParentEdges,
}

/// For front ends that store one and read it back.
pub fn derived_from_parts(
    topology: Topology,
    parent_nodes: Vec<u32>,
    parent_edges: Vec<u32>,
) -> Result<Derived> {
    let (nodes, edges) = (parent_nodes.len(), parent_edges.len());
    // A sample of a bipartite graph lists only its sources.
    if ![topology.node_count(), topology.source_count()].contains(&nodes) || edges != topology.edge_count() {
        fail!(Size, "the parents of {nodes} nodes and {edges} edges do not fit {topology:?}");
    }
    Ok(Derived { topology, parent_nodes, parent_edges: parent_edges.into() })
}

impl Derived {
    /// Stands in [`parent_edges`](Self::parent_edges) for an edge that was added. It is above every id.
    pub const NO_PARENT: u32 = u32::MAX;

    pub(crate) fn with_same_nodes(topology: Topology, parent_edges: Vec<u32>) -> Self {
        Self {
            parent_nodes: (0..topology.node_count() as u32).collect(),
            topology,
            parent_edges: parent_edges.into(),
        }
    }

    /// The new graph.
    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// The new graph, without its maps.
    pub fn into_topology(self) -> Topology {
        self.topology
    }

    /// The parent's id of each node. In a block these are the sources, which start with the targets unless the parent is
    /// bipartite.
    pub fn parent_nodes(&self) -> &[u32] {
        &self.parent_nodes
    }

    /// The parent's id of each edge, or [`NO_PARENT`](Self::NO_PARENT).
    pub fn parent_edges(&self) -> &[u32] {
        &self.parent_edges
    }

    /// The new id of each of the parent's `nodes`, or `None` where the new graph lacks it. A node that is
    /// here more than once gives its first id.
    pub fn find_nodes(&self, nodes: &[impl Id]) -> Vec<Option<u32>> {
        let last_to_first = self.parent_nodes.iter().enumerate().rev();
        let ids: FxHashMap<usize, u32> =
            last_to_first.map(|(id, &node)| (node as usize, id as u32)).collect();
        nodes.iter().map(|&node| ids.get(&node.try_into().ok()?).copied()).collect()
    }
}
