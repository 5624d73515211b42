# Written by tools/generate.py from the extension. Do not edit.
# mypy: disable-error-code="assignment, misc, override"
# ruff: noqa: E501
from collections.abc import Iterable
from typing import Any, Literal, SupportsIndex

from numpy.typing import DTypeLike

from dyngrad._types import Indices, Operand, Padding, Reduce, Shape

from .core import Expr, Parameter
from .topology import Topology

__all__ = [
    "abs",
    "acos",
    "acosh",
    "affine",
    "arange",
    "argmax",
    "argmin",
    "argsort",
    "array",
    "asin",
    "asinh",
    "astype",
    "atan",
    "atan2",
    "atanh",
    "attention",
    "bessel_basis",
    "bilinear",
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "broadcast_to",
    "ceil",
    "chunks",
    "circular_convolution",
    "circular_correlation",
    "clip",
    "concat",
    "constrained_softmax",
    "conv1d",
    "conv2d",
    "cos",
    "cosh",
    "cosine_cutoff",
    "cross",
    "cross_entropy",
    "cumsum",
    "diagonal",
    "dropout",
    "dropout_mask",
    "einsum",
    "elu",
    "erf",
    "exp",
    "expand_dims",
    "expm1",
    "flatten",
    "flip",
    "floor",
    "floor_divide",
    "full",
    "gaussian_basis",
    "gelu",
    "grad",
    "hardmax",
    "hinge_loss",
    "huber_loss",
    "inverse",
    "k_max_pool",
    "l2_norm",
    "l2_normalize",
    "layer_norm",
    "leaky_relu",
    "lgamma",
    "log",
    "log1p",
    "log_abs_det",
    "log_sigmoid",
    "log_softmax",
    "logaddexp",
    "logsumexp",
    "lookup",
    "margin_ranking_loss",
    "masked",
    "masked_log_softmax",
    "matmul",
    "max",
    "max_pool",
    "max_pool2d",
    "maximum",
    "mean",
    "min",
    "minimum",
    "noise",
    "one_hot",
    "ones",
    "pad",
    "pick",
    "poisson_loss",
    "polynomial_cutoff",
    "pow",
    "prod",
    "random_bernoulli",
    "random_gumbel",
    "random_normal",
    "random_uniform",
    "relu",
    "remainder",
    "reshape",
    "rms_norm",
    "round",
    "sample",
    "scale_gradient",
    "scatter",
    "segment_max",
    "segment_mean",
    "segment_min",
    "segment_sum",
    "selu",
    "sigmoid",
    "sign",
    "silu",
    "sin",
    "sinh",
    "softmax",
    "softplus",
    "softsign",
    "sort",
    "sparsemax",
    "sparsemax_loss",
    "split",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "std",
    "stop_gradient",
    "sum",
    "swapaxes",
    "take",
    "take_along_axis",
    "tan",
    "tanh",
    "tensordot",
    "top_k",
    "track",
    "transpose",
    "tril",
    "triu",
    "var",
    "vecdot",
    "where",
    "windows",
    "with_gradient_of",
    "zeros",
]

def abs(x: Operand, /) -> Expr:
    """`|x|`. Its slope at zero is zero."""

def acos(x: Operand, /) -> Expr:
    """The inverse cosine."""

def acosh(x: Operand, /) -> Expr:
    """The inverse hyperbolic cosine."""

def affine(x: Operand, /, weight: Operand, bias: Operand) -> Expr:
    """`x.matmul(weight) + bias` in one pass, for a matrix or vector of weights. The bias must broadcast to the product's shape."""

def arange(
    start: float, /, stop: float | None = None, step: float | None = None, *, dtype: DTypeLike | None = None
) -> Expr:
    """The numbers from `start` up to but not including `stop`, `step` apart. With one argument they start at 0. They are
    `int32` if all the arguments are integers and else `float32`, unless `dtype` says otherwise.
    """

def argmax(x: Operand, /, axis: SupportsIndex | None = None, *, keepdims: bool = False) -> Expr:
    """The index of the first largest element, of all or along an axis. It has no gradient."""

def argmin(x: Operand, /, axis: SupportsIndex | None = None, *, keepdims: bool = False) -> Expr:
    """The index of the first smallest element, of all or along an axis. It has no gradient."""

def argsort(x: Operand, /, axis: SupportsIndex = -1) -> Expr:
    """The indices that would `sort` an axis. Equal elements keep their order."""

