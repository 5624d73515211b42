"""Reductions of runs of rows, and products with a matrix for each type."""

import functools
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._edges import Edges
from .._ids import Ids, as_ids
from .._kernels import softmax
from .._messages import reduced
from ..base import DGLError

__all__ = ["gather_mm", "segment_mm", "segment_reduce", "segment_softmax"]


def membership(lengths: Ids, row_count: int) -> Edges:
    """An edge from each row to its run."""
    if lengths.sum() != row_count:
        raise DGLError(f"the segments have {lengths.sum()} rows in all, but there are {row_count}")
    return _membership(lengths.astype(np.int64).tobytes())


# A model reads one batch out several times.
@functools.lru_cache(maxsize=4)
def _membership(lengths: bytes) -> Edges:
    counts = np.frombuffer(lengths, np.int64)
    owners = np.repeat(np.arange(len(counts)), counts)
    return Edges.between(np.arange(len(owners)), owners, len(owners), len(counts))


def segment_reduce(seglen: Any, value: Tensor, reducer: str = "sum") -> Tensor:
    """The "sum", "mean", "max" or "min" of each run of `seglen` rows. An empty one gives 0."""
    return reduced(membership(as_ids(seglen, "seglen"), len(value)), "copy", reducer, [(value, "e")])


def segment_softmax(seglen: Any, value: Tensor) -> Tensor:
    return softmax(membership(as_ids(seglen, "seglen"), len(value)), value)


def segment_mm(a: Tensor, b: Tensor, seglen_a: Any) -> Tensor:
    """Multiplies each run of `seglen_a` rows of `a` by its own matrix of `b`."""
    lengths = as_ids(seglen_a, "seglen_a")
    if lengths.sum() != len(a) or len(lengths) != len(b):
        raise DGLError(f"segment_mm: {len(lengths)} segments of {lengths.sum()} rows do not fit {len(b)} and {len(a)}")
    return torch.cat([rows @ own for rows, own in zip(torch.split(a, lengths.tolist()), b.unbind(), strict=True)])


def gather_mm(a: Tensor, b: Tensor, *, idx_b: Any) -> Tensor:
    """Multiplies row `i` of `a` by the matrix `b[idx_b[i]]`."""
    types = as_ids(idx_b, "idx_b", len(b), "matrices")
    if len(types) != len(a):
        raise DGLError(f"gather_mm: there are {len(types)} indices for {len(a)} rows")
    order = torch.from_numpy(np.argsort(types, kind="stable")).to(a.device)
    products = segment_mm(a.index_select(0, order), b, np.bincount(types, minlength=len(b)))
    return torch.zeros_like(products).index_copy(0, order, products)
