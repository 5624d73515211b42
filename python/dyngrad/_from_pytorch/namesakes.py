"""Where each of our layers' parameters is in the state dict of its namesake, and how it is laid out there.

Names here are relative to the layer. A `ValueError` says why a layer cannot equal its namesake.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from .. import nn
from .._native.core import Parameter
from ..nn._layer import Layer
from .state_dict import Array, as_array, joined


@dataclass(frozen=True)
class Origin:
    """Entries of a state dict, and a function from their arrays to a parameter's values."""

    keys: tuple[str, ...]
    convert: Callable[..., Array] = np.asarray


@dataclass
class Layout:
    """Each parameter's possible `origins`, of which those present must agree, and the entries that it can ignore."""

    origins: dict[str, list[Origin]] = field(default_factory=dict)
    ignored: set[str] = field(default_factory=set)

    def add(self, name: str, *keys: str, convert: Callable[..., Array] = np.asarray) -> None:
        self.origins.setdefault(name, []).extend(Origin((key,), convert) for key in keys)

    def linear(self, part: str, *modules: str) -> None:
        self.add(_within(part, "weight"), *(joined(each, "weight") for each in modules), convert=np.transpose)
        self.add(_within(part, "bias"), *(joined(each, "bias") for each in modules))

    def linears(self, **modules: str) -> None:
        for part, module in modules.items():
            self.linear(part, module)

    def norm(self, part: str, module: str) -> None:
        # PyG's BatchNorm holds PyTorch's as `module`.
        for holder in module, joined(module, "module"):
            for own, other in _NORM_NAMES.items():
                self.add(_within(part, own), joined(holder, other))
            self.ignored.add(joined(holder, "num_batches_tracked"))


_Entries: TypeAlias = Mapping[str, Any]

_NORM_NAMES = {"gain": "weight", "bias": "bias", "running_mean": "running_mean", "running_variance": "running_var"}


def layout_of(layer: object, entries: _Entries) -> Layout:
    """The layout of a layer's namesake, which may depend on the `entries` that the state dict has for it."""
    layout = Layout()
    rule = next((_RULES[kind] for kind in type(layer).__mro__ if kind in _RULES), None)
    if rule is not None:
        rule(layout, layer, entries)
    elif isinstance(layer, Layer):
        raise ValueError("it has no namesake in PyTorch or PyG")
    return layout


def own_parameters(layer: object) -> dict[str, Parameter]:
    return {name: value for name, value in vars(layer).items() if isinstance(value, Parameter)}


def _within(part: str, name: str) -> str:
    return f"{part}/{name}" if part else name


def _only_row(array: Array) -> Array:
    return np.squeeze(array, 0)


def _third(index: int, array: Array) -> Array:
    return np.split(array, 3)[index].T


def _attention(layout: Layout, entries: _Entries, part: str = "", module: str = "") -> None:
    if joined(module, "bias_k") in entries:
        raise ValueError("ours has nothing like add_bias_kv")
    if joined(module, "k_proj_weight") in entries:
        raise ValueError("ours has one width for queries, keys and values, and so no kdim or vdim")
    for index, name in enumerate(["query", "key", "value"]):
        for leaf in "weight", "bias":
            layout.add(
                _within(part, f"{name}/{leaf}"), joined(module, f"in_proj_{leaf}"), convert=partial(_third, index)
            )
        layout.linear(_within(part, name), joined(module, f"{name[0]}_proj"))
    layout.linear(_within(part, "output"), joined(module, "out_proj"))


def _encoder(layout: Layout, _: object, entries: _Entries) -> None:
    _attention(layout, entries, "attention", "self_attn")
    layout.linears(**{"mlp/0": "linear1", "mlp/1": "linear2"})
    layout.norm("attention_norm", "norm1")
    layout.norm("mlp_norm", "norm2")


def _mlp(layout: Layout, layer: object, entries: _Entries, part: str = "", module: str = "") -> None:
    pattern = re.compile(re.escape(_within(part, "")) + r"\d+/weight")
    count = sum(bool(pattern.fullmatch(name)) for name in own_parameters(layer))
    for index, (linear, norm) in enumerate(_mlp_modules(entries, module, count)):
        layout.linear(_within(part, f"{index}"), linear)
        layout.norm(_within(part, f"norms/{index}"), norm)


