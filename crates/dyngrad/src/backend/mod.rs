//! The back ends: the only code that touches tensor memory. `run.rs` runs a plan on the CPU, and `gpu/` on a GPU.

mod buffers;
mod custom;
mod edges;
mod gpu;
mod gradient;
mod interrupt;
mod memory;
mod mirrored;
mod packs;
mod rollback;
mod run;
mod snapshots;
mod storage;
mod versions;

use dyngrad_kernels::OutOfMemory;
pub use edges::edges;
pub(crate) use gradient::{Gradient, SquareSums};
pub use interrupt::Interrupt;
pub(crate) use memory::Memory;
pub(crate) use rollback::Rollback;
pub(crate) use snapshots::Snapshot;
pub(crate) use storage::{Moments, Reserved, Storage};

/// An empty vector with room for a copy of `len` floats.
fn host_vector(len: usize) -> Result<Vec<f32>, OutOfMemory> {
    let mut vector = Vec::new();
    vector.try_reserve_exact(len).map_err(|_| OutOfMemory { bytes: len.saturating_mul(size_of::<f32>()) })?;
    Ok(vector)
}

fn host_copy(values: &[f32]) -> Result<Vec<f32>, OutOfMemory> {
    let mut copy = host_vector(values.len())?;
    copy.extend_from_slice(values);
    Ok(copy)
}
