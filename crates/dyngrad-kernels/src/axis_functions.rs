//! Functions of a whole line `a`, or of two, `a` and `b`. Indices are integers.

use crate::integers::{self, integer_in, word_of};
use crate::matrix::Matrix;
use crate::ranking::{first, largest};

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
            | IntegerCumsum => 1,
            Gather | Scatter | Convolve | Correlate | AtBound | InverseGradient | LogDeterminantGradient => 2,
        }
    }

    pub(crate) fn apply(self, a: &[f32], b: &[f32], result: &mut [f32]) {
        match self {
            Self::Largest => rank(a, 1.0, result),
            Self::Smallest => rank(a, -1.0, result),
            Self::LargestInteger => integers::rank(a, true, result),
            Self::SmallestInteger => integers::rank(a, false, result),
            Self::IntegerSum => result[0] = integers::running_sums(a).last().unwrap_or(0.0),
            Self::IntegerCumsum => {
                result.iter_mut().zip(integers::running_sums(a)).for_each(|(to, sum)| *to = sum)
            }
            Self::Peak => {
                result[0] = a.iter().copied().reduce(f32::max).filter(|peak| peak.is_finite()).unwrap_or(0.0);
            }
            Self::Gather => {
                for (to, &index) in result.iter_mut().zip(b) {
                    *to = position(index, a.len()).map_or(f32::NAN, |index| a[index]);
                }
            }
            Self::Scatter => {
                result.fill(0.0);
                for (&value, &index) in a.iter().zip(b) {
                    position(index, result.len()).into_iter().for_each(|index| result[index] += value);
                }
            }
            Self::Cumsum => running_sums(result.iter_mut().zip(a)),
            Self::ReverseCumsum => running_sums(result.iter_mut().zip(a).rev()),
            Self::Convolve => {
                for (i, to) in result.iter_mut().enumerate() {
                    *to = dot(a, b[..=i].iter().rev().chain(b[i + 1..].iter().rev()));
                }
            }
            Self::Correlate => {
                result.iter_mut().enumerate().for_each(|(i, to)| *to = dot(a, b[i..].iter().chain(&b[..i])));
            }
            Self::SparsemaxSupport => sparsemax_support(a, result),
            Self::AtBound => at_bound(a, b, result),
            Self::Inverse => Matrix::new(a).invert().0.store(1.0, result),
            // A singular matrix whose result is unused or masked must not spoil the gradient.
            Self::InverseGradient | Self::LogDeterminantGradient if b.iter().all(|&slope| slope == 0.0) => {
                result.fill(0.0);
            }
            Self::InverseGradient => {
                let transposed = Matrix::new(a).transposed();
                transposed.times(&Matrix::new(b)).times(&transposed).store(-1.0, result);
            }
            Self::LogDeterminant => result[0] = Matrix::new(a).invert().1.log_size as f32,
            Self::DeterminantSign => {
                result[0] = if Matrix::new(a).invert().1.is_negative { -1.0 } else { 1.0 }
            }
            Self::LogDeterminantGradient => Matrix::new(a).transposed().invert().0.store(b[0].into(), result),
        }
    }
}

fn position(index: f32, len: usize) -> Option<usize> {
    usize::try_from(integer_in(index)).ok().filter(|&index| index < len)
}

fn dot<'a>(a: &[f32], b: impl Iterator<Item = &'a f32>) -> f32 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>() as f32
}

fn running_sums<'a>(pairs: impl Iterator<Item = (&'a mut f32, &'a f32)>) {
    let mut total = 0.0;
    for (to, &value) in pairs {
        total += f64::from(value);
        *to = total as f32;
    }
}

fn rank(line: &[f32], sign: f32, result: &mut [f32]) {
    match result {
        [only] => *only = word_of(first(line, sign) as i32),
        _ => {
            largest(line, sign, result.len()).zip(result).for_each(|(index, to)| *to = word_of(index as i32))
        }
    }
}

fn sparsemax_support(scores: &[f32], result: &mut [f32]) {
    result.fill(0.0);
    let mut total = 0.0;
    for (taken, index) in largest(scores, 1.0, scores.len()).enumerate() {
        let score = f64::from(scores[index]);
        if taken > 0 && total - taken as f64 * score >= 1.0 {
            break;
        }
        (total, result[index]) = (total + score, 1.0);
    }
}

/// Elements reach their bounds in the order of `exp(score) / bound`.
fn at_bound(scores: &[f32], bounds: &[f32], result: &mut [f32]) {
    let pressure =
        |index: usize| if bounds[index] > 0.0 { scores[index] - bounds[index].ln() } else { f32::INFINITY };
    let order = Vec::from_iter(largest(&Vec::from_iter((0..scores.len()).map(pressure)), 1.0, scores.len()));
    // For each place in that order, `ln Σ exp(score)` from there on.
    let mut rest = vec![f64::NEG_INFINITY; order.len() + 1];
    for (place, &index) in order.iter().enumerate().rev() {
        let (score, after) = (f64::from(scores[index]), rest[place + 1]);
        let high = score.max(after).max(f64::MIN);
        rest[place] = high + ((score - high).exp() + (after - high).exp()).ln();
    }
    result.fill(0.0);
    let mut mass = 1.0;
    for (&index, rest) in order.iter().zip(rest) {
        let (share, bound) = (mass * (f64::from(scores[index]) - rest).exp(), f64::from(bounds[index]));
        if bound > 0.0 && share <= bound {
            break;
        }
        (mass, result[index]) = (mass - bound, 1.0);
    }
}
