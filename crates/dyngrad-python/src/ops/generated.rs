//! Written by tools/generate.py from the library's `ops/`. Do not edit.

use super::prelude::*;

operations! {
    |cx|
    /// `x` where `mask` is not zero, and 0 elsewhere. Unlike a product, it also hides NaN and
    /// infinity, from the value and from the gradient; so it suits the losses of padding.
    masked(x, mask) -> Expr => record(x.masked(mask));
    /// The same value, through which no gradient flows.
    stop_gradient(x) -> Expr => record(x.stop_gradient());
    /// The same value, whose gradient is multiplied by `factor` on its way back. -1 reverses it.
    scale_gradient(x; factor: Number) -> Expr => record(x.scale_gradient(factor.0));
    /// The value of `x`, whose gradient goes unchanged to `other` instead. The shapes must agree.
    ///
    /// `x.round().with_gradient_of(x)` is the straight-through estimator.
    with_gradient_of(x, other) -> Expr => record(x.with_gradient_of(other));
    /// Slides a filter of `[size, channels, outputs]` along `[..., length, channels]`:
    /// `y[t] = Σᵢ x[step · t + i] filter[i]`. Sequences of any lengths batch together. The `padding` is
    /// "valid" for none, or "same" for zeros on both sides.
    conv1d(x, filter; step: Count = 1, padding: Padding = "valid") -> Expr => record(x.conv1d(filter, step.0, padding.0));
    /// `conv1d` in two dimensions, for a filter of `[height, width, channels, outputs]` and images of
    /// `[..., height, width, channels]`.
    conv2d(x, filter; step: Pair = 1, padding: Padding = "valid") -> Expr => record(x.conv2d(filter, step.0, padding.0));
    /// The largest element of every `step`th window of `size` along an axis. Padding is never the largest. If
    /// `step` is `size`, the windows do not overlap.
    max_pool(x; size: Count, axis: isize = -2, step: Option<Count> = None, padding: Padding = "valid") -> Expr => record(x.max_pool(axis, size.0, step.unwrap_or(size).0, padding.0));
    /// `max_pool` over the height and width of `[..., height, width, channels]`.
    max_pool2d(x; size: Pair, step: Option<Pair> = None, padding: Padding = "valid") -> Expr => record(x.max_pool2d(size.0, step.unwrap_or(size).0, padding.0));
    /// `y[i] = Σⱼ x[j] other[(i - j) mod n]` over the last axis. The operands broadcast.
    circular_convolution(x, other) -> Expr => record(x.circular_convolution(other));
    /// `y[i] = Σⱼ x[j] other[(i + j) mod n]` over the last axis. The operands broadcast.
    circular_correlation(x, other) -> Expr => record(x.circular_correlation(other));
    /// `exp(x) / Σ exp(x)` along an axis. Large scores and `-inf` are safe. Along an axis that is not the last, all
    /// lengths batch together.
    softmax(x; axis: isize = -1) -> Expr => record(x.softmax_axis(axis));
    /// `x - ln Σ exp(x)` along an axis.
    log_softmax(x; axis: isize = -1) -> Expr => record(x.log_softmax_axis(axis));
    /// `log_softmax` among the classes where `allowed` is not zero. The others get `-inf`.
    masked_log_softmax(x, allowed) -> Expr => record(x.masked_log_softmax(allowed));
    /// For each row of scores, the index of a class drawn from their softmax, without the last axis.
    sample(x) -> Expr => record(x.sample());
    /// The distribution nearest to each row (Martins and Astudillo, 2016): `max(x - τ, 0)`, with the `τ` that
    /// makes it sum to 1.
    sparsemax(x) -> Expr => record(x.sparsemax());
    /// The loss whose gradient is `p - q`, for `p = sparsemax(x)` and target distributions `q`, without
    /// the last axis: `(p - q) · x + (|q|² - |p|²) / 2`.
    sparsemax_loss(x, targets) -> Expr => record(x.sparsemax_loss(targets));
    /// The distribution nearest to `softmax(x)` that stays within upper `bounds` (Martins and Kreutzer, 2017):
    /// `min(exp(x) / Z, bounds)`, with the `Z` that makes it sum to 1. If the bounds sum to less, it is the bounds.
    constrained_softmax(x, bounds) -> Expr => record(x.constrained_softmax(bounds));
    /// `Σ max(0, margin - x[label] + x[other])` over the other classes, without the last axis. It takes
    /// labels as `cross_entropy` does.
    hinge_loss(x; labels: Indices, margin: Number = 1.0) -> Expr => record(x.hinge_loss(labels.strictly()?, margin.0));
    /// `|x|`. Its slope at zero is zero.
    abs(x) -> Expr => record(x.abs());
    /// `√x`
    sqrt(x) -> Expr => record(x.sqrt());
    /// `eˣ`
    exp(x) -> Expr => record(x.exp());
    /// `eˣ - 1`, accurate near zero.
    expm1(x) -> Expr => record(x.exp_m1());
    /// The natural logarithm.
    log(x) -> Expr => record(x.ln());
    /// `ln(1 + x)`, accurate near zero.
    log1p(x) -> Expr => record(x.ln_1p());
    /// The sine, of radians.
    sin(x) -> Expr => record(x.sin());
    /// The cosine, of radians.
    cos(x) -> Expr => record(x.cos());
    /// The tangent, of radians.
    tan(x) -> Expr => record(x.tan());
    /// The inverse sine.
    asin(x) -> Expr => record(x.asin());
    /// The inverse cosine.
    acos(x) -> Expr => record(x.acos());
    /// The inverse tangent.
    atan(x) -> Expr => record(x.atan());
    /// The hyperbolic sine.
    sinh(x) -> Expr => record(x.sinh());
    /// The hyperbolic cosine.
    cosh(x) -> Expr => record(x.cosh());
    /// The hyperbolic tangent.
    tanh(x) -> Expr => record(x.tanh());
    /// The inverse hyperbolic sine.
    asinh(x) -> Expr => record(x.asinh());
    /// The inverse hyperbolic cosine.
    acosh(x) -> Expr => record(x.acosh());
    /// The inverse hyperbolic tangent.
    atanh(x) -> Expr => record(x.atanh());
    /// The error function, within 10⁻⁶.
    erf(x) -> Expr => record(x.erf());
    /// `ln |Γ(x)|`
    lgamma(x) -> Expr => record(x.ln_gamma());
    /// `1 / (1 + e⁻ˣ)`
    sigmoid(x) -> Expr => record(x.sigmoid());
    /// `max(x, 0)`. Its slope at zero is zero.
    relu(x) -> Expr => record(x.relu());
    /// `ln(1 + eˣ)`, without overflow.
    softplus(x) -> Expr => record(x.softplus());
    /// The nearest whole number, or the even one on a tie. It has no gradient.
    round(x) -> Expr => record(x.round());
    /// The whole number at or below `x`. It has no gradient.
    floor(x) -> Expr => record(x.floor());
    /// The whole number at or above `x`. It has no gradient.
    ceil(x) -> Expr => record(x.ceil());
    /// -1, 0 or 1, as `x` is negative, zero or positive, and NaN for NaN. It has no gradient.
    sign(x) -> Expr => record(x.sign());
    /// `x²`
    square(x) -> Expr => record(x.square());
    /// `xʸ`. A negative `x` needs a whole exponent, and gives that no gradient.
    pow(x, exponent) -> Expr => record(x.pow(exponent));
    /// The angle of the point `(other, x)`, from -π to π: `atan(x / other)` in the right quadrant. At the origin its
    /// gradient is zero.
    atan2(x, other) -> Expr => record(x.atan2(other));
    /// The larger of each pair of elements, or NaN if either is. A tie shares the gradient evenly.
    maximum(x, other) -> Expr => record(x.maximum(other));
    /// The smaller of each pair of elements, or NaN if either is. A tie shares the gradient evenly.
    minimum(x, other) -> Expr => record(x.minimum(other));
    /// `ln(eˣ + eʸ)` for each pair of elements, without overflow. An infinite operand gives the larger one, as in
    /// NumPy. A tie shares the gradient evenly.
    logaddexp(x, other) -> Expr => record(x.logaddexp(other));
    /// `min(max(x, low), high)`
    clip(x, low, high) -> Expr => record(x.clip(low, high));
    /// `ln sigmoid(x)`, without underflow.
    log_sigmoid(x) -> Expr => record(x.log_sigmoid());
    /// `x · sigmoid(x)`
    silu(x) -> Expr => record(x.silu());
    /// `x · Φ(x)`, where `Φ` is the standard normal distribution function.
    gelu(x) -> Expr => record(x.gelu());
    /// `x / (1 + |x|)`
    softsign(x) -> Expr => record(x.softsign());
    /// `x` where it is positive, and `slope · x` elsewhere.
    leaky_relu(x; slope: Number = 0.01) -> Expr => record(x.leaky_relu(slope.0));
    /// `x` where it is positive, and `alpha · (eˣ - 1)` elsewhere.
    elu(x; alpha: Number = 1.0) -> Expr => record(x.elu(alpha.0));
    /// `1.0507 · elu(x, 1.6733)`, the self-normalising unit.
    selu(x) -> Expr => record(x.selu());
    /// The elements as another type. A float is rounded towards zero, and stops at the ends of the integers' range; NaN
    /// gives 0. No gradient passes through integers.
    astype(x; dtype: Dtype) -> Expr => record(x.astype(dtype.0));
    /// The quotient rounded down, which is Python's `//`. As in NumPy, an integer over the integer 0 gives 0.
    floor_divide(x, other) -> Expr => record(x.floor_divide(other));
    /// `x - floor_divide(x, y) · y`, which is Python's `%` and has the sign of `y`. An integer over the integer 0 leaves 0.
    remainder(x, other) -> Expr => record(x.remainder(other));
    /// Sums products over the last `axes` axes of `x` and the first `axes` of `other`, which must agree.
    /// With none it is the outer product.
    tensordot(x, other; axes: Count = 2) -> Expr => record(x.tensordot(other, axes.0));
    /// `y[k] = Σᵢⱼ x[i] weight[i, j, k] other[j]`, for `[..., m]`, a weight of `[m, n, outputs]` and `[..., n]`.
    /// The leading axes broadcast.
    bilinear(x, weight, other) -> Expr => record(x.bilinear(weight, other));
    /// The inverse of each matrix in `[..., n, n]`, computed in `f64`. Where elimination meets a pivot of zero, it is NaN.
    inverse(x) -> Expr => record(x.inverse());
    /// `ln |det x|` for each matrix in `[..., n, n]`, without those two axes.
    log_abs_det(x) -> Expr => record(x.log_abs_det());
    /// `-t ln p - (1 - t) ln(1 - p)` for probabilities `p` and targets `t`. A term whose factor is zero
    /// counts as zero, so a certain and right prediction costs nothing.
    ///
    /// For scores, `binary_cross_entropy_with_logits` is safer.
    binary_cross_entropy(x, targets) -> Expr => record(x.binary_cross_entropy(targets));
    /// The binary cross-entropy of `sigmoid(x)` against targets `t`, for any size of `x`:
    /// `t · softplus(-x) + (1 - t) · softplus(x)`.
    binary_cross_entropy_with_logits(x, targets) -> Expr => record(x.binary_cross_entropy_with_logits(targets));
    /// With `d = |x - t|`: `d² / 2` up to `delta`, and `delta · (d - delta / 2)` beyond it.
    huber_loss(x, targets; delta: Number = 1.0) -> Expr => record(x.huber_loss(targets, delta.0));
    /// `max(0, margin - x + other)`: the cost of `x` not beating `other` by the margin. One of the two may be
    /// repeated to fit the other, but not both.
    margin_ranking_loss(x, other; margin: Number = 1.0) -> Expr => record(x.margin_ranking_loss(other, margin.0));
    /// `eˣ - k x + ln k!`: the negative log-likelihood of counts `k` under a Poisson rate of `eˣ`.
    poisson_loss(x, counts) -> Expr => record(x.poisson_loss(counts));
    /// `(x - mean) / √(variance + epsilon)` over the last axis, with the population's variance.
    ///
    /// `LayerNorm` follows it with a gain and a bias.
    layer_norm(x; epsilon: Number = 1e-5) -> Expr => record(x.layer_norm(epsilon.0));
    /// `x / √(mean(x²) + epsilon)` over the last axis.
    rms_norm(x; epsilon: Number = 1e-5) -> Expr => record(x.rms_norm(epsilon.0));
    /// `√(Σ x²)` over the last axis, without that axis. Its gradient at zero is zero.
    l2_norm(x) -> Expr => record(x.l2_norm());
    /// `x / √(Σ x² + epsilon)` over the last axis: rows of length 1.
    l2_normalize(x; epsilon: Number = 1e-12) -> Expr => record(x.l2_normalize(epsilon.0));
    /// 1 at each row's `argmax`, and 0 elsewhere. It has no gradient.
    hardmax(x) -> Expr => record(x.hardmax());
    /// The `count` largest elements along an axis, largest first, and their indices.
    top_k(x; count: Count, axis: isize = -1) -> (Expr, Expr) => record_pair(x.top_k(axis, count.0));
    /// The `count` largest elements along an axis, in the order that they had (Kalchbrenner et al., 2014).
    k_max_pool(x; count: Count, axis: isize = -2) -> Expr => record(x.k_max_pool(axis, count.0));
    /// The indices that would `sort` an axis. Equal elements keep their order.
    argsort(x; axis: isize = -1) -> Expr => record(x.argsort(axis));
    /// The elements along an axis, smallest first. NaN comes before all numbers.
    sort(x; axis: isize = -1) -> Expr => record(x.sort(axis));
    /// The cross product of vectors of three elements, which lie along `axis` of both operands and of the result.
    /// The other axes broadcast.
    cross(x, other; ; axis: isize = -1) -> Expr => record(x.cross(other, axis));
    /// The matrix product, as in NumPy: `[..., k]` times `[k, n]` gives `[..., n]`, and times `[k]` gives
    /// `[...]`. A right operand with more axes is a stack of matrices, and the two stacks broadcast.
    matmul(x, other) -> Expr => record(x.matmul(other));
    /// `x.matmul(weight) + bias` in one pass, for a matrix or vector of weights. The bias must broadcast to the product's shape.
    affine(x, weight, bias) -> Expr => record(x.affine(weight, bias));
    /// Expands distances into `count` Gaussians, along a new last axis (Schütt et al., 2017): `exp(-(x - μₙ)² / 2σ²)`.
    /// The centres `μₙ` go from 0 to `cutoff`, and are `σ` apart.
    gaussian_basis(x; count: Count, cutoff: Number) -> Expr => record(x.gaussian_basis(count.0, cutoff.0));
    /// Expands distances into `count` spherical Bessel functions, along a new last axis (Gasteiger et al., 2020):
    /// `√(2 / cutoff) sin(nπx / cutoff) / x` for `n` from 1. They are smooth at 0, and zero from `cutoff` on.
    bessel_basis(x; count: Count, cutoff: Number) -> Expr => record(x.bessel_basis(count.0, cutoff.0));
    /// Falls smoothly from 1 at a distance of 0 to zero from `cutoff` on (Behler and Parrinello, 2007):
    /// `(cos(πx / cutoff) + 1) / 2`.
    cosine_cutoff(x; cutoff: Number) -> Expr => record(x.cosine_cutoff(cutoff.0));
    /// As `cosine_cutoff`, but its second derivative also reaches zero (Gasteiger et al., 2020).
    /// With `t = x / cutoff` and the `exponent` `p`, it is `1 - (p + 1)(p + 2) tᵖ / 2 + p (p + 2) tᵖ⁺¹ - p (p + 1) tᵖ⁺² / 2`.
    polynomial_cutoff(x; cutoff: Number, exponent: Count = 6) -> Expr => record(x.polynomial_cutoff(cutoff.0, exponent.0));
    /// In a training graph, zeroes each element with probability `rate` and divides the others by
    /// `1 - rate`. In an inference graph, does nothing.
    ///
    /// The draws depend only on the graph's seed and on how many random operations came before.
    dropout(x; rate: Number) -> Expr => record(x.dropout(rate.0));
    /// In a training graph, adds normal noise with this standard deviation. In an inference graph, does nothing.
    noise(x; deviation: Number) -> Expr => record(x.noise(deviation.0));
    /// Exchanges two axes.
    swapaxes(x; first: isize, second: isize) -> Expr => record(x.swap_axes(first, second));
    /// All the elements along one axis.
    flatten(x) -> Expr => record(x.flatten());
    /// Repeats the elements to fill `shape`, as an operator would.
    broadcast_to(x; shape: Lengths) -> Expr => record(x.broadcast_to(&shape.0));
    /// Reverses one axis.
    flip(x; axis: isize) -> Expr => record(x.flip(axis));
    /// Adds so many entries of `value` before and after one axis.
    pad(x; before: Count, after: Count, axis: isize, value: Number = 0.0) -> Expr => record(x.pad(axis, before.0, after.0, value.0));
    /// Every `step`th window of `size` entries along an axis. A new axis after that one runs through each
    /// window, so `[n, d]` gives `[(n - size) / step + 1, size, d]` for axis 0. An empty axis has no windows.
    windows(x; size: Count, axis: isize, step: Count = 1) -> Expr => record(x.windows(axis, size.0, step.0));
    /// Reduces the rows that have the same index: `[n, ...]` and `n` indices below `count` give `[count, ...]`. The
    /// indices may come in any order, and may be computed. A row of the result that gets none is 0, or 1 for a
    /// product. Calls with any `n` and `count` batch together.
    scatter(x; indices: Indices, count: Count, reduce: Reduce = "sum") -> Expr => record(x.scatter(indices.strictly()?, count.0, reduce.0));
    /// Adds up the rows that have the same index, as `scatter` does. An empty segment gives 0.
    segment_sum(x; indices: Indices, count: Count) -> Expr => record(x.segment_sum(indices.strictly()?, count.0));
    /// The mean of the rows that have the same index. An empty segment gives 0.
    segment_mean(x; indices: Indices, count: Count) -> Expr => record(x.segment_mean(indices.strictly()?, count.0));
    /// The largest elements of the rows that have the same index. NaN wins, the first of equals gets the gradient,
    /// and an empty segment gives 0.
    segment_max(x; indices: Indices, count: Count) -> Expr => record(x.segment_max(indices.strictly()?, count.0));
    /// The smallest elements of the rows that have the same index. An empty segment gives 0.
    segment_min(x; indices: Indices, count: Count) -> Expr => record(x.segment_min(indices.strictly()?, count.0));
    /// The sums of products along the last axis, without that axis. The operands broadcast.
    vecdot(x, other) -> Expr => record(x.vecdot(other));
    /// One element from each row, without the last axis. There is a label for each row, in row-major order.
    pick(x; labels: Indices) -> Expr => record(x.pick(labels.strictly()?));
    /// Moves `average`, a statistic of the same length, a `share` of the way to this vector, unless an element of that is
    /// not finite. For that the graph is computed when the outermost composed call returns.
    track(x; average: PyRef<'py, Parameter>, share: Number) -> Expr => record(x.track(&average.0, share.0));
    /// The elements at `i` along `axis1` and `i + offset` along `axis2`. Those two axes go, and `i` runs along a
    /// new last one. Matrices of any sizes batch together.
    diagonal(x; offset: isize = 0, axis1: isize = 0, axis2: isize = 1) -> Expr => record(x.diagonal(offset, axis1, axis2));
    /// The lower triangle of each matrix in `[..., m, n]`: zeros above the diagonal that is `k` columns right of
    /// the main one.
    tril(x; k: isize = 0) -> Expr => record(x.tril(k));
    /// The upper triangle: zeros below that diagonal.
    triu(x; k: isize = 0) -> Expr => record(x.triu(k));
    /// Inserts an axis of length 1, so that it is axis number `axis` of the result.
    expand_dims(x; axis: isize) -> Expr => record(x.expand_dims(axis));
}

/// For each label, a row of `classes` zeros with a 1 at that label.
#[pyfunction(signature = (labels, classes), text_signature = "(labels, classes)")]
fn one_hot<'py>(py: Python<'py>, labels: Indices, classes: Count) -> PyResult<Expr> {
    Destination::or_current(py, None)?.record("one_hot", &|cx| Ok(cx.graph.one_hot(labels.strictly()?, classes.0)))
}

