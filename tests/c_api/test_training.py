"""Trainers: what an update covers, clipping, weight decay and trainer state. The rules themselves have golden data."""

import math

import pytest
from binding import api, parameter, value
from support import (
    add_entry_gradient,
    add_gradient,
    backward,
    close,
    entries_of,
    fails,
    gradients_of,
    norm_of,
    subcollection,
    table,
    values_of,
)

ARGUMENTS = {
    "SimpleSGD": [0.25],
    "CyclicalSGD": [0.25, 0.5, 2, 1],
    "MomentumSGD": [0.25, 0.5],
    "Adagrad": [0.25, 1e-20],
    "Adadelta": [1e-6, 0.95],
    "RMSProp": [0.25, 1e-20, 0.95],
    "Adam": [0.25, 0.9, 0.999, 1e-8],
    "Amsgrad": [0.25, 0.9, 0.999, 1e-8],
}
each_trainer = pytest.mark.parametrize("kind", ARGUMENTS)


def create(kind, model):
    return getattr(api, f"Create{kind}Trainer")(model, *ARGUMENTS[kind])


def step(trainer, weights, *gradients):
    add_gradient(weights, gradients)
    api.UpdateTrainer(trainer)
    return values_of(weights)


@each_trainer
def test_rate_and_threshold_getters(kind, model):
    trainer = create(kind, model)
    assert api.GetTrainerLearningRate(trainer) == (1 if kind == "Adadelta" else 0.25)
    assert api.GetTrainerClipThreshold(trainer) == 5
    for threshold, expected in [(2, 2), (0, 0), (3, 3), (-1, 0)]:
        api.SetTrainerClipThreshold(trainer, threshold)
        assert api.GetTrainerClipThreshold(trainer) == expected
    api.RestartTrainerWithLearningRate(trainer, 0.125)
    assert api.GetTrainerLearningRate(trainer) == 0.125


@each_trainer
def test_update_covers_later_parameters_and_descendants_only(kind, model):
    part = subcollection(model)
    trainer, outside = create(kind, part), parameter(model, [1])
    api.UpdateTrainer(trainer)
    inside = parameter(subcollection(part), [1])
    add_gradient(outside, [1000])
    assert step(trainer, inside, 1)[0] < 0.999
    assert (gradients_of(inside), values_of(outside), gradients_of(outside)) == ([0], [1], [1000])


@each_trainer
def test_parameters_marked_not_updated_are_skipped(kind, model):
    weights, lookup, trainer = parameter(model, [1]), table(model, [[1]]), create(kind, model)
    for updated in (False, True):
        api.SetParameterUpdated(weights, updated)
        api.SetLookupParameterUpdated(lookup, updated)
        add_entry_gradient(lookup, 0)
        assert [*step(trainer, weights, 1), *entries_of(lookup)[0]].count(1) == (0 if updated else 2)
        assert norm_of(model) == 0


def test_dense_parameters_move_without_a_gradient_and_untouched_entries_keep_their_momentum(model):
    weights, lookup, trainer = parameter(model, [0]), table(model, [[0]]), create("MomentumSGD", model)
    add_entry_gradient(lookup, 0)
    step(trainer, weights, 1)
    api.UpdateTrainer(trainer)
    assert (values_of(weights), entries_of(lookup)) == ([-0.375], [[-0.25]])
    add_entry_gradient(lookup, 0, 0)
    api.UpdateTrainer(trainer)
    assert entries_of(lookup) == [[-0.375]]


