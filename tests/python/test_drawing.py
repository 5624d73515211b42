"""Pictures for notebooks, read back from their SVG."""

from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

from dyngrad import Topology
from dyngrad._drawing import MOST_EDGES, MOST_NODES, svg


def parsed(picture):
    return ElementTree.fromstring(picture.encode())


def boxes(picture):
    """The centre and the size of each node."""
    rects = parsed(picture).findall("{*}g[@class='node']/{*}rect")
    fields = np.array([[float(rect.get(name)) for name in ("x", "y", "width", "height")] for rect in rects])
    return fields[:, :2] + fields[:, 2:] / 2, fields[:, 2:]


def texts(picture):
    return [text.text for text in parsed(picture).findall(".//{*}text")]


def random_graph(node_count, edge_count, acyclic):
    ends = np.random.default_rng(edge_count).integers(node_count, size=(2, edge_count))
    return Topology(*(np.sort(ends, axis=0) if acyclic else ends), node_count)


@pytest.mark.parametrize("turn", [lambda tree: tree, Topology.reversed])
def test_a_tree_hangs_from_its_root_with_children_in_order_of_edge(turn):
    (x, y) = boxes(turn(Topology([4, 0, 3, 1], [2, 2, 4, 4]))._repr_svg_())[0].T
    assert y[2] < y[4] == y[0] < y[3] == y[1]
    assert x[3] < x[4] < x[1] and x[4] < x[2] < x[0]


def test_the_edges_of_a_dag_all_point_one_way():
    dag = random_graph(30, 50, acyclic=True).without_self_loops()
    y = boxes(dag._repr_svg_())[0][:, 1]
    assert set(np.sign(y[dag.targets] - y[dag.sources])) in ({1}, {-1})


def test_a_cycle_becomes_a_ring():
    centres, _ = boxes(Topology(range(12), np.roll(range(12), 1))._repr_svg_())
    radii = np.hypot(*(centres - centres.mean(axis=0)).T)
    assert radii == pytest.approx(radii.mean(), rel=0.02)


@pytest.mark.parametrize("acyclic", [True, False])
@pytest.mark.parametrize(
    ("node_count", "edge_count"), [(1, 0), (1, 2), (2, 9), (30, 20), (20, 120), (MOST_NODES, MOST_EDGES)]
)
def test_boxes_are_apart_and_in_view_and_arrows_touch_their_targets(node_count, edge_count, acyclic):
    graph = random_graph(node_count, edge_count, acyclic)
    picture = graph._repr_svg_()
    centres, sizes = boxes(picture)
    first, second = np.array(list(combinations(range(node_count), 2)), int).reshape(-1, 2).T
    assert (abs(centres[first] - centres[second]) >= (sizes[first] + sizes[second]) / 2).any(axis=1).all()
    corner, extent = np.array(parsed(picture).get("viewBox").split(), float).reshape(2, 2)
    assert (centres - sizes / 2 > corner).all() and (centres + sizes / 2 < corner + extent).all()

    targets = graph.without_parallel_edges().targets
    tips = [head.get("points").split()[0].split(",") for head in parsed(picture).findall(".//{*}polygon")]
    gaps = abs(np.array(tips, float).reshape(-1, 2) - centres[targets]) - sizes[targets] / 2
    assert gaps.max(axis=1) == pytest.approx(0, abs=0.2)


def test_pictures_repeat():
    assert random_graph(25, 50, False)._repr_svg_() == random_graph(25, 50, False)._repr_svg_()


def test_labels_stay_text_and_size_their_boxes():
    labels = ["<script>&amp;\"'</script>", "a\0\n\ud800", "ab", "漢字", "x" * 100]
    picture = svg(5, [], [], labels)
    assert texts(picture) == [labels[0], r"a\x00\n\ud800", "ab", "漢字", "x" * 39 + "…"]
    assert parsed(picture).find(".//{*}title").text == labels[4]
    assert np.argsort(boxes(picture)[1][:, 0]).tolist() == [2, 3, 1, 0, 4]


def test_sides_and_parallel_edges_are_named():
    assert texts(Topology.bipartite([0, 1, 1], [0, 0, 0])._repr_svg_()) == ["×2", "s0", "s1", "t0"]


def test_large_and_empty_graphs_are_summarised():
    limits = " (up to 200 nodes and 600 edges are drawn)"
    assert texts(Topology([], [], 201)._repr_svg_()) == ["201 nodes and 0 edges" + limits]
    assert texts(svg(2, [0] * 1000, [1] * 1000)) == ["2 nodes and 1,000 edges" + limits]
    assert texts(Topology([], [])._repr_svg_()) == ["0 nodes and 0 edges"]
