"""`Trainer`."""

import json
import zlib
from collections.abc import Mapping
from os import PathLike
from typing import Any, Self, SupportsFloat

import numpy as np
from numpy.typing import NDArray

from ._checkpoints import load_bytes, saved_bytes
from ._module import Model, Module
from ._native import model as _native
from ._native.core import Expr, Graph, Parameter
from ._ranks import Communicator, end_job_on_failure
from ._search import named_parameters
from ._versions import check_version
from .optim import Constant, EarlyStopping, Optimizer, Plateau, Report, Schedule

_PICKLE_FORMAT = 3
# Assigning to one would have no effect.
_SETTINGS = "lr optimizer schedule clip weight_decay sparse_updates overrides seed pinned device".split()
_SETTINGS += ["early_stopping", "plateau"]


class Trainer:
    """Updates the parameters that `model` has now, from the gradients that `backward` has added up.

    Args:
        model: A module, a parameter, or a list or dict of them.
        optimizer: A rule from `dyngrad.optim`.
        schedule: How the rate changes.
        plateau: Lowers the rate when the values given to `report` stop improving.
        early_stopping: Sets `should_stop` when they do, and keeps a copy of the weights for `restore_best`.
        clip: The joint norm that larger gradients are scaled down to.
        weight_decay: Multiplies the parameters that a step covers by `1 - weight_decay` after it, whatever the rate.
        sparse_updates: Whether a step covers only those entries of a table that were looked up.
        overrides: Other rules for some of the modules or parameters. The last that applies counts.
        seed: Decides the random draws of its graphs. By default it follows `dyngrad.seed`.
        pinned: What must not change when training is resumed, such as `{"batch size": 32}`. Checkpoints hold each
            value as text, and `load` refuses one that has another, by name.
        communicator: An `mpi4py` communicator, whose ranks then train together. Each gets the weights of rank 0, and
            a step adds up the gradients of all. An uncaught exception on any rank ends the job.
        device: Where its graphs and steps compute, such as `"gpu"`. By default, and once unpickled, it follows
            `dyngrad.set_device`.

    Attributes:
        notes: A dict of your own, such as the place in the data. Checkpoints hold it as JSON.
    """

    def __init__(
        self,
        model: Model,
        optimizer: Optimizer,
        *,
        schedule: Schedule | None = None,
        plateau: Plateau | None = None,
        early_stopping: EarlyStopping | None = None,
        clip: float | None = None,
        weight_decay: float = 0.0,
        sparse_updates: bool = True,
        overrides: Mapping[Module | Parameter, Optimizer] | None = None,
        seed: int | None = None,
        pinned: Mapping[str, object] | None = None,
        communicator: Communicator | None = None,
        device: str | None = None,
    ) -> None:
        parameters = named_parameters(model)
        if not parameters:
            raise ValueError("the model has no parameters; they are found in attributes, lists, tuples and dicts")
        if isinstance(schedule, Plateau):
            raise TypeError("a Plateau follows reports and not steps; pass it as plateau=, with or without a schedule")
        rules = {each: rule for part, rule in (overrides or {}).items() for each in named_parameters(part).values()}
        settings = (optimizer, list(rules.items()), schedule or Constant(), clip, weight_decay, sparse_updates)
        if communicator is not None:
            end_job_on_failure(communicator)
        pins = [(name, str(value)) for name, value in (pinned or {}).items()]
        # An array's text is rounded, and abridged.
        arrays = {name: np.asarray(value) for name, value in (pinned or {}).items() if hasattr(value, "__array__")}
        pins += [(f"{name} (checksum)", _checksum(array)) for name, array in arrays.items() if array.ndim]
        self._build(parameters, (*settings, pins, early_stopping, plateau), seed, communicator, device)

    def _build(
        self,
        parameters: dict[str, Parameter],
        settings: tuple[Any, ...],
        seed: int | None,
        communicator: Communicator | None = None,
        device: str | None = None,
    ) -> None:
        arguments: tuple[Any, ...] = (*settings, communicator)
        self._native = _native.Trainer(_native.Collection(parameters, seed=seed, device=device), *arguments)
        self.notes: dict[str, Any] = {}
        self._parameters = parameters
        self._settings = settings

    def graph(self) -> Graph:
        """A training graph whose random draws depend only on the seed and the step, so that a resumed run repeats."""
        return self._native.graph()

    def step(self) -> None:
        """Updates the parameters that a loss has reached, unless they are frozen, and clears the gradients.

        The others get no momentum and no decay. Assigning to `grad` counts as reaching.

        A gradient that is infinite or NaN raises `FloatingPointError`, which names its parameter. Then no weight has
        changed and the gradients are cleared, so the next batch can go on. A GPU skips such a step by itself, and the
        error comes from the next step, once that has made its own update.
        """
        self._native.step()

    def check_last_step(self) -> None:
        """Waits for a GPU's last step, and raises the error that the next would report for it.

        On the CPU it does nothing.
        """
        self._native.check_last_step()

    @property
    def rate(self) -> float:
        """The next step's rate: the optimiser's own, times the rate scale and the schedule's and plateau's factors."""
        return self._native.progress()[0]

    @property
    def steps(self) -> int:
        """The number of steps taken."""
        return self._native.progress()[1]

    @property
    def clipped_steps(self) -> int:
        """The number of steps whose gradients were clipped. On a GPU it waits for the last."""
        return self._native.clipped_steps()

    def report(self, *, loss: SupportsFloat | None = None, score: SupportsFloat | None = None) -> bool:
        """Takes a result of validation, and returns whether it is the best so far. Of equal ones, the first is.

        A lower `loss` is better, and a higher `score`. One that is not finite raises `FloatingPointError`, and nothing
        changes. Several ranks must all call this, and all act on the mean of their values.
        """
        value = loss if score is None else score
        if value is None or (loss is not None and score is not None):
            raise TypeError("report takes either loss=, for which lower is better, or score=, for which higher is")
        return self._native.report(value.item() if isinstance(value, Expr) else float(value), score is not None)

    @property
    def reports(self) -> int:
        """The number of reports so far."""
        return self._native.validation()[0]

    @property
    def best(self) -> Report | None:
        """The best report so far."""
        best = self._native.best()
        return None if best is None else Report(*best)

    @property
    def should_stop(self) -> bool:
        """Whether early stopping has run out of patience."""
        return self._native.validation()[1]

    def restore_best(self) -> None:
        """Gives the parameters, running statistics included, their values at the best report. Needs early stopping."""
        self._native.restore_best()

    def set_rate(self, rate: float) -> None:
        """Replaces the main optimiser's own rate."""
        self._native.set_rate(rate)

    def set_rate_scale(self, scale: float) -> None:
        """Sets a factor on every rate, for a rule of your own such as halving when the loss stalls."""
        self._native.set_rate_scale(scale)

    def restart(self) -> None:
        """Zeroes the optimisers' running values."""
        self._native.restart()

    def save(self, path: str | PathLike[str]) -> None:
        """Writes a checkpoint, atomically: weights, gradients, progress, reports, settings, notes and pinned values."""
        self._native.save(path, json.dumps(self.notes))

    def load(self, path: str | PathLike[str], *, new_settings: bool = False) -> Self:
        """Resumes from a checkpoint of the same model, settings and pinned values. Otherwise nothing changes.

        With `new_settings`, it goes on with this trainer's optimisers, schedules and other settings where they differ.
        The main optimiser's rate comes from the file unless its rule has changed; `set_rate` replaces it afterwards.
        """
        self.notes = json.loads(self._native.load(path, new_settings) or "{}")
        return self

    def __setattr__(self, name: str, value: object) -> None:
        if name in _SETTINGS and type(self) is Trainer:
            raise AttributeError(f"a Trainer's {name} cannot be changed; use set_rate, or make another Trainer")
        super().__setattr__(name, value)

    def __getstate__(self) -> tuple[Any, ...]:
        return _PICKLE_FORMAT, self._parameters, self._settings, saved_bytes(self.save)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        check_version(self, state[0], _PICKLE_FORMAT)
        version, parameters, settings, checkpoint = state
        # Format 2 added the pinned values, and format 3 early stopping and the plateau.
        added: dict[int, tuple[Any, ...]] = {1: ([], None, None), 2: (None, None)}
        self._build(parameters, (*settings, *added.get(version, ())), seed=0)
        load_bytes(self.load, checkpoint)

    def __repr__(self) -> str:
        return f"<Trainer with {self._settings[0]}, after {self.steps:,} steps>"


def _checksum(array: NDArray[Any]) -> str:
    data = repr(array.tolist()).encode() if array.dtype == object else array.tobytes()
    return f"{zlib.crc32(data):08x}"
