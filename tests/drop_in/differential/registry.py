"""The table of cases. A case is a function of a `dynet` module, and must give the same on ours as on dynet38.

A case keeps its collections in variables: dynet38 frees one even while its parameters are in use.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np


@dataclass
class Case:
    run: Callable
    # Where dynet38 has a fault, this gets the right result from it by another route.
    detour: Callable | None
    tolerance: float


CASES = {}


def add(name, run, detour=None, tolerance=2e-5):
    assert name not in CASES, name
    CASES[name] = Case(run, detour, tolerance)


def case(function=None, **options):
    """`add` as a decorator."""
    if function is None:
        return lambda function: case(function, **options)
    add(function.__name__, function, **options)
    return function


def apply(target, operator, *arguments):
    """Calls an operator by name, which lets the check of coverage see it."""
    return getattr(target, operator)(*arguments)


def draw(seed, *shape):
    return np.random.default_rng(seed).uniform(-1, 1, shape)


def refill(model):
    """Gives every parameter values that depend only on its place, and leaves none at zero."""
    for seed, parameter in enumerate(model.parameters_list()):
        is_mask = len(parameter.shape()) == 2 and parameter.as_array().min() == 1
        if not is_mask:
            parameter.set_value(draw(seed, *parameter.shape()))
    for seed, table in enumerate(model.lookup_parameters_list()):
        table.init_from_array(draw(100 + seed, *table.shape()))


def trained_input(dy, model, values, batch):
    """An expression whose gradient the model collects. The last axis of `values` is the batch."""
    flat = model.parameters_from_numpy(values.reshape(-1, order="F"))
    return dy.reshape(flat, values.shape[:-1], batch_size=batch)


def outcome(dy, model, outputs):
    """The outputs' shapes and values, and the model's gradients of a weighted sum of them."""
    losses = []
    for seed, output in enumerate(outputs):
        extents, batch = output.dim()
        weights = dy.reshape(dy.inputVector(draw(seed, np.prod(extents) * batch)), extents, batch_size=batch)
        losses.append(dy.sum_batches(dy.sum_elems(dy.cmult(output, weights))))
    loss = dy.esum(losses)
    loss.forward()
    loss.backward()
    members = model.parameters_list() + model.lookup_parameters_list()
    return {
        "shapes": [output.dim() for output in outputs],
        "values": [output.npvalue() for output in outputs],
        "gradients": {member.name(): member.grad_as_array() for member in members},
    }
