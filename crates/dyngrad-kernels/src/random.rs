//! Counter-based random numbers. A draw is a function of its key and its position alone, in 32-bit
//! integer arithmetic, so neither batching, threads nor devices can change it.

use rten_simd::isa::GenericIsa;

use crate::cpu::{Cpu, Part};
use crate::elementary::{cos_of_turns, ln};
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

    /// The two words that [`bits`](Self::bits) mixes in, in order.
    pub fn words(self) -> [u32; 2] {
        self.0
    }

    /// The sequence's 32 bits at `element`.
    #[inline(always)]
    pub fn bits(self, element: u32) -> u32 {
        scramble(scramble(element.wrapping_add(self.0[0])) ^ self.0[1])
    }

    /// The sequence's number at `element`, uniform in `[0, 1)`.
    #[inline(always)]
    pub fn uniform(self, element: u32) -> f32 {
        (self.bits(element) >> 8) as i32 as f32 / (1 << 24) as f32
    }

    /// A standard normal number for `element`, from two uniform ones by Box and Muller's method.
    #[inline(always)]
    pub fn normal(self, element: u32) -> f32 {
        let (radius, angle) = (1.0 - self.uniform(element << 1), self.uniform(element << 1 | 1));
        // The baseline fuses nothing, so every processor gives the same bits.
        (-2.0 * ln::<GenericIsa>(radius)).sqrt() * cos_of_turns::<GenericIsa>(angle)
    }
}

/// What the elements of a draw follow.
#[derive(Clone, Copy, Debug)]
pub enum Distribution {
    /// Zero with the chance `rate`, and otherwise `1 / (1 - rate)`.
    DropoutMask {
        /// From 0 to 1.
        rate: f32,
    },
    /// In `[0, 1)`.
    Uniform,
    /// With mean 0 and variance 1.
    Normal,
}

/// One random array.
#[derive(Clone, Copy, Debug)]
pub struct Draw {
    /// Its sequence.
    pub key: RandomKey,
    /// Its number of elements, below 2³¹.
    pub len: u32,
    /// What they follow.
    pub distribution: Distribution,
}

impl Cpu {
    /// Fills the single row `to` with the draws, one after another.
    pub fn draw(&self, draws: &[Draw], to: RowsMut<'_>) {
        let len = to.rows.width();
        assert_eq!((to.rows.count(), len), (1, draws.iter().map(|draw| draw.len as usize).sum()));
        self.share(len, |part| with_isa!(self.isa, |isa| fill(draws, to.rows, part)));
    }
}

#[inline(always)]
fn fill(draws: &[Draw], to: Rows<'_>, part: Part) {
    let mine = part.of(to.width());
    let mut end = 0;
    for &Draw { key, len, distribution } in draws {
        let start = end;
        end += len as usize;
        let shared = start.max(mine.start)..end.min(mine.end);
        if shared.is_empty() {
            continue;
        }
        // SAFETY: `to` is writable, and threads take different columns of it.
        let values = unsafe { std::slice::from_raw_parts_mut(to.start(0).add(shared.start), shared.len()) };
        let first = (shared.start - start) as u32;
        let elements =
            values.iter_mut().enumerate().map(|(offset, value)| (first.wrapping_add(offset as u32), value));
        match distribution {
            Distribution::DropoutMask { rate } => {
                let kept = 1.0 / (1.0 - rate);
                for (element, value) in elements {
                    *value = if key.uniform(element) < rate { 0.0 } else { kept };
                }
            }
            Distribution::Uniform => elements.for_each(|(element, value)| *value = key.uniform(element)),
            Distribution::Normal => {
                for (element, value) in elements {
                    *value = key.normal(element);
                }
            }
        }
    }
}
