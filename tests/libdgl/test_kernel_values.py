"""Kernels and their gradients against a loop over the edges, and on values that need care."""

import itertools
import random

import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_array_equal

from .binding import api
from .graphs import READONLY_KINDS, TANGLE, VEE, Graph, graphs, random_graph
from .kernels import DESTINATION, EDGE, OPERATORS, REDUCERS, SOURCE, UNMAPPED, Operand, Round, floats, unwritten

# Messages made of these are exact, so that ties and zeros are common and the same in both precisions.
EXACT = [-4, -2, -1, -0.5, 0.5, 1, 2, 4]
FEATURE_SHAPES = [((), ()), ((3,), (3,)), ((), (2,)), ((3,), (1,)), ((2, 1), (3,)), ((2, 1, 2), (3, 1))]
# Whether the left operand, the right operand and the output have mappings.
MAPPED = [(True, False, False), (False, True, False), (False, False, True), (True, True, True)]


@pytest.fixture(params=REDUCERS)
def reducer(request):
    return request.param


@pytest.fixture(params=OPERATORS)
def operator(request):
    return request.param


def target_choices(operator):
    return [(SOURCE,), (EDGE,)] if operator == "copy" else list(itertools.permutations(range(3), 2))


def random_operand(rng, graph, target, features, is_mapped):
    count = len(graph.edges) if target == EDGE else graph.size
    # Without a mapping, an array may stop after the last row in use or go on past the graph.
    in_use = 1 + max(((*ends, edge)[target] for edge, ends in enumerate(graph.edges)), default=-1)
    length = rng.randint(1, count + 2) if is_mapped else rng.choice([in_use, count, count + 2])
    data = floats(rng.choices(EXACT, k=length * int(np.prod(features)))).reshape(length, *features)
    return Operand(target, data, rng.choices(range(length), k=count) if is_mapped else None)


def random_round(rng, graph, reducer, operator, targets, shapes, mapped):
    shapes = shapes[: len(targets)]
    described = zip(targets, shapes, mapped, strict=False)
    inputs = [random_operand(rng, graph, *each) for each in described]
    output_target = EDGE if reducer == "none" else DESTINATION
    output = random_operand(rng, graph, output_target, np.broadcast_shapes(*shapes), mapped[-1])
    return Round(graph, reducer, operator, inputs, output)


def check(round, kind="narrow"):
    for got, expected in zip(round.by_kernels(kind), round.by_loop(), strict=True):
        # A sum that cancels keeps the rounding of its largest term.
        tolerance = 1e-5 * np.abs(expected).max(initial=1)
        assert (np.abs(got - expected) <= tolerance).all(), f"{round}\ngave {got}\nnot {expected}"


def test_every_pair_of_targets_and_broadcast(reducer, operator):
    rng = random.Random(0)
    for targets, shapes in itertools.product(target_choices(operator), FEATURE_SHAPES):
        check(random_round(rng, random_graph(rng, 5, 9), reducer, operator, targets, shapes, [False] * 3))


def test_every_pair_of_targets_and_choice_of_mappings(reducer, operator):
    rng = random.Random(1)
    for targets, mapped in itertools.product(target_choices(operator), MAPPED):
        round = random_round(
            rng, random_graph(rng, 5, 9), reducer, operator, targets, rng.choice(FEATURE_SHAPES), mapped
        )
        check(round, rng.choice(READONLY_KINDS))


def test_graphs_from_empty_to_dense(reducer):
    for graph, rng in graphs():
        for operator, is_mapped in [("copy", False), ("mul", False), ("sub", True)]:
            targets = rng.choice(target_choices(operator))
            check(random_round(rng, graph, reducer, operator, targets, ((2,), (2,)), [is_mapped] * 3))


@pytest.mark.parametrize(
    "shapes",
    [
        *(((width,), (width,)) for width in (7, 16, 37, 130)),
        ((4, 19), (4, 1)),
        ((1,), (67,)),
        ((0,), (0,)),
        ((0,), (1,)),
        ((2, 1), (1, 0)),
        ((2, 1) * 5, (1, 2) * 5),
    ],
    ids=str,
)
def test_wide_empty_and_many_axes(reducer, shapes):
    rng = random.Random(2)
    for operator, targets in [("copy", [SOURCE]), ("mul", [SOURCE, EDGE]), ("div", [EDGE, DESTINATION])]:
        check(random_round(rng, TANGLE, reducer, operator, targets, shapes, [False] * 3))


def on_vee(reducer, values):
    """The result over the sources, and the gradient of its sum."""
    return Round(
        VEE, reducer, "copy", [Operand(SOURCE, floats(values))], Operand(DESTINATION, floats([1] * 3))
    ).by_kernels()


