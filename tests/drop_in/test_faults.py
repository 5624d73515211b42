"""Inputs on which dynet38 is wrong, dies, refuses or wastes memory."""

import copy
import os
import pickle
import re
import threading
from math import inf, nan

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dynet as dy

from .support import run_program

V = dy.inputVector
RESIDENT = """
def resident_megabytes():
    return int(next(line for line in open("/proc/self/status") if line.startswith("VmRSS")).split()[1]) / 1024
"""
on_linux = pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="reads Linux's account of memory")


@pytest.fixture
def P(pc):
    return lambda values: pc.parameters_from_numpy(np.array(values))


@pytest.mark.parametrize(
    "use",
    [
        lambda a, b: a + b,
        lambda a, b: b + a,
        lambda a, b: a * 2,
        lambda a, b: -a,
        lambda a, b: dy.tanh(a),
        lambda a, b: dy.pick(a, 0),
        lambda a, b: a[0:1],
        lambda a, b: a.value(),
        lambda a, b: a.backward(),
        lambda a, b: a.set([1, 2]),
        lambda a, b: dy.esum([b, a]),
    ],
)
def test_a_stale_expression_is_refused(use):
    a = V([1, 2])
    dy.renew_cg()
    with pytest.raises(RuntimeError, match="stale"):
        use(a, V([30, 40]))


def test_another_thread_leaves_this_graph_alone(P):
    a, shared, seen = V([1, 2]), P([1, 1]), []
    thread = threading.Thread(target=lambda: (dy.renew_cg(), seen.append((V([5, 6]) + shared).value())))
    thread.start()
    thread.join()
    assert ((a * 2).value(), seen) == ([2, 4], [[6, 7]])


@pytest.mark.parametrize("product", [lambda W, x: W * x, lambda W, x: dy.affine_transform([V([0]), W, x])])
def test_unequal_batches_are_refused(product):
    W, x = dy.inputTensor(np.array([[[1, 10]]]), batched=True), dy.inputTensor([1, 2, 3], batched=True)
    with pytest.raises(ValueError, match="batches of 2 and 3"):
        product(W, x)


@pytest.mark.parametrize("damage", [lambda text: text[:-33], lambda text: text.replace(".", ",")], ids=["04", "05"])
def test_a_damaged_file_is_refused(damage, pc, P, path):
    p = P([1, 2, 3, 4])
    pc.save(path)
    path.write_text(damage(path.read_text()))
    p.set_value([5, 6, 7, 8])
    with pytest.raises(RuntimeError, match=re.escape(str(path)) + ".*/_0"):
        pc.populate(path)
    assert p.as_array().tolist() == [5, 6, 7, 8]


@pytest.mark.parametrize("odd", [inf, -inf, nan])
def test_values_that_are_not_finite_come_back(odd, pc, P, path):
    P([1, odd, 3]), P([5, 6])
    pc.save(path)
    other = dy.ParameterCollection()
    assert_array_equal(other.load_param(path, "/_0").as_array(), [1, odd, 3])
    assert_array_equal(other.load_param(path, "/_1").as_array(), [5, 6])


def test_expr_is_trained_unless_told_otherwise(P):
    p, constant = P([1, 2]), P([1, 2])
    (dy.squared_norm(p.expr()) + dy.squared_norm(constant.expr(False))).backward()
    assert (p.grad_as_array().tolist(), constant.grad_as_array().tolist()) == ([2, 4], [0, 0])


def test_arrays_show_weight_decay(pc, P):
    pc.set_weight_decay(0.25)
    p = P([8])
    dy.SimpleSGDTrainer(pc).update()
    assert (p.value(), p.as_array().tolist()) == (6, [6])
    p.set_value([8])
    assert (p.value(), (p * 1).value()) == (8, 8)


def test_update_subset_steps_the_listed_parameters(pc, P):
    p, other, table = P([1, 2]), P([1]), pc.add_lookup_parameters((2, 1), init=1)
    trainer = dy.SimpleSGDTrainer(pc)
    (dy.squared_norm(p) + other + table[1]).backward()
    with pytest.raises(IndexError, match="parameter 2"):
        trainer.update_subset([2], [])
    trainer.update_subset([0], [0])
    assert_allclose([*p.value(), other.value(), *table.vec_value()], [0.8, 1.6, 1, 1, 0.9], rtol=1e-6)