def array(values: Operand, /, dtype: DTypeLike | None = None) -> Expr:
    """An expression with a copy of `values`: anything that NumPy or DLPack can read, or a list of expressions.

    Operations also take those directly. An expression of your own is for using them several times, or for `grad`.
    Data becomes `float32`, unless `dtype` is `"int32"`.
    """

def asin(x: Operand, /) -> Expr:
    """The inverse sine."""

def asinh(x: Operand, /) -> Expr:
    """The inverse hyperbolic sine."""

def astype(x: Operand, /, dtype: DTypeLike) -> Expr:
    """The elements as another type. A float is rounded towards zero, and stops at the ends of the integers' range; NaN
    gives 0. No gradient passes through integers.
    """

def atan(x: Operand, /) -> Expr:
    """The inverse tangent."""

def atan2(x: Operand, /, other: Operand) -> Expr:
    """The angle of the point `(other, x)`, from -π to π: `atan(x / other)` in the right quadrant. At the origin its
    gradient is zero.
    """

def atanh(x: Operand, /) -> Expr:
    """The inverse hyperbolic tangent."""

def attention(
    queries: Operand,
    /,
    keys: Operand,
    values: Operand,
    heads: SupportsIndex = 1,
    *,
    causal: bool = False,
    mask: Operand | None = None,
    bias: Operand | None = None,
    pair_bias: Operand | None = None,
    dropout: float = 0.0,
    key_heads: SupportsIndex | None = None,
    within: Topology | None = None,
) -> Expr:
    """`softmax(q kᵀ / √(d / heads)) v` for each head, side by side. Queries of `[..., m, d]`, keys of `[..., n, d]` and
    values of `[..., n, e]` give `[..., m, e]`. Calls of any lengths batch without padding.

    If `causal`, the queries stand for the last positions, and none sees a later key. A query sees only the keys
    where `mask` is true, and gives zeros if there are none. `bias` is added to the scaled scores. Both broadcast to
    `[..., heads, m, n]`. `pair_bias` is instead a bias of `[..., m, n, heads]`, as a lookup or a layer over pairs
    gives, so that the work behind it batches across lengths too.

    `dropout` drops that share of the weights in training. `key_heads` gives the keys and values fewer heads, each of
    which serves a run of the `heads`. `within` is a batch of graphs whose nodes are the rows, and each then sees
    only its own graph. A `pair_bias` is then `[pairs, heads]`, with each graph's pairs in row-major order.
    """

def bessel_basis(x: Operand, /, count: SupportsIndex, cutoff: float) -> Expr:
    """Expands distances into `count` spherical Bessel functions, along a new last axis (Gasteiger et al., 2020):
    `√(2 / cutoff) sin(nπx / cutoff) / x` for `n` from 1. They are smooth at 0, and zero from `cutoff` on.
    """

def bilinear(x: Operand, /, weight: Operand, other: Operand) -> Expr:
    """`y[k] = Σᵢⱼ x[i] weight[i, j, k] other[j]`, for `[..., m]`, a weight of `[m, n, outputs]` and `[..., n]`.
    The leading axes broadcast.
    """

def binary_cross_entropy(x: Operand, /, targets: Operand) -> Expr:
    """`-t ln p - (1 - t) ln(1 - p)` for probabilities `p` and targets `t`. A term whose factor is zero
    counts as zero, so a certain and right prediction costs nothing.

    For scores, `binary_cross_entropy_with_logits` is safer.
    """

def binary_cross_entropy_with_logits(x: Operand, /, targets: Operand) -> Expr:
    """The binary cross-entropy of `sigmoid(x)` against targets `t`, for any size of `x`:
    `t · softplus(-x) + (1 - t) · softplus(x)`.
    """

def broadcast_to(x: Operand, /, shape: Shape) -> Expr:
    """Repeats the elements to fill `shape`, as an operator would."""

def ceil(x: Operand, /) -> Expr:
    """The whole number at or above `x`. It has no gradient."""

def chunks(x: Operand, /, count: SupportsIndex, axis: SupportsIndex = -1) -> list[Expr]:
    """Splits an axis into `count` equal parts: `i, f, o, u = gates.chunks(4)`."""

def circular_convolution(x: Operand, /, other: Operand) -> Expr:
    """`y[i] = Σⱼ x[j] other[(i - j) mod n]` over the last axis. The operands broadcast."""

