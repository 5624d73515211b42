"""Random walks, by their rules."""

from collections import Counter

import numpy as np
import torch
from dgl.contrib import sampling

from .registry import case, on_graphs
from .samples import CONNECTED, PLAIN_FORMS, from_edges, some_nodes

WALKABLE = {"samples": CONNECTED, "forms": PLAIN_FORMS}
RESTARTING = {1: sampling.random_walk_with_restart, 2: sampling.bipartite_single_sided_random_walk_with_restart}
HOPS_PER_STEP = [{"hops": hops} for hops in RESTARTING]


def reachable(graph, hops):
    return np.linalg.matrix_power(graph.adjacency_matrix(transpose=True).to_dense().numpy(), hops) > 0


@on_graphs(**WALKABLE)
def fixed_length(graph, rng):
    seeds = some_nodes(graph, rng, repeats=True)
    walks = sampling.random_walk(graph, seeds, 4, 6).numpy()
    assert reachable(graph, 1)[walks[..., :-1], walks[..., 1:]].all()
    return walks.shape, walks[..., 0], sampling.random_walk(graph, seeds, 2, 0)


@on_graphs(HOPS_PER_STEP, **WALKABLE)
def restarting(graph, rng, hops, budget=20):
    seeds, steps = some_nodes(graph, rng), reachable(graph, hops)
    per_seed = RESTARTING[hops](graph, seeds, 0.3, budget)
    for seed, traces in zip(seeds.tolist(), per_seed):
        lengths = [len(trace) for trace in traces]
        assert min(lengths) >= 1 and sum(lengths[:-1]) < budget <= sum(lengths)
        for path in ([seed, *trace.tolist()] for trace in traces):
            assert steps[path[:-1], path[1:]].all()
    return len(per_seed)


@on_graphs(HOPS_PER_STEP, **WALKABLE)
def stopping_at_frequent_nodes(graph, rng, hops, visits=3, nodes=2):
    def frequent(traces):
        return sum(count >= visits for count in Counter(node for trace in traces for node in trace.tolist()).values())

    per_seed = RESTARTING[hops](graph, some_nodes(graph, rng), 0.3, 10_000, visits, nodes)
    assert all(frequent(traces[:-1]) < nodes <= frequent(traces) for traces in per_seed)
    return len(per_seed)


@case
def only_one_way_to_go():
    ring = from_edges([(node, (node + 1) % 5) for node in range(5)])
    return sampling.random_walk(ring, [3, 0], 2, 7), [walk(ring, [3, 0], 1.0, 3) for walk in RESTARTING.values()]


@case
def frequencies():
    graph = from_edges([(0, 1), (0, 2), (0, 1), (0, 1), (1, 0), (2, 0)])
    share_of_node_1 = float((sampling.random_walk(graph, [0], 10_000, 1)[0, :, 1] == 1).to(torch.float32).mean())
    [traces] = sampling.random_walk_with_restart(graph, [0], 0.25, 40_000)
    assert abs(share_of_node_1 - 0.75) < 0.03, share_of_node_1
    assert abs(np.mean([len(trace) for trace in traces]) - 4) < 0.25
