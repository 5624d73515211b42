"""The life of a computation graph, its errors, and arrays going in and out."""

import asyncio
import copy
from collections import deque
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dyngrad as dg
from dyngrad import nn


def test_graphs_nest_and_their_expressions_outlive_the_block():
    with dg.Graph() as outer:
        x = dg.ones(2)
        with dg.Graph() as inner:
            assert dg.Graph.current() is inner
            doubled = x * 2
        assert dg.Graph.current() is outer
    assert inner.node_count == 0
    assert (doubled + 1).tolist() == [3, 3]
    with pytest.raises(RuntimeError, match="with dyngrad.Graph"):
        dg.ones(2)


def test_each_task_has_its_own_current_graph():
    async def work():
        with dg.Graph() as graph:
            await asyncio.sleep(0)
            return dg.Graph.current() is graph

    async def both():
        return await asyncio.gather(work(), work())

    assert asyncio.run(both()) == [True, True]


def test_examples_batch(graph):
    layer = nn.Linear(4, 4)

    def steps(count):
        graph.clear()
        dg.sum(layer(layer(np.full(4, i)).tanh()).cross_entropy(i % 4) for i in range(count)).item()
        return len(graph.last_plan())

    assert steps(100) == steps(20)


def test_modes():
    weight = dg.Parameter([2.0])
    with dg.Graph(training=False):
        assert dg.ones(9).dropout(0.5).tolist() == [1] * 9
        with pytest.raises(ValueError, match="inference"):
            (weight * 3).backward()
    with dg.Graph(training=False, gradients=True):
        (weight.dropout(0.5) * 3).backward()
    assert weight.grad == 3
    with dg.Graph(gradients=False):
        assert set(dg.ones(99).dropout(0.5).tolist()) == {0, 2}


def test_seeds():
    def draw(**options):
        with dg.Graph(**options):
            return dg.random_normal(3).tolist()

    assert draw(seed=-1) == draw(seed=2**64 - 1) != draw(seed=1)
    dg.seed(5)
    first, second = draw(), draw()
    dg.seed(5)
    assert draw() == first != second
    dg.seed(None)
    assert draw() != draw()


def test_revert_clear_and_invalidate(graph):
    weight = dg.Parameter([1.0])
    kept = weight * 2
    graph.checkpoint()
    dropped = kept + 1
    graph.revert()
    assert (kept * 5).item() == 10
    with pytest.raises(RuntimeError):
        dropped + 1
    weight.set([4])
    assert kept.item() == 2
    graph.invalidate()
    assert kept.item() == 8
    graph.clear()
    with pytest.raises(RuntimeError):
        kept.item()
    assert "cannot be used" in repr(kept)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: x + dg.ones(4), ValueError, r"add.*\[2, 3\].*\[4\]"),
        (lambda x: nn.Linear(4, 2)(x), ValueError, r"linear/weight.*\[4, 2\].*\[2, 3\]"),
        (lambda x: x.cross_entropy([0, 3]), IndexError, "cross_entropy.*3"),
        (lambda x: x.cross_entropy([0, -1]), IndexError, "negative"),
        (lambda x: x.cross_entropy([0.0, 1.0]), TypeError, "integers"),
        (lambda x: nn.Embedding(4, 2)(-1), IndexError, "negative"),
        (lambda x: x.sum(2), IndexError, "axis 2"),
        (lambda x: x.sum((0, -2)), ValueError, "repeat"),
        (lambda x: x.reshape(4, -1), ValueError, "do not fill"),
        (lambda x: x.chunks(2), ValueError, "equal parts"),
        (lambda x: x.dropout(1.5), ValueError, "1.5"),
        (lambda x: x + "a", TypeError, "unsupported operand"),
        (lambda x: x + np.array([1j]), TypeError, "real numbers"),
        (lambda x: dg.tanh(None), TypeError, "NoneType"),
        (lambda x: dg.array([1j]), TypeError, "real numbers"),
        (lambda x: dg.zeros((2**20, 2**20)), ValueError, "limit"),
        (lambda x: dg.array(np.broadcast_to(0.0, (2**20, 2**20))), ValueError, "limit"),
        (lambda x: dg.concat([]), ValueError, "concat"),
        (lambda x: x.backward(), ValueError, r"\[2, 3\]"),
        (lambda x: bool(x), ValueError, "single element"),
        (lambda x: np.tanh(x, out=x), TypeError, "in place"),
        (lambda x: copy.deepcopy(x), TypeError, "belongs to its graph"),
    ],
)
def test_errors_are_raised_at_the_call_and_leave_nothing(graph, call, error, message):
    x = dg.ones((2, 3))
    with pytest.raises(error, match=message):
        call(x)
    assert graph.node_count <= 2
    assert x.sum().item() == 6


