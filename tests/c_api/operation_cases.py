"""Calls of the deterministic operations, each with the Dim of its result and a formula for its value.

An argument such as "{3,4}" stands for an expression of that Dim, with random values.
"""

import math
from collections import namedtuple

import formulas as f
import numpy as np

# How a case meets the batch. Its formula sees one member, except with WHOLE.
MIXED = "any operand may be batched"
EQUAL = "all operands are batched, or none"
FIRST = "only the first operand may be batched"
NONE = "no operand is batched"
WHOLE = "the Dims give the batches, and the formula sees the batch as the last axis"

Case = namedtuple("Case", "name arguments result formula batching prepare slope")
Target = namedtuple("Target", "text")
CASES = []


def add(name, formula, *calls, batching=MIXED, prepare=None, slope=None):
    """Each call is the arguments and then the result's Dim.

    `prepare` moves the operands from (-2, 2) into the domain. `slope` is a gradient that is set by decree.
    """
    CASES.extend(Case(name, call[:-1], call[-1], formula, batching, prepare, slope) for call in calls)


def within(low, high):
    return lambda *xs: [low + (x + 2) / 4 * (high - low) for x in xs]


SHAPES = ["{1}", "{5}", "{3,1}", "{1,4}", "{3,4}", "{2,3,2}", "{2,1,3,2}"]


def kept(*rest):
    return [(shape, *rest, shape) for shape in SHAPES]


def to_scalar(*rest):
    return [(shape, *rest, "{1}") for shape in SHAPES[1:]]


for name, formula in {
    "Negative": np.negative,
    "Abs": np.abs,
    "Erf": np.vectorize(math.erf),
    "Atan": np.arctan,
    "Sin": np.sin,
    "Cos": np.cos,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Tanh": np.tanh,
    "Asinh": np.arcsinh,
    "Exp": np.exp,
    "Square": np.square,
    "Cube": lambda x: x**3,
    "LogSigmoid": lambda x: np.log(f.sigmoid(x)),
    "Logistic": f.sigmoid,
    "Rectify": lambda x: np.maximum(x, 0),
    "Selu": lambda x: 1.0507009873554805 * f.elu(x, 1.6732632423543772),
    "Softsign": lambda x: x / (1 + abs(x)),
}.items():
    add(name, formula, *kept())

for name, formula, low, high in [
    ("Sqrt", np.sqrt, 0.1, 9),
    ("Log", np.log, 0.1, 9),
    ("Lgamma", np.vectorize(math.lgamma), 0.1, 9),
    ("Asin", np.arcsin, -0.9, 0.9),
    ("Acos", np.arccos, -0.9, 0.9),
    ("Atanh", np.arctanh, -0.9, 0.9),
    ("Acosh", np.arccosh, 1.1, 9),
    ("Tan", np.tan, -1.3, 1.3),
]:
    add(name, formula, *kept(), prepare=within(low, high))

for name, formula in {
    "AddConst": np.add,
    "SubtractConst": np.subtract,
    "MultiplyConst": np.multiply,
    "DivideConst": np.divide,
    "Elu": f.elu,
    "Silu": lambda x, beta: x * f.sigmoid(beta * x),
}.items():
    add(name, formula, *kept(0.75), ("{5}", 1.0, "{5}"), ("{5}", -2.5, "{5}"))

for name, formula in {"AddExpr": np.add, "SubtractExpr": np.subtract, "MultiplyExpr": np.multiply}.items():
    add(name, formula, *[(0.75, shape, shape) for shape in SHAPES], (-2.5, "{5}", "{5}"))

for mode, slope in {"WithZeroGradientMode": 0, "WithStraightThroughGradientMode": 1}.items():
    for name, formula in {"Round": np.round, "Ceil": np.ceil, "Floor": np.floor}.items():
        add(name + mode, formula, *kept(), slope=slope)
    add("Argmax" + mode, lambda x: 1.0 * (x == x.max()), ("{5}", "{5}"), ("{1}", "{1}"), slope=slope)

add("Nobackprop", lambda x: x, *kept(), slope=0)
add("FlipGradient", lambda x: x, *kept(), slope=-1)
add("ScaleGradient", lambda x, _: x, *kept(2.5), slope=2.5)
add("ScaleGradient", lambda x, _: x, ("{5}", -0.5, "{5}"), slope=-0.5)