/// An array of zeros.
#[pyfunction(signature = (shape), text_signature = "(shape)")]
fn zeros<'py>(py: Python<'py>, shape: Lengths) -> PyResult<Expr> {
    Destination::or_current(py, None)?.record("zeros", &|cx| Ok(cx.graph.zeros(&shape.0)))
}

/// An array of ones.
#[pyfunction(signature = (shape), text_signature = "(shape)")]
fn ones<'py>(py: Python<'py>, shape: Lengths) -> PyResult<Expr> {
    Destination::or_current(py, None)?.record("ones", &|cx| Ok(cx.graph.ones(&shape.0)))
}

/// An array with `value` everywhere.
#[pyfunction(signature = (shape, value), text_signature = "(shape, value)")]
fn full<'py>(py: Python<'py>, shape: Lengths, value: Number) -> PyResult<Expr> {
    Destination::or_current(py, None)?.record("full", &|cx| Ok(cx.graph.full(&shape.0, value.0)))
}

/// Joins expressions along an existing axis. Their other axes must agree.
#[pyfunction(signature = (parts, /, axis=FromLiteral::of(0)), text_signature = "(parts, /, axis=0)")]
fn concat<'py>(py: Python<'py>, parts: Operands<'py>, axis: isize) -> PyResult<Expr> {
    Destination::or_current(py, parts.graph())?.record("concat", &|cx| Ok(cx.graph.concat(cx.exprs(&parts.0)?, axis)))
}

