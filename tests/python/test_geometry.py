"""Neighbours in space, their vectors, and functions of their distances."""

import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from ase import Atoms
from ase.build import bulk, graphene
from ase.neighborlist import neighbor_list
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import dyngrad as dg
from dyngrad import nn

radius_graph, knn_graph = dg.Topology.radius_graph, dg.Topology.knn_graph
PAIR = np.array([[0, 0, 0], [0.5, 0, 0]])


def random_crystal(seed):
    random = np.random.default_rng(seed)
    cell = random.uniform(1.5, 8) * (np.eye(3) + random.uniform(-0.3, 0.3, (3, 3)))
    cell[2] += random.integers(-1, 2) * cell[0]
    count, pbc = random.integers(1, 30), random.random(3) < 0.7
    return Atoms([1] * count, random.uniform(-2, 3, (count, 3)) @ cell, cell=cell * pbc[:, None], pbc=pbc)


def edges_of(neighbors):
    return np.column_stack([neighbors.targets, neighbors.sources, neighbors.shifts]).tolist()


@pytest.mark.parametrize("atoms", [bulk("Cu"), bulk("Si").repeat(4), graphene(), *map(random_crystal, range(30))])
def test_periodic_neighbours_equal_those_of_ase(graph, atoms):
    neighbors = radius_graph(atoms.positions, 4.0, cell=atoms.cell, pbc=atoms.pbc)
    *columns, vectors = neighbor_list("ijSD", atoms, 4.0)
    expected = np.column_stack(columns)
    order = np.lexsort(expected.T[::-1])
    assert edges_of(neighbors) == expected[order].tolist()
    assert_allclose(neighbors.edge_vectors(atoms.positions, atoms.cell.array).numpy(), vectors[order], atol=2e-5)


@pytest.mark.parametrize("dimensions", [2, 3, 8])
def test_nearest_neighbours_equal_those_of_scipy(dimensions):
    points = np.random.default_rng(1).random((2000, dimensions))
    assert_array_equal(knn_graph(points, 6).sources.reshape(-1, 6), KDTree(points).query(points, 7)[1][:, 1:])
    if dimensions <= 3:
        periodic = knn_graph(points, 6, cell=np.eye(dimensions))
        assert_array_equal(periodic.sources.reshape(-1, 6), KDTree(points, boxsize=1).query(points, 7)[1][:, 1:])


def test_a_batch_has_a_cell_and_its_gradient_for_each_graph(graph):
    members = [random_crystal(seed) for seed in (1, 2, 3)] + [Atoms()]

    def results(positions, cell, **options):
        neighbors = radius_graph(positions, 4.0, cell=cell, **options)
        positions, cell = dg.array(positions), dg.array(cell)
        vectors = neighbors.edge_vectors(positions, cell)
        vectors.square().sum().backward()
        return neighbors.shifts, vectors.numpy(), positions.grad, cell.grad.reshape(-1, 3)

    positions, cells = np.concatenate([own.positions for own in members]), np.stack([own.cell for own in members])
    together = results(positions, cells, pbc=[own.pbc for own in members], node_counts=list(map(len, members)))
    alone = [results(own.positions, own.cell.array, pbc=own.pbc) for own in members]
    for found, parts in zip(together, zip(*alone, strict=True), strict=True):
        assert_allclose(found, np.concatenate(parts), rtol=1e-4, atol=1e-4)
    shifts, vectors, _, slopes = alone[0]
    assert shifts.any()
    assert_allclose(slopes, 2 * shifts.T @ vectors, rtol=1e-4, atol=1e-3)


def test_crystals_with_different_cells_take_the_steps_of_one():
    def steps(sides):
        with dg.Graph(training=False), dg.Profiler() as profiler:
            for side in sides:
                neighbors = radius_graph(PAIR * side, 2.5, cell=side * np.eye(3))
                lengths = neighbors.edge_vectors(PAIR * side, side * np.eye(3)).l2_norm()
                last = lengths.bessel_basis(4, 2.5) * lengths.polynomial_cutoff(2.5)[:, None]
            last.numpy()
        return sum(entry.count for entry in profiler.operations)

    assert steps(np.linspace(1, 2, 20)) <= steps([1, 2])


def test_positions_may_be_computed_from_parameters(graph):
    features = dg.Parameter([[0.0], [1.0], [3.0]]) * 2
    assert knn_graph(features, 1).sources.tolist() == [1, 0, 1]


def test_no_points_make_an_empty_graph(graph):
    for neighbors in (radius_graph(np.zeros((0, 3)), 1, cell=np.eye(3)), knn_graph(np.zeros((0, 3)), 2)):
        assert (neighbors.node_count, neighbors.shifts.shape) == (0, (0, 3))
        assert neighbors.edge_vectors(np.zeros((0, 3)), np.eye(3)).numpy().shape == (0, 3)


