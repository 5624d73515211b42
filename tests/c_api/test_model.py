"""Parameters, lookup tables and collections."""

import math

import pytest
from binding import api, dim, dim_text, parameter, value
from builders import make
from support import (
    add_entry_gradient,
    add_gradient,
    close,
    count_of,
    entries_of,
    fails,
    floats,
    gradients_of,
    names_of,
    norm_of,
    records_of,
    subcollection,
    table,
    values_of,
)


def test_dims_are_owned_and_a_table_reports_one_entry(graph, model):
    weights = parameter(model, range(6), 2, 3)
    lookup = api.AddLookupParametersToParameterCollection(model, 5, dim(2, 3), None, None, None)
    entries = api.GetLookupParameterValues(lookup)
    tensors = [api.GetParameterValues(weights), api.GetParameterGradients(weights), *entries]
    for shape in (api.GetParameterDim(weights), api.GetLookupParameterDim(lookup), *map(api.GetTensorDim, tensors)):
        assert api.RepresentDimAsString(shape) == "{2,3}"
        api.DeleteDim(shape)
    assert (len(entries), dim_text(api.ApplyLookupParameter(graph, lookup))) == (5, "{2,3,5}")


def test_values_and_gradients_are_live_views(model):
    weights, lookup = parameter(model, [1, 2]), table(model, [[3], [4]])
    views = [api.GetParameterValues(weights), api.GetParameterGradients(weights), *api.GetLookupParameterValues(lookup)]
    assert list(map(floats, views)) == [[1, 2], [0, 0], [3], [4]]
    add_gradient(weights, [1, -1])
    add_entry_gradient(lookup, 1)
    assert floats(views[1]) == [1, -1]
    api.UpdateTrainer(api.CreateSimpleSGDTrainer(model, 0.5))
    assert list(map(floats, views)) == [[0.5, 2.5], [0, 0], [3], [3.5]]
    api.DeleteTensor(views[3])
    assert entries_of(lookup) == [[3], [3.5]]


def test_zeroing_clears_a_parameters_gradient_but_not_a_tables(model):
    weights, lookup = parameter(model, [1, 2]), table(model, [[3], [4]])
    add_gradient(weights, [1, 1])
    add_entry_gradient(lookup, 1, 2)
    api.FillParameterWithZeros(weights)
    api.FillLookupParameterWithZeros(lookup)
    assert values_of(weights) == gradients_of(weights) == [0, 0]
    assert [(record.values, record.gradients) for record in records_of(model)] == [([0, 0], None), ([0, 0], [0, 2])]


def test_initialize_lookup_parameter_sets_one_entry_and_checks_its_arguments(model):
    lookup = table(model, [[1, 2], [3, 4]])
    api.InitializeLookupParameter(lookup, 1, [5, 6])
    for index, values in [(2, [7, 8]), (0, [7]), (0, [7, 8, 9]), (0, None)]:
        with fails():
            api.InitializeLookupParameter(lookup, index, values)
    assert entries_of(lookup) == [[1, 2], [5, 6]]


@pytest.mark.parametrize("kind", ["Parameter", "LookupParameter"])
def test_updated_flag_takes_any_non_zero_as_true(kind, model):
    held = parameter(model, [1]) if kind == "Parameter" else table(model, [[1]])
    is_updated = getattr(api, f"Is{kind}Updated")
    assert is_updated(held) == 1
    for flag in (0, 256, 0, 2**31):
        getattr(api, f"Set{kind}Updated")(held, flag)
        assert is_updated(held) == bool(flag)


