"""Subgraphs of a batch, whose ids need not go member by member."""

import pickle
from pathlib import Path

import numpy as np
import pytest

from dyngrad import Topology, nn

PAIR = Topology([0, 1], [1, 0])
BATCH = Topology.batch([PAIR] * 4)
# Each with the member of every node. The last member is always empty.
MIXED = [
    (BATCH.node_subgraph([4, 0, 5, 2, 1]), [2, 0, 2, 1, 0]),
    (BATCH.edge_subgraph([5, 0, 4]), [2, 2, 0, 0]),
    (BATCH.block([4, 1, 5]), [2, 0, 2]),
    (BATCH.block([4, 1, 5]).reversed(), [2, 0, 2, 0]),
]
ALL = [
    *MIXED,
    (BATCH.node_subgraph([0, 2, 4]), [0, 1, 2]),
    (BATCH.node_subgraph([]), []),
    (BATCH.spanning_subgraph([5, 0, 4]), [0, 0, 1, 1, 2, 2, 3, 3]),
]


@pytest.mark.parametrize(("part", "owners"), ALL)
def test_readout_broadcast_and_counts_follow_the_members(part, owners, graph):
    x, y = np.arange(1.0, len(owners) + 1)[:, None], np.arange(4.0)[:, None]
    assert part.readout(x, "sum").numpy().ravel().tolist() == np.bincount(np.intp(owners), x.ravel(), 4).tolist()
    assert part.node_membership.at_targets(y).to_edges().numpy().ravel().tolist() == owners
    assert [each.target_count for each in part.unbatch()] == [owners.count(member) for member in range(4)]
    assert [each.edge_count for each in part.unbatch()] == part.edge_membership.in_degrees.tolist()


@pytest.mark.parametrize(("part", "owners"), ALL)
def test_a_pickle_keeps_members_and_ids(part, owners):
    copy = pickle.loads(pickle.dumps(part))
    assert (copy, type(copy), copy.graph_count, copy.node_membership.targets.tolist()) == (part, type(part), 4, owners)


def test_a_pickle_of_version_2_loads():
    stored = pickle.loads((Path(__file__).parent / "files/topologies-v2.pickle").read_bytes())
    assert stored == [part for part, _ in MIXED]


def test_damaged_members_are_refused():
    restore, (version, (kind, count, of_sources, of_targets, *ends)) = (
        BATCH.node_subgraph([2, 0, 1]).reversed().__reduce__()
    )
    apart = np.uint32([1, 0, 1]).tobytes()
    for members in [(1, of_sources, of_targets), (count, apart, apart), (count, of_sources, apart)]:
        with pytest.raises(ValueError, match="damaged"):
            restore(version, (kind, *members, *ends))


def test_a_layer_on_a_block_of_a_batch_gives_the_targets_rows(graph):
    layer, x, targets = nn.GraphSage(2, 3), np.arange(16.0).reshape(8, 2), [4, 1, 5, 1]
    block = BATCH.block(targets)
    assert layer(block, x[block.parent_nodes]).numpy() == pytest.approx(layer(BATCH, x).numpy()[targets], abs=1e-5)
