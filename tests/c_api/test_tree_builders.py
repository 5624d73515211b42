"""Tree builders: ids, the call protocol, initial states and copying."""

import numpy as np
import pytest
from binding import api, dim_text, value
from builders import KINDS, TREES, make, pointer, run_tree, sample, samples, start, values
from support import backward, close, count_of, fails, norm_of, records_of

each_kind = pytest.mark.parametrize("kind", TREES)


@pytest.fixture
def builder(kind, model):
    return make(kind, model)


def add(builder, graph, node, children=()):
    return api.AddTreeLSTMBuilderInput(builder, node, children, sample(graph, 0))


def assert_takes_ids_in_any_order(builder, graph):
    expected = values(run_tree(start(builder, graph), graph))
    api.SetTreeLSTMBuilderNumElements(start(builder, graph), 3)
    assert values(run_tree(builder, graph, (2, 0, 1))) == expected


def test_nary_takes_ids_in_any_order(graph, model):
    assert_takes_ids_in_any_order(make("nary", model), graph)


def test_unidirectional_takes_ids_in_any_order(graph, model):
    assert_takes_ids_in_any_order(make("uni", model), graph)


def test_bidirectional_takes_ids_in_any_order(graph, model):
    assert_takes_ids_in_any_order(make("bi", model), graph)


@each_kind
@pytest.mark.parametrize("is_sized", [False, True])
def test_child_that_was_never_added_is_an_error(is_sized, builder, graph):
    start(builder, graph)
    if is_sized:
        api.SetTreeLSTMBuilderNumElements(builder, 3)
    add(builder, graph, 0)
    for child in (1, 2, 50, -1):
        with fails():
            add(builder, graph, 1, [0, child])
    add(builder, graph, 1, [0])


@each_kind
def test_ids_run_in_order_unless_a_count_is_set(builder, graph):
    start(builder, graph)
    for node in (5, 1, -1):
        with fails():
            add(builder, graph, node)
    add(builder, graph, 0)
    with fails():
        add(builder, graph, 0)


@each_kind
def test_ids_stay_below_the_count_which_lasts_for_one_tree(builder, graph):
    with fails():
        api.SetTreeLSTMBuilderNumElements(start(builder, graph), -1)
    api.SetTreeLSTMBuilderNumElements(builder, 3)
    for node in (3, -1):
        with fails():
            add(builder, graph, node)
    add(builder, graph, 2)
    api.StartRNNBuilderNewSequence(builder, [])
    for node, children in [(2, []), (0, [2])]:
        with fails():
            add(builder, graph, node, children)
    add(builder, graph, 0)


@each_kind
def test_leaf_accepts_null_children(builder, graph):
    assert value(add(start(builder, graph), graph, 0, None)) == value(add(builder, graph, 1, []))


@each_kind
def test_nodes_need_a_graph_reset_and_then_a_start(builder, graph):
    with fails():
        add(builder, graph, 0)
    api.ResetRNNBuilderGraph(builder, graph, True)
    with fails():
        add(builder, graph, 0)
    add(start(builder, graph), graph, 0)
    api.ClearComputationGraph(graph)
    with fails():
        add(builder, graph, 1, [0])


def test_nary_treats_h_0_as_a_leafs_only_child(graph, model):
    builder, (c, h, x) = make("nary", model, 1), samples(graph, 3)
    output = api.AddTreeLSTMBuilderInput(start(builder, graph, [c, h]), 0, [], x)
    # Slot 0 of each table is its first 16 numbers, and biases start at zero.
    matrices = [np.reshape(record.values[:16], (4, 4)).T for record in records_of(model) if "," in record.dim]
    wi, wf, wo, wc, ui, vi, uf, vf, uo, vo, uc = matrices
    c, h, x = np.array(values([c, h, x]))
    gates = [wi @ x + ui @ h + vi @ c, wf @ x + uf @ h + vf @ c + 1, wo @ x + uo @ h + vo @ c]
    i, f, o = 1 / (1 + np.exp(-np.array(gates)))
    close(value(output), o * np.tanh(i * np.tanh(wc @ x + uc @ h) + f * c))


@each_kind
def test_h_0_of_the_wrong_length_or_size_is_an_error(kind, builder, graph):
    rows = 2 if kind == "bi" else 4
    for h_0 in (samples(graph, 2, rows), samples(graph, 4, 6 - rows)):
        with fails():
            start(builder, graph, h_0)
    run_tree(start(builder, graph, samples(graph, 4, rows)), graph)


