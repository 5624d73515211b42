//! Samples of a bipartite graph, whose hops go back and forth between its sides.

use super::draws::{Draws, Purpose};
use super::{NeighborSampler, Sample, Seeds};
use crate::error::Result;
use crate::{Derived, Id, Topology, TypedTopology};

impl Topology {
    pub(super) fn sample_alternately(
        &self,
        operation: &str,
        targets: &[impl Id],
        fanouts: &[usize],
        seed: u64,
    ) -> Result<Sample> {
        let (directions, mut hops) = ([self.clone(), self.reversed()], Vec::new());
        let mut reached =
            Seeds::checked(operation, &TypedTopology::from_plain(self), "target", targets)?.nodes;
        for (hop, &fanout) in fanouts.iter().enumerate() {
            let seed = Draws::seed(seed, Purpose::Neighbors, hop as u64);
            let block = directions[hop % 2].bipartite_block(operation, &reached, fanout, seed)?;
            reached = block.parent_nodes().to_vec();
            hops.push(block);
        }
        Ok(Sample::from_hops(hops, reached))
    }

    /// Up to `fanout` of the edges into each of the `targets`, and the sources that those start from.
    pub(crate) fn bipartite_block(
        &self,
        operation: &str,
        targets: &[impl Id],
        fanout: usize,
        seed: u64,
    ) -> Result<Derived> {
        let sampler = NeighborSampler::new(&TypedTopology::from_plain(self), &[fanout])?;
        let seeds = Seeds::checked(operation, sampler.topology(), "target", targets)?;
        Ok(sampler.sample(&[seeds], seed)?.into_blocks().remove(0).into_only_relation())
    }
}
