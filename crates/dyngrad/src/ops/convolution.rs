//! Convolution and pooling. Channels come last, so that each position is a row.

use dyngrad_kernels::AxisFunction;

use super::rearrange::{window_count, window_stride};
use crate::base::error::{Result, fail};
use crate::base::shape::{Shape, resolve_axis};
use crate::graph::{Expr, Operand};

/// Windows up to this size keep it on any axis, so that short sequences batch with long ones.
const KEPT_WINDOW: usize = 256;

/// What a window does at the ends of an axis of `n` entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Padding {
    /// It stays inside: there are `(n - size) / step + 1` windows.
    Valid,
    /// It may overhang both ends, the second by up to one more: there are `⌈n / step⌉` windows.
    Same,
}

impl Expr<'_> {
    fn padded(self, axis: isize, size: usize, step: usize, padding: Padding, value: f32) -> Result<Self> {
        let shape = self.symbolic_shape()?;
        let len = shape[resolve_axis(axis, shape.len(), &shape)?];
        if padding == Padding::Valid || len == 0 || step == 0 {
            return Ok(self);
        }
        let extra = size.saturating_sub((len - 1) % step + 1);
        Ok(self.pad(axis, extra / 2, extra - extra / 2, value))
    }

    /// Copies each window to one row, and multiplies the rows by the filter.
    fn convolve(mut self, filter: impl Operand, steps: &[usize], padding: Padding) -> Result<Self> {
        let filter = self.graph().operand(filter);
        let (input, sizes) = (self.symbolic_shape()?, filter.symbolic_shape()?);
        let axes = steps.len();
        if sizes.len() != axes + 2 || input.len() <= axes || input.last() != Some(&sizes[axes]) {
            let place = if axes == 1 { "length" } else { "height, width" };
            fail!(
                Shape,
                "the input is {input:?} and the filter {sizes:?}; expected [..., {place}, channels] and [{place}, channels, outputs]"
            );
        }
        let first = input.len() - 1 - axes;
        let mut counts = Shape::new();
        for (axis, (&size, &step)) in (first..).zip(sizes.iter().zip(steps)) {
            self = self.padded(axis as isize, size, step, padding, 0.0)?;
            counts.push(window_count(self.symbolic_shape()?[axis], size, step)?);
        }
        let windows = self.restrided(|shape, strides| {
            shape.insert_from_slice(first, &counts);
            shape[first + axes..][..axes].copy_from_slice(&sizes[..axes]);
            let between: Shape =
                (0..axes).map(|at| window_stride(strides[first + at], steps[at], counts[at])).collect();
            strides.insert_from_slice(first, &between);
        });
        let depth = sizes[..=axes].iter().product();
        let rows = windows.reshape(&[&input[..first], &counts, &[depth]].concat());
        Ok(rows.matmul(filter.reshape(&[depth, sizes[axes + 1]])))
    }

    /// Slides a filter of `[size, channels, outputs]` along `[..., length, channels]`:
    /// `y[t] = Σᵢ x[step · t + i] filter[i]`. Sequences of any lengths batch together. The `padding` is
    /// "valid" for none, or "same" for zeros on both sides.
    ///
    /// Python: `conv1d(x, filter, step=1, padding="valid")`.
    #[track_caller]
    pub fn conv1d(self, filter: impl Operand, step: usize, padding: Padding) -> Self {
        self.graph().compose("conv1d", || self.convolve(filter, &[step], padding))
    }

    /// [`conv1d`](Self::conv1d) in two dimensions, for a filter of `[height, width, channels, outputs]` and images of
    /// `[..., height, width, channels]`.
    ///
    /// Python: `conv2d(x, filter, step=1, padding="valid")`.
    #[track_caller]
    pub fn conv2d(self, filter: impl Operand, step: [usize; 2], padding: Padding) -> Self {
        self.graph().compose("conv2d", || self.convolve(filter, &step, padding))
    }

    /// The largest element of every `step`th window of `size` along an axis. Padding is never the largest. If
    /// `step` is `size`, the windows do not overlap.
    ///
    /// Python: `max_pool(x, size, axis=-2, step=size, padding="valid")`.
    #[track_caller]
    pub fn max_pool(self, axis: isize, size: usize, step: usize, padding: Padding) -> Self {
        self.graph().compose("max_pool", || {
            // At twice the length every window covers the whole axis, and more would only be padding.
            let shape = self.symbolic_shape()?;
            let enough = shape[resolve_axis(axis, shape.len(), &shape)?].saturating_mul(2).max(KEPT_WINDOW);
            let size = if padding == Padding::Same { size.min(enough) } else { size };
            let windows =
                self.padded(axis, size, step, padding, f32::NEG_INFINITY)?.windows(axis, size, step);
            Ok(windows.max_axis(if axis < 0 { axis } else { axis + 1 }))
        })
    }

    /// [`max_pool`](Self::max_pool) over the height and width of `[..., height, width, channels]`.
    ///
    /// Python: `max_pool2d(x, size, step=size, padding="valid")`.
    #[track_caller]
    pub fn max_pool2d(self, size: [usize; 2], step: [usize; 2], padding: Padding) -> Self {
        self.graph().compose("max_pool2d", || {
            Ok(self.max_pool(-2, size[1], step[1], padding).max_pool(-3, size[0], step[0], padding))
        })
    }

    /// `y[i] = Σⱼ x[j] other[(i - j) mod n]` over the last axis. The operands broadcast.
    #[track_caller]
    pub fn circular_convolution(self, other: impl Operand) -> Self {
        self.graph().compose("circular_convolution", || self.circular(AxisFunction::Convolve, other))
    }

    /// `y[i] = Σⱼ x[j] other[(i + j) mod n]` over the last axis. The operands broadcast.
    #[track_caller]
    pub fn circular_correlation(self, other: impl Operand) -> Self {
        self.graph().compose("circular_correlation", || self.circular(AxisFunction::Correlate, other))
    }

    fn circular(self, function: AxisFunction, other: impl Operand) -> Result<Self> {
        let other = self.graph().operand(other);
        if self.width()? != other.width()? {
            fail!(
                Shape,
                "the last axes of {:?} and {:?} differ",
                self.symbolic_shape()?,
                other.symbolic_shape()?
            );
        }
        let [a, b] = self.broadcast_with(other)?;
        Ok(a.along_axis(function, Some(b), -1, Ok))
    }
}
