//! The same nodes with more edges.

use crate::error::Result;
use crate::id::room_for;
use crate::parts::Member;
use crate::{Derived, Topology};

impl Topology {
    /// Adds a self-loop to each node that has none.
    ///
    /// The new edges follow the old ones, in order of node. A batch stays a batch: each member's new edges
    /// follow its own old ones. In a [block](Self::block), a loop joins a target to the source that is the
    /// same node; if the block lists a node twice, each copy counts as a node of its own.
    pub fn with_self_loops(&self) -> Result<Derived> {
        let mut has_loop = vec![false; self.target_count()];
        for edge in self.self_loops("with_self_loops")? {
            has_loop[self.targets()[edge as usize] as usize] = true;
        }
        let count = has_loop.iter().filter(|&&has_loop| !has_loop).count();
        self.adding("with_self_loops", count, |member| {
            member.sources.zip(member.targets).filter(|&(_, target)| !has_loop[target as usize])
        })
    }

    /// Adds the reverse of each edge that has no [`reverse_edge`](Self::reverse_edge), so that any two
    /// nodes have as many edges one way as the other.
    ///
    /// The new edges follow the old ones, in the order of those they reverse. A batch stays a batch: each
    /// member's new edges follow its own old ones.
    pub fn bidirected(&self) -> Result<Derived> {
        self.one_sided("bidirected")?;
        let is_unpaired = |&edge: &u32| self.paired_with(edge).is_none();
        let count = (0..self.edge_count() as u32).filter(is_unpaired).count();
        self.adding("bidirected", count, |member| {
            let unpaired = member.edges.filter(is_unpaired);
            unpaired.map(|edge| (self.targets()[edge as usize], self.sources()[edge as usize]))
        })
    }

    /// The edges whose ends are the same node, in order.
    pub(super) fn self_loops(&self, operation: &str) -> Result<impl Iterator<Item = u32> + use<'_>> {
        self.check_targets_are_sources(operation)?;
        let own_sources = self.targets_as_sources()?;
        let edges = (0..).zip(self.sources().iter().zip(self.targets()));
        Ok(edges
            .filter(move |&(_, (&source, &target))| source == own_sources[target as usize])
            .map(|(edge, _)| edge))
    }

    /// Puts the edges `added` to each member, `count` in all, after its own.
    fn adding<'a, I: Iterator<Item = (u32, u32)>>(
        &'a self,
        operation: &str,
        count: usize,
        added: impl Fn(Member<'a>) -> I,
    ) -> Result<Derived> {
        let room = || room_for::<u32>(operation, "edge", self.edge_count() + count);
        let (mut ends, mut parent_edges) = ((room()?, room()?), room()?);
        let (sources, targets) = (self.sources(), self.targets());
        for member in self.parts().members() {
            ends.extend(member.edges.clone().map(|edge| (sources[edge as usize], targets[edge as usize])));
            ends.extend(added(member.clone()));
            parent_edges.extend(member.edges);
            parent_edges.resize(ends.0.len(), Derived::NO_PARENT);
        }
        Ok(Derived::with_same_nodes(self.with_edges(ends.0, ends.1), parent_edges))
    }
}
