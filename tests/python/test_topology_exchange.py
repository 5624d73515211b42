"""Topologies to and from SciPy and NetworkX."""

import networkx as nx
import numpy as np
import pytest
from scipy import sparse

from dyngrad import SparseMatrix, Topology

GRAPH = Topology([1, 0, 1, 2], [2, 2, 2, 2], 4)
TWO_SIDED = Topology.bipartite([2, 0], [0, 1])


@pytest.mark.parametrize("form", [sparse.coo_array, sparse.csr_matrix, sparse.csc_array, sparse.lil_array])
def test_sparse_entries_are_edges_in_the_order_of_their_weights(form):
    dense = np.array([[0, 5, 0], [6, 0, 7], [0, 0, 0]])
    matrix = form(dense)
    graph = Topology.from_scipy(matrix)
    assert (graph.kind, graph.node_count) == ("ordinary", 3)
    assert dense[graph.sources, graph.targets].tolist() == matrix.tocoo().data.tolist()
    assert (graph.to_scipy(matrix.tocoo().data).toarray() == dense).all()
    assert Topology.from_scipy(matrix, bipartite=True).kind == "bipartite"


@pytest.mark.parametrize("graph", [GRAPH, TWO_SIDED, Topology([], [], 2)])
def test_scipy_round_trip(graph):
    assert Topology.from_scipy(graph.to_scipy()) == graph


@pytest.mark.parametrize("form", [sparse.bsr_array, sparse.bsr_matrix, sparse.dia_array, sparse.dia_matrix])
def test_the_zeros_that_pad_blocks_and_diagonals_are_no_entries(form):
    dense = np.array([[0, 5, 0, 0], [6, 0, 0, 0], [0, 0, 0, 7], [0, 0, 0, 0]])
    matrix = form(dense, blocksize=(2, 2)) if "bsr" in form.__name__ else form(dense)
    assert matrix.nnz > 3
    graph, (rows, columns, values) = Topology.from_scipy(matrix), SparseMatrix.from_scipy(matrix).entries()
    assert sorted(dense[graph.sources, graph.targets]) == sorted(values) == [5, 6, 7]
    assert (dense[rows, columns] == values).all()


@pytest.mark.parametrize("form", ["coo", "csr", "csc"])
def test_a_zero_that_was_stored_on_purpose_is_an_entry(form):
    matrix = sparse.coo_array(([0.0, 1.0], ([0, 1], [1, 0]))).asformat(form)
    assert Topology.from_scipy(matrix).edge_count == len(SparseMatrix.from_scipy(matrix).entries()[2]) == 2


def test_networkx_names_become_positions():
    assert Topology.from_networkx(nx.DiGraph(["ba", "ac"])) == Topology([0, 1], [1, 2])
    assert Topology.from_networkx(nx.DiGraph(["ba", "ac"]), nodes="abc") == Topology([1, 0], [0, 2])
    assert Topology.from_networkx(nx.MultiGraph(["ab", "ab", "bb"])) == Topology([0, 0, 1, 1, 1], [1, 1, 1, 0, 0])


def test_networkx_gets_edge_ids_as_keys():
    graph = GRAPH.to_networkx()
    assert (list(graph), sorted(graph.edges)) == ([0, 1, 2, 3], [(0, 2, 1), (1, 2, 0), (1, 2, 2), (2, 2, 3)])
    graph = TWO_SIDED.to_networkx()
    assert [side for _, side in graph.nodes(data="bipartite")] == [0, 0, 0, 1, 1]
    assert sorted(graph.edges) == [(0, 4, 1), (2, 3, 0)]


def test_traversals_agree_with_networkx():
    dag = nx.DiGraph(nx.gnp_random_graph(40, 0.1, seed=3).edges)
    ours, names = Topology.from_networkx(dag), np.array(dag.nodes)
    assert [set(names[level]) for level in ours.topological_levels()] == list(map(set, nx.topological_generations(dag)))
    assert [set(names[ring]) for ring in ours.breadth_first_nodes([0])] == list(
        map(set, nx.bfs_layers(dag, [names[0]]))
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: Topology.from_scipy(np.eye(2)), TypeError, "for a dense array"),
        (lambda: Topology.from_scipy(sparse.coo_array((2**40, 2**40))), ValueError, "limit"),
        (lambda: GRAPH.to_scipy([1.0]), ValueError, r"expected \(4,\)"),
        (lambda: Topology.from_networkx([(0, 1)]), TypeError, "found list"),
        (lambda: Topology.from_networkx(nx.path_graph(2), nodes=[0, 0]), ValueError, "2 nodes once"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
