//! How a graph's sources and targets are related.

use crate::Topology;
use crate::error::{Result, fail};

/// Whether a graph's edges end at the nodes that they start from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TopologyKind {
    /// The sources and the targets are the same nodes.
    Ordinary,
    /// The targets are the first of the sources; in a batch, of their own member's.
    Block,
    /// The sources and the targets are different nodes, even if there are as many of each.
    Bipartite,
}

impl TopologyKind {
    /// The kind of a batch that holds both.
    pub(crate) fn joint(self, other: Self) -> Self {
        if self as u8 > other as u8 { self } else { other }
    }
}

impl Topology {
    /// Declares that the targets of a bipartite graph are the first of its sources. Nothing is copied.
    pub fn as_block(&self) -> Result<Self> {
        if let Some(member) =
            self.parts().members().find(|member| member.sources.len() < member.targets.len())
        {
            fail!(
                Size,
                "as_block: {} targets cannot be among {} sources",
                member.targets.len(),
                member.sources.len()
            );
        }
        Ok(self.with_kind(TopologyKind::Block))
    }

    /// For each target, the source that is the same node. A bipartite graph has none.
    pub fn targets_as_sources(&self) -> Result<Vec<u32>> {
        self.check_targets_are_sources("targets_as_sources")?;
        let mut sources = vec![0; self.target_count()];
        for member in self.parts().members() {
            member.targets.zip(member.sources).for_each(|(target, source)| sources[target as usize] = source);
        }
        Ok(sources)
    }

    pub(crate) fn check_targets_are_sources(&self, operation: &str) -> Result<()> {
        if self.kind() == TopologyKind::Bipartite {
            let (sources, targets) = (self.source_count(), self.target_count());
            fail!(
                Usage,
                "{operation}: the graph is bipartite and no block, with {sources} sources and {targets} targets"
            );
        }
        Ok(())
    }

    /// The node count, for an operation that follows one edge after another.
    pub(crate) fn one_sided(&self, operation: &str) -> Result<usize> {
        let (sources, targets) = (self.source_count(), self.target_count());
        match self.kind() {
            TopologyKind::Ordinary => Ok(sources),
            TopologyKind::Block => fail!(
                Usage,
                "{operation}: the graph is a block, with {sources} sources and {targets} targets"
            ),
            TopologyKind::Bipartite => fail!(
                Usage,
                "{operation}: the graph is bipartite, with {sources} sources and {targets} targets; as a TypedTopology it \
                 has subgraphs, reverses and a flat form"
            ),
        }
    }
}
