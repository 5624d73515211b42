"""Compares a layer's settings with its namesake's. A module of PyTorch's has those, and its state dict does not."""

import math
from collections.abc import Iterable, Iterator
from itertools import pairwise
from operator import attrgetter
from typing import Any

from .. import nn

# Our attributes, and the namesake's.
_SAME: dict[type, dict[str, str]] = {
    nn.LayerNorm: {"epsilon": "eps"},
    nn.BatchNorm: {"epsilon": "eps"},
    nn.MultiHeadAttention: {"heads": "num_heads"},
    nn.TransformerEncoderLayer: {"heads": "self_attn.num_heads", "norm_first": "norm_first", "epsilon": "norm1.eps"},
    nn.GraphSage: {"reduce": "aggr", "normalize": "normalize"},
    nn.Gat: {"slope": "negative_slope", "concat": "concat"},
    nn.GatV2: {"slope": "negative_slope", "concat": "concat"},
    nn.GraphTransformer: {"heads": "heads", "concat": "concat", "root_weight": "root_weight"},
    nn.RelationalGcn: {"reduce": "aggr"},
    nn.GatedGraph: {"reduce": "aggr"},
    nn.EdgeConv: {"reduce": "aggr"},
    nn.Gps: {"heads": "heads"},
    nn.TopKPooling: {"ratio": "ratio"},
}

# The namesake's attributes, and the only values that ours can equal.
_FIXED: dict[type, dict[str, object]] = {
    nn.Embedding: {"max_norm": None},
    nn.MultiHeadAttention: {"add_zero_attn": False},
    nn.Rnn: {"nonlinearity": "tanh"},
    nn.BiRnn: {"nonlinearity": "tanh"},
    nn.Gcn: {"normalize": True, "improved": False, "aggr": "sum"},
    nn.Gin: {"aggr": "sum"},
    nn.Gine: {"aggr": "sum"},
}

# The namesake's attributes that hold MLPs.
_MLPS: dict[type, list[str]] = {
    nn.Mlp: [""],
    nn.Gin: ["nn"],
    nn.Gine: ["nn"],
    nn.EdgeConv: ["nn"],
    nn.AttentionPooling: ["gate_nn"],
    nn.Gps: ["mlp"],
    nn.Pna: ["pre_nns.0", "post_nns.0"],
}

_ACTIVATION_OPTIONS = {"approximate": "none", "alpha": 1, "negative_slope": 0.01}


def differences(layer: object, namesake: Any) -> Iterator[str]:
    for kind in type(layer).__mro__:
        for own, other in _SAME.get(kind, {}).items():
            ours = getattr(layer, own)
            if not _equal(ours, theirs := _setting(namesake, other, ours)):
                yield f"its {own} is {ours!r}, and PyTorch's {other} is {theirs!r}"
        for other, ours in _FIXED.get(kind, {}).items():
            if not _equal(ours, theirs := _setting(namesake, other, ours)):
                yield f"ours has nothing like {other}={theirs!r}"
        for name in _MLPS.get(kind, []):
            if (mlp := _setting(namesake, name, None) if name else namesake) is not None:
                yield from _mlp_differences(layer, mlp)
    if isinstance(layer, nn.TransformerEncoderLayer) and hasattr(namesake, "activation"):
        yield from _activation_differences(layer, [namesake.activation])
    if isinstance(layer, nn.Gps):
        yield from _norm_differences(layer, [getattr(namesake, "norm2", None)])
    if isinstance(layer, nn.Pna):
        yield from _pna_differences(layer, namesake)


def _mlp_differences(layer: Any, mlp: Any) -> Iterator[str]:
    modules = list(mlp.modules())
    yield from _activation_differences(layer, filter(_is_activation, modules))
    yield from _norm_differences(layer, modules)
    if any(getattr(module, "act_first", False) for module in modules):
        yield "ours has nothing like act_first=True"
    if flags := [module.plain_last for module in modules if hasattr(module, "plain_last")]:
        is_plain = all(flags)
    else:
        # A Sequential, whose modules are in the order of their calls.
        steps = [module for module in modules if _is_activation(module) or type(module).__name__ == "Linear"]
        is_linear = [not _is_activation(module) for module in steps]
        is_plain = all(is_linear[-1:])
        if any(first and second for first, second in pairwise(is_linear)):
            yield "its MLP has an activation between linear layers, and PyTorch's has none"
    if is_plain != getattr(layer, "plain_last", True):
        yield f"its MLP ends with {'an activation' if is_plain else 'a linear layer'}, and PyTorch's does not"


def _activation_differences(layer: Any, activations: Iterable[Any]) -> Iterator[str]:
    for each in activations:
        name = getattr(each, "__name__", type(each).__name__).lower().replace("_", "")
        is_usual = all(getattr(each, option, usual) == usual for option, usual in _ACTIVATION_OPTIONS.items())
        if name != layer.activation.replace("_", "") or not is_usual:
            yield f"its activation is {layer.activation!r}, and PyTorch's is {getattr(each, '__name__', each)}"


def _norm_differences(layer: object, modules: Iterable[Any]) -> Iterator[str]:
    for module in modules:
        name, norm = type(module).__name__, getattr(layer, "norm", None)
        if "Norm" not in name:
            continue
        kinds = {"BatchNorm": "batch", "BatchNorm1d": "batch", "LayerNorm": "layer"}
        kind = "graph_layer" if getattr(module, "mode", None) == "graph" else kinds.get(name, name)
        if isinstance(layer, nn.Gin | nn.Gine) and layer.hidden is None:
            norm = "batch"
        if kind != norm:
            yield f"its norm is {norm!r}, and PyTorch's is {kind!r}"
        if not _equal(1e-5, epsilon := getattr(getattr(module, "module", module), "eps", 1e-5)):
            yield f"its norms have an epsilon of 1e-05, and PyTorch's {epsilon}"


def _pna_differences(layer: nn.Pna, namesake: object) -> Iterator[str]:
    ours: list[str] = list(layer.scalers or ["identity", "amplification", "attenuation"])
    if ours != (theirs := _setting(namesake, "aggr_module.scaler", ours)):
        yield f"its scalers are {ours}, and PyG's are {theirs}"
    ours = list(layer.aggregators or ["mean", "min", "max", "std"])
    modules = _setting(namesake, "aggr_module.aggr.aggrs", [])
    theirs = [type(module).__name__.removesuffix("Aggregation").lower() for module in modules]
    if theirs and ours != theirs:
        yield f"its aggregators are {ours}, and PyG's are {theirs}"


def _setting(namesake: object, name: str, default: object) -> Any:
    try:
        value = attrgetter(name)(namesake)
    except AttributeError:
        return default
    return "sum" if value == "add" else value


def _equal(ours: object, theirs: object) -> bool:
    if isinstance(ours, float) and isinstance(theirs, float):
        return math.isclose(ours, theirs, rel_tol=1e-6)
    return ours == theirs


def _is_activation(module: object) -> bool:
    return type(module).__module__ == "torch.nn.modules.activation"
