"""Times of any kind as the 64-bit integers that samplers compare."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._types import IdArray

_LARGEST = np.iinfo(np.int64).max


class Clock:
    """Integers, floats or dates, as the edges' times are. It keeps their order, and which are equal.

    An edge that seemed a little earlier than its own link would stay in the link's sample. So a seed's time is never
    rounded upwards, and is refused if it may have been already.
    """

    def __init__(self, edge_times: Iterable[ArrayLike]) -> None:
        dtypes = {_checked(times).dtype for times in edge_times if np.size(times)}
        dtypes = {np.dtype(np.int64) if dtype.kind in "iu" else dtype for dtype in dtypes} or {np.dtype(np.int64)}
        if len(dtypes) > 1 and any(dtype.kind != "M" for dtype in dtypes):
            raise TypeError(f"the edges' times are of types {sorted(map(str, dtypes))}; give all the same")
        self.dtype = np.result_type(*dtypes)

    def encoded(self, times: ArrayLike) -> IdArray:
        given, own = _checked(times), self.dtype
        if given.size == 0:
            return np.zeros(given.shape, np.int64)
        is_coarser = given.dtype.kind == "f" and given.dtype.itemsize < own.itemsize
        if (given.dtype.kind == "M") != (own.kind == "M") or is_coarser:
            raise TypeError(f"the times are {given.dtype}, but those of the edges are {own}; give all the same")
        if own.kind == "f":
            # Adding 0 makes -0 into 0.
            return _ordered((given.astype(own).astype(np.float64) + 0.0).view(np.int64))
        if given.dtype.kind == "f":
            return np.asarray(np.floor(given).clip(-_LARGEST, np.nextafter(_LARGEST, 0)), np.int64)
        if given.dtype.kind == "u" and given.max() > _LARGEST:
            raise ValueError(f"the time {given.max()} is above the limit of {_LARGEST}")
        return given.astype(own, copy=False).view(np.int64)

    def decoded(self, times: IdArray) -> NDArray[Any]:
        return _ordered(times).view(np.float64).astype(self.dtype) if self.dtype.kind == "f" else times.view(self.dtype)


def _checked(times: ArrayLike) -> NDArray[Any]:
    array = np.asarray(times)
    if array.dtype.kind not in "iufM":
        raise TypeError(f"the times are {array.dtype}; expected integers, floats or numpy.datetime64")
    if array.ndim != 1:
        raise ValueError(f"the times have the shape {array.shape}; expected one axis")
    if array.dtype.kind in "fM" and len(missing := np.flatnonzero(np.isnan(array))):
        raise ValueError(f"the time at position {missing[0]} is {array[missing[0]]}")
    return array


def _ordered(bits: IdArray) -> IdArray:
    """Between the bits of floats and integers that sort as those do, either way."""
    return bits ^ (bits >> 63 & _LARGEST)
