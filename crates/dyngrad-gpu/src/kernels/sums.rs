//! Sums of rows, in a fixed order.

use dyngrad_kernels::Write;

use super::Kernel;
use super::along_axis::Fold;
use crate::gpu::{Gpu, Result};
use crate::rows::GpuRows;

/// Longer segments are summed in two rounds, which keeps more threads busy and rounds less.
const LONGEST_AT_ONCE: u32 = 64;

/// The starts and ends of the segments that end at `ends`.
pub(super) fn segments(ends: &[u32]) -> impl Iterator<Item = (u32, u32)> + Clone {
    std::iter::once(0).chain(ends.iter().copied()).zip(ends.iter().copied())
}

pub(super) fn longest(ends: &[u32]) -> u32 {
    segments(ends).map(|(start, end)| end - start).max().unwrap_or(0)
}

/// Cuts segments into pieces of at most `len`, but at least one each. Returns where the pieces end, and where
/// each segment ends among them.
pub(super) fn cut(ends: &[u32], len: u32) -> (Vec<u32>, Vec<u32>) {
    let mut pieces = Vec::new();
    let wholes = segments(ends).map(|(start, end)| {
        pieces.extend((start.saturating_add(len)..end).step_by(len as usize).chain([end]));
        pieces.len() as u32
    });
    let wholes = wholes.collect();
    (pieces, wholes)
}

fn common_divisor(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { common_divisor(b, a % b) }
}

impl Gpu {
    /// Writes to row `i` of `to` the sum of the rows of `from` between `ends[i - 1]` and `ends[i]`.
    pub fn sum_segments(&self, from: GpuRows<'_>, ends: &[u32], to: GpuRows<'_>) -> Result {
        assert_eq!((ends.len(), from.width), (to.count as usize, to.width));
        let sum = |from, ends: &[u32], to: GpuRows<'_>| {
            let mut call = self.call();
            let numbers = [to.len(), to.width, call.list(ends.iter().copied())];
            call.launch(Kernel::SumGroups, to.len().into(), &numbers, &[from, to]);
        };
        match longest(ends) {
            ..=LONGEST_AT_ONCE => sum(from, ends, to),
            longest => {
                let (pieces, wholes) = cut(ends, longest.isqrt() + 1);
                let (_held, partial) = self.scratch(pieces.len() as u32, to.width)?;
                sum(from, &pieces, partial);
                sum(partial, &wholes, to);
            }
        }
        Ok(())
    }

    /// Writes each row to one of `to`. A row of width 1 is repeated across a wider one, and a wider one is summed
    /// into it. If the rows of `to` may be `overlapping`, they are added to.
    pub fn transfer(&self, from: GpuRows<'_>, to: GpuRows<'_>, overlapping: bool) -> Result {
        match (from.width != 1 && to.width == 1, overlapping && to.count > 1) {
            _ if to.len() == 0 => Ok(()),
            (true, false) => self.fold_rows(Fold::Sum, from, to),
            (true, true) => {
                let (_held, totals) = self.scratch(from.count, 1)?;
                self.fold_rows(Fold::Sum, from, totals)?;
                self.scatter_add(totals, to)
            }
            (false, true) => self.scatter_add(from.widened(to.width), to),
            (false, false) => {
                self.copy(from, to);
                Ok(())
            }
        }
    }

    /// Sorts the rows by their target, so that each element has one thread.
    fn scatter_add(&self, from: GpuRows<'_>, to: GpuRows<'_>) -> Result {
        assert_eq!(to.write, Write::Add);
        if to.offsets.is_none() && to.stride == 0 {
            return self.sum_segments(from, &[from.count], to.slice(0, 1));
        }
        let mut pairs: Vec<_> = (0..to.count).map(|row| (to.start(row), from.start(row))).collect();
        pairs.sort_by_key(|&(target, _)| target);
        // Rows that overlap in part, as windows do, are cut into pieces that are the same or apart.
        let gaps = pairs.windows(2).map(|pair| pair[1].0 - pair[0].0).filter(|&gap| gap < to.width.into());
        let width = gaps.map(|gap| gap as u32).fold(to.width, common_divisor);
        if width < to.width {
            self.check_lists(2 * (to.len() / width) as usize)?;
            let columns = (0..to.width).step_by(width as usize);
            let pieces = |&(target, source): &(u64, u64)| {
                columns
                    .clone()
                    .map(move |column| (target + u64::from(column), source + u64::from(column * from.step)))
            };
            pairs = pairs.iter().flat_map(pieces).collect();
            pairs.sort_by_key(|&(target, _)| target);
        }
        let (mut targets, mut ends, mut end) = (Vec::new(), Vec::new(), 0);
        for same in pairs.chunk_by(|a, b| a.0 == b.0) {
            end += same.len() as u32;
            targets.push(same[0].0);
            ends.push(end);
        }
        let sources: Vec<_> = pairs.iter().map(|&(_, source)| source).collect();
        let from = GpuRows { step: from.step, ..GpuRows::listed(0, &sources, width) };
        self.sum_segments(from, &ends, GpuRows::listed(0, &targets, width).writing(Write::Add))
    }
}

#[cfg(feature = "cubecl")]
pub(super) mod device {
    use cubecl::prelude::*;

    use crate::kernels::memory::{Memory, thread};

    #[cube]
    pub(in crate::kernels) fn sum_groups(memory: &Memory) {
        let (element, width, ends, from) = (thread(), memory.number(1), memory.number(2), memory.operand(0));
        if element < memory.number(0) {
            let (segment, column) = (element / width, element % width);
            let mut total = 0.0f32;
            for row in memory.segment_start(ends, segment)..memory.word(ends + segment) {
                total += memory.get(from, row, column);
            }
            memory.put(memory.operand(1), segment, column, total);
        }
    }
}
