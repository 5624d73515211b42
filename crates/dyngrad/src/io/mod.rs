//! Files.

mod atomic;
mod weights;

pub use atomic::write_atomically;
