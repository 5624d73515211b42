import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dyngrad as dg

VALUES = np.arange(60.0).reshape(3, 4, 5)


def random_part(random):
    def bound():
        return None if random.random() < 0.4 else int(random.integers(-6, 7))

    choices = [
        lambda: int(random.integers(-4, 4)),
        lambda: np.int32(random.integers(-3, 3)),
        lambda: slice(bound(), bound(), random.choice([None, 1, 2, -1, -3])),
        lambda: slice(None),
        lambda: None,
        lambda: ...,
        lambda: random.integers(-3, 3, random.integers(3)).tolist(),
        lambda: random.integers(-3, 4, (2, 1)),
        lambda: random.random(random.integers(3, 6)) < 0.5,
        lambda: random.random((3, 4)) < 0.5,
        lambda: bool(random.integers(2)),
    ]
    return choices[random.integers(len(choices))]()


@pytest.mark.parametrize("make", [dg.array, dg.Parameter, lambda values: dg.Parameter(values, table=True)])
def test_random_keys_follow_numpy(make):
    random = np.random.default_rng(0)
    for _ in range(1500):
        key = tuple(random_part(random) for _ in range(random.integers(5)))
        key = key[0] if len(key) == 1 else key
        with dg.Graph():
            x = make(VALUES)
            try:
                expected = VALUES[key]
            except IndexError:
                with pytest.raises(IndexError):
                    x[key]
                continue
            try:
                result = x[key]
            except IndexError:
                # NumPy does not look at indices that select nothing.
                assert expected.size == 0, key
                continue
            assert_array_equal(result.numpy(), expected.astype(np.float32), strict=True, err_msg=repr(key))
            result.sum().backward()
            assert_array_equal(x.grad.ravel(), np.bincount(np.ravel(expected).astype(int), minlength=60), repr(key))


def test_rows_iterate(graph):
    assert [row.tolist() for row in dg.array(VALUES)] == VALUES.tolist()
    with pytest.raises(TypeError, match="scalar"):
        iter(dg.ones(()))


def test_a_scalar_expression_is_a_position(graph):
    x = dg.array(VALUES)
    best = dg.array([0, 5, 1]).argmax()
    assert x[best].tolist() == VALUES[1].tolist()
    assert x[[0, 1], best, [1, 2]].tolist() == VALUES[[0, 1], 1, [1, 2]].tolist()


@pytest.mark.parametrize(
    "key",
    [
        lambda x: x > 30,
        lambda x: x < 0,
        lambda x: ((x <= 7) | (x >= 50)).T.T[:, ::-1],
        lambda x: x[:, 0, 0] != 20,
        lambda x: (x[..., 0] > 5) & ~(x[..., 1] > 40),
        lambda x: (slice(1, None), x[0] % 3 == 0),
        lambda x: (..., x[0, 0] > 2),
        lambda x: (x[:, 0, 0] > 0, [1, 3]),
        lambda x: (x[:, 0, 0].argmax(), x[0, :, 0] > 5),
    ],
)
def test_a_comparison_in_brackets_is_a_mask(graph, key):
    x, expected = dg.array(VALUES), VALUES[key(VALUES)]
    result = x[key(x)]
    assert_array_equal(result.numpy(), expected.astype(np.float32), strict=True)
    result.sum().backward()
    assert_array_equal(x.grad.ravel(), np.bincount(np.ravel(expected).astype(int), minlength=60))


def test_bad_masks_are_explained(graph):
    x = dg.array(VALUES)
    for floats in dg.array([1, 0, 1]), dg.where(x[:, 0, 0] > 2, 1, 0), dg.concat([dg.ones(2) > 0, [1]]):
        with pytest.raises(TypeError, match="floats in brackets could mean positions or a mask"):
            x[floats]
    with pytest.raises(IndexError, match="boolean index did not match"):
        x[dg.ones(2) > 0]


def test_the_reads_of_masks_batch_in_a_map():
    def halve(count):
        x = dg.arange(count)[:, None]
        for bit in (1, 2):
            x = x[(x // bit % 2 == 0)[:, 0]]
        return x

    with dg.Profiler() as profiler, dg.Graph():
        results = dg.map(halve, range(1, 30))
    assert [result[:, 0].tolist() for result in results] == [[*range(0, count, 4)] for count in range(1, 30)]
    assert profiler.reads[0].name.startswith(f"index by a mask at {__file__}:")
    assert [entry.count for entry in profiler.reads if entry.name.startswith("index")] == [2]


@pytest.mark.parametrize("key", [1.5, "a", [0.5], 2**70, [[0], [0, 1]], slice(0, 1, 0), slice("a"), {}])
def test_bad_keys(graph, key):
    with pytest.raises((IndexError, TypeError, ValueError)):
        dg.array(VALUES)[key]
