"""Scans, as ONNX's `Loop`, which unlike its `Scan` takes empty sequences. What no step changes is computed outside."""

from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from typing import TypeAlias

from .checks import checking, with_rows
from .differentiation import gradients
from .shapes import flip, full, vector
from .values import BOOL, FLOAT, INT, Dim, Dtype, Op, Unsupported, Value, call, cast, constant, ordered, placeholder

# From a row of each sequence and the state: the next state, and what is to be stacked.
Step: TypeAlias = Callable[[list[Value], list[Value]], tuple[list[Value], list[Value]]]

_OPEN_LOOPS: ContextVar[frozenset[Op]] = ContextVar("dyngrad.onnx.loops", default=frozenset())


class Loop(Op):
    """`rows` and `states` are the inputs of its step. The `results` are the next states, and then the stacked ones."""

    def __init__(
        self, sequences: list[Value], initial: list[Value], rows: list[Value], states: list[Value], results: list[Value]
    ) -> None:
        self.sequences, self.initial, self.rows, self.states, self.results = sequences, initial, rows, states, results
        self._own = frozenset(value.op for value in rows + states)
        self._outer = self._read_outside(lambda op: op.sources)
        count = sequences[0].shape[0]
        types: list[tuple[Dtype, Sequence[Dim | None]]] = [(state.dtype, state.shape) for state in states]
        for result in results[len(states) :]:
            dims = [dim if isinstance(dim, int) or self._is_outside(dim) else None for dim in result.shape]
            types.append((result.dtype, [count, *dims]))
        inputs = [cast(count, INT), constant(True, BOOL), *initial]
        within = frozenset().union(*(result.op.free for result in results)) - self._own
        super().__init__("Loop", inputs, types, {}, sources=sequences + initial + self._outer, within=within)

    def _is_outside(self, value: Value) -> bool:
        return not value.op.free & self._own

    def _read_outside(self, edges: Callable[[Op], Iterable[Value]]) -> list[Value]:
        read = [value for op in ordered(self.results, edges, self._is_outside) for value in edges(op)]
        return list(dict.fromkeys(filter(self._is_outside, read + self.results)))

    def needs(self) -> list[Value]:
        return super().needs() + self.sequences + self._read_outside(lambda op: op.needs())

    def stacked(self) -> list[Value]:
        """After no steps, a runtime cannot know the lengths of a row."""
        return [
            call("Reshape", [it, vector(it.shape)], it.dtype, it.shape, lambda g, y: [g, None], allowzero=1)
            for it in self.outputs[len(self.states) :]
        ]

    def pull_back(self, given: list[Value | None], wanted: list[bool]) -> Sequence[Value | None]:
        """A loop in the other direction, which computes each step again from the state before it."""
        if any(op.is_random for op in ordered(self.results, lambda op: op.needs(), self._is_outside)):
            raise Unsupported("it goes through a scan whose step draws random numbers. Draw them before the scan")
        count = len(self.states)
        before = Loop(
            self.sequences, self.initial, self.rows, self.states, self.results[:count] + self.states
        ).stacked()
        carried = [at for at, state in enumerate(self.states) if state.dtype.kind == "f"]
        fed = [(result, g) for result, g in zip(self.results[count:], given[count:], strict=True) if g is not None]
        rows = [row for row, is_wanted in zip(self.rows, wanted, strict=False) if is_wanted]
        outer = [it for it, is_wanted in zip(self._outer, wanted[len(self.rows) + count :], strict=True) if is_wanted]

        # The gradient of the state is carried along, and those of the outer values add up.
        moving = [self.states[at] for at in carried] + outer
        lasts = [given[at] for at in carried] + [None] * len(outer)
        initial = [g or full(it.shape, 0, it.dtype) for it, g in zip(moving, lasts, strict=True)]
        states, fed_rows = [_like(it) for it in moving], [_row_of(g) for _, g in fed]
        seeds = zip(
            [self.results[at] for at in carried] + outer + [it for it, _ in fed], states + fed_rows, strict=True
        )
        results = gradients(seeds, moving + rows, self._is_outside)
        sequences = [flip(it, 0) for it in self.sequences + before + [g for _, g in fed]]
        back = Loop(sequences, initial, self.rows + self.states + fed_rows, states, results)

        found = dict(
            zip(moving + rows, back.outputs[: len(moving)] + [flip(it, 0) for it in back.stacked()], strict=True)
        )
        return [found.get(value) for value in self.rows + self.states + self._outer]


def _like(x: Value) -> Value:
    return placeholder(x.dtype, x.shape)


def _row_of(x: Value) -> Value:
    return placeholder(x.dtype, x.shape[1:])


def scan(
    step: Step, sequences: Sequence[Value], initial: Sequence[Value], reverse: bool = False
) -> tuple[list[Value], list[Value]]:
    """The last state, and what the steps gave to be stacked, in the order of the rows."""
    sequences = [with_rows(it, sequences[0].shape[0], "a scan's sequences must be equally long") for it in sequences]
    rows, states = [_row_of(it) for it in sequences], [_like(it) for it in initial]
    token = _OPEN_LOOPS.set(_OPEN_LOOPS.get() | {rows[0].op})
    try:
        with checking() as after_checks:
            following, shown = step(rows, states)
            results = after_checks(following + shown)
    finally:
        _OPEN_LOOPS.reset(token)
    loop = Loop([flip(it, 0) if reverse else it for it in sequences], list(initial), rows, states, results)
    return loop.outputs[: len(states)], [flip(it, 0) if reverse else it for it in loop.stacked()]


def drawn(kind: str, shape: Sequence[Dim]) -> Value:
    """Random numbers, which are new at each step of a scan."""
    return Op(kind, [full(shape, 0)], [(FLOAT, shape)], {}, within=_OPEN_LOOPS.get()).outputs[0]
