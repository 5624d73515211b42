"""NumPy's indexing in full, for the keys that the extension leaves: masks, and several arrays."""

from math import prod
from typing import Any

import numpy as np

from ._native.core import Expr


def select(x: Expr, key: object) -> Expr:
    """`x[key]`, as the elements whose positions NumPy picks."""
    parts = tuple(map(_plain, key if isinstance(key, tuple) else (key,)))
    shape = x.shape
    # Taking whole rows is much faster than taking their elements.
    if len(parts) == 1 and _is_mask(parts[0], shape[:1]):
        return x[np.flatnonzero(parts[0])]
    # Views without memory, so that the cost follows the result.
    positions = np.broadcast_to(0, shape)[parts]
    for axis, length in enumerate(shape):
        offsets = np.arange(length) * prod(shape[axis + 1 :])
        positions = positions + np.broadcast_to(offsets.reshape(-1, *[1] * (len(shape) - axis - 1)), shape)[parts]
    return x.take(positions)


def _plain(part: object) -> Any:
    if isinstance(part, Expr):
        if part.ndim:
            raise TypeError(
                "an expression in brackets could mean positions or a mask; use take, masked or its to_indices()"
            )
        return part.to_indices()
    return np.asarray(part) if hasattr(part, "__array__") else part


def _is_mask(part: Any, shape: tuple[int, ...]) -> bool:
    array = np.asarray(part)
    return array.dtype == np.bool_ and array.ndim == 1 and array.shape == shape
