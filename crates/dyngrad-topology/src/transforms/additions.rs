//! The same nodes with more edges.

use crate::batch::{Member, Parts};
use crate::error::Result;
use crate::id::room_for;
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

    /// The edges whose ends have the same id within their member, in order.
    pub(super) fn self_loops(&self, operation: &str) -> Result<impl Iterator<Item = u32> + use<'_>> {
        self.check_targets_are_sources(operation)?;
        Ok(self.parts().members().flat_map(move |Member { sources, targets, edges }| {
            edges.filter(move |&edge| {
                self.sources()[edge as usize] - sources.start == self.targets()[edge as usize] - targets.start
            })
        }))
    }

    /// Puts the edges `added` to each member, `count` in all, after its own.
    fn adding<I: Iterator<Item = (u32, u32)>>(
        &self,
        operation: &str,
        count: usize,
        added: impl Fn(Member) -> I,
    ) -> Result<Derived> {
        let room = || room_for::<u32>(operation, "edge", self.edge_count() + count);
        let (mut ends, mut parent_edges, mut bounds) = ((room()?, room()?), room()?, vec![[0; 3]]);
        for member in self.parts().members() {
            let own = member.edges.start as usize..member.edges.end as usize;
            ends.0.extend_from_slice(&self.sources()[own.clone()]);
            ends.1.extend_from_slice(&self.targets()[own]);
            ends.extend(added(member.clone()));
            parent_edges.extend(member.edges);
            parent_edges.resize(ends.0.len(), Derived::NO_PARENT);
            bounds.push([member.sources.end, member.targets.end, parent_edges.len() as u32]);
        }
        let topology = self.with_edges(ends.0, ends.1);
        Ok(Derived::with_same_nodes(topology.with_parts(Parts::new(bounds)), parent_edges))
    }
}
