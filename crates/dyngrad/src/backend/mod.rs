//! The CPU back end: the only code that touches tensor memory.

mod buffers;
mod gradient;
mod memory;
mod packs;
mod run;
mod storage;

pub(crate) use memory::Memory;
pub(crate) use storage::{Moments, Storage};