@each_kind
def test_update_false_gives_no_gradients(builder, graph, model):
    backward(graph, *run_tree(start(builder, graph, update=False), graph))
    assert [record.gradients for record in records_of(model) if record.gradients] == []
    backward(graph, *run_tree(start(builder, graph), graph))
    assert norm_of(model) > 0


def test_nary_tables_are_updated_sparsely(graph, model):
    builder, trainer = make("nary", model, 1), api.CreateMomentumSGDTrainer(model, 0.1, 0.9)
    backward(graph, *run_tree(start(builder, graph), graph))
    api.UpdateTrainer(trainer)
    before = records_of(model)
    api.ClearComputationGraph(graph)
    add(start(builder, graph), graph, 0)
    backward(graph, add(builder, graph, 1, [0]))
    api.UpdateTrainer(trainer)
    for old, new in zip(before, records_of(model), strict=True):
        assert old.values[:16] != new.values[:16]
        assert old.values[16:] == new.values[16:]


def test_nary_copy_includes_the_tables(graph, model):
    elsewhere = api.CreateParameterCollection()
    builder, source = make("nary", model), make("nary", elsewhere)
    for other in (
        api.CreateNaryTreeLSTMBuilder(3, 2, 4, 4, api.CreateParameterCollection()),
        make("nary", elsewhere, 1),
    ):
        with fails():
            api.CopyRNNBuilderParameters(builder, other)
    api.CopyRNNBuilderParameters(builder, source)
    outputs = run_tree(start(builder, graph), graph)
    backward(graph, *outputs)
    assert norm_of(elsewhere) == 0
    assert values(outputs) == values(run_tree(start(source, graph), graph))


@pytest.mark.parametrize("kind", ["uni", "bi"])
def test_other_trees_cannot_be_copied_into(builder, model):
    for other in KINDS:
        with fails():
            api.CopyRNNBuilderParameters(builder, make(other, model))


@pytest.mark.parametrize("kind", ["uni", "bi"])
def test_inner_nodes_need_equal_input_and_hidden_sizes(kind, graph, model):
    builder = start(make(kind, model, hidden=6), graph)
    assert dim_text(add(builder, graph, 0)) == "{6}"
    with fails("input.*hidden|hidden.*input"):
        add(builder, graph, 1, [0])
    add(builder, graph, 1)


def test_bidirectional_needs_an_even_hidden_size(model):
    with fails():
        make("bi", model, 1, 5, 5)
    assert count_of(model) == 0


def test_nary_needs_a_child_slot(model):
    with fails():
        api.CreateNaryTreeLSTMBuilder(0, 1, 4, 4, model)


@each_kind
def test_failed_node_leaves_its_id_free_and_the_graph_unchanged(builder, graph, node_count):
    api.AddTreeLSTMBuilderInput(start(builder, graph), 0, [], sample(graph, 0, batch=3))
    for bad in (sample(graph, 0, rows=5), sample(graph, 0, batch=2), sample(api.CreateComputationGraph(), 0)):
        before = node_count(graph)
        with fails():
            api.AddTreeLSTMBuilderInput(builder, 1, [0], bad)
        assert node_count(graph) == before
    assert dim_text(add(builder, graph, 1, [0])) == "{4X3}"


@each_kind
def test_sequence_calls_are_errors_and_the_pointer_stays_initial(builder, graph):
    run_tree(start(builder, graph), graph)
    x, pair = sample(graph, 0), samples(graph, 2)
    for function, *arguments in [
        (api.AddRNNBuilderInput, x),
        (api.AddRNNBuilderInputToState, -1, x),
        (api.SetRNNBuilderHiddenState, -1, pair),
        (api.SetRNNBuilderCellState, -1, pair),
        (api.GetRNNBuilderHiddenState, 0),
        (api.GetRNNBuilderCellState, -1),
        (api.GetRNNBuilderParentStatePointer, 0),
        (api.GetRNNBuilderLastOutput,),
        (api.GetRNNBuilderFinalHiddenState,),
        (api.GetRNNBuilderFinalCellState,),
        (api.GetRNNBuilderNumH0Components,),
        (api.RewindRNNBuilderOneStep,),
    ]:
        with fails():
            function(builder, *arguments)
    assert pointer(builder) == -1


def test_unidirectional_collection_is_the_inner_lstms(model):
    own = api.GetRNNBuilderParameterCollection(make("uni", model, 1))
    assert [record.name for record in records_of(own, "/k")] == ["/k/_0", "/k/_1", "/k/_2"]
