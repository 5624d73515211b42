"""The loaders of nodes, links and whole graphs."""

import json
import pickle
import threading
import tracemalloc
from itertools import islice

import numpy as np
import pytest
from scipy.sparse import csr_array

import dyngrad as dg
from dyngrad import NeighborSampler, Topology, TypedTopology
from dyngrad.data import GraphLoader, LinkLoader, NodeLoader

RANDOM = np.random.default_rng(1)
PLAIN = Topology(*RANDOM.integers(30, size=(2, 120)), 30).bidirected()
RATES = RANDOM.integers([[12], [40]], size=(2, 90))
MOVIES = TypedTopology(
    {("user", "rates", "movie"): RATES, ("user", "knows", "user"): ([0, 1, 2], [1, 2, 3])}, {"user": 12, "movie": 40}
).with_reverses()
SAMPLER, TYPED_SAMPLER = NeighborSampler(PLAIN, [3, 2]), NeighborSampler(MOVIES, [3, 2])
X = RANDOM.normal(size=(30, 4)).astype("float32")
SMALL = [Topology(range(size), np.roll(range(size), 1)) for size in range(1, 24)]

LOADERS = {
    "nodes": lambda **options: NodeLoader(SAMPLER, range(3, 26), features=X, **options),
    "links": lambda **options: LinkLoader(TYPED_SAMPLER, RATES[:, :23], relation="rates", negatives=2, **options),
    "graphs": lambda **options: GraphLoader(SMALL, **options),
}


@pytest.fixture(params=LOADERS)
def make(request):
    return lambda **options: LOADERS[request.param](**{"batch_size": 5, "shuffle": True, "seed": 3} | options)


def contents(batches):
    return [pickle.dumps(batch) for batch in batches]


def items(batch):
    return batch.positions[: int(batch.labels.sum())].tolist() if hasattr(batch, "labels") else batch.positions.tolist()


def test_each_loop_is_an_epoch_in_a_new_order(make):
    loader = make()
    first, second = (sum(map(items, loader), []) for _ in range(2))
    assert sorted(first) == sorted(second) == list(range(23)) and first != second
    assert (len(loader), loader.epoch, len(make(drop_last=True))) == (5, 2, 4)
    assert sum(map(items, make(shuffle=False)), []) == list(range(23))


def test_batches_depend_on_the_seed_and_not_on_threads(make):
    expected = contents(make(threads=0))
    assert contents(make(threads=1)) == contents(make(threads=3)) == contents(map(make().batch, range(5))) == expected
    assert contents(make(seed=4)) != expected
    dg.seed(9)
    first, second = make(seed=None), make(seed=None)
    dg.seed(9)
    assert contents(make(seed=None)) == contents(first) != contents(second)


@pytest.mark.parametrize("steps", [0, 2, 5, 7])
def test_a_resumed_loader_goes_on_with_the_same_batches(make, steps):
    def until_the_third_epoch(loader):
        while loader.epoch < 3:
            yield from loader

    stopped = make()
    before = contents(islice(until_the_third_epoch(stopped), steps))
    resumed = make(seed=None).resume(json.loads(json.dumps(stopped.state)))
    assert before + contents(until_the_third_epoch(resumed)) == contents(until_the_third_epoch(make()))


def test_what_follows_an_epochs_loop_runs_once_wherever_it_was_resumed(make):
    def events(loader):
        for epoch in range(loader.epoch, 2):
            for _ in loader:
                yield "batch", loader.state
            yield f"end of {epoch}", loader.state

    unbroken = list(events(make()))
    for place, (_, state) in enumerate(unbroken):
        assert list(events(make().resume(state))) == unbroken[place + 1 :]


def test_a_state_of_format_1_resumes_and_others_are_refused(make):
    state = {"format": 1, "seed": 3, "step": 7, "items": 23, "batch_size": 5, "shuffle": True, "drop_last": False}
    state["in_loop"] = True
    loader = LOADERS["graphs"](batch_size=5, shuffle=True).resume(state)
    assert [items(batch) for batch in loader] == [[22, 5, 1, 3, 20], [7, 2, 18, 16, 14], [4, 13, 19]]
    loader = make()
    for change, message in [
        ({"batch_size": 6}, "batch_size = 6, but this loader has 5"),
        ({"items": 24}, "items = 24"),
        ({"format": 2}, "upgrade dyngrad"),
        ({"step": -1}, "damaged"),
        ({"format": None}, "not a loader's state"),
    ]:
        with pytest.raises(ValueError, match=message):
            loader.resume(state | change)
    assert loader.state["step"] == 0


def test_a_loop_that_is_left_early_ends_its_threads_and_its_epoch(make):
    loader = make(threads=2)
    next(iter(loader))
    for thread in threading.enumerate():
        if thread.name.startswith("dyngrad-loader"):
            thread.join()
    assert contents(loader) == contents(map(loader.batch, range(5, 10)))


