"""Each operation: without a batch, with a batch in all operands, and with a batch in each one alone."""

import itertools
from functools import partial

import numpy as np

from .registry import add, apply, draw, outcome, trained_input

BATCH = 3


class X:
    """An operand of these extents, with values from `low` to `high`."""

    def __init__(self, *extents, low=-1.5, high=1.5, batches=True, plus=0):
        self.extents, self.low, self.high, self.batches, self.plus = extents, low, high, batches, plus

    def values(self, seed, batch):
        unit = (draw(seed, *self.extents, batch) + 1) / 2
        return self.low + (self.high - self.low) * unit + np.asarray(self.plus)[..., None]

    def __repr__(self):
        return "x".join(map(str, self.extents))


def single(*extents, **options):
    return X(*extents, batches=False, **options)


def operands_in(arguments):
    listed = [item for argument in arguments for item in (argument if isinstance(argument, list) else [argument])]
    return [item for item in listed if isinstance(item, X)]


def filled_in(arguments, expressions):
    if isinstance(arguments, list):
        return [filled_in(argument, expressions) for argument in arguments]
    return next(expressions) if isinstance(arguments, X) else arguments


def by_name(name):
    if name.startswith("__"):
        return lambda dy, x, *others: apply(x, name, *others)
    return lambda dy, *arguments, **keywords: getattr(dy, name)(*arguments, **keywords)


def run(function, arguments, keywords, batches, by_member, dy):
    def call(expressions):
        return function(dy, *filled_in(list(arguments), iter(expressions)), **keywords)

    def member(expressions, index):
        return [dy.pick_batch_elem(x, index) if x.dim()[1] > 1 else x for x in expressions]

    model, seeds, outputs = dy.ParameterCollection(), itertools.count(), []
    # Twice, so that there are like nodes to batch automatically.
    for _ in range(2):
        pairs = zip(operands_in(arguments), batches, strict=True)
        inputs = [trained_input(dy, model, x.values(next(seeds), batch), batch) for x, batch in pairs]
        if by_member and max(batches) > 1:
            outputs.append(dy.concatenate_to_batch([call(member(inputs, index)) for index in range(BATCH)]))
        else:
            outputs.append(call(inputs))
    return outcome(dy, model, outputs)


def op(name, *arguments, only=None, by_member=False, detour=None, tolerance=2e-5, **keywords):
    """`only` limits the batches. Where dynet38 refuses an input or gets it wrong, it takes a batch `by_member`,
    or calls a `detour` in place of the operation."""
    operands = operands_in(arguments)
    none, every = (1,) * len(operands), tuple(BATCH if x.batches else 1 for x in operands)
    alone = [(*none[:at], every[at], *none[at + 1 :]) for at in range(len(operands))]
    choices = {None: [none, every, *alone], "equal": [none, every], "batched": [every], "unbatched": [none]}
    for batches in dict.fromkeys(choices[only] if not isinstance(only, list) else only):
        ours = partial(run, by_name(name), arguments, keywords, batches, False)
        theirs = partial(run, detour or by_name(name), arguments, keywords, batches, by_member)
        add(f"{name}{list(arguments)}{keywords or ''} batches {batches}", ours, theirs, tolerance)


def mended(name, formula):
    """A detour with the value of dynet38's operation but the gradient of a formula, as its own is wrong."""

    def detour(dy, *arguments, **keywords):
        plain = formula(dy, *arguments, **keywords)
        rest = getattr(dy, name)(*arguments, **keywords) - plain
        return plain + dy.inputTensorTranspose(rest.vec_value(), *rest.dim())

    return detour


def log_loss(dy, x, y):
    return -dy.sum_elems(dy.cmult(y, dy.log(x)) + dy.cmult(-y + 1, dy.log(-x + 1)))


# Functions of single elements.
for name in """__neg__ abs erf atan sin cos sinh cosh tanh asinh exp square cube log_sigmoid logistic rectify
        selu elu silu nobackprop flip_gradient scale_gradient""".split():
    op(name, X(5))
    op(name, X(2, 3))
for name in ["asin", "acos", "atanh", "tan"]:
    op(name, X(2, 3, low=-0.9, high=0.9))
for name in ["sqrt", "log", "lgamma"]:
    op(name, X(2, 3, low=0.2, high=4))
op("acosh", X(2, 3, low=1.2, high=4))
op("elu", X(5), alpha=0.3)
op("softsign", X(5))
op("softsign", X(2, 3), detour=lambda dy, x: dy.cdiv(x, dy.abs(x) + 1))
op("silu", X(5), beta=2.0, detour=mended("silu", lambda dy, x, beta: dy.cmult(x, dy.logistic(x * beta))))
op("scale_gradient", X(5), lambd=-2.5)
op("to_device", X(5), "CPU", detour=lambda dy, x, device: x)
for mode, slope in [("zero_gradient", 0), ("straight_through_gradient", 1)]:
    op("argmax", X(5), gradient_mode=mode)
    for name in ["round", "ceil", "floor"]:
        line = mended(name, lambda dy, x, gradient_mode, slope=slope: x * slope)
        op(name, X(5, low=-4, high=4), gradient_mode=mode, detour=line)

