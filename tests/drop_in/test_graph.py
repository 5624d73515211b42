"""Graphs, inputs and states, where dynet38 is no guide."""

from math import nan

import numpy as np
import pytest

import dynet as dy

from .support import run_program

V = dy.inputVector


def test_drawings_go_to_standard_error(capsys):
    dy.tanh(V([1, 2]))
    dy.print_text_graphviz()
    drawn = capsys.readouterr().err
    dy.cg().print_graphviz()
    assert drawn == capsys.readouterr().err
    assert drawn.startswith("digraph G {") and 'N1 [label="v1 = tanh(v0)"];\n  N0 -> N1;' in drawn


def test_a_dump_goes_to_standard_output(capsys):
    V([1, nan])
    dy.dump_cg(show_gradients=False, nan_check_only=True)
    assert capsys.readouterr().out == "Node 0\nValue: invalid\n"


def test_a_graph_cannot_be_made_directly():
    with pytest.raises(RuntimeError, match="renew_cg"):
        dy.ComputationGraph()


def test_revert_makes_only_later_nodes_stale(pc):
    weight, lstm, early = pc.add_parameters(2, init=3), dy.LSTMBuilder(1, 2, 2, pc), V([1, 2])
    dy.cg_checkpoint()
    late, state = early + weight, lstm.initial_state().add_input(early)
    output = state.output().value()
    dy.cg_revert()
    assert (early + weight).value() == [4, 5]
    assert lstm.initial_state().add_input(early).output().value() == output
    for use in [late.value, lambda: state.add_input(early)]:
        with pytest.raises(RuntimeError, match="revert"):
            use()


def test_a_state_of_an_earlier_graph_is_stale(pc):
    lstm = dy.LSTMBuilder(1, 2, 2, pc)
    state = lstm.initial_state()
    dy.renew_cg()
    lstm.initial_state()
    with pytest.raises(RuntimeError, match="initial_state again"):
        state.add_input(V([1, 2]))


def test_a_failed_step_leaves_the_state_usable(pc):
    state = dy.GRUBuilder(1, 2, 2, pc).initial_state()
    expected = state.add_input(V([1, 2])).output().value()
    with pytest.raises(ValueError, match=r"add_input: the input is \{3\}; expected \{2\}"):
        state.add_input(V([1, 2, 3]))
    assert state.add_input(V([1, 2])).output().value() == expected


def test_a_failed_set_leaves_the_input_alone():
    x = V([1, 2])
    with pytest.raises(ValueError, match="3"):
        x.set([1, 2, 3])
    assert x.value() == [1, 2]


def test_setting_one_input_leaves_an_equal_one_alone(pc):
    table = pc.lookup_parameters_from_numpy(np.array([[1], [2]]))
    entries, zeros = [table[0], table[0]], [dy.vecInput(1), dy.vecInput(1)]
    total = dy.concatenate([*entries, *zeros])
    total.forward()
    entries[1].set(1)
    zeros[0].set([7])
    assert total.value() == [1, 2, 7, 0]
    dy.sum_elems(total).backward()
    assert table.grad_as_array().tolist() == [[1], [1]]


def test_an_input_is_a_copy():
    array = np.ones((2, 2), np.float32, order="F")
    x = dy.inputTensor(array)
    array[:] = 5
    x.npvalue()[:] = 6
    assert x.vec_value() == [1] * 4


def test_a_batch_of_one_from_an_array():
    assert dy.inputTensor(np.ones((3, 1)), batched=True).dim() == ((3,), 1)


def test_iteration_ends_at_the_last_row(pc):
    assert dy.values(list(V([1, 2]))) == [1, 2] and len(list(pc.add_lookup_parameters((3, 2)))) == 3


def test_a_seed_repeats_the_draws():
    def draws():
        dy.reset_random_seed(5)
        return dy.dropout(dy.random_normal(50), 0.5).value()

    assert draws() == draws() != dy.dropout(dy.random_normal(50), 0.5).value()


def test_a_sequence_keeps_its_dropout_masks(pc):
    builder = dy.SimpleRNNBuilder(1, 40, 3, pc)
    builder.set_dropouts(0.5, 0)
    start, x = builder.initial_state(), dy.ones(40)
    first, again = (start.add_input(x).output().value() for _ in range(2))
    builder.set_dropout_masks()
    assert first == again != start.add_input(x).output().value()


def test_a_factored_softmax_samples_its_distribution(pc, path):
    path.write_text("x a\ny b\nx c\n")
    builder, x = dy.ClassFactoredSoftmaxBuilder(2, path, {"a": 3, "b": 0, "c": 1, "d": 2}, pc), V([1, -2])
    shares = np.bincount([builder.sample(x) for _ in range(4000)]) / 4000
    np.testing.assert_allclose(shares, np.exp(builder.full_log_distribution(x).npvalue()), atol=0.03)


def test_long_chains_overflow_no_stack():
    program = """
import dynet as dy
model = dy.ParameterCollection()
state, x = dy.StackedRNNState([dy.SimpleRNNBuilder(1, 1, 1, model).initial_state()]), dy.ones(1)
for _ in range(200_000):
    state, x = state.add_input(x), dy.pick(x)
(state.output() + x).backward()
del state
print(x.value())
"""
    assert run_program(program).stdout == "1.0\n"


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: V([1, 2]) + V([1, 2, 3]), ValueError, r"add: \{2\} and \{3\}"),
        (lambda: V([1, 2]) + "text", TypeError, "unsupported operand"),
        (lambda: V([1, 2])[2], IndexError, "index 2"),
        (lambda: V([1, 2])[1:1], ValueError, "empty"),
        (lambda: V([1, 2]).backward(), ValueError, "single element"),
        (lambda: V([1, 2]).scalar_value(), ValueError, "single element"),
        (lambda: V([1]).gradient(), RuntimeError, "backward"),
        (lambda: V(np.ones((2, 2))), ValueError, "inputTensor"),
        (lambda: V([1], device="GPU:0"), ValueError, "GPU:0"),
        (lambda: dy.inputTensor(np.ones(2, complex)), TypeError, "complex"),
        (lambda: dy.esum([]), ValueError, "empty"),
        (lambda: dy.esum([V([1]), None]), TypeError, "None"),
        (lambda: dy.pick(V([1]), -1), OverflowError, "-1"),
        (lambda: dy.zeros((65536, 65536)), ValueError, "zeros"),
        (lambda: dy.dropout(V([1]), 2), ValueError, "dropout"),
        (lambda: dy.round(V([1]), "other"), ValueError, "zero_gradient"),
    ],
)
def test_bad_input_names_its_cause_and_harms_nothing(call, error, cause):
    x = V([1, 2])
    with pytest.raises(error, match=cause):
        call()
    assert (x * 2).value() == [2, 4]