def test_copies_and_stored_pickles_keep_the_shifts():
    made = [radius_graph(PAIR, 1.1, cell=np.eye(3), node_counts=[1, 1]), knn_graph(PAIR, 1)]
    stored = pickle.loads((Path(__file__).parent / "files/neighbors-v1.pickle").read_bytes())
    for again in (stored, pickle.loads(pickle.dumps(made)), copy.deepcopy(made)):
        assert again == made and list(map(edges_of, again)) == list(map(edges_of, made))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: radius_graph(np.zeros(3), 1), r"the positions are \[3\]; expected \[points, dimensions\]"),
        (lambda: knn_graph([[0], [np.inf]], 1), "knn_graph: point 1 has the coordinate inf"),
        (lambda: radius_graph(PAIR, 0), "the cutoff is 0"),
        (lambda: radius_graph(PAIR, 1, cell=[1, 1, 1]), r"the cell is \[3\]; expected \[3, 3\]"),
        (lambda: radius_graph(PAIR, 1, cell=np.zeros((3, 3))), "the cell is singular"),
        (lambda: radius_graph(PAIR, 1, cell=np.eye(3), pbc=[True]), r"pbc is \[1\]"),
        (lambda: radius_graph(PAIR, 1, pbc=True), "there is no cell"),
        (lambda: radius_graph(PAIR, 1, node_counts=[1]), "the node counts add up to 1, but there are 2 points"),
        (lambda: radius_graph(PAIR, 5, cell=1e-3 * np.eye(3)), "periodic images, which is more than the limit"),
        (lambda: radius_graph(PAIR, 1, cell=np.eye(3)).edge_vectors(PAIR), "their vectors need the cell"),
        (lambda: radius_graph(PAIR, 1).edge_vectors(PAIR[:1]), r"the positions are \[1, 3\]; expected \[2, 3\]"),
        (lambda: radius_graph(PAIR, 1).edge_vectors(PAIR, np.ones(3)), r"the cell is \[3\]"),
        (lambda: dg.gaussian_basis([1.0], 1, 5.0), "gaussian_basis: the count is 1"),
        (lambda: dg.bessel_basis([1.0], 0, 5.0), "bessel_basis: the count is 0"),
        (lambda: dg.cosine_cutoff([1.0], np.nan), "cosine_cutoff: the cutoff is NaN"),
        (lambda: dg.polynomial_cutoff([1.0], 5.0, 0), "polynomial_cutoff: the exponent is 0"),
        (
            lambda: nn.SchNetInteraction(3, 3)(radius_graph(PAIR, 1), PAIR, PAIR, PAIR[:, :1]),
            r"the envelope is \[2, 1\]; expected \[2\]",
        ),
        (
            lambda: nn.Painn(3, 3)(radius_graph(PAIR, 1), PAIR, PAIR, PAIR, [1, 1], PAIR),
            r"the array of vectors is \[2, 3\]; expected \[2, 3, 3\]",
        ),
    ],
)
def test_bad_input_is_refused(graph, call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("function", "at_zero"),
    [
        (lambda x: x.cosine_cutoff(3.0), 1),
        (lambda x: x.polynomial_cutoff(3.0), 1),
        (lambda x: x.bessel_basis(2, 3.0)[:, 1], (2 / 3) ** 0.5 * 2 * np.pi / 3),
    ],
)
def test_radial_functions_are_flat_at_zero_and_vanish_from_the_cutoff_on(graph, function, at_zero):
    x = dg.array([0, 1e-20, 3, 3.5, 1e30, np.inf])
    y = function(x)
    y.sum().backward()
    assert_allclose(y.numpy(), [at_zero, at_zero, 0, 0, 0, 0], rtol=1e-6)
    assert_allclose(x.grad, 0, atol=1e-6)
    assert np.isnan(function(dg.array([np.nan])).item())


def test_painn_keeps_its_scalars_and_turns_its_vectors(graph):
    random, layers = np.random.default_rng(1), [nn.Painn(8, 5) for _ in range(2)]
    positions, start = random.normal(size=(6, 3)), random.normal(size=(6, 8))

    def states(positions):
        neighbors = radius_graph(positions, 3.0)
        edges = neighbors.edge_vectors(positions)
        lengths, s, v = edges.l2_norm(), start, None
        for layer in layers:
            s, v = layer(neighbors, s, v, lengths.bessel_basis(5, 3), lengths.cosine_cutoff(3), edges.l2_normalize())
        return s.numpy(), v.numpy()

    mirrored = -Rotation.from_rotvec([0.3, -1.1, 0.7]).as_matrix()
    (s, v), (turned_s, turned_v) = states(positions), states(positions @ mirrored.T + 2)
    assert abs(v).max() > 0.01
    assert_allclose(turned_s, s, atol=1e-5)
    assert_allclose(turned_v, mirrored @ v, atol=1e-5)
