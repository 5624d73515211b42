//! `libdgl`: the C runtime of DGL 0.3. `docs/libdgl.md` is its manual.
//!
//! **Internal:** only the C interface is stable.
//!
//! `abi/` has the exported symbols and the conversion of values. The registered functions, in `functions/`,
//! are ordinary Rust.

#![cfg(all(unix, target_pointer_width = "64"))]

mod abi;
mod arrays;
mod flow;
mod functions;
mod graph;
mod network;
mod passing;
mod seeds;
mod shared_memory;
