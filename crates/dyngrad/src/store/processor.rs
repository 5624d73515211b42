//! The hardware that works on arrays.

use dyngrad_gpu::Gpu;
use dyngrad_kernels::Cpu;

/// The CPU's kernels, and the GPU that does the work instead, if there is one.
pub(crate) struct Processor {
    pub cpu: Cpu,
    pub gpu: Option<Gpu>,
}
