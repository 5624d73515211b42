"""Layers that give distributions over tags and words."""

import numpy as np

from .._native import layers
from .._native.core import Expr, Parameter
from .._types import Ids, Indices, Operand
from ._layer import Layer


class Crf(Layer[layers.Crf]):
    """A linear-chain conditional random field, over `scores` of `[length, tags]`.

    A sequence of tags `y` scores `start[y₀] + Σ scores[t, yₜ] + Σ transitions[yₜ₋₁, yₜ] + end[y₋₁]`. A transition of
    `-inf` is forbidden.
    """

    _kind = "crf"
    _native_type = layers.Crf
    transitions: Parameter
    start: Parameter
    end: Parameter

    def __init__(self, tags: int) -> None:
        self._create(tags=tags)

    def loss(self, scores: Operand, tags: Indices) -> Expr:
        """`-log p(tags)`, as a scalar."""
        return self._native.loss(scores, tags)

    def decode(self, scores: Operand) -> list[int]:
        """The tags with the highest score. It reads the scores, so record those of a whole batch first."""
        return self._native.decode(scores)


class FactoredSoftmax(Layer[layers.FactoredSoftmax]):
    """A softmax over a large vocabulary in two stages: first a cluster, and then a word within it.

    `clusters` gives each word's cluster. They are numbered from 0, and none may be empty.
    """

    _kind = "factored_softmax"
    _native_type = layers.FactoredSoftmax

    def __init__(self, inputs: int, clusters: Ids, *, bias: bool = True) -> None:
        self._create(inputs=inputs, clusters=np.array(clusters), has_bias=bias)

    def loss(self, x: Operand, words: Indices) -> Expr:
        """`-log p(word)`, with a word for each row. It costs the clusters plus the words of one of them."""
        return self._native.loss(x, words)

    def log_probabilities(self, x: Operand) -> Expr:
        """`log p` for every word."""
        return self._native.log_probabilities(x)

    def sample(self, x: Operand) -> list[int]:
        """A word drawn from `p` for each row. It reads values, because the second draw depends on the first."""
        return self._native.sample(x)