@pytest.mark.parametrize(
    ("before", "touched"),
    [
        (lambda graph, lookup: api.ApplyLookupOne(graph, lookup, 1), [1]),
        (lambda graph, lookup: api.ApplyLookup(graph, lookup, [2, 0, 2]), [0, 2]),
        (lambda graph, lookup: api.ApplyLookupParameter(graph, lookup), [0, 1, 2]),
        (lambda graph, lookup: api.ApplyConstLookupOne(graph, lookup, 1), []),
        (lambda graph, lookup: api.ApplyConstLookupParameter(graph, lookup), []),
    ],
    ids=["one", "batch", "table", "const", "const-table"],
)
def test_any_lookup_up_to_the_loss_touches_its_entries(before, touched, graph, model):
    lookup, trainer = table(model, [[0]] * 3), create("MomentumSGD", model)
    backward(graph, api.ApplyLookupParameter(graph, lookup))
    api.UpdateTrainer(trainer)
    api.ClearComputationGraph(graph)
    before(graph, lookup)
    loss = api.ApplyParameter(graph, parameter(model, [1]))
    value(api.ApplyLookupParameter(graph, lookup))
    api.BackwardExprOnComputationGraph(graph, loss)
    api.UpdateTrainer(trainer)
    assert entries_of(lookup) == [[-0.375 if index in touched else -0.25] for index in range(3)]


@pytest.mark.parametrize(("threshold", "scale"), [(None, 0.5), (1, 0.1), (10, 1), (0, 1)])
def test_clipping_uses_the_norm_of_all_gradients_together(threshold, scale, model):
    weights, lookup = parameter(model, [0]), table(subcollection(model), [[0]])
    trainer = api.CreateSimpleSGDTrainer(model, 1)
    if threshold is not None:
        api.SetTrainerClipThreshold(trainer, threshold)
    add_entry_gradient(lookup, 0, 8)
    close(step(trainer, weights, 6) + entries_of(lookup)[0], [-6 * scale, -8 * scale])


def test_frozen_gradients_are_cleared_and_stay_out_of_the_clipping_norm(model):
    weights, frozen, trainer = parameter(model, [1]), parameter(model, [1]), api.CreateSimpleSGDTrainer(model, 0.1)
    api.SetParameterUpdated(frozen, False)
    for _ in range(20):
        add_gradient(frozen, [100])
        step(trainer, weights, 1)
    close(values_of(weights) + values_of(frozen) + gradients_of(frozen), [-1, 1, 0])


@pytest.mark.parametrize("bad", [math.inf, math.nan])
@pytest.mark.parametrize("is_table", [False, True])
def test_bad_gradient_fails_one_update_and_is_named(is_table, bad, model):
    api.SetParameterCollectionWeightDecayLambda(model, 0.5)
    healthy, weights, lookup = parameter(model, [1]), parameter(model, [1], name="dense"), table(model, [[1]], "sparse")
    trainer = create("Adam", model)
    add_entry_gradient(lookup, 0, bad) if is_table else add_gradient(weights, [bad])
    with fails("/sparse" if is_table else "/dense"):
        api.UpdateTrainer(trainer)
    assert values_of(healthy) == values_of(weights) == entries_of(lookup)[0] == [1]
    # Adam's first step has the size of its rate, so the failed one was not counted.
    close(step(trainer, healthy, 1) + values_of(weights) + entries_of(lookup)[0], [0.375, 0.5, 0.5])


def test_gradients_are_not_checked_with_clipping_off(model):
    weights, trainer = parameter(model, [1]), create("SimpleSGD", model)
    api.SetTrainerClipThreshold(trainer, 0)
    assert step(trainer, weights, math.inf) == [-math.inf]


def test_every_reader_shows_decayed_values_even_of_untouched_entries(graph, model):
    api.SetParameterCollectionWeightDecayLambda(model, 0.5)
    weights, lookup, trainer = parameter(model, [1]), table(model, [[1]]), create("SimpleSGD", model)
    for updates in range(1, 6):
        api.UpdateTrainer(trainer)
        nodes = [api.ApplyParameter(graph, weights), api.ApplyConstParameter(graph, weights)]
        nodes += [api.ApplyLookupOne(graph, lookup, 0), api.ApplyLookupParameter(graph, lookup)]
        assert [values_of(weights), *entries_of(lookup), *map(value, nodes)] == [[0.5**updates]] * 6


