"""Small inputs on which stock gives a wrong answer or crashes, and the right answers."""

import pickle
import re
import subprocess
from functools import partial
from math import inf, nan

import dgl
import dgl.function as fn
import numpy as np
import torch
from dgl.contrib import sampling
from torch.utils import dlpack

import library

from .registry import add, ours_only, refusal
from .samples import CONNECTED, FORMS, LARGE, from_edges

VEE = [(0, 2), (1, 2)]


def same(actual, expected):
    np.testing.assert_array_equal(actual.detach().numpy(), np.array(expected))


def numbers_in(message):
    return set(map(int, re.findall(r"-?\d+", message)))


def reduce_on(edges, reducer, x):
    """The built-in reducer's result over the sources' `x`, and the gradient of its sum."""
    graph, x = from_edges(edges), torch.tensor(x, dtype=torch.float32, requires_grad=True)
    graph.ndata["x"] = x
    graph.update_all(fn.copy_src("x", "m"), reducer("m", "y"))
    return graph.ndata["y"], torch.autograd.grad(graph.ndata["y"].sum(), x)[0]


@ours_only
def extremes_are_zero_without_messages():
    same(reduce_on(VEE, fn.max, [-5, -7, -1])[0], [0, 0, -5])
    same(reduce_on(VEE, fn.min, [5, 7, 1])[0], [0, 0, 5])
    same(reduce_on(VEE, fn.max, [1, 5, 0])[1], [0, 1, 0])


@ours_only
def extremes_keep_infinities_and_nan():
    for reducer, x, expected in [
        (fn.max, [-inf, -inf, 0], -inf),
        (fn.max, [inf, 1, 0], inf),
        (fn.min, [inf, inf, 0], inf),
        (fn.max, [nan, 1, 0], nan),
        (fn.max, [1, nan, 0], nan),
        (fn.min, [1, nan, 0], nan),
    ]:
        same(reduce_on(VEE, reducer, x)[0], [0, 0, expected])


@ours_only
def the_lowest_edge_id_wins_a_tie():
    for reducer in (fn.max, fn.min):
        same(reduce_on(VEE, reducer, [5, 5, 0])[1], [1, 0, 0])
        same(reduce_on(VEE[::-1], reducer, [5, 5, 0])[1], [0, 1, 0])


@ours_only
def gradient_of_a_product_at_zeros():
    same(reduce_on(VEE, fn.prod, [0, 3, 0])[1], [3, 0, 0])
    same(reduce_on(VEE, fn.prod, [0, 0, 0])[1], [0, 0, 0])


@ours_only
def kernels_take_only_float32():
    for x, w in [(torch.float32, torch.float64), (torch.float64, torch.float64), (torch.float32, torch.int32)]:
        graph = from_edges(VEE)
        graph.ndata["x"], graph.edata["w"] = torch.ones(3, dtype=x), torch.ones(2, dtype=w)
        refusal(graph.update_all, fn.src_mul_edge("x", "w", "m"), fn.sum("m", "y"))


@ours_only
def strided_tensors():
    grid = torch.arange(6).view(2, 3)
    for view in (torch.arange(6)[::2], grid.t(), grid[:, 1:2], grid[:1].expand(4, 3)):
        array = dgl.ndarray.from_dlpack(dlpack.to_dlpack(view))
        same(view, array.asnumpy())
        same(view, array.copyto(dgl.ndarray.cpu()).asnumpy())


@ours_only
def a_cycle_is_named():
    message = refusal(dgl.topological_nodes_generator, from_edges([(0, 701), (701, 902), (902, 701)]))
    assert {701, 902} <= numbers_in(message), message


def mailboxes(graph):
    """The edge ids that a hand-written reducer receives, a bucket at a time."""
    buckets, graph.edata["id"] = [], torch.arange(graph.number_of_edges())

    def keep(nodes):
        buckets.append(nodes.mailbox["id"])
        return {"count": torch.ones(len(nodes))}

    graph.update_all(lambda edges: {"id": edges.data["id"]}, keep)
    return buckets


@ours_only
def messages_come_by_degree_and_then_by_edge_id():
    for form in FORMS:
        buckets = mailboxes(LARGE.build(form))
        degrees = [bucket.shape[1] for bucket in buckets]
        assert len(degrees) > 1 and degrees == sorted(set(degrees)), degrees
        for bucket in buckets:
            same(bucket, bucket.sort(1)[0])


@ours_only
def pickling_keeps_edge_ids():
    graph = from_edges([(0, 2), (1, 0)], readonly=True)
    graph.in_degree(0)
    same(torch.stack(pickle.loads(pickle.dumps(graph)).find_edges([0, 1])), [[0, 1], [2, 0]])