def test_graphs_do_not_mix(graph):
    x = dg.ones(2)
    with dg.Graph(), pytest.raises(RuntimeError, match="different graphs"):
        x + dg.ones(2)


@pytest.mark.parametrize(
    "hold", [iter, deque, lambda parts: [deque(parts)], lambda parts: dict(enumerate(parts)).values()]
)
def test_no_container_loses_the_gradient(graph, hold):
    x = dg.ones(2)
    dg.sum(hold([x, x])).backward()
    assert x.grad.tolist() == [2, 2]


def test_a_list_that_holds_itself_is_refused(graph):
    endless = [dg.ones(())]
    endless.append(endless)
    with pytest.raises(ValueError, match="nest"):
        dg.array(endless)


class OnlyDLPack:
    def __init__(self, source):
        self.__dlpack__, self.__dlpack_device__ = source.__dlpack__, source.__dlpack_device__


BASE = np.arange(24, dtype=np.float32).reshape(4, 6)


@pytest.mark.parametrize(
    "values",
    [
        BASE,
        BASE.T,
        BASE[::-2, 1::2],
        np.broadcast_to(BASE[0], (3, 6)),
        BASE.astype(">f4"),
        BASE.astype(np.float16),
        BASE.astype(np.uint8),
        BASE > 5,
        BASE[:0],
        np.frombuffer(b"\0" + BASE.tobytes(), np.float32, offset=1),
        np.float64(2),
        range(3),
    ],
)
def test_any_layout_goes_in(graph, values):
    assert_array_equal(dg.array(values).numpy(), np.asarray(values, np.float32), strict=True)


def test_dlpack_both_ways(graph):
    x = dg.array(OnlyDLPack(BASE[::2, ::3]))
    assert_array_equal(np.from_dlpack(x + 1), BASE[::2, ::3] + 1)
    assert_array_equal(np.from_dlpack(dg.Parameter(BASE, frozen=True)), BASE)


def test_no_array_changes_behind_its_owner(graph):
    values = BASE.copy()
    x = dg.array(values)
    values[:] = 0
    x.numpy()[:] = 0
    assert_array_equal(x.numpy(), BASE)

    weight = dg.Parameter(BASE, frozen=True)
    view = weight.numpy()
    assert np.shares_memory(view, np.asarray(weight))
    assert not view.flags.writeable
    assert np.array(weight).flags.writeable
    weight.frozen = False
    trainer = dg.Trainer(weight, dg.optim.Sgd(1))
    for _ in range(3):
        weight.grad = np.ones_like(BASE)
        trainer.step()
    assert_array_equal(weight.numpy(), BASE - 3)
    del weight, trainer
    assert_array_equal(view, BASE)


def test_conversions(graph):
    x = dg.array([1.5, 2])
    assert (repr(x), str(x), f"{x.sum():.2f}") == ("<Expr of shape (2,)>", "[1.5 2. ]", "3.50")
    assert (float(x[0]), int(x[0]), len(x), x.size, x.ndim) == (1.5, 1, 2, 2, 1)
    assert ("ab"[x.argmax()], round(x[0] / 7, 2), round(x[0])) == ("b", 0.21, 2)
    with pytest.raises(IndexError, match="1.5"):
        x.to_indices()


def test_a_graph_draws_itself_and_names_stay_text(graph):
    (dg.Parameter([1.0], name='<b>"&') * 2).tanh()
    texts = "".join(ElementTree.fromstring(graph._repr_svg_()).itertext())
    assert "<b>" in texts
    assert "tanh" in texts
    assert graph.to_dot().startswith("digraph")
    assert "0.964" in graph.dump()
