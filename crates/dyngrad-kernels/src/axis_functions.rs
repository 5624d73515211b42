//! Functions of a whole line `a`, or of two, `a` and `b`. Indices are integers.

use crate::circular::Circular;
use crate::folds::peak;
use crate::integers::{self, integer_in};
use crate::matrix::Matrix;
use crate::norms::Norm;
use crate::ranking::Order;
use crate::simd::Vectors;
use crate::small_products::Transposed;

/// What [`Cpu::along_axis`](crate::Cpu::along_axis) computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AxisFunction {
    /// The indices of the largest elements, in order. NaN comes first, and ties go to the lower index.
    Largest,
    /// The same for the smallest.
    Smallest,
    /// The largest element if that is finite, and else 0.
    Peak,
    /// `a` at the indices `b`, or NaN for one that it does not have.
    Gather,
    /// Zeros, with `a` added at the indices `b`.
    Scatter,
    /// Running sums.
    Cumsum,
    /// Running sums from the end.
    ReverseCumsum,
    /// `Σⱼ a[j] b[i - j]`, with indices that wrap round.
    Convolve,
    /// `Σⱼ a[j] b[i + j]`, with indices that wrap round.
    Correlate,
    /// 1 where the sparsemax of `a` is positive, and else 0.
    SparsemaxSupport,
    /// 1 where the softmax of `a` under the upper bounds `b` is at its bound, and else 0.
    AtBound,
    /// The inverse of the square matrix `a`, or NaN if there is none.
    Inverse,
    /// `-aᵀ b aᵀ`: the gradient of a matrix, given its inverse and the gradient of that.
    InverseGradient,
    /// `ln |det a|`
    LogDeterminant,
    /// -1 if `det a` is negative, and else 1.
    DeterminantSign,
    /// `b[0]` times the transpose of the inverse of `a`.
    LogDeterminantGradient,
    /// `a`, normalised.
    Normalize(Norm),
    /// The gradient of `a`, given that of `a` normalised.
    NormalizeGradient(Norm),
    /// `√Σ a²`
    Length,
    /// The gradient of `a`, given that of its length.
    LengthGradient,
    /// The product of two matrices, whose shapes follow from the lengths of the three lines. None may be empty.
    Product(Transposed),
    /// `Largest`, of integers.
    LargestInteger,
    /// `Smallest`, of integers.
    SmallestInteger,
    /// The sum of integers.
    IntegerSum,
    /// `Cumsum`, of integers.
    IntegerCumsum,
}

impl AxisFunction {
    /// How many lines it reads.
    pub fn arity(self) -> usize {
        use AxisFunction::*;
        match self {
            Largest | Smallest | Peak | Cumsum | ReverseCumsum | SparsemaxSupport | Inverse
            | LogDeterminant | DeterminantSign | LargestInteger | SmallestInteger | IntegerSum
            | IntegerCumsum | Normalize(_) | Length => 1,
            Gather
            | Scatter
            | Convolve
            | Correlate
            | AtBound
            | InverseGradient
            | LogDeterminantGradient
            | NormalizeGradient(_)
            | LengthGradient
            | Product(_) => 2,
        }
    }

    /// The order that it lists positions in, if it does that.
    #[inline(always)]
    pub(crate) fn order(self) -> Option<Order> {
        match self {
            Self::Largest | Self::Smallest => Some(Order::new(self == Self::Largest, true)),
            Self::LargestInteger | Self::SmallestInteger => {
                Some(Order::new(self == Self::LargestInteger, false))
            }
            _ => None,
        }
    }

