//! What dyngrad's own front ends and tests need beyond the public API. Anything here may change in any release.

pub mod cells;
pub mod checks;
pub mod devices;
pub mod dgl;
pub mod dynet;
pub mod files;
pub mod graphs;
pub mod modules;
pub mod numpy;
pub mod tasks;
pub mod testing;
pub mod topologies;
