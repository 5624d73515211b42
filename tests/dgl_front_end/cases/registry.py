"""The table of cases. A case takes no arguments, and must give the same on our library as on stock."""

from dataclasses import dataclass
from functools import partial
from typing import Callable, Optional

import dgl
import numpy as np

from .samples import FORMS, GRAPHS


@dataclass
class Case:
    run: Callable
    # Where we differ on purpose, this gets our answer from stock by another route.
    detour: Optional[Callable] = None
    # The same case on the mutable form of its graph.
    mutable_twin: Optional[str] = None
    # Stock is wrong here, so the case asserts the right result itself.
    ours_only: bool = False


CASES = {}


def add(name, run, **options):
    assert name not in CASES, name
    CASES[name] = Case(run, **options)


def title(function):
    return f"{function.__module__.split('.')[-1]}: {function.__name__}"


def case(function):
    add(title(function), function)


def ours_only(function):
    add(title(function), function, ours_only=True)


def run_on(function, sample, form):
    return function(sample.build(form), np.random.RandomState(0))


def add_on_graphs(name, function, samples=GRAPHS, forms=FORMS, stock_form=None, detour=None):
    """Adds `function(graph, rng)` for each sample in each form.

    Stock keeps rows in edge-id order only on a mutable graph, or in the first direction that is asked of a
    read-only one. `stock_form` is the form on which it gives that order to a function that depends on it.
    """
    for sample in samples:
        for form in forms:
            route = detour or function, form if form == "mutable" else stock_form or form
            add(
                f"{name}, {sample.name}, {form}",
                partial(run_on, function, sample, form),
                detour=None if route == (function, form) else partial(run_on, route[0], sample, route[1]),
                mutable_twin=None if form == "mutable" else f"{name}, {sample.name}, mutable",
            )


def on_graphs(variants=({},), **options):
    """`add_on_graphs` as a decorator, once for each set of keyword arguments in `variants`."""

    def register(function):
        for variant in variants:
            name = " ".join([title(function), *(f"{key}={value}" for key, value in variant.items())])
            add_on_graphs(name, partial(function, **variant), **options)
        return function

    return register


def either(option):
    return [{option: False}, {option: True}]


def refusal(function, *arguments, **options):
    """The message with which a call fails. It must fail."""
    try:
        answer = function(*arguments, **options)
    except dgl.DGLError as error:
        return str(error)
    raise AssertionError(f"expected an error, got {answer!r}")
