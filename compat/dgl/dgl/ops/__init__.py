"""Message passing on tensors: `gspmm`, `gsddmm`, and a function for each of their cases, such as `u_mul_e_sum`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from torch import Tensor

from . import segment
from .messages import NAMED, edge_softmax, gsddmm, gspmm
from .segment import gather_mm, segment_mm, segment_reduce, segment_softmax

globals().update(NAMED)

__all__ = ["edge_softmax", "gather_mm", "gsddmm", "gspmm", "segment", "segment_mm", "segment_reduce", "segment_softmax"]
__all__ += list(NAMED)

if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., Tensor]: ...
