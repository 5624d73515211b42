//! The blocks of a minibatch.

use crate::Derived;

/// What a stack of layers needs to compute some nodes: a [block](crate::Topology::block) for each layer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sample {
    blocks: Vec<Derived>,
    input_nodes: Vec<u32>,
}

impl Sample {
    pub(super) fn from_hops(mut hops: Vec<Derived>, input_nodes: Vec<u32>) -> Self {
        hops.reverse();
        Self { blocks: hops, input_nodes }
    }

    /// The blocks in the order that layers use them, so the farthest hop is first. Each one's targets are
    /// the next one's sources, and the last one's targets are the nodes that were asked for.
    pub fn blocks(&self) -> &[Derived] {
        &self.blocks
    }

    /// The nodes whose features the first layer reads. They start with the nodes that were asked for.
    pub fn input_nodes(&self) -> &[u32] {
        &self.input_nodes
    }
}
