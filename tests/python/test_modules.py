import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dyngrad as dg
from dyngrad import nn, optim

FILES = Path(__file__).parent / "files"
CLONES = [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]


class Model(dg.Module):
    def __init__(self, width=3):
        self.words = nn.Embedding(5, width)
        self.layers = [nn.Linear(width, width), {"last": (nn.Linear(width, 2, bias=False),)}]
        self.tied = self.words.weight
        self.itself = self
        self.labels = {"a", "b"}

    def loss(self):
        return self.layers[1]["last"][0](self.layers[0](self.words([1, 2])).dropout(0.1)).cross_entropy([0, 1]).sum()


def values(model):
    return {name: parameter.tolist() for name, parameter in model.parameters().items()}


def train(model, trainer, steps):
    for _ in range(steps):
        with trainer.graph():
            model.loss().backward()
        trainer.step()


def test_parameters_are_found_once_and_in_order():
    names = ["words/weight", "layers/0/weight", "layers/0/bias", "layers/1/last/0/weight"]
    assert list(Model().parameters()) == names
    assert repr(Model()) == "<Model with 33 weights>"


def test_depth_needs_no_recursion():
    model = dg.Module()
    model.deep = dg.Parameter([1.0])
    holder = model.deep
    for _ in range(3000):
        holder = [holder]
    del model.deep
    model.nested = holder
    assert len(model.parameters()) == 1


def test_mistakes_that_would_lose_a_parameter(graph):
    model = Model()
    with pytest.raises(TypeError, match="another name"):
        model.tied = model.tied * 2
    with pytest.raises(TypeError, match=r"tied.set\(values\)"):
        model.tied = np.zeros((5, 3))
    with pytest.raises(TypeError, match="looks like a shape"):
        dg.Parameter((3, 4))
    model.labels = {nn.Linear(1, 1)}
    with pytest.raises(TypeError, match="labels is a set"):
        model.parameters()
    model.labels = {0: dg.Parameter([1.0]), "0": dg.Parameter([1.0])}
    with pytest.raises(ValueError, match="two parameters"):
        model.parameters()


@pytest.mark.parametrize(("save", "load"), [(Model.save, Model.load), (Model.save_dynet, Model.load_dynet)])
def test_files(tmp_path, save, load):
    model, other, path = Model(), Model(4), tmp_path / "model"
    save(model, path)
    assert values(load(Model(), str(path))) == values(model)
    before = values(other)
    with pytest.raises(ValueError, match="model"):
        load(other, path)
    assert values(other) == before
    with pytest.raises(FileNotFoundError, match="absent"):
        load(model, tmp_path / "absent")
    with pytest.raises(OSError, match="absent"):
        save(model, tmp_path / "absent" / "model")


@pytest.mark.parametrize("clone", CLONES)
def test_a_copy_is_whole_and_separate(clone):
    model = Model()
    model.layers[0].freeze()
    twin = clone(model)
    assert values(twin) == values(model)
    assert twin.tied is twin.words.weight is not model.tied
    assert (twin.tied.table, twin.tied.frozen, twin.layers[0].bias.frozen) == (True, False, True)
    twin.tied.set([[7, 7, 7]], entries=[4])
    assert twin.tied.tolist()[4] == [7, 7, 7] != model.tied.tolist()[4]
    assert values(model.copy_from(twin)) == values(twin)


def test_initial_values():
    assert 0.17 < abs(dg.init.glorot((100, 100))).max() <= (6 / 200) ** 0.5
    assert_allclose([dg.init.normal(9999, deviation=2).std(), dg.init.uniform(9999, limit=3).max()], [2, 3], rtol=0.03)
    orthogonal = dg.init.orthogonal((3, 5), gain=2)
    assert_allclose(orthogonal @ orthogonal.T, 4 * np.eye(3), atol=1e-5)
    dg.seed(4)
    first = values(Model())
    dg.seed(4)
    assert values(Model()) == first != values(Model())


@pytest.mark.parametrize("name", dg.init.__all__)
def test_a_second_length_is_not_taken_for_a_scale(name):
    with pytest.raises(TypeError, match="positional"):
        getattr(dg.init, name)(3, 4)