def circular_correlation(x: Operand, /, other: Operand) -> Expr:
    """`y[i] = Σⱼ x[j] other[(i + j) mod n]` over the last axis. The operands broadcast."""

def clip(x: Operand, /, low: Operand, high: Operand) -> Expr:
    """`min(max(x, low), high)`"""

def concat(parts: Iterable[Operand], /, axis: SupportsIndex = 0) -> Expr:
    """Joins expressions along an existing axis. Their other axes must agree."""

def constrained_softmax(x: Operand, /, bounds: Operand) -> Expr:
    """The distribution nearest to `softmax(x)` that stays within upper `bounds` (Martins and Kreutzer, 2017):
    `min(exp(x) / Z, bounds)`, with the `Z` that makes it sum to 1. If the bounds sum to less, it is the bounds.
    """

def conv1d(x: Operand, /, filter: Operand, step: SupportsIndex = 1, padding: Padding = "valid") -> Expr:
    """Slides a filter of `[size, channels, outputs]` along `[..., length, channels]`:
    `y[t] = Σᵢ x[step · t + i] filter[i]`. Sequences of any lengths batch together. The `padding` is
    "valid" for none, or "same" for zeros on both sides.
    """

def conv2d(x: Operand, /, filter: Operand, step: Shape = 1, padding: Padding = "valid") -> Expr:
    """`conv1d` in two dimensions, for a filter of `[height, width, channels, outputs]` and images of
    `[..., height, width, channels]`.
    """

def cos(x: Operand, /) -> Expr:
    """The cosine, of radians."""

def cosh(x: Operand, /) -> Expr:
    """The hyperbolic cosine."""

def cosine_cutoff(x: Operand, /, cutoff: float) -> Expr:
    """Falls smoothly from 1 at a distance of 0 to zero from `cutoff` on (Behler and Parrinello, 2007):
    `(cos(πx / cutoff) + 1) / 2`.
    """

def cross(x: Operand, /, other: Operand, *, axis: SupportsIndex = -1) -> Expr:
    """The cross product of vectors of three elements, which lie along `axis` of both operands and of the result.
    The other axes broadcast.
    """

def cross_entropy(
    x: Operand,
    /,
    labels: Indices | Operand,
    *,
    weight: Operand | None = None,
    ignore_index: SupportsIndex | None = None,
    label_smoothing: float = 0.0,
    reduction: Literal["none", "sum", "mean"] = "none",
) -> Expr:
    """`-log_softmax(x)[label]` for each row of scores, without the last axis.

    Scores of `[classes]` take one label and give a scalar. Scores of `[..., classes]` take a label for each row, in
    row-major order, or else probabilities of the same shape.

    The keywords are PyTorch's. Rows whose label is `ignore_index` get no loss and no gradient, `weight` has a factor
    for each class, and `label_smoothing` spreads that share of each target evenly over the classes.

    `reduction="mean"` divides the sum of the losses by the weights of the labels that are not ignored, and gives 0 if
    there are none. `mean()` of the result would instead count every row.
    """

def cumsum(x: Operand, /, axis: SupportsIndex | None = None) -> Expr:
    """The running sums, of all elements or along an axis."""

def diagonal(x: Operand, /, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1) -> Expr:
    """The elements at `i` along `axis1` and `i + offset` along `axis2`. Those two axes go, and `i` runs along a
    new last one. Matrices of any sizes batch together.
    """

def dropout(x: Operand, /, rate: float) -> Expr:
    """In a training graph, zeroes each element with probability `rate` and divides the others by
    `1 - rate`. In an inference graph, does nothing.

    The draws depend only on the graph's seed and on how many random operations came before.
    """

def dropout_mask(shape: Shape, rate: float) -> Expr:
    """The factors that `dropout` would apply to this shape: all 1 in an inference graph.

    Multiply by one mask several times, or broadcast it, to drop the same units at every step of a
    sequence, or whole rows.
    """

def einsum(subscripts: str, /, *operands: Operand) -> Expr:
    """A sum of products, as in NumPy: `einsum("ij,jk->ik", a, b)` is the matrix product. Each operand has a letter for each
    axis, and the letters that are not after `->` are summed over. Without `->`, the result has those that come once, in
    alphabetical order.

    A letter that repeats within an operand takes a diagonal, `...` stands for any further axes, and axes of length 1
    broadcast. The operands are multiplied in pairs, the cheapest first, and calls batch as those products do.
    """