def _mlp_modules(entries: _Entries, module: str, count: int) -> list[tuple[str, str]]:
    """The names of each linear layer and of the norm after it, in PyG's `MLP`, a `Sequential` or a lone `Linear`."""
    start = re.escape(f"{module}." if module else "")
    if count == 1 and joined(module, "weight") in entries:
        return [(module, joined(module, "norm"))]
    places = sorted(
        int(found[1])
        for name, value in entries.items()
        if (found := re.fullmatch(start + r"(\d+)\.weight", name)) and len(np.shape(as_array(name, value))) == 2
    )
    if not places:
        is_wrapped = joined(module, "0.lins.0.weight") in entries
        module = joined(module, "0") if is_wrapped else module
        return [(joined(module, f"lins.{index}"), joined(module, f"norms.{index}")) for index in range(count)]
    if len(places) != count:
        raise ValueError(f"its MLP has {count} linear layers, and the Sequential has {len(places)}")
    if any(place + 1 in places for place in places):
        raise ValueError("its MLP has an activation between linear layers, and the Sequential has none")
    for name in entries:
        found = re.fullmatch(start + r"(\d+)\.(module\.)?weight", name)
        if found and int(found[1]) not in places and int(found[1]) - 1 not in places:
            raise ValueError(f"its MLP has only norms, straight after linear layers, and so nothing like {name!r}")
    return [(joined(module, f"{place}"), joined(module, f"{place + 1}")) for place in places]


def _recurrent(layout: Layout, layer: Any, entries: _Entries) -> None:
    if layer._unit not in (nn.Lstm._unit, nn.Gru._unit, nn.SimpleRnn._unit):
        raise ValueError("of our units, only Lstm, Gru and SimpleRnn have namesakes in PyTorch")
    if getattr(layer, "layer_norm", False):
        raise ValueError("PyTorch's LSTM has no layer norm")
    if not getattr(layer, "reset_after", True):
        raise ValueError("PyTorch's GRU applies its reset gate after the product; make ours with reset_after=True")
    if "weight_hr_l0" in entries:
        raise ValueError("ours has nothing like proj_size")
    for index in range(len(layer.units)):
        if isinstance(layer, nn.BiRnn):
            _unit(layout, layer, f"{index}/forward/0", f"_l{index}")
            _unit(layout, layer, f"{index}/backward/0", f"_l{index}_reverse")
        else:
            is_cell = index == 0 and "weight_ih" in entries
            _unit(layout, layer, f"{index}", "" if is_cell else f"_l{index}")


def _unit(layout: Layout, layer: Any, part: str, suffix: str) -> None:
    biases = f"bias_ih{suffix}", f"bias_hh{suffix}"

    def gate(name: str, select: Callable[[Array], Array], offset: Callable[[Array], Array] = np.asarray) -> None:
        layout.add(f"{name}/input_weight", f"weight_ih{suffix}", convert=select)
        layout.add(f"{name}/hidden_weight", f"weight_hh{suffix}", convert=select)
        layout.origins[f"{name}/bias"] = [Origin(biases, lambda *both: offset(select(np.stack(both).sum(0))))]

    def lstm_order(array: Array) -> Array:
        i, f, g, o = np.split(array, 4)
        return np.concatenate([i, f, o, g]).T

    def without_forget_bias(bias: Array) -> Array:
        i, f, o, g = np.split(bias, 4)
        return np.concatenate([i, f - layer.forget_bias, o, g])

    if layer._unit == nn.Lstm._unit:
        gate(part, lstm_order, without_forget_bias)
    elif layer._unit == nn.Gru._unit:
        gate(f"{part}/reset", partial(_third, 0))
        # PyTorch's update gate is the share of the old state, and ours that of the new.
        gate(f"{part}/update", lambda array: -_third(1, array))
        gate(f"{part}/candidate", partial(_third, 2))
        for name, key in zip(["bias", "hidden_bias"], biases, strict=True):
            layout.origins[f"{part}/candidate/{name}"] = [Origin((key,), partial(_third, 2))]
    else:
        gate(part, np.transpose)


def _gcn(layout: Layout, *_: object) -> None:
    layout.add("weight", "lin.weight", convert=np.transpose)
    layout.add("bias", "bias")


def _sage(layout: Layout, *_: object) -> None:
    # The second names are those of GraphConv.
    layout.add("own/weight", "lin_r.weight", "lin_root.weight", convert=np.transpose)
    layout.add("own/bias", "lin_l.bias", "lin_rel.bias")
    layout.linear("neighbors", "lin_l", "lin_rel")
    layout.linear("projection", "lin")


def _gat(layout: Layout, layer: nn.Gat, _: _Entries) -> None:
    sources = ["lin", "lin_src"] if "targets/weight" in vars(layer) else ["lin", "lin_src", "lin_dst"]
    layout.add("weight", *(f"{each}.weight" for each in sources), convert=np.transpose)
    layout.linear("targets", "lin_dst", "lin")
    layout.linears(edges="lin_edge", residual="res")
    for name, key in ("source", "att_src"), ("target", "att_dst"), ("edges/attention", "att_edge"):
        layout.add(name, key, convert=_only_row)


def _gat_v2(layout: Layout, layer: nn.GatV2, _: _Entries) -> None:
    layout.linears(source="lin_l", target="lin_r", edges="lin_edge", residual="res")
    if layer.share_weights:
        layout.linear("source", "lin_r")
    layout.add("attention", "att", convert=_only_row)


def _graph_transformer(layout: Layout, layer: nn.GraphTransformer, _: _Entries) -> None:
    layout.linears(query="lin_query", key="lin_key", value="lin_value")
    layout.linears(own="lin_skip", edges="lin_edge", gate="lin_beta")
    if not layer.root_weight:  # PyG keeps these even if it does not use them.
        layout.ignored |= {"lin_skip.weight", "lin_skip.bias"}


