"""The expressions that have no operand (inputs, constants, parameters, lookups), and expression handles."""

import pytest
from binding import Failure, api, dim, dim_text, gradient, parameter, value, vector
from tensors import dim_of, scene

SIX = [1, 2, 3, 4, 5, 6]


@pytest.fixture
def here():
    with scene() as made:
        yield made


def table(model):
    """Three entries of two values."""
    return api.AddLookupParametersToParameterCollection(
        model, 3, dim(2), api.CreateParameterInitFromVector(SIX), None, None
    )


@pytest.mark.parametrize("text", ["{6}", "{6,1}", "{2,3}", "{1X6}", "{3X2}", "{1,2,1X3}", "{1,1,1,1,1,2,3}"])
def test_sources_take_the_dim_that_they_are_given(here, text):
    graph, shape = here.graph, dim_of(text)
    for expression, expected in [
        (api.ApplyInput(graph, shape, SIX, None), SIX),
        (api.ApplyInput(graph, shape, SIX, api.GetGlobalDevice(None)), SIX),
        (api.ApplyInputSparse(graph, shape, [5, 1], [7, 8], -1, None), [-1, 8, -1, -1, -1, 7]),
        (api.ApplyInputSparse(graph, shape, [], [], 2, None), [2] * 6),
        (api.ApplyZeros(graph, shape), [0] * 6),
        (api.ApplyOnes(graph, shape), [1] * 6),
        (api.ApplyConstant(graph, shape, 2.5), [2.5] * 6),
    ]:
        assert (dim_text(expression), value(expression)) == (text, expected)


def test_scalars_and_one_hot_vectors(here):
    for expression, text, expected in [
        (api.ApplyInputScalar(here.graph, -1.5, None), "{1}", [-1.5]),
        (api.ApplyOneHot(here.graph, 3, [1], None), "{3}", [0, 1, 0]),
        (api.ApplyOneHot(here.graph, 3, [2, 0], None), "{3X2}", [0, 0, 1, 1, 0, 0]),
    ]:
        assert (dim_text(expression), value(expression)) == (text, expected)


@pytest.mark.parametrize(
    "source, reached", [(api.ApplyParameter, [2, 4, 6, 8, 10, 12]), (api.ApplyConstParameter, [0] * 6)]
)
def test_a_parameter_gets_a_gradient_unless_constant(here, source, reached):
    weights = parameter(here.model, SIX, 2, 3)
    expression = source(here.graph, weights)
    here.backward(api.ApplySquaredNorm(expression))
    assert (dim_text(expression), value(expression), gradient(expression)) == ("{2,3}", SIX, reached)
    assert api.EvaluateTensorAsArray(api.GetParameterGradients(weights)) == reached


@pytest.mark.parametrize(
    "trained, constant, arguments, text, expected, uses",
    [
        (api.ApplyLookupParameter, api.ApplyConstLookupParameter, [], "{2,3}", SIX, [1, 1, 1]),
        (api.ApplyLookupOne, api.ApplyConstLookupOne, [1], "{2}", [3, 4], [0, 1, 0]),
        (api.ApplyLookup, api.ApplyConstLookup, [[2]], "{2}", [5, 6], [0, 0, 1]),
        (api.ApplyLookup, api.ApplyConstLookup, [[2, 0, 2]], "{2X3}", [5, 6, 1, 2, 5, 6], [1, 0, 2]),
    ],
)
def test_lookups_train_the_entries_that_they_read_unless_constant(
    here, trained, constant, arguments, text, expected, uses
):
    entries = table(here.model)
    both = [source(here.graph, entries, *arguments) for source in (trained, constant)]
    assert [(dim_text(expression), value(expression)) for expression in both] == [(text, expected)] * 2
    here.backward(*[here.weighted_sum(expression, [1] * len(expected)) for expression in both])
    api.UpdateTrainer(api.CreateSimpleSGDTrainer(here.model, 0.5))
    found = [x for tensor in api.GetLookupParameterValues(entries) for x in api.EvaluateTensorAsArray(tensor)]
    assert found == [x - uses[i // 2] / 2 for i, x in enumerate(SIX)]


def test_a_lookup_has_the_dim_of_an_entry(here):
    entries = api.AddLookupParametersToParameterCollection(here.model, 4, dim(2, 3, 1), None, None, None)
    assert dim_text(api.ApplyLookupOne(here.graph, entries, 3)) == "{2,3,1}"
    assert dim_text(api.ApplyLookup(here.graph, entries, [3, 0])) == "{2,3,1X2}"
    assert dim_text(api.ApplyLookupParameter(here.graph, entries)) == "{2,3,1,4}"


def test_sources_refuse_wrong_counts_and_indices(here):
    entries = table(here.model)
    for source, *arguments in [
        (api.ApplyInput, dim(5), [1, 2], None),
        (api.ApplyInput, dim(5), SIX, None),
        (api.ApplyInput, dim(6, batch=2), SIX, None),
        (api.ApplyInputSparse, dim(3, batch=2), [6], [1], 0, None),
        (api.ApplyInputSparse, dim(3), [0, 1], [1], 0, None),
        (api.ApplyOneHot, 3, [3, 0], None),
        (api.ApplyLookupOne, entries, 3),
        (api.ApplyConstLookupOne, entries, 3),
        (api.ApplyLookup, entries, [0, 3]),
        (api.ApplyConstLookup, entries, [0, 2**32 - 1]),
        (api.ApplyParameter, api.CreateParameter()),
        (api.ApplyLookupParameter, api.CreateLookupParameter()),
    ]:
        with pytest.raises(Failure):
            source(here.graph, *arguments)
    assert value(vector(here.graph, SIX)) == SIX


def test_a_clone_outlives_the_handle_that_it_came_from(here):
    original = vector(here.graph, SIX)
    clone = api.CloneExpression(original)
    api.DeleteExpression(original)
    assert api.RepresentDimAsString(api.GetExpressionDim(clone)) == "{6}"
    assert api.EvaluateTensorAsArray(api.GetExpressionValue(clone)) == SIX


def test_a_placeholder_can_be_deleted_but_not_used():
    placeholder = api.CreateExpression()
    for use in (api.GetExpressionDim, api.GetExpressionValue, api.GetExpressionGradient, api.ApplyTanh):
        with pytest.raises(Failure):
            use(placeholder)
    api.DeleteExpression(placeholder)
