"""Dropout and weight noise in builders. A mask is read off the zeros that it leaves in a gradient."""

import math

import numpy as np
import pytest
from binding import api, dim, gradient, value
from builders import KINDS, TREES, make, numbers, pointer, run, run_tree, sample, samples, start, values
from support import backward, close, fails, records_of, tensor_input, variable

WIDE = 32
# The name in a kind's own setters, and how many rates they take.
OWN = {
    "simple": ("SimpleRNN", 2),
    "coupled": ("CoupledLSTM", 3),
    "vanilla": ("VanillaLSTM", 2),
    "normed": ("VanillaLSTM", 2),
    "compact": ("CompactVanillaLSTM", 2),
}
each_with_masks = pytest.mark.parametrize("kind", OWN)


def set_rates(kind, builder, *rates):
    name, count = OWN[kind]
    getattr(api, f"Set{name}BuilderDropout")(builder, *[*rates, 0, 0][:count])


def draw_masks(kind, builder, batch):
    getattr(api, f"Set{OWN[kind][0]}BuilderDropoutMasks")(builder, batch)


def outputs_of(kind, builder, graph):
    return values((run_tree if kind in TREES else run)(start(builder, graph), graph))


def wide(kind, model, layers=1):
    return make(kind, model, layers, WIDE, WIDE)


def from_start(builder, x):
    return value(api.AddRNNBuilderInputToState(builder, -1, x))


def matrix(numbers):
    return np.reshape(numbers, (WIDE, -1)).T


def dropped_columns(record):
    return ~matrix(record.gradients).any(axis=0)


@pytest.mark.parametrize("kind", KINDS)
def test_common_setter_applies_dropout_to_every_kind_until_disabled(kind, graph, model):
    builder = make(kind, model)
    plain = outputs_of(kind, builder, graph)
    assert outputs_of(kind, builder, graph) == plain
    api.SetRNNBuilderDropout(builder, 0.9)
    assert not np.allclose(outputs_of(kind, builder, graph), plain)
    api.DisableRNNBuilderDropout(builder)
    assert outputs_of(kind, builder, graph) == plain


@pytest.mark.parametrize("kind", KINDS)
def test_rate_one_gives_all_zero_masks(kind, graph, model):
    builder = make(kind, model)
    api.SetRNNBuilderDropout(builder, 1)
    # Biases start at zero, so nothing is left once the inputs are dropped.
    assert outputs_of(kind, builder, graph) == [[0] * 4] * 3


@pytest.mark.parametrize("kind", KINDS)
def test_rates_outside_zero_to_one_are_errors_and_set_nothing(kind, graph, model):
    builder = make(kind, model)
    plain = outputs_of(kind, builder, graph)
    for rate in (-0.1, 1.1, math.nan):
        with fails():
            api.SetRNNBuilderDropout(builder, rate)
        for valid in range(OWN[kind][1] if kind in OWN else 0):
            with fails():
                set_rates(kind, builder, *[0.9] * valid, rate)
    assert outputs_of(kind, builder, graph) == plain


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "lags"])
def test_setters_of_another_kind_are_errors(kind, graph, model):
    builder = start(make(kind, model), graph)
    for other in [other for other in OWN if OWN[other] != OWN.get(kind)]:
        with fails():
            set_rates(other, builder, 0.5, 0.5)
        with fails():
            draw_masks(other, builder, 1)
    if kind != "compact":
        with fails():
            api.SetCompactVanillaLSTMBuilderWeightnoise(builder, 0.1)


@each_with_masks
@pytest.mark.parametrize("rates", [(0.5, 0), (0, 0.75), (0.25, 0.5)])
def test_masks_scale_the_input_and_the_previous_hidden_and_nothing_else(kind, rates, graph, model):
    builder = wide(kind, model)
    cells = samples(graph, api.GetRNNBuilderNumH0Components(builder) - 1, WIDE)
    x, h = variable(graph, numbers(1, WIDE)), variable(graph, numbers(2, WIDE))
    set_rates(kind, builder, *rates)
    output = api.AddRNNBuilderInput(start(builder, graph, [*cells, h]), x)
    backward(graph, api.ApplyCmult(output, sample(graph, 3, WIDE)))
    stored, masked = values(api.GetRNNBuilderFinalCellState(builder)), []
    for operand, rate in zip((x, h), rates, strict=True):
        kept = np.array(gradient(operand)) != 0
        assert abs(kept.mean() - (1 - rate)) <= (0.25 if rate else 0)
        masked.append(tensor_input(graph, value(operand) * kept / (1 - rate), WIDE))
    api.DisableRNNBuilderDropout(builder)
    close(value(api.AddRNNBuilderInput(start(builder, graph, [*cells, masked[1]]), masked[0])), value(output))
    close(values(api.GetRNNBuilderFinalCellState(builder)), stored)


