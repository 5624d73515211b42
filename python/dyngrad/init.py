"""Random first values for a `Parameter`. They follow `dyngrad.seed`; for constants, use NumPy."""

import numpy as np
from numpy.typing import NDArray

from ._native.model import draw
from ._types import Shape

__all__ = ["glorot", "normal", "orthogonal", "uniform"]


def glorot(shape: Shape, *, gain: float = 1.0) -> NDArray[np.float32]:
    """Uniform within `±gain · √(3 · axes / Σ lengths)`, Glorot and Bengio's range. A gain of `√2` suits ReLU."""
    return draw("glorot", shape, gain)


def normal(shape: Shape, *, deviation: float = 1.0) -> NDArray[np.float32]:
    """Normal, with mean zero."""
    return draw("normal", shape, deviation)


def uniform(shape: Shape, *, limit: float = 1.0) -> NDArray[np.float32]:
    """Uniform within `±limit`."""
    return draw("uniform", shape, limit)


def orthogonal(shape: Shape, *, gain: float = 1.0) -> NDArray[np.float32]:
    """`gain` times a matrix, in the last two axes, with orthonormal rows, or columns if it has fewer of those."""
    return draw("orthogonal", shape, gain)
