"""The standard softmax builder."""

import numpy as np
import pytest
from binding import api, dim_text, gradient, parameter, value, vector
from support import (
    backward,
    close,
    count_of,
    fails,
    gradients_of,
    names_of,
    norm_of,
    subcollection,
    table,
    tensor_input,
    variable,
)

USES = [
    lambda builder, rep: api.ApplySoftmaxBuilderNegLogSoftmaxOne(builder, rep, 0),
    lambda builder, rep: api.ApplySoftmaxBuilderNegLogSoftmax(builder, rep, [0]),
    api.SampleFromSoftmaxBuilder,
    api.GetSoftmaxBuilderFullLogDistribution,
    api.GetSoftmaxBuilderFullLogits,
]


@pytest.fixture
def builder(model):
    return api.CreateStandardSoftmaxBuilder(2, 3, model, True)


def reset(builder, graph, update=True):
    api.ResetSoftmaxBuilderGraph(builder, graph, update)
    return builder


def assert_unusable(builder, rep):
    for use in USES:
        with fails():
            use(builder, rep)


@pytest.mark.parametrize("bias", [None, [1, 0, -1]])
def test_builder_from_parameters_shares_them_and_creates_nothing(bias, graph, model):
    part = subcollection(model)
    weights = parameter(part, [1, 2, 3, 0, -1, 1], 3, 2)
    builder = reset(api.CreateStandardSoftmaxBuilderFromParameters(weights, bias and parameter(model, bias)), graph)
    assert names_of(api.GetSoftmaxBuilderParameterCollection(builder)) == ["/_0/_0", "/_0"][: 2 if bias else 1]
    parameter(model, [1])
    assert count_of(api.GetSoftmaxBuilderParameterCollection(builder)) == count_of(model)
    rep, logits = vector(graph, [1, 2]), np.add([1, 0, 5], bias or 0)
    logs = logits - np.log(np.exp(logits).sum())
    close(value(api.GetSoftmaxBuilderFullLogits(builder, rep)), logits)
    close(value(api.GetSoftmaxBuilderFullLogDistribution(builder, rep)), logs)
    loss = api.ApplySoftmaxBuilderNegLogSoftmaxOne(builder, rep, 1)
    close(value(loss), [-logs[1]])
    backward(graph, loss)
    close(gradients_of(weights), np.outer([1, 2], np.exp(logs) - [0, 1, 0]).ravel())


def test_bias_must_have_one_row_per_class(model):
    with fails():
        api.CreateStandardSoftmaxBuilderFromParameters(parameter(model, range(6), 3, 2), parameter(model, [1, 2]))


def test_collection_holds_the_builders_parameters_only(builder, model):
    second = api.CreateStandardSoftmaxBuilder(2, 3, model, False)
    own = [names_of(api.GetSoftmaxBuilderParameterCollection(each)) for each in (builder, second)]
    assert own == [["/standard-softmax-builder/_0", "/standard-softmax-builder/_1"], ["/standard-softmax-builder_1/_0"]]


def test_batched_loss_takes_one_valid_class_per_member(builder, graph, node_count):
    single, rep = vector(graph, [1, 2]), tensor_input(graph, [1, 2, 3, 4], 2, batch=2)
    assert dim_text(api.ApplySoftmaxBuilderNegLogSoftmax(reset(builder, graph), rep, [2, 0])) == "{1X2}"
    before = node_count(graph)
    for operand, classes in [(rep, []), (rep, [0]), (rep, [0, 1, 2]), (rep, [0, 3]), (single, [0, 1])]:
        with fails():
            api.ApplySoftmaxBuilderNegLogSoftmax(builder, operand, classes)
    for operand, index in [(single, 3), (rep, 0)]:
        with fails():
            api.ApplySoftmaxBuilderNegLogSoftmaxOne(builder, operand, index)
    with fails():
        api.SampleFromSoftmaxBuilder(builder, rep)
    assert node_count(graph) == before


def test_representation_of_the_wrong_size_or_graph_is_an_error(builder, graph):
    assert_unusable(reset(builder, graph), vector(graph, [1, 2, 3]))
    assert_unusable(builder, vector(api.CreateComputationGraph(), [1, 2]))


def test_update_false_keeps_gradients_from_the_weights_only(builder, graph, model):
    rep = variable(graph, [1, 2])
    for update in (False, True):
        backward(graph, api.ApplySoftmaxBuilderNegLogSoftmaxOne(reset(builder, graph, update), rep, 0))
        assert any(gradient(rep))
        assert (norm_of(model) > 0) == update


@pytest.mark.parametrize("shares", [[1 / 3] * 3, [0.1, 0.7, 0.2]])
def test_samples_follow_the_softmax_and_the_seed(shares, graph, model):
    builder = api.CreateStandardSoftmaxBuilderFromParameters(parameter(model, np.log(shares) + 100, 3, 1), None)
    rep = vector(graph, [1])
    drawn = [api.SampleFromSoftmaxBuilder(reset(builder, graph), rep) for _ in range(600)]
    close(np.bincount(drawn) / 600, shares, 0.05)
    api.ResetRng(1)
    assert [api.SampleFromSoftmaxBuilder(builder, rep) for _ in range(20)] == drawn[:20]


def test_sampling_evaluates_the_graph_and_keeps_its_cache(builder, graph, model):
    lookup = table(model, [[1, 2]])
    rep = api.ApplyLookupOne(graph, lookup, 0)
    for _ in range(2):
        api.SampleFromSoftmaxBuilder(reset(builder, graph), rep)
        api.InitializeLookupParameter(lookup, 0, [0, 0])
    assert value(rep) == [1, 2]


def test_builder_needs_a_reset_for_each_new_or_cleared_graph(builder, graph):
    assert_unusable(builder, vector(graph, [1, 2]))
    api.GetSoftmaxBuilderFullLogits(reset(builder, graph), vector(graph, [1, 2]))
    api.ClearComputationGraph(graph)
    rep = vector(graph, [1, 2])
    assert_unusable(builder, rep)
    for use in USES:
        use(reset(builder, graph), rep)


def test_builder_from_parameters_is_deleted_before_their_collection(model):
    builder = api.CreateStandardSoftmaxBuilderFromParameters(
        parameter(model, range(6), 3, 2), parameter(model, [0] * 3)
    )
    api.DeleteSoftmaxBuilder(builder)
    assert count_of(model) == 9
    api.DeleteParameterCollection(model)
