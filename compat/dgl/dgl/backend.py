"""DGL's names for PyTorch's functions, which some libraries use."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

backend_name = "pytorch"
data_type_dict: dict[str, torch.dtype] = {
    name: getattr(torch, name) for name in "bfloat16 float16 float32 float64 uint8 int8 int16 int32 int64 bool".split()
}
reverse_data_type_dict = {dtype: name for name, dtype in data_type_dict.items()}
globals().update(data_type_dict)

cat, stack, reshape, squeeze, unsqueeze = torch.cat, torch.stack, torch.reshape, torch.squeeze, torch.unsqueeze
exp, sqrt, softmax, cumsum, clamp = torch.exp, torch.sqrt, torch.softmax, torch.cumsum, torch.clamp
is_tensor, zeros_like, swapaxes, allclose = torch.is_tensor, torch.zeros_like, torch.swapaxes, torch.allclose
equal, logical_and, logical_not, clone, no_grad = (
    torch.eq,
    torch.logical_and,
    torch.logical_not,
    torch.clone,
    torch.no_grad,
)


def cpu() -> torch.device:
    return torch.device("cpu")


def tensor(data: Any, dtype: torch.dtype | None = None) -> Tensor:
    """A number gives one axis, and so does a list of tensors without any."""
    return torch.as_tensor([data] if isinstance(data, int | float | np.number) else data, dtype=dtype)


def zerocopy_from_numpy(np_array: NDArray[Any]) -> Tensor:
    return torch.as_tensor(np_array)


def asnumpy(input: Tensor) -> NDArray[Any]:
    return (input.to_dense() if input.is_sparse else input).detach().cpu().numpy()


zerocopy_to_numpy = asnumpy


def as_scalar(data: Tensor) -> Any:
    return data.item()


def shape(input: Tensor) -> torch.Size:
    return input.shape


def dtype(input: Tensor) -> torch.dtype:
    return input.dtype


def ndim(input: Tensor) -> int:
    return input.dim()


def context(input: Tensor) -> torch.device:
    return input.device


def astype(input: Tensor, ty: torch.dtype) -> Tensor:
    return input.to(ty)


def copy_to(input: Tensor, ctx: Any, **kwargs: Any) -> Tensor:
    moved: Tensor = input.to(ctx, **kwargs)
    return moved


def arange(start: int, stop: int, dtype: torch.dtype = torch.int64, ctx: Any = None) -> Tensor:
    return torch.arange(start, stop, dtype=dtype, device=ctx)


def full_1d(length: int, fill_value: float, dtype: torch.dtype, ctx: Any) -> Tensor:
    return torch.full((length,), fill_value, dtype=dtype, device=ctx)


def zeros(shape: Sequence[int], dtype: torch.dtype, ctx: Any) -> Tensor:
    return torch.zeros(shape, dtype=dtype, device=ctx)


def ones(shape: Sequence[int], dtype: torch.dtype, ctx: Any) -> Tensor:
    return torch.ones(shape, dtype=dtype, device=ctx)


def sum(input: Tensor, dim: int, keepdims: bool = False) -> Tensor:
    return input.sum(dim, keepdims)


def mean(input: Tensor, dim: int) -> Tensor:
    return input.mean(dim)


def max(input: Tensor, dim: int) -> Tensor:
    return input.max(dim).values


def min(input: Tensor, dim: int) -> Tensor:
    return input.min(dim).values


def gather_row(data: Tensor, row_index: Tensor) -> Tensor:
    return data.index_select(0, row_index)


def boolean_mask(input: Tensor, mask: Any) -> Tensor:
    return input[torch.as_tensor(mask).bool()]


def nonzero_1d(input: Tensor) -> Tensor:
    return input.nonzero().flatten()


def repeat(input: Tensor, repeats: Any, dim: int) -> Tensor:
    return input.repeat_interleave(repeats, dim)
