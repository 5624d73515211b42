"""NumPy's indexing in full, for the keys that the extension leaves: masks, and several arrays."""

from math import prod
from typing import Any

import numpy as np

from ._native.core import Expr, call_composed, read_mask
from ._native.ops import array


def select(x: Expr, key: object) -> Expr:
    """`x[key]`, as the elements whose positions NumPy picks."""
    parts = tuple(map(_plain, key if isinstance(key, tuple) else (key,)))
    selected: Expr = call_composed("index", _select, (x, parts), {})
    return selected


def _select(x: Expr, parts: tuple[Any, ...]) -> Expr:
    shape = x.shape
    # Taking whole rows is much faster than taking their elements.
    if len(parts) == 1 and _is_mask(parts[0], shape):
        axes = np.ndim(parts[0])
        rows = x if axes == 1 else x.reshape(prod(shape[:axes]), *shape[axes:])
        return rows[np.flatnonzero(parts[0])]
    # Views without memory, so that the cost follows the result. An expression stands there as zeros.
    computed = {at: part for at, part in enumerate(parts) if isinstance(part, Expr)}
    plain = tuple(np.broadcast_to(0, part.shape) if at in computed else part for at, part in enumerate(parts))
    positions: Any = np.broadcast_to(0, shape)[plain]
    for axis, length in enumerate(shape):
        offsets = np.arange(length) * prod(shape[axis + 1 :])
        positions = positions + np.broadcast_to(offsets.reshape(-1, *[1] * (len(shape) - axis - 1)), shape)[plain]
    for at, indices in computed.items():
        positions = _offsets(shape, plain, at, indices) + positions
    return x.take(positions)


def _offsets(shape: tuple[int, ...], key: tuple[Any, ...], at: int, indices: Expr) -> Expr:
    """What the `indices`, which are part `at` of the `key`, add to the position of each element of the result."""
    axes = [0 if part is None or part is ... else np.ndim(part) if _is_boolean(part) else 1 for part in key]
    axis = len(shape) - sum(axes[at:]) if any(part is ... for part in key[:at]) else sum(axes[:at])
    # Numbering the indices tells where NumPy puts each.
    numbers = np.arange(indices.size).reshape(-1, *[1] * (len(shape) - axis - 1))
    numbered = np.broadcast_to(numbers, (*shape[:axis], indices.size, *shape[axis + 1 :]))
    places = numbered[(*key[:at], numbers.reshape(indices.shape), *key[at + 1 :])]
    return array(np.arange(shape[axis]) * prod(shape[axis + 1 :]), "int32").take(indices).take(places)


def _plain(part: object) -> Any:
    if not isinstance(part, Expr):
        return np.asarray(part) if hasattr(part, "__array__") else part
    if not part.ndim or part.dtype == np.int32:
        return part
    return read_mask(part).astype(bool)


def _is_boolean(part: Any) -> bool:
    return not isinstance(part, Expr | slice) and np.asarray(part).dtype == np.bool_


def _is_mask(part: Any, shape: tuple[int, ...]) -> bool:
    """Whether it covers some leading axes."""
    return _is_boolean(part) and np.ndim(part) > 0 and np.shape(part) == shape[: np.ndim(part)]