def test_placeholder_parameters_can_only_be_deleted(graph, path):
    weights, lookup, saver = api.CreateParameter(), api.CreateLookupParameter(), api.CreateTextFileSaver(path, False)
    calls = [
        (api.ApplyParameter, graph, weights),
        (api.ApplyConstParameter, graph, weights),
        (api.ApplyLookupParameter, graph, lookup),
        (api.ApplyLookupOne, graph, lookup, 0),
        (api.SetParameterUpdated, weights, True),
        (api.SetLookupParameterUpdated, lookup, True),
        (api.InitializeLookupParameter, lookup, 0, [1]),
        (api.SaveParameter, saver, weights, None),
        (api.SaveLookupParameter, saver, lookup, None),
        (api.CreateStandardSoftmaxBuilderFromParameters, weights, None),
        (api.GetParameterGradients, weights),
    ]
    for pattern in ("Get{}Dim", "Get{}Values", "Is{}Updated", "Fill{}WithZeros"):
        calls += [(getattr(api, pattern.format("Parameter")), weights)]
        calls += [(getattr(api, pattern.format("LookupParameter")), lookup)]
    for function, *arguments in calls:
        with fails():
            function(*arguments)
    api.DeleteParameter(weights)
    api.DeleteLookupParameter(lookup)


def test_dense_and_lookup_parameters_share_name_counters_and_subcollections_do_not(model):
    table(model, [[1]], "w")
    for name in (None, "w", "", "v", "w"):
        parameter(model, [1], name=name)
    for name in ("w", "w", None, ""):
        parameter(subcollection(model, name), [1])
    assert names_of(model) == "/_0 /w_1 /_1 /v /w_2 /w/_0 /w_1/_0 /_0/_0 /_1/_0 /w".split()


@pytest.mark.parametrize("name", ["a/b", "a_b", "_", "/"])
def test_names_with_a_slash_or_underscore_are_errors(name, model):
    with fails():
        parameter(model, [1], name=name)
    with fails():
        table(model, [[1]], name)
    with fails():
        subcollection(model, name)
    assert count_of(model) == 0


def test_second_builder_of_a_kind_gets_a_numbered_name(model):
    make("simple", model, 1)
    make("simple", model, 1)
    assert names_of(model) == [f"/simple-rnn-builder{suffix}/_{at}" for suffix in ("", "_1") for at in range(3)]


def test_count_norm_and_order_cover_descendants(model):
    child = subcollection(model, "a")
    grandchild = subcollection(child, "b")
    add_gradient(parameter(grandchild, [1, 1]), [3, 0])
    add_gradient(parameter(model, [1]), [12])
    add_entry_gradient(table(child, [[1], [1], [1]]), 2, 4)
    parameter(child, [1])
    assert [count_of(each) for each in (grandchild, child, model)] == [2, 6, 7]
    close([norm_of(each) for each in (grandchild, child, model)], [3, 5, 13])
    api.DeleteParameterCollection(child)
    parameter(grandchild, [1])
    assert names_of(model) == ["/a/b/_0", "/_0", "/a/_1", "/a/b/_1", "/a/_0"]


def test_empty_collection(model):
    assert (count_of(model), norm_of(model), names_of(model)) == (0, 0, [])
    api.UpdateTrainer(api.CreateSimpleSGDTrainer(model, 0.1))


def test_subcollection_takes_its_parents_decay_at_creation(model):
    early = subcollection(model)
    api.SetParameterCollectionWeightDecayLambda(model, 0.25)
    late, changed = subcollection(model), subcollection(model)
    api.SetParameterCollectionWeightDecayLambda(changed, 0.5)
    decays = [api.GetParameterCollectionWeightDecayLambda(each) for each in (model, early, late, changed)]
    assert decays == [0.25, 0, 0.25, 0.5]


@pytest.mark.parametrize("decay", [-0.1, math.nan])
def test_invalid_decay_is_an_error(decay, model):
    with fails():
        api.SetParameterCollectionWeightDecayLambda(model, decay)
    assert api.GetParameterCollectionWeightDecayLambda(model) == 0


def test_table_entries_are_slices_of_its_last_axis(graph, model):
    lookup = table(model, [[1, 2], [3, 4], [5, 6]])
    assert value(api.ApplyLookupParameter(graph, lookup)) == [1, 2, 3, 4, 5, 6]
    assert value(api.ApplyLookup(graph, lookup, [2, 0])) == [5, 6, 1, 2]
