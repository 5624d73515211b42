"""The recurrent and softmax builders."""

import itertools
import tempfile
from functools import partial

import numpy as np

from .models import contents
from .registry import add, case, draw, outcome, refill, trained_input

LAYERS, INPUTS, UNITS = 2, 3, 4
MEMBERS = 8000
RECURRENT = [
    ("SimpleRNNBuilder", {}),
    ("GRUBuilder", {}),
    ("CoupledLSTMBuilder", {}),
    ("FastLSTMBuilder", {}),
    ("CompactVanillaLSTMBuilder", {}),
    ("LSTMBuilder", {}),
    ("VanillaLSTMBuilder", {"forget_bias": 0.25}),
    ("VanillaLSTMBuilder", {"ln_lstm": True}),
    ("SparseLSTMBuilder", {}),
]


class Bench:
    """A builder in a model of its own, and a supply of inputs with gradients."""

    def __init__(self, dy, name, options, batch):
        self.dy, self.model, self.batch, self.seeds = dy, dy.ParameterCollection(), batch, itertools.count()
        self.builder = getattr(dy, name)(LAYERS, INPUTS, UNITS, self.model, **options)
        self.state_len = LAYERS * (2 if "LSTM" in name else 1)
        refill(self.model)

    def vectors(self, count, size=INPUTS):
        values = [draw(next(self.seeds), size, self.batch) for _ in range(count)]
        return [trained_input(self.dy, self.model, own, self.batch) for own in values]


def from_zeros(bench):
    start = bench.builder.initial_state()
    assert (start.output(), start.h(), start.s(), start.prev()) == (None, (), (), None)
    return start.transduce(bench.vectors(4)) + start.transduce(bench.vectors(2))


def from_a_given_state(bench):
    start = bench.builder.initial_state(bench.vectors(bench.state_len, UNITS))
    return [start.output(), *start.s(), *start.transduce(bench.vectors(3))]


def from_raw_vectors(bench):
    start = bench.builder.initial_state_from_raw_vectors(draw(0, bench.state_len, UNITS).tolist())
    # Only the other builders of dynet38 let one state serve a whole batch.
    if bench.builder.whoami() == "CompactVanillaLSTMBuilder":
        bench.batch = 1
    return start.transduce(bench.vectors(2))


def branching(bench):
    first, second = bench.builder.initial_state().add_inputs(bench.vectors(2))
    other = first.add_input(*bench.vectors(1))
    assert other.b() is bench.builder and isinstance(other, bench.dy.RNNState)
    return [*second.s(), *other.h(), other.output(), other.prev().output()]


def setting_h(bench):
    state = bench.builder.initial_state().add_input(*bench.vectors(1)).set_h(bench.vectors(LAYERS, UNITS))
    return [state.output(), *state.add_input(*bench.vectors(1)).s()]


def setting_s(bench):
    state = bench.builder.initial_state().add_input(*bench.vectors(1)).set_s(bench.vectors(bench.state_len, UNITS))
    return [state.output(), *state.add_input(*bench.vectors(1)).s()]


def frozen(bench):
    return bench.builder.initial_state(update=False).transduce(bench.vectors(3))


def with_dropout_off_again(bench):
    bench.builder.set_dropout(0.5)
    bench.builder.disable_dropout()
    return bench.builder.initial_state().transduce(bench.vectors(3))


def run(name, options, use, batch, dy):
    bench = Bench(dy, name, options, batch)
    return outcome(dy, bench.model, use(bench))


def layout(name, options, dy):
    dy.reset_random_seed(7)
    model = dy.ParameterCollection()
    builder = getattr(dy, name)(LAYERS, INPUTS, UNITS, model, **options)
    builder.initial_state()
    results = [builder.whoami(), builder.param_collection().name(), contents(model)]
    results.append([[own.name() for own in layer] for layer in builder.get_parameters()])
    results.append([[own.npvalue() for own in layer] for layer in builder.get_parameter_expressions()])
    if name != "FastLSTMBuilder":
        results += [builder.spec, contents(type(builder).from_spec(builder.spec, model).param_collection())]
    return results