@pytest.mark.parametrize(
    "reducer, values, expected",
    [
        pytest.param("sum", [1, 2, 3], [0, 0, 3], id="sum of nothing is 0"),
        pytest.param("max", [-5, -7, -1], [0, 0, -5], id="max of nothing is 0"),
        pytest.param("min", [5, 7, 1], [0, 0, 5], id="min of nothing is 0"),
        pytest.param("prod", [2, 3, 4], [1, 1, 6], id="product of nothing is 1"),
        pytest.param("max", [-inf, -inf, 0], [0, 0, -inf], id="max keeps -inf"),
        pytest.param("max", [inf, 1, 0], [0, 0, inf], id="max keeps inf"),
        pytest.param("min", [inf, inf, 0], [0, 0, inf], id="min keeps inf"),
        pytest.param("min", [1, -inf, 0], [0, 0, -inf], id="min keeps -inf"),
        pytest.param("max", [nan, 1, 0], [0, 0, nan], id="max keeps a first NaN"),
        pytest.param("max", [1, nan, 0], [0, 0, nan], id="max keeps a later NaN"),
        pytest.param("min", [nan, 1, 0], [0, 0, nan], id="min keeps a first NaN"),
        pytest.param("min", [1, nan, 0], [0, 0, nan], id="min keeps a later NaN"),
        pytest.param("sum", [1, 2, nan], [0, 0, 3], id="a node that sends nothing is not read"),
    ],
)
def test_special_results(reducer, values, expected):
    assert_array_equal(on_vee(reducer, values)[0], expected)


@pytest.mark.parametrize(
    "reducer, values, expected",
    [
        pytest.param("max", [5, 5, 0], [1, 0, 0], id="one of two equal maxima"),
        pytest.param("min", [5, 5, 0], [1, 0, 0], id="one of two equal minima"),
        pytest.param("max", [-inf, -inf, 0], [1, 0, 0], id="one of two equal infinities"),
        pytest.param("max", [1, 5, 0], [0, 1, 0], id="nothing from rows without edges"),
        pytest.param("max", [0, -1, 0], [1, 0, 0], id="nothing from rows without edges that equal an input"),
        pytest.param("prod", [0, 3, 0], [3, 0, 0], id="product with a zero"),
        pytest.param("prod", [0, 0, 1], [0, 0, 0], id="product with two zeros"),
    ],
)
def test_special_gradients(reducer, values, expected):
    assert_array_equal(on_vee(reducer, values)[1], expected)


@pytest.mark.parametrize("reducer", ["max", "min"])
def test_a_tie_goes_to_the_lowest_edge_id_also_across_nodes_that_share_a_row(reducer):
    graph, ones = Graph(5, [(2, 4), (0, 3), (1, 4)]), Operand(SOURCE, floats([1, 1, 1]))
    _, gradient = Round(graph, reducer, "copy", [ones], Operand(DESTINATION, floats([1]), [0] * 5)).by_kernels()
    assert_array_equal(gradient, [0, 0, 1])


def test_unreduced_edges_that_share_a_row_are_summed():
    round = Round(VEE, "none", "copy", [Operand(EDGE, floats([3, 4]))], Operand(EDGE, floats([5, 6, 7]), [1, 1]))
    result, gradient = round.by_kernels()
    assert (result.tolist(), gradient.tolist()) == ([0, 7, 0], [6, 6])


def test_division_by_zero_gives_infinities_and_nan():
    graph, result = Graph(3, [(0, 0), (1, 0), (2, 0)]).build(), unwritten(3)
    api.KernelBinaryOpReduce(
        "none", "div", graph, SOURCE, EDGE, floats([1, -1, 0]), floats([0] * 3), result, *[UNMAPPED] * 3
    )
    assert_array_equal(result, [inf, -inf, nan])


@pytest.mark.parametrize("sources, destinations", [([1, 0], [0, 0, 0]), ([1, 0, 99], [-1, 99, 0])])
def test_a_mapping_matters_only_where_edges_refer_to_it(sources, destinations):
    result = unwritten(1)
    api.KernelCopyReduce("sum", VEE.build(), SOURCE, floats([3, 4]), result, sources, destinations)
    assert result.tolist() == [7]


@pytest.mark.parametrize("shift", [0, 1, -1])
def test_a_result_may_overlap_an_input(reducer, shift):
    ring = Graph(5, [(node, (node + 1) % 5) for node in range(5)]).build()
    memory, expected = np.arange(1, 15, dtype=np.float32).reshape(7, 2), unwritten(5, 2)
    values, result = memory[1:6], memory[1 + shift : 6 + shift]
    for out in (expected, result):
        api.KernelBinaryOpReduce(reducer, "mul", ring, SOURCE, DESTINATION, values, values, out, *[UNMAPPED] * 3)
    assert_array_equal(result, expected)


@pytest.mark.parametrize("overlapped", range(3), ids=["input", "result", "arriving gradient"])
def test_a_gradient_may_overlap_what_it_is_computed_from(reducer, overlapped):
    ring, expected = Graph(3, [(0, 1), (1, 2), (2, 0)]).build(), unwritten(3)
    read = [floats([1, 2, 3]), unwritten(3), floats([4, 5, 6])]
    api.KernelCopyReduce(reducer, ring, SOURCE, *read[:2], UNMAPPED, UNMAPPED)
    for gradient in (expected, read[overlapped]):
        api.KernelBackwardCopyReduce(reducer, ring, SOURCE, *read, gradient, UNMAPPED, UNMAPPED)
    assert_array_equal(read[overlapped], expected)


@pytest.mark.parametrize(
    "left, right", [*FEATURE_SHAPES, ((3, 1), (4,)), ((0,), (1,)), ((2, 1) * 5, (1, 2) * 5)], ids=str
)
def test_feature_shapes_broadcast_without_the_rows(left, right):
    expected = list(np.broadcast_shapes(left, right))
    assert api.KernelInferBinaryFeatureShape(unwritten(2, *left), unwritten(7, *right)) == expected
    assert api.KernelInferBinaryFeatureShape(unwritten(0, *right), unwritten(7, *left)) == expected
