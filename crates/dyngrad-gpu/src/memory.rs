//! Allocations, and moving their contents to and from the host.

use std::ops::Range;
use std::sync::Arc;

use dyngrad_kernels::Write;

use crate::gpu::{Error, Gpu, Result};
use crate::rows::GpuRows;

/// Allocations start where a group of threads reads in one go.
pub(crate) const ALIGNMENT: usize = 32;

/// A kernel counts from the start of an array's first page in 32 bits.
const LONGEST: usize = 3 << 30;

/// Words on a GPU, which start as garbage. Clones share them.
///
/// They may be dropped while calls on them wait, since their next owner's calls come later.
#[derive(Clone)]
pub struct Array(Arc<Allocation>);

struct Allocation {
    gpu: Gpu,
    range: Range<u64>,
    len: u32,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if !self.range.is_empty() {
            self.gpu.space().free_range(self.range.clone());
        }
    }
}

impl Array {
    /// Where it is.
    pub fn gpu(&self) -> &Gpu {
        &self.0.gpu
    }

    /// Its address.
    pub fn start(&self) -> u64 {
        self.0.range.start
    }

    /// All of it, as one row.
    pub fn whole(&self) -> GpuRows<'static> {
        self.rows(1, self.0.len)
    }

    /// Its first words, as consecutive rows.
    pub fn rows(&self, count: u32, width: u32) -> GpuRows<'static> {
        assert!(u64::from(count) * u64::from(width) <= self.0.len.into());
        GpuRows::strided(self.start(), width, count, width)
    }
}

fn megabytes(words: usize) -> String {
    format!("{:.1} MB", words as f64 * size_of::<u32>() as f64 / 1e6)
}

impl Gpu {
    /// Room for `len` words.
    pub fn allocate(&self, len: usize) -> Result<Array> {
        let (most, asked) = (self.limits().words() as usize, || megabytes(len));
        if len > LONGEST && most > LONGEST {
            return Err(self.beyond_limit(format!(
                "an array of {} is needed, but one has at most {}",
                asked(),
                megabytes(LONGEST)
            )));
        } else if len > most {
            return Err(self.beyond_limit(format!(
                "{} are needed, but it can address {}",
                asked(),
                megabytes(most)
            )));
        }
        let range = match len {
            0 => Ok(0..0),
            _ => self.space().allocate_range(len.next_multiple_of(ALIGNMENT) as u64),
        };
        let full = |cause: String| {
            Error::Memory(format!("the GPU ({self}) has no room for {} more: {cause}", asked()))
        };
        let range = range.map_err(|refusal| {
            let used = most - refusal.fragmented_free_length as usize;
            full(format!("{} of the {} that it can address are in use", megabytes(used), megabytes(most)))
        })?;
        let array = Array(Arc::new(Allocation { gpu: self.clone(), range, len: len as u32 }));
        match self.queue().reserve(array.0.range.end) {
            Err(Error::Memory(cause)) => Err(full(cause)),
            outcome => outcome,
        }?;
        Ok(array)
    }

    /// `len` zeros.
    pub fn zeroed(&self, len: usize) -> Result<Array> {
        self.allocate(len).inspect(|array| self.fill(array.whole(), 0.0))
    }

    /// A copy of `values`, which are floats or indices.
    pub fn upload(&self, values: &[impl bytemuck::Pod]) -> Result<Array> {
        let words: &[u32] = bytemuck::cast_slice(values);
        self.allocate(words.len()).inspect(|array| self.write_words(words, array.start()))
    }

    /// Room for `count` rows. They are valid while the array is held.
    pub(crate) fn scratch(&self, count: u32, width: u32) -> Result<(Array, GpuRows<'static>)> {
        let array = self.allocate(count as usize * width as usize)?;
        let rows = array.rows(count, width);
        Ok((array, rows))
    }

    /// Writes `values` to rows that do not overlap.
    pub fn write(&self, values: &[f32], to: GpuRows<'_>) -> Result {
        assert_eq!(values.len(), to.len() as usize);
        match to.joined().filter(|_| to.write == Write::Set) {
            Some(start) => self.write_words(bytemuck::cast_slice(values), start),
            None => self.copy(self.upload(values)?.rows(to.count, to.width), to),
        }
        Ok(())
    }

    /// Waits for the calls so far, and copies rows to the host.
    pub fn read(&self, from: GpuRows<'_>, to: &mut [f32]) -> Result {
        assert_eq!(to.len(), from.len() as usize);
        if let Some(start) = from.joined() {
            return self.queue().read(start, bytemuck::cast_slice_mut(to));
        }
        let (_held, joined) = self.scratch(from.count, from.width)?;
        self.copy(from, joined);
        self.read(joined, to)
    }
}