def _gin(layout: Layout, layer: nn.Gin | nn.Gine, entries: _Entries) -> None:
    if layer.trainable_epsilon:
        layout.add("learned_epsilon", "eps", convert=lambda eps: _only_row(eps) - layer.epsilon)
    elif "eps" in entries:
        epsilon = as_array("eps", entries["eps"])
        # A file in half precision has rounded it.
        if not np.allclose(epsilon, layer.epsilon, rtol=2**-8, atol=1e-7):
            raise ValueError(f"its epsilon is {layer.epsilon} and PyG's is {epsilon}; set it, or use trainable_epsilon")
        layout.ignored.add("eps")
    layout.linear("edges", "lin")
    if layer.hidden is not None:
        _mlp(layout, layer, entries, "mlp", "nn")
        return
    (hidden, norm), (output, _) = _mlp_modules(entries, "nn", 2)
    if joined(hidden, "bias") in entries:
        raise ValueError("its first linear layer has no bias, unless it is made with the sizes of its MLP as `hidden`")
    layout.linears(hidden=hidden, output=output)
    layout.norm("norm", norm)


def _relational_gcn(layout: Layout, layer: nn.RelationalGcn, _: _Entries) -> None:
    def stacked(blocks: Array) -> Array:
        relations, _, _, outputs = blocks.shape
        return blocks.reshape(relations, -1, outputs)

    layout.add("weights", "weight", convert=stacked if layer.blocks else np.asarray)
    for name, key in ("own/weight", "root"), ("own/bias", "bias"), ("coefficients", "comp"):
        layout.add(name, key)


def _gated_graph(layout: Layout, layer: nn.GatedGraph, _: _Entries) -> None:
    if not (layer.reset_after and layer.relations == 1 and (layer.untied or layer.steps == 1)):
        raise ValueError("it is PyG's GatedGraphConv only with one relation, untied=True and reset_after=True")
    layout.add("weights", "weight")
    for part, suffix in ("input", "ih"), ("hidden", "hh"):
        for leaf in "weight", "bias":
            layout.add(f"gru/{part}/{leaf}", f"rnn.{leaf}_{suffix}", convert=np.transpose)


def _pna(layout: Layout, layer: nn.Pna, entries: _Entries) -> None:
    layout.add("delta", "aggr_module.avg_deg_log", convert=_only_row)
    layout.add("linear_delta", "aggr_module.avg_deg_lin", convert=_only_row)
    layout.ignored.add("aggr_module.avg_deg_lin")
    layout.linears(edges="edge_encoder", output="lin")
    for tower in range(layer.towers):
        _mlp(layout, layer, entries, f"messages/{tower}", f"pre_nns.{tower}")
        _mlp(layout, layer, entries, f"updates/{tower}", f"post_nns.{tower}")


def _gps(layout: Layout, layer: nn.Gps, entries: _Entries) -> None:
    _attention(layout, entries, "attention", "attn")
    _mlp(layout, layer, entries, "mlp", "mlp")
    for number, part in enumerate(["local", "attention", "output"], 1):
        layout.norm(f"{part}_norm", f"norm{number}")


def _schnet(layout: Layout, *_: object) -> None:
    layout.linear("filter_hidden", "mlp.0", "conv.nn.0")
    layout.linear("filter", "mlp.2", "conv.nn.2")
    layout.linears(input="conv.lin1", hidden="conv.lin2", output="lin")


_RULES: dict[type, Callable[[Layout, Any, _Entries], None]] = {
    nn.Linear: lambda layout, *_: layout.linear("", ""),
    nn.LayerNorm: lambda layout, *_: layout.norm("", ""),
    nn.BatchNorm: lambda layout, *_: layout.norm("", ""),
    nn.MultiHeadAttention: lambda layout, _, entries: _attention(layout, entries),
    nn.TransformerEncoderLayer: _encoder,
    nn.Mlp: _mlp,
    nn.Rnn: _recurrent,
    nn.BiRnn: _recurrent,
    nn.Gcn: _gcn,
    nn.GraphSage: _sage,
    nn.Gat: _gat,
    nn.GatV2: _gat_v2,
    nn.GraphTransformer: _graph_transformer,
    nn.Gin: _gin,
    nn.Gine: _gin,
    nn.RelationalGcn: _relational_gcn,
    nn.GatedGraph: _gated_graph,
    nn.EdgeConv: partial(_mlp, part="mlp", module="nn"),
    nn.Pna: _pna,
    nn.Gps: _gps,
    nn.SchNetInteraction: _schnet,
    nn.AttentionPooling: partial(_mlp, part="gate", module="gate_nn"),
    nn.TopKPooling: lambda layout, *_: layout.add("projection", "select.weight", convert=_only_row),
    nn.DistMult: lambda layout, *_: layout.add("vectors", "rel_emb.weight"),
}
