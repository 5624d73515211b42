//! The versions of the parameters that a graph has read.

use std::sync::Arc;

use crate::store::Version;
use crate::tape::NodeId;

/// Keeps a version alive, so that gradients and recomputed values use the weights of the first pass.
pub(super) struct Binding {
    pub version: Arc<Version>,
    /// Frozen uses have a number, and so an address, of their own. That keeps them from sharing a gradient.
    pub number: u32,
    pub first_node: NodeId,
}
