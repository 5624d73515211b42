"""Helpers that layers and programs import."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from .base import DGLError
from .heterograph import DGLGraph

__all__ = ["apply_each", "check_eq_shape", "expand_as_pair", "get_num_threads", "recursive_apply", "set_num_threads"]

get_num_threads, set_num_threads = torch.get_num_threads, torch.set_num_threads


def expand_as_pair(input_: Any, g: DGLGraph | None = None) -> tuple[Any, Any]:
    """Features or sizes for the sources and for the destinations. A block's destinations are its first sources."""
    if isinstance(input_, tuple):
        return input_
    if g is None or not g.is_block:
        return input_, input_
    if isinstance(input_, Mapping):
        return input_, {ntype: rows[: g.num_dst_nodes(ntype)] for ntype, rows in input_.items()}
    return input_, input_[: g.num_dst_nodes()]


def check_eq_shape(input_: Tensor | tuple[Tensor, Tensor]) -> None:
    sources, targets = expand_as_pair(input_)
    if sources.shape[1:] != targets.shape[1:]:
        shapes = f"{tuple(sources.shape[1:])} and {tuple(targets.shape[1:])}"
        raise DGLError(f"the rows of the sources and the destinations have the shapes {shapes}; expected the same")


def apply_each(data: Any, fn: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls `fn` on each value of a dict or item of a list, or else on `data` itself."""
    if isinstance(data, Mapping):
        return {key: fn(value, *args, **kwargs) for key, value in data.items()}
    return [fn(it, *args, **kwargs) for it in data] if isinstance(data, list | tuple) else fn(data, *args, **kwargs)


def recursive_apply(data: Any, fn: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """`apply_each`, through dicts and lists at any depth."""
    if isinstance(data, Mapping | list | tuple):
        return apply_each(data, recursive_apply, fn, *args, **kwargs)
    return fn(data, *args, **kwargs)
