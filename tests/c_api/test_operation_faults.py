"""Shapes, indices and operations that DyNet gets wrong or reports late."""

import contextlib

import numpy as np
import pytest
from binding import api, dim, dim_text, value, vector
from support import close, fails, table, tensor_input


@pytest.fixture
def refused(graph, node_count):
    """Expects the block to fail at once, add no node and leave the graph usable."""

    @contextlib.contextmanager
    def block():
        before = node_count(graph)
        with fails():
            yield
        assert node_count(graph) == before
        assert value(api.ApplySquare(vector(graph, [3]))) == [9]

    return block


def ones(graph, *extents, batch=1):
    return api.ApplyOnes(graph, dim(*extents, batch=batch))


def test_add_of_unequal_shapes_is_an_error(graph, refused):
    x, y = ones(graph, 2), ones(graph, 3)
    with refused():
        api.ApplyAdd(x, y)


def test_product_of_unequal_inner_extents_is_an_error(graph, refused):
    x, y = ones(graph, 2, 3), ones(graph, 4)
    with refused():
        api.ApplyMultiply(x, y)


def test_product_of_unequal_batches_is_an_error(graph, refused):
    x, y = ones(graph, 2, 2, batch=2), ones(graph, 2, batch=3)
    with refused():
        api.ApplyMultiply(x, y)


def test_zero_extents_give_empty_tensors(graph):
    empty = api.ApplyZeros(graph, dim(0))
    assert (value(empty), value(api.ApplySumElems(empty)), value(api.ApplySoftmax(empty, 0))) == ([], [0], [])


def test_lookup_of_no_indices_is_an_error(graph, model, refused):
    lookup = table(model, [[1]])
    with refused():
        api.ApplyLookup(graph, lookup, [])


@pytest.mark.parametrize("count", [0, 2, 6])
def test_input_of_the_wrong_length_is_an_error(count, graph, refused):
    with refused():
        tensor_input(graph, range(count), 5)


def test_one_hot_id_out_of_range_is_an_error(graph, refused):
    with refused():
        api.ApplyOneHot(graph, 3, [4, 0], None)


def test_lookup_index_out_of_range_is_an_error(graph, model, refused):
    lookup = table(model, [[1], [2], [3]])
    with refused():
        api.ApplyLookupOne(graph, lookup, 7)
    with refused():
        api.ApplyConstLookup(graph, lookup, [0, 3])


def test_pickneglogsoftmax_index_out_of_range_is_an_error(graph, refused):
    x, batch = ones(graph, 3), ones(graph, 3, batch=2)
    with refused():
        api.ApplyPickneglogsoftmaxOne(x, 3)
    with refused():
        api.ApplyPickneglogsoftmax(batch, [0, 3])


def test_hinge_index_out_of_range_is_an_error(graph, refused):
    x, batch = ones(graph, 3), ones(graph, 3, batch=2)
    with refused():
        api.ApplyHingeOne(x, 3, 1)
    with refused():
        api.ApplyHinge(batch, [0, 3], 1)


def test_cumsum_takes_any_axis(graph):
    x = tensor_input(graph, [1, 2, 3, 4], 2, 2)
    assert (value(api.ApplyCumsum(x, 0)), value(api.ApplyCumsum(x, 1))) == ([1, 3, 3, 7], [1, 2, 4, 6])


def test_max_takes_three_expressions(graph):
    assert value(api.ApplyMax([vector(graph, row) for row in ([7, 0, 0], [0, 8, 0], [1, 1, 9])])) == [7, 8, 9]


def test_hinge_dim_splits_indices_by_batch_member(graph):
    x = tensor_input(graph, [0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 6, 0], 2, 3, batch=2)
    loss = api.ApplyHingeDim(x, [0, 1, 0, 1, 0, 1], 0, 1)
    assert (dim_text(loss), value(loss)) == ("{3X2}", [2, 0, 4, 0, 6, 7])


def test_gumbel_takes_a_location_and_a_scale(graph):
    standard = np.array(value(api.ApplyRandomGumbel(graph, dim(4000), 0, 1)))
    api.ResetRng(1)
    close(value(api.ApplyRandomGumbel(graph, dim(4000), 1, 2)), 1 + 2 * standard)
    close([standard.mean(), standard.std()], [np.euler_gamma, np.pi / 6**0.5], 0.05)


def test_moments_along_axes_take_a_divisor(graph):
    x = vector(graph, [1, 3])
    for divisor, mean, moment, deviation in [(0, 2, 5, 1), (4, 1, 2.5, 1)]:
        close(value(api.ApplyMeanDim(x, [0], False, divisor)), [mean])
        close(value(api.ApplyMomentDim(x, [0], 2, False, divisor)), [moment])
        close(value(api.ApplyStdDim(x, [0], False, divisor)), [deviation])
