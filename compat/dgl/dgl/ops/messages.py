"""Messages between tensors that are not features of the graph. `dgl.function` explains the names."""

import itertools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._edges import Edges
from .._ids import as_ids
from .._kernels import Operand, softmax
from .._messages import check_operand, reduced, to_edges
from ..base import ALL, DGLError, is_all
from ..function import OPERATORS
from ..heterograph import DGLGraph


def _operands(op: str, lhs: Operand, rhs: Operand) -> tuple[str, list[Operand]]:
    for _, target in (lhs, rhs):
        if target not in ("u", "v", "e"):
            raise DGLError(f"the target is {target!r}; expected 'u', 'v' or 'e'")
    return ("copy", [lhs if op == "copy_lhs" else rhs]) if op in ("copy_lhs", "copy_rhs") else (op, [lhs, rhs])


def gspmm(g: DGLGraph, op: str, reduce_op: str, lhs_data: Any, rhs_data: Any, *, fill: float = 0) -> Tensor:
    """Combines the sources' rows with the edges', and reduces at the destinations. One without edges gets `fill`."""
    operator, operands = _operands(op, (lhs_data, "u"), (rhs_data, "e"))
    return reduced(g._edges[g.get_etype_id(None)], operator, reduce_op, operands, fill)


def gsddmm(g: DGLGraph, op: str, lhs_data: Any, rhs_data: Any, lhs_target: str = "u", rhs_target: str = "v") -> Tensor:
    """Combines two rows for each edge: its own, its source's or its destination's."""
    return to_edges(g._edges[g.get_etype_id(None)], *_operands(op, (lhs_data, lhs_target), (rhs_data, rhs_target)))


def edge_softmax(graph: DGLGraph, logits: Any, eids: Any = ALL, norm_by: str = "dst") -> Any:
    """A softmax over the edges into each node, or with `norm_by="src"` out of it.

    With `eids`, only those edges have `logits`. A dict by edge type gives one, normalised over all its types.
    """
    if norm_by not in ("src", "dst"):
        raise DGLError(f"edge_softmax: norm_by is {norm_by!r}; expected 'src' or 'dst'")
    if isinstance(logits, Mapping):
        return _across_types(graph, logits, norm_by)
    edges = graph._edges[graph.get_etype_id(None)]
    if not is_all(eids):
        edges = Edges(edges.topology.spanning_subgraph(as_ids(eids, "eids", edges.count, "edges")))
    check_operand(edges, logits, "e")
    return softmax(edges if norm_by == "dst" else edges.reversed(), logits)


def _across_types(graph: DGLGraph, logits: Mapping[Any, Tensor], norm_by: str) -> dict[Any, Tensor]:
    by_id, end = {graph.get_etype_id(key): each for key, each in logits.items()}, 2 * (norm_by == "dst")
    results: dict[int, Tensor] = {}
    for ntid, frame in enumerate(graph._node_frames):
        if not (etids := [etid for etid in by_id if graph._schema.relations[etid][end] == ntid]):
            continue
        for etid in etids:
            check_operand(graph._edges[etid], by_id[etid], "e")
        topologies = [graph._edges[etid].topology for etid in etids]
        nodes = np.concatenate([each.targets if end else each.sources for each in topologies])
        joined = softmax(Edges.between(0 * nodes, nodes, 1, frame.num_rows), torch.cat([by_id[etid] for etid in etids]))
        results.update(zip(etids, torch.split(joined, [each.edge_count for each in topologies]), strict=True))
    return {graph._schema.canonical[etid]: results[etid] for etid in sorted(results)}


def _on_edges(op: str, lhs: str, rhs: str) -> Callable[..., Tensor]:
    return lambda g, x, y=None: gsddmm(g, op, x, y, lhs, rhs)


def _reducing(op: str, reducer: str) -> Callable[..., Tensor]:
    return lambda g, x, y=None: gspmm(g, op, reducer, x, x if op == "copy_rhs" else y)


NAMED: dict[str, Callable[..., Tensor]] = {f"copy_{at}": _on_edges("copy_lhs", at, at) for at in "uve"}
for _op, (_lhs, _rhs) in itertools.product(OPERATORS, itertools.permutations("uve", 2)):
    NAMED[f"{_lhs}_{_op}_{_rhs}"] = _on_edges(_op, _lhs, _rhs)
for _reducer in ("sum", "mean", "max", "min"):
    NAMED |= {
        f"copy_u_{_reducer}": _reducing("copy_lhs", _reducer),
        f"copy_e_{_reducer}": _reducing("copy_rhs", _reducer),
    }
    NAMED |= {f"u_{op}_e_{_reducer}": _reducing(op, _reducer) for op in OPERATORS if op != "dot"}
