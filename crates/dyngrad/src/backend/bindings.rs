//! The versions of the parameters that a graph has read.

use std::sync::{Arc, OnceLock};

use crate::base::memory::make_room;
use crate::store::Version;
use crate::tape::NodeId;

/// Keeps a version alive, so that gradients and recomputed values use the weights of the first pass.
pub(super) struct Binding {
    pub version: Arc<Version>,
    /// Frozen uses have a number, and so an address, of their own. That keeps them from sharing a gradient.
    pub number: u32,
    pub first_node: NodeId,
    /// Quantised weights as floats, if a step cannot read them as they lie.
    pub expanded: OnceLock<Vec<f32>>,
}

impl Binding {
    /// Only within [`fallibly`](crate::base::memory::fallibly).
    #[inline]
    pub(super) fn floats(&self) -> &[f32] {
        let Some(quantized) = self.version.values.quantized() else { return self.version.values() };
        self.expanded.get_or_init(|| {
            let (mut floats, len) = (Vec::new(), quantized.layout().extents.iter().product());
            make_room(&mut floats, len);
            floats.resize(len, 0.0);
            quantized.expand(0, &mut floats);
            floats
        })
    }
}