# Two or more operands, element by element.
PAIRS = [(shape, shape, shape) for shape in SHAPES]
SMALLER = [("{3,4}", "{3}"), ("{3,4}", "{1,4}"), ("{3,4}", "{1}"), ("{3,3}", "{3}"), ("{2,3,2}", "{2,1,2}")]
SMALLER += [("{2,3,2}", "{1,3}"), ("{3,1}", "{3}"), ("{2,1,3,2}", "{1,1,3}")]
RIGHT = [(x, y, x) for x, y in SMALLER]
LEFT = [(y, x, x) for x, y in SMALLER] + [("{3}", "{1,4}", "{3,4}"), ("{2,1,2}", "{1,3}", "{2,3,2}")]
for name, formula in {"Add": np.add, "Subtract": np.subtract, "Cmult": np.multiply}.items():
    add(name, f.aligned(formula), *PAIRS, *RIGHT, *LEFT)
for name in ["Cdiv", "Divide"]:
    add(name, f.aligned(np.divide), *PAIRS, *RIGHT, batching=FIRST, prepare=lambda x, y: [x, y + np.sign(y) / 2])
add("Bmin", np.minimum, *PAIRS, batching=EQUAL)
add("Bmax", np.maximum, *PAIRS, batching=EQUAL)
add("ColwiseAdd", f.aligned(np.add), ("{3,4}", "{3}", "{3,4}"), ("{3,3}", "{3}", "{3,3}"), ("{3,1}", "{3,1}", "{3,1}"))
add(
    "Pow",
    lambda x, y: x ** y.item(),
    *[(shape, "{1}", shape.replace(",1}", "}")) for shape in SHAPES],
    batching=NONE,
    prepare=lambda x, y: [abs(x) + 0.5, y],
)

LISTS = [([shape] * count, shape) for shape in ["{1}", "{5}", "{3,1}", "{2,3,2}"] for count in (1, 2, 3, 6)]
LISTS += [(["{3}", "{3,1}"], "{3}"), (["{3,1}", "{3}", "{3,1,1}"], "{3,1}")]
add("Sum", lambda xs: f.aligned(lambda *xs: sum(xs))(*xs), *LISTS)
add(
    "Logsumexp",
    lambda xs: f.logsumexp(np.stack([x.ravel("F") for x in xs]), 0),
    *[(xs, y.replace(",1}", "}")) for xs, y in LISTS],
)
add("Average", lambda xs: np.mean(xs, 0), *LISTS[:-2])
add("Max", lambda xs: np.max(xs, 0), *LISTS[:-2], batching=EQUAL)

# Products.
add(
    "Multiply",
    lambda w, x: f.ranked(w, 2) @ x,
    ("{3,4}", "{4}", "{3}"),
    ("{3,4}", "{4,2}", "{3,2}"),
    ("{3,4}", "{4,1}", "{3,1}"),
    ("{3,3}", "{3,3}", "{3,3}"),
    ("{1,4}", "{4}", "{1}"),
    ("{3}", "{1,4}", "{3,4}"),
    ("{3}", "{1}", "{3}"),
    ("{1}", "{1}", "{1}"),
    ("{17,9}", "{9,7}", "{17,7}"),
)
add(
    "AffineTransform",
    f.affine,
    (["{3}"], "{3}"),
    (["{3}", "{3,4}", "{4}"], "{3}"),
    (["{3}", "{3,4}", "{4,1}"], "{3}"),
    (["{3,1}", "{3,4}", "{4}"], "{3}"),
    (["{3}", "{3,4}", "{4,2}"], "{3,2}"),
    (["{3}", "{3,3}", "{3,3}"], "{3,3}"),
    (["{3,2}", "{3,4}", "{4,2}"], "{3,2}"),
    (["{1}", "{1,4}", "{4}"], "{1}"),
    (["{3}", "{3,4}", "{4}", "{3,2}", "{2}"], "{3}"),
    (["{3}", "{3,4}", "{4,2}", "{3,1}", "{1,2}"], "{3,2}"),
)
TWO_TO_SCALAR = [(shape, shape, "{1}") for shape in SHAPES]
add("DotProduct", lambda x, y: (x * y).sum(), *TWO_TO_SCALAR)
add("TraceOfProduct", lambda x, y: np.trace(x @ y.T), ("{3,4}", "{3,4}", "{1}"), ("{3,3}", "{3,3}", "{1}"))
for name, sign in {"CircConv": -1, "CircCorr": 1}.items():
    add(name, f.circular(sign), *[(shape, shape, shape) for shape in ["{1}", "{4}", "{5}"]])