/// Joins expressions of one shape along a new axis, which is axis number `axis` of the result.
#[pyfunction(signature = (parts, /, axis=FromLiteral::of(0)), text_signature = "(parts, /, axis=0)")]
fn stack<'py>(py: Python<'py>, parts: Operands<'py>, axis: isize) -> PyResult<Expr> {
    Destination::or_current(py, parts.graph())?.record("stack", &|cx| Ok(cx.graph.stack(cx.exprs(&parts.0)?, axis)))
}

/// Random numbers, uniform in `[0, 1)`. Unlike dropout and noise, they are drawn in either mode.
#[pyfunction(signature = (shape), text_signature = "(shape)")]
fn random_uniform<'py>(py: Python<'py>, shape: Lengths) -> PyResult<Expr> {
    Destination::or_current(py, None)?.record("random_uniform", &|cx| Ok(cx.graph.random_uniform(&shape.0)))
}

/// Random numbers from the standard normal distribution.
#[pyfunction(signature = (shape), text_signature = "(shape)")]
fn random_normal<'py>(py: Python<'py>, shape: Lengths) -> PyResult<Expr> {
    Destination::or_current(py, None)?.record("random_normal", &|cx| Ok(cx.graph.random_normal(&shape.0)))
}

/// 1 with the given chance, and otherwise 0.
#[pyfunction(signature = (shape, chance), text_signature = "(shape, chance)")]
fn random_bernoulli<'py>(py: Python<'py>, shape: Lengths, chance: Number) -> PyResult<Expr> {
    Destination::or_current(py, None)?.record("random_bernoulli", &|cx| Ok(cx.graph.random_bernoulli(&shape.0, chance.0)))
}

