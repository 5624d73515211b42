"""How well scores rank what is true above what is false. A higher score ranks first.

Candidates with equal scores share their places, and NaN raises `FloatingPointError`. To leave a candidate out, as
filtered ranking does, give it the score `-inf`. Arguments may be arrays, lists or expressions, which are read.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._native import metrics as _native
from ._native.core import Expr

__all__ = ["auc", "hits_at", "mrr", "ranks", "recall_at"]


def auc(scores: ArrayLike, labels: ArrayLike) -> float:
    """The area under the ROC curve: the chance that a candidate with the label 1 outscores one with 0.

    A tie counts half. The scores come first, as in the losses, and unlike in scikit-learn.
    """
    scores, labels = _labelled("auc", scores, labels)
    return _native.auc(scores.ravel(), labels.ravel())


def ranks(positives: ArrayLike, negatives: ArrayLike) -> NDArray[np.float64]:
    """The place of each of `positives`, of `[n]`, among its own `negatives` of `[n, m]`, or among shared ones of `[m]`.

    Places start at 1. Each negative that is higher adds 1, and each that is equal ½, as in the Open Graph Benchmark's
    MRR. Join the ranks of all batches for `mrr` and `hits_at`.
    """
    positives, negatives = _numbers("ranks", "positives", positives), _numbers("ranks", "negatives", negatives)
    if positives.ndim != 1 or negatives.ndim == 0 or negatives.shape[:-1] not in [(), positives.shape]:
        shapes = f"the positives are {list(positives.shape)} and the negatives {list(negatives.shape)}"
        raise ValueError(f"ranks: {shapes}; expected [n], and [n, m] or [m]")
    if negatives.ndim == 1:
        return np.array(_native.ranks(positives, negatives))
    return np.array([_native.rank(*pair) for pair in zip(positives, negatives, strict=True)])


def mrr(ranks: ArrayLike) -> float:
    """The mean reciprocal of some `ranks`."""
    return _native.mrr(_numbers("mrr", "ranks", ranks).ravel())


def hits_at(ranks: ArrayLike, k: int) -> float:
    """The share of some `ranks` that are at most `k`."""
    return _native.hits_at(_numbers("hits_at", "ranks", ranks).ravel(), k)


def recall_at(scores: ArrayLike, labels: ArrayLike, k: int) -> float:
    """The share of a query's candidates with the label 1 that are among its `k` highest.

    For `[queries, candidates]` it is the mean over the queries that have such a candidate. A tie across the `k`th place
    gives the mean over all its orders.
    """
    scores, labels = _labelled("recall_at", scores, labels)
    if scores.ndim not in (1, 2):
        raise ValueError(f"recall_at: the scores are {list(scores.shape)}; expected [queries, candidates] or one query")
    each = (_native.recall_at(*query, k) for query in zip(np.atleast_2d(scores), np.atleast_2d(labels), strict=True))
    if not (recalls := [recall for recall in each if recall is not None]):
        raise ValueError("recall_at: no label is 1, so there is nothing to recall")
    return float(np.mean(recalls))


def _numbers(operation: str, name: str, values: ArrayLike) -> NDArray[np.float64]:
    array = np.asarray(values.numpy() if isinstance(values, Expr) else values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{operation}: the {name} are of type {array.dtype}; expected real numbers")
    if array.dtype.kind == "f" and np.isnan(array).any():
        raise FloatingPointError(f"{operation}: the {name} have NaN at {np.argwhere(np.isnan(array))[0].tolist()}")
    return np.asarray(array, np.float64, order="C")


def _labelled(operation: str, scores: ArrayLike, labels: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    scores, labels = _numbers(operation, "scores", scores), _numbers(operation, "labels", labels)
    if scores.shape != labels.shape:
        raise ValueError(f"{operation}: the scores are {list(scores.shape)}, but the labels {list(labels.shape)}")
    if (others := labels[(labels != 0) & (labels != 1)]).size:
        raise ValueError(f"{operation}: a label is {others[0]:g}; expected 0 or 1. The scores come first")
    return scores, np.asarray(labels == 1)