add("Contract3d1d", np.matmul, ("{2,3,4}", "{4}", "{2,3}"), ("{3,3,3}", "{3}", "{3,3}"), ("{2,1,4}", "{4}", "{2,1}"))
add("Contract3d1dWithBias", lambda x, y, b: x @ y + b, ("{2,3,4}", "{4}", "{2,3}", "{2,3}"))
add("Contract3d1d1d", lambda x, y, z: x @ y @ z, ("{2,3,4}", "{4}", "{3}", "{2}"), ("{3,3,3}", "{3}", "{3}", "{3}"))
add("Contract3d1d1dWithBias", lambda x, y, z, b: x @ y @ z + b, ("{2,3,4}", "{4}", "{3}", "{2}", "{2}"))


def dominant(x):
    """Far from singular, with a positive determinant."""
    return [x + 8 * np.eye(len(x))[..., None]]


SQUARES = ["{1,1}", "{2,2}", "{4,4}"]
add("Inverse", np.linalg.inv, *[(shape, shape) for shape in SQUARES], prepare=dominant)
add("Logdet", lambda x: np.log(np.linalg.det(x)), *[(shape, "{1}") for shape in SQUARES], prepare=dominant)

# Reductions.
add("SumElems", np.sum, *to_scalar(), ("{1}", "{1}"))
add("MeanElems", np.mean, *to_scalar(), ("{1}", "{1}"))
add("StdElems", np.std, *to_scalar())
add("MomentElems", lambda x, r: (x**r).mean(), *to_scalar(3), *[("{5}", r, "{1}") for r in (1, 2, 4)])
add("SquaredNorm", lambda x: (x**2).sum(), *to_scalar())
add("L2Norm", lambda x: np.sqrt((x**2).sum()), *to_scalar())

BATCHES = [(shape[:-1] + "X3}", shape) for shape in SHAPES]
add("SumBatches", lambda x: x.sum(-1), *BATCHES, ("{3,4}", "{3,4}"), batching=WHOLE)
add("MeanBatches", lambda x: x.mean(-1), *BATCHES, ("{3,4}", "{3,4}"), batching=WHOLE)
add("StdBatches", lambda x: x.std(-1), *BATCHES, batching=WHOLE)
for order in (1, 2, 3):
    add("MomentBatches", lambda x, r: (x**r).mean(-1), *[(x, order, y) for x, y in BATCHES[1::3]], batching=WHOLE)

for x, axes, batch, result in [
    ("{5}", [0], 0, "{1}"),
    ("{5X2}", [0], 0, "{1X2}"),
    ("{5X2}", [0], 1, "{1}"),
    ("{3,1}", [0], 0, "{1}"),
    ("{3,4}", [0], 0, "{4}"),
    ("{3,4}", [1], 1, "{3}"),
    ("{3,4}", [0, 1], 0, "{1}"),
    ("{3,4X2}", [1], 0, "{3X2}"),
    ("{3,4X2}", [0], 1, "{4}"),
    ("{3,4X2}", [1, 0], 1, "{1}"),
    ("{3,4X3}", [], 1, "{3,4}"),
    ("{2,3,4}", [1], 0, "{2,4}"),
    ("{3,1,4}", [2], 0, "{3,1}"),
    ("{2,3,4X2}", [0, 2], 0, "{3X2}"),
    ("{2,3,4X2}", [2, 1], 1, "{2}"),
]:
    add("SumDim", lambda x, axes, b: x.sum(f.reduced(x, axes, b)), (x, axes, batch, result), batching=WHOLE)
    for n in (0, 7):
        add("MeanDim", lambda x, axes, b, n: f.moment(x, axes, 1, b, n), (x, axes, batch, n, result), batching=WHOLE)
        add("MomentDim", f.moment, (x, axes, 3, batch, n, result), batching=WHOLE)
        add("StdDim", f.deviation, (x, axes, batch, n, result), batching=WHOLE)

AXES = [("{5}", 0, "{1}"), ("{3,1}", 0, "{1}"), ("{3,1}", 1, "{3}"), ("{3,4}", 0, "{4}"), ("{3,4}", 1, "{3}")]
DEEP_AXES = [("{2,3,4}", 0, "{3,4}"), ("{2,3,4}", 1, "{2,4}"), ("{2,3,4}", 2, "{2,3}"), ("{3,1,4}", 2, "{3,1}")]
add("MaxDim", np.max, *AXES, *DEEP_AXES)
add("MinDim", np.min, *AXES, *DEEP_AXES)
add("LogsumexpDim", f.logsumexp, *AXES)
add("Cumsum", np.cumsum, *[(x, axis, x) for x, axis, _ in AXES + DEEP_AXES])
add("Cumsum", lambda x, _: x, ("{5}", 1, "{5}"), ("{2,3}", 2, "{2,3}"))
add("AverageCols", lambda x: f.ranked(x, 2).mean(1), ("{3,4}", "{3}"), ("{3,1}", "{3}"), ("{3}", "{3}"))

