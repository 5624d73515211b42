//! The back ends, which run a plan against a graph's memory and the store: `cpu/` and `gpu/`.

mod bindings;
mod cpu;
mod edges;
mod gpu;
mod interrupt;
mod memory;

pub use cpu::pass_messages;
pub use edges::edges;
pub use interrupt::Interrupt;
pub(crate) use interrupt::Watch;
pub(crate) use memory::Memory;
