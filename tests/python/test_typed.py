"""Typed topologies. The Rust tests compare their transforms with references."""

import copy
import pickle
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from dyngrad import Topology, TypedTopology

RATES, KNOWS, MARKS = ("user", "rates", "movie"), ("user", "knows", "user"), ("tag", "marks", "movie")
COUNTS = {"user": 2, "movie": 3, "tag": 1}
MOVIES = TypedTopology({RATES: ([0, 1, 1], [2, 0, 2]), KNOWS: ([0], [1]), MARKS: ([], [])}, COUNTS)


def stored_graphs():
    batch = TypedTopology.batch([MOVIES, MOVIES])
    block = TypedTopology.from_plain(Topology([1, 2], [0, 0]).block([0]))
    return [MOVIES, MOVIES.with_reverses(), batch, batch.node_subgraph({"movie": [5, 2, 3]}), block]


def test_what_a_graph_says_about_itself():
    assert (MOVIES.node_types, MOVIES.relations) == (["user", "movie", "tag"], [RATES, KNOWS, MARKS])
    assert MOVIES.node_counts == MOVIES.target_counts == COUNTS
    assert MOVIES.edge_counts == {RATES: 3, KNOWS: 1, MARKS: 0} and MOVIES.edge_counts["rates"] == 3
    assert MOVIES["rates"] == MOVIES[RATES] == Topology.bipartite([0, 1, 1], [2, 0, 2])
    assert MOVIES["knows"] == Topology([0], [1]) and MOVIES.nodes("movie") == Topology([], [], 3)
    assert MOVIES.relation("rates").target == "movie"
    assert "rates" in MOVIES and KNOWS in MOVIES and "user" not in MOVIES
    assert repr(MOVIES.relation_subgraph(["knows"])) == (
        "TypedTopology(node_counts={'user': 2, 'movie': 3, 'tag': 1}, edge_counts={('user', 'knows', 'user'): 1})"
    )


@pytest.mark.parametrize("edges", [([0, 1], [2, 0]), np.int32([[0, 1], [2, 0]]), Topology.bipartite([0, 1], [2, 0])])
def test_counts_follow_from_edges_in_any_form(edges):
    typed = TypedTopology({RATES: edges, KNOWS: ([3], [0])})
    assert typed.node_counts == {"user": 4, "movie": 3}
    assert typed["rates"].targets.tolist() == [2, 0]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: MOVIES["likes"], KeyError, 'no relation "likes"; the relations are .*"rates".*"knows"'),
        (lambda: MOVIES.edge_counts["likes"], KeyError, "no relation 'likes'; the relations are .*'rates'"),
        (lambda: MOVIES.with_reverses({"rates": "rates"}).edge_counts["rates"], KeyError, "several relations"),
        (lambda: MOVIES.nodes("film"), ValueError, 'no node type "film"; the types are "user", "movie", "tag"'),
        (lambda: MOVIES.node_subgraph({"film": [0]}), ValueError, 'no node type "film"'),
        (lambda: MOVIES.node_subgraph([0]), TypeError, "expected a dict by node type or relation, but found list"),
        (lambda: MOVIES.node_subgraph({"user": [2]}), IndexError, "user 2 is out of range; the user count is 2"),
        (lambda: MOVIES.without_edges({"rates": [0], RATES: [1]}), ValueError, "is given twice"),
        (lambda: TypedTopology({RATES: ([0], [3])}, COUNTS), IndexError, '"rates".*movie 3 is out of range'),
        (lambda: TypedTopology({RATES: ([0], [-1])}), IndexError, "'rates'.*id -1 at position 0"),
        (lambda: TypedTopology({RATES: ([0], [0, 1])}), ValueError, "1 sources but 2 targets"),
        (lambda: TypedTopology({RATES: np.zeros((3, 2), int)}), ValueError, r"'rates'.*\[2, edges\].*length 3"),
        (lambda: TypedTopology({RATES: ([0], [0])}, {"user": 1}), ValueError, 'no node type "movie"'),
        (lambda: TypedTopology({"abc": ([0], [0])}), TypeError, "the relation is 'abc'; expected three strings"),
        (lambda: TypedTopology({}), ValueError, "there are no node types"),
        (lambda: TypedTopology({}, {"user": 2**31}), ValueError, "more than the limit"),
        (lambda: TypedTopology.batch([MOVIES, MOVIES.with_reverses()]), ValueError, "unlike graph 1.*rev_rates"),
    ],
)
def test_bad_input_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_subgraphs_know_their_parents_rows():
    both = MOVIES.with_reverses({"rates": "rated_by"})
    part = both.node_subgraph({"movie": [2]})
    assert (part.parent_nodes["movie"].tolist(), part.parent_edges["rated_by"].tolist()) == ([2], [0, 2])
    assert both.edge_subgraph({"rates": [1], "knows": []}).node_counts == {"user": 1, "movie": 1, "tag": 0}
    rest = both.spanning_subgraph({"rates": [0, 2]})
    assert rest == both.without_edges({"rated_by": [1]}) == both.without_links("rates", ([1], [0]))
    assert rest.parent_edges["rated_by"].tolist() == [0, 2]


