"""Integers follow NumPy, and serve as indices without a read."""

import inspect
import operator

import numpy as np
import pytest

import dyngrad as dg

A = np.array([[7], [-7], [2**24 + 1], [0]], np.int32)
B = np.array([2, -3, 5], np.int32)


@pytest.fixture(autouse=True)
def graph():
    with dg.Graph() as graph:
        yield graph


def computed(values):
    return dg.array(values, dtype="int32") + 0


def test_types():
    x = dg.array([[1, 3], [4, 2]])
    assert x.dtype == np.float32 and (x > 2).dtype == np.float32
    for indices in x.argmax(-1), x.argmin(), x.top_k(1)[1], x.argsort(), x.sample(), x.astype(int), x.astype("int32"):
        assert indices.dtype == indices.numpy().dtype == np.asarray(indices).dtype == np.int32
    assert type(x.argmax().item()) is int and x.argmax(-1).tolist() == [1, 0]
    assert dg.array([-2.9, 2**31 - 1], dtype=np.int64).tolist() == [-2, 2**31 - 1]
    assert dg.array(2**24 + 1, dtype="int32").item() == 2**24 + 1
    assert dg.array([x.argmax(), 5]).tolist() == [2, 5]
    assert [10, 20, 30][x.argmax() - 3] == 30


@pytest.mark.parametrize("name", "add sub mul floordiv mod lt le eq ne gt ge".split())
def test_operators(name):
    apply = getattr(operator, name)
    for a, b in (A, B), (A, 3), (-9, B), (A, np.int64(4)):
        expected = apply(a, b)
        pairs = [(computed(a), b), (a, computed(b)), (computed(a), computed(b))]
        for result in (apply(*pair) for pair in pairs):
            assert result.dtype == (np.float32 if expected.dtype == bool else np.int32)
            assert np.array_equal(result.numpy(), expected)


def test_what_keeps_integers_and_what_makes_floats():
    x = computed(A)
    kept = [
        dg.where(x > 0, x, -1),
        x.maximum(0),
        x + (x > 0),
        (x != 0) * x,
        x.clip(-1, 1),
        abs(x),
        x.sum(),
        x.T,
        dg.concat([x, [[1]]]),
        np.sort(x, 0),
    ]
    assert {each.dtype for each in [*kept, *divmod(x, 2), *np.divmod(x, 2)]} == {np.dtype(np.int32)}
    assert {each.dtype for each in (x / 1, x + 0.0, x * np.ones(1), x.mean(), x.exp())} == {np.dtype(np.float32)}
    assert (dg.array([7.5, -7.5]) // 2).tolist() == [3, -4]


def test_bad_input():
    with pytest.raises(ValueError, match="outside the range of int32"):
        dg.array([2**31], dtype="int32")
    with pytest.raises(ValueError, match="NaN"):
        dg.array(float("nan"), dtype="int32")
    with pytest.raises(TypeError, match="float32 or int32, not float16"):
        dg.ones(1).astype("float16")
    with pytest.raises(TypeError, match="not None"):
        dg.ones(1).astype(None)
    with pytest.raises(ZeroDivisionError):
        computed(B) // 0
    with pytest.raises(ValueError, match="no operations on bits"):
        computed(B) & 1


I, J = np.array([1, -1, 0]), np.array([[2], [0]])  # noqa: E741
KEYS = [
    lambda i, j, k: i,
    lambda i, j, k: k,
    lambda i, j, k: (k, k),
    lambda i, j, k: [k, 0],
    lambda i, j, k: (slice(1, None), j),
    lambda i, j, k: (i, j),
    lambda i, j, k: (np.arange(3), i),
    lambda i, j, k: (i, ..., j),
    lambda i, j, k: (None, k, slice(None), i),
    lambda i, j, k: (np.array([True, False, True]), j, k),
]


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("kind", [dg.array, dg.Parameter])
def test_brackets_take_them_without_a_read(key, kind):
    values = np.arange(60.0).reshape(3, 4, 5)
    with dg.Profiler() as profiler, dg.Graph():
        selected = kind(values)[key(computed(I), computed(J), computed(-2))]
    assert not profiler.reads
    assert np.array_equal(selected.numpy(), values[key(I, J, -2)])


def test_greedy_decoders_never_wait():
    table, mix = dg.Parameter(dg.init.normal((20, 8)), table=True), dg.Parameter(dg.init.normal((8, 20)))

    @dg.cell
    def step(word, h):
        h = (h + table[word]).sin()
        return (h @ mix).argmax(), h

    def decode(word, settle):
        h, words = dg.zeros(8), []
        for _ in range(5):
            word, h = step(dg.array(word, dtype="int32"), h)
            words.append(word := settle(word))
        return words

    with dg.Profiler() as profiler, dg.Graph(training=False):
        together = dg.array([decode(first, lambda word: word) for first in range(20)]).tolist()
    assert [read.count for read in profiler.reads] == [1] and not profiler.plain_cells
    assert together == [decode(first, int) for first in range(20)]


@pytest.mark.parametrize(
    "name, use",
    [
        ("lookup", lambda x, i: dg.lookup(x, i)),
        ("index", lambda x, i: x[i]),
        ("take", lambda x, i: x.take(i, 1)),
        ("pick", lambda x, i: x[0].pick(i)),
        ("cross_entropy", lambda x, i: x[0].cross_entropy(i)),
        ("one_hot", lambda x, i: dg.one_hot(i, 3)),
        ("take_along_axis", lambda x, i: x[0].take_along_axis(i[None])),
    ],
)
def test_one_out_of_range_names_its_line(name, use):
    x = dg.Parameter(np.ones((3, 3)))
    bad, good = use(x, computed(3)), use(x, computed(2))
    line = inspect.getsourcelines(use)[1]
    with pytest.raises(IndexError, match=rf"^{name}: index 3 is out of range .*\n  at .*test_integers.py:{line}$"):
        bad.sum().item()
    assert good.tolist() == use(x, dg.array(2)).tolist()


def test_indices_of_another_graph_are_read():
    with dg.Graph():
        best = dg.array([1, 5, 2]).argmax()
    assert dg.array([7, 8, 9])[best].item() == 8
