"""Layer-neighbour sampling (Balin and Çatalyürek, 2023).

All the edges from one node share one random number, so seeds tend to draw the same neighbours. Each keeps its fanout on
average, and the layer has fewer nodes.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy.special  # type: ignore[import-untyped]
import torch
from numpy.typing import NDArray
from torch import Tensor

from dyngrad._native import kernels

from .._ids import Ids
from .._parts import nodes_by_type
from ..heterograph import DGLGraph
from ..random import next_seed
from .neighbor import checked_weights, excluded_edges, fanouts_of, frontier, relations_at, weights_of

Floats: TypeAlias = NDArray[np.float64]

_MOST_ITERATIONS = 100


def _uniforms(seed: int, nodes: Ids) -> Floats:
    """SplitMix64's number for each node."""
    bits = (nodes.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(seed % 2**64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return ((bits >> np.uint64(12)).astype(np.float64) + 0.5) / 2**52


def _chances(seeds: Ids, sources: Ids, weights: Floats, fanout: int, iterations: int) -> Floats:
    """For each edge, such that its seed's mean varies as much as that of `fanout` uniform draws would."""

    def totals(x: Any) -> Floats:
        return np.bincount(seeds, x)[seeds].astype(np.float64)

    degrees = totals(None)
    wanted = totals(weights) ** 2 * (1 / fanout - 1 / degrees) + totals(weights**2)

    def scales(shares: Floats) -> Floats:
        found = totals(weights**2 / shares) / np.maximum(wanted, 1e-300)
        for _ in range(_MOST_ITERATIONS):
            excess = totals(weights**2 / np.minimum(found * shares, 1)) / np.maximum(wanted, 1e-300)
            found = np.where(degrees > fanout, found * excess, 1 / shares)
            if np.allclose(excess[degrees > fanout], 1, 1e-4):
                break
        return found

    shares, nodes, expected = weights, np.unique(sources, return_inverse=True)[1], np.inf
    chances = np.minimum(scales(shares) * shares, 1)
    for _ in range(iterations if iterations >= 0 else _MOST_ITERATIONS):
        np.maximum.at(highest := np.zeros(len(nodes)), nodes, chances)
        if highest.sum() > expected * (1 - 1e-4):
            break
        shares, expected = highest[nodes], highest.sum()
        chances = np.minimum(scales(shares) * shares, 1)
    return chances


def drawn_labors(
    g: DGLGraph,
    nodes: Sequence[Ids],
    fanout: Any,
    options: tuple[str, str | None, int],
    random: tuple[Sequence[int], float],
    excluded: Sequence[Ids],
) -> tuple[list[Ids], list[Tensor]]:
    """For each relation, its edges and their importances, whose mean at each seed is 1."""
    (edge_dir, prob, iterations), (random_seeds, blend) = options, random
    fanouts, all_weights, edges, importances = fanouts_of(g, fanout), weights_of(g, prob), [], []
    for etid, topology, own in relations_at(g, nodes, edge_dir):
        ids, counts = kernels.in_edges(topology, own)
        given, limit = all_weights[etid], fanouts[etid]
        weights = np.ones(len(ids)) if given is None else checked_weights(given, ids)
        is_open = (weights > 0) & ~np.isin(ids, excluded[etid]) & (limit != 0)
        ids, weights, seeds = ids[is_open], weights[is_open], np.arange(len(own)).repeat(counts)[is_open]
        sources = kernels.edge_ends(topology, ids)[0]
        chances = _chances(seeds, sources, weights, limit, iterations) if limit else np.ones(len(ids))
        # A blend of two normal numbers is normal too, so samples can drift from one seed's to the next one's.
        first, last = (
            scipy.special.ndtri(_uniforms(int(seed), sources)) for seed in (random_seeds[0], random_seeds[-1])
        )
        angle = blend * np.pi / 2
        is_drawn = scipy.special.ndtr(np.cos(angle) * first + np.sin(angle) * last) <= chances
        seeds, shares = seeds[is_drawn], (weights / chances)[is_drawn]
        shares *= np.bincount(seeds)[seeds] / np.bincount(seeds, shares)[seeds]
        edges.append(ids[is_drawn])
        importances.append(torch.tensor(shares if iterations or prob else [], dtype=torch.float32, device=g.device))
    return edges, importances


def sample_labors(
    g: DGLGraph,
    nodes: Any,
    fanout: Any,
    edge_dir: str = "in",
    prob: str | None = None,
    importance_sampling: int = 0,
    random_seed: Any = None,
    seed2_contribution: float = 0,
    copy_ndata: bool = True,
    copy_edata: bool = True,
    exclude_edges: Any = None,
    output_device: Any = None,
) -> tuple[DGLGraph, list[Tensor]]:
    """As `sample_neighbors`, with each relation's importances if the chances are not uniform.

    `importance_sampling` is how often to adjust the chances toward fewer nodes, or -1 for as long as that helps.
    """
    seeds = [next_seed()] if random_seed is None else torch.as_tensor(random_seed).flatten().tolist()
    options, excluded = (edge_dir, prob, importance_sampling), excluded_edges(g, exclude_edges)
    edges, importances = drawn_labors(
        g, nodes_by_type(g, nodes), fanout, options, (seeds, seed2_contribution), excluded
    )
    return frontier(g, edges, copy_ndata, copy_edata).to(output_device), importances
