use std::path::PathBuf;

use dyngrad::{Init, Result, host};

use crate::{Dim, fail, filled, runtime};

/// How a new parameter is filled. A table is seen whole, with its entries as the last axis.
#[derive(Clone, Debug, PartialEq)]
pub enum Initializer {
    /// Normal draws.
    Normal {
        /// Their mean.
        mean: f32,
        /// Their variance.
        variance: f32,
    },
    /// Uniform draws between two bounds that differ.
    Uniform(f32, f32),
    /// One value everywhere.
    Constant(f32),
    /// A square identity matrix.
    Identity,
    /// Uniform within `±gain · √(3 · rank / Σ extents)`. Four axes count as a convolution's filter.
    Glorot {
        /// Whether the last axis is left out.
        is_lookup: bool,
        /// The factor.
        gain: f32,
    },
    /// This gain times a random square orthogonal matrix.
    Saxe(f32),
    /// The numbers of a text file, which is read on use.
    File(PathBuf),
    /// These numbers.
    Values(Vec<f32>),
}

impl Initializer {
    /// Refuses settings that suit no shape.
    pub fn checked(self) -> Result<Self> {
        let (is_valid, expected) = match self {
            Self::Normal { mean, variance } => {
                ((mean + variance).is_finite() && variance >= 0.0, "finite numbers, and no negative variance")
            }
            Self::Uniform(left, right) => {
                ((right - left).is_finite() && left != right, "finite bounds that differ")
            }
            Self::Glorot { gain, .. } | Self::Saxe(gain) => (gain.is_finite(), "a finite gain"),
            _ => (true, ""),
        };
        if !is_valid {
            fail!(Usage, "the initializer is {self:?}; expected {expected}");
        }
        Ok(self)
    }

    pub(crate) fn default_for(is_table: bool) -> Self {
        Self::Glorot { is_lookup: is_table, gain: 1.0 }
    }

    pub(crate) fn values(&self, dim: &Dim) -> Result<Vec<f32>> {
        let native = |init, gain: f32| {
            let mut values = filled(dim.len(), 0.0)?;
            let seed = if init == Init::Identity { 0 } else { runtime::next_seed() };
            host::dynet::initialize(init, &mut values, &dim.shape(), seed)?;
            values.iter_mut().for_each(|value| *value *= gain);
            Ok(values)
        };
        match *self {
            Self::Identity | Self::Saxe(_) if dim.rank() != 2 || dim.get(0) != dim.get(1) => {
                fail!(Shape, "the initializer {self:?} needs a square matrix, but the shape is {dim}")
            }
            Self::Values(ref values) if values.len() != dim.len() => {
                fail!(Shape, "{dim} has {} elements, but the initializer has {}", dim.len(), values.len())
            }
            Self::Normal { mean, variance } => native(Init::NormalAround(mean, variance.sqrt()), 1.0),
            Self::Uniform(left, right) => uniform(dim.len(), left, right),
            Self::Constant(value) => filled(dim.len(), value),
            Self::Identity => native(Init::Identity, 1.0),
            Self::Glorot { is_lookup, gain } => {
                let limit =
                    gain * glorot_limit(&dim.extents()[..dim.rank().saturating_sub(is_lookup.into())]);
                uniform(dim.len(), -limit, limit)
            }
            Self::Saxe(gain) => native(Init::Orthogonal(1.0), gain),
            Self::File(ref path) => host::dynet::files::read_numbers(path, dim.len()),
            Self::Values(ref values) => Ok(values.clone()),
        }
    }
}

fn glorot_limit(extents: &[u32]) -> f32 {
    let extents: Vec<f64> = extents.iter().copied().map(f64::from).collect();
    let squared = match extents[..] {
        [] => 3.0,
        [height, width, inputs, outputs] => 6.0 / (height * width * (inputs + outputs)),
        _ => 3.0 * extents.len() as f64 / extents.iter().sum::<f64>(),
    };
    squared.sqrt() as f32
}

fn uniform(len: usize, left: f32, right: f32) -> Result<Vec<f32>> {
    let mut values = filled(len, 0.0)?;
    let fraction = |word: u32| (word as f32 / 2f32.powi(32)).min(1f32.next_down());
    runtime::with_stream(|stream| values.fill_with(|| left + (right - left) * fraction(stream.next_u32())));
    Ok(values)
}
