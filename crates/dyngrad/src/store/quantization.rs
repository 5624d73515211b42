//! Weights of fewer bits: their types, which parameters take them, and how a parameter changes to one.

use std::fmt;
use std::str::FromStr;

use dyngrad_kernels::{Buffer, Encoding, OutOfMemory, Quantized, QuantizedLayout};

use super::Parameter;
use super::mirrored::Mirrored;
use crate::base::error::{Error, Result, fail};

/// Up to this size, a matrix that 8 bits may spoil is not worth them.
const SMALL_MATRIX: usize = 1 << 18;
/// Training seldom gives so large a weight. It is likelier to be a mask, beside which the others would round to nothing.
const LEAST_MASK: f32 = 50.0;

/// How a parameter's weights are stored. Expressions are floats all the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum WeightType {
    /// `f32`, the only type that can be trained.
    Float32,
    /// The upper half of an `f32`, which has two to three digits.
    Bfloat16,
    /// Integers from -127 to 127, times a scale for each column of a matrix, or for each entry of a table.
    Int8,
}

impl WeightType {
    const ALL: [Self; 3] = [Self::Float32, Self::Bfloat16, Self::Int8];

    fn encoding(self) -> Option<Encoding> {
        match self {
            Self::Float32 => None,
            Self::Bfloat16 => Some(Encoding::Bfloat16),
            Self::Int8 => Some(Encoding::Int8),
        }
    }
}

impl fmt::Display for WeightType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Float32 => "float32",
            Self::Bfloat16 => "bfloat16",
            Self::Int8 => "int8",
        })
    }
}

impl FromStr for WeightType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match Self::ALL.into_iter().find(|own| own.to_string() == name) {
            Some(own) => Ok(own),
            None => fail!(
                Usage,
                "there is no type of weight {name:?}; expected \"int8\", \"bfloat16\" or \"float32\""
            ),
        }
    }
}

/// A parameter's next values, whose type may be another. They can no longer fail to be set.
pub(crate) struct Converted(pub(super) Mirrored);

impl From<Quantized> for Converted {
    fn from(values: Quantized) -> Self {
        Self(values.into())
    }
}

impl Parameter {
    /// How the weights are stored.
    pub fn weight_type(&self) -> WeightType {
        let encoding = self.storage().quantized_layout().map(|layout| layout.encoding);
        WeightType::ALL.into_iter().find(|own| own.encoding() == encoding).unwrap_or(WeightType::Float32)
    }

    /// Stores the weights as `weight_type`, if the parameter suits it. See [`Parameters::quantize`](crate::Parameters::quantize).
    pub fn quantize(&self, weight_type: WeightType) -> Result<()> {
        self.converted(weight_type)
            .map(|values| values.into_iter().for_each(|values| self.storage().convert(values)))
    }

    /// How it would be quantised, unless it is a vector or a running average, or is empty.
    pub(crate) fn layout_for(&self, encoding: Encoding) -> Option<QuantizedLayout> {
        let (shape, len, by_rows) = (self.shape(), self.storage().len(), self.is_table());
        (shape.len() >= 2 && len > 0 && !self.is_statistic()).then(|| {
            let columns = if by_rows { len / shape[0] } else { shape[shape.len() - 1] };
            QuantizedLayout { encoding, extents: [len / columns, columns], by_rows }
        })
    }

    /// `None` if it stays as it is.
    pub(crate) fn converted(&self, weight_type: WeightType) -> Result<Option<Converted>> {
        let layout = weight_type.encoding().and_then(|encoding| self.layout_for(encoding));
        if layout == self.storage().quantized_layout() {
            return Ok(None);
        }
        let values = self.to_vec()?;
        let floats = || {
            let mut floats = Buffer::zeroed(values.len())?;
            floats.copy_from_slice(&values);
            Ok(floats.into())
        };
        match layout.map_or(Ok(None), |layout| quantized(layout, &values)) {
            Ok(None) if self.weight_type() == WeightType::Float32 => return Ok(None),
            Ok(None) => floats(),
            Ok(Some(values)) => Ok(values.into()),
            Err(refusal) => Err(refusal),
        }
        .map(|values| Some(Converted(values)))
        .map_err(Error::out_of_memory)
    }
}

/// `None` if 8 bits cannot hold the `values`, as when some are masks of `-inf` or `-1e4`.
pub(super) fn quantized(layout: QuantizedLayout, values: &[f32]) -> Result<Option<Quantized>, OutOfMemory> {
    let largest = if values.len() <= SMALL_MATRIX { LEAST_MASK } else { f32::INFINITY };
    let fits = layout.encoding != Encoding::Int8 || values.iter().all(|value| value.abs() < largest);
    fits.then(|| Quantized::new(layout, values)).transpose()
}
