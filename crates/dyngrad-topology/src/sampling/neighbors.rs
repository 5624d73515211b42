//! Neighbour sampling, as in GraphSAGE (Hamilton, Ying and Leskovec, 2017).

use super::Sample;
use super::draws::{Draws, Purpose};
use super::subsets::Subsets;
use crate::block::room_for_rows;
use crate::error::Result;
use crate::{Id, Topology};

const OPERATION: &str = "sample_neighbors";

impl Topology {
    /// Samples the edges that lead to `targets`, with one hop for each of the `fanouts`.
    ///
    /// In hop `i`, each node reached so far keeps `fanouts[i]` of its incoming edges, chosen uniformly
    /// without replacement, or all if it has no more. So `fanouts[0]` is for `targets` themselves, and
    /// `usize::MAX` keeps every edge.
    pub fn sample_neighbors(&self, targets: &[impl Id], fanouts: &[usize], seed: u64) -> Result<Sample> {
        let mut numbering = self.numbered_targets(OPERATION, targets)?;
        let mut hops = Vec::new();
        for (hop, &fanout) in fanouts.iter().enumerate() {
            let rows = self.incoming_rows(numbering.nodes());
            let (offsets, mut places) =
                room_for_rows(OPERATION, rows.iter().map(|row| row.len().min(fanout)))?;
            let mut subsets = Subsets::new(Draws::new(seed, Purpose::Neighbors, hop));
            rows.into_iter().for_each(|row| subsets.choose(row, fanout, &mut places));
            hops.push(self.block_at(OPERATION, &mut numbering, offsets, places)?);
        }
        Ok(Sample::from_hops(hops, numbering.into_nodes()))
    }
}