# Distributions and losses.
add("Softmax", lambda x, axis: np.exp(f.log_softmax(x, axis)), *[(x, axis, x) for x, axis, _ in AXES])
add("LogSoftmax", f.log_softmax, *kept()[:5])
add("RestrictedLogSoftmax", f.restricted_log_softmax, *[("{5}", kept, "{5}") for kept in ([0, 2], [4, 1, 3], [2])])
add("Sparsemax", f.sparsemax, *kept()[:3], ("{9}", "{9}"), prepare=within(0, 1))
add("SparsemaxLoss", f.sparsemax_loss, ("{5}", [1], "{1}"), ("{5}", [3, 0], "{1}"), prepare=within(0, 1))
add("ConstrainedSoftmax", f.constrained_softmax, ("{5}", "{5}", "{5}"), prepare=lambda x, y: [x, 0.3 + y / 25])

INDEXED = [("{5}", 0), ("{5}", 4), ("{3,1}", 1), ("{1}", 0)]
PER_MEMBER = [("{5X3}", [4, 0, 4], "{1X3}"), ("{3,1X2}", [1, 2], "{1X2}"), ("{5}", [2], "{1}")]
add("PickneglogsoftmaxOne", lambda x, i: -f.log_softmax(x)[i], *[(*call, "{1}") for call in INDEXED], batching=NONE)
add("Pickneglogsoftmax", f.by_member(lambda x, i: -f.log_softmax(x)[i]), *PER_MEMBER, batching=WHOLE)
SLICES = [("{3,4}", [2, 0, 1, 1], 0, "{4}"), ("{3,4}", [3, 0, 1], 1, "{3}"), ("{3,3}", [2, 2, 0], 1, "{3}")]
MEMBER_SLICES = [("{2,3X2}", [0, 1, 1, 1, 0, 0], 0, "{3X2}"), ("{2,3X3}", [0, 2, 1, 1, 2, 0], 1, "{2X3}")]
for m in (1.0, 0.25):
    add("HingeOne", f.hinge, *[(*call, m, "{1}") for call in INDEXED], batching=NONE)
    add("Hinge", f.by_member(f.hinge), *[(x, i, m, y) for x, i, y in PER_MEMBER], batching=WHOLE)
    add("HingeDimOne", f.hinge_dim, *[(x, i, d, m, y) for x, i, d, y in SLICES])
    add(
        "HingeDim",
        f.by_member(f.hinge_dim),
        *[(x, i, d, m, y) for x, i, d, y in SLICES + MEMBER_SLICES],
        batching=WHOLE,
    )
    add(
        "PairwiseRankLoss",
        lambda x, y, m: np.maximum(0, m - x + y),
        ("{1}", "{1}", m, "{1}"),
        ("{1,4}", "{1,4}", m, "{1,4}"),
    )
    add("HuberDistance", f.huber, *[(x, y, m, result) for x, y, result in TWO_TO_SCALAR])
add("SquaredDistance", lambda x, y: ((x - y) ** 2).sum(), *TWO_TO_SCALAR)
add("L1Distance", lambda x, y: abs(x - y).sum(), *TWO_TO_SCALAR)
add(
    "BinaryLogLoss",
    lambda x, y: -(y * np.log(x) + (1 - y) * np.log(1 - x)).sum(),
    *TWO_TO_SCALAR[:5],
    prepare=within(0.1, 0.9),
)
add("PoissonLoss", lambda x, y: np.exp(x) - y * x + math.lgamma(y + 1), *[("{1}", y, "{1}") for y in (0, 1, 6)])
add(
    "LayerNorm",
    f.aligned(lambda x, g, b: g * (x - x.mean()) / (x.std() + 1e-8) + b),
    *[(shape,) * 4 for shape in SHAPES[1:]],
    ("{3,4}", "{3}", "{3}", "{3,4}"),
    ("{5}", "{1}", "{1}", "{5}"),
)
add("WeightNorm", lambda w, g: w * g.item() / np.sqrt((w**2).sum()), *[(x, "{1}", x) for x in SHAPES[1:]])

