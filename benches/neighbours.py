"""Times the searches for neighbours, at the density of a liquid: ten times the atoms should take ten times as long."""

import timeit
from collections.abc import Callable
from functools import partial
from time import process_time

import numpy as np

from dyngrad import Topology

# In atoms per Å³ and Å, which give each atom about 50 neighbours.
DENSITY, CUTOFF = 0.1, 5.0
COUNTS = (9, 10_000, 100_000)


def searches(count: int) -> dict[str, Callable[[], Topology]]:
    side = (count / DENSITY) ** (1 / 3)
    cell = side * np.array([[1, 0, 0], [0.3, 1, 0], [0.2, -0.4, 1]])
    positions = np.random.default_rng(1).random((count, 3)) @ cell
    scattered = positions * np.where(np.arange(count) % 100 == 99, 1e9, 1)[:, None]
    return {
        "Radius": partial(Topology.radius_graph, positions, CUTOFF),
        "Radius, periodic": partial(Topology.radius_graph, positions, CUTOFF, cell=cell),
        "Radius, 1% far away": partial(Topology.radius_graph, scattered, CUTOFF),
        "12 nearest": partial(Topology.knn_graph, positions, 12),
        "12 nearest, periodic": partial(Topology.knn_graph, positions, 12, cell=cell),
    }


def seconds(search: Callable[[], Topology], calls: int) -> float:
    return min(timeit.repeat(search, timer=process_time, number=calls, repeat=3)) / calls


if __name__ == "__main__":
    cases = {count: searches(count) for count in COUNTS}
    print("| Search |", *(f"{count:,} atoms |" for count in COUNTS), "Ratio |\n|---|---|---|---|---|")
    for name in cases[COUNTS[0]]:
        tiny, small, large = (seconds(cases[count][name], max(1, 10_000 // count)) for count in COUNTS)
        print(f"| {name} | {tiny * 1e6:.0f} µs | {small * 1e3:.0f} ms | {large * 1e3:.0f} ms | {large / small:.1f} |")