@pytest.mark.parametrize(
    ("optimizer", "expected"),
    [
        (optim.Sgd(0.1), 1 - 0.2 - 0.2),
        (optim.Sgd(0.1, l2=1), 0.7 - 0.27),
        (optim.Momentum(0.1, 0.5), 1 - 0.2 - 0.3),
        (optim.Adagrad(0.1, epsilon=5), 1 - 0.2 / 3 - 0.2 / 13**0.5),
        (optim.RmsProp(0.1, rho=0.75), 1 - 0.2 - 0.2 / 1.75**0.5),
        (optim.Adadelta(rho=0, epsilon=5), 1 - 2 * 5**0.5 / 3 - 2 * (20 / 9 + 5) ** 0.5 / 3),
        (optim.Adam(0.1, betas=(0, 0), epsilon=2), 0.9),
        (optim.AmsGrad(0.1), 0.8),
        (optim.AdamW(0.1, 1), 0.8 * 0.9 - 0.1),
    ],
)
def test_two_steps_of_each_rule(optimizer, expected):
    weight = dg.Parameter([1.0])
    trainer = dg.Trainer(weight, optimizer)
    for _ in range(2):
        with trainer.graph():
            (2 * weight).backward()
        trainer.step()
    assert weight.item() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        (optim.Constant(warmup=2), [0.5, 1, 1, 1]),
        (optim.Linear(2, 0.5, hold=1), [1, 1, 0.75, 0.5]),
        (optim.Cosine(3), [1, 0.75, 0.25, 0]),
        (optim.Exponential(2, 0.1), [1, 1, 0.1, 0.1]),
        (optim.InverseSqrt(1), [1, 2**-0.5, 3**-0.5, 0.5]),
        (optim.Cyclical(2, 0.5), [0.5, 0.75, 1, 0.75]),
    ],
)
def test_schedules(schedule, factors):
    trainer = dg.Trainer(Model(), optim.Sgd(1), schedule=schedule)
    trainer.set_rate(4)
    trainer.set_rate_scale(0.5)
    for step, factor in enumerate(factors):
        assert (schedule.factor(step), trainer.rate) == pytest.approx((factor, 2 * factor), abs=1e-6)
        trainer.step()


def test_clipping_decay_overrides_and_freezing():
    a, b, frozen = dg.Parameter([1.0]), dg.Parameter([1.0]), dg.Parameter([1.0], frozen=True)
    trainer = dg.Trainer([a, b, frozen], optim.Sgd(1), clip=1, weight_decay=0.5, overrides={b: optim.Sgd(0.5)})
    with trainer.graph():
        (3 * a + 4 * b + frozen).backward()
    trainer.step()
    assert_allclose([a.item(), b.item(), frozen.item()], [0.2, 0.3, 1], rtol=1e-5)
    assert (trainer.steps, trainer.clipped_steps) == (1, 1)


def test_a_bad_gradient_changes_nothing():
    model = Model()
    trainer, before = dg.Trainer(model, optim.Adam()), values(model)
    model.layers[0].bias.grad = [3, 4, 0]
    assert model.gradient_norm() == 5
    model.layers[0].bias.grad = [np.nan, 0, 0]
    with pytest.raises(FloatingPointError, match="layers/0/bias"):
        trainer.step()
    trainer.check_last_step()
    assert (values(model), model.gradient_norm(), trainer.steps) == (before, 0, 0)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: optim.Adam(-1), ValueError, "rate"),
        (lambda: optim.Adam(betas=(1, 1)), ValueError, "1"),
        (lambda: optim.Adam(Model()), TypeError, "Model"),
        (lambda: optim.Optimizer(1), TypeError, "subclasses"),
        (lambda: optim.Cosine(0), ValueError, "steps"),
        (lambda: dg.Trainer(Model(), optim.Adam), TypeError, "expected a dyngrad.optim.Optimizer"),
        (lambda: dg.Trainer(dg.Module(), optim.Adam()), ValueError, "no parameters"),
        (lambda: dg.Trainer(object(), optim.Adam()), TypeError, "expected a Module"),
        (lambda: dg.Trainer(Model(), optim.Adam(), clip=-1), ValueError, "-1"),
        (lambda: dg.Trainer(Model(), optim.Adam(), overrides={Model(): optim.Sgd(1)}), ValueError, "weight"),
        (lambda: dg.Trainer(Model(), optim.Adam()).set_rate(np.nan), ValueError, "NaN"),
        (lambda: Model().tied.set(np.zeros((3, 5))), ValueError, r"\[3, 5\]; expected \[5, 3\]"),
    ],
)
def test_bad_settings_are_refused_at_once(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize("way", ["checkpoint", *CLONES])
def test_a_resumed_run_repeats_an_unbroken_one(tmp_path, way):
    def start():
        model = Model()
        return model, dg.Trainer(
            model, optim.AdamW(0.1), schedule=optim.Cosine(9), overrides={model.tied: optim.Sgd(1)}
        )

    model, trainer = start()
    train(model, trainer, 3)
    if way == "checkpoint":
        trainer.save(tmp_path / "checkpoint")
        resumed = start()
        resumed[1].load(tmp_path / "checkpoint")
    else:
        resumed = way((model, trainer))
    train(model, trainer, 3)
    train(*resumed, 3)
    assert values(resumed[0]) == values(model)


def test_stored_pickles_of_format_1_open():
    layers, trainer, sparse, relations, expected = pickle.loads((FILES / "models-v1.pickle").read_bytes())
    with dg.Graph(training=False):
        x = layers["words"]([1, 2, 0])
        x = layers["norm"](dg.stack(layers["encoder"](layers["lstm"](x))))
        x = layers["relational"](relations, layers["linear"](sparse @ x))
        assert_allclose(x.numpy(), expected, rtol=1e-4, atol=1e-6)
    assert (trainer.steps, trainer.rate) == (1, pytest.approx(0.075))
    assert_array_equal(relations.types, [0, 1])


@pytest.mark.parametrize("value", [nn.Gru(1, 1), dg.Trainer(Model(), optim.Sgd(1))])
def test_a_later_format_is_refused(value):
    with pytest.raises(ValueError, match="format 9.*upgrade"):
        value.__setstate__((9, None))