def with_noise(name, prepare, dy):
    """The mean and deviation of the last output, over a batch of equal inputs."""
    bench = Bench(dy, name, {}, 1)
    prepare(bench.builder, before=True)
    state = bench.builder.initial_state()
    prepare(bench.builder, before=False)
    inputs = [dy.inputTensor(np.tile(draw(seed, INPUTS, 1), MEMBERS), batched=True) for seed in range(3)]
    outputs = state.transduce(inputs)[-1].npvalue()
    return outputs.mean(1), outputs.std(1)


def one_rate(builder, before):
    if before:
        builder.set_dropout(0.4)


def two_rates(builder, before):
    builder.set_dropouts(0.2, 0.5) if before else builder.set_dropout_masks(batch_size=MEMBERS)


USES = [from_zeros, from_a_given_state, from_raw_vectors, branching, setting_h, setting_s, frozen]
for name, options in RECURRENT:
    add(f"{name}{options} layout", partial(layout, name, options))
    for use, batch in itertools.product([*USES, with_dropout_off_again], [1, 3]):
        add(f"{name}{options} {use.__name__} batch {batch}", partial(run, name, options, use, batch), tolerance=1e-4)
for name in ["SimpleRNNBuilder", "CompactVanillaLSTMBuilder", "VanillaLSTMBuilder", "SparseLSTMBuilder"]:
    add(f"{name} with two dropout rates", partial(with_noise, name, two_rates), tolerance=0.03)
    add(f"{name} with dropout", partial(with_noise, name, one_rate), tolerance=0.03)
for name in ["GRUBuilder", "CoupledLSTMBuilder"]:
    add(f"{name} with dropout", partial(with_noise, name, one_rate), tolerance=0.03)


def noisy_builder(dy, builder, x):
    builder.set_weightnoise(0.5)
    return builder.initial_state().transduce([x, x])[-1]


def noisy_steps(gates_of, dy, builder, x):
    c = h = dy.zeros(UNITS)
    for _ in range(2):
        gates = gates_of(dy, x, h, builder.get_parameters()[0])
        c = dy.vanilla_lstm_c(c, gates)
        h = dy.vanilla_lstm_h(c, gates)
    return h


def weight_noise(output_of, dy):
    model = dy.ParameterCollection()
    builder, x = dy.CompactVanillaLSTMBuilder(1, INPUTS, UNITS, model), dy.inputVector(draw(0, INPUTS))
    refill(model)
    outputs = dy.concatenate_cols([output_of(dy, builder, x) for _ in range(2000)]).npvalue()
    return outputs.mean(1), outputs.std(1)


# dynet38 adds no noise either way.
by_hand = partial(noisy_steps, lambda dy, x, h, own: dy.vanilla_lstm_gates(x, h, *(dy.noise(w, 0.5) for w in own)))
by_keyword = partial(noisy_steps, lambda dy, x, h, own: dy.vanilla_lstm_gates(x, h, *own, weightnoise_std=0.5))
add("set_weightnoise", partial(weight_noise, noisy_builder), partial(weight_noise, by_hand), 0.025)
add("weightnoise_std", partial(weight_noise, by_keyword), partial(weight_noise, by_hand), 0.025)


@case
def sparsity(dy):
    bench = Bench(dy, "SparseLSTMBuilder", {}, 1)
    bench.builder.initial_state()
    bench.builder.set_sparsity(0.5)
    dy.renew_cg()
    return contents(bench.model), outcome(dy, bench.model, from_zeros(bench))


def stacked(is_direct, dy):
    bench = Bench(dy, "GRUBuilder", {}, 2)
    top = dy.LSTMBuilder(1, UNITS, 2, bench.model)
    refill(bench.model)
    starts, inputs = [bench.builder.initial_state(), top.initial_state()], bench.vectors(3)
    if is_direct:
        last = dy.StackedRNNState(starts).add_input(inputs[0]).add_inputs(inputs[1:])[-1]
        outputs = [last.output(), last.prev().output(), *itertools.chain(*last.h(), *last.s())]
    else:
        lower = starts[0].add_inputs(inputs)
        upper = starts[1].add_inputs([state.output() for state in lower])
        outputs = [upper[2].output(), upper[1].output(), *lower[2].h(), *upper[2].h(), *lower[2].s(), *upper[2].s()]
    return outcome(dy, bench.model, outputs)