# Pairs and lists.
for name in ["__add__", "__sub__", "cmult"]:
    op(name, X(4), X(4))
    op(name, X(2, 3), X(2))
    op(name, X(1, 3), X(2, 1))
    op(name, X(1), X(2, 3, 2))
for name in ["__add__", "__sub__", "__mul__", "__truediv__"]:
    op(name, X(2, 3), 2.5)
op("__pow__", X(2, 3, low=0.5), 2.5)
op("__pow__", X(4, low=0.5), single(1))
op("pow", X(2, 3, low=0.5), single(1))
op("cdiv", X(2, 3), X(2, 3, low=0.5), only=[(1, 1), (BATCH, BATCH), (BATCH, 1)])
op("cdiv", X(2, 3), X(2, 1, low=0.5), only=[(1, 1), (BATCH, BATCH), (BATCH, 1)])
op("colwise_add", X(2, 3), X(2))
for name in ["bmin", "bmax"]:
    op(name, X(2, 3), X(2, 3), only="equal")
for name in ["esum", "average", "logsumexp"]:
    op(name, [X(4)])
    op(name, [X(4), X(4), X(4)], by_member=name == "average")
    op(name, [X(2, 3), X(2, 3)], by_member=name == "average")
op("emax", [X(4), X(4), X(4)], only="equal")

# Products.
op("__mul__", X(2, 3), X(3))
op("__mul__", X(2, 3), X(3, 4))
op("__mul__", X(1, 3), X(3))
op("__mul__", X(3), X(1, 4))
op("affine_transform", [X(2)])
op("affine_transform", [X(2), X(2, 3), X(3)])
op("affine_transform", [X(2), X(2, 3), X(3, 4)], by_member=True)
op("affine_transform", [X(2, 4), X(2, 3), X(3, 4)])
op("affine_transform", [X(2), X(2, 3), X(3), X(2, 4), X(4)])
op("dot_product", X(4), X(4))
op("trace_of_product", X(2, 3), X(2, 3), by_member=True)
op("circ_conv", X(5), X(5), by_member=True)
op("circ_corr", X(5), X(5), by_member=True)
op("contract3d_1d", X(2, 3, 4), X(4), detour=lambda dy, x, y: dy.contract3d_1d_bias(x, y, dy.zeros((2, 3))))
op("contract3d_1d_bias", X(2, 3, 4), X(4), X(2, 3))
op("contract3d_1d_1d", X(2, 3, 4), X(4), X(3), by_member=True)
op("contract3d_1d_1d_bias", X(2, 3, 4), X(4), X(3), X(2), by_member=True)
op("inverse", X(3, 3, plus=5 * np.eye(3)), by_member=True)
op("logdet", X(3, 3, plus=5 * np.eye(3)), by_member=True)
op("logdet", X(4, 4, plus=-6 * np.eye(4)), by_member=True)

# Reductions.
for shape in [(5,), (2, 3)]:
    for name in ["sum_elems", "mean_elems", "std_elems", "squared_norm", "l2_norm", "sum_batches", "mean_batches"]:
        op(name, X(*shape))
    op("std_batches", X(*shape), only="batched")
    for order in [1, 2, 3]:
        op("moment_elems", X(*shape), order)
        op("moment_batches", X(*shape), order)
for axes, over_batch, count in itertools.product([[0], [2], [0, 2]], [False, True], [0, 7]):
    for name in ["sum_dim", "mean_dim", "std_dim"]:
        op(name, X(2, 3, 4), d=axes, b=over_batch, n=count)
    op("moment_dim", X(2, 3, 4), d=axes, r=2, b=over_batch, n=count)
for name in ["cumsum", "max_dim", "min_dim", "logsumexp_dim", "softmax"]:
    op(name, X(5))
    op(name, X(3, 4), d=0)
    op(name, X(3, 4), d=1)
for name in ["cumsum", "max_dim", "min_dim"]:
    op(name, X(2, 3, 4), d=2)
op("layer_norm", X(5), X(5), X(5))
op("weight_norm", X(2, 3), single(1), by_member=True)

# Distributions and losses.
op("log_softmax", X(5))
op("log_softmax", X(3, 4))
op("log_softmax", X(5), restrict=[0, 1, 2, 3, 4], by_member=True)
op("sparsemax", X(5, low=0, high=1), by_member=True)
op("constrained_softmax", X(5), X(5, low=0.22, high=0.4), by_member=True)
op("pickneglogsoftmax", single(5), 3)
op("pickneglogsoftmax_batch", X(5), [3, 0, 3], only="batched")
op("pickneglogsoftmax_batch", single(5), [3])
op("hinge", single(5), 3)
op("hinge", single(5), 0, m=0.3)
op("hinge_batch", X(5), [3, 0, 3], m=0.7, only="batched")
op("hinge_dim", X(3, 4), [2, 0, 1, 1])
op("hinge_dim", X(3, 4), [2, 0, 1], d=1, m=0.5)
for name in ["squared_distance", "l1_distance", "huber_distance"]:
    op(name, X(5), X(5), by_member=True)
    op(name, X(2, 3), X(2, 3), by_member=True)
