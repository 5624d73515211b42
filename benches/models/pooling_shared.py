"""The sizes and first weights of GATv2 with top-k pooling."""

import harness
import numpy as np
from esol import ATOM_FEATURES, BOND_KINDS

WIDTH, HEADS, LAYERS, RATIO, STEPS, RATE = 64, 4, 3, 0.75, 84, 0.002


def first_weights() -> harness.Weights:
    random = np.random.default_rng(0)
    weights = harness.linear(random, "atoms", ATOM_FEATURES, WIDTH) | harness.linear(random, "bonds", BOND_KINDS, WIDTH)
    for layer in range(LAYERS):
        name = f"layers/{layer}"
        weights |= harness.linear(random, f"{name}/source", WIDTH, WIDTH)
        weights |= harness.linear(random, f"{name}/target", WIDTH, WIDTH)
        weights[f"{name}/edge/weight"] = harness.normal(random, WIDTH**-0.5, (WIDTH, WIDTH))
        weights[f"{name}/attention"] = harness.normal(random, 0.3, (HEADS, WIDTH // HEADS))
        weights[f"{name}/bias"] = np.zeros(WIDTH, np.float32)
        weights[f"{name}/direction"] = harness.normal(random, 0.07, (WIDTH,))
    return weights | harness.linear(random, "hidden", WIDTH, WIDTH) | harness.linear(random, "output", WIDTH, 1)
