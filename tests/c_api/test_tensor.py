"""tensor.h."""

import math
import re

import pytest
from binding import api
from support import fails, floats, tensor_input


def tensor(graph, values, *extents, batch=1):
    return api.GetExpressionValue(tensor_input(graph, values, *extents, batch=batch))


def test_dim_is_an_owned_copy(graph):
    held = tensor(graph, range(12), 2, 3, batch=2)
    shape = api.GetTensorDim(held)
    assert floats(held) == list(range(12))
    api.DeleteComputationGraph(graph)
    assert api.RepresentDimAsString(shape) == "{2,3X2}"
    api.DeleteDim(shape)


def test_scalar_needs_exactly_one_element(graph):
    assert api.EvaluateTensorAsScalar(tensor(graph, [2.5], 1, 1, 1)) == 2.5
    for held in (tensor(graph, [1, 2], 2), tensor(graph, [1, 2], 1, batch=2), tensor(graph, [], 0)):
        with fails():
            api.EvaluateTensorAsScalar(held)


@pytest.mark.parametrize(
    ("values", "extents", "expected"),
    [
        ([2.5], [1], "2.5"),
        ([1, -20, 3], [3], "  1\n-20\n  3"),
        ([1, 2, 3], [1, 3], "1 2 3"),
        ([1, 2, 3, 4.25, 5, 6], [2, 3], "   1    3    5\n   2 4.25    6"),
        ([math.inf, -math.inf, math.nan], [1, 3], " inf -inf  nan"),
    ],
)
def test_text_is_aligned_to_the_widest_entry(values, extents, expected, graph):
    assert api.RepresentTensorAsString(tensor(graph, values, *extents)) == expected


@pytest.mark.parametrize("number", [0.0, -0.0, 0.1, 1 / 3, 1e-4, 1e-5, 1e5, 999999.5, 1e6, 1234567, -1.5e-20, 3e38])
def test_numbers_are_printed_as_percent_g(number, graph):
    assert api.RepresentTensorAsString(tensor(graph, [number], 1)) == f"{number:g}"


@pytest.mark.parametrize(("extents", "batch"), [([2, 2], 2), ([2, 2, 2], 1)])
def test_batched_and_high_rank_tensors_have_text(extents, batch, graph):
    text = api.RepresentTensorAsString(tensor(graph, range(101, 109), *extents, batch=batch))
    assert sorted(map(int, re.findall(r"\d{3}", text))) == list(range(101, 109))
