"""Grouping messages and edges by degree. The order of the nodes within a bucket is free."""

import random

import pytest

from .binding import api
from .graphs import cut
from .support import fails


def cases():
    """A generator of choices, and the node that each message or edge belongs to."""
    rng = random.Random(0)
    for node_count, count in [(1, 0), (1, 5), (4, 2), (6, 12), (12, 20), (12, 60), (10**6, 8)]:
        yield rng, [rng.randrange(node_count) for _ in range(count)]


def grouped(nodes, values):
    groups = {}
    for node, value in zip(nodes, values, strict=True):
        groups.setdefault(node, []).append(value)
    return groups


def test_buckets_ascend_by_degree_and_end_with_the_idle_receivers():
    for rng, destinations in cases():
        messages = rng.sample(range(100), len(destinations))
        inboxes = grouped(destinations, messages)
        for receivers in [[], destinations, rng.choices(range(15), k=20)]:
            degrees, nodes, sizes, ordered, counts = api.DegreeBucketing(messages, destinations, receivers)
            idle, busy_degrees = set(receivers) - set(destinations), sorted(set(map(len, inboxes.values())))
            assert degrees == busy_degrees + [0] * bool(idle)
            assert sorted(nodes) == sorted({*destinations, *receivers})
            for degree, bucket in zip(degrees, cut(nodes, sizes), strict=True):
                assert {len(inboxes.get(node, [])) for node in bucket} == {degree}
            assert ordered == [message for node in nodes for message in inboxes.get(node, [])]
            assert counts == [degree * size for degree, size in zip(degrees, sizes, strict=True) if degree > 0]


def test_the_messages_of_a_node_keep_their_input_order():
    assert api.DegreeBucketing([2, 0, 1], [3, 3, 3], [3]) == ([3], [3], [1], [2, 0, 1], [3])


def test_edges_are_grouped_by_the_degree_of_one_end():
    for rng, nodes in cases():
        others, edges = rng.choices(range(9), k=len(nodes)), rng.sample(range(100), len(nodes))
        groups = grouped(nodes, zip(nodes, others, edges, strict=True))
        degrees, *columns, counts = api.GroupEdgeByNodeDegree(nodes, others, edges)
        assert degrees == sorted(set(map(len, groups.values())))
        found = []
        for degree, bucket in zip(degrees, cut(list(zip(*columns, strict=True)), counts), strict=True):
            found += cut(bucket, [degree] * (len(bucket) // degree))
        assert sorted(found) == sorted(groups.values())


@pytest.mark.parametrize(
    "function, lists",
    [
        (api.DegreeBucketing, ([0, 1], [0, 1, 2], [0])),
        (api.DegreeBucketing, ([0, 1, 2], [0, 1], [0])),
        (api.GroupEdgeByNodeDegree, ([0, 1], [0, 1, 2], [0, 1, 2])),
        (api.GroupEdgeByNodeDegree, ([0, 1, 2], [0, 1], [0, 1, 2])),
        (api.GroupEdgeByNodeDegree, ([0, 1, 2], [0, 1, 2], [0, 1])),
    ],
)
def test_parallel_lists_must_be_equally_long(function, lists):
    with fails(2, 3):
        function(*lists)