@pytest.mark.parametrize("kind", [*OWN, "fast"])
def test_each_layer_keeps_its_own_masks_for_the_whole_sequence(kind, graph, model):
    builder = wide(kind, model, layers=2)
    api.SetRNNBuilderDropout(builder, 0.5)
    start(builder, graph)
    outputs = [api.AddRNNBuilderInput(builder, x) for x in samples(graph, 10, WIDE)]
    backward(graph, *outputs)
    matrices = [record for record in records_of(model) if record.dim.endswith(f",{WIDE}}}")]
    masks = {tuple(dropped_columns(record)) for record in matrices}
    # Fresh masks would leave hardly any column without a gradient after ten steps.
    assert all(6 <= sum(mask) <= 26 for mask in masks)
    assert len(masks) == (6 if kind == "coupled" else 4)


@each_with_masks
def test_masks_change_with_a_new_sequence_or_on_request(kind, graph, model):
    builder, x, seen = wide(kind, model), sample(graph, 0, WIDE), []
    set_rates(kind, builder, 0.5)
    start(builder, graph)
    redraws = [lambda: draw_masks(kind, builder, 1)] * 2 + [lambda: api.StartRNNBuilderNewSequence(builder, [])] * 2
    for redraw in redraws:
        redraw()
        assert from_start(builder, x) not in seen
        seen.append(from_start(builder, x))
        assert from_start(builder, x) == seen[-1]


@each_with_masks
def test_steps_still_share_their_masks_after_invalidation(kind, graph, model):
    builder, x = wide(kind, model), sample(graph, 0, WIDE)
    set_rates(kind, builder, 0.5)
    start(builder, graph)
    first, second = (api.AddRNNBuilderInputToState(builder, -1, x) for _ in range(2))
    before = value(second)
    api.InvalidateComputationGraph(graph)
    assert value(first) == value(second) != before


@each_with_masks
def test_masks_take_the_first_inputs_batch_unless_one_is_given_after_the_start(kind, graph, model):
    builder, triple = wide(kind, model), tensor_input(graph, numbers(0, WIDE) * 3, WIDE, batch=3)
    set_rates(kind, builder, 0.5)

    def distinct_members(x):
        return len(np.unique(np.round(np.reshape(from_start(builder, x), (3, WIDE)), 4), axis=0))

    draw_masks(kind, start(builder, graph), 1)
    assert distinct_members(triple) == 1
    api.StartRNNBuilderNewSequence(builder, [])
    assert distinct_members(triple) == 3
    api.StartRNNBuilderNewSequence(builder, [])
    from_start(builder, sample(graph, 0, WIDE))
    assert distinct_members(triple) == 1
    draw_masks(kind, builder, 3)
    assert distinct_members(triple) == 3
    draw_masks(kind, builder, 2)
    with fails():
        from_start(builder, triple)
    with fails():
        draw_masks(kind, builder, 0)


@pytest.mark.parametrize("restarts", [False, True])
@each_with_masks
def test_each_sequence_and_each_branch_keeps_its_batch(kind, restarts, graph, model):
    builder = make(kind, model)
    set_rates(kind, builder, 0.5, 0.5, 0.5)
    start(builder, graph)
    for batch in (4, 1, 3, 4):
        if restarts:
            api.StartRNNBuilderNewSequence(builder, [])
        x = sample(graph, 0, batch=batch)
        assert from_start(builder, x) == from_start(builder, x)
        assert len(value(api.AddRNNBuilderInput(builder, x))) == 4 * batch


@each_with_masks
def test_failed_first_input_does_not_fix_the_masks_batch(kind, graph, model):
    builder = make(kind, model)
    set_rates(kind, builder, 0.5, 0.5)
    with fails():
        api.AddRNNBuilderInput(start(builder, graph), sample(graph, 0, rows=5, batch=3))
    assert len(value(api.AddRNNBuilderInput(builder, sample(graph, 0, batch=2)))) == 8
    assert pointer(builder) == 0