def test_a_flag_applies_unless_the_call_set_that_option():
    program = """
import dynet_config
dynet_config.set(mem=24, random_seed=5)
import dynet as dy
print(dy.ParameterCollection().get_weight_decay())
"""
    done = run_program(program, "--dynet-autobatch", 1, "--dynet-weight-decay", 0.5, "--dynet-seed", 6)
    assert done.stdout == "0.5\n" and "random seed: 5\n" in done.stderr


def test_the_first_graph_is_batched():
    program = """
import dynet as dy
table = dy.ParameterCollection().add_lookup_parameters((50, 2))
for _ in range(2):
    dy.esum([dy.tanh(table[row]) for row in range(50)]).forward()
    print(len(dy.cg()._last_plan().splitlines()))
    dy.renew_cg()
"""
    first, renewed = map(int, run_program(program, "--dynet-autobatch", 1).stdout.split())
    assert 0 < first == renewed < 10


def test_logsumexp_of_nothing_but_minus_infinity_is_minus_infinity():
    assert dy.logsumexp_dim(V([-inf, -inf])).value() == -inf


def test_a_matrix_bias_broadcasts_a_product_with_a_vector():
    b, W = dy.inputTensor([[1, 2, 3], [4, 5, 6]]), dy.inputTensor([[1, 2], [3, 4]])
    assert dy.affine_transform([b, W, V([1, 1])]).value().tolist() == [[4, 5, 6], [11, 12, 13]]


def test_a_checkpoint_works_beyond_the_memory_option():
    program = """
import dynet as dy
x = dy.zeros(1000)
for _ in range(600):
    x = dy.tanh(x)
x.forward()
dy.cg_checkpoint()
dy.cg_revert()
print(dy.sum_elems(x + 1).value())
"""
    assert run_program(program, "--dynet-mem", 4).stdout == "1000.0\n"


def test_an_empty_graph_takes_a_checkpoint():
    dy.cg_checkpoint()
    V([1])
    dy.cg_revert()
    assert V([2]).value() == 2


def test_a_row_out_of_range_is_refused(pc):
    with pytest.raises(IndexError, match="100000.* 3 entries"):
        pc.add_lookup_parameters((3, 2)).row_as_array(100000)


def test_a_flag_without_its_value_is_refused():
    done = run_program("try:\n import dynet\nexcept Exception as error:\n print(error)", "--dynet-mem")
    assert "--dynet-mem needs a value" in done.stdout


def test_a_number_may_stand_on_the_left():
    x = V([1, 2, 3, 4])
    assert dy.values([2 * x, 2 + x, 2 - x, sum([x, x])]) == [[2, 4, 6, 8], [3, 4, 5, 6], [1, 0, -1, -2], [2, 4, 6, 8]]


def test_expressions_divide_and_take_numpy_numbers():
    x = V([1, 2, 4])
    results = [x / x, 1 / x, x * np.float32(2), np.float64(2) * x]
    assert dy.values(results) == [[1, 1, 1], [1, 0.5, 0.25], [2, 4, 8], [2, 4, 8]]


def test_indices_may_be_numpys_and_bounds_negative():
    x = V([1, 2, 3, 4])
    assert dy.values([x[np.int64(1)], x[:-1], x[-2:]]) == [2, [1, 2, 3], [3, 4]]


def test_backward_works_beyond_the_memory_option():
    program = """
import dynet as dy
start = dy.ParameterCollection().add_lookup_parameters((40, 100), init=1)
states = [start[row] for row in range(40)]
for _ in range(60):
    states = [(states[row] + states[row - 1]) / 2 for row in range(40)]
dy.sum_elems(dy.esum(states)).backward()
print(start.grad_as_array().min(), start.grad_as_array().max())
"""
    assert run_program(program, "--dynet-mem", 4, "--dynet-autobatch", 1).stdout == "1.0 1.0\n"


