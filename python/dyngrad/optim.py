"""A `Trainer`'s settings: the rule that turns a gradient `g` into a step for a weight `w`, and the rate's schedule."""

from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

from ._native.model import check_early_stopping, check_optimizer, check_plateau, schedule_factor

__all__ = [
    "Adadelta",
    "Adagrad",
    "Adam",
    "AdamW",
    "AmsGrad",
    "Constant",
    "Cosine",
    "Cyclical",
    "EarlyStopping",
    "Exponential",
    "InverseSqrt",
    "Linear",
    "Momentum",
    "Optimizer",
    "Plateau",
    "Report",
    "RmsProp",
    "Schedule",
    "Sgd",
]


@dataclass(frozen=True)
class Optimizer:
    """The base of the rules, which hold only settings. `l2` adds `l2 · w` to the gradient, after clipping."""

    _kind: ClassVar[str] = ""
    rate: float
    _: KW_ONLY
    l2: float = 0.0

    def __post_init__(self) -> None:
        check_optimizer(self)


@dataclass(frozen=True)
class Sgd(Optimizer):
    """`w -= rate · g`"""

    _kind = "sgd"


@dataclass(frozen=True)
class Momentum(Optimizer):
    """`v = momentum · v - rate · g`, then `w += v`."""

    _kind = "momentum"
    momentum: float = 0.9


@dataclass(frozen=True)
class Adagrad(Optimizer):
    """`a += g²`, then `w -= rate · g / √(a + epsilon)`."""

    _kind = "adagrad"
    _: KW_ONLY
    epsilon: float = 1e-20


@dataclass(frozen=True)
class RmsProp(Optimizer):
    """`a = rho · a + (1 - rho) g²`, then `w -= rate · g / √(a + epsilon)`."""

    _kind = "rmsprop"
    _: KW_ONLY
    rho: float = 0.95
    epsilon: float = 1e-20


@dataclass(frozen=True)
class Adadelta(Optimizer):
    """`w -= rate · d`, where `d = g · √(b + epsilon) / √(a + epsilon)`, and `a` and `b` average `g²` and `d²`."""

    _kind = "adadelta"
    rate: float = 1.0
    _: KW_ONLY
    rho: float = 0.95
    epsilon: float = 1e-6


@dataclass(frozen=True)
class Adam(Optimizer):
    """`w -= rate · √(1 - β₂ᵗ) / (1 - β₁ᵗ) · m / (√v + epsilon)`.

    `m` and `v` average `g` and `g²`, and `t` counts the steps that have covered the parameter.
    """

    _kind = "adam"
    rate: float = 1e-3
    _: KW_ONLY
    betas: tuple[float, float] = (0.9, 0.999)
    epsilon: float = 1e-8


@dataclass(frozen=True)
class AdamW(Adam):
    """`w *= 1 - rate · weight_decay`, and then Adam's step."""

    _kind = "adamw"
    weight_decay: float = 0.01


@dataclass(frozen=True)
class AmsGrad(Adam):
    """Adam, whose step uses the largest `v` so far."""

    _kind = "amsgrad"


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """The base of the schedules, which give the rate a factor for each number of steps taken.

    The factor first rises evenly over `warmup` steps, and then stays for `hold` steps. `k` counts from there.
    """

    _kind: ClassVar[str] = "constant"
    warmup: int = 0
    hold: int = 0

    def __post_init__(self) -> None:
        self.factor(0)

    def factor(self, steps: int) -> float:
        """The factor for the step that follows `steps` steps."""
        return schedule_factor(self, steps)


@dataclass(frozen=True)
class Constant(Schedule):
    """Always 1."""


@dataclass(frozen=True)
class Linear(Schedule):
    """`end + (1 - end) · (1 - k / steps)`, and `end` from `steps` on."""

    _kind = "linear"
    steps: int
    end: float = 0.0


@dataclass(frozen=True)
class Cosine(Schedule):
    """`end + (1 - end) · (1 + cos(π k / steps)) / 2`, and `end` from `steps` on."""

    _kind = "cosine"
    steps: int
    end: float = 0.0


@dataclass(frozen=True)
class Exponential(Schedule):
    """`gamma ** (k // steps)`: a drop after every `steps` steps, and a smooth decay if that is 1."""

    _kind = "exponential"
    steps: int
    gamma: float


@dataclass(frozen=True)
class InverseSqrt(Schedule):
    """`1 / √(1 + k / steps)`. With a warm-up of as many steps, this is the Transformer's schedule."""

    _kind = "inverse_sqrt"
    steps: int


@dataclass(frozen=True)
class Cyclical(Schedule):
    """Triangles that rise from `low` to 1 over `steps` steps and fall over as many. They shrink by `gamma ** k`."""

    _kind = "cyclical"
    steps: float
    low: float
    gamma: float = 1.0


@dataclass(frozen=True)
class EarlyStopping:
    """Sets a trainer's `should_stop` when `patience` reports in a row bring no improvement, and keeps the best weights.

    Only a gain of more than `min_delta` renews the patience. The weights that are kept are still the very best.
    """

    patience: int
    _: KW_ONLY
    min_delta: float = 0.0

    def __post_init__(self) -> None:
        check_early_stopping(self)


@dataclass(frozen=True)
class Plateau:
    """Multiplies the rate by `factor` when more than `patience` reports in a row bring no improvement.

    It is PyTorch's `ReduceLROnPlateau`. An improvement is a gain of more than the share `threshold` of the last one's
    value. After each drop, `cooldown` reports do not count. The drops' product never falls below `min_scale`.
    """

    patience: int = 10
    factor: float = 0.1
    _: KW_ONLY
    threshold: float = 1e-4
    cooldown: int = 0
    min_scale: float = 0.0

    def __post_init__(self) -> None:
        check_plateau(self)


@dataclass(frozen=True)
class Report:
    """One result of validation: its `value`, the number of reports before it, and the number of steps taken by then."""

    value: float
    index: int
    steps: int
