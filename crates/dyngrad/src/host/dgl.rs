//! The kernels without a graph, for DGL's C interface and for the package `dgl`.

use dyngrad_kernels::Cpu;

use crate::Device;
pub use crate::backend::{edges, pass_messages};
pub use crate::base::shape::broadcast;
pub use crate::primitives::messages::LARGEST_BROADCAST;

/// The kernels of a device, for a front end that records no graph.
pub fn kernels(device: &Device) -> &Cpu {
    device.kernels()
}
