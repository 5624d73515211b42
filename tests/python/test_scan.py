"""`dg.scan` and the layers' `scan` give what a loop gives."""

import numpy as np
import pytest

import dyngrad as dg
from dyngrad import nn


class Model(dg.Module):
    def __init__(self):
        self.gates, self.calls = nn.Linear(7, 8), []

    def plain(self, x, h, c):
        i, u = self.gates(dg.concat([x, h])).chunks(2)
        return (c := c + i.sigmoid() * u.tanh()).tanh(), c

    @dg.cell(state=["h", "c"])
    def step(self, x, h, c):
        return self.plain(x, h, c)

    @dg.cell
    def counting(self, x, h, c):
        self.calls.append(1)
        return self.step(x, h, c)


def sequence(length):
    return dg.array(np.random.default_rng(length).normal(size=(length, 3)))


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("name", ["plain", "step", "counting"])
def test_it_is_a_loop(name, reverse):
    model = Model()
    with dg.Graph():
        xs = [sequence(length) for length in (5, 2, 9)]
        scanned = [dg.scan(getattr(model, name), x, (np.zeros(4), dg.ones(4)), reverse=reverse) for x in xs]
        dg.sum([h for h, _ in scanned]).backward()
        gradients = [x.grad for x in xs]
        for x, (hs, cs), gradient in zip(xs, scanned, gradients, strict=True):
            h, c, total = dg.zeros(4), dg.ones(4), 0
            for row in range(len(x))[:: -1 if reverse else 1]:
                h, c = model.plain(x[row], h, c)
                total += h.sum()
                np.testing.assert_allclose([hs[row].numpy(), cs[row].numpy()], [h.numpy(), c.numpy()], atol=1e-5)
            total.backward()
            np.testing.assert_allclose(gradient, x.grad, atol=1e-5)
    assert len(model.calls) == 16 * (name == "counting")


def test_the_nodes_do_not_grow_with_the_length():
    model, lstm, both = Model(), nn.Lstm(3, [4, 4]), nn.BiRnn(nn.Gru, 3, 2)

    def nodes(length):
        with dg.Graph() as graph:
            x = sequence(length)
            dg.scan(model.step, x, (dg.zeros(4), dg.zeros(4))), lstm.scan(x), both.scan(x)
            graph.forward()
            return graph.node_count

    assert nodes(3) == nodes(300)


def test_layers():
    lstm, both = nn.Lstm(3, [4, 2]), nn.BiRnn(nn.Gru, 3, 2)
    with dg.Graph():
        x = sequence(6)
        head, state = lstm.scan(x[:4])
        whole = dg.concat([head, lstm.scan(x[4:], state)[0]])
        np.testing.assert_allclose(whole.numpy(), dg.stack(lstm(x)).numpy(), atol=1e-6)
        np.testing.assert_allclose(
            lstm.scan(x, reverse=True)[0].numpy()[::-1], dg.stack(lstm(x[::-1])).numpy(), atol=1e-6
        )
        np.testing.assert_allclose(both.scan(x).numpy(), dg.stack(both(x)).numpy(), atol=1e-6)
        assert lstm.scan(x[:0])[0].shape == (0, 2)


def test_reads_inside_and_several_sequences():
    def total(length):
        return dg.scan(lambda x, y, best: x * y if x * y > best else best, (np.arange(length), np.ones(length)), -1)

    with dg.Graph():
        assert [each.tolist() for each in dg.map(total, [2, 3])] == [[0, 1], [0, 1, 2]]


def test_errors():
    with dg.Graph() as graph:
        with pytest.raises(ValueError, match=r"scan: the step's results number 2, but the state's parts 1"):
            dg.scan(lambda x, h: (x, h), np.ones((2, 3)), np.ones(3))
        with pytest.raises(TypeError, match="scan: the step gave None"):
            dg.scan(lambda x, h: None, np.ones((2, 3)), np.ones(3))
        with pytest.raises(TypeError, match="as a tuple"):
            dg.scan(lambda x, h, c: (h, c), np.ones((2, 3)), [np.ones(3), np.ones(3)])
        with pytest.raises(ZeroDivisionError):
            dg.scan(lambda x, h: 1 / 0, np.ones((2, 3)), np.ones(3))
        with pytest.raises(ValueError, match=r"scan: the sequence is \[3\]; expected \[length, 3\]"):
            nn.Lstm(3, 2).scan(np.ones(3))
        assert graph.node_count == 0
