//! GPU kernels for dyngrad, on CubeCL.
//!
//! **Internal:** this crate has no stable interface. Depend on `dyngrad` instead.
//!
//! A [`Gpu`] has one address space of 32-bit words, and its kernels mirror those of `dyngrad_kernels::Cpu`. A call
//! only joins a queue. [`Gpu::flush`] sends the arguments of all waiting calls in one transfer, and they run in
//! order. No kernel uses atomics, so results repeat.

#![cfg_attr(not(feature = "cubecl"), allow(dead_code, reason = "only a driver reads what is queued"))]

mod download;
mod driver;
mod gpu;
mod kernels;
mod memory;
mod queue;
mod rows;

pub use gpu::{Error, Gpu, Limits, Result, Traffic};
pub use kernels::{Attention, Edges, Fused, Map, Squares, SumOfProducts, Term, Verdict, Weights};
pub use memory::Array;
pub use rows::GpuRows;
