//! Layer-wise sampling: a budget of nodes for each hop, which all its targets share.

use std::ops::Range;

use super::Sample;
use super::draws::{Draws, Purpose};
use super::subsets::Subsets;
use crate::block::room_for_rows;
use crate::error::Result;
use crate::numbering::Numbering;
use crate::{Id, Topology};

const OPERATION: &str = "sample_layers";

impl Topology {
    /// Samples the nodes that lead to `targets`, with one hop for each of the `sizes`.
    ///
    /// Hop `i` chooses `sizes[i]` of the predecessors of the nodes reached so far, uniformly without
    /// replacement, or all if there are no more. Its block has every edge from a chosen node to a reached
    /// one. So the sample grows by at most `sizes[i]` nodes, whatever their degrees.
    pub fn sample_layers(&self, targets: &[impl Id], sizes: &[usize], seed: u64) -> Result<Sample> {
        let mut numbering = self.numbered_targets(OPERATION, targets)?;
        let mut hops = Vec::new();
        for (hop, &size) in sizes.iter().enumerate() {
            let rows = self.incoming().rows_of(numbering.nodes());
            let is_kept = self.kept_edges(&rows, size, Draws::new(seed, Purpose::Layers, hop))?;
            let (mut offsets, mut places, mut is_kept) = (vec![0], Vec::new(), is_kept.into_iter());
            for row in rows {
                places.extend(row.zip(&mut is_kept).filter_map(|(place, is_kept)| is_kept.then_some(place)));
                offsets.push(places.len() as u32);
            }
            hops.push(self.block_at(OPERATION, &mut numbering, offsets, places)?);
        }
        Ok(Sample::from_hops(hops, numbering.into_nodes()))
    }

    /// Chooses `size` of the sources in these incoming `rows`, and says of each edge if it starts at one.
    fn kept_edges(&self, rows: &[Range<u32>], size: usize, draws: Draws) -> Result<Vec<bool>> {
        let (_, mut sources) = room_for_rows(OPERATION, rows.iter().map(|row| row.len()))?;
        for row in rows {
            sources.extend_from_slice(&self.incoming().neighbors[row.start as usize..row.end as usize]);
        }
        let mut candidates = Numbering::new(self.node_count());
        candidates.renumber(&mut sources);
        let (mut chosen, mut is_chosen) = (Vec::new(), vec![false; candidates.nodes().len()]);
        Subsets::new(draws).choose(0..is_chosen.len() as u32, size, &mut chosen);
        chosen.into_iter().for_each(|candidate| is_chosen[candidate as usize] = true);
        Ok(sources.into_iter().map(|candidate| is_chosen[candidate as usize]).collect())
    }
}
