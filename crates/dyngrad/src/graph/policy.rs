//! Rules that a front end may choose otherwise than native graphs do.

use crate::tape::WeightsAsOf;

#[derive(Clone, Copy, Default)]
pub(crate) struct Policy {
    pub weights_as_of: WeightsAsOf,
    pub reads: Reads,
    /// If there is one, each random node calls it for a seed as it is computed, and its draws depend on nothing else.
    pub node_seeds: Option<fn() -> u64>,
}

/// What reading a value computes.
#[derive(Clone, Copy, Default)]
pub(crate) enum Reads {
    /// Every node so far, which makes the largest batches.
    #[default]
    Everything,
    /// No node that was recorded after the one read.
    UpToTheValue,
}
