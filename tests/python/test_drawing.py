"""Pictures for notebooks, read back from their SVG."""

import re
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

from dyngrad import Topology
from dyngrad._drawing import MOST_EDGES, MOST_NODES, svg


def parsed(picture):
    return ElementTree.fromstring(picture.encode())


def points(shape, attribute):
    return np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", shape.get(attribute)), float)


def boxes(picture):
    """The centre and the size of each node."""
    nodes = sorted(parsed(picture).findall(".//{*}g[@class='node']"), key=lambda node: int(node.find("{*}title").text))
    outlines = [points(node.find(".//{*}path"), "d") for node in nodes]
    least, most = np.array([[outline.min(axis=0), outline.max(axis=0)] for outline in outlines]).swapaxes(0, 1)
    return (least + most) / 2, most - least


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
def test_boxes_are_apart_and_arrows_touch_their_targets(node_count, edge_count, acyclic):
    graph = random_graph(node_count, edge_count, acyclic)
    picture = graph._repr_svg_()
    centres, sizes = boxes(picture)
    first, second = np.array(list(combinations(range(node_count), 2)), int).reshape(-1, 2).T
    assert (abs(centres[first] - centres[second]) >= (sizes[first] + sizes[second]) / 2).any(axis=1).all()

    arrows = parsed(picture).findall(".//{*}g[@class='edge']")
    ends = [tuple(map(int, arrow.find("{*}title").text.split("->"))) for arrow in arrows]
    assert sorted(ends) == sorted(set(zip(graph.sources.tolist(), graph.targets.tolist(), strict=True)))
    for arrow, (_, target) in zip(arrows, ends, strict=True):
        head = points(arrow.find("{*}polygon"), "points")
        assert (abs(head - centres[target]) - sizes[target] / 2).max(axis=1).min() < 3


def test_pictures_repeat():
    assert random_graph(25, 50, False)._repr_svg_() == random_graph(25, 50, False)._repr_svg_()


def test_labels_stay_text_and_size_their_boxes():
    labels = ["<script>&amp;\"'</script>", "a\0\n\ud800", "ab", r"\N\n<b>", r'<\N\\n&lt;"' + "x" * 100 + ">"]
    picture = svg(5, [], [], labels)
    assert texts(picture) == [labels[0], r"a\x00\n\ud800", "ab", labels[3], labels[4][:39] + "…"]
    assert parsed(picture).find(".//{*}a").attrib == {"{http://www.w3.org/1999/xlink}title": labels[4]}
    assert np.argsort(boxes(picture)[1][:, 0]).tolist() == [2, 3, 1, 0, 4]


def test_sides_and_parallel_edges_are_named():
    assert sorted(texts(Topology.bipartite([0, 1, 1], [0, 0, 0])._repr_svg_())) == ["s0", "s1", "t0", "×2"]


def test_large_and_empty_graphs_are_summarised():
    limits = " (up to 200 nodes and 600 edges are drawn)"
    assert texts(Topology([], [], 201)._repr_svg_()) == ["201 nodes and 0 edges" + limits]
    assert texts(svg(2, [0] * 1000, [1] * 1000)) == ["2 nodes and 1,000 edges" + limits]
    assert texts(Topology([], [])._repr_svg_()) == ["0 nodes and 0 edges"]
