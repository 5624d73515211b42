//! Batches of whole graphs.

use super::{Items, Selection};
use crate::error::{Result, fail};
use crate::id::all_checked;
use crate::{Topology, TypedTopology};

const OPERATION: &str = "GraphLoader";

/// Whole graphs, plain or typed, for a [`Loader`](super::Loader).
#[derive(Clone, Debug)]
pub struct GraphItems<Graph>(Vec<Graph>);

/// Some graphs side by side.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GraphBatch<Graph> {
    /// A batch with a member for each.
    pub topology: Graph,
    /// The place of each among the loader's graphs.
    pub positions: Vec<u32>,
    /// The number of graphs in the whole batch, over all ranks.
    pub total: usize,
}

impl GraphItems<Topology> {
    /// Each of the `graphs` is an item.
    pub fn new(graphs: Vec<Topology>) -> Self {
        Self(graphs)
    }
}

impl GraphItems<TypedTopology> {
    /// The `graphs` must have the same types and relations. Every batch has those in the first one's order.
    pub fn typed(graphs: Vec<TypedTopology>) -> Result<Self> {
        let Some(first) = graphs.first() else {
            fail!(Usage, "{OPERATION}: there are no graphs to take the types and relations from");
        };
        graphs.iter().enumerate().try_for_each(|(at, graph)| first.numbers_in(graph, at).map(drop))?;
        Ok(Self(graphs))
    }
}

impl<Graph> GraphItems<Graph> {
    fn joined(
        &self,
        selection: Selection,
        join: impl FnOnce(&[&Graph]) -> Result<Graph>,
    ) -> Result<GraphBatch<Graph>> {
        let positions = all_checked(OPERATION, "item", &selection.positions, self.0.len())?;
        let members: Vec<_> = positions.iter().map(|&at| &self.0[at as usize]).collect();
        Ok(GraphBatch { topology: join(&members)?, positions, total: selection.total })
    }
}

impl Items for GraphItems<Topology> {
    type Batch = GraphBatch<Topology>;

    fn count(&self) -> usize {
        self.0.len()
    }

    fn load(&self, selection: Selection) -> Result<Self::Batch> {
        self.joined(selection, |members| Topology::batch(members.iter().copied()))
    }
}

impl Items for GraphItems<TypedTopology> {
    type Batch = GraphBatch<TypedTopology>;

    fn count(&self) -> usize {
        self.0.len()
    }

    fn load(&self, selection: Selection) -> Result<Self::Batch> {
        self.joined(selection, |members| self.0[0].batch_like(members))
    }
}
