"""A layer for each type."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from ...base import DGLError
from ...heterograph import DGLGraph
from ...utils import expand_as_pair

__all__ = ["HeteroEmbedding", "HeteroGraphConv", "HeteroLinear"]

_AGGREGATES: dict[str, Callable[[list[Tensor]], Tensor]] = {
    "sum": lambda parts: sum(parts[1:], parts[0]),
    "mean": lambda parts: torch.stack(parts).mean(0),
    "max": lambda parts: torch.stack(parts).max(0).values,
    "min": lambda parts: torch.stack(parts).min(0).values,
    "stack": lambda parts: torch.stack(parts, 1),
}


def _layer(layers: nn.ModuleDict, *keys: Any) -> nn.Module:
    for key in map(str, keys):
        if key in layers:
            return layers[key]
    raise DGLError(f"there is no layer for {keys[0]!r}; there are ones for {list(layers)}")


class HeteroGraphConv(nn.Module):
    """Runs a layer on each relation whose two types have inputs, and combines the results for each type.

    `aggregate` is "sum", "mean", "max", "min", "stack", or a function of a list of tensors and the type.
    """

    def __init__(self, mods: Mapping[Any, nn.Module], aggregate: Any = "sum") -> None:
        super().__init__()
        if not callable(aggregate) and aggregate not in _AGGREGATES:
            raise DGLError(f"aggregate is {aggregate!r}; expected a function or one of {[*_AGGREGATES]}")
        self.mod_dict, self.agg_fn = mods, aggregate
        self.mods = nn.ModuleDict({str(key): layer for key, layer in mods.items()})

    def forward(self, g: DGLGraph, inputs: Any, mod_args: Any = None, mod_kwargs: Any = None) -> dict[str, Tensor]:
        (sources, targets), parts = expand_as_pair(inputs, g), defaultdict(list)
        for key in g.canonical_etypes:
            if key[0] in sources and key[2] in targets:
                args, keywords = (own.get(key, own.get(key[1])) for own in (mod_args or {}, mod_kwargs or {}))
                layer, pair = _layer(self.mods, key, key[1]), (sources[key[0]], targets[key[2]])
                parts[key[2]].append(layer(g[key], pair, *args or (), **keywords or {}))

        def combined(ntype: str) -> Any:
            return self.agg_fn(parts[ntype], ntype) if callable(self.agg_fn) else _AGGREGATES[self.agg_fn](parts[ntype])

        return {ntype: combined(ntype) for ntype in g.dsttypes if ntype in parts}


class HeteroLinear(nn.Module):
    def __init__(self, in_size: Mapping[Any, int], out_size: int, bias: bool = True) -> None:
        super().__init__()
        self.linears = nn.ModuleDict({str(key): nn.Linear(size, out_size, bias) for key, size in in_size.items()})

    def forward(self, feat: Mapping[Any, Tensor]) -> dict[Any, Tensor]:
        return {key: _layer(self.linears, key)(x) for key, x in feat.items()}


class HeteroEmbedding(nn.Module):
    def __init__(self, num_embeddings: Mapping[Any, int], embedding_dim: int) -> None:
        super().__init__()
        self.raw_keys = {str(key): key for key in num_embeddings}
        self.embeds = nn.ModuleDict({str(key): nn.Embedding(it, embedding_dim) for key, it in num_embeddings.items()})

    @property
    def weight(self) -> dict[Any, Any]:
        return {self.raw_keys[key]: table.weight for key, table in self.embeds.items()}

    def reset_parameters(self) -> None:
        for table in self.weight.values():
            nn.init.xavier_uniform_(table)

    def forward(self, input_ids: Mapping[Any, Tensor]) -> dict[Any, Tensor]:
        return {key: _layer(self.embeds, key)(ids) for key, ids in input_ids.items()}
