//! What becomes of a step's gradients: their sums of squares, and from those the factor that clips them.

use super::{GROUP, Kernel};
use crate::download::Download;
use crate::gpu::{Gpu, Result};
use crate::memory::Array;
use crate::rows::GpuRows;

/// The most groups that share one sum of squares.
const MOST_GROUPS: u32 = 256;
/// Numbers above `2^LARGE_BITS` are divided by the square of that before they are squared, and summed apart.
const LARGE_BITS: i32 = 40;

/// Sums of squares that are read back together.
pub struct Squares {
    /// The verdict and a spare word, and then each group's sums of small and of large numbers.
    partial: Array,
    /// For each sum: where its groups end.
    ends: Vec<u32>,
}

/// Sums of squares that the host has not waited for, and the factor for the gradients that the device has made of them.
pub struct Verdict {
    squares: Squares,
    download: Download,
}

impl Squares {
    /// Starts the next sum.
    pub fn add(&mut self, rows: GpuRows<'_>) {
        let (first, groups) = (self.group_count(), rows.len().div_ceil(16 * GROUP).min(MOST_GROUPS));
        self.ends.push(first + groups);
        let (to, threads) = (self.pairs().slice(1 + first, groups), groups * GROUP);
        self.partial.gpu().call().launch(
            Kernel::Squares,
            threads.into(),
            &[rows.len(), rows.width, groups],
            &[rows, to],
        );
    }

    /// Waits for the sums, which cannot overflow.
    pub fn read(self) -> Result<Vec<f64>> {
        let mut words = vec![0.0; self.pairs().len() as usize];
        self.partial.gpu().read(self.pairs(), &mut words).map(|()| self.sums(&words))
    }

    /// Has the device work out the factor that keeps the joint norm within `max_norm`, and start sending the sums.
    pub fn judge(self, max_norm: f32) -> Result<Verdict> {
        let numbers = [self.group_count(), max_norm.is_finite().into(), max_norm.min(f32::MAX).to_bits()];
        self.partial.gpu().call().launch(Kernel::Judge, GROUP.into(), &numbers, &[self.pairs()]);
        Ok(Verdict { download: self.partial.download(self.pairs().len())?, squares: self })
    }

    fn group_count(&self) -> u32 {
        self.ends.last().copied().unwrap_or(0)
    }

    fn pairs(&self) -> GpuRows<'static> {
        self.partial.rows(1 + self.group_count(), 2)
    }

    fn sums(&self, words: &[f32]) -> Vec<f64> {
        let pairs = &words.as_chunks().0[1..];
        let add = |total: f64, &[small, large]: &[f32; 2]| {
            total + f64::from(small) + f64::from(large) * 2f64.powi(4 * LARGE_BITS)
        };
        let sums = super::sums::segments(&self.ends);
        sums.map(|(start, end)| pairs[start as usize..end as usize].iter().fold(0.0, add)).collect()
    }
}

impl Verdict {
    /// For [`Gpu::update`].
    pub fn factor(&self) -> GpuRows<'static> {
        self.squares.partial.rows(1, 1)
    }

    /// The sums and the factor, which is negative if a sum is not finite. It waits for no call that came after them.
    pub fn read(self) -> Result<(Vec<f64>, f32)> {
        self.download.finish().map(|words| (self.squares.sums(&words), words[0]))
    }
}

impl Gpu {
    /// Room for `count` sums of squares.
    pub fn squares(&self, count: usize) -> Result<Squares> {
        Ok(Squares { partial: self.allocate(2 + count * 2 * MOST_GROUPS as usize)?, ends: Vec::new() })
    }
}

#[cfg(feature = "cubecl")]
pub(super) mod device {
    use cubecl::prelude::*;

    use super::{GROUP, LARGE_BITS};
    use crate::kernels::functions::is_finite;
    use crate::kernels::memory::{Memory, thread};
    use crate::kernels::teams::device::Team;

    #[cube]
    pub(in crate::kernels) fn squares(memory: &Memory) {
        let (width, groups, from) = (memory.number(1), memory.number(2), memory.operand(0));
        let team = Team::new(groups, GROUP);
        let mut small = 0.0f32;
        let mut large = 0.0f32;
        for element in range_stepped(thread(), memory.number(0), groups * GROUP) {
            let size = memory.get(from, element / width, element % width).abs();
            // A compiler could regroup a product that shrank it, but not this.
            let shrunk = f32::reinterpret(u32::reinterpret(size) - comptime!((2 * LARGE_BITS as u32) << 23));
            let is_large = size > comptime!(2f32.powi(LARGE_BITS)) && is_finite(size);
            small += select(is_large, 0.0, size * size);
            large += select(is_large, shrunk * shrunk, 0.0);
        }
        let (all_small, all_large) = (team.sum(small), team.sum(large));
        if team.leads() {
            memory.put(memory.operand(1), team.job, 0, all_small);
            memory.put(memory.operand(1), team.job, 1, all_large);
        }
    }

    #[cube]
    pub(in crate::kernels) fn judge(memory: &Memory) {
        let (pairs, team) = (memory.operand(0), Team::new(1, GROUP));
        let mut small = 0.0f32;
        let mut large = 0.0f32;
        for group in range_stepped(team.member, memory.number(0), GROUP) {
            small += memory.get(pairs, 1 + group, 0);
            large += memory.get(pairs, 1 + group, 1);
        }
        let (all_small, all_large) = (team.sum(small), team.sum(large));
        if team.leads() {
            let (limit, norm, unit) =
                (memory.constant(2), all_small.sqrt(), comptime!(2f32.powi(-2 * LARGE_BITS)));
            let mut factor = 1.0f32;
            if !is_finite(all_small) {
                factor = -1.0;
            } else if memory.number(1) != 0 && all_large > 0.0 {
                // The norm itself might overflow.
                let shrunk = norm * unit;
                factor = (limit / fma(shrunk, shrunk, all_large).sqrt() * unit).min(1.0);
            } else if memory.number(1) != 0 && norm > limit {
                factor = limit / norm;
            }
            memory.put(pairs, 0, 0, factor);
        }
    }
}
