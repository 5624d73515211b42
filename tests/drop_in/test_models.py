"""Collections, builders and trainers: copies, files and bad settings."""

import copy
import pickle

import numpy as np
import pytest

import dynet as dy

from .support import HERE


class Network:
    def __init__(self, folder):
        self.model = model = dy.ParameterCollection()
        model.set_weight_decay(0.125)
        self.table, self.frozen = model.add_lookup_parameters((5, 4)), model.add_parameters(4)
        self.frozen.set_updated(False)
        self.frozen.save(folder / "one", "/loaded")
        self.loaded = model.load_param(folder / "one", "/loaded")
        self.both_ways = dy.BiRNNBuilder(1, 4, 4, model.add_subcollection("encoder"), dy.GRUBuilder)
        self.lstm = dy.LSTMBuilder(2, 4, 4, model, ln_lstm=True, forget_bias=0.5)
        self.lstm.set_dropouts(0.25, 0.5)
        self.lstm.note = "kept"
        (folder / "clusters").write_text("x a\ny b\nx c\n")
        self.factored = dy.ClassFactoredSoftmaxBuilder(4, folder / "clusters", {"a": 0, "b": 1, "c": 2}, model)
        self.softmax, self.activation = dy.StandardSoftmaxBuilder(4, 3, model), dy.tanh
        self.trainer = dy.MomentumSGDTrainer(model)

    def step(self):
        dy.reset_random_seed(3)
        dy.renew_cg()
        inputs = self.both_ways.transduce([self.table[row] + self.frozen + self.loaded for row in range(3)])
        top = self.activation(self.lstm.initial_state().transduce(inputs)[-1])
        loss = self.softmax.neg_log_softmax(top, 1) + self.factored.neg_log_softmax(top, 2)
        loss.backward()
        self.trainer.update()
        return loss.value()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda own: pickle.loads(pickle.dumps(own))])
def test_a_copy_of_a_whole_network_trains_on_alike(duplicate, tmp_path):
    original = Network(tmp_path)
    original.step()
    other = duplicate(original)
    assert [other.step() for _ in range(3)] == pytest.approx([original.step() for _ in range(3)], rel=1e-5)
    assert other.lstm.note == "kept" and not other.frozen.is_updated()
    assert str(other.model.parameters_list()) == str(original.model.parameters_list())
    assert other.model.add_parameters(1).name() == original.model.add_parameters(1).name()


def test_a_pickle_of_format_1_trains_on():
    network = pickle.loads((HERE / "files/network-v1.pickle").read_bytes())
    assert [network.step() for _ in range(2)] == pytest.approx([2.31771, 2.21134], rel=1e-4)
    assert network.lstm.note == "kept" and not network.frozen.is_updated()


def test_a_node_cannot_be_pickled():
    with pytest.raises(TypeError, match="pickle"):
        pickle.dumps(dy.ones(1))


def test_a_subclass_needs_no_call_of_its_base():
    class Own(dy.ParameterCollection):
        def __init__(self, size):
            self.weight = self.add_parameters(size)

    assert Own(3).parameter_count() == 3


def test_a_table_of_matrices_keeps_its_array(pc):
    values = np.arange(24.0).reshape(2, 3, 4)
    table = pc.lookup_parameters_from_numpy(values)
    assert table.as_array().tolist() == values.tolist() and table[1].value().tolist() == values[1].tolist()


def test_a_builder_lists_only_its_own_parameters(pc):
    builder = dy.SparseLSTMBuilder(2, 2, 2, pc)
    before = str(builder.get_parameters())
    builder.param_collection().add_parameters(1)
    assert str(builder.get_parameters()) == before


def test_a_birnn_takes_builders_of_the_program(pc):
    class Echo:
        def __init__(self, layers, inputs, units, model):
            self.initial_state = lambda: self

        def transduce(self, inputs):
            return [dy.esum(inputs[: end + 1]) for end in range(len(inputs))]

    outputs = dy.BiRNNBuilder(1, 1, 2, pc, Echo).transduce([dy.scalarInput(value) for value in [1, 2, 4]])
    assert dy.values(outputs) == [[1, 7], [3, 6], [7, 4]]


