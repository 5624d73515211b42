//! Zeroed, cache-line-aligned memory whose allocation may fail.

use std::ops::{Deref, DerefMut};

const LINE_BYTES: usize = 64;
const LINE_FLOATS: usize = LINE_BYTES / size_of::<f32>();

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
