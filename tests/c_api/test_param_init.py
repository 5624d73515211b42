"""param-init.h, and the initial values of parameters that builders create."""

import math

import numpy as np
import pytest
from binding import api, dim
from builders import KINDS, make
from support import close, count_of, entries_of, fails, names_of, records_of, uniform_draws, values_of


def dense(model, initializer, *extents):
    return values_of(api.AddParametersToParameterCollection(model, dim(*extents), initializer, None, None))


def sparse(model, initializer, count, *extents):
    lookup = api.AddLookupParametersToParameterCollection(model, count, dim(*extents), initializer, None, None)
    return np.ravel(entries_of(lookup))


def test_uniform_takes_one_word_per_element(model):
    draws, uniform = uniform_draws(1), api.CreateParameterInitUniform(-1, 3)
    close(dense(model, uniform, 30, 25), draws(750, -1, 3))
    close(sparse(model, uniform, 4, 2, 3), draws(24, -1, 3))
    with fails():
        api.CreateParameterInitUniform(2, 2)


@pytest.mark.parametrize(
    ("extents", "squared_bound"),
    [([5], 3 / 5), ([3, 4], 6 / 7), ([5, 1], 1), ([2, 3, 5], 9 / 10), ([2, 3, 4, 5], 6 / 54), ([2] * 5, 15 / 10)],
)
def test_glorot_bounds(extents, squared_bound, model):
    draws, size, bound = uniform_draws(1), math.prod(extents), math.sqrt(squared_bound)
    close(dense(model, None, *extents), draws(size, -bound, bound))
    close(dense(model, api.CreateParameterInitGlorot(False, 2), *extents), draws(size, -2 * bound, 2 * bound))


@pytest.mark.parametrize(("is_lookup", "squared_bound"), [(None, 3 / 5), (True, 3 / 5), (False, 6 / 12)])
def test_glorot_on_a_table(is_lookup, squared_bound, model):
    initializer = None if is_lookup is None else api.CreateParameterInitGlorot(is_lookup, 1)
    bound = math.sqrt(squared_bound)
    close(sparse(model, initializer, 7, 5), uniform_draws(1)(35, -bound, bound))


@pytest.mark.parametrize("kind", [*KINDS, "softmax"])
def test_builders_draw_glorot_matrices_in_creation_order_and_zero_their_biases(kind, model):
    api.CreateStandardSoftmaxBuilder(3, 4, model, True) if kind == "softmax" else make(kind, model, inputs=3)
    draws, records = uniform_draws(1), records_of(model)
    if kind == "nary":
        records.sort(key=lambda record: int(record.name.rpartition("_")[2]))
    for record in records:
        extents, size = [int(extent) for extent in record.dim.strip("{}").split(",")], len(record.values)
        if len(extents) > 1:
            bound = math.sqrt(6 / sum(extents[:2]))
            close(record.values, draws(size, -bound, bound))
        else:
            is_gain = record.name.startswith("/_") and int(record.name[2:]) % 2 == 0
            assert record.values == [is_gain] * size, record.name


def test_normal_takes_a_variance(model):
    drawn = np.array(dense(model, api.CreateParameterInitNormal(3, 4), 5000))
    close([drawn.mean(), drawn.std(), np.mean(abs(drawn - 3) < 2)], [3, 2, 0.683], 0.03)


def test_constant_identity_and_vector(model):
    assert dense(model, api.CreateParameterInitConst(1.5), 2, 2) == [1.5] * 4
    assert dense(model, api.CreateParameterInitIdentity(), 3, 3) == np.eye(3).ravel().tolist()
    listed = api.CreateParameterInitFromVector(range(6))
    assert dense(model, listed, 2, 3) == sparse(model, listed, 3, 2).tolist() == list(range(6))


def test_saxe_is_a_scaled_random_orthogonal_matrix(model):
    saxe = api.CreateParameterInitSaxe(2)
    first, second = (np.reshape(dense(model, saxe, 6, 6), (6, 6)) for _ in range(2))
    close(first @ first.T, 4 * np.eye(6), 1e-4)
    assert not np.allclose(first, second)


@pytest.mark.parametrize("extents", [[2, 3], [4], [2, 2, 2]])
def test_identity_and_saxe_need_a_square_matrix(extents, model):
    for initializer in (api.CreateParameterInitIdentity(), api.CreateParameterInitSaxe(1)):
        with fails():
            dense(model, initializer, *extents)
    assert count_of(model) == 0


def test_initializer_is_not_kept(model):
    initializer = api.CreateParameterInitConst(2)
    weights = api.AddParametersToParameterCollection(model, dim(2), initializer, None, None)
    api.DeleteParameterInit(initializer)
    assert values_of(weights) == [2, 2]


def test_file_is_read_on_each_use(model, path):
    initializer = api.CreateParameterInitFromFile(path)
    path.write_text("1 2\n3\t-4e-1\n")
    close(dense(model, initializer, 2, 2), [1, 2, 3, -0.4])
    path.write_text("5 6")
    assert dense(model, initializer, 2) == [5, 6]


def assert_refused(model, initializer, size):
    with fails():
        dense(model, initializer, size)
    with fails():
        sparse(model, initializer, size, 1)
    dense(model, None, 1)
    assert names_of(model) == ["/_0"]


def test_too_short_a_vector_is_an_error(model):
    assert_refused(model, api.CreateParameterInitFromVector([1, 2]), 4)


def test_too_long_a_vector_is_an_error(model):
    assert_refused(model, api.CreateParameterInitFromVector(range(40)), 2)


def test_missing_file_is_an_error(model, path):
    assert_refused(model, api.CreateParameterInitFromFile(path), 2)


@pytest.mark.parametrize("content", ["1", "1 two"])
def test_short_or_garbled_file_is_an_error(content, model, path):
    path.write_text(content)
    assert_refused(model, api.CreateParameterInitFromFile(path), 2)
