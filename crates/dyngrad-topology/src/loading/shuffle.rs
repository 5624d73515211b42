//! A random order that is never stored, so that any batch of any epoch costs only its own size.

use dyngrad_kernels::RandomKey;

const ROUNDS: u32 = 8;
/// Smaller halves would favour some orders.
const FEWEST_BITS: u32 = 4;

/// A Feistel network permutes the numbers of an even count of bits. One that lands beyond the end goes through again.
pub(super) struct Shuffle {
    key: RandomKey,
    count: u32,
    half_bits: u32,
}

impl Shuffle {
    pub(super) fn new(count: u32, key: RandomKey) -> Self {
        let bits = u32::BITS - count.saturating_sub(1).leading_zeros();
        Self { key, count, half_bits: bits.div_ceil(2).max(FEWEST_BITS) }
    }

    /// The item at a `place` below the count.
    pub(super) fn at(&self, mut place: u32) -> u32 {
        let mask = (1 << self.half_bits) - 1;
        loop {
            let (mut left, mut right) = (place >> self.half_bits, place & mask);
            for round in 0..ROUNDS {
                (left, right) = (right, left ^ self.key.bits(round << 16 | right) & mask);
            }
            place = left << self.half_bits | right;
            if place < self.count {
                return place;
            }
        }
    }
}
