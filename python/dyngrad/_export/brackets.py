"""Traces `x[key]`. A program's keys have at most one array, so others are rewritten."""

import math
import operator
from typing import Any

import numpy as np

from .._indexing import select
from .._native import ops
from .._native.core import Expr
from .stand_ins import Size
from .tracer import Tracer, prepared


def index(tracer: Tracer, _name: str, function: Any, x: Expr, key: Any) -> Any:
    parts = [_with_known_bounds(part) for part in prepared(key if isinstance(key, tuple) else (key,))]
    parts = _with_masks_as_ids(x, parts)
    places = [at for at, part in enumerate(parts) if not (part is None or part is ... or isinstance(part, slice))]
    ranks = [_rank(parts[at]) for at in places]
    array_count = sum(rank != 0 for rank in ranks)
    # NumPy moves the axes of indices that are apart to the front.
    are_together = not places or places[-1] - places[0] == len(places) - 1
    if None in ranks or (array_count and not are_together):
        return select(x, tuple(parts))
    result = tracer.call(function, x, tuple(parts))
    if array_count <= 1:
        return tracer.record("index", {"x": x, "key": parts}, result)
    before, indices, after = parts[: places[0]], parts[places[0] : places[-1] + 1], parts[places[-1] + 1 :]
    named = sum(part is not None for part in (after if any(part is ... for part in before) else before))
    first = x.ndim - named - len(indices) if any(part is ... for part in before) else named
    shape, last, flat = x.shape, first + len(indices), 0
    for length, each in zip(shape[first:last], indices, strict=True):
        flat = ops.arange(length)[each] + flat * length  # type: ignore[assignment]
    return x.reshape(*shape[:first], math.prod(shape[first:last]), *shape[last:])[(*before, flat, *after)]


def _with_masks_as_ids(x: Expr, parts: list[Any]) -> list[Any]:
    """A constant mask of one axis is a list of ids, and leaves the other axes open."""
    masks = [at for at, part in enumerate(parts) if _is_flat_mask(part)]
    if len(masks) != 1 or any(part is ... for part in parts[masks[0] :]):
        return parts
    (at,), named = masks, [part is not None for part in parts]
    axis = -sum(named[at:]) if any(part is ... for part in parts) else sum(named[:at])
    if axis >= x.ndim or x.shape[axis] != len(parts[at]):
        return parts
    return [*parts[:at], np.flatnonzero(parts[at]), *parts[at + 1 :]]


def _is_flat_mask(part: Any) -> bool:
    if isinstance(part, list):
        return bool(part) and all(isinstance(item, bool | np.bool_) for item in part)
    return isinstance(part, np.ndarray) and part.ndim == 1 and part.dtype == np.bool_


def _with_known_bounds(part: Any) -> Any:
    if not isinstance(part, slice):
        return part
    bounds = (part.start, part.stop, part.step)
    return slice(*(it if it is None or isinstance(it, Size) else operator.index(it) for it in bounds))


def _rank(part: Any) -> int | None:
    """`None` for a mask."""
    if isinstance(part, Expr):
        return part.ndim if part.dtype == np.int32 or not part.ndim else None
    if isinstance(part, list | tuple):
        ranks = [_rank(item) for item in part]
        return None if None in ranks else 1 + max(ranks, default=0)  # type: ignore[type-var, operator]
    array = np.asarray(part.value if isinstance(part, Size) else part)
    return None if array.dtype == np.bool_ else array.ndim
