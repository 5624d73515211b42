//! Random numbers, one after another.

use dyngrad_kernels::RandomKey;

/// Keeps the samplers' numbers apart when they are given the same seed.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Neighbors,
    Layers,
    Walks,
    Restarts,
    Negatives,
    Shuffle,
    Batch,
}

impl Purpose {
    /// Trainers count their streams up from 0, so these count down from the top.
    fn stream(self, part: usize) -> u64 {
        !((self as u64) << 32 | part as u64)
    }
}

pub(crate) struct Draws {
    seed: u64,
    stream: u64,
    key: RandomKey,
    drawn: u64,
}

impl Draws {
    /// The numbers for one `part` of a sample, such as a hop or a walk.
    pub(crate) fn new(seed: u64, purpose: Purpose, part: usize) -> Self {
        let stream = purpose.stream(part);
        Self { seed, stream, key: RandomKey::new(seed, stream, 0), drawn: 0 }
    }

    /// A key for one of any number of uses, such as epochs.
    pub(crate) fn key(seed: u64, purpose: Purpose, ordinal: u64) -> RandomKey {
        RandomKey::new(seed, purpose.stream(0), ordinal)
    }

    /// The same as a seed.
    pub(crate) fn seed(seed: u64, purpose: Purpose, ordinal: u64) -> u64 {
        let [low, high] = Self::key(seed, purpose, ordinal).words();
        u64::from(high) << 32 | u64::from(low)
    }

    #[inline(always)]
    fn bits(&mut self) -> u32 {
        let bits = self.key.bits(self.drawn as u32);
        self.drawn += 1;
        if self.drawn as u32 == 0 {
            self.take_next_key();
        }
        bits
    }

    #[cold]
    fn take_next_key(&mut self) {
        self.key = RandomKey::new(self.seed, self.stream, self.drawn >> 32);
    }

    fn wide_bits(&mut self) -> u64 {
        u64::from(self.bits()) << 32 | u64::from(self.bits())
    }

    /// Uniform below a positive `bound`, by Lemire's method: the products that would bias it are redrawn.
    #[inline(always)]
    pub(crate) fn below(&mut self, bound: u32) -> u32 {
        loop {
            let product = u64::from(self.bits()) * u64::from(bound);
            if product as u32 >= bound || product as u32 >= bound.wrapping_neg() % bound {
                return (product >> 32) as u32;
            }
        }
    }

    /// Uniform below each of the positive `bounds`, whose product must fit 32 bits. They are the digits of one such draw.
    #[inline(always)]
    pub(crate) fn below_each<const N: usize>(&mut self, bounds: [u32; N]) -> [u32; N] {
        let bound: u32 = bounds.iter().product();
        loop {
            let mut rest = self.bits();
            let digits = bounds.map(|own| {
                let product = u64::from(rest) * u64::from(own);
                rest = product as u32;
                (product >> 32) as u32
            });
            if rest >= bound || rest >= bound.wrapping_neg() % bound {
                return digits;
            }
        }
    }

    /// As [`below`](Self::below), in 64 bits.
    pub(crate) fn below_wide(&mut self, bound: u64) -> u64 {
        loop {
            let product = u128::from(self.wide_bits()) * u128::from(bound);
            if product as u64 >= bound || product as u64 >= bound.wrapping_neg() % bound {
                return (product >> 64) as u64;
            }
        }
    }

    /// Above 0, with a mean of 1.
    pub(crate) fn exponential(&mut self) -> f64 {
        -((f64::from(self.bits()) + 0.5) / (1u64 << 32) as f64).ln()
    }

    /// Uniform from 0 up to 1.
    pub(crate) fn fraction(&mut self) -> f64 {
        (self.wide_bits() >> 11) as f64 / (1u64 << 53) as f64
    }

    pub(crate) fn happens(&mut self, chance: f64) -> bool {
        self.fraction() < chance
    }
}
