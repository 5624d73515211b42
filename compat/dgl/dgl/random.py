"""The seed of samplers, walks and random graphs."""

import contextlib
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import get_worker_info

from ._ids import as_count, as_dgl_errors

__all__ = ["choice", "seed"]


class _Stream:
    """One for each process, so that workers do not repeat one another."""

    process: int | None = None
    generator: np.random.Generator


def seed(val: int) -> None:
    """After it, samples depend only on their inputs, and not on the number of threads."""
    _Stream.process, _Stream.generator = os.getpid(), np.random.default_rng(int(val) % 2**64)


def generator() -> np.random.Generator:
    """In a loader's worker it starts from the seed that PyTorch has given that."""
    if _Stream.process != os.getpid():
        worker = get_worker_info()
        _Stream.process, _Stream.generator = os.getpid(), np.random.default_rng(worker.seed if worker else None)
    return _Stream.generator


@contextlib.contextmanager
def seeded(val: int) -> Iterator[None]:
    """Draws within it follow this seed, and leave those outside as they would have been."""
    outer = generator()
    seed(val)
    try:
        yield
    finally:
        _Stream.generator = outer


def next_seed() -> int:
    """For one call of a sampler of dyngrad's."""
    return int(generator().integers(2**63))


def choice(a: Any, size: Any, replace: bool = True, prob: Tensor | None = None) -> Tensor:
    """Draws from the elements of a tensor, or from `range(a)`. `prob` need not add up to 1."""
    pool = a if isinstance(a, Tensor) and a.dim() else None
    weights = None if prob is None else prob.detach().cpu().double().numpy()
    with as_dgl_errors():
        count = as_count(a, "a") if pool is None else len(pool)
        drawn = generator().choice(count, size, replace, None if weights is None else weights / weights.sum())
    return torch.as_tensor(drawn) if pool is None else pool[torch.as_tensor(drawn).to(pool.device)]