def elu(x: Operand, /, alpha: float = 1.0) -> Expr:
    """`x` where it is positive, and `alpha · (eˣ - 1)` elsewhere."""

def erf(x: Operand, /) -> Expr:
    """The error function, within 10⁻⁶."""

def exp(x: Operand, /) -> Expr:
    """`eˣ`"""

def expand_dims(x: Operand, /, axis: SupportsIndex) -> Expr:
    """Inserts an axis of length 1, so that it is axis number `axis` of the result."""

def expm1(x: Operand, /) -> Expr:
    """`eˣ - 1`, accurate near zero."""

def flatten(x: Operand, /) -> Expr:
    """All the elements along one axis."""

def flip(x: Operand, /, axis: SupportsIndex) -> Expr:
    """Reverses one axis."""

def floor(x: Operand, /) -> Expr:
    """The whole number at or below `x`. It has no gradient."""

def floor_divide(x: Operand, /, other: Operand) -> Expr:
    """The quotient rounded down, which is Python's `//`. As in NumPy, an integer over the integer 0 gives 0."""

def full(shape: Shape, value: float) -> Expr:
    """An array with `value` everywhere."""

def gaussian_basis(x: Operand, /, count: SupportsIndex, cutoff: float) -> Expr:
    """Expands distances into `count` Gaussians, along a new last axis (Schütt et al., 2017): `exp(-(x - μₙ)² / 2σ²)`.
    The centres `μₙ` go from 0 to `cutoff`, and are `σ` apart.
    """

def gelu(x: Operand, /) -> Expr:
    """`x · Φ(x)`, where `Φ` is the standard normal distribution function."""

def grad(y: Operand, x: Any) -> Any:
    """The gradient of the single element `y` at `x`, as an expression: a loss can depend on it, and it can be differentiated again.

    `x` is an expression or a parameter. A list, tuple or dict of them gives the same of gradients, which share their work. A
    gradient is zero where `y` does not depend on `x`. The parameters' `grad` stays as it is.
    """

def hardmax(x: Operand, /) -> Expr:
    """1 at each row's `argmax`, and 0 elsewhere. It has no gradient."""

def hinge_loss(x: Operand, /, labels: Indices, margin: float = 1.0) -> Expr:
    """`Σ max(0, margin - x[label] + x[other])` over the other classes, without the last axis. It takes
    labels as `cross_entropy` does.
    """

def huber_loss(x: Operand, /, targets: Operand, delta: float = 1.0) -> Expr:
    """With `d = |x - t|`: `d² / 2` up to `delta`, and `delta · (d - delta / 2)` beyond it."""

def inverse(x: Operand, /) -> Expr:
    """The inverse of each matrix in `[..., n, n]`, computed in `f64`. Where elimination meets a pivot of zero, it is NaN."""

def k_max_pool(x: Operand, /, count: SupportsIndex, axis: SupportsIndex = -2) -> Expr:
    """The `count` largest elements along an axis, in the order that they had (Kalchbrenner et al., 2014)."""

def l2_norm(x: Operand, /) -> Expr:
    """`√(Σ x²)` over the last axis, without that axis. Its gradient at zero is zero."""

def l2_normalize(x: Operand, /, epsilon: float = 1e-12) -> Expr:
    """`x / √(Σ x² + epsilon)` over the last axis: rows of length 1."""

def layer_norm(x: Operand, /, epsilon: float = 1e-05) -> Expr:
    """`(x - mean) / √(variance + epsilon)` over the last axis, with the population's variance.

    `LayerNorm` follows it with a gain and a bias.
    """

def leaky_relu(x: Operand, /, slope: float = 0.01) -> Expr:
    """`x` where it is positive, and `slope · x` elsewhere."""

def lgamma(x: Operand, /) -> Expr:
    """`ln |Γ(x)|`"""

def log(x: Operand, /) -> Expr:
    """The natural logarithm."""

def log1p(x: Operand, /) -> Expr:
    """`ln(1 + x)`, accurate near zero."""

def log_abs_det(x: Operand, /) -> Expr:
    """`ln |det x|` for each matrix in `[..., n, n]`, without those two axes."""

def log_sigmoid(x: Operand, /) -> Expr:
    """`ln sigmoid(x)`, without underflow."""

def log_softmax(x: Operand, /, axis: SupportsIndex = -1) -> Expr:
    """`x - ln Σ exp(x)` along an axis."""

