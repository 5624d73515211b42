//! Kernels that put words in place.

use dyngrad_kernels::{Pattern, Write};

use super::Kernel;
use crate::gpu::{Gpu, Result};
use crate::queue::MOST_WAITING;
use crate::rows::GpuRows;

impl Gpu {
    /// The words travel with the other arguments, so they need no transfer of their own.
    pub(crate) fn write_words(&self, words: &[u32], start: u64) {
        for (index, piece) in words.chunks(MOST_WAITING).enumerate() {
            let mut call = self.call();
            let numbers = [piece.len() as u32, call.list(piece.iter().copied())];
            let to = GpuRows::strided(start + (index * MOST_WAITING) as u64, 0, 1, numbers[0]);
            call.launch(Kernel::Unpack, piece.len() as u64, &numbers, &[to]);
        }
    }

    /// Does several [`transfer`](Self::transfer)s at once, all of one width and one kind of write. Returns false, and
    /// does nothing, if their order could matter.
    pub fn transfer_together(&self, pairs: &[[GpuRows<'_>; 2]]) -> Result<bool> {
        let [_, GpuRows { width, write, .. }] = pairs[0];
        let [sources, targets] = [0, 1].map(|side| {
            pairs
                .iter()
                .flat_map(|pair| (0..pair[side].count).map(move |row| pair[side].start(row)))
                .collect::<Vec<_>>()
        });
        let (mut written, len) = (targets.clone(), u64::from(width));
        written.sort_unstable();
        let overlapping = written.windows(2).any(|pair| pair[1] - pair[0] < len);
        let is_written = |&start: &u64| {
            written
                .get(written.partition_point(|&other| other + len <= start))
                .is_some_and(|&next| next < start + len)
        };
        if (overlapping && write == Write::Set) || sources.iter().any(is_written) {
            return Ok(false);
        }
        let to = GpuRows::listed(0, &targets, width).writing(write);
        self.transfer(GpuRows::listed(0, &sources, width), to, overlapping).map(|()| true)
    }

    /// As `Cpu::rearrange`.
    pub fn rearrange(&self, pattern: &Pattern, from: GpuRows<'_>, to: GpuRows<'_>) -> Result {
        self.check_lists(pattern.count())?;
        let (sources, targets): (Vec<_>, Vec<_>) = pattern
            .pairs()
            .map(|[source, target]| (from.start(source as u32), to.start(target as u32)))
            .unzip();
        let [source, target] = [&sources, &targets].map(|starts| {
            match starts
                .first()
                .filter(|_| starts.windows(2).all(|pair| pair[0] + u64::from(to.width) == pair[1]))
            {
                Some(&first) => GpuRows::strided(first, to.width, starts.len() as u32, to.width),
                None => GpuRows::listed(0, starts, to.width),
            }
        });
        self.transfer(source, target.writing(to.write), !pattern.has_distinct_targets())
    }

    /// Transposes a stack of matrices, each `to.width` rows of `from`.
    pub fn transpose(&self, from: GpuRows<'_>, to: GpuRows<'_>) {
        assert_eq!(from.len(), to.len());
        self.call().launch(
            Kernel::Transpose,
            to.len().into(),
            &[to.len(), to.width, from.width],
            &[from, to],
        );
    }
}

#[cfg(feature = "cubecl")]
pub(super) mod device {
    use cubecl::prelude::*;

    use crate::kernels::memory::{Memory, thread};

    #[cube]
    pub(in crate::kernels) fn unpack(memory: &Memory) {
        let at = thread();
        if at < memory.number(0) {
            memory.store(memory.within(memory.operand(0), at), memory.word(memory.number(1) + at));
        }
    }

    #[cube]
    pub(in crate::kernels) fn transpose(memory: &Memory) {
        let (element, height, width) = (thread(), memory.number(1), memory.number(2));
        if element < memory.number(0) {
            let (row, column) = (element / height, element % height);
            let value = memory.get(memory.operand(0), row / width * height + column, row % width);
            memory.put(memory.operand(1), row, column, value);
        }
    }
}
