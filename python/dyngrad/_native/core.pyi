# Written by tools/generate.py from the extension. Do not edit.
# mypy: disable-error-code="assignment, misc, override"
# ruff: noqa: E501
from collections.abc import Callable, Iterable, Iterator, Sequence
from os import PathLike
from typing import Any, Final, Literal, Never, Self, SupportsFloat, SupportsIndex, final, overload

from _typeshed import Incomplete
from numpy import ufunc
from numpy.typing import DTypeLike, NDArray
from typing_extensions import disjoint_base

from dyngrad._types import (
    FloatArray,
    IdArray,
    Ids,
    Indices,
    Key,
    Operand,
    Padding,
    Reduce,
    Shape,
)

from .topology import Topology

__all__ = [
    "CellBase",
    "Expr",
    "Graph",
    "Level",
    "LoadedModel",
    "Messages",
    "Parameter",
    "ProfileEntry",
    "Profiler",
    "SparseMatrix",
    "Substitution",
    "apply",
    "call_composed",
    "call_side_by_side",
    "choose_as_loss",
    "device_name",
    "gradient_if_any",
    "intercept_functions",
    "is_trained",
    "map_together",
    "note_conversion",
    "read_mask",
    "scan",
    "seed",
    "set_device",
    "set_thread_count",
    "trained_input",
]

@disjoint_base
class CellBase:
    """The part of a cell that runs at each call."""

    def __call__(self, /, *args: Any, **keywords: Any) -> Any: ...
    def __get__(self, owner: Any, _owner_type: Any = None, /) -> Any: ...
    def __new__(cls, function: Callable[..., object], state: Sequence[bool], binds: bool) -> Self: ...