@ours_only
def edges_stay_beside_their_ends():
    graph = from_edges([(1, 0), (0, 2)])
    graph.readonly()
    graph.out_degree(0)
    graph.ndata["x"] = torch.tensor([10.0, 20.0, 30.0])
    same(graph.filter_edges(lambda edges: edges.src["x"] == 20), [0])


@ours_only
def a_failed_addition_changes_nothing():
    graph = from_edges(VEE)
    refusal(graph.add_edges, [0, 9], [1, 1])
    same(torch.stack(graph.edges()), [[0, 1], [2, 2]])


@ours_only
def writing_to_ids_changes_no_graph():
    graph = from_edges(VEE, readonly=True)
    for ids in graph.all_edges("all", "eid"):
        ids.fill_(10**9)
    same(torch.stack(graph.in_edges(2)), [[0, 1], [2, 2]])


@ours_only
def walks_stop_at_dead_ends():
    graph = from_edges([(0, 1)])
    same(sampling.random_walk(graph, [0], 1, 1), [[[0, 1]]])
    same(sampling.random_walk(graph, [0, 1], 1, 3), [[[0, 1, -1, -1]], [[1, -1, -1, -1]]])
    [traces] = sampling.random_walk_with_restart(graph, [0], 0.01, 10)
    assert len(traces) > 1 and all(trace.tolist() == [1] for trace in traces), traces


@ours_only
def a_walk_that_could_never_end():
    refusal(sampling.random_walk_with_restart, from_edges([(0, 1), (1, 0)]), [0], 0.0, 5)


@ours_only
def a_layer_may_be_empty():
    [flow] = sampling.LayerSampler(from_edges(VEE, readonly=True), 1, [2], seed_nodes=torch.tensor([0]))
    assert [flow.layer_size(0), flow.layer_size(1), flow.number_of_edges()] == [0, 1, 0]


def draws(**options):
    graph = CONNECTED[1].build("read-only")
    samplers = sampling.NeighborSampler(graph, 8, 2, **options), sampling.LayerSampler(graph, 8, [4], **options)
    return [
        *([flow.layer_parent_nid(0).tolist() for flow in sampler] for sampler in samplers),
        sampling.random_walk(graph, [0, 1], 3, 10).tolist(),
        [trace.tolist() for trace in sampling.random_walk_with_restart(graph, [0], 0.2, 30)[0]],
    ]


@ours_only
def draws_depend_only_on_the_seed():
    def after_seed(seed, **options):
        dgl.get_global_func("dyngrad.set_seed")(seed)
        return draws(**options)

    first, following = after_seed(5), draws()
    assert first == after_seed(5) == after_seed(5, prefetch=True)
    assert first == after_seed(5, num_workers=3)
    for other in (following, after_seed(6)):
        assert all(a != b for a, b in zip(first, other))

    process = library.start("cases.faults", stdout=subprocess.PIPE, text=True, **library.wanted())
    assert process.communicate()[0].strip() == str(first), "a new process draws otherwise after the same seed"


def sample_from(sampler, fan_out, graph, node):
    graph.readonly()
    return list(sampler(graph, 1, fan_out, seed_nodes=torch.tensor([node])))


TAKING_AN_ID = {
    "in_degree": dgl.DGLGraph.in_degree,
    "out_degree": dgl.DGLGraph.out_degree,
    "in_edges": dgl.DGLGraph.in_edges,
    "successors": dgl.DGLGraph.successors,
    "find_edges": dgl.DGLGraph.find_edges,
    "subgraph": lambda graph, node: graph.subgraph([0, node]),
    "edge_subgraph": lambda graph, edge: graph.edge_subgraph([0, edge]),
    "bfs_nodes_generator": dgl.bfs_nodes_generator,
    "bfs_edges_generator": dgl.bfs_edges_generator,
    "dfs_edges_generator": dgl.dfs_edges_generator,
    "dfs_labeled_edges_generator": dgl.dfs_labeled_edges_generator,
    "random_walk": lambda graph, node: sampling.random_walk(graph, [node], 1, 1),
    "random_walk_with_restart": lambda graph, node: sampling.random_walk_with_restart(graph, [node], 0.5, 1),
    "NeighborSampler": partial(sample_from, sampling.NeighborSampler, 2),
    "LayerSampler": partial(sample_from, sampling.LayerSampler, [2]),
}


def refuses_missing_ids(function):
    """The graph has as many edges as nodes, so that one count is right for both."""
    for readonly in (False, True):
        for missing in (13, 17, 1_000_000_000, -1):
            ring = from_edges([(node, (node + 1) % 13) for node in range(13)], readonly)
            message = refusal(function, ring, missing)
            assert {missing, 13} <= numbers_in(message), message


for name, function in TAKING_AN_ID.items():
    add(f"faults: {name} refuses missing ids", partial(refuses_missing_ids, function), ours_only=True)

if __name__ == "__main__":
    library.prove()
    dgl.get_global_func("dyngrad.set_seed")(5)
    print(draws())
