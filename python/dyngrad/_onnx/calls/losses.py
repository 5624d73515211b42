"""Losses."""

import math

from .. import core as c
from ..core import FLOAT, INT, Value, where
from .arrays import for_each_row, one_hot, pick
from .elements import lgamma, log1p
from .operands import Floats, Ids, Real
from .statistics import sparsemax
from .table import lowers


@lowers()
def binary_cross_entropy(x: Floats, targets: Floats) -> Value:
    no = 1 - targets
    return -(where(targets + x, targets * c.log(x), 0) + where(no + (1 - x), no * log1p(-x), 0))


@lowers()
def binary_cross_entropy_with_logits(x: Floats, targets: Floats) -> Value:
    return targets * c.softplus(-x) + (1 - targets) * c.softplus(x)


@lowers()
def huber_loss(x: Floats, targets: Floats, delta: Real) -> Value:
    error = x - targets
    size = c.absolute(error)
    return where(size <= delta, error * error / 2, (size - delta / 2) * delta)


@lowers()
def margin_ranking_loss(x: Floats, other: Floats, margin: Real) -> Value:
    return c.relu(margin - x + other)


@lowers()
def poisson_loss(x: Floats, counts: Floats) -> Value:
    return c.exp(x) - counts * x + lgamma(counts + 1)


@lowers()
def hinge_loss(x: Floats, labels: Ids, margin: Real) -> Value:
    is_label = one_hot(for_each_row(labels, x), x.shape[-1])
    return c.total(where(is_label, 0, c.relu(x - pick(x, labels)[..., None] + margin)), -1)


@lowers()
def sparsemax_loss(x: Floats, targets: Floats) -> Value:
    p = sparsemax(x)
    scores = where(p + targets + (x > -math.inf), x, 0)
    return c.total((p - targets) * (scores - (p + targets) / 2), -1)


def _surprise(logs: Value, shares: Value) -> Value:
    """A class without a share may have a score of -inf."""
    return -c.total(where(c.absolute(shares) + (logs > -math.inf), logs, 0) * shares, -1)


@lowers()
def cross_entropy(
    x: Floats, labels: Value, weight: Floats | None, ignore_index: int | None, label_smoothing: float, reduction: str
) -> Value:
    logs, spread = c.log_softmax(x), label_smoothing / x.shape[-1]
    weights, counts = weight or c.full(x.shape[-1:], 1), c.full(x.shape[:-1], 1)
    if labels.dtype == FLOAT and labels.ndim == x.ndim and (labels.shape[-1] != 1 or x.shape[-1] == 1):
        losses = _surprise(logs, (labels * (1 - label_smoothing) + spread) * weights)
    else:
        labels = for_each_row(c.cast(labels, INT), x)
        is_kept = None if ignore_index is None else ~c.equal(labels, ignore_index)
        labels = where(is_kept, labels, 0) if is_kept else labels
        losses = -pick(logs, labels)
        if weight:
            counts = weight[labels]
            losses = losses * counts
        if label_smoothing:
            losses = losses * (1 - label_smoothing) + _surprise(logs, weights * spread)
        if is_kept:
            losses, counts = where(is_kept, losses, 0), where(is_kept, counts, 0)
    if reduction == "mean":
        count = c.total(counts)
        return where(count, c.total(losses) / (count + c.equal(count, 0)), 0)
    return c.total(losses) if reduction == "sum" else losses
