//! What the queue needs of a runtime, and how one is found.

#[cfg(feature = "cubecl")]
mod adapters;
#[cfg(feature = "cubecl")]
mod client;
#[cfg(feature = "cubecl")]
mod cuda;
#[cfg(feature = "cubecl")]
mod portable;
#[cfg(feature = "cubecl")]
pub(crate) mod toolkit;

use std::ops::Range;

#[cfg(feature = "cubecl")]
pub(crate) use adapters::{open, own_number};

use crate::gpu::Limits;
use crate::queue::Launch;

/// The error is the cause, in words.
pub(crate) type Outcome<T = ()> = Result<T, String>;

/// The cause in a child process, which has none of the threads that drive the device.
pub(crate) const FORKED: &str = "it was opened before this process was forked; start workers afresh instead";

/// Waits for the words of a read, and copies them. It must be called, since the device may still be writing to its memory.
pub(crate) type Reading = Box<dyn FnOnce(&mut [u32]) -> Outcome + Send>;

#[derive(Clone)]
pub(crate) struct Description {
    pub name: String,
    pub limits: Limits,
    /// Whether the processor stands in for a GPU.
    pub is_software: bool,
    /// Enough groups of threads to keep it busy.
    pub ample_groups: u32,
}

/// The pages of one address space.
pub(crate) trait Driver: Send {
    /// Whether this process may use it.
    fn check(&self) -> Outcome;

    /// Whether a page of `len` words could be had.
    fn has_room(&self, len: usize) -> Outcome<bool>;

    /// Makes the last page, or a new one, `len` words long.
    fn grow(&mut self, page: usize, len: usize) -> Outcome;

    fn run(&mut self, words: Vec<u32>, launches: &[Launch], page_bits: u32) -> Outcome;

    /// Starts to copy some words to the host, after the calls so far.
    fn read(&mut self, page: usize, words: Range<usize>) -> Outcome<Reading>;

    fn wait(&mut self) -> Outcome;
}

#[cfg(not(feature = "cubecl"))]
pub(crate) fn own_number() -> usize {
    0
}

#[cfg(not(feature = "cubecl"))]
pub(crate) fn open(_: usize) -> crate::Result<(Box<dyn Driver>, Description)> {
    Err(crate::Error::Device(
        "this build of dyngrad has no GPU back end; build it with the feature `gpu`".into(),
    ))
}
