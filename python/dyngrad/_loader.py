"""What all loaders share: epochs, prefetching, resuming and ranks."""

import operator
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Mapping, Sized
from itertools import islice
from typing import Any, Generic, Required, Self, SupportsIndex, TypedDict, TypeVar

from ._native.topology import Batching
from ._ranks import Communicator

Batch = TypeVar("Batch")

_STATE_FORMAT = 1
# The batches that are made ahead for each thread.
_AHEAD = 2


class Options(TypedDict, total=False):
    """The keywords of `Loader`."""

    batch_size: Required[SupportsIndex]
    shuffle: bool
    drop_last: bool
    seed: SupportsIndex | None
    threads: SupportsIndex
    communicator: Communicator | None


class Loader(ABC, Generic[Batch]):
    """The base of the loaders. `for batch in loader` is one epoch, and `len(loader)` its number of batches.

    Batches are numbered through all epochs by their step, and each depends only on the settings and its step. All
    loaders take these keywords:

    Args:
        batch_size: The items in a batch, over all ranks. An epoch's last batch may be smaller.
        shuffle: Gives each epoch a random order.
        drop_last: Leaves out an epoch's last batch if it is smaller.
        seed: Decides all random draws. By default it follows `dyngrad.seed`.
        threads: How many other threads make batches ahead, or 0 for none. The batches are the same for any number.
        communicator: An `mpi4py` communicator, whose ranks each get a share of every batch, with the seed of rank 0.
            A share may be empty. Divide a sum of losses by the batch's `total`.
    """

    def __init__(
        self,
        items: Sized,
        *,
        batch_size: SupportsIndex,
        shuffle: bool = False,
        drop_last: bool = False,
        seed: SupportsIndex | None = None,
        threads: SupportsIndex = 1,
        communicator: Communicator | None = None,
    ) -> None:
        self._threads = operator.index(threads)
        if self._threads < 0:
            raise ValueError(f"{type(self).__name__}: threads is {threads}; expected 0 or more")
        self._size, self._shuffle, self._drop_last = operator.index(batch_size), bool(shuffle), bool(drop_last)
        self._settings = {"items": len(items), "batch_size": self._size, "shuffle": self._shuffle}
        self._settings["drop_last"] = self._drop_last
        own_seed, self._rank = Batching.seed_or_next(seed), (0, 1)
        if communicator is not None:
            if not isinstance(communicator, Communicator):
                raise TypeError(f"the communicator is a {type(communicator).__name__}; expected one of mpi4py's")
            self._rank = communicator.Get_rank(), communicator.Get_size()
            everyone = communicator.allgather((own_seed, self._settings))
            own_seed, first = everyone[0]
            for rank, (_, settings) in enumerate(everyone):
                if settings != first:
                    raise ValueError(f"{type(self).__name__}: rank 0 has {first}, but rank {rank} has {settings}")
        self._go_to(own_seed, 0, in_loop=False)
        self._batch_count = self._batching.batch_count(len(items))

    def _go_to(self, seed: int, step: int, in_loop: bool) -> None:
        self._batching = Batching(self._size, seed, self._shuffle, self._drop_last, self._rank)
        self._seed, self._step, self._in_loop, self._is_resumed = seed, step, in_loop, True

    @abstractmethod
    def _load(self, batching: Batching, step: int) -> Batch:
        """Runs on any thread."""

    def __len__(self) -> int:
        return self._batch_count

    def __iter__(self) -> Iterator[Batch]:
        length = max(len(self), 1)
        if not self._is_resumed:
            # A loop that was left early has used up its epoch.
            self._step += -self._step % length
            self._in_loop = False
        steps, self._is_resumed = range(self._step, self.epoch * length + len(self)), False
        if not len(self):
            self._step += 1
        return self._batches(self._batching, steps)

    def _batches(self, batching: Batching, steps: range) -> Iterator[Batch]:
        made = self._prefetched(batching, steps) if self._threads else (self._load(batching, step) for step in steps)
        for step, batch in zip(steps, made, strict=True):
            self._step, self._in_loop = step + 1, True
            yield batch
        self._in_loop = False

    def _prefetched(self, batching: Batching, steps: range) -> Iterator[Batch]:
        from concurrent.futures import ThreadPoolExecutor  # It would slow down `import dyngrad`.

        pool = ThreadPoolExecutor(self._threads, "dyngrad-loader")
        try:
            started = (pool.submit(self._load, batching, step) for step in steps)
            ahead = deque(islice(started, _AHEAD * self._threads))
            while ahead:
                batch = ahead.popleft().result()
                ahead.extend(islice(started, 1))
                yield batch
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def batch(self, step: SupportsIndex) -> Batch:
        """The batch at any step, which is made at once. It does not move the loader."""
        if operator.index(step) < 0:
            raise IndexError(f"{type(self).__name__}: step {step} is out of range; steps count from 0")
        return self._load(self._batching, operator.index(step))

    @property
    def epoch(self) -> int:
        """The number of epochs that have ended."""
        return (self._step - self._in_loop) // max(len(self), 1)

    @property
    def state(self) -> dict[str, int]:
        """The place after the last batch that a loop was given, for `resume`. It fits in a trainer's `notes`."""
        place = {"seed": self._seed, "step": self._step, "in_loop": self._in_loop}
        return {"format": _STATE_FORMAT, **place, **self._settings}

    def resume(self, state: Mapping[str, Any]) -> Self:
        """Takes the place and the seed in a `state`, so that the next loop has the rest of that epoch.

        The number of items and the way that they are batched must be the same. Otherwise nothing changes.
        """
        name = type(self).__name__
        if not isinstance(state, Mapping) or not isinstance(state.get("format"), int):
            raise ValueError(f"{name}: {state!r} is not a loader's state")
        if state["format"] > _STATE_FORMAT:
            found = f"the state has format {state['format']}, but this release reads up to {_STATE_FORMAT}"
            raise ValueError(f"{name}: {found}; upgrade dyngrad")
        if not all(isinstance(state.get(key), int) and state[key] >= 0 for key in self.state):
            raise ValueError(f"{name}: the state {state!r} is damaged")
        for key, own in self._settings.items():
            if state[key] != own:
                raise ValueError(f"{name}: the state has {key} = {state[key]}, but this loader has {own}")
        self._go_to(state["seed"], state["step"], bool(state["in_loop"] and state["step"]))
        return self

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._settings['items']:,} items in {len(self):,} batches>"