    /// For the functions that have no loop of their own over the rows.
    #[inline(always)]
    pub(crate) fn apply<I: Vectors>(self, a: &[f32], b: &[f32], result: &mut [f32], scratch: &mut Scratch) {
        let Scratch { keys, positions, pressures, shares, matrix, circular } = scratch;
        match self {
            Self::Largest | Self::Smallest | Self::LargestInteger | Self::SmallestInteger => {
                self.order().expect("these have one").list(a, result, keys)
            }
            Self::IntegerSum => result[0] = integers::running_sums(a).last().unwrap_or(0.0),
            Self::IntegerCumsum => {
                result.iter_mut().zip(integers::running_sums(a)).for_each(|(to, sum)| *to = sum)
            }
            Self::Peak => result[0] = peak(a),
            Self::Gather
            | Self::Scatter
            | Self::Cumsum
            | Self::ReverseCumsum
            | Self::Normalize(_)
            | Self::NormalizeGradient(_)
            | Self::Length
            | Self::LengthGradient
            | Self::Product(_) => unreachable!("{self:?} has a loop of its own"),
            Self::Convolve | Self::Correlate => circular.combine(a, b, self == Self::Correlate, result),
            Self::SparsemaxSupport => sparsemax_support(a, descending(a, positions, keys), result),
            Self::AtBound => {
                let pressure = |(score, &bound): (&f32, &f32)| {
                    if bound > 0.0 { score - bound.ln() } else { f32::INFINITY }
                };
                pressures.clear();
                pressures.extend(a.iter().zip(b).map(pressure));
                at_bound(a, b, descending(pressures, positions, keys), shares, result);
            }
            // A singular matrix whose result is unused or masked must not spoil the gradient.
            Self::InverseGradient | Self::LogDeterminantGradient if b.iter().all(|&slope| slope == 0.0) => {
                result.fill(0.0);
            }
            Self::InverseGradient => {
                matrix.load(b);
                for is_transposed in [true, false] {
                    matrix.turn_by::<I>(a, is_transposed);
                }
                matrix.store(-1.0, false, result);
            }
            Self::Inverse | Self::LogDeterminantGradient | Self::LogDeterminant | Self::DeterminantSign => {
                let determinant = matrix
                    .load(a)
                    .eliminate::<I>(matches!(self, Self::Inverse | Self::LogDeterminantGradient));
                match self {
                    Self::LogDeterminant => result[0] = determinant.log_size as f32,
                    Self::DeterminantSign => result[0] = if determinant.is_negative { -1.0 } else { 1.0 },
                    Self::Inverse => matrix.store(1.0, false, result),
                    _ => matrix.store(b[0].into(), true, result),
                }
            }
        }
    }
}

/// Room that serves line after line.
#[derive(Default)]
pub(crate) struct Scratch {
    keys: Vec<i64>,
    positions: Vec<f32>,
    pressures: Vec<f32>,
    shares: Vec<f64>,
    matrix: Matrix,
    circular: Circular,
}

#[inline(always)]
pub(crate) fn position(index: f32, len: usize) -> Option<usize> {
    Some(integer_in(index).cast_unsigned() as usize).filter(|&index| index < len)
}

#[inline(always)]
pub(crate) fn gather(values: &[f32], indices: &[f32], result: &mut [f32]) {
    let indices = &indices[..result.len()];
    for (to, &index) in result.iter_mut().zip(indices) {
        *to = position(index, values.len()).map_or(f32::NAN, |index| values[index]);
    }
}

#[inline(always)]
pub(crate) fn scatter(values: &[f32], indices: &[f32], totals: &mut [f32]) {
    for (&value, &index) in values.iter().zip(&indices[..values.len()]) {
        if let Some(index) = position(index, totals.len()) {
            totals[index] += value;
        }
    }
}

#[inline(always)]
pub(crate) fn running_sums(values: &[f32], backwards: bool, result: &mut [f32]) {
    let mut total = 0.0;
    let mut add = |(to, &value): (&mut f32, &f32)| {
        total += f64::from(value);
        *to = total as f32;
    };
    let pairs = result.iter_mut().zip(values);
    if backwards { pairs.rev().for_each(&mut add) } else { pairs.for_each(&mut add) }
}

/// The positions of all the values, largest first.
#[inline(never)]
fn descending<'a>(values: &[f32], positions: &'a mut Vec<f32>, keys: &mut Vec<i64>) -> &'a [u32] {
    positions.resize(values.len(), 0.0);
    Order::LARGEST.list(values, positions, keys);
    bytemuck::cast_slice(positions)
}

fn sparsemax_support(scores: &[f32], order: &[u32], result: &mut [f32]) {
    result.fill(0.0);
    let mut total = 0.0;
    for (taken, index) in order.iter().map(|&index| index as usize).enumerate() {
        let score = f64::from(scores[index]);
        if taken > 0 && total - taken as f64 * score >= 1.0 {
            break;
        }
        (total, result[index]) = (total + score, 1.0);
    }
}

/// Elements reach their bounds in the `order` of `exp(score) / bound`.
fn at_bound(scores: &[f32], bounds: &[f32], order: &[u32], shares: &mut Vec<f64>, result: &mut [f32]) {
    // For each place in that order, its share of `Σ exp(score)` from there on. That sum is `total · exp(peak)`.
    let (mut peak, mut total) = (f64::MIN, 0.0);
    shares.resize(order.len(), 0.0);
    for (share, &index) in shares.iter_mut().zip(order).rev() {
        let score = f64::from(scores[index as usize]);
        let ratio = (-(score - peak).abs()).exp();
        let (term, earlier) = if score > peak { (1.0, total * ratio) } else { (ratio, total) };
        (peak, total) = (peak.max(score), earlier + term);
        *share = term / total;
    }
    result.fill(0.0);
    let mut mass = 1.0;
    for (index, share) in order.iter().map(|&index| index as usize).zip(shares) {
        let bound = f64::from(bounds[index]);
        if bound > 0.0 && mass * *share <= bound {
            break;
        }
        (mass, result[index]) = (mass - bound, 1.0);
    }
}
