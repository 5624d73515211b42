"""Where the nodes of a drawing go. Equal input gives an equal layout. Positions are centres, in pixels."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Edge: TypeAlias = tuple[int, int]
Points: TypeAlias = NDArray[np.float64]

LAYER_GAP = 56.0
NODE_GAP = 14.0
EDGE_LENGTH = 40.0
PAGE_WIDTH = 720.0
# With more bends than this, layers are slow to arrange and no easier to read.
MOST_BENDS = 4000
ORDERING_SWEEPS = 8
PLACING_SWEEPS = 15
SPRING_STEPS = 200


class Layout(NamedTuple):
    centres: Points
    # The points that an edge passes between its ends.
    bends: dict[Edge, Points]
    is_layered: bool


def arrange(widths: Sequence[float], edges: Sequence[Edge]) -> Layout:
    """Lays out nodes of these widths. `edges` are distinct, and none is a self-loop."""
    return _layered(widths, edges) or Layout(_by_springs(widths, edges), {}, False)


def _layered(widths: Sequence[float], edges: Sequence[Edge]) -> Layout | None:
    # The side with fewer ends is on top, so a tree hangs from its root whichever way its edges point.
    sources, targets = {source for source, _ in edges}, {target for _, target in edges}
    points_up = len(targets - sources) <= len(sources - targets)
    downward = [(target, source) for source, target in edges] if points_up else edges
    depths = _depths(len(widths), downward)
    if depths is None or sum(depths[lower] - depths[upper] - 1 for upper, lower in downward) > MOST_BENDS:
        return None

    # A long edge gets a node without width in each layer that it crosses.
    paths = []
    for upper, lower in downward:
        crossed = range(depths[upper] + 1, depths[lower])
        paths.append([upper, *range(len(depths), len(depths) + len(crossed)), lower])
        depths += crossed
    above, below = _neighbors(len(depths), [step for path in paths for step in pairwise(path)])
    layers = _untangled(_depth_first_layers(depths, above, below), above, below)
    across = _across(layers, np.pad(np.array(widths, float), (0, len(depths) - len(widths))), above, below)
    points = np.column_stack([across, LAYER_GAP * np.array(depths)])
    bends = {edge: points[path[-2:0:-1] if points_up else path[1:-1]] for edge, path in zip(edges, paths, strict=True)}
    return Layout(points[: len(widths)], bends, True)


def _neighbors(count: int, downward: Sequence[Edge]) -> tuple[list[list[int]], list[list[int]]]:
    above: list[list[int]] = [[] for _ in range(count)]
    below: list[list[int]] = [[] for _ in range(count)]
    for upper, lower in downward:
        above[lower].append(upper)
        below[upper].append(lower)
    return above, below


def _depths(count: int, downward: Sequence[Edge]) -> list[int] | None:
    """The layer of each node, or `None` if there is a cycle."""
    above, below = _neighbors(count, downward)
    try:
        order = list(TopologicalSorter(dict(enumerate(above))).static_order())
    except CycleError:
        return None
    depths = [0] * count
    for node in order:
        depths[node] = max((depths[upper] + 1 for upper in above[node]), default=0)
    for node in reversed(order):
        if len(below[node]) > len(above[node]):
            depths[node] = min(depths[lower] for lower in below[node]) - 1
    return depths


def _depth_first_layers(depths: list[int], above: list[list[int]], below: list[list[int]]) -> list[list[int]]:
    """In this order a forest has no crossings, and children are in the order of their edges."""
    layers: list[list[int]] = [[] for _ in range(max(depths) + 1)]
    waiting, seen = [node for node in reversed(range(len(depths))) if not above[node]], set()
    while waiting:
        node = waiting.pop()
        if node not in seen:
            seen.add(node)
            layers[depths[node]].append(node)
            waiting += reversed(below[node])
    return layers


def _untangled(layers: list[list[int]], above: list[list[int]], below: list[list[int]]) -> list[list[int]]:
    """Sorts each layer by the mean place of its nodes' neighbours, and keeps the order with fewest crossings."""
    places = {node: place for layer in layers for place, node in enumerate(layer)}

    def crossings() -> int:
        count = 0
        for layer in layers:
            ends = np.array([place for node in layer for place in sorted(places[lower] for lower in below[node])])
            count += int(np.triu(ends[:, None] > ends).sum())
        return count

    best, fewest = [list(layer) for layer in layers], crossings()
    for sweep in range(ORDERING_SWEEPS if fewest else 0):
        neighbors, order = (below, layers[::-1]) if sweep % 2 else (above, layers)
        for layer in order:
            pulls = {node: _mean([places[other] for other in neighbors[node] or [node]]) for node in layer}
            layer.sort(key=pulls.__getitem__)
            places.update({node: place for place, node in enumerate(layer)})
        if (count := crossings()) < fewest:
            best, fewest = [list(layer) for layer in layers], count
    return best


