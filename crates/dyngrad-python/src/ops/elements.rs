//! Operations that work element by element.

use pyo3::prelude::*;

use crate::conversions::Number;
use crate::expr::Expr;
use crate::operands::{Destination, Operand};

operations! {
    /// `|x|`. Its slope at zero is zero.
    abs(x) => x.abs();
    /// `√x`
    sqrt(x) => x.sqrt();
    /// `x²`
    square(x) => x.square();
    /// `x ** exponent`. A negative `x` needs a whole exponent, and gives that no gradient.
    pow(x, exponent) => x.pow(exponent);
    /// `eˣ`
    exp(x) => x.exp();
    /// `eˣ - 1`, accurate near zero.
    expm1(x) => x.exp_m1();
    /// The natural logarithm.
    log(x) => x.ln();
    /// `log(1 + x)`, accurate near zero.
    log1p(x) => x.ln_1p();
    /// The sine, of radians.
    sin(x) => x.sin();
    /// The cosine, of radians.
    cos(x) => x.cos();
    /// The tangent, of radians.
    tan(x) => x.tan();
    /// The inverse sine.
    asin(x) => x.asin();
    /// The inverse cosine.
    acos(x) => x.acos();
    /// The inverse tangent.
    atan(x) => x.atan();
    /// The hyperbolic sine.
    sinh(x) => x.sinh();
    /// The hyperbolic cosine.
    cosh(x) => x.cosh();
    /// The hyperbolic tangent.
    tanh(x) => x.tanh();
    /// The inverse hyperbolic sine.
    asinh(x) => x.asinh();
    /// The inverse hyperbolic cosine.
    acosh(x) => x.acosh();
    /// The inverse hyperbolic tangent.
    atanh(x) => x.atanh();
    /// The error function, within 10⁻⁶.
    erf(x) => x.erf();
    /// `log |Γ(x)|`
    lgamma(x) => x.ln_gamma();
    /// The nearest whole number, or the even one on a tie. It has no gradient.
    round(x) => x.round();
    /// The whole number at or below `x`. It has no gradient.
    floor(x) => x.floor();
    /// The whole number at or above `x`. It has no gradient.
    ceil(x) => x.ceil();
    /// The larger of each pair of elements, or NaN if either is. A tie shares the gradient evenly.
    maximum(x, other) => x.maximum(other);
    /// The smaller of each pair of elements, or NaN if either is. A tie shares the gradient evenly.
    minimum(x, other) => x.minimum(other);
    /// `minimum(maximum(x, low), high)`
    clip(x, low, high) => x.clip(low, high);
    /// `1 / (1 + e⁻ˣ)`
    sigmoid(x) => x.sigmoid();
    /// `log(sigmoid(x))`, without underflow.
    log_sigmoid(x) => x.log_sigmoid();
    /// `maximum(x, 0)`. Its slope at zero is zero.
    relu(x) => x.relu();
    /// `x` where it is positive, and `slope · x` elsewhere.
    leaky_relu(x; slope: Number = 0.01) => x.leaky_relu(slope.0);
    /// `x` where it is positive, and `alpha · (eˣ - 1)` elsewhere.
    elu(x; alpha: Number = 1.0) => x.elu(alpha.0);
    /// `1.0507 · elu(x, 1.6733)`, the self-normalising unit.
    selu(x) => x.selu();
    /// `x · Φ(x)`, where `Φ` is the standard normal distribution function.
    gelu(x) => x.gelu();
    /// `x · sigmoid(x)`
    silu(x) => x.silu();
    /// `log(1 + eˣ)`, without overflow.
    softplus(x) => x.softplus();
    /// `x / (1 + |x|)`
    softsign(x) => x.softsign();
    /// `x` where `mask` is not zero, and 0 elsewhere. Unlike a product, it also hides NaN and infinity.
    masked(x, mask) => x.masked(mask);
    /// In a training graph, zeroes each element with probability `rate`, and divides the others by `1 - rate`.
    dropout(x; rate: Number) => x.dropout(rate.0);
    /// In a training graph, adds normal noise with this standard deviation.
    noise(x; deviation: Number) => x.noise(deviation.0);
    /// The same value, through which no gradient flows.
    stop_gradient(x) => x.stop_gradient();
    /// The same value, whose gradient is multiplied by `factor` on its way back.
    scale_gradient(x; factor: Number) => x.scale_gradient(factor.0);
    /// The value of `x`, whose gradient goes unchanged to `other` instead: the straight-through estimator.
    with_gradient_of(x, other) => x.with_gradient_of(other);
    /// `-t log(p) - (1 - t) log(1 - p)` for each probability `p` and target `t`.
    binary_cross_entropy(x, targets) => x.binary_cross_entropy(targets);
    /// The `binary_cross_entropy` of `sigmoid(x)`, for any size of `x`.
    binary_cross_entropy_with_logits(x, targets) => x.binary_cross_entropy_with_logits(targets);
    /// With `d = |x - t|`: `d² / 2` up to `delta`, and `delta · (d - delta / 2)` beyond it.
    huber_loss(x, targets; delta: Number = 1.0) => x.huber_loss(targets, delta.0);
    /// `maximum(0, margin - x + other)`: the cost of `x` not beating `other` by the margin.
    margin_ranking_loss(x, other; margin: Number = 1.0) => x.margin_ranking_loss(other, margin.0);
    /// The negative log-likelihood of `counts` under a Poisson rate of `eˣ`.
    poisson_loss(x, counts) => x.poisson_loss(counts);
}

/// `yes` where `condition` is not zero, and `no` elsewhere.
#[pyfunction(name = "where")]
pub(super) fn choose<'py>(
    py: Python<'py>,
    condition: Operand<'py>,
    yes: Operand<'py>,
    no: Operand<'py>,
) -> PyResult<Expr> {
    Destination::of(py, [&condition, &yes, &no])?
        .record("where", &|cx| Ok(cx.expr(&condition)?.if_else(cx.expr(&yes)?, cx.expr(&no)?)))
}
