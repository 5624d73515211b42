//! Distributions, norms and losses, which work on each row of the last axis.

use pyo3::prelude::*;

use crate::conversions::Number;
use crate::expr::Expr;
use crate::indices::Indices;
use crate::operands::{Destination, Operand};

operations! {
    /// `exp(x) / Σ exp(x)` along an axis. Large scores and `-inf` are safe.
    softmax(x; axis: isize = -1) => x.softmax_axis(axis);
    /// `x - log Σ exp(x)` along an axis.
    log_softmax(x; axis: isize = -1) => x.log_softmax_axis(axis);
    /// `log_softmax` among the classes where `allowed` is not zero. The others get `-inf`.
    masked_log_softmax(x, allowed) => x.masked_log_softmax(allowed);
    /// The distribution nearest to each row, which may have zeros.
    sparsemax(x) => x.sparsemax();
    /// The distribution nearest to `softmax(x)` that stays within upper `bounds`.
    constrained_softmax(x, bounds) => x.constrained_softmax(bounds);
    /// 1 at each row's `argmax`, and 0 elsewhere. It has no gradient.
    hardmax(x) => x.hardmax();
    /// For each row of scores, the index of a class drawn from their softmax.
    sample(x) => x.sample();
    /// `-log_softmax(x)[label]` for each row of scores, without the last axis.
    cross_entropy(x; labels: Indices) => x.cross_entropy(labels.strictly()?);
    /// `Σ maximum(0, margin - x[label] + x[other])` over the other classes, for each row.
    hinge_loss(x; labels: Indices, margin: Number = 1.0) => x.hinge_loss(labels.strictly()?, margin.0);
    /// For each row, the loss whose gradient is `sparsemax(x) - targets`.
    sparsemax_loss(x, targets) => x.sparsemax_loss(targets);
    /// One element from each row, without the last axis.
    pick(x; labels: Indices) => x.pick(labels.strictly()?);
    /// `(x - mean) / √(variance + epsilon)` over the last axis.
    layer_norm(x; epsilon: Number = 1e-5) => x.layer_norm(epsilon.0);
    /// `x / √(mean(x²) + epsilon)` over the last axis.
    rms_norm(x; epsilon: Number = 1e-5) => x.rms_norm(epsilon.0);
    /// `√(Σ x²)` over the last axis, without that axis. Its gradient at zero is zero.
    l2_norm(x) => x.l2_norm();
    /// `x / √(Σ x² + epsilon)` over the last axis: rows of length 1.
    l2_normalize(x; epsilon: Number = 1e-12) => x.l2_normalize(epsilon.0);
}
