"""How each call of the extension is traced. Most are recorded as they are, under their own names."""

import functools
import inspect
import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from .._native import ops
from .._native.core import Expr, LoadedModel, Messages
from .._native.layers import Relations, State
from .._native.topology import Topology
from . import refusals
from .brackets import index
from .control import ask_level, fold, scan
from .refusals import current_site
from .stand_ins import Rows, Size
from .tracer import Tracer, prepared

# It takes the tracer, the call's name, the extension's function, and that function's arguments.
Rule: TypeAlias = Callable[..., Any]

# These record nothing themselves, and show nothing that differs between requests.
_UNSEEN = {
    "call_composed", "call_side_by_side", "is_trained", "map_together", "note_conversion",
    "Expr.__array_function__", "Expr.__array_ufunc__", "Expr.__dlpack_device__", "Expr.dtype", "Expr.ndim",
    "Relations.type_count", "Topology.kind",
}  # fmt: skip
SCALAR_READS = {f"Expr.{name}" for name in ("__bool__", "__float__", "__index__", "__int__")}
_READS = SCALAR_READS | {f"Expr.{name}" for name in ("__round__", "item", "numpy", "to_indices", "tolist")}
_OPERATORS = {
    "add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "floordiv": "floor_divide",
    "mod": "remainder", "matmul": "matmul", "pow": "pow", "and": "and", "or": "or", "lt": "less", "le": "less_equal",
    "eq": "equal", "ne": "not_equal", "gt": "greater", "ge": "greater_equal",
}  # fmt: skip
_UNARY = {"__neg__": "negative", "__pos__": "positive", "__invert__": "not", "__abs__": "abs"}


def rule_for(name: str) -> Rule | None:
    """`None` leaves the call alone."""
    owner, _, member = name.rpartition(".")
    if name in _UNSEEN:
        return None
    if name in _SPECIAL:
        return _SPECIAL[name]
    if owner == "Expr" and member in _UNARY:
        return lambda tracer, _, function, x: tracer.record(_UNARY[member], {"x": x}, tracer.call(function, x))
    if owner in ("Expr", "Messages") and (bare := member.strip("_")) != member:
        if bare in _OPERATORS or bare.removeprefix("r") in _OPERATORS:
            return functools.partial(_operator, _OPERATORS[bare.removeprefix("r")], bare not in _OPERATORS)
    if owner == "Expr" and member in ops.__all__ and member != "grad":
        return lambda _tracer, _name, _function, /, *args, **keywords: getattr(ops, member)(*args, **keywords)
    return _recorded if LoadedModel.can_call(name) else _unrecorded


def _bound(signature: inspect.Signature, args: tuple[Any, ...], keywords: dict[str, Any]) -> dict[str, Any]:
    """The arguments by name, with their defaults."""
    bound = signature.bind(*args, **keywords)
    bound.apply_defaults()
    if bound.arguments.get("dtype") is not None:
        bound.arguments["dtype"] = "float32" if np.dtype(bound.arguments["dtype"]).kind == "f" else "int32"
    return bound.arguments


_signature = functools.lru_cache(maxsize=1024)(inspect.signature)
# A class that is hooked shows another.
_CONSTRUCTORS = {kind.__name__: inspect.signature(kind) for kind in (Relations, State, Topology)}


def _recorded(tracer: Tracer, name: str, function: Any, /, *args: Any, **keywords: Any) -> Any:
    args, keywords = prepared(args), {key: prepared(value) for key, value in keywords.items()}
    result = tracer.call(function, *args, **keywords)
    # What is asked of a constant graph is a constant too.
    is_constant = name.startswith(("Topology", "Derived", "Neighbors", "Relations"))
    if is_constant and not isinstance(result, Expr | Messages) and not tracer.is_recorded([args, [*keywords.values()]]):
        return result
    return tracer.record(name, _bound(_signature(function), args, keywords), result)


def _unrecorded(tracer: Tracer, name: str, function: Any, /, *args: Any, **keywords: Any) -> Any:
    """It may be called on constants, and gives one."""
    if tracer.is_variable([each for each in (*args, *keywords.values()) if not isinstance(each, Size)]):
        raise tracer.refuse(refusals.VALUE if name in _READS else refusals.unsupported(name))
    return function(*args, **keywords)


def _conversion(tracer: Tracer, _name: str, function: Any, x: Expr, /, *args: Any, **keywords: Any) -> Any:
    """It may be a constructor's, which is not known until that has its arguments."""
    if tracer.is_variable(x):
        tracer.refuse(refusals.VALUE)
    return tracer.call(function, x, *args, **keywords)


