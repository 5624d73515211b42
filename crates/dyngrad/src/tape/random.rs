//! What decides the draws of random nodes.

use dyngrad_kernels::RandomKey;

use super::NodeId;

#[derive(Clone, Default)]
pub(crate) struct Randomness {
    pub seed: u64,
    pub stream: u64,
    /// The number of random operations recorded so far, with those that a revert has dropped.
    pub next_ordinal: u64,
    /// Added to each ordinal. Invalidation moves it past all that were used.
    pub shift: u64,
    /// The nodes whose draws follow from a seed of their own, in order.
    pub node_seeds: Vec<(NodeId, u64)>,
}

impl Randomness {
    pub(crate) fn key(&self, node: NodeId, attributes: &[u32]) -> RandomKey {
        match self.node_seeds.binary_search_by_key(&node, |&(node, _)| node) {
            Ok(at) => RandomKey::new(self.node_seeds[at].1, 0, 0),
            Err(_) => RandomKey::new(self.seed, self.stream, ordinal(attributes).wrapping_add(self.shift)),
        }
    }
}

fn ordinal(attributes: &[u32]) -> u64 {
    u64::from(attributes[0]) | u64::from(attributes[1]) << 32
}

/// Adds to the ordinal in a random node's attributes.
pub(crate) fn shift_ordinal(attributes: &mut [u32], by: u64) {
    let shifted = ordinal(attributes).wrapping_add(by);
    attributes[..2].copy_from_slice(&[shifted as u32, (shifted >> 32) as u32]);
}
