"""dyngrad's message kernels as PyTorch functions. The gradient of each is made of the others, to any order."""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from dyngrad._native import kernels

from ._edges import Edges

# A tensor, and the letter of what it has a row for.
Operand: TypeAlias = tuple[Tensor, str]

# With fewer elements in all the messages, a call through Python costs more than fusing saves.
LEAST_ELEMENTS = 1 << 14
# The kernel lists how the elements of two rows pair up.
_WIDEST = 1 << 22
_SWAPPED = str.maketrans("uv", "vu")


def lend(edges: Edges, width: int, *tensors: Tensor) -> list[NDArray[Any]] | None:
    """The tensors' own memory, if the kernels suit them. Only one that is not contiguous is copied."""
    if not width or not edges.count or edges.count * width < LEAST_ELEMENTS or width > _WIDEST:
        return None
    if not all(each.dtype == torch.float32 and each.is_cpu for each in tensors) or torch.jit.is_tracing():  # type: ignore[attr-defined, no-untyped-call]
        return None
    try:
        return [each.detach().contiguous().numpy() for each in tensors]
    except (RuntimeError, TypeError):  # It has no memory of its own, as under `vmap`.
        return None


def run(edges: Edges, operator: str, reducer: str, domains: str, arrays: list[Any], shape: Sequence[int]) -> Tensor:
    """A row of `shape` for each edge, or for each destination if there is a `reducer`."""
    # NumPy asks for huge pages for a large array, which PyTorch does not. That saves a fifth of a layer's time.
    out = np.empty((edges.row_count("e" if reducer == "none" else "v"), *shape), np.float32)
    operands = domains[0] + domains[-1], arrays[0], arrays[-1]
    kernels.pass_messages(edges.topology, operator, reducer, *operands, out, torch.get_num_threads())
    return torch.from_numpy(out)


def joint_shape(a: Tensor, b: Tensor) -> list[int]:
    return [left if right == 1 else right for left, right in zip(a.shape[1:], b.shape[1:], strict=True)]


def contract(edges: Edges, operator: str, operands: Sequence[Operand], to: str, shape: Sequence[int]) -> Tensor:
    """Combines one or two operands along the edges, and sums that into a row of `shape` for each `to`: u, v or e.

    The operands have one rank. Only a product may be summed along an axis too.
    """
    (a, first), (b, last) = operands[0], operands[-1]
    if operator == "copy" and first == to == "e":
        return a
    joint = joint_shape(a, b)
    tensors = [tensor for tensor, _ in operands]
    if (arrays := lend(edges, math.prod(joint), *tensors)) is not None:
        result: Tensor = _apply_contraction((edges, operator, first + last, to, shape, arrays), *tensors)
        return result
    if a.dtype in (torch.float16, torch.bfloat16):
        # Sums in 16 bits, here or in the gradient, would stop growing after a few hundred terms.
        return contract(edges, operator, [(x.float(), at) for x, at in operands], to, shape).to(a.dtype)
    rows = [tensor if at == "e" else tensor.index_select(0, edges.ends(at, a.device)) for tensor, at in operands]
    messages = rows[0] if operator == "copy" else _COMBINE[operator](*rows)
    messages = messages if joint == list(shape) else messages.sum_to_size(edges.count, *shape)
    if to == "e":
        return messages
    return messages.new_zeros(edges.row_count(to), *shape).index_add(0, edges.ends(to, a.device), messages)


_COMBINE: dict[str, Callable[..., Tensor]] = {"add": torch.add, "sub": torch.sub, "mul": torch.mul}


class _Contraction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: tuple[Any, ...], *tensors: Tensor) -> Tensor:
        edges, operator, domains, to, shape, arrays = call
        ctx.call, ctx.shapes = call[:4], [each.shape for each in tensors]
        if operator == "mul":
            # Each is needed only for the other's gradient.
            ctx.save_for_backward(*(each if ctx.needs_input_grad[2 - at] else None for at, each in enumerate(tensors)))
        if to == "u":
            edges, domains = edges.reversed(), domains.translate(_SWAPPED)
        return run(edges, operator, "none" if to == "e" else "sum", domains, arrays, shape)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (edges, operator, domains, to), gradient = ctx.call, gradients[0].contiguous()
        # Under a checkpoint they can be read only once.
        saved = ctx.saved_tensors

        def share(at: int, shape: torch.Size) -> Tensor:
            if operator == "mul":
                other = (saved[1 - at], domains[1 - at])
                return contract(edges, "mul", [(gradient, to), other], domains[at], shape[1:])
            total = contract(edges, "copy", [(gradient, to)], domains[at], gradient.shape[1:]).sum_to_size(shape)
            return -total if operator == "sub" and at == 1 else total

        return None, *(share(at, it) if ctx.needs_input_grad[1 + at] else None for at, it in enumerate(ctx.shapes))


