//! Runs plans on the CPU kernels.

mod blocking;
mod buffers;
mod compute;
mod custom;
mod run;
mod walk;

pub use blocking::pass_messages;
pub(super) use buffers::Borrowed;
use buffers::Buffers;
pub(super) use compute::{Operands, compute};
pub(super) use custom::copy_out;
pub(super) use walk::Walk;
