"""What the graph layers share."""

from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from ..._edges import Edges
from ..._messages import check_operand, reduced
from ...base import DGLError
from ...heterograph import DGLGraph

# One for sources and destinations alike, or one for each.
Sizes: TypeAlias = int | tuple[int, int]
Features: TypeAlias = Tensor | tuple[Tensor, Tensor]
Activation: TypeAlias = Callable[[Tensor], Tensor] | None

RELU_GAIN = 2**0.5


class GraphLayer(nn.Module):
    """The messages of a node without incoming edges sum to zeros, so `allow_zero_in_degree` changes nothing."""

    _allow_zero_in_degree = True

    def set_allow_zero_in_degree(self, set_value: bool) -> None:
        self._allow_zero_in_degree = set_value


def edges_of(graph: DGLGraph) -> Edges:
    return graph._edges[graph.get_etype_id(None)]


def applied(function: Activation, x: Tensor) -> Tensor:
    return x if function is None else function(x)


def with_bias(x: Tensor, bias: Tensor | None) -> Tensor:
    """In place, for a new `x` that no gradient needs, unless autocast has made it narrower."""
    return x if bias is None else x.add_(bias) if x.dtype == bias.dtype else x + bias


def parameter(*shape: int, wanted: bool = True) -> Any:
    return nn.Parameter(torch.zeros(shape)) if wanted else None


def register(layer: nn.Module, name: str, value: float, is_learnt: bool) -> None:
    """One number, as a parameter or else a buffer."""
    if is_learnt:
        layer.register_parameter(name, nn.Parameter(torch.tensor([float(value)])))
    else:
        layer.register_buffer(name, torch.tensor([float(value)]))


def reset(initialize: Callable[..., Tensor], *parts: Any, zero: tuple[Any, ...] = ()) -> None:
    """Initialises parameters and the weights of linear layers for a ReLU, and zeroes others and their biases."""
    for each in (getattr(part, "weight", part) for part in parts):
        if isinstance(each, Tensor):
            initialize(each, RELU_GAIN)
    for each in (getattr(part, "bias", part) for part in zero):
        if isinstance(each, Tensor):
            nn.init.zeros_(each)


def shortcut(wanted: bool, inputs: int, outputs: int, bias: bool = False) -> nn.Module | None:
    """For a residual connection."""
    return None if not wanted else nn.Identity() if inputs == outputs else nn.Linear(inputs, outputs, bias)


def passed(graph: DGLGraph, message: Any, reduce: Any, features: dict[str, dict[str, Any]]) -> Tensor:
    """The one result of `reduce`, for the `features` of u, v and e. A subclass may have its own functions."""
    with graph.local_scope():
        for at, view in {"u": graph.srcdata, "v": graph.dstdata, "e": graph.edata}.items():
            view.update({name: x for name, x in features.get(at, {}).items() if x is not None})
        (result,) = graph._passing(graph.get_etype_id(None)).received(message, reduce).values()
    return result


def checked_choice(name: str, given: str, *choices: str) -> str:
    if given not in choices:
        raise DGLError(f"{name} is {given!r}; expected one of {choices}")
    return given


def aggregated(edges: Edges, x: Tensor, weights: Tensor | None = None, reducer: str = "sum") -> Tensor:
    """Reduces the sources' rows at the destinations, after multiplying them by any weights of the edges."""
    if weights is None:
        return reduced(edges, "copy", reducer, [(x, "u")])
    return reduced(edges, "mul", reducer, [(x, "u"), (weights, "e")])


def degree_scaled(edges: Edges, x: Tensor, power: float, in_place: bool = False) -> Tensor:
    """Each destination's row, times a power of its in-degree, or of 1 if that is 0."""
    check_operand(edges, x, "v")
    scales = edges.kept(("power", power, x.dtype, x.device), lambda: edges.divisors(x).flatten() ** power)
    return (x.mul_ if in_place else x.mul)(scales.view(-1, *[1] * (x.dim() - 1)))


def normalized_weights(edges: Edges, weights: Tensor, norm: str = "both", eps: float = 0) -> Tensor:
    """Over the sum of those into the destination for "right", or over the roots of that and the source's for "both"."""
    if weights.dim() != 1:
        raise DGLError(f"the edges' weights have the shape {tuple(weights.shape)}; expected one axis")
    if norm == "both" and (weights <= 0).any():
        raise DGLError("the norm 'both' takes roots, so the edges' weights must be above 0")
    if norm == "none":
        return weights
    into = (reduced(edges, "copy", "sum", [(weights, "e")]) + eps)[edges.ends("v", weights.device)]
    if norm == "right":
        return weights / into
    out_of = (reduced(edges.reversed(), "copy", "sum", [(weights, "e")]) + eps)[edges.ends("u", weights.device)]
    return weights * out_of.rsqrt() * into.rsqrt()


def diffusion(edges: Edges, weights: Tensor | None = None) -> Callable[[Tensor], Tensor]:
    """One step of `D^-1/2 A D^-1/2`."""
    if weights is not None:
        scaled = normalized_weights(edges, weights)
        return lambda x: aggregated(edges, x, scaled)
    return lambda x: degree_scaled(edges, aggregated(edges, degree_scaled(edges, x, -0.5)), -0.5)