def test_a_batch_reads_out_each_type(graph):
    batch = TypedTopology.batch(iter([MOVIES, MOVIES]))
    assert batch.unbatch() == [MOVIES, MOVIES] and batch.graph_count == 2
    assert batch.nodes("movie").readout(np.arange(6.0), "sum").numpy().tolist() == [3, 12]


def test_one_space_of_ids_and_back():
    flat = MOVIES.to_flat()
    assert flat.topology == Topology([0, 1, 1, 0], [4, 2, 4, 1], 6)
    assert (flat.node_types.tolist(), flat.edge_types.tolist()) == ([0, 0, 1, 1, 1, 2], [0, 0, 0, 1])
    back = TypedTopology.from_flat(*flat)
    assert back == MOVIES and back.parent_nodes["movie"].tolist() == [2, 3, 4]


def test_pickles_and_copies():
    for typed in stored_graphs():
        again = pickle.loads(pickle.dumps(typed))
        assert again == typed and hash(again) == hash(typed) and type(again) is type(typed)
        assert copy.deepcopy(typed) is typed
    large = TypedTopology({RATES: np.zeros((2, 1000), int)})
    assert len(pickle.dumps(large.with_reverses())) < len(pickle.dumps(large)) + 100


def test_a_pickle_of_version_1_loads():
    stored = pickle.loads((Path(__file__).parent / "files/typed-v1.pickle").read_bytes())
    assert stored == stored_graphs()
    assert stored[3].parent_nodes["movie"].tolist() == [5, 2, 3]


def test_a_later_or_damaged_pickle_is_refused():
    restore, (version, (nodes, relations)) = MOVIES.__reduce__()
    with pytest.raises(ValueError, match="has format 2"):
        restore(version + 1, (nodes, relations))
    with_edges = [("user", MOVIES["knows"]), *nodes[1:]]
    for state in [
        (nodes[1:], relations),
        (with_edges, []),
        (nodes, [(RATES, 0)]),
        (nodes, [*relations, (KNOWS, 0)]),
        7,
    ]:
        with pytest.raises(ValueError, match="damaged"):
            restore(version, state)


def texts(typed):
    return sorted(text.text for text in ElementTree.fromstring(typed._repr_svg_().encode()).findall(".//{*}text"))


def test_a_small_graph_draws_its_nodes_and_a_large_one_its_types():
    assert texts(MOVIES) == sorted(
        ["user 0", "user 1", "movie 0", "movie 1", "movie 2", "tag 0", "knows", *["rates"] * 3]
    )
    large = TypedTopology({RATES: ([0, 1], [5, 1999]), KNOWS: ([], [])})
    assert texts(large) == sorted(["2 × user", "2,000 × movie", "2 × rates", "0 × knows"])
    assert texts(TypedTopology({}, {"user": 0})) == ["0 × user"]


@pytest.mark.parametrize("name", ["<script>alert(1)</script>", "<<b>x</b>>", 'a"b\\N\\', "&amp;"])
def test_names_stay_text(name):
    assert texts(TypedTopology({(name, name, name): ([0], [1])})) == sorted([name, f"{name} 0", f"{name} 1"])
    assert texts(TypedTopology({(name, name, name): ([0], [299])})) == [f"1 × {name}", f"300 × {name}"]
