"""What every program here shares: its options, its clock, and the line of JSON that race.py reads."""

import argparse
import contextlib
import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

T = TypeVar("T")
U = TypeVar("U")
Weights = dict[str, np.ndarray]
BATCH = 32


def options(description: str | None, *, steps: int, modes: Sequence[str] = ()) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="the folder of data sets")
    parser.add_argument("--steps", type=int, default=steps, help="the number of batches")
    parser.add_argument("--profile", action="store_true", help="print dyngrad's profile")
    if modes:
        parser.add_argument("--mode", choices=modes, default=modes[0])
    return parser.parse_args()


def normal(random: np.random.Generator, deviation: float, shape: tuple[int, ...]) -> np.ndarray:
    return random.normal(0, deviation, shape).astype(np.float32)


def linear(random: np.random.Generator, name: str, inputs: int, outputs: int) -> Weights:
    """A `Linear` layer's first weights, with dyngrad's names and shapes."""
    weight = normal(random, (2 / (inputs + outputs)) ** 0.5, (inputs, outputs))
    return {f"{name}/weight": weight, f"{name}/bias": np.zeros(outputs, np.float32)}


def batches(examples: Sequence[T]) -> list[Sequence[T]]:
    return [examples[at : at + BATCH] for at in range(0, len(examples), BATCH)]


@contextlib.contextmanager
def profiled() -> Iterator[None]:
    import dyngrad as dg  # The peers run without it.

    with dg.Profiler() as profiler:
        yield
    print(profiler, file=sys.stderr)


def timed(step: Callable[[T], U], inputs: Iterable[T], profile: bool = False) -> tuple[list[U], float]:
    """The result for each input, and the processor time of them all."""
    with profiled() if profile else contextlib.nullcontext():
        start = time.process_time()
        results = [step(item) for item in inputs]
        return results, time.process_time() - start


def report(per_second: float, unit: str, **checks: float) -> None:
    """Both sides of a pair must agree on the `checks`."""
    print(json.dumps({"per_second": per_second, "unit": unit, "checks": checks}))


def train(step: Callable[[Sequence[T]], float], examples: Sequence[T], unit: str, profile: bool = False) -> None:
    losses, seconds = timed(step, batches(examples), profile)
    report(len(examples) / seconds, unit, first_loss=losses[0], last_loss=losses[-1])
