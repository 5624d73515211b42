//! Switches and counters for tests and benchmarks.

pub use dyngrad_gpu::{Limits, Traffic};
pub use dyngrad_kernels::SimdLevel;

use crate::Device;
pub use crate::graph::Tuning;

/// What a GPU has been asked to do so far.
pub fn traffic(device: &Device) -> Option<Traffic> {
    device.accelerator().map(|gpu| gpu.traffic())
}
