"""Turns a case of `operation_cases` into operands, and the value and gradients that its formula gives them."""

import itertools
import re
from collections import namedtuple

import numpy as np
from operation_cases import EQUAL, FIRST, MIXED, NONE, WHOLE

BATCH = 3
Trial = namedtuple("Trial", "case operands result value weights gradients")


def shape(text):
    """The extents of a Dim text, and then its batch count."""
    extents, batch = re.fullmatch(r"\{([\d,]*)(?:X(\d+))?\}", text).groups()
    return (*(int(extent) for extent in extents.split(",") if extent), int(batch or 1))


def substitute(arguments, replace):
    """The arguments with each Dim text, inside lists too, passed through `replace`."""

    def visit(item):
        if isinstance(item, list):
            return [visit(inner) for inner in item]
        return replace(item) if isinstance(item, str) else item

    return [visit(item) for item in arguments]


def fill(arguments, operands):
    remaining = iter(operands)
    return substitute(arguments, lambda _: next(remaining))


def operand_shapes(case):
    found = []
    substitute(case.arguments, lambda text: found.append(shape(text)))
    return found


def batchings(case):
    """The ways to try a case, each saying which operands get a batch."""
    count = len(operand_shapes(case))
    none, every = (False,) * count, (True,) * count
    single = [tuple(i == chosen for i in range(count)) for chosen in range(count)]
    mixed = itertools.product([False, True], repeat=count) if count <= 3 else [none, every, *single]
    ways = {MIXED: mixed, EQUAL: [none, every], FIRST: [none, single[0]], NONE: [none], WHOLE: [none]}
    return list(dict.fromkeys(ways[case.batching]))


def evaluate(case, operands):
    """The result in memory order."""
    if case.batching == WHOLE:
        return np.ravel(case.formula(*fill(case.arguments, operands)), "F")
    members = [[x[..., i % x.shape[-1]] for x in operands] for i in range(max(x.shape[-1] for x in operands))]
    return np.concatenate([np.ravel(case.formula(*fill(case.arguments, member)), "F") for member in members])


def differences(loss, x, step=1e-6):
    """Central differences, in memory order, of a function that reads x."""
    result = np.zeros_like(x)
    for index in np.ndindex(x.shape):
        centre = x[index]
        x[index] = centre + step
        above = loss()
        x[index] = centre - step
        result[index] = (above - loss()) / (2 * step)
        x[index] = centre
    return result.ravel("F")


def trial(case, batched, random):
    """Draws operands, and differentiates the sum of the result's elements under random weights."""
    shapes = [(*s[:-1], BATCH) if wanted else s for s, wanted in zip(operand_shapes(case), batched, strict=True)]
    operands = [random.uniform(-2, 2, s) for s in shapes]
    operands = [x.astype(np.float32).astype(float) for x in (case.prepare(*operands) if case.prepare else operands)]
    value = evaluate(case, operands)
    finite = np.isfinite(value)
    weights = random.uniform(0.5, 1.5, value.size) * random.choice([-1, 1], value.size) * finite
    if case.slope is None:
        gradients = [differences(lambda: evaluate(case, operands)[finite] @ weights[finite], x) for x in operands]
    else:
        gradients = [case.slope * weights]
    result = case.result[:-1] + f"X{BATCH}}}" if any(batched) else case.result
    return Trial(case, operands, result, value, weights, gradients)
