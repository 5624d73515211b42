"""Sequence builders: the call protocol, state pointers, setting states and copying."""

import numpy as np
import pytest
from binding import api, dim, dim_text, gradient, value
from builders import KINDS, LSTMS, SEQUENCES, make, numbers, pointer, run, sample, samples, start, values
from support import backward, close, count_of, fails, names_of, norm_of, records_of, tensor_input, variable

each_kind = pytest.mark.parametrize("kind", SEQUENCES)
each_lstm = pytest.mark.parametrize("kind", LSTMS)


@pytest.fixture
def builder(kind, model):
    return make(kind, model)


def initial(builder, graph):
    return samples(graph, api.GetRNNBuilderNumH0Components(builder))


def state(builder, at):
    return values(api.GetRNNBuilderCellState(builder, at))


def last(builder):
    return value(api.GetRNNBuilderLastOutput(builder))


def parents(builder, count):
    return [api.GetRNNBuilderParentStatePointer(builder, at) for at in range(count)]


def assert_takes_no_steps(builder, graph):
    x, pair = sample(graph, 0), samples(graph, 2)
    for function, *arguments in [
        (api.AddRNNBuilderInput, x),
        (api.AddRNNBuilderInputToState, -1, x),
        (api.SetRNNBuilderHiddenState, -1, pair),
        (api.SetRNNBuilderCellState, -1, pair),
    ]:
        with fails():
            function(builder, *arguments)


@each_kind
def test_start_accepts_null_for_no_initial_state(builder, graph):
    assert values(run(start(builder, graph, None), graph)) == values(run(start(builder, graph, []), graph))


@each_kind
def test_steps_need_a_graph_reset_and_then_a_start(builder, graph):
    assert pointer(builder) == -1
    assert_takes_no_steps(builder, graph)
    with fails():
        api.StartRNNBuilderNewSequence(builder, [])
    for _ in range(2):
        api.ResetRNNBuilderGraph(builder, graph, True)
        assert_takes_no_steps(builder, graph)
        api.StartRNNBuilderNewSequence(builder, [])
        run(builder, graph)


@each_kind
@pytest.mark.parametrize("end", ["Clear", "Delete"])
def test_builder_must_be_reset_once_its_nodes_are_gone(end, builder, graph):
    expected = values(run(start(builder, graph), graph))
    getattr(api, f"{end}ComputationGraph")(graph)
    graph = api.CreateComputationGraph() if end == "Delete" else graph
    samples(graph, 60)
    with fails():
        api.AddRNNBuilderInput(builder, sample(graph, 0))
    with fails():
        last(builder)
    with fails():
        api.StartRNNBuilderNewSequence(builder, [])
        run(builder, graph)
    assert values(run(start(builder, graph), graph)) == expected


@each_kind
def test_new_sequence_after_a_revert_past_the_reset_uses_no_dead_nodes(builder, graph):
    api.SetComputationGraphCheckpoint(graph)
    expected = values(run(start(builder, graph), graph))
    api.RevertComputationGraph(graph)
    samples(graph, 60)
    with fails():
        api.AddRNNBuilderInput(builder, sample(graph, 0))
    with fails():
        last(builder)
    api.StartRNNBuilderNewSequence(builder, [])
    assert values(run(builder, graph)) == expected


@each_kind
def test_sequence_continues_from_states_older_than_a_revert(builder, graph):
    run(start(builder, graph), graph, 1)
    api.SetComputationGraphCheckpoint(graph)
    expected = value(api.AddRNNBuilderInput(builder, sample(graph, 5)))
    api.RevertComputationGraph(graph)
    with fails():
        api.AddRNNBuilderInput(builder, sample(graph, 5))
    assert value(api.AddRNNBuilderInputToState(builder, 0, sample(graph, 5))) == expected


@each_kind
def test_expressions_of_another_graph_are_errors(builder, graph):
    other = api.CreateComputationGraph()
    assert_takes_no_steps(start(builder, graph), other)
    with fails():
        api.StartRNNBuilderNewSequence(builder, initial(builder, other))


@each_kind
def test_states_form_a_tree(builder, graph):
    outputs = run(start(builder, graph), graph)
    branch = api.AddRNNBuilderInputToState(builder, 0, sample(graph, 1))
    assert (pointer(builder), value(branch)) == (3, value(outputs[1]))
    assert value(api.AddRNNBuilderInput(builder, sample(graph, 2))) == value(outputs[2])
    assert value(api.AddRNNBuilderInputToState(builder, -1, sample(graph, 0))) == value(outputs[0])
    assert parents(builder, 6) == [-1, 0, 1, 0, 3, -1]


