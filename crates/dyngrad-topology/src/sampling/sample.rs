//! The blocks of a minibatch.

use std::sync::Arc;

use crate::error::{Result, fail};
use crate::{Derived, Schema, Topology, TypedDerived};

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

    /// The nodes whose features the first layer reads. Unless the graph is bipartite, they start with the
    /// nodes that were asked for.
    pub fn input_nodes(&self) -> &[u32] {
        &self.input_nodes
    }
}

/// What a stack of layers needs to compute some nodes of a typed graph: a typed block for each layer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TypedSample {
    pub(super) schema: Arc<Schema>,
    pub(super) blocks: Vec<TypedDerived>,
    pub(super) input_nodes: Vec<Vec<u32>>,
    pub(super) times: Option<Vec<Vec<i64>>>,
}

impl TypedSample {
    /// The types and relations of the graph.
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    /// The blocks in the order that layers use them, so the farthest hop is first. Each one's targets are
    /// the next one's sources, and the last one's targets are the seeds.
    pub fn blocks(&self) -> &[TypedDerived] {
        &self.blocks
    }

    /// The blocks alone.
    pub fn into_blocks(self) -> Vec<TypedDerived> {
        self.blocks
    }

    /// For each type, the nodes whose features the first layer reads. They start with the seeds.
    pub fn input_nodes(&self) -> &[Vec<u32>] {
        &self.input_nodes
    }

    /// For each type, the time of the seed that each input node was reached from, if the seeds have times. A node that
    /// was reached at several times is there once for each.
    pub fn times(&self) -> Option<&[Vec<i64>]> {
        self.times.as_deref()
    }

    /// The sample of a graph that has one type and one relation, with plain blocks.
    pub fn into_plain(mut self) -> Result<Sample> {
        if (self.input_nodes.len(), self.schema.relations().len()) != (1, 1) {
            fail!(Usage, "into_plain: the sample has {:?}; expected one type and one relation", self.schema);
        }
        let blocks = self.blocks.into_iter().map(TypedDerived::into_only_relation).collect();
        Ok(Sample { blocks, input_nodes: self.input_nodes.remove(0) })
    }
}

/// A sample around the ends of some links.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkSample {
    /// Its seeds are those ends, each once.
    pub sample: TypedSample,
    /// For each list of links, a graph on the last layer's rows whose edge `i` is link `i`.
    pub pairs: Vec<Topology>,
}
