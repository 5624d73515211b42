"""Ownership: misused handles are errors, and a handle keeps alive what it needs."""

import itertools
import random
import sys

import pytest
from binding import api, dim, parameter, value, vector
from builders import make, run, start, values
from support import add_gradient, count_of, entries_of, fails, floats, in_fresh_process, subcollection, table, values_of


@pytest.fixture
def owned(graph, model, path):
    """For each type that the caller deletes: a handle, and a harmless use of a handle."""
    x, lookup, weights = vector(graph, [1]), table(model, [[1]]), parameter(model, [1])
    path.with_suffix(".in").write_text("#Parameter# /w {1} 17 ZERO_GRAD\n+1.00000000e+00 \n")
    return {
        "DynetParams": (api.CreateDynetParams(), lambda it: api.SetDynetParamsRandomSeed(it, 1)),
        "Dim": (dim(2), api.GetDimRows),
        "Tensor": (api.GetLookupParameterValues(lookup)[0], floats),
        "ParameterInit": (
            api.CreateParameterInitConst(1),
            lambda it: api.AddParametersToParameterCollection(model, dim(1), it, None, None),
        ),
        "Parameter": (parameter(model, [1]), api.GetParameterDim),
        "LookupParameter": (table(model, [[1]]), api.GetLookupParameterDim),
        "ParameterCollection": (api.CreateParameterCollection(), count_of),
        "TextFileSaver": (api.CreateTextFileSaver(path, False), lambda it: api.SaveParameter(it, weights, None)),
        "TextFileLoader": (
            api.CreateTextFileLoader(path.with_suffix(".in")),
            lambda it: api.PopulateParameter(it, weights, "/w"),
        ),
        "ComputationGraph": (api.CreateComputationGraph(), api.ClearComputationGraph),
        "Expression": (x, value),
        "Trainer": (api.CreateSimpleSGDTrainer(model, 0.1), api.UpdateTrainer),
        "RNNBuilder": (make("gru", model), api.GetRNNBuilderStatePointer),
        "SoftmaxBuilder": (
            api.CreateStandardSoftmaxBuilder(2, 2, model, True),
            lambda it: api.ResetSoftmaxBuilderGraph(it, graph, True),
        ),
    }


def delete(kind, handle):
    getattr(api, f"Delete{kind}")(handle)


def test_use_after_delete_and_double_delete_are_errors(owned):
    for kind, (handle, use) in owned.items():
        use(handle)
        delete(kind, handle)
        with fails():
            use(handle)
        with fails():
            delete(kind, handle)


def test_deleting_null_is_an_error(owned):
    for kind in owned:
        with fails():
            delete(kind, None)


def test_handle_of_the_wrong_type_is_an_error_and_stays_usable(owned):
    for (kind, (_, use)), (_, (other, own_use)) in itertools.permutations(owned.items(), 2):
        with fails():
            use(other)
        with fails():
            delete(kind, other)
        own_use(other)


def test_deleted_handle_does_not_come_back_as_a_later_one():
    gone = dim(1)
    api.DeleteDim(gone)
    for _ in range(300):
        later = dim(2)
        with fails():
            api.GetDimRows(gone)
        api.DeleteDim(later)


def test_borrowed_handles_cannot_be_deleted(graph, model):
    weights = parameter(model, [3])
    x = api.ApplySquare(api.ApplyParameter(graph, weights))
    tensors = [api.ForwardExprOnComputationGraph(graph, x), api.GetExpressionValue(x)]
    api.BackwardExprOnComputationGraph(graph, x)
    tensors += [api.GetExpressionGradient(x), api.GetParameterValues(weights), api.GetParameterGradients(weights)]
    softmax = api.CreateStandardSoftmaxBuilder(2, 3, model, True)
    borrowed = [
        *[("Tensor", tensor, floats, [number]) for tensor, number in zip(tensors, [9, 9, 1, 3, 6], strict=True)],
        ("Dim", api.GetExpressionDim(x), api.GetDimRows, 1),
        ("ParameterCollection", api.GetRNNBuilderParameterCollection(make("simple", model, 1)), count_of, 36),
        ("ParameterCollection", api.GetSoftmaxBuilderParameterCollection(softmax), count_of, 9),
    ]
    for kind, handle, use, expected in borrowed:
        with fails():
            delete(kind, handle)
        assert use(handle) == expected


