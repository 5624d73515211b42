//! What every other layer uses: errors, shapes, memory checks and atomic files.

pub(crate) mod atomic;
pub(crate) mod error;
pub(crate) mod file;
pub(crate) mod lists;
pub(crate) mod memory;
pub(crate) mod shape;
pub(crate) mod source;
