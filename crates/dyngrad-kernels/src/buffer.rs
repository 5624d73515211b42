//! Zeroed, cache-line-aligned memory whose allocation may fail.

use std::ops::{Deref, DerefMut};

/// The size of a cache line.
pub const LINE_BYTES: usize = 64;
/// The floats in one.
pub const LINE_FLOATS: usize = LINE_BYTES / size_of::<f32>();

/// The system refused an allocation.
#[derive(Clone, Copy, Debug)]
pub struct OutOfMemory {
    /// The size asked for.
    pub bytes: usize,
}

/// A fixed number of floats that start on a cache line.
#[derive(Debug, Default)]
pub struct Buffer {
    // Aligned by hand: asking the allocator for alignment would forgo `calloc`, which leaves
    // untouched pages out of memory.
    padded: Vec<f32>,
    start: usize,
    len: usize,
}

impl Buffer {
    /// Allocates `len` zeros.
    pub fn zeroed(len: usize) -> Result<Self, OutOfMemory> {
        let padded: Vec<f32> = bytemuck::try_zeroed_vec(len.saturating_add(LINE_FLOATS))
            .map_err(|()| OutOfMemory { bytes: len.saturating_mul(size_of::<f32>()) })?;
        let start = padded.as_ptr().addr().wrapping_neg() % LINE_BYTES / size_of::<f32>();
        ask_for_huge_pages(&padded);
        Ok(Self { padded, start, len })
    }

    /// Makes room for at least `len` floats. The contents are lost if the buffer has to grow.
    pub fn make_room(&mut self, len: usize) -> Result<(), OutOfMemory> {
        if self.len < len {
            *self = Self::zeroed(len)?;
        }
        Ok(())
    }
}

/// Gathered rows miss the address cache at almost every small page. A refusal changes only the speed.
#[cfg(target_os = "linux")]
pub fn ask_for_huge_pages<T>(memory: &[T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let skipped = memory.as_ptr().addr().wrapping_neg() % HUGE_PAGE;
    let len = size_of_val(memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        // SAFETY: the range lies within `memory`, and this advice leaves its contents alone.
        unsafe {
            libc::madvise(memory.as_ptr().byte_add(skipped).cast_mut().cast(), len, libc::MADV_HUGEPAGE)
        };
    }
}

/// Does nothing on this system.
#[cfg(not(target_os = "linux"))]
pub fn ask_for_huge_pages<T>(_: &[T]) {}

impl Deref for Buffer {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.padded[self.start..self.start + self.len]
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.padded[self.start..self.start + self.len]
    }
}