# Moving elements.
for x, target, result in [
    ("{6}", "{2,3}", "{2,3}"),
    ("{2,3}", "{3,2}", "{3,2}"),
    ("{3}", "{3,1,1}", "{3,1,1}"),
    ("{2,3X2}", "{6}", "{6X2}"),
    ("{2,3X2}", "{3,4}", "{3,4}"),
    ("{2,3X2}", "{4X3}", "{4X3}"),
    ("{2,3}", "{2X3}", "{2X3}"),
    ("{1X4}", "{4}", "{4}"),
]:
    add("Reshape", lambda x, _: x, (x, Target(target), result), batching=WHOLE)
add(
    "Transpose",
    lambda x, axes: f.ranked(x, 2).transpose(axes or [1, 0]),
    ("{5}", None, "{1,5}"),
    ("{1,4}", None, "{4,1}"),
    ("{3,4}", None, "{4,3}"),
    ("{5}", [1, 0], "{1,5}"),
    ("{3,4}", [0, 1], "{3,4}"),
    ("{2,3,4}", [1, 2, 0], "{3,4,2}"),
    ("{2,3,4}", [2, 0, 1], "{4,2,3}"),
    ("{2,1,3,2}", [3, 0, 2, 1], "{2,2,3,1}"),
)
add(
    "SelectRows",
    lambda x, rows: x[rows],
    ("{5}", [4, 0, 4], "{3}"),
    ("{3,4}", [2, 0], "{2,4}"),
    ("{3,4}", [1], "{1,4}"),
    ("{2,3,2}", [1, 1, 0], "{3,3,2}"),
)
add("SelectCols", lambda x, columns: x[:, columns], ("{3,4}", [3, 0, 3], "{3,3}"), ("{3,4}", [1], "{3,1}"))
add("PickOne", np.take, *[(x, 0, axis, y) for x, axis, y in AXES], *[(x, 1, axis, y) for x, axis, y in DEEP_AXES])
add(
    "Pick",
    f.by_member(lambda x, i, axis: x.take(i[0], axis)),
    *[(x, i, 0, y) for x, i, y in PER_MEMBER],
    ("{3,4X2}", [2, 0], 0, "{4X2}"),
    ("{3,4X2}", [3, 1], 1, "{3X2}"),
    ("{2,3,4X2}", [2, 0], 1, "{2,4X2}"),
    ("{2,3,4X2}", [3, 3], 2, "{2,3X2}"),
    batching=WHOLE,
)
add(
    "Pick",
    lambda x, indices, axis: np.stack([x.take(i, axis) for i in indices], -1),
    ("{5}", [4, 0, 4], 0, "{1X3}"),
    ("{3,4}", [3, 1], 1, "{3X2}"),
    batching=WHOLE,
)
add(
    "PickRange",
    lambda x, start, end, axis: x.take(range(start, end), axis),
    ("{5}", 1, 4, 0, "{3}"),
    ("{5}", 0, 5, 0, "{5}"),
    ("{3,4}", 2, 3, 0, "{1,4}"),
    ("{3,4}", 3, 4, 1, "{3,1}"),
    ("{2,3,4}", 1, 3, 1, "{2,2,4}"),
    ("{2,3,4}", 1, 4, 2, "{2,3,3}"),
)
add("PickBatchElem", lambda x, i: x[..., i], *[(x, 2, y) for x, y in BATCHES], ("{5}", 0, "{5}"), batching=WHOLE)
add(
    "PickBatchElems",
    lambda x, members: x[..., members],
    ("{5X3}", [2, 0], "{5X2}"),
    ("{3,4X3}", [1], "{3,4}"),
    ("{2,3,2X2}", [1, 1, 0], "{2,3,2X3}"),
    ("{5}", [0, 0], "{5X2}"),
    batching=WHOLE,
)
add(
    "StridedSelect",
    f.strided,
    ("{5}", [2], None, None, "{3}"),
    ("{5}", [3], [1], [5], "{2}"),
    ("{3,4}", [1, 1], None, None, "{3,4}"),
    ("{3,4}", [2], [], [], "{2,4}"),
    ("{3,4}", [1, 2], [1, 1], None, "{2,2}"),
    ("{3,4}", [1, 5], None, [2], "{2,1}"),
    ("{3,4X3}", [2, 2], [0, 1], [3, 3], "{2,1X3}"),
    ("{3,4X3}", [1, 1, 2], None, None, "{3,4X2}"),
    ("{5X4}", [1, 1], [0, 1], [4, 3], "{4X2}"),
    ("{2,3,4X2}", [1, 2, 2, 1], [1, 0, 1, 1], None, "{1,2,2}"),
    batching=WHOLE,
)
add(
    "ConcatenateToBatch",
    lambda xs: np.concatenate(xs, -1),
    (["{5}"], "{5}"),
    (["{1}", "{1}", "{1}"], "{1X3}"),
    (["{3,4X2}", "{3,4}", "{3,4X3}"], "{3,4X6}"),
    (["{3,1}", "{3,1X2}"], "{3,1X3}"),
    batching=WHOLE,
)
COLUMNS = [(["{3}"], "{3,1}"), (["{3}", "{3}"], "{3,2}"), (["{3,2}", "{3}", "{3,4}"], "{3,7}")]
COLUMNS += [(["{2,1,2}", "{2,3,2}"], "{2,4,2}")]
add("ConcatenateCols", lambda xs: f.concatenate(xs, 1), *COLUMNS)
add(
    "Concatenate",
    f.concatenate,
    *[(xs, 1, result) for xs, result in COLUMNS],
    (["{5}"], 0, "{5}"),
    (["{2}", "{1}", "{4}"], 0, "{7}"),
    (["{2,1}", "{3,1}"], 0, "{5,1}"),
    (["{2}", "{1,1}"], 0, "{3}"),
    (["{2,4}", "{3,4}"], 0, "{5,4}"),
    (["{3}", "{3}"], 2, "{3,1,2}"),
    (["{2,3}", "{2,3,2}"], 2, "{2,3,3}"),
)