@each_kind
def test_rewind_removes_nothing_and_final_getters_give_the_newest_state(builder, graph):
    outputs = values(run(start(builder, graph), graph))
    api.RewindRNNBuilderOneStep(builder)
    assert (pointer(builder), last(builder)) == (1, outputs[1])
    assert values(api.GetRNNBuilderFinalHiddenState(builder))[-1] == outputs[2]
    assert values(api.GetRNNBuilderFinalCellState(builder)) == state(builder, 2)
    run(builder, graph, 1)
    assert (pointer(builder), parents(builder, 4)) == (3, [-1, 0, 1, 1])
    for expected in (1, 0, -1):
        api.RewindRNNBuilderOneStep(builder)
        assert pointer(builder) == expected


@each_kind
def test_state_layout_is_cells_then_hiddens(kind, builder, graph):
    assert api.GetRNNBuilderNumH0Components(builder) == (4 if kind in LSTMS else 2)
    outputs = values(run(start(builder, graph), graph, 2))
    hiddens = api.GetRNNBuilderHiddenState(builder, 0)
    assert (values(hiddens), value(hiddens[-1])) == (state(builder, 0)[-2:], outputs[0])
    for owned in hiddens:
        api.DeleteExpression(owned)
    api.StartRNNBuilderNewSequence(builder, api.GetRNNBuilderCellState(builder, 0))
    close(value(api.AddRNNBuilderInput(builder, sample(graph, 1))), outputs[1])


@each_kind
def test_getters_give_h_0_at_the_initial_state(builder, graph):
    h_0 = initial(builder, graph)
    start(builder, graph, h_0)
    assert values(api.GetRNNBuilderFinalCellState(builder)) == values(h_0)
    assert values(api.GetRNNBuilderFinalHiddenState(builder)) == values(h_0[-2:])
    run(builder, graph, 1)
    api.RewindRNNBuilderOneStep(builder)
    assert (state(builder, -1), last(builder)) == (values(h_0), value(h_0[-1]))
    assert values(api.GetRNNBuilderHiddenState(builder, -1)) == values(h_0[-2:])


@each_kind
def test_last_output_needs_a_state(builder, graph):
    with fails():
        last(builder)
    with fails():
        last(start(builder, graph))


@each_kind
def test_new_sequence_forgets_h_0_and_all_states(builder, graph):
    expected = values(run(start(builder, graph), graph))
    run(start(builder, graph, initial(builder, graph)), graph)
    api.StartRNNBuilderNewSequence(builder, [])
    assert pointer(builder) == -1
    assert api.GetRNNBuilderFinalHiddenState(builder) == api.GetRNNBuilderFinalCellState(builder) == []
    assert api.GetRNNBuilderHiddenState(builder, -1) == state(builder, -1) == []
    with fails():
        last(builder)
    with fails():
        state(builder, 0)
    assert values(run(builder, graph)) == expected


@each_kind
def test_steps_from_an_unknown_state_are_errors(builder, graph):
    run(start(builder, graph), graph, 1)
    for at in (50, 1, -2):
        with fails():
            api.AddRNNBuilderInputToState(builder, at, sample(graph, 0))
        for setter in (api.SetRNNBuilderHiddenState, api.SetRNNBuilderCellState):
            with fails():
                setter(builder, at, samples(graph, 2))
    assert pointer(builder) == 0


@each_kind
def test_getters_refuse_an_unknown_state(builder, graph):
    run(start(builder, graph), graph, 1)
    for at in (50, 1, -2):
        for getter in (api.GetRNNBuilderHiddenState, api.GetRNNBuilderCellState):
            with fails(str(at)):
                getter(builder, at)


@each_kind
def test_unknown_and_initial_states_have_no_parent(builder, graph):
    run(start(builder, graph), graph, 1)
    for at in (50, 1, -1, -2):
        with fails():
            api.GetRNNBuilderParentStatePointer(builder, at)


@each_kind
def test_rewind_at_the_start_is_an_error(builder, graph):
    with fails():
        api.RewindRNNBuilderOneStep(builder)
    with fails():
        api.RewindRNNBuilderOneStep(start(builder, graph))
    assert pointer(builder) == -1


@each_lstm
@pytest.mark.parametrize(("prev", "has_h_0"), [(0, False), (-1, False), (-1, True)])
def test_setters_carry_the_other_half_over_from_prev(prev, has_h_0, builder, graph):
    run(start(builder, graph, initial(builder, graph) if has_h_0 else []), graph, 2)
    old, new = state(builder, prev) or [[0] * 4] * 4, samples(graph, 2, seed=50)
    api.SetRNNBuilderHiddenState(builder, prev, new)
    assert (pointer(builder), state(builder, 2)) == (2, old[:2] + values(new))
    api.SetRNNBuilderCellState(builder, prev, new)
    assert (pointer(builder), state(builder, 3)) == (3, values(new) + old[2:])
    assert parents(builder, 4) == [-1, 0, prev, prev]


