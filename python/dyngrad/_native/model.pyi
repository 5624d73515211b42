# Written by tools/generate.py from the extension. Do not edit.
# mypy: disable-error-code="assignment, misc, override"
# ruff: noqa: E501
from collections.abc import Sequence
from os import PathLike
from typing import Any, Self, SupportsFloat, SupportsIndex, final

from dyngrad._types import FloatArray, Shape
from dyngrad.optim import EarlyStopping, Optimizer, Plateau, Schedule

from .core import Graph, Parameter

__all__ = [
    "Collection",
    "Trainer",
    "check_early_stopping",
    "check_optimizer",
    "check_plateau",
    "draw",
    "schedule_factor",
]

@final
class Collection:
    """Without `members`, layers add new parameters to it. With them, layers find theirs among those."""

    def __new__(
        cls,
        /,
        members: dict[str, Parameter] | None = None,
        *,
        seed: SupportsIndex | None = ...,
        device: str | None = None,
    ) -> Self: ...
    def add_table(self, /, name: str, shape: Shape) -> Parameter:
        """Adds a table whose entries are from Glorot's distribution."""

    def added(self, /) -> list[tuple[str, Parameter]]:
        """A new object for each parameter, by the name that it was added under."""

    def copy_from(self, /, source: Collection) -> None: ...
    def gradient_norm(self, /) -> float: ...
    def load(self, /, path: str | PathLike[str]) -> None: ...
    def load_dynet(self, /, path: str | PathLike[str]) -> None: ...
    def requests(self, /) -> list[tuple[str, list[int], str]]:
        """The name and shape of each member that layers have looked for, and a text for how they would have started it."""

    def save(self, /, path: str | PathLike[str]) -> None: ...
    def save_dynet(self, /, path: str | PathLike[str]) -> None: ...

@final
class Trainer:
    def __new__(
        cls,
        /,
        collection: Collection,
        optimizer: Optimizer,
        overrides: Sequence[tuple[Parameter, Optimizer]],
        schedule: Schedule,
        clip: SupportsFloat | SupportsIndex | None,
        weight_decay: SupportsFloat | SupportsIndex,
        sparse_updates: bool,
        pinned: Sequence[tuple[str, str]],
        early_stopping: EarlyStopping | None,
        plateau: Plateau | None,
        communicator: Any | None,
    ) -> Self: ...
    def best(self, /) -> tuple[float, int, int] | None: ...
    def check_last_step(self, /) -> None: ...
    def clipped_steps(self, /) -> int: ...
    def graph(self, /) -> Graph: ...
    def load(self, /, path: str | PathLike[str], new_settings: bool) -> str | None:
        """Returns the notes, if Python saved the checkpoint."""

    def progress(self, /) -> tuple[float, int]:
        """The next step's rate, and the number of steps."""

    def report(self, /, value: SupportsFloat | SupportsIndex, is_score: bool) -> bool: ...
    def restart(self, /) -> None: ...
    def restore_best(self, /) -> None: ...
    def save(self, /, path: str | PathLike[str], notes: str) -> None: ...
    def set_rate(self, /, rate: SupportsFloat | SupportsIndex) -> None: ...
    def set_rate_scale(self, /, scale: SupportsFloat | SupportsIndex) -> None: ...
    def step(self, /) -> None: ...
    def validation(self, /) -> tuple[int, bool]:
        """The number of reports, and whether to stop."""

def check_early_stopping(rule: EarlyStopping) -> None: ...
def check_optimizer(optimizer: Optimizer) -> None: ...
def check_plateau(rule: Plateau) -> None: ...
def draw(kind: str, shape: Shape, scale: SupportsFloat | SupportsIndex) -> FloatArray: ...
def schedule_factor(schedule: Schedule, steps: SupportsIndex) -> float: ...
