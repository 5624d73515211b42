//! Initial values.

use dyngrad_kernels::OutOfMemory;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::base::error::{Result, fail};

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
    /// Uniform between a lower and an upper limit.
    UniformBetween(f32, f32),
    /// Normal, with mean zero and this standard deviation.
    Normal(f32),
    /// Normal, with this mean and this standard deviation.
    NormalAround(f32, f32),
    /// Uniform within `±√(3 · axes / Σ lengths)`, which for a matrix is Glorot and Bengio's
    /// `±√(6 / (inputs + outputs))`. A table uses the shape of one entry.
    Glorot,
    /// [`Glorot`](Self::Glorot) times this gain. `√2` suits ReLU.
    ScaledGlorot(f32),
    /// Ones on the diagonal of each matrix that the last two axes form, and zeros elsewhere.
    Identity,
    /// This gain times a random matrix, in the last two axes, whose rows are orthonormal, or whose
    /// columns are if it has fewer of those (Saxe, McClelland and Ganguli).
    Orthogonal(f32),
}

impl Init {
    pub(crate) fn check(self, shape: &[usize]) -> Result<()> {
        let spread = match self {
            Self::Identity | Self::Orthogonal(_) if shape.len() < 2 => {
                fail!(Shape, "{self:?} needs a matrix, but the shape is {shape:?}")
            }
            Self::NormalAround(mean, _) if !mean.is_finite() => fail!(Usage, "{self:?} needs a finite mean"),
            Self::UniformBetween(low, high) => high - low,
            Self::Uniform(spread)
            | Self::Normal(spread)
            | Self::NormalAround(_, spread)
            | Self::ScaledGlorot(spread)
            | Self::Orthogonal(spread) => spread,
            Self::Zeros | Self::Constant(_) | Self::Glorot | Self::Identity => 0.0,
        };
        if !(0.0..f32::INFINITY).contains(&spread) {
            fail!(Usage, "{self:?} needs a finite spread that is not negative");
        }
        Ok(())
    }

    /// Fills `values`, which start as zeros.
    pub(crate) fn fill(
        self,
        values: &mut [f32],
        shape: &[usize],
        is_table: bool,
        seed: u64,
    ) -> Result<(), OutOfMemory> {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let glorot = |gain: f32| {
            let axes = &shape[usize::from(is_table)..];
            Self::Uniform(
                gain * (3.0 * axes.len().max(1) as f32 / axes.iter().sum::<usize>().max(1) as f32).sqrt(),
            )
        };
        let [rows, columns] = *shape.last_chunk().unwrap_or(&[1, 1]);
        match self {
            _ if values.is_empty() => {}
            Self::Zeros => {}
            Self::Constant(value) => values.fill(value),
            Self::Uniform(limit) => values.fill_with(|| limit * rng.random_range(-1.0..1.0)),
            Self::UniformBetween(low, high) => values.fill_with(|| low + (high - low) * rng.random::<f32>()),
            Self::Normal(deviation) => {
                Self::NormalAround(0.0, deviation).fill(values, shape, is_table, seed)?
            }
            Self::NormalAround(mean, deviation) => {
                values.fill_with(|| mean + deviation * rng.sample::<f32, _>(StandardNormal));
            }
            Self::Glorot => glorot(1.0).fill(values, shape, is_table, seed)?,
            Self::ScaledGlorot(gain) => glorot(gain).fill(values, shape, is_table, seed)?,
            Self::Identity => {
                for matrix in values.chunks_mut(rows * columns) {
                    (0..rows.min(columns)).for_each(|index| matrix[index * columns + index] = 1.0);
                }
            }
            Self::Orthogonal(gain) => {
                for matrix in values.chunks_mut(rows * columns) {
                    let basis = orthonormal_rows(rows.min(columns), rows.max(columns), &mut rng)?;
                    for (index, value) in matrix.iter_mut().enumerate() {
                        let transposed = index % columns * rows + index / columns;
                        *value = gain * basis[if rows <= columns { index } else { transposed }] as f32;
                    }
                }
            }
        }
        Ok(())
    }
}

/// Gram-Schmidt on normal draws, which favours no direction.
fn orthonormal_rows(
    count: usize,
    width: usize,
    rng: &mut Xoshiro256PlusPlus,
) -> Result<Vec<f64>, OutOfMemory> {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let mut basis = Vec::new();
    basis
        .try_reserve_exact(count * width)
        .map_err(|_| OutOfMemory { bytes: count * width * size_of::<f64>() })?;
    for done in 0..count {
        basis.extend((0..width).map(|_| rng.sample::<f64, _>(StandardNormal)));
        let (earlier_rows, row) = basis.split_at_mut(done * width);
        for earlier in earlier_rows.chunks(width) {
            let overlap = dot(row, earlier);
            row.iter_mut().zip(earlier).for_each(|(value, earlier)| *value -= overlap * earlier);
        }
        let norm = dot(row, row).sqrt();
        row.iter_mut().for_each(|value| *value /= norm);
    }
    Ok(basis)
}
