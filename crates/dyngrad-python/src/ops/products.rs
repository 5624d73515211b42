//! Products, convolutions and pooling.

use pyo3::prelude::*;

use super::settings::{Padding, Pair};
use crate::counts::Count;
use crate::expr::Expr;
use crate::operands::{Destination, Operand};

operations! {
    /// `x @ other`, as in NumPy.
    matmul(x, other) => x.matmul(other);
    /// `x @ weight + bias` in one pass.
    affine(x, weight, bias) => x.affine(weight, bias);
    /// The sums of products along the last axis, without that axis. The operands broadcast.
    vecdot(x, other) => x.vecdot(other);
    /// Sums products over the last `axes` axes of `x` and the first of `other`. With none it is the outer product.
    tensordot(x, other; axes: Count = 2) => x.tensordot(other, axes.0);
    /// `y[k] = Σᵢⱼ x[i] weight[i, j, k] other[j]`. The leading axes broadcast.
    bilinear(x, weight, other) => x.bilinear(weight, other);
    /// The inverse of each matrix in `[..., n, n]`. That of a singular matrix is NaN.
    inverse(x) => x.inverse();
    /// `log |det x|` for each matrix in `[..., n, n]`.
    log_abs_det(x) => x.log_abs_det();
    /// `softmax(q kᵀ / √(d / heads)) v` for each head, side by side. Calls of any lengths batch without padding.
    ///
    /// If `causal`, the queries stand for the last positions, and none sees a later key.
    attention(queries, keys, values; heads: Count = 1; *, causal) => match causal {
        true => queries.causal_attention(keys, values, heads.0),
        false => queries.attention(keys, values, heads.0),
    };
    /// Slides a filter of `[size, channels, outputs]` along `[..., length, channels]`. `padding` may also be "same".
    conv1d(x, filter; step: Count = 1, padding: Padding = "valid") => x.conv1d(filter, step.0, padding.0);
    /// Slides a filter of `[height, width, channels, outputs]` over `[..., height, width, channels]`.
    conv2d(x, filter; step: Pair = 1, padding: Padding = "valid") => x.conv2d(filter, step.0, padding.0);
    /// The largest element of each window of `size` along an axis. By default the windows do not overlap.
    max_pool(x; size: Count, axis: isize = -2, step: Option<Count> = None, padding: Padding = "valid") => {
        x.max_pool(axis, size.0, step.unwrap_or(size).0, padding.0)
    };
    /// `max_pool` over the height and width of `[..., height, width, channels]`.
    max_pool2d(x; size: Pair, step: Option<Pair> = None, padding: Padding = "valid") => {
        x.max_pool2d(size.0, step.unwrap_or(size).0, padding.0)
    };
    /// The `count` largest elements along an axis, in the order that they had.
    k_max_pool(x; count: Count, axis: isize = -2) => x.k_max_pool(axis, count.0);
    /// `y[i] = Σⱼ x[j] other[(i - j) mod n]` over the last axis.
    circular_convolution(x, other) => x.circular_convolution(other);
    /// `y[i] = Σⱼ x[j] other[(i + j) mod n]` over the last axis.
    circular_correlation(x, other) => x.circular_correlation(other);
}
