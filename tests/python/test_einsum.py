"""`einsum` against NumPy's, on random subscripts."""

import random

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dyngrad as dg


def problem(seed):
    choose, numbers = random.Random(seed), np.random.default_rng(seed)
    extents = {letter: choose.choice([1, 2, 3, 9, 12] + [0] * (seed % 10 == 0)) for letter in "abcDE"}
    unnamed = [choose.choice([2, 3]) for _ in range(choose.choice([0, 0, 1, 2]))]
    inputs, operands = [], []
    for _ in range(choose.randint(1, 4)):
        own = {letter: 1 if choose.random() < 0.1 else extent for letter, extent in extents.items()}
        parts = [(letter, [own[letter]]) for letter in choose.choices(list(own), k=choose.randint(0, 3))]
        if unnamed and choose.random() < 0.7:
            lengths = [choose.choice([1, length]) for length in unnamed[choose.randint(0, len(unnamed)) :]]
            parts.insert(choose.randint(0, len(parts)), ("...", lengths))
        inputs.append("".join(text for text, _ in parts))
        operands.append(numbers.normal(size=[length for _, lengths in parts for length in lengths]))
    subscripts = ", ".join(inputs)
    if choose.random() < 0.7:
        output = [letter for letter in extents if letter in subscripts and choose.random() < 0.6] + ["..."]
        subscripts += " -> " + "".join(choose.sample(output, len(output)))
    return subscripts, operands


@pytest.mark.parametrize("first", range(0, 2000, 500))
def test_random_subscripts(first):
    for seed in range(first, first + 500):
        subscripts, operands = problem(seed)
        expected = np.einsum(subscripts, *operands)
        with dg.Graph():
            # Parameters are multiplied in other ways.
            given = [
                dg.Parameter(each) if each.size and (seed + at) % 3 == 0 else each for at, each in enumerate(operands)
            ]
            result = dg.einsum(subscripts, *given).numpy()
        assert result.shape == expected.shape, subscripts
        assert_allclose(result, expected, atol=1e-4 * (1 + np.abs(expected).max(initial=0)), err_msg=subscripts)


@pytest.mark.parametrize("subscripts", ["", "i", "ij,", "ij->ijk", "ij->jj", "i.j", "......", "ij->i->j", "iä", "ii"])
def test_what_numpy_refuses_is_refused(graph, subscripts):
    with pytest.raises(ValueError):
        np.einsum(subscripts, np.ones((2, 3)))
    with pytest.raises(ValueError, match="^einsum: "):
        dg.einsum(subscripts, np.ones((2, 3)))