class World:
    """One of the ranks of a job, which is told what the others would send."""

    def __init__(self, rank, size, from_first=None):
        self.rank, self.size, self.from_first = rank, size, from_first

    def Get_rank(self):
        return self.rank

    def Get_size(self):
        return self.size

    def allgather(self, own):
        self.sent = own
        return [self.from_first or own, *[own] * (self.size - 1)]

    Allreduce = Abort = print


def test_ranks_share_each_batch_with_the_seed_of_the_first(make):
    first = World(0, 4)
    loaders = [
        make(communicator=first),
        *(make(communicator=World(rank, 4, first.sent), seed=rank) for rank in (1, 2, 3)),
    ]
    for whole, *shares in zip(make(), *loaders, strict=True):
        assert sum(map(items, shares), []) == items(whole)
        assert {share.total for share in shares} == {len(items(whole))}
    assert items(shares[-1]) == []
    with pytest.raises(ValueError, match="rank 0 has .*'batch_size': 5.*rank 1 has .*'batch_size': 6"):
        make(communicator=World(1, 2, first.sent), batch_size=6)


def test_a_bipartite_graph_has_its_targets_as_seeds_and_a_pair_of_features():
    graphs = [Topology.bipartite([0], [1], 2, 3), Topology.bipartite([3], [0], 4, 1)]
    [batch] = NodeLoader(NeighborSampler(graphs[0], [2]), [1], batch_size=1)
    assert {name: ids.tolist() for name, ids in batch.input_nodes.items()} == {"source": [0], "target": [1]}
    for given in graphs, Topology.batch(graphs):
        loader = GraphLoader(given, features=(X[:6], [X[10:13], X[13:14]]), batch_size=1)
        sources, targets = loader.batch(1).features
        assert np.array_equal(sources, X[2:6]) and np.array_equal(targets, X[13:14])


def test_nodes_by_a_mask_with_dense_and_sparse_features(graph):
    mask = np.arange(30) % 3 == 0
    for features in [X, dg.SparseMatrix.from_scipy(csr_array(X))]:
        [batch] = NodeLoader(SAMPLER, mask, features=features, batch_size=10)
        assert batch.nodes.tolist() == batch.input_nodes[:10].tolist() == list(range(0, 30, 3))
        assert (batch.features @ dg.array(np.eye(4))).numpy() == pytest.approx(X[batch.input_nodes])
    [batch] = NodeLoader(TYPED_SAMPLER, node_type="user", features={"movie": np.arange(40)}, batch_size=99)
    assert batch.nodes.tolist() == list(range(12)) and np.array_equal(
        batch.features["movie"], batch.input_nodes["movie"]
    )


def test_no_items_make_an_empty_epoch():
    for loader in [
        NodeLoader(SAMPLER, [], batch_size=2),
        LinkLoader(SAMPLER, ([], []), batch_size=2),
        GraphLoader([], batch_size=2),
    ]:
        assert (len(loader), list(loader), loader.epoch) == (0, [], 1)


def test_only_a_batch_of_a_mapped_array_is_read(tmp_path):
    # The file has no blocks but those that are written. The view is not contiguous.
    features = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", "float16", (100_000, 2048))[:, ::2]
    features[[7, 99_999], 0] = 1, 2
    sampler = NeighborSampler(Topology([99_999], [7]), [1])
    tracemalloc.start()
    try:
        [batch] = NodeLoader(sampler, [7], features=features, batch_size=1)
        assert tracemalloc.get_traced_memory()[1] < features.nbytes / 50
    finally:
        tracemalloc.stop()
    assert batch.features[:, 0].tolist() == [1, 2]


def ends(batch, pairs, types=("user", "movie")):
    nodes = [batch.input_nodes[name] for name in types] if types else [batch.input_nodes] * 2
    return list(zip(nodes[0][pairs.sources].tolist(), nodes[1][pairs.targets].tolist(), strict=True))


def test_a_graphs_own_edges_never_reach_their_own_messages():
    known = set(zip(PLAIN.sources.tolist(), PLAIN.targets.tolist(), strict=True))
    for batch in LinkLoader(NeighborSampler(PLAIN, [None, None]), batch_size=16, shuffle=True):
        pairs = ends(batch, batch.pairs, None)
        assert [pair in known for pair in pairs] == (batch.labels == 1).tolist()
        edges = np.concatenate([block.parent_edges for block in batch.blocks])
        seen = set(zip(PLAIN.sources[edges].tolist(), PLAIN.targets[edges].tolist(), strict=True))
        assert seen and not any(pair in seen or pair[::-1] in seen for pair in pairs)


def test_links_of_several_relations_share_batches():
    held_out = np.zeros(39, int), np.arange(1, 40)
    links = {"rates": ([0, 5], [9, 9]), "knows": None}
    [batch] = LinkLoader(TYPED_SAMPLER, links, avoid={"rates": held_out}, negatives=3, batch_size=5)
    assert (batch.total, batch.labels["knows"].tolist()) == (5, [1] * 3 + [0] * 9)
    assert ends(batch, batch.pairs["knows"], ("user", "user"))[:3] == [(0, 1), (1, 2), (2, 3)]
    assert ends(batch, batch.pairs["rates"])[:5] == [(0, 9), (5, 9), (0, 0), (0, 0), (0, 0)]
    assert batch.positions["rates"].tolist() == [0, 1, 0, 0, 0, 1, 1, 1]


