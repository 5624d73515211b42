"""Times every operation beside PyTorch's, on one thread, and prints the worst ratios first.

python benches/operations.py [NAME ...]
"""

import argparse
import ctypes
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from operation_pairs import CASES, Case, Fixed, Input

import dyngrad as dg

SMALL = (20, 64)
ELEMENTS = 1 << 20
TARGET = 1.5


@dataclass
class Sides:
    """A case with its operands, which each library holds before the clock starts."""

    case: Case
    ours: list[Any]
    theirs: list[Any]

    @classmethod
    def of(cls, case: Case, shape: tuple[int, int]) -> "Sides":
        random, sides = np.random.default_rng(0), cls(case, [], [])
        for make in case.operands:
            made = make(random, *shape)
            values = made.values if isinstance(made, Fixed) else made
            if not isinstance(values, np.ndarray):
                pair = values if isinstance(values, tuple) else (values, values)
            elif values.dtype.kind == "f":
                values, frozen = values.astype(np.float32), isinstance(made, Fixed)
                pair = dg.Parameter(values, frozen=frozen), torch.tensor(values, requires_grad=not frozen)
            else:
                pair = values, torch.tensor(values)
            sides.ours.append(pair[0])
            sides.theirs.append(pair[1])
        return sides

    def in_graph(self) -> list[Any]:
        return [dg.array(each.values, "int32") if isinstance(each, Input) else each for each in self.ours]

    def has_gradient(self) -> bool:
        return self.case.has_gradient and bool(self.case.theirs(*self.theirs).requires_grad)

    def time_ours(self, backward: bool) -> float:
        with dg.Graph(gradients=backward) as graph:
            operands = self.in_graph()
            start = time.process_time()
            result = self.case.ours(*operands)
            if backward:
                result.sum().backward()
            else:
                graph.forward()
            return time.process_time() - start

    def time_theirs(self, backward: bool) -> float:
        with torch.set_grad_enabled(backward):
            start = time.process_time()
            result = self.case.theirs(*self.theirs)
            if backward:
                # The same work as ours. From a sum, PyTorch would pass back one number in place of a whole gradient.
                result.detach().sum()
                result.backward(torch.ones_like(result))
            return time.process_time() - start


def best_in_turns(clocks: list[Callable[[bool], float]], backward: bool, seconds: float) -> list[float]:
    """The least time of each. The first of the rounds, which are at least three, warms the caches."""
    best, rounds, spent = [math.inf] * len(clocks), 0, 0.0
    while rounds < 3 or (spent < seconds and rounds < 50):
        times = [clock(backward) for clock in clocks]
        best, rounds, spent = list(map(min, best, times)), rounds + 1, spent + sum(times)
    return best


@dataclass
class Row:
    label: str
    layout: str
    # Our seconds and PyTorch's: forward, and then both ways if there is a gradient.
    times: list[list[float]]

    def ratio(self) -> float:
        return max(ours / theirs for ours, theirs in self.times)

    def __str__(self) -> str:
        cells = [f"{ours * 1e6:9.0f} {theirs * 1e6:9.0f} {ours / theirs:6.2f}" for ours, theirs in self.times]
        return f"{self.label:38} {self.layout:7} {'  '.join(cells)}"


def measure(case: Case, layout: str, shape: tuple[int, int], seconds: float) -> Row:
    sides = Sides.of(case, shape)
    passes = [False, True] if sides.has_gradient() else [False]
    times = [best_in_turns([sides.time_ours, sides.time_theirs], backward, seconds) for backward in passes]
    return Row(f"{case.name} {case.variant}", layout, times)


def keep_freed_memory() -> None:
    """Otherwise glibc may return PyTorch's results to the system, and each run would pay for new pages."""
    trim_threshold, mmap_threshold = -1, -3
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(trim_threshold, 1 << 30)
        mallopt(mmap_threshold, 32 << 20)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the operations to time, or else all")
    parser.add_argument("--layouts", nargs="+", choices=["wide", "narrow", "small"], help="or else all")
    parser.add_argument("--narrow", type=int, default=4, help="the width of narrow rows, from 2 up")
    parser.add_argument("--seconds", type=float, default=0.08, help="how long to repeat each measurement")
    options = parser.parse_args()
    if unknown := set(options.names) - {case.name for case in CASES}:
        parser.error(f"there is no operation {min(unknown)!r}")
    if options.narrow < 2:
        parser.error("narrow rows need a width of at least 2")
    dg.set_thread_count(1)
    torch.set_num_threads(1)
    keep_freed_memory()
    shapes = {"wide": (1024, 1024), "narrow": (ELEMENTS // options.narrow, options.narrow), "small": SMALL}
    rows = [
        measure(case, layout, shapes[layout], options.seconds)
        for case in CASES
        if not options.names or case.name in options.names
        for layout in options.layouts or shapes
    ]
    print(
        f"{'Microseconds':46} {'forward':>9} {'PyTorch':>9} {'ratio':>6}  {'both ways':>9} {'PyTorch':>9} {'ratio':>6}"
    )
    print(*sorted(rows, key=lambda row: (row.layout == "small", -row.ratio())), sep="\n")
    if large := [row.ratio() for row in rows if row.layout != "small"]:
        over = sum(ratio > TARGET for ratio in large)
        print(
            f"{over} of {len(large)} large rows take over {TARGET} times as long. The median is {np.median(large):.2f}."
        )


if __name__ == "__main__":
    main()