def test_a_restricted_softmax_is_valid():
    dy.renew_cg(immediate_compute=True, check_validity=True)
    assert_allclose(dy.log_softmax(V([1, 2, 3]), [0, 2]).value(), [-2.1269, -inf, -0.1269], atol=1e-4)


def test_sparsemax_takes_a_batch():
    batch = dy.concatenate_to_batch([V([0.5, 0.4, -2]), V([0, 3, 0])])
    assert_allclose(dy.sparsemax(batch).npvalue().T, [[0.55, 0.45, 0], [0, 1, 0]], atol=1e-6)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda own: pickle.loads(pickle.dumps(own))])
def test_copies_are_independent(duplicate, pc):
    p = pc.add_subcollection("part").parameters_from_numpy(np.array([1, 2]), name="w")
    (in_collection,), alone, trainer = duplicate(pc).parameters_list(), duplicate(p), duplicate(dy.AdamTrainer(pc, 0.5))
    p.zero()
    for own in [in_collection, alone]:
        assert (own.name(), own.value()) == ("/part/w", [1, 2])
    assert (trainer.whoami(), trainer.learning_rate) == ("AdamTrainer", 0.5)


@pytest.mark.parametrize("name", [name for name in vars(dy) if name.endswith("Trainer") and name != "Trainer"])
def test_a_resumed_run_matches_an_unbroken_one(name, pc):
    def train(weight, table, trainer, steps):
        for step in steps:
            dy.renew_cg()
            dy.squared_norm(weight * table[step % 3] + 1).backward()
            trainer.update()
        return weight.vec_value() + table.vec_value()

    run = pc.add_parameters((2, 3)), pc.add_lookup_parameters((4, 3)), getattr(dy, name)(pc)
    run[2].set_clip_threshold(1)
    train(*run, range(4))
    resumed = pickle.loads(pickle.dumps(run))
    assert train(*resumed, range(4, 9)) == train(*run, range(4, 9))


def test_files_take_paths_of_any_kind(pc, P, path):
    p = P([1, 2])
    pc.save(path)
    p.zero()
    pc.populate(path)
    assert p.value() == [1, 2]


def test_a_fast_lstm_saves_and_loads(pc, path):
    builder = dy.FastLSTMBuilder(1, 2, 2, pc)
    dy.save(path, [builder])
    (loaded,) = dy.load(path, dy.ParameterCollection())
    first, second = (own.initial_state().add_input(V([1, 2])).output().value() for own in [builder, loaded])
    assert type(loaded) is dy.FastLSTMBuilder and first == second


@on_linux
def test_importing_takes_little_memory():
    program = "import numpy\nbefore = resident_megabytes()\nimport dynet\nprint(resident_megabytes() - before)"
    assert float(run_program(RESIDENT + program).stdout) < 20


@on_linux
def test_a_dropped_collection_returns_its_memory():
    program = """
import dynet as dy
sizes = []
for _ in range(20):
    dy.ParameterCollection().add_parameters((1000, 1000))
    sizes.append(resident_megabytes())
print(sizes[-1] - sizes[0])
"""
    assert float(run_program(RESIDENT + program).stdout) < 20


def test_a_bad_lookup_fails_at_once(pc):
    table = pc.add_lookup_parameters((3, 2))
    with pytest.raises(IndexError, match="index 3"):
        table[3]
    assert V([1]).value() == 1


def test_a_bad_gradient_spoils_one_update(pc):
    p, trainer = pc.parameters_from_numpy(np.array([0, 1]), name="culprit"), dy.SimpleSGDTrainer(pc)
    dy.sum_elems(dy.sqrt(p)).backward()
    with pytest.raises(RuntimeError, match="/culprit"):
        trainer.update()
    assert p.value() == [0, 1]
    dy.renew_cg()
    dy.sum_elems(p).backward()
    trainer.update()
    assert_allclose(p.value(), [-0.1, 0.9], rtol=1e-6)


def test_parameter_prints_nothing(P, capfd):
    p = P([1])
    assert dy.parameter(p) is p
    assert capfd.readouterr() == ("", "")