def test_an_edge_and_its_negatives_see_only_what_came_before_it():
    times = RANDOM.permutation(90) / 7
    sampler = NeighborSampler(MOVIES, [4, 4], times={"rates": times, ...: None})
    for batch in LinkLoader(sampler, relation="rates", batch_size=32, shuffle=True):
        assert np.array_equal(batch.times["movie"][batch.pairs.targets], times[batch.positions])
        for block in batch.blocks:
            for name, node_type in [("rates", "movie"), ("rev_rates", "user")]:
                assert np.all(times[block.parent_edges[name]] < batch.times[node_type][block[name].targets])


def test_graphs_come_with_their_rows_from_lists_or_from_one_array():
    arrays = [np.arange(graph.node_count) + 100 * number for number, graph in enumerate(SMALL)]
    whole, rows = Topology.batch(SMALL), np.concatenate(arrays)
    turned = whole.node_subgraph(np.argsort(rows % 100, kind="stable"))
    for graphs, x, edge_x in [(SMALL, arrays, rows), (whole, rows, arrays), (turned, rows[turned.parent_nodes], rows)]:
        for batch in GraphLoader(graphs, features=x, edge_features=edge_x, batch_size=5, shuffle=True):
            assert batch.topology.unbatch() == [SMALL[number] for number in batch.positions]
            expected = np.concatenate([arrays[number] for number in batch.positions])
            assert np.array_equal(batch.features, expected) and np.array_equal(batch.edge_features, expected)


def test_typed_graphs_have_features_by_type_and_relation():
    graphs = [MOVIES, MOVIES.node_subgraph({"user": [1, 2]}), MOVIES]
    features, edge_features = {"user": np.arange(26)}, {"knows": [[0, 1, 2], [3], [4, 5, 6]]}
    for given in [graphs, TypedTopology.batch(graphs)]:
        first, last = GraphLoader(given, features=features, edge_features=edge_features, batch_size=2)
        assert (first.topology, last.topology) == (TypedTopology.batch(graphs[:2]), MOVIES)
        assert (last.features["user"].tolist(), first.edge_features["knows"].tolist()) == (
            [*range(14, 26)],
            [0, 1, 2, 3],
        )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: NodeLoader(PLAIN, batch_size=1), TypeError, r"expected a NeighborSampler\(topology, fanouts\)"),
        (lambda: NodeLoader(SAMPLER), TypeError, "batch_size"),
        (lambda: NodeLoader(SAMPLER, batch_size=0), ValueError, "the batch size is 0"),
        (lambda: NodeLoader(SAMPLER, batch_size=31, drop_last=True), ValueError, "all would be dropped"),
        (lambda: NodeLoader(SAMPLER, batch_size=1, threads=-1), ValueError, "expected 0 or more"),
        (lambda: NodeLoader(SAMPLER, batch_size=1, communicator=2), TypeError, "expected one of mpi4py's"),
        (lambda: NodeLoader(SAMPLER, batch_size=1).batch(-1), IndexError, "steps count from 0"),
        (lambda: NodeLoader(SAMPLER, [30], batch_size=1), IndexError, "node 30 is out of range"),
        (lambda: NodeLoader(SAMPLER, np.ones(3, bool), batch_size=1), ValueError, "the node count is 30"),
        (lambda: NodeLoader(SAMPLER, features=X[1:], batch_size=1), ValueError, r"\(29, 4\); expected 30 rows"),
        (lambda: NodeLoader(SAMPLER, features=csr_array(X), batch_size=1), TypeError, "dyngrad.SparseMatrix"),
        (lambda: NodeLoader(SAMPLER, features=dg.Parameter(X), batch_size=1), TypeError, "are an expression"),
        (lambda: NodeLoader(TYPED_SAMPLER, batch_size=1), ValueError, "'user', 'movie'.*`node_type`"),
        (lambda: LinkLoader(TYPED_SAMPLER, batch_size=1), ValueError, "'rates'.*`relation`"),
        (lambda: LinkLoader(TYPED_SAMPLER, {}, batch_size=1), ValueError, "an empty dict"),
        (lambda: LinkLoader(TYPED_SAMPLER, relation="rates", features=X, batch_size=1), TypeError, "dict by type"),
        (lambda: LinkLoader(TYPED_SAMPLER, features={"film": X}, batch_size=1), ValueError, 'no node type "film"'),
        (lambda: LinkLoader(SAMPLER, corrupt="both", batch_size=1), ValueError, "expected 'target', 'source' or"),
        (lambda: list(LinkLoader(SAMPLER, negatives=2**40, batch_size=9)), ValueError, "more than the limit"),
        (lambda: GraphLoader([PLAIN, MOVIES], batch_size=1), TypeError, "Topology"),
        (lambda: GraphLoader(SMALL, features=[X], batch_size=1), ValueError, "an array for each of 23 graphs"),
        (lambda: GraphLoader(SMALL[:1], features=[X], batch_size=1), ValueError, "of graph 0 have the shape"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
