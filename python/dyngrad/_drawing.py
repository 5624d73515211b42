"""Directed graphs as SVG pictures, for notebooks. Graphviz lays them out and draws them."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from graphlib import CycleError, TopologicalSorter
from html import escape
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

MOST_NODES = 200
MOST_EDGES = 600
LONGEST_LABEL = 40
# With more bends than this, layers are slow to arrange and no easier to read than springs.
MOST_BENDS = 4000

_FONT = {"fontname": "Courier", "fontsize": 10}
_NODE = {"shape": "box", "style": "rounded,filled", "color": "#3b6ea8", "fillcolor": "#eaf1fb"}
_FILLS = ["#eaf1fb", "#fdebd3", "#dff3e1", "#f6e1f3", "#fbf6cf", "#d9f2f4", "#fbe0df", "#e8e6e1"]
_NODE_SIZE = {"width": 0.25, "height": 0.25, "margin": "0.07,0.03"}
_EDGE = {"color": "#667085", "arrowsize": 0.6}
_NOT_IN_XML = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def is_drawn(node_count: int, edge_count: int) -> bool:
    """Whether a graph is small enough for more than a summary."""
    return node_count <= MOST_NODES and edge_count <= MOST_EDGES


def summary(node_count: int, edge_count: int) -> str:
    """A picture of just the counts."""
    text = f"{node_count:,} nodes and {edge_count:,} edges"
    if not is_drawn(node_count, edge_count):
        text += f" (up to {MOST_NODES} nodes and {MOST_EDGES} edges are drawn)"
    return _drawn(_canvas(label=text))


def svg(
    node_count: int,
    sources: ArrayLike,
    targets: ArrayLike,
    labels: Sequence[str] | None = None,
    *,
    node_types: Sequence[int] | None = None,
    edge_labels: Sequence[str] | None = None,
) -> str:
    """Draws a graph with an edge from each of `sources` to the same entry of `targets`.

    Nodes show their `labels`, or their ids. A graph without cycles is drawn in layers, and any other by springs.
    Parallel edges with one label share an arrow that gives their number. The `node_types` choose colours. Above
    `MOST_NODES` or `MOST_EDGES` it is a summary.
    """
    starts, ends = np.asarray(sources), np.asarray(targets)
    if node_count == 0 or not is_drawn(node_count, len(starts)):
        return summary(node_count, len(starts))
    texts = [str(node) for node in range(node_count)] if labels is None else labels
    if len(texts) != node_count:
        raise ValueError(f"svg: there are {len(texts)} labels for {node_count} nodes")
    names = [""] * len(starts) if edge_labels is None else edge_labels
    counts = Counter(zip(starts.tolist(), ends.tolist(), names, strict=True))
    if not all(0 <= node < node_count for edge in counts for node in edge[:2]):
        raise IndexError(f"svg: an edge's end is out of range; the node count is {node_count}")

    graph = _canvas(**_layout({(source, target): None for source, target, _ in counts if source != target}))
    for node, text in enumerate(texts):
        colour = {} if node_types is None else {"fillcolor": _FILLS[node_types[node] % len(_FILLS)]}
        graph.add_node(node, **_labelled("label", text), **colour)
    # Graphviz makes room for a label, and only fits an xlabel in.
    place = "xlabel" if edge_labels is None else "label"
    for (source, target, name), count in counts.items():
        graph.add_edge(source, target, **_labelled(place, f"{name} ×{count}".lstrip() if count > 1 else name))
    return _drawn(graph)


def _labelled(attribute: str, text: str) -> dict[str, str]:
    """The attributes that show `text` as it is. If it is long, only a tooltip has all of it."""
    whole = _NOT_IN_XML.sub(lambda sign: ascii(sign[0])[1:-1], text)
    if len(whole) <= LONGEST_LABEL:
        return {attribute: _literal(whole)}
    # Graphviz reads the backslashes of a tooltip twice.
    return {attribute: _literal(whole[: LONGEST_LABEL - 1] + "…"), "tooltip": _literal(whole.replace("\\", "\\\\"))}


def _layout(edges: Collection[tuple[int, int]]) -> dict[str, str]:
    """Graphviz's settings for these edges, which are distinct and not self-loops."""
    if _bends(edges) > MOST_BENDS:
        return {"layout": "neato", "overlap": "false", "pack": "true"}
    # The side with fewer ends is on top, so a tree hangs from its root whichever way its edges point.
    sources, targets = {source for source, _ in edges}, {target for _, target in edges}
    points_up = len(targets - sources) <= len(sources - targets)
    settings = {"rankdir": "BT" if points_up else "TB", "ranksep": "0.35", "nodesep": "0.15", "nslimit": "4"}
    if len(sources if points_up else targets) == len(edges):
        return settings | {"ordering": "in" if points_up else "out"}
    return settings


def _bends(edges: Collection[tuple[int, int]]) -> float:
    """About how many layers the edges would cross in all, which is infinite for a cycle."""
    predecessors: defaultdict[int, list[int]] = defaultdict(list)
    for source, target in edges:
        predecessors[target].append(source)
    layers: dict[int, int] = {}
    try:
        for node in list(TopologicalSorter(predecessors).static_order()):
            layers[node] = max((layers[source] + 1 for source in predecessors[node]), default=0)
    except CycleError:
        return math.inf
    # A node with one edge out, such as a leaf, moves up to that edge's end.
    out_degrees = Counter(source for source, _ in edges)
    return sum(layers[target] - layers[source] - 1 for source, target in edges if out_degrees[source] > 1)


def _literal(text: str) -> str:
    """Graphviz reads backslashes, entities and HTML in its labels."""
    return escape(text.replace("\\", "\\\\"))


def _canvas(**settings: str) -> Any:
    graph = import_module("pygraphviz").AGraph(directed=True, strict=False, **_FONT, **settings)
    graph.node_attr.update(_FONT | _NODE | _NODE_SIZE)
    graph.edge_attr.update(_FONT | _EDGE)
    return graph


def _drawn(graph: Any) -> str:
    document: str = graph.draw(format="svg", prog="dot").decode()
    return document[document.index("<svg") :]