# dynet38 cannot make a StackedRNNState.
add("StackedRNNState", partial(stacked, True), partial(stacked, False))


def bidirectional(factory, batch, dy):
    bench = Bench(dy, "GRUBuilder", {}, batch)
    first = dy.BiRNNBuilder(LAYERS, INPUTS, UNITS, bench.model, getattr(dy, factory))
    second = dy.BiRNNBuilder.from_spec(first.spec, bench.model)
    given = dy.BiRNNBuilder(1, INPUTS, UNITS, bench.model, None, [(bench.builder, first.builder_layers[0][1])])
    refill(bench.model)
    first.set_dropout(0.5)
    first.disable_dropout()
    outputs = first.transduce(bench.vectors(4)) + given.transduce(bench.vectors(2))
    outputs += [state.output() for pair in second.add_inputs(bench.vectors(3)) for state in pair]
    return first.whoami(), second.param_collection().name(), outcome(dy, bench.model, outputs)


for factory, batch in itertools.product(["LSTMBuilder", "SimpleRNNBuilder"], [1, 3]):
    add(f"BiRNNBuilder of {factory} batch {batch}", partial(bidirectional, factory, batch))


def standard_softmax(bias, update, batch, dy):
    model = dy.ParameterCollection()
    builder = dy.StandardSoftmaxBuilder(INPUTS, 5, model, bias=bias)
    refill(model)
    x = trained_input(dy, model, draw(0, INPUTS, batch), batch)
    outputs = [builder.full_logits(x, update), builder.full_log_distribution(x, update)]
    outputs.append(builder.neg_log_softmax_batch(x, [4, 0, 4][:batch], update))
    outputs.append(builder.neg_log_softmax(dy.pick_batch_elem(x, 0), 2, update))
    return isinstance(builder, dy.SoftmaxBuilder), builder.param_collection().name(), outcome(dy, model, outputs)


WORDS = {word: number for number, word in enumerate("abcdef")}


def factored_builder(dy, model, bias=True):
    with tempfile.NamedTemporaryFile("w") as file:
        print("0 c\n1 a\n0 e\n2 b\n1 d\n1 f", file=file, flush=True)
        return dy.ClassFactoredSoftmaxBuilder(INPUTS, file.name, WORDS, model, bias)


def factored_softmax(bias, update, batch, dy):
    model = dy.ParameterCollection()
    builder = factored_builder(dy, model, bias)
    refill(model)
    x = trained_input(dy, model, draw(0, INPUTS, batch), batch)
    outputs = [builder.class_logits(x, update), builder.class_log_distribution(x, update)]
    outputs += [builder.subclass_logits(x, 1, update), builder.subclass_log_distribution(x, 0, update)]
    outputs.append(builder.neg_log_softmax_batch(x, [4, 1, 0][:batch], update))
    outputs += [builder.neg_log_softmax(dy.pick_batch_elem(x, 0), word, update) for word in WORDS.values()]
    return builder.param_collection().name(), outcome(dy, model, outputs)


for function, bias, update, batch in itertools.product(
    [standard_softmax, factored_softmax], [True, False], [True, False], [1, 3]
):
    add(f"{function.__name__} bias {bias} update {update} batch {batch}", partial(function, bias, update, batch))


def whole_distribution(is_direct, dy):
    model = dy.ParameterCollection()
    builder = factored_builder(dy, model)
    refill(model)
    x = trained_input(dy, model, draw(0, INPUTS, 1), 1)
    if is_direct:
        return outcome(dy, model, [builder.full_logits(x), builder.full_log_distribution(x)])
    return outcome(dy, model, [-dy.concatenate([builder.neg_log_softmax(x, word) for word in WORDS.values()])] * 2)


# dynet38 adds a word's probability where it should add the logarithm.
add("factored_softmax over all words", partial(whole_distribution, True), partial(whole_distribution, False))