def test_borrowed_dim_cannot_be_changed_and_borrowed_collection_ends_with_its_builder(graph, model):
    with fails():
        api.ResizeDim(api.GetExpressionDim(vector(graph, [1])), 3)
    builder = make("gru", model)
    borrowed = api.GetRNNBuilderParameterCollection(builder)
    api.DeleteRNNBuilder(builder)
    with fails():
        count_of(borrowed)


def test_parameters_outlive_their_collection(graph, model):
    weights, lookup = parameter(model, [1, 2]), table(model, [[3], [4]])
    api.DeleteParameterCollection(model)
    assert (values_of(weights), value(api.ApplyParameter(graph, weights))) == ([1, 2], [1, 2])
    assert (entries_of(lookup), value(api.ApplyLookupOne(graph, lookup, 1))) == ([[3], [4]], [4])


def test_views_and_nodes_outlive_the_handles_they_came_from(graph, model):
    weights, lookup = parameter(model, [1, 2]), table(model, [[3], [4]])
    view, entries = api.GetParameterValues(weights), api.GetLookupParameterValues(lookup)
    x = api.ApplyParameter(graph, weights)
    y = api.ApplySquare(x)
    api.DeleteExpression(x)
    api.DeleteParameter(weights)
    api.DeleteLookupParameter(lookup)
    # The collection still holds the parameter, and the view lasts as long as the parameter does.
    assert (floats(view), count_of(model)) == ([1, 2], 4)
    api.DeleteParameterCollection(model)
    assert (value(y), floats(entries[1])) == ([1, 4], [4])


def test_borrowed_tensor_outlives_the_expression_handle(graph):
    x = vector(graph, [1, 2])
    tensor, shape = api.GetExpressionValue(x), api.GetExpressionDim(x)
    api.DeleteExpression(x)
    assert (floats(tensor), api.GetDimRows(shape)) == ([1, 2], 2)


def test_trainer_and_builder_outlive_their_collection(graph, model):
    weights, builder = parameter(model, [1]), make("gru", model)
    trainer, expected = api.CreateSimpleSGDTrainer(model, 0.5), values(run(start(builder, graph), graph))
    api.DeleteParameterCollection(model)
    add_gradient(weights, [1])
    api.UpdateTrainer(trainer)
    assert values_of(weights) == [0.5]
    outputs = run(start(builder, graph), graph)
    api.DeleteRNNBuilder(builder)
    assert values(outputs) == expected


@pytest.mark.parametrize("seed", range(20))
def test_handles_are_deleted_in_any_order(seed, graph, model):
    part = subcollection(model)
    weights, lookup = parameter(part, [1, 2, 3, 4], 1, 4), table(part, [[1]])
    builder, softmax = (
        start(make("vanilla", part), graph),
        api.CreateStandardSoftmaxBuilderFromParameters(weights, None),
    )
    api.ResetSoftmaxBuilderGraph(softmax, graph, True)
    loss = api.ApplySoftmaxBuilderNegLogSoftmaxOne(softmax, run(builder, graph)[-1], 0)
    api.BackwardExprOnComputationGraph(graph, loss)
    alive = [
        ("ParameterCollection", model, count_of),
        ("ParameterCollection", part, count_of),
        ("Parameter", weights, values_of),
        ("LookupParameter", lookup, entries_of),
        ("Tensor", api.GetLookupParameterValues(lookup)[0], floats),
        ("RNNBuilder", builder, api.GetRNNBuilderParameterCollection),
        ("SoftmaxBuilder", softmax, api.GetSoftmaxBuilderParameterCollection),
        ("Trainer", api.CreateMomentumSGDTrainer(model, 0.1, 0.9), api.UpdateTrainer),
        ("ComputationGraph", graph, api.InvalidateComputationGraph),
        ("Expression", loss, lambda _: None),
    ]
    random.Random(seed).shuffle(alive)
    while alive:
        delete(*alive.pop()[:2])
        for _, handle, use in alive:
            use(handle)


@pytest.mark.skipif(sys.platform != "linux", reason="the address-space limit is enforced on Linux only")
def test_deleting_a_collection_frees_its_memory():
    in_fresh_process("""
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
        ones = api.CreateParameterInitConst(1)
        for _ in range(300):
            model = api.CreateParameterCollection()
            weights = api.AddParametersToParameterCollection(model, dim(1000, 1000), ones, None, None)
            api.GetParameterValues(weights)
            api.DeleteParameter(weights)
            api.DeleteParameterCollection(model)
    """)
