"""A linear layer with a matrix for each type of row."""

import numpy as np
import torch
from torch import Tensor, nn

from ..._ids import as_ids
from ...base import DGLError
from ...ops import gather_mm, segment_mm
from ._common import parameter, reset

__all__ = ["TypedLinear"]


class TypedLinear(nn.Module):
    """With "basis" the matrices mix `num_bases` shared ones, and with "bdd" they have so many blocks."""

    def __init__(
        self, in_size: int, out_size: int, num_types: int, regularizer: str | None = None, num_bases: int | None = None
    ) -> None:
        super().__init__()
        if regularizer not in (None, "basis", "bdd") or regularizer and not num_bases:
            raise DGLError(f"the regularizer is {regularizer!r}; expected None, or 'basis' or 'bdd' with num_bases")
        self.in_size, self.out_size, self.num_types, self.regularizer = in_size, out_size, num_types, regularizer
        self.num_bases = bases = num_bases or 1
        if regularizer != "bdd":
            self.W = parameter(bases if regularizer else num_types, in_size, out_size)
        elif in_size % bases or out_size % bases:
            raise DGLError(f"the sizes {in_size} and {out_size} cannot be cut into {bases} blocks")
        else:
            self.W = parameter(num_types, in_size * out_size // bases)
        self.coeff = parameter(num_types, bases, wanted=regularizer == "basis")
        self.reset_parameters()

    def reset_parameters(self) -> None:
        bound = (self.in_size // (self.num_bases if self.regularizer == "bdd" else 1)) ** -0.5
        nn.init.uniform_(self.W, -bound, bound)
        reset(nn.init.xavier_uniform_, self.coeff)

    def get_weight(self) -> Tensor:
        weight: Tensor = self.W if self.coeff is None else torch.tensordot(self.coeff, self.W, 1)
        return weight

    def forward(self, x: Tensor, x_type: Tensor, sorted_by_type: bool = False) -> Tensor:
        """It sees for itself whether the rows are sorted."""
        types, weight = as_ids(x_type, "x_type", self.num_types, "types"), self.get_weight()
        if self.regularizer == "bdd":
            blocks = weight.view(self.num_types, self.num_bases, self.in_size // self.num_bases, -1)[x_type]
            return (x.reshape(len(x), self.num_bases, 1, blocks.shape[2]) @ blocks).flatten(1)
        if (np.diff(types) >= 0).all():
            return segment_mm(x, weight, np.bincount(types, minlength=self.num_types))
        return gather_mm(x, weight, idx_b=types)
