"""Built-in messages along the edges of one relation, with DGL's rules for shapes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from ._edges import Edges
from ._kernels import Operand, contract, extreme, joint_shape
from .base import DGLError

NOUNS = {"u": "source nodes", "v": "destination nodes", "e": "edges"}


def check_operand(edges: Edges, tensor: object, domain: str) -> None:
    if not isinstance(tensor, Tensor):
        raise DGLError(f"the features of the {NOUNS[domain]} are of type {type(tensor).__name__}; expected a tensor")
    if not tensor.dim() or tensor.shape[0] != edges.row_count(domain):
        count = edges.row_count(domain)
        raise DGLError(f"the features have the shape {tuple(tensor.shape)}, but there are {count} {NOUNS[domain]}")


def _aligned(edges: Edges, operator: str, operands: Sequence[Operand]) -> tuple[str, list[Operand], list[int]]:
    """The kernel's operator, operands of one rank, and the shape of a message."""
    for tensor, domain in operands:
        check_operand(edges, tensor, domain)
    if operator == "copy":
        return operator, list(operands), list(operands[0][0].shape[1:])
    (a, left), (b, right) = operands
    if a.dtype != b.dtype or a.device != b.device:
        raise DGLError(f"the operands are {a.dtype} on {a.device} and {b.dtype} on {b.device}; expected the same")
    given, rank = (tuple(a.shape[1:]), tuple(b.shape[1:])), max(a.dim(), b.dim())
    a, b = (x if x.dim() == rank else x.reshape(len(x), *[1] * (rank - x.dim()), *x.shape[1:]) for x in (a, b))
    if any(p != q and p != 1 and q != 1 for p, q in zip(a.shape[1:], b.shape[1:], strict=True)):
        raise DGLError(f"rows of the shapes {given[0]} and {given[1]} do not broadcast")
    shape = joint_shape(a, b)
    if operator == "dot" and shape:
        if a.shape[-1] != b.shape[-1]:
            raise DGLError(f"rows of the shapes {given[0]} and {given[1]} have no common last axis for a dot product")
        shape[-1] = 1
    if operator not in ("add", "sub", "mul", "div", "dot"):
        raise DGLError(f"the operator is {operator!r}; expected add, sub, mul, div, dot, copy_lhs or copy_rhs")
    kernel = operator if operator in ("add", "sub") else "mul"
    return kernel, [(a, left), (b.reciprocal() if operator == "div" else b, right)], shape


def to_edges(edges: Edges, operator: str, operands: Sequence[Operand]) -> Tensor:
    """A row for each edge."""
    operator, aligned, shape = _aligned(edges, operator, operands)
    return contract(edges, operator, aligned, "e", shape)


def reduced(edges: Edges, operator: str, reducer: str, operands: Sequence[Operand], fill: float = 0) -> Tensor:
    """A row for each destination, which is `fill` for one without edges."""
    operator, aligned, shape = _aligned(edges, operator, operands)
    if reducer == "mean" and (dtype := aligned[0][0].dtype) == torch.float16:
        # The sum and the degree may be beyond its range.
        widened = [(x.float(), at) for x, at in aligned]
        total = contract(edges, operator, widened, "v", shape)
        result = (total / edges.divisors(total)).to(dtype)
    elif reducer in ("sum", "mean"):
        result = contract(edges, operator, aligned, "v", shape)
        result = result if reducer == "sum" else result / edges.divisors(result)
    elif reducer in ("max", "min"):
        messages = aligned[0] if operator == "copy" else (contract(edges, operator, aligned, "e", shape), "e")
        result = extreme(edges, reducer, messages)
    else:
        raise DGLError(f"the reducer is {reducer!r}; expected sum, mean, max or min")
    return result if fill == 0 else torch.where(edges.is_reached(result), result, fill)


def across_relations(reducer: str, parts: Sequence[tuple[Edges, Tensor]]) -> Tensor:
    """What `reducer` gives for the messages of all the relations, from what it has given for each."""
    (edges, result), *others = parts
    if shapes := {tuple(part.shape) for _, part in others} - {tuple(result.shape)}:
        raise DGLError(f"the relations into one type give the shapes {tuple(result.shape)} and {min(shapes)}")
    if not others:
        return result
    if reducer == "sum":
        return sum((part for _, part in others), result)
    if reducer == "mean":
        counts = [own.divisors(part) * own.is_reached(part) for own, part in parts]
        totals = [part * count for (_, part), count in zip(parts, counts, strict=True)]
        return torch.stack(totals).sum(0) / torch.stack(counts).sum(0).clamp(min=1)
    # The zero of a relation without messages takes no part.
    is_reached = edges.is_reached(result)
    for own, part in others:
        is_better = (part > result if reducer == "max" else part < result) | part.isnan()
        result = torch.where(own.is_reached(part) & (is_better | ~is_reached), part, result)
        is_reached = is_reached | own.is_reached(part)
    return result
