//! Counter-based random numbers. A draw is a function of its key and its position alone, in 32-bit
//! integer arithmetic, so neither batching, threads nor devices can change it.

use crate::cpu::{Cpu, Part};
use crate::rows::{Rows, RowsMut};
use crate::simd::with_isa;

/// MurmurHash3's finaliser: a permutation in which every input bit affects every output bit.
#[inline(always)]
fn scramble(mut bits: u32) -> u32 {
    bits = (bits ^ bits >> 16).wrapping_mul(0x85eb_ca6b);
    bits = (bits ^ bits >> 13).wrapping_mul(0xc2b2_ae35);
    bits ^ bits >> 16
}

/// Names one sequence of random numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RandomKey([u32; 2]);

impl RandomKey {
    /// The sequence for the `ordinal`th random operation of a stream.
    pub fn new(seed: u64, stream: u64, ordinal: u64) -> Self {
        let (mut low, mut high) = (0x9e37_79b9, 0x7f4a_7c15);
        for word in [seed, stream, ordinal] {
            low = scramble(low ^ word as u32).wrapping_add(high);
            high = scramble(high ^ (word >> 32) as u32).wrapping_add(scramble(low));
            low ^= scramble(high);
        }
        Self([low, high])
    }

    /// The sequence's number at `element`, uniform in `[0, 1)`.
    #[inline(always)]
    pub fn uniform(self, element: u32) -> f32 {
        let bits = scramble(scramble(element.wrapping_add(self.0[0])) ^ self.0[1]);
        (bits >> 8) as i32 as f32 / (1 << 24) as f32
    }
}

/// One dropout mask.
#[derive(Clone, Copy, Debug)]
pub struct Draw {
    /// The mask's sequence.
    pub key: RandomKey,
    /// Its number of elements.
    pub len: u32,
    /// The chance that an element is zero. The others are `1 / (1 - rate)`.
    pub rate: f32,
}

impl Cpu {
    /// Fills the single row `to` with the masks, one after another.
    pub fn dropout_masks(&self, draws: &[Draw], to: RowsMut<'_>) {
        let len = to.rows.width();
        assert_eq!((to.rows.count(), len), (1, draws.iter().map(|draw| draw.len as usize).sum()));
        self.share(len, |part| with_isa!(self.isa, |isa| fill_masks(draws, to.rows, part)));
    }
}

#[inline(always)]
fn fill_masks(draws: &[Draw], to: Rows<'_>, part: Part) {
    let mine = part.of(to.width());
    let mut end = 0;
    for &Draw { key, len, rate } in draws {
        let start = end;
        end += len as usize;
        let shared = start.max(mine.start)..end.min(mine.end);
        if shared.is_empty() {
            continue;
        }
        let (first, kept) = ((shared.start - start) as u32, 1.0 / (1.0 - rate));
        // SAFETY: `to` is writable, and threads take different columns of it.
        let mask = unsafe { std::slice::from_raw_parts_mut(to.start(0).add(shared.start), shared.len()) };
        for (offset, value) in mask.iter_mut().enumerate() {
            *value = if key.uniform(first.wrapping_add(offset as u32)) < rate { 0.0 } else { kept };
        }
    }
}