# Convolution and pooling.
add(
    "Filter1dNarrow",
    f.filter_narrow,
    ("{3,5}", "{3,2}", "{1,4}"),
    ("{3,5}", "{3,2,2}", "{2,4}"),
    ("{2,3}", "{2,3,4}", "{4,1}"),
    batching=FIRST,
)
add(
    "KmaxPooling",
    f.k_max,
    ("{5}", 2, 0, "{2}"),
    ("{3,5}", 1, 1, "{3,1}"),
    ("{3,5}", 3, 1, "{3,3}"),
    ("{3,5}", 5, 1, "{3,5}"),
    ("{3,5}", 2, 0, "{2,5}"),
    ("{2,3,4}", 2, 2, "{2,3,2}"),
)
add(
    "FoldRows",
    lambda x, n: sum(x[i::n] for i in range(n)),
    ("{6,2}", 2, "{3,2}"),
    ("{6,2}", 3, "{2,2}"),
    ("{6,2}", 1, "{6,2}"),
    ("{6}", 2, "{3,1}"),
)
add(
    "KmhNgram",
    lambda x, n: np.lib.stride_tricks.sliding_window_view(x, n, 1).sum(2),
    *[("{3,4}", n, result) for n, result in [(1, "{3,4}"), (2, "{3,3}"), (4, "{3,1}")]],
)
for x, size, stride, valid, rows_and_columns in [
    ("{4,5,2}", [2, 3], [1, 1], 1, "3,3"),
    ("{4,5,2}", [2, 3], [1, 1], 0, "4,5"),
    ("{4,5,2}", [2, 2], [2, 2], 1, "2,2"),
    ("{4,5,2}", [3, 2], [2, 2], 0, "2,3"),
    ("{6,5,2}", [4, 3], [3, 2], 0, "2,3"),
    ("{6,5,2}", [1, 2], [4, 3], 0, "2,2"),
    ("{4,5,2}", [2, 3], [4, 4], 0, "1,2"),
    ("{2,3,2}", [3, 4], [1, 1], 0, "2,3"),
    ("{2,3,2}", [2, 3], [1, 2], 1, "1,1"),
]:
    filters, result = f"{{{size[0]},{size[1]},2,3}}", f"{{{rows_and_columns},3}}"
    add("Conv2d", f.conv2d, (x, filters, stride, valid, result), batching=FIRST)
    add(
        "Conv2dWithBias",
        lambda x, w, b, *rest: f.conv2d(x, w, *rest) + b,
        (x, filters, "{3}", stride, valid, result),
        batching=FIRST,
    )
    add("Maxpooling2d", f.max_pool, (x, size, stride, valid, f"{{{rows_and_columns},2}}"))
add("Maxpooling2d", f.max_pool, ("{4,5}", [2, 3], [1, 1], 1, "{3,3}"))
