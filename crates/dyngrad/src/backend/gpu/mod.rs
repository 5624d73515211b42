//! Runs plans on a GPU.

mod edges;
mod memory;
mod merging;
mod round_trip;
mod run;

pub(super) use memory::Memory;
pub(super) use run::Runner;
