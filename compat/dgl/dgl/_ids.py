"""Ids as programs give them: of either width, on any device, in tensors, arrays or lists."""

import contextlib
import operator
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray

from .base import DGLError

Ids: TypeAlias = NDArray[np.int64]

# dyngrad's limit on nodes and edges.
MOST = 2**31 - 1


def as_ids(given: Any, name: str, count: int | None = None, noun: str = "nodes") -> Ids:
    """One axis of ids that are not negative, and below any `count`. It may share its memory with what was `given`."""
    try:
        ids = given.detach().cpu().numpy() if isinstance(given, torch.Tensor) else np.asarray(given)
    except (TypeError, ValueError, RuntimeError) as error:
        raise DGLError(f"{name} cannot be read as ids: {error}") from None
    if ids.ndim > 1:
        raise DGLError(f"{name} has the shape {ids.shape}; expected one axis of ids")
    if ids.size == 0:
        return np.zeros(0, np.int64)
    # DGL converts any list, but takes tensors as they are.
    is_whole = ids.dtype.kind == "f" and not isinstance(given, torch.Tensor) and np.array_equal(ids, np.floor(ids))
    if ids.dtype.kind not in "iu" and not is_whole:
        raise DGLError(f"{name} holds {ids.dtype}; expected integers as ids")
    lowest, highest = ids.min(), ids.max()
    if lowest < 0 or highest >= (MOST if count is None else count):
        bound = f"ids run from 0 to {MOST - 1}" if count is None else f"the graph has {count} {noun}"
        raise DGLError(f"{name} has the id {lowest if lowest < 0 else highest}, but {bound}")
    return ids.astype(np.int64, copy=False).reshape(-1)


def as_count(given: Any, name: str) -> int:
    try:
        count = int(given) if isinstance(given, float) and given.is_integer() else operator.index(given)
    except TypeError:
        raise DGLError(f"{name} is {given!r}; expected an integer") from None
    if not 0 <= count <= MOST:
        raise DGLError(f"{name} is {count}; expected a count from 0 to {MOST}")
    return count


def is_single(given: object) -> bool:
    """Whether it is one plain id, for which an answer is a plain number too."""
    return isinstance(given, int | np.integer)


def paired(u: Ids, v: Ids) -> tuple[Ids, Ids]:
    """One id on either side goes with each on the other."""
    if len(u) == len(v):
        return u, v
    if 1 not in (len(u), len(v)):
        raise DGLError(f"there are {len(u)} sources and {len(v)} destinations; expected as many, or one of either")
    return (u.repeat(len(v)), v) if len(u) == 1 else (u, v.repeat(len(u)))


def needed_count(ids: Ids) -> int:
    return int(ids.max()) + 1 if len(ids) else 0


def checked_idtype(idtype: Any) -> torch.dtype:
    if idtype not in (torch.int32, torch.int64):
        raise DGLError(f"the idtype is {idtype}; expected torch.int32 or torch.int64")
    return torch.int32 if idtype == torch.int32 else torch.int64


@contextlib.contextmanager
def as_dgl_errors() -> Iterator[None]:
    """For calls of dyngrad, whose messages name the cause already."""
    try:
        yield
    except (IndexError, ValueError) as error:
        raise DGLError(str(error)) from None
