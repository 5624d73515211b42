"""The rows of features that a batch needs, which are read only then."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from ._native.core import Expr, SparseMatrix
from ._types import IdArray

Gather = Callable[[IdArray], Any]


def gather_from(features: Any, count: int, what: str) -> Gather:
    """Takes rows of `features`, which must have `count`. A memory-mapped array is neither copied nor read through."""
    if isinstance(features, Expr):
        raise TypeError(f"{what} are an expression; a loader takes arrays, so index it with the batch's ids instead")
    is_sparse = isinstance(features, SparseMatrix)
    rows: Any = features if is_sparse else np.asarray(features)
    if not is_sparse and rows.dtype == object:
        raise TypeError(f"{what} are of type {type(features).__name__}; expected an array or a dyngrad.SparseMatrix")
    if rows.shape[:1] != (count,):
        raise ValueError(f"{what} have the shape {rows.shape}; expected {count} rows")
    # `numpy.take` would copy all of an array that is not contiguous.
    gather: Gather = rows.select_rows if is_sparse else rows.__getitem__
    return gather


def gathered(gathers: Gather | Mapping[Any, Gather] | None, ids: Any) -> Any:
    """With a dict of `gathers`, `ids` is a dict too."""
    if isinstance(gathers, Mapping):
        return {key: gather(ids[key]) for key, gather in gathers.items()}
    return None if gathers is None else gathers(ids)


class MemberRows:
    """Where each graph's nodes or edges are, among those of all graphs."""

    def __init__(self, counts: Sequence[int], owners: IdArray | None = None) -> None:
        self.counts = np.asarray(counts, np.int64)
        self.firsts = self.counts.cumsum() - self.counts
        self.order = None
        if owners is not None and np.any(owners[1:] < owners[:-1]):
            self.order = np.argsort(owners, kind="stable")

    def of(self, graphs: IdArray) -> IdArray:
        counts = self.counts[graphs]
        places: IdArray = np.arange(counts.sum()) + np.repeat(self.firsts[graphs] - (counts.cumsum() - counts), counts)
        return places if self.order is None else self.order[places]

    def gather_from(self, features: Any, what: str) -> Gather:
        """`features` has the rows of all graphs, or is a list with an array for each."""
        if isinstance(features, list | tuple):
            if len(features) != len(self.counts):
                raise ValueError(
                    f"{what} are a list of {len(features)}; expected an array for each of {len(self.counts)} graphs"
                )
            arrays = [np.asarray(own) for own in features]
            for graph, (own, count) in enumerate(zip(arrays, self.counts, strict=True)):
                if own.shape[:1] != (count,):
                    raise ValueError(f"{what} of graph {graph} have the shape {own.shape}; expected {count} rows")
            return lambda graphs: np.concatenate([arrays[graph] for graph in graphs] or [arrays[0][:0]])
        gather = gather_from(features, int(self.counts.sum()), what)
        return lambda graphs: gather(self.of(graphs))
