//! A typed graph made from another, and the way back to it.

use std::sync::Arc;

use super::topology::between;
use super::{NodeTypeKey, RelationKey, TypedTopology};
use crate::error::{Result, fail};
use crate::parent_edges::ParentEdges;
use crate::parts::TARGETS;
use crate::{Derived, Topology, TopologyKind};

/// A typed graph made from another, its *parent*, with the parent's id of each node and edge.
///
/// Those ids are the rows to take from the parent's features.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypedDerived {
    pub(super) topology: TypedTopology,
    pub(super) parent_nodes: Vec<Vec<u32>>,
    pub(super) parent_edges: Vec<ParentEdges>,
}

/// For front ends that store one and read it back.
pub fn typed_derived_from_parts(
    topology: TypedTopology,
    parent_nodes: Vec<Vec<u32>>,
    parent_edges: Vec<Vec<u32>>,
) -> Result<TypedDerived> {
    let fits = |ids: &[Vec<u32>], counts: Vec<usize>| ids.iter().map(Vec::len).eq(counts);
    if !fits(&parent_nodes, topology.node_counts()) || !fits(&parent_edges, topology.edge_counts()) {
        fail!(Size, "the parents of the nodes and edges do not fit {topology:?}");
    }
    Ok(TypedDerived {
        topology,
        parent_nodes,
        parent_edges: parent_edges.into_iter().map(Into::into).collect(),
    })
}

impl TypedDerived {
    /// The new graph.
    pub fn topology(&self) -> &TypedTopology {
        &self.topology
    }

    /// The new graph, without its maps.
    pub fn into_topology(self) -> TypedTopology {
        self.topology
    }

    /// The parent's id of each node of a type. In a block these are the sources, which start with the targets.
    pub fn parent_nodes(&self, node_type: impl NodeTypeKey) -> Result<&[u32]> {
        Ok(&self.parent_nodes[self.topology.schema.find_type("parent_nodes", node_type)?])
    }

    /// The parent's id of each edge of a relation.
    pub fn parent_edges(&self, relation: impl RelationKey) -> Result<&[u32]> {
        Ok(&self.parent_edges[self.topology.schema.find_relation("parent_edges", relation)?])
    }

    /// [`parent_nodes`](Self::parent_nodes) for each type.
    pub fn all_parent_nodes(&self) -> Vec<&[u32]> {
        self.parent_nodes.iter().map(Vec::as_slice).collect()
    }

    /// [`parent_edges`](Self::parent_edges) for each relation.
    pub fn all_parent_edges(&self) -> Vec<&[u32]> {
        self.parent_edges.iter().map(|ids| &**ids).collect()
    }

    /// For a graph with one relation, which starts from its first type.
    pub(crate) fn into_only_relation(mut self) -> Derived {
        let (parent_nodes, parent_edges) = (self.parent_nodes.remove(0), self.parent_edges.remove(0));
        Derived { topology: self.topology.edges.remove(0), parent_nodes, parent_edges }
    }
}

impl TypedTopology {
    /// A graph on some of this one's nodes, which is a block if it has `target_counts`. Each relation comes as its edges
    /// among those nodes, and their ids here. A batch stays a batch.
    pub(crate) fn derived(
        &self,
        parent_nodes: Vec<Vec<u32>>,
        target_counts: Option<&[usize]>,
        relations: Vec<(Topology, impl Into<ParentEdges>)>,
    ) -> TypedDerived {
        let of_type = |(number, ids): (usize, &Vec<u32>)| {
            let (targets, kind) = target_counts
                .map_or((ids.len(), TopologyKind::Ordinary), |counts| (counts[number], TopologyKind::Block));
            let plain = Topology::from_valid([ids.len(), targets], Vec::new(), Vec::new()).with_kind(kind);
            self.nodes[number].passing_members(plain, TARGETS, ids.iter().copied())
        };
        let nodes: Vec<_> = parent_nodes.iter().enumerate().map(of_type).collect();
        let (edges, parent_edges) = (self.schema.relations().iter().zip(relations))
            .map(|(relation, (plain, ids))| (between(&nodes, relation.ends(), plain), ids.into()))
            .unzip();
        TypedDerived {
            topology: Self { schema: Arc::clone(&self.schema), nodes, edges },
            parent_nodes,
            parent_edges,
        }
    }
}
