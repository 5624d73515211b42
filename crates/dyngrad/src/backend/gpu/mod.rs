//! The second executor: it runs the same plans on a GPU.

mod edges;
mod memory;
mod parameters;
mod run;

use dyngrad_gpu::{Gpu, Rows};
pub(super) use memory::Memory;
pub(super) use run::Runner;

use super::host_vector;
use crate::base::error::{Error, Result};

pub(super) fn download(gpu: &Gpu, rows: Rows<'_>) -> Result<Vec<f32>> {
    let mut values = host_vector(rows.len() as usize).map_err(Error::out_of_memory)?;
    values.resize(rows.len() as usize, 0.0);
    gpu.read(rows, &mut values).map_err(Error::of_gpu)?;
    Ok(values)
}

/// Where these `entries` start in a table.
pub(super) fn offsets(entries: &[u32], entry_len: usize) -> Vec<u32> {
    entries.iter().map(|entry| entry * entry_len as u32).collect()
}
