"""The trainers."""

import sys
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from dyngrad._checkpoints import load_bytes, saved_bytes

from ._collection import ParameterCollection, check_collection
from ._errors import UsageError
from ._native import _Updater

__all__ = [
    "AdadeltaTrainer",
    "AdagradTrainer",
    "AdamTrainer",
    "AmsgradTrainer",
    "CyclicalSGDTrainer",
    "MomentumSGDTrainer",
    "RMSPropTrainer",
    "SimpleSGDTrainer",
    "Trainer",
]


class Trainer:
    """The base of the trainers. A pickled one carries its model and its accumulators, and so resumes exactly."""

    @cached_property
    def _updater(self) -> _Updater:
        """Only read if no constructor has set it."""
        raise UsageError("this is an empty placeholder from Trainer(); use a subclass, such as AdamTrainer")

    def _start(self, collection: ParameterCollection, kind: str, *settings: float) -> None:
        check_collection(collection, kind)
        self._collection, self._kind, self._settings, self._is_sparse = collection, kind, settings, True
        self._updater = _Updater(collection._model, collection._index, kind, settings)

    def __getstate__(self) -> dict[str, Any]:
        checkpoint = saved_bytes(self._updater.save)
        return vars(self) | {"_updater": (checkpoint, self.learning_rate, self.get_clip_threshold())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        checkpoint, rate, threshold = state["_updater"]
        self._updater = _Updater(self._collection._model, self._collection._index, self._kind, self._settings)
        self.set_sparse_updates(self._is_sparse)
        load_bytes(self._updater.load, checkpoint)
        self.set_learning_rate(rate)
        self.set_clip_threshold(threshold)

    def whoami(self) -> str:
        return self._kind

    def update(self) -> None:
        """Applies the gradients and clears them. One that is not finite is an error that only clears them."""
        self._updater.update()

    def update_subset(self, updated_params: Sequence[int], updated_lookups: Sequence[int]) -> None:
        """Updates the parameters and tables at these positions in the collection's lists. All gradients are cleared."""
        self._updater.update_subset(updated_params, updated_lookups)

    def update_epoch(self, r: float = 1.0) -> None:
        print("update_epoch does nothing; set learning_rate instead", file=sys.stderr)

    def restart(self, learning_rate: float | None = None) -> None:
        if learning_rate is not None:
            self.set_learning_rate(learning_rate)
        self._updater.restart()

    def status(self) -> None:
        print(self._updater.status(), end="", file=sys.stderr)

    @property
    def learning_rate(self) -> float:
        return self._updater.rate()

    @learning_rate.setter
    def learning_rate(self, value: float) -> None:
        self._updater.set_rate(value)

    def set_learning_rate(self, value: float) -> None:
        self.learning_rate = value

    def get_clip_threshold(self) -> float:
        return self._updater.clip_threshold()

    def set_clip_threshold(self, thr: float) -> None:
        """Anything up to 0 turns clipping off."""
        self._updater.set_clip_threshold(thr)

    def set_sparse_updates(self, su: bool) -> None:
        self._is_sparse = bool(su)
        self._updater.set_sparse_updates(self._is_sparse)


class SimpleSGDTrainer(Trainer):
    def __init__(self, m: ParameterCollection, learning_rate: float = 0.1) -> None:
        self._start(m, "SimpleSGDTrainer", learning_rate)


class CyclicalSGDTrainer(Trainer):
    def __init__(
        self,
        m: ParameterCollection,
        learning_rate_min: float = 0.01,
        learning_rate_max: float = 0.1,
        step_size: float = 2000,
        gamma: float = 1.0,
    ) -> None:
        self._start(m, "CyclicalSGDTrainer", learning_rate_min, learning_rate_max, step_size, gamma)


class MomentumSGDTrainer(Trainer):
    def __init__(self, m: ParameterCollection, learning_rate: float = 0.01, mom: float = 0.9) -> None:
        self._start(m, "MomentumSGDTrainer", learning_rate, mom)


class AdagradTrainer(Trainer):
    def __init__(self, m: ParameterCollection, learning_rate: float = 0.1, eps: float = 1e-20) -> None:
        self._start(m, "AdagradTrainer", learning_rate, eps)


class AdadeltaTrainer(Trainer):
    def __init__(self, m: ParameterCollection, eps: float = 1e-6, rho: float = 0.95) -> None:
        self._start(m, "AdadeltaTrainer", eps, rho)


class RMSPropTrainer(Trainer):
    def __init__(
        self, m: ParameterCollection, learning_rate: float = 0.001, eps: float = 1e-8, rho: float = 0.9
    ) -> None:
        self._start(m, "RMSPropTrainer", learning_rate, eps, rho)


class AdamTrainer(Trainer):
    def __init__(
        self,
        m: ParameterCollection,
        alpha: float = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        eps: float = 1e-8,
    ) -> None:
        self._start(m, "AdamTrainer", alpha, beta_1, beta_2, eps)


class AmsgradTrainer(Trainer):
    def __init__(
        self,
        m: ParameterCollection,
        alpha: float = 0.001,
        beta_1: float = 0.9,
        beta_2: float = 0.999,
        eps: float = 1e-8,
    ) -> None:
        self._start(m, "AmsgradTrainer", alpha, beta_1, beta_2, eps)
