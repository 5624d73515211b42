//! The same nodes with fewer edges.

use crate::error::Result;
use crate::id::all_checked;
use crate::{Derived, Id, Topology};

impl Topology {
    /// Removes `edges`. The others keep their order, and a batch stays a batch.
    pub fn without_edges(&self, edges: &[impl Id]) -> Result<Derived> {
        Ok(self.removing(all_checked("without_edges", "edge", edges, self.edge_count())?))
    }

    /// Removes the self-loops, also from a [block](Self::block). The other edges keep their order, and a
    /// batch stays a batch.
    pub fn without_self_loops(&self) -> Result<Derived> {
        Ok(self.removing(self.self_loops("without_self_loops")?))
    }

    /// The simple form: of the edges from one node to another, only the first stays. Edges keep their
    /// order, a self-loop stays, and a batch stays a batch.
    pub fn without_parallel_edges(&self) -> Derived {
        self.removing(self.repeated_edges())
    }

    /// Whether two edges have the same source and the same target. It reads the whole graph.
    pub fn is_multigraph(&self) -> bool {
        self.repeated_edges().next().is_some()
    }

    /// The edges that are parallel to an earlier one.
    fn repeated_edges(&self) -> impl Iterator<Item = u32> {
        let mut last_target = vec![u32::MAX; self.source_count()];
        self.incoming().edges.iter().copied().filter(move |&edge| {
            let (source, target) = (self.sources()[edge as usize], self.targets()[edge as usize]);
            std::mem::replace(&mut last_target[source as usize], target) == target
        })
    }

    fn removing(&self, edges: impl IntoIterator<Item = u32>) -> Derived {
        self.spanning(self.other_edges(edges))
    }

    pub(crate) fn other_edges(&self, edges: impl IntoIterator<Item = u32>) -> Vec<u32> {
        let mut is_kept = vec![true; self.edge_count()];
        edges.into_iter().for_each(|edge| is_kept[edge as usize] = false);
        (0..self.edge_count() as u32).filter(|&edge| is_kept[edge as usize]).collect()
    }
}