@each_kind
def test_setting_a_whole_state_equals_starting_from_it(kind, builder, graph):
    whole = initial(builder, graph)
    expected = values(run(start(builder, graph, whole), graph))
    for setter in [api.SetRNNBuilderCellState] + [api.SetRNNBuilderHiddenState] * (kind not in LSTMS):
        run(start(builder, graph), graph, 1)
        setter(builder, 0, whole)
        assert (pointer(builder), last(builder)) == (1, value(whole[-1]))
        close(values(run(builder, graph)), expected)


@each_kind
def test_setters_refuse_lists_of_the_wrong_length(kind, builder, graph):
    run(start(builder, graph), graph, 1)
    for count in (0, 1, 3, 4, 5):
        with fails():
            api.SetRNNBuilderHiddenState(builder, 0, samples(graph, count))
        if count != 4 or kind not in LSTMS:
            with fails():
                api.SetRNNBuilderCellState(builder, 0, samples(graph, count))
    assert pointer(builder) == 0


@each_kind
def test_failed_calls_add_no_state_and_no_node(builder, graph, node_count):
    expected = values(run(start(builder, graph), graph, 2))
    run(start(builder, graph), graph, 1)
    good, whole = sample(graph, 1), initial(builder, graph)
    for bad in (sample(graph, 0, rows=5), sample(graph, 0, rows=1), api.CreateExpression()):
        before = node_count(graph)
        for function, *arguments in [
            (api.AddRNNBuilderInput, bad),
            (api.AddRNNBuilderInputToState, -1, bad),
            (api.SetRNNBuilderHiddenState, -1, [good, bad]),
            (api.SetRNNBuilderCellState, -1, [good, bad]),
            (api.StartRNNBuilderNewSequence, [*whole[1:], bad]),
            (api.StartRNNBuilderNewSequence, whole[1:]),
            (api.StartRNNBuilderNewSequence, [*whole, good]),
        ]:
            with fails():
                function(builder, *arguments)
        assert (pointer(builder), node_count(graph)) == (0, before)
    assert (value(api.AddRNNBuilderInput(builder, good)), pointer(builder)) == (expected[1], 1)


@each_kind
def test_unbatched_states_and_inputs_broadcast(builder, graph):
    h_0, data = initial(builder, graph), numbers(3, 12)

    def two_steps(x):
        api.AddRNNBuilderInput(start(builder, graph, h_0), x)
        return api.AddRNNBuilderInput(builder, sample(graph, 9))

    members = [value(two_steps(tensor_input(graph, data[at : at + 4], 4))) for at in (0, 4, 8)]
    together = two_steps(tensor_input(graph, data, 4, batch=3))
    assert dim_text(together) == "{4X3}"
    close(value(together), np.ravel(members))
    with fails():
        api.AddRNNBuilderInput(builder, sample(graph, 0, batch=2))
    assert pointer(builder) == 1


@each_kind
def test_input_may_be_a_one_column_matrix(builder, graph):
    column = api.ApplyReshape(sample(graph, 0), dim(4, 1))
    close(value(api.AddRNNBuilderInput(start(builder, graph), column)), value(run(start(builder, graph), graph)[0]))


@each_kind
def test_update_false_keeps_gradients_from_the_weights_only(builder, graph, model):
    x = variable(graph, numbers(7))
    for update in (False, True):
        api.AddRNNBuilderInput(start(builder, graph, update=update), x)
        backward(graph, *run(builder, graph))
        assert any(gradient(x))
        assert (norm_of(model) > 0) == update


@each_kind
def test_weights_are_read_at_evaluation(builder, graph, model):
    trainer, outputs = api.CreateSimpleSGDTrainer(model, 0.1), run(start(builder, graph), graph)
    backward(graph, *outputs)
    before = values(outputs)
    api.UpdateTrainer(trainer)
    assert values(outputs) == before
    api.InvalidateComputationGraph(graph)
    assert before != values(outputs) == values(run(start(builder, graph), graph))


def test_layer_norm_without_a_state_differs_from_a_zero_state(graph, model):
    builder, zeros = make("normed", model), [api.ApplyZeros(graph, dim(4))] * 4
    # One update moves the recurrent term's shift away from zero.
    backward(graph, *run(start(builder, graph), graph))
    api.UpdateTrainer(api.CreateSimpleSGDTrainer(model, 1))
    without, with_zeros = (value(run(start(builder, graph, h_0), graph, 1)[0]) for h_0 in ([], zeros))
    assert np.isfinite(with_zeros).all() and not np.allclose(without, with_zeros, atol=1e-3)


