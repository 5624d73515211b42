"""Uniform samples of several hops, which dyngrad's sampler numbers as it draws them."""

from collections.abc import Sequence
from typing import Any

from dyngrad import TypedTopology
from dyngrad._native.topology import Sampler

from .._edges import Edges
from .._ids import Ids, as_dgl_errors
from .._parts import check_plain
from ..heterograph import DGLGraph
from ..random import next_seed
from ..transforms.blocks import block_of
from .neighbor import fanouts_of


def typed_topology(g: DGLGraph) -> TypedTopology:
    """Its types and relations are in the graph's order. It is kept, with the indexes that sampling builds."""
    check_plain(g, "sampling")
    if g.is_homogeneous:
        return TypedTopology.from_plain(g._edges[0].topology)
    # Other graphs may share the first relation. Holding the topologies keeps their ids from being used again.
    slot: dict[Any, Any] = g._edges[0].kept("typed", dict)
    topologies, counts = [each.topology for each in g._edges], [frame.num_rows for frame in g._node_frames]
    if (key := (g._schema.relations, *counts, *map(id, topologies))) not in slot:
        names = [(str(u), str(etid), str(v)) for etid, (u, _, v) in enumerate(g._schema.relations)]
        slot.clear()
        edges = dict(zip(names, topologies, strict=True))
        slot[key] = TypedTopology(edges, {str(at): count for at, count in enumerate(counts)}), topologies
    typed: TypedTopology = slot[key][0]
    return typed


def uniform_blocks(
    g: DGLGraph, seeds: Sequence[Ids], fanouts: Sequence[Any], replace: bool, excluded: Sequence[Ids]
) -> list[DGLGraph]:
    """A block for each of the `fanouts`, of which the last is for the seeds."""
    typed = typed_topology(g)
    relations, ntypes = typed.relations, typed.node_types
    by_relation = zip(*(fanouts_of(g, fanout) for fanout in reversed(fanouts)), strict=True)
    with as_dgl_errors():
        sampler = Sampler(typed, [0] * len(fanouts)).with_rules(dict(zip(relations, by_relation, strict=False)), {}, [])
        left_out = {key: ids for key, ids in zip(relations, excluded, strict=True) if len(ids)}
        starts = [(name, ids, None) for name, ids in zip(ntypes, seeds, strict=True)]
        hops = sampler.excluding(left_out, bool(replace)).sample(starts, next_seed())[0]
    blocks = []
    for hop in hops:
        sources, counts = list(hop.parent_nodes.values()), hop.target_counts.values()
        targets = [ids[:count] for ids, count in zip(sources, counts, strict=True)]
        # Turning a block twice makes it a bipartite graph like any other, and copies nothing.
        edges = [Edges(hop[key].reversed().reversed()) for key in relations]
        blocks.append(block_of(g, sources, targets, edges, list(hop.parent_edges.values())))
    return blocks