op("huber_distance", X(5), X(5), c=0.5, by_member=True)
op(
    "binary_log_loss",
    X(5, low=0.1, high=0.9),
    X(5, low=0.1, high=0.9),
    by_member=True,
    detour=mended("binary_log_loss", log_loss),
)
op("pairwise_rank_loss", X(1), X(1), by_member=True)
op("pairwise_rank_loss", X(1, 4), X(1, 4), m=0.3, by_member=True)
op("poisson_loss", X(1), 3, by_member=True, detour=mended("poisson_loss", lambda dy, x, k: dy.exp(x) - x * k))

# Choosing, moving and joining.
op("reshape", X(2, 6), (3, 4))
op("reshape", X(2, 6), (4,), batch_size=3, only="unbatched")
op("reshape", X(2, 2), (12,), only="batched")
op("transpose", X(4))
op("transpose", X(2, 3))
op("transpose", X(2, 3, 4), dims=[2, 0, 1])
op("select_rows", X(4), [3, 0, 3])
op("select_rows", X(4, 2), [3, 0, 3])
op("select_cols", X(2, 4), [3, 0, 3])
op("pick", X(4), 2)
op("pick", X(3, 4), index=3, dim=1)
op("pick", X(2, 3, 4), 1, 1)
op("pick_batch", X(4), [3, 0, 3])
op("pick_batch", X(3, 4), [3, 0, 3], dim=1)
op("pick_range", X(5), 1, 4)
op("pick_range", X(3, 4), 1, 3, d=1)
op("pickrange", X(5), 1, 4)
op("pick_batch_elem", X(2, 3), 1, only="batched")
op("pick_batch_elem", X(2, 3), 0)
op("pick_batch_elems", X(2, 3), [2, 0, 2, 1], only="batched")
op("strided_select", X(5, 4), [2, 1], [0, 1], [5, 3])
op("strided_select", X(5, 4), [1, 2, 2], [], [], only="batched")
for index in [1, -1, slice(1, 3), slice(None, 2), slice(2, None), slice(None, None, 2)]:
    op("__getitem__", X(5), index)
    op("__getitem__", X(4, 3), index)
op("__getitem__", X(4, 3), (slice(1, 3), slice(None, None, 2)))
op("concatenate", [X(2), X(3), X(1)])
op("concatenate", [X(2, 3), X(1, 3)])
op("concatenate", [X(2, 3), X(2, 1)], d=1)
op("concatenate", [X(2, 3), X(2, 3)], d=2)
op("concatenate_cols", [X(3), X(3, 2), X(3)])
op("concatenate_to_batch", [X(2, 3), X(2, 3)])

# Convolution and pooling.
op("filter1d_narrow", X(3, 6), single(3, 2), by_member=True)
op("filter1d_narrow", X(3, 6), single(3, 2, 4), by_member=True)
op("kmax_pooling", X(3, 6), 2)
op("kmax_pooling", X(5, 2), 3, d=0)
op("fold_rows", X(4, 3), by_member=True)
op("fold_rows", X(6, 2), nrows=3, by_member=True)
op("kmh_ngram", X(3, 5), 2, by_member=True)
for stride, is_valid in itertools.product([[1, 1], [2, 3]], [True, False]):
    op("conv2d", X(6, 7, 2), single(3, 2, 2, 4), stride, is_valid=is_valid)
    op("conv2d_bias", X(6, 7, 2), single(3, 2, 2, 4), single(4), stride=stride, is_valid=is_valid)
    op("maxpooling2d", X(6, 7, 2), [3, 2], stride, is_valid=is_valid)

# The parts of an LSTM step.
WEIGHTS = single(8, 3), single(8, 2), single(8)
op("vanilla_lstm_gates", X(3), X(2), *WEIGHTS, only="equal")
op("vanilla_lstm_gates_concat", [X(1), X(2)], X(2), *WEIGHTS, only="equal")
op("vanilla_lstm_gates_dropout", X(3), X(2), *WEIGHTS, X(3), X(2), only="equal")
op("vanilla_lstm_gates_dropout_concat", [X(1), X(2)], X(2), *WEIGHTS, X(3), X(2), only="equal")
op("vanilla_lstm_c", X(2), X(8), only="equal")
op("vanilla_lstm_h", X(2), X(8), only="equal")

# Without chance, the random ones can be compared exactly.
for name in ["dropout", "dropout_batch", "block_dropout", "noise"]:
    op(name, X(2, 3), 0.0, by_member=name == "block_dropout")
op("dropout_dim", X(2, 3), 1, 0.0)
