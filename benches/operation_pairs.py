"""Each public operation with its equivalent in PyTorch, for `operations.py`.

Operands are made from a number of rows and a width. Where PyTorch has no such function, its side is the composition
that a user would write. Where it would return a view and ours copies, its side copies too.
"""

import math
import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

import dyngrad as dg

Function = Callable[..., Any]
# It gives floats to train, `Fixed` ones, indices, a pair of objects for the two libraries, or one for both.
Maker = Callable[[np.random.Generator, int, int], Any]


@dataclass
class Fixed:
    values: Any


@dataclass
class Input:
    """Integers, which cannot be parameters. They enter each graph before the clock starts."""

    values: Any


@dataclass
class Case:
    name: str
    ours: Function
    theirs: Function
    operands: tuple[Maker, ...]
    variant: str = ""
    has_gradient: bool = True
    is_random: bool = False


def shaped(shape: Callable[[int, int], tuple[int, ...]]) -> Maker:
    return lambda random, rows, width: random.normal(size=shape(rows, width))


def between(low: float, high: float) -> Maker:
    return lambda random, rows, width: random.uniform(low, high, (rows, width))


def fixed(make: Maker) -> Maker:
    return lambda random, rows, width: Fixed(make(random, rows, width))


def given(value: Callable[[int, int], Any]) -> Maker:
    return lambda _, rows, width: value(rows, width)


def indices(axis: int, shape: Callable[[int, int], tuple[int, ...]]) -> Maker:
    return lambda random, rows, width: random.integers(0, (rows, width)[axis], shape(rows, width))


def mask(random: np.random.Generator, rows: int, width: int) -> Any:
    values = random.random((rows, width)) < 0.7
    values[:, 0] = True
    return dg.Parameter(values.astype(np.float32), frozen=True), torch.tensor(values)


def integers(random: np.random.Generator, rows: int, width: int) -> Any:
    values = random.integers(1, 1000, (rows, width), np.int32)
    return Input(values), torch.tensor(values)


def positions(axis: int, random: np.random.Generator, rows: int, width: int) -> Any:
    values = random.integers(0, (rows, width)[axis], (rows, width))
    return Input(values), torch.tensor(values)


def table(random: np.random.Generator, rows: int, width: int) -> Any:
    values = random.normal(size=(rows, width)).astype(np.float32)
    return dg.Parameter(values, table=True), torch.tensor(values, requires_grad=True)


def average(_: np.random.Generator, rows: int, width: int) -> Any:
    return dg.Parameter(np.zeros(rows * width), statistic=True), torch.zeros(rows * width)