def test_fast_lstm_never_uses_its_cell_weights(graph, model):
    backward(graph, *run(start(make("fast", model, 1), graph), graph))
    assert [record.dim for record in records_of(model) if not any(record.gradients or [])] == ["{4,1}"] * 2


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "normed"])
def test_collection_holds_the_builders_parameters_only(kind, model):
    builder = make(kind, model)
    own = names_of(model)
    make(kind, model)
    assert names_of(api.GetRNNBuilderParameterCollection(builder)) == own


def test_layer_norm_parameters_are_outside_the_builders_collection(model):
    builder = make("normed", model, 1, 3, 3)
    assert (count_of(api.GetRNNBuilderParameterCollection(builder)), count_of(model)) == (84, 138)


@pytest.mark.parametrize("kind", KINDS)
def test_builder_without_layers_is_an_error_and_adds_nothing(kind, model):
    with fails():
        make(kind, model, layers=0)
    untouched = api.CreateParameterCollection()
    make(kind, model)
    make(kind, untouched)
    assert names_of(model) == names_of(untouched)


@each_kind
def test_tree_calls_on_a_sequence_builder_are_errors(builder, graph):
    with fails():
        api.AddTreeLSTMBuilderInput(start(builder, graph), 0, [], sample(graph, 0))
    with fails():
        api.SetTreeLSTMBuilderNumElements(builder, 3)


@each_kind
def test_copy_refuses_any_difference_of_kind_or_shape(kind, builder, model):
    elsewhere, before = api.CreateParameterCollection(), records_of(model)
    sources = [make(other, elsewhere) for other in KINDS if other != kind]
    sources += [make(kind, elsewhere, *sizes) for sizes in [(1, 4, 4), (3, 4, 4), (2, 3, 4), (2, 4, 3)]]
    for source in sources:
        with fails():
            api.CopyRNNBuilderParameters(builder, source)
    api.CopyRNNBuilderParameters(builder, builder)
    assert records_of(model) == before


@each_kind
def test_copy_takes_values_and_shares_nothing(kind, builder, graph, model):
    elsewhere = api.CreateParameterCollection()
    source = make(kind, elsewhere)
    # An update makes biases and gains differ from their initial values too.
    backward(graph, *run(start(source, graph), graph))
    api.UpdateTrainer(api.CreateSimpleSGDTrainer(elsewhere, 0.1))
    expected = records_of(elsewhere)
    api.CopyRNNBuilderParameters(builder, source)
    assert records_of(model) == expected
    graph = api.CreateComputationGraph()
    outputs = run(start(builder, graph), graph)
    backward(graph, *outputs)
    assert norm_of(model) > 0
    assert values(outputs) == values(run(start(source, graph), graph))
    api.UpdateTrainer(api.CreateSimpleSGDTrainer(model, 0.1))
    assert records_of(elsewhere) == expected


@each_kind
def test_copy_takes_effect_at_the_next_graph_reset(kind, builder, graph, model):
    source, x = make(kind, model), sample(graph, 0)
    before = value(api.AddRNNBuilderInput(start(builder, graph), x))
    api.CopyRNNBuilderParameters(builder, source)
    assert value(api.AddRNNBuilderInputToState(builder, -1, x)) == before
    assert value(api.AddRNNBuilderInput(start(builder, graph), x)) != before


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "lags"])
def test_auxiliary_input_needs_a_simple_rnn_with_lags(builder, graph):
    with fails():
        api.AddSimpleRNNBuilderAuxiliaryInput(start(builder, graph), *samples(graph, 2))
    assert pointer(builder) == -1


def test_auxiliary_step_is_a_normal_step_from_the_current_state(graph, model):
    builder, zeros = make("lags", model), api.ApplyZeros(graph, dim(4))
    with fails():
        api.AddSimpleRNNBuilderAuxiliaryInput(builder, zeros, zeros)
    expected = values(run(start(builder, graph), graph, 2))
    api.AddSimpleRNNBuilderAuxiliaryInput(start(builder, graph), sample(graph, 0), zeros)
    assert pointer(builder) == 0
    api.AddRNNBuilderInput(builder, sample(graph, 1))
    close(last(builder), expected[1])
    api.RewindRNNBuilderOneStep(builder)
    with fails():
        api.AddSimpleRNNBuilderAuxiliaryInput(builder, zeros, sample(graph, 0, rows=3))
    close(value(api.AddSimpleRNNBuilderAuxiliaryInput(builder, sample(graph, 1), zeros)), expected[1])
    assert parents(builder, 3) == [-1, 0, 0]
