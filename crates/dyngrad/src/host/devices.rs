//! Devices by name, profilers and ranks, for a front end that has its own settings, call stack or transport.

pub use crate::base::source::{Locate, SourceLine};
pub use crate::graph::{chosen_device, default_device_name, gpu_number};
pub use crate::ranks::Transport;
use crate::{Device, Profiler, Ranks, Result};

/// Whether this build has the GPU back end.
pub const HAS_GPU: bool = cfg!(feature = "gpu");

/// Ranks that reach one another through `transport`.
pub fn ranks_over(transport: impl Transport + 'static) -> Ranks {
    Ranks::over(transport)
}

/// Leaves the job, with a `reason` if this rank has failed. It is an error if any rank has, or has work left.
pub fn leave(ranks: &Ranks, reason: &str) -> Result<()> {
    ranks.leave(reason)
}

/// A profiler that asks `locate` for the caller's line.
pub fn start_profiler(device: &Device, locate: Locate) -> Result<Profiler> {
    Profiler::locating(device, Some(locate))
}
