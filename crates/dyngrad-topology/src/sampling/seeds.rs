//! What a sample starts from: nodes or links, perhaps each at a time.

use crate::error::{Result, fail};
use crate::id::{all_checked, within_limit};
use crate::{Id, NodeTypeKey, RelationKey, TypedTopology};

/// Nodes of one type, whose rows a model is to compute.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Seeds {
    pub(crate) node_type: usize,
    pub(crate) nodes: Vec<u32>,
    pub(crate) times: Option<Vec<i64>>,
}

/// Pairs of nodes that a model is to score for one relation. They need not be edges.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Links {
    pub(crate) relation: usize,
    pub(crate) sources: Vec<u32>,
    pub(crate) targets: Vec<u32>,
    pub(crate) times: Option<Vec<i64>>,
}

impl Seeds {
    /// These `nodes` of `topology`, which may repeat.
    pub fn new(topology: &TypedTopology, node_type: impl NodeTypeKey, nodes: &[impl Id]) -> Result<Self> {
        Self::checked("Seeds", topology, node_type, nodes)
    }

    pub(crate) fn checked(
        operation: &str,
        topology: &TypedTopology,
        node_type: impl NodeTypeKey,
        nodes: &[impl Id],
    ) -> Result<Self> {
        let node_type = topology.schema().find_type(operation, node_type)?;
        let (name, count) = (&topology.node_types()[node_type], topology.nodes(node_type)?.node_count());
        within_limit(operation, "node", nodes.len())?;
        Ok(Self { node_type, nodes: all_checked(operation, name, nodes, count)?, times: None })
    }

    /// Gives each node a time, after which its sample has no edge.
    pub fn at(self, times: &[i64]) -> Result<Self> {
        Ok(Self { times: Some(one_for_each("Seeds", "nodes", self.nodes.len(), times)?), ..self })
    }

    /// The nodes.
    pub fn nodes(&self) -> &[u32] {
        &self.nodes
    }
}

impl Links {
    /// Link `i` runs from `sources[i]` to `targets[i]`, which have the types of that `relation` of `topology`.
    pub fn new(
        topology: &TypedTopology,
        relation: impl RelationKey,
        sources: &[impl Id],
        targets: &[impl Id],
    ) -> Result<Self> {
        let relation = topology.schema().find_relation("Links", relation)?;
        let (sources, targets) = topology.checked_pairs("Links", relation, sources, targets)?;
        Ok(Self { relation, sources, targets, times: None })
    }

    /// Gives each link a time, after which its sample has no edge.
    pub fn at(self, times: &[i64]) -> Result<Self> {
        Ok(Self { times: Some(one_for_each("Links", "links", self.sources.len(), times)?), ..self })
    }

    /// The number of their relation.
    pub fn relation(&self) -> usize {
        self.relation
    }

    /// Where each link starts.
    pub fn sources(&self) -> &[u32] {
        &self.sources
    }

    /// Where each link ends.
    pub fn targets(&self) -> &[u32] {
        &self.targets
    }
}

fn one_for_each(operation: &str, noun: &str, count: usize, times: &[i64]) -> Result<Vec<i64>> {
    if times.len() != count {
        fail!(Size, "{operation}: there are {count} {noun} but {} times", times.len());
    }
    Ok(times.to_vec())
}
