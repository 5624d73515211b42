//! Batches of nodes, each with a sample around it.

use super::{Items, Selection};
use crate::error::Result;
use crate::id::all_checked;
use crate::{NeighborSampler, Seeds, TypedSample};

/// Nodes to train or predict, for a [`Loader`](super::Loader).
#[derive(Clone, Debug)]
pub struct NodeItems {
    sampler: NeighborSampler,
    seeds: Seeds,
}

/// Some nodes, and a sample around them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NodeBatch {
    /// The last layer has a row for each of these.
    pub nodes: Vec<u32>,
    /// The place of each among the loader's seeds.
    pub positions: Vec<u32>,
    /// The number of nodes in the whole batch, over all ranks.
    pub total: usize,
    /// A block for each layer.
    pub sample: TypedSample,
}

impl NodeItems {
    /// Each of the `seeds` is an item.
    pub fn new(sampler: &NeighborSampler, seeds: Seeds) -> Result<Self> {
        sampler.check_seeds("NodeLoader", &seeds)?;
        Ok(Self { sampler: sampler.clone(), seeds })
    }
}

impl Items for NodeItems {
    type Batch = NodeBatch;

    fn count(&self) -> usize {
        self.seeds.nodes.len()
    }

    fn load(&self, selection: Selection) -> Result<NodeBatch> {
        let positions = all_checked("NodeLoader", "item", &selection.positions, self.count())?;
        let seeds = Seeds {
            node_type: self.seeds.node_type,
            nodes: positions.iter().map(|&at| self.seeds.nodes[at as usize]).collect(),
            times: self
                .seeds
                .times
                .as_ref()
                .map(|all| positions.iter().map(|&at| all[at as usize]).collect()),
        };
        let sample = self.sampler.sample(std::slice::from_ref(&seeds), selection.own_seed())?;
        Ok(NodeBatch { nodes: seeds.nodes, positions, total: selection.total, sample })
    }
}
