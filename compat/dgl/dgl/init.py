"""What new nodes and edges get for the features that they lack."""

from typing import Any, NoReturn

import torch
from torch import Tensor

from .base import DGLError

__all__ = ["base_initializer", "zero_initializer"]


def base_initializer(shape: tuple[int, ...], dtype: torch.dtype, ctx: torch.device, id_range: Any) -> NoReturn:
    """It only shows the arguments of an initializer."""
    raise DGLError("base_initializer only shows the arguments of an initializer; write one, or use zero_initializer")


def zero_initializer(shape: tuple[int, ...], dtype: torch.dtype, ctx: torch.device, id_range: Any) -> Tensor:
    return torch.zeros(shape, dtype=dtype, device=ctx)
