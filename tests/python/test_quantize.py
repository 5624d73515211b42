import copy
import functools
import pickle

import numpy as np
import pytest

import dyngrad as dg
from dyngrad import nn

TYPES = ["int8", "bfloat16"]


class Encoder(dg.Module):
    def __init__(self):
        self.words, self.rnn = nn.Embedding(50, 32), nn.Lstm(32, 32)
        self.query, self.up, self.down = nn.Linear(32, 32), nn.Linear(32, 70), nn.Linear(70, 32)
        self.norm = nn.LayerNorm(32)

    def __call__(self, ids):
        x = self.rnn(self.words(ids))
        x = self.norm(x + dg.attention(self.query(x), x, x, 4))
        return self.down(self.up(x).gelu()).softmax().mean(0).l2_normalize()


class Molecules(dg.Module):
    def __init__(self):
        self.first, self.second = nn.Gat(8, 8, 4), nn.GraphSage(32, 5)

    def __call__(self, count):
        rng = np.random.default_rng(count)
        topology = dg.Topology(*rng.integers(count, size=(2, 4 * count)), count)
        return self.second(topology, self.first(topology, rng.normal(size=(count, 8))).relu())


class Trees(dg.Module):
    def __init__(self):
        self.words, self.join = nn.Embedding(50, 24), nn.Linear(48, 24)

    @dg.cell
    def merge(self, left, right):
        return self.join(dg.concat([left, right])).tanh()

    def __call__(self, ids):
        half = len(ids) // 2
        return self.merge(self(ids[:half]), self(ids[half:])) if half else self.words(int(ids[0]))


SENTENCES = [np.random.default_rng(length).integers(50, size=length) for length in [2, 1, 9, 9, 200, 31]]
MODELS = [(Encoder, SENTENCES), (Trees, SENTENCES), (Molecules, [3, 400, 20])]


def run(model, examples):
    with dg.Graph(training=False):
        return [result.numpy() for result in [model(example) for example in examples]]


@pytest.mark.parametrize("weight_type", TYPES)
@pytest.mark.parametrize(("kind", "examples"), MODELS)
def test_a_copy_is_close_whatever_its_batch_and_the_model_stays(kind, examples, weight_type):
    model = kind()
    exact = run(model, examples)
    small = dg.quantize(model, weight_type)
    for example, together, expected in zip(examples, run(small, examples), exact, strict=True):
        assert 0 < np.linalg.norm(together - expected) < 0.03 * np.linalg.norm(expected)
        np.testing.assert_array_equal(run(small, [example])[0], together)
    assert {(p.ndim, p.weight_type, p.frozen) for p in small.parameters().values()} == {
        (2, weight_type, True),
        (1, "float32", True),
    }
    assert {(p.weight_type, p.frozen) for p in model.parameters().values()} == {("float32", False)}
    np.testing.assert_array_equal(run(model, examples)[0], exact[0])


@pytest.mark.parametrize("weight_type", TYPES)
def test_files_pickles_and_copies_keep_the_type(weight_type, tmp_path):
    small = dg.quantize(Encoder(), weight_type)
    small.save(tmp_path / "small")
    for other in [Encoder().load(tmp_path / "small"), pickle.loads(pickle.dumps(small)), copy.deepcopy(small)]:
        assert other.up.weight.weight_type == weight_type
        np.testing.assert_array_equal(run(other, SENTENCES[2:3]), run(small, SENTENCES[2:3]))
    again = dg.quantize(small, "float32").up.weight
    assert (again.weight_type, again.frozen) == ("float32", False)
    np.testing.assert_array_equal(again.numpy(), small.up.weight.numpy())


def test_closures_in_the_copy_use_the_copy():
    class Closed(dg.Module):
        def __init__(self):
            hidden, scale = nn.Linear(4, 4), dg.Parameter(np.eye(4))
            self.output = nn.Linear(4, 4)
            self.step = dg.cell(lambda x: self.output(hidden(x)))
            self.steps = [functools.partial(lambda layer, x, scale=scale: layer(x) @ scale, hidden)]

        def __call__(self, x):
            return self.steps[0](self.step(dg.array(x)))

    model = Closed()
    small = dg.quantize(model, "bfloat16")
    assert list(small.parameters()) == list(model.parameters())
    expected = run(model, [[1, 2, 3, 4]])
    for parameter in model.parameters().values():
        parameter.set(np.zeros(parameter.shape))
    np.testing.assert_allclose(run(small, [[1, 2, 3, 4]]), expected, atol=0.1)


def test_mistakes_are_named():
    with pytest.raises(ValueError, match=r'"int4"; expected "int8", "bfloat16" or "float32"'):
        dg.quantize(Encoder(), "int4")

    class Shared(dg.Module):
        weight = dg.Parameter(np.eye(2))

    with pytest.raises(ValueError, match="would share its parameter 'weight'"):
        dg.quantize(Shared(), "int8")
    thawed = dg.quantize(nn.Linear(4, 4), "int8").freeze(False)
    trainer = dg.Trainer(thawed, dg.optim.Sgd(0.1))
    with trainer.graph():
        thawed(np.ones(4)).sum().backward()
    with pytest.raises(ValueError, match="are int8, which cannot be trained"):
        trainer.step()


def test_a_node_has_the_same_result_in_any_block():
    rng = np.random.default_rng(0)
    topology, x = dg.Topology(*rng.integers(300, size=(2, 1500)), 300), rng.normal(size=(300, 24))
    layer = dg.quantize(nn.GraphSage(24, 8), "int8")
    blocks = [topology.block(range(count)) for count in (1, 100, 300)]
    first, *others = run(lambda block: layer(block, x[block.parent_nodes])[0], blocks)
    np.testing.assert_array_equal(others, [first, first])