/// `-ln(-ln u)` for uniform `u`. Adding it to scores and taking the largest samples from their softmax.
#[pyfunction(signature = (shape), text_signature = "(shape)")]
fn random_gumbel<'py>(py: Python<'py>, shape: Lengths) -> PyResult<Expr> {
    Destination::or_current(py, None)?.record("random_gumbel", &|cx| Ok(cx.graph.random_gumbel(&shape.0)))
}

/// The factors that `dropout` would apply to this shape: all 1 in an inference graph.
///
/// Multiply by one mask several times, or broadcast it, to drop the same units at every step of a
/// sequence, or whole rows.
#[pyfunction(signature = (shape, rate), text_signature = "(shape, rate)")]
fn dropout_mask<'py>(py: Python<'py>, shape: Lengths, rate: Number) -> PyResult<Expr> {
    Destination::or_current(py, None)?.record("dropout_mask", &|cx| Ok(cx.graph.dropout_mask(&shape.0, rate.0)))
}

#[pymodule(name = "ops", submodule)]
pub(crate) mod ops_module {
    #[pymodule_export]
    use crate::ops::generated::{
        masked,
        stop_gradient,
        scale_gradient,
        with_gradient_of,
        conv1d,
        conv2d,
        max_pool,
        max_pool2d,
        circular_convolution,
        circular_correlation,
        softmax,
        log_softmax,
        masked_log_softmax,
        sample,
        sparsemax,
        sparsemax_loss,
        constrained_softmax,
        hinge_loss,
        one_hot,
        abs,
        sqrt,
        exp,
        expm1,
        log,
        log1p,
        sin,
        cos,
        tan,
        asin,
        acos,
        atan,
        sinh,
        cosh,
        tanh,
        asinh,
        acosh,
        atanh,
        erf,
        lgamma,
        sigmoid,
        relu,
        softplus,
        round,
        floor,
        ceil,
        sign,
        square,
        pow,
        atan2,
        maximum,
        minimum,
        logaddexp,
        clip,
        log_sigmoid,
        silu,
        gelu,
        softsign,
        leaky_relu,
        elu,
        selu,
        zeros,
        ones,
        full,
        astype,
        floor_divide,
        remainder,
        concat,
        stack,
        tensordot,
        bilinear,
        inverse,
        log_abs_det,
        binary_cross_entropy,
        binary_cross_entropy_with_logits,
        huber_loss,
        margin_ranking_loss,
        poisson_loss,
        layer_norm,
        rms_norm,
        l2_norm,
        l2_normalize,
        hardmax,
        top_k,
        k_max_pool,
        argsort,
        sort,
        cross,
        matmul,
        affine,
        gaussian_basis,
        bessel_basis,
        cosine_cutoff,
        polynomial_cutoff,
        random_uniform,
        random_normal,
        random_bernoulli,
        random_gumbel,
        dropout_mask,
        dropout,
        noise,
        swapaxes,
        flatten,
        broadcast_to,
        flip,
        pad,
        windows,
        scatter,
        segment_sum,
        segment_mean,
        segment_max,
        segment_min,
        vecdot,
        pick,
        track,
        diagonal,
        tril,
        triu,
        expand_dims,
    };
    #[pymodule_export]
    use crate::ops::by_hand::{
        attention,
        choose,
        cross_entropy,
        einsum,
        grad,
        arange,
        argmax,
        argmin,
        cumsum,
        deviation,
        logsumexp,
        max,
        mean,
        min,
        prod,
        sum,
        var,
        reshape,
        squeeze,
        take,
        take_along_axis,
        transpose,
        array,
        lookup,
        chunks,
        split,
    };
}
