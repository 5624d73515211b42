"""Reverse-mode differentiation. Gradients are made of the same operators, so they have gradients too."""

from collections.abc import Callable, Iterable, Sequence

from .reductions import total
from .shapes import broadcast_to, full, nonzero, vector
from .values import Dim, Op, Value, alias, call, equal, ordered

_BROADCASTING = {"Add", "Div", "Expand", "MatMul", "Max", "Min", "Mul", "Pow", "Sub", "Where"}


def gradients(
    seeds: Iterable[tuple[Value, Value]],
    variables: Sequence[Value],
    is_leaf: Callable[[Value], bool] = lambda value: False,
) -> list[Value]:
    """From the gradients at some results, those at the variables. Nothing behind a leaf is looked at."""
    found: dict[Value, Value] = {}

    def add(value: Value, share: Value) -> None:
        share = alias(share, value.shape)
        found[value] = found[value] + share if value in found else share

    for seed in seeds:
        add(*seed)
    ops, dependent = ordered(list(found), lambda op: op.sources, is_leaf), set(variables)
    for op in ops:
        if dependent.intersection(op.sources):
            dependent.update(output for output in op.outputs if output.dtype.kind == "f")
    for op in reversed(ops):
        given, wanted = [found.get(output) for output in op.outputs], [source in dependent for source in op.sources]
        if any(given) and any(wanted):
            for source, share in zip(op.sources, op.pull_back(given, wanted), strict=True):
                if share is not None and source in dependent:
                    add(source, _unbroadcast(share, op, source) if op.kind in _BROADCASTING else share)
    return [found.get(variable) or full(variable.shape, 0, variable.dtype) for variable in variables]


def _unbroadcast(share: Value, op: Op, source: Value) -> Value:
    joint = op.outputs[0].shape
    share = alias(share, [*joint[:-2], *source.shape[-2:]] if op.kind == "MatMul" else joint)
    share = total(share, range(share.ndim - source.ndim))
    ones = [axis for axis, dim in enumerate(source.shape) if dim == 1 and share.shape[axis] != 1]
    return _summed_to(total(share, ones, True), source.shape)


def _summed_to(x: Value, shape: Sequence[Dim]) -> Value:
    """An open length may turn out to be 1, and to have been broadcast."""
    if all(isinstance(dim, int) or dim == own for dim, own in zip(shape, x.shape, strict=True)):
        return x
    inputs = [x, nonzero(~equal(vector(shape), vector(x.shape)))]
    return call(
        "ReduceSum", inputs, x.dtype, shape, lambda g, y: [broadcast_to(g, x.shape), None], noop_with_empty_axes=1
    )