def _across(layers: list[list[int]], widths: Points, above: list[list[int]], below: list[list[int]]) -> list[float]:
    """Moves nodes towards their neighbours, in order and apart. The last sweep centres parents over children."""
    across = [0.0] * len(widths)
    packed = [np.cumsum(widths[layer] + NODE_GAP) - widths[layer] / 2 for layer in layers]
    for sweep in range(2 * PLACING_SWEEPS):
        neighbors, step = (below, -1) if sweep % 2 else (above, 1)
        for layer, offsets in zip(layers[::step], packed[::step], strict=True):
            wanted = [_mean([across[other] for other in neighbors[node] or [node]]) for node in layer]
            for node, place in zip(layer, (_ascending((wanted - offsets).tolist()) + offsets).tolist(), strict=True):
                across[node] = place
    return across


def _mean(values: Sequence[float]) -> float:
    return sum(values) / len(values)


def _ascending(values: list[float]) -> list[float]:
    """The nearest list that never falls, found by pooling neighbours that do."""
    pools: list[tuple[float, int]] = []
    for total in values:
        count = 1
        while pools and pools[-1][0] / pools[-1][1] > total / count:
            earlier_total, earlier_count = pools.pop()
            total, count = total + earlier_total, count + earlier_count
        pools.append((total, count))
    return [total / count for total, count in pools for _ in range(count)]


def _by_springs(widths: Sequence[float], edges: Sequence[Edge]) -> Points:
    """Relaxes each connected part alone, and sets the parts in rows like words on a page."""
    hops = _hop_counts(len(widths), edges)
    first_reached = np.isfinite(hops).argmax(axis=1)
    centres, corner, row_height = np.zeros((len(widths), 2)), np.zeros(2), 0.0
    spacing = max(widths) + EDGE_LENGTH
    for first in np.unique(first_reached):
        part = np.flatnonzero(first_reached == first)
        points = _spread(_relaxed(hops[np.ix_(part, part)]) * spacing, max(widths) + NODE_GAP)
        width, height = np.ptp(points, axis=0) + spacing
        if corner[0] > 0 and corner[0] + width > PAGE_WIDTH:
            corner, row_height = np.array([0, corner[1] + row_height]), 0.0
        centres[part] = points - points.min(axis=0) + corner
        corner[0] += width
        row_height = max(row_height, height)
    return centres


def _hop_counts(count: int, edges: Sequence[Edge]) -> Points:
    hops = np.where(np.eye(count), 0, np.inf)
    for source, target in edges:
        hops[source, target] = hops[target, source] = 1
    for middle in range(count):
        np.minimum(hops, hops[:, middle, None] + hops[middle], out=hops)
    return hops


def _differences(points: Points) -> tuple[Points, Points]:
    """For each two points, the direction from the second to the first, and their distance."""
    differences = points[:, None] - points
    distances = np.hypot(differences[..., 0], differences[..., 1])
    return differences / np.maximum(distances, 1e-9)[..., None], distances


def _relaxed(hops: Points) -> Points:
    """Joins each two nodes by a spring as long as their distance in hops, and lets the springs settle."""
    if len(hops) == 1:
        return np.zeros((1, 2))
    # Classical scaling starts without folds. The nudge parts nodes that have the same neighbours.
    centring = np.eye(len(hops)) - 1 / len(hops)
    values, vectors = np.linalg.eigh(-centring @ hops**2 @ centring / 2)
    points: Points = vectors[:, [-1, -2]] * np.sqrt(np.abs(values[[-1, -2]]))
    points += np.random.default_rng(0).normal(0, 0.05, points.shape)
    stiffness = np.where(hops > 0, np.maximum(hops, 1) ** -2, 0)
    settle = np.linalg.pinv(np.diag(stiffness.sum(axis=1)) - stiffness, 1e-10, hermitian=True)
    for _ in range(SPRING_STEPS):
        points = settle @ np.einsum("ij,ijk->ik", stiffness * hops, _differences(points)[0])
    return points


def _spread(points: Points, least: float) -> Points:
    """Pushes apart the points that are closer than `least`."""
    for _ in range(SPRING_STEPS):
        directions, distances = _differences(points)
        overlaps = np.maximum(least - distances, 0) * (1 - np.eye(len(points)))
        if overlaps.max() < 1:
            break
        points = points + np.einsum("ij,ijk->ik", overlaps / 2, directions)
    return points
