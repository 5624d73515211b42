//! A line's length, and the line divided by a measure of its size.

use crate::folds::{sum_of, sum_of_pairs};

/// `(x - centre) / √(size + epsilon)`, where `size` is the sum or the mean of `(x - centre)²`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Norm {
    /// Whether the centre is the line's mean, or else zero.
    pub is_centred: bool,
    /// Whether the size is a mean.
    pub is_mean: bool,
    /// The bits of that float.
    pub epsilon: u32,
}

impl Norm {
    /// The centre, the weight of each square in the size, and one over the divisor.
    #[inline(always)]
    fn measure(self, line: &[f32]) -> (f32, f64, f32) {
        let each = (line.len() as f64).recip();
        let centre = if self.is_centred { (sum_of(line, f64::from) * each) as f32 } else { 0.0 };
        let weight = if self.is_mean { each } else { 1.0 };
        let size = weight * squares(line, centre) + f64::from(f32::from_bits(self.epsilon));
        (centre, weight, size.sqrt().recip() as f32)
    }

    #[inline(always)]
    pub(crate) fn apply(self, line: &[f32], result: &mut [f32]) {
        let (centre, _, scale) = self.measure(line);
        result.iter_mut().zip(line).for_each(|(to, value)| *to = (value - centre) * scale);
    }

    #[inline(always)]
    pub(crate) fn pull_back(self, line: &[f32], gradient: &[f32], result: &mut [f32]) {
        let gradient = &gradient[..line.len()];
        // A line that the loss ignores passes nothing back, even if it is not finite.
        if gradient.iter().all(|&slope| slope == 0.0) {
            return result.fill(0.0);
        }
        let (centre, weight, scale) = self.measure(line);
        let shared =
            if self.is_centred { (sum_of(gradient, f64::from) / line.len() as f64) as f32 } else { 0.0 };
        let along = sum_of_pairs(line, gradient, |value, slope| f64::from((value - centre) * scale * slope));
        let along = (along * weight) as f32;
        for ((to, value), slope) in result.iter_mut().zip(line).zip(gradient) {
            *to = (slope - shared - (value - centre) * scale * along) * scale;
        }
    }
}

#[inline(always)]
fn squares(line: &[f32], centre: f32) -> f64 {
    sum_of(line, |value| f64::from(value - centre) * f64::from(value - centre))
}

#[inline(always)]
pub(crate) fn length(line: &[f32]) -> f32 {
    squares(line, 0.0).sqrt() as f32
}

/// The gradient of a line, given that of its length.
#[inline(always)]
pub(crate) fn pull_back_length(line: &[f32], gradient: f32, result: &mut [f32]) {
    let length = length(line);
    if gradient == 0.0 || length == 0.0 {
        return result.fill(0.0);
    }
    let scale = length.recip();
    result.iter_mut().zip(line).for_each(|(to, value)| *to = value * scale * gradient);
}
