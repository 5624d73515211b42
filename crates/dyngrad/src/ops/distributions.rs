//! Distributions, and losses over classes. They are composed from other operations.

use std::panic::Location;

use dyngrad_kernels::{AxisFunction, Binary, Integer};

use super::Indices;
use crate::base::error::Result;
use crate::base::shape::resolve_axis;
use crate::graph::{Expr, Graph, Operand};
use crate::primitives::elementwise::binary;
use crate::primitives::indices::Checked;

impl Expr<'_> {
    fn is_last(self, axis: isize) -> Result<bool> {
        if axis == -1 && self.rank()? > 0 {
            return Ok(true);
        }
        let shape = self.symbolic_shape()?;
        Ok(resolve_axis(axis, shape.len(), &shape)? + 1 == shape.len())
    }

    /// The largest score along an axis, which stays. Subtracting it prevents overflow and changes no gradient.
    fn peak(self, axis: isize) -> Self {
        self.along_axis(AxisFunction::Peak, None, axis, |_| Ok(1))
    }

    /// `exp(x) / Σ exp(x)` along an axis. Large scores and `-inf` are safe. Along an axis that is not the last, all
    /// lengths batch together.
    ///
    /// Python: `softmax(x, axis=-1)`.
    #[track_caller]
    pub fn softmax_axis(self, axis: isize) -> Self {
        self.graph().compose("softmax_axis", || {
            if self.is_last(axis)? {
                return Ok(self.softmax());
            }
            let terms = (self - self.peak(axis)).exp();
            Ok(terms / terms.sums_along(axis))
        })
    }

    /// `x - ln Σ exp(x)` along an axis.
    ///
    /// Python: `log_softmax(x, axis=-1)`.
    #[track_caller]
    pub fn log_softmax_axis(self, axis: isize) -> Self {
        self.graph().compose("log_softmax_axis", || {
            if self.is_last(axis)? {
                return Ok(self.log_softmax());
            }
            let shifted = self - self.peak(axis);
            Ok(shifted - shifted.exp().sums_along(axis).ln())
        })
    }

    /// [`logsumexp`](Self::logsumexp) along any axis, without that axis.
    ///
    /// Python: `x.logsumexp(axis)`.
    #[track_caller]
    pub fn logsumexp_axis(self, axis: isize) -> Self {
        self.graph().compose("logsumexp_axis", || {
            if self.is_last(axis)? {
                return Ok(self.logsumexp());
            }
            let peak = self.peak(axis);
            Ok(((self - peak).exp().sums_along(axis).ln() + peak).squeeze(axis))
        })
    }

    /// [`log_softmax`](Self::log_softmax) among the classes where `allowed` is not zero. The others get `-inf`.
    #[track_caller]
    pub fn masked_log_softmax(self, allowed: impl Operand) -> Self {
        self.graph().compose("masked_log_softmax", || {
            let allowed = self.graph().operand(allowed);
            let scores = allowed.if_else(self, f32::NEG_INFINITY);
            Ok(allowed.if_else(scores.log_softmax(), f32::NEG_INFINITY))
        })
    }

    /// For each row of scores, the index of a class drawn from their softmax, without the last axis.
    #[track_caller]
    pub fn sample(self) -> Self {
        // Huge scores would round the noise away.
        let noisy =
            || self.symbolic_shape().map(|shape| self - self.peak(-1) + self.graph().random_gumbel(&shape));
        self.graph().compose("sample", || Ok(noisy()?.argmax(-1)))
    }

    /// The distribution nearest to each row (Martins and Astudillo, 2016): `max(x - τ, 0)`, with the `τ` that
    /// makes it sum to 1.
    #[track_caller]
    pub fn sparsemax(self) -> Self {
        self.graph().compose("sparsemax", || {
            let shifted = self - self.peak(-1);
            let support = shifted.along_axis(AxisFunction::SparsemaxSupport, None, -1, Ok);
            let threshold = (shifted.masked(support).sums_along(-1) - 1.0) / support.sums_along(-1);
            Ok((shifted - threshold).masked(support))
        })
    }

    /// The loss whose gradient is `p - q`, for `p = sparsemax(x)` and target distributions `q`, without
    /// the last axis: `(p - q) · x + (|q|² - |p|²) / 2`.
    #[track_caller]
    pub fn sparsemax_loss(self, targets: impl Operand) -> Self {
        self.graph().compose("sparsemax_loss", || {
            let moving = self.sparsemax();
            let (p, q) = (moving.stop_gradient(), self.targets(targets)?);
            // It is zero, as its slope is, but it has the second derivative that `p` has lost.
            let curvature = (moving - p).square() * 0.5;
            // A class that neither gives any weight may have a score of -inf.
            let scores = self.masked(p + q + self.greater(f32::NEG_INFINITY));
            Ok(((p - q) * (scores - (p + q) * 0.5) + curvature).sum_axis(-1))
        })
    }

    /// The distribution nearest to `softmax(x)` that stays within upper `bounds` (Martins and Kreutzer, 2017):
    /// `min(exp(x) / Z, bounds)`, with the `Z` that makes it sum to 1. If the bounds sum to less, it is the bounds.
    #[track_caller]
    pub fn constrained_softmax(self, bounds: impl Operand) -> Self {
        self.graph().compose("constrained_softmax", || {
            let [scores, bounds] = self.broadcast_with(self.graph().operand(bounds))?;
            let at_bound = scores.along_axis(AxisFunction::AtBound, Some(bounds), -1, Ok);
            let left_over = 1.0 - bounds.masked(at_bound).sums_along(-1);
            Ok(at_bound.if_else(bounds, at_bound.if_else(f32::NEG_INFINITY, scores).softmax() * left_over))
        })
    }

    /// `Σ max(0, margin - x[label] + x[other])` over the other classes, without the last axis. It takes
    /// labels as [`cross_entropy`](Self::cross_entropy) does.
    ///
    /// Python: `hinge_loss(x, labels, margin=1.0)`.
    #[track_caller]
    pub fn hinge_loss(self, labels: impl Indices, margin: f32) -> Self {
        self.graph().compose("hinge_loss", || {
            let shape = self.symbolic_shape()?;
            let classes = self.graph().arange(0, self.width()? as i32, 1);
            let is_label = self.graph().checked_labels(labels, &shape).expand_dims(-1).equal(classes);
            let excess = self - self.masked(is_label).sums_along(-1) + margin;
            Ok(excess.relu().masked(1.0 - is_label).sum_axis(-1))
        })
    }
}

impl Graph {
    /// For each label, a row of `classes` zeros with a 1 at that label.
    #[track_caller]
    pub fn one_hot(&self, labels: impl Indices, classes: usize) -> Expr<'_> {
        let call = ("one_hot", Location::caller());
        self.record(call.0, |recorder| {
            let labels = labels.to_index_list(recorder)?;
            let describe = |index| format!("index {index} is out of range for {classes} classes");
            let (checked, tape) = (labels.below(recorder, call, classes, describe)?, recorder.tape());
            let Checked::Listed(listed) = checked else {
                let column = checked.to_node(tape, &[&labels.shape[..], &[1]].concat())?;
                let positions = tape.push_integers(&[classes], 0..classes as i32)?;
                return binary(tape, call.0, Binary::Integer(Integer::Equal), column, positions);
            };
            tape.push_input(&[&labels.shape[..], &[classes]].concat(), |inputs, len| {
                let first = inputs.len();
                inputs.resize(first + len, 0.0);
                (0..)
                    .zip(listed)
                    .for_each(|(row, index)| inputs[first + row * classes + index as usize] = 1.0);
            })
        })
    }
}
