//! Initial values.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

/// How a new parameter is filled.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Init {
    /// All zeros.
    Zeros,
    /// One value everywhere.
    Constant(f32),
    /// Uniform between minus and plus this limit.
    Uniform(f32),
    /// Normal, with mean zero and this standard deviation.
    Normal(f32),
    /// Uniform within `±√(3 · axes / Σ lengths)`, which for a matrix is Glorot and Bengio's
    /// `±√(6 / (inputs + outputs))`. A table uses the shape of one entry.
    Glorot,
}

impl Init {
    pub(super) fn is_valid(self) -> bool {
        match self {
            Self::Uniform(spread) | Self::Normal(spread) => spread.is_finite() && spread >= 0.0,
            Self::Zeros | Self::Constant(_) | Self::Glorot => true,
        }
    }

    /// Fills `values`, which start as zeros.
    pub(super) fn fill(self, values: &mut [f32], shape: &[usize], seed: u64) {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        match self {
            Self::Zeros => {}
            Self::Constant(value) => values.fill(value),
            Self::Uniform(limit) => values.fill_with(|| limit * rng.random_range(-1.0..1.0)),
            Self::Normal(deviation) => values.fill_with(|| deviation * rng.sample::<f32, _>(StandardNormal)),
            Self::Glorot => {
                let limit =
                    (3.0 * shape.len().max(1) as f32 / shape.iter().sum::<usize>().max(1) as f32).sqrt();
                Self::Uniform(limit).fill(values, shape, seed);
            }
        }
    }
}