_apply_contraction: Callable[..., Tensor] = _Contraction.apply


def extreme(edges: Edges, reducer: str, operand: Operand) -> Tensor:
    """The largest or smallest of each destination's messages, or NaN if any is, or 0 if there are none.

    Of equals, the lowest edge id gets the gradient.
    """
    (x, domain), shape = operand, operand[0].shape[1:]
    has_gradient = x.requires_grad and torch.is_grad_enabled()
    if not edges.count:
        return contract(edges, "copy", [operand], "v", shape)
    if (arrays := lend(edges, math.prod(shape), x)) is not None:
        found = run(edges, "copy", f"arg{reducer}" if has_gradient else reducer, domain, arrays, shape)
        if not has_gradient:
            return found
        winners = found.view(torch.int32).clamp(0, edges.count - 1).long()
    else:
        winners = _winners(edges, reducer, contract(edges, "copy", [(x.detach(), domain)], "e", shape))
    rows = winners if domain == "e" else edges.ends(domain, x.device)[winners]
    return torch.where(edges.is_reached(x), x.gather(0, rows), 0)


def _by_destination(edges: Edges, reducer: str, messages: Tensor, fill: float) -> Tensor:
    index = edges.ends("v", messages.device).view(-1, *[1] * (messages.dim() - 1)).expand_as(messages)
    start = messages.new_full((edges.row_count("v"), *messages.shape[1:]), fill)
    return start.scatter_reduce(0, index, messages, f"a{reducer}", include_self=False)


def _winners(edges: Edges, reducer: str, messages: Tensor) -> Tensor:
    best = _by_destination(edges, reducer, messages, 0).index_select(0, edges.ends("v", messages.device))
    ids = torch.arange(edges.count, device=messages.device).view(-1, *[1] * (messages.dim() - 1))
    return _by_destination(edges, "min", torch.where((messages == best) | messages.isnan(), ids, edges.count - 1), 0)


def softmax(edges: Edges, scores: Tensor) -> Tensor:
    """Over the edges into each node. A node whose scores are all -inf gives zeros."""
    shape = scores.shape[1:]
    if scores.dtype in (torch.float16, torch.bfloat16):
        return softmax(edges, scores.float()).to(scores.dtype)
    # PyTorch takes seven operations for it, so the kernel pays at any size.
    if (arrays := lend(edges, math.prod(shape) and max(math.prod(shape), LEAST_ELEMENTS // 4), scores)) is not None:
        return _apply_softmax((edges, arrays[0]), scores)
    targets = edges.ends("v", scores.device)
    highest = _by_destination(edges, "max", scores.detach(), 0).clamp(min=torch.finfo(scores.dtype).min)
    terms = (scores - highest.index_select(0, targets)).exp()
    totals = contract(edges, "copy", [(terms, "e")], "v", shape)
    return terms / torch.where(totals == 0, 1, totals).index_select(0, targets)


def _run_softmax(edges: Edges, x: NDArray[Any], gradient: NDArray[Any] | None) -> Tensor:
    kernels.edge_softmax(edges.topology, x, gradient, out := np.empty_like(x), torch.get_num_threads())
    return torch.from_numpy(out)


class _Softmax(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: tuple[Edges, NDArray[Any]], scores: Tensor) -> Tensor:
        ctx.edges, weights = call[0], _run_softmax(*call, None)
        ctx.save_for_backward(weights)
        return weights

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[None, Tensor]:
        edges, (weights,), (gradient,) = ctx.edges, ctx.saved_tensors, gradients
        if not torch.is_grad_enabled() and (arrays := lend(edges, LEAST_ELEMENTS or 1, weights, gradient)) is not None:
            return None, _run_softmax(edges, *arrays)
        terms, shape = weights * gradient, weights.shape[1:]
        totals = contract(edges, "copy", [(terms, "e")], "v", shape)
        return None, terms - contract(edges, "mul", [(weights, "e"), (totals, "v")], "e", shape)


_apply_softmax: Callable[..., Tensor] = _Softmax.apply
