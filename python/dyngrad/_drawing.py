"""Directed graphs as SVG pictures, for notebooks."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from html import escape
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from ._layout import Edge, Layout, Points, arrange

MOST_NODES = 200
MOST_EDGES = 600
LONGEST_LABEL = 40

# The font has a fixed width, so that boxes can be sized without measuring text.
LETTER_WIDTH = 7.3
BOX_HEIGHT = 24.0
MARGIN = 14.0
LOOP_REACH = 26.0
ARROW_LENGTH = 7.0
LINE_COLOUR = "#667085"

_NOT_IN_XML = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def is_drawn(node_count: int, edge_count: int) -> bool:
    """Whether a graph is small enough for more than a summary."""
    return node_count <= MOST_NODES and edge_count <= MOST_EDGES


def summary(node_count: int, edge_count: int) -> str:
    """A picture of just the counts."""
    text = f"{node_count:,} nodes and {edge_count:,} edges"
    if not is_drawn(node_count, edge_count):
        text += f" (up to {MOST_NODES} nodes and {MOST_EDGES} edges are drawn)"
    half = np.array([_width(text), BOX_HEIGHT]) / 2
    return _picture([_text(np.zeros(2), text)], -half, half)


def svg(node_count: int, sources: ArrayLike, targets: ArrayLike, labels: Sequence[str] | None = None) -> str:
    """Draws a graph with an edge from each of `sources` to the same entry of `targets`.

    Nodes show their `labels`, or their ids. A graph without cycles is drawn in layers, and any other by springs.
    Parallel edges share an arrow that gives their number. Above `MOST_NODES` or `MOST_EDGES` it is a summary.
    """
    starts, ends = np.asarray(sources), np.asarray(targets)
    if node_count == 0 or not is_drawn(node_count, len(starts)):
        return summary(node_count, len(starts))
    texts = [str(node) for node in range(node_count)] if labels is None else labels
    if len(texts) != node_count:
        raise ValueError(f"svg: there are {len(texts)} labels for {node_count} nodes")
    counts: Counter[Edge] = Counter(zip(starts.tolist(), ends.tolist(), strict=True))
    if not all(0 <= node < node_count for edge in counts for node in edge):
        raise IndexError(f"svg: an edge's end is out of range; the node count is {node_count}")

    texts = [_NOT_IN_XML.sub(lambda sign: ascii(sign[0])[1:-1], text) for text in texts]
    widths = [max(_width(_shortened(text)) + 12, BOX_HEIGHT) for text in texts]
    layout = arrange(widths, [(source, target) for source, target in counts if source != target])
    halves = np.column_stack([widths, np.full(node_count, BOX_HEIGHT)]) / 2

    shapes, extent = [], [layout.centres - halves, layout.centres + halves]
    for edge, count in counts.items():
        curve = _curve(edge, layout, halves)
        shapes.append(_arrow(curve, count))
        extent.append(curve)
    shapes += map(_box, layout.centres, halves, texts)
    points = np.concatenate(extent)
    return _picture(shapes, points.min(axis=0), points.max(axis=0))


def _shortened(text: str) -> str:
    return text if len(text) <= LONGEST_LABEL else text[: LONGEST_LABEL - 1] + "…"


def _width(text: str) -> float:
    return LETTER_WIDTH * sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _curve(edge: Edge, layout: Layout, halves: Points) -> Points:
    """An edge as cubic Bézier pieces: its start, and then three points for each piece."""
    (start, end), (start_half, end_half) = layout.centres[list(edge)], halves[list(edge)]
    if edge[0] == edge[1]:
        loop: Points = start + start_half * [1, -1] + [[-10, 0], [-6, -LOOP_REACH], [LOOP_REACH, 6], [0, 10]]
        return loop
    if layout.is_layered:
        # Edges leave and enter by the top and bottom, so that they pass no box in their own layers.
        rise = np.array([0, np.sign(end[1] - start[1]) * BOX_HEIGHT / 2])
        stops = [stop for bend in layout.bends[edge] for stop in (bend - rise, bend + rise)]
        first, last = stops[0] if stops else end, stops[-1] if stops else start
        stops = [start + rise + _slide(start, start_half, first), *stops, end - rise + _slide(end, end_half, last)]
        return np.array([stops[0], *(point for a, b in pairwise(stops) for point in np.linspace(a, b, 4)[1:])])
    return np.linspace(_border(start, start_half, end), _border(end, end_half, start), 4)


def _slide(centre: Points, half: Points, towards: Points) -> Points:
    """How far along its box an edge attaches, which keeps the arrowheads of several edges apart."""
    return np.array([np.clip((towards[0] - centre[0]) / 5, 6 - half[0], half[0] - 6), 0])


def _border(centre: Points, half: Points, towards: Points) -> Points:
    border: Points = centre + (towards - centre) / max(np.abs((towards - centre) / half).max(), 1e-9)
    return border


def _coordinates(points: Points) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)


def _arrow(curve: Points, count: int) -> str:
    tip, back = curve[-1], curve[-2] - curve[-1]
    back *= ARROW_LENGTH / max(np.hypot(*back), 1e-9)
    side = back[::-1] * [0.4, -0.4]
    head = np.array([tip, tip + back + side, tip + back - side])
    number = _text(curve[-2] + side * 4, f"×{count}") if count > 1 else ""
    return (
        f'<g class="edge"><path d="M{_coordinates(curve[:1])} C{_coordinates(curve[1:])}" fill="none" '
        f'stroke="{LINE_COLOUR}"/><polygon points="{_coordinates(head)}" fill="{LINE_COLOUR}"/>{number}</g>'
    )


def _box(centre: Points, half: Points, text: str) -> str:
    (x, y), (width, height) = centre - half, 2 * half
    shown = _shortened(text)
    whole = "" if shown == text else f"<title>{escape(text)}</title>"
    return (
        f'<g class="node">{whole}<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" rx="6" '
        f'fill="#eaf1fb" stroke="#3b6ea8"/>{_text(centre, shown)}</g>'
    )


def _text(centre: Points, text: str) -> str:
    return f'<text x="{centre[0]:.1f}" y="{centre[1] + 4:.1f}">{escape(text)}</text>'


def _picture(shapes: list[str], least: Points, most: Points) -> str:
    """The white ground keeps it legible in a dark notebook."""
    (x, y), (width, height) = least - MARGIN, most - least + 2 * MARGIN
    size = f'width="{width:.0f}" height="{height:.0f}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="{x:.0f} {y:.0f} {width:.0f} {height:.0f}" '
        'font-family="monospace" font-size="12" text-anchor="middle" fill="#101828">'
        f'<rect x="{x:.0f}" y="{y:.0f}" {size} fill="white"/>{"".join(shapes)}</svg>'
    )