def test_values_set_after_some_decay_are_effective_values(model):
    api.SetParameterCollectionWeightDecayLambda(model, 0.5)
    lookup, trainer = table(model, [[1], [1]]), create("SimpleSGD", model)
    api.UpdateTrainer(trainer)
    late = parameter(model, [4])
    api.InitializeLookupParameter(lookup, 0, [4])
    assert (values_of(late), entries_of(lookup)) == ([4], [[4], [0.5]])
    assert (step(trainer, late, 4), entries_of(lookup)) == ([1.5], [[2], [0.25]])


@pytest.mark.parametrize("inherited", [True, False])
def test_trainer_on_a_subcollection_decays_it_at_every_update(inherited, model):
    api.SetParameterCollectionWeightDecayLambda(model, 0.5 if inherited else 0)
    part = subcollection(model)
    if not inherited:
        api.SetParameterCollectionWeightDecayLambda(part, 0.5)
    weights, outside, trainer = parameter(part, [1]), parameter(model, [1]), create("SimpleSGD", part)
    assert [step(trainer, weights, 0) for _ in range(3)] == [[0.5], [0.25], [0.125]]
    assert values_of(outside) == [1]


def test_decay_set_on_the_root_reaches_existing_descendants_through_its_trainer(model):
    weights = parameter(subcollection(model), [1])
    api.SetParameterCollectionWeightDecayLambda(model, 0.5)
    assert step(create("SimpleSGD", model), weights, 0) == [0.5]


def test_frozen_parameters_do_not_decay(model):
    api.SetParameterCollectionWeightDecayLambda(model, 0.5)
    weights, lookup, trainer = parameter(model, [1]), table(model, [[1]]), create("SimpleSGD", model)
    api.SetParameterUpdated(weights, False)
    api.SetLookupParameterUpdated(lookup, False)
    for _ in range(4):
        assert step(trainer, weights, 0) == entries_of(lookup)[0] == [1]


def test_restart_with_a_rate_zeroes_the_accumulators(model):
    weights, trainer = parameter(model, [0]), create("MomentumSGD", model)
    step(trainer, weights, 1)
    api.RestartTrainerWithLearningRate(trainer, 1)
    assert step(trainer, weights, 1) == [-1.25]


def test_restart_keeps_adams_step_count(model):
    weights, trainer = parameter(model, [0]), create("Adam", model)
    step(trainer, weights, 1)
    api.RestartTrainer(trainer)
    second = 0.25 * math.sqrt(1 - 0.999**2) / (1 - 0.9**2) * 0.1 / math.sqrt(0.001)
    close(step(trainer, weights, 1), [-0.25 - second], 1e-4)


def test_cyclical_rate_starts_twice_at_its_minimum_and_survives_a_restart(model):
    trainer, rates = create("CyclicalSGD", model), []
    for _ in range(7):
        rates.append(api.GetTrainerLearningRate(trainer))
        api.UpdateTrainer(trainer)
        api.RestartTrainer(trainer)
    close(rates, [0.25, 0.25, 0.375, 0.5, 0.375, 0.25, 0.375])


def test_adadelta_ignores_its_rate():
    def after_one_step(rate):
        model = api.CreateParameterCollection()
        trainer = create("Adadelta", model)
        api.RestartTrainerWithLearningRate(trainer, rate)
        return step(trainer, parameter(model, [0]), 1)

    assert after_one_step(1) == after_one_step(7)


def test_two_trainers_keep_separate_accumulators(model):
    weights, first, second = parameter(model, [0]), create("MomentumSGD", model), create("MomentumSGD", model)
    assert [step(trainer, weights, 1) for trainer in (first, second, first)] == [[-0.25], [-0.5], [-0.875]]


def test_status_counts_since_the_last_print(model, capfd):
    weights, trainer = parameter(model, [0]), api.CreateSimpleSGDTrainer(model, 0.1)
    for gradients, expected in [
        ([1], "clips=0 updates=1"),
        ([9, 1, 9], "clips=2 updates=3"),
        ([], "clips=0 updates=0"),
    ]:
        for number in gradients:
            step(trainer, weights, number)
        api.PrintTrainerStatus(trainer)
        assert capfd.readouterr() == ("", f"[lr=0.1 {expected}] ")
