"""Pairs of nodes without an edge."""

from typing import Any

import numpy as np
from torch import Tensor

from dyngrad import Topology

from .._ids import as_count, as_dgl_errors
from .._schema import Etype
from ..heterograph import DGLGraph
from ..random import generator, next_seed


def global_uniform_negative_sampling(
    g: DGLGraph,
    num_samples: int,
    exclude_self_loops: bool = True,
    replace: bool = False,
    etype: Etype = None,
    redundancy: Any = None,
) -> tuple[Tensor, Tensor]:
    """The sources and the destinations of so many absent edges, in no order, or of all if there are fewer."""
    edges, count = g._edges[g.get_etype_id(etype)], as_count(num_samples, "num_samples")
    own = edges.topology
    if own.kind == "ordinary" and not exclude_self_loops:
        own = edges.kept("two sides", lambda: Topology.bipartite(own.sources, own.targets, *[own.node_count] * 2))
    with as_dgl_errors():
        absent = own.sample_negative_edges(count, seed=next_seed())
    order = generator().permutation(absent.edge_count)
    if replace and len(order):
        # Independent draws repeat one another as draws from the number of absent edges do.
        total = own.source_count * (own.target_count - (own.kind == "ordinary")) - own.edge_count
        draws = generator().integers(max(total, count) if len(order) == count else len(order), size=count)
        order = order[np.unique(draws, return_inverse=True)[1]]
    return g._tensor(absent.sources[order]), g._tensor(absent.targets[order])