@each_with_masks
def test_disabling_takes_effect_within_a_sequence(kind, graph, model):
    builder, x = wide(kind, model), sample(graph, 0, WIDE)
    plain = from_start(start(builder, graph), x)
    set_rates(kind, builder, 0.5, 0.5, 0.5)
    assert from_start(start(builder, graph), x) != plain
    api.DisableRNNBuilderDropout(builder)
    assert from_start(builder, x) == plain


def test_coupled_cell_mask_works_alone_and_only_inside_the_gates(graph, model):
    builder, (c, h, x) = wide("coupled", model), samples(graph, 3, WIDE)
    set_rates("coupled", builder, 0, 0, 0.5)
    output = api.AddRNNBuilderInput(start(builder, graph, [c, h]), x)
    backward(graph, output)
    records = records_of(model)
    wi, ui, vi, wo, uo, vo, wc, uc = (matrix(record.values) for record in records if "," in record.dim)
    mask, (c, h, x) = 2 * ~dropped_columns(records[2]), np.array(values([c, h, x]))
    assert set(mask) == {0, 2}
    i = 1 / (1 + np.exp(-(wi @ x + ui @ h + vi @ (mask * c))))
    cell = (1 - i) * c + i * np.tanh(wc @ x + uc @ h)
    o = 1 / (1 + np.exp(-(wo @ x + uo @ h + vo @ (mask * cell))))
    close(values(api.GetRNNBuilderFinalCellState(builder)), [cell, o * np.tanh(cell)])


def test_gru_draws_fresh_masks_for_its_input_and_its_returned_output(graph, model):
    builder, masks = wide("gru", model), set()
    api.SetRNNBuilderDropout(builder, 0.5)
    start(builder, graph)
    for seed in range(3):
        x = variable(graph, numbers(seed, WIDE))
        output = np.array(value(api.AddRNNBuilderInput(builder, x)))
        [stored] = api.GetRNNBuilderFinalHiddenState(builder)
        assert all(value(stored))
        close(output, 2 * (output != 0) * value(stored))
        backward(graph, stored)
        masks |= {tuple(output == 0), tuple(np.array(gradient(x)) == 0)}
    assert len(masks) == 6 and all(6 <= sum(mask) <= 26 for mask in masks)


def test_auxiliary_steps_use_no_dropout(graph, model):
    builder, operands = make("lags", model), samples(graph, 2)
    plain = value(api.AddSimpleRNNBuilderAuxiliaryInput(start(builder, graph), *operands))
    api.SetRNNBuilderDropout(builder, 0.9)
    assert value(api.AddSimpleRNNBuilderAuxiliaryInput(start(builder, graph), *operands)) == plain


def test_weight_noise_is_fresh_at_each_step_and_leaves_the_weights_alone(graph, model):
    builder, x, before = make("compact", model), sample(graph, 0), records_of(model)
    plain = from_start(start(builder, graph), x)
    api.SetCompactVanillaLSTMBuilderWeightnoise(builder, 0.1)
    start(builder, graph)
    assert len({tuple(output) for output in (plain, from_start(builder, x), from_start(builder, x))}) == 3
    assert records_of(model) == before
    api.SetCompactVanillaLSTMBuilderWeightnoise(builder, 0)
    for deviation in (-0.1, math.nan):
        with fails():
            api.SetCompactVanillaLSTMBuilderWeightnoise(builder, deviation)
    assert from_start(start(builder, graph), x) == plain


@pytest.mark.parametrize(("x", "h"), [(0, 0), (2, 0), (0, 2)])
def test_weight_noise_has_the_given_deviation_in_each_weight(x, h, graph, model):
    builder = make("compact", model, 1, 1, 1)
    x_node, h_node = (api.ApplyConstant(graph, dim(1), number) for number in (x, h))
    api.SetCompactVanillaLSTMBuilderWeightnoise(builder, 0.2)
    start(builder, graph, [api.ApplyZeros(graph, dim(1)), h_node])
    drawn = [from_start(builder, x_node) for _ in range(400)]
    w, u, b = (np.array(record.values) for record in records_of(model))
    gates = np.random.RandomState(0).normal(w * x + u * h + b, 0.2 * math.hypot(1, x, h), (20000, 4)).T
    i, _, o, _ = 1 / (1 + np.exp(-gates))
    assert np.std(drawn) == pytest.approx(np.std(o * np.tanh(i * np.tanh(gates[3]))), rel=0.15)