@disjoint_base
class Expr:
    """An array of `float32` or `int32` in a graph, with NumPy's shapes, operators and indexing.

    Making one only records an operation. Its value is computed, with all others so far, when it is first read.
    """

    @property
    def T(self, /) -> Expr:
        """The array with its axes reversed."""

    def __abs__(self, /) -> Expr: ...
    def __add__(self, other: Operand, /) -> Expr: ...
    def __and__(self, other: Operand, /) -> Expr: ...
    def __array__(self, /, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]: ...
    def __array_ufunc__(self, ufunc: ufunc, method: str, /, *args: Any, **keywords: Any) -> Any: ...
    def __bool__(self, /) -> bool: ...
    def __dlpack__(self, /, **options: Any) -> Any:
        """A parameter is copied, because most consumers would write to memory that they are only lent."""

    def __dlpack_device__(self, /) -> tuple[int, int]:
        """DLPack's numbers for the first CPU."""

    def __eq__(self, other: Operand, /) -> Expr: ...
    def __float__(self, /) -> float: ...
    def __floordiv__(self, other: Operand, /) -> Expr: ...
    def __format__(self, /, format_spec: str) -> str: ...
    def __ge__(self, other: Operand, /) -> Expr: ...
    def __gt__(self, other: Operand, /) -> Expr: ...
    def __hash__(self, /) -> int: ...
    def __index__(self, /) -> int:
        """So that the result of `argmax` can index a list."""

    def __invert__(self, /) -> Expr: ...
    def __le__(self, other: Operand, /) -> Expr: ...
    def __len__(self, /) -> int: ...
    def __lt__(self, other: Operand, /) -> Expr: ...
    def __matmul__(self, other: Operand, /) -> Expr: ...
    def __mod__(self, other: Operand, /) -> Expr: ...
    def __mul__(self, other: Operand, /) -> Expr: ...
    def __ne__(self, other: Operand, /) -> Expr: ...
    def __neg__(self, /) -> Expr: ...
    def __or__(self, other: Operand, /) -> Expr: ...
    def __pos__(self, /) -> Expr: ...
    def __radd__(self, other: Operand, /) -> Expr: ...
    def __rand__(self, other: Operand, /) -> Expr: ...
    def __rfloordiv__(self, other: Operand, /) -> Expr: ...
    def __rmatmul__(self, other: Operand, /) -> Expr: ...
    def __rmod__(self, other: Operand, /) -> Expr: ...
    def __rmul__(self, other: Operand, /) -> Expr: ...
    def __ror__(self, other: Operand, /) -> Expr: ...
    def __rsub__(self, other: Operand, /) -> Expr: ...
    def __rtruediv__(self, other: Operand, /) -> Expr: ...
    def __sub__(self, other: Operand, /) -> Expr: ...
    def __truediv__(self, other: Operand, /) -> Expr: ...
    def abs(self, /) -> Expr:
        """`|x|`. Its slope at zero is zero."""

    def acos(self, /) -> Expr:
        """The inverse cosine."""

    def acosh(self, /) -> Expr:
        """The inverse hyperbolic cosine."""

    def affine(self, /, weight: Operand, bias: Operand) -> Expr:
        """`x.matmul(weight) + bias` in one pass, for a matrix or vector of weights. The bias must broadcast to the product's shape."""

    def argmax(self, /, axis: SupportsIndex | None = None, *, keepdims: bool = False) -> Expr:
        """The index of the first largest element, of all or along an axis. It has no gradient."""

    def argmin(self, /, axis: SupportsIndex | None = None, *, keepdims: bool = False) -> Expr:
        """The index of the first smallest element, of all or along an axis. It has no gradient."""

    def argsort(self, /, axis: SupportsIndex = -1) -> Expr:
        """The indices that would `sort` an axis. Equal elements keep their order."""

    def asin(self, /) -> Expr:
        """The inverse sine."""

    def asinh(self, /) -> Expr:
        """The inverse hyperbolic sine."""

    def astype(self, /, dtype: DTypeLike) -> Expr:
        """The elements as another type. A float is rounded towards zero, and stops at the ends of the integers' range; NaN
        gives 0. No gradient passes through integers.
        """

    def atan(self, /) -> Expr:
        """The inverse tangent."""

    def atan2(self, /, other: Operand) -> Expr:
        """The angle of the point `(other, x)`, from -π to π: `atan(x / other)` in the right quadrant. At the origin its
        gradient is zero.
        """

    def atanh(self, /) -> Expr:
        """The inverse hyperbolic tangent."""

    def attention(
        self,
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

    def backward(self, /) -> None:
        """Adds the gradient of this single element to every parameter that it depends on."""

    def bessel_basis(self, /, count: SupportsIndex, cutoff: float) -> Expr:
        """Expands distances into `count` spherical Bessel functions, along a new last axis (Gasteiger et al., 2020):
        `√(2 / cutoff) sin(nπx / cutoff) / x` for `n` from 1. They are smooth at 0, and zero from `cutoff` on.
        """

    def bilinear(self, /, weight: Operand, other: Operand) -> Expr:
        """`y[k] = Σᵢⱼ x[i] weight[i, j, k] other[j]`, for `[..., m]`, a weight of `[m, n, outputs]` and `[..., n]`.
        The leading axes broadcast.
        """

    def binary_cross_entropy(self, /, targets: Operand) -> Expr:
        """`-t ln p - (1 - t) ln(1 - p)` for probabilities `p` and targets `t`. A term whose factor is zero
        counts as zero, so a certain and right prediction costs nothing.

        For scores, `binary_cross_entropy_with_logits` is safer.
        """

    def binary_cross_entropy_with_logits(self, /, targets: Operand) -> Expr:
        """The binary cross-entropy of `sigmoid(x)` against targets `t`, for any size of `x`:
        `t · softplus(-x) + (1 - t) · softplus(x)`.
        """

    def broadcast_to(self, /, shape: Shape) -> Expr:
        """Repeats the elements to fill `shape`, as an operator would."""

    def ceil(self, /) -> Expr:
        """The whole number at or above `x`. It has no gradient."""

    def chunks(self, /, count: SupportsIndex, axis: SupportsIndex = -1) -> list[Expr]:
        """Splits an axis into `count` equal parts: `i, f, o, u = gates.chunks(4)`."""

    def circular_convolution(self, /, other: Operand) -> Expr:
        """`y[i] = Σⱼ x[j] other[(i - j) mod n]` over the last axis. The operands broadcast."""

    def circular_correlation(self, /, other: Operand) -> Expr:
        """`y[i] = Σⱼ x[j] other[(i + j) mod n]` over the last axis. The operands broadcast."""

    def clip(self, /, low: Operand, high: Operand) -> Expr:
        """`min(max(x, low), high)`"""

    def constrained_softmax(self, /, bounds: Operand) -> Expr:
        """The distribution nearest to `softmax(x)` that stays within upper `bounds` (Martins and Kreutzer, 2017):
        `min(exp(x) / Z, bounds)`, with the `Z` that makes it sum to 1. If the bounds sum to less, it is the bounds.
        """

    def conv1d(self, /, filter: Operand, step: SupportsIndex = 1, padding: Padding = "valid") -> Expr:
        """Slides a filter of `[size, channels, outputs]` along `[..., length, channels]`:
        `y[t] = Σᵢ x[step · t + i] filter[i]`. Sequences of any lengths batch together. The `padding` is
        "valid" for none, or "same" for zeros on both sides.
        """

    def conv2d(self, /, filter: Operand, step: Shape = 1, padding: Padding = "valid") -> Expr:
        """`conv1d` in two dimensions, for a filter of `[height, width, channels, outputs]` and images of
        `[..., height, width, channels]`.
        """

    def cos(self, /) -> Expr:
        """The cosine, of radians."""

    def cosh(self, /) -> Expr:
        """The hyperbolic cosine."""

    def cosine_cutoff(self, /, cutoff: float) -> Expr:
        """Falls smoothly from 1 at a distance of 0 to zero from `cutoff` on (Behler and Parrinello, 2007):
        `(cos(πx / cutoff) + 1) / 2`.
        """

    def cross(self, /, other: Operand, *, axis: SupportsIndex = -1) -> Expr:
        """The cross product of vectors of three elements, which lie along `axis` of both operands and of the result.
        The other axes broadcast.
        """

    def cross_entropy(
        self,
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

    def cumsum(self, /, axis: SupportsIndex | None = None) -> Expr:
        """The running sums, of all elements or along an axis."""

    def diagonal(self, /, offset: SupportsIndex = 0, axis1: SupportsIndex = 0, axis2: SupportsIndex = 1) -> Expr:
        """The elements at `i` along `axis1` and `i + offset` along `axis2`. Those two axes go, and `i` runs along a
        new last one. Matrices of any sizes batch together.
        """

    def dropout(self, /, rate: float) -> Expr:
        """In a training graph, zeroes each element with probability `rate` and divides the others by
        `1 - rate`. In an inference graph, does nothing.

        The draws depend only on the graph's seed and on how many random operations came before.
        """

    @property
    def dtype(self, /) -> Incomplete:
        """The type of the elements: NumPy's `float32`, or `int32` for indices such as those of `argmax`."""

    def elu(self, /, alpha: float = 1.0) -> Expr:
        """`x` where it is positive, and `alpha · (eˣ - 1)` elsewhere."""

    def erf(self, /) -> Expr:
        """The error function, within 10⁻⁶."""

    def exp(self, /) -> Expr:
        """`eˣ`"""

    def expand_dims(self, /, axis: SupportsIndex) -> Expr:
        """Inserts an axis of length 1, so that it is axis number `axis` of the result."""

    def expm1(self, /) -> Expr:
        """`eˣ - 1`, accurate near zero."""

    def flatten(self, /) -> Expr:
        """All the elements along one axis."""

    def flip(self, /, axis: SupportsIndex) -> Expr:
        """Reverses one axis."""

    def floor(self, /) -> Expr:
        """The whole number at or below `x`. It has no gradient."""

    def floor_divide(self, /, other: Operand) -> Expr:
        """The quotient rounded down, which is Python's `//`. As in NumPy, an integer over the integer 0 gives 0."""

    def gaussian_basis(self, /, count: SupportsIndex, cutoff: float) -> Expr:
        """Expands distances into `count` Gaussians, along a new last axis (Schütt et al., 2017): `exp(-(x - μₙ)² / 2σ²)`.
        The centres `μₙ` go from 0 to `cutoff`, and are `σ` apart.
        """

    def gelu(self, /) -> Expr:
        """`x · Φ(x)`, where `Φ` is the standard normal distribution function."""

    @property
    def grad(self, /) -> FloatArray:
        """The gradient here of the last loss that `backward` was called on. A parameter's is the sum since the last step."""

    def hardmax(self, /) -> Expr:
        """1 at each row's `argmax`, and 0 elsewhere. It has no gradient."""

    def hinge_loss(self, /, labels: Indices, margin: float = 1.0) -> Expr:
        """`Σ max(0, margin - x[label] + x[other])` over the other classes, without the last axis. It takes
        labels as `cross_entropy` does.
        """

    def huber_loss(self, /, targets: Operand, delta: float = 1.0) -> Expr:
        """With `d = |x - t|`: `d² / 2` up to `delta`, and `delta · (d - delta / 2)` beyond it."""

    def inverse(self, /) -> Expr:
        """The inverse of each matrix in `[..., n, n]`, computed in `f64`. Where elimination meets a pivot of zero, it is NaN."""

    def item(self, /) -> Any:
        """The value of the only element, as a `float` or an `int`."""

    def k_max_pool(self, /, count: SupportsIndex, axis: SupportsIndex = -2) -> Expr:
        """The `count` largest elements along an axis, in the order that they had (Kalchbrenner et al., 2014)."""

    def l2_norm(self, /) -> Expr:
        """`√(Σ x²)` over the last axis, without that axis. Its gradient at zero is zero."""

    def l2_normalize(self, /, epsilon: float = 1e-12) -> Expr:
        """`x / √(Σ x² + epsilon)` over the last axis: rows of length 1."""

    def layer_norm(self, /, epsilon: float = 1e-05) -> Expr:
        """`(x - mean) / √(variance + epsilon)` over the last axis, with the population's variance.

        `LayerNorm` follows it with a gain and a bias.
        """

    def leaky_relu(self, /, slope: float = 0.01) -> Expr:
        """`x` where it is positive, and `slope · x` elsewhere."""

    def lgamma(self, /) -> Expr:
        """`ln |Γ(x)|`"""

    def log(self, /) -> Expr:
        """The natural logarithm."""

    def log1p(self, /) -> Expr:
        """`ln(1 + x)`, accurate near zero."""

    def log_abs_det(self, /) -> Expr:
        """`ln |det x|` for each matrix in `[..., n, n]`, without those two axes."""

    def log_sigmoid(self, /) -> Expr:
        """`ln sigmoid(x)`, without underflow."""

    def log_softmax(self, /, axis: SupportsIndex = -1) -> Expr:
        """`x - ln Σ exp(x)` along an axis."""

    def logaddexp(self, /, other: Operand) -> Expr:
        """`ln(eˣ + eʸ)` for each pair of elements, without overflow. An infinite operand gives the larger one, as in
        NumPy. A tie shares the gradient evenly.
        """

    def logsumexp(self, /, axis: SupportsIndex = -1, *, keepdims: bool = False) -> Expr:
        """`log Σ exp(x)` along an axis."""

    @property
    def mT(self, /) -> Expr:
        """The array with its last two axes swapped."""

    def margin_ranking_loss(self, /, other: Operand, margin: float = 1.0) -> Expr:
        """`max(0, margin - x + other)`: the cost of `x` not beating `other` by the margin. One of the two may be
        repeated to fit the other, but not both.
        """

    def masked(self, /, mask: Operand) -> Expr:
        """`x` where `mask` is not zero, and 0 elsewhere. Unlike a product, it also hides NaN and
        infinity, from the value and from the gradient; so it suits the losses of padding.
        """

    def masked_log_softmax(self, /, allowed: Operand) -> Expr:
        """`log_softmax` among the classes where `allowed` is not zero. The others get `-inf`."""

    def matmul(self, /, other: Operand) -> Expr:
        """The matrix product, as in NumPy: `[..., k]` times `[k, n]` gives `[..., n]`, and times `[k]` gives
        `[...]`. A right operand with more axes is a stack of matrices, and the two stacks broadcast.
        """

    def max(self, /, axis: Shape | None = None, *, keepdims: bool = False) -> Expr:
        """The largest element, of all or along some axes. NaN wins, and the first of equals gets the gradient."""

    def max_pool(
        self,
        /,
        size: SupportsIndex,
        axis: SupportsIndex = -2,
        step: SupportsIndex | None = None,
        padding: Padding = "valid",
    ) -> Expr:
        """The largest element of every `step`th window of `size` along an axis. Padding is never the largest. If
        `step` is `size`, the windows do not overlap.
        """

    def max_pool2d(self, /, size: Shape, step: Shape | None = None, padding: Padding = "valid") -> Expr:
        """`max_pool` over the height and width of `[..., height, width, channels]`."""

    def maximum(self, /, other: Operand) -> Expr:
        """The larger of each pair of elements, or NaN if either is. A tie shares the gradient evenly."""

    def mean(self, /, axis: Shape | None = None, *, keepdims: bool = False) -> Expr:
        """The mean of all elements, or along some axes."""

    def min(self, /, axis: Shape | None = None, *, keepdims: bool = False) -> Expr:
        """The smallest element, of all or along some axes."""

    def minimum(self, /, other: Operand) -> Expr:
        """The smaller of each pair of elements, or NaN if either is. A tie shares the gradient evenly."""

    @property
    def ndim(self, /) -> int:
        """The number of axes."""

    def noise(self, /, deviation: float) -> Expr:
        """In a training graph, adds normal noise with this standard deviation. In an inference graph, does nothing."""

    def numpy(self, /) -> NDArray[Any]:
        """The value as an array. A parameter's is not copied: it is read-only, and no later update changes it."""

    def pad(self, /, before: SupportsIndex, after: SupportsIndex, axis: SupportsIndex, value: float = 0.0) -> Expr:
        """Adds so many entries of `value` before and after one axis."""

    def pick(self, /, labels: Indices) -> Expr:
        """One element from each row, without the last axis. There is a label for each row, in row-major order."""

    def poisson_loss(self, /, counts: Operand) -> Expr:
        """`eˣ - k x + ln k!`: the negative log-likelihood of counts `k` under a Poisson rate of `eˣ`."""

    def polynomial_cutoff(self, /, cutoff: float, exponent: SupportsIndex = 6) -> Expr:
        """As `cosine_cutoff`, but its second derivative also reaches zero (Gasteiger et al., 2020).
        With `t = x / cutoff` and the `exponent` `p`, it is `1 - (p + 1)(p + 2) tᵖ / 2 + p (p + 2) tᵖ⁺¹ - p (p + 1) tᵖ⁺² / 2`.
        """

    def pow(self, /, exponent: Operand) -> Expr:
        """`xʸ`. A negative `x` needs a whole exponent, and gives that no gradient."""

    def prod(self, /, axis: Shape | None = None, *, keepdims: bool = False) -> Expr:
        """The product of all elements, or along some axes. The gradient is right with zeros too."""

    def relu(self, /) -> Expr:
        """`max(x, 0)`. Its slope at zero is zero."""

    def remainder(self, /, other: Operand) -> Expr:
        """`x - floor_divide(x, y) · y`, which is Python's `%` and has the sign of `y`. An integer over the integer 0 leaves 0."""

    def reshape(self, /, *shape: Shape) -> Expr:
        """The same elements in another shape, of which one length may be -1."""

    def rms_norm(self, /, epsilon: float = 1e-05) -> Expr:
        """`x / √(mean(x²) + epsilon)` over the last axis."""

    def round(self, /) -> Expr:
        """The nearest whole number, or the even one on a tie. It has no gradient."""

    def sample(self, /) -> Expr:
        """For each row of scores, the index of a class drawn from their softmax, without the last axis."""

    def scale_gradient(self, /, factor: float) -> Expr:
        """The same value, whose gradient is multiplied by `factor` on its way back. -1 reverses it."""

    def scatter(self, /, indices: Indices, count: SupportsIndex, reduce: Reduce = "sum") -> Expr:
        """Reduces the rows that have the same index: `[n, ...]` and `n` indices below `count` give `[count, ...]`. The
        indices may come in any order, and may be computed. A row of the result that gets none is 0, or 1 for a
        product. Calls with any `n` and `count` batch together.
        """

    def segment_max(self, /, indices: Indices, count: SupportsIndex) -> Expr:
        """The largest elements of the rows that have the same index. NaN wins, the first of equals gets the gradient,
        and an empty segment gives 0.
        """

    def segment_mean(self, /, indices: Indices, count: SupportsIndex) -> Expr:
        """The mean of the rows that have the same index. An empty segment gives 0."""

    def segment_min(self, /, indices: Indices, count: SupportsIndex) -> Expr:
        """The smallest elements of the rows that have the same index. An empty segment gives 0."""

    def segment_sum(self, /, indices: Indices, count: SupportsIndex) -> Expr:
        """Adds up the rows that have the same index, as `scatter` does. An empty segment gives 0."""

    def selu(self, /) -> Expr:
        """`1.0507 · elu(x, 1.6733)`, the self-normalising unit."""

    @property
    def shape(self, /) -> tuple[int, ...]:
        """The length of each axis."""

    def sigmoid(self, /) -> Expr:
        """`1 / (1 + e⁻ˣ)`"""

    def sign(self, /) -> Expr:
        """-1, 0 or 1, as `x` is negative, zero or positive, and NaN for NaN. It has no gradient."""

    def silu(self, /) -> Expr:
        """`x · sigmoid(x)`"""

    def sin(self, /) -> Expr:
        """The sine, of radians."""

    def sinh(self, /) -> Expr:
        """The hyperbolic sine."""

    @property
    def size(self, /) -> int:
        """The number of elements."""

    def softmax(self, /, axis: SupportsIndex = -1) -> Expr:
        """`exp(x) / Σ exp(x)` along an axis. Large scores and `-inf` are safe. Along an axis that is not the last, all
        lengths batch together.
        """

    def softplus(self, /) -> Expr:
        """`ln(1 + eˣ)`, without overflow."""

    def softsign(self, /) -> Expr:
        """`x / (1 + |x|)`"""

    def sort(self, /, axis: SupportsIndex = -1) -> Expr:
        """The elements along an axis, smallest first. NaN comes before all numbers."""

    def sparsemax(self, /) -> Expr:
        """The distribution nearest to each row (Martins and Astudillo, 2016): `max(x - τ, 0)`, with the `τ` that
        makes it sum to 1.
        """

    def sparsemax_loss(self, /, targets: Operand) -> Expr:
        """The loss whose gradient is `p - q`, for `p = sparsemax(x)` and target distributions `q`, without
        the last axis: `(p - q) · x + (|q|² - |p|²) / 2`.
        """

    def split(self, /, indices_or_sections: Shape, axis: SupportsIndex = 0) -> list[Expr]:
        """As in NumPy: splits an axis into a number of equal parts, or before each of a list of indices."""

    def sqrt(self, /) -> Expr:
        """`√x`"""

    def square(self, /) -> Expr:
        """`x²`"""

    def squeeze(self, /, axis: SupportsIndex | None = None) -> Expr:
        """Removes an axis of length 1, or all of them."""

    def std(self, /, axis: Shape | None = None, *, keepdims: bool = False) -> Expr:
        """The population's standard deviation, of all elements or along some axes."""

    def stop_gradient(self, /) -> Expr:
        """The same value, through which no gradient flows."""

    def sum(self, /, axis: Shape | None = None, *, keepdims: bool = False) -> Expr:
        """The sum of all elements, or along some axes."""

    def swapaxes(self, /, first: SupportsIndex, second: SupportsIndex) -> Expr:
        """Exchanges two axes."""

    def take(self, /, indices: Indices, axis: SupportsIndex | None = None) -> Expr:
        """The listed entries of one axis, or of the flattened array."""

    def take_along_axis(self, /, indices: Operand, axis: SupportsIndex = -1) -> Expr:
        """As in NumPy: for each element of `indices`, the element at that index along `axis` and at the same place otherwise."""

    def tan(self, /) -> Expr:
        """The tangent, of radians."""

    def tanh(self, /) -> Expr:
        """The hyperbolic tangent."""

    def tensordot(self, /, other: Operand, axes: SupportsIndex = 2) -> Expr:
        """Sums products over the last `axes` axes of `x` and the first `axes` of `other`, which must agree.
        With none it is the outer product.
        """

    def to_indices(self, /) -> IdArray:
        """The value as an array of integers, such as that of `argmax`. A float must be a whole number, and not negative."""

    def tolist(self, /) -> Any:
        """The value as nested lists."""

    def top_k(self, /, count: SupportsIndex, axis: SupportsIndex = -1) -> tuple[Expr, Expr]:
        """The `count` largest elements along an axis, largest first, and their indices."""

    def track(self, /, average: Parameter, share: float) -> Expr:
        """Moves `average`, a statistic of the same length, a `share` of the way to this vector, unless an element of that is
        not finite. For that the graph is computed when the outermost composed call returns.
        """

    def transpose(self, /, *axes: Shape) -> Expr:
        """Puts the axes in the order given, or reverses them."""

    def tril(self, /, k: SupportsIndex = 0) -> Expr:
        """The lower triangle of each matrix in `[..., m, n]`: zeros above the diagonal that is `k` columns right of
        the main one.
        """

    def triu(self, /, k: SupportsIndex = 0) -> Expr:
        """The upper triangle: zeros below that diagonal."""

    def var(self, /, axis: Shape | None = None, *, keepdims: bool = False) -> Expr:
        """The population's variance, of all elements or along some axes."""

    def vecdot(self, /, other: Operand) -> Expr:
        """The sums of products along the last axis, without that axis. The operands broadcast."""

    def windows(self, /, size: SupportsIndex, axis: SupportsIndex, step: SupportsIndex = 1) -> Expr:
        """Every `step`th window of `size` entries along an axis. A new axis after that one runs through each
        window, so `[n, d]` gives `[(n - size) / step + 1, size, d]` for axis 0. An empty axis has no windows.
        """

    def with_gradient_of(self, /, other: Operand) -> Expr:
        """The value of `x`, whose gradient goes unchanged to `other` instead. The shapes must agree.

        `x.round().with_gradient_of(x)` is the straight-through estimator.
        """

    def __array_function__(self, function: Any, _types: Any, args: Any, keywords: Any, /) -> Any: ...
    def __divmod__(self, other: Operand, /) -> tuple[Expr, Expr]: ...
    def __getitem__(self, key: Key | tuple[Key, ...], /) -> Expr: ...
    def __iter__(self) -> Iterator[Expr]: ...
    def __int__(self) -> int: ...
    def __pow__(self, other: Operand, modulus: None = None, /) -> Expr: ...
    def __rdivmod__(self, other: Operand, /) -> tuple[Expr, Expr]: ...
    def __rpow__(self, other: Operand, modulus: None = None, /) -> Expr: ...
    @overload
    def __round__(self, ndigits: None = None, /) -> int: ...
    @overload
    def __round__(self, ndigits: SupportsIndex, /) -> float: ...

@final
class Graph:
    """Records operations, and computes them in batches when a value is read.

    Inside `with Graph():` it is the current graph of that thread or task, which parameters and arrays enter when
    they are used. Its expressions stay usable afterwards. Make one for each batch.

    `training=False` turns dropout off, uses running statistics and keeps nothing for gradients, unless `gradients`
    asks for those. `seed` decides the random draws. `device`, such as `"gpu"`, overrides `set_device`.
    """

    def __enter__(self, /) -> Self: ...
    def __exit__(self, /, *_exception: Any) -> None: ...
    def __new__(
        cls,
        /,
        *,
        training: bool = True,
        gradients: bool | None = None,
        seed: SupportsIndex | None = None,
        device: str | None = None,
    ) -> Self: ...
    def _repr_svg_(self, /) -> str: ...
    def checkpoint(self, /) -> None:
        """Computes the nodes so far, and marks this point for `revert`. Checkpoints nest."""

    def clear(self, /) -> None:
        """Drops all nodes and checkpoints."""

    @staticmethod
    def current() -> Graph:
        """The graph of the innermost `with` in this thread or task."""

    def dump(self, /) -> str:
        """Every node with the start of its value and gradient. The first that is `invalid` is where a NaN began."""

    def forward(self, /) -> None:
        """Computes every node recorded so far. Reading a new value does this too."""

    def invalidate(self, /) -> None:
        """Forgets all values. The next read computes them again, with the current weights and new random draws."""

    def last_plan(self, /) -> list[str]:
        """A line of text for each batched step of the last forward or backward pass. The fewer, the better it batched."""

    @property
    def node_count(self, /) -> int:
        """The number of nodes recorded."""

    def revert(self, /) -> None:
        """Drops the nodes made since the last checkpoint, and that checkpoint. Without one, does nothing."""

    def to_dot(self, /) -> str:
        """The graph in Graphviz's DOT language."""

    @property
    def training(self, /) -> bool:
        """Whether dropout is on."""

@final
class Level:
    """Nodes of one type whose children all have their states, as `Topology.fold` passes them to its function.

    Its edges are those from the children: node after node, and for each in order of id.
    """

    def child_states(self, /) -> Any:
        """For any number of children: the state at the start of each edge, with a row for each edge."""

    def children(self, /, count: SupportsIndex) -> list[Any]:
        """The states of each node's `count` children, in order of edge id. Leaves get zeros, if the fold has `widths`."""

    def edge_rows(self, /, features: Operand) -> Expr:
        """The edges' rows, from `features` of the whole graph."""

    @property
    def has_children(self, /) -> bool:
        """Whether the nodes have children. Either all do or none does."""

    def node_rows(self, /, features: Operand) -> Expr:
        """The nodes' rows, from `features` of the whole graph."""

    @property
    def node_type(self, /) -> int:
        """Their type, which is 0 unless the fold was given `types`."""

    @property
    def nodes(self, /) -> IdArray:
        """The nodes, in order of id."""

    def reduce(self, /, edge_rows: Operand, reduce: Reduce = "sum") -> Expr:
        """Reduces a row for each edge to a row for each node."""

    def spread(self, /, node_rows: Operand) -> Expr:
        """Repeats a row for each node, to give a row for each edge."""

    @property
    def topology(self, /) -> Topology:
        """The level as a bipartite graph, with a source for each edge and a target for each node."""

@final
class LoadedModel:
    """An exported function with its weights."""

    def __new__(
        cls, /, program: str, weights: Sequence[Parameter], integers: Sequence[Sequence[SupportsIndex]]
    ) -> Self: ...
    @staticmethod
    def can_call(name: str) -> bool:
        """Whether a program may make the call with this name."""

    @staticmethod
    def load(path: str | PathLike[str], device: str | None) -> LoadedModel: ...
    def ports(self, /) -> tuple[list[tuple[str, str]], list[tuple[str, str]]]:
        """The name and the description of each argument, and then of each output."""

    @property
    def program(self, /) -> str:
        """The program's JSON."""

    def run(self, /, requests: list[dict[str, Any]]) -> list[list[NDArray[Any]] | Exception]:
        """For each request, a list of its outputs or else an exception."""

    @staticmethod
    def save(
        path: str | PathLike[str],
        program: str,
        weights: Sequence[Parameter],
        integers: Sequence[Sequence[SupportsIndex]],
    ) -> None:
        """Writes the file of a model with these parts."""

@final
class Messages:
    """A value for each edge, which is worked out on the way and never stored.

    Start from a topology's `at_sources`, `at_targets` or `at_edges`. Two of these combine with `+`, `-`, `*`, `/` or
    `dot`, and their axes after the first broadcast. Combining a third stores the first result.
    """

    def __add__(self, other: Messages, /) -> Messages: ...
    def __mul__(self, other: Messages, /) -> Messages: ...
    def __sub__(self, other: Messages, /) -> Messages: ...
    def __truediv__(self, other: Messages, /) -> Messages: ...
    def dot(self, /, other: Messages) -> Messages:
        """The sums of products along the last axis, without that axis."""

    def reduce(self, /, reduce: Reduce = "sum", *, fill: float | None = None) -> Expr:
        """The "sum", "mean", "max", "min" or "product" of the messages into each node.

        A node without any gets `fill`, or else 1 from a product and 0 from the others.
        """

    def to_edges(self, /) -> Expr:
        """The messages themselves, with a row for each edge."""

    def __radd__(self, other: Messages, /) -> Messages: ...
    def __rsub__(self, other: Messages, /) -> Messages: ...
    def __rmul__(self, other: Messages, /) -> Messages: ...
    def __rtruediv__(self, other: Messages, /) -> Messages: ...

@final
class Parameter(Expr):
    """Weights to be trained, which start as a copy of `values`. They can be used as an expression in any graph.

    A trainer updates only those entries of a `table` that were looked up. A `frozen` parameter gets no gradient, and a
    `statistic` is a layer's running average, which is always frozen. The `name` appears in errors and drawings.
    A matrix or table is stored as `weight_type`; see `quantize`.
    """

    def __new__(
        cls,
        /,
        values: Operand,
        *,
        table: bool = False,
        frozen: bool = False,
        statistic: bool = False,
        name: str = "parameter",
        weight_type: str = "float32",
    ) -> Self: ...
    @property
    def frozen(self, /) -> bool:
        """Whether it gets no gradient from what is recorded now, and trainers leave it alone. It can be set."""

    @frozen.setter
    def frozen(self, /, frozen: bool) -> None: ...
    @property
    def grad(self, /) -> FloatArray:
        """The sum of the gradients since the last step. It can be set, also with `*=` and its like, and `None` clears it."""

    @grad.setter
    def grad(self, /, gradient: Operand | None) -> None: ...
    @property
    def name(self, /) -> str:
        """The name that it has in errors and drawings."""

    def set(self, /, values: Operand, *, entries: Ids | None = None) -> None:
        """Replaces the values, or just some `entries` of the first axis. Expressions from before keep the old ones."""

    @property
    def statistic(self, /) -> bool:
        """Whether it was made as a statistic."""

    @property
    def table(self, /) -> bool:
        """Whether it was made as a table."""

    @property
    def weight_type(self, /) -> str:
        """How the weights are stored: `"float32"`, `"bfloat16"` or `"int8"`."""

    def __iadd__(self, other: Never, /) -> Never: ...
    def __isub__(self, other: Never, /) -> Never: ...
    def __imul__(self, other: Never, /) -> Never: ...
    def __itruediv__(self, other: Never, /) -> Never: ...
    def __imatmul__(self, other: Never, /) -> Never: ...
    def __ipow__(self, other: Never, /) -> Never: ...

@final
class ProfileEntry:
    """The totals for one kind of work, or for one line of the program."""

    @property
    def count(self, /) -> int:
        """How often it happened."""

    @property
    def flops(self, /) -> int:
        """The floating-point operations of matrix products, and 0 for anything else."""

    @property
    def name(self, /) -> str:
        """Such as `forward product`, or `tanh at model.py:7`."""

    @property
    def seconds(self, /) -> float:
        """The time spent, summed over the threads that made calls."""

    @property
    def size(self, /) -> int:
        """The rows of all its steps or batches. Recording, planning and reads count nodes, and updates parameters."""

@final
class Profiler:
    """Shows where the time goes, for the graphs that are made inside `with Profiler() as profiler:` and the trainers'
    steps, on any thread. Afterwards `print(profiler)` gives its tables. It watches one `device`, by default that of
    `set_device`.
    """

    def __enter__(self, /) -> Self: ...
    def __exit__(self, /, *_exception: Any) -> None: ...
    def __new__(cls, /, *, device: str | None = None) -> Self: ...
    @property
    def activities(self, /) -> list[ProfileEntry]:
        """Entries for recording, planning, each kind of step and the update, slowest first. Recording is all the time
        between a graph's reads, so it includes your own code.
        """

    def allowed_speedup(self, /, threads: SupportsIndex) -> float:
        """The most that so many `threads` could gain over one, by Amdahl's law."""

    @property
    def operations(self, /) -> list[ProfileEntry]:
        """Entries for the time of the steps in both directions, by the call and line that recorded them, slowest first."""

    @property
    def overlapped_share(self, /) -> float:
        """The further share of planning that one thread does while the others run steps."""

    @property
    def plain_cells(self, /) -> list[ProfileEntry]:
        """Entries for the cells that ran as plain functions, most often first. Each name ends with the reason."""

    @property
    def reads(self, /) -> list[ProfileEntry]:
        """Entries for the calls that made a graph compute its new nodes, slowest first. No batch reaches across one."""

    @property
    def reads_for_map(self, /) -> list[ProfileEntry]:
        """Entries for the lines where `map` would help: outside one, each made many reads that computed only a few rows."""

    def save_trace(self, /, path: str | PathLike[str]) -> None:
        """Writes the first million events as JSON, for Perfetto."""

    @property
    def seconds(self, /) -> float:
        """The time that the `with` block took."""

    @property
    def serial_share(self, /) -> float:
        """The share of the work in graphs and updates during which all threads but one must wait: recording, planning that no
        steps can run beside, and steps that are too small to divide. On a GPU it is that of recording and planning.
        """

    @property
    def small_batches(self, /) -> list[ProfileEntry]:
        """Entries for the calls that ran in batches of fewer than 8 rows, slowest first."""

@final
class SparseMatrix:
    """A matrix of `shape` that stores only some entries, such as bags of words. Entries in one place add up.

    It multiplies with `@`, and `Gcn`, `Gat` and `GraphSage` take it as their input. The cost follows the entries.
    """

    __array_ufunc__: Final[None]

    def __matmul__(self, other: Operand, /) -> Expr: ...
    def __new__(cls, /, rows: Ids, columns: Ids, values: Operand, shape: Sequence[SupportsIndex]) -> Self: ...
    def dropout(self, /, rate: SupportsFloat | SupportsIndex) -> SparseMatrix:
        """`dropout` on the stored entries."""

    def entries(self, /) -> tuple[IdArray, IdArray, FloatArray]:
        """The rows, columns and values of the entries."""

    @staticmethod
    def from_scipy(matrix: Any) -> SparseMatrix:
        """The entries of any sparse matrix or array of SciPy's, without the zeros that pad BSR and DIA."""

    def select_rows(self, /, rows: Ids) -> SparseMatrix:
        """The listed rows, which may repeat."""

    @property
    def shape(self, /) -> tuple[int, int]:
        """The numbers of rows and of columns."""

    def __rmatmul__(self, other: Never, /) -> Never: ...

@final
class Substitution:
    """Puts each of the `values` in place of its parameter, until `end` is called."""

    def __new__(cls, /, parameters: list[Parameter], values: list[Operand]) -> Self: ...
    def end(self, /) -> None:
        """Goes back to what was in force before."""

def apply(object: Any, args: Iterable[Operand]) -> Expr:
    """Records a call of an object with a `name`, `shape`, `forward`, `backward` and `derivative`."""

def call_composed(name: str, function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Calls `function` as one operation on the graph of its first expression, or else on any current graph."""

def call_side_by_side(name: str, function: Any, features: list[Any]) -> Any:
    """As `call_composed`, on the graph of the `features`. The layers that `function` calls share their steps."""

def choose_as_loss(loss: Operand) -> None:
    """`backward`, for the sake of the `grad` of expressions alone."""

def device_name() -> str:
    """Where graphs run unless they are told otherwise, such as `cpu (avx2, 8 threads)`."""

def gradient_if_any(x: Expr) -> FloatArray | None:
    """A copy of `grad`, or `None` if no loss has reached here."""

def intercept_functions(hook: Callable[..., object] | None) -> None:
    """Has `hook(function, args, keywords)` called in place of each function of `core` and `ops`, or with `None` no longer."""

def is_trained(x: Expr) -> bool:
    """Whether a gradient could flow from here to a parameter. For a parameter itself, that takes a current graph."""

def map_together(graph: Graph, function: Any, calls: list[tuple[Any, ...]]) -> list[Any]:
    """The results of `function` for each tuple of arguments, with the reads of `graph` batched."""

def note_conversion(x: Expr) -> None:
    """Says that another library takes this value to compute with."""

def read_mask(x: Expr) -> FloatArray:
    """The value of an expression that stands in brackets as a mask."""

def scan(
    step: Callable[..., object], sequences: Iterable[Operand], state: Iterable[Operand], reverse: bool, is_cell: bool
) -> list[Expr]:
    """Each part of the state after each call of `step`."""

def seed(seed: SupportsIndex | None) -> None:
    """Makes all that follows repeatable: initial weights, dropout and samples. `None` makes it unpredictable again.

    Each forked worker gets draws of its own, which repeat too.
    """

def set_device(name: str) -> None:
    """Sets where graphs and trainers that are made from now on compute: `"cpu"`, `"gpu"`, or `"gpu:1"` for the second."""

def set_thread_count(count: SupportsIndex) -> None:
    """Sets the threads of graphs and trainers that are made from now on. Results are the same for any number."""

def trained_input(values: Operand) -> Expr:
    """An input whose gradient another library waits for."""