def logaddexp(x: Operand, /, other: Operand) -> Expr:
    """`ln(eˣ + eʸ)` for each pair of elements, without overflow. An infinite operand gives the larger one, as in
    NumPy. A tie shares the gradient evenly.
    """

def logsumexp(x: Operand, /, axis: SupportsIndex = -1, *, keepdims: bool = False) -> Expr:
    """`log Σ exp(x)` along an axis."""

def lookup(table: Parameter, /, ids: Indices) -> Expr:
    """Entries of a parameter, such as word vectors. Unlike `table[ids]`, it refuses negative ids."""

def margin_ranking_loss(x: Operand, /, other: Operand, margin: float = 1.0) -> Expr:
    """`max(0, margin - x + other)`: the cost of `x` not beating `other` by the margin. One of the two may be
    repeated to fit the other, but not both.
    """

def masked(x: Operand, /, mask: Operand) -> Expr:
    """`x` where `mask` is not zero, and 0 elsewhere. Unlike a product, it also hides NaN and
    infinity, from the value and from the gradient; so it suits the losses of padding.
    """

def masked_log_softmax(x: Operand, /, allowed: Operand) -> Expr:
    """`log_softmax` among the classes where `allowed` is not zero. The others get `-inf`."""

def matmul(x: Operand, /, other: Operand) -> Expr:
    """The matrix product, as in NumPy: `[..., k]` times `[k, n]` gives `[..., n]`, and times `[k]` gives
    `[...]`. A right operand with more axes is a stack of matrices, and the two stacks broadcast.
    """

def max(x: Operand, /, axis: Shape | None = None, *, keepdims: bool = False) -> Expr:
    """The largest element, of all or along some axes. NaN wins, and the first of equals gets the gradient."""

def max_pool(
    x: Operand,
    /,
    size: SupportsIndex,
    axis: SupportsIndex = -2,
    step: SupportsIndex | None = None,
    padding: Padding = "valid",
) -> Expr:
    """The largest element of every `step`th window of `size` along an axis. Padding is never the largest. If
    `step` is `size`, the windows do not overlap.
    """

def max_pool2d(x: Operand, /, size: Shape, step: Shape | None = None, padding: Padding = "valid") -> Expr:
    """`max_pool` over the height and width of `[..., height, width, channels]`."""

def maximum(x: Operand, /, other: Operand) -> Expr:
    """The larger of each pair of elements, or NaN if either is. A tie shares the gradient evenly."""

def mean(x: Operand, /, axis: Shape | None = None, *, keepdims: bool = False) -> Expr:
    """The mean of all elements, or along some axes. It takes what `sum` does."""

def min(x: Operand, /, axis: Shape | None = None, *, keepdims: bool = False) -> Expr:
    """The smallest element, of all or along some axes."""

def minimum(x: Operand, /, other: Operand) -> Expr:
    """The smaller of each pair of elements, or NaN if either is. A tie shares the gradient evenly."""

def noise(x: Operand, /, deviation: float) -> Expr:
    """In a training graph, adds normal noise with this standard deviation. In an inference graph, does nothing."""

def one_hot(labels: Indices, classes: SupportsIndex) -> Expr:
    """For each label, a row of `classes` zeros with a 1 at that label."""

def ones(shape: Shape) -> Expr:
    """An array of ones."""

def pad(x: Operand, /, before: SupportsIndex, after: SupportsIndex, axis: SupportsIndex, value: float = 0.0) -> Expr:
    """Adds so many entries of `value` before and after one axis."""

def pick(x: Operand, /, labels: Indices) -> Expr:
    """One element from each row, without the last axis. There is a label for each row, in row-major order."""

def poisson_loss(x: Operand, /, counts: Operand) -> Expr:
    """`eˣ - k x + ln k!`: the negative log-likelihood of counts `k` under a Poisson rate of `eˣ`."""

def polynomial_cutoff(x: Operand, /, cutoff: float, exponent: SupportsIndex = 6) -> Expr:
    """As `cosine_cutoff`, but its second derivative also reaches zero (Gasteiger et al., 2020).
    With `t = x / cutoff` and the `exponent` `p`, it is `1 - (p + 1)(p + 2) tᵖ / 2 + p (p + 2) tᵖ⁺¹ - p (p + 1) tᵖ⁺² / 2`.
    """

