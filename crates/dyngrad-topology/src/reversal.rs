//! Pairs each edge with the one that runs the other way.

use crate::error::Result;
use crate::id::checked;
use crate::{Id, Topology};

const NONE: u32 = u32::MAX;

impl Topology {
    /// The edge that runs the other way, if there is one.
    ///
    /// Parallel edges pair off in order of id, and a self-loop is its own reverse. The first call pairs
    /// all edges, and later ones look the answer up.
    pub fn reverse_edge(&self, edge: impl Id) -> Result<Option<u32>> {
        self.one_sided("reverse_edge")?;
        let edge = checked("reverse_edge", "edge", edge, self.edge_count())?;
        Ok(self.paired_with(edge))
    }

    pub(crate) fn paired_with(&self, edge: u32) -> Option<u32> {
        let reverse = self.reverse_edges().get_or_init(|| self.paired_edges())[edge as usize];
        (reverse != NONE).then_some(reverse)
    }

    fn paired_edges(&self) -> Vec<u32> {
        let ends = (0..).zip(self.sources().iter().zip(self.targets()));
        let mut sorted: Vec<_> = ends.map(|(edge, (&a, &b))| ((a.min(b), a.max(b)), a > b, edge)).collect();
        sorted.sort_unstable();
        let mut reverses = vec![NONE; sorted.len()];
        for parallel in sorted.chunk_by(|a, b| a.0 == b.0) {
            let (up, down) = parallel.split_at(parallel.partition_point(|&(_, is_down, _)| !is_down));
            let (low, high) = parallel[0].0;
            for (&(.., a), &(.., b)) in up.iter().zip(if low == high { up } else { down }) {
                (reverses[a as usize], reverses[b as usize]) = (b, a);
            }
        }
        reverses
    }
}
