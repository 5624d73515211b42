"""Neighbours in space. ONNX has no spatial index, so all pairs are compared, in doubles as in the library."""

import math
from dataclasses import replace

from .. import core as c
from ..core import DOUBLE, INT, Dim, Number, Unsupported, Value
from .operands import Floats, Ids, fixed
from .products import eliminated
from .table import lowers
from .topology import Batch, Topology


def _without_edges(positions: Value, node_counts: Value | None) -> Topology:
    count, none, batch = positions.shape[0], c.constant([], INT), None
    if node_counts:
        c.require_equal(c.total(node_counts), count, "node_counts must add up to the number of points")
        batch = Batch.of_sizes((node_counts, node_counts), (count, count))
    return Topology(none, none, count, count, "ordinary", batch)


def _neighbors(nodes: Topology, sources: Value, targets: Value, shifts: Value) -> Topology:
    return replace(nodes.with_edges(sources, targets), shifts=shifts)


@lowers("Topology.radius_graph")
def radius_graph(
    positions: Floats, cutoff: Number, cell: Floats | None, pbc: Floats | None, node_counts: Ids | None
) -> Topology:
    nodes, points = _without_edges(positions, node_counts), c.cast(positions, DOUBLE)
    pairs = nodes.all_pairs()
    vectors, are_two = points[pairs.sources] - points[pairs.targets], ~c.equal(pairs.sources, pairs.targets)
    if cell is None:
        kept = c.nonzero(are_two & (c.total(vectors * vectors, -1) < cutoff * cutoff))
        shifts = c.full([kept.shape[0], points.shape[1]], 0, INT)
    else:
        size = fixed("number of dimensions", points.shape[1])
        periodic = c.broadcast_to(c.cast(pbc or 1, c.BOOL), [nodes.graph_count, size])
        lattices, owners = c.where(periodic[..., None], c.cast(cell, DOUBLE), 0), nodes.owners[pairs.targets]
        shifts = _images(vectors, lattices, periodic, owners, cutoff)
        images = vectors[:, None] + c.cast(shifts, DOUBLE) @ lattices[owners]
        is_near = c.total(images * images, -1) < cutoff * cutoff
        is_real = c.equal(c.total(c.where(periodic[owners, None], 0, c.absolute(shifts)), -1), 0)
        found = c.nonzero(c.flatten(is_near & is_real & (are_two[:, None] | c.total(c.absolute(shifts), -1))))
        kept, shifts = found // shifts.shape[1], c.merge(shifts, 0, 2)[found]
    return _neighbors(nodes, pairs.sources[kept], pairs.targets[kept], shifts)


def _images(vectors: Value, lattices: Value, periodic: Value, owners: Value, cutoff: Number) -> Value:
    """`[pairs, candidates, dimensions]`: the shifts around each pair's nearest that could be within the cutoff."""
    size = fixed("number of dimensions", vectors.shape[1])
    unused = c.equal(c.arange(size)[:, None], c.arange(size)) & ~periodic[..., None]
    inverses, pivots = eliminated(lattices @ c.transposed(lattices) + unused)
    c.forbid(~(c.absolute(pivots) > 0), "a cell's periodic vectors must be independent")
    duals = inverses @ lattices
    nearest = -c.cast(c.nearest(c.total(duals[owners] * vectors[:, None], -1)), INT)
    reach = c.cast(c.floor(c.extreme(c.sqrt(c.total(duals * duals, -1)), 0) * cutoff + 0.5), INT)
    widths = [reach[axis] * 2 + 1 for axis in range(size)]
    numbers = c.arange(c.product_of(widths))
    digits = [numbers // c.product_of(widths[axis + 1 :]) % widths[axis] for axis in range(size)]
    return nearest[:, None] + (c.stack(digits, 1) - reach)


@lowers("Topology.knn_graph")
def knn_graph(positions: Floats, k: Dim, cell: Floats | None, pbc: Floats | None, node_counts: Ids | None) -> Topology:
    if cell is not None:
        raise Unsupported("it has a cell. Use radius_graph, or pass the graph and its shifts as arguments")
    nodes, points = _without_edges(positions, node_counts), c.cast(positions, DOUBLE)
    ids, vectors = c.arange(nodes.node_count), points[:, None] - points
    is_candidate = c.equal(nodes.owners[:, None], nodes.owners) & ~c.equal(ids[:, None], ids)
    distances = c.where(is_candidate, c.total(vectors * vectors, -1), math.inf)
    nearest = c.top_places(distances, c.smaller(k, nodes.node_count), largest=False)
    kept = c.nonzero(c.flatten(c.take_along(is_candidate, nearest, -1)))
    targets = c.flatten(c.broadcast_to(ids[:, None], nearest.shape))[kept]
    return _neighbors(nodes, c.flatten(nearest)[kept], targets, c.full([kept.shape[0], points.shape[1]], 0, INT))


@lowers("Neighbors.edge_vectors")
def edge_vectors(own: Topology, positions: Floats, cell: Floats | None) -> Value:
    between = own.at_sources(positions) - own.at_targets(positions)
    if cell is None or own.shifts is None:
        return between
    if cell.ndim == 2:
        return between + own.shifts @ cell
    return between + c.total(own.shifts[..., None] * cell[own.edge_membership.targets], 1)