def pow(x: Operand, /, exponent: Operand) -> Expr:
    """`xʸ`. A negative `x` needs a whole exponent, and gives that no gradient."""

def prod(x: Operand, /, axis: Shape | None = None, *, keepdims: bool = False) -> Expr:
    """The product of all elements, or along some axes. The gradient is right with zeros too."""

def random_bernoulli(shape: Shape, chance: float) -> Expr:
    """1 with the given chance, and otherwise 0."""

def random_gumbel(shape: Shape) -> Expr:
    """`-ln(-ln u)` for uniform `u`. Adding it to scores and taking the largest samples from their softmax."""

def random_normal(shape: Shape) -> Expr:
    """Random numbers from the standard normal distribution."""

def random_uniform(shape: Shape) -> Expr:
    """Random numbers, uniform in `[0, 1)`. Unlike dropout and noise, they are drawn in either mode."""

def relu(x: Operand, /) -> Expr:
    """`max(x, 0)`. Its slope at zero is zero."""

def remainder(x: Operand, /, other: Operand) -> Expr:
    """`x - floor_divide(x, y) · y`, which is Python's `%` and has the sign of `y`. An integer over the integer 0 leaves 0."""

def reshape(x: Operand, /, shape: Shape) -> Expr:
    """The same elements in another shape, of which one length may be -1."""

def rms_norm(x: Operand, /, epsilon: float = 1e-05) -> Expr:
    """`x / √(mean(x²) + epsilon)` over the last axis."""

def round(x: Operand, /) -> Expr:
    """The nearest whole number, or the even one on a tie. It has no gradient."""

def sample(x: Operand, /) -> Expr:
    """For each row of scores, the index of a class drawn from their softmax, without the last axis."""

def scale_gradient(x: Operand, /, factor: float) -> Expr:
    """The same value, whose gradient is multiplied by `factor` on its way back. -1 reverses it."""

def scatter(x: Operand, /, indices: Indices, count: SupportsIndex, reduce: Reduce = "sum") -> Expr:
    """Reduces the rows that have the same index: `[n, ...]` and `n` indices below `count` give `[count, ...]`. The
    indices may come in any order, and may be computed. A row of the result that gets none is 0, or 1 for a
    product. Calls with any `n` and `count` batch together.
    """

def segment_max(x: Operand, /, indices: Indices, count: SupportsIndex) -> Expr:
    """The largest elements of the rows that have the same index. NaN wins, the first of equals gets the gradient,
    and an empty segment gives 0.
    """

def segment_mean(x: Operand, /, indices: Indices, count: SupportsIndex) -> Expr:
    """The mean of the rows that have the same index. An empty segment gives 0."""

def segment_min(x: Operand, /, indices: Indices, count: SupportsIndex) -> Expr:
    """The smallest elements of the rows that have the same index. An empty segment gives 0."""

def segment_sum(x: Operand, /, indices: Indices, count: SupportsIndex) -> Expr:
    """Adds up the rows that have the same index, as `scatter` does. An empty segment gives 0."""

def selu(x: Operand, /) -> Expr:
    """`1.0507 · elu(x, 1.6733)`, the self-normalising unit."""

def sigmoid(x: Operand, /) -> Expr:
    """`1 / (1 + e⁻ˣ)`"""

def sign(x: Operand, /) -> Expr:
    """-1, 0 or 1, as `x` is negative, zero or positive, and NaN for NaN. It has no gradient."""

def silu(x: Operand, /) -> Expr:
    """`x · sigmoid(x)`"""

def sin(x: Operand, /) -> Expr:
    """The sine, of radians."""

def sinh(x: Operand, /) -> Expr:
    """The hyperbolic sine."""

def softmax(x: Operand, /, axis: SupportsIndex = -1) -> Expr:
    """`exp(x) / Σ exp(x)` along an axis. Large scores and `-inf` are safe. Along an axis that is not the last, all
    lengths batch together.
    """

def softplus(x: Operand, /) -> Expr:
    """`ln(1 + eˣ)`, without overflow."""

def softsign(x: Operand, /) -> Expr:
    """`x / (1 + |x|)`"""

def sort(x: Operand, /, axis: SupportsIndex = -1) -> Expr:
    """The elements along an axis, smallest first. NaN comes before all numbers."""

def sparsemax(x: Operand, /) -> Expr:
    """The distribution nearest to each row (Martins and Astudillo, 2016): `max(x - τ, 0)`, with the `τ` that
    makes it sum to 1.
    """

