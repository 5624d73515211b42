"""Random operations. The draws differ, so their statistics are compared."""

from functools import partial

import numpy as np

from .registry import add, case, draw

SIDE = 200


def statistics(values):
    return [values.shape, values.mean(), values.std(), np.mean(values == 0)]


def source(name, keywords, batch, dy):
    drawn = getattr(dy, name)((SIDE, SIDE // batch), batch_size=batch, **keywords)
    return drawn.dim(), statistics(drawn.npvalue())


for batch in [1, 4]:
    for name, keywords in [
        ("random_normal", {}),
        ("random_normal", {"mean": 2, "stddev": 0.5}),
        ("random_uniform", {"left": -1, "right": 3}),
        ("random_bernoulli", {"p": 0.3, "scale": 2}),
        ("random_gumbel", {}),
    ]:
        add(f"{name}{keywords} batch {batch}", partial(source, name, keywords, batch), tolerance=0.03)


def of_ones(name, arguments, extents, batch, repeats, dy):
    """The statistics of the values and of the gradient, and the axes along which all values are equal."""
    model = dy.ParameterCollection()
    ones = model.add_parameters((*extents, batch), init=1)
    x = dy.reshape(ones, extents, batch)
    results = [getattr(dy, name)(x, *arguments) for _ in range(repeats)]
    dy.sum_batches(dy.sum_elems(dy.average(results))).backward()
    values = np.array([result.npvalue().reshape(*extents, batch) for result in results])
    is_shared = [bool(np.ptp(values, axis).max() == 0) for axis in range(values.ndim)]
    gradient = ones.grad_as_array()
    return statistics(values), is_shared, gradient.mean(), np.allclose(gradient, values.mean(0), atol=1e-3)


for batch in [1, 3]:
    for name, arguments, extents, repeats in [
        ("noise", [0.5], (50, 40), 10),
        ("dropout", [0.3], (50, 40), 10),
        ("dropout_dim", [0, 0.3], (2, 1000), 10),
        ("dropout_dim", [1, 0.3], (1000, 2), 10),
        ("dropout_batch", [0.3], (2, 2), 5000),
    ]:
        add(f"{name}{arguments} batch {batch}", partial(of_ones, name, arguments, extents, batch, repeats), None, 0.04)
add("block_dropout[0.3]", partial(of_ones, "block_dropout", [0.3], (2, 2), 1, 5000), tolerance=0.04)


@case(tolerance=0.03)
def draws_from_a_tensor(dy):
    chances = np.tile([[0.1], [0.6], [0.3]], 10_000)
    drawn = dy.inputTensor(np.log(chances)).tensor_value().categorical_sample_log_prob().as_numpy()
    return drawn.shape, np.bincount(drawn.ravel()) / drawn.size


@case(tolerance=0.04)
def draws_from_a_softmax_builder(dy):
    model = dy.ParameterCollection()
    builder = dy.StandardSoftmaxBuilder(2, 3, model)
    model.parameters_list()[0].set_value(draw(0, 3, 2))
    builder.full_logits(x := dy.inputVector([1, -1]))
    return np.bincount([builder.sample(x) for _ in range(4000)]) / 4000


def initial_values(method, init, keywords, dy):
    model = dy.ParameterCollection()
    added = getattr(model, method)((400, 100), init(dy) if callable(init) else init, **keywords)
    values = added.as_array()
    return values.shape, values.mean() / values.std(), np.log(values.std())


for method in ["add_parameters", "add_lookup_parameters"]:
    for label, init, keywords in [
        ("he", "he", {}),
        ("normal", "normal", {"mean": 1.0, "std": 3.0}),
        ("NormalInitializer", lambda dy: dy.NormalInitializer(mean=1, var=4), {}),
    ]:
        add(f"{method} with {label}", partial(initial_values, method, init, keywords), tolerance=0.03)


@case
def orthogonal_initial_values(dy):
    model = dy.ParameterCollection()
    values = model.add_parameters((5, 5), dy.SaxeInitializer(scale=2)).as_array()
    return values @ values.T