def constructed(tracer: Tracer, name: str, own: object, /, *args: Any, **keywords: Any) -> None:
    """Follows a class's `__new__`, which cannot be replaced for a while."""
    given = [*args, *keywords.values()]
    if name in ("Graph", "Substitution"):
        raise tracer.refuse(refusals.OWN_GRAPH if name == "Graph" else refusals.unsupported(name))
    if name not in _CONSTRUCTORS:
        if tracer.is_variable([each for each in given if not isinstance(each, Size)]):
            raise tracer.refuse(refusals.unsupported(name))
    elif name == "State" and not all(isinstance(each, list | tuple) for each in given):
        raise tracer.refuse("State cannot be exported with these arguments. Give it lists of expressions")
    elif name == "State" or tracer.is_recorded(given):
        tracer.take_back(current_site())
        named = _bound(_CONSTRUCTORS[name], args, keywords)
        tracer.record(name, {key: prepared(value) for key, value in named.items()}, own)


def _operator(name: str, is_reflected: bool, tracer: Tracer, _: str, function: Any, /, *args: Any) -> Any:
    own, other, *modulus = prepared(args)
    if (result := tracer.call(function, own, other, *modulus)) is NotImplemented:
        return result
    if isinstance(own, Messages):
        return tracer.record(f"Messages.{name}", {"self": own, "other": other}, result)
    if is_reflected:
        is_exact = own.dtype == np.int32 and not isinstance(other, Expr) and _holds_integers(other)
        own, other = ops.array(other, "int32") if is_exact else other, own
    elif name == "pow" and isinstance(other, int | float | np.number) and other == 2:
        return tracer.record("square", {"x": own}, result)
    return tracer.record(name, {"x": own, "exponent" if name == "pow" else "other": other}, result)


def _holds_integers(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return all(map(_holds_integers, data))
    dtype = data.dtype if isinstance(data, Expr) else np.asarray(data.value if isinstance(data, Size) else data).dtype
    return dtype.kind in "iu" or isinstance(data, bool)


def _shape(tracer: Tracer, _name: str, function: Any, x: Expr) -> tuple[Any, ...]:
    shape: tuple[int, ...] = function(x)
    if not tracer.is_variable(x):
        return shape
    return tuple(tracer.record("length", {"x": x, "axis": axis}, length) for axis, length in enumerate(shape))


def _length(_tracer: Tracer, _name: str, function: Any, x: Expr) -> int:
    return operator.index(x.shape[0] if x.ndim else function(x))


def _spread(args: tuple[Any, ...]) -> Any:
    return args[0] if len(args) == 1 else args


def _stack(tracer: Tracer, name: str, function: Any, parts: Any, /, axis: int = 0) -> Any:
    if isinstance(parts := prepared(parts), Expr) and parts.ndim and axis == 0:
        return +parts
    return _recorded(tracer, name, function, parts, axis)


def _run(tracer: Tracer, name: str, function: Any, layer: Any, inputs: Any, *state: Any) -> Any:
    if not isinstance(inputs := prepared(inputs), Expr) or inputs.ndim < 2 or not tracer.is_variable(inputs):
        return _recorded(tracer, name, function, layer, inputs, *state)
    return Rows(layer.scan(inputs, *state, False)[0] if state else layer.scan(inputs))


def _grad(tracer: Tracer, name: str, function: Any, y: Any, x: Any) -> Any:
    if isinstance(x, dict):
        return dict(zip(x, _recorded(tracer, name, function, y, list(x.values())), strict=True))
    is_list = isinstance(x, list | tuple)
    gradients = _recorded(tracer, name, function, y, x if is_list else [x])
    return gradients if is_list else gradients[0]


def _mask(tracer: Tracer, _name: str, function: Any, x: Expr) -> Any:
    if tracer.is_variable(x):
        raise tracer.refuse(refusals.MASK)
    return function(x)


def _operation(tracer: Tracer, *_: Any) -> Any:
    raise tracer.refuse(refusals.NO_OPERATION)


def _as(function: Callable[..., Any]) -> Rule:
    """A call that means some others."""
    return lambda _tracer, _name, _function, /, *args, **keywords: function(*args, **keywords)


_SPECIAL: dict[str, Rule] = {
    "CellBase.__call__": _as(lambda cell, /, *args, **keywords: cell.__wrapped__(*args, **keywords)),
    "Expr.T": _as(lambda x: ops.transpose(x)),
    "Expr.__array__": _conversion,
    "Expr.__divmod__": _as(lambda x, other: (x // other, x % other)),
    "Expr.__dlpack__": _conversion,
    "Expr.__getitem__": index,
    "Expr.__iter__": _as(lambda x: iter([x[row] for row in range(len(x))])),
    "Expr.__len__": _length,
    "Expr.__rdivmod__": _as(lambda x, other: (other // x, other % x)),
    "Expr.mT": _as(lambda x: ops.swapaxes(x, -1, -2)),
    "Expr.reshape": _as(lambda x, *shape: ops.reshape(x, _spread(shape))),
    "Expr.shape": _shape,
    "Expr.size": _as(lambda x: math.prod(x.shape)),
    "Expr.transpose": _as(lambda x, *axes: ops.transpose(x, _spread(axes) if axes else None)),
    "BiRnn.run": _run,
    "Level.has_children": ask_level,
    "Level.node_type": ask_level,
    "Rnn.run": _run,
    "Topology.fold": fold,
    "apply": _operation,
    "grad": _grad,
    "read_mask": _mask,
    "scan": scan,
    "stack": _stack,
}