def sparsemax_loss(x: Operand, /, targets: Operand) -> Expr:
    """The loss whose gradient is `p - q`, for `p = sparsemax(x)` and target distributions `q`, without
    the last axis: `(p - q) · x + (|q|² - |p|²) / 2`.
    """

def split(x: Operand, /, indices_or_sections: Shape, axis: SupportsIndex = 0) -> list[Expr]:
    """As in NumPy: splits an axis into a number of equal parts, or before each of a list of indices."""

def sqrt(x: Operand, /) -> Expr:
    """`√x`"""

def square(x: Operand, /) -> Expr:
    """`x²`"""

def squeeze(x: Operand, /, axis: SupportsIndex | None = None) -> Expr:
    """Removes an axis of length 1, or all of them."""

def stack(parts: Iterable[Operand], /, axis: SupportsIndex = 0) -> Expr:
    """Joins expressions of one shape along a new axis, which is axis number `axis` of the result."""

def std(x: Operand, /, axis: Shape | None = None, *, keepdims: bool = False) -> Expr:
    """The population's standard deviation, of all elements or along some axes."""

def stop_gradient(x: Operand, /) -> Expr:
    """The same value, through which no gradient flows."""

def sum(x: Operand, /, axis: Shape | None = None, *, keepdims: bool = False) -> Expr:
    """The sum of all elements, or along some axes. `x` may be a list or generator of expressions: `axis=0` adds them
    to each other, and no axis adds up all their elements.
    """

def swapaxes(x: Operand, /, first: SupportsIndex, second: SupportsIndex) -> Expr:
    """Exchanges two axes."""

def take(x: Operand, /, indices: Indices, axis: SupportsIndex | None = None) -> Expr:
    """The listed entries of one axis, or of the flattened array."""

def take_along_axis(x: Operand, /, indices: Operand, axis: SupportsIndex = -1) -> Expr:
    """As in NumPy: for each element of `indices`, the element at that index along `axis` and at the same place otherwise."""

def tan(x: Operand, /) -> Expr:
    """The tangent, of radians."""

def tanh(x: Operand, /) -> Expr:
    """The hyperbolic tangent."""

def tensordot(x: Operand, /, other: Operand, axes: SupportsIndex = 2) -> Expr:
    """Sums products over the last `axes` axes of `x` and the first `axes` of `other`, which must agree.
    With none it is the outer product.
    """

def top_k(x: Operand, /, count: SupportsIndex, axis: SupportsIndex = -1) -> tuple[Expr, Expr]:
    """The `count` largest elements along an axis, largest first, and their indices."""

def track(x: Operand, /, average: Parameter, share: float) -> Expr:
    """Moves `average`, a statistic of the same length, a `share` of the way to this vector, unless an element of that is
    not finite. For that the graph is computed when the outermost composed call returns.
    """

def transpose(x: Operand, /, axes: Shape | None = None) -> Expr:
    """Puts the axes in the order given, or reverses them."""

def tril(x: Operand, /, k: SupportsIndex = 0) -> Expr:
    """The lower triangle of each matrix in `[..., m, n]`: zeros above the diagonal that is `k` columns right of
    the main one.
    """

def triu(x: Operand, /, k: SupportsIndex = 0) -> Expr:
    """The upper triangle: zeros below that diagonal."""

def var(x: Operand, /, axis: Shape | None = None, *, keepdims: bool = False) -> Expr:
    """The population's variance, of all elements or along some axes."""

def vecdot(x: Operand, /, other: Operand) -> Expr:
    """The sums of products along the last axis, without that axis. The operands broadcast."""

def where(condition: Operand, yes: Operand, no: Operand) -> Expr:
    """`yes` where `condition` is not zero, and `no` elsewhere."""

def windows(x: Operand, /, size: SupportsIndex, axis: SupportsIndex, step: SupportsIndex = 1) -> Expr:
    """Every `step`th window of `size` entries along an axis. A new axis after that one runs through each
    window, so `[n, d]` gives `[(n - size) / step + 1, size, d]` for axis 0. An empty axis has no windows.
    """

def with_gradient_of(x: Operand, /, other: Operand) -> Expr:
    """The value of `x`, whose gradient goes unchanged to `other` instead. The shapes must agree.

    `x.round().with_gradient_of(x)` is the straight-through estimator.
    """

def zeros(shape: Shape) -> Expr:
    """An array of zeros."""