def stack_shape(rows: int, width: int) -> tuple[int, int, int]:
    side = min(width, 128)
    return max(1, rows * width // side**2), side, side


def invertible(random: np.random.Generator, rows: int, width: int) -> Any:
    shape = stack_shape(rows, width)
    return random.normal(size=shape) / math.sqrt(shape[-1]) + 3 * np.eye(shape[-1])


def image_shape(rows: int, width: int) -> tuple[int, ...]:
    channels = min(width, 64)
    side = min(32, math.isqrt(rows * width // channels))
    return rows * width // (side * side * channels), side, side, channels


def edges(random: np.random.Generator, rows: int, _: int) -> Any:
    """A graph with as many edges as nodes."""
    sources, targets = random.integers(0, rows, (2, rows))
    return dg.Topology(sources, targets, rows), (torch.tensor(sources), torch.tensor(targets))


def members(_: np.random.Generator, rows: int, width: int) -> Any:
    """A batch of graphs with 16 nodes."""
    sizes = np.bincount(np.arange(rows) // 16)
    return dg.Topology.batch(dg.Topology([], [], size) for size in sizes), torch.arange(rows) // 16


def sparse(random: np.random.Generator, rows: int, _: int) -> Any:
    places, values = random.integers(0, rows, (2, 4 * rows)), random.normal(size=4 * rows).astype(np.float32)
    theirs = torch.sparse_coo_tensor(torch.tensor(places), torch.tensor(values), (rows, rows), check_invariants=True)
    return dg.SparseMatrix(places[0], places[1], values, (rows, rows)), theirs.coalesce()


X = shaped(lambda rows, width: (rows, width))
ROW = shaped(lambda rows, width: (width,))
COLUMN = shaped(lambda rows, width: (rows, 1))
WEIGHT = shaped(lambda rows, width: (width, min(width, 256)))
BIAS = shaped(lambda rows, width: (min(width, 256),))
STACK, IMAGES = shaped(stack_shape), shaped(image_shape)
SEQUENCE = shaped(lambda rows, width: (rows * width // min(width, 64), min(width, 64)))
UNIT, POSITIVE = between(0.05, 0.95), between(0.1, 10)
LABELS = indices(1, lambda rows, width: (rows,))
SHAPES = given(lambda rows, width: ((rows, width),) * 2)


def case(name: str, theirs: Function, *operands: Maker, ours: Function | None = None, **settings: Any) -> Case:
    return Case(name, ours or getattr(dg, name), theirs, operands or (X,), **settings)


def along(name: str, theirs: Function, ours: Function | None = None, whole: bool = False) -> Iterator[Case]:
    """Cases for both axes, and for all the elements if `whole`. The functions take `x` and an axis."""
    function = ours or getattr(dg, name)
    for axis in [0, 1]:
        yield case(name, theirs, X, given(partial(constant, axis)), ours=function, variant=f"axis {axis}")
    if whole:
        yield case(name, lambda x: theirs(x.flatten(), 0), ours=function, variant="of all")


def constant(value: Any, *_: Any) -> Any:
    return value


def with_settings(function: Function, settings: list[float], x: Any) -> Any:
    return function(x, *settings)


def slope(x: Tensor) -> Tensor:
    is_recorded = torch.is_grad_enabled()
    with torch.enable_grad():
        return torch.autograd.grad(x.tanh().square().sum(), x, create_graph=is_recorded)[0]


def elementwise() -> Iterator[Case]:
    for name in "abs asinh atan cos cosh erf exp expm1 sigmoid sin sinh square tan tanh".split():
        yield case(name, getattr(torch, name))
    for name in "elu gelu leaky_relu relu selu silu softplus softsign".split():
        yield case(name, getattr(functional, name))
    for name in ["ceil", "floor", "round", "sign"]:
        yield case(name, getattr(torch, name), has_gradient=False)
    for name in ["acos", "asin", "atanh"]:
        yield case(name, getattr(torch, name), between(-0.95, 0.95))
    for name in ["lgamma", "log", "log1p", "sqrt"]:
        yield case(name, getattr(torch, name), POSITIVE)
    yield case("acosh", torch.acosh, between(1.1, 10))
    yield case("log_sigmoid", functional.logsigmoid)
    for name in ["atan2", "logaddexp", "maximum", "minimum"]:
        yield case(name, getattr(torch, name), X, X)
    yield case("pow", torch.pow, POSITIVE, X)
    for exponent in [2, 3, 0.5, -1, 1.7]:
        yield case("pow", torch.pow, POSITIVE, given(partial(constant, exponent)), variant=f"to {exponent}")
    yield case("clip", lambda x: x.clamp(-1, 1), ours=lambda x: x.clip(-1, 1))
    for name in ["add", "sub", "mul", "truediv", "gt", "ge", "lt", "le", "eq", "ne"]:
        yield case(name, getattr(operator, name), X, X, ours=getattr(operator, name))
    for variant, other in {"a row": ROW, "a column": COLUMN, "a number": given(partial(constant, 2.0))}.items():
        yield case("mul", operator.mul, X, other, ours=operator.mul, variant=f"by {variant}")
    yield case("floor_divide", torch.floor_divide, X, POSITIVE, has_gradient=False)
    yield case("remainder", torch.remainder, X, POSITIVE)
    for name in ["add", "floordiv", "mod"]:
        yield case(name, getattr(operator, name), integers, integers, ours=getattr(operator, name), variant="integers")
    yield case("astype", lambda x: x.int(), ours=lambda x: x.astype("int32"))
    yield case("neg", operator.neg, ours=operator.neg)
    yield case("and", operator.and_, mask, mask, ours=operator.and_)
    yield case("or", operator.or_, mask, mask, ours=operator.or_)
    yield case("invert", operator.invert, mask, ours=operator.invert)
    yield case("where", torch.where, mask, X, X)
    yield case("masked", lambda x, kept: torch.where(kept, x, 0), X, mask)
    yield case("stop_gradient", lambda x: x.detach().clone())
    yield case("scale_gradient", lambda x: x.detach().lerp(x, 0.5), ours=lambda x: x.scale_gradient(0.5))
    yield case("with_gradient_of", lambda x, other: other + (x - other).detach(), fixed(X), X)
    yield case("grad", slope, ours=lambda x: dg.grad(x.tanh().square().sum(), x))
    centres, frequencies = torch.linspace(0, 12, 4), torch.arange(1, 5) * math.pi / 12
    radial: dict[str, tuple[Function, *tuple[float, ...]]] = {
        "gaussian_basis": (lambda x: ((x[..., None] - centres).square() / -32).exp(), 4, 12),
        "bessel_basis": (lambda x: (x[..., None] * frequencies).sin() * ((x < 12) / 6**0.5 / x)[..., None], 4, 12),
        "cosine_cutoff": (lambda x: ((x * (math.pi / 5)).cos() + 1) / 2 * (x < 5), 5),
        "polynomial_cutoff": (lambda x: (1 - (x / 5) ** 6 * (28 - x * (48 / 5 - x * 21 / 25))) * (x < 5), 5),
    }
    for name, (theirs, *settings) in radial.items():
        yield case(name, theirs, POSITIVE, ours=partial(with_settings, getattr(dg, name), settings))


def reductions() -> Iterator[Case]:
    for name in ["sum", "mean", "argmax", "argmin", "cumsum"]:
        yield from along(name, getattr(torch, name), whole=True)
    yield from along("var", partial(torch.var, correction=0), whole=True)
    yield from along("std", partial(torch.std, correction=0), whole=True)
    # `amax` is the faster forward, and `max` with its indices the faster for a gradient.
    yield from along("max", lambda x, at: x.max(at)[0] if torch.is_grad_enabled() else x.amax(at), whole=True)
    yield from along("min", lambda x, at: x.min(at)[0] if torch.is_grad_enabled() else x.amin(at), whole=True)
    yield from along("sort", lambda x, axis: x.sort(axis)[0])
    yield from along("argsort", torch.argsort)
    yield from along(
        "top_k",
        lambda x, axis: x.topk(min(8, x.shape[axis] // 2), axis)[0],
        lambda x, axis: x.top_k(min(8, x.shape[axis] // 2), axis)[0],
    )
    yield from along(
        "k_max_pool",
        lambda x, axis: x.gather(axis, x.topk(2, axis)[1].sort(axis)[0]),
        lambda x, axis: x.k_max_pool(2, axis),
    )
    for axis in [0, 1]:
        yield case("prod", torch.prod, between(0.99, 1.01), given(partial(constant, axis)), variant=f"axis {axis}")
    yield case("hardmax", lambda x: torch.zeros_like(x).scatter_(1, x.argmax(1, keepdim=True), 1))
    yield case("vecdot", torch.linalg.vecdot, X, X)
    yield case("l2_norm", lambda x: torch.linalg.vector_norm(x, dim=-1))
    yield case("l2_normalize", functional.normalize)
    yield case("layer_norm", lambda x: functional.layer_norm(x, x.shape[1:]))
    yield case("rms_norm", lambda x: functional.rms_norm(x, x.shape[1:], eps=1e-5))


def sparsemax(x: Tensor) -> Tensor:
    ordered, counts = x.sort(descending=True)[0], torch.arange(1, x.shape[1] + 1)
    excess = ordered.cumsum(1) - 1
    kept = (ordered * counts > excess).sum(1, keepdim=True)
    return (x - excess.gather(1, kept - 1) / kept).relu()


def sparsemax_loss(x: Tensor, q: Tensor) -> Tensor:
    p = sparsemax(x.detach())
    return ((p - q) * (x - (p + q) / 2)).sum(1)


def constrained_softmax(x: Tensor, bounds: Tensor) -> Tensor:
    terms = x.softmax(1)
    pressure, order = (terms / bounds).detach().sort(descending=True)
    rest, taken = terms.gather(1, order).flip(1).cumsum(1).flip(1), bounds.gather(1, order)
    scales = (1 - (taken.cumsum(1) - taken)) / rest
    return torch.minimum(terms * scales.gather(1, (pressure * scales > 1).cumprod(1).sum(1, keepdim=True)), bounds)


def loose_bounds(random: np.random.Generator, rows: int, width: int) -> Any:
    return Fixed(random.uniform(1.2, 3, (rows, width)) / width)


def distributions() -> Iterator[Case]:
    for name in ["softmax", "log_softmax", "logsumexp"]:
        yield from along(name, getattr(torch, name))
    each: dict[str, Any] = {"reduction": "none"}
    yield case("cross_entropy", partial(functional.cross_entropy, **each), X, LABELS)
    smoothed = partial(dg.cross_entropy, label_smoothing=0.1, ignore_index=0)
    theirs = partial(functional.cross_entropy, **smoothed.keywords, **each)
    yield case("cross_entropy", theirs, X, LABELS, ours=smoothed, variant="smoothed")
    yield case(
        "cross_entropy",
        lambda x, labels, weight: functional.cross_entropy(x, labels, weight, **each),
        X,
        LABELS,
        fixed(ROW),
        ours=lambda x, labels, weight: dg.cross_entropy(x, labels, weight=weight),
        variant="weighted",
    )
    yield case("cross_entropy", partial(functional.cross_entropy, **each), X, fixed(UNIT), variant="soft targets")
    yield case("hinge_loss", lambda x, y: functional.multi_margin_loss(x, y, reduction="none") * x.shape[1], X, LABELS)
    yield case("masked_log_softmax", lambda x, kept: x.masked_fill(~kept, -math.inf).log_softmax(1), X, mask)
    yield case("sparsemax", sparsemax)
    yield case("sparsemax_loss", sparsemax_loss, X, fixed(UNIT))
    yield case("constrained_softmax", constrained_softmax, X, loose_bounds)
    yield case("binary_cross_entropy", partial(functional.binary_cross_entropy, **each), UNIT, fixed(UNIT))
    logits = partial(functional.binary_cross_entropy_with_logits, **each)
    yield case("binary_cross_entropy_with_logits", logits, X, fixed(UNIT))
    yield case("huber_loss", partial(functional.huber_loss, **each), X, fixed(X))
    yield case("margin_ranking_loss", lambda x, other: (1 - x + other).relu(), X, X)
    yield case("poisson_loss", lambda x, k: x.exp() - k * x + (k + 1).lgamma(), X, fixed(POSITIVE))


def sources() -> Iterator[Case]:
    yield case("zeros", torch.zeros, SHAPES)
    yield case("ones", torch.ones, SHAPES)
    yield case("full", torch.full, SHAPES, given(partial(constant, 2.0)))
    yield case("array", torch.tensor, lambda random, *shape: (random.random(shape, np.float32),) * 2)
    yield case("arange", torch.arange, given(operator.mul))
    width = given(lambda rows, width: width)
    yield case("one_hot", lambda y, width: torch.zeros(len(y), width).scatter_(1, y[:, None], 1), LABELS, width)
    entries = indices(0, lambda rows, width: (rows,))
    yield case("lookup", lambda table, ids: functional.embedding(ids, table), table, entries)
    yield case(
        "track",
        lambda x, average: (average.lerp_(x.detach().flatten(), 0.1), x.detach().flatten().clone())[1],
        X,
        average,
        ours=lambda x, average: x.flatten().track(average, 0.1),
    )
    drawn, share = partial(case, is_random=True), given(partial(constant, 0.25))
    yield drawn("random_uniform", torch.rand, SHAPES)
    yield drawn("random_normal", torch.randn, SHAPES)
    yield drawn("random_bernoulli", lambda shape, chance: torch.empty(shape).bernoulli_(chance), SHAPES, share)
    yield drawn("random_gumbel", lambda shape: -(-torch.rand(shape).log()).log(), SHAPES)
    yield drawn("dropout_mask", lambda shape, rate: torch.empty(shape).bernoulli_(1 - rate) / (1 - rate), SHAPES, share)
    yield drawn("dropout", functional.dropout, X, share)
    yield drawn("noise", lambda x, deviation: x.add(torch.randn_like(x), alpha=deviation), X, share)
    yield drawn("sample", lambda x: torch.multinomial(x.softmax(1), 1)[:, 0])


def at(axis: int, key: Any) -> tuple[Any, ...]:
    return (slice(None),) * axis + (key,)


def rearrangements() -> Iterator[Case]:
    yield case("reshape", lambda x: x.reshape(2, -1), ours=lambda x: x.reshape(2, -1))
    yield case("flatten", torch.flatten)
    yield case("expand_dims", lambda x: x.unsqueeze(1), ours=lambda x: x.expand_dims(1))
    yield case("squeeze", torch.squeeze, shaped(lambda rows, width: (rows, 1, width)))
    yield from along("chunks", lambda x, axis: x.chunk(2, axis)[1] * 2, lambda x, axis: x.chunks(2, axis)[1] * 2)
    yield from along("split", lambda x, axis: x.chunk(2, axis)[1] * 2, lambda x, axis: dg.split(x, 2, axis)[1] * 2)
    yield case("diagonal", lambda x: x.diagonal(0, 1, 2).clone(), STACK, ours=lambda x: x.diagonal(0, 1, 2))
    yield case("tril", torch.tril)
    yield case("triu", torch.triu)
    yield case("transpose", lambda x: x.T.contiguous())
    yield case("transpose", lambda x: x.T.contiguous(), shaped(lambda rows, width: (width, rows)), variant="back")
    yield case("transpose", lambda x: x.mT.contiguous(), STACK, ours=lambda x: x.mT, variant="a stack")
    for first, second in [(0, 1), (0, 2)]:
        axes = given(partial(constant, first)), given(partial(constant, second))
        yield case("swapaxes", lambda x, a, b: x.swapaxes(a, b).contiguous(), STACK, *axes, variant=f"0 and {second}")
    for variant, source in {"a row": ROW, "a column": COLUMN}.items():
        yield case("broadcast_to", lambda x, shape: x.expand(shape).contiguous(), source, SHAPES, variant=variant)
    yield from along("flip", lambda x, axis: x.flip(axis))
    yield from along(
        "pad", lambda x, axis: functional.pad(x, (0, 0) * (1 - axis) + (1, 2)), lambda x, axis: x.pad(1, 2, axis)
    )
    yield from along(
        "windows",
        lambda x, axis: x.unfold(axis, 2, 1).movedim(-1, axis + 1).contiguous(),
        lambda x, axis: x.windows(2, axis),
    )
    every_other = slice(None, None, 2)
    yield from along("getitem", lambda x, axis: x[at(axis, every_other)].clone(), lambda x, a: x[at(a, every_other)])
    yield case(
        "getitem",
        operator.getitem,
        X,
        lambda random, *shape: random.random(shape[0]) < 0.5,
        ours=operator.getitem,
        variant="rows by a mask",
    )
    for name, join in {"concat": torch.cat, "stack": torch.stack}.items():
        yield from along(name, partial(doubled, join), partial(doubled, getattr(dg, name)))
    yield case("stack", lambda x: torch.stack([x, x], 2), ours=lambda x: dg.stack([x, x], 2), variant="axis 2")
    for axis in [0, 1]:
        listed = indices(axis, partial(lambda axis, *shape: (shape[axis],), axis))
        operands, variant = (X, listed, given(partial(constant, axis))), f"axis {axis}"
        yield case("take", lambda x, listed, axis: x.index_select(axis, listed), *operands, variant=variant)
        operands = X, partial(positions, axis), operands[2]
        yield case("take_along_axis", lambda x, listed, axis: x.gather(axis, listed), *operands, variant=variant)
    yield case("pick", lambda x, labels: x.gather(1, labels[:, None])[:, 0], X, LABELS)


def doubled(join: Function, x: Any, axis: int) -> Any:
    return join([x, x], axis)


def attention(
    queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None, causal: bool = False, dropout: float = 0
) -> Tensor:
    heads = [torch.unflatten(x, -1, (2, -1)).transpose(1, 2) for x in (queries, keys, values)]
    mixed = functional.scaled_dot_product_attention(heads[0], heads[1], heads[2], bias, dropout, causal)
    return mixed.transpose(1, 2).flatten(2)


def circular(x: Tensor, other: Tensor, conjugate: bool) -> Any:
    spectrum = torch.fft.rfft(x)
    return torch.fft.irfft((spectrum.conj() if conjugate else spectrum) * torch.fft.rfft(other), x.shape[1])


def channels_first(function: Function) -> Function:
    """PyTorch gets the same memory, which is its "channels last" format."""
    return lambda x, *rest: function(x.movedim(-1, 1), *rest).movedim(1, -1)


def products() -> Iterator[Case]:
    yield case("matmul", torch.matmul, X, WEIGHT)
    yield case("matmul", lambda x, w: x @ (2 * w), X, WEIGHT, ours=lambda x, w: x @ (2 * w), variant="computed weights")
    yield case("matmul", torch.matmul, X, ROW, variant="by a vector")
    yield case("matmul", torch.matmul, shaped(lambda rows, width: (rows,)), X, variant="of a vector")
    yield case("matmul", lambda x, y: x @ (2 * y), STACK, STACK, ours=lambda x, y: x @ (2 * y), variant="stacks")
    yield case("affine", lambda x, weight, bias: torch.addmm(bias, x, weight), X, WEIGHT, BIAS)
    yield case("tensordot", torch.tensordot, STACK, shaped(lambda *shape: (*stack_shape(*shape)[1:], 16)))
    pair = shaped(lambda rows, width: (max(1, rows * width // min(width, 32) ** 2), min(width, 32)))
    cube = shaped(lambda rows, width: (min(width, 32),) * 3)
    yield case("bilinear", lambda x, w, y: torch.einsum("ri,ijk,rj->rk", x, w, y), pair, cube, pair)
    for subscripts in ["bij,bjk->bik", "bij,bkj->bik", "bij,bij->bi"]:
        formula = given(partial(constant, subscripts))
        yield case("einsum", torch.einsum, formula, STACK, STACK, variant=subscripts)
    vectors = shaped(lambda rows, width: (rows * width // 3, 3))
    yield case("cross", torch.linalg.cross, vectors, vectors)
    yield case("inverse", torch.linalg.inv, invertible)
    yield case("log_abs_det", lambda x: torch.linalg.slogdet(x)[1], invertible)
    yield case("circular_convolution", partial(circular, conjugate=False), X, X)
    yield case("circular_correlation", partial(circular, conjugate=True), X, X)
    for causal in [False, True]:
        ours, variant = partial(dg.attention, heads=2, causal=causal), "causal" * causal
        yield case("attention", partial(attention, causal=causal), STACK, STACK, STACK, ours=ours, variant=variant)
    pairs = shaped(lambda *shape: (stack_shape(*shape)[0], 1, *stack_shape(*shape)[1:]))
    yield case(
        "attention",
        attention,
        *[STACK] * 3,
        pairs,
        ours=lambda queries, keys, values, bias: dg.attention(queries, keys, values, 2, bias=bias),
        variant="with a bias",
    )
    yield case(
        "attention",
        partial(attention, dropout=0.1),
        *[STACK] * 3,
        ours=partial(dg.attention, heads=2, dropout=0.1),
        variant="with dropout",
        is_random=True,
    )
    yield case(
        "conv1d",
        lambda x, filter: functional.conv1d(x.T[None], filter.permute(2, 1, 0))[0].T,
        SEQUENCE,
        shaped(lambda rows, width: (3, min(width, 64), min(width, 64))),
    )
    yield case(
        "conv2d",
        channels_first(lambda x, filter: functional.conv2d(x, filter.permute(3, 2, 0, 1), padding=1)),
        IMAGES,
        shaped(lambda rows, width: (3, 3, min(width, 64), min(width, 64))),
        ours=partial(dg.conv2d, padding="same"),
    )
    yield from along(
        "max_pool",
        lambda x, axis: functional.max_pool1d(x.movedim(axis, 1), 2).movedim(1, axis),
        lambda x, axis: x.max_pool(2, axis),
    )
    yield case("max_pool2d", channels_first(functional.max_pool2d), IMAGES, given(partial(constant, 2)))


def scattered(x: Tensor, targets: Tensor, reduce: str) -> Tensor:
    if reduce == "sum":
        return torch.zeros_like(x).index_add_(0, targets, x)
    return torch.zeros_like(x).scatter_reduce_(0, targets[:, None].expand_as(x), x, reduce, include_self=False)


def edge_softmax(ends: tuple[Tensor, Tensor], scores: Tensor) -> Tensor:
    terms = (scores - scattered(scores.detach(), ends[1], "amax").index_select(0, ends[1])).exp()
    return terms / scattered(terms, ends[1], "sum").index_select(0, ends[1])


def messages() -> Iterator[Case]:
    for ours, theirs in {"sum": "sum", "mean": "mean", "max": "amax"}.items():
        yield case(
            "aggregate",
            lambda ends, x, reduce: scattered(x.index_select(0, ends[0]), ends[1], reduce),
            edges,
            X,
            given(partial(constant, (ours, theirs))),
            ours=dg.Topology.aggregate,
            variant=ours,
        )
    on_graph = partial(case, ours=lambda graph, x: graph.at_sources(x).to_edges())
    yield on_graph("at_sources", lambda ends, x: x.index_select(0, ends[0]), edges, X)
    yield case(
        "at_targets",
        lambda ends, x: (x.index_select(0, ends[0]) * x.index_select(0, ends[1])).sum(1),
        edges,
        X,
        ours=lambda graph, x: graph.at_sources(x).dot(graph.at_targets(x)).to_edges(),
        variant="dot",
    )
    on_graph = partial(case, ours=lambda graph, x: graph.at_edges(x).reduce())
    yield on_graph("at_edges", lambda ends, x: scattered(x, ends[1], "sum"), edges, X)
    yield case("edge_softmax", edge_softmax, edges, X, ours=dg.Topology.edge_softmax)
    yield case(
        "readout",
        lambda graphs, x: torch.zeros(int(graphs[-1]) + 1, x.shape[1]).index_add_(0, graphs, x),
        members,
        X,
        ours=dg.Topology.readout,
    )
    operands = X, indices(0, lambda rows, width: (rows,)), given(lambda rows, width: rows)
    yield case("scatter", lambda x, targets, _: scattered(x, targets, "sum"), *operands)
    for name, reduce in {"sum": "sum", "mean": "mean", "max": "amax", "min": "amin"}.items():
        yield case(f"segment_{name}", partial(lambda how, x, at, _: scattered(x, at, how), reduce), *operands)
    yield case("SparseMatrix", torch.sparse.mm, sparse, X, ours=operator.matmul)


CASES = [*elementwise(), *reductions(), *distributions(), *sources(), *rearrangements(), *products(), *messages()]
