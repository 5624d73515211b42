"""Random walks, with and without restarts."""

import itertools
import math
from collections import Counter

import pytest

from .binding import api, call
from .graphs import Graph, cut, graphs, joined, some
from .support import fails, on_another_thread

PAST_THE_END = -1
RING = Graph(5, [(node, (node + 1) % 5) for node in range(5)])
PATH = Graph(4, [(0, 1), (1, 2), (2, 3)])


@pytest.fixture(params=[1, 2], ids=["one hop a step", "two hops a step"])
def stride(request):
    return request.param


def restarting(handle, seeds, stride, chance, steps, visits=0, frequent=0):
    """The traces of each seed."""
    function = api.RandomWalkWithRestart if stride == 1 else api.BipartiteSingleSidedRandomWalkWithRestart
    counts, lengths, nodes = on_another_thread(function, handle, seeds, chance, steps, visits, frequent)
    assert len(counts) == len(seeds)
    return cut(cut(nodes, lengths), counts)


def test_walks_follow_edges_until_a_dead_end(kind):
    for graph, rng in graphs():
        seeds = some(rng, graph.nodes)
        for seed, traces in zip(seeds, api.RandomWalk(graph.build(kind), seeds, 3, 5), strict=True):
            assert [(trace[0], len(trace)) for trace in traces] == [(seed, 6)] * 3
            for here, there in joined(map(itertools.pairwise, traces)):
                assert there in (graph.successors(here) or [PAST_THE_END])


@pytest.mark.parametrize("hops, trace", [(0, [0]), (1, [0, 1]), (3, [0, 1, PAST_THE_END, PAST_THE_END])])
def test_a_walk_over_a_single_edge(hops, trace):
    assert api.RandomWalk(Graph(2, [(0, 1)]).build(), [0], 1, hops) == [[trace]]


@pytest.mark.parametrize("seeds, traces", [([], 2), ([0, 1], 0)])
def test_no_walks_still_have_a_shape(seeds, traces):
    assert call("RandomWalk", RING.build(), seeds, traces, 3).numpy().shape == (len(seeds), traces, 4)


def test_parallel_edges_add_weight():
    [traces] = api.RandomWalk(Graph(3, [(0, 1), (0, 2), (0, 1), (0, 1)]).build(), [0], 4000, 1)
    assert Counter(end for _, end in traces) == pytest.approx({1: 3000, 2: 1000}, abs=150)


@pytest.mark.parametrize("traces, hops", [(-1, 1), (1, -1), (2**62, 3), (1, 2**63 - 1)])
def test_impossible_counts(traces, hops):
    with fails("RandomWalk"):
        api.RandomWalk(RING.build(), [0, 1], traces, hops)


def test_restarting_walks_follow_edges(kind, stride):
    for graph, rng in graphs():
        seeds = some(rng, graph.nodes)
        for seed, traces in zip(seeds, restarting(graph.build(kind), seeds, stride, 0.4, 8), strict=True):
            assert traces
            for here, there in joined(itertools.pairwise([seed, *trace]) for trace in traces):
                near = graph.successors(here)
                assert there in (near if stride == 1 else joined(map(graph.successors, near)))


@pytest.mark.parametrize("steps", [1, 5, 40])
def test_the_last_trace_is_the_one_that_reaches_the_step_count(stride, steps):
    for seed, traces in enumerate(restarting(RING.build(), RING.nodes, stride, 0.3, steps)):
        assert len(joined(traces[:-1])) < steps <= len(joined(traces))
        for trace in traces:
            assert trace and trace == [(seed + stride * step) % 5 for step in range(1, len(trace) + 1)]


def test_there_is_always_one_trace(stride):
    assert restarting(RING.build(), [0, 1], stride, 1, 0) == [[[stride]], [[1 + stride]]]


@pytest.mark.parametrize("visits, frequent", [(1, 1), (3, 2), (2, 4)])
def test_the_last_trace_is_the_one_that_makes_enough_nodes_frequent(stride, visits, frequent):
    def frequent_count(traces):
        return sum(count >= visits for count in Counter(joined(traces)).values())

    for traces in restarting(RING.build(), RING.nodes, stride, 0.5, 10_000, visits, frequent):
        assert frequent_count(traces[:-1]) < frequent <= frequent_count(traces)


@pytest.mark.parametrize("visits, frequent", [(0, 1), (1, 0)])
def test_a_zero_turns_off_the_rule_of_frequent_nodes(stride, visits, frequent):
    assert restarting(RING.build(), [0], stride, 1.0, 4, visits, frequent) == [[[stride]] * 4]


def test_the_chance_of_a_restart_sets_the_mean_length(stride):
    [traces] = restarting(RING.build(), [0], stride, 0.25, 8000)
    assert len(joined(traces)) / len(traces) == pytest.approx(4, rel=0.1)


def test_a_dead_end_ends_the_trace(stride):
    [traces] = restarting(PATH.build(), [0], stride, 1e-6, 8)
    assert len(traces) > 1 and set(map(tuple, traces)) == {(1, 2, 3) if stride == 1 else (2,)}


def test_a_seed_that_can_record_nothing_has_only_empty_traces(stride):
    for traces in restarting(PATH.build(), [3, 4 - stride], stride, 0.5, 10):
        assert traces and not joined(traces)


@pytest.mark.parametrize(
    "arguments",
    [*((chance, 1) for chance in (0.0, -0.5, 1.5, math.nan, math.inf)), (0.5, -1), (0.5, 1, -1, 1), (0.5, 1, 1, -1)],
    ids=str,
)
def test_impossible_restarts(stride, arguments):
    with fails("WithRestart"):
        restarting(RING.build(), [0], stride, *arguments)