def test_a_birnn_calls_an_overridden_initial_state(pc):
    calls = []

    class Watched(dy.GRUBuilder):
        def initial_state(self):
            calls.append(self)
            return super().initial_state()

    both_ways = dy.BiRNNBuilder(1, 1, 2, pc, Watched)
    both_ways.transduce([dy.scalarInput(1)])
    assert calls == list(both_ways.builder_layers[0])


def test_a_failed_save_keeps_the_earlier_files(pc, path):
    dy.save(path, [pc.add_parameters(2, init=1)])
    with pytest.raises(AttributeError, match="spec"):
        dy.save(path, [pc.add_parameters(2, init=2), object()])
    assert [own.value() for own in dy.load(path, pc)] == [[1, 1]]
    assert sorted(file.name for file in path.parent.iterdir()) == ["model.data", "model.meta"]


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda pc: pc.add_parameters(2, name="a_b"), RuntimeError, "a_b"),
        (lambda pc: pc.add_parameters(2, init="other"), ValueError, "other"),
        (lambda pc: pc.add_parameters(2, device="GPU:0"), RuntimeError, "GPU:0"),
        (lambda pc: pc.add_parameters(-2), OverflowError, "-2"),
        (lambda pc: pc.add_parameters((2, 3), "identity"), ValueError, "square"),
        (lambda pc: pc.add_parameters(3, dy.NumpyInitializer(np.ones(2))), ValueError, "has 2"),
        (lambda pc: pc.add_parameters(3, dy.FromFileInitializer("missing")), OSError, "missing"),
        (lambda pc: pc.populate("missing"), RuntimeError, "missing"),
        (lambda pc: pc.load_param("missing", "/w"), OSError, "missing"),
        (lambda pc: pc.set_weight_decay(1), ValueError, "weight decay"),
        (lambda pc: dy.LSTMBuilder(0, 2, 2, pc), ValueError, "0 layers"),
        (lambda pc: dy.LSTMBuilder(1, 2, 2, None), TypeError, "ParameterCollection"),
        (lambda pc: dy.BiRNNBuilder(1, 2, 3, pc, dy.GRUBuilder), ValueError, "even"),
        (lambda pc: dy.StandardSoftmaxBuilder(2, 0, pc), ValueError, "no classes"),
        (lambda pc: dy.ClassFactoredSoftmaxBuilder(2, "missing", {}, pc), OSError, "missing"),
        (lambda pc: dy.AdamTrainer(pc, beta_1=1), ValueError, "AdamTrainer"),
        (lambda pc: dy.AdamTrainer(0.1), TypeError, "ParameterCollection"),
    ],
)
def test_a_bad_setting_names_its_cause_and_adds_nothing(call, error, cause, pc):
    with pytest.raises(error, match=cause):
        call(pc)
    assert (pc.parameter_count(), pc.add_parameters(1).name()) == (0, "/_0")


def test_saved_objects_follow_links_and_replace_both_files_or_neither(pc, tmp_path):
    weight = pc.parameters_from_numpy(np.array([1.0, 2.0]))
    (tmp_path / "s.data").symlink_to("elsewhere")
    dy.save(tmp_path / "s", [weight])
    assert (tmp_path / "s.data").is_symlink()
    assert dy.load(tmp_path / "s", dy.ParameterCollection())[0].value() == [1, 2]

    saved = (tmp_path / "elsewhere").read_bytes()
    (tmp_path / "s.meta").unlink()
    (tmp_path / "s.meta").mkdir()
    weight.zero()
    with pytest.raises(OSError, match="not a regular file"):
        dy.save(tmp_path / "s", [weight])
    assert (tmp_path / "elsewhere").read_bytes() == saved and len(list(tmp_path.iterdir())) == 3


def test_a_trainer_keeps_dynets_rule_for_a_parameter_without_a_gradient(pc):
    weight, trainer = pc.parameters_from_numpy(np.array([0.0])), dy.MomentumSGDTrainer(pc, 1, 0.5)
    weight.expr().backward()
    trainer.update()
    trainer.update()
    assert weight.as_array().tolist() == [-1.5]
